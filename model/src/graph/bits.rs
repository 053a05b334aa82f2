//! Sees through code that takes values apart as bits, by tracing each bit of a result back to where it came from.
//! Copies and sign-bit operations then keep a float's ideal value, however they are written.

use super::{Graph, NodeId};
use crate::{Class, IntType, Op, Type};

/// How many nodes the trace of one bit may visit.
const FUEL: u32 = 96;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bit {
    Known(bool),
    /// A bit of an integer, or of a float's encoding.
    Of {
        source: NodeId,
        index: u32,
        flipped: bool,
    },
}

impl Bit {
    fn flipped(self) -> Self {
        match self {
            Self::Known(set) => Self::Known(!set),
            Self::Of { source, index, flipped } => Self::Of { source, index, flipped: !flipped },
        }
    }
}

impl Graph {
    /// How many bits an integer or a float has.
    pub fn width(&self, id: NodeId) -> u32 {
        match self[id].ty {
            Type::Int(int) => int.bits.into(),
            Type::Float(format) => format.bits(),
            _ => 1,
        }
    }

    /// The same bits as another type of the same width.
    fn pun(&mut self, ty: Type, id: NodeId) -> NodeId {
        match (ty, self[id].ty) {
            (to, from) if to == from => id,
            (Type::Int(int), Type::Int(_)) => self.cast(int, id),
            (Type::Float(_), Type::Float(_)) => {
                let bits = self.pun(Type::Int(IntType::carrier(self.width(id))), id);
                self.pun(ty, bits)
            }
            _ => self.exact(Op::Reinterpret, ty, &[id]),
        }
    }

    /// The `width` bits of an integer or a float that start at bit `from`.
    pub fn extract(&mut self, id: NodeId, from: u32, width: u32) -> NodeId {
        let ty = Type::Int(IntType::carrier(self.width(id)));
        let (bits, count) = (self.pun(ty, id), self.int(IntType::INT, from.into()));
        let shifted = self.exact(Op::Shr, ty, &[bits, count]);
        self.cast(IntType::carrier(width), shifted)
    }

    /// The bits of `parts`, lowest first, as one value that is exactly as wide as all of them.
    pub fn concatenate(&mut self, ty: Type, parts: &[NodeId]) -> NodeId {
        if let &[whole] = parts {
            return self.pun(ty, whole);
        }
        let int = IntType::carrier(parts.iter().map(|&part| self.width(part)).sum());
        let (mut whole, mut position) = (self.int(int, 0), 0);
        for &part in parts {
            let bits = self.extract(part, 0, self.width(part));
            let (wide, count) = (self.cast(int, bits), self.int(IntType::INT, position.into()));
            let placed = self.exact(Op::Shl, Type::Int(int), &[wide, count]);
            whole = self.exact(Op::Or, Type::Int(int), &[whole, placed]);
            position += self.width(part);
        }
        self.pun(ty, whole)
    }

    pub(super) fn reinterpreted(&mut self, ty: Type, operand: NodeId) -> Option<NodeId> {
        let top = self.width(operand) - 1;
        if let Type::Int(int) = ty {
            let (_, [bits, ..]) = self.applied(operand).filter(|(op, _)| *op == Op::Reinterpret)?;
            return Some(self.cast(int, bits));
        }
        let magnitude = self.source_of(top, |index| self.bit(operand, index, &mut { FUEL }))?;
        if self[magnitude].ty != ty {
            return None;
        }
        let (unsigned, flipped) = match self.bit(operand, top, &mut { FUEL }) {
            Bit::Known(negative) => (self.exact(Op::Abs, ty, &[magnitude]), negative),
            Bit::Of { source, index, .. } if index != top || self[source].ty != ty => return None,
            Bit::Of { source, flipped, .. } if source == magnitude => (magnitude, flipped),
            Bit::Of { source, flipped, .. } => (self.exact(Op::CopySign, ty, &[magnitude, source]), flipped),
        };
        Some(if flipped { self.exact(Op::Neg, ty, &[unsigned]) } else { unsigned })
    }

    /// The value whose pieces `a` and `b` put together again.
    pub(super) fn reunited(&mut self, op: Op, int: IntType, a: NodeId, b: NodeId) -> Option<NodeId> {
        let width = int.bits.into();
        let bit = |index| self.combined(op, a, b, index, &mut { FUEL }).unwrap_or(Bit::Known(false));
        let source = self.source_of(width, bit).filter(|&source| self.width(source) == width)?;
        Some(self.pun(Type::Int(int), source))
    }

    /// A test against a constant that depends on nothing but a float's sign bit.
    pub(super) fn sign_test(&mut self, op: Op, a: NodeId, b: NodeId) -> Option<NodeId> {
        let Type::Int(int) = self[a].ty else { return None };
        let top = u32::from(int.bits) - 1;
        let bit = match (op, self.as_int(a), self.as_int(b)) {
            (Op::Lt, _, Some(0)) | (Op::Le, _, Some(-1)) if int.signed => self.bit(a, top, &mut { FUEL }),
            (Op::Le, Some(0), _) | (Op::Lt, Some(-1), _) if int.signed => self.bit(b, top, &mut { FUEL }).flipped(),
            (Op::Eq, _, Some(constant)) => self.deciding_bit(a, constant)?,
            _ => return None,
        };
        let Bit::Of { source, index, flipped } = bit else { return None };
        (matches!(self[source].ty, Type::Float(_)) && index + 1 == self.width(source)).then(|| {
            let negative = self.exact(Op::Is(Class::Negative), Type::Bool, &[source]);
            if flipped { self.not(negative) } else { negative }
        })
    }

    /// The bit that is set exactly when `id` equals `constant`, if there is one.
    fn deciding_bit(&self, id: NodeId, constant: i128) -> Option<Bit> {
        let mut deciding = None;
        for index in 0..self.width(id) {
            let bit = self.bit(id, index, &mut { FUEL });
            let agrees = if constant >> index & 1 == 1 { bit } else { bit.flipped() };
            if agrees != Bit::Known(true) && *deciding.get_or_insert(agrees) != agrees {
                return None;
            }
        }
        deciding
    }

    /// The node whose lowest `width` bits are the given ones, each in its place.
    fn source_of(&self, width: u32, bit: impl Fn(u32) -> Bit) -> Option<NodeId> {
        let Bit::Of { source, .. } = bit(0) else { return None };
        (0..width).rev().all(|index| bit(index) == Bit::Of { source, index, flipped: false }).then_some(source)
    }

    fn bit(&self, id: NodeId, index: u32, fuel: &mut u32) -> Bit {
        let width = self.width(id);
        let index = match self[id].ty {
            Type::Int(int) if index >= width && !int.signed => return Bit::Known(false),
            _ => index.min(width - 1),
        };
        match self.as_int(id) {
            Some(value) => Bit::Known(value >> index & 1 == 1),
            None => self.traced(id, index, fuel).unwrap_or(Bit::Of { source: id, index, flipped: false }),
        }
    }

    fn traced(&self, id: NodeId, index: u32, fuel: &mut u32) -> Option<Bit> {
        *fuel = fuel.checked_sub(1)?;
        let (op, [a, b, _]) = self.applied(id).filter(|_| matches!(self[id].ty, Type::Int(_)))?;
        let count = || self.as_int(b).and_then(|count| u32::try_from(count).ok()).filter(|&it| it < self.width(id));
        match op {
            Op::Reinterpret => Some(self.bit(a, index, fuel)),
            Op::Convert if matches!(self[a].ty, Type::Int(_)) => Some(self.bit(a, index, fuel)),
            Op::Not => Some(self.bit(a, index, fuel).flipped()),
            Op::Shr => Some(self.bit(a, index + count()?, fuel)),
            Op::Shl => Some(index.checked_sub(count()?).map_or(Bit::Known(false), |from| self.bit(a, from, fuel))),
            Op::And | Op::Or | Op::Xor => self.combined(op, a, b, index, fuel),
            _ => None,
        }
    }

    /// For `Add`, the bit of a sum that has no carry into it.
    fn combined(&self, op: Op, a: NodeId, b: NodeId, index: u32, fuel: &mut u32) -> Option<Bit> {
        let pair = (self.bit(b, index, fuel), self.bit(a, index, fuel));
        let ((Bit::Known(set), other) | (other, Bit::Known(set))) = pair else { return None };
        match (op, set) {
            (Op::And, false) | (Op::Or, true) => Some(Bit::Known(set)),
            (Op::Xor, true) => Some(other.flipped()),
            (Op::Add, true) => None,
            _ => Some(other),
        }
    }
}

impl IntType {
    /// The type that carries this many plain bits.
    pub const fn carrier(bits: u32) -> Self {
        Self { bits: bits as u8, signed: bits == 128 }
    }
}
