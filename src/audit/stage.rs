//! One kind in the program unwound to one depth: proofs take turns with searches, each round with more work.

use std::collections::BTreeMap;
use std::time::Instant;

use fprec_backends::roundoff::{self, Allowance, Prey, Quarry, Search, Target};
use fprec_backends::{Axis, Budget, Space};
use fprec_model::graph::Node;
use fprec_model::system::{Action, Property};
use fprec_model::{Op, Table, Type};

use super::judge::{Judge, Rule};
use super::prove::Prover;
use super::rounding::{Auditor, Check, SAMPLING, SHORT_RUN, format_of};
use super::runner::Extent;
use super::scale;
use crate::bound::describe;
use crate::bound::unwind::{Unwound, any};
use crate::{Effort, Kind};

/// For each round: the share of `bound`'s work that proofs get, and the steps that searches get. A brief audit leaves
/// out the last.
const ROUNDS: [(f64, i64); 3] = [(0.0, 60_000), (0.05, 400_000), (1.5, 6_000_000)];
/// A search gets at least one run of its tape for so many of those steps.
const STEPS_FOR_A_RUN: i64 = 2000;
/// How many proposals one search may make.
const MOST_PROPOSALS: usize = 8;
/// How many outputs get a search for their extremes, and its steps.
const MOST_EXTREMES: usize = 12;
const EXTREME_STEPS: i64 = 10_000;
/// With no more inputs than this in all, each is tried.
const MOST_INPUTS: u128 = 1 << 16;

/// One kind's values in the unwound program.
struct Stage<'s> {
    kind: Kind,
    unwound: &'s Unwound,
    prover: &'s Prover<'s>,
    search: Search<'s>,
}

impl Stage<'_> {
    fn ty(&self, target: usize) -> Type {
        self.prover.study.tape[self.prover.slot(target)].ty
    }

    fn budget(&self, steps: i64, effort: &Effort) -> Budget {
        let tape = self.prover.study.tape.steps.len() as i64;
        Budget::new(steps.max(steps / STEPS_FOR_A_RUN * tape).min(8 * steps), effort.deadline)
    }

    fn extent(&self) -> Extent {
        let size = self.unwound.system.graph.nodes().len() + self.unwound.events().len();
        Extent { steps: self.unwound.steps(), instructions: SHORT_RUN.instructions + 100 * size as u64 }
    }
}

impl Auditor<'_> {
    /// The kind's properties, each with the indices of its values among the targets.
    fn checks(&self, kind: Kind, unwound: &Unwound) -> (Vec<Check>, Vec<Target>) {
        let check = |property: &Property, targets| Check { property: property.clone(), targets, proof: None };
        if kind == Kind::Precision {
            let names: BTreeMap<_, _> = unwound.names.iter().map(|(name, targets)| (name.as_str(), targets)).collect();
            let checks = self
                .outputs
                .iter()
                .map(|(name, it)| check(it, names.get(name).map(|it| it.to_vec()).unwrap_or_default()));
            return (checks.collect(), unwound.targets.clone());
        }
        let mut checks: Table<_, _> = unwound.system.properties.values().map(|it| check(it, Vec::new())).collect();
        let mut targets = Vec::new();
        for event in unwound.events() {
            if let Action::Watch(id, value) = event.action
                && checks[id].property.kind == kind
            {
                checks[id].targets.push(targets.len());
                targets.push(Target { guard: event.guard, value });
            }
        }
        let checks = checks.values_mut().filter(|it| it.property.kind == kind);
        (checks.map(|it| check(&it.property, std::mem::take(&mut it.targets))).collect(), targets)
    }

    pub fn decide(&mut self, kind: Kind, unwound: &mut Unwound) -> Vec<Check> {
        let (mut checks, targets) = self.checks(kind, unwound);
        let reached = any(&mut unwound.system.graph, targets.iter().map(|it| it.guard).collect());
        let (unwound, may_prove) = (&*unwound, unwound.gaps.is_empty());
        let (graph, arithmetic) = (&unwound.system.graph, unwound.arithmetic.clone());
        let prover =
            self.stats.timed("error forms", || Prover::new(graph, reached, &targets, arithmetic, self.effort.deadline));
        let Some(prover) = prover.filter(|_| !targets.is_empty()) else {
            checks.iter_mut().for_each(|check| check.proof = may_prove.then_some(0.0));
            self.examine_samples(kind);
            return checks;
        };
        let mut stage =
            Stage { unwound, prover: &prover, search: Search::new(graph, &prover.study, self.effort.seed), kind };
        self.assumptions.extend(describe::assumptions(&prover.study.tape, &self.bound));
        let measured = prover.study.measured();
        let reads = prover.study.tape.inputs().filter(|&(slot, _)| measured[slot]);
        self.judge.measured.extend(reads.map(|(_, read)| graph.reads[read].name.clone()));

        let is_checked = self.options.check.checks.contains(kind);
        let rounds = match kind {
            _ if !is_checked => 0,
            Kind::Precision if self.is_faulty => 1,
            _ if self.effort.is_brief || !may_prove => 2,
            _ => ROUNDS.len(),
        };
        for (round, &(share, steps)) in ROUNDS[..rounds].iter().enumerate() {
            if round == 2 && !self.judge.findings.is_empty() {
                break;
            }
            if may_prove {
                self.prove(&stage, &mut checks, share);
            }
            if round == 0 && kind == Kind::Precision {
                self.find_scales(&mut stage, &checks, &targets);
                if may_prove {
                    self.prove(&stage, &mut checks, 0.0);
                }
            }
            self.examine_samples(kind);
            self.hunt(&mut stage, &checks, Rule::Precision, steps);
            if round == 1
                && may_prove
                && kind == Kind::UnstableBranch
                && checks.iter().any(|it| self.is_open(it))
                && self.try_all(&stage)
            {
                checks.iter_mut().for_each(|check| check.proof = Some(0.0));
            }
        }
        self.examine_samples(kind);
        if kind == Kind::Precision && self.wants(Rule::Unexplained) {
            self.hunt(
                &mut stage,
                &checks,
                Rule::Unexplained,
                if self.is_faulty { ROUNDS[1].1 / 3 } else { ROUNDS[1].1 },
            );
        }
        if !self.judge.has_run {
            let point = stage.search.extreme(0, 1.0, stage.budget(ROUNDS[1].1, self.effort));
            self.judge.see(&self.judge.runner.pair(&mut stage.unwound.witness(&point).replay(), stage.extent()));
        }
        if is_checked { checks } else { Vec::new() }
    }

    pub fn examine_samples(&mut self, kind: Kind) {
        if self.sampled.contains(kind) {
            return;
        }
        self.sampled = self.sampled.with(kind);
        let samples = std::mem::take(&mut self.samples);
        for pair in &samples {
            match kind {
                _ if !self.may_run() => break,
                Kind::Precision => self.examine(pair, "runs"),
                _ => self.judge.examine_places(kind, &pair.witness, SHORT_RUN, "runs"),
            }
        }
        self.samples = samples;
    }

    pub fn is_open(&self, check: &Check) -> bool {
        check.proof.is_none() && !self.judge.is_violated(&check.property)
    }

    fn allowance(&self, stage: &Stage, check: &Check, target: usize, rule: Rule) -> Allowance {
        let format = format_of(stage.ty(target));
        match stage.kind {
            Kind::UnstableBranch => Allowance { relative: 0.0, scale: 0.0, absolute: 0.5 },
            Kind::Precision if rule == Rule::Precision => {
                self.judge.allowance(Rule::Precision, &check.property.subject, format)
            }
            _ => self.judge.allowance(Rule::Unexplained, "", format),
        }
    }

    fn prove(&mut self, stage: &Stage, checks: &mut [Check], share: f64) {
        let (start, prover) = (Instant::now(), stage.prover);
        let open: usize = checks.iter().filter(|it| self.is_open(it)).map(|it| it.targets.len()).sum();
        let effort =
            (share > 0.0).then(|| roundoff::Effort::new(share * (2.0 / open as f64).min(1.0), self.effort.deadline));
        for check in checks.iter_mut().filter(|it| self.is_open(it)) {
            let holds = |&target: &usize| {
                let (allowance, effort) =
                    (self.allowance(stage, check, target, Rule::Precision), effort.filter(|_| self.effort.has_time()));
                match stage.kind {
                    Kind::Precision => prover.is_within_but_for_jumps(target, allowance, effort),
                    Kind::Cancellation => prover.cancellation_is_within(target, allowance, effort),
                    _ => prover.is_within(target, allowance, effort),
                }
            };
            let scale = if stage.kind == Kind::Precision { self.judge.scale(&check.property.subject) } else { 0.0 };
            check.proof = check.targets.iter().rev().all(holds).then_some(scale);
        }
        self.stats.since("error forms", start);
    }

    /// Tries the inputs that take each open output furthest either way, and then the rounding model's own.
    fn find_scales(&mut self, stage: &mut Stage, checks: &[Check], targets: &[Target]) {
        let (start, prover) = (Instant::now(), stage.prover);
        let may_be_zero = |&target: &usize| prover.study.known[prover.slot(target)].ideal.numbers.contains(0.0);
        let is_wanted = |check: &Check| self.is_open(check) && check.targets.iter().any(may_be_zero);
        let wanted = self.outputs.iter().map(|it| it.0).zip(checks).filter(|(_, check)| is_wanted(check));
        let mut wanted: Vec<_> = wanted.filter(|_| self.options.tolerance.is_none()).collect();
        for (&target, sign) in wanted
            .iter()
            .filter_map(|it| it.1.targets.last())
            .take(MOST_EXTREMES)
            .flat_map(|it| [(it, -1.0), (it, 1.0)])
        {
            if self.may_run() && self.judge.runner.work.get() < 4 * SAMPLING {
                let point = stage.search.extreme(target, sign, stage.budget(EXTREME_STEPS, self.effort));
                self.judge.see(&self.judge.runner.pair(&mut stage.unwound.witness(&point).replay(), stage.extent()));
            }
        }
        wanted.retain(|(name, _)| self.judge.scale(name) == 0.0);
        let outputs =
            wanted.iter().map(|(_, it)| (&it.property, it.targets.iter().map(|&index| targets[index]).collect()));
        let outputs: Vec<_> = outputs.collect();
        if !outputs.is_empty() {
            let scales = wanted.iter().zip(scale::scales(&stage.unwound.system, &outputs, self.effort));
            scales.filter(|(_, scale)| *scale > 0.0).for_each(|((name, _), scale)| self.judge.see_scale(name, scale));
        }
        self.stats.since("scales", start);
    }

    fn hunt(&mut self, stage: &mut Stage, checks: &[Check], rule: Rule, steps: i64) {
        let mut budget = stage.budget(steps, self.effort);
        let with_faults = stage.kind == Kind::Precision && !self.options.check.checks.contains(Kind::Overflow);
        let quarry = match stage.kind {
            _ if rule == Rule::Unexplained => Quarry::Unexplained,
            Kind::UnstableBranch => Quarry::Parting,
            _ => Quarry::Excess { with_faults },
        };
        let mut futile = 0;
        while futile < MOST_PROPOSALS && self.may_run() {
            let open = checks.iter().filter(|check| rule == Rule::Unexplained || self.is_open(check));
            let prey = open.flat_map(|check| check.targets.iter().map(move |&target| (check, target)));
            let prey = prey.map(|(check, target)| (target, self.allowance(stage, check, target, rule)));
            let is_settled = |&(target, allowance): &Prey| {
                stage.prover.is_within(target, allowance, None)
                    || (stage.kind == Kind::Cancellation
                        && stage.prover.cancellation_is_within(target, allowance, None))
            };
            let prey: Vec<_> = prey.filter(|prey| !is_settled(prey)).collect();
            let hunt = || (!prey.is_empty()).then(|| stage.search.hunt(quarry, &prey, &mut budget)).flatten();
            let Some(point) = self.stats.timed("error search", hunt) else { break };
            let (witness, known) = (stage.unwound.witness(&point), self.judge.findings.len());
            if stage.kind == Kind::Precision {
                let pair = self.judge.runner.pair(&mut witness.replay(), stage.extent());
                self.judge.see(&pair);
                self.examine(&pair, "search");
            } else {
                self.judge.examine_places(stage.kind, &witness, stage.extent(), "search");
            }
            futile += usize::from(self.judge.findings.len() == known);
        }
    }

    /// Runs every input, if there are few and each has only one run. True if that was done.
    fn try_all(&mut self, stage: &Stage) -> bool {
        let graph = &stage.unwound.system.graph;
        let is_approximate = |node: &Node| node.op().is_some_and(Op::is_approximate);
        let space = Space::new(graph, graph.reads.ids());
        let count = space
            .axes
            .iter()
            .fold(1u128, |count, axis| count.saturating_mul(axis.hi.abs_diff(axis.lo).saturating_add(1)));
        // A float's position does not tell the two zeros apart.
        let has_zero =
            space.axes.iter().any(|axis| matches!(axis.ty, Type::Float(_)) && (axis.lo..=axis.hi).contains(&0));
        if count > MOST_INPUTS
            || has_zero
            || stage.unwound.arithmetic.may_fuse
            || graph.nodes().values().any(is_approximate)
        {
            return false;
        }
        (0..count).all(|mut index| {
            let position = |axis: &Axis| {
                let size = axis.hi.abs_diff(axis.lo) + 1;
                let digit = index % size;
                index /= size;
                axis.lo + digit as i128
            };
            let witness = stage.unwound.witness(&space.point(&space.axes.iter().map(position).collect::<Vec<_>>()));
            let (partings, is_complete) = self.judge.runner.partings(&witness, stage.extent());
            let are_known = |judge: &Judge| partings.iter().all(|it| judge.has_finding(stage.kind, it.site.span));
            if !are_known(&self.judge) {
                self.judge.examine_places(stage.kind, &witness, stage.extent(), "enumeration");
            }
            is_complete && self.may_run() && are_known(&self.judge)
        })
    }
}
