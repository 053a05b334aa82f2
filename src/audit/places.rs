//! `unstable-branch` and `cancellation` as plain checks: violated wherever a run shows them, harmful or not.

use fprec_model::interpreter::{ComputedId, Follows, Stop};
use fprec_model::system::{Property, spelling};
use fprec_model::{Span, Value, Witness};
use fprec_numerics::Float;

use super::advice::{self, Shape};
use super::cause::{self, Cause, number};
use super::judge::{Judge, Rule};
use super::runner::Extent;
use crate::{Evidence, Finding, Kind, Status};

impl Judge<'_> {
    /// Records each place where the run breaks `unstable-branch` or `cancellation`, as a plain check.
    pub fn examine_places(&mut self, kind: Kind, witness: &Witness, extent: Extent, engine: &'static str) {
        let run = self.runner.machine(&mut witness.replay(), extent);
        if matches!(run.stop, Stop::Excluded(_)) {
            return;
        }
        self.has_run = true;
        for (span, _) in self.places(kind, &run.consumed, extent) {
            if self.has_finding(kind, span) {
                continue;
            }
            let step_at = |witness: &Witness| {
                let is_run = !matches!(self.runner.machine(&mut witness.replay(), extent).stop, Stop::Excluded(_));
                is_run.then(|| self.places(kind, witness, extent).into_iter().find(|it| it.0 == span)).flatten()
            };
            let witness = self.tidied(run.consumed.clone(), |witness| step_at(witness).is_some());
            let steps = step_at(&witness).and_then(|it| it.1).map(|step| step + 1);
            let extent = Extent { steps: steps.unwrap_or(extent.steps), ..extent };
            let witness = self.runner.machine(&mut witness.replay(), extent).consumed;
            self.findings.extend(self.finding_at(
                kind,
                span,
                Evidence { witness, steps, ..Evidence::default() },
                extent,
                engine,
            ));
        }
    }

    /// Each with the first step at which it happens, if that is known.
    fn places(&self, kind: Kind, witness: &Witness, extent: Extent) -> Vec<(Span, Option<u64>)> {
        let mut places: Vec<_> = match kind {
            Kind::UnstableBranch => {
                self.runner.partings(witness, extent).0.into_iter().map(|it| (it.site.span, Some(it.step))).collect()
            }
            _ => {
                let values = self.runner.dissect(witness, extent, Follows::Jumps).values;
                values.ids().filter(|&id| self.cancels(&values, id)).map(|id| (values[id].span, None)).collect()
            }
        };
        places.sort();
        places.dedup_by_key(|it| it.0);
        places
    }

    /// A sum that is at most half of its larger operand, and further off than is allowed.
    fn cancels(&self, values: &cause::Values, id: ComputedId) -> bool {
        let value = &values[id];
        let allowance = self.allowance(Rule::Unexplained, "", value.machine.float().map(Float::format));
        let is_larger = |&operand: &ComputedId| values[operand].ideal.abs() >= 2.0 * value.ideal.abs();
        // The margin is for the doubles that stand for the real values here.
        cause::is_sum(value)
            && value.error.is_finite()
            && value.error > allowance.at(value.ideal) * (1.0 + 1e-9)
            && value.operands().iter().any(is_larger)
    }

    fn finding_at(
        &self,
        kind: Kind,
        span: Span,
        evidence: Evidence,
        extent: Extent,
        engine: &'static str,
    ) -> Option<Finding> {
        let run = self.runner.dissect(&evidence.witness, extent, Follows::Jumps);
        let values = &run.values;
        let is_it = |id| if kind == Kind::Cancellation { self.cancels(values, id) } else { values[id].parts };
        let id = values.ids().find(|&id| values[id].span == span && is_it(id))?;
        let (cause, message) = match (kind, values[id].machine) {
            (Kind::Cancellation, _) => (Cause::Cancellation, "a subtraction magnifies earlier rounding errors"),
            (_, Value::Bool(_)) => (Cause::Parting, "a test comes out differently in real arithmetic"),
            _ => (Cause::Parting, "a cast comes out differently in real arithmetic"),
        };
        let real = |&operand: &ComputedId| number(values[operand].ideal);
        let operands: Vec<_> = values[id].operands().iter().map(real).collect();
        let subject = spelling(values[id].op?, values[id].ty);
        let property = Property { kind, span, function: values[id].function, calls: Vec::new(), subject };
        Some(Finding {
            label: cause::label(values, id),
            notes: vec![format!("over the reals its operands are {}", operands.join(" and "))],
            help: Vec::from_iter(advice::for_error(cause, Shape::new(values, id))),
            rank: evidence.rank(),
            evidence: Some(Evidence { trace: cause::trace(&run, &[id]), ..evidence }),
            ..Finding::new(self.runner.program, &property, Status::Violated, message.into(), engine)
        })
    }
}
