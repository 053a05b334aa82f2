//! The generated function that gives the entry its inputs, calls it, and observes its outputs.
//!
//! The entry is lowered first, since what is an input depends on what it uses. [`Plan`] then decides the objects and
//! when each part of them is set, and this module emits that.

mod bounds;
mod footprint;
mod frame;
mod lengths;
mod objects;
mod parameters;
mod plan;
mod ranges;
mod rival;
mod state;

use std::sync::Arc;

use bounds::Preconditions;
use fprec_model::program::{Operand, Program, Role, Terminator};
use fprec_model::{Op, Type};
pub use plan::{Call, Output, Plan, Setting, Source};
use ranges::Options;
use rival::Rival;

use crate::acsl::{Binding, Scope, Term};
use crate::builder::OFFSET;
use crate::ctype::{Declaration, Signature};
use crate::linker::{Job, Linker};
use crate::lower::{Argument, Lowering, Place};
use crate::parts::has_volatile;
use crate::{Codebase, Entry, Error, Result, Scaffold, Steps};

/// Fills in `scaffold`, if one is given.
pub fn program<'a>(
    codebase: &'a Codebase,
    entry: &'a Entry,
    fresh_volatiles: bool,
    scaffold: Option<&mut Scaffold>,
) -> Result<Program> {
    let function = codebase.function(entry.function.as_deref())?;
    let init = entry.init.as_deref().map(|name| codebase.function(Some(name))).transpose()?;
    if entry.steps == Some(Steps::Count(0)) {
        return Err(Error::new("--steps must be at least 1"));
    }
    let mut sources = codebase.sources.clone();
    let assumed = entry
        .assumptions
        .iter()
        .map(|text| function.unit.predicate(text, codebase.target, Arc::make_mut(&mut sources)));
    let assumed = assumed.collect::<Result<Vec<Term>>>()?;

    let mut linker = Linker::new(codebase, sources);
    linker.observed = &entry.observed;
    let is_whole_program = function.name() == "main";
    (linker.fresh_volatiles, linker.fresh_through_pointers) =
        (fresh_volatiles, !is_whole_program || has_volatiles(codebase));
    if let Some(init) = init.filter(|_| entry.steps.is_none()) {
        linker.assume(format!("`{}` is called once after `{}` (`--steps` sets this)", function.name(), init.name()));
    }
    if init.is_some() && codebase.functions().any(|function| function.node().startup.before.is_some()) {
        linker.assume("functions with the `constructor` attribute do not run");
    }
    for function in codebase.functions().filter(|_| is_whole_program) {
        let startup = function.node().startup;
        if let Some(name) = startup.before.map(|_| "constructor").or(startup.after.map(|_| "destructor")) {
            return Err(linker.error(function.span(), format!("the `{name}` attribute is not supported")));
        }
    }
    let main = Preconditions::of(&mut linker, function, &assumed)?;
    let first = init.map(|init| Preconditions::of(&mut linker, init, &[])).transpose()?;
    let id = linker.request(Job::Body(function));
    let mut rival = entry.against.as_ref().map(|against| Rival::new(&linker, function, against)).transpose()?;
    let second = rival.as_ref().map(|rival| rival.function);
    init.into_iter().chain(second).for_each(|other| _ = linker.request(Job::Body(other)));
    linker.lower_pending(false)?;

    let plan = Plan::new(&mut linker, Options::parse(entry)?, main, first, second, entry.steps)?;
    rival.iter_mut().try_for_each(|rival| rival.make_twins(&mut linker, &plan))?;
    let mut harness = Lowering::new(&mut linker, function.unit, "<harness>", function.span(), false);
    harness.run(&plan, rival.as_ref())?;
    let harness = harness.finish();
    let start = linker.functions.push(Some(harness));
    linker.lower_pending(true)?;
    scaffold.into_iter().for_each(|scaffold| *scaffold = crate::scaffold::write(&linker, &plan));
    Ok(linker.finish(start, id, (function.unit.target.pointer_width / 8) as u8))
}

/// Whether a pointer in a whole program might lead to a device, or to a `volatile` with static storage.
fn has_volatiles(codebase: &Codebase) -> bool {
    let mut named = codebase.references.values().flatten().map(|&key| codebase.declaration(key));
    codebase.units.iter().any(|unit| unit.usage.has_devices) || named.any(|it| has_volatile(it.ty()))
}

impl<'a> Lowering<'a, '_> {
    fn run(&mut self, plan: &Plan<'a>, rival: Option<&Rival<'a>>) -> Result<()> {
        self.apply_settings(&plan.once, None)?;
        if let Some(init) = &plan.init {
            let arguments = self.prepare_call(init, None)?;
            self.call_defined(init.preconditions.function, &arguments)?;
        }
        rival.into_iter().for_each(|rival| self.copy_to_twins(rival));
        let (head, end) = (self.code.block(), self.code.block());
        let counter = matches!(plan.steps, Steps::Count(2..)).then(|| self.code.register(OFFSET));
        if let Some(counter) = counter {
            let zero = self.code.size(0);
            self.code.set(counter, zero);
        }
        self.code.fall_into(head);

        let function = plan.entry.preconditions.function;
        let arguments = self.prepare_call(&plan.entry, rival)?;
        self.shorten(&plan.varying, &arguments);
        let result = self.call_defined(function, &arguments)?;
        self.lengthen(&plan.varying);
        if let Some(result) = result {
            self.observe_result(Role::Output, result, Signature::of(function).returns)?;
        }
        plan.outputs.iter().try_for_each(|output| self.observe_output(output))?;

        rival.into_iter().try_for_each(|rival| self.compare_with_rival(plan, rival, &arguments, result))?;

        if let (Some(counter), Steps::Count(steps)) = (counter, plan.steps) {
            let done = self.code.apply_with(Op::Add, Operand::Register(counter), 1);
            self.code.set(counter, done);
            let goes_on = self.code.apply_with(Op::Lt, done, steps.min(i64::MAX as u64).into());
            self.code.unless(goes_on, end);
        }
        self.code.end(if plan.steps == Steps::Count(1) { Terminator::Jump(end) } else { Terminator::Step(head) }, end);
        self.code.leave(Terminator::Return(None));
        Ok(())
    }

    fn observe_output(&mut self, output: &Output<'a>) -> Result<()> {
        let Some((object, exists)) = self.follow(output) else {
            return self.observe_part(Role::Output, Operand::Global(output.object), &output.part);
        };
        let end = self.code.block();
        self.code.unless(exists, end);
        self.observe_part(Role::Output, object, &output.part)?;
        self.code.fall_into(end);
        Ok(())
    }

    /// For an output behind a pointer that may have changed: where that points, and whether the part exists there.
    fn follow(&mut self, Output { part, pointer, .. }: &Output) -> Option<(Operand, Operand)> {
        let (holder, offset) = (*pointer)?;
        let at = self.code.offset_by(Operand::Global(holder), offset);
        let address = self.code.load(Type::Pointer, at, false);
        let room = self.code.room(address, true);
        let needed = self.code.size(part.offset + part.ty.size()?);
        Some((address, self.code.apply(Op::Le, &[needed, room])))
    }

    fn produce(&mut self, source: &Source) -> Operand {
        match *source {
            Source::Input(ref input) | Source::Moved(ref input, _) => self.code.input(input.clone()),
            Source::Address(address) => address,
            Source::Number(ty, number) => self.code.number(ty, number),
        }
    }

    fn apply_settings(&mut self, settings: &[Setting<'a>], rival: Option<&Rival>) -> Result<()> {
        for Setting { object, part, source, span } in settings {
            self.code.span = *span;
            let value = self.produce(source);
            for object in [*object].into_iter().chain(rival.and_then(|rival| rival.twin(*object))) {
                let place = self.inside(Operand::Global(object), part.offset, part.ty, part.bits);
                let value = match *source {
                    Source::Moved(_, new) => {
                        let (stays, old) = (self.code.apply_with(Op::Eq, value, 0), self.read(place)?);
                        self.code.apply(Op::Select, &[stays, old, new])
                    }
                    _ => value,
                };
                self.write(place, value)?;
            }
        }
        Ok(())
    }

    /// Sets the inputs, assumes the preconditions, and gives the arguments.
    fn prepare_call(&mut self, call: &Call<'a>, rival: Option<&Rival>) -> Result<Vec<Argument<'a>>> {
        let function = call.preconditions.function;
        let mut arguments = Vec::new();
        for (parameter, (source, settings)) in function.parameters().zip(&call.arguments) {
            self.code.span = parameter.span();
            arguments.push(Argument::new(self.produce(source), parameter.ty()));
            self.apply_settings(settings, rival)?;
        }
        self.apply_settings(&call.globals, rival)?;
        for fact in call.preconditions.remaining() {
            self.assume(fact.term, &mut placed(&fact.scope, function, &arguments))?;
        }
        self.code.span = function.span();
        Ok(arguments)
    }
}

/// The scope of a precondition, now that the parameters have values.
fn placed<'a>(scope: &Scope<'a>, function: Declaration<'a>, arguments: &[Argument<'a>]) -> Scope<'a> {
    let mut scope = scope.clone();
    for (_, binding) in &mut scope.names {
        if let Binding::Parameter(name) = *binding
            && let Some((_, argument)) = function.parameters().zip(arguments).find(|pair| pair.0.name() == name)
        {
            *binding = Binding::Place(Place::holding(argument.value, argument.ty));
        }
    }
    scope
}
