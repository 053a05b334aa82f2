//! The program as one graph, with its loops unwound until no run goes further.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use fprec_backends::Point;
use fprec_backends::roundoff::{Study, Target};
use fprec_invariants::roundoff::Arithmetic;
use fprec_model::graph::{Graph, Meaning, NodeId};
use fprec_model::program::Role;
use fprec_model::system::{Action, Event, NameId, Options, System};
use fprec_model::{Table, Witness};

use super::BoundOptions;
use super::sightings::{Sighting, Wanted, checks_for};
use crate::{Effort, Error, Gap, Kinds, Program, Rounding};

const FIRST_DEPTH: u32 = 4;
const GROWTH: u32 = 4;
/// A graph with this many nodes is not made larger for a loop that depends on inputs.
const MOST_NODES: usize = 100_000;
const MOST_DEPTH: u32 = 1 << 20;

pub(crate) struct Unwound {
    pub system: System,
    pub depth: u32,
    pub arithmetic: Arc<Arithmetic>,
    pub targets: Vec<Target>,
    /// Each name, in the order of the source, with its indices in `targets`.
    pub names: Vec<(String, Vec<usize>)>,
    /// Whether a run gets to any target; or, if there is none, to its end.
    pub reached: NodeId,
    pub gaps: Vec<Gap>,
    /// Whether unwinding further would move one of the gaps.
    pub has_shallow_gap: bool,
}

impl Unwound {
    pub fn new(program: &Program, options: &BoundOptions, mode: Rounding, effort: &Effort) -> Result<Self, Error> {
        Self::watching(program, options, checks_for(&options.observe), mode, effort)
    }

    /// With the events that watch for these kinds.
    pub fn watching(
        program: &Program,
        options: &BoundOptions,
        checks: Kinds,
        mode: Rounding,
        effort: &Effort,
    ) -> Result<Self, Error> {
        let (deepening, deadline) = (effort.share(0.2), effort.share(0.6).deadline);
        let mut depth = effort.unwind.unwrap_or(FIRST_DEPTH);
        loop {
            let settings = Options { unwind: Some(depth), ..settings(options, checks, mode, deadline) };
            let mut system = System::build(program, &settings)?;
            let arithmetic = options.arithmetic(system.graph.reads.values());
            let cutoffs = reachable_cutoffs(&mut system, &arithmetic, effort);
            let is_shallow = !cutoffs.is_empty() && cutoffs.iter().all(|&(reason, _)| system.needs_deeper(reason));
            let has_room = deepening.has_time() && system.graph.nodes().len() < MOST_NODES;
            // A loop that every run is still in is counted, and only too long to have been unrolled at once.
            let is_counted = || system.locations[System::START].block.edges.is_empty() && has_no_output(&system);
            if effort.unwind.is_some() || !is_shallow || depth >= MOST_DEPTH || !(has_room || is_counted()) {
                let describe = |(reason, event): (NameId, Event)| {
                    let extent = if system.needs_deeper(reason) { format!(" ({depth} times)") } else { String::new() };
                    Gap { span: event.span, reason: format!("{}{extent}", system.names[reason]) }
                };
                let has_shallow_gap = cutoffs.iter().any(|&(reason, _)| system.needs_deeper(reason));
                let gaps = cutoffs.into_iter().map(describe).collect();
                return Ok(Self {
                    gaps,
                    has_shallow_gap,
                    ..Self::observing(system, &options.observe, depth, deadline, arithmetic)
                });
            }
            depth *= if has_room { GROWTH } else { GROWTH.pow(4) };
        }
    }

    fn observing(
        mut system: System,
        patterns: &[String],
        depth: u32,
        deadline: Instant,
        arithmetic: Arc<Arithmetic>,
    ) -> Self {
        let (mut targets, mut names, mut places) = (Vec::new(), Vec::<(String, Vec<usize>)>::new(), HashMap::new());
        let are_exact = |tests: &[NodeId]| {
            let tests: Vec<_> = tests.iter().map(|&value| Target { guard: Graph::TRUE, value }).collect();
            let study = Study::new(&system.graph, Graph::TRUE, &tests, arithmetic.clone(), deadline);
            study.iter().flat_map(|study| study.targets.iter().map(|test| study.known[test.value].is_exact())).collect()
        };
        for Sighting { name, guard, value } in Wanted::new(&system, patterns).at(System::START, are_exact) {
            let place = *places.entry(name).or_insert(names.len());
            if place == names.len() {
                names.push((system.names[name].clone(), Vec::new()));
            }
            names[place].1.push(targets.len());
            targets.push(Target { guard, value });
        }
        let mut guards: Vec<_> = targets.iter().map(|target| target.guard).collect();
        if guards.is_empty() && patterns.is_empty() {
            guards.extend(system.locations[System::START].block.edges.iter().map(|edge| edge.guard));
        }
        let reached = any(&mut system.graph, guards);
        Self { system, depth, arithmetic, targets, names, reached, gaps: Vec::new(), has_shallow_gap: false }
    }

    /// The run at a point of the graph's inputs. One that the point leaves out takes its value nearest zero.
    pub fn witness(&self, point: &Point) -> Witness {
        let graph = &self.system.graph;
        let mut values: Table<_, _> = graph.reads.values().map(|input| input.nearest_zero()).collect();
        point.iter().for_each(|&(read, value)| values[read] = value);
        Witness::of(graph, self.events().iter(), &values)
    }

    /// How many calls of the entry it covers.
    pub fn steps(&self) -> u64 {
        if self.gaps.is_empty() { u64::MAX } else { self.depth.into() }
    }

    pub fn events(&self) -> &[Event] {
        &self.system.locations[System::START].block.events
    }
}

pub(super) fn settings(options: &BoundOptions, checks: Kinds, mode: Rounding, deadline: Instant) -> Options {
    Options {
        meaning: Meaning::Real,
        checks,
        observe: options.observe.clone(),
        rounding: Some(mode),
        flush_to_zero: options.machine.flush_to_zero,
        trace: true,
        keep_modes: true,
        deadline: Some(deadline),
        ..Options::default()
    }
}

fn has_no_output(system: &System) -> bool {
    let mut events = system.locations[System::START].block.events.iter();
    !events.any(|event| matches!(event.action, Action::Observe { role: Role::Output, .. }))
}

pub(crate) fn any(graph: &mut Graph, mut guards: Vec<NodeId>) -> NodeId {
    guards.dedup();
    guards.into_iter().fold(Graph::FALSE, |any, guard| graph.or(any, guard))
}

/// For each reason for a cut-off that either run may get to, the first such event.
fn reachable_cutoffs(system: &mut System, arithmetic: &Arc<Arithmetic>, effort: &Effort) -> Vec<(NameId, Event)> {
    let mut by_reason = std::collections::BTreeMap::<_, Vec<Event>>::new();
    for event in &system.locations[System::START].block.events {
        if let Action::Cutoff(reason) = event.action {
            by_reason.entry((reason, event.span)).or_default().push(*event);
        }
    }
    let splitting =
        fprec_backends::roundoff::Effort::new(if effort.is_brief { 0.02 } else { 1.0 }, effort.share(0.25).deadline);
    let reachable = by_reason.into_iter().filter_map(|((reason, _), events)| {
        let guard = any(&mut system.graph, events.iter().map(|event| event.guard).collect());
        Study::may_reach(&system.graph, guard, arithmetic.clone(), splitting).then(|| (reason, events[0]))
    });
    reachable.collect()
}
