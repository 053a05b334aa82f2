//! Splits preconditions into facts. Those that only bound one input by a constant become that input's range.

use std::cell::Cell;

use fprec_model::{Op, Span};
use rustc_hash::FxHashMap;

use super::ranges::Pattern;
use crate::Result;
use crate::acsl::{Binding, ClauseKind, Form, Limit, Relation, Scope, Term, limits};
use crate::ctype::Declaration;
use crate::linker::Linker;
use crate::parts::canonical;

/// Goes before the name of a variable that another hides.
pub const HIDDEN: &str = "::";

pub struct Preconditions<'a> {
    pub function: Declaration<'a>,
    /// The globals that its contract names.
    globals: Vec<Declaration<'a>>,
    facts: Vec<Fact<'a>>,
    /// The facts that bound each name.
    bounded: FxHashMap<String, Vec<usize>>,
    /// Those that bound every element of an array, under a quantifier whose end is not constant.
    patterns: Vec<(Pattern, usize)>,
    /// The elements that `\valid` states.
    pub valid: Vec<LastIndex<'a>>,
    /// Those that other facts name, perhaps under a guard that keeps them from being read.
    pub subscripts: Vec<LastIndex<'a>>,
    /// The pointers of which `\valid` says that there is one element.
    valid_once: Vec<String>,
    /// Those that it names under a condition or a quantifier.
    valid_otherwise: Vec<String>,
}

/// For a pointer, a term that its last index is at least, and what to add to it.
type LastIndex<'a> = (String, &'a Term, i128, Scope<'a>);

pub struct Fact<'a> {
    pub term: &'a Term,
    pub scope: Scope<'a>,
    pub limits: Vec<Limit>,
    /// Whether ranges say all that it does.
    is_absorbed: Cell<bool>,
    is_pattern: bool,
}

impl Fact<'_> {
    pub fn absorb(&self) {
        self.is_absorbed.set(true);
    }

    pub fn span(&self) -> Span {
        self.term.span
    }

    pub fn is_pattern(&self) -> bool {
        self.is_pattern
    }
}

impl<'a> Preconditions<'a> {
    pub fn of(linker: &mut Linker<'a>, function: Declaration<'a>, assumed: &'a [Term]) -> Result<Self> {
        let mut this = Self {
            function,
            globals: Vec::new(),
            facts: Vec::new(),
            bounded: FxHashMap::default(),
            patterns: Vec::new(),
            subscripts: Vec::new(),
            valid_otherwise: Vec::new(),
            valid: Vec::new(),
            valid_once: Vec::new(),
        };
        let own = || function.parameters().map(|parameter| Binding::Parameter(parameter.name()));
        let mut predicates: Vec<_> = assumed.iter().map(|term| (term, this.own_scope(), true)).collect();
        for (unit, contract) in linker.codebase.contracts(function) {
            let scope = Scope::new(unit, contract.parameters.iter().map(String::as_str).zip(own()).collect());
            predicates.extend(
                contract
                    .clauses
                    .iter()
                    .map(|clause| (&clause.predicate, scope.clone(), clause.kind == ClauseKind::Requires)),
            );
        }
        for (predicate, mut scope, is_precondition) in predicates {
            // A global that only the contract names is an input like any other.
            for global in predicate.walk().filter_map(|term| scope.global(term.name()?)) {
                linker.variable(global)?;
                this.globals.push(linker.codebase.resolve(global));
            }
            if is_precondition {
                this.add(predicate, &mut scope);
            }
        }
        Ok(this)
    }

    /// A variable's name as an input. Bounds go by name, so it must not share that of a parameter, or of another
    /// variable that the contract names.
    pub fn name_of(&self, variable: Declaration) -> String {
        let is_namesake = |other: &Declaration| other.name() == variable.name();
        let is_named = self.globals.iter().any(|global| global.key() == variable.key());
        let is_hidden =
            self.function.parameters().any(|it| is_namesake(&it)) || !is_named && self.globals.iter().any(is_namesake);
        format!("{}{}", if is_hidden { HIDDEN } else { "" }, variable.name())
    }

    pub fn own_scope(&self) -> Scope<'a> {
        let names =
            self.function.parameters().map(|parameter| (parameter.name(), Binding::Parameter(parameter.name())));
        Scope::new(self.function.unit, names.collect())
    }

    pub fn bounds(&self, name: &str) -> Vec<&Fact<'a>> {
        if self.facts.is_empty() {
            return Vec::new();
        }
        let name = canonical(name);
        let patterns = self.patterns.iter().filter(|pattern| pattern.0.covers(&name)).map(|pattern| &pattern.1);
        self.bounded.get(&name).into_iter().flatten().chain(patterns).map(|&index| &self.facts[index]).collect()
    }

    /// Whether a part of this is bounded.
    pub fn mentions(&self, name: &str) -> bool {
        let name = canonical(name);
        self.bounded
            .keys()
            .any(|key| key.strip_prefix(&name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '['])))
    }

    pub fn is_valid_in_other_ways(&self, pointer: &str) -> bool {
        self.valid_otherwise.iter().any(|valid| valid == pointer)
    }

    pub fn has_an_element(&self, pointer: &str) -> bool {
        self.valid_once.iter().any(|valid| valid == pointer)
    }

    pub fn remaining(&self) -> impl Iterator<Item = &Fact<'a>> {
        self.facts.iter().filter(|fact| !fact.is_absorbed.get())
    }

    fn add(&mut self, term: &'a Term, scope: &mut Scope<'a>) {
        match (&term.form, &term.operands[..]) {
            _ if scope.truth(term) == Some(true) => {}
            (Form::And, both) => both.iter().for_each(|operand| self.add(operand, scope)),
            (Form::Implies, [guard, body]) if scope.truth(guard) == Some(true) => self.add(body, scope),
            (Form::Forall(name), [body]) if let Some(cases) = scope.cases(name, body) => {
                cases.for_each(|case| scope.with(name, Binding::Constant(case), |scope| self.add(body, scope)));
            }
            (Form::Forall(name), [body]) if self.add_patterns(term, name, body, scope) => {}
            (Form::Valid, [pointers]) => self.add_validity(pointers, scope),
            _ => {
                self.note_subscripts(term, scope);
                let pointers = term.walk().filter(|it| it.form == Form::Valid).map(|it| &it.operands[0]);
                let bases = pointers.map(|it| if it.form == Form::Arithmetic(Op::Add) { &it.operands[0] } else { it });
                self.valid_otherwise.extend(bases.filter_map(|it| path(it, scope, "")));
                let (name, limits) = bound(term, scope, "").unzip();
                name.into_iter().for_each(|name| self.bounded.entry(name).or_default().push(self.facts.len()));
                self.push(term, scope, limits.unwrap_or_default(), false);
            }
        }
    }

    fn push(&mut self, term: &'a Term, scope: &Scope<'a>, limits: Vec<Limit>, is_pattern: bool) {
        self.facts.push(Fact { term, scope: scope.clone(), limits, is_absorbed: Cell::new(false), is_pattern });
    }

    /// Takes `\forall i; 0 <= i < n ==> a[i] <= 1` as a bound on all of `a`, and says whether it could.
    fn add_patterns(&mut self, whole: &'a Term, index: &'a str, body: &'a Term, scope: &mut Scope<'a>) -> bool {
        let Some([low, high]) = limits(index, body) else { return false };
        let indexed = body.walk().filter(|term| term.form == Form::Index && term.operands[1].name() == Some(index));
        let arrays: Vec<_> = indexed.filter_map(|term| path(&term.operands[0], scope, "")).collect();
        self.subscripts.extend(arrays.into_iter().map(|array| (array, high.0, -i128::from(high.1), scope.clone())));

        let (Form::Implies, [guard, claims]) = (&body.form, &body.operands[..]) else { return false };
        let is_plain =
            guard.conjuncts().len() == 2 && scope.integer(low.0).is_some_and(|start| start + i128::from(low.1) <= 0);
        let inner = |scope: &mut Scope<'a>| {
            claims.conjuncts().into_iter().map(|claim| bound(claim, scope, index)).collect::<Option<Vec<_>>>()
        };
        let bounds = scope.with(index, Binding::Parameter(""), inner);
        // A bound on `m[i][i]` says nothing of the other elements.
        let is_of_all = |(name, _): &(String, _)| name.matches("[*]").count() == 1;
        let Some(bounds) = bounds.filter(|bounds| is_plain && bounds.iter().all(is_of_all)) else {
            return false;
        };
        for (name, limits) in bounds {
            self.patterns.push((Pattern::new(&name), self.facts.len()));
            self.push(whole, scope, limits, true);
        }
        true
    }

    /// `\valid(p + (0 .. n))`.
    fn add_validity(&mut self, pointers: &'a Term, scope: &Scope<'a>) {
        if let (Form::Arithmetic(Op::Add), [pointer, indices]) = (&pointers.form, &pointers.operands[..]) {
            let last = if indices.form == Form::Range { &indices.operands[1] } else { indices };
            self.valid.extend(path(pointer, scope, "").map(|pointer| (pointer, last, 0, scope.clone())));
        } else {
            self.valid_once.extend(path(pointers, scope, ""));
        }
    }

    fn note_subscripts(&mut self, term: &'a Term, scope: &Scope<'a>) {
        for subscript in
            term.walk().filter(|term| term.form == Form::Index && scope.integer(&term.operands[1]) > Some(0))
        {
            self.subscripts.extend(
                path(&subscript.operands[0], scope, "")
                    .map(|pointer| (pointer, &subscript.operands[1], 0, scope.clone())),
            );
        }
    }
}

/// The name that a comparison with a constant bounds, and how. The variable `any` stands for every index.
fn bound(term: &Term, scope: &Scope, any: &str) -> Option<(String, Vec<Limit>)> {
    let Form::Compare(relation) = term.form else { return None };
    let (variable, constant, is_upper) = match scope.constant(&term.operands[1]) {
        Some(constant) => (&term.operands[0], constant, true),
        None => (&term.operands[1], scope.constant(&term.operands[0])?, false),
    };
    if variable.form == Form::Arithmetic(Op::Abs) && is_upper && relation != Relation::Equal {
        let limits = [Limit::of(relation, &-&constant.value, false), Limit::of(relation, &constant.value, true)];
        return Some((path(&variable.operands[0], scope, any)?, limits.concat()));
    }
    Some((path(variable, scope, any)?, Limit::of(relation, &constant.value, is_upper)))
}

/// An lvalue's canonical name.
fn path(term: &Term, scope: &Scope, any: &str) -> Option<String> {
    let outer = || path(&term.operands[0], scope, any);
    Some(match &term.form {
        Form::Name(name) => match scope.binding(name) {
            Some(Binding::Parameter(parameter)) => parameter.into(),
            _ => {
                let is_hidden =
                    scope.names.iter().any(|bound| matches!(bound.1, Binding::Parameter(own) if own == name));
                format!("{}{}", if is_hidden { HIDDEN } else { "" }, scope.global(name)?.name())
            }
        },
        Form::Field(name) => format!("{}.{name}", outer()?),
        Form::Index if term.operands[1].name() == Some(any) => format!("{}[*]", outer()?),
        Form::Index => format!("{}[{}]", outer()?, scope.integer(&term.operands[1])?),
        _ => return None,
    })
}
