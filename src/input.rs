//! The code to analyse.

use fprec_frontend::Codebase;

use crate::given::Given;
use crate::{Build, Entry, Error, Program};

/// Source files, and the function in them where runs start.
#[derive(Clone, Debug, Default)]
pub struct Input {
    pub build: Build,
    pub entry: Entry,
    /// Whether the flags of its project let `a*b+c` be fused.
    pub fp_contract: Option<bool>,
}

/// The names in the code, as [`Entry::function`] takes them.
#[derive(Clone, Debug)]
pub struct Outline {
    /// Each that has a body.
    pub functions: Vec<String>,
    /// The entry, if there is just one.
    pub only_function: Option<String>,
}

impl Input {
    /// One file in memory, named `input.c`.
    pub fn from_text(text: &str) -> Self {
        Self { build: Build { texts: vec![("input.c".into(), text.into())], ..Build::default() }, ..Self::default() }
    }

    /// Refuses a program whose project compiles it with a flag, such as `-ffast-math`, that voids what is proved of it.
    pub fn load(&self) -> Result<Program, Error> {
        provable(&Codebase::load(&self.build)?, &self.entry)
    }

    /// For one run on these inputs. A `volatile` reads what was stored in it, unless one is among the inputs.
    pub fn load_for_run(&self, inputs: &[(String, String)]) -> Result<Program, Error> {
        let codebase = Codebase::load(&self.build)?;
        let plain = codebase.plain_program(&self.entry).ok().filter(|plain| Given::new(plain, inputs).is_ok());
        plain.map_or_else(|| codebase.program(&self.entry), Ok).inspect(verify)
    }

    /// The program of the entry, or of each root function if there is no `main` and none was named.
    /// `own` may give a function other settings than the input's.
    pub fn load_each(&self, own: impl Fn(&str) -> Result<Option<Entry>, Error>) -> Result<Vec<Program>, Error> {
        let codebase = Codebase::load(&self.build)?;
        let mut entries = Vec::new();
        for function in self.functions(&codebase) {
            let settings = own(function.as_deref().unwrap_or_default())?.unwrap_or_else(|| self.entry.clone());
            entries.push(Entry { function, ..settings });
        }
        if entries.len() > 1 {
            crate::fit::keep_what_applies(&codebase, &self.entry, entries.iter_mut().collect(), true)?;
        }
        entries.iter().map(|entry| provable(&codebase, entry)).collect()
    }

    /// The name of the entry, if there is just one.
    pub fn only_function(&self) -> Result<Option<String>, Error> {
        Ok(self.outline()?.only_function)
    }

    pub fn outline(&self) -> Result<Outline, Error> {
        let codebase = Codebase::load(&self.build)?;
        let mut entries = self.functions(&codebase);
        let only_function = entries.pop().flatten().filter(|_| entries.is_empty());
        Ok(Outline { functions: codebase.defined_functions(), only_function })
    }

    /// The entries to take in turn: at least one, which has no name if the code suggests none. In a directory or a
    /// project `main` is only one root among others, such as interrupt handlers.
    pub(crate) fn functions(&self, codebase: &Codebase) -> Vec<Option<String>> {
        if self.entry.function.is_some() {
            return vec![self.entry.function.clone()];
        }
        let mut roots = codebase.roots();
        if !codebase.is_collection() && codebase.public_functions().iter().any(|name| name == "main") {
            roots = vec!["main".into()];
        } else if roots.len() > 1 {
            roots.retain(|root| Some(root) != self.entry.init.as_ref());
        }
        if roots.is_empty() { vec![None] } else { roots.into_iter().map(Some).collect() }
    }
}

pub(crate) fn provable(codebase: &Codebase, entry: &Entry) -> Result<Program, Error> {
    let mut program = codebase.program(entry).inspect(verify)?;
    let skipped = codebase.unread().iter();
    program
        .assumptions
        .extend(skipped.map(|(path, why)| format!("{} does not matter; it was skipped: {why}", path.display())));
    match voided(codebase, &program) {
        Some(reason) => Err(Error::at(program.functions[program.entry].span, &program.sources, reason)),
        None => Ok(program),
    }
}

/// Why nothing can be proved of the compiled program, if that is so.
pub(crate) fn voided(codebase: &Codebase, program: &Program) -> Option<String> {
    let flag = codebase.unmodelled_flag(program)?;
    Some(format!("the project is built with `{flag}`, under which the code need not compute what its C says"))
}

pub(crate) fn verify(program: &Program) {
    debug_assert_eq!(fprec_model::program::verify(program), Ok(()));
}
