//! Symbolic pointers: a choice among objects, and an offset that keeps its stride.

use std::rc::Rc;

use super::Builder;
use super::members::Anchor;
use super::objects::{ObjectId, Origin};
use crate::graph::{Graph, NodeId};
use crate::program::Input;
use crate::{IntType, Op, Type, Value};

pub const OFFSET: Type = Type::Int(IntType::OFFSET);

/// How many operations deep a stride is looked for.
const MAX_DEPTH: u32 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    /// Its value is an `ObjectId`.
    pub object: NodeId,
    pub offset: Offset,
}

/// `base` + `stride` × `index` bytes, modulo 2^64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offset {
    pub base: i64,
    /// Zero for a constant, which has no index.
    pub stride: u32,
    pub index: NodeId,
    anchor: Anchor,
}

impl Offset {
    pub const fn constant(base: i64) -> Self {
        Self { base, stride: 0, index: Graph::FALSE, anchor: Anchor::at(0) }
    }

    pub fn with_index(self, index: NodeId) -> Self {
        Self { index, ..self }
    }

    /// The same index, with another base and stride.
    pub fn rescaled(self, base: i64, stride: u32) -> Self {
        Self { base, stride, ..self }
    }

    pub fn anchor(self) -> Anchor {
        if self.stride == 0 { Anchor::at(self.base) } else { self.anchor }
    }

    pub fn plus(self, bytes: i64) -> Self {
        Self { base: self.base.wrapping_add(bytes), ..self }
    }

    pub fn at(self, index: i64) -> i64 {
        self.base.wrapping_add(i64::from(self.stride).wrapping_mul(index))
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Builder<'_> {
    pub(super) fn null(&self) -> Pointer {
        self.objects.pointer(ObjectId::NULL)
    }

    /// A number of bytes, with as large a stride as its form shows.
    pub(super) fn as_offset(&mut self, bytes: NodeId) -> Offset {
        self.decompose(bytes, MAX_DEPTH)
    }

    fn decompose(&mut self, node: NodeId, depth: u32) -> Offset {
        if let Some(constant) = self.graph.as_int(node) {
            return Offset::constant(constant as i64);
        }
        // Arithmetic on 64 bits wraps as offsets do.
        let found = self.graph.applied(node).filter(|_| depth > 0 && self.graph.width(node) == 64);
        let scaled = found.and_then(|(op, [a, b, _])| match (op, self.graph.as_int(b)) {
            (Op::Mul, Some(factor)) => self.scaled(a, factor as i64, depth),
            (Op::Shl, Some(count @ 0..32)) => self.scaled(a, 1 << count, depth),
            (Op::Neg, _) => self.scaled(a, -1, depth),
            (Op::Convert, _) if matches!(self.graph[a].ty, Type::Int(IntType { bits: 64, .. })) => {
                Some(self.decompose(a, depth - 1))
            }
            (Op::Add, Some(constant)) => Some(self.decompose(a, depth - 1).plus(constant as i64)),
            _ => None,
        });
        scaled.unwrap_or_else(|| Offset {
            base: 0,
            stride: 1,
            index: self.graph.cast(IntType::OFFSET, node),
            anchor: Anchor::at(0),
        })
    }

    fn scaled(&mut self, node: NodeId, factor: i64, depth: u32) -> Option<Offset> {
        let Offset { base, stride, index, anchor } = self.decompose(node, depth - 1);
        let stride = stride.checked_mul(factor.unsigned_abs().try_into().ok()?).filter(|&stride| stride > 0)?;
        let index = if factor < 0 { self.graph.exact(Op::Neg, OFFSET, &[index]) } else { index };
        Some(Offset { base: base.wrapping_mul(factor), stride, index, anchor })
    }

    /// The index that `offset` has when it is written with this base and stride, which must allow it.
    fn index_for(&mut self, offset: Offset, base: i64, stride: u32) -> NodeId {
        let start = self.graph.int(IntType::OFFSET, (offset.base.wrapping_sub(base) / i64::from(stride)).into());
        if offset.stride == 0 {
            return start;
        }
        let factor = self.graph.int(IntType::OFFSET, (offset.stride / stride).into());
        let scaled = self.graph.exact(Op::Mul, OFFSET, &[offset.index, factor]);
        self.graph.exact(Op::Add, OFFSET, &[scaled, start])
    }

    pub(super) fn bytes(&mut self, offset: Offset) -> NodeId {
        self.index_for(offset, 0, 1)
    }

    /// A pointer's offset, moved by a distance.
    pub(super) fn sum(&mut self, a: Offset, b: Offset) -> Offset {
        if b.stride == 0 {
            return a.plus(b.base);
        }
        let anchor = a.anchor().moved_by(b.stride);
        if a.stride == 0 {
            // A step back may start from just past the end of an array.
            let goes_back = self.graph[b.index].op() == Some(Op::Neg) && a.base > 0;
            return Offset { anchor: anchor.join(Anchor::at(a.base - i64::from(goes_back))), ..b.plus(a.base) };
        }
        let stride = gcd(a.stride.into(), b.stride.into()) as u32;
        let indices = [a, b].map(|offset| self.index_for(offset, offset.base, stride));
        Offset { base: a.base.wrapping_add(b.base), stride, index: self.graph.exact(Op::Add, OFFSET, &indices), anchor }
    }

    /// Both offsets with the first one's base and a common stride.
    pub(super) fn in_step(&mut self, a: Offset, b: Offset) -> [Offset; 2] {
        if a == b {
            return [a, b];
        }
        let anchor = a.anchor().join(b.anchor());
        let apart = a.base.wrapping_sub(b.base).unsigned_abs();
        let stride = gcd(gcd(a.stride.into(), b.stride.into()), apart).try_into().unwrap_or(1);
        [a, b].map(|offset| Offset { base: a.base, stride, index: self.index_for(offset, a.base, stride), anchor })
    }

    pub(super) fn select_pointer(&mut self, condition: NodeId, then: Pointer, otherwise: Pointer) -> Pointer {
        let [a, b] = self.in_step(then.offset, otherwise.offset);
        let index = self.graph.select(condition, a.index, b.index);
        let offset =
            self.graph.as_int(index).map_or(Offset { index, ..a }, |index| Offset::constant(a.at(index as i64)));
        let object = self.graph.select(condition, then.object, otherwise.object);
        if let Some((Op::Select, [_, a, b])) = self.graph.applied(object) {
            self.objects.targets.insert(object, self.targets_of_either(a, b));
        }
        Pointer { object, offset }
    }

    /// The pointer, moved back by whole strides to the first such place in its object.
    pub(super) fn rewind(&mut self, pointer: Pointer, stride: u32) -> Pointer {
        let offset = if pointer.offset.stride.is_multiple_of(stride) {
            Offset::constant(pointer.offset.base.rem_euclid(stride.into()))
        } else {
            let (bytes, stride) = (self.bytes(pointer.offset), self.graph.int(IntType::OFFSET, stride.into()));
            let rest = self.graph.exact(Op::Rem, OFFSET, &[bytes, stride]);
            self.as_offset(rest)
        };
        Pointer { offset, ..pointer }
    }

    /// How many bytes can be read, or written, from the pointer on.
    pub(super) fn room(&mut self, pointer: Pointer, writes: bool) -> NodeId {
        let zero = self.graph.zero(OFFSET);
        let size = self.by_target(pointer, |this, object| {
            let (size, is_freed) = (this.size_of(object), this.is_freed(object));
            if writes && this.is_read_only(object) { zero } else { this.graph.select(is_freed, zero, size) }
        });
        let start = self.bytes(pointer.offset);
        let [before, past] = [[start, zero], [size, start]].map(|pair| self.graph.exact(Op::Lt, Type::Bool, &pair));
        let (is_outside, rest) = (self.graph.or(before, past), self.graph.exact(Op::Sub, OFFSET, &[size, start]));
        self.graph.select(is_outside, zero, rest)
    }

    /// Whether the pointer is to a fixed address.
    pub(super) fn is_device(&mut self, pointer: Pointer) -> NodeId {
        let may_be = self.targets(pointer.object).contains(&ObjectId::DEVICE);
        if may_be { self.points_into(pointer, ObjectId::DEVICE) } else { Graph::FALSE }
    }

    /// The objects that this part of a pointer can stand for, in order.
    pub(super) fn targets(&self, object: NodeId) -> Rc<[ObjectId]> {
        self.objects.targets[&object].clone()
    }

    pub(super) fn targets_of_either(&self, a: NodeId, b: NodeId) -> Rc<[ObjectId]> {
        let mut all = [self.targets(a), self.targets(b)].concat();
        all.sort();
        all.dedup();
        all.into()
    }

    pub(super) fn points_into(&mut self, pointer: Pointer, object: ObjectId) -> NodeId {
        self.graph.exact(Op::Eq, Type::Bool, &[pointer.object, self.objects.pointer(object).object])
    }

    /// The value that `of` gives for the object that the pointer points into.
    pub(super) fn by_target(&mut self, pointer: Pointer, of: impl Fn(&mut Self, ObjectId) -> NodeId) -> NodeId {
        let targets = self.targets(pointer.object);
        let first = of(self, targets[0]);
        targets[1..].iter().fold(first, |others, &object| {
            let (condition, value) = (self.points_into(pointer, object), of(self, object));
            self.graph.select(condition, value, others)
        })
    }

    /// A comparison, or with `Sub` the distance in bytes.
    pub(super) fn relate(&mut self, op: Op, a: Pointer, b: Pointer) -> NodeId {
        let ty = if op == Op::Sub { OFFSET } else { Type::Bool };
        let same_object = self.graph.exact(Op::Eq, Type::Bool, &[a.object, b.object]);
        let offsets = [a, b].map(|pointer| self.bytes(pointer.offset));
        self.note_gap(&offsets);
        let within = self.graph.exact(op, ty, &offsets);
        let across = if op == Op::Eq || same_object == Graph::TRUE {
            Graph::FALSE
        } else {
            let addresses = [a, b].map(|pointer| self.numeric_address(pointer));
            self.graph.exact(op, ty, &addresses)
        };
        self.graph.select(same_object, within, across)
    }

    /// Where an object lies is not known, so it is a read that no run consumes.
    fn numeric_address(&mut self, pointer: Pointer) -> NodeId {
        let start = self.by_target(pointer, |this, object| {
            let highest = (1 << (8 * u32::from(this.program.pointer_bytes)).min(62)) - 1;
            let range = Some((Value::Int(1), Value::Int(highest)));
            *this.run.addresses.entry(object).or_insert_with(|| match this.objects.origin(object) {
                Origin::Null | Origin::Device => this.graph.zero(OFFSET),
                _ => this.graph.read(Input { name: "address".into(), ty: OFFSET, range }),
            })
        });
        let offset = self.bytes(pointer.offset);
        self.graph.exact(Op::Add, OFFSET, &[start, offset])
    }

    pub(super) fn pointer_to_integer(&mut self, pointer: Pointer, ty: Type) -> NodeId {
        if ty == Type::Bool {
            let is_null = self.relate(Op::Eq, pointer, self.null());
            return self.graph.not(is_null);
        }
        let address = self.numeric_address(pointer);
        let integer = self.graph.exact(Op::Convert, ty, &[address]);
        if self.graph.width(integer) >= 8 * u32::from(self.program.pointer_bytes) {
            self.run.exposed.insert(integer, pointer);
        }
        integer
    }

    pub(super) fn integer_to_pointer(&mut self, integer: NodeId) -> Pointer {
        if let Some(&pointer) = self.run.exposed.get(&integer) {
            return pointer;
        } else if let Some(constant) = self.graph.as_int(integer) {
            let is_device = constant as u64 >= Input::FIRST_DEVICE;
            let object = self.objects.pointer(if is_device { ObjectId::DEVICE } else { ObjectId::NULL });
            return Pointer { offset: Offset::constant(constant as i64), ..object };
        }
        let is_not_null = self.graph.exact(Op::Convert, Type::Bool, &[integer]);
        self.cut_off(is_not_null, "a pointer is computed from an integer");
        self.null()
    }
}
