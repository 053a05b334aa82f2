//! From the typed tree of one function to its control-flow graph.
//!
//! A scalar value is an operand of its C type, and a struct or union is the address of its bytes. Tests give Booleans
//! until a number is needed.

mod builtin;
mod call;
mod clobber;
mod expression;
mod library;
mod place;
mod statement;
mod unknown;

pub use call::Argument;
use fprec_model::program::*;
use fprec_model::system::is_named;
use fprec_model::{Span, Type};
pub use library::{is_assertion, is_assumption, is_failure, is_nondet};
pub use place::{Location, Place};
use rucc_sema::{DeclId, ExprId};
use rustc_hash::{FxHashMap, FxHashSet};
use statement::Jumps;
pub use unknown::{any_value, flag};

use crate::builder::Builder;
use crate::ctype::{CType, Declaration, Signature};
use crate::linker::{Job, Linker};
use crate::parts::Part;
use crate::read::Unit;
use crate::{Error, Result, flow};

/// A returned struct with more scalars than this is not observed.
pub const MOST_RETURNED: u64 = 32;
const MOST_OBSERVED: u64 = 4096;

pub struct Lowering<'a, 'l> {
    pub linker: &'l mut Linker<'a>,
    pub unit: &'a Unit,
    pub code: Builder,
    variables: FxHashMap<DeclId, Location>,
    /// The variables that are visible, innermost last.
    scope: Vec<DeclId>,
    /// Scalars that may be read before they are assigned, and so must live in memory.
    in_memory: FxHashSet<DeclId>,
    accesses: Vec<flow::Access>,
    /// Expressions that the tree uses again after their one evaluation, such as the length of an array.
    evaluated: FxHashMap<ExprId, Operand>,
    jumps: Jumps,
    returns: CType<'a>,
    /// Where a struct is returned to.
    result: Operand,
    variadic_arguments: Operand,
}

pub fn function<'a>(linker: &mut Linker<'a>, job: Job<'a>) -> Result<Function> {
    let (name, span, signature) = match job {
        Job::Body(function) => return body(linker, function),
        Job::Ensured(function) | Job::Thunk(function) => (function.name(), function.span(), Signature::of(function)),
        Job::Unknown(ty, span) => ("callback", span, Signature::of_type(ty)),
        Job::Interference(span) => return unknown::interference(linker, span),
    };
    let bundled = !matches!(job, Job::Ensured(_));
    let mut lowering = Lowering::new(linker, signature.returns.unit, name, span, bundled);
    let arguments = lowering.receive(&signature)?;
    let result = match job {
        Job::Ensured(function) => lowering.call_and_ensure(function, &arguments)?,
        Job::Thunk(function) => lowering.call_declared(function, &arguments, true)?,
        _ => lowering.call_unknown(name, signature.returns, &arguments, true, true)?,
    };
    lowering.hand_back(result)?;
    Ok(lowering.finish())
}

fn body<'a>(linker: &mut Linker<'a>, function: Declaration<'a>) -> Result<Function> {
    let mut in_memory = FxHashSet::default();
    loop {
        let mut lowering =
            Lowering::new(linker, function.unit, function.name(), function.span(), function.unit.bundled);
        lowering.in_memory = in_memory;
        lowering.define(function)?;
        if lowering.jumps.are_unstructured {
            flow::make_reducible(&mut lowering.code);
        }
        let unset = lowering.possibly_unset();
        if unset.is_empty() {
            return Ok(lowering.finish());
        }
        in_memory = lowering.in_memory;
        in_memory.extend(unset);
    }
}

impl<'a, 'l> Lowering<'a, 'l> {
    pub fn new(linker: &'l mut Linker<'a>, unit: &'a Unit, name: &str, span: Span, bundled: bool) -> Self {
        Self {
            linker,
            unit,
            code: Builder::new(name, span, bundled),
            variables: FxHashMap::default(),
            scope: Vec::new(),
            in_memory: FxHashSet::default(),
            accesses: Vec::new(),
            evaluated: FxHashMap::default(),
            jumps: Jumps::default(),
            returns: unit.ctype(unit.types.void()),
            result: Operand::Null,
            variadic_arguments: Operand::Null,
        }
    }

    pub fn finish(mut self) -> Function {
        flow::prune(&mut self.code.function);
        self.code.function
    }

    /// An error at what is being lowered.
    pub fn error(&self, message: impl Into<String>) -> Error {
        self.linker.error(self.code.span, message)
    }

    pub fn scalar(&self, ty: CType) -> Result<Type> {
        ty.scalar().ok_or_else(|| self.error(format!("the type `{}` is not supported here", ty.spelling())))
    }

    /// The type of the operand that stands for a value.
    fn passed_as(&self, ty: CType) -> Result<Type> {
        if ty.is_record() { Ok(Type::Pointer) } else { self.scalar(ty) }
    }

    pub fn temporary(&mut self, name: &str, ty: CType) -> Result<Operand> {
        let object = self.linker.object(name, ty, self.code.span)?;
        Ok(Operand::Slot(self.code.function.slots.push(object)))
    }

    fn at(&mut self, expression: ExprId) {
        self.code.span = self.unit.span(expression);
    }

    fn text(&self, expression: ExprId) -> String {
        self.unit.tokens.text(self.unit.tree.expr_span(expression), &self.linker.sources)
    }

    fn parameter(&mut self, ty: Type) -> Operand {
        let register = self.code.register(ty);
        self.code.function.parameters.push(register);
        Operand::Register(register)
    }

    /// Declares the parameters, the hidden ones too.
    fn receive(&mut self, signature: &Signature<'a>) -> Result<Vec<Argument<'a>>> {
        self.returns = signature.returns;
        if self.returns.is_record() {
            self.result = self.parameter(Type::Pointer);
        } else if !self.returns.is_void() {
            self.code.function.returns = Some(self.scalar(self.returns)?);
        }
        let mut arguments = Vec::new();
        for &ty in &signature.parameters {
            arguments.push(Argument::new(self.parameter(self.passed_as(ty)?), ty));
        }
        if signature.variadic {
            self.variadic_arguments = self.parameter(Type::Pointer);
        }
        Ok(arguments)
    }

    fn define(&mut self, function: Declaration<'a>) -> Result<()> {
        let arguments = self.receive(&Signature::of(function))?;
        for (parameter, argument) in function.parameters().zip(arguments) {
            self.code.span = parameter.span();
            let location = match argument.value {
                address if argument.ty.is_record() => Location::Memory(address),
                Operand::Register(register) if !self.unit.usage.addressed.contains(&parameter.id) => {
                    Location::Register(register)
                }
                value => {
                    let address = self.temporary(parameter.name(), argument.ty)?;
                    self.code.store(address, value);
                    Location::Memory(address)
                }
            };
            self.variables.insert(parameter.id, location);
            self.scope.push(parameter.id);
            self.evaluate_lengths(argument.ty)?;
        }
        if let Some(body) = function.node().body {
            self.lower_body(body)?;
        }
        let zero = self.code.function.returns.filter(|_| function.name() == "main").map(|ty| self.code.number(ty, 0));
        self.hand_back(zero)
    }

    /// Returns. A function that should give a value and does not gives any.
    fn hand_back(&mut self, value: Option<Operand>) -> Result<()> {
        let value = match (self.code.function.returns, value) {
            (Some(ty), Some(value)) => Some(self.code.convert(value, ty, true)),
            (Some(Type::Pointer), None) => Some(Operand::Null),
            (Some(ty), None) => Some(self.code.input(Input::uninitialised(ty))),
            (None, Some(from)) if self.returns.is_record() => {
                self.write(Place::memory(self.result, self.returns), from)?;
                None
            }
            (None, _) => None,
        };
        self.code.leave(Terminator::Return(value));
        Ok(())
    }

    /// Observes a function's result: a number, or those in a small struct.
    pub fn observe_result(&mut self, role: Role, value: Operand, ty: CType<'a>) -> Result<()> {
        if !ty.is_record() {
            self.code.observe(role, "return", value);
            return Ok(());
        }
        let parts = Part::whole("return", ty).numbers(MOST_RETURNED).unwrap_or_default();
        parts.iter().try_for_each(|part| self.observe_part(role, value, part))
    }

    /// A part that was never set reads as zero, and is no fault.
    pub fn observe_part(&mut self, role: Role, object: Operand, part: &Part<'a>) -> Result<()> {
        if part.bits.is_none() && part.ty.is_number() && !self.code.function.bundled {
            let address = self.code.offset_by(object, part.offset);
            let value = self.code.load(self.scalar(part.ty)?, address, false);
            self.code.observe(role, &part.name, value);
        }
        Ok(())
    }

    /// Observes those numbers in an object that the user asked for, after something has written it as a whole.
    fn observe_within(&mut self, object: Operand, whole: Part<'a>) -> Result<()> {
        let patterns = self.linker.observed;
        let parts = if patterns.is_empty() { None } else { whole.numbers(MOST_OBSERVED) };
        let mut wanted = parts.into_iter().flatten().filter(|part| patterns.iter().any(|it| is_named(&part.name, it)));
        wanted.try_for_each(|part| self.observe_part(Role::Assigned, object, &part))
    }

    fn possibly_unset(&mut self) -> Vec<DeclId> {
        // Without a jump past it, a declaration's initialiser always runs before the variable is read.
        let is_suspect = |id: DeclId| {
            self.jumps.are_unstructured || self.unit.tree[id].init.is_none() || self.jumps.self_read.contains(&id)
        };
        let registers = self.variables.iter().filter_map(|(&id, location)| match *location {
            Location::Register(register) if is_suspect(id) && !self.code.function.parameters.contains(&register) => {
                Some((register, id))
            }
            _ => None,
        });
        let suspects: FxHashMap<_, _> = registers.collect();
        self.accesses.retain(|access| suspects.contains_key(&access.register));
        flow::read_before_written(&self.code.function, &self.accesses)
            .iter()
            .map(|register| suspects[register])
            .collect()
    }

    /// The local variable that a name means at this point.
    pub fn visible(&mut self, name: &str) -> Result<Option<Place<'a>>> {
        let found =
            self.scope.iter().rev().map(|&id| self.unit.declaration(id)).find(|variable| variable.name() == name);
        found.map(|variable| self.variable(variable)).transpose()
    }
}
