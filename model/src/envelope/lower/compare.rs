//! Tests and choices. A test whose envelopes overlap is ambiguous, and a choice on it is the hull of both arms.

use super::ends::Ends;
use super::{Lowering, Monitor, Site};
use crate::envelope::{Extremum, Level};
use crate::graph::NodeId;
use crate::terms::{TermId, Terms};
use crate::{Class, Op, Type};

/// One end of an envelope on the extended real line.
#[derive(Clone, Copy)]
struct End {
    value: TermId,
    minus_inf: TermId,
    plus_inf: TermId,
}

impl Ends {
    fn low(self) -> End {
        End { value: self.lo, minus_inf: self.below, plus_inf: self.plus_inf }
    }

    fn high(self) -> End {
        End { value: self.hi, minus_inf: self.minus_inf, plus_inf: self.above }
    }
}

impl Lowering {
    pub(super) fn boolean(&mut self, site: Site, op: Op) -> Monitor {
        let a = self.operand(site, 0);
        let (must, may) = match op {
            Op::Not => (self.terms.not(a.hi), self.terms.not(a.lo)),
            Op::Is(class) => self.class(site, class),
            _ if site.operand(0).ty() == Type::Bool => self.connective(op, a, self.operand(site, 1)),
            _ => {
                let (a, b) = (self.read_operand(site, 0), self.read_operand(site, 1));
                self.comparison(op, a, b)
            }
        };
        // Where the invariants rule out ambiguity, one term serves for both.
        let unambiguous = site.level >= Level::Updates && site.fact().exact;
        self.between(if unambiguous { may } else { must }, may)
    }

    fn connective(&mut self, op: Op, a: Monitor, b: Monitor) -> (TermId, TermId) {
        let terms = &mut self.terms;
        match op {
            Op::And => (terms.and(a.lo, b.lo), terms.and(a.hi, b.hi)),
            Op::Or => (terms.or(a.lo, b.lo), terms.or(a.hi, b.hi)),
            _ => {
                let [must, may] = [(a.lo, b.hi, b.lo, a.hi), (a.hi, b.lo, b.hi, a.lo)].map(|(p, not_p, q, not_q)| {
                    let either = [terms.unless(p, not_p), terms.unless(q, not_q)];
                    terms.any_of(either)
                });
                if op == Op::Xor { (must, may) } else { (terms.not(may), terms.not(must)) }
            }
        }
    }

    /// Whether the comparison must hold, and whether it may.
    fn comparison(&mut self, op: Op, a: Ends, b: Ends) -> (TermId, TermId) {
        let (must, may) = match op {
            Op::Lt => (self.precedes(a.high(), b.low()), self.precedes(a.low(), b.high())),
            Op::Le => {
                let (may_not, must_not) = (self.precedes(b.low(), a.high()), self.precedes(b.high(), a.low()));
                (self.terms.not(may_not), self.terms.not(must_not))
            }
            _ if a.lo == a.hi && b.lo == b.hi && [a.below, a.above, b.below, b.above] == [Terms::FALSE; 4] => {
                (self.terms.eq(a.lo, b.lo), self.terms.eq(a.lo, b.lo))
            }
            _ => {
                let (up, down) = (self.comparison(Op::Le, a, b), self.comparison(Op::Le, b, a));
                return (self.terms.and(up.0, down.0), self.terms.and(up.1, down.1));
            }
        };
        let (may_be_unordered, unordered) = (self.terms.or(a.nan, b.nan), self.terms.or(a.empty, b.empty));
        (self.terms.unless(must, may_be_unordered), self.terms.unless(may, unordered))
    }

    fn precedes(&mut self, x: End, y: End) -> TermId {
        let terms = &mut self.terms;
        let less = terms.lt(x.value, y.value);
        let (ordered, blocked) = (terms.any_of([x.minus_inf, y.plus_inf, less]), terms.or(x.plus_inf, y.minus_inf));
        terms.unless(ordered, blocked)
    }

    fn class(&mut self, site: Site, class: Class) -> (TermId, TermId) {
        let operand = site.operand(0);
        let a = self.ends(self.of(operand.node));
        match (class, operand.ty()) {
            (Class::Nan, _) => (a.empty, a.nan),
            (Class::Negative, _) => self.sign_bit(a),
            (Class::Normal, Type::Float(format)) => {
                let (size, normal) = (self.magnitude(a, operand.range()), self.smallest_normal(format));
                let (infinite, finite) = (self.may_be_infinite(a), self.may_be_finite(a));
                let (all_large, some_large) = (self.terms.le(normal, size.lo), self.terms.le(normal, size.hi));
                (self.terms.unless(all_large, infinite), self.terms.and(some_large, finite))
            }
            _ => {
                let may = self.may_be_infinite(a);
                (self.terms.or(a.minus_inf, a.plus_inf), self.terms.unless(may, a.empty))
            }
        }
    }

    /// The model does not follow the sign of a zero or a NaN.
    pub(super) fn sign_bit(&mut self, a: Ends) -> (TermId, TermId) {
        let (negative, not_positive) = (self.terms.lt(a.hi, Terms::ZERO), self.terms.le(a.lo, Terms::ZERO));
        (self.terms.unless(negative, a.nan), self.terms.or(not_positive, a.nan))
    }

    pub(super) fn select(&mut self, site: Site) -> Monitor {
        let [test, a, b] = [0, 1, 2].map(|index| self.operand(site, index));
        if site.ty() == Type::Bool {
            let (both, either) = (self.terms.and(a.lo, b.lo), self.terms.or(a.hi, b.hi));
            let (must, may) = (self.by_test(test, a.lo, b.lo, both), self.by_test(test, a.hi, b.hi, either));
            return self.between(must, may);
        }
        if test.lo == test.hi {
            let (a, b) = (a.terms(), b.terms());
            let [lo, hi, lo_status, hi_status] = [0, 1, 2, 3].map(|end| self.terms.ite(test.lo, a[end], b[end]));
            return if site.may_be_special() { Monitor { lo, hi, lo_status, hi_status } } else { self.between(lo, hi) };
        }
        let (a, b) = (self.ends(a), self.ends(b));
        let mut result = self.choice(test.lo, test.hi, a, b);
        if let Some(extremum) = Extremum::of(site.graph, site.node) {
            let applies = self.extremum_applies(site, extremum, a, b);
            let (lo, hi) = (self.extreme(extremum.op, a.lo, b.lo), self.extreme(extremum.op, a.hi, b.hi));
            (result.lo, result.hi) = (self.terms.ite(applies, lo, result.lo), self.terms.ite(applies, hi, result.hi));
        }
        self.encode(site, result)
    }

    fn extremum_applies(&mut self, site: Site, extremum: Extremum, a: Ends, b: Ends) -> TermId {
        let infinite = self.terms.any_of([a.below, a.above, b.below, b.above]);
        let ordered = match extremum.ordered {
            None => Terms::TRUE,
            Some([low, high]) => {
                let [low, high] = [low, high].map(|node| self.monitor(site.graph, site.facts, node));
                let (low, high) = (self.ends(low), self.ends(high));
                self.comparison(Op::Le, low, high).0
            }
        };
        self.terms.unless(ordered, infinite)
    }

    /// `a` where a test must hold, `b` where it cannot, and otherwise their hull.
    pub(super) fn choice(&mut self, must: TermId, may: TermId, a: Ends, b: Ends) -> Ends {
        let test = self.between(must, may);
        let mut pick = |x, y, hull: fn(&mut Terms, TermId, TermId) -> TermId| {
            let hull = hull(&mut self.terms, x, y);
            self.by_test(test, x, y, hull)
        };
        Ends {
            lo: pick(a.lo, b.lo, Terms::min),
            hi: pick(a.hi, b.hi, Terms::max),
            nan: pick(a.nan, b.nan, Terms::or),
            empty: pick(a.empty, b.empty, Terms::and),
            below: pick(a.below, b.below, Terms::or),
            above: pick(a.above, b.above, Terms::or),
            minus_inf: pick(a.minus_inf, b.minus_inf, Terms::and),
            plus_inf: pick(a.plus_inf, b.plus_inf, Terms::and),
        }
    }

    fn by_test(&mut self, test: Monitor, then: TermId, otherwise: TermId, ambiguous: TermId) -> TermId {
        let unless_sure = if test.lo == test.hi { otherwise } else { self.terms.ite(test.hi, ambiguous, otherwise) };
        self.terms.ite(test.lo, then, unless_sure)
    }

    /// The hull of the entries that the index may reach, as a search tree.
    pub(super) fn lookup(&mut self, site: Site, entries: &[NodeId]) -> Monitor {
        let range = site.operand(0).range();
        let [first, last] = [range.lo, range.hi].map(|end| (end as usize).min(entries.len() - 1));
        let ends = self.entries_between(site, entries, first, last);
        self.encode(site, ends)
    }

    fn entries_between(&mut self, site: Site, entries: &[NodeId], first: usize, last: usize) -> Ends {
        if first >= last {
            let entry = self.monitor(site.graph, site.facts, entries[first]);
            return self.ends(entry);
        }
        let middle = first.midpoint(last);
        let (low, high) =
            (self.entries_between(site, entries, first, middle), self.entries_between(site, entries, middle + 1, last));
        let (index, middle) = (self.operand(site, 0), self.terms.int(middle as i128));
        let (must, may) = (self.terms.le(index.hi, middle), self.terms.le(index.lo, middle));
        self.choice(must, may, low, high)
    }
}
