//! Cells that hold the same value: past decided choices, past conversions that keep it, or by being computed alike.

use fprec_model::{Class, Op, Type};
use fprec_numerics::Rounding;

use super::{Orders, commutes};
use crate::machine::Cell;

/// How many conversions are looked through. A loop can make a chain of any length.
const MOST_CONVERSIONS: u32 = 16;

impl Orders<'_> {
    /// The node that has the same value, past choices that are decided.
    fn chosen(&mut self, mut cell: Cell) -> Cell {
        while let (Some(Op::Select), operands) = (self.store.network.op(cell), self.store.network.operands(cell))
            && let Some(truth) = self.store.range(operands[0]).truth()
        {
            self.blamed.push(operands[0]);
            cell = operands[2 - usize::from(truth)];
        }
        cell
    }

    /// As [`Self::chosen`], and past conversions that keep the number.
    pub(super) fn resolved(&mut self, cell: Cell) -> Cell {
        self.resolved_within(cell, MOST_CONVERSIONS)
    }

    fn resolved_within(&mut self, cell: Cell, conversions: u32) -> Cell {
        let (cell, network) = (self.chosen(cell), &self.store.network);
        let (Some(operation), &[inner], 1..) = (network.operation(cell), network.operands(cell), conversions) else {
            return cell;
        };
        let (from, range) = (self.store.range(inner).ty, self.store.range(inner));
        if let (Op::Convert, Type::Int(to), Type::Float(_)) = (operation.op, operation.ty, from) {
            let whole = self.resolved_within(inner, conversions - 1);
            let range = self.range(whole);
            return if !range.is_float() && to.holds(range.lo) && to.holds(range.hi) { whole } else { cell };
        }
        let keeps = operation.op == Op::Convert
            && match (operation.ty, from) {
                (Type::Float(to), Type::Float(from)) => to.holds(from),
                (Type::Real, Type::Float(_)) => !operation.environment.flush_to_zero,
                (Type::Real, Type::Int(_)) => true,
                (Type::Float(to), Type::Int(_)) => {
                    range.lo.unsigned_abs().max(range.hi.unsigned_abs()) <= 1 << to.precision()
                }
                (Type::Int(to), Type::Int(_)) => to.holds(range.lo) && to.holds(range.hi),
                _ => false,
            };
        if keeps && matches!(from, Type::Int(_)) {
            self.blamed.push(inner);
        }
        if keeps { self.resolved_within(inner, conversions - 1) } else { cell }
    }

    /// The float whose whole part the cell holds exactly.
    pub(super) fn truncated(&mut self, cell: Cell) -> Option<Cell> {
        let (operation, &[inner]) = (self.store.network.operation(cell)?, self.store.network.operands(cell)) else {
            return None;
        };
        match (operation.op, operation.ty, self.store.range(inner).ty) {
            (Op::Round(Some(Rounding::TowardZero)), Type::Float(_), _) => Some(self.resolved(inner)),
            (Op::Convert, Type::Int(int), Type::Float(_)) => {
                let range = self.range(inner);
                let fits = |key| range.float(key).to_int().is_some_and(|whole| int.holds(whole));
                (!range.nan && fits(range.lo) && fits(range.hi)).then(|| self.resolved(inner))
            }
            (Op::Convert, Type::Float(to), Type::Int(_)) => self
                .truncated(inner)
                .filter(|&source| matches!(self.store.range(source).ty, Type::Float(from) if to.holds(from))),
            _ => None,
        }
    }

    /// Whether both have the same bits, or are both NaN.
    pub(super) fn is_same(&mut self, a: Cell, b: Cell) -> bool {
        let (a, b) = (self.chosen(a), self.chosen(b));
        let network = &self.store.network;
        if a == b {
            return true;
        }
        let Some((x, y)) = network.operation(a).zip(network.operation(b)) else { return false };
        let sees_nan_bits = matches!(x.op, Op::Reinterpret | Op::CopySign | Op::Is(Class::Negative));
        if (x.op, x.ty, x.environment) != (y.op, y.ty, y.environment) || sees_nan_bits || !self.burn() {
            return false;
        }
        let (p, q) = (network.operands(a), network.operands(b));
        self.attempt(|it| p.iter().zip(q).all(|(&p, &q)| it.is_same(p, q)))
            || (commutes(x.op) && self.attempt(|it| it.is_same(p[0], q[1]) && it.is_same(p[1], q[0])))
    }
}

#[cfg(test)]
mod tests {
    use fprec_model::graph::{Form, Graph, Meaning};
    use fprec_model::program::Input;
    use fprec_model::{IntType, Value};
    use fprec_numerics::Format;

    use super::*;
    use crate::machine::{Facts, Network, Store};

    /// How many casts back the end of a chain of exact casts is resolved.
    fn resolved_back(length: usize) -> usize {
        let (mut graph, types) =
            (Graph::new(Meaning::Machine, false), [Type::Float(Format::Single), Type::Int(IntType::INT)]);
        let first = graph.read(Input { name: "n".into(), ty: types[1], range: Some((Value::Int(0), Value::Int(99))) });
        let cast = Form::Apply(Op::Convert, Rounding::NearestEven);
        let last = (0..length).fold(first, |node, index| graph.intern(cast, types[index % 2], &[node]));
        let network = Network::new(&graph, &Vec::from_iter(graph.nodes().ids()), None);
        let store = Store::new(network, Facts::new(&graph, None).ranges.values().copied().collect());
        let last = store.network.cell(last);
        last - Orders::new(&store).resolved(last)
    }

    #[test]
    fn a_chain_of_casts_is_followed_only_so_far() {
        assert_eq!(resolved_back(6), 6);
        assert_eq!(resolved_back(50_000), MOST_CONVERSIONS as usize);
    }
}
