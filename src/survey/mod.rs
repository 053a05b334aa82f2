//! An audit of a whole code base: each file is parsed once, and the entries share the cores and the time.

mod accept;
mod values;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use fprec_frontend::Codebase;
use fprec_model::Sources;

use self::accept::Allowances;
pub(crate) use self::accept::Fingerprints;
pub use self::accept::{Acceptance, Baseline};
pub use self::values::ValueRange;
use crate::audit::{Context, audit_in};
use crate::finding::Check;
use crate::input::voided;
use crate::{
    AuditOptions, Effort, Entry, Error, Finding, Gap, Input, Machine, Progress, Report, Reproducers, Status, Verdict,
    clock, threads,
};

/// What an entry gets at least, unless the deadline is firm.
const LEAST_TIME: Duration = Duration::from_millis(500);

const NO_TURN: &str = "the time ran out before its turn";

/// A code base that is ready to be audited.
pub struct Surveyor {
    codebase: Codebase,
    input: Input,
    options: SurveyOptions,
    /// Of this shard.
    functions: Vec<Option<String>>,
    /// Over all shards.
    is_single: bool,
}

#[derive(Clone, Debug, Default)]
pub struct SurveyOptions {
    /// Every function that other files can call is an entry, and not only those that nothing calls.
    pub each_function: bool,
    pub shard: Option<Shard>,
    /// Stop at the deadline even if some entries have had no turn. Otherwise a large code base takes longer.
    pub has_firm_deadline: bool,
    /// Also find the range and the error of each value.
    pub values: bool,
}

/// One of several parts of a survey. `index` counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
    /// How many entries all the shards have together. The survey fills it in.
    #[serde(default)]
    pub entries: usize,
}

/// How to audit one entry.
#[derive(Clone, Debug)]
pub struct Plan {
    pub entry: Entry,
    /// Its deadline is that of the whole survey.
    pub options: AuditOptions,
    /// Without one, it gets an equal share of the time that is left.
    pub budget: Option<Duration>,
}

#[derive(Clone, Debug)]
pub struct Survey {
    /// For all entries together, without what was accepted.
    pub report: Report,
    pub entries: Vec<Audited>,
    /// Files that could not be read, and entries that could not be analysed.
    pub skipped: Vec<Skipped>,
    pub accepted: Vec<(Finding, Acceptance)>,
    /// What a baseline already had. It no longer counts for the verdict.
    pub known_gaps: Vec<Gap>,
    pub values: Vec<ValueRange>,
    pub shard: Option<Shard>,
}

#[derive(Clone, Debug)]
pub struct Audited {
    pub name: String,
    pub verdict: Verdict,
    pub entry: Entry,
    pub machine: Machine,
}

#[derive(Clone, Debug)]
pub struct Skipped {
    /// A file or a function.
    pub name: String,
    pub error: Error,
    /// A baseline had it too.
    pub is_known: bool,
}

/// What one entry adds to the survey.
struct Part {
    audited: Audited,
    report: Report,
    /// Violated checks that are only a note on another finding.
    unlisted: Vec<Check>,
    values: Vec<ValueRange>,
}

type Outcome = Result<Part, Error>;

impl Surveyor {
    pub fn load(input: &Input, options: SurveyOptions) -> Result<Self, Error> {
        let codebase = Codebase::load(&input.build)?;
        let public = (options.each_function && input.entry.function.is_none()).then(|| codebase.public_functions());
        let public = public.filter(|names| !names.is_empty()).map(|names| names.into_iter().map(Some).collect());
        let all = public.unwrap_or_else(|| input.functions(&codebase));
        let options = SurveyOptions { shard: options.shard.map(|it| Shard { entries: all.len(), ..it }), ..options };
        let (is_single, (index, count)) = (all.len() == 1, options.shard.map_or((1, 1), |it| (it.index, it.count)));
        let functions = all.into_iter().skip(index.saturating_sub(1)).step_by(count.max(1)).collect();
        Ok(Self { codebase, input: input.clone(), options, functions, is_single })
    }

    pub fn sources(&self) -> &Sources {
        self.codebase.sources()
    }

    /// Each function that has a body, in any shard.
    pub fn defined_functions(&self) -> Vec<String> {
        self.codebase.defined_functions()
    }

    /// `plan` is given each entry's name. An entry that cannot be analysed is skipped, unless no other can be either.
    pub fn run(&self, plan: impl Fn(&str) -> Result<Plan, Error>, progress: Progress) -> Result<Survey, Error> {
        let allowances = accept::allowances(self.sources())?;
        let mut plans = Vec::new();
        for function in &self.functions {
            let mut plan = plan(function.as_deref().unwrap_or_default())?;
            plan.entry.function.clone_from(function);
            plans.push(plan);
        }
        if !self.is_single {
            let entries = plans.iter_mut().map(|plan| &mut plan.entry).collect();
            crate::fit::keep_what_applies(&self.codebase, &self.input.entry, entries, self.options.shard.is_none())?;
        }
        let outcomes = match &plans[..] {
            [only] if self.is_single => vec![Ok(self.audit(only, &allowances, self.deadline(only, 1.0))?)],
            _ => self.audit_in_parallel(&plans, &allowances, progress)?,
        };
        if let [Err(first), rest @ ..] = &outcomes[..]
            && self.options.shard.is_none()
            && rest.iter().all(Result::is_err)
            && plans[0].options.check.effort.has_time()
        {
            return Err(first.clone());
        }

        let skip = |name: String, error: Error| Skipped { name, error, is_known: false };
        let unread = self.codebase.unread().iter().map(|(path, error)| skip(path.display().to_string(), error.clone()));
        let mut skipped = Vec::from_iter(unread);
        let (mut entries, mut reports, mut unlisted, mut values) = (vec![], vec![], vec![], vec![]);
        for (outcome, plan) in outcomes.into_iter().zip(plans) {
            match outcome {
                Ok(part) => {
                    entries.push(part.audited);
                    reports.push(part.report);
                    unlisted.extend(part.unlisted);
                    values.extend(part.values);
                }
                Err(error) => skipped.push(skip(plan.entry.function.unwrap_or_default(), error)),
            }
        }
        let mut report = Report::merged(self.codebase.sources().clone(), reports);
        report.overrule(&unlisted);
        let (values, shard) = (values::hulls(values), self.options.shard);
        let mut survey =
            Survey { report, entries, skipped, accepted: Vec::new(), known_gaps: Vec::new(), values, shard };
        survey.allow(&allowances);
        Ok(survey)
    }

    /// The files that show each violation of the survey natively.
    pub fn reproducers(&self, survey: &Survey) -> Result<Reproducers, Error> {
        let mut all = Reproducers::default();
        for Audited { name, entry, machine, .. } in &survey.entries {
            let violated = survey.report.findings.iter().filter(|it| it.status == Status::Violated);
            let own: Vec<_> = (1..).zip(violated).filter(|(_, finding)| finding.entry == *name).collect();
            if !own.is_empty() {
                all.add(&self.codebase, entry, *machine, &survey.report, &own)?;
            }
        }
        Ok(all)
    }

    /// Each worker has a pool of its own: in a shared one, a thread that waits for a part of one entry would take up
    /// another entry, and overrun the first one's deadline.
    fn audit_in_parallel(
        &self,
        plans: &[Plan],
        allowances: &Allowances,
        progress: Progress,
    ) -> Result<Vec<Outcome>, Error> {
        let workers = rayon::current_num_threads().min(plans.len());
        let pools = (0..workers).map(|_| threads::pool(rayon::current_num_threads() / workers));
        let pools = pools.collect::<Result<Vec<_>, _>>()?;
        let (next, outcomes) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let work = || {
            while let index = next.fetch_add(1, Ordering::Relaxed)
                && let Some(plan) = plans.get(index)
            {
                let deadline = self.deadline(plan, 1.0 / (plans.len() - index).div_ceil(workers) as f64);
                let outcome = match !clock::is_past(deadline) && !clock::is_interrupted() {
                    true => catch_unwind(AssertUnwindSafe(|| self.audit(plan, allowances, deadline)))
                        .unwrap_or_else(|_| Err(Error::new("fprec failed on it, which is a fault in fprec"))),
                    false => Err(Error::new(NO_TURN)),
                };
                let mut outcomes = outcomes.lock().expect("no worker panics");
                outcomes.push((index, outcome));
                progress(outcomes.len(), plans.len());
            }
        };
        std::thread::scope(|scope| pools.iter().for_each(|pool| drop(scope.spawn(|| pool.install(work)))));
        let mut outcomes = outcomes.into_inner().expect("no worker panics");
        outcomes.sort_by_key(|(index, _)| *index);
        Ok(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
    }

    fn deadline(&self, plan: &Plan, share: f64) -> Instant {
        let (whole, after) = (&plan.options.check.effort, |time| Effort::within(time).deadline);
        match (plan.budget, self.options.has_firm_deadline) {
            (Some(budget), true) => after(budget).min(whole.deadline),
            (Some(budget), false) => after(budget),
            (None, true) => whole.share(share).deadline,
            (None, false) => whole.share(share).deadline.max(after(LEAST_TIME)),
        }
    }

    fn audit(&self, plan: &Plan, allowances: &Allowances, deadline: Instant) -> Outcome {
        let program = self.codebase.program(&plan.entry).inspect(crate::input::verify)?;
        let mut options = plan.options.clone();
        options.check.effort.deadline = deadline;
        let (machine, function) = (options.check.machine, &program.functions[program.entry]);
        let reason = voided(&self.codebase, &program);
        let values = match (self.options.values, &reason) {
            (false, _) => Vec::new(),
            (true, None) => values::find(&program, machine, &options.check.effort.share(0.2)),
            (true, Some(_)) => values::unbounded(&program),
        };
        let is_allowed = |finding: &Finding| accept::reason_for(allowances, finding).is_some();
        let (mut report, unlisted) =
            audit_in(&Context { is_allowed: &is_allowed, may_prove: reason.is_none() }, &program, &options)?;
        let name = plan.entry.function.clone().unwrap_or_else(|| function.name.clone());
        report.findings.iter_mut().for_each(|finding| finding.entry.clone_from(&name));

        if let Some(reason) = reason {
            for finding in report.findings.iter_mut().filter(|finding| finding.status == Status::Proved) {
                (finding.status, finding.engine, finding.message) = (Status::Unknown, "none", reason.clone());
            }
            report.invariants.clear();
            report.gaps.push(Gap { span: function.span, reason });
        }
        let audited = Audited { name, verdict: report.verdict(), entry: plan.entry.clone(), machine };
        Ok(Part { audited, report, unlisted, values })
    }
}

impl Survey {
    pub fn verdict(&self) -> Verdict {
        match self.report.verdict() {
            Verdict::Safe if self.skipped.iter().any(|skipped| !skipped.is_known) => Verdict::Unknown,
            verdict => verdict,
        }
    }
}
