//! Carries what is known of a result back to its operands, in each meaning apart.

use fprec_model::{Class, Op, Type};
use fprec_numerics::{Float, Format, Interval, Rounding};

use super::rounding::Rounder;
use super::{Analysis, Enclosure, Operation, Range, Restriction, Slot, Step};

/// A range must lose this share of its width to be carried any further, so that narrowing ends soon.
const PROGRESS: f64 = 1.0 / 64.0;

#[derive(Clone, Copy, PartialEq)]
enum Run {
    Machine,
    Ideal,
}

impl Run {
    fn of(self, enclosure: &Enclosure) -> Range {
        if self == Self::Machine { enclosure.machine } else { enclosure.ideal }
    }
}

impl Analysis<'_> {
    /// Narrows at most `fuel` steps, noting each on the trail, and says whether any run may be left. If `again`, the
    /// restriction was made before, and its operands may have more to learn from it now.
    pub(super) fn restrict(&mut self, restriction: Restriction, fuel: usize, again: bool) -> bool {
        let Restriction { slot, machine, ideal } = restriction;
        let mut pending = vec![(slot, Run::Machine, machine), (slot, Run::Ideal, ideal)];
        if again {
            [Run::Machine, Run::Ideal].into_iter().for_each(|run| self.explain(slot, run, &mut pending));
        }
        for _ in 0..fuel.min(8 * self.known.len()) {
            let Some((slot, run, range)) = pending.pop() else { break };
            self.work += 1;
            let old = self.known[slot];
            let new = self.narrowed(slot, run, range);
            if new.is_empty() {
                return false;
            }
            if new != old {
                self.trail.push((slot, old));
                self.known[slot] = new;
            }
            for run in [Run::Machine, Run::Ideal] {
                let (before, after) = (run.of(&old), run.of(&new));
                let is_narrower = after.numbers.width() < (1.0 - PROGRESS) * before.numbers.width();
                let has_new_sign = after.numbers.mignitude() > 2.0 * before.numbers.mignitude();
                if is_narrower || has_new_sign || before.nan != after.nan {
                    self.explain(slot, run, &mut pending);
                }
            }
        }
        true
    }

    fn narrowed(&self, slot: Slot, run: Run, range: Range) -> Enclosure {
        let (step, mut value) = (&self.tape[slot], self.known[slot]);
        match run {
            Run::Machine => value.machine = value.machine.meet(range),
            Run::Ideal => value.ideal = value.ideal.meet(range),
        }
        value = value.reconciled();
        if step.is_discrete() {
            for numbers in [&mut value.machine.numbers, &mut value.ideal.numbers] {
                *numbers = numbers.meet(Interval::new(numbers.lo.ceil(), numbers.hi.floor()));
            }
        } else if let Some(rounder) = self.rounder(step).filter(|_| self.is_stored(step)) {
            value.machine = rounder.snap(value.machine);
        }
        value.reconciled()
    }

    /// Only for what holds in every mode.
    fn rounder(&self, step: &Step) -> Option<Rounder> {
        self.tape.rounder(step.ty, Rounding::NearestEven)
    }

    /// Whether the machine's value is one of the step's type, and not a product on its way to be fused.
    fn is_stored(&self, step: &Step) -> bool {
        let is_fusable = |step: &Step| matches!(step.operation, Operation::Fusable(_));
        !(is_fusable(step) || (step.op() == Some(Op::Neg) && is_fusable(&self.tape[step.operands[0]])))
    }

    /// Lists the ranges that the step's operands must be in, for it to have the range that it has.
    fn explain(&self, slot: Slot, run: Run, pending: &mut Vec<(Slot, Run, Range)>) {
        let step = &self.tape[slot];
        let result = run.of(&self.known[slot]);
        let operands = step.operands.map(|operand| run.of(&self.known[operand]));
        let ranges = match (step.operation, step.op()) {
            (Operation::Extremum(_), _) => [result, Range::ANY, Range::ANY],
            (Operation::Followed, _) if run == Run::Machine => [result, Range::ANY, Range::ANY],
            (Operation::Flush, _) => self.before_arithmetic(step, Op::Convert, run, result, operands),
            (_, Some(Op::Select)) => before_select(result, operands),
            (_, Some(op)) if step.ty == Type::Bool && result.numbers.is_point() => {
                let [a, b] = self.before_test(step, op, run, result == Range::TRUE, operands);
                [a, b, Range::ANY]
            }
            (_, Some(op)) if step.ty != Type::Bool => self.before_arithmetic(step, op, run, result, operands),
            _ => return,
        };
        let narrower = step.operands().iter().zip(ranges).filter(|(_, range)| *range != Range::ANY);
        pending.extend(narrower.map(|(&operand, range)| (operand, run, range)));
    }

    fn before_test(&self, step: &Step, op: Op, run: Run, holds: bool, [a, b, _]: [Range; 3]) -> [Range; 2] {
        let truth = Range::of_truth;
        let (x, y) = (a.numbers, b.numbers);
        let next = |index: usize, end: f64| self.next_above(step.operands[index], run, end);
        // That the first operand, or else the second, is the lower.
        let ordered = |first: bool, strictly: bool| {
            let (low, high, index) = if first { (x, y, 0) } else { (y, x, 1) };
            let (most, least) =
                if strictly { (-next(index, -high.hi), next(1 - index, low.lo)) } else { (high.hi, low.lo) };
            let ranges = [Interval::new(f64::NEG_INFINITY, most), Interval::new(least, f64::INFINITY)];
            [ranges[index].into(), ranges[1 - index].into()]
        };
        let apart = |index: usize, own: Range, other: Range| match own.numbers {
            _ if other.nan || !other.numbers.is_point() => Range::ANY,
            Interval { lo, hi } if lo == other.numbers.lo => {
                Range { numbers: Interval::new(next(index, lo), hi), ..own }
            }
            Interval { lo, hi } if hi == other.numbers.hi => {
                Range { numbers: Interval::new(lo, -next(index, -hi)), ..own }
            }
            _ => Range::ANY,
        };
        let only = |range: Range| [range, Range::ANY];
        match (op, holds) {
            (Op::Not, _) => only(truth(!holds)),
            (Op::And, true) | (Op::Or, false) => [truth(holds); 2],
            (Op::And | Op::Or, _) => [b, a].map(|other| if other == truth(!holds) { truth(holds) } else { Range::ANY }),
            (Op::Lt | Op::Le, true) => ordered(true, op == Op::Lt),
            (Op::Lt | Op::Le, false) => {
                // A NaN fails the test too, and then says nothing of the other operand.
                let [first, second] = ordered(false, op == Op::Le);
                [(first, b), (second, a)]
                    .map(|(own, other)| if other.nan { Range::ANY } else { Range { nan: true, ..own } })
            }
            (Op::Eq, true) => [y.into(), x.into()],
            (Op::Eq, false) => [apart(0, a, b), apart(1, b, a)],
            (Op::Convert, true) => only(apart(0, a, Range::FALSE)),
            (Op::Convert, false) => only(Range::FALSE),
            (Op::Is(Class::Nan), false) => only(x.into()),
            (Op::Is(Class::Infinite), false) if run == Run::Machine || self.known[step.operands[0]].is_exact() => {
                let Type::Float(format) = self.tape[step.operands[0]].ty else { return [Range::ANY; 2] };
                let largest = Float::largest(format, false).to_f64(Rounding::Up);
                only(Range { numbers: Interval::symmetric(largest), nan: true })
            }
            (Op::Is(Class::Negative), _) => {
                only(Range { numbers: if holds { Interval::NONPOSITIVE } else { Interval::NONNEGATIVE }, nan: true })
            }
            _ => [Range::ANY; 2],
        }
    }

    /// A lower bound on the slot's values that are strictly above `end`.
    fn next_above(&self, slot: Slot, run: Run, end: f64) -> f64 {
        let is_stored = run == Run::Machine || self.known[slot].is_exact();
        match self.tape[slot].ty {
            _ if end.abs() >= f64::MAX => end,
            Type::Bool | Type::Int(_) if end.abs() < 1e15 => end + 0.5,
            Type::Float(format) if is_stored && Format::Double.holds(format) => end.next_up(),
            _ => end,
        }
    }

    fn before_arithmetic(&self, step: &Step, op: Op, run: Run, result: Range, operands: [Range; 3]) -> [Range; 3] {
        let [a, b, _] = operands;
        let (x, y, mut exact) = (a.numbers, b.numbers, result.numbers);
        let is_copy = matches!(op, Op::Neg | Op::Abs | Op::Min | Op::Max | Op::Round(_));
        let wraps = matches!(step.ty, Type::Int(int) if Range::integer(op, int, a, b).is_none());
        let from_real = self.tape[step.operands[0]].ty == Type::Real && step.ty != Type::Real;
        let passes_infinities = matches!(op, Op::Neg | Op::Abs) || (op == Op::Convert && result.is_finite());
        let is_finite = result.is_finite() && a.is_finite() && b.is_finite();
        if result.nan || wraps || from_real || !(is_finite || passes_infinities) {
            return [Range::ANY; 3];
        }
        if let Some(rounder) = self.rounder(step).filter(|_| run == Run::Machine && !is_copy) {
            exact = rounder.preimage(exact);
        }
        let over = |divisor: Interval| {
            if divisor.contains(0.0) && exact.contains(0.0) { Interval::ALL } else { exact / divisor }
        };
        let either_sign = |size: Interval| x.meet(size).join(x.meet(-size));
        let all = Interval::ALL;
        let [first, second] = match op {
            Op::Add => [exact - y, exact - x],
            Op::Sub => [exact + y, x - exact],
            Op::Mul if step.operands[0] == step.operands[1] => [either_sign(exact.sqrt()), all],
            Op::Mul => [over(y), over(x)],
            Op::Div if !step.is_discrete() => [exact * y, if exact.contains(0.0) { all } else { x / exact }],
            Op::Neg => [-exact, all],
            Op::Abs => [either_sign(exact), all],
            Op::Sqrt => [exact.meet(Interval::NONNEGATIVE).square(), all],
            Op::Min => [exact + Interval::NONNEGATIVE; 2],
            Op::Max => [exact + Interval::NONPOSITIVE; 2],
            Op::Convert if step.is_discrete() => [before_rounding(exact, Rounding::TowardZero), all],
            Op::Round(Some(direction)) => [before_rounding(exact, direction), all],
            Op::Convert => [exact, all],
            _ => return [Range::ANY; 3],
        };
        [first.into(), if op.arity() > 1 { second.into() } else { Range::ANY }, Range::ANY]
    }
}

fn before_select(result: Range, [test, then, otherwise]: [Range; 3]) -> [Range; 3] {
    if test == Range::TRUE || result.meet(otherwise).is_empty() {
        [Range::TRUE, result, Range::ANY]
    } else if test == Range::FALSE || result.meet(then).is_empty() {
        [Range::FALSE, Range::ANY, result]
    } else {
        [Range::ANY; 3]
    }
}

/// The numbers that round to these integers.
fn before_rounding(wholes: Interval, direction: Rounding) -> Interval {
    let (below, above) = match direction {
        Rounding::Down => (0.0, 1.0),
        Rounding::Up => (1.0, 0.0),
        Rounding::TowardZero => (f64::from(wholes.lo <= 0.0), f64::from(wholes.hi >= 0.0)),
        _ => (0.5, 0.5),
    };
    wholes + Interval::new(0.0 - below, above)
}
