//! What is assumed of the target's math library. `docs/libm.md` gives the sources.

use super::MathFn::{self, *};
use crate::{Format, Interval, Rounding};

impl MathFn {
    /// The most the library's result may differ from the true one when rounding to nearest, in units in the last place.
    pub fn ulps(self, format: Format) -> f64 {
        let [single, double, x87, quad] = match self {
            Fmod | Remainder | Logb => return 0.0,
            Fdim | Ldexp => return 0.5,
            Exp => [1.0, 1.0, 1.5, 1.5],
            Exp2 => [1.5, 1.0, 1.5, 1.5],
            Exp10 => [4.5, 4.5, 1.5, 2.5],
            Expm1 => [1.0, 1.0, 3.5, 2.5],
            Log => [1.0, 1.0, 1.5, 1.5],
            Log2 => [2.5, 2.5, 1.5, 3.5],
            Log10 => [2.5, 2.5, 1.5, 2.5],
            Log1p => [1.5, 1.0, 2.5, 3.5],
            Pow => [1.5, 1.0, 1.5, 2.5],
            Cbrt => [4.0, 4.0, 1.5, 1.5],
            Hypot => [1.5, 1.5, 1.5, 1.5],
            Sin => [1.5, 1.0, 2.5, 2.5],
            Cos => [3.0, 1.0, 1.5, 2.5],
            Tan => [3.5, 1.5, 2.5, 1.5],
            Asin | Atan => [1.0, 1.0, 1.5, 1.5],
            Acos => [1.0, 1.0, 2.5, 1.5],
            Atan2 => [2.0, 2.0, 1.5, 2.5],
            Sinh | Cosh => [3.0, 3.0, 3.5, 2.5],
            Tanh => [2.5, 2.5, 3.5, 2.5],
            Asinh | Atanh => [2.0, 2.0, 3.5, 4.5],
            Acosh => [2.5, 2.5, 3.5, 4.5],
            Erf => [1.5, 1.5, 1.5, 1.5],
            Erfc => [5.5, 5.5, 5.5, 4.5],
            Tgamma => [16.5, 16.5, 5.5, 4.5],
            Lgamma => [9.5, 9.5, 4.5, 5.5],
        };
        match format {
            // Computed in single precision, whose error is small beside the final rounding.
            Format::Half | Format::BFloat16 => 1.0,
            Format::Single => single,
            Format::Double => double,
            Format::X87 => x87,
            Format::Quad => quad,
        }
    }

    /// Whether a library may choose the result, within its error. IEEE 754 fixes the others.
    pub const fn is_approximate(self) -> bool {
        !matches!(self, Fmod | Remainder | Logb | Fdim | Ldexp)
    }

    /// The error allowed to an approximate function in this mode. `stated` replaces the table's.
    pub fn allowed_ulps(self, format: Format, rounding: Rounding, stated: Option<f64>) -> f64 {
        let ulps = stated.unwrap_or(self.ulps(format));
        // In a directed mode glibc shows up to three ulps more, and counts whole ones.
        if rounding.is_nearest() { ulps } else { ulps.ceil() + 3.0 }
    }

    /// What a library result stays inside, however inexact it is.
    pub fn codomain(self) -> Interval {
        // π rounds up to single precision, and no format's nearest value lies above that one.
        self.range_with(f64::from(std::f32::consts::PI))
    }

    /// What the true function stays inside.
    pub(super) fn range(self) -> Interval {
        self.range_with(Interval::PI.hi)
    }

    fn range_with(self, pi: f64) -> Interval {
        match self {
            Sin | Cos | Tanh | Erf => Interval::symmetric(1.0),
            Exp | Exp2 | Exp10 | Acosh | Hypot | Fdim => Interval::NONNEGATIVE,
            Expm1 => Interval::new(-1.0, f64::INFINITY),
            Cosh => Interval::new(1.0, f64::INFINITY),
            Erfc => Interval::new(0.0, 2.0),
            Asin | Atan => Interval::symmetric(pi / 2.0),
            Acos => Interval::new(0.0, pi),
            Atan2 => Interval::symmetric(pi),
            _ => Interval::ALL,
        }
    }
}
