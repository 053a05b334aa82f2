//! The rounding functions: ↓x = x − δ|x| − ε and ↑x = x + δ|x| + ε, except that neither crosses or leaves zero.
//!
//! No rounding mode changes a sign or moves a zero. Without that exception a sum of squares could be negative.

use fprec_numerics::{Format, Interval, Rational, Rounding, rational};

use super::ends::Ends;
use super::{Lowering, Monitor, Site};
use crate::envelope::Level;
use crate::terms::{TermId, Terms};
use crate::{Kind, Op, Type};

/// ε is dropped for normal values where it is less than this share of δ|x|.
const NEGLIGIBLE: i32 = -30;

#[derive(Clone, Copy, Debug)]
pub(super) struct Constants {
    delta: TermId,
    epsilon: TermId,
    shrink: TermId,
    grow: TermId,
    /// From this magnitude on, ε is negligible.
    large: f64,
}

impl Lowering {
    /// Rounds the exact result of an operation `roundings` times over. [`Self::overflowed`] comes next.
    pub(super) fn rounded(&mut self, site: Site, mut ends: Ends, roundings: u32) -> Ends {
        let (Type::Float(format), 1..) = (site.ty(), roundings) else { return ends };
        let constants = self.rounding_constants(format, roundings);
        // A rounded envelope holds the exact one, so its sign and size are those of the exact result too.
        let range = site.range();
        ends.lo = self.round_end(ends.lo, false, range, constants);
        ends.hi = self.round_end(ends.hi, true, range, constants);
        ends
    }

    /// Only the outward end overflows: rounding toward zero stays finite, and so does the ideal value.
    pub(super) fn overflowed(&mut self, site: Site, mut ends: Ends, from_finite: TermId) -> Monitor {
        if matches!(site.ty(), Type::Float(_)) && site.may_be_special() {
            let top = self.largest(site.ty());
            let terms = &mut self.terms;
            let bottom = terms.neg(top);
            let (too_low, too_high) = (terms.lt(ends.lo, bottom), terms.lt(top, ends.hi));
            ends.below = terms.or(ends.below, too_low);
            ends.above = terms.or(ends.above, too_high);
            (ends.lo, ends.hi) = (terms.min(ends.lo, top), terms.max(ends.hi, bottom));
            let outside = terms.or(too_low, too_high);
            let overflows = terms.and(from_finite, outside);
            let noted = self.faults.get(&(site.node, Kind::Overflow)).copied().unwrap_or(Terms::FALSE);
            let overflows = self.terms.or(noted, overflows);
            self.note_fault(site, Kind::Overflow, overflows);
        }
        self.encode(site, ends)
    }

    /// Whether the operation's result may be tiny without being exactly zero.
    pub(super) fn underflows(&mut self, operation: Site) -> TermId {
        let Type::Float(format) = operation.ty() else { return Terms::FALSE };
        let ends = self.ends(self.of(operation.node));
        let normal = self.smallest_normal(format);
        let minus_normal = self.terms.neg(normal);
        let tiny = [self.terms.lt(ends.lo, normal), self.terms.lt(minus_normal, ends.hi), self.may_be_nonzero(ends)];
        self.terms.all_of(tiny)
    }

    /// `x` rounded to an integer.
    pub(super) fn integral(&mut self, x: TermId, direction: Rounding, range: Interval) -> TermId {
        let half = self.terms.number(rational::pow2(-1));
        let symmetric = |this: &mut Self, of_nonnegative: &dyn Fn(&mut Terms, TermId) -> TermId| {
            let minus_x = this.terms.neg(x);
            let (positive, negative) = (of_nonnegative(&mut this.terms, x), of_nonnegative(&mut this.terms, minus_x));
            let (negative, nonnegative) = (this.terms.neg(negative), this.nonnegative(x, range));
            this.terms.ite(nonnegative, positive, negative)
        };
        let nearest = |terms: &mut Terms, x| {
            let shifted = terms.add(x, half);
            terms.floor(shifted)
        };
        match direction {
            Rounding::Down => self.terms.floor(x),
            Rounding::Up => {
                let minus_x = self.terms.neg(x);
                let floor = self.terms.floor(minus_x);
                self.terms.neg(floor)
            }
            Rounding::TowardZero => symmetric(self, &Terms::floor),
            Rounding::NearestAway => symmetric(self, &nearest),
            Rounding::NearestEven => {
                let terms = &mut self.terms;
                let (up, shifted) = (nearest(terms, x), terms.add(x, half));
                let halved = terms.mul(half, up);
                let pairs = terms.floor(halved);
                let (tie, even) = (terms.eq(up, shifted), terms.add(pairs, pairs));
                terms.ite(tie, even, up)
            }
        }
    }

    /// Whether `x`, which lies in `range`, is at least 0. At 0 itself the answer may be either.
    pub(super) fn nonnegative(&mut self, x: TermId, range: Interval) -> TermId {
        if range.lo >= 0.0 || range.hi <= 0.0 { Terms::truth(range.lo >= 0.0) } else { self.terms.le(Terms::ZERO, x) }
    }

    fn round_end(&mut self, x: TermId, upward: bool, range: Interval, constants: Constants) -> TermId {
        let terms = &mut self.terms;
        let Constants { delta, epsilon, shrink, grow, large } = constants;
        let step = |terms: &mut Terms, from, by| if upward { terms.add(from, by) } else { terms.sub(from, by) };
        let (positive, negative) = (range.lo >= 0.0, range.hi <= 0.0);
        let outward = |terms: &mut Terms| if upward { terms.lt(Terms::ZERO, x) } else { terms.lt(x, Terms::ZERO) };
        if !positive && !negative {
            let magnitude = terms.abs(x);
            let relative = terms.mul(delta, magnitude);
            let slack = terms.add(relative, epsilon);
            let (outward, to_zero) = (outward(terms), terms.min(slack, magnitude));
            let slack = terms.ite(outward, slack, to_zero);
            return step(terms, x, slack);
        }
        let is_outward = positive == upward;
        let scaled = terms.mul(if is_outward { grow } else { shrink }, x);
        if self.parameters.level == Level::Range && range.mignitude() >= large {
            return scaled;
        }
        if range.mignitude() > 0.0 {
            return step(terms, scaled, epsilon);
        }
        if is_outward {
            let nonzero = outward(terms);
            let slack = terms.ite(nonzero, epsilon, Terms::ZERO);
            return step(terms, scaled, slack);
        }
        let moved = step(terms, scaled, epsilon);
        self.extreme(if upward { Op::Min } else { Op::Max }, moved, Terms::ZERO)
    }

    pub(super) fn extreme(&mut self, op: Op, a: TermId, b: TermId) -> TermId {
        if op == Op::Min { self.terms.min(a, b) } else { self.terms.max(a, b) }
    }

    fn rounding_constants(&mut self, format: Format, roundings: u32) -> Constants {
        if let Some(&known) = self.roundings.get(&(format, roundings)) {
            return known;
        }
        let error = self.parameters.arithmetic.repeated_error(format, roundings);
        let format_used = self.parameters.arithmetic.format(format);
        let large = match error.delta.is_zero() {
            true => f64::INFINITY,
            false => {
                let large = &error.epsilon / &error.delta / rational::pow2(NEGLIGIBLE);
                rational::to_f64(&large.max(format_used.smallest_normal()), Rounding::Up)
            }
        };
        let stem = if roundings == 1 { format_used.to_string() } else { format!("{format_used}.{roundings}ulp") };
        let mut named = |name: &str, value: Rational| self.named_constant(format!("{stem}.{name}"), value);
        let constants = Constants {
            shrink: named("one_minus_delta", Rational::ONE - &error.delta),
            grow: named("one_plus_delta", Rational::ONE + &error.delta),
            delta: named("delta", error.delta),
            epsilon: named("epsilon", error.epsilon),
            large,
        };
        self.roundings.insert((format, roundings), constants);
        constants
    }
}
