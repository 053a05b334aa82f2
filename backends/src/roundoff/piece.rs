//! One piece of a partition of the runs: its inputs, the tests decided in it, its bounds, and how to halve it.

use fprec_invariants::roundoff::{Enclosure, Range, Restriction, Slot, ulp};
use fprec_model::Type;
use fprec_model::graph::ReadId;
use fprec_numerics::directed::{div_up, mul_up};
use fprec_numerics::{Float, Format, Interval, Rounding};

/// A range that spans more than this factor is halved by its count of floats, and not by its width.
const WIDE: f64 = 65536.0;

/// A range for each input.
pub type Region = Vec<(ReadId, Interval)>;

/// What is proved of a value. An error is infinite if either run may give an infinity or NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Figures {
    /// On the machine.
    pub range: Range,
    pub absolute: f64,
    pub relative: f64,
    /// In units of the last place of the ideal value; for an integer, in units of 1.
    pub ulps: f64,
}

impl Figures {
    pub const UNKNOWN: Self =
        Self { range: Range::ANY, absolute: f64::INFINITY, relative: f64::INFINITY, ulps: f64::INFINITY };

    pub fn of(value: &Enclosure, ty: Type, error: Interval) -> Self {
        if !value.is_finite() {
            return Self { range: value.machine, ..Self::UNKNOWN };
        }
        let (absolute, least) = (error.magnitude(), value.ideal.numbers.mignitude());
        let over = |unit: f64| if absolute == 0.0 { 0.0 } else { div_up(absolute, unit) };
        let relative = over(least).min(value.relative);
        let ulps = match ty {
            Type::Float(format) => over(ulp(format, least)).min(mul_up(relative, 2f64.powi(format.precision() as i32))),
            _ => absolute,
        };
        Self { range: value.machine, absolute, relative, ulps }
    }

    pub fn join(self, other: Self) -> Self {
        self.combined(other, self.range.join(other.range), f64::max)
    }

    pub fn meet(self, other: Self) -> Self {
        self.combined(other, self.range.meet(other.range), f64::min)
    }

    fn combined(self, other: Self, range: Range, pick: fn(f64, f64) -> f64) -> Self {
        let absolute = pick(self.absolute, other.absolute);
        Self { range, absolute, relative: pick(self.relative, other.relative), ulps: pick(self.ulps, other.ulps) }
    }
}

#[derive(Clone)]
pub(super) struct Piece {
    pub sides: Vec<Side>,
    pub restrictions: Vec<Restriction>,
    pub figures: Figures,
    pub fork: Option<Fork>,
    pub depth: u32,
}

/// The machine values of one input.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub range: Range,
    /// How much halving it is expected to help. It is learnt from the halvings that made the piece.
    pub promise: f32,
}

/// An undecided step that matters, whose values are whole numbers.
#[derive(Clone, Copy)]
pub(super) struct Fork {
    slot: Slot,
    values: Interval,
    may_part: bool,
}

impl Fork {
    pub fn new(slot: Slot, known: &Enclosure) -> Option<Self> {
        let values = known.machine.numbers.join(known.ideal.numbers);
        known.is_finite().then_some(Self { slot, values, may_part: !known.is_exact() })
    }

    /// They cover every run: the step is low or high, in each of the two meanings.
    pub fn cases(self) -> impl Iterator<Item = Restriction> {
        let Self { slot, values, may_part } = self;
        let last_low = values.midpoint().floor();
        let first_high = if last_low.abs() < 1e15 { last_low + 1.0 } else { last_low };
        let [low, high] = [Interval::new(values.lo, last_low), Interval::new(first_high, values.hi)].map(Range::from);
        let pairs = [(low, low), (high, high), (low, high), (high, low)].into_iter().take(if may_part { 4 } else { 2 });
        pairs.map(move |(machine, ideal)| Restriction { slot, machine, ideal })
    }
}

/// Two ranges that cover the input's values, or `None` if it has only one.
pub(super) fn halves(range: Range, ty: Type, whole: Interval) -> Option<[Range; 2]> {
    let Interval { lo, hi } = range.numbers;
    if range.nan && !range.numbers.is_empty() {
        return Some([range.numbers.into(), Range { numbers: Interval::EMPTY, nan: true }]);
    } else if lo >= hi || (lo >= f64::MAX || hi <= f64::MIN) {
        return None;
    } else if hi <= 0.0 {
        let mirrored = halves((-range.numbers).into(), ty, whole)?;
        return Some(mirrored.map(|half| (-half.numbers).into()));
    }
    let middle = split_point(lo, hi.min(f64::MAX), whole);
    let (below, above) = match ty {
        Type::Float(format) if Format::Double.holds(format) => {
            let below = Float::from_f64(format, middle.min(hi.next_down()), Rounding::Down);
            let [below, above] = [below, below.next_up()].map(|end| end.to_f64(Rounding::NearestEven));
            (below, above)
        }
        Type::Bool | Type::Int(_) if middle.abs() < 1e15 => (middle.floor(), middle.floor() + 1.0),
        _ if lo < middle && middle < hi => (middle, middle),
        _ => return None,
    };
    Some([Interval::new(lo, below).into(), Interval::new(above, hi).into()])
}

/// Near the middle, and a power of two where it can be, since errors change there. `hi` is positive.
fn split_point(lo: f64, hi: f64, whole: Interval) -> f64 {
    let binade = |x: f64| f64::from_bits(x.to_bits() & f64::INFINITY.to_bits());
    if lo < 0.0 {
        return 0.0;
    }
    let is_wide = lo * WIDE < hi && (hi * WIDE < whole.magnitude() || hi > WIDE * WIDE || lo > f64::MIN_POSITIVE);
    let middle = if is_wide { f64::from_bits(lo.to_bits().midpoint(hi.to_bits())) } else { lo.midpoint(hi) };
    let margin = if is_wide { 0.0 } else { (hi - lo) / 4.0 };
    [binade(middle), 2.0 * binade(middle)]
        .into_iter()
        .find(|&it| lo + margin < it && it < hi - margin)
        .unwrap_or(middle)
}
