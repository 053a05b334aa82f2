//! One input as a line of integer keys. Unlike an [`Axis`], it tells the two zeros apart and has a NaN at each end.

use fprec_invariants::machine::Range;
use fprec_model::graph::{Graph, NodeId};
use fprec_model::{Type, Value};
use fprec_numerics::{Float, Rounding};

use crate::Axis;

#[derive(Clone, Copy, Debug)]
pub struct Coordinate {
    axis: Axis,
    pub lo: i128,
    pub hi: i128,
    /// The key of +Inf, or beyond every key for an integer.
    infinity: i128,
}

impl Coordinate {
    pub fn new(axis: &Axis) -> Self {
        let Type::Float(format) = axis.ty else {
            return Self { axis: *axis, lo: axis.lo, hi: axis.hi, infinity: i128::MAX };
        };
        let infinity = Float::infinity(format, false).ordinal();
        let lo = if axis.hi > infinity { !axis.hi } else { axis.lo - i128::from(axis.lo <= 0) };
        Self { axis: *axis, lo, hi: axis.hi - i128::from(axis.hi < 0), infinity }
    }

    pub fn axis(&self) -> &Axis {
        &self.axis
    }

    /// Keeps the keys from `lo` to `hi`, unless that leaves none.
    pub fn narrow(&mut self, lo: i128, hi: i128) {
        if lo.max(self.lo) <= hi.min(self.hi) {
            (self.lo, self.hi) = (lo.max(self.lo), hi.min(self.hi));
            let [lo, hi] = [self.lo, self.hi].map(|key| self.value(key).position());
            let finite = [self.axis.finite.0, self.axis.finite.1].map(|end| end.clamp(lo, hi));
            self.axis = Axis { lo, hi, finite: finite.into(), ..self.axis };
        }
    }

    #[inline]
    pub fn value(&self, key: i128) -> Value {
        match self.axis.ty {
            Type::Float(format) if key > self.infinity => Value::Float(Float::nan(format)),
            Type::Float(format) if !key > self.infinity => Value::Float(Float::nan(format).neg()),
            ty => Range::new(ty, key, key).value(key),
        }
    }

    #[inline]
    pub fn clamp(&self, key: i128) -> i128 {
        key.clamp(self.lo, self.hi)
    }

    /// `key` moved by `steps`, but never on to a NaN.
    #[inline]
    pub fn moved(&self, key: i128, steps: i128) -> i128 {
        self.clamp(key.saturating_add(steps).clamp(!self.infinity, self.infinity))
    }

    pub fn number(&self, key: i128) -> f64 {
        number(self.value(key))
    }

    pub fn nearest(&self, number: f64) -> i128 {
        self.at(self.axis.nearest(number))
    }

    /// The least finite value, or the greatest.
    pub fn end(&self, upper: bool) -> i128 {
        self.at(if upper { self.axis.finite.1 } else { self.axis.finite.0 })
    }

    pub fn along(&self, share: f64) -> i128 {
        self.at(self.axis.along(share))
    }

    fn at(&self, position: i128) -> i128 {
        self.clamp(position - i128::from(position < 0 && matches!(self.axis.ty, Type::Float(_))))
    }

    /// The number of bits in the longest move.
    pub fn bits(&self) -> u32 {
        (128 - self.hi.abs_diff(self.lo).leading_zeros()).min(125)
    }

    /// A move of any size, small ones as likely as large.
    pub fn step(&self, random: &mut fastrand::Rng) -> i128 {
        let least = 1 << random.u32(0..self.bits().max(1));
        random.i128(least..2 * least)
    }

    /// Often a value at which code goes wrong.
    pub fn pick(&self, constants: &Constants, random: &mut fastrand::Rng) -> i128 {
        let key = match (random.u8(0..16), self.axis.ty) {
            (0..=3, _) => self.nearest(constants.pick(random)),
            (4, _) => self.nearest(random.i32(-4..=16).into()),
            (5, Type::Float(format)) => {
                let normal = Float::smallest_normal(format, false).ordinal();
                let magnitude = [0, 1, normal, random.i128(0..normal), self.infinity, self.infinity + 1];
                let magnitude = magnitude[random.usize(..magnitude.len())];
                return self.clamp(if random.bool() { magnitude } else { !magnitude });
            }
            (6, Type::Float(_)) => self.nearest(f64::from(random.i32(-8..8)) * 2f64.powi(random.i32(-70..70))),
            (5 | 6, _) => self.clamp(random.i128(-1..=1) << random.u32(0..=self.bits())),
            _ => self.at(self.axis.pick(random)),
        };
        if random.u8(0..4) == 0 { self.moved(key, random.i128(-2..=2)) } else { key }
    }
}

pub fn number(value: Value) -> f64 {
    value.float().map_or_else(|| value.position() as f64, |x| x.to_f64(Rounding::NearestEven))
}

/// The numbers that a program mentions.
#[derive(Default)]
pub struct Constants(Vec<f64>);

impl Constants {
    pub fn new(values: impl Iterator<Item = Value>) -> Self {
        let mut numbers: Vec<f64> = values.map(number).filter(|number| number.is_finite()).chain([0.0, 1.0]).collect();
        numbers.sort_by(f64::total_cmp);
        numbers.dedup();
        Self(numbers)
    }

    pub fn of_slice(graph: &Graph, slice: &[NodeId]) -> Self {
        Self::new(slice.iter().filter_map(|&id| graph.literal(id)).map(|literal| literal.value))
    }

    fn pick(&self, random: &mut fastrand::Rng) -> f64 {
        let [a, b] = [(); 2].map(|()| self.0[random.usize(..self.0.len())]);
        match random.u8(0..12) {
            0 | 1 => -a,
            2 => [a + b, a - b, a * b, a / b][random.usize(..4)],
            _ => a,
        }
    }
}
