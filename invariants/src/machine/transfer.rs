//! What one operation does to ranges, forward. Going backward, and explaining a step, are both built on this.

use fprec_model::{Class, Kind, Op, Type, Value};
use fprec_numerics::Environment;

use super::Range;
use crate::Lattice;

/// An operation, with all that decides its result.
#[derive(Clone, Copy, Debug)]
pub struct Operation {
    pub op: Op,
    pub ty: Type,
    pub environment: Environment,
    pub libm_ulps: Option<f64>,
    /// The first two operands are one value.
    pub twins: bool,
    /// If set, the result is not the operation's own, but whether it commits this fault.
    pub fault: Option<Kind>,
}

impl Operation {
    /// Holds every result for operands in these ranges. Those past the arity are ignored.
    pub fn forward(&self, operands: &[Range; 3]) -> Range {
        if self.fault.is_none()
            && let Some(result) = self.natively(&operands[0], &operands[1])
        {
            return result;
        }
        let operands = &operands[..self.op.arity()];
        if operands.iter().any(Range::is_empty) {
            return Range::empty(if self.fault.is_some() { Type::Bool } else { self.ty });
        }
        match self.fault {
            Some(kind) => self.raises(kind, operands),
            None => self.result(operands),
        }
    }

    pub(super) fn result(&self, operands: &[Range]) -> Range {
        let (a, b) = (&operands[0], &operands[operands.len().min(2) - 1]);
        match (self.op, self.ty, a.ty) {
            (Op::Select, ..) => {
                a.truth().map_or_else(|| b.join(&operands[2]), |truth| operands[2 - usize::from(truth)])
            }
            (Op::Eq | Op::Lt | Op::Le, ..) => self.compared(a, b),
            (Op::Is(class), ..) => classified(class, a),
            (Op::Convert, Type::Bool, _) => {
                let zero = Range::new(a.ty, 0, 0).with_both_zeros();
                let is_zero = Self { op: Op::Eq, twins: false, ..*self }.compared(a, &zero);
                Range::new(Type::Bool, 1 - is_zero.hi, 1 - is_zero.lo)
            }
            (Op::Not, Type::Bool, _) => Range::new(Type::Bool, 1 - a.hi, 1 - a.lo),
            (Op::And, Type::Bool, _) => Range::new(Type::Bool, a.lo & b.lo, a.hi & b.hi),
            (Op::Or, Type::Bool, _) => Range::new(Type::Bool, a.lo | b.lo, a.hi | b.hi),
            (_, Type::Bool, _) => {
                a.truth().zip(b.truth()).map_or(Range::top(Type::Bool), |(a, b)| Range::boolean(a == b, a != b))
            }
            (Op::Reinterpret, ..) => super::encoding::reinterpreted(self.ty, a),
            (_, Type::Int(int), _) => self.on_integers(int, a, b),
            (_, Type::Real, _) => self.on_reals(operands),
            _ => self.on_floats(operands),
        }
    }

    /// The keys of the numbers as a comparison reads them: both zeros, and whatever is flushed, are 0.
    pub(super) fn positions(&self, range: &Range) -> (i128, i128) {
        if !range.is_float() {
            return (range.lo, range.hi);
        }
        let range = self.flushed(range);
        (range.lo + i128::from(range.lo < 0), range.hi + i128::from(range.hi < 0))
    }

    fn compared(&self, a: &Range, b: &Range) -> Range {
        let unordered = a.nan || b.nan;
        if !a.has_number() || !b.has_number() {
            return Range::FALSE;
        } else if self.twins {
            return Range::boolean(unordered || self.op == Op::Lt, self.op != Op::Lt);
        }
        let ((a_lo, a_hi), (b_lo, b_hi)) = (self.positions(a), self.positions(b));
        let (may_fail, may_hold) = match self.op {
            Op::Lt => (a_hi >= b_lo, a_lo < b_hi),
            Op::Le => (a_hi > b_lo, a_lo <= b_hi),
            _ => {
                let bits_agree = a.is_float() || !a.meet(b).is_empty();
                (a_lo != b_hi || a_hi != b_lo, a_lo <= b_hi && b_lo <= a_hi && bits_agree)
            }
        };
        Range::boolean(unordered || may_fail, may_hold)
    }

    fn raises(&self, kind: Kind, operands: &[Range]) -> Range {
        let (a, b) = (&operands[0], &operands[operands.len() - 1]);
        let is_concrete = |range: &Range| range.is_point() && !range.nan && range.ty != Type::Real;
        if operands.iter().all(is_concrete) && !self.op.is_approximate() {
            let values = [a, &operands[operands.len() / 2], b].map(|range| range.value(range.lo));
            let values: &[Value] = &values[..operands.len()];
            let result = self.op.machine(self.ty, values, self.environment);
            return Range::point(
                Type::Bool,
                Value::Bool(self.op.raises(kind, self.ty, values, result, self.environment)),
            );
        }
        match self.ty {
            _ if !self.op.faults(self.ty, a.ty).contains(kind) => Range::FALSE,
            Type::Int(int) => self.is_undefined(int, a, b),
            _ => Range::boolean(true, self.may_signal(kind, operands)),
        }
    }
}

fn classified(class: Class, a: &Range) -> Range {
    let (infinity, normal) = (a.infinity(), a.smallest_normal());
    let magnitudes = |lo: i128, hi: i128| a.within(lo, hi).has_number() || a.within(!hi, !lo).has_number();
    match class {
        Class::Nan => Range::boolean(a.has_number(), a.nan),
        _ if a.ty == Type::Real => Range::top(Type::Bool),
        Class::Infinite => Range::boolean(a.nan || magnitudes(0, infinity - 1), magnitudes(infinity, infinity)),
        Class::Normal => Range::boolean(
            a.nan || magnitudes(0, normal - 1) || magnitudes(infinity, infinity),
            magnitudes(normal, infinity - 1),
        ),
        Class::Negative => Range::boolean(a.nan || a.hi >= 0, a.nan || a.lo < 0),
    }
}
