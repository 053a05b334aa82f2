//! Analyses one block from a set of states, apart for each way through the choices that decide the next state.

use std::collections::VecDeque;

use fprec_model::Op;
use fprec_numerics::Interval;

use super::form::{Form, Rules};
use super::{Block, Quantity, Row};
use crate::roundoff::{Analysis, Enclosure, Operation, Range, Restriction, Slot, times};

const MOST_CASES: usize = 24;
/// How many parts a divisor's range is cut into.
const STRETCHES: i32 = 12;
/// Of all cases together.
const MOST_STEPS: usize = 60_000;

/// Bounds a combination of the block's variables.
type Oracle<'a> = &'a mut dyn FnMut(Quantity, Row) -> Interval;

#[derive(Clone)]
pub(super) struct Case<'b> {
    pub block: &'b Block,
    analysis: Analysis<'b>,
    rules: Rules<'b>,
    restrictions: Vec<Restriction>,
    /// How many of the block's forks have been dealt with.
    settled: usize,
}

impl<'b> Case<'b> {
    /// Cases that cover the runs from `state` on which the machine finds the guard true.
    pub fn all(block: &'b Block, state: &[Enclosure], guard: Slot, is_fine: bool, oracle: Oracle) -> Vec<Self> {
        let mut analysis = Analysis::new(&block.tape, block.declared.clone());
        block.variables.iter().zip(state).for_each(|(&slot, value)| analysis.known[slot] = *value);
        let whole = Self { block, analysis, rules: Rules::new(block, is_fine), restrictions: Vec::new(), settled: 0 };
        let mut pending = VecDeque::from_iter(whole.under(Restriction::on_machine(guard, Range::TRUE), oracle));
        let (mut cases, most) = (Vec::new(), MOST_CASES.min(MOST_STEPS / block.tape.steps.len()));
        while let Some(mut case) = pending.pop_front() {
            match case.next_fork(is_fine).filter(|parts| cases.len() + pending.len() + parts.len() <= most) {
                Some(parts) => pending.extend(parts.into_iter().filter_map(|part| case.clone().under(part, oracle))),
                None => cases.push(case),
            }
        }
        cases
    }

    pub fn known(&self, slot: Slot) -> Enclosure {
        self.analysis.known[slot]
    }

    pub fn corners(&self, quantity: Quantity) -> impl Iterator<Item = usize> + use<> {
        self.rules.corners(quantity)
    }

    pub fn form(&mut self, slot: Slot, quantity: Quantity, corner: usize) -> Form {
        self.rules.form(slot, quantity, corner)
    }

    fn under(mut self, restriction: Restriction, oracle: Oracle) -> Option<Self> {
        self.restrictions.push(restriction);
        let Self { block, analysis, rules, restrictions, .. } = &mut self;
        let is_possible = analysis.propagate_with(restrictions, |analysis, slot| {
            rules.learn(analysis, slot);
            if block.marks[slot].is_traced {
                let [machine, ideal, error] = Quantity::ALL.map(|quantity| {
                    let variable = |position: u32| quantity.of(&analysis.known[block.variables[position as usize]]);
                    rules
                        .corners(quantity)
                        .map(|corner| rules.form(slot, quantity, corner).range(variable, |row| oracle(quantity, row)))
                        .fold(Interval::EMPTY, Interval::join)
                });
                let [machine, ideal] = [machine, ideal].map(|numbers| Range { numbers, nan: true });
                analysis.known[slot] = analysis.known[slot].meet(&Enclosure::new(machine, ideal, error)).reconciled();
                // A smaller result has a smaller rounding.
                (analysis.known[slot], analysis.forms[slot]) = analysis.evaluate(slot);
                rules.learn(analysis, slot);
            }
        });
        is_possible.then_some(self)
    }

    /// The ways in which the next choice that is not linear can come out.
    fn next_fork(&mut self, is_fine: bool) -> Option<Vec<Restriction>> {
        while let Some(&slot) = self.block.forks.get(self.settled) {
            self.settled += 1;
            let step = &self.block.tape[slot];
            let stretches = match step.operation {
                Operation::Input(_) => Some(self.values(slot)),
                Operation::Apply(Op::Div, _) => {
                    Some(if is_fine { self.stretches(step.operands[1]) } else { Vec::new() })
                }
                _ => None,
            };
            if let Some(stretches) = stretches {
                match stretches.len() {
                    0 | 1 => continue,
                    _ => return Some(stretches),
                }
            } else if self.rules.is_linear(slot) || (self.block.marks[slot].is_clamp && !is_fine) {
                continue;
            } else if step.op() != Some(Op::Select) {
                let [a, b, _] = step.operands;
                match self.around(a, b).or_else(|| self.around(b, a)) {
                    Some(parts) => return Some(parts),
                    None => continue,
                }
            }
            let test = step.operands[0];
            if !self.known(test).is_decided() {
                return Some(self.known(test).cases().map(|case| Restriction::on_test(test, case)).collect());
            }
        }
        None
    }

    /// Each value of an input that has few, such as the length of a block.
    fn values(&self, input: Slot) -> Vec<Restriction> {
        let range = self.known(input).machine.numbers;
        let count =
            if range.width() < MOST_CASES as f64 && range.magnitude() < 1e15 { range.width() as u32 + 1 } else { 0 };
        (0..count)
            .map(|index| Restriction::on_machine(input, Interval::point(range.lo + f64::from(index)).into()))
            .collect()
    }

    /// Parts of a divisor's range with equal ratios. The dividend often moves with it, as in a Kalman gain.
    fn stretches(&self, divisor: Slot) -> Vec<Restriction> {
        let range = self.known(divisor).machine;
        let Interval { lo, hi } = range.numbers;
        let count = if range.is_finite() && lo > 0.0 && hi > 1.01 * lo { STRETCHES } else { 0 };
        let end = |index: i32| {
            if index == count { hi } else { (lo * (hi / lo).powf(f64::from(index) / f64::from(count))).min(hi) }
        };
        (0..count)
            .map(|index| Restriction::on_machine(divisor, Interval::new(end(index), end(index + 1)).into()))
            .collect()
    }

    /// The value below and above a constant, in each run.
    fn around(&self, slot: Slot, limit: Slot) -> Option<Vec<Restriction>> {
        let limit = self.known(limit);
        let sides =
            |at: Range| [Interval::new(f64::NEG_INFINITY, at.numbers.lo), Interval::new(at.numbers.lo, f64::INFINITY)];
        let parts = sides(limit.machine).into_iter().flat_map(|machine| {
            sides(limit.ideal).map(|ideal| Restriction { slot, machine: machine.into(), ideal: ideal.into() })
        });
        (limit.machine.numbers.is_point() && limit.is_finite() && self.known(slot).is_finite()).then(|| parts.collect())
    }
}

impl Form {
    /// The weights of the state, less their uncertainty.
    pub fn row(&self) -> Row {
        self.state.iter().map(|&(position, weight)| (position, weight.midpoint())).filter(|it| it.1 != 0.0).collect()
    }

    fn range(&self, variable: impl Fn(u32) -> Interval, oracle: impl FnOnce(Row) -> Interval) -> Interval {
        let sum = |weight_of: fn(Interval) -> Interval| -> Interval {
            self.state.iter().map(|&(position, weight)| weight_of(weight) * variable(position)).sum()
        };
        let mut state = sum(|weight| weight);
        if self.state.len() > 1 && state.is_bounded() {
            state = state.meet(oracle(self.row()) + sum(|weight| weight - Interval::point(weight.midpoint())));
        }
        state + self.sources.iter().map(|&(_, weight, term)| times(weight, term)).sum()
    }
}
