//! Runs the preprocessor, and finds the place in the user's text of each token it gives.

use std::path::Path;

use fprec_model::{FileId, SourceFile, Sources, Span, Table};
use rucc_base::Interner;
use rucc_diag::{Diagnostic, SourceBytes, SourceMap};
use rucc_lex::{PpToken, PpTokenKind, TokenFlags};
use rucc_pp::{Context, Predef, Preprocessor, Timestamp, Tok};
use rucc_session::{FileSystem, Preinclude, SearchPath, Std};
use rucc_target::TargetInfo;
use rustc_hash::FxHashMap;

use super::files::{BUNDLED, Files};
use super::tokens::{Token, Tokens};
use crate::fpcore::Translation;
use crate::{Build, Error, Result};

/// Reads the files of one build into one table of sources.
pub struct Reader<'a> {
    pub build: &'a Build,
    pub files: Files,
    pub sources: Sources,
    pub target: TargetInfo,
    pub std: Std,
    pub gnu: bool,
    ids: FxHashMap<String, FileId>,
}

impl<'a> Reader<'a> {
    /// New files are added to `sources`.
    pub fn new(build: &'a Build, sources: Sources) -> Result<Self> {
        let (std, gnu) = standard(build)?;
        let tuple = build.target.triple().parse().map_err(|error| Error::new(format!("{error}")))?;
        let (files, target) = (Files::default(), TargetInfo::for_tuple(tuple));
        Ok(Self { build, files, sources, target, std, gnu, ids: FxHashMap::default() })
    }

    /// A reader for these flags that shares the files' texts, and numbers its own sources.
    pub fn fork<'b>(&self, flags: &'b Build) -> Result<Reader<'b>> {
        Ok(Reader { files: self.files.fork(), ..Reader::new(flags, Sources::default())? })
    }

    /// Takes in the sources of a fork, and gives their numbers here.
    pub fn adopt(&mut self, mut sources: Sources) -> Table<FileId, FileId> {
        let adopt = |file: &mut SourceFile| {
            *self.ids.entry(file.name.clone()).or_insert_with_key(|name| {
                self.sources.push(SourceFile { name: name.clone(), text: std::mem::take(&mut file.text) })
            })
        };
        sources.values_mut().map(adopt).collect()
    }

    /// The next files are read with these flags.
    pub fn configure(&mut self, flags: &'a Build) -> Result<()> {
        (self.build, (self.std, self.gnu)) = (flags, standard(flags)?);
        Ok(())
    }

    /// The tokens end with an end-of-file token. The preprocessor is returned for its macros.
    pub fn preprocess(&mut self, path: &Path, mut names: Interner) -> Result<(Tokens, Preprocessor)> {
        self.files = self.files.fork();
        let bytes =
            self.files.read(path).map_err(|error| Error::new(format!("cannot read {}: {error}", path.display())))?;
        let translation = self.translate(path)?;
        let bytes = translation.as_ref().map_or(bytes, |it| SourceBytes::new(super::annotations::expose(&it.text)));
        let mut search = SearchPath::new();
        self.build.quote_dirs.iter().for_each(|directory| search.push_quote(directory));
        self.build.include_dirs.iter().for_each(|directory| search.push_bracket(directory));
        search.push_system(BUNDLED);
        self.build.late_include_dirs.iter().for_each(|directory| search.push_after(directory));
        let predefined = Predef {
            std: self.std,
            gnu_extensions: self.gnu,
            timestamp: Timestamp::from_unix(0),
            defines: self.build.defines.clone(),
            undefines: self.build.undefines.clone(),
            ..Predef::new()
        };
        let included = |path: &std::path::PathBuf| Preinclude { name: path.display().to_string(), macros_only: false };
        let includes: Vec<_> = self.build.includes.iter().map(included).collect();

        let too_large = |error| Error::new(format!("{}: {error}", path.display()));
        let (mut map, mut preprocessor, mut output) = (SourceMap::new(), Preprocessor::new(), Vec::new());
        let file = map.add_shared(path.display().to_string(), bytes, None).map_err(too_large)?;
        let mut context = Context::new(&mut names, &mut map, &self.files, &search);
        context.lex = rucc_lex::Options::for_dialect(self.std, self.gnu, false);
        preprocessor.predefine(&self.target, &predefined, &mut context).map_err(too_large)?;
        preprocessor.preinclude(&includes, &mut output, &mut context).map_err(too_large)?;
        output.extend(preprocessor.run(file, &mut context));

        let end = rucc_diag::Span::empty_at(map.file(file).end.saturating_sub(1).max(map.file(file).start));
        let end = PpToken { kind: PpTokenKind::Eof, flags: TokenFlags::START_OF_LINE, value: None, span: end };
        let mut locator =
            Locator { map: &map, known: vec![None; map.files().len()], main: file, translation, reader: self };
        if let Some(diagnostic) = first_error(preprocessor.diagnostics()) {
            let span = locator.locate(PpToken { span: diagnostic.span, ..end }).span;
            let message =
                self.files.refusal.get().map_or(diagnostic.message.clone(), |it| format!("cannot include this: {it}"));
            return Err(Error::at(span, &self.sources, message));
        }
        let written = output.iter().filter(|token| token.kind != PpTokenKind::Eof).map(|token| as_written(token, &map));
        let list = written.chain([end]).map(|token| locator.locate(token)).collect();
        // A header of macros gives no token, but it is an input too, which no output may replace.
        for file in map.files().iter().filter(|file| !file.name.starts_with('<')) {
            self.register(file);
        }
        Ok((Tokens { list, names }, preprocessor))
    }

    /// The C for a file of FPCore, which has been read.
    fn translate(&self, path: &Path) -> Result<Option<Translation>> {
        let Some(file) = self.files.known(path).filter(|_| Build::is_fpcore(path)) else { return Ok(None) };
        Translation::new(&file.text, self.build.target).map(Some).map_err(|mistake| {
            let mut sources = Sources::default();
            let file = sources.push(SourceFile { name: path.display().to_string(), text: file.text.to_string() });
            Error::at(mistake.origin.span(file), &sources, mistake.message)
        })
    }

    fn register(&mut self, file: &rucc_diag::SourceFile) -> FileId {
        let name = match Path::new(&file.name).strip_prefix(BUNDLED) {
            Ok(header) => format!("<{}>", header.display()),
            Err(_) => file.name.clone(),
        };
        *self.ids.entry(name).or_insert_with_key(|name| {
            let text = match self.files.known(Path::new(&file.name)) {
                Some(known) => known.text.to_string(),
                None => String::from_utf8_lossy(file.bytes()).into(),
            };
            self.sources.push(SourceFile { name: name.clone(), text })
        })
    }
}

fn standard(build: &Build) -> Result<(Std, bool)> {
    let flag = build.std.as_deref().unwrap_or("gnu17");
    Std::from_flag(flag).ok_or_else(|| Error::new(format!("`{flag}` is not a C standard")))
}

pub fn first_error(diagnostics: &[Diagnostic]) -> Option<&Diagnostic> {
    diagnostics.iter().find(|diagnostic| diagnostic.severity.is_fatal())
}

/// A macro's argument keeps its own place. Its body, which comes earlier or in another file, takes that of the use.
fn as_written(token: &Tok, map: &SourceMap) -> PpToken {
    let (own, using) = (token.span, token.expansion);
    let is_argument = !using.is_dummy() && own.lo >= using.lo && map.lookup_file(own.lo) == map.lookup_file(using.lo);
    PpToken { span: if is_argument { own } else { token.report_span() }, ..token.to_pp() }
}

struct Locator<'a, 'b> {
    map: &'a SourceMap,
    /// For each file of `map`: its id, and whether it is all ASCII.
    known: Vec<Option<(FileId, bool)>>,
    main: rucc_diag::FileId,
    /// Of `main`, if the user wrote FPCore.
    translation: Option<Translation>,
    reader: &'a mut Reader<'b>,
}

impl Locator<'_, '_> {
    fn locate(&mut self, pp: PpToken) -> Token {
        let at = self.map.lookup(pp.span.lo).unwrap_or(rucc_diag::Loc { file: self.main, line: 1, column: 1 });
        let source = self.map.file(at.file);
        let known = &mut self.known[at.file.index()];
        let (file, ascii) = *known.get_or_insert_with(|| (self.reader.register(source), source.bytes().is_ascii()));
        if let Some(translation) = self.translation.as_ref().filter(|_| at.file == self.main) {
            let origin = translation.origin(pp.span.lo.wrapping_sub(source.start) as usize);
            return Token { pp, span: origin.span(file), bytes: origin.bytes };
        }
        let line = source.line_bytes(at.line).unwrap_or_default();
        let (before, after) = line.split_at((at.column as usize - 1).min(line.len()));
        let inside = &after[..after.len().min(pp.span.hi.saturating_sub(pp.span.lo) as usize)];
        let width =
            |bytes: &[u8]| if ascii { bytes.len() } else { String::from_utf8_lossy(bytes).chars().count() } as u32;
        let span = Span { file, line: at.line, column: width(before) + 1, length: width(inside).max(1) };
        Token { pp, span, bytes: (pp.span.lo.wrapping_sub(source.start), pp.span.hi.wrapping_sub(source.start)) }
    }
}
