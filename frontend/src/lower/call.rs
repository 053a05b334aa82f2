//! Calls. A definition in the source comes first, then the library, and a function that is neither may do anything.

use std::sync::Arc;

use fprec_model::program::{Instruction, Object, Operand, Shape, Terminator};
use fprec_model::{Op, Type};
use rucc_ast::UnaryOp;
use rucc_sema::{Conversion, DeclFlags, Effects, ExprId, ExprKind};

use super::{Lowering, Place, library};
use crate::acsl::ClauseKind;
use crate::ctype::{CType, Declaration, Signature};
use crate::linker::Job;
use crate::parts::Part;
use crate::{Result, read, usage};

#[derive(Clone, Copy)]
pub struct Argument<'a> {
    pub value: Operand,
    pub ty: CType<'a>,
    /// The expression, without conversions between pointers.
    pub source: Option<ExprId>,
}

impl<'a> Argument<'a> {
    pub fn new(value: Operand, ty: CType<'a>) -> Self {
        Self { value, ty, source: None }
    }
}

/// The room that a variadic argument takes.
pub fn cell_size(ty: CType) -> u64 {
    ty.size().unwrap_or(0).next_multiple_of(8)
}

impl<'a> Lowering<'a, '_> {
    pub(super) fn call(
        &mut self,
        expression: ExprId,
        callee: ExprId,
        written: &[ExprId],
        wanted: bool,
    ) -> Result<Option<Operand>> {
        let (unit, ty) = (self.unit, self.unit.type_of(expression));
        let named = usage::called(&unit.tree, callee)
            .map(|id| self.linker.codebase.resolve_uniquely(unit.declaration(id)))
            .transpose()?;
        let result = match named {
            Some(function) if !function.has_body() && self.verifier_test(function.name(), expression, written)? => None,
            Some(function) => {
                let arguments = self.arguments(written)?;
                self.at(expression);
                self.check_float_types(function, &arguments, wanted.then_some(ty))?;
                let result = self.call_declared(function, &arguments, wanted)?;
                self.observe_arguments(&arguments)?;
                let is_float = |value| matches!(self.code.type_of(value), Type::Float(_));
                if wanted && result.is_some_and(|value| is_float(value) != ty.is_float()) {
                    let name = function.name();
                    return Err(self.error(format!(
                        "`{name}` does not return `{}`: its declaration is missing or wrong",
                        ty.spelling()
                    )));
                }
                result
            }
            None => {
                let (pointer, arguments) = (self.value(callee)?, self.arguments(written)?);
                self.at(expression);
                let function = unit.type_of(callee).pointee().unwrap_or(unit.type_of(callee));
                let mut signature = Signature::of_type(function);
                if function.signature().is_some_and(|signature| !signature.prototyped) {
                    signature.parameters = arguments.iter().map(|argument| argument.ty).collect();
                }
                let result = self.emit_call(pointer, &signature, &arguments)?;
                self.observe_arguments(&arguments)?;
                result
            }
        };
        match result {
            _ if !wanted || ty.is_void() => Ok(None),
            Some(value) if ty.is_bool() && self.code.type_of(value) == crate::builder::BYTE => Ok(Some(value)),
            Some(value) => self.convert(value, ty).map(Some),
            None => Ok(Some(self.code.number(self.scalar(ty)?, 0))),
        }
    }

    /// Floats of different types are passed differently, so a call that disagrees with the definition has no meaning.
    fn check_float_types(
        &self,
        function: Declaration<'a>,
        arguments: &[Argument<'a>],
        result: Option<CType<'a>>,
    ) -> Result<()> {
        if !function.has_body() || function.ty().signature().is_none_or(|signature| !signature.prototyped) {
            return Ok(());
        }
        let Signature { parameters, returns, .. } = Signature::of_type(function.ty());
        let passed =
            parameters.into_iter().zip(arguments.iter().map(|argument| argument.ty)).map(|pair| ("take", pair));
        let returned = result.filter(|ty| ty.is_float() && returns.is_float()).map(|ty| ("return", (returns, ty)));
        let differ = |(own, used): (CType, CType)| (own.is_float() || used.is_float()) && own.scalar() != used.scalar();
        passed.chain(returned).find(|it| differ(it.1)).map_or(Ok(()), |(verb, (_, used))| {
            let (name, ty) = (function.name(), used.spelling());
            Err(self.error(format!("`{name}` does not {verb} `{ty}`: its declaration is missing or wrong")))
        })
    }

    fn arguments(&mut self, written: &[ExprId]) -> Result<Vec<Argument<'a>>> {
        let argument = |&expression| {
            Ok(Argument {
                value: self.value(expression)?,
                ty: self.unit.type_of(expression),
                source: Some(self.uncast(expression)),
            })
        };
        written.iter().map(argument).collect()
    }

    /// A callee writes a variable under another name, so it is observed again once the call is over.
    fn observe_arguments(&mut self, arguments: &[Argument<'a>]) -> Result<()> {
        let is_wanted = !self.linker.observed.is_empty();
        for argument in arguments.iter().filter(|it| is_wanted && it.ty.pointee().is_some_and(|to| !to.is_const())) {
            if let Some(lvalue) = self.designated(argument).filter(|&lvalue| self.is_in_variable(lvalue)) {
                self.observe_within(argument.value, Part::whole(self.text(lvalue), self.unit.type_of(lvalue)))?;
            }
        }
        Ok(())
    }

    /// Whether an lvalue is a variable or a member of one, and so is sure to exist after a call.
    fn is_in_variable(&self, lvalue: ExprId) -> bool {
        match self.unit.tree[lvalue].kind {
            ExprKind::Member { base, .. } => self.is_in_variable(base),
            kind => matches!(kind, ExprKind::Decl(_)),
        }
    }

    fn uncast(&self, expression: ExprId) -> ExprId {
        match self.unit.tree[expression].kind {
            ExprKind::Cast(operand) | ExprKind::Convert { kind: Conversion::Pointer, operand }
                if self.unit.type_of(operand).pointee().is_some() =>
            {
                self.uncast(operand)
            }
            _ => expression,
        }
    }

    /// The lvalue that an argument is the address of. For `a` and `&a[0]` that is the whole array.
    pub(super) fn designated(&self, argument: &Argument) -> Option<ExprId> {
        let tree = &self.unit.tree;
        let decayed = |pointer: ExprId| match tree[pointer].kind {
            ExprKind::Convert { kind: Conversion::ArrayDecay, operand } => Some(operand),
            _ => None,
        };
        let ExprKind::Unary { op: UnaryOp::AddrOf, operand } = tree[argument.source?].kind else {
            return decayed(argument.source?);
        };
        match tree[operand].kind {
            ExprKind::Subscript { base, index }
                if crate::constant::evaluate(self.unit, index) == Some(rucc_sema::Const::Int(0)) =>
            {
                decayed(base).or(Some(operand))
            }
            _ => Some(operand),
        }
    }

    pub(super) fn call_declared(
        &mut self,
        function: Declaration<'a>,
        arguments: &[Argument<'a>],
        wanted: bool,
    ) -> Result<Option<Operand>> {
        if library::is_failure(function.name()) {
            self.fail(function.name(), arguments);
            return Ok(None);
        }
        self.check_requires(function, arguments)?;
        if function.has_body() {
            return self.call_defined(function, arguments);
        }
        let wanted = wanted || self.has_clause(function, ClauseKind::Ensures);
        self.with_ensures(function, arguments, |this| this.call_external(function, arguments, wanted))
    }

    /// Calls a function that has a body, without checking its `requires`.
    pub fn call_defined(&mut self, function: Declaration<'a>, arguments: &[Argument<'a>]) -> Result<Option<Operand>> {
        let is_ensured = self.has_clause(function, ClauseKind::Ensures);
        let callee = self.linker.request(if is_ensured { Job::Ensured(function) } else { Job::Body(function) });
        self.emit_call(Operand::Function(callee), &Signature::of(function), arguments)
    }

    pub(super) fn call_and_ensure(
        &mut self,
        function: Declaration<'a>,
        arguments: &[Argument<'a>],
    ) -> Result<Option<Operand>> {
        let body = Operand::Function(self.linker.request(Job::Body(function)));
        self.with_ensures(function, arguments, |this| this.emit_call(body, &Signature::of(function), arguments))
    }

    fn call_external(
        &mut self,
        function: Declaration<'a>,
        arguments: &[Argument<'a>],
        wanted: bool,
    ) -> Result<Option<Operand>> {
        let (node, written) = (function.node(), function.name());
        let name = written.strip_prefix("__builtin_").unwrap_or(written);
        let returns = Signature::of(function).returns;
        if node.alias.is_some() {
            return Err(self.error(format!("`{name}` is an alias, which is not supported")));
        }
        self.linker.external_calls.push((name, self.code.span));
        if name == "__errno_location" {
            self.linker.assume("`errno` may be any value at each use, even just after it is set");
        }
        if let Some(result) = self.library(name, returns, arguments, wanted)? {
            return Ok(result);
        }
        if let Some(model) = self.linker.codebase.model(name)?.filter(|&model| could_be(function, model)) {
            return self.call_defined(model, arguments);
        }
        let is_standard = read::is_standard(name);
        if name != written && !is_standard {
            return Err(self.error(format!("`{written}` is not supported")));
        }
        if node.flags.contains(DeclFlags::NORETURN) {
            self.code.leave(Terminator::Halt);
            return Ok(None);
        }
        self.linker.unknown.insert(name);
        let arguments = if node.effects == Effects::Any { arguments } else { &[] };
        let result =
            self.call_unknown(name, returns, arguments, wanted, node.effects == Effects::Any && !is_standard)?;
        if let ("fgets", [line, size, _]) = (name, arguments) {
            self.assume_terminated(line.value, size.value);
        }
        Ok(result)
    }

    /// A string that ends earlier reads the same whatever its buffer's last byte is.
    fn assume_terminated(&mut self, buffer: Operand, size: Operand) {
        if let (Type::Pointer, Some(size @ 1..)) = (self.code.type_of(buffer), self.code.known_int(size)) {
            let address = self.code.offset_by(buffer, size as u64 - 1);
            let last = self.code.load(crate::builder::BYTE, address, false);
            let condition = self.code.apply_with(Op::Eq, last, 0);
            self.code.emit(Instruction::Assume { condition });
        }
    }

    fn emit_call(
        &mut self,
        callee: Operand,
        signature: &Signature<'a>,
        given: &[Argument<'a>],
    ) -> Result<Option<Operand>> {
        let Some((fixed, extra)) = given.split_at_checked(signature.parameters.len()) else {
            return Err(self.error(format!("this call needs {} arguments", signature.parameters.len())));
        };
        let result =
            if signature.returns.is_record() { Some(self.temporary("return", signature.returns)?) } else { None };
        let mut arguments = Vec::from_iter(result);
        for (argument, &ty) in fixed.iter().zip(&signature.parameters) {
            arguments.push(self.pass(argument, ty)?);
        }
        if signature.variadic {
            arguments.push(self.pack(extra)?);
        }
        let to = match signature.returns {
            ty if ty.is_void() || ty.is_record() => None,
            ty => Some(self.code.register(self.scalar(ty)?)),
        };
        self.code.emit(Instruction::Call { to, callee, arguments });
        Ok(result.or(to.map(Operand::Register)))
    }

    /// Without a prototype, an argument may not have its parameter's type yet.
    fn pass(&mut self, argument: &Argument<'a>, ty: CType<'a>) -> Result<Operand> {
        if argument.ty.is_record() != ty.is_record() || ty.is_record() && argument.ty.size() != ty.size() {
            return Err(self.error(format!(
                "`{}` is passed where `{}` is expected",
                argument.ty.spelling(),
                ty.spelling()
            )));
        }
        if ty.is_record() {
            let copy = self.temporary("argument", ty)?;
            self.write(Place::memory(copy, ty), argument.value)?;
            Ok(copy)
        } else if argument.ty.is_bool() && ty.is_bool() {
            Ok(argument.value)
        } else {
            self.convert(argument.value, ty)
        }
    }

    fn pack(&mut self, arguments: &[Argument<'a>]) -> Result<Operand> {
        if arguments.is_empty() {
            // A wrapper hands on what it was given.
            return Ok(if self.variables.is_empty() { self.variadic_arguments } else { Operand::Null });
        }
        let size = arguments.iter().map(|argument| cell_size(argument.ty)).sum();
        let slot = Operand::Slot(self.code.function.slots.push(Object {
            name: "...".into(),
            size,
            shape: Arc::new(Shape::Bytes),
        }));
        let mut offset = 0;
        for argument in arguments {
            let cell = self.inside(slot, offset, argument.ty, None);
            self.write(cell, argument.value)?;
            offset += cell_size(argument.ty);
        }
        Ok(slot)
    }
}

/// A function that only shares its name with one of the library's, such as `float random(void)`, is not that one.
fn could_be(declared: Declaration, model: Declaration) -> bool {
    let outline = |signature: Signature| {
        (signature.returns.is_float(), signature.parameters.into_iter().map(CType::is_float).collect::<Vec<_>>())
    };
    declared.ty().signature().is_some_and(|signature| !signature.prototyped)
        || outline(Signature::of(declared)) == outline(Signature::of(model))
}
