//! From a C file to a typed tree, by way of the `rucc` crates.

mod annotations;
mod batch;
mod files;
mod overrides;
mod parse;
mod preprocess;
mod tokens;

use std::ops::Range;
use std::path::Path;

pub use annotations::comments;
pub use batch::read_all;
pub use files::is_standard;
use fprec_model::{FileId, Sources, Span};
pub use preprocess::Reader;
use rucc_base::Interner;
use rucc_lex::Keywords;
use rucc_pp::Preprocessor;
use rucc_sema::{DeclId, DeclKind, ExprId, Tast};
use rucc_target::TargetInfo;
use rucc_types::{TypeId, Types};
use rustc_hash::FxHashMap;
use tokens::Tokens;

use crate::acsl::{self, Clause, Contract, Term, Text};
use crate::ctype::{CType, Declaration};
use crate::usage::Usage;
use crate::{Build, Error, Result, Target, UnmodelledFlag};

/// Whether an object is the C library's own, as `stdout` is.
pub fn is_standard_object(object: Declaration) -> bool {
    object.node().state == rucc_sema::Definition::Declared && matches!(object.name(), "stdin" | "stdout" | "stderr")
}

/// One translation unit.
pub struct Unit {
    pub index: usize,
    /// Whether this is the library of models.
    pub bundled: bool,
    pub file: FileId,
    pub tree: Tast,
    pub types: Types,
    pub target: TargetInfo,
    pub tokens: Tokens,
    pub usage: Usage,
    /// The functions and objects at file scope.
    pub by_name: FxHashMap<String, DeclId>,
    pub enumerators: FxHashMap<String, i128>,
    pub contracts: Vec<(DeclId, Contract)>,
    /// The clauses inside functions, in order, each with the index of the token after it.
    pub assertions: Vec<(u32, Clause)>,
    preprocessor: Preprocessor,
    files: Vec<FileId>,
}

/// A file that has been preprocessed.
struct Expanded {
    tokens: Tokens,
    keywords: Keywords,
    preprocessor: Preprocessor,
}

impl Expanded {
    fn new(reader: &mut Reader, path: &Path) -> Result<Self> {
        let mut names = Interner::new();
        let keywords = Keywords::new(&mut names, reader.std, reader.gnu);
        let (tokens, preprocessor) = reader.preprocess(path, names)?;
        Ok(Self { tokens, keywords, preprocessor })
    }
}

impl Unit {
    pub fn read(reader: &mut Reader, path: &Path, index: usize) -> Result<Self> {
        Ok(Self { index, ..Self::parse(Expanded::new(reader, path)?, reader, &reader.sources)? })
    }

    /// `reader` gives the dialect and the target, and the tokens' places are in `sources`.
    fn parse(
        Expanded { mut tokens, keywords, preprocessor }: Expanded,
        reader: &Reader,
        sources: &Sources,
    ) -> Result<Self> {
        let annotations = annotations::extract(&mut tokens, sources)?;
        tokens.check_limits(sources)?;
        let (tree, types, enumerators) = parse::parse(&tokens, &keywords, reader, sources)?;
        let named = |&id: &DeclId| Some((tokens.names.resolve(tree[id].name?).to_string(), id));
        let mut files: Vec<_> =
            tokens.list.chunk_by(|a, b| a.span.file == b.span.file).map(|run| run[0].span.file).collect();
        files.sort_unstable();
        files.dedup();
        let mut unit = Self {
            index: 0,
            files,
            bundled: false,
            file: tokens.span(rucc_diag::Span::DUMMY).file,
            by_name: tree.top_level().iter().filter_map(named).collect(),
            usage: Usage::of(&tree, &types, &tokens.names),
            target: reader.target.clone(),
            contracts: Vec::new(),
            assertions: Vec::new(),
            tree,
            types,
            tokens,
            enumerators,
            preprocessor,
        };
        for (position, text) in annotations {
            unit.attach(position, acsl::parse_clauses(&text, sources)?, sources)?;
        }
        Ok(unit)
    }

    /// Those that its tokens come from.
    pub fn files(&self) -> &[FileId] {
        &self.files
    }

    /// A `#pragma GCC optimize` or an `optimize` attribute that does what `-ffast-math` or a part of it does.
    pub fn loose_math(&self) -> Option<UnmodelledFlag> {
        const WORDS: [&str; 6] =
            ["fast", "unsafe-math", "finite-math", "associative-math", "reciprocal-math", "no-signed-zeros"];
        let is_loose =
            |option: &&str| WORDS.iter().any(|word| option.contains(word) && !option.contains(&format!("no-{word}")));
        let requests =
            (0..self.tokens.list.len()).filter(|&at| matches!(self.tokens.at(at), "optimize" | "__optimize__"));
        let mut options = requests.flat_map(|at| {
            let arguments =
                (at + 1..).map(|next| self.tokens.at(next)).take_while(|it| it.starts_with(['"', '(', ',']));
            arguments.flat_map(|text| text.split(['"', ',']))
        });
        options
            .find(is_loose)
            .map(|option| UnmodelledFlag { flag: format!("optimize(\"{option}\")"), only_floats: true })
    }

    pub fn ctype(&self, id: TypeId) -> CType<'_> {
        CType { unit: self, id }
    }

    pub fn declaration(&self, id: DeclId) -> Declaration<'_> {
        Declaration { unit: self, id }
    }

    pub fn type_of(&self, expression: ExprId) -> CType<'_> {
        self.ctype(self.tree[expression].ty)
    }

    pub fn span(&self, expression: ExprId) -> Span {
        self.tokens.span(self.tree.expr_span(expression))
    }

    fn attach(&mut self, position: u32, clauses: Vec<Clause>, sources: &Sources) -> Result<()> {
        let inside = self.usage.owner(position).is_some_and(|owner| self.tree[owner].body.is_some());
        let between_statements =
            matches!(self.tokens.at((position as usize).wrapping_sub(1)), ";" | "{" | "}" | ")" | ":" | "else" | "do");
        let before_loop = matches!(self.tokens.at(position as usize), "for" | "while" | "do");
        let function = if inside { None } else { self.function_declared_at(position as usize) };
        for clause in &clauses {
            let (fits, place) = match clause.kind {
                acsl::ClauseKind::Assert => (inside && between_statements, "between statements"),
                acsl::ClauseKind::Invariant => (inside && before_loop, "just before a loop"),
                _ => (function.is_some(), "just before a function"),
            };
            if !fits {
                return Err(Error::at(clause.span, sources, format!("this clause must come {place}")));
            }
        }
        if let Some((function, opener)) = function {
            let parameters = self.tokens.items(opener).into_iter().map(|item| self.declared_name(item)).collect();
            self.contracts.push((function, Contract { parameters, clauses }));
        } else {
            self.assertions.extend(clauses.into_iter().map(|clause| (position, clause)));
        }
        Ok(())
    }

    /// The function, and the index of the `(` after its name.
    fn function_declared_at(&self, start: usize) -> Option<(DeclId, usize)> {
        let mut head = (start..).take_while(|&index| !matches!(self.tokens.at(index), ";" | "{" | ""));
        head.find_map(|index| {
            let id = *self.by_name.get(self.tokens.at(index))?;
            (self.tree[id].kind == DeclKind::Function && self.tokens.at(index + 1) == "(").then_some((id, index + 1))
        })
    }

    /// A prototype's parameters are not in the tree, and need not be named as the definition's are.
    fn declared_name(&self, parameter: Range<usize>) -> String {
        let head = parameter.take_while(|&index| !matches!(self.tokens.at(index), "[" | ")" | "__attribute__"));
        head.filter(|&index| self.tokens.is_name(index)).last().map_or("", |index| self.tokens.at(index)).into()
    }

    /// The `N` and `M` of a parameter written `a[N][M]`. The tree has lost `N` to a pointer, and `(*a)[M]` has none.
    pub fn written_lengths(&self, parameter: DeclId, sources: &Sources) -> Vec<Option<Term>> {
        let (name, start) = (self.declaration(parameter).name(), self.tree.decl_span(parameter).lo as usize);
        let Some(named) = (start..self.tokens.list.len()).find(|&index| self.tokens.at(index) == name) else {
            return Vec::new();
        };
        let is_to_rows = self.tokens.at(named + 1) == ")" && self.tokens.at(named + 2) == "[";
        let (mut lengths, mut opener) = if is_to_rows { (vec![None], named + 2) } else { (Vec::new(), named + 1) };
        while self.tokens.at(opener) == "["
            && let Some(inside) = self.tokens.items(opener).pop()
        {
            let is_qualifier =
                |&index: &usize| matches!(self.tokens.at(index), "static" | "const" | "restrict" | "__restrict");
            let start = inside.start + inside.clone().take_while(is_qualifier).count();
            let mut text = Text::new(self.tokens.list[opener].span);
            annotations::append(&mut text, &self.tokens.list[start..inside.end], &self.tokens);
            lengths.push(acsl::parse_term(&text, sources).ok());
            opener = inside.end + 1;
        }
        lengths
    }

    /// Reads a predicate from the command line, with this unit's macros. It becomes one of `sources`.
    pub fn predicate(&self, text: &str, target: Target, sources: &mut Sources) -> Result<Term> {
        let (name, macros) = (Path::new("--assume"), Path::new("/<macros>"));
        let build = Build { includes: vec![macros.into()], target, ..Build::default() };
        let mut reader = Reader::new(&build, std::mem::take(sources))?;
        reader.files.insert(macros, &rucc_pp::dump_macros(self.preprocessor.macros(), &self.tokens.names));
        reader.files.insert(name, &annotations::disguise(text));
        let (tokens, _) = reader.preprocess(name, Interner::new())?;
        let end = tokens.span(rucc_diag::Span::DUMMY);
        *sources = reader.sources;
        sources[end.file].text = text.into();
        let mut expanded = Text::new(end);
        annotations::append(&mut expanded, &tokens.list, &tokens);
        acsl::parse_term(&expanded, sources)
    }
}
