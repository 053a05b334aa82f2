//! Engines take turns at questions, each of which asks whether a Boolean node of an unrolling can be true.
//!
//! Turns are counted in work and answers are taken in a fixed order, so only the deadline depends on the clock.

use std::sync::LazyLock;
use std::time::Instant;

use fprec_backends::machine::Question;
use fprec_backends::machine::learn::{Learn, Split};
use fprec_backends::machine::search::Search;
use fprec_backends::machine::smt::{Seats, Smt};
use fprec_backends::{Answer, Budget, Engine, Point, Space};
use fprec_invariants::machine::Facts;
use fprec_model::graph::{Form, Graph, NodeId};
use rayon::prelude::*;

use crate::{Effort, Solver, Stats, clock};

/// The first needs no turns: it settles questions before they are asked.
pub(crate) const ENGINES: [&str; 7] = ["invariants", "search", "runs", "learn", "split", "smt", "induction"];
/// Those that know floats, the fastest first.
pub(crate) const SOLVERS: [Solver; 3] = [Solver::Bitwuzla, Solver::Z3, Solver::Cvc5];
/// What each built-in engine gets at a question before a solver is started on it.
const WORK_BEFORE_SOLVER: i64 = 5_000_000;

/// A round with less work than this is over before threads could share it.
const LEAST_PARALLEL_WORK: i64 = 400_000;
/// Engines hold some hundreds of bytes for each node of a slice. Past this many nodes in all, a race waits for room.
const MOST_NODES_AT_ONCE: usize = 1_000_000;
/// Starting an engine takes a few passes over the slice, and a brief effort has no time for many.
const MOST_BRIEF_NODES_AT_ONCE: usize = 200_000;
const MOST_REJECTIONS: u32 = 20;
/// An engine whose pace would end its search within this many turns gets turns this many times as long.
const TURNS_IN_SIGHT: f64 = 200.0;
pub(crate) const FAVOUR: i64 = 4;

struct Runner {
    engine: Box<dyn for<'a> Engine<Question<'a>>>,
    /// The work by which it has overrun its turns. It sits out until that is repaid, or its long steps would starve the others.
    debt: i64,
    /// Whether its last turn promises an answer soon.
    is_closing_in: bool,
}

impl Runner {
    fn new(engine: impl for<'a> Engine<Question<'a>> + 'static) -> Self {
        Self { engine: Box::new(engine), debt: 0, is_closing_in: false }
    }

    fn turn(&mut self, question: &Question, mut budget: Budget) -> Turn {
        budget.work = budget.work * if self.is_closing_in { FAVOUR } else { 1 } - self.debt;
        let (start, given, was_left) = (Instant::now(), budget.work, self.engine.share_left());
        let may_run = !budget.is_spent() && !clock::is_past(budget.deadline);
        let answer = if may_run { self.engine.resume(question, &mut budget) } else { Answer::Paused };
        let left = self.engine.share_left();
        self.debt = (-budget.work).max(0);
        if may_run {
            self.is_closing_in = (was_left - left) * TURNS_IN_SIGHT > left;
        }
        Turn { engine: self.engine.name(), answer, work: given - budget.work, time: start.elapsed() }
    }

    fn count(&self, stats: &mut Stats) {
        self.engine.counters().into_iter().for_each(|(name, amount)| stats.count(name, amount as usize));
    }
}

fn runners(effort: &Effort) -> Vec<Runner> {
    let all = [Runner::new(Split::default()), Runner::new(Search::new(effort.seed)), Runner::new(Learn::default())];
    static SEATS: LazyLock<Seats> = LazyLock::new(|| Seats::new(rayon::current_num_threads()));
    let solver = effort.solver.pick(&SOLVERS).ok().flatten().filter(|_| effort.allows("smt"));
    let solver = solver.map(|solver| Runner::new(Smt::new(solver, SEATS.clone(), WORK_BEFORE_SOLVER)));
    all.into_iter().filter(|runner| effort.allows(runner.engine.name())).chain(solver).collect()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Open,
    /// By this engine, as is `Reached`.
    Impossible(&'static str),
    Reached(&'static str),
    Abandoned(String),
}

/// One question, and the engines that are still at it.
pub(crate) struct Race {
    pub goal: NodeId,
    pub outcome: Outcome,
    field: Option<Field>,
    rejections: u32,
}

struct Field {
    slice: Vec<NodeId>,
    space: Space,
    runners: Vec<Runner>,
}

/// An unrolled graph and the questions about it.
pub(crate) struct Schedule {
    pub facts: Facts,
    pub races: Vec<Race>,
}

impl Race {
    pub fn new(goal: NodeId) -> Self {
        let outcome = if goal == Graph::FALSE { Outcome::Impossible(ENGINES[0]) } else { Outcome::Open };
        Self { goal, outcome, field: None, rejections: 0 }
    }

    pub fn is_open(&self) -> bool {
        self.outcome == Outcome::Open
    }

    /// Frees the engines.
    pub fn close(&mut self, outcome: Outcome, stats: &mut Stats) {
        self.outcome = outcome;
        self.field.take().into_iter().flat_map(|field| field.runners).for_each(|runner| runner.count(stats));
    }

    /// Gives each engine a turn. Taken one after another, the turns stop at the first answer.
    fn turn(&mut self, graph: &Graph, facts: &Facts, budget: Budget, in_parallel: bool) -> Vec<Turn> {
        let Some(Field { slice, space, runners }) = &mut self.field else { return Vec::new() };
        let question = Question { graph, goal: self.goal, slice, space, facts };
        let run = |runner: &mut Runner| runner.turn(&question, budget);
        if in_parallel {
            return runners.par_iter_mut().map(run).collect();
        }
        let mut turns: Vec<Turn> = Vec::new();
        for runner in runners {
            turns.push(run(runner));
            if matches!(turns[turns.len() - 1].answer, Answer::Proved | Answer::Found(_)) {
                break;
            }
        }
        turns
    }

    fn take(&mut self, turn: Turn, accepts: impl FnOnce(&Point) -> bool, stats: &mut Stats) {
        let reason = match turn.answer {
            Answer::Paused => return,
            Answer::Proved => return self.close(Outcome::Impossible(turn.engine), stats),
            Answer::Found(point) if accepts(&point) => return self.close(Outcome::Reached(turn.engine), stats),
            Answer::Found(_) if self.rejections < MOST_REJECTIONS => return self.rejections += 1,
            Answer::Found(_) => "the inputs that fail in the model do not fail when the program is run".into(),
            Answer::GaveUp(reason) => reason,
        };
        let Some(field) = &mut self.field else { return };
        field
            .runners
            .extract_if(.., |runner| runner.engine.name() == turn.engine)
            .for_each(|runner| runner.count(stats));
        if field.runners.is_empty() {
            self.close(Outcome::Abandoned(reason), stats);
        }
    }
}

struct Turn {
    engine: &'static str,
    answer: Answer,
    work: i64,
    time: std::time::Duration,
}

impl Schedule {
    pub fn is_open(&self) -> bool {
        self.races.iter().any(Race::is_open)
    }

    /// Whether some engine's pace promises an answer soon.
    pub fn is_closing_in(&self) -> bool {
        self.races.iter().flat_map(|race| &race.field).flat_map(|field| &field.runners).any(|it| it.is_closing_in)
    }

    /// Gives every engine `work` at every open question, and returns the work done. `accepts` judges each point that an
    /// engine finds, given the race's number and the engine's name.
    pub fn round(
        &mut self,
        graph: &Graph,
        work: i64,
        effort: &Effort,
        stats: &mut Stats,
        mut accepts: impl FnMut(usize, &'static str, &Point) -> bool,
    ) -> i64 {
        let runners = self.start_races(graph, effort, stats);
        let in_parallel = runners as i64 * work >= LEAST_PARALLEL_WORK;
        let turn = |race: &mut Race| race.turn(graph, &self.facts, Budget::new(work, effort.deadline), in_parallel);
        let turns: Vec<_> = match in_parallel {
            true => self.races.par_iter_mut().map(turn).collect(),
            false => self.races.iter_mut().map(turn).collect(),
        };
        let mut done = 0;
        for (index, (race, turns)) in self.races.iter_mut().zip(turns).enumerate() {
            for turn in turns {
                done += turn.work;
                *stats.times.entry(turn.engine).or_default() += turn.time;
                if race.is_open() {
                    let engine = turn.engine;
                    race.take(turn, |point| accepts(index, engine, point), stats);
                }
            }
        }
        done
    }

    /// Returns how many engines are running.
    fn start_races(&mut self, graph: &Graph, effort: &Effort, stats: &mut Stats) -> usize {
        let mut nodes: usize = self.races.iter().filter_map(|race| Some(race.field.as_ref()?.slice.len())).sum();
        let most_nodes = if effort.is_brief { MOST_BRIEF_NODES_AT_ONCE } else { MOST_NODES_AT_ONCE };
        for race in self.races.iter_mut().filter(|race| race.is_open() && race.field.is_none()) {
            let runners = runners(effort);
            if nodes > most_nodes || !effort.has_time() {
                break;
            } else if runners.is_empty() {
                race.close(Outcome::Abandoned("the ranges of the values do not settle it".into()), stats);
                continue;
            }
            let slice = graph.cone([race.goal]);
            let reads =
                slice.iter().filter_map(|&id| if let Form::Read(read) = graph[id].form { Some(read) } else { None });
            let space = Space::new(graph, reads);
            nodes += slice.len();
            race.field = Some(Field { slice, space, runners });
        }
        self.races.iter().filter_map(|race| Some(race.field.as_ref()?.runners.len())).sum()
    }

    /// Closes the races that are still open.
    pub fn abandon(&mut self, reason: &str, stats: &mut Stats) {
        self.races
            .iter_mut()
            .filter(|race| race.is_open())
            .for_each(|race| race.close(Outcome::Abandoned(reason.into()), stats));
    }
}
