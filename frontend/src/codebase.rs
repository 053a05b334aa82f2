//! The units of a build, linked by name.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use fprec_model::program::Program;
use fprec_model::{FileId, Id, SourceFile, Sources, Type};
use rucc_sema::{DeclFlags, Definition};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::acsl::Contract;
use crate::ctype::{Declaration, Key};
use crate::escapes::Escapes;
use crate::read::{Reader, Unit, read_all};
use crate::selection::{self, Selected};
use crate::worker::{self, with_deep_stack};
use crate::{Build, Entry, Error, Result, Scaffold, Target, UnmodelledFlag, harness};

const MODELS: (&str, &str) = ("<libc>", include_str!("../include/libc.c"));

/// The files of a build, parsed and linked.
pub struct Codebase {
    pub(crate) units: Vec<Unit>,
    /// One for each unit.
    pub(crate) files: Vec<Selected>,
    unread: Vec<(PathBuf, Error)>,
    pub(crate) sources: Arc<Sources>,
    pub(crate) target: Target,
    /// For each name with external linkage, its strongest declarations.
    externals: FxHashMap<String, Vec<Key>>,
    /// The functions and static objects that each definition names.
    pub(crate) references: FxHashMap<Key, Vec<Key>>,
    /// The definitions that may write each static object.
    pub(crate) writers: FxHashMap<Key, Vec<Key>>,
    escapes: OnceLock<Escapes>,
    /// By unit and position.
    contracts: FxHashMap<Key, Vec<(usize, usize)>>,
    /// Read when first needed. Its text is the last of `sources`.
    models: OnceLock<Result<Unit>>,
}

impl Codebase {
    /// After an error that says a file expands too far, a thread is still expanding it: end the process soon.
    pub fn load(build: &Build) -> Result<Self> {
        let build = build.clone();
        worker::within_memory(move |watch| {
            let selected = selection::select(&build)?;
            let mut reader = Reader::new(&build, Sources::default())?;
            for (name, text) in &build.texts {
                reader.files.insert(Path::new(name), text);
            }
            let mut results = Vec::new();
            for (file, unit) in selected.iter().zip(read_all(&mut reader, &selected, watch)?) {
                results.push((file.clone(), if file.is_named { Ok(unit?) } else { unit }));
            }
            selection::drop_included(&mut results, &reader.sources);
            let (mut units, mut files, mut unread) = (Vec::new(), Vec::new(), Vec::new());
            for (mut file, result) in results {
                match result {
                    Ok(mut unit) => {
                        file.unmodelled = file.unmodelled.or_else(|| unit.loose_math());
                        unit.index = units.len();
                        units.push(unit);
                        files.push(file);
                    }
                    Err(error) => unread.push((file.path, error)),
                }
            }
            if units.is_empty() && !unread.is_empty() {
                return Err(unread.swap_remove(0).1);
            }
            for file in &selected {
                if !watch.during(&file.path, || selection::has_one_meaning(&mut reader, file)) {
                    let reason = "the project's commands for it compile different code, and only the first is followed";
                    unread.push((file.path.clone(), Error::new(reason)));
                }
            }
            reader.sources.push(SourceFile { name: MODELS.0.into(), text: MODELS.1.into() });
            Ok(Self { files, unread, ..Self::link(units, reader.sources, build.target) })
        })
    }

    pub fn sources(&self) -> &Arc<Sources> {
        &self.sources
    }

    /// The files of a directory or a project that could not be read. Their functions count as having no body.
    pub fn unread(&self) -> &[(PathBuf, Error)] {
        &self.unread
    }

    /// Whether some file came from a directory or a project, and was not named.
    pub fn is_collection(&self) -> bool {
        !self.unread.is_empty() || self.files.iter().any(|file| file.offers_entries && !file.is_named)
    }

    /// The functions that no other function uses, in source order. A name that several files define is given as
    /// `file.c:name`, which [`Entry::function`] takes too.
    pub fn roots(&self) -> Vec<String> {
        self.names(self.root_functions())
    }

    /// As [`Codebase::roots`], with every function that other files can call.
    pub fn public_functions(&self) -> Vec<String> {
        let roots: FxHashSet<_> = self.root_functions().iter().map(|root| root.key()).collect();
        let is_wanted = |it: &Declaration| roots.contains(&it.key()) || it.is_external() && self.is_offered(*it);
        self.names(self.functions().filter(is_wanted).collect())
    }

    /// As [`Codebase::roots`], with every function that has a body.
    pub fn defined_functions(&self) -> Vec<String> {
        self.names(self.functions().collect())
    }

    fn names(&self, functions: Vec<Declaration>) -> Vec<String> {
        let mut counts = FxHashMap::<_, usize>::default();
        self.functions().for_each(|function| *counts.entry(function.name()).or_default() += 1);
        let name = |it: Declaration| if counts[it.name()] > 1 { self.full_name(it) } else { it.name().into() };
        functions.into_iter().map(name).collect()
    }

    /// The flag, if any, that makes the compiled program differ from its C.
    pub fn unmodelled_flag(&self, program: &Program) -> Option<&str> {
        let mut flagged =
            self.units.iter().zip(&self.files).filter_map(|(unit, file)| Some((unit, file.unmodelled.as_ref()?)));
        let applies = |(unit, flag): &(&Unit, &UnmodelledFlag)| {
            let (mut functions, files) = (program.functions.values(), unit.files());
            functions.any(|function| {
                let has_floats = || function.registers.values().any(|ty| matches!(ty, Type::Float(_)));
                files.contains(&function.span.file) && (!flag.only_floats || has_floats())
            })
        };
        flagged.find(applies).map(|(_, flag)| flag.flag.as_str())
    }

    /// What a compiler needs to link the entry: its file's flags, and the files that define what it uses, and so on.
    pub fn build_of(&self, entry: &Entry) -> Result<Build> {
        let first = self.function(entry.function.as_deref())?.unit.index;
        let init = entry.init.as_deref().map(|name| self.function(Some(name))).transpose()?;
        let mut needed = BTreeSet::from_iter([first].into_iter().chain(init.map(|init| init.unit.index)));
        let mut count = 0;
        while std::mem::replace(&mut count, needed.len()) != needed.len() {
            let used = self.references.iter().filter(|(user, _)| needed.contains(&user.0));
            needed.extend(Vec::from_iter(used.flat_map(|(_, named)| named.iter().map(|key| key.0))));
        }
        let mut build = self.files[first].flags.clone();
        let paths = needed.into_iter().map(|unit| self.files[unit].path.clone());
        build.files = paths.filter(|path| build.texts.iter().all(|text| Path::new(&text.0) != path)).collect();
        build.include_dirs.append(&mut build.late_include_dirs);
        Ok(build)
    }

    pub fn program(&self, entry: &Entry) -> Result<Program> {
        with_deep_stack(|| harness::program(self, entry, true, None))
    }

    /// As [`Codebase::program`], for a plain run: a `volatile` reads what was stored in it.
    pub fn plain_program(&self, entry: &Entry) -> Result<Program> {
        with_deep_stack(|| harness::program(self, entry, false, None))
    }

    /// As [`Codebase::program`], with its harness as C too.
    pub fn scaffold(&self, entry: &Entry) -> Result<(Program, Scaffold)> {
        let mut scaffold = Scaffold::default();
        Ok((with_deep_stack(|| harness::program(self, entry, true, Some(&mut scaffold)))?, scaffold))
    }

    fn link(units: Vec<Unit>, sources: Sources, target: Target) -> Self {
        let mut externals = FxHashMap::<String, Vec<Key>>::default();
        let all = units.iter().flat_map(|unit| unit.tree.top_level().iter().map(|&id| unit.declaration(id)));
        for declaration in all.filter(|declaration| declaration.is_external()) {
            let best = externals.entry(declaration.name().into()).or_default();
            best.retain(|&(unit, id)| strength(units[unit].declaration(id)) >= strength(declaration));
            let rival =
                |&(unit, id): &Key| unit != declaration.unit.index && strength(units[unit].declaration(id)) == STRONG;
            if best.is_empty() || strength(declaration) == STRONG && best.iter().all(rival) {
                best.push(declaration.key());
            }
        }
        let (files, unread, references, writers, escapes, contracts, models) = Default::default();
        let sources = Arc::new(sources);
        let mut linked =
            Self { units, files, unread, sources, target, externals, references, writers, escapes, contracts, models };
        let [mut references, mut writers]: [FxHashMap<Key, Vec<Key>>; 2] = Default::default();
        let mut contracts = FxHashMap::<Key, Vec<(usize, usize)>>::default();
        for unit in &linked.units {
            let key = |id| linked.resolve(unit.declaration(id)).key();
            for &(owner, named) in &unit.usage.references {
                references.entry((unit.index, owner)).or_default().push(key(named));
            }
            for &(owner, written) in &unit.usage.writes {
                writers.entry(key(written)).or_default().push((unit.index, owner));
            }
            for (position, (function, contract)) in unit.contracts.iter().enumerate() {
                // A header gives the same contract to every unit that includes it.
                let known = contracts.entry(key(*function)).or_default();
                let span_of = |&(unit, position): &(usize, usize)| linked.units[unit].contracts[position].1.span();
                if known.iter().all(|other| span_of(other) != contract.span()) {
                    known.push((unit.index, position));
                }
            }
        }
        for list in references.values_mut().chain(writers.values_mut()) {
            list.sort_unstable();
            list.dedup();
        }
        (linked.references, linked.writers, linked.contracts) = (references, writers, contracts);
        linked
    }

    pub(crate) fn escapes(&self) -> &Escapes {
        self.escapes.get_or_init(|| Escapes::of(self))
    }

    pub(crate) fn declaration(&self, (unit, id): Key) -> Declaration<'_> {
        self.units[unit].declaration(id)
    }

    /// The definition that a declaration stands for, if there is one. A unit's own definition comes first.
    pub(crate) fn resolve<'a>(&'a self, declaration: Declaration<'a>) -> Declaration<'a> {
        let is_linked = declaration.is_external() && !declaration.unit.bundled && strength(declaration) < STRONG;
        match self.externals.get(declaration.name()) {
            Some(best) if is_linked && best.len() == 1 => self.declaration(best[0]),
            _ => declaration,
        }
    }

    /// Whether a name is weak and nothing here defines it, so that its address may be null.
    pub(crate) fn may_be_absent(&self, declaration: Declaration) -> bool {
        let is_undefined = |it: Declaration| strength(it) == 0 && it.node().alias.is_none();
        let is_defined_twice = self.externals.get(declaration.name()).is_some_and(|best| best.len() > 1);
        declaration.node().flags.contains(DeclFlags::WEAK)
            && is_undefined(self.resolve(declaration))
            && !is_defined_twice
    }

    /// As [`Codebase::resolve`], but a name with several definitions is an error.
    pub(crate) fn resolve_uniquely<'a>(&'a self, declaration: Declaration<'a>) -> Result<Declaration<'a>> {
        let resolved = self.resolve(declaration);
        match self.externals.get(declaration.name()).map(Vec::as_slice) {
            Some(&[first, second, ..]) if resolved.is_external() && strength(resolved) < STRONG => {
                let message =
                    format!("`{}` is also defined in {}", resolved.name(), self.sources[self.units[first.0].file].name);
                Err(Error::at(self.declaration(second).span(), &self.sources, message))
            }
            _ => Ok(resolved),
        }
    }

    pub(crate) fn contracts(&self, function: Declaration) -> impl Iterator<Item = (&Unit, &Contract)> + use<'_> {
        let found = self.contracts.get(&function.key()).into_iter().flatten();
        found.map(|&(unit, position)| (&self.units[unit], &self.units[unit].contracts[position].1))
    }

    /// The bundled C model of a library function.
    pub(crate) fn model(&self, name: &str) -> Result<Option<Declaration<'_>>> {
        let read = || {
            let build = Build { target: self.target, ..Build::default() };
            let mut reader = Reader::new(&build, Sources::default())?;
            reader.files.insert(Path::new(MODELS.0), MODELS.1);
            let mut unit = Unit::read(&mut reader, Path::new(MODELS.0), self.units.len())?;
            (unit.bundled, unit.file) = (true, FileId::new(self.sources.len() - 1));
            unit.tokens.list.iter_mut().for_each(|token| token.span.file = unit.file);
            Ok(unit)
        };
        let unit = self.models.get_or_init(read).as_ref().map_err(Error::clone)?;
        Ok(unit.by_name.get(name).map(|&id| unit.declaration(id)).filter(|model| model.has_body()))
    }

    /// Every function that has a body, in source order.
    pub(crate) fn functions(&self) -> impl Iterator<Item = Declaration<'_>> {
        let all = self.units.iter().flat_map(|unit| unit.tree.top_level().iter().map(|&id| unit.declaration(id)));
        let mut seen = FxHashSet::default();
        all.filter(move |function| {
            function.has_body() && self.resolve(*function).key() == function.key() && seen.insert(function.key())
        })
    }

    /// Whether it may be an entry without being named. A header's inline functions are only there to be used.
    pub(crate) fn is_offered(&self, function: Declaration) -> bool {
        let is_shared = !function.is_external() || function.node().flags.contains(DeclFlags::DECLARED_INLINE);
        self.files[function.unit.index].offers_entries && !(is_shared && function.span().file != function.unit.file)
    }

    fn full_name(&self, function: Declaration) -> String {
        format!("{}:{}", self.sources[function.unit.file].name, function.name())
    }

    /// The function with this name; or without one, `main` or else the only root.
    pub(crate) fn function(&self, name: Option<&str>) -> Result<Declaration<'_>> {
        let wanted = name.unwrap_or("main");
        let is_wanted = |function: &Declaration| {
            function.name() == wanted || wanted.contains(':') && self.full_name(*function) == wanted
        };
        let mut found: Vec<_> = self.functions().filter(is_wanted).collect();
        let is_at_hand = |function: &Declaration| self.files[function.unit.index].offers_entries;
        if name.is_none() || found.iter().any(is_at_hand) {
            found.retain(is_at_hand);
        }
        if found.is_empty() && name.is_none() {
            found = self.root_functions();
        }
        let list = |names: Vec<String>| match names.len() {
            ..=30 => names.join(", "),
            count => format!("{} and {} more", names[..30].join(", "), count - 30),
        };
        let choices = match found[..] {
            [first, ..] if found.iter().all(|other| other.span() == first.span()) => return Ok(first),
            [_, ..] if found.iter().all(is_wanted) => found.iter().map(|&function| self.full_name(function)).collect(),
            _ => self.roots(),
        };
        Err(Error::new(match name {
            _ if self.functions().next().is_none() => "no function is defined".into(),
            Some(name) if found.is_empty() => {
                format!("no function `{name}` is defined; the choices include {}", list(choices))
            }
            _ if choices.is_empty() => "every function is called by another; choose one with --function".into(),
            _ => format!("choose an entry with --function: {}", list(choices)),
        }))
    }
}

const STRONG: u8 = 3;

/// Among declarations of one name, the strongest is the one that is linked.
fn strength(declaration: Declaration) -> u8 {
    let node = declaration.node();
    match node.state {
        Definition::Declared => 0,
        Definition::Tentative => 1,
        Definition::Defined
            if node.flags.contains(DeclFlags::WEAK) || node.flags.contains(DeclFlags::DECLARED_INLINE) =>
        {
            2
        }
        Definition::Defined => STRONG,
    }
}
