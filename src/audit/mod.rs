//! Every kind of finding for one program.
//!
//! [`check`] decides what the machine alone shows. The kinds that need the ideal run are proved with the error forms of
//! `bound`, and violated only by a pair of real runs. Each finding is then placed at its cause, ranked and given advice.

mod absorption;
mod advice;
mod cause;
mod faults;
mod inputs;
mod judge;
mod places;
mod prove;
mod ranges;
mod rounding;
mod runner;
mod scale;
mod stage;

use fprec_model::Value;

use crate::finding::Check;
use crate::machine::ROUNDING;
use crate::schedule::{ENGINES, SOLVERS};
use crate::{
    CheckOptions, Effort, Error, Finding, Kind, Kinds, Program, Rational, Report, RunOptions, Status, Target, check,
};

/// Of the time, for the bit-precise kinds, when there are others too.
const CHECKING_SHARE: f64 = 0.6;
/// After one of these faults, a proof of precision is unlikely.
const SPOILING: Kinds = Kinds::of(&[Kind::Invalid, Kind::DivByZero, Kind::Overflow, Kind::FloatToInt, Kind::StuckLoop]);

#[derive(Clone, Debug)]
pub struct AuditOptions {
    /// Its `checks` may be of any kind. Each is proved or violated wherever it occurs.
    pub check: CheckOptions,
    /// Kinds that are only searched for, and reported where they put an output off with no other explanation.
    pub searched: Kinds,
    /// The relative error that is acceptable.
    pub threshold: Rational,
    /// The absolute error that is acceptable on top of that. With it, outputs have no full scale.
    pub tolerance: Option<Rational>,
    /// It says whether products may be fused, unless the machine does.
    pub target: Target,
}

impl AuditOptions {
    pub const DEFAULT_CHECKS: Kinds = RunOptions::DEFAULT_CHECKS.with(Kind::StuckLoop).with(Kind::Precision);
    /// They happen harmlessly in almost all code.
    pub const SEARCHED: Kinds =
        Kinds::of(&[Kind::UnstableBranch, Kind::Cancellation, Kind::Absorption, Kind::Underflow]);
}

impl Default for AuditOptions {
    fn default() -> Self {
        Self {
            check: CheckOptions { checks: Self::DEFAULT_CHECKS, ..CheckOptions::default() },
            searched: Self::SEARCHED,
            threshold: Rational::ONE / Rational::from(1000),
            tolerance: None,
            target: Target::default(),
        }
    }
}

/// What a survey knows of an entry beyond its program.
pub(crate) struct Context<'a> {
    /// Whether a comment accepts the finding.
    pub is_allowed: &'a dyn Fn(&Finding) -> bool,
    /// False where a compiler flag voids every proof.
    pub may_prove: bool,
}

/// Decides the checks of `options`, and searches for the other kinds that it names. Assumptions that no input satisfies
/// are an error.
pub fn audit(program: &Program, options: &AuditOptions) -> Result<Report, Error> {
    audit_in(&Context { is_allowed: &|_| false, may_prove: true }, program, options).map(|(report, _)| report)
}

/// Also gives the violated checks that have no finding of their own, as they share another's cause.
pub(crate) fn audit_in(
    context: &Context,
    program: &Program,
    options: &AuditOptions,
) -> Result<(Report, Vec<Check>), Error> {
    let CheckOptions { checks, machine, effort } = &options.check;
    effort.check_engine(&ENGINES)?;
    effort.solver.pick(&SOLVERS)?;
    if options.tolerance.iter().chain([&options.threshold]).any(|it| *it < Rational::ZERO) {
        return Err(Error::new("the threshold and the tolerance cannot be negative"));
    }
    let with_absorption = checks.contains(Kind::Absorption).then(|| absorption::with_checks(program));
    let checked = with_absorption.as_ref().unwrap_or(program);
    let bit_precise: Kinds = checks.iter().filter(|&kind| !rounding::KINDS.contains(kind)).collect();
    let compares = bit_precise != *checks || options.searched != Kinds::NONE;
    let on_machine = CheckOptions { checks: bit_precise, ..options.check.clone() };

    let (mut report, mut unlisted) = (Report::new(program, Vec::new()), Vec::new());
    if bit_precise != Kinds::NONE {
        let effort = if compares { effort.share(CHECKING_SHARE) } else { effort.clone() };
        report = check(checked, &CheckOptions { effort, ..on_machine.clone() })?;
        unlisted = report
            .stats
            .timed("causes", || faults::describe(program, &on_machine, &mut report.findings, context.is_allowed));
    }
    if compares {
        let found: Kinds =
            report.findings.iter().filter(|it| it.status == Status::Violated).map(|it| it.kind).collect();
        // With one violation the verdict is known, so the rest is not worth a long wait.
        let effort = Effort { is_brief: effort.is_brief || found != Kinds::NONE, ..effort.clone() };
        let is_faulty = found.iter().any(|kind| SPOILING.contains(kind));
        let modes = machine.modes();
        for (done, &mode) in modes.iter().enumerate() {
            let effort = effort.share(1.0 / (modes.len() - done) as f64);
            let mut part = rounding::audit(program, options, mode, &effort, is_faulty)?;
            if !part.has_run && bit_precise == Kinds::NONE {
                // It finds out whether any input satisfies the assumptions.
                check(program, &CheckOptions { effort: Effort { is_brief: true, ..effort }, ..on_machine.clone() })?;
            }
            for evidence in
                part.report.findings.iter_mut().filter_map(|it| it.evidence.as_mut()).filter(|_| modes.len() > 1)
            {
                evidence.witness.inputs.insert(0, (ROUNDING.into(), Value::Int(done as i128)));
            }
            part.report.gaps.retain(|gap| report.gaps.iter().all(|known| known.span != gap.span));
            report = Report::merged(program.sources.clone(), vec![report, part.report]);
            unlisted.extend(part.imprecise);
        }
        report.overrule(&unlisted);
    }
    report.findings.iter_mut().for_each(|finding| inputs::note_sources(program, &on_machine, finding));
    if context.may_prove {
        advise_ranges(checked, &on_machine, &mut report);
    }
    if options.searched != Kinds::NONE {
        report.assumptions.push(format!("what was searched for and not found does not happen: {}", options.searched));
    }
    Ok((report, unlisted))
}

/// The advice goes with the most plausible of the faults that a range can prevent.
fn advise_ranges(program: &Program, options: &CheckOptions, report: &mut Report) {
    let is_fault = |it: &&mut Finding| {
        it.status == Status::Violated && (faults::KINDS.contains(it.kind) || it.kind == Kind::StuckLoop)
    };
    let faults = report.findings.iter_mut().filter(is_fault).filter(|it| options.checks.contains(it.kind));
    if let Some(first) = faults.min_by_key(|it| it.rank)
        && let Some(ranges) = report.stats.timed("ranges", || ranges::clean_ranges(program, options))
    {
        let function = &program.functions[program.entry].name;
        first.help.push(format!("`{function}` is proved free of such faults with {ranges}"));
    }
}
