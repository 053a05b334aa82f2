//! Reverse passes: a value's error as a weighted sum of the errors made on the way to it.
//!
//! Weights that reach a step by two paths are added before they are multiplied by its error, so they can cancel.

use std::collections::BinaryHeap;

use fprec_model::{Op, Table, Type};
use fprec_numerics::Interval;

use super::{Analysis, Enclosure, Linear, Operation, Slot, Tape, times};

const ZERO: Interval = Interval::ZERO;
/// So many of the last steps are traced all the way back, for a result such as `total - start`.
const FULLY_TRACED: usize = 8;

#[derive(Clone)]
pub(super) struct Sweep {
    /// All zero between passes.
    weights: Table<Slot, Interval>,
    /// The slots that have a weight, in a pass that does not visit them all.
    frontier: BinaryHeap<Slot>,
    is_shared: Table<Slot, bool>,
}

impl Sweep {
    pub fn new(tape: &Tape) -> Self {
        let mut uses: Table<Slot, u8> = vec![0; tape.steps.len()].into();
        tape.steps
            .values()
            .flat_map(|step| step.operands())
            .for_each(|&slot| uses[slot] = uses[slot].saturating_add(1));
        let is_shared = uses.values().map(|&count| count != 1).collect();
        Self { weights: vec![ZERO; tape.steps.len()].into(), frontier: BinaryHeap::new(), is_shared }
    }
}

/// What a reverse pass finds out about one value's error.
#[derive(Clone, Copy, Debug)]
pub struct Sensitivity {
    pub error: Interval,
    /// A step that makes much of the error and is undecided. Splitting its values is likely to help.
    pub fork: Option<Slot>,
}

/// What is traced back.
#[derive(Clone, Copy, PartialEq)]
enum Quantity {
    Ideal,
    Error,
}

impl Analysis<'_> {
    pub fn sensitivity(&mut self, output: Slot) -> Sensitivity {
        let (mut error, mut worst, mut worst_size) = (ZERO, None, 0.0);
        self.reverse(
            output,
            |analysis, slot| analysis.forms[slot],
            |slot, form, term| {
                error += term;
                if form.is_opaque && term.magnitude() > worst_size {
                    (worst, worst_size) = (Some(slot), term.magnitude());
                }
            },
        );
        let fork = worst.filter(|_| worst_size >= 0.25 * error.magnitude()).and_then(|slot| self.fork_behind(slot));
        Sensitivity { error: error.meet(self.known[output].error), fork }
    }

    /// The most that each step's own error adds to the output's.
    pub fn contributions(&mut self, output: Slot) -> Vec<(Slot, f64)> {
        let mut terms = Vec::new();
        self.reverse(output, Self::blamed_form, |slot, _, term| terms.push((slot, term.magnitude())));
        terms
    }

    /// As the step's form, but a choice that only passes on an arm's error is not to blame for it.
    fn blamed_form(&self, slot: Slot) -> Linear {
        let (step, form) = (&self.tape[slot], self.forms[slot]);
        let size = |slot: Slot| self.known[slot].error.magnitude();
        let first = match (step.operation, step.op()) {
            (Operation::Extremum(_), _) => return Linear::scaling(0, Interval::ONE),
            (_, Some(Op::Select)) if form.is_opaque => 1,
            (_, Some(Op::Min | Op::Max)) if form.is_opaque => 0,
            _ => return form,
        };
        let worse = first + usize::from(size(step.operands[first + 1]) > size(step.operands[first]));
        let is_clamp = self
            .tape
            .steps
            .values()
            .skip(slot.0 as usize)
            .take(3)
            .any(|next| matches!(next.operation, Operation::Extremum(_)) && next.operands[0] == slot);
        if is_clamp || size(slot) <= 4.0 * size(step.operands[worse]) {
            Linear::scaling(worse, Interval::ONE)
        } else {
            form
        }
    }

    #[inline]
    fn reverse(
        &mut self,
        output: Slot,
        form_of: impl Fn(&Self, Slot) -> Linear,
        mut term: impl FnMut(Slot, &Linear, Interval),
    ) {
        self.sweep.weights[output] = Interval::ONE;
        for slot in (0..=output.0).rev().map(Slot) {
            let weight = std::mem::replace(&mut self.sweep.weights[slot], ZERO);
            if weight == ZERO || self.known[slot].is_exact() {
                continue;
            }
            let form = form_of(self, slot);
            if form.local != ZERO {
                term(slot, &form, times(weight, form.local));
            }
            for (&operand, slope) in self.tape[slot].operands().iter().zip(form.slopes) {
                if slope != ZERO && !self.known[operand].is_exact() {
                    self.sweep.weights[operand] += times(slope, weight);
                }
            }
        }
    }

    /// Follows an unexplained error back to the undecided test or rounding to an integer that it comes from.
    fn fork_behind(&self, mut slot: Slot) -> Option<Slot> {
        let is_open = |slot: &Slot| !self.known[*slot].is_decided();
        loop {
            let step = &self.tape[slot];
            let from_float = step.operands().first().is_some_and(|&first| !self.tape[first].is_discrete());
            let size = |slot: &Slot| self.known[*slot].error.magnitude();
            let operands = step.operands().iter().copied();
            slot = match step.op() {
                Some(Op::Select) if is_open(&step.operands[0]) => step.operands[0],
                Some(Op::Select) => {
                    step.operands[if self.known[step.operands[0]].machine.numbers.lo > 0.0 { 1 } else { 2 }]
                }
                Some(Op::And | Op::Or | Op::Not) if step.ty == Type::Bool => operands.into_iter().find(is_open)?,
                _ if step.ty == Type::Bool || (step.is_discrete() && from_float) => return Some(slot).filter(is_open),
                _ => operands.filter(|it| size(it) > 0.0).max_by(|a, b| size(a).total_cmp(&size(b)))?,
            };
        }
    }

    /// Tightens a shared value by writing it in terms of ever earlier ones, and keeping the best of these bounds.
    pub(super) fn trace_back(&mut self, slot: Slot, depth: usize) {
        if !self.sweep.is_shared[slot]
            || !matches!(self.tape[slot].op(), Some(Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Fma | Op::Convert))
        {
            return;
        }
        if self.known[slot].is_finite() {
            let steps = self.tape.steps.len();
            let depth = if slot.0 as usize + FULLY_TRACED >= steps { depth.max(steps) } else { depth };
            let (ideal, error) = (self.traced(slot, Quantity::Ideal, depth), self.traced(slot, Quantity::Error, depth));
            let value = self.known[slot];
            self.known[slot] =
                Enclosure { ideal: value.ideal.meet(ideal.into()), error: value.error.meet(error), ..value }
                    .reconciled();
        }
    }

    fn traced(&mut self, start: Slot, quantity: Quantity, depth: usize) -> Interval {
        let value = |known: &Enclosure| if quantity == Quantity::Ideal { known.ideal.numbers } else { known.error };
        let (mut best, mut settled) = (Interval::ALL, ZERO);
        let (mut has_merged, mut unchecked) = (false, 0);
        self.sweep.weights[start] = Interval::ONE;
        self.sweep.frontier.push(start);
        for count in 0..=depth {
            let Sweep { weights, frontier, is_shared } = &mut self.sweep;
            let next = frontier.peek().copied().filter(|_| count < depth);
            // A sum is taken only once the steps since the last have paid for it.
            if has_merged && next.is_none_or(|next| is_shared[next] && 2 * unchecked >= frontier.len()) {
                let terms = frontier.iter().map(|&slot| times(weights[slot], value(&self.known[slot])));
                (best, has_merged, unchecked) = (best.meet(terms.fold(settled, |sum, term| sum + term)), false, 0);
            }
            let Some(slot) = next else { break };
            frontier.pop();
            let weight = std::mem::replace(&mut weights[slot], ZERO);
            let form = if quantity == Quantity::Ideal { self.ideal_form(slot) } else { self.forms[slot] };
            (settled, unchecked, self.work) = (settled + times(weight, form.local), unchecked + 1, self.work + 1);
            for (&operand, slope) in self.tape[slot].operands().iter().zip(form.slopes) {
                let term = times(slope, weight);
                if term == ZERO || value(&self.known[operand]) == ZERO {
                    continue;
                }
                let total = &mut self.sweep.weights[operand];
                if *total == ZERO {
                    self.sweep.frontier.push(operand);
                } else {
                    has_merged = true;
                }
                // A weight of zero would say that the slot is not on the frontier.
                *total =
                    Some(*total + term).filter(|&sum| sum != ZERO).unwrap_or(Interval::symmetric(f64::MIN_POSITIVE));
            }
        }
        let Sweep { weights, frontier, .. } = &mut self.sweep;
        frontier.drain().for_each(|slot| weights[slot] = ZERO);
        best
    }

    /// The step's ideal value as a linear form of its operands'. In a product, the steadier factor is the slope.
    fn ideal_form(&self, slot: Slot) -> Linear {
        let step = &self.tape[slot];
        let [a, b, _] = step.operands.map(|operand| self.known[operand].ideal.numbers);
        let spread = |x: Interval| (x.hi - x.lo) / x.magnitude();
        let (one, is_plain) = (Interval::ONE, !self.forms[slot].is_opaque && matches!(step.ty, Type::Float(_)));
        Linear::through(match step.op().filter(|_| is_plain) {
            Some(Op::Add) => [one, one, ZERO],
            Some(Op::Sub) => [one, -one, ZERO],
            Some(Op::Neg) => [-one, ZERO, ZERO],
            // A cast in a specification rounds the ideal value too.
            Some(Op::Convert) if self.tape[step.operands[0]].ty != Type::Real => [one, ZERO, ZERO],
            Some(Op::Mul | Op::Fma) if spread(a) < spread(b) => [ZERO, a, one],
            Some(Op::Mul | Op::Fma) => [b, ZERO, one],
            Some(Op::Div) => [one / b, ZERO, ZERO],
            _ if step.operation == Operation::Flush => [one, ZERO, ZERO],
            _ => return Linear::source(self.known[slot].ideal.numbers),
        })
    }
}
