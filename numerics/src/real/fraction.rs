//! Rationals with a separate binary exponent, and outward rounding for the ends of enclosures.
//!
//! Floats are dyadic, so most values have denominator 1 and need no gcd, however large their exponent.

use std::cell::Cell;
use std::cmp::Ordering;

use dashu_int::UBig;
use dashu_int::ops::{BitTest, Gcd, NthRoot, UnsignedAbs};

use crate::float::Parts;
use crate::rational::{dyadic, round_quotient};
use crate::{BigInt, Rational, Rounding};

/// Bits kept in the ends of an enclosure.
pub(crate) const PRECISION: i64 = 256;
/// The size up to which results stay exact: room for the sum of any two doubles.
const EXACT_BITS: usize = 2304;
thread_local! {
    /// The bits that + − × ÷ keep. Two such numbers still add exactly.
    pub(super) static KEPT: Cell<i64> = const { Cell::new(PRECISION) };
}
pub(super) const MOST_KEPT: i64 = 1100;
/// Magnitudes stay within 2^±this, which keeps conversions to rationals and decimals affordable.
pub(crate) const MAX_SCALE: i64 = 1 << 20;
/// The exponent that marks an unbounded end. It compares correctly without special care.
const UNBOUNDED: i64 = 1 << 40;

/// `numerator` / `denominator` × 2^`exponent`. Both integers are odd, zero aside, but may share a factor.
#[derive(Clone, Debug)]
pub(crate) struct Fraction {
    pub numerator: BigInt,
    denominator: UBig,
    pub exponent: i64,
}

/// The end of an enclosure that a value is rounded for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Lower,
    Upper,
}

impl Side {
    fn is_away_from_zero(self, negative: bool) -> bool {
        negative == (self == Side::Lower)
    }
}

impl Fraction {
    pub const ZERO: Fraction = Fraction { numerator: BigInt::ZERO, denominator: UBig::ONE, exponent: 0 };

    fn new(numerator: BigInt, denominator: UBig, exponent: i64) -> Fraction {
        match numerator.trailing_zeros() {
            None => Fraction::ZERO,
            Some(0) => Fraction { numerator, denominator, exponent },
            Some(zeros) => Fraction { numerator: numerator >> zeros, denominator, exponent: exponent + zeros as i64 },
        }
    }

    pub fn dyadic(significand: BigInt, exponent: i64) -> Fraction {
        Fraction::new(significand, UBig::ONE, exponent)
    }

    pub fn pow2(negative: bool, exponent: i64) -> Fraction {
        Fraction::dyadic(if negative { BigInt::NEG_ONE } else { BigInt::ONE }, exponent)
    }

    pub fn unbounded(negative: bool) -> Fraction {
        Fraction::pow2(negative, UNBOUNDED)
    }

    pub fn is_unbounded(&self) -> bool {
        self.exponent == UNBOUNDED
    }

    pub fn is_zero(&self) -> bool {
        self.numerator.is_zero()
    }

    pub fn is_negative(&self) -> bool {
        self.numerator.sign() == dashu_int::Sign::Negative
    }

    pub fn is_positive(&self) -> bool {
        !self.is_negative() && !self.is_zero()
    }

    /// A nonzero magnitude lies strictly between 2^(scale - 1) and 2^(scale + 1); a dyadic one is at least 2^scale.
    pub fn scale(&self) -> i64 {
        self.numerator.bit_len() as i64 - self.denominator.bit_len() as i64 + self.exponent
    }

    fn size(&self) -> usize {
        self.numerator.bit_len() + self.denominator.bit_len()
    }

    pub fn neg(&self) -> Fraction {
        Fraction { numerator: -&self.numerator, denominator: self.denominator.clone(), exponent: self.exponent }
    }

    /// The exact sum, unless the magnitudes are too far apart to write it down.
    pub fn add(&self, other: &Fraction) -> Option<Fraction> {
        if self.is_zero() || other.is_zero() {
            return Some(if self.is_zero() { other } else { self }.clone());
        }
        if self.scale().abs_diff(other.scale()) > EXACT_BITS as u64 {
            return None;
        }
        let (coarse, fine) = if self.exponent >= other.exponent { (self, other) } else { (other, self) };
        let aligned = &coarse.numerator << (coarse.exponent - fine.exponent) as usize;
        if coarse.denominator == fine.denominator {
            return Some(Fraction::new(aligned + &fine.numerator, fine.denominator.clone(), fine.exponent));
        }
        let common = (&coarse.denominator).gcd(&fine.denominator);
        let (for_coarse, for_fine) = (&fine.denominator / &common, &coarse.denominator / &common);
        let numerator = aligned * for_coarse + &fine.numerator * &for_fine;
        Some(Fraction::new(numerator, &fine.denominator * for_fine, fine.exponent))
    }

    pub fn mul(&self, other: &Fraction) -> Fraction {
        let denominator = &self.denominator * &other.denominator;
        Fraction::new(&self.numerator * &other.numerator, denominator, self.exponent + other.exponent)
    }

    /// The reciprocal of a nonzero value. That of an unbounded end is zero.
    pub fn recip(&self) -> Fraction {
        if self.is_unbounded() {
            return Fraction::ZERO;
        }
        let numerator = BigInt::from_parts(self.numerator.sign(), self.denominator.clone());
        Fraction { numerator, denominator: (&self.numerator).unsigned_abs(), exponent: -self.exponent }
    }

    /// Brackets the `degree`th root of a nonnegative value. The two are equal when the root is rational.
    pub fn root(&self, degree: usize) -> (Fraction, Fraction) {
        if self.is_unbounded() {
            return (self.clone(), self.clone());
        }
        // The root of n / d is the root of n × d^(degree - 1), over d.
        let radicand = (&self.numerator).unsigned_abs() * self.denominator.pow(degree - 1);
        let missing = (PRECISION * degree as i64 - radicand.bit_len() as i64).max(0);
        let exponent = (self.exponent - missing).div_euclid(degree as i64);
        let radicand = radicand << (self.exponent - exponent * degree as i64) as usize;
        let below = NthRoot::nth_root(&radicand, degree);
        let above = &below + u8::from(below.pow(degree) != radicand);
        let fraction = |root: UBig| Fraction::new(root.into(), self.denominator.clone(), exponent);
        (fraction(below), fraction(above))
    }

    pub fn to_integral(&self, rounding: Rounding) -> Fraction {
        if self.exponent >= 0 && self.denominator.is_one() {
            return self.clone();
        }
        // Everything below a half rounds alike, so a tiny value need not be shifted all the way.
        let exponent = self.exponent + (-3 - self.scale()).max(0);
        let numerator = &self.numerator << exponent.max(0) as usize;
        Fraction::dyadic(round_quotient(&numerator, &(&self.denominator << (-exponent).max(0) as usize), rounding), 0)
    }

    /// Whether the value is small enough to keep exact, cancelling common factors if that makes it so.
    pub fn shrink_to_fit(&mut self) -> bool {
        if self.scale().abs() > MAX_SCALE || self.size() > 2 * EXACT_BITS {
            return false;
        }
        if self.size() <= EXACT_BITS {
            return true;
        }
        let common = (&self.numerator).gcd(&self.denominator);
        self.numerator /= &common;
        self.denominator /= common;
        // Demanding real headroom keeps a value near the limit from paying for a gcd at every step.
        self.size() <= EXACT_BITS * 3 / 4
    }

    /// A dyadic bound of about [`KEPT`] bits, saturating outside 2^±[`MAX_SCALE`].
    pub fn rounded(self, side: Side) -> Fraction {
        let (negative, scale) = (self.is_negative(), self.scale());
        if self.is_zero() {
            return self;
        }
        if scale.abs() > MAX_SCALE {
            return match (scale > 0, side.is_away_from_zero(negative)) {
                (true, true) => Fraction::unbounded(negative),
                (true, false) => Fraction::pow2(negative, MAX_SCALE),
                (false, true) => Fraction::pow2(negative, -MAX_SCALE),
                (false, false) => Fraction::ZERO,
            };
        }
        let excess = scale - self.exponent - KEPT.get();
        let kept = match self.denominator.is_one() {
            true if excess <= 0 => return self,
            // The shift floors, and always drops something since the numerator is odd.
            true => (self.numerator >> excess as usize) + u8::from(side == Side::Upper),
            false => round_quotient(
                &(self.numerator << (-excess).max(0) as usize),
                &(self.denominator << excess.max(0) as usize),
                if side == Side::Upper { Rounding::Up } else { Rounding::Down },
            ),
        };
        Fraction::dyadic(kept, self.exponent + excess)
    }

    /// A bound on the sum of two ends on the same side.
    pub fn add_bound(&self, other: &Fraction, side: Side) -> Fraction {
        let (large, small) = if self.scale() >= other.scale() { (self, other) } else { (other, self) };
        if large.is_unbounded() {
            return large.clone();
        }
        // When the exact sum is refused, `small` is below the last place of `large`: count it as that much, or nothing.
        let sum = self.add(other).or_else(|| match side.is_away_from_zero(small.is_negative()) {
            true => large.add(&Fraction::pow2(small.is_negative(), large.scale() - KEPT.get())),
            false => Some(large.clone()),
        });
        sum.expect("the magnitudes are close").rounded(side)
    }

    /// A bound on the product of two ends. An unbounded factor leaves any nonzero product far enough out to saturate.
    pub fn mul_bound(&self, other: &Fraction, side: Side) -> Fraction {
        self.mul(other).rounded(side)
    }

    pub fn to_parts(&self) -> Parts {
        Parts::quotient(&self.numerator, &self.denominator, self.exponent)
    }

    /// A value and a count of places such that this is about the value × 10^places. It is exact unless the magnitude is
    /// beyond every format's, where exact digits would take milliseconds each.
    pub fn without_power_of_ten(self) -> (Fraction, i64) {
        const EXACT_SCALE: i64 = 1 << 15;
        if self.is_zero() || self.scale().abs() < EXACT_SCALE {
            return (self, 0);
        }
        let places = (self.scale() as f64 * std::f64::consts::LOG10_2) as i64;
        // Powers of five, since a power of ten could pass the largest magnitude.
        let (five, count) = (Fraction::dyadic(5.into(), 0), places.unsigned_abs());
        let power = (0..=count.ilog2()).rev().fold(Fraction::pow2(false, 0), |power, bit| {
            let square = power.mul_bound(&power, Side::Lower);
            if count >> bit & 1 == 1 { square.mul(&five) } else { square }
        });
        (self.mul(&if places < 0 { power } else { power.recip() }).mul(&Fraction::pow2(false, -places)), places)
    }

    pub fn to_rational(&self) -> Rational {
        let scaled = dyadic(self.numerator.clone(), self.exponent);
        if self.denominator.is_one() { scaled } else { scaled / &self.denominator }
    }
}

impl From<Rational> for Fraction {
    fn from(value: Rational) -> Fraction {
        let (numerator, denominator) = value.into_parts();
        let zeros = denominator.trailing_zeros().unwrap_or(0);
        Fraction::new(numerator, denominator >> zeros, -(zeros as i64))
    }
}

impl Ord for Fraction {
    fn cmp(&self, other: &Fraction) -> Ordering {
        let sign = |x: &Fraction| i8::from(x.is_positive()) - i8::from(x.is_negative());
        if sign(self) != sign(other) || self.is_zero() {
            return sign(self).cmp(&sign(other));
        }
        let gap = self.scale() - other.scale();
        if gap.abs() > 1 {
            return (gap * i64::from(sign(self))).cmp(&0);
        }
        let unit = self.exponent.min(other.exponent);
        let cross = |x: &Fraction, y: &Fraction| (&x.numerator * &y.denominator) << (x.exponent - unit) as usize;
        cross(self, other).cmp(&cross(other, self))
    }
}

impl PartialOrd for Fraction {
    fn partial_cmp(&self, other: &Fraction) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Fraction {
    fn eq(&self, other: &Fraction) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Fraction {}
