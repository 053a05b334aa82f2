//! The reference arithmetic: exact while that is affordable, and a rigorous 256-bit enclosure afterwards.
//!
//! Every answer is either right or marked undecided. Infinities and NaN behave as in IEEE 754, with one unsigned zero.

mod arithmetic;
mod fraction;

use std::cmp::Ordering;

use crate::{Float, Format, Interval, Rational, Rounding, decimal};
pub(crate) use fraction::{Fraction, MAX_SCALE, PRECISION, Side};

#[derive(Clone, Debug)]
pub struct Real(Value);

#[derive(Clone, Debug)]
enum Value {
    Exact(Fraction),
    /// Some finite number from the first end to the second. The ends are dyadic, or unbounded.
    Enclosed(Box<[Fraction; 2]>),
    Infinite {
        negative: bool,
    },
    NaN,
    /// Anything at all, NaN and the infinities included.
    Undecided,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Less,
    Equal,
    Greater,
    /// One side is NaN.
    Unordered,
    /// The enclosures overlap.
    Undecided,
}

impl Real {
    pub const ZERO: Real = Real(Value::Exact(Fraction::ZERO));
    pub const NAN: Real = Real(Value::NaN);
    pub const UNDECIDED: Real = Real(Value::Undecided);

    /// Runs `work` with four times the precision for + − × ÷ on this thread, for enclosures that widen at each step.
    pub fn finely<T>(work: impl FnOnce() -> T) -> T {
        let outer = fraction::KEPT.replace(fraction::MOST_KEPT);
        (work(), fraction::KEPT.set(outer)).0
    }

    pub const fn infinity(negative: bool) -> Real {
        Real(Value::Infinite { negative })
    }

    /// Some finite number between the two, which may come in either order. An infinity leaves its side unbounded.
    pub fn between(lo: &Real, hi: &Real) -> Real {
        let ends = |x: &Real| match x.0 {
            Value::Infinite { negative } => Some((Fraction::unbounded(negative), Fraction::unbounded(negative))),
            _ => x.ends().map(|(lo, hi)| (lo.clone(), hi.clone())),
        };
        match (ends(lo), ends(hi)) {
            _ if lo.compare(hi) == Comparison::Equal => lo.clone(),
            (Some(a), Some(b)) => Real::enclosing(a.0.min(b.0), a.1.max(b.1)),
            _ => Real::UNDECIDED,
        }
    }

    /// Rounds the ends outward, unless they are one number that is small enough to keep.
    pub(crate) fn enclosing(mut lo: Fraction, hi: Fraction) -> Real {
        if lo == hi && lo.shrink_to_fit() {
            return Real(Value::Exact(lo));
        }
        Real::enclosed(lo.rounded(Side::Lower), hi.rounded(Side::Upper))
    }

    /// Takes ends that are already rounded.
    fn enclosed(lo: Fraction, hi: Fraction) -> Real {
        let same = lo.exponent == hi.exponent && lo.numerator == hi.numerator;
        Real(if same { Value::Exact(lo) } else { Value::Enclosed(Box::new([lo, hi])) })
    }

    /// The bounds of a value that is known to be finite.
    pub(crate) fn ends(&self) -> Option<(&Fraction, &Fraction)> {
        match &self.0 {
            Value::Exact(value) => Some((value, value)),
            Value::Enclosed(ends) => Some((&ends[0], &ends[1])),
            _ => None,
        }
    }

    pub fn is_nan(&self) -> bool {
        matches!(self.0, Value::NaN)
    }

    pub fn is_infinite(&self) -> bool {
        matches!(self.0, Value::Infinite { .. })
    }

    /// Whether this is known to be a real number.
    pub fn is_finite(&self) -> bool {
        self.ends().is_some()
    }

    /// Whether nothing at all is known, not even that this is a number.
    pub fn is_undecided(&self) -> bool {
        matches!(self.0, Value::Undecided)
    }

    pub fn is_exact(&self) -> bool {
        matches!(self.0, Value::Exact(_))
    }

    pub fn exact(&self) -> Option<Rational> {
        self.ends().filter(|_| self.is_exact()).map(|(value, _)| value.to_rational())
    }

    pub fn compare(&self, other: &Real) -> Comparison {
        let order = match (&self.0, &other.0) {
            (Value::NaN, _) | (_, Value::NaN) => return Comparison::Unordered,
            (Value::Undecided, _) | (_, Value::Undecided) => return Comparison::Undecided,
            (Value::Exact(a), Value::Exact(b)) => a.cmp(b),
            _ => match (self.ends(), other.ends()) {
                (Some(a), Some(b)) if a.1 < b.0 => Ordering::Less,
                (Some(a), Some(b)) if a.0 > b.1 => Ordering::Greater,
                (Some(_), Some(_)) => return Comparison::Undecided,
                _ => self.infinite_sign().cmp(&other.infinite_sign()),
            },
        };
        match order {
            Ordering::Less => Comparison::Less,
            Ordering::Equal => Comparison::Equal,
            Ordering::Greater => Comparison::Greater,
        }
    }

    /// The comparison with zero.
    pub fn sign(&self) -> Comparison {
        self.compare(&Real::ZERO)
    }

    fn infinite_sign(&self) -> i8 {
        match self.0 {
            Value::Infinite { negative: true } => -1,
            Value::Infinite { negative: false } => 1,
            _ => 0,
        }
    }

    /// Encloses the value. An infinity gives all beyond the largest double; NaN and undecided give everything.
    pub fn interval(&self) -> Interval {
        let end = |end: &Fraction, rounding| end.to_parts().round(Format::Double, rounding).to_f64(rounding);
        match self.ends() {
            Some((lo, hi)) => Interval { lo: end(lo, Rounding::Down), hi: end(hi, Rounding::Up) },
            None => Interval::point(self.to_f64()),
        }
    }

    /// The value, or the middle of its enclosure. An unbounded one has none, unless all of it overflows every format.
    fn estimate(&self) -> Option<Fraction> {
        let (lo, hi) = self.ends()?;
        if lo.is_unbounded() || hi.is_unbounded() {
            let nearer = if lo.is_unbounded() { hi } else { lo };
            let overflows = lo.is_negative() == hi.is_negative() && nearer.scale() > Format::Quad.max_exponent().into();
            return overflows.then(|| nearer.clone());
        }
        Some(if self.is_exact() { lo.clone() } else { lo.add_bound(hi, Side::Lower).mul(&Fraction::pow2(false, -1)) })
    }

    /// Rounds the value, or the middle of its enclosure. Undecided gives NaN. For a bound, use [`Real::interval`].
    pub fn to_float(&self, format: Format, rounding: Rounding) -> Float {
        match self.0 {
            Value::Infinite { negative } => Float::infinity(format, negative),
            _ => self.estimate().map_or(Float::nan(format), |value| value.to_parts().round(format, rounding)),
        }
    }

    /// The nearest double, in the sense of [`Real::to_float`].
    pub fn to_f64(&self) -> f64 {
        self.to_float(Format::Double, Rounding::NearestEven).to_f64(Rounding::NearestEven)
    }

    /// The value without its fraction, if that is decided and is an `i128`.
    pub fn to_int(&self) -> Option<i128> {
        match self.round(Rounding::TowardZero).0 {
            Value::Exact(whole) if whole.scale() < 128 => (whole.numerator << whole.exponent as usize).try_into().ok(),
            _ => None,
        }
    }

    /// The value, or the middle of its enclosure, to at most `digits` significant digits.
    pub fn decimal(&self, digits: usize) -> String {
        match self.estimate() {
            Some(value) => {
                let (near_one, places) = value.without_power_of_ten();
                decimal::rounded_times_ten_to(&near_one.to_rational(), places, digits)
            }
            None if self.is_nan() || self.is_infinite() => Float::from(self.to_f64()).to_string(),
            None => "undecided".into(),
        }
    }
}

impl From<Fraction> for Real {
    fn from(mut value: Fraction) -> Real {
        match value.shrink_to_fit() {
            true => Real(Value::Exact(value)),
            false => Real::enclosed(value.clone().rounded(Side::Lower), value.rounded(Side::Upper)),
        }
    }
}

impl From<Rational> for Real {
    fn from(value: Rational) -> Real {
        Real(Value::Exact(value.into()))
    }
}

impl From<&Rational> for Real {
    fn from(value: &Rational) -> Real {
        value.clone().into()
    }
}

impl From<Float> for Real {
    fn from(value: Float) -> Real {
        match value.parts() {
            Some(parts) => Real(Value::Exact(Fraction::dyadic(parts.signed_significand(), parts.exponent))),
            None if value.is_nan() => Real::NAN,
            None => Real::infinity(value.is_negative()),
        }
    }
}

impl From<i128> for Real {
    fn from(value: i128) -> Real {
        Real(Value::Exact(Fraction::dyadic(value.into(), 0)))
    }
}
