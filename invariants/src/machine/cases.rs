//! Ranges that hold at each loop head in every trip: ascend with widening, then descend.
//!
//! A variable with few values is a *flag*. States that differ in their flags are kept apart, each as a [`Case`].

use std::collections::{BTreeMap, BTreeSet};

use fprec_model::graph::{Form, Graph, NodeId};
use fprec_model::system::{Edge, LocationId, System};
use fprec_model::{Table, Type};

use super::thresholds::{Thresholds, Widenings};
use super::{Guarded, Range};
use crate::Lattice;

const MOST_DESCENTS: usize = 48;
const MOST_FLAG_VALUES: u128 = 8;
const MOST_CASES_AT_A_LOCATION: u128 = 16;

/// Whenever a run is at a location other than the start, its state is in one of these.
#[derive(Clone, Debug)]
pub struct Cases(pub Vec<Case>);

#[derive(Clone, Debug)]
pub struct Case {
    pub location: LocationId,
    /// One for each variable of the location.
    pub ranges: Vec<Range>,
    /// The positions of the variables that tell it from the location's other cases.
    pub flags: Vec<usize>,
}

/// A location, and the value of each of its flags.
type Mode = (LocationId, Vec<i128>);
type States = BTreeMap<Mode, Vec<Range>>;

impl Cases {
    pub fn anything(system: &System) -> Self {
        let case = |location: LocationId| {
            let ranges = system.locations[location].variables.iter().map(|&it| Range::top(system.variables[it].ty));
            Case { location, ranges: ranges.collect(), flags: Vec::new() }
        };
        Self(system.locations.ids().filter(|&location| location != System::START).map(case).collect())
    }

    /// Of all cases at the location. `None` if no run gets there.
    pub fn hull(&self, location: LocationId) -> Option<Vec<Range>> {
        let here = self.0.iter().filter(|case| case.location == location);
        here.map(|case| case.ranges.clone()).reduce(|a, b| joined(&a, &b))
    }

    /// Tighter cases. `None` if `by_flags` and there are none, or if `spend`, told of the work done, says to stop.
    pub fn refined(
        &self,
        system: &System,
        libm_ulps: Option<f64>,
        by_flags: bool,
        spend: &mut dyn FnMut(usize) -> bool,
    ) -> Option<Self> {
        let bounds: Table<_, _> = system.locations.ids().map(|location| self.hull(location)).collect();
        let flags = bounds.values().map(|it| it.as_deref().filter(|_| by_flags).map(flags_among).unwrap_or_default());
        let flags: Table<_, Vec<usize>> = flags.collect();
        (!by_flags || flags.values().any(|flags| !flags.is_empty())).then_some(())?;
        let slices = system.locations.values().map(|location| {
            let roots = location.block.edges.iter().flat_map(Edge::roots);
            system.graph.cone(roots.chain([Graph::TRUE]))
        });
        let mut fixpoint = Fixpoint { system, libm_ulps, bounds, flags, slices: slices.collect(), spend };
        let mut states = fixpoint.ascend()?;
        for _ in 0..MOST_DESCENTS {
            let Some(image) = fixpoint.image(&states).filter(|image| *image != states) else { break };
            states = image;
        }
        let case =
            |((location, _), ranges): (Mode, _)| Case { location, ranges, flags: fixpoint.flags[location].clone() };
        Some(Self(states.into_iter().skip(1).map(case).collect()))
    }
}

fn joined(a: &[Range], b: &[Range]) -> Vec<Range> {
    a.iter().zip(b).map(|(a, b)| a.join(b)).collect()
}

fn flags_among(ranges: &[Range]) -> Vec<usize> {
    let count = |index: usize| ranges[index].hi.abs_diff(ranges[index].lo).saturating_add(1);
    let is_flag = |&index: &usize| !ranges[index].is_float() && (2..=MOST_FLAG_VALUES).contains(&count(index));
    let mut flags: Vec<_> = (0..ranges.len()).filter(is_flag).collect();
    flags.sort_by_key(|&index| (count(index), ranges[index].ty == Type::Bool));
    let mut cases = 1u128;
    flags.retain(|&index| {
        cases = cases.saturating_mul(count(index));
        cases <= MOST_CASES_AT_A_LOCATION
    });
    flags
}

struct Fixpoint<'a> {
    system: &'a System,
    libm_ulps: Option<f64>,
    /// What is known already.
    bounds: Table<LocationId, Option<Vec<Range>>>,
    flags: Table<LocationId, Vec<usize>>,
    /// What each location's edges depend on.
    slices: Table<LocationId, Vec<NodeId>>,
    spend: &'a mut dyn FnMut(usize) -> bool,
}

impl Fixpoint<'_> {
    fn start() -> States {
        States::from([((System::START, Vec::new()), Vec::new())])
    }

    fn ascend(&mut self) -> Option<States> {
        let (thresholds, mut states) = (Thresholds::new(&self.system.graph), Self::start());
        let mut counts = BTreeMap::<Mode, Vec<Widenings>>::new();
        let mut pending: BTreeSet<Mode> = states.keys().cloned().collect();
        // Each round takes every pending state, so that an outer loop is not widened to the end before an inner one.
        while !pending.is_empty() {
            for from in std::mem::take(&mut pending) {
                for (mode, ranges) in self.successors(from.0, &states[&from])? {
                    let mut has_grown = !states.contains_key(&mode);
                    let known = states.entry(mode.clone()).or_insert_with(|| ranges.clone());
                    let counts = counts.entry(mode.clone()).or_insert_with(|| vec![Widenings::default(); ranges.len()]);
                    let bounds = self.bounds[mode.0].iter().flatten();
                    for (((old, new), count), bound) in known.iter_mut().zip(&ranges).zip(counts).zip(bounds) {
                        if !new.leq(old) {
                            let next = old.join(new);
                            *old = thresholds.widen(old, &next, count).meet(bound).join(&next);
                            has_grown = true;
                        }
                    }
                    pending.extend(has_grown.then_some(mode));
                }
            }
        }
        Some(states)
    }

    /// Every state of a run is the start or follows one in `states`, so this holds wherever that does.
    fn image(&mut self, states: &States) -> Option<States> {
        let mut image = Self::start();
        for ((location, _), state) in states {
            for (mode, ranges) in self.successors(*location, state)? {
                let Some(ranges) = states.get(&mode).and_then(|known| met(&ranges, known)) else { continue };
                image.entry(mode).and_modify(|all| *all = joined(all, &ranges)).or_insert(ranges);
            }
        }
        Some(image)
    }

    fn successors(&mut self, location: LocationId, state: &[Range]) -> Option<Vec<(Mode, Vec<Range>)>> {
        let (graph, here, slice) = (&self.system.graph, &self.system.locations[location], &self.slices[location]);
        let mut inside = Guarded::new(graph, slice, self.libm_ulps, |id| match graph[id].form {
            Form::Variable(variable) => here.variables.binary_search(&variable).ok().map(|index| state[index]),
            _ => None,
        });
        let all = here.block.edges.iter().filter_map(|edge| self.along(edge, &mut inside)).flatten().collect();
        (self.spend)(inside.take_work() + 10 * slice.len() + graph.nodes().len()).then_some(all)
    }

    fn along(&self, edge: &Edge, inside: &mut Guarded) -> Option<Vec<(Mode, Vec<Range>)>> {
        let to = edge.to?;
        let whole = met(&inside.ranges(edge.guard, &[], &edge.values)?, self.bounds[to].as_ref()?)?;
        let modes = self.flags[to].iter().fold(vec![Vec::new()], |modes, &flag| {
            let longer = |mode: Vec<i128>| (whole[flag].lo..=whole[flag].hi).map(move |it| [&mode[..], &[it]].concat());
            modes.into_iter().flat_map(longer).collect()
        });
        let in_mode = |mode: Vec<i128>| {
            let flag =
                |(&index, &value): (&usize, &i128)| (edge.values[index], Range::new(whole[index].ty, value, value));
            let given: Vec<_> = self.flags[to].iter().zip(&mode).map(flag).collect();
            Some(((to, mode), met(&inside.ranges(edge.guard, &given, &edge.values)?, &whole)?))
        };
        Some(modes.into_iter().filter_map(in_mode).collect())
    }
}

/// `None` if no state is in both.
fn met(a: &[Range], b: &[Range]) -> Option<Vec<Range>> {
    a.iter().zip(b).map(|(a, b)| Some(a.meet(b)).filter(|both| !both.is_empty())).collect()
}
