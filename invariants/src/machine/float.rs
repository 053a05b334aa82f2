//! Float results. Rounding is monotone, with -0 below +0, so the machine's own results at the corners of a box are the
//! exact bounds wherever the real operation is monotone.

use fprec_model::{Kind, Op, Type, Value};
use fprec_numerics::{Float, Interval, MathFn, Rounding};

use super::{Operation, Range, key};
use crate::Lattice;

impl Operation {
    /// As an operand is read.
    #[inline]
    pub(super) fn flushed(&self, a: &Range) -> Range {
        if !self.environment.flush_to_zero || !a.has_number() || !matches!(a.ty, Type::Float(_)) {
            return *a;
        }
        let [lo, hi] = [a.lo, a.hi].map(|end| key(Value::Float(a.float(end).flushed(self.environment))));
        Range { lo, hi, ..*a }
    }

    pub(super) fn on_floats(&self, operands: &[Range]) -> Range {
        let (a, b) = (&operands[0], &operands[operands.len().min(2) - 1]);
        let nan = operands.iter().any(|operand| operand.nan);
        let numbers = match self.op {
            Op::Neg => return a.flipped(),
            Op::Abs => return magnitudes(a),
            Op::CopySign => {
                let signed = [(b.hi >= 0, magnitudes(a)), (b.lo < 0, magnitudes(a).flipped())];
                return self.hull(signed.into_iter().filter(|(may, _)| *may || b.nan).map(|(_, part)| part));
            }
            Op::Min => return least(&self.flushed(a), &self.flushed(b)),
            Op::Max => return least(&self.flushed(a).flipped(), &self.flushed(b).flipped()).flipped(),
            Op::Math(function) => return self.library(function, &self.flushed(a), &self.flushed(b)),
            _ if !operands.iter().all(Range::has_number) => Range::empty(self.ty),
            Op::Add | Op::Sub | Op::Mul | Op::Div => self.arithmetic(&self.flushed(a), &self.flushed(b)),
            Op::Fma => self.fused(&self.flushed(a), &self.flushed(b), &operands[2]),
            Op::Sqrt => self.rising(&self.flushed(a).within(-1, i128::MAX)).with_nan(self.flushed(a).lo < -1),
            // A real is rounded without being flushed first.
            Op::Convert if a.ty == Type::Real => {
                let plain = Self { environment: self.environment.rounding.into(), ..*self };
                plain.rising(a).join(&self.flushed(&plain.rising(a)))
            }
            _ => self.rising(a),
        };
        numbers.with_nan(numbers.nan || nan)
    }

    fn hull(&self, parts: impl Iterator<Item = Range>) -> Range {
        parts.fold(Range::empty(self.ty), |all, part| all.join(&part))
    }

    fn rising(&self, a: &Range) -> Range {
        let Some((lo, hi)) = a.ends() else { return Range::empty(self.ty) };
        let [lo, hi] = [lo, hi].map(|end| key(self.op.machine(self.ty, &[end], self.environment)));
        Range::new(self.ty, lo, hi)
    }

    fn arithmetic(&self, a: &Range, b: &Range) -> Range {
        let has_zero = |range: &Range| range.within(-1, 0).has_number();

        let cancels = |b: &Range| [(a.hi, b.lo), (b.hi, a.lo)].contains(&(a.infinity(), !a.infinity()));
        match self.op {
            Op::Sub | Op::Div if self.twins => {
                let some = a.finite().within(i128::MIN, -2).join(&a.finite().within(1, i128::MAX));
                let sample = if self.op == Op::Sub { a.finite() } else { some };
                let one = Float::from_int(a.format(), 1, Rounding::NearestEven).ordinal();
                let result = if sample.has_number() { self.at(a, one, one) } else { Range::empty(self.ty) };
                result.with_nan(a.has_infinity() || (self.op == Op::Div && has_zero(a)))
            }
            Op::Add => self.diagonal(a, b, true).with_nan(cancels(b) && !self.twins),
            Op::Sub => self.diagonal(a, b, false).with_nan(cancels(&b.flipped())),
            _ if self.twins => self.hull(a.by_sign().map(|part| self.diagonal(&part, &part, true))).with_nan(false),
            _ => {
                let quadrant =
                    |a: Range, b: Range| self.diagonal(&a, &b, ((a.lo < 0) == (b.lo < 0)) == (self.op == Op::Mul));
                let numbers = self.hull(a.by_sign().flat_map(|a| b.by_sign().map(move |b| quadrant(a, b))));
                numbers.with_nan(match self.op {
                    Op::Mul => (has_zero(a) && b.has_infinity()) || (a.has_infinity() && has_zero(b)),
                    _ => (has_zero(a) && has_zero(b)) || (a.has_infinity() && b.has_infinity()),
                })
            }
        }
    }

    #[inline]
    fn at(&self, like: &Range, a: i128, b: i128) -> Range {
        let (a, b) = (like.float(a), like.float(b));
        let result = match self.op {
            Op::Add => a.add(b, self.environment),
            Op::Sub => a.sub(b, self.environment),
            Op::Mul => a.mul(b, self.environment),
            _ => a.div(b, self.environment),
        };
        Range::point(self.ty, Value::Float(result))
    }

    /// The hull of two opposite corners. Where one gives NaN, the nearest points along its two sides stand in.
    #[inline]
    fn diagonal(&self, a: &Range, b: &Range, together: bool) -> Range {
        let (first, last) = if together { (b.lo, b.hi) } else { (b.hi, b.lo) };
        let corner = |x: i128, y: i128| match self.at(a, x, y) {
            result if result.nan => self.at(a, self.inward(a, x), y).join(&self.at(a, x, self.inward(b, y))),
            result => result,
        };
        corner(a.lo, first).join(&corner(a.hi, last))
    }

    fn inward(&self, range: &Range, end: i128) -> i128 {
        let step = if self.environment.flush_to_zero && (-1..=0).contains(&end) { range.smallest_normal() } else { 1 };
        (if end == range.lo { end + step } else { end - step }).clamp(range.lo, range.hi)
    }

    fn fused(&self, a: &Range, b: &Range, c: &Range) -> Range {
        if [a, b, c].into_iter().any(Range::has_infinity) {
            return Range::top(self.ty);
        }
        let corner = |x: i128, y: i128, z: i128| {
            Range::point(self.ty, Value::Float(a.float(x).fma(a.float(y), a.float(z), self.environment)))
        };
        let quadrants = a.by_sign().flat_map(|a| b.by_sign().map(move |b| (a, b)));
        let quadrants = quadrants.filter(|(a, b)| !self.twins || (a.lo < 0) == (b.lo < 0));
        let ends = quadrants.flat_map(|(a, b)| [(a.lo, b.lo), (a.lo, b.hi), (a.hi, b.lo), (a.hi, b.hi)]);
        self.hull(ends.map(|(x, y)| corner(x, y, c.lo).join(&corner(x, y, c.hi))))
    }

    pub(super) fn on_reals(&self, operands: &[Range]) -> Range {
        let intervals = [0, 1, 2].map(|index| operands[index.min(operands.len() - 1)].interval());
        let [a, b, c] = intervals;
        let is_plain =
            intervals.iter().all(|it| !it.is_empty() && it.is_bounded()) && operands.iter().all(|it| !it.nan);
        let result = match self.op {
            Op::Convert => {
                let read = a.join(self.flushed(&operands[0]).interval());
                return Range::around(self.ty, read).with_nan(operands[0].nan);
            }
            _ if !is_plain => None,
            Op::Add => Some(a + b),
            Op::Sub => Some(a - b),
            Op::Mul => Some(if self.twins { a.square() } else { a * b }),
            Op::Div => (!b.contains(0.0)).then(|| a / b),
            Op::Neg => Some(-a),
            Op::Abs => Some(a.abs()),
            Op::Sqrt => (a.lo >= 0.0).then(|| a.sqrt()),
            Op::Fma => Some(a * b + c),
            Op::Min => Some(a.min(b)),
            Op::Max => Some(a.max(b)),
            Op::Round(direction) => Some(a.round(direction.unwrap_or_default())),
            Op::Math(function) => {
                let enclosure = function.enclose(&[a, b]);
                (!enclosure.may_be_invalid && !enclosure.may_hit_pole).then_some(enclosure.range)
            }
            _ => None::<Interval>,
        };
        result.map_or(Range::top(self.ty), |interval| Range::around(self.ty, interval))
    }

    /// Whether the operation may raise this floating-point exception.
    pub(super) fn may_signal(&self, kind: Kind, operands: &[Range]) -> bool {
        let part = if kind == Kind::Invalid { |it: &Range| it.with_nan(false) } else { Range::finite };
        let all = [0, 1, 2].map(|index| {
            let operand = &operands[index.min(operands.len() - 1)];
            if operand.ty == Type::Real { operand.with_nan(false) } else { part(operand) }
        });
        let least = |range: &Range| if self.environment.flush_to_zero { range.smallest_normal() } else { 1 };
        let nonzero = |range: &Range| [range.within(i128::MIN, !least(range)), range.within(least(range), i128::MAX)];
        let shows = |operands: &[Range; 3]| {
            let result = Self { fault: None, ..*self }.forward(operands);
            match kind {
                Kind::Invalid => result.nan,
                Kind::Underflow => result.within(-result.smallest_normal(), result.smallest_normal() - 1).has_number(),
                _ => result.has_infinity(),
            }
        };
        let [a, b, c] = all;
        match (kind, self.op) {
            (Kind::Invalid, _) => shows(&all),
            (Kind::DivByZero, Op::Div) => {
                !self.twins && self.flushed(&b).within(-1, 0).has_number() && nonzero(&a).iter().any(Range::has_number)
            }
            (Kind::DivByZero, Op::Math(function)) if function != MathFn::Tan => {
                shows(&all) && function.enclose(&[a, b].map(|it| self.flushed(&it).interval())).may_hit_pole
            }
            (Kind::Underflow, Op::Add | Op::Sub) if !self.environment.flush_to_zero => false,
            // A zero operand gives an exact result.
            (_, Op::Mul | Op::Div) if self.twins => nonzero(&a).into_iter().any(|a| shows(&[a, a, c])),
            (_, Op::Mul | Op::Div) => {
                nonzero(&a).into_iter().any(|a| nonzero(&b).into_iter().any(|b| shows(&[a, b, c])))
            }
            (_, Op::Convert) if matches!(a.ty, Type::Float(_)) => nonzero(&a).into_iter().any(|a| shows(&[a, b, c])),
            _ => shows(&all),
        }
    }
}

fn magnitudes(a: &Range) -> Range {
    a.within(0, i128::MAX).join(&a.flipped().within(0, i128::MAX)).with_nan(a.nan)
}

/// `fmin`. Of two zeros, C lets it give either.
fn least(a: &Range, b: &Range) -> Range {
    let both = match a.has_number() && b.has_number() {
        true => Range::new(a.ty, a.lo.min(b.lo), a.hi.min(b.hi)),
        false => Range::empty(a.ty),
    };
    let zeros = [a, b].map(|range| range.within(-1, 0));
    let parts = [(a.nan, *b), (b.nan, *a), (zeros.iter().all(Range::has_number), zeros[0].join(&zeros[1]))];
    parts.iter().filter(|(may, _)| *may).fold(both, |all, (_, part)| all.join(part)).with_nan(a.nan && b.nan)
}
