//! The program unwound to one depth, and the questions that the ranges of its values leave open.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use fprec_backends::{Budget, Point};
use fprec_invariants::machine::{Chains, Facts, Guarded, Lemmas, Range};
use fprec_model::graph::{Graph, NodeId};
use fprec_model::program::Input;
use fprec_model::system::{Action, Event, NameId, Property, PropertyId, System, Unrolling};
use fprec_model::{Span, Table, Witness};

use super::CheckOptions;
use super::replay::Judge;
use crate::schedule::{Outcome, Race, Schedule};
use crate::{Effort, Error, Program, Stats};

pub const FIRST_TURN: i64 = 20_000;
pub const LONGEST_TURN: i64 = 1_500_000;
/// What settling questions by ranges may take. The engines get those that are left.
const RANGE_WORK: i64 = 100_000_000;
const BRIEF_RANGE_WORK: i64 = 6_000_000;
/// Once this many ways to a target have survived, it will need the engines, and its other ways get a quick look.
const MOST_PROBED_WAYS: u32 = 8;
/// Picking the lemmas for a goal takes a walk through the graph.
const MOST_NODES_FOR_LEMMAS: usize = 5000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Property(PropertyId),
    /// A run that the stage does not follow to its end.
    Cutoff(NameId),
    /// Any run that meets the assumptions.
    Run,
}

impl Target {
    /// What a run that gets to the event reaches, and on what condition.
    pub fn of(event: &Event) -> Option<(Self, NodeId)> {
        match event.action {
            Action::Fails(property, condition) => Some((Self::Property(property), condition)),
            Action::Cutoff(reason) => Some((Self::Cutoff(reason), Graph::TRUE)),
            _ => None,
        }
    }
}

pub struct Stage {
    pub unwind: u32,
    pub system: System,
    pub unrolling: Unrolling,
    pub schedule: Schedule,
    /// For each race: what it is about, and the first place where that may happen.
    pub targets: Vec<(Target, Span)>,
    /// Every place at which the ranges leave a cut-off possible.
    pub cutoffs: BTreeSet<(NameId, Span)>,
    pub time_to_make: Duration,
    turn: i64,
}

/// For each target, its first place and the guards and conditions under which it may happen.
type Ways = BTreeMap<Target, (Span, Vec<(NodeId, NodeId)>)>;

impl Stage {
    /// Nothing is asked about a property that `is_violated` already.
    pub fn new(
        program: &Program,
        options: &CheckOptions,
        unwind: u32,
        is_violated: impl Fn(&Property) -> bool,
        stats: &mut Stats,
    ) -> Result<Self, Error> {
        let (start, CheckOptions { machine, effort, .. }) = (Instant::now(), options);
        let system = stats.timed("unwind", || options.system(program, Some(unwind)))?;
        let mut unrolling = Unrolling::new(&system);
        while !unrolling.is_complete() {
            stats.timed("unwind", || unrolling.deepen(&system));
        }
        let (libm_ulps, mut cutoffs) = (machine.libm_ulps, BTreeSet::new());
        let (targets, schedule) = stats.timed("invariants", || {
            let entry = program.functions[program.entry].span;
            let settled: Table<PropertyId, _> = system.properties.values().map(is_violated).collect();
            let (ways, chains) = possible_ways(&unrolling, &settled, libm_ulps, entry, effort, &mut cutoffs);
            let graph = &mut unrolling.graph;
            let lemmas = (graph.nodes().len() <= MOST_NODES_FOR_LEMMAS).then(|| Lemmas::new(graph));
            let goals = ways.into_iter().map(|(target, (span, ways))| {
                let goal = any_way(graph, &chains, &ways);
                let lemmas = lemmas.as_ref().filter(|_| target != Target::Run);
                ((target, span), Race::new(lemmas.map_or(goal, |lemmas| lemmas.joined(graph, goal))))
            });
            let (targets, races) = goals.unzip();
            (targets, Schedule { facts: Facts::new(&unrolling.graph, libm_ulps), races })
        });
        stats.count("nodes", unrolling.graph.nodes().len());
        Ok(Self {
            unwind,
            system,
            unrolling,
            schedule,
            targets,
            cutoffs,
            time_to_make: start.elapsed(),
            turn: FIRST_TURN,
        })
    }

    pub fn size(&self) -> usize {
        self.unrolling.graph.nodes().len()
    }

    pub fn outcomes(&self) -> impl Iterator<Item = (Target, Span, &Outcome)> {
        self.targets.iter().zip(&self.schedule.races).map(|(&(target, span), race)| (target, span, &race.outcome))
    }

    pub fn is_open(&self) -> bool {
        self.schedule.is_open()
    }

    /// Whether some run may go round a loop, or recurse, more often than this stage follows.
    pub fn may_be_outlasted(&self) -> bool {
        self.outcomes().any(|(target, _, outcome)| {
            matches!(target, Target::Cutoff(reason) if self.system.needs_deeper(reason))
                && !matches!(outcome, Outcome::Impossible(_))
        })
    }

    /// Whether a run has been found that this stage does not follow to its end.
    pub fn is_outlasted(&self) -> bool {
        self.outcomes().any(|it| matches!(it, (Target::Cutoff(_), _, Outcome::Reached(_))))
    }

    /// Whether it may be the last that is needed, and seems to be near an answer.
    pub fn is_promising(&self) -> bool {
        !self.is_outlasted() && self.schedule.is_closing_in()
    }

    /// Gives each engine a turn, longer than the last, and returns the work done.
    pub fn round(&mut self, judge: &mut Judge, effort: &Effort, stats: &mut Stats) -> i64 {
        self.close_settled(judge, stats);
        let Self { system, unrolling, targets, .. } = self;
        let work = self.schedule.round(&unrolling.graph, self.turn, effort, stats, |race, engine, point| {
            let witness = || witness(unrolling, point);
            match targets[race].0 {
                Target::Property(property) => judge.confirm(&system.properties[property], &witness(), engine),
                // The interpreter goes on where the stage stops, and may come to a fault.
                _ => {
                    judge.try_out(&witness(), engine);
                    true
                }
            }
        });
        self.turn = (2 * self.turn).min(LONGEST_TURN);
        self.close_settled(judge, stats);
        work
    }

    /// Closes the questions that runs have answered, whichever question each run was for.
    fn close_settled(&mut self, judge: &Judge, stats: &mut Stats) {
        for (race, (target, _)) in self.schedule.races.iter_mut().zip(&self.targets).filter(|(race, _)| race.is_open())
        {
            let is_reached = match *target {
                Target::Property(property) => judge.violation(&self.system.properties[property]).is_some(),
                Target::Run => judge.has_run || race.goal == Graph::TRUE,
                Target::Cutoff(_) => false,
            };
            if is_reached {
                race.close(Outcome::Reached("run"), stats);
            }
        }
    }
}

fn witness(unrolling: &Unrolling, point: &Point) -> Witness {
    let mut values: Table<_, _> = unrolling.graph.reads.values().map(Input::nearest_zero).collect();
    point.iter().for_each(|&(read, value)| values[read] = value);
    unrolling.witness(&values)
}

/// Rules out ways to a target by the ranges under their guards.
pub struct Sieve {
    pub guarded: Guarded,
    /// Most ways fall to these, and entering a guard can cost as much as all of them.
    unguarded: Option<Table<NodeId, Range>>,
    budget: Budget,
    passed: BTreeMap<Target, u32>,
}

impl Sieve {
    pub fn new(graph: &Graph, libm_ulps: Option<f64>, effort: &Effort) -> Self {
        let mut guarded = Guarded::new(graph, &graph.nodes().ids().collect::<Vec<_>>(), libm_ulps, |_| None);
        guarded.deadline = Some(effort.deadline);
        let work = if effort.is_brief { BRIEF_RANGE_WORK } else { RANGE_WORK };
        let work = if effort.allows("invariants") { work } else { 0 };
        let budget = Budget::new(work, effort.deadline);
        let unguarded = (work > 0 && effort.has_time()).then(|| guarded.unguarded().into());
        Self { guarded, unguarded, budget, passed: BTreeMap::new() }
    }

    pub fn passes(&mut self, target: Target, guard: NodeId, condition: NodeId) -> bool {
        if self.unguarded.as_ref().is_some_and(|ranges| !(ranges[guard].holds_key(1) && ranges[condition].holds_key(1)))
        {
            return false;
        }
        let passed = self.passed.entry(target).or_default();
        let may_hold = match *passed {
            _ if self.budget.is_spent() => true,
            ..MOST_PROBED_WAYS => self.guarded.may_hold(guard, condition),
            _ => self.guarded.range(guard, condition).holds_key(1),
        };
        self.budget.spend(self.guarded.take_work());
        *passed += u32::from(may_hold);
        may_hold
    }
}

/// Leaves out each way that the ranges under its guard rule out.
fn possible_ways(
    unrolling: &Unrolling,
    settled: &Table<PropertyId, bool>,
    libm_ulps: Option<f64>,
    entry: Span,
    effort: &Effort,
    cutoffs: &mut BTreeSet<(NameId, Span)>,
) -> (Ways, Chains) {
    let mut sieve = Sieve::new(&unrolling.graph, libm_ulps, effort);
    let (mut ways, mut ends) = (Ways::new(), Vec::new());
    for block in unrolling.steps.iter().map(|step| &step.block) {
        ends.extend(block.edges.iter().map(|edge| (edge.guard, Graph::TRUE)));
        for event in &block.events {
            let Some((target, condition)) = Target::of(event) else { continue };
            if !matches!(target, Target::Property(id) if settled[id]) && sieve.passes(target, event.guard, condition) {
                ways.entry(target).or_insert((event.span, Vec::new())).1.push((event.guard, condition));
                if let Target::Cutoff(reason) = target {
                    ends.push((event.guard, condition));
                    cutoffs.insert((reason, event.span));
                }
            }
        }
    }
    ways.insert(Target::Run, (entry, ends));
    (ways, sieve.guarded.chains)
}

/// What all the guards begin with is stated once more outside, where it needs no case split to be seen.
pub fn any_way(graph: &mut Graph, chains: &Chains, ways: &[(NodeId, NodeId)]) -> NodeId {
    let any = ways.iter().rev().fold(Graph::FALSE, |any, &(guard, condition)| {
        let way = graph.and(guard, condition);
        graph.or(any, way)
    });
    // Neighbours part late, so comparing them is cheap. What all share is the shortest of those chains, and the oldest node.
    let guards: Vec<_> = ways.iter().map(|&(guard, _)| guard).filter(|&guard| guard != Graph::FALSE).collect();
    let shared = guards.windows(2).map(|pair| chains.common(pair[0], pair[1])).min();
    shared.map_or(any, |shared| graph.and(shared, any))
}
