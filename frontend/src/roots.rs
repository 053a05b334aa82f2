//! The functions from which all the others are reached.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Codebase;
use crate::ctype::{Declaration, Key};

pub type Edges = FxHashMap<Key, Vec<Key>>;

impl Codebase {
    /// Those that no other calls, in source order; then one of each cycle of calls that they do not reach.
    pub(crate) fn root_functions(&self) -> Vec<Declaration<'_>> {
        let calls = self.calls();
        let by_offered = calls.iter().filter(|(caller, _)| self.files[caller.0].offers_entries);
        let called: FxHashSet<_> =
            by_offered.flat_map(|(caller, callees)| callees.iter().filter(move |&key| key != caller)).collect();
        let offered = self.functions().filter(|&function| self.is_offered(function));
        let (mut roots, mut others): (Vec<_>, Vec<_>) = offered.partition(|it| !called.contains(&it.key()));
        let mut reached = FxHashSet::default();
        reach(&calls, roots.iter().map(|root| root.key()), &mut reached);
        // Of a cycle, callers outside can only name a function that is not `static`.
        others.sort_by_key(|function| !function.is_external());
        let mut starts = Vec::new();
        let mut visited = reached.clone();
        for function in others.into_iter().filter(|_| !roots.is_empty() || self.is_collection()) {
            starts.extend((!visited.contains(&function.key())).then_some(function));
            reach(&calls, [function.key()], &mut visited);
        }
        // A later start may reach an earlier one, which is then only its helper.
        for function in starts.into_iter().rev() {
            roots.extend((!reached.contains(&function.key())).then_some(function));
            reach(&calls, [function.key()], &mut reached);
        }
        roots
    }

    /// Taking a function's address counts as a call only in code that may come to a call through a pointer. So a handler
    /// that is just registered is called by nothing.
    fn calls(&self) -> Edges {
        let (mut calls, mut users, mut dispatchers) = (Edges::default(), Edges::default(), Vec::new());
        for unit in &self.units {
            for &(caller, callee) in &unit.usage.calls {
                let (caller, callee) = ((unit.index, caller), callee.map(|id| self.resolve(unit.declaration(id))));
                calls.entry(caller).or_default().extend(callee.map(Declaration::key));
                callee.iter().for_each(|callee| users.entry(callee.key()).or_default().push(caller));
                dispatchers.extend(callee.is_none_or(|it| matches!(it.name(), "qsort" | "bsearch")).then_some(caller));
            }
        }
        let mut dispatching = FxHashSet::default();
        reach(&users, dispatchers, &mut dispatching);
        for caller in dispatching {
            calls.entry(caller).or_default().extend(self.references.get(&caller).into_iter().flatten());
        }
        calls
    }
}

/// Adds all that the starts lead to. It does not go on from what was reached before.
pub fn reach(edges: &Edges, starts: impl IntoIterator<Item = Key>, reached: &mut FxHashSet<Key>) {
    let mut open = Vec::from_iter(starts);
    while let Some(key) = open.pop() {
        if reached.insert(key) {
            open.extend(edges.get(&key).into_iter().flatten());
        }
    }
}
