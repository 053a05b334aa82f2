//! From the outcomes of the questions to a report.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use fprec_model::graph::Graph;
use fprec_model::interpreter::Site;
use fprec_model::system::{Property, spelling};
use fprec_model::{Op, Span, Type};
use rustc_hash::FxHashSet;

use super::explain::explain;
use super::replay::Violation;
use super::stage::{Stage, Target};
use super::{Checker, acsl};
use crate::schedule::Outcome;
use crate::{Error, Finding, Gap, Kind, Report, Status};

const NO_INVARIANT: &str = "no run was found that fails, and no loop invariant that rules it out";

impl Checker<'_> {
    /// For a program whose only run has been made. Its checks are not listed one by one.
    pub(super) fn conclude_only_run(self) -> Report {
        let (function, span) = (self.program.entry, self.program.functions[self.program.entry].span);
        let is_clean = |kind: &Kind| self.judge.violations.iter().all(|violation| violation.fault.kind != *kind);
        let proved = self.options.checks.iter().filter(is_clean).map(|kind| {
            let property = Property { kind, span, function, calls: Vec::new(), subject: "the whole run".into() };
            Finding::new(
                self.program,
                &property,
                Status::Proved,
                "the program has no inputs, and its run has no such fault".into(),
                "run",
            )
        });
        let mut findings: Vec<_> =
            proved.chain(self.judge.violations.iter().map(|violation| self.violated(violation, None))).collect();
        withdraw_unfounded(&mut findings);
        Report { stats: self.stats, ..Report::new(self.program, findings) }
    }

    /// `reason` is why the open questions were left.
    pub(super) fn conclude(mut self, reason: &str) -> Result<Report, Error> {
        self.stages.iter_mut().for_each(|stage| stage.schedule.abandon(reason, &mut self.stats));
        self.drop_spent_stages();
        let stage = self.stages.last().expect("there is always a stage");
        let gaps = self.gaps(stage)?;
        let outcomes: BTreeMap<_, _> = stage.outcomes().map(|(target, _, outcome)| (target, outcome)).collect();
        let mut unlisted: BTreeSet<_> = (0..self.judge.violations.len()).collect();
        let induction = self.induction.as_ref().filter(|it| it.covers_every_run() && self.has_begun);
        let unwound: HashSet<_> = stage.system.properties.values().collect();
        let further = induction.into_iter().flat_map(|it| it.system.properties.values());
        let further = further.filter(|it| !unwound.contains(it) && stage.may_be_outlasted()).map(|it| (it, None));
        let listed = stage.system.properties.iter().map(|(id, it)| (it, outcomes.get(&Target::Property(id))));
        let followed = if gaps.is_empty() { FxHashSet::default() } else { self.places_followed(stage, &outcomes) };
        let mut findings = Vec::new();
        for (property, outcome) in listed.chain(further) {
            if let Some(index) = self.judge.violation(property) {
                unlisted.remove(&index);
                findings.push(self.violated(&self.judge.violations[index], Some(property)));
                continue;
            }
            let gap = gaps.first().filter(|_| !followed.contains(&property.span));
            let (status, message, engine) = match (induction.and_then(|it| it.proof(property)), outcome, gap) {
                (Some(engine), ..) => (Status::Proved, proof(property), engine),
                (_, Some(Outcome::Abandoned(reason)), _) => (Status::Unknown, reason.clone(), "none"),
                (_, _, Some(_)) if induction.is_some() => (Status::Unknown, NO_INVARIANT.into(), "none"),
                (_, _, Some(gap)) => (Status::Unknown, gap.reason.clone(), "none"),
                (_, Some(Outcome::Impossible(engine)), _) => (Status::Proved, proof(property), *engine),
                _ => (Status::Proved, proof(property), "invariants"),
            };
            findings.push(Finding::new(self.program, property, status, message, engine));
        }
        findings.extend(unlisted.into_iter().map(|index| self.violated(&self.judge.violations[index], None)));
        withdraw_unfounded(&mut findings);
        let mut report = Report::new(self.program, findings);
        report.assumptions.extend(self.libm_assumptions(&stage.system.graph));
        if let Some(induction) = induction.filter(|_| stage.may_be_outlasted()) {
            let libm = self.libm_assumptions(&induction.system.graph);
            report.assumptions.extend(&libm - &self.libm_assumptions(&stage.system.graph));
            // They hold only as far as the first assertion that fails.
            let is_doubtful = |it: &Finding| {
                it.status == Status::Violated || (it.kind, it.status) == (Kind::Assertion, Status::Unknown)
            };
            if !report.findings.iter().any(is_doubtful) {
                report.invariants = acsl::invariants(&induction.system, &induction.cases);
            }
        }
        let gaps = if induction.is_some() && self.is_settled_by_induction() { Vec::new() } else { gaps };
        self.stats.count("unwind", stage.unwind as usize);
        Ok(Report { gaps, stats: self.stats, ..report })
    }

    /// Where the stage has seen all that any run does, since no run comes there after it is cut off.
    fn places_followed(&self, stage: &Stage, outcomes: &BTreeMap<Target, &Outcome>) -> FxHashSet<Span> {
        if self.judge.violations.is_empty() && !matches!(outcomes[&Target::Run], Outcome::Reached(_)) {
            return FxHashSet::default();
        }
        let open = stage.cutoffs.iter().filter(|it| !matches!(outcomes[&Target::Cutoff(it.0)], Outcome::Impossible(_)));
        self.program.places_only_before(&open.map(|&(_, span)| span).collect())
    }

    fn gaps(&self, stage: &Stage) -> Result<Vec<Gap>, Error> {
        let mut gaps = Vec::new();
        for (target, span, outcome) in stage.outcomes() {
            let reason = match (target, outcome) {
                (Target::Run, _) if !self.judge.violations.is_empty() => continue,
                (Target::Run, Outcome::Impossible(_)) => {
                    return Err(Error::at(span, &self.program.sources, "no input satisfies the assumptions"));
                }
                (Target::Run, Outcome::Abandoned(_)) => "no input was found that satisfies the assumptions".into(),
                (Target::Run | Target::Property(_), _) | (_, Outcome::Impossible(_)) => continue,
                (Target::Cutoff(name), _) if stage.system.needs_deeper(name) => {
                    format!("{} ({} times)", stage.system.names[name], stage.unwind)
                }
                (Target::Cutoff(name), _) => stage.system.names[name].clone(),
            };
            gaps.push(Gap { span, reason });
        }
        Ok(gaps)
    }

    /// Without a property, the fault lies beyond what was unwound.
    fn violated(&self, violation: &Violation, property: Option<&Property>) -> Finding {
        let Violation { fault, engine, .. } = violation;
        let (message, evidence) = explain(self.judge.program, self.options, violation);
        let Site { span, function, calls } = fault.site.clone();
        let unlisted = Property { kind: fault.kind, span, function, calls, subject: message.clone() };
        let finding = Finding::new(self.program, property.unwrap_or(&unlisted), Status::Violated, message, engine);
        let calls = unlisted
            .calls
            .iter()
            .rev()
            .take(3)
            .map(|&call| format!("called from {}", crate::report::location(call, &self.program.sources)));
        let step = evidence.steps.filter(|&steps| steps > 1).map(|steps| format!("it fails at step {}", steps - 1));
        Finding {
            notes: step.into_iter().chain(calls).collect(),
            rank: evidence.rank(),
            evidence: Some(evidence),
            ..finding
        }
    }

    fn libm_assumptions(&self, graph: &Graph) -> BTreeSet<String> {
        let calls = graph.nodes().values().filter_map(|node| match (node.op()?, node.ty) {
            (Op::Math(function), Type::Float(format)) if function.is_approximate() => Some((function, format)),
            _ => None,
        });
        let ulps = |function: fprec_numerics::MathFn, format| {
            self.options.machine.libm_ulps.map_or(function.ulps(format), f64::from)
        };
        let calls: BTreeSet<_> = calls.collect();
        calls
            .into_iter()
            .map(|(function, format)| {
                format!(
                    "{} is within {} ulp",
                    spelling(Op::Math(function), Type::Float(format)),
                    ulps(function, format)
                )
            })
            .collect()
    }
}

/// Runs end where an assertion fails, but the compiled program goes on past a false loop invariant.
fn withdraw_unfounded(findings: &mut [Finding]) {
    let is_invariant = |it: &Finding| it.kind == Kind::Assertion && it.subject.starts_with("loop invariant ");
    let Some(unproved) = findings.iter().find(|it| it.status != Status::Proved && is_invariant(it)) else { return };
    let message = format!("its proof takes the loop invariant on line {} for granted", unproved.span.line);
    for finding in findings.iter_mut().filter(|it| it.status == Status::Proved) {
        (finding.status, finding.message, finding.engine) = (Status::Unknown, message.clone(), "none");
    }
}

fn proof(property: &Property) -> String {
    let claim = match property.kind {
        Kind::StuckLoop => return "the loop never comes back to the same state".into(),
        Kind::Assertion => "never fails",
        Kind::Memory => "is always valid",
        Kind::Integer => "is always defined",
        Kind::FloatToInt => "always fits",
        Kind::Invalid => "never makes a NaN",
        Kind::DivByZero => "never meets a pole",
        Kind::Overflow => "never overflows",
        Kind::Absorption => "never loses an operand",
        _ => "never underflows",
    };
    format!("`{}` {claim}", property.subject)
}
