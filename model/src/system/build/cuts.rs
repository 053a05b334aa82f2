//! Cut points, and the optimistic fixpoint that finds their variables.
//!
//! A template starts as the first state to arrive. A scalar in it stays a constant for as long as every arrival has that
//! constant. Templates only grow more general: a constant becomes a variable, a cell is split, a pointer gains a target
//! or a finer stride. So the fixpoint ends.

use std::collections::BTreeSet;

use imbl::ordmap::DiffItem;
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::{ContextId, Contexts};
use super::cells::{Cell, Content};
use super::objects::{Address, SIZE};
use super::pointer::Pointer;
use super::state::{Scalar, State};
use super::{Builder, Run};
use crate::graph::{NodeId, VariableId};
use crate::program::{BlockId, Input, Register};
use crate::system::{Event, LocationId, System};
use crate::{Span, Table, Type};

/// After this many runs of a location, all that it writes becomes variable. A delay line would take one run a tap.
const PATIENT_RUNS: u32 = 12;

#[derive(Default)]
pub struct Cuts {
    pub all: Table<LocationId, Cut>,
    ids: FxHashMap<(ContextId, BlockId), LocationId>,
    /// The heads of the loops that have a cut point.
    pub loops: FxHashSet<(ContextId, BlockId)>,
    /// Each belongs to one location.
    pub variables: Table<VariableId, Storage>,
    variable_ids: FxHashMap<(LocationId, Storage), VariableId>,
    stale: BTreeSet<LocationId>,
}

pub struct Cut {
    context: ContextId,
    block: BlockId,
    pub span: Span,
    template: Option<State>,
    runs: u32,
    pub events: Vec<Event>,
    pub exits: Vec<Exit>,
    /// When a run ends in the block.
    pub ends: Option<NodeId>,
}

pub struct Exit {
    pub guard: NodeId,
    pub to: LocationId,
    state: State,
    /// A variable of the target that is not here keeps its value.
    pub values: Vec<(VariableId, NodeId)>,
}

/// What a variable stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Storage {
    pub home: Home,
    pub part: Part,
    pub ty: Type,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Home {
    Register(ContextId, Register),
    /// With its size.
    Cell(Address, i64),
    Rounding,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    Value,
    Initialised,
    Object,
    Index,
}

/// Makes a template general enough for one arrival, and finds the values that the arrival gives its variables.
struct Fit<'b, 'a> {
    builder: &'b mut Builder<'a>,
    location: LocationId,
    template: State,
    values: Vec<(VariableId, NodeId)>,
    has_changed: bool,
}

impl Builder<'_> {
    pub(super) fn is_cut_point(&self, block: BlockId) -> bool {
        let facts = self.frame().outline.blocks[block];
        (facts.follows_step && self.options.cuts_at_steps())
            || (facts.latch.is_some() && self.cuts.loops.contains(&(self.frame().context, block)))
    }

    /// Ends the current paths at the cut point before this block.
    pub(super) fn arrive(&mut self, block: BlockId) {
        self.span = self.frame().outline.function.blocks[block].span;
        let location = self.location(self.frame().context, block, self.reported_span());
        let state = self.whole_state();
        self.run.arrivals.entry(location).or_default().push(state);
    }

    fn location(&mut self, context: ContextId, block: BlockId, span: Span) -> LocationId {
        *self.cuts.ids.entry((context, block)).or_insert_with(|| {
            let (template, runs, events, exits, ends) = Default::default();
            self.cuts.all.push(Cut { context, block, span, template, runs, events, exits, ends })
        })
    }

    pub(super) fn explore(&mut self) {
        let start = self.location(Contexts::HARNESS, BlockId(0), self.span);
        self.cuts.stale.insert(start);
        while !self.cuts.stale.is_empty() {
            while let Some(location) = self.cuts.stale.pop_first() {
                self.run_location(location);
                self.fit_exits(location);
            }
            // An edge that was made before its target's last change lacks values.
            self.cuts.all.ids().for_each(|location| self.fit_exits(location));
        }
    }

    fn run_location(&mut self, location: LocationId) {
        loop {
            let cut = &self.cuts.all[location];
            let (context, block) = (cut.context, cut.block);
            (self.run, self.state, self.span) = (Run::default(), cut.template.clone().unwrap_or_default(), cut.span);
            self.state.position = self.first_position();
            self.reopen(context);
            if location == System::START {
                self.state.rounding = self.initial_rounding();
            }
            if self.run_from(block).is_ok() {
                break;
            }
        }
        let mut exits = Vec::new();
        for (to, states) in std::mem::take(&mut self.run.arrivals) {
            self.join(states);
            exits.push(Exit { guard: self.guard(), to, state: std::mem::take(&mut self.state), values: Vec::new() });
        }
        if self.cuts.all[location].runs >= PATIENT_RUNS {
            exits.iter().for_each(|exit| self.widen(exit));
        }
        let ends = std::mem::take(&mut self.run.ends);
        let ends = (!ends.is_empty()).then(|| self.guard_of_any(&ends));
        let cut = &mut self.cuts.all[location];
        (cut.events, cut.exits, cut.ends, cut.runs) = (std::mem::take(&mut self.run.events), exits, ends, cut.runs + 1);
    }

    /// Fits an arrival in which every number that the run wrote is unknown.
    fn widen(&mut self, exit: &Exit) {
        let mut state = exit.state.clone();
        for address in self.run.written.iter().filter(|address| address.1 >= 0) {
            if let Some(Cell { content: Content::Scalar(Scalar::Number(node)), .. }) = state.memory.get_mut(address)
                && self.graph.is_closed(*node)
            {
                *node = self.graph.read(Input { name: String::new(), ty: self.graph[*node].ty, range: None });
            }
        }
        self.fit(exit.to, &state);
    }

    fn fit_exits(&mut self, location: LocationId) {
        let mut exits = std::mem::take(&mut self.cuts.all[location].exits);
        for exit in &mut exits {
            exit.values = self.fit(exit.to, &exit.state);
        }
        self.cuts.all[location].exits = exits;
    }

    /// The cell of each shortened object's count, with a register that has held the same value at every arrival, if one has.
    fn counts(&self, template: Option<&State>, arrival: &State) -> Vec<(Address, Option<(ContextId, Register)>)> {
        let holds = |state: &State, address: &Address, key: &(ContextId, Register)| {
            let register = state.registers.get(key).map(|&value| Content::Scalar(value));
            state.memory.get(address).is_some_and(|cell| Some(cell.content) == register)
        };
        let states = || template.into_iter().chain([arrival]);
        let mut addresses: Vec<_> = self.objects.extents.keys().map(|&object| (object, SIZE)).collect();
        addresses.retain(|address| states().all(|state| state.memory.contains_key(address)));
        addresses.sort_unstable();
        let twin =
            |address| arrival.registers.keys().find(|key| states().all(|state| holds(state, &address, key))).copied();
        addresses.into_iter().map(|address| (address, twin(address))).collect()
    }

    fn fit(&mut self, location: LocationId, arrival: &State) -> Vec<(VariableId, NodeId)> {
        let known = self.cuts.all[location].template.take();
        let cells = match &known {
            Some(template) => self.differences(&template.memory, &arrival.memory),
            None => arrival.memory.iter().map(|(&address, &cell)| (address, cell, cell)).collect(),
        };
        let counts = self.counts(known.as_ref(), arrival);
        let has_changed = known.is_none();
        let template = known.unwrap_or_else(|| State { registers: Default::default(), ..arrival.clone() });
        let mut fit = Fit { builder: self, location, template, values: Vec::new(), has_changed };
        fit.registers(arrival);
        for (address, old, new) in cells.into_iter().filter(|it| counts.iter().all(|count| count.0 != it.0)) {
            fit.cell(address, old, new);
        }
        for (address, twin) in counts {
            fit.count(address, twin, arrival);
        }
        let Fit { template, values, has_changed, .. } = fit;
        self.cuts.all[location].template = Some(template);
        if has_changed {
            self.cuts.stale.insert(location);
        }
        values
    }
}

impl Fit<'_, '_> {
    fn registers(&mut self, arrival: &State) {
        for difference in self.template.registers.clone().diff(&arrival.registers) {
            let (key, old, new) = match difference {
                DiffItem::Add(&key, &new) => (key, new, Some(new)),
                DiffItem::Remove(&key, &old) => (key, old, None),
                DiffItem::Update { old, new } => (*old.0, *old.1, Some(*new.1)),
            };
            let general = self.scalar(Home::Register(key.0, key.1), old, new);
            self.has_changed |= self.template.registers.insert(key, general) != Some(general);
        }
        let rounding = self.node(Home::Rounding, Part::Value, self.template.rounding, Some(arrival.rounding));
        self.has_changed |= std::mem::replace(&mut self.template.rounding, rounding) != rounding;
    }

    fn cell(&mut self, address: Address, old: Cell, new: Cell) {
        let home = Home::Cell(address, old.size);
        let (before, arriving) = self.builder.alike(old.content, new.content);
        let content = match (if before == Content::Undefined { arriving } else { before }, arriving) {
            (Content::Scalar(a), Content::Scalar(b)) => Content::Scalar(self.scalar(home, a, Some(b))),
            (Content::Scalar(a), _) => Content::Scalar(self.scalar(home, a, None)),
            (Content::Fill(a), Content::Fill(b)) => Content::Fill(self.node(home, Part::Value, a, Some(b))),
            (Content::Fill(a), _) => Content::Fill(self.node(home, Part::Value, a, None)),
            (other, _) => other,
        };
        let initialised = self.node(home, Part::Initialised, old.initialised, Some(new.initialised));
        let cell = Cell { size: old.size, content, initialised };
        // The same constant in another form is no change.
        let is_same = content == old.content || (content == before && self.is_constant(content));
        if !is_same || initialised != old.initialised {
            self.builder.put(&mut self.template.memory, address, cell);
            self.has_changed = true;
        }
    }

    /// A count shares its twin's variable. It is fitted even if it has not changed, since the twin may have.
    fn count(&mut self, address: Address, twin: Option<(ContextId, Register)>, arrival: &State) {
        let old = self.template.memory[&address];
        let Some(twin) = twin else { return self.cell(address, old, arrival.memory[&address]) };
        let content = Content::Scalar(self.template.registers[&twin]);
        self.has_changed |= content != old.content;
        self.template.memory.insert(address, Cell { content, ..old });
    }

    fn is_constant(&self, content: Content) -> bool {
        match content {
            Content::Scalar(Scalar::Number(node)) | Content::Fill(node) => self.builder.graph.is_closed(node),
            Content::Scalar(Scalar::Pointer(pointer)) => pointer == self.builder.null(),
            Content::Undefined | Content::Opaque => false,
        }
    }

    /// `new` is `None` where the arrival has no value, so that any will do.
    fn scalar(&mut self, home: Home, old: Scalar, new: Option<Scalar>) -> Scalar {
        match (old, new) {
            (Scalar::Number(a), Some(Scalar::Number(b))) => Scalar::Number(self.node(home, Part::Value, a, Some(b))),
            (Scalar::Number(a), _) => Scalar::Number(self.node(home, Part::Value, a, None)),
            (Scalar::Pointer(a), Some(Scalar::Pointer(b))) => Scalar::Pointer(self.pointer(home, a, b)),
            (Scalar::Pointer(a), _) => {
                let object = self.builder.objects.pointer(self.builder.targets(a.object)[0]).object;
                let (object, offset) = (self.closed_or(a.object, object), a.offset);
                let zero = self.builder.graph.zero(self.builder.graph[offset.index].ty);
                let offset = offset.with_index(self.closed_or(offset.index, zero));
                Scalar::Pointer(self.pointer(home, a, Pointer { object, offset }))
            }
        }
    }

    fn closed_or(&self, node: NodeId, otherwise: NodeId) -> NodeId {
        if self.builder.graph.is_closed(node) { node } else { otherwise }
    }

    fn pointer(&mut self, home: Home, old: Pointer, new: Pointer) -> Pointer {
        let object = self.node(home, Part::Object, old.object, Some(new.object));
        if !self.builder.graph.is_closed(object) {
            let targets = self.builder.targets_of_either(old.object, new.object);
            self.has_changed |= self.builder.objects.targets.insert(object, targets.clone()) != Some(targets);
        }
        let [a, b] = self.builder.in_step(old.offset, new.offset);
        Pointer { object, offset: a.with_index(self.node(home, Part::Index, a.index, Some(b.index))) }
    }

    fn node(&mut self, home: Home, part: Part, old: NodeId, new: Option<NodeId>) -> NodeId {
        let Builder { graph, cuts, .. } = self.builder;
        if graph.is_closed(old) && new.is_none_or(|new| new == old) {
            return old;
        }
        let storage = Storage { home, part, ty: graph[old].ty };
        let variable =
            *cuts.variable_ids.entry((self.location, storage)).or_insert_with(|| cuts.variables.push(storage));
        self.values.push((variable, new.unwrap_or_else(|| graph.zero(storage.ty))));
        graph.variable(variable, storage.ty)
    }
}
