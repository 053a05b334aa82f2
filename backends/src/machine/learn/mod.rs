//! Split and learn: Haller, Griggio, Brain and Kroening's conflict-driven learning over intervals (CDFL).
//!
//! Both engines propagate ranges, refute impossible orders, and evaluate every point of a small box. [`Learn`] decides
//! branches first, generalises each conflict and keeps it as a clause. [`Split`] is plain bisection of the inputs, and
//! spends its time on affine forms.

mod analysis;
mod clauses;
mod engine;
mod frontier;
mod points;
mod relax;
mod split;
#[cfg(test)]
mod tests;

use fprec_invariants::machine::{Cause, Cell, Conflict, Network, Orders, Range, Store};

pub use self::engine::Learn;
use self::frontier::Frontier;
use self::points::Points;
pub use self::split::Split;
use super::Question;
use crate::{Answer, Budget, Point};

/// After this many boxes that can be neither refuted nor confirmed, an engine stops looking for a witness.
const MOST_UNCLEAR: u64 = 200;
const UNCLEAR: &str = "the outcome depends on the math library's error, an undefined operation or the bits of a NaN";

/// The current box, and the ways to close it that need no decision.
struct Solver {
    store: Store,
    goal: Cell,
    frontier: Frontier,
    points: Points,
    orders: Record,
    /// For each cell, how many of the open decisions are about it.
    splits: Vec<u32>,
    decided: Vec<Cell>,
    decisions: u64,
    conflicts: u64,
    unclear: u64,
    /// All that has been paid for.
    work: usize,
}

/// How a costly way of refuting boxes has done. It is used for as long as it pays, and after that now and then.
#[derive(Default)]
struct Record {
    boxes: u64,
    attempts: u64,
    refutations: u64,
}

impl Record {
    /// For one more box. A yes counts as an attempt.
    fn is_worth_trying(&mut self) -> bool {
        self.boxes += 1;
        let pays = self.attempts < 64 + 16 * self.refutations + self.boxes / 16;
        self.attempts += u64::from(pays);
        pays
    }
}

enum Examined {
    /// The ranges of these cells cannot all hold.
    Refuted(Vec<Cell>),
    /// No witness agrees with all the decisions, or none can be made out.
    Exhausted,
    Found(Point),
    Open,
}

impl Solver {
    /// An error if propagation alone refutes the goal.
    fn new(question: &Question, blind: bool, budget: &mut Budget) -> Result<Self, Conflict> {
        let network = Network::new(question.graph, question.slice, question.facts.libm_ulps);
        let (goal, size) = (network.cell(question.goal), network.size());
        let mut store = Store::new(network, question.slice.iter().map(|&id| question.facts.ranges[id]).collect());
        budget.spend(30 * size);
        store.deadline = Some(budget.deadline);
        store.skip_to_end();
        store.assume(goal, &Range::TRUE)?;
        store.revisit()?;
        let (frontier, points) = (Frontier::default(), Points::new(question, &store.network, blind));
        Ok(Self {
            store,
            goal,
            frontier,
            points,
            orders: Record::default(),
            splits: vec![0; size],
            decided: Vec::new(),
            decisions: 0,
            conflicts: 0,
            unclear: 0,
            work: 0,
        })
    }

    fn examine(&mut self) -> Examined {
        self.frontier.scan(&mut self.store, self.goal);
        if self.orders.is_worth_trying() || self.frontier.is_closed() {
            let mut orders = Orders::new(&self.store);
            let blamed = orders.refute(self.frontier.tests.iter().chain(&self.frontier.contrasts));
            self.store.work += orders.work;
            if let Some(cells) = blamed {
                self.orders.refutations += 1;
                return Examined::Refuted(cells);
            }
        }
        match self.points.try_box(&mut self.store, &self.frontier) {
            Examined::Open if self.frontier.is_closed() => {
                self.unclear += 1;
                Examined::Exhausted
            }
            examined => examined,
        }
    }

    fn decide(&mut self, cell: Cell, range: &Range) -> Result<(), Conflict> {
        self.decisions += 1;
        self.splits[cell] += 1;
        self.decided.push(cell);
        self.store.push();
        self.store.narrow(cell, range, Cause::Assumed)
    }

    fn backtrack(&mut self, level: usize) {
        self.store.backtrack(level);
        self.decided.drain(level..).for_each(|cell| self.splits[cell] -= 1);
    }

    /// Once every box is closed.
    fn finished(&self) -> Answer {
        match self.unclear {
            // A propagation may have been left unfinished, and what follows one takes it to be finished.
            _ if self.store.deadline.is_some_and(fprec_model::clock::is_past) => Answer::GaveUp("time ran out".into()),
            0 => Answer::Proved,
            _ => Answer::GaveUp(UNCLEAR.into()),
        }
    }

    /// Pays for the work so far, and says why to stop, if there is a reason.
    fn pause(&mut self, budget: &mut Budget) -> Option<Answer> {
        let work = 20 + std::mem::take(&mut self.store.work);
        self.work += work;
        budget.spend(work);
        if self.unclear > MOST_UNCLEAR { Some(self.finished()) } else { budget.is_spent().then_some(Answer::Paused) }
    }

    fn counters(&self) -> Vec<(&'static str, u64)> {
        vec![("decisions", self.decisions), ("conflicts", self.conflicts), ("points", self.points.count)]
    }
}
