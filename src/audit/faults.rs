//! Makes the findings of `check` worth reading: one for each cause, with the values that matter and advice.

use std::collections::BTreeMap;

use fprec_model::interpreter::{ComputedId, Follows};
use fprec_model::program::Role;
use fprec_model::{Op, Span};
use fprec_numerics::Environment;

use super::advice::{self, Shape};
use super::cause::{self, Values, number};
use super::runner::{Extent, Runner};
use crate::finding::Check;
use crate::report::{counted, location};
use crate::{CheckOptions, Finding, Kind, Kinds, Program, Status};

/// The kinds that one operation on floats commits.
pub const KINDS: Kinds =
    Kinds::of(&[Kind::Invalid, Kind::DivByZero, Kind::Overflow, Kind::Underflow, Kind::FloatToInt, Kind::Absorption]);
/// In the runner's units. Findings that come after this much work stay as they are.
const MOST_WORK: i64 = 12_000_000;
const MOST_INSTRUCTIONS: u64 = 20_000;

/// A fault whose operand is an infinity or NaN that another finding makes becomes a note on that one, unless that one
/// `is_allowed` and so will not be shown. Gives the checks that became notes.
pub fn describe(
    program: &Program,
    options: &CheckOptions,
    findings: &mut Vec<Finding>,
    is_allowed: &dyn Fn(&Finding) -> bool,
) -> Vec<Check> {
    let mut order: Vec<_> = (0..findings.len()).filter(|&index| findings[index].status == Status::Violated).collect();
    order.sort_by_key(|&index| {
        (!matches!(findings[index].kind, Kind::Invalid | Kind::FloatToInt), findings[index].rank)
    });
    let (mut work, mut followers) = (0, Vec::new());
    for index in order {
        let finding = &mut findings[index];
        if finding.kind == Kind::Absorption {
            finding.message = "an operand has no effect on a sum".into();
        } else if finding.kind == Kind::StuckLoop {
            finding
                .help
                .push("count in an integer, or take a remainder with `fmod`, so that each turn makes progress".into());
        }
        finding.label = label(finding.kind).into();
        if KINDS.contains(finding.kind) && work < MOST_WORK && options.effort.has_time() {
            followers.extend(dissect(program, options, finding, &mut work).map(|origin| (index, origin)));
        }
    }

    fold(program, findings, followers, is_allowed)
}

/// Each follower is the index of a finding, with the place where its operand was made.
fn fold(
    program: &Program,
    findings: &mut Vec<Finding>,
    followers: Vec<(usize, Span)>,
    is_allowed: &dyn Fn(&Finding) -> bool,
) -> Vec<Check> {
    let mut is_kept = vec![true; findings.len()];
    let mut effects = BTreeMap::<usize, Vec<usize>>::new();
    for (index, origin) in followers {
        let is_cause = |it: &Finding| {
            it.status == Status::Violated
                && it.span == origin
                && matches!(it.kind, Kind::Invalid | Kind::DivByZero | Kind::Overflow)
                && !is_allowed(it)
        };
        let causes =
            (0..findings.len()).filter(|&other| other != index && is_kept[other] && is_cause(&findings[other]));
        if let Some(cause) = causes.min_by_key(|&other| findings[other].rank) {
            effects.entry(cause).or_default().push(index);
            is_kept[index] = false;
        }
    }
    for (cause, effects) in effects {
        let Finding { span, message, kind, .. } = &findings[effects[0]];
        let others =
            (effects.len() > 1).then(|| format!(", and to {}", counted(effects.len() as u64 - 1, "other place")));
        let note = format!(
            "it can lead on to {}: {message} [{kind}]{}",
            location(*span, &program.sources),
            others.unwrap_or_default()
        );
        findings[cause].notes.push(note);
    }
    let mut is_kept = is_kept.into_iter();
    findings.extract_if(.., |_| is_kept.next() == Some(false)).map(|it| it.check()).collect()
}

fn label(kind: Kind) -> &'static str {
    match kind {
        Kind::Invalid => "a NaN is made here",
        Kind::DivByZero => "a pole: the result is infinite",
        Kind::Overflow => "the result is too large for its type",
        Kind::Underflow => "the result is too small to keep its digits",
        Kind::FloatToInt => "this conversion is undefined",
        _ => "",
    }
}

/// Adds what the run's values show. Gives the place where an infinite or NaN operand was made.
fn dissect(program: &Program, options: &CheckOptions, finding: &mut Finding, work: &mut i64) -> Option<Span> {
    let evidence = finding.evidence.as_mut()?;
    let environment = options.machine.environment_of(&evidence.witness);
    let runner = Runner::new(program, options, environment);
    let extent = Extent { steps: evidence.steps.unwrap_or(1), instructions: MOST_INSTRUCTIONS };
    let run = runner.dissect(&evidence.witness, extent, Follows::Everything);
    *work += runner.work.get();
    let values = &run.values;
    let id =
        values.ids().find(|&id| values[id].span == finding.span && commits(values, id, finding.kind, environment))?;
    evidence.trace = cause::trace(&run, values[id].operands());
    finding.help.extend(advice::for_fault(finding.kind, Shape::new(values, id)));
    if finding.kind == Kind::Absorption {
        finding.label = cause::label(values, id);
    }
    let is_spoilt = |value: fprec_model::Value| value.float().is_some_and(|it| !it.is_finite());
    let mut outputs =
        run.rows.iter().map(|(row, _)| row).filter(|row| row.role == Role::Output && is_spoilt(row.machine));
    if let Some(first) = outputs.next() {
        let others = Some(outputs.count() as u64).filter(|&count| count > 0);
        let others = others.map(|count| {
            format!(
                ", and {} not finite either",
                counted(count, "other output") + if count == 1 { " is" } else { " are" }
            )
        });
        finding.notes.push(format!(
            "in this run `{}` ends as {}{}",
            first.name,
            first.machine,
            others.unwrap_or_default()
        ));
    }
    let is_finite = |id: &ComputedId| !is_spoilt(values[*id].machine);
    let unbounded = |id: &ComputedId| values[*id].operands().iter().copied().find(|it| !is_finite(it));
    let origin = std::iter::successors(unbounded(&id), unbounded).last();
    let is_real_fault = !values[id].ideal.is_finite() || !matches!(finding.kind, Kind::Invalid | Kind::DivByZero);
    if let Some(operand) = cause::worst_operand(values, id).filter(|_| !is_real_fault && origin.is_none()) {
        let (machine, ideal) = (values[operand].machine, number(values[operand].ideal));
        finding.notes.push(format!("rounding causes it: the operand {machine} is {ideal} over the reals"));
        let (cause, at) = cause::blame(values, operand);
        finding
            .help
            .extend(advice::for_error(cause, Shape::new(values, at)).filter(|_| cause == cause::Cause::Underflow));
    }
    origin.filter(|&origin| values[origin].op.is_some()).map(|origin| values[origin].span)
}

fn commits(values: &Values, id: ComputedId, kind: Kind, environment: Environment) -> bool {
    let value = &values[id];
    let operands: Vec<_> = value.operands().iter().map(|&operand| values[operand].machine).collect();
    match value.op {
        Some(Op::Add | Op::Sub) if kind == Kind::Absorption => {
            let size = |it: &fprec_model::Value| it.position().abs();
            operands.iter().all(|it| size(it) != 0) && operands.iter().any(|it| size(it) == size(&value.machine))
        }
        Some(op) => {
            op.faults(value.ty, values[value.operands()[0]].ty).contains(kind)
                && op.raises(kind, value.ty, &operands, value.machine, environment)
        }
        None => false,
    }
}
