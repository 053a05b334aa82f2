//! Brackets round-off: branch and bound over the error forms gives the upper end, and a search gives inputs that come
//! near it. The search only proposes: its inputs count once the interpreter has run them.

mod hunt;
mod partition;
mod piece;
mod progress;
mod sampler;
mod search;
mod sequence;
mod wide;

use std::sync::Arc;
use std::time::Instant;

use fprec_invariants::roundoff::{Analysis, Arithmetic, Enclosure, Operation, Range, Restriction, Slot, Tape};
use fprec_model::graph::{Graph, NodeId};
use fprec_model::{Id, Table, Type, clock};
pub use hunt::{Allowance, Prey, Quarry};
pub use partition::Partition;
pub use piece::{Figures, Region};
pub use progress::{Effort, Objective};
pub use search::{Finds, Search, Trial};
pub use sequence::{Aim, Driver, Sequence};

/// The steps that tracing back may take on a whole tape, unless that leaves each value fewer than `LEAST_DEPTH`.
const TRACING: usize = 2_000_000;
const LEAST_DEPTH: usize = 20;

/// A value, on the runs in which the machine finds the guard true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target<Node = NodeId> {
    pub guard: Node,
    pub value: Node,
}

/// Some targets, their tape, and what one pass over all inputs says of it.
pub struct Study {
    pub tape: Tape,
    pub known: Table<Slot, Enclosure>,
    pub targets: Vec<Target<Slot>>,
    /// Past it, each pass over the tape is a quick one.
    deadline: Instant,
}

impl Study {
    /// `reached` is true whenever a target's guard is. `None` if it never is.
    pub fn new(
        graph: &Graph,
        reached: NodeId,
        targets: &[Target],
        arithmetic: Arc<Arithmetic>,
        deadline: Instant,
    ) -> Option<Self> {
        let roots: Vec<_> = targets.iter().flat_map(|target| [target.guard, target.value]).chain([reached]).collect();
        let (tape, slots) = Tape::new(graph, &roots, arithmetic);
        let targets = slots.chunks_exact(2).map(|pair| Target { guard: pair[0], value: pair[1] }).collect();
        let mut analysis = Analysis::new(&tape, tape.declared(graph));
        analysis.deadline = Some(deadline);
        let restriction = Restriction::on_machine(slots[slots.len() - 1], Range::TRUE);
        let depth = (TRACING / tape.steps.len()).max(LEAST_DEPTH);
        let has_runs = analysis.propagate(&[restriction], depth)
            && (!analysis.relate() || analysis.propagate(&[restriction], depth));
        let known = has_runs.then_some(analysis.known)?;
        Some(Self { tape, known, targets, deadline })
    }

    /// The study of some of the targets, unless its tape is longer than `limit`.
    pub fn slice(&self, targets: &[usize], limit: usize) -> Option<Self> {
        let targets = || targets.iter().map(|&index| self.targets[index]);
        let roots: Vec<_> = targets().flat_map(|target| [target.guard, target.value]).collect();
        let (tape, kept) = self.tape.slice(&roots, limit)?;
        let moved = |slot| Slot::new(kept.binary_search(&slot).expect("the roots are kept"));
        let targets =
            targets().map(|target| Target { guard: moved(target.guard), value: moved(target.value) }).collect();
        Some(Self {
            tape,
            known: kept.iter().map(|&slot| self.known[slot]).collect(),
            targets,
            deadline: self.deadline,
        })
    }

    /// What is proved of a target without splitting.
    pub fn figures(&self, target: usize) -> Figures {
        let slot = self.targets[target].value;
        Figures::of(&self.known[slot], self.tape[slot].ty, self.known[slot].error)
    }

    /// For each step, whether it is a float or a number that goes into one, and not only into a choice.
    pub fn measured(&self) -> Table<Slot, bool> {
        let mut measured: Table<_, _> =
            self.tape.steps.values().map(|step| matches!(step.ty, Type::Float(_))).collect();
        for (slot, step) in self.tape.steps.iter().rev() {
            if measured[slot] && !matches!(step.operation, Operation::Lookup { .. }) {
                step.operands().iter().for_each(|&operand| measured[operand] |= self.tape[operand].ty != Type::Bool);
            }
        }
        measured
    }

    /// Whether the guard may be true, on the machine or in the ideal run.
    pub fn may_reach(graph: &Graph, guard: NodeId, arithmetic: Arc<Arithmetic>, effort: Effort) -> bool {
        if clock::is_past(effort.deadline) {
            return true;
        }
        let Some(study) = Self::new(graph, Graph::TRUE, &[Target { guard, value: guard }], arithmetic, effort.deadline)
        else {
            return false;
        };
        let slot = study.targets[0].guard;
        let ideally = Restriction { slot, machine: Range::FALSE, ideal: Range::TRUE };
        [Restriction::on_machine(slot, Range::TRUE), ideally].into_iter().any(|restriction| {
            if clock::is_past(effort.deadline) {
                return true;
            }
            let mut partition = Partition::restricted(&study, slot, restriction);
            partition.refine(Objective::Emptiness, effort);
            partition.figures().is_some()
        })
    }
}
