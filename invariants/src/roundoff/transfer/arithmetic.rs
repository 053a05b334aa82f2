//! Float and real arithmetic: the error that the exact operation carries over from its operands, and then its rounding.

use fprec_model::{Op, Type};
use fprec_numerics::directed::{mul_up, sqrt_up};
use fprec_numerics::{Interval, MathFn, Rounding};

use super::{ONE, Transfer, ZERO, whole_jump};
use crate::roundoff::enclosure::MINUS_ONE;
use crate::roundoff::rounding::{Digits, Rounded, Rounder};
use crate::roundoff::{Enclosure, Linear, Operation, Range};

impl Transfer<'_> {
    #[inline]
    pub(super) fn arithmetic(&self, op: Op, mode: Rounding) -> (Enclosure, Linear) {
        let [a, b, c] = self.operands;
        let is_square = self.step.operands[0] == self.step.operands[1];
        let ideal = Range::arithmetic(op, mode, [a.ideal, b.ideal, c.ideal], is_square);
        let machine = match a.machine == a.ideal && b.machine == b.ideal && c.machine == c.ideal {
            true => ideal,
            false => Range::arithmetic(op, mode, [a.machine, b.machine, c.machine], is_square),
        };
        let ideal = ideal.meet(self.prior.ideal);
        let mut exact = Enclosure { machine, ideal, digits: Digits::after(op, self.operands), ..Enclosure::ANY };
        let mut linear = Linear::opaque(Interval::ALL);
        if exact.is_finite() && a.is_finite() && b.is_finite() && c.is_finite() {
            linear = self.secants(op, ideal.numbers);
            (exact.error, exact.relative) = (self.carried(&linear), self.relative(op));
            // The rounding may underflow and lose the relative bound, so it is used first.
            if exact.relative.is_finite() {
                exact.error = exact.error.meet(Interval::symmetric(mul_up(exact.relative, ideal.numbers.magnitude())));
            }
            exact.machine.numbers = machine.numbers.meet(ideal.numbers + exact.error);
        } else if matches!(op, Op::Neg | Op::Abs | Op::Convert) && a.is_exact() {
            (exact.error, exact.relative, linear) = (ZERO, 0.0, Linear::source(ZERO));
        }
        let Some(rounder) = self.tape.rounder(self.step.ty, mode) else { return (exact, linear) };
        match self.round(op, rounder, &exact) {
            // A cast in a specification rounds in both meanings.
            Some(_) if self.tape[self.step.operands[0]].ty == Type::Real => {
                let round =
                    |it: Range| Range { numbers: rounder.round(it.numbers, Digits::ANY, Interval::ALL).numbers, ..it };
                let ideal = round(a.ideal);
                (Enclosure { machine: round(a.machine), ideal, ..Enclosure::ANY }, Linear::opaque(Interval::ALL))
            }
            Some(rounded) => self.rounded(exact, linear, rounded),
            None => (exact, linear),
        }
    }

    /// `None` if the result is a float already.
    #[inline]
    fn round(&self, op: Op, rounder: Rounder, exact: &Enclosure) -> Option<Rounded> {
        let ([a, b, _], numbers) = (self.operands, exact.machine.numbers);
        let mut cap = Interval::ALL;
        match op {
            Op::Add | Op::Sub => {
                let second = if op == Op::Add { b.machine.numbers } else { -b.machine.numbers };
                cap = rounder.cap_of_sum(numbers, [(a.machine.numbers, a.digits), (second, b.digits)]);
            }
            Op::Math(function) if function.is_approximate() => {
                let ulps = function.allowed_ulps(rounder.format, rounder.mode, self.tape.arithmetic.libm_ulps);
                return Some(rounder.approximate(function, ulps, numbers));
            }
            Op::Math(function) if function.is_exact() => {
                let kept =
                    Rounded { numbers, error: ZERO, relative: 0.0, digits: Digits::in_format(rounder.format, numbers) };
                return Some(rounder.flush(numbers, kept));
            }
            Op::Convert if matches!(self.tape[self.step.operands[0]].ty, Type::Float(from) if rounder.format.holds(from)) =>
            {
                return None;
            }
            Op::Mul | Op::Div | Op::Sqrt | Op::Fma | Op::Convert | Op::Math(_) => {}
            _ => return None,
        }
        let mut rounded = rounder.round(numbers, exact.digits, cap);
        if let Operation::Fusable(_) = self.step.operation {
            (rounded.numbers, rounded.error) = (rounded.numbers.join(numbers), rounded.error.join(ZERO));
            rounded.digits = rounded.digits.join(exact.digits);
        }
        Some(rounded)
    }

    #[inline]
    pub(super) fn rounded(&self, exact: Enclosure, linear: Linear, rounded: Rounded) -> (Enclosure, Linear) {
        let value = Enclosure {
            machine: Range { numbers: rounded.numbers, ..exact.machine },
            ideal: exact.ideal,
            error: exact.error + rounded.error,
            relative: compound(exact.relative, rounded.relative),
            digits: rounded.digits,
        };
        let linear = Linear { local: linear.local + rounded.error, rounding: rounded.error, ..linear };
        match value.is_finite() || value.is_exact() {
            true => (value, linear),
            false => (
                Enclosure { error: Interval::ALL, relative: f64::INFINITY, ..value },
                Linear { rounding: rounded.error, ..Linear::opaque(Interval::ALL) },
            ),
        }
    }

    /// The form of the exact operation on finite operands, whose ideal result is in `ideal`.
    #[inline]
    pub(super) fn secants(&self, op: Op, ideal: Interval) -> Linear {
        let [a, b, _] = self.operands;
        let sign = |x: Interval| match (x.lo >= 0.0, x.hi <= 0.0) {
            (true, _) => ONE,
            (_, true) => MINUS_ONE,
            _ => Interval::symmetric(1.0),
        };
        Linear::through(match op {
            Op::Add => [ONE, ONE, ZERO],
            Op::Sub => [ONE, MINUS_ONE, ZERO],
            Op::Mul => [b.machine.numbers, a.ideal.numbers, ZERO],
            Op::Fma => [b.machine.numbers, a.ideal.numbers, ONE],
            Op::Div => [ONE / b.machine.numbers, -ideal / b.machine.numbers, ZERO],
            Op::Neg => [MINUS_ONE, ZERO, ZERO],
            Op::Convert => [ONE, ZERO, ZERO],
            Op::Abs => [sign(a.hull()), ZERO, ZERO],
            Op::CopySign if !b.hull().contains(0.0) => [sign(a.hull()) * sign(b.hull()), ZERO, ZERO],
            Op::CopySign if b.is_exact() => [Interval::symmetric(1.0), ZERO, ZERO],
            Op::Min | Op::Max if a.hull().meet(b.hull()).is_empty() => {
                return Linear::scaling(usize::from((a.hull().lo < b.hull().lo) != (op == Op::Min)), ONE);
            }
            Op::Min | Op::Max => return Linear::opaque(a.error.join(b.error)),
            Op::Round(_) => return Linear::opaque(whole_jump(a.error)),
            Op::Sqrt => {
                let (roots, size) = (a.machine.numbers.sqrt() + ideal, a.error.magnitude());
                // Near zero the slope has no bound, but two roots differ by at most the root of the difference.
                match roots.lo > sqrt_up(size) {
                    true => [ONE / roots, ZERO, ZERO],
                    false => return Linear::opaque(Interval::symmetric(sqrt_up(size))),
                }
            }
            Op::Math(function) => return self.library_secants(function),
            _ => return Linear::opaque(Interval::ALL),
        })
    }

    /// By the mean value theorem, a secant has the slope of some tangent between its ends.
    fn library_secants(&self, function: MathFn) -> Linear {
        let hulls = [self.operands[0].hull(), self.operands[1].hull()];
        let mut slopes = [ZERO; 3];
        for (index, slope) in slopes[..function.arity()].iter_mut().enumerate() {
            // Across the cut of `atan2` even exact zeros differ: the machine's has a sign.
            if !self.operands[index].is_exact() || function == MathFn::Atan2 {
                *slope = function.slope(&hulls[..function.arity()], index);
            }
        }
        let is_smooth = slopes.iter().all(|slope| slope.is_bounded());
        if is_smooth { Linear::through(slopes) } else { Linear::opaque(Interval::ALL) }
    }

    /// Bounds the relative error of the exact operation, where that does not depend on the operands' sizes.
    #[inline]
    fn relative(&self, op: Op) -> f64 {
        let [a, b, _] = self.operands;
        let (x, y) = (a.ideal.numbers, if op == Op::Sub { -b.ideal.numbers } else { b.ideal.numbers });
        let (first, second) = (a.relative, b.relative);
        match op {
            Op::Add | Op::Sub if x.lo.min(y.lo) >= 0.0 || x.hi.max(y.hi) <= 0.0 => first.max(second),
            Op::Add | Op::Sub if first == 0.0 && second == 0.0 => 0.0,
            Op::Mul => compound(first, second),
            Op::Div if second < 0.5 => upward((first + second) / (1.0 - second)),
            Op::Sqrt if first < 1.0 => upward(first / (2.0 - first)),
            Op::Neg | Op::Abs | Op::Convert => first,
            _ if a.is_exact() && b.is_exact() && self.operands[2].is_exact() && op != Op::Math(MathFn::Atan2) => 0.0,
            _ => f64::INFINITY,
        }
    }
}

/// (1 + a)(1 + b) - 1.
#[inline]
fn compound(a: f64, b: f64) -> f64 {
    if a == 0.0 || b == 0.0 { a + b } else { upward(a + b + a * b) }
}

/// Makes up for a few roundings to nearest, on a number that is not negative.
#[inline]
fn upward(x: f64) -> f64 {
    if x == 0.0 { x } else { (x * (1.0 + 8.0 * f64::EPSILON)).max(f64::MIN_POSITIVE) }
}
