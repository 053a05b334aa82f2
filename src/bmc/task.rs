//! One question at one depth, and the engines that take turns at it.

use std::sync::Mutex;
use std::time::Instant;

use fprec_backends::envelope::{External, Linear, Query, Question, Search, Split};
use fprec_backends::{Answer, Budget, Engine, Point};
use fprec_invariants::envelope::Analysis;
use fprec_model::envelope::{Goal, Lowering};
use fprec_model::system::Unrolling;

use crate::model::Concern;
use crate::{Stats, clock};

/// The model as far as it is unrolled.
pub(super) struct Workspace {
    pub unrolling: Unrolling,
    pub analysis: Analysis,
    pub lowering: Lowering,
    pub spares: Mutex<Vec<Analysis>>,
    /// The witnesses so far. What is unstable often makes what follows it unstable.
    pub witnesses: Vec<Point>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    Refute(Concern),
    /// To prove that no run goes deeper.
    EndOfRuns,
    /// To find a run that meets the assumptions.
    AnyRun,
}

pub(super) struct Task {
    pub purpose: Purpose,
    pub depth: usize,
    pub query: Query,
    /// For each goal: the step, and the position of the event in its block.
    pub events: Vec<(usize, usize)>,
    pub wants_external: bool,
    pub external_turns: u32,
    /// Why the last engine gave up.
    pub reason: String,
    engines: Vec<Box<dyn for<'a> Engine<Question<'a>>>>,
    is_fresh: bool,
    witnesses_tried: usize,
}

pub(super) enum Outcome {
    Open,
    Proved(&'static str),
    Found(Point, &'static str),
}

/// A first turn is worth at least this many passes over the query.
const LEAST_PASSES: i64 = 24;

const MOST_ADOPTIONS: usize = 8;

impl Workspace {
    pub fn question<'a>(&'a self, query: &'a Query) -> Question<'a> {
        let Self { unrolling, analysis, lowering, spares, .. } = self;
        Question { query, graph: &unrolling.graph, terms: &lowering.terms, analysis, spares }
    }
}

impl Task {
    pub fn new(
        purpose: Purpose,
        depth: usize,
        goals: Vec<((usize, usize), Goal)>,
        space: &mut Workspace,
        seed: u64,
        allows: impl Fn(&str) -> bool,
    ) -> Self {
        let (events, goals) = goals.into_iter().unzip();
        let query = Query::new(goals, &space.unrolling.graph, &space.analysis, &mut space.lowering);
        let mut engines: Vec<Box<dyn for<'a> Engine<Question<'a>>>> =
            vec![Box::new(Search::new(seed)), Box::<Split>::default(), Box::<Linear>::default()];
        engines.retain(|engine| allows(engine.name()));
        let reason = "the invariants are too weak, and no other engine was asked".into();
        Self {
            purpose,
            depth,
            query,
            events,
            wants_external: false,
            external_turns: 0,
            reason,
            engines,
            is_fresh: true,
            witnesses_tried: 0,
        }
    }

    pub fn has_engines(&self) -> bool {
        !self.engines.is_empty()
    }

    /// Also gives the work that was done.
    pub fn turn(&mut self, space: &Workspace, slice: i64, deadline: Instant) -> (Outcome, i64, Stats) {
        let (mut work, mut stats) = (1, Stats::default());
        let least = LEAST_PASSES * self.query.size() as i64;
        if !std::mem::take(&mut self.is_fresh) && slice < least {
            return (Outcome::Open, work, stats);
        }
        let question = space.question(&self.query);
        let mut budget = Budget::new(slice.max(least), deadline);
        if self.engines.iter().any(|engine| engine.name() == "search") {
            let untried = &space.witnesses[std::mem::replace(&mut self.witnesses_tried, space.witnesses.len())..];
            let mut adopted =
                untried.iter().rev().take(MOST_ADOPTIONS).filter_map(|witness| question.adopt(witness, &mut budget));
            if let Some(point) = stats.timed("search", || adopted.next()) {
                return (Outcome::Found(point, "search"), work, stats);
            }
        }
        let mut index = 0;
        while let Some(engine) = self.engines.get_mut(index).filter(|_| !clock::is_past(deadline)) {
            let mut budget = Budget::new(slice.max(least), deadline);
            let answer = stats.timed(engine.name(), || engine.resume(&question, &mut budget));
            work += slice.max(least) - budget.work;
            match answer {
                Answer::Proved => return (Outcome::Proved(engine.name()), work, stats),
                Answer::Found(point) => return (Outcome::Found(point, engine.name()), work, stats),
                Answer::Paused => index += 1,
                Answer::GaveUp(reason) => {
                    self.reason = reason;
                    self.engines.remove(index);
                }
            }
        }
        (Outcome::Open, work, stats)
    }

    pub fn external_turn(&mut self, space: &Workspace, external: &mut External, deadline: Instant) -> Outcome {
        self.external_turns += 1;
        match external.resume(&space.question(&self.query), &mut Budget::new(i64::MAX, deadline)) {
            Answer::Proved => return Outcome::Proved(external.name()),
            Answer::Found(point) => return Outcome::Found(point, external.name()),
            Answer::Paused => {}
            Answer::GaveUp(reason) => (self.reason, self.wants_external) = (reason, false),
        }
        Outcome::Open
    }
}
