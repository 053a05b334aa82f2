//! What is known of one step over a box: both of its values, and their difference.

use fprec_model::program::Literal;
use fprec_model::{Type, Value};
use fprec_numerics::Interval;
use fprec_numerics::directed::div_up;

use super::rounding::Digits;
use super::tape::number;
use super::{Constant, Range};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Enclosure {
    pub machine: Range,
    pub ideal: Range,
    /// Machine less ideal. If it is bounded, both are finite; except that zero also covers the same infinity or NaN.
    pub error: Interval,
    /// |error| is at most this times |ideal|.
    pub relative: f64,
    pub(super) digits: Digits,
}

/// A step's error is `local` plus each operand's error times its slope, for some members of these intervals.
#[derive(Clone, Copy, Debug)]
pub struct Linear {
    pub slopes: [Interval; 3],
    pub local: Interval,
    /// `local` is all of the error, as the operands' errors do not explain it: at a jump, say.
    pub is_opaque: bool,
    /// The machine's result less the exact one on the machine's operands.
    pub rounding: Interval,
}

impl Linear {
    pub(crate) const fn through(slopes: [Interval; 3]) -> Self {
        Self { slopes, local: Interval::ZERO, is_opaque: false, rounding: Interval::ZERO }
    }

    /// Passes on one operand's error.
    pub(crate) const fn scaling(operand: usize, slope: Interval) -> Self {
        let mut slopes = [Interval::ZERO; 3];
        slopes[operand] = slope;
        Self::through(slopes)
    }

    pub(crate) const fn source(local: Interval) -> Self {
        Self { local, ..Self::through([Interval::ZERO; 3]) }
    }

    pub(crate) const fn opaque(local: Interval) -> Self {
        Self { is_opaque: true, ..Self::source(local) }
    }
}

pub(super) const MINUS_ONE: Interval = Interval::point(-1.0);

/// Most slopes are 1.
#[inline]
pub(crate) fn times(slope: Interval, factor: Interval) -> Interval {
    match slope {
        Interval::ONE => factor,
        MINUS_ONE => -factor,
        _ => slope * factor,
    }
}

impl Enclosure {
    pub const ANY: Self = Self {
        machine: Range::ANY,
        ideal: Range::ANY,
        error: Interval::ALL,
        relative: f64::INFINITY,
        digits: Digits::ANY,
    };

    pub const NONE: Self =
        Self { machine: Range::NONE, ideal: Range::NONE, error: Interval::EMPTY, relative: 0.0, digits: Digits::ZERO };

    pub fn new(machine: Range, ideal: Range, error: Interval) -> Self {
        Self { machine, ideal, error, ..Self::ANY }
    }

    /// Both values lie in the interval.
    pub fn within(numbers: Interval) -> Self {
        Self { machine: numbers.into(), ideal: numbers.into(), ..Self::ANY }
    }

    pub(super) fn of_type(ty: Type) -> Self {
        Self { machine: Range::of_type(ty), ideal: Range::of_type(ty), ..Self::ANY }
    }

    pub(super) fn of_literal(literal: &Literal) -> Self {
        let machine = match literal.value {
            Value::Float(value) if value.is_nan() => Range { numbers: Interval::EMPTY, nan: true },
            value => number(value).into(),
        };
        let digits = Digits::of(literal.value);
        let exact = Self { machine, ideal: machine, error: Interval::ZERO, relative: 0.0, digits };
        let Some(written) = &literal.ideal else { return exact };
        let ideal = Range::from(Interval::from(written));
        if literal.ty == Type::Real {
            return Self { machine: ideal, ideal, digits: Digits::ANY, ..exact };
        }
        let stored = Constant::ideal(&Literal::exact(literal.ty, literal.value));
        let error = stored.map_or(Interval::ALL, |stored| Interval::from(&(stored - written)));
        Self { ideal, error, relative: div_up(error.magnitude(), ideal.numbers.mignitude()), ..exact }
    }

    #[inline]
    pub fn is_finite(&self) -> bool {
        self.machine.is_finite() && self.ideal.is_finite()
    }

    #[inline]
    pub fn is_exact(&self) -> bool {
        self.error == Interval::ZERO
    }

    /// Whether no run has such a value.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.machine.is_empty() || self.ideal.is_empty() || self.error.is_empty()
    }

    /// Whether each of the two runs has only one value here.
    pub fn is_decided(&self) -> bool {
        self.machine.numbers.is_point() && self.ideal.numbers.is_point()
    }

    /// Holds both values, and all between them.
    #[inline]
    pub(super) fn hull(&self) -> Interval {
        self.machine.numbers.join(self.ideal.numbers)
    }

    /// Encloses the error, from the two ranges alone.
    #[inline]
    pub(super) fn gap(machine: Range, ideal: Range) -> Interval {
        if machine.is_finite() && ideal.is_finite() { machine.numbers - ideal.numbers } else { Interval::ALL }
    }

    #[inline]
    pub fn meet(&self, other: &Self) -> Self {
        Self {
            machine: self.machine.meet(other.machine),
            ideal: self.ideal.meet(other.ideal),
            error: self.error.meet(other.error),
            relative: self.relative.min(other.relative),
            digits: self.digits.meet(other.digits),
        }
    }

    pub fn join(&self, other: &Self) -> Self {
        Self {
            machine: self.machine.join(other.machine),
            ideal: self.ideal.join(other.ideal),
            error: self.error.join(other.error),
            relative: self.relative.max(other.relative),
            digits: self.digits.join(other.digits),
        }
    }

    /// For a test: the outcomes that it can have together, on the machine and ideally.
    pub(crate) fn cases(&self) -> impl Iterator<Item = [bool; 2]> + use<> {
        let (machine, ideal, error) = (self.machine.numbers, self.ideal.numbers, self.error);
        [[true, true], [false, false], [true, false], [false, true]].into_iter().filter(move |&case| {
            let [on_machine, ideally] = case.map(f64::from);
            machine.contains(on_machine) && ideal.contains(ideally) && error.contains(on_machine - ideally)
        })
    }

    /// The machine takes this value, and the ideal run takes `other`.
    pub(super) fn against(&self, other: &Self, is_same: bool) -> Self {
        let error = Self::gap(self.machine, other.ideal);
        if is_same { *self } else { Self { ideal: other.ideal, error, relative: f64::INFINITY, ..*self } }
    }

    /// Lets each of the two values and their difference limit the others.
    pub(crate) fn reconciled(mut self) -> Self {
        if self.is_exact() {
            self.machine = self.machine.meet(self.ideal);
            self.ideal = self.machine;
        } else if self.is_finite() {
            self.machine.numbers = self.machine.numbers.meet(self.ideal.numbers + self.error);
            self.ideal.numbers = self.ideal.numbers.meet(self.machine.numbers - self.error);
            self.error = self.error.meet(self.machine.numbers - self.ideal.numbers);
        }
        self
    }
}
