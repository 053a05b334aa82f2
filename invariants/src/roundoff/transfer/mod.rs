//! One step's enclosure and error form, from those of its operands.

mod arithmetic;

use fprec_model::{Class, IntType, Op, Table, Type};
use fprec_numerics::directed::{add_up, div_up, mul_up};
use fprec_numerics::{Interval, MathFn, Rounding};

use super::rounding::{Digits, Rounded, Rounder, ulp};
use super::{Enclosure, Linear, Operation, Range, Slot, Step, Tape, times};

const ONE: Interval = Interval::ONE;
const ZERO: Interval = Interval::ZERO;

pub(super) struct Transfer<'a> {
    tape: &'a Tape,
    known: &'a Table<Slot, Enclosure>,
    step: &'a Step,
    /// What was known of the step before.
    prior: &'a Enclosure,
    operands: [&'a Enclosure; 3],
}

impl<'a> Transfer<'a> {
    /// The enclosure is within the one that `known` has for the slot.
    pub fn apply(tape: &'a Tape, known: &'a Table<Slot, Enclosure>, slot: Slot) -> (Enclosure, Linear) {
        let (step, prior) = (&tape[slot], &known[slot]);
        let [a, b, c] = step.operands;
        let transfer = Self { tape, known, step, prior, operands: [&known[a], &known[b], &known[c]] };
        let (value, linear) = match (step.operation, step.ty) {
            (Operation::Constant(index), _) => {
                let value = &tape.constants[index as usize].enclosure;
                return (value.meet(prior), Linear::source(value.error));
            }
            (Operation::Input(read), _) => transfer.input(tape.arithmetic.input_error(read)),
            (Operation::Given, _) => transfer.given(),
            (Operation::Lookup { first, last }, _) => transfer.lookup(first, last),
            (Operation::Flush, _) => transfer.flush(),
            (Operation::Followed, _) => transfer.followed(),
            (Operation::Extremum(op), _) => transfer.extremum(op),
            (Operation::Apply(op @ Op::Math(MathFn::Fmod | MathFn::Remainder), mode), _)
                if tape.arithmetic.follows_jumps =>
            {
                transfer.followed_remainder(op, mode)
            }
            (Operation::Fusable(mode), _) => transfer.arithmetic(Op::Mul, mode),
            (Operation::Apply(Op::Select, _), _) => transfer.select(),
            (Operation::Apply(op, _), Type::Bool) => transfer.test(op),
            (Operation::Apply(op, _), Type::Int(int)) => transfer.integer(op, int),
            (Operation::Apply(op, mode), _) => transfer.arithmetic(op, mode),
        };
        transfer.settle(value, linear)
    }

    /// Adds what the ranges alone say, and makes the form opaque where that says much more.
    #[inline]
    fn settle(&self, value: Enclosure, linear: Linear) -> (Enclosure, Linear) {
        let (explained, rounding) = (value.error.magnitude(), linear.rounding);
        let mut value = value.meet(self.prior);
        if value.is_exact() {
            let linear = if explained == 0.0 { linear } else { Linear { rounding, ..Linear::source(ZERO) } };
            return (Enclosure { relative: 0.0, ..value.reconciled() }, linear);
        }
        let gap = Enclosure::gap(value.machine, value.ideal);
        value.error = value.error.meet(gap);
        if value.is_finite() {
            let ideal = value.ideal.numbers;
            // An infinite share says nothing, even of an ideal value that is zero.
            if value.relative.is_finite() {
                value.error = value.error.meet(Interval::symmetric(mul_up(value.relative, ideal.magnitude())));
            }
            if ideal.mignitude() > 0.0 {
                value.relative = value.relative.min(div_up(value.error.magnitude(), ideal.mignitude()));
            }
        }
        let is_opaque = linear.is_opaque || explained == f64::INFINITY || 2.0 * gap.magnitude() < explained;
        (value, if is_opaque { Linear { rounding, ..Linear::opaque(value.error) } } else { linear })
    }

    /// `noise` is how far the input may be from the true value.
    fn input(&self, noise: f64) -> (Enclosure, Linear) {
        let mut value = Enclosure { error: Interval::symmetric(noise), digits: Digits::WHOLE, ..*self.prior };
        if let Some(rounder) = self.tape.rounder(self.step.ty, Rounding::NearestEven) {
            value.machine = rounder.snap(value.machine);
            value.digits = Digits::in_format(rounder.format, value.machine.numbers);
            if self.tape.arithmetic.round_inputs {
                let read = rounder.preimage(value.machine.numbers).meet(value.ideal.numbers + value.error);
                let rounded = Rounder { flush_to_zero: false, ..rounder }.round(read, Digits::ANY, Interval::ALL);
                value.error += rounded.error;
                value.relative = if noise == 0.0 { rounded.relative } else { f64::INFINITY };
            }
        }
        if !value.is_exact() && !value.is_finite() {
            (value.error, value.relative) = (Interval::ALL, f64::INFINITY);
        }
        (value.reconciled(), Linear::source(value.error))
    }

    fn given(&self) -> (Enclosure, Linear) {
        let mut value = Enclosure { digits: Digits::WHOLE, ..*self.prior };
        match self.step.ty {
            Type::Float(format) => value.digits = Digits::in_format(format, value.machine.numbers),
            Type::Real => value.digits = Digits::ANY,
            _ => {}
        }
        (value, Linear::source(value.error))
    }

    fn lookup(&self, first: u32, last: u32) -> (Enclosure, Linear) {
        let (index, entries) = (self.operands[0], &self.tape.constants[first as usize..=last as usize]);
        let over = |indices: Interval| {
            let [lo, hi] = [indices.lo, indices.hi].map(|end| (end as usize).min(entries.len() - 1));
            entries[lo.min(hi)..=hi].iter().fold(Enclosure::NONE, |all, entry| all.join(&entry.enclosure))
        };
        let mut value = over(index.machine.numbers);
        if !index.is_exact() {
            value = Enclosure { ideal: over(index.ideal.numbers).ideal, machine: value.machine, ..Enclosure::ANY };
        }
        (value, Linear { is_opaque: !index.is_exact(), ..Linear::source(value.error) })
    }

    fn flush(&self) -> (Enclosure, Linear) {
        let operand = self.operands[0];
        let numbers = operand.machine.numbers;
        let kept = Rounded { numbers, error: ZERO, relative: 0.0, digits: operand.digits };
        let rounder = self.tape.rounder(self.step.ty, Rounding::NearestEven).expect("only floats are flushed");
        self.rounded(*operand, Linear::scaling(0, ONE), rounder.flush(numbers, kept))
    }

    fn followed(&self) -> (Enclosure, Linear) {
        let [decision, operand, _] = self.operands;
        let taken = Enclosure { ideal: decision.machine, error: ZERO, relative: 0.0, ..*decision };
        if self.step.ty == Type::Bool || operand.error.magnitude() < 1.0 {
            return (taken, Linear::source(ZERO));
        }
        let either = taken.join(decision);
        (either, Linear::opaque(either.error))
    }

    /// Both runs take the divisor away as often as the machine does, which is within 1 of the quotient.
    fn followed_remainder(&self, op: Op, mode: Rounding) -> (Enclosure, Linear) {
        let [a, b, _] = self.operands;
        let machine = Range::arithmetic(op, mode, [a.machine, b.machine, b.machine], false);
        if self.tape.flush_to_zero || !(a.is_finite() && b.is_finite() && machine.is_finite()) {
            return (Enclosure::ANY, Linear::opaque(Interval::ALL));
        }
        let count = a.machine.numbers / b.machine.numbers + Interval::symmetric(1.0);
        let linear = Linear::through([ONE, -count, ZERO]);
        let error = self.carried(&linear);
        (Enclosure { machine, ideal: (machine.numbers - error).into(), error, ..Enclosure::ANY }, linear)
    }

    fn select(&self) -> (Enclosure, Linear) {
        let [test, then, otherwise] = self.operands;
        for (truth, index) in [(Range::TRUE, 1), (Range::FALSE, 2)] {
            if test.machine == truth && test.ideal == truth {
                return (*self.operands[index], Linear::scaling(index, ONE));
            }
        }
        let arm = |truth: bool| if truth { then } else { otherwise };
        let cases = test.cases().map(|[machine, ideal]| arm(machine).against(arm(ideal), machine == ideal));
        let value = cases.fold(Enclosure::NONE, |all, case| all.join(&case));
        (value, Linear::opaque(value.error))
    }

    /// A minimum or a maximum moves no further than its operands do, however the test comes out.
    fn extremum(&self, op: Op) -> (Enclosure, Linear) {
        let select = self.operands[0];
        let [test, a, b] = self.tape[self.step.operands[0]].operands.map(|operand| &self.known[operand]);
        if !self.tape.is_extremum(self.step, self.known) || (test.is_decided() && test.is_exact()) {
            return (*select, Linear::scaling(0, ONE));
        }
        let range = |a, b| Range::arithmetic(op, Rounding::NearestEven, [a, b, b], false);
        let (machine, ideal) = (range(a.machine, b.machine), range(a.ideal, b.ideal));
        let value = select.meet(&Enclosure { machine, ideal, error: a.error.join(b.error), ..Enclosure::ANY });
        (value, Linear::opaque(value.error))
    }

    fn test(&self, op: Op) -> (Enclosure, Linear) {
        let [a, b, _] = self.operands;
        let operand_ty = self.tape[self.step.operands[0]].ty;
        let least_normal = self.tape.rounder(operand_ty, Rounding::NearestEven).map_or(0.0, Rounder::least_normal);
        let (machine, ideal) =
            (Range::test(op, a.machine, b.machine, least_normal), Range::test(op, a.ideal, b.ideal, 0.0));
        let error = if self.is_stable(op) { ZERO } else { Interval::ALL };
        (Enclosure { machine, ideal, error, digits: Digits::WHOLE, ..Enclosure::ANY }, Linear::opaque(error))
    }

    /// Whether a test comes out the same in both runs, whichever way that is.
    fn is_stable(&self, op: Op) -> bool {
        let [a, b, _] = self.operands;
        let keeps_sign = |x: &Enclosure, zero: &Enclosure| x.relative < 1.0 && zero.is_exact() && zero.hull() == ZERO;
        // If no float lies between a constant's two values, only the side that it was rounded to matters. One that was
        // computed, or rounded to a narrower type, may be further off.
        let literal = |index: usize, side: Interval| {
            let [step, other] = [index, 1 - index].map(|index| &self.tape[self.step.operands[index]]);
            let is_literal = matches!(step.operation, Operation::Constant(_)) && step.ty == other.ty;
            let value = self.operands[index];
            let is_next = |format| value.error.magnitude() < ulp(format, value.hull().mignitude());
            is_literal
                && value.is_finite()
                && value.error.leq(side)
                && self.operands[1 - index].is_exact()
                && matches!(step.ty, Type::Float(format) if is_next(format))
        };
        match op {
            Op::Is(Class::Normal) => false,
            _ if a.is_exact() && b.is_exact() => true,
            Op::Eq | Op::Lt | Op::Le if keeps_sign(a, b) || keeps_sign(b, a) => true,
            Op::Lt => literal(1, Interval::NONNEGATIVE) || literal(0, Interval::NONPOSITIVE),
            Op::Le => literal(1, Interval::NONPOSITIVE) || literal(0, Interval::NONNEGATIVE),
            _ => false,
        }
    }

    fn integer(&self, op: Op, int: IntType) -> (Enclosure, Linear) {
        let ([a, b, _], from) = (self.operands, self.tape[self.step.operands[0]].ty);
        let results = [Range::integer(op, int, a.machine, b.machine), Range::integer(op, int, a.ideal, b.ideal)];
        let wrapped = |run: usize| Range::wrapped(op, int, from, [a, b].map(|it| [it.machine, it.ideal][run]));
        let [machine, ideal] =
            [0, 1].map(|run| results[run].or_else(|| wrapped(run)).map_or(Range::of_type(self.step.ty), Range::from));
        let is_plain = results.iter().all(Option::is_some);
        let from_float = matches!(from, Type::Float(_) | Type::Real);
        let linear = match op {
            // A cast that does not fit gives any value, and a float's bits say nothing of its ideal value.
            _ if from_float && !is_plain => Linear::opaque(Interval::ALL),
            _ if a.is_exact() && b.is_exact() => Linear::source(ZERO),
            Op::Convert if from_float => Linear::opaque(whole_jump(a.error)),
            Op::Add | Op::Sub | Op::Mul | Op::Neg | Op::Convert if is_plain => self.secants(op, ideal.numbers),
            Op::Div | Op::Shr if is_plain && b.is_exact() => Linear::opaque(Interval::symmetric(a.error.magnitude())),
            _ => Linear::opaque(Interval::ALL),
        };
        (Enclosure { machine, ideal, error: self.carried(&linear), digits: Digits::WHOLE, ..Enclosure::ANY }, linear)
    }

    /// The error that the form gives for the operands' errors.
    #[inline]
    fn carried(&self, linear: &Linear) -> Interval {
        let terms = self.operands.iter().zip(linear.slopes).filter(|(it, slope)| *slope != ZERO && !it.is_exact());
        terms.fold(linear.local, |sum, (operand, slope)| sum + times(slope, operand.error))
    }
}

/// How far apart two numbers can be once each is rounded to an integer, in the same way.
fn whole_jump(error: Interval) -> Interval {
    let most = |end: f64| if end > 0.0 { add_up(end.floor(), 1.0) } else { 0.0 };
    Interval::new(0.0 - most(-error.lo), most(error.hi))
}
