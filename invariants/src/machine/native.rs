//! The commonest operations on ranges, on the host's own `float` and `double`. They give what the general rules give.

use std::ops::{Add, Div, Mul, Sub};

use fprec_model::{Op, Type};
use fprec_numerics::{Environment, Format, Interval};

use super::{Operation, Range};

trait Native: Copy + Into<f64> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> {
    const INFINITE_KEY: i128;
    fn from_key(key: i128) -> Self;
    fn key(self) -> i64;
}

/// A negative number's key is its bits with all but the sign flipped, and the other way round.
macro_rules! native {
    ($float:ty, $int:ty) => {
        impl Native for $float {
            const INFINITE_KEY: i128 = <$float>::INFINITY.to_bits() as i128;

            #[inline]
            fn from_key(key: i128) -> Self {
                let key = key as $int;
                Self::from_bits((if key < 0 { key ^ <$int>::MAX } else { key }).cast_unsigned())
            }

            #[inline]
            fn key(self) -> i64 {
                let bits = self.to_bits().cast_signed();
                (if bits < 0 { bits ^ <$int>::MAX } else { bits }).into()
            }
        }
    };
}

native!(f32, i32);
native!(f64, i64);

/// `None` unless the range has numbers, and all are finite.
#[inline]
fn finite_ends<T: Native>(range: &Range) -> Option<[T; 2]> {
    let is_finite = !T::INFINITE_KEY < range.lo && range.lo <= range.hi && range.hi < T::INFINITE_KEY;
    is_finite.then(|| [range.lo, range.hi].map(T::from_key))
}

/// With one operand fixed, the rounded result is monotone in the other, signed zeros included. So the corners bound it.
#[inline]
fn corners<T: Native>(op: Op, a: &Range, b: &Range) -> Option<Range> {
    let ([a_lo, a_hi], [b_lo, b_hi]) = (finite_ends::<T>(a)?, finite_ends::<T>(b)?);
    let results = match op {
        Op::Add => [a_lo + b_lo, a_lo + b_lo, a_hi + b_hi, a_hi + b_hi],
        Op::Sub => [a_lo - b_hi, a_lo - b_hi, a_hi - b_lo, a_hi - b_lo],
        Op::Mul => [a_lo * b_lo, a_lo * b_hi, a_hi * b_lo, a_hi * b_hi],
        Op::Div if b.lo > 0 || b.hi < -1 => [a_lo / b_lo, a_lo / b_hi, a_hi / b_lo, a_hi / b_hi],
        _ => return None,
    };
    let [p, q, r, s] = results.map(T::key);
    let (lo, hi) = (p.min(q).min(r.min(s)), p.max(q).max(r.max(s)));
    Some(Range::new(a.ty, lo.into(), hi.into()).with_nan(a.nan || b.nan))
}

impl Operation {
    /// For arithmetic on two finite operands, in the default environment.
    #[inline]
    pub(super) fn natively(&self, a: &Range, b: &Range) -> Option<Range> {
        match self.ty {
            _ if self.twins || a.ty != self.ty || self.environment != Environment::default() => None,
            Type::Float(Format::Single) => corners::<f32>(self.op, a, b),
            Type::Float(Format::Double) => corners::<f64>(self.op, a, b),
            _ => None,
        }
    }
}

impl Range {
    #[inline]
    pub(super) fn native_interval(&self) -> Option<Interval> {
        let [lo, hi] = match self.ty {
            Type::Float(Format::Single) => finite_ends::<f32>(self)?.map(f64::from),
            Type::Float(Format::Double) => finite_ends::<f64>(self)?,
            _ => return None,
        };
        Some(Interval::new(lo, hi))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_general_rules_give_the_same() {
        let mut compared = 0;
        for ty in [Format::Single, Format::Double].map(Type::Float) {
            let (infinity, normal) = (Range::top(ty).infinity(), Range::top(ty).smallest_normal());
            let magnitudes = [0, 1, normal, infinity / 2 - normal / 2, infinity / 2 + 12345, infinity - 1, infinity];
            let keys: Vec<_> = magnitudes.into_iter().flat_map(|key| [key, !key]).collect();
            let ranges =
                keys.iter().flat_map(|&lo| keys.iter().map(move |&hi| Range::new(ty, lo, hi).with_nan(hi == 1)));
            let ranges: Vec<_> = ranges.filter(Range::has_number).collect();
            for op in [Op::Add, Op::Sub, Op::Mul, Op::Div] {
                let environment = Environment::default();
                let operation = Operation { op, ty, environment, libm_ulps: None, twins: false, fault: None };
                for (a, b) in ranges.iter().flat_map(|a| ranges.iter().map(move |b| (*a, *b))) {
                    let Some(result) = operation.natively(&a, &b) else { continue };
                    assert_eq!(result, operation.on_floats(&[a, b]), "{op:?} {a:?} {b:?}");
                    compared += 1;
                }
            }
        }
        assert!(compared > 30_000, "{compared}");
    }
}
