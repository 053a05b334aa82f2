//! The values that a step can have in one meaning, and each operation on them before any rounding.

use fprec_model::{Class, IntType, Op, Type, Value};
use fprec_numerics::{Environment, Interval, MathFn, Rounding};

use super::rounding::power_of_two;

/// An unbounded end may be an infinity, and a zero may have either sign. A Boolean is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub numbers: Interval,
    pub nan: bool,
}

impl From<Interval> for Range {
    #[inline]
    fn from(numbers: Interval) -> Self {
        Self { numbers, nan: false }
    }
}

impl Range {
    pub const ANY: Self = Self { numbers: Interval::ALL, nan: true };
    pub const NONE: Self = Self { numbers: Interval::EMPTY, nan: false };
    pub const TRUE: Self = Self { numbers: Interval::ONE, nan: false };
    pub const FALSE: Self = Self { numbers: Interval::ZERO, nan: false };

    pub(super) fn of_type(ty: Type) -> Self {
        match ty {
            Type::Bool => Self::truth(true, true),
            Type::Int(int) => Interval::from_ints(int.min(), int.max()).into(),
            _ => Self::ANY,
        }
    }

    pub(super) fn of_truth(holds: bool) -> Self {
        Self::truth(holds, !holds)
    }

    fn truth(may_hold: bool, may_fail: bool) -> Self {
        Interval::new(f64::from(!may_fail), f64::from(may_hold)).into()
    }

    #[inline]
    pub fn is_finite(self) -> bool {
        !self.nan && self.numbers.is_bounded()
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        !self.nan && self.numbers.is_empty()
    }

    #[inline]
    pub fn meet(self, other: Self) -> Self {
        Self { numbers: self.numbers.meet(other.numbers), nan: self.nan && other.nan }
    }

    #[inline]
    pub fn join(self, other: Self) -> Self {
        Self { numbers: self.numbers.join(other.numbers), nan: self.nan || other.nan }
    }

    /// The exact result of an operation on floats or reals. `is_square` says that the first two operands are one value.
    #[inline]
    pub(super) fn arithmetic(op: Op, mode: Rounding, [a, b, c]: [Self; 3], is_square: bool) -> Self {
        let (x, y) = (a.numbers, b.numbers);
        let (numbers, invalid) = match op {
            Op::Add => (x + y, opposed_infinities(x, y)),
            Op::Sub => (x - y, opposed_infinities(x, -y)),
            Op::Mul if is_square => (x.square(), false),
            Op::Mul => (x * y, (!x.is_bounded() && y.contains(0.0)) || (!y.is_bounded() && x.contains(0.0))),
            Op::Div if y.contains(0.0) => (Interval::ALL, x.contains(0.0) || !(x.is_bounded() || y.is_bounded())),
            Op::Div => (x / y, !x.is_bounded() && !y.is_bounded()),
            Op::Neg => (-x, false),
            Op::Abs => (x.abs(), false),
            Op::Sqrt => (x.sqrt(), x.lo < 0.0),
            Op::Round(direction) => (x.round(direction.unwrap_or(mode)), false),
            Op::Convert => (x, false),
            _ => return Self::compound(op, [a, b, c], is_square),
        };
        Self { numbers, nan: invalid || a.nan || b.nan }
    }

    fn compound(op: Op, [a, b, c]: [Self; 3], is_square: bool) -> Self {
        let (x, y) = (a.numbers, b.numbers);
        let only_if = |holds: bool, numbers: Interval| if holds { numbers } else { Interval::EMPTY };
        match op {
            Op::Fma => {
                let product = Self::arithmetic(Op::Mul, Rounding::NearestEven, [a, b, b], is_square);
                Self::arithmetic(Op::Add, Rounding::NearestEven, [product, c, c], false)
            }
            Op::Min | Op::Max => {
                let both = if op == Op::Min { x.min(y) } else { x.max(y) };
                Self { numbers: both.join(only_if(a.nan, y)).join(only_if(b.nan, x)), nan: a.nan && b.nan }
            }
            Op::CopySign => {
                let numbers = only_if(b.nan || y.hi >= 0.0, x.abs()).join(only_if(b.nan || y.lo <= 0.0, -x.abs()));
                Self { numbers, nan: a.nan }
            }
            Op::Math(function) => Self::library(function, a, b),
            _ => Self::ANY,
        }
    }

    fn library(function: MathFn, a: Self, b: Self) -> Self {
        if function.arity() == 2 && !(a.is_finite() && b.is_finite()) {
            return Self::ANY;
        }
        let enclosure = function.enclose(&[a.numbers, b.numbers][..function.arity()]);
        let is_logarithm = matches!(function, MathFn::Log | MathFn::Log2 | MathFn::Log10 | MathFn::Log1p);
        let poles = match enclosure.may_hit_pole {
            true if is_logarithm => Interval::point(f64::NEG_INFINITY),
            true => Interval::ALL,
            false => Interval::EMPTY,
        };
        let at_infinity = !a.numbers.is_bounded() && function.at_infinity_is_invalid(0);
        Self { numbers: enclosure.range.join(poles), nan: a.nan || enclosure.may_be_invalid || at_infinity }
    }

    /// An operation that gives a Boolean. Values below `least_normal` may not be normal.
    pub(super) fn test(op: Op, a: Self, b: Self, least_normal: f64) -> Self {
        let (x, y) = (a.numbers, b.numbers);
        let (ordered, nan) = (!x.is_empty() && !y.is_empty(), a.nan || b.nan);
        let (meets, same) = (!x.meet(y).is_empty(), x.is_point() && x == y);
        match op {
            Op::Lt => Self::truth(ordered && x.lo < y.hi, nan || x.hi >= y.lo),
            Op::Le => Self::truth(ordered && x.lo <= y.hi, nan || x.hi > y.lo),
            Op::Eq => Self::truth(meets, nan || !same),
            Op::Xor => Self::truth(!same, meets),
            Op::And => x.min(y).into(),
            Op::Or => x.max(y).into(),
            Op::Not => (Interval::ONE - x).into(),
            Op::Convert => Self::truth(nan || x != Interval::ZERO, x.contains(0.0)),
            Op::Is(Class::Nan) => Self::truth(nan, ordered),
            Op::Is(Class::Infinite) => Self::truth(!x.is_bounded(), true),
            Op::Is(Class::Negative) => Self::truth(nan || x.lo <= 0.0, nan || x.hi >= 0.0),
            Op::Is(Class::Normal) => Self::truth(true, !a.is_finite() || x.mignitude() <= least_normal),
            _ => Self::truth(true, true),
        }
    }

    /// The result of integer arithmetic that wraps, if each operand has one value.
    pub(super) fn wrapped(op: Op, int: IntType, from: Type, operands: [Self; 2]) -> Option<Interval> {
        let wraps = matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Neg | Op::Convert) && matches!(from, Type::Int(_));
        let values = operands.map(|it| Value::Int(it.numbers.lo as i128));
        (wraps && operands.iter().all(|it| it.numbers.is_point() && it.numbers.magnitude() < 1e15))
            .then(|| super::tape::number(op.machine(Type::Int(int), &values[..op.arity()], Environment::default())))
    }

    /// The result of an operation that gives an integer, unless it may wrap, be undefined or be too hard to enclose.
    pub(super) fn integer(op: Op, int: IntType, a: Self, b: Self) -> Option<Interval> {
        let (x, y) = (a.numbers, b.numbers);
        let powers = || Interval::new(power_of_two(y.lo as i32), power_of_two(y.hi as i32));
        let scale = || (y.lo >= 0.0 && y.hi < int.bits.into()).then(powers);
        let result = match op {
            _ if a.nan => return None,
            Op::Add => x + y,
            Op::Sub => x - y,
            Op::Mul => x * y,
            Op::Neg => -x,
            Op::Convert => x.round(Rounding::TowardZero),
            Op::Div | Op::Rem if y.contains(0.0) => return None,
            Op::Div => (x / y).round(Rounding::TowardZero),
            Op::Shl => x * scale()?,
            Op::Shr => (x / scale()?).round(Rounding::Down),
            Op::Reinterpret => return None,
            _ if x.is_point() && y.is_point() => {
                let operands = [x.lo, y.lo].map(|whole| Value::Int(whole as i128));
                super::tape::number(op.machine(Type::Int(int), &operands[..op.arity()], Environment::default()))
            }
            Op::Rem => x.join(Interval::ZERO).meet(Interval::symmetric((y.abs() - Interval::ONE).hi)),
            Op::And if x.lo >= 0.0 || y.lo >= 0.0 => {
                let most = |mask: Interval| if mask.lo >= 0.0 { mask.hi } else { f64::INFINITY };
                Interval::new(0.0, most(x).min(most(y)))
            }
            Op::Or | Op::Xor if x.lo >= 0.0 && y.lo >= 0.0 => Interval::new(0.0, (x + y).hi),
            _ => return None,
        };
        let beyond = power_of_two(i32::from(int.bits) - i32::from(int.signed));
        (result.lo >= int.min() as f64 && result.hi < beyond).then_some(result)
    }
}

#[inline]
fn opposed_infinities(x: Interval, y: Interval) -> bool {
    (x.hi == f64::INFINITY && y.lo == f64::NEG_INFINITY) || (x.lo == f64::NEG_INFINITY && y.hi == f64::INFINITY)
}
