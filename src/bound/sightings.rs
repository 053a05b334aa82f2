//! The places in a block at which a value is to be bounded.
//!
//! An observed variable is seen at each assignment. That is not enough: each arm of a test may assign an exact value,
//! and rounding send the two runs down different arms. So it is seen where such arms join, too.

use fprec_model::graph::{Graph, NodeId};
use fprec_model::program::Role;
use fprec_model::system::{Action, LocationId, NameId, System, is_named};
use fprec_model::{Op, Table};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Kind, Kinds};

/// A value, on the runs in which the machine finds the guard true.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Sighting {
    pub name: NameId,
    pub guard: NodeId,
    pub value: NodeId,
}

/// Which of a system's values are to be bounded.
pub(super) struct Wanted<'a> {
    system: &'a System,
    patterns: &'a [String],
    is_observed: Table<NameId, bool>,
    ids: FxHashMap<&'a str, NameId>,
}

/// What a system has to check for the joins to be among its events.
pub(super) fn checks_for(patterns: &[String]) -> Kinds {
    if patterns.is_empty() { Kinds::NONE } else { Kinds::of(&[Kind::Precision]) }
}

/// Whether a value is one to bound. `return` is the entry's, and not that of every function it calls.
pub(super) fn counts(role: Role, name: &str, patterns: &[String], is_observed: bool) -> bool {
    match patterns {
        [] => role == Role::Output,
        _ => is_observed && (role == Role::Output || name != "return"),
    }
}

impl<'a> Wanted<'a> {
    pub fn new(system: &'a System, patterns: &'a [String]) -> Self {
        let is_observed: Table<_, _> =
            system.names.values().map(|name| patterns.iter().any(|pattern| is_named(name, pattern))).collect();
        let ids =
            system.names.iter().filter(|&(id, _)| is_observed[id]).map(|(id, name)| (name.as_str(), id)).collect();
        Self { system, patterns, is_observed, ids }
    }

    pub fn has(&self, role: Role, name: NameId) -> bool {
        counts(role, &self.system.names[name], self.patterns, self.is_observed[name])
    }

    /// The assignments in the order of the source, then the joins. `are_exact` says of each of some tests whether the two
    /// runs always agree on it.
    pub fn at(&self, location: LocationId, are_exact: impl FnOnce(&[NodeId]) -> Vec<bool>) -> Vec<Sighting> {
        let (mut sightings, mut joins, mut assigned) = (Vec::new(), Vec::new(), FxHashSet::default());
        for event in &self.system.locations[location].block.events {
            match event.action {
                Action::Observe { role, name, value } => {
                    let sighting = Sighting { name, guard: event.guard, value };
                    sightings.extend(self.has(role, name).then_some(sighting));
                    assigned.extend(self.is_observed[name].then_some(sighting));
                }
                Action::Watch(property, value) => {
                    let name = self.ids.get(self.system.properties[property].subject.as_str());
                    joins.extend(name.map(|&name| Sighting { name, guard: event.guard, value }));
                }
                _ => {}
            }
        }
        joins.retain(|join| assigned.insert(*join));
        let unstable = unstable_choices(&self.system.graph, joins.iter().map(|join| join.value).collect(), are_exact);
        sightings.extend(joins.into_iter().filter(|join| unstable.contains(&join.value)));
        sightings
    }
}

/// Of these values and the arms that they choose between, those in which the two runs may choose differently.
fn unstable_choices(
    graph: &Graph,
    mut pending: Vec<NodeId>,
    are_exact: impl FnOnce(&[NodeId]) -> Vec<bool>,
) -> FxHashSet<NodeId> {
    let mut choices = std::collections::BTreeMap::new();
    while let Some(node) = pending.pop() {
        if let (Some(Op::Select), &[test, then, otherwise]) = (graph[node].op(), graph[node].operands())
            && choices.insert(node, (test, [then, otherwise])).is_none()
        {
            pending.extend([then, otherwise]);
        }
    }
    let tests: Vec<_> = choices.values().map(|&(test, _)| test).collect();
    let (exact, mut unstable) = (if tests.is_empty() { Vec::new() } else { are_exact(&tests) }, FxHashSet::default());
    // Arms come before the choice between them.
    for ((node, (_, arms)), is_exact) in choices.into_iter().zip(exact) {
        if !is_exact || arms.iter().any(|arm| unstable.contains(arm)) {
            unstable.insert(node);
        }
    }
    unstable
}
