//! From a conflict to a clause. Each step of the trail is replaced by the weakest bounds that still force it, until one
//! bound of the last level is left: the first unique implication point.

use std::collections::BTreeMap;

use fprec_invariants::machine::{Cause, Cell, Range, Store};
use fprec_model::Type;

use super::clauses::{Atom, Bound, Clauses};

/// A cell's changes lie far apart on the trail, so each is a cache miss.
const WORK_FOR_EACH_CHANGE: usize = 2;

pub struct Analysis<'a> {
    store: &'a Store,
    clauses: &'a Clauses,
    /// Bounds that cannot all hold, by the place on the trail where each came true and by their sort.
    pending: BTreeMap<(usize, u8), Atom>,
    /// Every cell that took part.
    pub involved: Vec<Cell>,
    pub work: usize,
}

impl<'a> Analysis<'a> {
    pub fn new(store: &'a Store, clauses: &'a Clauses) -> Self {
        Self { store, clauses, pending: BTreeMap::new(), involved: Vec::new(), work: 0 }
    }

    pub fn blame_cause(&mut self, cause: Cause) {
        match cause {
            Cause::Rule(cell) => self.explain_rule(cell, self.store.trail().len(), None),
            Cause::Clause(index) => {
                // An atom that is open here was to be denied, and its cell had no room for that.
                for &atom in &self.clauses.all[index] {
                    if atom.holds(self.store) { self.require(atom) } else { self.blame_cell(atom.cell) }
                }
            }
            Cause::Assumed => self.blame_decisions(),
        }
    }

    pub fn blame_cell(&mut self, cell: Cell) {
        self.require_all(cell, self.store.range(cell));
    }

    pub fn blame_decisions(&mut self) {
        for (place, change) in
            self.store.trail().iter().enumerate().filter(|(_, change)| change.cause == Cause::Assumed)
        {
            let new = self.range_before(change.cell, place + 1);
            Bound::of(&new)
                .filter(|bound| !bound.holds(&change.old))
                .for_each(|bound| self.require(Atom { cell: change.cell, bound }));
        }
    }

    /// The clause, latest atom first, and the level to go back to. An empty clause refutes the goal.
    pub fn conclude(&mut self) -> (Vec<Atom>, usize) {
        let level = |place: usize| self.store.trail()[place].level as usize;
        let back = loop {
            let mut latest = self.pending.iter().rev().map(|(&(place, _), &atom)| (place, atom));
            let Some((place, atom)) = latest.next() else { break 0 };
            let below = latest.next().map_or(0, |(place, _)| level(place));
            let change = self.store.trail()[place];
            if change.cause == Cause::Assumed || (below < level(place) && change.old.ty != Type::Real) {
                break below.min(level(place) - 1);
            }
            self.pending.pop_last();
            match change.cause {
                Cause::Rule(cell) => self.explain_rule(cell, place, Some(atom)),
                Cause::Clause(index) => self.explain_clause(index, place, atom),
                Cause::Assumed => unreachable!("a decision ends the analysis"),
            }
        };
        let mut atoms: Vec<Atom> = Vec::new();
        for atom in self.pending.values().rev() {
            if !atoms.iter().any(|known| known.cell == atom.cell && known.bound.implies(atom.bound)) {
                atoms.push(*atom);
            }
        }
        self.work += atoms.len() * atoms.len() / 8;
        (atoms, back)
    }

    /// A bound that holds at level 0 needs no mention.
    fn require(&mut self, atom: Atom) {
        self.work += 8;
        let mut history = self.store.history(atom.cell).inspect(|_| self.work += WORK_FOR_EACH_CHANGE);
        let Some((place, _)) = history.find(|(_, change)| !atom.bound.holds(&change.old)) else {
            return;
        };
        let sort = match atom.bound {
            Bound::AtLeast(_) => 0,
            Bound::AtMost(_) => 1,
            Bound::NotNan => 2,
        };
        let known = self.pending.entry((place, sort)).or_insert(atom);
        if atom.bound.implies(known.bound) {
            *known = atom;
        }
        self.involved.push(atom.cell);
    }

    fn require_all(&mut self, cell: Cell, range: &Range) {
        Bound::of(range).for_each(|bound| self.require(Atom { cell, bound }));
    }

    fn range_before(&mut self, cell: Cell, place: usize) -> Range {
        let later = self.store.history(cell).take_while(|&(at, _)| at >= place);
        later
            .inspect(|_| self.work += WORK_FOR_EACH_CHANGE)
            .last()
            .map_or(*self.store.range(cell), |(_, change)| change.old)
    }

    fn explain_clause(&mut self, index: usize, place: usize, wanted: Atom) {
        for &atom in &self.clauses.all[index] {
            let before = self.range_before(atom.cell, place);
            if atom.bound.holds(&before) {
                self.require(atom);
            } else if !wanted.bound.holds(&atom.bound.denied(&self.range_before(atom.cell, 0))) {
                self.require_all(atom.cell, &before);
            }
        }
    }

    /// Requires bounds from before `place` with which the rule of `rule` contradicts itself, or the denial of `wanted`.
    fn explain_rule(&mut self, rule: Cell, place: usize, wanted: Option<Atom>) {
        let network = &self.store.network;
        let mut cells = [rule; 4];
        let count = 1 + network.operands(rule).len();
        cells[1..count].copy_from_slice(network.operands(rule));
        let slot = |cell: Cell| cells.iter().position(|&it| it == cell).unwrap_or(0);
        let mut ranges = cells.map(|cell| self.range_before(cell, place));
        let mut trials = 0;
        let mut is_contradictory = |ranges: &[Range; 4]| {
            trials += 1;
            let range = |cell: Cell| match wanted {
                Some(atom) if atom.cell == cell => atom.bound.denied(&ranges[slot(cell)]),
                _ => ranges[slot(cell)],
            };
            network.forward(rule, &network.gather(rule, range)).meet(&range(rule)).is_empty()
        };
        let slots = || (0..count).filter(|&index| slot(cells[index]) == index);
        if is_contradictory(&ranges) {
            // Dropping a bound is worth more than loosening one, so every bound gets that chance first.
            for loosens in [false, true] {
                for index in slots() {
                    let (root, mut trial) = (self.range_before(cells[index], 0), ranges);
                    ranges[index] = weakened(ranges[index], &root, loosens, |range| {
                        trial[index] = range;
                        is_contradictory(&trial)
                    });
                }
            }
        }
        self.work += trials * network.cost(rule);
        slots().for_each(|index| self.require_all(cells[index], &ranges[index]));
    }
}

/// A range between `range` and `root` that `suffices`, as `range` does.
fn weakened(mut range: Range, root: &Range, loosens: bool, mut suffices: impl FnMut(Range) -> bool) -> Range {
    if !loosens && range != *root && suffices(*root) {
        return *root;
    } else if !loosens && root.nan && !range.nan && suffices(range.with_nan(true)) {
        range.nan = true;
    }
    if !range.has_number() {
        return range;
    }
    let mut slack = |gap: u128, with: &dyn Fn(u128) -> Range| match loosens {
        false if gap > 0 && suffices(with(gap)) => with(gap),
        false => with(0),
        true => with(largest(gap, |slack| suffices(with(slack)))),
    };
    let lower =
        slack(range.lo.abs_diff(root.lo), &|slack| Range { lo: range.lo.saturating_sub_unsigned(slack), ..range });
    slack(lower.hi.abs_diff(root.hi), &|slack| Range { hi: lower.hi.saturating_add_unsigned(slack), ..lower })
}

/// Nearly the largest number below `limit` that `holds`, or 0: first its length in bits, then its leading bits.
fn largest(limit: u128, mut holds: impl FnMut(u128) -> bool) -> u128 {
    const LEADING_BITS: u32 = 4;
    if limit <= 1 || !holds(1) {
        return 0;
    }
    let mut holds = |slack: u128| slack < limit && holds(slack);
    let top =
        fprec_invariants::machine::last_holding(0, (limit.ilog2() + 1).into(), None, |bit| holds(1 << bit)) as u32;
    (top.saturating_sub(LEADING_BITS)..top)
        .rev()
        .fold(1 << top, |slack, bit| if holds(slack | 1 << bit) { slack | 1 << bit } else { slack })
}
