//! Shares the work among the ways of deciding checks. Shares are counted in work, so they do not depend on the clock.

use fprec_backends::machine::search::Runs;
use fprec_model::program::StuckTest;
use fprec_model::system::Property;

use super::induction::Induction;
use super::stage::{FIRST_TURN, Stage, Target};
use super::{CheckOptions, Checker, WORK_FOR_EACH_NODE};
use crate::bound::driving_inputs;
use crate::schedule::{FAVOUR, Outcome};
use crate::{Error, Kind, clock};

/// Once a check is violated, the others get as much work again as has been done, and at least this.
const LEAST_FURTHER_WORK: i64 = 3_000_000;
/// A stage with more nodes is the last.
const MOST_NODES: usize = 400_000;
const MOST_UNWIND: u32 = 1 << 22;
/// What the search through whole runs gets where the stages follow every run, and where nothing else is left to do.
const MOST_SHORT_RUNS_WORK: i64 = 2_000_000;
const MOST_IDLE_RUNS_WORK: i64 = 200_000_000;
/// Most questions are settled with less work than this. Very long runs begin after it.
const WORK_BEFORE_MARATHONS: i64 = 10_000_000;

/// What the search through whole runs does before it asks a filter for its worst inputs.
const WORK_BEFORE_DRIVING: i64 = 300_000;

/// What it does before the first stage: for each statement, in all, and as a share of the time.
const OPENING_WORK: i64 = 5000;
const MOST_OPENING_WORK: i64 = 6_000_000;
const OPENING_SHARE: f64 = 0.4;

#[derive(Clone, Copy)]
enum Party {
    Stages,
    Induction,
    Runs,
    Marathons,
}

impl Party {
    const ALL: [Self; 4] = [Self::Stages, Self::Induction, Self::Runs, Self::Marathons];

    /// What a unit of its work is charged at.
    fn price(self) -> i64 {
        match self {
            Self::Marathons => 1,
            Self::Stages | Self::Induction => 2,
            Self::Runs => 6,
        }
    }
}

struct Progress {
    /// By party.
    spent: [i64; 4],
    /// The next turn goes to the party that has been charged least.
    charged: [i64; 4],
    next_unwind: Option<u32>,
    /// The stages' work at which the next is made.
    next_stage: i64,
    /// Of the stages.
    rounds: i64,
    runs: Runs,
    /// Whether the worst inputs of a filter have been tried.
    has_driven: bool,
}

impl Checker<'_> {
    /// Returns why any question that is still open was left.
    pub(super) fn explore(&mut self, most_work: i64) -> Result<&'static str, Error> {
        let effort = &self.options.effort;
        let (next_unwind, runs) = (Some(effort.unwind.unwrap_or(2)), Runs::new(self.program, effort.seed));
        let (spent, charged, next_stage, rounds, has_driven) = Default::default();
        let mut limit = None;
        let mut progress = Progress { spent, charged, next_unwind, next_stage, rounds, runs, has_driven };
        self.open_with_runs(&mut progress.runs);
        while let Some(party) = self.next_party(&progress) {
            let done = self.turn(party, &mut progress)?.max(1);
            progress.spent[party as usize] += done;
            let is_favoured = matches!(party, Party::Stages) && self.stages.iter().any(Stage::is_promising);
            progress.charged[party as usize] += party.price() * done / if is_favoured { FAVOUR } else { 1 };
            let work: i64 = progress.spent.iter().sum();
            // Tests need every branch, whatever is found first.
            let may_stop = !self.judge.violations.is_empty() && !self.options.checks.contains(Kind::Branch);
            if may_stop && work > *limit.get_or_insert(work + work.max(LEAST_FURTHER_WORK)) {
                return Ok("the search stopped soon after the first violation");
            } else if !effort.has_time() {
                return Ok("time ran out");
            } else if work > most_work {
                return Ok("a brief look did not settle it; --timeout asks for a longer one");
            }
        }
        Ok("")
    }

    /// Most infinities and NaN show up in plain runs, and a large program's first stage may take all the time there is.
    fn open_with_runs(&mut self, runs: &mut Runs) {
        let CheckOptions { checks, effort, .. } = self.options;
        let is_wanted = [Kind::Invalid, Kind::DivByZero, Kind::Overflow].into_iter().any(|kind| checks.contains(kind));
        if is_wanted && effort.allows("runs") && effort.unwind.is_none() {
            let opening = effort.share(OPENING_SHARE);
            let mut left = (OPENING_WORK * self.source.size() as i64).min(MOST_OPENING_WORK);
            while left > 0 && opening.has_time() && !runs.is_exhausted() {
                left -= self.stats.timed("runs", || self.judge.search(runs, left.min(FIRST_TURN))).max(1);
            }
        }
    }

    fn next_party(&self, progress: &Progress) -> Option<Party> {
        let (effort, is_settled) = (&self.options.effort, self.is_settled_by_induction());
        let Some(deepest) = self.stages.last() else { return Some(Party::Stages) };
        if self.marathons.is_decided || (is_settled && self.has_begun) {
            return None;
        }
        let is_open = self.stages.iter().any(Stage::is_open);
        let (may_run, is_cut_short) = (effort.allows("runs") && effort.unwind.is_none(), self.is_cut_short());
        let has_work = |party: Party| match party {
            Party::Stages => is_open || (deepest.may_be_outlasted() && progress.next_unwind.is_some()),
            _ if is_settled => false,
            Party::Induction => {
                let is_allowed = effort.unwind.is_none() && (effort.allows("induction") || effort.allows("invariants"));
                is_allowed && deepest.may_be_outlasted() && self.induction.as_ref().is_none_or(Induction::has_work)
            }
            Party::Runs => {
                let most = match (is_cut_short, is_open) {
                    (true, true) => i64::MAX,
                    (true, false) => MOST_IDLE_RUNS_WORK,
                    (false, true) => MOST_SHORT_RUNS_WORK,
                    (false, false) => 0,
                };
                may_run && progress.spent[party as usize] < most && !progress.runs.is_exhausted()
            }
            Party::Marathons if self.marathons.may_be_only_run() => is_cut_short || is_open,
            Party::Marathons => {
                let is_due = progress.spent.iter().sum::<i64>() > WORK_BEFORE_MARATHONS;
                may_run && is_cut_short && is_due && self.marathons.has_work(&progress.runs)
            }
        };
        Party::ALL.into_iter().filter(|&party| has_work(party)).min_by_key(|&party| progress.charged[party as usize])
    }

    /// Returns the work done.
    fn turn(&mut self, party: Party, progress: &mut Progress) -> Result<i64, Error> {
        let Self { judge, stats, options, .. } = self;
        match (party, &mut self.induction) {
            (Party::Stages, _) => self.stages_turn(progress),
            (Party::Induction, Some(induction)) => Ok(induction.round(judge, stats)),
            (Party::Induction, None) => {
                let program = options.machine.prepare(self.source, options.checks, StuckTest::Progress);
                // With one engine alone, a stage may have no means to find a run.
                self.has_begun |= options.effort.engine.is_some() && judge.lasts_on_plain_inputs();
                let induction = self.induction.insert(stats.timed("induction", || Induction::new(&program, options))?);
                Ok(100 * induction.system.graph.nodes().len() as i64 + induction.round(judge, stats))
            }
            (Party::Runs, Some(induction))
                if !progress.has_driven
                    && progress.spent[party as usize] > WORK_BEFORE_DRIVING
                    && induction.may_be_filter() =>
            {
                progress.has_driven = true;
                let effort = options.effort.share(0.3);
                let inputs = stats.timed("runs", || driving_inputs(self.source, options.machine, &effort))?;
                Ok(inputs.into_iter().map(|(witness, steps)| judge.follow(witness, steps as u64)).sum())
            }
            (Party::Runs, _) => {
                let work = (progress.spent[party as usize] / 4).clamp(FIRST_TURN, LEAST_FURTHER_WORK);
                Ok(stats.timed("runs", || judge.search(&mut progress.runs, work)))
            }
            (Party::Marathons, _) => stats.timed("long runs", || self.marathons.turn(judge, &mut progress.runs)),
        }
    }

    fn stages_turn(&mut self, progress: &mut Progress) -> Result<i64, Error> {
        let (effort, spent, mut work) = (&self.options.effort, progress.spent[Party::Stages as usize], 0);
        // While no run is known to outlast the deepest stage, it is likely to be the last one that is needed.

        let patience = if self.stages.last().is_none_or(Stage::is_outlasted) { 1 } else { 8 };
        let is_promising = self.stages.iter().any(Stage::is_promising);
        let is_due =
            (spent >= patience * progress.next_stage && !is_promising) || !self.stages.iter().any(Stage::is_open);
        let may_go_deeper = self.stages.last().is_none_or(Stage::may_be_outlasted);
        // The next stage takes several times as long to make as the last, and cannot be stopped at once.
        let is_late = self.stages.last().is_some_and(|it| 6 * it.time_to_make >= clock::left(effort.deadline));
        progress.next_unwind.take_if(|_| is_late);
        if let Some(unwind) = progress.next_unwind.filter(|_| may_go_deeper && is_due) {
            let is_violated = |property: &Property| self.judge.violation(property).is_some();
            let stage = Stage::new(self.program, self.options, unwind, is_violated, &mut self.stats)?;
            let (size, growth) = (stage.size(), if unwind < 16 { 2 } else { 4 });
            self.stages.push(stage);
            // A brief effort has to count what the ranges of a stage may cost as well.
            work = if effort.is_brief { 600 } else { 100 } * (size as i64 + i64::from(unwind));
            progress.next_stage = spent + work + WORK_FOR_EACH_NODE * size as i64;
            let is_for_induction = effort.engine.as_deref() == Some("induction");
            let may_grow = effort.unwind.is_none() && !is_for_induction && size < MOST_NODES && unwind < MOST_UNWIND;
            progress.next_unwind = may_grow.then(|| unwind * growth);
        }
        self.drop_spent_stages();
        progress.rounds += 1;
        // Stages deeper than a promising one mostly wait for it.
        let promising =
            self.stages.iter().position(Stage::is_promising).filter(|_| progress.rounds % (2 * FAVOUR) != 0);
        for stage in self.stages.iter_mut().take(promising.map_or(usize::MAX, |last| last + 1)) {
            for (race, (target, _)) in stage.schedule.races.iter_mut().zip(&stage.targets) {
                if let (Target::Property(id), Some(induction), true) = (target, &self.induction, race.is_open())
                    && let Some(engine) = induction.proof(&stage.system.properties[*id])
                {
                    race.close(Outcome::Impossible(engine), &mut self.stats);
                }
            }
            work += stage.round(&mut self.judge, effort, &mut self.stats);
            self.has_begun |= stage.outcomes().any(|it| matches!(it, (Target::Run, _, Outcome::Reached(_))));
        }
        Ok(work)
    }

    pub(super) fn is_settled_by_induction(&self) -> bool {
        self.induction.as_ref().is_some_and(|induction| induction.is_settled(&self.judge))
    }

    /// Whether a run may go where the deepest stage does not follow it.
    fn is_cut_short(&self) -> bool {
        let mut outcomes = self.stages.last().into_iter().flat_map(Stage::outcomes);
        outcomes.any(|(target, _, outcome)| {
            matches!(target, Target::Cutoff(_)) && !matches!(outcome, Outcome::Impossible(_))
        })
    }

    /// A stage that no run outlasts has every question that the others have.
    pub(super) fn drop_spent_stages(&mut self) {
        let complete = self.stages.iter().find(|stage| !stage.may_be_outlasted());
        let (is_complete, kept) = (complete.is_some(), complete.or(self.stages.last()).map(|stage| stage.unwind));
        let is_spent = |stage: &mut Stage| Some(stage.unwind) != kept && (is_complete || !stage.is_open());
        self.stages.extract_if(.., is_spent).for_each(|mut stage| stage.schedule.abandon("", &mut self.stats));
    }
}
