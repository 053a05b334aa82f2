//! The enclosures of all steps of a tape, over one set of runs.

use std::time::Instant;

use fprec_model::{Op, Table, clock};
use fprec_numerics::Interval;

use super::adjoint::Sweep;
use super::transfer::Transfer;
use super::{Enclosure, Linear, Operation, Range, Slot, Tape};

/// How often a restriction is carried back to the inputs and forward again.
const ROUNDS: usize = 2;
/// The clock is read once in so many steps.
const CLOCK_STEPS: u32 = 256;

/// Keeps only the runs in which a step's values are in these ranges.
#[derive(Clone, Copy, Debug)]
pub struct Restriction {
    pub slot: Slot,
    pub machine: Range,
    pub ideal: Range,
}

impl Restriction {
    pub fn on_machine(slot: Slot, machine: Range) -> Self {
        Self { slot, machine, ideal: Range::ANY }
    }

    /// That a test comes out this way on the machine, and that way ideally.
    pub(crate) fn on_test(slot: Slot, outcomes: [bool; 2]) -> Self {
        let [machine, ideal] = outcomes.map(Range::of_truth);
        Self { slot, machine, ideal }
    }
}

/// Its storage is used again for each box.
#[derive(Clone)]
pub struct Analysis<'t> {
    pub tape: &'t Tape,
    /// What holds on the runs so far. A caller may narrow an entry, and then [`Analysis::propagate`].
    pub known: Table<Slot, Enclosure>,
    pub forms: Table<Slot, Linear>,
    /// Steps evaluated, in all.
    pub work: usize,
    /// After it, steps are only evaluated and not tightened, which is quick and as sound.
    pub deadline: Option<Instant>,
    pub(super) sweep: Sweep,
    /// The entries of `known` as they were before the changes that may be taken back.
    pub(super) trail: Vec<(Slot, Enclosure)>,
}

impl<'t> Analysis<'t> {
    /// `known` is [`Tape::declared`], or the result of an earlier analysis of more runs.
    pub fn new(tape: &'t Tape, known: Table<Slot, Enclosure>) -> Self {
        let forms = vec![Linear::opaque(Interval::ALL); tape.steps.len()].into();
        Self { tape, known, forms, work: 0, deadline: None, sweep: Sweep::new(tape), trail: Vec::new() }
    }

    /// Analyses the runs that meet the restrictions, and says whether there may be any.
    ///
    /// Each shared value is also traced back through `depth` steps, to find where its operands cancel. Without that,
    /// ranges and errors grow without need at each step of a filter or a stencil. Once is enough for a tape.
    pub fn propagate(&mut self, restrictions: &[Restriction], depth: usize) -> bool {
        self.propagate_with(restrictions, |analysis, slot| {
            if depth > 0 && !analysis.forms[slot].is_opaque {
                analysis.trace_back(slot, depth);
            }
        })
    }

    /// As [`Self::propagate`], where `tighten` may narrow each step once it has been evaluated.
    pub(crate) fn propagate_with(
        &mut self,
        restrictions: &[Restriction],
        mut tighten: impl FnMut(&mut Self, Slot),
    ) -> bool {
        if !self.forward(&mut tighten) {
            return false;
        }
        for round in 0..ROUNDS {
            self.trail.clear();
            if !restrictions.iter().all(|&restriction| self.restrict(restriction, usize::MAX, round > 0)) {
                return false;
            }
            if self.trail.is_empty() {
                break;
            }
            if !self.forward(&mut tighten) {
                return false;
            }
        }
        true
    }

    fn forward(&mut self, tighten: &mut impl FnMut(&mut Self, Slot)) -> bool {
        let mut is_late = false;
        for slot in self.tape.steps.ids() {
            is_late |= slot.0 % CLOCK_STEPS == CLOCK_STEPS - 1 && self.deadline.is_some_and(clock::is_past);
            (self.known[slot], self.forms[slot]) = self.evaluate(slot);
            if !is_late {
                if self.forms[slot].is_opaque {
                    self.split_cases(slot);
                }
                tighten(self, slot);
            }
            if self.known[slot].is_empty() {
                return false;
            }
        }
        true
    }

    #[inline]
    pub(crate) fn evaluate(&mut self, slot: Slot) -> (Enclosure, Linear) {
        self.work += match self.tape[slot].operation {
            Operation::Apply(Op::Math(_), _) => 4,
            Operation::Lookup { first, last } => 1 + (last - first) as usize / 16,
            _ => 1,
        };
        Transfer::apply(self.tape, &self.known, slot)
    }
}
