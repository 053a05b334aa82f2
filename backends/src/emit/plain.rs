//! Rewrites terms into plain arithmetic: a root or a library function becomes fresh symbols, tied down by conditions.
//!
//! Conditions are total: whatever values the operands have, some value of the fresh symbols meets them, and the true
//! value does wherever it matters. So asserting them never removes a run.

use fprec_model::terms::{Call, Head, Number, Sort, Status, Symbol, SymbolId, TermId, Terms, Valuation};
use fprec_model::{Id, Table};
use fprec_numerics::{Interval, Rational, Rounding, rational};
use rustc_hash::FxHashMap;

use super::library::Application;
use super::ranges::enclose;

/// A copy of some of the source's terms without `Sqrt` and `Library`. The source may grow between calls.
pub struct Plain {
    pub terms: Terms,
    pub definitions: Vec<Definition>,
    /// For each symbol, its place in `definitions`.
    definition_of: Table<SymbolId, usize>,
    images: Table<TermId, Option<TermId>>,
    /// For the floor of a quotient of integers: its dividend and its divisor, which is not negative.
    quotients: FxHashMap<TermId, [TermId; 2]>,
    applications: FxHashMap<(Call, Vec<TermId>), usize>,
    ranges: Valuation<Interval>,
    bounds: Option<Bounds>,
}

/// For a format in which every value has bounds, and so every symbol is always in its range.
pub struct Bounds {
    pub widest: f64,
    /// Quotients of the source to cut off at a magnitude, if they may exceed it.
    pub cutoffs: FxHashMap<TermId, f64>,
}

type Relate = fn(&mut Terms, TermId, TermId) -> TermId;

/// How many nested choices a comparison is moved into.
const CHOICES_OPENED: u32 = 4;

/// What some symbols stand for, and the Boolean terms that say so.
pub struct Definition {
    pub subject: Subject,
    pub conditions: Vec<TermId>,
}

pub enum Subject {
    /// A symbol of the source. The conditions are its range.
    Source {
        symbol: SymbolId,
        image: TermId,
    },
    Root {
        radicand: TermId,
    },
    Library(Application),
    Quotient,
}

/// What some terms depend on, through the conditions of their symbols too.
pub struct Cone {
    /// Operands first.
    pub terms: Vec<TermId>,
    pub definitions: Vec<usize>,
}

impl Default for Plain {
    fn default() -> Self {
        Self {
            terms: Terms::default(),
            definitions: Vec::new(),
            definition_of: Table::default(),
            images: Table::default(),
            quotients: FxHashMap::default(),
            applications: FxHashMap::default(),
            ranges: Valuation { values: Table::default() },
            bounds: None,
        }
    }
}

impl Plain {
    pub fn bounded(bounds: Bounds) -> Self {
        Self { bounds: Some(bounds), ..Self::default() }
    }

    /// Copies what `roots` depend on, in the source's order.
    pub fn translate(&mut self, source: &Terms, roots: impl IntoIterator<Item = TermId>) {
        self.images.resize(source.all().len(), None);
        for id in source.cone(roots) {
            if self.images[id].is_none() {
                self.images[id] = Some(self.copy(source, id));
            }
        }
    }

    /// The copy of a source term, if something has needed it.
    pub fn find(&self, id: TermId) -> Option<TermId> {
        self.images[id]
    }

    pub fn image(&self, id: TermId) -> TermId {
        self.find(id).expect("the term was translated")
    }

    /// A term's operands. The floor of a quotient of integers has two, so that it needs no reals.
    pub fn operands(&self, id: TermId) -> &[TermId] {
        let term = &self.terms[id];
        let quotient = (term.head == Head::Floor).then(|| self.quotients.get(&id)).flatten();
        quotient.map_or(term.operands(), |operands| operands)
    }

    /// The conditions that come with a term, if it is a symbol.
    pub fn conditions(&self, id: TermId) -> &[TermId] {
        let Head::Symbol(symbol) = self.terms[id].head else { return &[] };
        &self.definitions[self.definition_of[symbol]].conditions
    }

    pub fn is_from_source(&self, symbol: SymbolId) -> bool {
        matches!(self.definitions[self.definition_of[symbol]].subject, Subject::Source { .. })
    }

    pub fn cone(&self, roots: impl IntoIterator<Item = TermId>) -> Cone {
        let mut seen = vec![false; self.terms.all().len()];
        let mut defined = vec![false; self.definitions.len()];
        let mut pending: Vec<_> = roots.into_iter().collect();
        while let Some(id) = pending.pop() {
            if std::mem::replace(&mut seen[id.index()], true) {
                continue;
            }
            pending.extend(self.operands(id));
            if let Head::Symbol(symbol) = self.terms[id].head
                && !std::mem::replace(&mut defined[self.definition_of[symbol]], true)
            {
                pending.extend(&self.definitions[self.definition_of[symbol]].conditions);
            }
        }
        Cone {
            terms: self.terms.all().ids().filter(|id| seen[id.index()]).collect(),
            definitions: (0..defined.len()).filter(|&index| defined[index]).collect(),
        }
    }

    /// Encloses the term's values while every symbol of the source is in its range.
    pub fn range(&mut self, id: TermId) -> Interval {
        for next in (self.ranges.values.len()..=id.index()).map(TermId::new) {
            let range = match self.terms[next].head {
                Head::Number(number) => (&self.terms[number]).into(),
                Head::Symbol(symbol) => self.symbol_range(symbol),
                _ => enclose(&mut self.ranges, &self.terms, next),
            };
            self.ranges.values.push(range);
        }
        self.ranges.values[id]
    }

    fn symbol_range(&self, id: SymbolId) -> Interval {
        let symbol = &self.terms.symbols[id];
        match (&self.definitions[self.definition_of[id]].subject, &symbol.range) {
            (&Subject::Root { radicand }, _) => self.ranges.values[radicand].max(Interval::ZERO).sqrt(),
            (Subject::Library(application), None) if symbol.sort == Sort::Real => {
                application.extent_of(id, &self.terms)
            }
            (_, Some((lo, hi))) => Interval::from(lo).join(hi.into()),
            _ if symbol.sort == Sort::Bool => Interval::new(0.0, 1.0),
            _ => Interval::ALL,
        }
    }

    fn copy(&mut self, source: &Terms, id: TermId) -> TermId {
        let mut operands = [Terms::FALSE; 4];
        for (image, &operand) in operands.iter_mut().zip(source[id].operands()) {
            *image = self.image(operand);
        }
        let [a, b, c, _] = operands;
        let terms = &mut self.terms;
        match source[id].head {
            Head::Truth(truth) => Terms::truth(truth),
            Head::Number(number) => terms.number(source[number].clone()),
            Head::Status(status) => terms.status(status),
            Head::Symbol(symbol) => self.copy_symbol(source, symbol),
            Head::Add => terms.add(a, b),
            Head::Sub => terms.sub(a, b),
            Head::Neg => terms.neg(a),
            Head::Mul => terms.mul(a, b),
            Head::Div => self.quotient(a, b, self.bounds.as_ref().and_then(|bounds| bounds.cutoffs.get(&id).copied())),
            Head::Abs => terms.abs(a),
            Head::Min => terms.min(a, b),
            Head::Max => terms.max(a, b),
            Head::Sqrt => self.root(a),
            Head::Floor => self.floor(a),
            Head::Lt => self.order(Terms::lt, a, b),
            Head::Le => self.order(Terms::le, a, b),
            Head::Eq => terms.eq(a, b),
            Head::Not => terms.not(a),
            Head::And => terms.and(a, b),
            Head::Or => terms.or(a, b),
            Head::Ite => terms.ite(a, b, c),
            Head::Library(call, part) => self.application(call, &operands[..2 * call.function.arity()]).part(part),
        }
    }

    /// Takes the symbols made since the last definition as this one's.
    fn define(&mut self, subject: Subject, mut conditions: Vec<TermId>) {
        conditions.retain(|&condition| condition != Terms::TRUE);
        self.definition_of.resize(self.terms.symbols.len(), self.definitions.len());
        self.definitions.push(Definition { subject, conditions });
    }

    fn copy_symbol(&mut self, source: &Terms, symbol: SymbolId) -> TermId {
        let (_, image) = self.terms.symbol(source.symbols[symbol].clone());
        let condition = in_range(&mut self.terms, image, &source.symbols[symbol]);
        self.define(Subject::Source { symbol, image }, vec![condition]);
        image
    }

    fn root(&mut self, radicand: TermId) -> TermId {
        let terms = &mut self.terms;
        let (_, root) = terms.symbol(Symbol { name: "root".into(), sort: Sort::Real, range: None });
        let (square, clamped) = (terms.mul(root, root), terms.max(radicand, Terms::ZERO));
        let conditions = vec![terms.le(Terms::ZERO, root), terms.eq(square, clamped)];
        self.define(Subject::Root { radicand }, conditions);
        root
    }

    fn quotient(&mut self, dividend: TermId, divisor: TermId, cutoff: Option<f64>) -> TermId {
        let exact = self.terms.div(dividend, divisor);
        let cutoff = cutoff.filter(|&cutoff| self.range(exact).magnitude() > cutoff);
        let Some(cutoff) = cutoff.and_then(rational::from_f64) else { return exact };
        let terms = &mut self.terms;
        let range = Some((-&cutoff, cutoff.clone()));
        let (_, quotient) = terms.symbol(Symbol { name: "quotient".into(), sort: Sort::Real, range });
        let [size, top, bottom] = [quotient, dividend, divisor].map(|term| terms.abs(term));
        let (cutoff, product) = (terms.number(cutoff), terms.mul(quotient, divisor));
        let (reach, same_signs) = (terms.mul(cutoff, bottom), terms.mul(product, dividend));
        let (fits, divides) = (terms.le(top, reach), terms.eq(product, dividend));
        let at_cutoff = [terms.eq(size, cutoff), terms.le(Terms::ZERO, same_signs)];
        let at_cutoff = terms.all_of(at_cutoff);
        let condition = terms.ite(fits, divides, at_cutoff);
        self.define(Subject::Quotient, vec![condition]);
        quotient
    }

    fn application(&mut self, call: Call, ends: &[TermId]) -> &Application {
        let next = self.definitions.len();
        let index = *self.applications.entry((call, ends.to_vec())).or_insert(next);
        if index == next {
            let extent = ends.chunks(2).map(|ends| self.range(ends[0]).join(self.range(ends[1]))).collect();
            let (application, conditions) = Application::new(&mut self.terms, call, ends, extent);
            self.define(Subject::Library(application), conditions);
        }
        let Subject::Library(application) = &self.definitions[index].subject else { unreachable!("it was defined so") };
        application
    }

    fn floor(&mut self, x: TermId) -> TermId {
        let quotient = self.fraction(x);
        let floor = self.terms.floor(x);
        // A quotient by zero does not matter, so the two forms need not agree on it.
        self.quotients.extend(quotient.map(|operands| (floor, operands)));
        floor
    }

    /// A fraction has the sign of its dividend.
    fn order(&mut self, relate: Relate, a: TermId, b: TermId) -> TermId {
        let [a, b] = [(a, b), (b, a)].map(|(side, other)| {
            (other == Terms::ZERO).then(|| self.fraction(side)).flatten().map_or(side, |[dividend, _]| dividend)
        });
        self.order_within_bounds(relate, [a, b], CHOICES_OPENED)
    }

    /// Keeps values past the widest bound out of a comparison, where their ranges decide it. An infinite `float` that is
    /// compared with a `double` stands at the largest double.
    fn order_within_bounds(&mut self, relate: Relate, sides: [TermId; 2], depth: u32) -> TermId {
        let whole = relate(&mut self.terms, sides[0], sides[1]);
        let Some(widest) = self.bounds.as_ref().map(|bounds| bounds.widest) else { return whole };
        let wide = sides.map(|side| self.range(side).magnitude() > widest);
        let is_choice = |&side: &usize| self.terms[sides[side]].head == Head::Ite;
        let Some(side) = (0..2).filter(|&side| wide[side]).max_by_key(is_choice) else { return whole };
        match (self.range(whole).truth(), self.terms[sides[side]].head, self.terms[sides[side]].operands()) {
            (Some(truth), ..) => Terms::truth(truth),
            (None, Head::Ite, &[test, then, otherwise]) if depth > 0 => {
                let [then, otherwise] = [then, otherwise].map(|arm| {
                    let mut sides = sides;
                    sides[side] = arm;
                    self.order_within_bounds(relate, sides, depth - 1)
                });
                self.terms.ite(test, then, otherwise)
            }
            _ => whole,
        }
    }

    /// A real term as a quotient of integers whose divisor is not negative.
    fn fraction(&mut self, x: TermId) -> Option<[TermId; 2]> {
        let terms = &mut self.terms;
        let negated = terms[x].head == Head::Neg;
        let term = terms[if negated { terms[x].operands()[0] } else { x }];
        let &[a, b] = term.operands() else { return None };
        let (dividend, divisor) = match (term.head, terms[a].sort, terms[b].sort) {
            (Head::Mul, Sort::Real, Sort::Int) => {
                let (numerator, denominator) = terms.constant(a)?.clone().into_parts();
                (terms.scale(numerator.into(), b), terms.number(denominator.into()))
            }
            (Head::Div, Sort::Int, Sort::Int) => {
                let (negative, opposite) = (terms.lt(b, Terms::ZERO), terms.neg(a));
                (terms.ite(negative, opposite, a), terms.abs(b))
            }
            _ => return None,
        };
        Some([if negated { terms.neg(dividend) } else { dividend }, divisor])
    }
}

/// That `term`, which stands for `symbol`, is in the symbol's range.
fn in_range(terms: &mut Terms, term: TermId, symbol: &Symbol) -> TermId {
    let allows = |code: i8| symbol.range.as_ref().is_none_or(|(lo, hi)| (lo..=hi).contains(&&Rational::from(code)));
    match (symbol.sort, &symbol.range) {
        (Sort::Bool, _) => match (allows(0), allows(1)) {
            (true, true) => Terms::TRUE,
            (true, false) => terms.not(term),
            (false, _) => term,
        },
        (Sort::Status, _) => {
            Status::ALL.into_iter().filter(|&status| allows(status as i8)).fold(Terms::FALSE, |any, status| {
                let status = terms.status(status);
                let is = terms.eq(term, status);
                terms.or(any, is)
            })
        }
        (_, None) => Terms::TRUE,
        (sort, Some((lo, hi))) => {
            let [lo, hi] = [(lo, Rounding::Up), (hi, Rounding::Down)].map(|(end, inward)| {
                terms.number(if sort == Sort::Int { rational::round(end, inward).into() } else { end.clone() })
            });
            let (above, below) = (terms.le(lo, term), terms.le(term, hi));
            terms.and(above, below)
        }
    }
}
