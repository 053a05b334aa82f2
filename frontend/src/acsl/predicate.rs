//! Predicates. A comparison is false if a term in it has no value.

use std::ops::RangeInclusive;

use fprec_model::program::{Literal, Operand, Terminator};
use fprec_model::{Op, Type, Value};
use fprec_numerics::{BigInt, Float, Rational, Rounding, rational};
use rucc_sema::Classify;

use super::term::{Guards, Quantity};
use super::{Binding, Form, Number, Relation, Scope, Term};
use crate::Result;
use crate::builder::OFFSET;
use crate::lower::Lowering;

/// Quantifiers with more cases than this, counted together, become loops.
const MOST_UNROLLED: i128 = 1 << 16;

/// One end of a range of numbers.
#[derive(Clone)]
pub struct Limit {
    pub value: Rational,
    pub is_upper: bool,
    pub is_strict: bool,
}

impl Limit {
    /// The last value of a type that is within the limit, so that comparing with it is exact. `None` if there is none.
    pub fn in_type(&self, ty: Type) -> Option<Value> {
        let inwards = if self.is_upper { Rounding::Down } else { Rounding::Up };
        match ty {
            Type::Float(format) => {
                let end = Float::from_rational(format, &self.value, inwards);
                let is_excluded = self.is_strict && end.to_rational().as_ref() == Some(&self.value);
                Some(Value::Float(if !is_excluded {
                    end
                } else if self.is_upper {
                    end.next_down()
                } else {
                    end.next_up()
                }))
            }
            Type::Int(int) => {
                let step = i32::from(self.is_strict && self.value.denominator().is_one());
                let end = rational::round(&self.value, inwards) + if self.is_upper { -step } else { step };
                let end =
                    if self.is_upper { end.min(BigInt::from(int.max())) } else { end.max(BigInt::from(int.min())) };
                i128::try_from(end).ok().filter(|&end| int.holds(end)).map(Value::Int)
            }
            _ => None,
        }
    }

    /// What comparing with a constant says of the other operand.
    pub fn of(relation: Relation, constant: &Rational, is_upper: bool) -> Vec<Self> {
        let limit = |is_upper| Self { value: constant.clone(), is_upper, is_strict: relation == Relation::Less };
        if relation == Relation::Equal { vec![limit(false), limit(true)] } else { vec![limit(is_upper)] }
    }
}

/// Terms between which a quantifier's variable lies whenever its guard holds, each with whether it is excluded.
pub fn limits<'t>(name: &str, mut body: &'t Term) -> Option<[(&'t Term, bool); 2]> {
    let (mut inner, mut guard) = (vec![name], Vec::new());
    loop {
        match &body.form {
            Form::Forall(name) => inner.push(name),
            Form::Implies => guard.extend(body.operands[0].conjuncts()),
            _ => break,
        }
        body = body.operands.last()?;
    }
    let limit = |side: usize| {
        let mut name = name;
        // In `0 <= i < j < n`, the limit of `j` serves for `i` too.
        for _ in &inner {
            let sides = guard.iter().filter_map(|term| match term.form {
                Form::Compare(relation @ (Relation::Less | Relation::AtMost))
                    if term.operands[1 - side].name() == Some(name) =>
                {
                    Some((&term.operands[side], relation == Relation::Less))
                }
                _ => None,
            });
            let sides: Vec<_> = sides.collect();
            match sides.iter().find(|side| !inner.iter().any(|name| side.0.mentions(name))) {
                Some(&found) => return Some(found),
                None => name = sides.iter().find_map(|side| side.0.name())?,
            }
        }
        None
    };
    Some([limit(0)?, limit(1)?])
}

impl Scope<'_> {
    /// Whether these pointers are only parameters and null, or only the result and null.
    fn are_given_or_free(&self, pointers: &[Term]) -> bool {
        let mut others = pointers.iter().filter(|term| term.form != Form::Null && self.constant(term).is_none());
        others.clone().all(|term| term.form == Form::Result)
            || others.all(|term| term.name().is_some_and(|name| self.binding(name).is_some()))
    }

    /// The values that a quantifier's variable takes, if they are constant and few.
    pub fn cases(&self, name: &str, body: &Term) -> Option<RangeInclusive<i128>> {
        let [low, high] = limits(name, body)?;
        let (low, high) =
            (self.integer(low.0)?.checked_add(low.1.into())?, self.integer(high.0)?.checked_sub(high.1.into())?);
        let depth =
            body.walk().filter(|term| matches!(term.form, Form::Forall(_))).count() + self.old_key(body).1.len() + 1;
        let total = high.checked_sub(low)?.max(0).checked_pow(depth as u32)?;
        (total < MOST_UNROLLED).then_some(low..=high)
    }
}

impl<'a> Lowering<'a, '_> {
    pub fn holds(&mut self, term: &'a Term, scope: &mut Scope<'a>) -> Result<Operand> {
        if let Some(holds) = scope.truth(term) {
            return Ok(self.code.truth(holds));
        }
        self.code.span = term.span;
        let (operands, mut guards) = (&term.operands, Guards::new());
        let holds = match &term.form {
            Form::Not => self.holds(&operands[0], scope).map(|holds| self.code.not(holds))?,
            Form::And | Form::Or | Form::Implies => self.connective(term, scope)?,
            Form::Iff => {
                let sides = [self.holds(&operands[0], scope)?, self.holds(&operands[1], scope)?];
                let differ = self.code.apply(Op::Xor, &sides);
                self.code.not(differ)
            }
            Form::Forall(name) => self.for_all(name, &operands[0], scope)?,
            Form::Valid | Form::Separated => return Err(self.error("this is supported only as a clause of `requires`")),
            Form::Is(question) => match self.quantity(&operands[0], scope, &mut guards)? {
                Quantity::Computed { value, .. } if matches!(self.code.type_of(value), Type::Float(_)) => {
                    self.classification(*question, value, value)
                }
                _ => self.code.truth(*question == Classify::Finite),
            },
            Form::Compare(relation) => {
                let sides = [
                    self.quantity(&operands[0], scope, &mut guards)?,
                    self.quantity(&operands[1], scope, &mut guards)?,
                ];
                self.code.span = term.span;
                let is_pointer = |side: &Quantity| matches!(side, Quantity::Computed { value, .. } if self.code.type_of(*value) == Type::Pointer);
                scope.needs_pointers |= sides.iter().any(is_pointer) && !scope.are_given_or_free(operands);
                self.compare(*relation, sides, &mut guards)?
            }
            _ => {
                let sides = [self.quantity(term, scope, &mut guards)?, Quantity::Constant(Number::integer(0))];
                let is_zero = self.compare(Relation::Equal, sides, &mut guards)?;
                self.code.not(is_zero)
            }
        };
        guards.push(holds);
        Ok(self.all(guards))
    }

    /// The second operand is evaluated only if it matters, as it may read what the first shows to be there.
    fn connective(&mut self, term: &'a Term, scope: &mut Scope<'a>) -> Result<Operand> {
        let first = self.holds(&term.operands[0], scope)?;
        let matters = if term.form == Form::Or { self.code.not(first) } else { first };
        if self.code.known(matters) == Some(Value::Bool(true)) {
            return self.holds(&term.operands[1], scope);
        }
        let (result, end, settled) =
            (self.code.register(Type::Bool), self.code.block(), self.code.truth(term.form != Form::And));
        self.code.set(result, settled);
        self.code.unless(matters, end);
        let second = self.holds(&term.operands[1], scope)?;
        self.code.set(result, second);
        self.code.fall_into(end);
        Ok(Operand::Register(result))
    }

    fn compare(&mut self, relation: Relation, sides: [Quantity; 2], guards: &mut Guards) -> Result<Operand> {
        if let [Quantity::Computed { value, .. }, Quantity::Constant(limit)]
        | [Quantity::Constant(limit), Quantity::Computed { value, .. }] = &sides
        {
            match self.code.type_of(*value) {
                Type::Int(_) | Type::Float(_) => {
                    let limits = Limit::of(relation, &limit.value, matches!(sides[1], Quantity::Constant(_)));
                    let within = limits.iter().map(|limit| self.within(*value, limit)).collect();
                    return Ok(self.all(within));
                }
                Type::Pointer if relation == Relation::Equal && limit.value.is_zero() => {
                    return Ok(self.code.apply_with(Op::Eq, *value, 0));
                }
                _ => {}
            }
        }
        let ty = self.common_type(&sides)?;
        let values = [self.exactly(&sides[0], ty, guards)?, self.exactly(&sides[1], ty, guards)?];
        let op = match relation {
            Relation::Less => Op::Lt,
            Relation::AtMost => Op::Le,
            Relation::Equal => Op::Eq,
        };
        Ok(self.code.apply(op, &values))
    }

    fn within(&mut self, value: Operand, limit: &Limit) -> Operand {
        let ty = self.code.type_of(value);
        // A strict comparison with a float of the format stays strict, so that it is right for the ideal value too.
        let closed = Limit { is_strict: false, ..limit.clone() }.in_type(ty);
        let is_exact = closed.and_then(crate::constant::exact).as_ref() == Some(&limit.value);
        let Some(end) = closed else { return self.code.truth(false) };
        let end = self.code.literal(Literal::exact(ty, end));
        self.code.apply(
            if limit.is_strict && is_exact { Op::Lt } else { Op::Le },
            &if limit.is_upper { [value, end] } else { [end, value] },
        )
    }

    fn for_all(&mut self, name: &'a str, body: &'a Term, scope: &mut Scope<'a>) -> Result<Operand> {
        if let Some(cases) = scope.cases(name, body) {
            let cases = cases.map(|case| scope.with(name, Binding::Constant(case), |scope| self.holds(body, scope)));
            let cases = cases.collect::<Result<_>>()?;
            return Ok(self.all(cases));
        }
        let [low, high] = limits(name, body)
            .ok_or_else(|| self.error(format!("a quantifier needs limits, as in `0 <= {name} < n ==> ...`")))?;
        // The body has the guard in it, so any values outside the limits pass.
        let (start, last) =
            (self.index(low.0, scope, &mut Guards::new())?, self.index(high.0, scope, &mut Guards::new())?);
        let (counter, result, so_far) =
            (self.code.register(OFFSET), self.code.register(Type::Bool), self.code.truth(true));
        let (head, end) = (self.code.block(), self.code.block());
        self.code.set(counter, start);
        self.code.set(result, so_far);
        self.code.fall_into(head);
        let goes_on = self.code.apply(if high.1 { Op::Lt } else { Op::Le }, &[Operand::Register(counter), last]);
        self.code.unless(goes_on, end);
        let holds = scope.with(name, Binding::Counter(Operand::Register(counter)), |scope| self.holds(body, scope))?;
        let (all, next) = (
            self.all(vec![Operand::Register(result), holds]),
            self.code.apply_with(Op::Add, Operand::Register(counter), 1),
        );
        self.code.set(result, all);
        self.code.set(counter, next);
        self.code.end(Terminator::Jump(head), end);
        Ok(Operand::Register(result))
    }
}
