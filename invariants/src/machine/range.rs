//! A set of machine values of one type, as an interval of integer *keys*.

use fprec_model::program::Input;
use fprec_model::{Type, Value};
use fprec_numerics::{Float, Format, Interval, Rounding};

use crate::Lattice;

/// The values whose keys lie from `lo` to `hi`, and every NaN if `nan`. A real is enclosed by doubles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub lo: i128,
    pub hi: i128,
    /// Of an integer's low 64 bits, in two's complement: those known to be clear, and those known to be set.
    pub zeros: u64,
    pub ones: u64,
    pub nan: bool,
    pub ty: Type,
}

/// A value's place in the order of its type. Neighbours are one apart, +0 is 0 and -0 is -1.
#[inline]
pub fn key(value: Value) -> i128 {
    match value {
        Value::Float(x) => x.ordinal() - i128::from(x.is_negative()),
        _ => value.position(),
    }
}

impl Range {
    pub const FALSE: Self = Self::new(Type::Bool, 0, 0);
    pub const TRUE: Self = Self::new(Type::Bool, 1, 1);

    #[inline]
    pub const fn new(ty: Type, lo: i128, hi: i128) -> Self {
        // One form for "no number", which every bound is true of.
        let (lo, hi) = if lo <= hi { (lo, hi) } else { (i128::MAX, i128::MIN) };
        Self { lo, hi, zeros: 0, ones: 0, nan: false, ty }
    }

    #[inline]
    pub const fn empty(ty: Type) -> Self {
        Self::new(ty, 1, 0)
    }

    #[inline]
    pub fn top(ty: Type) -> Self {
        match ty {
            Type::Int(int) => Self::new(ty, int.min(), int.max()),
            Type::Bool | Type::Pointer => Self::new(ty, 0, 1),
            Type::Float(_) | Type::Real => {
                let infinity = Self::empty(ty).infinity();
                Self::new(ty, !infinity, infinity).with_nan(true)
            }
        }
    }

    #[inline]
    pub fn point(ty: Type, value: Value) -> Self {
        match value {
            Value::Float(x) if x.is_nan() => Self::empty(ty).with_nan(true),
            _ => Self::new(ty, key(value), key(value)),
        }
    }

    #[inline]
    pub fn boolean(may_be_false: bool, may_be_true: bool) -> Self {
        Self::new(Type::Bool, (!may_be_false).into(), may_be_true.into())
    }

    pub fn of_input(input: &Input) -> Self {
        input.range.map_or(Self::top(input.ty), |(lo, hi)| Self::between(input.ty, key(lo), key(hi)))
    }

    /// The values of a float or a real that lie in the interval, or beside it where its ends do not fit the format.
    pub fn around(ty: Type, interval: Interval) -> Self {
        if interval.is_empty() {
            return Self::empty(ty);
        }
        let end = |x, rounding| key(Value::Float(Float::from_f64(Self::empty(ty).format(), x, rounding)));
        Self::between(ty, end(interval.lo, Rounding::Down), end(interval.hi, Rounding::Up))
    }

    /// For ends that are in order as numbers, which +0 and -0 are too.
    fn between(ty: Type, lo: i128, hi: i128) -> Self {
        Self { lo, hi, ..Self::empty(ty) }.with_both_zeros().within(i128::MIN, i128::MAX)
    }

    #[inline]
    pub fn format(&self) -> Format {
        if let Type::Float(format) = self.ty { format } else { Format::Double }
    }

    #[inline]
    pub fn is_float(&self) -> bool {
        matches!(self.ty, Type::Float(_) | Type::Real)
    }

    /// The key of +Inf. That of any -x is the complement of that of x.
    #[inline]
    pub fn infinity(&self) -> i128 {
        (2 * i128::from(self.format().max_exponent()) + 1) * self.smallest_normal()
    }

    #[inline]
    pub fn smallest_normal(&self) -> i128 {
        1 << (self.format().precision() - 1)
    }

    #[inline]
    pub fn float(&self, key: i128) -> Float {
        if key < 0 { Float::from_ordinal(self.format(), !key).neg() } else { Float::from_ordinal(self.format(), key) }
    }

    /// The value with this key.
    #[inline]
    pub fn value(&self, key: i128) -> Value {
        match self.ty {
            Type::Bool => Value::Bool(key != 0),
            Type::Int(_) => Value::Int(key),
            _ => Value::Float(self.float(key)),
        }
    }

    /// The least and the greatest value, unless there is only NaN or nothing.
    pub fn ends(&self) -> Option<(Value, Value)> {
        self.has_number().then(|| (self.value(self.lo), self.value(self.hi)))
    }

    /// Encloses the numbers. An infinity counts as every number beyond the largest double.
    pub fn interval(&self) -> Interval {
        if let Some(interval) = self.native_interval() {
            return interval;
        }
        match self.ends() {
            None => Interval::EMPTY,
            Some((Value::Float(lo), Value::Float(hi))) => {
                Interval::new(lo.to_f64(Rounding::Down).min(f64::MAX), hi.to_f64(Rounding::Up).max(f64::MIN))
            }
            Some(_) => Interval::from_ints(self.lo, self.hi),
        }
    }

    /// Whether it holds anything but NaN.
    #[inline]
    pub fn has_number(&self) -> bool {
        self.lo <= self.hi
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        !self.has_number() && !self.nan
    }

    /// Whether it is one number, or only NaN.
    #[inline]
    pub fn is_point(&self) -> bool {
        if self.nan { !self.has_number() } else { self.lo == self.hi }
    }

    /// For a Boolean, the only value that it can have.
    #[inline]
    pub fn truth(&self) -> Option<bool> {
        (self.lo == self.hi).then_some(self.lo != 0)
    }

    #[inline]
    pub fn holds_key(&self, key: i128) -> bool {
        self.lo <= key && key <= self.hi
    }

    pub fn contains(&self, value: Value) -> bool {
        !self.meet(&Self::point(self.ty, value)).is_empty()
    }

    #[inline]
    pub const fn with_nan(self, nan: bool) -> Self {
        Self { nan, ..self }
    }

    /// The numbers whose keys lie from `lo` to `hi`.
    #[inline]
    pub fn within(&self, lo: i128, hi: i128) -> Self {
        Self { zeros: self.zeros, ones: self.ones, ..Self::new(self.ty, self.lo.max(lo), self.hi.min(hi)) }
    }

    #[inline]
    pub fn finite(&self) -> Self {
        if self.is_float() { self.within(-self.infinity(), self.infinity() - 1) } else { *self }
    }

    #[inline]
    pub fn has_infinity(&self) -> bool {
        self.is_float() && (self.lo == !self.infinity() || self.hi == self.infinity())
    }

    /// The parts with the sign bit set and clear that hold a number.
    #[inline]
    pub fn by_sign(&self) -> impl Iterator<Item = Self> + Clone + use<> {
        [self.within(i128::MIN, -1), self.within(0, i128::MAX)].into_iter().filter(Self::has_number)
    }

    /// A float with its sign bit flipped, or an integer with all of its bits flipped.
    #[inline]
    pub fn flipped(&self) -> Self {
        Self { lo: !self.hi, hi: !self.lo, zeros: self.ones, ones: self.zeros, ..*self }
    }

    #[inline]
    pub fn with_both_zeros(self) -> Self {
        match self.is_float() {
            true => Self { lo: self.lo - i128::from(self.lo == 0), hi: self.hi + i128::from(self.hi == -1), ..self },
            false => self,
        }
    }

    #[inline]
    pub fn meet(&self, other: &Self) -> Self {
        let met = self.within(other.lo, other.hi).with_nan(self.nan && other.nan);
        match (self.zeros | other.zeros, self.ones | other.ones) {
            (0, 0) => met,
            (zeros, ones) => met.with_bits(zeros, ones),
        }
    }

    /// Known bits, those that the ends share included.
    pub fn bits(&self) -> (u64, u64) {
        let shared = !u128::MAX.unbounded_shr((self.lo ^ self.hi).leading_zeros()) as u64;
        (self.zeros | (shared & !self.lo as u64), self.ones | (shared & self.lo as u64))
    }

    /// Moves the ends inward to the nearest values that have the known lowest bits.
    pub fn with_bits(self, zeros: u64, ones: u64) -> Self {
        let low = !u128::MAX.unbounded_shl((zeros | ones).trailing_ones()) as i128;
        let lo = self.lo.saturating_add(i128::from(ones).wrapping_sub(self.lo) & low);
        let hi = self.hi.saturating_sub(self.hi.wrapping_sub(ones.into()) & low);
        let range = Self { zeros, ones, ..Self::new(self.ty, lo, hi) };
        let (zeros, ones) = range.bits();
        if range.has_number() && zeros & ones == 0 { range } else { Self::empty(self.ty) }
    }
}

impl Lattice for Range {
    #[inline]
    fn leq(&self, other: &Self) -> bool {
        let has_bits = || {
            let (zeros, ones) = self.bits();
            other.zeros & !zeros == 0 && other.ones & !ones == 0
        };
        (other.nan || !self.nan)
            && (!self.has_number()
                || (other.lo <= self.lo && self.hi <= other.hi && (other.zeros | other.ones == 0 || has_bits())))
    }

    #[inline]
    fn join(&self, other: &Self) -> Self {
        let (zeros, ones) = match self.ty {
            Type::Int(_) if self.is_empty() => return *other,
            Type::Int(_) if other.is_empty() => return *self,
            Type::Int(_) => (self.bits().0 & other.bits().0, self.bits().1 & other.bits().1),
            _ => (0, 0),
        };
        let (lo, hi) = (self.lo.min(other.lo), self.hi.max(other.hi));
        Self { lo, hi, zeros, ones, nan: self.nan || other.nan, ty: self.ty }
    }

    /// An end that moves goes out to zero or to a power of two, by ever longer strides.
    fn widen(&self, next: &Self, times: u32) -> Self {
        const PLAIN_JOINS: u32 = 3;
        const POWERS: u32 = 24;
        let top = Self::top(self.ty);
        if times < PLAIN_JOINS || !self.has_number() {
            return *next;
        }
        let raised = |end: i128| match times.saturating_sub(PLAIN_JOINS + POWERS / 2) {
            _ if end < 0 => -1,
            stride if stride > POWERS / 2 && end < top.finite().hi && self.is_float() => top.finite().hi,
            stride if stride > POWERS / 2 => i128::MAX,
            stride if self.is_float() => (end | (self.smallest_normal() - 1))
                .saturating_add(1 + (self.smallest_normal() << stride) - self.smallest_normal()),
            stride => i128::MAX >> end.leading_zeros().saturating_sub(1 + stride),
        };
        let lo = if next.lo < self.lo { !raised(!next.lo) } else { next.lo };
        let hi = if next.hi > self.hi { raised(next.hi) } else { next.hi };
        let (zeros, ones) = (self.zeros & next.zeros, self.ones & next.ones);
        Self { zeros, ones, ..top.within(lo, hi).with_nan(next.nan) }
    }
}
