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

#[derive(Clone, Copy, Default)]
pub struct Written {
    pub by_entry: bool,
    pub by_others: bool,
}

impl<'a> Writers<'a> {
    pub fn new(codebase: &'a Codebase, entries: &[Key]) -> Self {
        let external = codebase.references.keys().copied().filter(|&key| codebase.declaration(key).is_external());
        let others = external.chain(codebase.root_functions().into_iter().map(Declaration::key)).collect();
        Self { codebase, inside: reach(codebase, entries.into(), &[]), outside: reach(codebase, others, entries) }
    }

    pub fn of(&self, variable: Declaration) -> Written {
        let mut written = Written { by_entry: false, by_others: variable.is_external() };
        for &writer in self.codebase.writers.get(&variable.key()).into_iter().flatten() {
            if self.codebase.declaration(writer).is_function() {
                written.by_entry |= self.inside.contains(&writer);
                written.by_others |= self.outside.contains(&writer);
            } else {
                // Its address is in the initialiser of `writer`, so it takes a pointer found in memory to write it.
                written.by_others |= self.codebase.declaration(writer).is_external();
                for user in self.indirect_users(writer) {
                    written.by_entry |= self.inside.contains(&user);
                    written.by_others |= self.outside.contains(&user);
                }
            }
        }
        written
    }

    /// The functions that can get at an object, and that lead to a write through a pointer found in memory.
    fn indirect_users(&self, holder: Key) -> Vec<Key> {
        let codebase = self.codebase;
        let (mut users, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![holder]);
        while let Some(held) = pending.pop() {
            let namers = codebase.references.iter().filter(|(_, named)| named.binary_search(&held).is_ok());
            for (&namer, _) in namers.filter(|(namer, _)| seen.insert(**namer)) {
                if codebase.declaration(namer).is_function() { users.push(namer) } else { pending.push(namer) }
            }
        }
        let writes = |&(unit, id): &Key| codebase.units[unit].usage.indirect_writers.contains(&id);
        let hands_out = |user| crate::ctype::Signature::of(codebase.declaration(user)).returns.pointee().is_some();
        users.retain(|&user| hands_out(user) || reach(codebase, vec![user], &[]).iter().any(writes));
        users
    }
}

/// What the starts name, and so on, without passing through any of `avoided`.
fn reach(codebase: &Codebase, starts: Vec<Key>, avoided: &[Key]) -> FxHashSet<Key> {
    let mut reached = avoided.iter().copied().collect();
    crate::roots::reach(&codebase.references, starts, &mut reached);
    reached.retain(|key| !avoided.contains(key));
    reached
}
