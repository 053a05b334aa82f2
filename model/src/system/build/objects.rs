//! The objects that pointers point into: their identities, sizes, lifetimes and names.
//!
//! An identity holds across cut points. It is the place that makes the object, in one chain of calls, and for an
//! allocation a serial number. An allocated object keeps its size, and whether it was freed, in cells before its start;
//! they are uninitialised while it is unused.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::calls::ContextId;
use super::cells::{Cell, Content};
use super::pointer::{OFFSET, Offset, Pointer};
use super::state::Scalar;
use super::{Builder, Site};
use crate::graph::{Graph, LookupId, NodeId};
use crate::program::{Extent, FunctionId, GlobalId, Object, Operand, Owner, Shape, SlotId};
use crate::{IntType, Op, Table, Type, ids};

ids!(ObjectId);

/// A byte of an object.
pub type Address = (ObjectId, i64);

/// How many objects one allocation chooses among, in a loop that has a cut point.
const MAX_POOL: usize = 8;
pub const SIZE: i64 = -8;
const FREED: i64 = -16;

impl ObjectId {
    pub const NULL: Self = Self(0);
    const ENDED: Self = Self(1);
    pub const DEVICE: Self = Self(2);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    Null,
    /// Stands for every local object whose call has returned.
    Ended,
    /// Its offsets are fixed addresses.
    Device,
    Function(FunctionId),
    Global(GlobalId),
    Slot(ContextId, SlotId),
    Allocated {
        context: ContextId,
        site: Site,
        instance: u32,
        on_stack: bool,
    },
}

#[derive(Default)]
pub struct Objects {
    /// With each, the constant that stands for it in a pointer.
    all: Table<ObjectId, (Origin, NodeId)>,
    ids: FxHashMap<Origin, ObjectId>,
    /// For every node that is the object part of a pointer.
    pub targets: FxHashMap<NodeId, Rc<[ObjectId]>>,
    /// Tables read from globals that nothing has written, by first entry, stride, length and type.
    pub tables: FxHashMap<(Address, u32, usize, Type), LookupId>,
    /// Of the objects that are ever shortened.
    pub extents: FxHashMap<ObjectId, Extent>,
}

impl Objects {
    pub fn new(graph: &mut Graph) -> Self {
        let mut objects = Self::default();
        objects.add(Origin::Null, graph);
        objects.add(Origin::Ended, graph);
        objects.add(Origin::Device, graph);
        objects
    }

    fn add(&mut self, origin: Origin, graph: &mut Graph) -> ObjectId {
        let node = graph.int(IntType::INT, self.all.len() as i128);
        let id = self.all.push((origin, node));
        self.ids.insert(origin, id);
        self.targets.insert(node, Rc::new([id]));
        id
    }

    pub fn origin(&self, object: ObjectId) -> Origin {
        self.all[object].0
    }

    pub fn pointer(&self, object: ObjectId) -> Pointer {
        Pointer { object: self.all[object].1, offset: Offset::constant(0) }
    }
}

impl Origin {
    /// The call with which the object ends.
    fn owner(self) -> Option<ContextId> {
        match self {
            Self::Slot(context, _) | Self::Allocated { context, on_stack: true, .. } => Some(context),
            _ => None,
        }
    }
}

impl<'a> Builder<'a> {
    pub(super) fn object(&mut self, origin: Origin) -> ObjectId {
        if let Some(&known) = self.objects.ids.get(&origin) {
            return known;
        }
        let object = self.objects.add(origin, &mut self.graph);
        if let Some(owner) = origin.owner() {
            self.contexts.all[owner].locals.push(object);
        }
        object
    }

    pub(super) fn start_of(&mut self, origin: Origin) -> Pointer {
        let object = self.object(origin);
        self.objects.pointer(object)
    }

    pub(super) fn address_of(&mut self, operand: Operand) -> Pointer {
        self.start_of(match operand {
            Operand::Slot(slot) => Origin::Slot(self.frame().context, slot),
            Operand::Global(global) => Origin::Global(global),
            Operand::Function(function) => Origin::Function(function),
            _ => Origin::Null,
        })
    }

    pub(super) fn declaration(&self, object: ObjectId) -> Option<&'a Object> {
        let program = self.program;
        match self.objects.origin(object) {
            Origin::Global(global) => Some(&program.globals[global].object),
            Origin::Slot(context, slot) => Some(&program.functions[self.contexts.all[context].function].slots[slot]),
            _ => None,
        }
    }

    /// In bytes; zero for what is not storage.
    pub(super) fn size_of(&mut self, object: ObjectId) -> NodeId {
        match self.declaration(object) {
            Some(declared) => {
                self.shortened_size(object).unwrap_or_else(|| self.graph.int(IntType::OFFSET, declared.size.into()))
            }
            None => self.header(object, SIZE).0,
        }
    }

    pub(super) fn is_freed(&mut self, object: ObjectId) -> NodeId {
        let (flag, _) = self.header(object, FREED);
        self.graph.exact(Op::Convert, Type::Bool, &[flag])
    }

    /// A value that is kept before an allocated object, and whether the object is in use.
    pub(super) fn header(&mut self, object: ObjectId, offset: i64) -> (NodeId, NodeId) {
        match self.state.memory.get(&(object, offset)) {
            Some(&Cell { content: Content::Scalar(Scalar::Number(value)), initialised, .. }) => (value, initialised),
            _ => (self.graph.zero(OFFSET), Graph::FALSE),
        }
    }

    fn set_header(&mut self, condition: NodeId, address: Address, value: NodeId) {
        self.write_if(condition, address, &[Cell::of(Scalar::Number(value), 8)]);
    }

    /// The first of this place's objects that is not in use. None is used twice, so a use after free shows.
    pub(super) fn allocate(&mut self, bytes: NodeId, on_stack: bool) -> Pointer {
        let (context, site) = (self.frame().context, self.site);
        let (bytes, zero) = (self.graph.cast(IntType::OFFSET, bytes), self.graph.zero(OFFSET));
        let (mut pointer, mut is_wanted, mut choices) = (None, Graph::TRUE, 0);
        let mut instance = self.run.next_instances.get(&(context, site)).copied().unwrap_or(0);
        while is_wanted != Graph::FALSE && choices < MAX_POOL {
            let object = self.object(Origin::Allocated { context, site, instance, on_stack });
            let (_, is_used) = self.header(object, SIZE);
            instance += 1;
            if is_used == Graph::TRUE {
                continue;
            } else if choices == 0 {
                self.run.next_instances.insert((context, site), instance);
            }
            let is_taken = self.graph.select(is_used, Graph::FALSE, is_wanted);
            self.set_header(is_taken, (object, SIZE), bytes);
            self.set_header(is_taken, (object, FREED), zero);
            let start = self.objects.pointer(object);
            pointer = Some(pointer.map_or(start, |earlier| self.select_pointer(is_wanted, start, earlier)));
            is_wanted = self.graph.and(is_wanted, is_used);
            choices += 1;
        }
        self.cut_off(is_wanted, "a loop may allocate more than 8 objects at one place");
        pointer.expect("there is a first choice")
    }

    pub(super) fn free(&mut self, pointer: Pointer) {
        let (offset, one) = (self.bytes(pointer.offset), self.graph.int(IntType::OFFSET, 1));
        let mut is_bad = self.graph.exact(Op::Convert, Type::Bool, &[offset]);
        for &object in self.targets(pointer.object).iter() {
            let is_target = self.points_into(pointer, object);
            let cannot_be_freed = match self.objects.origin(object) {
                Origin::Null => Graph::FALSE,
                origin
                    if matches!(origin, Origin::Allocated { on_stack: false, .. })
                        || self.owner(object) != Owner::Program =>
                {
                    let was_freed = self.is_freed(object);
                    self.set_header(is_target, (object, FREED), one);
                    was_freed
                }
                _ => Graph::TRUE,
            };
            let is_wrong = self.graph.and(is_target, cannot_be_freed);
            is_bad = self.graph.or(is_bad, is_wrong);
        }
        self.bad_access(is_bad, "free");
    }

    /// Makes the objects that pointers among the inputs point to valid again.
    pub(super) fn restore_inputs(&mut self) {
        for global in self.program.globals.ids() {
            if let Some(&object) = self.objects.ids.get(&Origin::Global(global))
                && self.is_freed(object) != Graph::FALSE
            {
                let zero = self.graph.zero(OFFSET);
                self.set_header(Graph::TRUE, (object, FREED), zero);
            }
        }
    }

    pub(super) fn owner(&self, object: ObjectId) -> Owner {
        if let Origin::Global(id) = self.objects.origin(object) {
            self.program.globals[id].owner
        } else {
            Owner::Program
        }
    }

    pub(super) fn is_read_only(&self, object: ObjectId) -> bool {
        matches!(self.objects.origin(object), Origin::Global(id) if self.program.globals[id].read_only)
    }

    /// Remembers where a pointer to a local object is stored, if it could outlive the object there.
    pub(super) fn note_escape(&mut self, holder: ObjectId, pointer: Pointer) {
        // A call's context is newer than its callers'.
        let holder_owner = self.objects.origin(holder).owner();
        for &object in self.targets(pointer.object).iter() {
            if let Some(owner) = self.objects.origin(object).owner().filter(|&owner| Some(owner) > holder_owner) {
                self.contexts.all[owner].holders.insert(holder);
            }
        }
    }

    /// Ends the local objects of a call that returns. The next call has the same ones, so no pointer may keep them.
    pub(super) fn end_locals(&mut self, context: ContextId) {
        for object in self.contexts.all[context].locals.clone() {
            self.forget(object);
            if let Origin::Allocated { site, .. } = self.objects.origin(object) {
                self.run.next_instances.remove(&(context, site));
            }
        }
        for holder in self.contexts.all[context].holders.clone() {
            for (&address, &cell) in self.state.memory.clone().range((holder, 0)..(holder, i64::MAX)) {
                self.work += 1;
                if let Content::Scalar(value @ Scalar::Pointer(_)) = cell.content {
                    let content = Content::Scalar(self.outliving(context, value));
                    self.state.memory.insert(address, Cell { content, ..cell });
                }
            }
        }
    }

    /// What becomes of a value when this call returns.
    pub(super) fn outliving(&mut self, context: ContextId, value: Scalar) -> Scalar {
        let Scalar::Pointer(mut pointer) = value else { return value };
        for &object in self.targets(pointer.object).iter() {
            if self.objects.origin(object).owner() == Some(context) {
                let ended = Pointer { offset: pointer.offset, ..self.objects.pointer(ObjectId::ENDED) };
                let dangles = self.points_into(pointer, object);
                pointer = self.select_pointer(dangles, ended, pointer);
            }
        }
        Scalar::Pointer(pointer)
    }

    /// As the source would write it: `s.state[2]`.
    pub(super) fn name_of(&self, (object, offset): Address) -> String {
        let Some(declared) = self.declaration(object) else {
            return match offset {
                SIZE => format!("heap{}.size", object.0),
                FREED => format!("heap{}.freed", object.0),
                _ => format!("heap{}+{offset}", object.0),
            };
        };
        if offset < 0 {
            return format!("{}.{}", declared.name, if offset == FREED { "freed" } else { "length" });
        }
        let (mut name, mut shape, mut rest) = (declared.name.clone(), &*declared.shape, offset as u64);
        loop {
            match shape {
                Shape::Array { element, stride } if *stride > 0 => {
                    name = format!("{name}[{}]", rest / stride);
                    (shape, rest) = (element, rest % stride);
                }
                Shape::Record(fields) => {
                    let before = fields.iter().rev().filter(|(_, start, _)| *start <= rest);
                    let Some((field, start, inner)) = before.max_by_key(|(_, start, _)| *start) else { break };
                    name = match name.strip_prefix('*') {
                        _ if field.is_empty() => name,
                        Some(pointer) => format!("{pointer}->{field}"),
                        None => format!("{name}.{field}"),
                    };
                    (shape, rest) = (inner, rest - start);
                }
                _ => break,
            }
        }
        if rest == 0 { name } else { format!("{name}+{rest}") }
    }
}
