//! What intervals forget: that two values are the same, or that one is at most the other.
//!
//! Each comparison with a known outcome claims an order. The claim is refuted if the opposite order follows from the
//! other claims and from the monotonicity of rounded operations. All orders are between values that are not NaN, as
//! comparisons read them: the zeros are equal, and so is whatever is flushed.

use fprec_model::{Class, Op, Type};
use fprec_numerics::{Float, Interval, MathFn, Rounding};
use rustc_hash::FxHashSet;

use super::{Cell, Range, Store};

/// How many pairs one refutation may look at.
const FUEL: usize = 400;
/// How many conversions are looked through. A loop can make a chain of any length.
const MOST_CONVERSIONS: u32 = 16;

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

    /// The float whose whole part the cell holds exactly.
    fn truncated(&mut self, cell: Cell) -> Option<Cell> {
        let (operation, &[inner]) = (self.store.network.operation(cell)?, self.store.network.operands(cell)) else {
            return None;
        };
        match (operation.op, operation.ty, self.store.range(inner).ty) {
            (Op::Round(Some(Rounding::TowardZero)), Type::Float(_), _) => Some(self.resolved(inner)),
            (Op::Convert, Type::Int(int), Type::Float(_)) => {
                let range = self.range(inner);
                let fits = |key| range.float(key).to_int().is_some_and(|whole| int.holds(whole));
                (!range.nan && fits(range.lo) && fits(range.hi)).then(|| self.resolved(inner))
            }
            (Op::Convert, Type::Float(to), Type::Int(_)) => self
                .truncated(inner)
                .filter(|&source| matches!(self.store.range(source).ty, Type::Float(from) if to.holds(from))),
            _ => None,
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

    fn rely_on(&mut self, claim: Claim) -> bool {
        self.blamed.extend([claim.source, claim.low, claim.high]);
        true
    }

    fn range(&mut self, cell: Cell) -> Range {
        self.blamed.push(cell);
        *self.store.range(cell)
    }

    /// The node that has the same value, past choices that are decided.
    fn chosen(&mut self, mut cell: Cell) -> Cell {
        while let (Some(Op::Select), operands) = (self.store.network.op(cell), self.store.network.operands(cell))
            && let Some(truth) = self.store.range(operands[0]).truth()
        {
            self.blamed.push(operands[0]);
            cell = operands[2 - usize::from(truth)];
        }
        cell
    }

    /// As [`Self::chosen`], and past conversions that keep the number.
    fn resolved(&mut self, cell: Cell) -> Cell {
        self.resolved_within(cell, MOST_CONVERSIONS)
    }

    fn resolved_within(&mut self, cell: Cell, conversions: u32) -> Cell {
        let (cell, network) = (self.chosen(cell), &self.store.network);
        let (Some(operation), &[inner], 1..) = (network.operation(cell), network.operands(cell), conversions) else {
            return cell;
        };
        let (from, range) = (self.store.range(inner).ty, self.store.range(inner));
        if let (Op::Convert, Type::Int(to), Type::Float(_)) = (operation.op, operation.ty, from) {
            let whole = self.resolved_within(inner, conversions - 1);
            let range = self.range(whole);
            return if !range.is_float() && to.holds(range.lo) && to.holds(range.hi) { whole } else { cell };
        }
        let keeps = operation.op == Op::Convert
            && match (operation.ty, from) {
                (Type::Float(to), Type::Float(from)) => to.holds(from),
                (Type::Real, Type::Float(_)) => !operation.environment.flush_to_zero,
                (Type::Real, Type::Int(_)) => true,
                (Type::Float(to), Type::Int(_)) => {
                    range.lo.unsigned_abs().max(range.hi.unsigned_abs()) <= 1 << to.precision()
                }
                (Type::Int(to), Type::Int(_)) => to.holds(range.lo) && to.holds(range.hi),
                _ => false,
            };
        if keeps && matches!(from, Type::Int(_)) {
            self.blamed.push(inner);
        }
        if keeps { self.resolved_within(inner, conversions - 1) } else { cell }
    }

    /// Whether both have the same bits, or are both NaN.
    fn is_same(&mut self, a: Cell, b: Cell) -> bool {
        let (a, b) = (self.chosen(a), self.chosen(b));
        let network = &self.store.network;
        if a == b {
            return true;
        }
        let Some((x, y)) = network.operation(a).zip(network.operation(b)) else { return false };
        let sees_nan_bits = matches!(x.op, Op::Reinterpret | Op::CopySign | Op::Is(Class::Negative));
        if (x.op, x.ty, x.environment) != (y.op, y.ty, y.environment) || sees_nan_bits || !self.burn() {
            return false;
        }
        let (p, q) = (network.operands(a), network.operands(b));
        self.attempt(|it| p.iter().zip(q).all(|(&p, &q)| it.is_same(p, q)))
            || (commutes(x.op) && self.attempt(|it| it.is_same(p[0], q[1]) && it.is_same(p[1], q[0])))
    }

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

    fn by_neighbours(&mut self, a: Cell, b: Cell, strict: bool) -> bool {
        (0..2).any(|index| {
            self.attempt(|it| {
                let Some(above) = it.operand_beside(a, index, true) else { return false };
                let strict = strict && !it.moves_operand(a, index);
                it.is_below(above, b, strict)
            }) || self.attempt(|it| {
                let Some(below) = it.operand_beside(b, index, false) else { return false };
                let strict = strict && !it.moves_operand(b, index);
                it.is_below(a, below, strict)
            })
        })
    }

    /// If the cell is its operand plus a step, rounded and not flushed: the ranges of the two, and the mode.
    fn stepped(&mut self, cell: Cell, index: usize) -> Option<(Range, Range, Rounding)> {
        let network = &self.store.network;
        let operation =
            network.operation(cell).filter(|it| matches!(it.ty, Type::Float(_)) && !network.flush_to_zero)?;
        let ((Op::Add, _) | (Op::Sub, 0)) = (operation.op, index) else { return None };
        let [operand, other] = [index, 1 - index].map(|index| self.range(network.operands(cell)[index]));
        let step = if operation.op == Op::Sub { other.flipped() } else { other };
        (operand.has_number() && step.has_number()).then_some((operand, step, operation.environment.rounding))
    }

    /// Whether no rounding takes the step back: it spans the distance to either neighbour, or is rounded its own way.
    fn moves_operand(&mut self, cell: Cell, index: usize) -> bool {
        let Some((operand, step, rounding)) = self.stepped(cell, index) else { return false };
        let (largest, least) = (operand.hi.max(!operand.lo), step.lo.max(!step.hi));
        let is_helped = least > 0 && rounding == if step.lo > 0 { Rounding::Up } else { Rounding::Down };
        largest < operand.infinity() - 1 && (is_helped || least >= operand.float(largest).ulp().ordinal())
    }

    /// Whether rounding to nearest takes the step back. Below a power of two, half the distance is a quarter of an ulp.
    fn keeps_operand(&mut self, cell: Cell, index: usize) -> bool {
        let Some((operand, step, rounding)) = self.stepped(cell, index) else { return false };
        let (least, largest) = (operand.lo.max(!operand.hi), step.float(step.hi.max(!step.lo)));
        let doubled = |x: Float| x.add(x, Rounding::Up.into());
        rounding.is_nearest()
            && (1..operand.infinity()).contains(&least)
            && doubled(doubled(largest)).ordinal() < operand.float(least).ulp().ordinal()
    }

    /// The cell's operand, if that is not NaN and is at least the cell's value, or with `above` false at most.
    fn operand_beside(&mut self, cell: Cell, index: usize, above: bool) -> Option<Cell> {
        let operation = self.store.network.operation(cell).filter(|it| matches!(it.ty, Type::Float(_) | Type::Real))?;
        let operands = self.store.network.operands(cell);
        let (operand, other) = (*operands.get(index)?, operands[(index + 1) % operands.len()]);
        let has_sign = |x: Interval, negative: bool| if negative { x.hi <= 0.0 } else { x.lo >= 0.0 };
        let holds = match (operation.op, index) {
            (Op::Add, _) => has_sign(self.number(other), above) || self.keeps_operand(cell, index),
            (Op::Sub, 0) => has_sign(self.number(other), !above) || self.keeps_operand(cell, index),
            (Op::Mul, _) | (Op::Div, 0) => {
                let (x, factor) = (self.number(operand), self.number(other));
                let (small, large) =
                    (factor.lo >= 0.0 && factor.hi <= 1.0 && self.range(other).lo >= 0, factor.lo >= 1.0);
                let (shrinks, grows) = if operation.op == Op::Mul { (small, large) } else { (large, small) };
                (shrinks && has_sign(x, !above)) || (grows && has_sign(x, above))
            }
            // A remainder is at most both operands, and is the first if that is the smaller.
            (Op::Math(MathFn::Fmod), _) if !operation.environment.flush_to_zero => {
                has_sign(self.number(operand), false) && (above || (index == 0 && self.is_below(operand, other, true)))
            }
            (Op::Abs, _) => !above || has_sign(self.number(operand), false),
            (Op::Min | Op::Max, _) => above == (operation.op == Op::Min) && !self.range(operand).nan,
            (Op::Round(direction), _) => match direction.unwrap_or(operation.environment.rounding) {
                Rounding::Down => above,
                Rounding::Up => !above,
                Rounding::TowardZero => has_sign(self.number(operand), !above),
                _ => false,
            },
            _ => false,
        };
        holds.then_some(operand)
    }

    /// One operation on operands that are in order.
    fn by_monotonicity(&mut self, a: Cell, b: Cell) -> bool {
        let network = &self.store.network;
        let Some((x, y)) = network.operation(a).zip(network.operation(b)) else { return false };
        if (x.op, x.ty, x.environment) != (y.op, y.ty, y.environment) || !matches!(x.ty, Type::Float(_) | Type::Real) {
            return false;
        }
        // A real keeps the subnormal that a comparison of floats reads as zero.
        if (x.op, x.ty) == (Op::Convert, Type::Real) && x.environment.flush_to_zero {
            return false;
        }
        let (p, q) = (network.operands(a), network.operands(b));
        let swapped = [q[q.len() - 1], q[0]];
        self.attempt(|it| it.operands_in_order(x.op, p, q))
            || (commutes(x.op) && q.len() == 2 && self.operands_in_order(x.op, p, &swapped))
    }

    fn operands_in_order(&mut self, op: Op, p: &[Cell], q: &[Cell]) -> bool {
        // For a product, each operand must rise where the other is positive and fall where it is negative.
        let mut signs = |index: usize| {
            let both = [p[index], q[index]].map(|cell| self.range(cell));
            [
                both.iter().all(|it| it.lo >= 0 || (op == Op::Mul && it.lo == -1)),
                both.iter().all(|it| it.hi < 0 || (op == Op::Mul && it.hi == 0)),
            ]
        };
        let directions = match op {
            Op::Add => [[true, false]; 2],
            Op::Sub => [[true, false], [false, true]],
            Op::Mul => [signs(1), signs(0)],
            Op::Div => {
                let ([positive, negative], divisor) = (signs(0), signs(1));
                if divisor == [false; 2] { return false } else { [divisor, [negative, positive]] }
            }
            Op::Sqrt | Op::Round(_) | Op::Convert => [[true, false]; 2],
            Op::Neg => [[false, true]; 2],
            _ => return false,
        };
        p.iter().zip(q).zip(directions).all(|((&p, &q), [rises, falls])| {
            (rises && self.is_below(p, q, false))
                || (falls && self.is_below(q, p, false))
                || self.attempt(|it| it.is_same(p, q))
        })
    }
}

fn commutes(op: Op) -> bool {
    matches!(op, Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Eq)
}
