//! Calls, which are inlined on a stack of frames. A context is a chain of calls from the harness.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::loops::Trip;
use super::objects::{ObjectId, Origin};
use super::outline::Outline;
use super::state::{Registers, Scalar, State};
use super::{Builder, RECURSION_DEEP, RECURSION_UNWOUND, Site};
use crate::graph::Graph;
use crate::program::{BlockId, FunctionId, Instruction, Operand, Register};
use crate::{Span, Table, ids};

ids!(ContextId);

const MAX_FRAMES: usize = 2000;
/// How deep a recursion is followed while inputs decide whether it goes on.
const MAX_RECURSION: u32 = 8;

/// Holds the value of a call from its `return` to where the returns meet.
const RESULT: Register = Register(u32::MAX);

pub struct Contexts {
    pub all: Table<ContextId, Context>,
    ids: FxHashMap<(ContextId, Site, FunctionId), ContextId>,
}

pub struct Context {
    pub function: FunctionId,
    caller: Option<(ContextId, Site)>,
    /// Inside bundled code: the user's call, and the function that it calls.
    pub library_call: Option<(Span, FunctionId)>,
    /// The context under which checks are listed: the innermost that is not bundled.
    listed_as: ContextId,
    /// Of the call, unless the harness makes it.
    span: Option<Span>,
    pub locals: Vec<ObjectId>,
    /// Objects that outlast the call and may hold pointers to its locals.
    pub holders: BTreeSet<ObjectId>,
}

impl Contexts {
    pub const HARNESS: ContextId = ContextId(0);

    pub fn new(start: FunctionId) -> Self {
        Self { all: vec![Context::new(start, Self::HARNESS)].into(), ids: FxHashMap::default() }
    }

    /// The context and those of its callers, innermost first.
    fn outward(&self, context: ContextId) -> impl Iterator<Item = ContextId> {
        std::iter::successors(Some(context), |&context| self.all[context].caller.map(|(caller, _)| caller))
    }

    /// The user's function that a check belongs to, and the calls that lead to it.
    pub fn chain(&self, context: ContextId) -> (FunctionId, Vec<Span>) {
        let listed = |context: ContextId| &self.all[self.all[context].listed_as];
        let outward = std::iter::successors(Some(listed(context)), |it| it.caller.map(|(caller, _)| listed(caller)));
        let mut calls: Vec<Span> = outward.filter_map(|context| context.span).collect();
        calls.reverse();
        (listed(context).function, calls)
    }
}

impl Context {
    fn new(function: FunctionId, listed_as: ContextId) -> Self {
        let (locals, holders) = Default::default();
        Self { function, caller: None, library_call: None, listed_as, span: None, locals, holders }
    }
}

/// A rank in an outline's order, and then 0 for its start or one more than the statement to go on from.
pub type Point = (u32, u32);

/// Where the returns of a function meet.
pub const EXIT: Point = (u32::MAX, 0);

pub struct Frame<'a> {
    pub context: ContextId,
    pub outline: Rc<Outline<'a>>,
    /// Where its part of the run's scratch registers begins.
    pub scratch: usize,
    /// Paths that wait for their turn, and for others to meet them.
    pub waiting: BTreeMap<Point, Vec<State>>,
    /// By loop head.
    pub trips: FxHashMap<BlockId, Trip>,
    caller_registers: Registers,
    /// How many targets of the indirect call at hand have been called.
    targets_done: usize,
    recursion: u32,
}

impl<'a> Builder<'a> {
    #[inline]
    pub(super) fn frame(&self) -> &Frame<'a> {
        self.run.frames.last().expect("a call is open")
    }

    pub(super) fn frame_mut(&mut self) -> &mut Frame<'a> {
        self.run.frames.last_mut().expect("a call is open")
    }

    /// The basic block that each open call is in.
    pub(super) fn open_blocks(&self) -> impl Iterator<Item = (&Frame<'a>, BlockId)> {
        let callers = self.run.frames.iter().filter_map(|frame| self.contexts.all[frame.context].caller);
        self.run.frames.iter().zip(callers.map(|(_, site)| site.block).chain([self.site.block]))
    }

    /// Calls the next function that `callee` can be. Paths on which it is another wait to come here again.
    pub(super) fn call(&mut self, to: Option<Register>, callee: Operand, arguments: &[Operand]) {
        let pointer = self.pointer(callee);
        let (targets, done) = (self.targets(pointer.object), std::mem::take(&mut self.frame_mut().targets_done));
        let is_target = if done + 1 == targets.len() { Graph::TRUE } else { self.points_into(pointer, targets[done]) };
        if let Some(others) = self.fork(is_target) {
            self.frame_mut().targets_done = done + 1;
            self.wait((self.frame().outline.blocks[self.site.block].rank, self.site.statement + 1), others);
        }
        match self.objects.origin(targets[done]) {
            _ if self.is_dead() => {}
            Origin::Function(id) if self.program.functions[id].suits(self.frame().outline.function, to, arguments) => {
                self.enter(id, arguments);
            }
            Origin::Function(_) => self.cut_off(Graph::TRUE, "a function is called through a pointer of another type"),
            _ => self.bad_access(Graph::TRUE, "call"),
        }
    }

    fn enter(&mut self, id: FunctionId, arguments: &[Operand]) {
        let function = &self.program.functions[id];
        let recursion = self.recursion(id, false);
        let arguments: Vec<Scalar> = arguments.iter().map(|&argument| self.scalar(argument)).collect();
        let obstacle = match self.options.unwind {
            _ if self.run.frames.len() >= MAX_FRAMES => Some("calls may nest more than 2000 deep"),
            Some(limit) if recursion > limit => Some(RECURSION_UNWOUND),
            None if recursion > MAX_RECURSION => Some(RECURSION_DEEP),
            _ => None,
        };
        if let Some(reason) = obstacle {
            return self.cut_off(Graph::TRUE, reason);
        }
        let (context, caller_registers) = (self.context_for(id), std::mem::take(&mut self.state.registers));
        self.open(context, caller_registers, recursion);
        for (&parameter, argument) in function.parameters.iter().zip(arguments) {
            self.note_product(argument);
            self.assign(parameter, argument);
        }
        self.suspend((0, 0));
    }

    /// How many calls of this function are open that inputs decided on. Such a call leaves other paths waiting.
    fn recursion(&self, function: FunctionId, is_resumed: bool) -> u32 {
        let frames = &self.run.frames;
        let Some(outer) = frames.iter().rposition(|frame| self.contexts.all[frame.context].function == function) else {
            return 0;
        };
        frames[outer].recursion + u32::from(is_resumed || frames[outer..].iter().any(|frame| !frame.waiting.is_empty()))
    }

    fn context_for(&mut self, function: FunctionId) -> ContextId {
        let (caller, site) = (self.frame().context, self.site);
        if let Some(&known) = self.contexts.ids.get(&(caller, site, function)) {
            return known;
        }
        let (all, span) = (&self.contexts.all, (caller != Contexts::HARNESS).then(|| self.reported_span()));
        let id = ContextId(all.len() as u32);
        let (library_call, listed_as) = if self.program.functions[function].bundled {
            (all[caller].library_call.or(Some((self.span, function))), all[caller].listed_as)
        } else {
            (None, id)
        };
        let context = Context { caller: Some((caller, site)), library_call, span, ..Context::new(function, listed_as) };
        self.contexts.ids.insert((caller, site, function), id);
        self.contexts.all.push(context)
    }

    fn open(&mut self, context: ContextId, caller_registers: Registers, recursion: u32) {
        let id = self.contexts.all[context].function;
        let function = &*self.program.functions[id];
        let outline =
            self.outlines.entry(id).or_insert_with(|| Rc::new(Outline::new(function, &mut self.graph))).clone();
        let scratch = self.run.frames.last().map_or(0, |frame| frame.scratch + frame.outline.lasting.len());
        let needed = (scratch + function.registers.len()).max(self.run.scratch.len());
        self.run.scratch.resize(needed, Scalar::Number(Graph::FALSE));
        let (waiting, trips, targets_done) = Default::default();
        let frame = Frame { context, outline, scratch, waiting, trips, caller_registers, targets_done, recursion };
        self.run.frames.push(frame);
    }

    /// Opens the calls of a context, and deals the current state's registers out to them.
    pub(super) fn reopen(&mut self, context: ContextId) {
        let all = std::mem::take(&mut self.state.registers);
        for context in self.contexts.outward(context).collect::<Vec<_>>().into_iter().rev() {
            let own = all.range((context, Register(0))..(context, RESULT)).map(|(&key, &value)| (key, value)).collect();
            let caller_registers = std::mem::replace(&mut self.state.registers, own);
            self.open(context, caller_registers, self.recursion(self.contexts.all[context].function, true));
        }
    }

    /// The current state with the registers of every open call.
    pub(super) fn whole_state(&mut self) -> State {
        let mut state = std::mem::take(&mut self.state);
        for frame in &self.run.frames {
            state.registers.extend(frame.caller_registers.iter().map(|(&key, &value)| (key, value)));
        }
        state
    }

    pub(super) fn start_return(&mut self, value: Option<Operand>) {
        let result = value.map(|value| ((self.frame().context, RESULT), self.scalar(value)));
        result.into_iter().for_each(|(_, value)| self.note_product(value));
        self.state.registers = result.into_iter().collect();
        self.suspend(EXIT);
    }

    /// Hands the current state, in which all returns have met, back to the caller.
    pub(super) fn finish_return(&mut self) {
        let frame = self.run.frames.pop().expect("a call is open");
        let Some((_, site)) = self.contexts.all[frame.context].caller else {
            return self.run.ends.push(self.state.position);
        };
        let registers = std::mem::replace(&mut self.state.registers, frame.caller_registers);
        self.end_locals(frame.context);
        if self.run.frames.len() == 1 {
            self.restore_inputs();
        }
        let caller = self.frame().outline.function;
        let statement = &caller.blocks[site.block].statements[site.statement as usize];
        if let Instruction::Call { to: Some(to), .. } = statement.instruction {
            let returned = registers.get(&(frame.context, RESULT)).copied();
            let result = returned.unwrap_or_else(|| self.zero(caller.registers[to]));
            let result = self.outliving(frame.context, result);
            self.assign(to, result);
        }
        self.suspend((self.frame().outline.blocks[site.block].rank, site.statement + 2));
    }
}
