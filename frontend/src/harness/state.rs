//! Who may write a global: the entry, other code, both or neither.

use rustc_hash::FxHashSet;

use crate::Codebase;
use crate::ctype::{Declaration, Key};

pub struct Writers<'a> {
    codebase: &'a Codebase,
    /// What the entry reaches.
    inside: FxHashSet<Key>,
    /// What can be reached without calling the entry.
    outside: FxHashSet<Key>,
}

pub struct Written {
    pub by_entry: bool,
    pub by_others: bool,
    /// Whether the entry may write through a pointer in it.
    pub is_written_through: bool,
    /// Whether a writable pointer to it may be kept in another global.
    pub is_held: bool,
    pub functions: Vec<Key>,
}

impl<'a> Writers<'a> {
    pub fn new(codebase: &'a Codebase, entries: &[Key]) -> Self {
        let external = codebase.references.keys().copied().filter(|&key| codebase.declaration(key).is_external());
        let others = external.chain(codebase.root_functions().into_iter().map(Declaration::key)).collect();
        Self { codebase, inside: reach(codebase, entries.into(), &[]), outside: reach(codebase, others, entries) }
    }

    pub fn of(&self, variable: Declaration) -> Written {
        let (codebase, escapes) = (self.codebase, self.codebase.escapes());
        let spread = escapes.spread(codebase, variable);
        let direct = codebase.writers.get(&variable.key()).into_iter().flatten().copied();
        let functions: Vec<_> =
            direct.filter(|&writer| codebase.declaration(writer).is_function()).chain(spread.writers).collect();
        let is_public =
            variable.is_external() || spread.holders.iter().any(|&it| codebase.declaration(it).is_external());
        let mut namers = escapes.namers(variable.key()).iter();
        Written {
            by_entry: functions.iter().any(|writer| self.inside.contains(writer)),
            by_others: is_public || functions.iter().any(|writer| self.outside.contains(writer)),
            is_written_through: namers.any(|&namer| self.inside.contains(&namer) && escapes.writes_indirectly(namer)),
            is_held: !spread.holders.is_empty(),
            functions,
        }
    }
}

/// What the starts name, and so on, without passing through any of `avoided`.
fn reach(codebase: &Codebase, starts: Vec<Key>, avoided: &[Key]) -> FxHashSet<Key> {
    let mut reached = avoided.iter().copied().collect();
    crate::roots::reach(&codebase.references, starts, &mut reached);
    reached.retain(|key| !avoided.contains(key));
    reached
}
