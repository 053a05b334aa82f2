//! Scalar types, and the machine's values of them.

use std::cmp::Ordering;
use std::fmt;

use fprec_numerics::{Environment, Float, Format, Real};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// The result of a test. It is never in memory: C's `_Bool` is an 8-bit integer.
    Bool,
    Int(IntType),
    Float(Format),
    /// The arithmetic of ACSL clauses, which never rounds. It is never in memory or alive around a loop.
    Real,
    /// Only in a `Program`: no graph has a node of this type.
    Pointer,
}

/// An integer type of 1 to 127 bits, or 128 when signed, so that `i128` holds every value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntType {
    pub bits: u8,
    pub signed: bool,
}

impl IntType {
    pub const BYTE: Self = Self::unsigned(8);
    pub const INT: Self = Self::signed(32);
    /// Byte offsets and sizes, on every target.
    pub const OFFSET: Self = Self::signed(64);

    pub const fn signed(bits: u8) -> Self {
        Self { bits, signed: true }
    }

    pub const fn unsigned(bits: u8) -> Self {
        Self { bits, signed: false }
    }

    #[inline]
    pub const fn min(self) -> i128 {
        if self.signed { i128::MIN >> (128 - self.bits) } else { 0 }
    }

    #[inline]
    pub const fn max(self) -> i128 {
        i128::MAX >> (127 + self.signed as u8 - self.bits)
    }

    #[inline]
    pub const fn holds(self, value: i128) -> bool {
        self.min() <= value && value <= self.max()
    }

    /// The value of this type that is congruent to `value` modulo 2^bits.
    #[inline]
    pub const fn wrap(self, value: i128) -> i128 {
        let spare = 128 - self.bits;
        if self.signed { (value << spare) >> spare } else { ((value as u128) << spare >> spare) as i128 }
    }
}

/// A machine value. An integer is its mathematical value, inside its type's range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Bool(bool),
    Int(i128),
    Float(Float),
}

impl Value {
    #[inline]
    pub fn float(self) -> Option<Float> {
        if let Self::Float(value) = self { Some(value) } else { None }
    }

    /// A Boolean counts as 0 or 1.
    #[inline]
    pub fn int(self) -> Option<i128> {
        match self {
            Self::Bool(value) => Some(value.into()),
            Self::Int(value) => Some(value),
            Self::Float(_) => None,
        }
    }

    /// The number that it stands for. A Boolean counts as 0 or 1.
    pub fn real(self) -> Real {
        self.float().map_or_else(|| self.position().into(), Real::from)
    }

    /// C's comparison of two values of one type: `None` with a NaN.
    #[inline]
    pub fn compare(self, other: Self, environment: Environment) -> Option<Ordering> {
        match (self, other) {
            (Self::Float(a), Self::Float(b)) => a.compare(b, environment),
            _ => Some(self.int()?.cmp(&other.int()?)),
        }
    }

    /// The value's place in the order of its type; neighbours are one apart, and both zeros are at 0.
    pub fn position(self) -> i128 {
        match self {
            Self::Bool(truth) => truth.into(),
            Self::Int(value) => value,
            Self::Float(value) => value.ordinal(),
        }
    }

    /// Text that reads back to the same bits: floats are in hex.
    pub fn exact(self) -> String {
        match self {
            Self::Float(value) => value.hex(),
            other => other.to_string(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => u8::from(*value).fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Int(int) => write!(f, "{}int{}", if int.signed { "" } else { "u" }, int.bits),
            Self::Float(format) => format.fmt(f),
            Self::Real => f.write_str("real"),
            Self::Pointer => f.write_str("pointer"),
        }
    }
}
