//! Enclosures of derivatives and of condition numbers, for mean-value forms.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10, PI};

use super::MathFn::{self, *};
use super::enclose_binary::touches_cut;
use super::point::{around, digamma};
use crate::Interval;

const ONE: Interval = Interval::ONE;
const UNIT: Interval = Interval::new(0.0, 1.0);

impl MathFn {
    /// Encloses a partial derivative over the box; at a kink, both one-sided ones. It is [`Interval::ALL`] if the box
    /// may hold a jump or a pole, or leave the domain. For `ldexp` the power counts as a real variable.
    pub fn slope(self, arguments: &[Interval], argument: usize) -> Interval {
        self.where_continuous(arguments, |x, y, value| match self.arity() {
            1 => self.unary_slope(x, value),
            _ => self.binary_slope(x, y, value, argument),
        })
    }

    /// Encloses x f'(x) / f(x), the factor by which a relative error in one argument grows. Where x and f vanish
    /// together it takes the limit, and toward a point where only f does it is unbounded.
    pub fn condition(self, arguments: &[Interval], argument: usize) -> Interval {
        self.where_continuous(arguments, |x, y, value| match (self, argument) {
            (Exp | Exp2 | Exp10, _) => x * self.log_of_base(),
            (Log | Log2 | Log10, _) => ONE / Log.over(x),
            (Cbrt, _) => ONE / Interval::point(3.0),
            (Cosh, _) => x.abs() * Tanh.over(x.abs()),
            (Pow, 0) => y,
            (Pow, _) if x.lo > 0.0 => y * Log.over(x),
            (Hypot, 0) => share_of_squares(x, y),
            (Hypot, _) => share_of_squares(y, x),
            (Atan2, 0) if y.lo > 0.0 => Atan.condition(&[x / y], 0),
            (Atan2, _) if y.lo > 0.0 => -Atan.condition(&[x / y], 0),
            (Ldexp, 0) => ONE,
            (Ldexp, _) => y * around(LN_2),
            // For these the condition is monotone in |x|, or in x, so the ends bound it.
            (Sin, _) if x.magnitude() <= PI => self.condition_between(x.magnitude(), x.mignitude()),
            (Atan | Tanh | Asinh | Erf, _) => self.condition_between(x.magnitude(), x.mignitude()).meet(UNIT),
            (Tan, _) if x.magnitude() <= PI / 2.0 => self.condition_between(x.mignitude(), x.magnitude()),
            (Asin | Sinh | Atanh, _) => self.condition_between(x.mignitude(), x.magnitude()),
            (Expm1, _) => self.condition_between(x.lo, x.hi),
            (Log1p, _) => self.condition_between(x.hi, x.lo),
            _ => match self.slope(arguments, argument) {
                Interval::ALL => Interval::ALL,
                slope => arguments[argument] * slope / value,
            },
        })
    }

    /// Applies a formula to the arguments and the function's range, if the box is one on which formulas hold.
    fn where_continuous(
        self,
        arguments: &[Interval],
        formula: impl FnOnce(Interval, Interval, Interval) -> Interval,
    ) -> Interval {
        let (x, y) = (arguments[0], arguments[self.arity() - 1]);
        if x.is_empty() || y.is_empty() {
            return Interval::EMPTY;
        }
        let enclosure = self.enclose(arguments);
        let jumps = match self {
            Logb => !enclosure.range.is_point(),
            Atan2 => touches_cut(x, y),
            Fmod | Remainder => !(x / y).round(self.quotient_rounding()).is_point(),
            Pow => x.contains(0.0) && y.contains(0.0) && !y.is_point(),
            _ => false,
        };
        if jumps || enclosure.may_be_invalid || enclosure.may_hit_pole {
            return Interval::ALL;
        }
        // An empty result means that the formula divided by exactly zero.
        Some(formula(x, y, enclosure.range)).filter(|result| !result.is_empty()).unwrap_or(Interval::ALL)
    }

    fn log_of_base(self) -> Interval {
        match self {
            Exp2 | Log2 => around(LN_2),
            Exp10 | Log10 => around(LN_10),
            _ => ONE,
        }
    }

    fn unary_slope(self, x: Interval, value: Interval) -> Interval {
        // The factored form is the tight one near 1.
        let one_minus_square = || ((ONE - x.abs()) * (ONE + x.abs())).meet(ONE - x.square());
        match self {
            Exp | Exp2 | Exp10 => value * self.log_of_base(),
            Expm1 => Exp.over(x),
            Log | Log2 | Log10 => ONE / x / self.log_of_base(),
            Log1p => ONE / (ONE + x),
            Logb => Interval::ZERO,
            Cbrt => ONE / (Interval::point(3.0) * value.square()),
            Sin => Cos.over(x),
            Cos => -Sin.over(x),
            Tan => ONE + value.square(),
            Asin => ONE / one_minus_square().sqrt(),
            Acos => -ONE / one_minus_square().sqrt(),
            Atan => ONE / (ONE + x.square()),
            Sinh => Cosh.over(x),
            Cosh => Sinh.over(x),
            Tanh => ONE / Cosh.over(x).square(),
            Asinh => ONE / Hypot.enclose(&[ONE, x]).range,
            Acosh => ONE / ((x - ONE).sqrt() * (x + ONE).sqrt()),
            Atanh => ONE / one_minus_square(),
            Erf => around(FRAC_2_SQRT_PI) * Exp.over(-x.square()),
            Erfc => -Erf.unary_slope(x, value),
            Tgamma => value * digamma(x),
            Lgamma => digamma(x),
            _ => unreachable!("{self} takes two arguments"),
        }
    }

    fn binary_slope(self, x: Interval, y: Interval, value: Interval, argument: usize) -> Interval {
        let radius = || Hypot.enclose(&[x, y]).range;
        match (self, argument) {
            (Pow, 0) => y * Pow.enclose(&[x, y - ONE]).range,
            (Pow, _) if x.lo > 0.0 || (x.lo == 0.0 && y.lo > 0.0) => value * Log.over(x),
            (Hypot, _) if value.contains(0.0) => Interval::symmetric(1.0),
            (Hypot, _) => ([x, y][argument] / value).meet(Interval::symmetric(1.0)),
            (Atan2, _) => [y, -x][argument] / radius() / radius(),
            (Fmod | Remainder, 0) => ONE,
            (Fmod | Remainder, _) => -(x / y).round(self.quotient_rounding()),
            (Fdim, 0) => Interval::new(f64::from(x.lo > y.hi), f64::from(x.hi >= y.lo)),
            (Fdim, _) => -self.binary_slope(x, y, value, 0),
            (Ldexp, 0) => Exp2.over(y),
            (Ldexp, _) => value * around(LN_2),
            _ => Interval::ALL,
        }
    }

    /// The range of a monotone condition, given where it is least and greatest.
    fn condition_between(self, least: f64, greatest: f64) -> Interval {
        Interval::new(self.condition_at(least).lo, self.condition_at(greatest).hi)
    }

    /// For a function that passes through the origin with a nonzero slope.
    fn condition_at(self, point: f64) -> Interval {
        let x = Interval::point(point);
        match self {
            // Near zero each of these conditions is within |x| of 1.
            _ if point.abs() < f64::EPSILON => ONE + Interval::symmetric(point.abs()),
            // These forms do not overflow.
            Sinh => x / Tanh.over(x),
            Expm1 => x / -Expm1.over(-x),
            _ => x * self.slope(&[x], 0) / self.over(x),
        }
    }
}

/// x² / (x² + y²), with each argument used once.
fn share_of_squares(x: Interval, y: Interval) -> Interval {
    if x == Interval::ZERO || (x.contains(0.0) && y.contains(0.0)) {
        return if y.contains(0.0) { UNIT } else { Interval::ZERO };
    }
    ONE / (ONE + (y.abs() / x.abs()).square())
}
