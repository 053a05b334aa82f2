//! Results of the math library: the true function's enclosure, widened by the error that the target is allowed.

use fprec_model::{Kind, Value};
use fprec_numerics::{Float, Interval, MathFn};

use super::{Operation, Range};
use crate::Lattice;

impl Operation {
    /// A function of one argument gets it twice.
    pub(super) fn library(&self, function: MathFn, a: &Range, b: &Range) -> Range {
        let nan = a.nan || b.nan;
        let numbers = match a.has_number() && b.has_number() {
            true => self.special(function, a, b).unwrap_or_else(|| self.enclosed(function, a, b)),
            false => Range::empty(self.ty),
        };
        let absorbed = match function {
            MathFn::Pow if nan => Range::around(self.ty, Interval::ONE),
            MathFn::Hypot if nan && (a.has_infinity() || b.has_infinity()) => {
                Range::new(self.ty, a.infinity(), a.infinity())
            }
            _ => Range::empty(self.ty),
        };
        numbers.join(&absorbed).with_nan(numbers.nan || nan)
    }

    /// The result at one point, if no library has a choice: the function is exact, or C's Annex F fixes the value.
    fn special(&self, function: MathFn, a: &Range, b: &Range) -> Option<Range> {
        (a.lo == a.hi && b.lo == b.hi).then_some(())?;
        let arguments = [a.float(a.lo), b.float(b.lo)];
        let is_one = |x: Float| x.to_int() == Some(1) && x.next_down().to_int() == Some(0);
        let is_edge = |x: Float| x.is_zero() || !x.is_finite() || is_one(x);
        let is_exact = !self.op.is_approximate();
        (is_exact || arguments.into_iter().any(is_edge)).then_some(())?;
        let result = function.machine(&arguments, self.environment);
        // Near an edge a result can round to one, as in erf(1) or pow(2, 1e-30); only some are promised.
        let is_fixed = match function {
            MathFn::Pow => is_one(arguments[0]) || arguments.iter().any(|x| x.is_zero() || !x.is_finite()),
            _ => function.arity() == 1 || arguments.into_iter().all(is_edge),
        };
        (is_exact || (is_fixed && is_edge(result.abs()))).then(|| Range::point(self.ty, Value::Float(result)))
    }

    fn enclosed(&self, function: MathFn, a: &Range, b: &Range) -> Range {
        let unbounded = [a, b].map(Range::has_infinity);
        let enclosure = function.enclose(&[a.interval(), b.interval()]);
        let meets_infinity = match function {
            MathFn::Sin | MathFn::Cos | MathFn::Tan | MathFn::Fmod | MathFn::Remainder => unbounded[0],
            MathFn::Tgamma => a.lo == !a.infinity(),

            // An infinite power of a negative base has a value, though no finite one nearby does.
            MathFn::Pow if unbounded.contains(&true) && a.lo < 0 => return Range::top(self.ty),
            _ => false,
        };
        // The sign of a zero picks the side of a pole, which the enclosure may not have.
        let has_both_sides = enclosure.may_hit_pole && matches!(function, MathFn::Pow | MathFn::Tgamma) && a.lo < 0;
        let mut range = if has_both_sides { Range::top(self.ty) } else { self.widened(function, enclosure.range) };
        let faults = self.op.faults(self.ty, self.ty);
        if !unbounded.contains(&true) && !faults.contains(Kind::Overflow) && !faults.contains(Kind::DivByZero) {
            range = range.finite();
        }
        let may_be_invalid = match function {
            // An interval of doubles cannot tell the least long doubles from zero.
            MathFn::Fmod | MathFn::Remainder => b.within(-1, 0).has_number(),
            _ => enclosure.may_be_invalid,
        };
        range.join(&self.flushed(&range)).with_nan(may_be_invalid || meets_infinity)
    }

    pub fn allowed_ulps(&self, function: MathFn) -> f64 {
        function.allowed_ulps(Range::empty(self.ty).format(), self.environment.rounding, self.libm_ulps)
    }

    fn widened(&self, function: MathFn, exact: Interval) -> Range {
        let range = Range::around(self.ty, exact);
        if !self.op.is_approximate() || !range.has_number() {
            return range;
        }

        // Below a power of two, floats are half an ulp apart. One more step passes the second zero.
        let steps = (2.0 * self.allowed_ulps(function)).ceil() as i128;
        let lo = range.lo - steps - i128::from((0..=steps).contains(&range.lo));
        let hi = range.hi + steps + i128::from((0..=steps).contains(&!range.hi));
        Range::around(self.ty, function.codomain()).within(lo, hi)
    }
}
