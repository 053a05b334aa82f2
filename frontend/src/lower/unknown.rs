//! Values that come from outside: what a function without a body returns, and what it may overwrite.

use fprec_model::program::{Function, Input, Instruction, Operand, Terminator};
use fprec_model::{IntType, Op, Span, Type, Value};
use rucc_sema::{ExprId, ExprKind};
use rucc_types::IntKind;

use super::{Argument, Lowering};
use crate::builder::{BYTE, OFFSET};
use crate::ctype::CType;
use crate::linker::{Job, Linker};
use crate::parts::{Part, scalar_count};
use crate::{Result, read};

/// An object with more scalars than this is filled by a loop, and its inputs share their names.
const MOST_NAMED: u64 = 4096;

/// An input that takes any value that a part can hold.
pub fn any_value(part: &Part, ty: Type) -> Input {
    let narrowed = match (ty, part.bits) {
        _ if part.ty.is_bool() => Some(IntType::unsigned(1)),
        (Type::Int(int), Some(bits)) => Some(IntType { bits: bits.width as u8, ..int }),
        _ => None,
    };
    Input { name: part.name.clone(), ty, range: narrowed.map(|int| (Value::Int(int.min()), Value::Int(int.max()))) }
}

/// An input that is 0 or 1.
pub fn flag(name: String) -> Input {
    Input { name, ty: BYTE, range: Some((Value::Int(0), Value::Int(1))) }
}

pub fn interference(linker: &mut Linker, span: Span) -> Result<Function> {
    let mut variables = linker.variables.clone();
    // The pointers in a linked global are followed below. Of the others, only the source tells where they lead.
    let codebase = linker.codebase;
    let is_published = |variable| {
        let holders = codebase.escapes().spread(codebase, variable).holders;
        holders.into_iter().any(|holder| codebase.declaration(holder).is_external() && !linker.is_linked(holder))
    };
    variables.retain(|&(variable, _)| {
        !variable.unit.bundled
            && !read::is_standard_object(variable)
            && (variable.is_external() || is_published(variable))
    });
    let unit = &linker.codebase.units[0];
    let mut lowering = Lowering::new(linker, unit, "interference", span, true);
    for (variable, id) in variables {
        let whole = lowering.linker.whole(variable);
        if lowering.clobber(Operand::Global(id), whole, !variable.ty().is_const(), 0)? {
            let globals = "a global that is not `static`, or that one points to";
            lowering.linker.assume(format!("a function without a body may change any number in {globals}"));
        }
    }
    lowering.code.leave(Terminator::Return(None));
    Ok(lowering.finish())
}

impl<'a> Lowering<'a, '_> {
    pub(super) fn call_unknown(
        &mut self,
        name: &str,
        returns: CType<'a>,
        arguments: &[Argument<'a>],
        wanted: bool,
        interferes: bool,
    ) -> Result<Option<Operand>> {
        self.hand_over(arguments);
        let mut effects = Vec::from_iter((!returns.is_void()).then_some("return any value"));
        let arguments: Vec<_> = arguments.iter().map(|argument| self.as_address(argument)).collect();
        for argument in &arguments {
            let writes = argument.ty.pointee().is_some_and(|pointee| !pointee.is_const());
            if self.clobber_argument(name, argument, writes)? {
                effects.push("overwrite the objects that its arguments lead to");
            }
        }
        effects.dedup();
        let effects = if effects.is_empty() { "returns".into() } else { format!("may {}", effects.join(", and ")) };
        self.linker.assume(format!("`{name}` has no body here: it {effects}"));
        if arguments.iter().any(|argument| !argument.ty.is_number()) {
            self.linker.assume("a function without a body stays inside the objects that it is given, keeps no pointer, and calls nothing back");
        }
        if interferes {
            let callee = Operand::Function(self.linker.request(Job::Interference(self.code.span)));
            self.code.emit(Instruction::Call { to: None, callee, arguments: Vec::new() });
        }
        (wanted && !returns.is_void()).then(|| self.unknown_value(name, returns)).transpose()
    }

    /// An argument written `(uintptr_t)buffer` gives the callee that pointer.
    fn as_address(&mut self, argument: &Argument<'a>) -> Argument<'a> {
        match argument.source.map(|source| self.unit.type_of(source)) {
            Some(ty) if ty.pointee().is_some() && argument.ty.is_number() && argument.ty.size() >= ty.size() => {
                Argument { value: self.code.convert(argument.value, Type::Pointer, false), ty, ..*argument }
            }
            _ => *argument,
        }
    }

    /// Reads the numbers that a function without a body is given. A variable that nothing reads is dropped where branches
    /// join, and a jump in it would go unseen.
    pub(super) fn hand_over(&mut self, arguments: &[Argument]) {
        for &Argument { value: from, ty, .. } in arguments {
            if ty.is_number() && matches!(from, Operand::Register(_)) {
                self.code.define(self.code.type_of(from), |to| Instruction::Copy { to, from });
            }
        }
    }

    /// Any value of a type. A pointer is null, or points to one new object.
    pub(super) fn unknown_value(&mut self, name: &str, ty: CType<'a>) -> Result<Operand> {
        let whole = Part::whole(name, ty);
        if ty.is_record() {
            let address = self.temporary(name, ty)?;
            self.code.clear_bytes(address, ty.size().unwrap_or(0));
            self.overwrite(address, whole)?;
            return Ok(address);
        }
        let Some(pointee) = ty.pointee() else { return Ok(self.code.input(any_value(&whole, self.scalar(ty)?))) };
        let object = if pointee.signature().is_some() {
            Operand::Function(self.linker.request(Job::Unknown(pointee, self.code.span)))
        } else {
            self.linker.assume(format!("`{name}` gives a null pointer, or a pointer to one new object"));
            let bytes = self.code.size(pointee.size().unwrap_or(1));
            let object = self.code.define(Type::Pointer, |to| Instruction::Allocate { to, bytes, on_stack: false });
            self.code.clear_bytes(object, pointee.size().unwrap_or(1));
            Part::pointees(name, pointee, 1).try_for_each(|part| self.overwrite(object, part))?;
            object
        };
        let is_null = self.code.input(flag(format!("{name} == NULL")));
        let is_valid = self.code.apply_with(Op::Eq, is_null, 0);
        Ok(self.code.apply(Op::Select, &[is_valid, object, Operand::Null]))
    }

    /// A weak name that nothing defines may have a null address. An input decides that, once for the whole run.
    pub(super) fn null_if_absent(&mut self, lvalue: ExprId, address: Operand) -> Operand {
        let ExprKind::Decl(id) = self.unit.tree[lvalue].kind else { return address };
        let named = self.unit.declaration(id);
        if !self.linker.codebase.may_be_absent(named) {
            return address;
        }
        let (state, decided) = (Operand::Global(self.linker.absence(named.name())), self.code.block());
        let known = self.code.load(BYTE, state, false);
        let is_open = self.code.apply_with(Op::Eq, known, 0);
        self.code.unless(is_open, decided);
        let is_null = self.code.input(flag(format!("{} == NULL", named.name())));
        let choice = self.code.apply_with(Op::Add, is_null, 1);
        self.code.store(state, choice);
        self.code.fall_into(decided);
        let choice = self.code.load(BYTE, state, false);
        let is_present = self.code.apply_with(Op::Eq, choice, 1);
        self.code.apply(Op::Select, &[is_present, address, Operand::Null])
    }

    /// Gives any value to each number in a part. Pointers stay as they are.
    pub(super) fn overwrite(&mut self, object: Operand, whole: Part<'a>) -> Result<()> {
        if scalar_count(whole.ty) <= MOST_NAMED {
            return whole.numbers(MOST_NAMED).into_iter().flatten().try_for_each(|part| {
                let value = self.code.input(any_value(&part, self.scalar(part.ty)?));
                let place = self.inside(object, part.offset, part.ty, part.bits);
                self.write(place, value).map(drop)
            });
        }
        let (start, bytes) = (self.code.offset_by(object, whole.offset), self.code.size(whole.ty.size().unwrap_or(0)));
        let element = whole.ty.array().map_or(self.byte_type(), |array| array.0);
        self.overwrite_elements(&whole.name, start, element, bytes)
    }

    pub(super) fn byte_type(&self) -> CType<'a> {
        self.unit.ctype(self.unit.types.int(IntKind::UChar))
    }

    /// Overwrites whole elements while they fit in `bytes`, and then single bytes.
    pub(super) fn overwrite_elements(
        &mut self,
        name: &str,
        start: Operand,
        element: CType<'a>,
        bytes: Operand,
    ) -> Result<()> {
        let has_tail =
            self.code.known_int(bytes).and_then(|bytes| bytes.checked_rem(element.size()?.into())) != Some(0);
        let elements: Vec<_> = [element].into_iter().chain(has_tail.then(|| self.byte_type())).collect();
        self.each_element(start, &elements, bytes, |this, address, element| {
            this.overwrite(address, Part::whole(format!("{name}[*]"), element))
        })
    }

    /// Visits elements of each type in turn, for as long as they fit in `bytes`.
    pub(super) fn each_element(
        &mut self,
        start: Operand,
        elements: &[CType<'a>],
        bytes: Operand,
        mut visit: impl FnMut(&mut Self, Operand, CType<'a>) -> Result<()>,
    ) -> Result<()> {
        let (done, zero) = (self.code.register(OFFSET), self.code.size(0));
        self.code.set(done, zero);
        for &element in elements {
            let (head, end) = (self.code.block(), self.code.block());
            self.code.fall_into(head);
            let next =
                self.code.apply_with(Op::Add, Operand::Register(done), element.size().unwrap_or(1).max(1).into());
            let fits = self.code.apply(Op::Le, &[next, bytes]);
            self.code.unless(fits, end);
            let address = self.code.offset(start, Operand::Register(done));
            visit(self, address, element)?;
            self.code.set(done, next);
            self.code.end(Terminator::Jump(head), end);
        }
        Ok(())
    }

    /// What a pointer points to, or bytes where that has no size.
    pub(super) fn element_of(&self, pointer: CType<'a>) -> CType<'a> {
        pointer.pointee().filter(|pointee| !pointee.is_void() && pointee.size() > Some(0)).unwrap_or(self.byte_type())
    }

    /// What an argument points to before it is cast, and the source's name for the pointer.
    pub(super) fn pointee_of(&self, argument: &Argument<'a>) -> (CType<'a>, String) {
        let ty = argument.source.map_or(argument.ty, |source| self.unit.type_of(source));
        let pointee = self.element_of(ty);
        (pointee, argument.source.map_or("argument".into(), |source| self.text(source)))
    }

    /// Overwrites `bytes` bytes, as values of the type that they are declared with where it is known.
    pub(super) fn overwrite_bytes(
        &mut self,
        function: Option<&str>,
        argument: &Argument<'a>,
        bytes: Operand,
    ) -> Result<()> {
        let (element, pointer) = self.pointee_of(argument);
        let label = |name: String| function.map_or(name.clone(), |function| format!("{function}({name})"));
        let count = self.code.known_int(bytes).and_then(|bytes| u64::try_from(bytes).ok());
        let lvalue =
            self.designated(argument).filter(|&lvalue| count.is_some() && self.unit.type_of(lvalue).size() == count);
        let elements = count
            .zip(element.size())
            .filter(|&(count, size)| size > 0 && count % size == 0)
            .map(|(count, size)| count / size);
        let parts = match (lvalue, elements) {
            (Some(lvalue), _) => vec![Part::whole(label(self.text(lvalue)), self.unit.type_of(lvalue))],
            (_, Some(length)) if length.saturating_mul(scalar_count(element)) <= MOST_NAMED => {
                Part::pointees(&label(pointer), element, length).collect()
            }
            _ => return self.overwrite_elements(&label(pointer), argument.value, element, bytes),
        };
        // Padding has been written too.
        if element.is_record() || element.scalar() == Some(Type::Float(fprec_numerics::Format::X87)) {
            self.code.clear_bytes(argument.value, count.unwrap_or(0));
        }
        parts.into_iter().try_for_each(|part| self.overwrite(argument.value, part))
    }
}
