//! Lvalues: where they are, and how they are read and written.

use fprec_model::program::{Operand, Register};
use fprec_model::{IntType, Kind, Op, Type};
use rucc_ast::UnaryOp;
use rucc_sema::{Conversion, ExprId, ExprKind};
use rucc_types::{ArrayLen, TypeKind};

use super::{Lowering, any_value};
use crate::builder::{BYTE, OFFSET};
use crate::ctype::{Bits, CType, Declaration};
use crate::parts::{Part, has_volatile};
use crate::{Result, flow, usage};

#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub location: Location,
    pub ty: CType<'a>,
    /// The expression that names it, if each read gives a new input.
    fresh: Option<ExprId>,
}

#[derive(Clone, Copy)]
pub enum Location {
    Register(Register),
    Memory(Operand),
    Bits(Operand, Bits),
    /// A value that cannot be assigned.
    Value(Operand),
    /// A hardware register. What is written to it is gone.
    Device(Option<Bits>),
}

impl<'a> Place<'a> {
    pub fn new(location: Location, ty: CType<'a>) -> Self {
        Self { location, ty, fresh: None }
    }

    pub fn memory(address: Operand, ty: CType<'a>) -> Self {
        Self::new(Location::Memory(address), ty)
    }

    pub fn holding(value: Operand, ty: CType<'a>) -> Self {
        Self::new(if ty.is_record() { Location::Memory(value) } else { Location::Value(value) }, ty)
    }

    fn bits(self) -> Option<Bits> {
        match self.location {
            Location::Bits(_, bits) | Location::Device(Some(bits)) => Some(bits),
            _ => None,
        }
    }
}

/// What an lvalue is a part of.
enum Origin<'a> {
    Variable(Declaration<'a>),
    Device,
    Pointer,
    Temporary,
}

impl<'a> Lowering<'a, '_> {
    pub fn variable(&mut self, variable: Declaration<'a>) -> Result<Place<'a>> {
        let location = if variable.is_function() {
            Location::Memory(Operand::Function(self.linker.function_address(variable)?))
        } else if variable.is_automatic() {
            *self.variables.get(&variable.id).ok_or_else(|| self.error("this variable cannot be used here"))?
        } else {
            Location::Memory(Operand::Global(self.linker.variable(variable)?))
        };
        Ok(Place::new(location, variable.ty()))
    }

    /// An lvalue that is about to be read or written.
    pub(super) fn place(&mut self, expression: ExprId) -> Result<Place<'a>> {
        let ty = self.unit.type_of(expression);
        let (is_fresh, is_device) = match self.origin(expression) {
            Origin::Device => (true, true),
            _ if !has_volatile(ty) || !self.linker.fresh_volatiles => (false, false),
            Origin::Variable(variable) if variable.is_automatic() => (false, false),
            Origin::Variable(variable) if variable.ty().is_volatile() || variable.ty().scalar().is_none() => {
                (true, false)
            }
            Origin::Variable(variable) => {
                let name = variable.name();
                self.linker
                    .assume(format!("`{name}` is not declared `volatile`, so it keeps its value when read as one"));
                (false, false)
            }
            Origin::Pointer => (self.linker.fresh_through_pointers, false),
            Origin::Temporary => (false, false),
        };
        let place = if is_device { self.device(expression)? } else { self.locate(expression, false)? };
        let is_kept = !is_device && is_fresh && ty.pointee().is_some();
        if is_kept {
            self.linker
                .assume(format!("`{}` is `volatile`, but as a pointer it keeps its value", self.text(expression)));
        }
        Ok(Place { fresh: ((is_device || is_fresh) && !is_kept).then_some(expression), ..place })
    }

    /// For a pointer that is converted to one without `volatile`, as for `memcpy`. What it will read is drawn now.
    pub(super) fn drop_volatile(&mut self, pointer: ExprId) -> Result<()> {
        let text = self.text(pointer);
        match self.pointer_origin(pointer) {
            _ if !self.linker.fresh_volatiles => {}
            Origin::Variable(variable) if !variable.is_automatic() && !variable.ty().is_const() => {
                let name = variable.name();
                self.linker.assume(format!("`{name}` may have any value each time that its `volatile` is cast away"));
                let object = Operand::Global(self.linker.variable(variable)?);
                self.overwrite_volatiles(object, Part::whole(name, variable.ty()))?;
            }
            Origin::Pointer if self.linker.fresh_through_pointers => {
                self.linker.assume(format!("with its `volatile` cast away, `{text}` leads to the values last stored"));
            }
            _ => {}
        }
        Ok(())
    }

    fn overwrite_volatiles(&mut self, object: Operand, whole: Part<'a>) -> Result<()> {
        whole.volatiles().into_iter().try_for_each(|part| self.overwrite(object, part))
    }

    fn origin(&self, expression: ExprId) -> Origin<'a> {
        let (tree, ty) = (&self.unit.tree, self.unit.type_of(expression));
        match tree[expression].kind {
            ExprKind::Decl(id) => Origin::Variable(self.unit.declaration(id)),
            ExprKind::Member { base, .. } => self.origin(base),
            ExprKind::Subscript { base, .. } | ExprKind::Unary { op: UnaryOp::Deref, operand: base } => {
                self.pointer_origin(base)
            }
            _ if ty.pointee().is_some() => Origin::Pointer,
            _ => Origin::Temporary,
        }
    }

    fn pointer_origin(&self, pointer: ExprId) -> Origin<'a> {
        match self.unit.tree[pointer].kind {
            _ if usage::is_device_address(&self.unit.tree, &self.unit.types, pointer) => Origin::Device,
            ExprKind::Convert { kind: Conversion::ArrayDecay, operand }
            | ExprKind::Unary { op: UnaryOp::AddrOf, operand } => self.origin(operand),
            ExprKind::Cast(operand) | ExprKind::Convert { kind: Conversion::Pointer, operand } => {
                self.pointer_origin(operand)
            }
            _ => Origin::Pointer,
        }
    }

    /// Evaluates a device's lvalue only for its side effects: there is no object at its address.
    fn device(&mut self, expression: ExprId) -> Result<Place<'a>> {
        let mut bits = None;
        match self.unit.tree[expression].kind {
            ExprKind::Member { base, field } => {
                bits = self.unit.type_of(base).fields().nth(field as usize).and_then(|field| field.bits);
                self.device(base)?;
            }
            ExprKind::Subscript { base, index } => {
                self.device(base)?;
                self.discard(index)?;
            }
            ExprKind::Unary { op: UnaryOp::Deref, operand }
            | ExprKind::Convert { kind: Conversion::ArrayDecay | Conversion::Pointer, operand }
            | ExprKind::Cast(operand) => drop(self.device(operand)?),
            _ => self.discard(expression)?,
        }
        Ok(Place::new(Location::Device(bits), self.unit.type_of(expression)))
    }

    /// Without an access, the element just past an array's end may be named.
    fn locate(&mut self, expression: ExprId, address_only: bool) -> Result<Place<'a>> {
        let (unit, ty) = (self.unit, self.unit.type_of(expression));
        let address = match unit.tree[expression].kind {
            ExprKind::Decl(id) => {
                self.at(expression);
                return self.variable(unit.declaration(id));
            }
            ExprKind::Member { base, field } => {
                let record = unit.type_of(base);
                let address = self.address(base, address_only)?;
                self.at(expression);
                let is_plain = matches!(record.kind(), TypeKind::Record(id) if !unit.types.record_info(id).reverse)
                    && record.size().is_some();
                let field = record.fields().nth(field as usize).filter(|_| is_plain);
                let field = field
                    .ok_or_else(|| self.error(format!("the layout of `{}` is not supported", record.spelling())))?;
                return Ok(self.inside(address, field.offset, ty, field.bits));
            }
            ExprKind::Subscript { base, index } => {
                let (pointer, position) = (self.value(base)?, self.value(index)?);
                self.at(expression);
                self.check_subscript(base, position, address_only);
                self.advance(pointer, ty, position, false)?
            }
            ExprKind::Unary { op: UnaryOp::Deref, operand } => self.value(operand)?,
            ExprKind::Str(id) => Operand::Global(self.linker.string(unit, id)),
            ExprKind::CompoundLiteral(id) => {
                let literal = unit.declaration(id);
                if literal.is_automatic() {
                    self.declare_automatic(literal, true)?;
                }
                return self.variable(literal);
            }
            _ if ty.is_record() => self.value(expression)?,
            _ => return Err(self.unsupported(expression)),
        };
        Ok(Place::memory(address, ty))
    }

    pub fn inside(&mut self, object: Operand, offset: u64, ty: CType<'a>, bits: Option<Bits>) -> Place<'a> {
        let address = self.code.offset_by(object, offset);
        Place::new(bits.map_or(Location::Memory(address), |bits| Location::Bits(address, bits)), ty)
    }

    pub(super) fn address(&mut self, lvalue: ExprId, address_only: bool) -> Result<Operand> {
        match self.locate(lvalue, address_only)?.location {
            Location::Memory(address) => Ok(address),
            _ => Err(self.unsupported(lvalue)),
        }
    }

    /// The bounds of an object do not show an overrun from one of its arrays into the next.
    fn check_subscript(&mut self, base: ExprId, index: Operand, address_only: bool) {
        let tree = &self.unit.tree;
        let ExprKind::Convert { kind: Conversion::ArrayDecay, operand: array } = tree[base].kind else { return };
        let Some((_, ArrayLen::Fixed(length))) = self.unit.type_of(array).array() else { return };
        let is_bounded = match tree[array].kind {
            // A last member of length 0 or 1 is the old way to write a flexible array.
            ExprKind::Member { base, field } => {
                length > 1 || self.unit.type_of(base).fields().nth(field as usize + 1).is_some()
            }
            ExprKind::Subscript { .. } | ExprKind::Unary { .. } => true,
            _ => false,
        };
        let end = i128::from(length) + i128::from(address_only);
        if is_bounded && !self.code.known_int(index).is_some_and(|index| (0..end).contains(&index)) {
            let (index, zero) = (self.code.convert(index, OFFSET, false), self.code.size(0));
            let sides = [self.code.apply(Op::Le, &[zero, index]), self.code.apply_with(Op::Lt, index, end)];
            let inside = self.code.apply(Op::And, &sides);
            let message = format!("the index is outside `{}`, which has {length} elements", self.text(array));
            self.code.check(Kind::Memory, inside, &message);
        }
    }

    /// `pointer` plus or minus `count` elements.
    pub fn advance(
        &mut self,
        pointer: Operand,
        element: CType<'a>,
        count: Operand,
        backwards: bool,
    ) -> Result<Operand> {
        let (count, stride) = (self.code.convert(count, OFFSET, false), self.size_of(element)?);
        let bytes = match self.code.known_int(stride) {
            Some(stride) => self.code.apply_with(Op::Mul, count, stride),
            None => self.code.apply(Op::Mul, &[count, stride]),
        };
        let bytes = if backwards { self.code.apply(Op::Neg, &[bytes]) } else { bytes };
        Ok(self.code.offset(pointer, bytes))
    }

    pub(super) fn size_of(&mut self, ty: CType<'a>) -> Result<Operand> {
        let (element, length) = match (ty.size(), ty.array()) {
            (Some(size), _) => return Ok(self.code.size(size)),
            _ if ty.is_void() => return Ok(self.code.size(1)),
            (_, Some((element, ArrayLen::Fixed(length)))) => (element, self.code.size(length)),
            (_, Some((element, ArrayLen::Variable(id)))) if std::ptr::eq(ty.unit, self.unit) => {
                (element, self.value(self.unit.tree.vla_size(id))?)
            }
            _ => return Err(self.error(format!("the size of `{}` is not known", ty.spelling()))),
        };
        let factors = [self.code.convert(length, OFFSET, false), self.size_of(element)?];
        Ok(self.code.apply(Op::Mul, &factors))
    }

    fn access(&mut self, register: Register, writes: bool) {
        self.accesses.push(flow::Access { register, block: self.code.current, writes });
    }

    fn stored(&self, ty: CType) -> Result<Type> {
        match ty.kind() {
            TypeKind::BitInt { .. } => Err(self.error(format!("a `{}` in memory is not supported", ty.spelling()))),
            _ => self.scalar(ty),
        }
    }

    pub fn read(&mut self, place: Place<'a>) -> Result<Operand> {
        if let Some(expression) = place.fresh {
            let name = self.text(expression);
            if let (Location::Memory(address), false) = (place.location, place.ty.is_volatile()) {
                self.linker
                    .assume(format!("the `volatile` members of `{name}` may have any value each time it is read"));
                let copy = self.temporary(&name, place.ty)?;
                self.write(Place::memory(copy, place.ty), address)?;
                return self.overwrite_volatiles(copy, Part::whole(name, place.ty)).map(|()| copy);
            }
            self.linker.assume(format!("`{name}` may have any value each time it is read"));
            return match place.ty.is_number() {
                true => Ok(self.code.input(any_value(
                    &Part { bits: place.bits(), ..Part::whole(name, place.ty) },
                    self.scalar(place.ty)?,
                ))),
                false => self.unknown_value(&name, place.ty),
            };
        }
        Ok(match place.location {
            Location::Register(register) => {
                self.access(register, false);
                Operand::Register(register)
            }
            Location::Memory(address) if place.ty.is_record() => address,
            Location::Memory(address) => self.code.load(self.stored(place.ty)?, address, true),
            Location::Bits(address, bits) => {
                let bytes = self.gather(address, bits, true);
                let field = self.code.apply_with(Op::Shr, bytes, bits.shift.into());
                self.truncate(field, bits, place.ty)?
            }
            Location::Value(value) => value,
            Location::Device(_) => return Err(self.error("a hardware register cannot be read here")),
        })
    }

    /// Gives the value that the place now has.
    pub fn write(&mut self, place: Place<'a>, value: Operand) -> Result<Operand> {
        match place.location {
            Location::Register(register) => {
                self.access(register, true);
                self.code.set(register, value);
            }
            Location::Memory(address) if place.ty.is_record() => {
                self.code.copy_bytes(address, value, place.ty.size().unwrap_or(0))
            }
            Location::Memory(address) => self.stored(place.ty).map(|_| self.code.store(address, value))?,
            Location::Bits(address, bits) => self.scatter(address, bits, value),
            Location::Value(_) | Location::Device(_) => {}
        }
        place.bits().map_or(Ok(value), |bits| self.truncate(value, bits, place.ty))
    }

    /// The bytes that a bit-field touches, as one integer. Its neighbours' bytes are left alone.
    fn gather(&mut self, address: Operand, bits: Bits, checked: bool) -> Operand {
        let ty = container(bits);
        let mut whole = None;
        for index in 0..(bits.shift + bits.width).div_ceil(8) {
            let address = self.code.offset_by(address, index.into());
            let byte = self.code.load(BYTE, address, checked);
            let byte = self.code.convert(byte, ty, false);
            let placed = self.code.apply_with(Op::Shl, byte, (8 * index).into());
            whole = Some(whole.map_or(placed, |whole| self.code.apply(Op::Or, &[whole, placed])));
        }
        whole.unwrap_or_else(|| self.code.number(ty, 0))
    }

    fn scatter(&mut self, address: Operand, bits: Bits, value: Operand) {
        let mask = mask(bits.width) << bits.shift;
        let (old, new) = (self.gather(address, bits, false), self.code.convert(value, container(bits), false));
        let new = self.code.apply_with(Op::Shl, new, bits.shift.into());
        let halves = [self.code.apply_with(Op::And, old, !mask), self.code.apply_with(Op::And, new, mask)];
        let whole = self.code.apply(Op::Or, &halves);
        for index in 0..(bits.shift + bits.width).div_ceil(8) {
            let byte = self.code.apply_with(Op::Shr, whole, (8 * index).into());
            let (address, byte) = (self.code.offset_by(address, index.into()), self.code.convert(byte, BYTE, false));
            self.code.store(address, byte);
        }
    }

    /// The low bits of `value`, extended as the bit-field's type says.
    fn truncate(&mut self, value: Operand, bits: Bits, ty: CType) -> Result<Operand> {
        let ty = self.scalar(ty)?;
        let value = self.code.convert(value, ty, false);
        Ok(match ty {
            Type::Int(IntType { bits: size, signed: true }) => {
                let spare = i128::from(size) - i128::from(bits.width);
                let raised = self.code.apply_with(Op::Shl, value, spare);
                self.code.apply_with(Op::Shr, raised, spare)
            }
            _ => self.code.apply_with(Op::And, value, mask(bits.width)),
        })
    }
}

fn mask(width: u32) -> i128 {
    (u128::MAX >> (128 - width)) as i128
}

fn container(bits: Bits) -> Type {
    Type::Int(match bits.shift + bits.width {
        ..=32 => IntType::unsigned(32),
        33..=64 => IntType::unsigned(64),
        _ => IntType::signed(128),
    })
}
