//! One location's block as a tape, and what its shape says about where to spend effort.

use std::sync::Arc;

use fprec_model::graph::{Form, Graph, NodeId};
use fprec_model::system::{Edge, Event, LocationId, System};
use fprec_model::{Op, Table, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::roundoff::{Arithmetic, Enclosure, Operation, Slot, Step, Tape};

/// Sums are traced back to the state while their number times the tape's length is at most this.
const MOST_TRACING: usize = 40_000_000;
/// With more tests than this, those on an index are left to phases.
const MOST_TESTS: usize = 6;
/// How many steps before a value are searched for constants that may limit it.
const NEAR_STEPS: usize = 64;

pub struct Block {
    pub tape: Tape,
    /// For each variable of the location.
    pub variables: Vec<Slot>,
    pub exits: Vec<Exit>,
    slots: FxHashMap<NodeId, Slot>,
    pub(super) declared: Table<Slot, Enclosure>,
    pub(super) marks: Table<Slot, Marks>,
    /// The integer inputs that steer; then the choices and divisions on the way from one state to the next, last first.
    pub(super) forks: Vec<Slot>,
}

pub struct Exit {
    pub guard: Slot,
    pub to: Option<LocationId>,
    pub values: Vec<Slot>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Marks {
    /// Of a float variable that the block changes or passes on. One that a loop only keeps is like an input.
    pub position: Option<u32>,
    /// It depends on such a variable.
    pub is_stateful: bool,
    /// It does so through arithmetic, and not only through copies and choices.
    pub is_mixed: bool,
    /// It depends on any variable or input.
    varies: bool,
    /// It depends on a variable that is not a float.
    is_indexed: bool,
    /// A float is chosen by it.
    pub steers: bool,
    feeds_state: bool,
    /// It is a minimum or a maximum.
    pub is_clamp: bool,
    /// Its terms may cancel, and something other than a longer sum needs its range.
    pub is_traced: bool,
}

impl Step {
    pub(super) fn is_float(&self) -> bool {
        matches!(self.ty, Type::Float(_))
    }
}

impl Block {
    pub(super) fn new(
        system: &System,
        id: LocationId,
        arithmetic: Arc<Arithmetic>,
        is_wanted: impl Fn(&Event) -> bool,
    ) -> Self {
        let (graph, location) = (&system.graph, &system.locations[id]);
        let events = location.block.events.iter().filter(|event| is_wanted(event));
        let edges = location.block.edges.iter().flat_map(Edge::roots);

        let roots: Vec<_> = events.flat_map(Event::roots).chain(edges).chain([Graph::TRUE]).collect();
        let nodes = graph.cone(roots.iter().copied());
        let (mut tape, slots) = Tape::new(graph, &nodes, arithmetic);
        let slots: FxHashMap<_, _> = nodes.into_iter().zip(slots).collect();
        let variable_at = |node: NodeId| if let Form::Variable(it) = graph[node].form { Some(it) } else { None };
        let used: FxHashMap<_, _> =
            slots.iter().filter_map(|(&node, &slot)| Some((variable_at(node)?, slot))).collect();
        let unused =
            |ty| Step { operation: Operation::Given, ty, operands: [Slot(0); 3], node: Graph::TRUE, uses_bits: false };
        let slot_of = |it| used.get(it).copied().unwrap_or_else(|| tape.steps.push(unused(system.variables[*it].ty)));
        let variables = location.variables.iter().map(slot_of).collect();
        let exits = location.block.edges.iter().map(|edge| Exit {
            guard: slots[&edge.guard],
            to: edge.to,
            values: edge.values.iter().map(|value| slots[value]).collect(),
        });
        let (exits, declared, marks) =
            (exits.collect(), tape.declared(graph), vec![Marks::default(); tape.steps.len()].into());
        let mut block = Self { tape, variables, exits, slots, declared, marks, forks: Vec::new() };
        block.mark_forward(id);
        block.mark_backward();
        block.mark_traced(&roots);
        block.forks = block.find_forks();
        block
    }

    /// Of a node that an edge or a wanted event depends on.
    pub fn slot(&self, node: NodeId) -> Slot {
        self.slots[&node]
    }

    /// Whether the next state is computed from this one.
    pub(super) fn has_feedback(&self) -> bool {
        self.exits.iter().flat_map(|exit| &exit.values).any(|&value| self.marks[value].is_mixed)
    }

    /// Whether the next state depends on a clamp, on a gain that varies or on a division by the state.
    pub(super) fn is_subtle(&self) -> bool {
        self.tape.steps.iter().filter(|&(slot, _)| self.marks[slot].feeds_state && self.marks[slot].is_stateful).any(
            |(slot, step)| {
                let varies = |index: usize| self.marks[step.operands[index]].varies;
                match step.op() {
                    Some(Op::Mul | Op::Fma) => varies(0) && varies(1),
                    Some(Op::Div) => varies(1),
                    _ => self.marks[slot].is_clamp,
                }
            },
        )
    }

    /// The constants just before a value, with either sign. A clamp or a wrap is likely to be at one.
    pub(super) fn constants_before(&self, value: Slot) -> Vec<f64> {
        let (mut seen, mut constants) = (vec![value], Vec::new());
        for next in 0..NEAR_STEPS {
            let Some(step) = seen.get(next).map(|&slot| &self.tape[slot]) else { break };
            if let Operation::Constant(index) = step.operation {
                let known = &self.tape.constants[index as usize].enclosure;
                let sizes = [known.machine, known.ideal].map(|it| it.numbers.magnitude());
                let offsets: &[f64] = if step.is_discrete() { &[-1.0, 0.0, 1.0] } else { &[0.0] };
                constants.extend(offsets.iter().flat_map(|by| sizes.map(|size| [size + by, -size - by])).flatten());
            }
            let fresh: Vec<_> = step.operands().iter().filter(|operand| !seen.contains(operand)).collect();
            seen.extend(fresh);
        }
        constants
    }

    fn mark_forward(&mut self, id: LocationId) {
        for (position, &slot) in self.variables.iter().enumerate() {
            let mut loops = self.exits.iter().filter(|exit| exit.to == Some(id)).peekable();
            let is_kept = loops.peek().is_some() && loops.all(|exit| exit.values[position] == slot);
            let (is_float, marks) = (self.tape[slot].is_float(), &mut self.marks[slot]);
            marks.position = (is_float && !is_kept).then_some(position as u32);
            (marks.is_stateful, marks.is_indexed) = (marks.position.is_some(), !is_float);
        }
        for (slot, step) in self.tape.steps.iter() {
            let is_choice = step.op() == Some(Op::Select);
            self.marks[slot].varies = matches!(step.operation, Operation::Input(_) | Operation::Given);
            for (index, &operand) in step.operands().iter().enumerate() {
                let (from, marks) = (self.marks[operand], &mut self.marks[slot]);
                marks.is_indexed |= from.is_indexed;
                marks.varies |= from.varies;
                if !is_choice || index > 0 {
                    marks.is_stateful |= from.is_stateful;
                    marks.is_mixed |= from.is_mixed || (from.is_stateful && !is_choice);
                }
            }
            if let Operation::Extremum(_) = step.operation {
                self.marks[step.operands[0]].is_clamp = true;
            }
            self.marks[slot].is_clamp |= matches!(step.op(), Some(Op::Min | Op::Max));
        }
    }

    fn mark_backward(&mut self) {
        for &value in self.exits.iter().flat_map(|exit| &exit.values) {
            self.marks[value].feeds_state |= self.tape[value].is_float();
        }
        for (slot, step) in self.tape.steps.iter().rev() {
            let marks = self.marks[slot];
            let chooses = step.op() == Some(Op::Select) || matches!(step.operation, Operation::Lookup { .. });
            for (index, &operand) in step.operands().iter().enumerate() {
                self.marks[operand].feeds_state |= marks.feeds_state && self.tape[operand].is_float();
                self.marks[operand].steers |= marks.steers || (chooses && index == 0 && step.is_float());
            }
        }
    }

    fn mark_traced(&mut self, roots: &[NodeId]) {
        let is_sum = |step: &Step| matches!(step.op(), Some(Op::Add | Op::Sub | Op::Fma)) && step.is_float();
        let mut needs: Table<Slot, usize> = vec![0; self.tape.steps.len()].into();
        for step in self.tape.steps.values() {
            step.operands().iter().for_each(|&operand| needs[operand] += if is_sum(step) { 1 } else { 2 });
        }
        roots.iter().for_each(|root| needs[self.slots[root]] += 2);
        let is_traced = |&slot: &Slot| needs[slot] > 1 && is_sum(&self.tape[slot]) && self.marks[slot].is_stateful;
        let traced: Vec<_> = self.tape.steps.ids().filter(is_traced).collect();
        traced
            .iter()
            .rev()
            .take(MOST_TRACING / self.tape.steps.len())
            .for_each(|&slot| self.marks[slot].is_traced = true);
    }

    fn find_forks(&self) -> Vec<Slot> {
        let is_fork = |&slot: &Slot| {
            let marks = self.marks[slot];
            let divides = self.tape[slot].op() == Some(Op::Div) && self.marks[self.tape[slot].operands[1]].is_stateful;
            marks.feeds_state
                && marks.is_stateful
                && (divides || matches!(self.tape[slot].op(), Some(Op::Select | Op::Min | Op::Max)))
        };
        let mut forks: Vec<_> = self.tape.steps.ids().filter(is_fork).collect();
        let test = |slot: Slot| self.tape[slot].operands[0];
        if FxHashSet::from_iter(forks.iter().map(|&slot| test(slot))).len() > MOST_TESTS {
            forks.retain(|&slot| !self.marks[test(slot)].is_indexed);
        }
        let counts = self.tape.inputs().filter(|&(slot, _)| self.tape[slot].is_discrete() && self.marks[slot].steers);
        forks.extend(counts.map(|(slot, _)| slot));
        forks.reverse();
        forks
    }
}
