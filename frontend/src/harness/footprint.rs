//! How far the code reaches through each pointer that it is given, and where it may write.
//!
//! Lengths are estimates, which the report states as assumptions. Writes are never missed: a pointer that cannot be
//! followed counts as written throughout.

use fprec_model::program::{Function, FunctionId, Instruction, Operand, Terminator};
use fprec_model::{Id, Op, Table, Type};
use rustc_hash::FxHashSet;

use super::frame::Frame;

/// How many calls, and how many definitions in a row, are followed.
pub const DEEPEST: usize = 48;
const MOST_CONTEXTS: usize = 20_000;

/// An estimate of an integer's largest value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Most {
    pub value: i64,
    /// A bit for each parameter of the entry that it takes to be small.
    pub counts: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Pointer {
    pub object: usize,
    /// The constant part of the offset.
    pub start: i64,
    /// The largest offset, if there is an estimate.
    pub last: Option<Most>,
    /// The largest step of the part that varies, or 0.
    pub stride: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Known {
    Nothing,
    Integer(Most),
    Pointer(Pointer),
}

#[derive(Default)]
struct Object {
    /// With the number of bytes, and whether they are written.
    accesses: FxHashSet<(Pointer, i64, bool)>,
    /// The objects that the pointers in it lead to, by where they are.
    children: Vec<(Pointer, usize)>,
    is_lost: bool,
    /// Whether this is the init function's view of it, whose writes are not outputs.
    is_setup: bool,
    depth: usize,
}

#[derive(Default)]
pub struct Footprints {
    objects: Vec<Object>,
    visited: FxHashSet<(FunctionId, Vec<Known>)>,
}

impl Most {
    pub fn with(self, other: Self, combine: fn(i64, i64) -> i64) -> Self {
        Self { value: combine(self.value, other.value), counts: self.counts | other.counts }
    }

    pub fn exactly(value: i64) -> Self {
        Self { value, counts: 0 }
    }
}

impl Footprints {
    pub fn object(&mut self, is_setup: bool) -> usize {
        self.objects.push(Object { is_setup, ..Object::default() });
        self.objects.len() - 1
    }

    pub fn pointer_to(object: usize) -> Pointer {
        Pointer { object, start: 0, last: Some(Most::exactly(0)), stride: 0 }
    }

    /// How many elements of this size are reached, and whether more may be.
    pub fn length(&self, objects: &[usize], size: u64) -> (Most, bool) {
        let (size, mut length, mut is_open) = (size.max(1) as i64, Most::exactly(1), false);
        for &(pointer, bytes, _) in objects.iter().flat_map(|&object| &self.objects[object].accesses) {
            // A step smaller than an element moves inside one.
            let moves = pointer.stride >= size;
            is_open |= moves && pointer.last.is_none();
            let last = pointer.last.filter(|_| moves).unwrap_or(Most::exactly(pointer.start));
            length = length.with(Most { value: last.value.saturating_add(bytes - 1) / size + 1, ..last }, i64::max);
        }
        (length, is_open)
    }

    /// The stretches of bytes that may be written.
    pub fn written(&self, objects: &[usize]) -> Vec<std::ops::Range<i64>> {
        let mut stretches = Vec::new();
        for object in objects.iter().map(|&object| &self.objects[object]).filter(|object| !object.is_setup) {
            stretches.extend(object.is_lost.then_some(0..i64::MAX));
            let writes = object.accesses.iter().filter(|access| access.2);
            stretches.extend(writes.map(|&(pointer, bytes, _)| {
                if pointer.stride == 0 { pointer.start..pointer.start.saturating_add(bytes) } else { 0..i64::MAX }
            }));
        }
        stretches
    }

    /// Whether a write to it was seen, and is not just possible.
    pub fn is_seen_written(&self, objects: &[usize]) -> bool {
        objects.iter().flat_map(|&object| &self.objects[object].accesses).any(|access| access.2)
    }

    /// What the pointer at `offset` leads to. If the object is lost, then so is that.
    pub fn children(&mut self, objects: &[usize], offset: u64) -> Vec<usize> {
        let is_there =
            |at: &Pointer| at.start == offset as i64 || at.stride != 0 && (offset as i64 - at.start) % at.stride == 0;
        let children = objects.iter().flat_map(|&object| &self.objects[object].children);
        let mut found: Vec<_> = children.filter(|child| is_there(&child.0)).map(|child| child.1).collect();
        if objects.iter().any(|&object| self.objects[object].is_lost) {
            found.push(self.lost());
        }
        found
    }

    /// An object of which nothing is known.
    pub fn lost(&mut self) -> usize {
        let object = self.object(false);
        self.objects[object].is_lost = true;
        object
    }

    pub fn is_lost(&self, objects: &[usize]) -> bool {
        objects.iter().any(|&object| self.objects[object].is_lost)
    }

    pub fn visit(
        &mut self,
        functions: &Table<FunctionId, Option<Function>>,
        id: FunctionId,
        arguments: Vec<Known>,
        depth: usize,
    ) {
        let function = functions[id].as_ref().filter(|_| depth < DEEPEST && self.visited.len() < MOST_CONTEXTS);
        let Some(function) = function else { return arguments.into_iter().for_each(|argument| self.lose(argument)) };
        if !arguments.iter().any(|argument| matches!(argument, Known::Pointer(_)))
            || !self.visited.insert((id, arguments.clone()))
        {
            return;
        }
        let mut frame = Frame::new(function, &arguments);
        while instructions(function)
            .fold(false, |changed, instruction| self.propagate(&mut frame, instruction) | changed)
        {}
        for instruction in instructions(function) {
            match *instruction {
                Instruction::Load { to, address, .. } => {
                    self.access(frame.known(address), Ok(width(function.registers[to])), false)
                }
                Instruction::Store { address, value } => {
                    self.access(frame.known(address), Ok(width(function.type_of(value))), true);
                    self.lose(frame.pointer(value).map_or(Known::Nothing, Known::Pointer));
                }
                Instruction::FillBytes { to, count, .. } => self.access(frame.known(to), frame.count(count), true),
                Instruction::CopyBytes { to, from, count } => {
                    self.access(frame.known(to), frame.count(count), true);
                    self.access(frame.known(from), frame.count(count), false);
                    // Any pointers among the bytes are out of sight from here on.
                    if let Some(from) = frame.pointer(from) {
                        let child = self.child(Pointer { stride: 1, ..from });
                        self.lose(Known::Pointer(child));
                    }
                }
                Instruction::Apply { op: Op::Convert, ref operands, .. } => {
                    self.lose(frame.pointer(operands[0]).map_or(Known::Nothing, Known::Pointer))
                }
                Instruction::Call { callee, ref arguments, .. } => {
                    let arguments: Vec<_> = arguments.iter().map(|&argument| frame.known(argument)).collect();
                    match callee {
                        Operand::Function(callee) => self.visit(functions, callee, arguments, depth + 1),
                        _ => arguments.into_iter().for_each(|argument| self.lose(argument)),
                    }
                }
                _ => {}
            }
        }
        for block in function.blocks.values() {
            if let Terminator::Return(Some(value)) = block.terminator {
                self.lose(frame.known(value));
            }
        }
    }

    fn lose(&mut self, value: Known) {
        if let Known::Pointer(pointer) = value {
            self.objects[pointer.object].is_lost = true;
        }
    }

    /// `bytes` is a constant, or else an estimate.
    fn access(&mut self, address: Known, bytes: Result<i64, Option<Most>>, writes: bool) {
        let Known::Pointer(pointer) = address else { return };
        let (pointer, bytes) = match bytes {
            Ok(bytes) => (pointer, bytes),
            Err(most) => {
                let last = pointer
                    .last
                    .zip(most)
                    .map(|(last, most)| last.with(most, |last, most| last.saturating_add(most - 1)));
                (Pointer { last, stride: i64::MAX, ..pointer }, 1)
            }
        };
        self.objects[pointer.object].accesses.insert((pointer, bytes, writes));
    }

    fn child(&mut self, at: Pointer) -> Pointer {
        let (at, parent) = (Pointer { last: None, ..at }, &self.objects[at.object]);
        let object = match parent.children.iter().find(|child| child.0 == at) {
            Some(child) => child.1,
            None if parent.depth == 4 => {
                self.lose(Known::Pointer(at));
                at.object
            }
            None => {
                let (depth, child) = (parent.depth + 1, self.object(parent.is_setup));
                self.objects[child].depth = depth;
                self.objects[at.object].children.push((at, child));
                child
            }
        };
        Self::pointer_to(object)
    }

    /// Says whether a register learnt anything.
    fn propagate(&mut self, frame: &mut Frame, instruction: &Instruction) -> bool {
        let (to, new) = match *instruction {
            Instruction::Copy { to, from } => (to, frame.pointer(from)),
            Instruction::Rewind { to, address, .. } => {
                (to, frame.pointer(address).map(|pointer| Pointer { start: 0, stride: 1, ..pointer }))
            }
            Instruction::Offset { to, base, bytes } => (to, frame.pointer(base).map(|base| frame.moved(base, bytes))),
            Instruction::Load { to, address, .. } if frame.function.registers[to] == Type::Pointer => {
                (to, frame.pointer(address).map(|at| self.child(at)))
            }
            _ => return false,
        };
        let (Some(new), old) = (new, frame.pointers[to.index()]) else { return false };
        let joined = match old {
            None => new,
            Some(old) if old.object != new.object => {
                [old, new].into_iter().for_each(|pointer| self.lose(Known::Pointer(pointer)));
                old
            }
            Some(_) if frame.is_temporary(to) => new,
            Some(old) if old == new || old.stride != 0 && frame.walks.contains(&to) => old,
            // A pointer that walks is taken to go as far as the longest loop.
            Some(old) => {
                let stride =
                    old.stride.max(new.stride).max(new.start.saturating_sub(old.start).saturating_abs()).max(1);
                let far = frame.longest_loop().map(|steps| Most { value: steps.value.saturating_mul(stride), ..steps });
                frame.walks.insert(to);
                Pointer {
                    stride,
                    last: old.last.zip(far).map(|(last, far)| last.with(far, i64::saturating_add)),
                    ..old
                }
            }
        };
        frame.pointers[to.index()].replace(joined) != Some(joined)
    }
}

pub fn instructions(function: &Function) -> impl Iterator<Item = &Instruction> {
    function.blocks.values().flat_map(|block| &block.statements).map(|statement| &statement.instruction)
}

fn width(ty: Type) -> i64 {
    match ty {
        Type::Int(int) => i64::from(int.bits / 8),
        Type::Float(format) => i64::from(format.bits() / 8),
        _ => 4,
    }
}
