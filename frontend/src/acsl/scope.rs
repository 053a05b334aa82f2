//! What the names in a clause mean, and the terms that are constant given that.

use fprec_model::program::{BlockId, Operand};
use fprec_model::{Op, Type, Value};
use fprec_numerics::{BigInt, Float, Rational, Rounding, rational};
use rustc_hash::FxHashMap;

use super::{Form, Number, Relation, Term};
use crate::constant;
use crate::ctype::Declaration;
use crate::lower::Place;
use crate::read::Unit;

#[derive(Clone)]
pub struct Scope<'a> {
    pub unit: &'a Unit,
    /// Innermost last.
    pub names: Vec<(&'a str, Binding<'a>)>,
    pub result: Option<Place<'a>>,
    /// What the lvalues under `\old` held before the call, by term and by the values of the quantifiers around it.
    pub old: FxHashMap<(*const Term, Vec<i128>), Old>,
    pub is_old: bool,
    /// Whether a pointer that a call could have set has been compared with something.
    pub(super) needs_pointers: bool,
    /// While those are being read: where to go instead of reading outside an object.
    pub unreadable: Option<BlockId>,
}

#[derive(Clone, Copy)]
pub struct Old {
    pub value: Operand,
    /// A Boolean. A clause may name memory that is there only when its guard holds.
    pub was_read: Operand,
}

#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Place(Place<'a>),
    Constant(i128),
    /// A quantifier's variable, in a loop.
    Counter(Operand),
    /// The entry's parameter with this name, before it has a place.
    Parameter(&'a str),
}

impl<'a> Scope<'a> {
    pub fn new(unit: &'a Unit, names: Vec<(&'a str, Binding<'a>)>) -> Self {
        Self {
            unit,
            names,
            result: None,
            old: FxHashMap::default(),
            is_old: false,
            needs_pointers: false,
            unreadable: None,
        }
    }

    pub fn binding(&self, name: &str) -> Option<Binding<'a>> {
        self.names.iter().rev().find(|bound| bound.0 == name).map(|bound| bound.1)
    }

    pub fn global(&self, name: &str) -> Option<Declaration<'a>> {
        let id = self.unit.by_name.get(name).filter(|_| self.binding(name).is_none())?;
        Some(self.unit.declaration(*id)).filter(|global| !global.is_function())
    }

    /// Runs `work` with one more name.
    pub fn with<T>(&mut self, name: &'a str, binding: Binding<'a>, work: impl FnOnce(&mut Self) -> T) -> T {
        self.names.push((name, binding));
        let result = work(self);
        self.names.pop();
        result
    }

    pub fn old_key(&self, term: &Term) -> (*const Term, Vec<i128>) {
        let constants = self
            .names
            .iter()
            .filter_map(|bound| if let Binding::Constant(value) = bound.1 { Some(value) } else { None });
        (term, constants.collect())
    }

    pub fn integer(&self, term: &Term) -> Option<i128> {
        self.constant(term)?.to_int()
    }

    pub fn truth(&self, term: &Term) -> Option<bool> {
        self.constant(term).map(|number| !number.value.is_zero())
    }

    /// A predicate is 1 or 0.
    pub fn constant(&self, term: &Term) -> Option<Number> {
        let (number, truth) =
            (|index: usize| self.constant(&term.operands[index]), |index: usize| self.truth(&term.operands[index]));
        let holds = match &term.form {
            Form::Number(number) => return Some(number.clone()),
            Form::Name(name) => return self.named(name),
            Form::Arithmetic(op) => {
                return arithmetic(*op, number(0)?, number(term.operands.len() - 1).filter(|_| op.arity() == 2), term);
            }
            Form::Cast(ty) => return cast(number(0)?, *ty),
            Form::Choice => return number(if truth(0)? { 1 } else { 2 }),
            Form::Compare(Relation::Less) => number(0)?.value < number(1)?.value,
            Form::Compare(Relation::AtMost) => number(0)?.value <= number(1)?.value,
            Form::Compare(Relation::Equal) => number(0)?.value == number(1)?.value,
            Form::Not => !truth(0)?,
            Form::And => truth(0)? && truth(1)?,
            Form::Or => truth(0)? || truth(1)?,
            Form::Implies => !truth(0)? || truth(1)?,
            _ => return None,
        };
        Some(Number::integer(holds.into()))
    }

    fn named(&self, name: &str) -> Option<Number> {
        match (self.binding(name), self.global(name)) {
            (Some(Binding::Constant(value)), _) => Some(Number::integer(value)),
            (Some(_), _) => None,
            (None, Some(global)) => {
                let value = constant::machine(self.unit, constant::initialiser(global)?)?;
                Some(Number { value: constant::exact(value)?, is_integer: matches!(value, Value::Int(_)) })
            }
            (None, None) => self.unit.enumerators.get(name).map(|&value| Number::integer(value)),
        }
    }
}

fn truncated(value: &Rational) -> Rational {
    rational::round(value, Rounding::TowardZero).into()
}

fn arithmetic(op: Op, left: Number, right: Option<Number>, term: &Term) -> Option<Number> {
    let Some(right) = right else {
        let negates = op == Op::Neg || left.value < Rational::ZERO;
        return (term.operands.len() == 1)
            .then(|| Number { value: if negates { -left.value } else { left.value }, ..left });
    };
    let is_integer = left.is_integer && right.is_integer;
    let quotient = || (!right.value.is_zero()).then(|| &left.value / &right.value);
    let power = || Some(rational::pow2(right.to_int().filter(|count| is_integer && (0..128).contains(count))? as i32));
    let value = match op {
        Op::Add => &left.value + &right.value,
        Op::Sub => &left.value - &right.value,
        Op::Mul => &left.value * &right.value,
        Op::Div if is_integer => truncated(&quotient()?),
        Op::Div => quotient()?,
        Op::Rem if is_integer => &left.value - truncated(&quotient()?) * &right.value,
        Op::Min => left.value.min(right.value),
        Op::Max => left.value.max(right.value),
        Op::Shl => &left.value * power()?,
        Op::Shr => rational::round(&(&left.value / power()?), Rounding::Down).into(),
        Op::And => BigInt::from(left.to_int()? & right.to_int()?).into(),
        _ => return None,
    };
    Some(Number { value, is_integer })
}

fn cast(number: Number, to: Option<Type>) -> Option<Number> {
    let whole = Number { value: truncated(&number.value), is_integer: true };
    let value = match to {
        Some(Type::Float(format)) => {
            Float::from_rational(format, &number.value, Rounding::NearestEven).to_rational()?
        }
        Some(Type::Int(int)) => return Some(Number::integer(int.wrap(whole.to_int()?))),
        Some(_) => number.value,
        None => return Some(whole),
    };
    Some(Number { value, is_integer: false })
}
