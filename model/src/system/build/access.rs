//! Reads and writes through symbolic pointers: check the access, then choose among the places that it can reach.

use super::Builder;
use super::cells::{Cell, Content};
use super::objects::{ObjectId, Origin};
use super::pointer::{OFFSET, Offset, Pointer};
use super::state::Scalar;
use crate::graph::{Graph, LookupId, NodeId};
use crate::program::{Input, Object, Owner};
use crate::{IntType, Kind, Op, Type};

/// How many elements a symbolic index chooses among: in general, in a global that is as it began, and in an object
/// whose size is symbolic too.
const MAX_ELEMENTS: i128 = 1 << 12;
const MAX_TABLE: i128 = 1 << 16;
const MAX_UNSIZED: i128 = 1 << 8;
/// How many units a copy of symbolic length moves.
const MAX_UNITS: i128 = 1 << 8;
/// A shorter table is a few selects.
const MIN_TABLE: usize = 4;
/// No object is larger, so that sums of offsets do not overflow.
const MAX_SIZE: i128 = 1 << 56;

const SHARED_BYTES: &str = "a pointer and a number may share their bytes";

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Read,
    Write,
}

impl Direction {
    fn name(self) -> &'static str {
        if self == Self::Read { "read" } else { "write" }
    }
}

/// The places in one object that an access can reach.
struct Reach {
    object: ObjectId,
    condition: NodeId,
    /// Values of the pointer's index, in order. There is at least one.
    indices: Vec<i64>,
}

/// Where the bytes of a copy come from.
#[derive(Clone, Copy)]
pub enum Source {
    Memory(Pointer),
    Byte(NodeId),
}

impl Builder<'_> {
    pub(super) fn load(&mut self, pointer: Pointer, ty: Type, checked: bool) -> Scalar {
        let is_device = if ty == Type::Pointer { Graph::FALSE } else { self.is_device(pointer) };
        let in_memory = self.graph.not(is_device);
        let stored = self.load_stored(in_memory, pointer, ty, checked);
        if is_device == Graph::FALSE {
            return stored;
        }
        let fresh = self.read(is_device, Input::device(ty));
        self.select_scalar(is_device, Scalar::Number(fresh), stored)
    }

    fn load_stored(&mut self, condition: NodeId, pointer: Pointer, ty: Type, checked: bool) -> Scalar {
        let size = self.size_in_memory(ty);
        let Some(cells) = self.read_cells(condition, pointer, size, Some(ty)) else { return self.zero(ty) };
        let Content::Scalar(value) = cells[0].content else {
            self.cut_off(Graph::TRUE, SHARED_BYTES);
            return self.zero(ty);
        };
        let is_unset = self.graph.select(cells[0].initialised, Graph::FALSE, condition);
        if is_unset == Graph::FALSE || !checked {
            return value;
        }
        if ty == Type::Pointer {
            self.bad_access(is_unset, "read");
            return value;
        }
        self.fails(Kind::Memory, is_unset, |_| "read".into());
        let drawn = self.read(is_unset, Input::uninitialised(ty));
        // The input fills the bytes that have no value, and stays there for the next read.
        let old = self.read_cells(condition, pointer, size, None).unwrap_or_default();
        let mut filled = Vec::new();
        self.zip(&old, &[Cell::of(Scalar::Number(drawn), size)], |this, old, new| {
            filled.push(this.select_cell(old.initialised, Cell { initialised: Graph::TRUE, ..old }, new));
        });
        self.write_cells(is_unset, pointer, &filled);
        self.load_stored(condition, pointer, ty, false)
    }

    pub(super) fn store(&mut self, pointer: Pointer, value: Scalar) {
        self.write_cells(Graph::TRUE, pointer, &[Cell::of(value, self.size_in_memory(self.type_of(value)))]);
    }

    /// As `memmove` or `memset`. A symbolic length is moved a unit at a time, each if the length goes that far.
    pub(super) fn move_bytes(&mut self, to: Pointer, source: Source, count: NodeId) {
        let count = self.graph.cast(IntType::OFFSET, count);
        let length = self.as_offset(count);
        let (low, high) = self.graph.range(length.index);
        let unit = match i64::from(length.stride) {
            0 => length.base,
            stride if length.base % stride != 0 => 1,
            stride if -low.min(-high) * i128::from(stride) <= MAX_SIZE => stride,
            // A product that wraps keeps only its factors of two.
            stride => 1 << stride.trailing_zeros(),
        };
        let reachable = if length.stride == 0 { MAX_SIZE } else { (MAX_UNITS * i128::from(unit)).min(MAX_SIZE) };
        let is_absurd = self.outside(count, 0, MAX_SIZE);
        self.bad_access(is_absurd, "write");
        let mut moves = Vec::new();
        let (mut done, most) = (0, self.graph.range(count).1.min(reachable) as i64);
        while done < most && !self.is_dead() {
            let is_wanted = self.outside(count, i64::MIN.into(), done.into());
            let cells = match source {
                Source::Byte(byte) => Some(vec![Cell::filled(byte, unit)]),
                Source::Memory(from) => {
                    self.read_cells(is_wanted, Pointer { offset: from.offset.plus(done), ..from }, unit, None)
                }
            };
            let Some(cells) = cells else { break };
            moves.push((is_wanted, Pointer { offset: to.offset.plus(done), ..to }, cells));
            done += unit;
        }
        for (is_wanted, pointer, cells) in moves {
            self.write_cells(is_wanted, pointer, &cells);
        }
        let is_too_long = self.outside(count, 0, reachable);
        self.cut_off(is_too_long, "a copy of unknown length may move more than 256 elements");
    }

    /// With a type, the result is one cell. `None` if the access is certainly bad.
    fn read_cells(&mut self, condition: NodeId, pointer: Pointer, size: i64, ty: Option<Type>) -> Option<Vec<Cell>> {
        let is_device = self.is_device(pointer);
        let is_device = self.graph.and(condition, is_device);
        self.cut_off(is_device, "a pointer or a block is read from a fixed address");
        let mut chosen: Option<Vec<Cell>> = None;
        for reach in self.reach(condition, pointer, size, Direction::Read, ty.is_some_and(|ty| ty != Type::Pointer)) {
            let cells = match ty.and_then(|ty| self.table(&reach, pointer.offset, ty)) {
                Some(table) => {
                    let first = self.graph.int(IntType::OFFSET, reach.indices[0].into());
                    let index = self.graph.exact(Op::Sub, OFFSET, &[pointer.offset.index, first]);
                    vec![Cell::of(Scalar::Number(self.graph.lookup(table, index)), size)]
                }
                None => self.choose(reach.object, pointer.offset, &reach.indices, size, ty),
            };
            chosen = Some(match chosen {
                Some(others) => self.select_cells(reach.condition, &cells, &others),
                None => cells,
            });
        }
        chosen
    }

    /// A balanced tree of choices, so that an index with a narrow range leaves few of them open.
    fn choose(&mut self, object: ObjectId, offset: Offset, indices: &[i64], size: i64, ty: Option<Type>) -> Vec<Cell> {
        if let &[index] = indices {
            let mut cells = self.cells(&self.state.memory.clone(), (object, offset.at(index)), size);
            if let Some(ty) = ty {
                cells[0] = self.assemble(ty, &cells);
                cells.truncate(1);
            }
            return cells;
        }
        let (lower, upper) = indices.split_at(indices.len() / 2);
        let middle = self.graph.int(IntType::OFFSET, upper[0].into());
        let is_lower = self.graph.exact(Op::Lt, Type::Bool, &[offset.index, middle]);
        let [lower, upper] = [lower, upper].map(|half| self.choose(object, offset, half, size, ty));
        self.select_cells(is_lower, &lower, &upper)
    }

    /// The elements that can be reached, if they are neighbours and constants that are not all the same.
    fn table(&mut self, reach: &Reach, offset: Offset, ty: Type) -> Option<LookupId> {
        let Reach { object, ref indices, .. } = *reach;
        if indices.len() < MIN_TABLE || indices[indices.len() - 1] - indices[0] >= indices.len() as i64 {
            return None;
        }
        let key =
            self.is_pristine(object).then_some(((object, offset.at(indices[0])), offset.stride, indices.len(), ty));
        if let Some(&known) = key.and_then(|key| self.objects.tables.get(&key)) {
            return Some(known);
        }
        let entry = |&index: &i64| match self.choose(object, offset, &[index], self.size_in_memory(ty), Some(ty))[0] {
            Cell { content: Content::Scalar(Scalar::Number(node)), initialised: Graph::TRUE, .. } => {
                self.graph.literal(node).map(|_| node)
            }
            _ => None,
        };
        let entries: Vec<NodeId> = indices.iter().map(entry).collect::<Option<_>>()?;
        let table = entries.iter().any(|&entry| entry != entries[0]).then(|| self.graph.table(entries))?;
        self.objects.tables.extend(key.map(|key| (key, table)));
        Some(table)
    }

    fn is_pristine(&self, object: ObjectId) -> bool {
        matches!(self.objects.origin(object), Origin::Global(_))
            && self.state.memory.get_next(&(object, 0)).is_none_or(|((other, _), _)| *other != object)
    }

    fn write_cells(&mut self, condition: NodeId, pointer: Pointer, cells: &[Cell]) {
        let is_device = self.is_device(pointer);
        let condition = self.graph.select(is_device, Graph::FALSE, condition);
        let is_number = matches!(cells, [Cell { content: Content::Scalar(Scalar::Number(_)), .. }]);
        let reaches =
            self.reach(condition, pointer, cells.iter().map(|cell| cell.size).sum(), Direction::Write, is_number);
        for reach in &reaches {
            // Runs that reach no place have been cut off, so a lone place needs no test.
            let in_object = if reaches.len() == 1 { condition } else { self.graph.and(condition, reach.condition) };
            for &index in &reach.indices {
                let at_index =
                    if reach.indices.len() == 1 { Graph::TRUE } else { self.index_is(pointer.offset, index) };
                let is_here = self.graph.and(in_object, at_index);
                self.write_if(is_here, (reach.object, pointer.offset.at(index)), cells);
            }
        }
    }

    /// Checks an access that happens if `condition` holds, and lists what it can reach when it is good.
    fn reach(
        &mut self,
        condition: NodeId,
        pointer: Pointer,
        size: i64,
        direction: Direction,
        is_number: bool,
    ) -> Vec<Reach> {
        let (mut reaches, mut is_bad, mut is_far) = (Vec::with_capacity(1), Graph::FALSE, Graph::FALSE);
        let mut is_overrun = Graph::FALSE;
        for &object in self.targets(pointer.object).iter() {
            let is_target = self.points_into(pointer, object);
            let (mut bad, far, indices) = self.reach_into(object, pointer.offset, size, direction);
            if let Some(guessed) = self.declaration(object).filter(|_| self.owner(object) == Owner::GUESSED) {
                let is_here = self.graph.and(condition, is_target);
                let is_beyond = self.graph.and(is_here, std::mem::replace(&mut bad, Graph::FALSE));
                self.fails(Kind::Memory, Graph::FALSE, |_| direction.name().into());
                self.cut_off(is_beyond, &Object::beyond_guess(&guessed.name));
            }
            // The run is followed on in the whole object, so that a doubt about this does not spoil every other proof.
            let is_past = self.is_past_shortened(object, pointer.offset.plus(size));
            let is_past = self.graph.and(is_target, is_past);
            is_overrun = self.graph.or(is_overrun, is_past);
            let is_freed = self.is_freed(object);
            let bad = self.graph.or(bad, is_freed);
            let [bad, far] = [bad, far].map(|fault| self.graph.and(is_target, fault));
            (is_bad, is_far) = (self.graph.or(is_bad, bad), self.graph.or(is_far, far));
            if !indices.is_empty() && is_target != Graph::FALSE {
                reaches.push(Reach { object, condition: is_target, indices });
            }
        }
        let [is_bad, is_far, is_overrun] = [is_bad, is_far, is_overrun].map(|fault| self.graph.and(condition, fault));
        if is_overrun != Graph::FALSE {
            self.fails(Kind::Memory, is_overrun, |_| direction.name().into());
        }
        self.bad_access(is_bad, direction.name());
        if reaches.is_empty() {
            // Every target has been refused above, though the graph may not see it.
            let goes_on = self.graph.not(condition);
            self.assume(goes_on);
        }
        self.cut_off(is_far, "an index may leave its array for another member, or lie too far into a large array");
        if is_number {
            reaches.iter_mut().for_each(|reach| self.avoid_pointers(condition, pointer.offset, size, reach));
        }
        reaches
    }

    /// Cuts off the indices at which a number would meet a pointer, as that would spoil the choice for all the others.
    fn avoid_pointers(&mut self, condition: NodeId, offset: Offset, size: i64, reach: &mut Reach) {
        if reach.indices.len() == 1 || self.is_pristine(reach.object) {
            return;
        }
        let width = self.size_in_memory(Type::Pointer);
        let [first, last] = [0, reach.indices.len() - 1].map(|position| offset.at(reach.indices[position]));
        let near = self.state.memory.range((reach.object, first + 1 - width)..(reach.object, last + size));
        let pointers = near.filter(|(_, cell)| matches!(cell.content, Content::Scalar(Scalar::Pointer(_))));
        let ends: Vec<i64> = pointers.map(|(address, _)| address.1 + width).collect();
        let is_clear = |&index: &i64| {
            let start = offset.at(index);
            ends.get(ends.partition_point(|&end| end <= start)).is_none_or(|end| end - width >= start + size)
        };
        let (clear, others): (Vec<i64>, Vec<i64>) = reach.indices.iter().copied().partition(is_clear);
        if clear.is_empty() {
            return;
        }
        reach.indices = clear;
        let meets = others.into_iter().fold(Graph::FALSE, |any, index| {
            let is_there = self.index_is(offset, index);
            self.graph.or(any, is_there)
        });
        let in_object = self.graph.and(condition, reach.condition);
        let meets = self.graph.and(in_object, meets);
        self.cut_off(meets, SHARED_BYTES);
    }

    /// When the access is bad, when it is outside the elements that are followed, and the indices of those.
    fn reach_into(
        &mut self,
        object: ObjectId,
        offset: Offset,
        size: i64,
        direction: Direction,
    ) -> (NodeId, NodeId, Vec<i64>) {
        let (least, most, mut is_bad) = match self.declaration(object) {
            _ if direction == Direction::Write && self.is_read_only(object) => (0, 0, Graph::TRUE),
            Some(declared) => (declared.size.into(), declared.size.into(), Graph::FALSE),
            _ => {
                let extent = self.size_of(object);
                let (least, most) = self.graph.range(extent);
                (least, most, Graph::FALSE)
            }
        };
        if least != most {
            let (end, extent) = (self.bytes(offset.plus(size)), self.size_of(object));
            let is_past = self.graph.exact(Op::Lt, Type::Bool, &[extent, end]);
            is_bad = self.graph.or(is_bad, is_past);
        }
        let (base, stride) = (i128::from(offset.base), i128::from(offset.stride));
        let room = most.min(MAX_SIZE) - i128::from(size) - base;
        if stride == 0 {
            let fits = base >= 0 && room >= 0;
            return if fits { (is_bad, Graph::FALSE, vec![0]) } else { (Graph::TRUE, Graph::FALSE, Vec::new()) };
        }
        let (low, high) = self.graph.range(offset.index);
        let (first, last) = (low.max(-base.div_euclid(stride)), high.min(room.div_euclid(stride)));
        if first > last {
            return (Graph::TRUE, Graph::FALSE, Vec::new());
        }
        let limit = match direction {
            _ if least != most => MAX_UNSIZED,
            Direction::Read if self.is_pristine(object) => MAX_TABLE,
            _ => MAX_ELEMENTS,
        };
        let is_outside = self.outside(offset.index, first, last);
        let member = self.declaration(object).map(|declared| offset.anchor().member(declared, offset.stride));
        let (start, end) = member
            .map(|bytes| (i128::from(bytes.start) - base, i128::from(bytes.end) - i128::from(size) - base))
            .map(|(start, end)| (first.max(-(-start).div_euclid(stride)), last.min(end.div_euclid(stride))))
            .filter(|(start, end)| start <= end)
            .unwrap_or((first, last));
        let end = end.min(start + limit - 1);
        let is_far = if (start, end) == (first, last) { Graph::FALSE } else { self.outside(offset.index, start, end) };
        let mut indices: Vec<i64> = (start as i64..=end as i64).collect();
        if self.graph[offset.index].op() == Some(Op::Select) {
            indices.retain(|&index| index == start as i64 || self.index_is(offset, index) != Graph::FALSE);
        }
        (self.graph.or(is_bad, is_outside), is_far, indices)
    }

    fn index_is(&mut self, offset: Offset, index: i64) -> NodeId {
        let index = self.graph.int(IntType::OFFSET, index.into());
        self.graph.exact(Op::Eq, Type::Bool, &[offset.index, index])
    }

    /// Whether an offset-typed node is below `low` or above `high`.
    pub(super) fn outside(&mut self, node: NodeId, low: i128, high: i128) -> NodeId {
        let [low, high] = [low, high].map(|end| self.graph.int(IntType::OFFSET, end));
        let [below, above] = [[node, low], [high, node]].map(|pair| self.graph.exact(Op::Lt, Type::Bool, &pair));
        self.graph.or(below, above)
    }
}
