//! What intervals forget: that two values are the same, or that one is at most the other.
//!
//! Each comparison with a known outcome claims an order. The claim is refuted if the opposite order follows from the
//! other claims and from the monotonicity of rounded operations. All orders are between values that are not NaN, as
//! comparisons read them: the zeros are equal, and so is whatever is flushed.

mod monotone;
mod same;

use fprec_model::{Op, Type};
use fprec_numerics::Interval;
use rustc_hash::FxHashSet;

use super::{Cell, Range, Store};

/// How many pairs one refutation may look at.
const FUEL: usize = 400;

/// `low` is below `high`, or at most `high`, because `source` has its value.
#[derive(Clone, Copy)]
struct Claim {
    low: Cell,
    high: Cell,
    strict: bool,
    source: Cell,
}

pub struct Orders<'a> {
    store: &'a Store,
    /// Sorted by the cell that `low` resolves to.
    claims: Vec<(Cell, Claim)>,
    /// The cells whose ranges the current attempt has relied on.
    blamed: Vec<Cell>,
    failed: FxHashSet<(Cell, Cell, bool)>,
    fuel: usize,
    pub work: usize,
}

impl<'a> Orders<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, claims: Vec::new(), blamed: Vec::new(), failed: FxHashSet::default(), fuel: 0, work: 0 }
    }

    /// Cells whose ranges cannot all hold, if `tests` contradict each other. Each is a decided comparison, or a
    /// difference or a quotient whose range compares its operands.
    pub fn refute<'t>(&mut self, tests: impl IntoIterator<Item = &'t Cell>) -> Option<Vec<Cell>> {
        let mut differences = Vec::new();
        for &source in tests {
            let (Some(op), &[a, b]) = (self.store.network.op(source), self.store.network.operands(source)) else {
                continue;
            };
            let claim = |low, high, strict| Claim { low, high, strict, source };
            let is_ordered = !self.store.range(a).nan && !self.store.range(b).nan;
            let claims = match (op, self.store.range(source).truth()) {
                (Op::Sub | Op::Div, _) => {
                    let [below, above] = Self::implied_by(self.store, source);
                    [below.map(|strict| claim(a, b, strict)), above.map(|strict| claim(b, a, strict))]
                }
                (Op::Eq, Some(true)) => [Some(claim(a, b, false)), Some(claim(b, a, false))],
                (Op::Lt | Op::Le, Some(true)) => [Some(claim(a, b, op == Op::Lt)), None],
                (Op::Lt | Op::Le, Some(false)) if is_ordered => [Some(claim(b, a, op == Op::Le)), None],
                (Op::Eq | Op::Lt | Op::Le, Some(false)) => {
                    differences.push((op, source, a, b));
                    continue;
                }
                _ => continue,
            };
            for claim in claims.into_iter().flatten() {
                let low = self.resolved(claim.low);
                self.claims.push((low, claim));
            }
        }
        self.claims.sort_by_key(|(low, _)| *low);
        let is_loose = |store: &Store, cell: Cell| !store.range(cell).is_point();
        for index in 0..self.claims.len() {
            let claim = self.claims[index].1;
            let is_open = is_loose(self.store, claim.low) && is_loose(self.store, claim.high);
            if is_open && self.afresh(|it| it.rely_on(claim) && it.is_below(claim.high, claim.low, !claim.strict)) {
                return Some(std::mem::take(&mut self.blamed));
            }
        }
        for (op, source, a, b) in differences {
            if op != Op::Lt && self.afresh(|it| it.must_be_equal(a, b)) {
                self.blamed.push(source);
                return Some(std::mem::take(&mut self.blamed));
            }
        }
        None
    }

    /// For a float difference or quotient: whether its range shows the first operand to be at most the second, and at
    /// least the second, each with whether strictly so. Rounding is monotone and keeps 0 and 1; and a difference that
    /// is not flushed is zero only if it is exactly so.
    pub fn implied_by(store: &Store, cell: Cell) -> [Option<bool>; 2] {
        let range = store.range(cell);
        if !matches!(range.ty, Type::Float(_)) || range.nan || store.network.flush_to_zero {
            return [None; 2];
        }
        match (store.network.op(cell), store.network.operands(cell)) {
            (Some(Op::Sub), _) => [(range.hi <= 0).then_some(range.hi < -1), (range.lo >= -1).then_some(range.lo > 0)],
            (Some(Op::Div), &[_, divisor]) if store.range(divisor).lo > 0 => {
                let one = Range::around(range.ty, Interval::ONE).lo;
                [(range.hi < one).then_some(true), (range.lo > one).then_some(true)]
            }
            _ => [None; 2],
        }
    }

    fn afresh(&mut self, attempt: impl FnOnce(&mut Self) -> bool) -> bool {
        self.blamed.clear();
        self.failed.clear();
        self.fuel = FUEL;
        let holds = attempt(self);
        self.work += 5 + 6 * (FUEL - self.fuel);
        holds
    }

    fn must_be_equal(&mut self, a: Cell, b: Cell) -> bool {
        let [first, second] = [a, b].map(|cell| self.range(cell).nan);
        (!(first && second) && self.is_same(a, b))
            || (!first && !second && self.is_below(a, b, false) && self.is_below(b, a, false))
    }

    /// Always true, so that it can stand in a chain of conditions.
    fn rely_on(&mut self, claim: Claim) -> bool {
        self.blamed.extend([claim.source, claim.low, claim.high]);
        true
    }

    /// Blames the cell.
    fn range(&mut self, cell: Cell) -> Range {
        self.blamed.push(cell);
        *self.store.range(cell)
    }

    /// Says whether any fuel is left.
    fn burn(&mut self) -> bool {
        self.fuel = self.fuel.saturating_sub(1);
        self.fuel > 0
    }

    /// Forgets the blame of an attempt that fails.
    fn attempt(&mut self, attempt: impl FnOnce(&mut Self) -> bool) -> bool {
        let before = self.blamed.len();
        let holds = attempt(self);
        if !holds {
            self.blamed.truncate(before);
        }
        holds
    }

    /// Given that neither is NaN: whether a < b, or a <= b unless `strict`.
    fn is_below(&mut self, a: Cell, b: Cell, strict: bool) -> bool {
        self.attempt(|it| {
            let (a, b) = (it.resolved(a), it.resolved(b));
            if a == b {
                return !strict;
            } else if !it.burn() || !it.failed.insert((a, b, strict)) {
                return false;
            }
            let holds = it.attempt(|it| it.by_ranges(a, b, strict))
                || (!strict && (it.attempt(|it| it.is_same(a, b)) || it.attempt(|it| it.by_monotonicity(a, b))))
                || (!strict && it.attempt(|it| it.truncated(a).is_some_and(|source| it.truncated(b) == Some(source))))
                || it.by_neighbours(a, b, strict)
                || it.by_claims(a, b, strict);
            if holds {
                it.failed.remove(&(a, b, strict));
            }
            holds
        })
    }

    fn by_ranges(&mut self, a: Cell, b: Cell, strict: bool) -> bool {
        let (a, b) = (self.number(a), self.number(b));
        // Flushing can make different numbers equal, and the ends of an infinity's interval are not its own.
        let is_plain = a.hi.abs() < f64::MAX && b.lo.abs() < f64::MAX;
        is_plain && (a.hi < b.lo || (!strict && a.hi == b.lo))
    }

    /// Encloses the cell's number, flushed or not.
    fn number(&mut self, cell: Cell) -> Interval {
        let range = self.range(cell);
        let normal = range.smallest_normal();
        let may_flush =
            self.store.network.flush_to_zero && range.is_float() && range.within(-normal, normal - 1).has_number();
        if may_flush { range.interval().join(Interval::ZERO) } else { range.interval() }
    }

    fn by_claims(&mut self, a: Cell, b: Cell, strict: bool) -> bool {
        let first = self.claims.partition_point(|(low, _)| *low < a);
        let count = self.claims[first..].partition_point(|(low, _)| *low == a);
        (first..first + count).any(|index| {
            let claim = self.claims[index].1;
            self.attempt(|it| {
                it.resolved(claim.low) == a && it.rely_on(claim) && it.is_below(claim.high, b, strict && !claim.strict)
            })
        })
    }
}

fn commutes(op: Op) -> bool {
    matches!(op, Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Eq)
}
