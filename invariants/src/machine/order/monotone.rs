//! The orders that operations give: between a result and its own operand, and between two results of one operation.
//!
//! Rounding is monotone and leaves a float as it is, so an order that is not strict survives it in every mode.

use fprec_model::{Op, Type};
use fprec_numerics::{Float, Interval, MathFn, Rounding};

use super::{Orders, commutes};
use crate::machine::{Cell, Range};

impl Orders<'_> {
    pub(super) fn by_neighbours(&mut self, a: Cell, b: Cell, strict: bool) -> bool {
        (0..2).any(|index| {
            self.attempt(|it| {
                let Some(above) = it.operand_beside(a, index, true) else { return false };
                let strict = strict && !it.moves_operand(a, index);
                it.is_below(above, b, strict)
            }) || self.attempt(|it| {
                let Some(below) = it.operand_beside(b, index, false) else { return false };
                let strict = strict && !it.moves_operand(b, index);
                it.is_below(a, below, strict)
            })
        })
    }

    /// If the cell is its operand plus a step, rounded and not flushed: the ranges of the two, and the mode.
    fn stepped(&mut self, cell: Cell, index: usize) -> Option<(Range, Range, Rounding)> {
        let network = &self.store.network;
        let operation =
            network.operation(cell).filter(|it| matches!(it.ty, Type::Float(_)) && !network.flush_to_zero)?;
        let ((Op::Add, _) | (Op::Sub, 0)) = (operation.op, index) else { return None };
        let [operand, other] = [index, 1 - index].map(|index| self.range(network.operands(cell)[index]));
        let step = if operation.op == Op::Sub { other.flipped() } else { other };
        (operand.has_number() && step.has_number()).then_some((operand, step, operation.environment.rounding))
    }

    /// Whether no rounding takes the step back: it spans the distance to either neighbour, or is rounded its own way.
    fn moves_operand(&mut self, cell: Cell, index: usize) -> bool {
        let Some((operand, step, rounding)) = self.stepped(cell, index) else { return false };
        let (largest, least) = (operand.hi.max(!operand.lo), step.lo.max(!step.hi));
        let is_helped = least > 0 && rounding == if step.lo > 0 { Rounding::Up } else { Rounding::Down };
        largest < operand.infinity() - 1 && (is_helped || least >= operand.float(largest).ulp().ordinal())
    }

    /// Whether rounding to nearest takes the step back. Below a power of two, half the distance is a quarter of an ulp.
    fn keeps_operand(&mut self, cell: Cell, index: usize) -> bool {
        let Some((operand, step, rounding)) = self.stepped(cell, index) else { return false };
        let (least, largest) = (operand.lo.max(!operand.hi), step.float(step.hi.max(!step.lo)));
        let doubled = |x: Float| x.add(x, Rounding::Up.into());
        rounding.is_nearest()
            && (1..operand.infinity()).contains(&least)
            && doubled(doubled(largest)).ordinal() < operand.float(least).ulp().ordinal()
    }

    /// The cell's operand, if that is not NaN and is at least the cell's value, or with `above` false at most.
    fn operand_beside(&mut self, cell: Cell, index: usize, above: bool) -> Option<Cell> {
        let operation = self.store.network.operation(cell).filter(|it| matches!(it.ty, Type::Float(_) | Type::Real))?;
        let operands = self.store.network.operands(cell);
        let (operand, other) = (*operands.get(index)?, operands[(index + 1) % operands.len()]);
        let has_sign = |x: Interval, negative: bool| if negative { x.hi <= 0.0 } else { x.lo >= 0.0 };
        let holds = match (operation.op, index) {
            (Op::Add, _) => has_sign(self.number(other), above) || self.keeps_operand(cell, index),
            (Op::Sub, 0) => has_sign(self.number(other), !above) || self.keeps_operand(cell, index),
            (Op::Mul, _) | (Op::Div, 0) => {
                let (x, factor) = (self.number(operand), self.number(other));
                let (small, large) =
                    (factor.lo >= 0.0 && factor.hi <= 1.0 && self.range(other).lo >= 0, factor.lo >= 1.0);
                let (shrinks, grows) = if operation.op == Op::Mul { (small, large) } else { (large, small) };
                (shrinks && has_sign(x, !above)) || (grows && has_sign(x, above))
            }
            // A remainder is at most both operands, and is the first if that is the smaller.
            (Op::Math(MathFn::Fmod), _) if !operation.environment.flush_to_zero => {
                has_sign(self.number(operand), false) && (above || (index == 0 && self.is_below(operand, other, true)))
            }
            (Op::Abs, _) => !above || has_sign(self.number(operand), false),
            (Op::Min | Op::Max, _) => above == (operation.op == Op::Min) && !self.range(operand).nan,
            (Op::Round(direction), _) => match direction.unwrap_or(operation.environment.rounding) {
                Rounding::Down => above,
                Rounding::Up => !above,
                Rounding::TowardZero => has_sign(self.number(operand), !above),
                _ => false,
            },
            _ => false,
        };
        holds.then_some(operand)
    }

    /// One operation on operands that are in order.
    pub(super) fn by_monotonicity(&mut self, a: Cell, b: Cell) -> bool {
        let network = &self.store.network;
        let Some((x, y)) = network.operation(a).zip(network.operation(b)) else { return false };
        if (x.op, x.ty, x.environment) != (y.op, y.ty, y.environment) || !matches!(x.ty, Type::Float(_) | Type::Real) {
            return false;
        }
        // A real keeps the subnormal that a comparison of floats reads as zero.
        if (x.op, x.ty) == (Op::Convert, Type::Real) && x.environment.flush_to_zero {
            return false;
        }
        let (p, q) = (network.operands(a), network.operands(b));
        let swapped = [q[q.len() - 1], q[0]];
        self.attempt(|it| it.operands_in_order(x.op, p, q))
            || (commutes(x.op) && q.len() == 2 && self.operands_in_order(x.op, p, &swapped))
    }

    fn operands_in_order(&mut self, op: Op, p: &[Cell], q: &[Cell]) -> bool {
        // For a product, each operand must rise where the other is positive and fall where it is negative.
        let mut signs = |index: usize| {
            let both = [p[index], q[index]].map(|cell| self.range(cell));
            [
                both.iter().all(|it| it.lo >= 0 || (op == Op::Mul && it.lo == -1)),
                both.iter().all(|it| it.hi < 0 || (op == Op::Mul && it.hi == 0)),
            ]
        };
        let directions = match op {
            Op::Add => [[true, false]; 2],
            Op::Sub => [[true, false], [false, true]],
            Op::Mul => [signs(1), signs(0)],
            Op::Div => {
                let ([positive, negative], divisor) = (signs(0), signs(1));
                if divisor == [false; 2] { return false } else { [divisor, [negative, positive]] }
            }
            Op::Sqrt | Op::Round(_) | Op::Convert => [[true, false]; 2],
            Op::Neg => [[false, true]; 2],
            _ => return false,
        };
        p.iter().zip(q).zip(directions).all(|((&p, &q), [rises, falls])| {
            (rises && self.is_below(p, q, false))
                || (falls && self.is_below(q, p, false))
                || self.attempt(|it| it.is_same(p, q))
        })
    }
}
