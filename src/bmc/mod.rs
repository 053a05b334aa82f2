//! Bounded model checking of the rounding model.
//!
//! The driver deepens the unrolling one step at a time. What the invariants leave open at a depth becomes a task, and
//! the tasks take turns, in slices of work that grow from round to round, until each is decided or the deadline comes.

mod conclude;
mod evidence;
mod task;
mod unwound;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use fprec_backends::Point;
use fprec_backends::envelope::External;
use fprec_invariants::envelope::Analysis;
use fprec_model::envelope::{Goal, Level, Lowering, Test};
use fprec_model::graph::Graph;
use fprec_model::system::{Action, Unrolling};
use rayon::prelude::*;

use self::task::{Outcome, Purpose, Task, Workspace};
pub(crate) use self::unwound::is_confirmed;
use crate::model::{Concern, is_possible};
use crate::{Effort, Error, Model, Report, Solver, SolverChoice, Stats, Steps, clock, found};

#[derive(Clone, Debug)]
pub struct BmcReport {
    pub report: Report,
    /// The greatest depth that was unrolled.
    pub depth: usize,
    /// Whether no run goes deeper.
    pub complete: bool,
    /// The rounds that led here, if δ was refined.
    pub refinements: Vec<crate::sweep::Attempt>,
}

pub const ENGINES: [&str; 5] = ["invariants", "search", "split", "linear", "smt"];

/// The largest unrolled graph.
pub(crate) const MOST_NODES: usize = 2_000_000;
/// Slices of work, in units of about 10 ns.
const FIRST_SLICE: i64 = 20_000;
/// With `--solver auto`, the built-in engines get this much before a process is started.
const EXTERNAL_SLICE: i64 = 2_000_000;
/// What the open properties get once it is known that the model has to be unwound.
const WORK_PAST_OBSTACLE: i64 = 200_000;
/// What the other properties get once one is unstable.
const PATIENCE: i64 = 100_000_000;
const BRIEF_PATIENCE: i64 = 3_000_000;
/// For each node of a witness's query: what replaying and tracing it will take.
const WORK_TO_EXPLAIN: i64 = 100;
const TASKS_AT_ONCE: usize = 32;
/// Below this, starting threads costs more than they save.
const PARALLEL_SLICE: i64 = 100_000;

struct Driver<'m> {
    model: &'m Model<'m>,
    effort: &'m Effort,
    space: Workspace,
    progress: BTreeMap<Concern, Progress>,
    tasks: Vec<Task>,
    external: Option<External>,
    /// Whether the invariants may settle goals. If not, they only simplify them.
    discharges: bool,
    limit: usize,
    complete: bool,
    work: i64,
    /// The work at which to stop, since the verdict is known.
    stop_at: i64,
    stats: Stats,
}

/// When the open properties stop getting all of the time.
#[derive(Clone, Copy, PartialEq)]
enum Haste {
    AtWitness,
    /// Also once a run is found that unwinding would follow better.
    AtObstacle,
}

#[derive(Default)]
struct Progress {
    /// The invariants settle it for every depth.
    settled: bool,
    witness: Option<Found>,
    /// The least depth that no engine decided, and why.
    undecided: Option<(usize, String)>,
    /// The last engine that proved something of it.
    prover: Option<&'static str>,
}

struct Found {
    task: Task,
    point: Point,
    engine: &'static str,
}

impl Model<'_> {
    /// Decides every property. `steps` is as the program was made with.
    pub fn solve(&self, steps: Option<Steps>, effort: &Effort) -> Result<BmcReport, Error> {
        effort.check_engine(&ENGINES)?;
        let (plain, is_obstructed) = self.solve_as_built(steps, effort, Haste::AtObstacle, None)?;
        // `fprec model` goes by the invariants alone, and an unwound model's envelopes can be narrower.
        let is_doubtful =
            plain.report.findings.iter().any(|it| it.in_model().is_some_and(|witness| !witness.confirmed));
        if !(is_obstructed || (is_doubtful && self.may_need_unwinding(effort))) {
            return Ok(plain);
        }

        let result = self.solve_unwound(plain, steps, effort)?;
        let is_open = is_obstructed && !result.report.gaps.is_empty();
        if !(is_open && effort.has_time()) {
            return Ok(result);
        }
        Ok(unwound::combined(self.solve_as_built(steps, effort, Haste::AtWitness, Some(&result))?.0, result))
    }

    /// Also says whether a run was found that unwinding would follow better. A real fault in an `earlier` result settles the
    /// verdict, so the other properties then get little work.
    fn solve_as_built(
        &self,
        steps: Option<Steps>,
        effort: &Effort,
        haste: Haste,
        earlier: Option<&BmcReport>,
    ) -> Result<(BmcReport, bool), Error> {
        let solver = effort.solver.pick(&[Solver::Z3, Solver::Cvc5, Solver::Yices])?.filter(|_| effort.allows("smt"));
        let is_named = matches!(effort.solver, SolverChoice::External(_));
        let discharges = effort.allows("invariants") && !(is_named && self.parameters.level == Level::None);
        let mut stats = self.stats.clone();
        let concerns = stats.timed("invariants", || self.concerns(effort));
        let progress = concerns.into_iter().map(|(concern, settled)| {
            let settled = settled && (discharges || !matches!(concern, Concern::Property(_)));
            (concern, Progress { settled, ..Progress::default() })
        });
        let is_known = earlier.is_some_and(|it| it.report.findings.iter().any(is_confirmed));
        let mut driver = Driver {
            model: self,
            effort,
            space: Workspace {
                unrolling: Unrolling::new(&self.system),
                analysis: Analysis::new(&self.parameters),
                lowering: Lowering::new(&self.parameters),
                spares: Mutex::default(),
                witnesses: Vec::new(),
            },
            progress: progress.collect(),
            tasks: Vec::new(),
            external: solver.map(External::new),
            discharges,
            limit: depth_limit(steps, effort).unwrap_or(usize::MAX),
            complete: false,
            work: 0,
            stop_at: if is_known { patience(effort) / 4 } else { i64::MAX },
            stats,
        };
        driver.run(haste);
        let is_obstructed = driver.has_found(|concern| self.yields_to_unwinding(concern));
        Ok((driver.conclude()?, is_obstructed))
    }
}

fn patience(effort: &Effort) -> i64 {
    if effort.is_brief { BRIEF_PATIENCE } else { PATIENCE }
}

/// A depth counts loop iterations and calls of the entry alike, so each counted call gets its own iterations.
pub(crate) fn depth_limit(steps: Option<Steps>, effort: &Effort) -> Option<usize> {
    let unwind = effort.unwind? as usize;
    Some(if let Some(Steps::Count(calls @ 2..)) = steps { (unwind + 1).saturating_mul(calls as usize) } else { unwind })
}

/// The ways in which a run meets every assumption so far: it has ended, been cut off, or goes on.
pub(crate) fn survivors(unrolling: &Unrolling) -> Vec<Goal> {
    let blocks = unrolling.steps.iter().map(|step| &step.block);
    let ended = blocks.flat_map(|block| {
        let cut_off = block.events.iter().filter(|event| matches!(event.action, Action::Cutoff(_)));
        block
            .edges
            .iter()
            .filter(|edge| edge.to.is_none())
            .map(|edge| edge.guard)
            .chain(cut_off.map(|event| event.guard))
    });
    ended.chain(unrolling.pending()).map(reached).collect()
}

fn reached(guard: fprec_model::graph::NodeId) -> Goal {
    Goal { guard, test: Test::May(Graph::TRUE) }
}

pub(crate) fn no_run() -> Error {
    Error::new("no input satisfies the assumptions, so there is nothing to prove")
}

impl Driver<'_> {
    fn run(&mut self, haste: Haste) {
        let mut slice = FIRST_SLICE;
        while self.effort.has_time() && self.work < self.stop_at && (self.can_deepen() || !self.tasks.is_empty()) {
            let until = self.work.saturating_add(slice.saturating_mul(4));
            while self.can_deepen() && self.work < until.min(self.stop_at) && self.effort.has_time() {
                self.deepen();
            }
            slice = slice.saturating_mul(2);
            let tasks = std::mem::take(&mut self.tasks);
            self.take_turns(tasks, slice);
            if haste == Haste::AtObstacle && self.has_found(|concern| self.model.yields_to_unwinding(concern)) {
                self.stop_at = self.stop_at.min(self.work.saturating_add(WORK_PAST_OBSTACLE));
            }
        }
    }

    fn has_found(&self, wanted: impl Fn(Concern) -> bool) -> bool {
        self.progress.iter().any(|(&concern, progress)| progress.witness.is_some() && wanted(concern))
    }

    fn why_stopped(&self) -> &'static str {
        if self.effort.has_time() { "another property is already unstable" } else { "the time ran out" }
    }

    fn is_open(&self, concern: &Concern) -> bool {
        !self.progress[concern].settled && self.progress[concern].witness.is_none()
    }

    fn can_deepen(&self) -> bool {
        let unrolling = &self.space.unrolling;
        let is_needed = self.progress.keys().any(|concern| self.is_open(concern));
        is_needed && !self.complete && unrolling.depth() <= self.limit && unrolling.graph.nodes().len() < MOST_NODES
    }

    /// Adds a depth. False if the deadline came first.
    fn unroll(&mut self) -> bool {
        let Workspace { unrolling, analysis, .. } = &mut self.space;
        let nodes = unrolling.graph.nodes().len();
        self.stats.timed("unrolling", || unrolling.deepen(&self.model.system));
        self.work += 500 + 30 * (unrolling.graph.nodes().len() - nodes) as i64;
        self.stats.timed("invariants", || analysis.extend(&unrolling.graph, || self.effort.has_time()))
    }

    fn deepen(&mut self) {
        let (first_step, depth) = (self.space.unrolling.steps.len(), self.space.unrolling.depth());
        if !self.unroll() {
            return;
        }
        let mut open = BTreeMap::<Purpose, Vec<_>>::new();
        for index in first_step..self.space.unrolling.steps.len() {
            let step = &self.space.unrolling.steps[index];
            for (concern, position, goal) in self.model.goals(step.location, &step.block) {
                let is_asked = !self.discharges && matches!(concern, Concern::Property(_));
                if self.is_open(&concern)
                    && (is_asked || is_possible(&mut self.space.analysis, &self.space.unrolling.graph, concern, &goal))
                {
                    open.entry(Purpose::Refute(concern)).or_default().push(((index, position), goal));
                }
            }
        }
        let Workspace { unrolling, analysis, .. } = &mut self.space;
        let onward = unrolling
            .pending()
            .into_iter()
            .map(reached)
            .filter(|goal| analysis.doubt(&unrolling.graph, goal).is_some());
        let onward: Vec<_> = onward.map(|goal| ((0, 0), goal)).collect();
        self.complete = onward.is_empty();
        if !self.complete && (depth.is_power_of_two() || depth == self.limit) {
            open.insert(Purpose::EndOfRuns, onward);
        }
        let mut tasks = Vec::new();
        // Each task costs as much as all that its value depends on. So a few are tried at a time, the latest values first,
        // and a witness spares the rest.
        for (purpose, goals) in open.into_iter().rev() {
            let task = if self.work < self.stop_at { self.task(purpose, depth, goals) } else { None };
            match (task, purpose) {
                (Some(task), _) => tasks.push(task),
                (None, Purpose::Refute(concern)) => self.give_up(concern, depth, self.why_stopped().into()),
                (None, _) => {}
            }
            if tasks.len() == TASKS_AT_ONCE {
                self.take_turns(std::mem::take(&mut tasks), FIRST_SLICE);
            }
        }
        self.take_turns(tasks, FIRST_SLICE);
    }

    /// `None` if the deadline comes first.
    fn task(&mut self, purpose: Purpose, depth: usize, goals: Vec<((usize, usize), Goal)>) -> Option<Task> {
        let Workspace { unrolling, analysis, lowering, .. } = &mut self.space;
        let mut roots = goals.iter().flat_map(|(_, goal)| [goal.guard, goal.subject()]);
        let lower = |root| lowering.lower_while(&unrolling.graph, analysis, root, || self.effort.has_time());
        (self.effort.has_time() && self.stats.timed("lowering", || roots.all(lower))).then_some(())?;
        let is_named = matches!(self.effort.solver, SolverChoice::External(_));
        let is_about_faults = matches!(purpose, Purpose::Refute(_));
        let built_in = |engine: &str| {
            !is_about_faults
                || if is_named { self.effort.engine.as_deref() == Some(engine) } else { self.effort.allows(engine) }
        };
        let mut task = self
            .stats
            .timed("lowering", || Task::new(purpose, depth, goals, &mut self.space, self.effort.seed, built_in));
        task.wants_external = self.external.is_some();
        self.work += 10 * task.query.size() as i64;
        Some(task)
    }

    /// Gives each task a turn. Of a concern's tasks, the shallowest gets the most.
    fn take_turns(&mut self, mut tasks: Vec<Task>, slice: i64) {
        tasks.sort_by_key(|task| (task.purpose, task.depth));
        let mut turns = Vec::new();
        for tasks in tasks.chunk_by_mut(|a, b| a.purpose == b.purpose) {
            turns.extend(tasks.iter_mut().zip(1i64..).map(|(task, rank)| (task, slice / (rank * rank))));
        }
        let (space, deadline) = (&self.space, self.effort.deadline);
        let turn = |(task, slice): &mut (&mut Task, i64)| task.turn(space, *slice, deadline);
        let in_parallel = turns.len() > 1 && slice.saturating_mul(turns.len() as i64) >= 8 * PARALLEL_SLICE;
        let results: Vec<_> =
            if in_parallel { turns.par_iter_mut().map(turn).collect() } else { turns.iter_mut().map(turn).collect() };
        let slices: Vec<_> = turns.into_iter().map(|(_, slice)| slice).collect();

        for ((mut task, (mut outcome, work, stats)), slice) in tasks.into_iter().zip(results).zip(slices) {
            self.work = self.work.saturating_add(work);
            self.stats.absorb(stats);
            let is_due = task.wants_external && (slice >= EXTERNAL_SLICE || !task.has_engines());
            if let (Outcome::Open, true, Some(external)) =
                (&outcome, is_due && self.effort.has_time(), &mut self.external)
            {
                let least = if task.has_engines() { 100 } else { 1000 };
                let time = Duration::from_micros(slice as u64 / 25)
                    .max(Duration::from_millis(least << task.external_turns.min(20)));
                let deadline = clock::now().checked_add(time).map_or(deadline, |end| end.min(deadline));
                outcome = self.stats.timed("smt", || task.external_turn(&self.space, external, deadline));
                self.work += if matches!(outcome, Outcome::Open) { time.as_micros() as i64 * 25 } else { FIRST_SLICE };
            }
            self.record(task, outcome);
        }
        let progress = &self.progress;
        self.tasks.retain(|task| match task.purpose {
            Purpose::Refute(concern @ Concern::Property(_)) => {
                progress[&concern].witness.as_ref().is_none_or(|found| task.depth < found.task.depth)
            }
            Purpose::Refute(concern) => progress[&concern].witness.is_none(),
            _ => !self.complete && progress.values().any(|it| !it.settled && it.witness.is_none()),
        });
    }

    fn record(&mut self, task: Task, outcome: Outcome) {
        match (outcome, task.purpose) {
            (Outcome::Open, _) if task.has_engines() || task.wants_external => self.tasks.push(task),
            (Outcome::Open, Purpose::Refute(concern)) => self.give_up(concern, task.depth, task.reason),
            (Outcome::Proved(engine), Purpose::Refute(concern)) => {
                self.progress.entry(concern).or_default().prover = Some(engine)
            }
            (Outcome::Found(point, engine), Purpose::Refute(concern)) => {
                if let Concern::Property(id) = concern {
                    found::note(self.model.system.properties[id].kind);

                    self.work += WORK_TO_EXPLAIN * task.query.size() as i64;
                    self.stop_at = self.stop_at.min(self.work.saturating_add(patience(self.effort)));
                }
                if !self.space.witnesses.contains(&point) {
                    self.space.witnesses.push(point.clone());
                }
                let witness = &mut self.progress.entry(concern).or_default().witness;
                if witness.as_ref().is_none_or(|found| task.depth < found.task.depth) {
                    *witness = Some(Found { task, point, engine });
                }
            }
            (Outcome::Proved(_), _) => self.complete = true,
            _ => {}
        }
    }

    fn give_up(&mut self, concern: Concern, depth: usize, reason: String) {
        let undecided = &mut self.progress.entry(concern).or_default().undecided;
        if undecided.as_ref().is_none_or(|earlier| depth < earlier.0) {
            *undecided = Some((depth, reason));
        }
    }
}
