//! Inputs that cover every reachable branch.
//!
//! Each side of each branch is one more check, so `check` finds a run that takes it or proves that none does. What is left
//! to do here is to choose few runs, add those at the boundaries of comparisons, and say what each must compute.

mod boundary;
mod expect;
mod trial;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fprec_backends::machine::search::tidy;
use fprec_model::program::{Decision, Probed, Side};
use fprec_model::{FileId, Span, Witness};
use rayon::prelude::*;

pub use self::expect::{Ending, Expected};
use self::trial::{Runner, Trial};
use crate::{CheckOptions, Error, Kind, Machine, Program, Report, Status, Verdict, check, clock};

/// Of the time, for finding runs. The rest is for choosing among them.
const SHARE_OF_SEARCH: f64 = 0.85;
/// The tests that were found are still run this far past the deadline, or past the search's end if that is later.
const GRACE: Duration = Duration::from_millis(30);
/// What making one test's inputs plain may take, in instructions.
const TIDYING: u64 = 300_000;

#[derive(Clone, Debug)]
pub struct Coverage {
    /// The faults, the gaps and the assumptions.
    pub report: Report,
    /// In source order.
    pub branches: Vec<Branch>,
    pub tests: Vec<Test>,
    /// For each line that has code: how many tests run it.
    pub lines: BTreeMap<(FileId, u32), usize>,
    /// Those that the entry may call, and the entry. No other is ever run.
    pub functions: Vec<(String, Span)>,
}

/// One side of a branch.
#[derive(Clone, Debug)]
pub struct Branch {
    /// Of the condition.
    pub span: Span,
    pub function: String,
    pub outcome: bool,
    pub reach: Reach,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    /// By these tests, counting from 0.
    Covered(Vec<usize>),
    Unreachable,
    Unknown(String),
}

#[derive(Clone, Debug)]
pub struct Test {
    pub witness: Witness,
    /// Calls of the entry.
    pub steps: u64,
    pub purpose: Purpose,
    pub ending: Ending,
    /// In the order in which they are produced.
    pub outputs: Vec<Expected>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Branches,
    /// One of two runs, a single float apart, on which this comparison comes out differently.
    Boundary(Span),
    Fault(Kind, Span),
}

/// `options.checks` are the faults that each get a test. Tests are for code built without fused multiply-add.
pub fn cover(program: &Program, options: &CheckOptions) -> Result<Coverage, Error> {
    let machine = Machine { fp_contract: Some(false), ..options.machine };
    let environment =
        machine.environment().ok_or(Error::new("a test runs in one rounding mode, so it cannot be `any`"))?;
    let (probed, effort) = (Probed::new(program), &options.effort);
    let checks = options.checks.with(Kind::Assertion).with(Kind::Branch);
    let mut report = check(&probed.program, &CheckOptions { checks, machine, effort: effort.share(SHARE_OF_SEARCH) })?;
    let of_sides: Vec<_> = report.findings.extract_if(.., |finding| finding.kind == Kind::Branch).collect();
    report.findings.retain(|finding| options.checks.contains(finding.kind));
    report.assumptions.push("the code is built with -ffp-contract=off, and a run ends at a failed assertion".into());

    let last_moment = clock::with_grace(effort.deadline, GRACE).max(clock::now() + GRACE);
    let runner = Runner { probed: &probed, checks, environment, effort, last_moment };
    let trials = runner.trials(&of_sides);
    let mut chosen: Vec<_> = choose(&probed, &trials, &runner).into_iter().map(|it| (Purpose::Branches, it)).collect();
    let pool: Vec<_> = chosen.iter().map(|(_, trial)| trial).chain(&trials).collect();
    let comparisons = probed.decisions.par_iter().enumerate().filter(|(_, decision)| decision.compares_floats);
    let pairs = comparisons.filter_map(|(index, it)| {
        Some(boundary::find(&runner, &pool, index)?.map(|run| (Purpose::Boundary(it.span), run)))
    });
    let boundaries: Vec<_> = pairs.flatten_iter().collect();
    chosen.extend(boundaries);
    chosen
        .extend(report.findings.iter().filter_map(|it| Some((Purpose::Fault(it.kind, it.span), runner.showing(it)?))));
    drop_repeats(&mut chosen);

    let (tests, lines) = expect::tests(&runner, machine, &mut chosen);
    let mut reaches = BTreeMap::<Side, Reach>::new();
    for (side, finding) in of_sides.iter().filter_map(|finding| Some((probed.side(finding.span)?, finding))) {
        reaches.insert(
            side,
            match finding.status {
                Status::Proved => Reach::Unreachable,
                Status::Unknown => Reach::Unknown(finding.message.clone()),
                Status::Violated => Reach::Unknown("a run takes it, but is too long to store".into()),
            },
        );
    }
    for (number, side) in
        chosen.iter().enumerate().flat_map(|(number, (_, it))| it.sides.keys().map(move |side| (number, *side)))
    {
        match reaches.entry(side).or_insert(Reach::Covered(Vec::new())) {
            Reach::Covered(tests) => tests.push(number),
            other => *other = Reach::Covered(vec![number]),
        }
    }
    // No check is listed for code that the analysis never came to.
    let unlisted = report.gaps.first().map_or(Reach::Unreachable, |gap| Reach::Unknown(gap.reason.clone()));
    let sides =
        probed.decisions.iter().enumerate().filter(|(_, it)| it.is_branch).flat_map(|it| [(it, true), (it, false)]);
    let branches = sides.map(|((index, &Decision { span, function, .. }), outcome)| {
        let reach = reaches.remove(&(index, outcome)).unwrap_or_else(|| unlisted.clone());
        Branch { span, function: program.functions[function].name.clone(), outcome, reach }
    });
    let mut branches: Vec<_> = branches.collect();
    branches.sort_by_key(|branch| branch.span);
    let functions = program.functions.iter().filter(|(id, function)| *id != program.start && !function.bundled);
    let functions = functions.map(|(_, function)| (function.name.clone(), function.span)).collect();
    Ok(Coverage { report, branches, tests, lines, functions })
}

/// Greedy set cover, by well-defined runs for as long as they add anything. There is a test even if there is no branch.
fn choose(probed: &Probed, trials: &[Trial], runner: &Runner) -> Vec<Trial> {
    let sides = trials.iter().flat_map(|trial| trial.sides.keys().copied());
    let mut left: BTreeSet<_> = sides.filter(|side| probed.decisions[side.0].is_branch).collect();
    let mut chosen = Vec::new();
    loop {
        let gain = |trial: &Trial| trial.sides.keys().filter(|side| left.contains(side)).count();
        let useful = trials.iter().rev().filter(|trial| gain(trial) > 0 || chosen.is_empty() && left.is_empty());
        let Some(best) = useful.max_by_key(|trial| (trial.is_clean(), gain(trial))) else { return chosen };
        let owed: Vec<_> = best.sides.keys().filter(|side| left.contains(side)).collect();
        let does_as_much = |trial: &Trial| {
            trial.is_clean() >= best.is_clean() && owed.iter().all(|side| trial.sides.contains_key(side))
        };
        let attempts = (TIDYING / best.cost()) as usize;
        let plain =
            tidy(best.witness.clone(), attempts, |it| runner.effort.has_time() && does_as_much(&runner.like(best, it)));
        let trial = Some(runner.like(best, &plain)).filter(does_as_much).unwrap_or_else(|| best.clone());
        left.retain(|side| !trial.sides.contains_key(side));
        chosen.push(trial);
    }
}

/// Of tests with the same inputs one stays, under the more telling purpose.
fn drop_repeats(tests: &mut Vec<(Purpose, Trial)>) {
    let mut kept: Vec<(Purpose, Trial)> = Vec::new();
    for (purpose, trial) in tests.drain(..) {
        match kept.iter_mut().find(|(_, earlier)| (&earlier.witness, earlier.steps) == (&trial.witness, trial.steps)) {
            Some((Purpose::Fault(..), _)) => {}
            Some(earlier) => earlier.0 = purpose,
            None => kept.push((purpose, trial)),
        }
    }
    *tests = kept;
}

impl Coverage {
    /// Unsafe if a fault was found, and otherwise safe if every branch and check is decided.
    pub fn verdict(&self) -> Verdict {
        match self.report.verdict() {
            Verdict::Safe if self.branches.iter().any(|it| matches!(it.reach, Reach::Unknown(_))) => Verdict::Unknown,
            verdict => verdict,
        }
    }
}
