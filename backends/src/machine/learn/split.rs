//! Bisection, depth first. It remembers nothing, so a box costs little more than its propagation.

use fprec_invariants::machine::{Cell, Conflict, Range};
use fprec_model::{Op, Type};

use super::frontier::halves;
use super::relax::Relaxation;
use super::{Examined, Record, Solver};
use crate::machine::Question;
use crate::{Answer, Budget, Engine};

/// With more open inputs than this, halving them tells less than deciding a branch.
const FEW_INPUTS: usize = 3;

/// A value that multiplies this many others is a coefficient, and is halved this often before anything else is.
const LEAST_PRODUCTS: usize = 32;
const COEFFICIENT_SPLITS: u32 = 7;

/// What the opening may take.
const OPENING_DECISIONS: u64 = 200;
const OPENING_WORK: usize = 4_000_000;

#[derive(Default)]
pub struct Split {
    solver: Option<Solver>,
    /// For each open decision, the half that is still to be tried.
    others: Vec<Option<Range>>,
    /// Whether the current box is done with.
    is_closed: bool,
    affine: Affine,
    /// The opening only takes the goal's disjunctions apart, since affine forms may refute each way whole. At the first
    /// way that they do not, everything begins again.
    has_opened: bool,
    /// Whether to do without samples and enumeration.
    blind: bool,
}

#[derive(Default)]
struct Affine {
    relaxation: Relaxation,
    record: Record,
}

impl Affine {
    fn examine(&mut self, solver: &mut Solver) -> Examined {
        // A flushed operand is not the value that its form describes.
        if solver.store.network.flush_to_zero || !self.record.is_worth_trying() {
            return Examined::Open;
        }

        let solves = solver.frontier.inputs.len() > 1
            && (solver.frontier.inputs.len() > FEW_INPUTS || self.record.attempts % 8 == 1);
        let Ok(suggestion) = self.relaxation.tighten(&mut solver.store, &solver.frontier, solves) else {
            self.record.refutations += 1;
            return Examined::Exhausted;
        };
        solver.frontier.scan(&mut solver.store, solver.goal);
        match solver.points.try_near(&mut solver.store, &suggestion) {
            Examined::Open if solver.frontier.is_closed() => solver.examine(),
            examined => examined,
        }
    }
}

impl Split {
    #[cfg(test)]
    pub(super) fn blind() -> Self {
        Self { blind: true, ..Self::default() }
    }
}

fn choose(solver: &Solver) -> (Cell, [Range; 2]) {
    let (frontier, network) = (&solver.frontier, &solver.store.network);
    // With narrow coefficients a long recurrence is nearly linear, and affine forms then follow it whatever its inputs.
    let is_coefficient = |&cell: &Cell| {
        network.users(cell).len() >= LEAST_PRODUCTS
            && frontier.is_relevant[cell]
            && solver.splits[cell] < COEFFICIENT_SPLITS
            && matches!(solver.store.range(cell), range @ Range { ty: Type::Float(_), .. } if !range.is_point())
            && network.users(cell).iter().filter(|&&user| network.op(user) == Some(Op::Mul)).count() >= LEAST_PRODUCTS
    };
    if let Some(cell) = (0..network.size()).filter(is_coefficient).min_by_key(|&cell| solver.splits[cell]) {
        return (cell, halves(solver.store.range(cell), solver.splits[cell]));
    }

    let condition = frontier.conditions.last().map(|&cell| (cell, true));
    let least_split = |cells: &[Cell]| cells.iter().copied().min_by_key(|&cell| solver.splits[cell]);
    let halved = |cell: Cell| (cell, halves(solver.store.range(cell), solver.splits[cell]));
    let branch = frontier.options.first().copied().or(condition).map(cases);
    let input = least_split(&frontier.inputs).map(halved);
    // A lone input is enumerated in the end, and that would be done again for each option.
    let is_early = solver.decided.len() < 2 && !frontier.options.is_empty() && frontier.inputs.len() != 1;
    let choice = if frontier.inputs.len() > FEW_INPUTS || is_early { branch.or(input) } else { input.or(branch) };
    choice.or_else(|| least_split(&frontier.sources).map(halved)).expect("an open box has something to decide")
}

fn cases((cell, first): (Cell, bool)) -> (Cell, [Range; 2]) {
    (cell, if first { [Range::TRUE, Range::FALSE] } else { [Range::FALSE, Range::TRUE] })
}

fn enter(solver: &mut Solver, cell: Cell, half: &Range) -> Result<(), Conflict> {
    solver.decide(cell, half)?;
    solver.store.propagate(usize::MAX)
}

impl Engine<Question<'_>> for Split {
    fn name(&self) -> &'static str {
        "split"
    }

    fn resume(&mut self, question: &Question, budget: &mut Budget) -> Answer {
        if self.solver.is_none() {
            self.solver = Solver::new(question, self.blind, budget).ok();
        }
        let Some(solver) = &mut self.solver else { return Answer::Proved };
        loop {
            if let Some(answer) = solver.pause(budget) {
                return answer;
            }
            let (cell, half, other) = if self.is_closed {
                let Some(level) = self.others.iter().rposition(Option::is_some) else { return solver.finished() };
                let (cell, half) = (solver.decided[level], self.others.drain(level..).next().flatten());
                solver.conflicts += 1;
                solver.backtrack(level);
                (cell, half.expect("this level has a half left"), None)
            } else {
                let examined = match solver.examine() {
                    Examined::Open => self.affine.examine(solver),
                    examined => examined,
                };
                self.is_closed = !matches!(examined, Examined::Open);
                if let Examined::Found(point) = examined {
                    // If the caller rejects the point, the rest of its box has not been searched.
                    solver.unclear += 1;
                    return Answer::Found(point);
                } else if self.is_closed {
                    continue;
                }
                let (cell, [half, other]) = match solver.frontier.options.first() {
                    _ if self.has_opened => choose(solver),
                    Some(&option) if solver.decisions < OPENING_DECISIONS && solver.work < OPENING_WORK => {
                        cases(option)
                    }
                    _ => {
                        self.has_opened = true;
                        if self.others.is_empty() {
                            choose(solver)
                        } else {
                            solver.backtrack(0);
                            (self.others, self.affine, solver.unclear) = Default::default();
                            continue;
                        }
                    }
                };
                (cell, half, Some(other))
            };
            self.others.push(other);
            self.is_closed = enter(solver, cell, &half).is_err();
        }
    }

    /// As if the two halves of every box were equally hard.
    fn share_left(&self) -> f64 {
        let below = |share: f64, other: &Option<Range>| (share + f64::from(other.is_some())) / 2.0;
        if self.has_opened { self.others.iter().rev().fold(1.0, below) } else { 1.0 }
    }

    fn counters(&self) -> Vec<(&'static str, u64)> {
        self.solver.as_ref().map_or(Vec::new(), Solver::counters)
    }
}
