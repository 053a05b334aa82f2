//! Terms. Their arithmetic is exact: reals for floats, and integers wide enough never to wrap.

use fprec_model::program::{Operand, Terminator};
use fprec_model::{IntType, Op, Type};
use rucc_sema::Classify;

use super::scope::Old;
use super::{Binding, Form, Number, Scope, Term};
use crate::builder::{INT, OFFSET};
use crate::ctype::CType;
use crate::lower::{Location, Lowering, Place};
use crate::{Result, constant};

/// A term's value. A variable keeps its C type until arithmetic is done on it.
#[derive(Clone)]
pub enum Quantity {
    Constant(Number),
    /// An integer's magnitude is at most 2^`bits`.
    Computed {
        value: Operand,
        bits: u32,
    },
}

/// Booleans that must hold for a term to have a value: its floats are finite, and its divisors are not zero.
pub type Guards = Vec<Operand>;

impl<'a> Lowering<'a, '_> {
    fn computed(&self, value: Operand) -> Quantity {
        let bits =
            if let Type::Int(int) = self.code.type_of(value) { u32::from(int.bits) - u32::from(int.signed) } else { 0 };
        Quantity::Computed { value, bits }
    }

    pub(super) fn quantity(&mut self, term: &'a Term, scope: &mut Scope<'a>, guards: &mut Guards) -> Result<Quantity> {
        if let Some(number) = scope.constant(term) {
            return Ok(Quantity::Constant(number));
        }
        self.code.span = term.span;
        let value = match &term.form {
            Form::Null => Operand::Null,
            Form::Name(name) if let Some(Binding::Counter(counter)) = scope.binding(name) => counter,
            Form::Name(_) | Form::Result | Form::Index | Form::Field(_) => self.contents(term, scope, guards)?,
            Form::Old => {
                let was_old = std::mem::replace(&mut scope.is_old, true);
                let value = self.quantity(&term.operands[0], scope, guards);
                scope.is_old = was_old;
                return value;
            }
            Form::Arithmetic(op) => {
                let operands = term
                    .operands
                    .iter()
                    .map(|operand| self.quantity(operand, scope, guards))
                    .collect::<Result<Vec<_>>>()?;
                self.code.span = term.span;
                return self.exact_arithmetic(*op, &operands, guards);
            }
            Form::Cast(ty) => {
                let operand = self.quantity(&term.operands[0], scope, guards)?;
                match (*ty, operand) {
                    (None, operand) if self.integer_bits(&operand).is_some() => return Ok(operand),
                    (Some(Type::Real), operand) => self.exactly(&operand, Type::Real, guards)?,
                    (Some(ty), Quantity::Computed { value, .. }) if self.code.type_of(value) != Type::Pointer => {
                        self.code.convert(value, ty, false)
                    }
                    _ => return Err(self.error("this cast is not supported in ACSL")),
                }
            }
            Form::Choice => return self.either(term, scope, guards),
            Form::Range => return Err(self.error("a range is supported only inside `\\valid`")),
            _ => {
                let holds = self.holds(term, scope)?;
                self.code.convert(holds, INT, false)
            }
        };
        Ok(self.computed(value))
    }

    /// The value of an lvalue.
    pub(super) fn contents(&mut self, term: &'a Term, scope: &mut Scope<'a>, guards: &mut Guards) -> Result<Operand> {
        if scope.is_old {
            let Some(&Old { value, was_read }) = scope.old.get(&scope.old_key(term)) else {
                return Err(self
                    .error("`\\old` is supported only in `ensures`, and not under a quantifier with variable limits"));
            };
            self.code.unmodelled_unless(was_read, "`\\old` of memory that could not be read before the call");
            return Ok(value);
        }
        let place = self.lvalue(term, scope, guards)?;
        match place.location {
            Location::Memory(address) if place.ty.array().is_some() => Ok(address),
            Location::Memory(Operand::Global(_) | Operand::Register(_))
                if place.ty.is_volatile() && self.linker.fresh_volatiles =>
            {
                Err(self.error("ACSL can only bound a `volatile` by constants, in the entry's `requires`"))
            }
            _ => self.scalar(place.ty).and_then(|_| self.read_in(place, scope)),
        }
    }

    fn read_in(&mut self, place: Place<'a>, scope: &Scope<'a>) -> Result<Operand> {
        let access = match place.location {
            Location::Memory(address) => place.ty.size().map(|size| (address, size)),
            Location::Bits(address, _) => Some((address, 1)),
            _ => None,
        };
        if let Some(((address, size), unreadable)) = access.zip(scope.unreadable) {
            let (size, room) = (self.code.size(size), self.code.room(address, false));
            let fits = self.code.apply(Op::Le, &[size, room]);
            self.code.unless(fits, unreadable);
        }
        self.read(place)
    }

    fn lvalue(&mut self, term: &'a Term, scope: &mut Scope<'a>, guards: &mut Guards) -> Result<Place<'a>> {
        self.code.span = term.span;
        match &term.form {
            Form::Result => scope.result.ok_or_else(|| self.error("`\\result` has no value here")),
            Form::Name(name) => match (scope.binding(name), scope.global(name)) {
                (Some(Binding::Place(place)), _) => Ok(place),
                (_, Some(global)) => self.variable(global),
                _ => Err(self.error(format!("no variable `{name}` is visible here"))),
            },
            Form::Field(name) => {
                let record = self.lvalue(&term.operands[0], scope, guards)?;
                match (record.location, record.ty.field(name)) {
                    (Location::Memory(address), Some(field)) => {
                        Ok(self.inside(address, field.offset, field.ty, field.bits))
                    }
                    _ => Err(self.error(format!("`{}` has no member `{name}`", record.ty.spelling()))),
                }
            }
            Form::Index => {
                let (address, element) = self
                    .elements(&term.operands[0], scope, guards)?
                    .map_err(|ty| self.error(format!("`{}` is not an array or a pointer", ty.spelling())))?;
                let index = self.index(&term.operands[1], scope, guards)?;
                Ok(Place::memory(self.advance(address, element, index, false)?, element))
            }
            _ => Err(self.error("expected a variable, or a part of one")),
        }
    }

    /// Where the elements of an array or a pointer start, and their type. Of any other lvalue, it gives the type.
    pub(super) fn elements(
        &mut self,
        term: &'a Term,
        scope: &mut Scope<'a>,
        guards: &mut Guards,
    ) -> Result<std::result::Result<(Operand, CType<'a>), CType<'a>>> {
        let base = self.lvalue(term, scope, guards)?;
        Ok(match (base.location, base.ty.array(), base.ty.pointee()) {
            (Location::Memory(address), Some((element, _)), _) => Ok((address, element)),
            (_, _, Some(element)) => Ok((self.read_in(base, scope)?, element)),
            _ => Err(base.ty),
        })
    }

    pub(super) fn index(&mut self, term: &'a Term, scope: &mut Scope<'a>, guards: &mut Guards) -> Result<Operand> {
        let index = self.quantity(term, scope, guards)?;
        self.integer_bits(&index).ok_or_else(|| self.error("expected an integer"))?;
        self.exactly(&index, OFFSET, guards)
    }

    /// Indices in one type that holds them all, where `index` would wrap them.
    pub(super) fn whole_indices(
        &mut self,
        terms: &'a [Term],
        scope: &mut Scope<'a>,
        guards: &mut Guards,
    ) -> Result<Vec<Operand>> {
        let indices = terms.iter().map(|term| self.quantity(term, scope, guards)).collect::<Result<Vec<_>>>()?;
        let bits = indices.iter().try_fold(0, |most, index| Some(self.integer_bits(index)?.max(most)));
        let ty = self.integer_type(bits.ok_or_else(|| self.error("expected an integer"))?)?;
        indices.iter().map(|index| self.exactly(index, ty, guards)).collect()
    }

    fn integer_bits(&self, quantity: &Quantity) -> Option<u32> {
        match quantity {
            Quantity::Constant(number) => Some(128 - number.to_int()?.unsigned_abs().leading_zeros()),
            Quantity::Computed { value, bits } => matches!(self.code.type_of(*value), Type::Int(_)).then_some(*bits),
        }
    }

    fn integer_type(&self, bits: u32) -> Result<Type> {
        let width = [32, 64, 128].into_iter().find(|&width| bits + 1 < u32::from(width));
        Ok(Type::Int(IntType::signed(width.ok_or_else(|| self.error("this integer may need more than 128 bits"))?)))
    }

    /// The narrowest type that holds all of these exactly.
    pub(super) fn common_type(&self, quantities: &[Quantity]) -> Result<Type> {
        let types = quantities.iter().map(|quantity| match quantity {
            Quantity::Computed { value, .. } => Some(self.code.type_of(*value)),
            Quantity::Constant(_) => None,
        });
        let shared = types.reduce(|first, second| match (first?, second?) {
            (Type::Float(first), Type::Float(second)) if first.holds(second) || second.holds(first) => {
                Some(Type::Float(first.max(second)))
            }
            (first, second) => (first == second).then_some(first),
        });
        match (
            shared.flatten(),
            quantities.iter().try_fold(0, |most, quantity| Some(self.integer_bits(quantity)?.max(most))),
        ) {
            (Some(shared), _) => Ok(shared),
            (None, Some(bits)) => self.integer_type(bits),
            (None, None) => Ok(Type::Real),
        }
    }

    /// Converts to a type that holds the value.
    pub(super) fn exactly(&mut self, quantity: &Quantity, ty: Type, guards: &mut Guards) -> Result<Operand> {
        match *quantity {
            Quantity::Constant(ref number) => match number.to_int() {
                Some(value) if ty != Type::Real => Ok(self.code.number(ty, value)),
                _ => Ok(self.code.literal(constant::real(&number.value))),
            },
            Quantity::Computed { value, .. } => match (self.code.type_of(value), ty) {
                (from, to) if (from == Type::Pointer) != (to == Type::Pointer) => {
                    Err(self.error("arithmetic on pointers is not supported in ACSL"))
                }
                (Type::Float(_), Type::Real) => {
                    guards.push(self.classification(Classify::Finite, value, value));
                    Ok(self.code.convert(value, ty, false))
                }
                _ => Ok(self.code.convert(value, ty, false)),
            },
        }
    }

    fn exact_arithmetic(&mut self, op: Op, operands: &[Quantity], guards: &mut Guards) -> Result<Quantity> {
        if let (Op::Neg | Op::Abs, &[Quantity::Computed { value, .. }]) = (op, operands)
            && let Type::Float(_) = self.code.type_of(value)
        {
            return Ok(Quantity::Computed { value: self.code.apply(op, &[value]), bits: 0 });
        }
        let sizes: Option<Vec<_>> = operands.iter().map(|operand| self.integer_bits(operand)).collect();
        let count = if let Some(Quantity::Constant(count)) = operands.last() {
            count.to_int().filter(|count| (0..64).contains(count))
        } else {
            None
        };
        let bits = match (op, sizes.as_deref(), count) {
            (Op::Rem | Op::And | Op::Shl | Op::Shr, None, _) => return Err(self.error("this operator needs integers")),
            (Op::Shl | Op::Shr, _, None) => return Err(self.error("a shift in ACSL needs a constant count below 64")),
            (Op::Shl, Some(&[left, _]), Some(count)) => left + count as u32 + 7,
            // The type must be wider than the count.
            (Op::Shr, Some(&[left, _]), Some(count)) => left.max(count as u32),
            (Op::Mul, Some(&[left, right]), _) => left + right,
            (_, sizes, _) => sizes.into_iter().flatten().fold(0, |most, &bits| most.max(bits + 1)),
        };
        let ty = if sizes.is_some() { self.integer_type(bits)? } else { Type::Real };
        let mut values =
            operands.iter().map(|operand| self.exactly(operand, ty, guards)).collect::<Result<Vec<_>>>()?;
        if matches!(op, Op::Div | Op::Rem)
            && !matches!(&operands[1], Quantity::Constant(divisor) if !divisor.value.is_zero())
        {
            let (is_defined, one) = (self.code.convert(values[1], Type::Bool, false), self.code.number(ty, 1));
            guards.push(is_defined);
            values[1] = self.code.apply(Op::Select, &[is_defined, values[1], one]);
        }
        let value = match op {
            Op::Abs | Op::Min | Op::Max if ty != Type::Real => {
                let other = if op == Op::Abs { self.code.apply(Op::Neg, &values) } else { values[1] };
                let is_less = self.code.apply(Op::Lt, &[values[0], other]);
                let [then, otherwise] = if op == Op::Min { [values[0], other] } else { [other, values[0]] };
                self.code.apply(Op::Select, &[is_less, then, otherwise])
            }
            _ => self.code.apply(op, &values),
        };
        Ok(Quantity::Computed { value, bits })
    }

    /// `c ? a : b`. Each arm is evaluated only where it is chosen, and converted once both types are known.
    fn either(&mut self, term: &'a Term, scope: &mut Scope<'a>, guards: &mut Guards) -> Result<Quantity> {
        let condition = self.holds(&term.operands[0], scope)?;
        let (mut blocks, end) = ([self.code.block(), self.code.block()], self.code.block());
        self.code.branch(condition, blocks[0], blocks[1]);
        let (mut arms, mut own_guards) = (Vec::new(), [Guards::new(), Guards::new()]);
        for index in 0..2 {
            self.code.current = blocks[index];
            arms.push(self.quantity(&term.operands[index + 1], scope, &mut own_guards[index])?);
            blocks[index] = self.code.current;
        }
        let ty = self.common_type(&arms)?;
        let (result, is_defined) = (self.code.register(ty), self.code.register(Type::Bool));
        for ((block, arm), mut own_guards) in blocks.into_iter().zip(&arms).zip(own_guards) {
            self.code.current = block;
            let value = self.exactly(arm, ty, &mut own_guards)?;
            let all = self.all(own_guards);
            self.code.set(result, value);
            self.code.set(is_defined, all);
            self.code.end(Terminator::Jump(end), end);
        }
        guards.push(Operand::Register(is_defined));
        let bits = arms.iter().filter_map(|arm| self.integer_bits(arm)).fold(0, u32::max);
        Ok(Quantity::Computed { value: Operand::Register(result), bits })
    }

    pub(super) fn all(&mut self, conditions: Guards) -> Operand {
        let all = conditions.into_iter().reduce(|left, right| self.code.apply(Op::And, &[left, right]));
        all.unwrap_or_else(|| self.code.truth(true))
    }
}
