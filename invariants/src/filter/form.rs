//! Each step of a block as a linear function of its operands plus a bounded term, and so of the state.

use std::collections::BinaryHeap;

use fprec_model::{Op, Table};
use fprec_numerics::{Interval, Rounding};

use super::Block;
use crate::roundoff::{Analysis, Enclosure, Linear, Operation, Range, Restriction, Slot, times};

const ZERO: Interval = Interval::ZERO;
const ONE: Interval = Interval::ONE;
/// A choice or a rounding to integers counts as a copy if it moves its value by at most this share of its range.
const NEAR: f64 = 1.0 / 16.0;
/// A slope that varies by less than this share is a constant, but for the rounding of its ends.
const STEADY: f64 = 1e-12;
/// This many slopes that vary by more than `WIDE` of their size are tried at each end.
const MOST_GAINS: usize = 3;
const WIDE: f64 = 0.01;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Quantity {
    Machine,
    Ideal,
    Error,
}

impl Quantity {
    pub(super) const ALL: [Self; 3] = [Self::Machine, Self::Ideal, Self::Error];

    /// Everything, unless it is surely a real number.
    pub(super) fn of(self, value: &Enclosure) -> Interval {
        let range = [value.machine, value.ideal, value.error.into()][self as usize];
        if range.is_finite() { range.numbers } else { Interval::ALL }
    }

    fn restriction(self, slot: Slot, range: Range) -> Restriction {
        let [machine, ideal] = [Self::Machine, Self::Ideal].map(|run| if run == self { range } else { Range::ANY });
        Restriction { slot, machine, ideal }
    }
}

/// A quantity of one step is the sum of these weights times that quantity of some variables, and times the bounded terms
/// of some steps.
#[derive(Default)]
pub(super) struct Form {
    /// By position.
    pub state: Vec<(u32, Interval)>,
    /// The step, the weight and the term.
    pub sources: Vec<(Slot, Interval, Interval)>,
}

#[derive(Clone)]
pub(super) struct Rules<'b> {
    block: &'b Block,
    /// For each quantity. One that is opaque says only what the range is.
    rules: Table<Slot, [Linear; 3]>,
    /// The steps that may have one slope that varies. A form is affine in each, so it lies between its values at their ends.
    gains: Vec<Slot>,
    is_fine: bool,
    /// All zero between uses.
    weights: Table<Slot, Interval>,
}

impl<'b> Rules<'b> {
    pub fn new(block: &'b Block, is_fine: bool) -> Self {
        let length = block.tape.steps.len();
        Self {
            block,
            rules: vec![[Linear::opaque(Interval::ALL); 3]; length].into(),
            gains: Vec::new(),
            is_fine,
            weights: vec![ZERO; length].into(),
        }
    }

    pub fn is_linear(&self, slot: Slot) -> bool {
        self.rules[slot][..2].iter().all(|rule| !rule.is_opaque)
            && (self.block.marks[slot].is_clamp || !self.rules[slot][2].is_opaque)
    }

    /// Notes the rules of a step that has just been evaluated.
    pub fn learn(&mut self, analysis: &mut Analysis, slot: Slot) {
        let (step, known) = (&self.block.tape[slot], analysis.known[slot]);
        let opaque = Quantity::ALL.map(|quantity| Linear::opaque(quantity.of(&known)));
        if !step.is_float() || step.operands().is_empty() {
            self.rules[slot] = opaque;
            return;
        }
        let error =
            Some(analysis.forms[slot]).filter(|form| !form.is_opaque).or_else(|| self.clamped_error(analysis, slot));
        let mut rules =
            [value_rule(analysis, slot, Quantity::Machine), value_rule(analysis, slot, Quantity::Ideal), error];
        if rules.iter().any(Option::is_none)
            && let Some((operand, [machine, ideal])) = self.as_copy(analysis, slot)
        {
            for (rule, local) in rules.iter_mut().zip([machine, ideal, machine - ideal]) {
                rule.get_or_insert(Linear { local, ..Linear::scaling(operand, ONE) });
            }
        }
        for (index, quantity) in Quantity::ALL.into_iter().enumerate() {
            let operands = step.operands.map(|operand| quantity.of(&analysis.known[operand]));
            // A product of two signals is best known by its range, unless one is a gain on the state.
            let is_gain =
                |slope: Interval| is_steady(slope) || (slope.mignitude() > 0.0 && self.block.marks[slot].is_stateful);
            let rule = rules[index].filter(|rule| {
                quantity == Quantity::Error || step.op() == Some(Op::Fma) || rule.slopes.into_iter().all(is_gain)
            });
            self.rules[slot][index] = rule.map_or(opaque[index], |rule| self.steadied(slot, rule, operands));
        }
    }

    /// The error of a minimum or a maximum is between those of its operands.
    fn clamped_error(&mut self, analysis: &Analysis, slot: Slot) -> Option<Linear> {
        let (tape, step) = (&self.block.tape, &self.block.tape[slot]);

        let (choice, first) = match (step.operation, step.op()) {
            _ if !self.is_fine => return None,
            (Operation::Extremum(_), _) if tape.is_extremum(step, &analysis.known) => (step.operands[0], 1),
            (_, Some(Op::Min | Op::Max)) => (slot, 0),
            _ => return None,
        };
        let (operands, arms) = (tape[choice].operands, [first, first + 1]);
        let [a, b] = arms.map(|arm| self.block.marks[operands[arm]].is_stateful);
        (a != b && arms.iter().all(|&arm| analysis.known[operands[arm]].is_finite())).then_some(())?;
        let (signal, limit) = if a { (first, first + 1) } else { (first + 1, first) };
        let rule = Linear {
            local: analysis.known[operands[limit]].error.join(ZERO),
            ..Linear::scaling(signal, Interval::new(0.0, 1.0))
        };
        if choice == slot {
            return Some(rule);
        }
        self.rules[choice][2] = self.steadied(choice, rule, operands.map(|it| Quantity::Error.of(&analysis.known[it])));
        Some(Linear::scaling(0, ONE))
    }

    /// Keeps the middle of each slope that is not a gain, and puts the rest in the step's own term, which all its users share.
    fn steadied(&mut self, slot: Slot, mut rule: Linear, operands: [Interval; 3]) -> Linear {
        let mut has_room = self.is_fine && (self.gains.len() < MOST_GAINS || self.gains.contains(&slot));
        for (index, slope) in rule.slopes.iter_mut().enumerate().filter(|(_, slope)| !is_steady(**slope)) {
            let is_signed = slope.lo >= 0.0 || slope.hi <= 0.0;
            let is_wide = slope.is_bounded() && slope.width() > WIDE * slope.magnitude();
            if is_signed
                && is_wide
                && self.block.marks[self.block.tape[slot].operands[index]].is_stateful
                && std::mem::take(&mut has_room)
            {
                self.gains.extend((!self.gains.contains(&slot)).then_some(slot));
                continue;
            }
            let middle = if is_signed { Interval::point(slope.midpoint()) } else { ZERO };
            rule.local += (*slope - middle) * operands[index];
            *slope = middle;
        }
        rule
    }

    /// The choices of an end for each gain, as bits.
    pub fn corners(&self, quantity: Quantity) -> impl Iterator<Item = usize> + use<> {
        let varies = |slot: Slot| !self.rules[slot][quantity as usize].slopes.into_iter().all(is_steady);
        let open = self.gains.iter().enumerate().fold(0, |bits, (bit, &slot)| bits | usize::from(varies(slot)) << bit);
        (0..=open).filter(move |corner| corner & !open == 0)
    }

    /// The operand that the step nearly copies, and how far each run's value is from it: as when tiny values are set to
    /// zero, in a dead band, or in a quantiser.
    fn as_copy(&self, analysis: &mut Analysis, slot: Slot) -> Option<(usize, [Interval; 2])> {
        let (step, marks, known) = (&self.block.tape[slot], self.block.marks[slot], analysis.known[slot]);
        let is_near = |(_, gaps): &(usize, [Interval; 2])| {
            known.is_finite() && gaps.iter().all(|gap| gap.width() <= NEAR * known.machine.numbers.width())
        };
        let test = step.operands[0];
        match step.op()? {
            Op::Round(direction) if analysis.known[test].is_finite() => {
                let most = if direction.is_some_and(Rounding::is_nearest) { 0.5 } else { 1.0 };
                Some((0, [Interval::symmetric(most); 2])).filter(is_near)
            }
            Op::Select if marks.is_stateful && !marks.is_clamp && !analysis.known[test].is_exact() => {
                let arms = [(1, Range::FALSE), (2, Range::TRUE)].into_iter().map(|(kept, otherwise)| {
                    let gap = |run: Quantity| {
                        let of = |analysis: &Analysis, arm: usize| run.of(&analysis.known[step.operands[arm]]);
                        let gap = analysis
                            .supposing(run.restriction(test, otherwise), |it| Some(of(it, 3 - kept) - of(it, kept)));
                        gap.map_or(ZERO, |gap| gap.join(ZERO))
                    };
                    (kept, [Quantity::Machine, Quantity::Ideal].map(gap))
                });
                arms.filter(|(kept, _)| self.block.marks[step.operands[*kept]].is_stateful).find(is_near)
            }
            _ => None,
        }
    }

    /// Weights that reach a step by two paths are added first, so they can cancel.
    pub fn form(&mut self, start: Slot, quantity: Quantity, corner: usize) -> Form {
        let (mut form, mut queue) = (Form::default(), BinaryHeap::from([start]));
        self.weights[start] = ONE;
        while let Some(slot) = queue.pop() {
            let (weight, rule) =
                (std::mem::replace(&mut self.weights[slot], ZERO), &self.rules[slot][quantity as usize]);
            if weight == ZERO {
                continue;
            } else if let Some(position) = self.block.marks[slot].position {
                form.state.push((position, weight));
                continue;
            } else if rule.local != ZERO {
                form.sources.push((slot, weight, rule.local));
            }
            for (&operand, slope) in self.block.tape[slot].operands().iter().zip(rule.slopes).filter(|it| it.1 != ZERO)
            {
                let gain = self.gains.iter().position(|&it| it == slot).filter(|_| !is_steady(slope));
                let slope =
                    gain.map_or(slope, |bit| Interval::point(if corner >> bit & 1 == 1 { slope.hi } else { slope.lo }));
                queue.extend((self.weights[operand] == ZERO).then_some(operand));
                self.weights[operand] += times(slope, weight);
            }
        }
        form.state.sort_unstable_by_key(|&(position, _)| position);
        form
    }
}

/// `None` if the step is not linear in that run, or may not be finite.
fn value_rule(analysis: &Analysis, slot: Slot, run: Quantity) -> Option<Linear> {
    let (tape, step) = (analysis.tape, &analysis.tape[slot]);
    let [a, b, c] = step.operands.map(|operand| run.of(&analysis.known[operand]));
    let arm = |test: Slot| Some(run.of(&analysis.known[test])).filter(|it| it.is_point()).map(|it| 2 - it.lo as usize);
    // In a product the steadier factor is the slope.
    let spread = |x: Interval| if x.mignitude() > 0.0 { x.width() / x.magnitude() } else { f64::INFINITY };
    let slopes = match (step.operation, step.op()) {
        _ if !run.of(&analysis.known[slot]).is_bounded() => return None,
        (Operation::Extremum(_), _) => return arm(tape[step.operands[0]].operands[0]).map(|_| Linear::scaling(0, ONE)),
        (_, Some(Op::Select)) => return arm(step.operands[0]).map(|index| Linear::scaling(index, ONE)),
        _ if !(a.is_bounded() && b.is_bounded() && c.is_bounded() && tape[step.operands[0]].is_float()) => return None,
        (Operation::Flush, _) | (_, Some(Op::Convert)) => [ONE, ZERO, ZERO],
        (_, Some(Op::Add)) => [ONE, ONE, ZERO],
        (_, Some(Op::Sub)) => [ONE, -ONE, ZERO],
        (_, Some(Op::Neg)) => [-ONE, ZERO, ZERO],
        (_, Some(op @ (Op::Mul | Op::Fma))) => {
            let third = if op == Op::Fma { ONE } else { ZERO };
            if spread(a) < spread(b) { [ZERO, a, third] } else { [b, ZERO, third] }
        }
        (_, Some(Op::Div)) if b.mignitude() > 0.0 => [ONE / b, ZERO, ZERO],
        (_, Some(op @ (Op::Min | Op::Max))) if a.hi <= b.lo || b.hi <= a.lo => {
            Linear::scaling(usize::from((a.hi <= b.lo) != (op == Op::Min)), ONE).slopes
        }
        _ => return None,
    };
    let local = if run == Quantity::Machine { analysis.forms[slot].rounding } else { ZERO };
    Some(Linear { local, ..Linear::through(slopes) })
}

fn is_steady(slope: Interval) -> bool {
    slope.is_bounded() && slope.hi - slope.lo <= STEADY * slope.magnitude()
}
