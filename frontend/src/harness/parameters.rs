//! The arguments of the entry and of the init function.

use std::sync::Arc;

use fprec_model::program::{Global, Initial, Object, Operand, Owner, Shape};
use fprec_model::{Type, Value};

use super::bounds::Preconditions;
use super::footprint::{Footprints, Known, Most};
use super::objects::{LONGEST_INFERRED, USUAL_LENGTH};
use super::plan::{Arguments, Life, Planner, Root, Source};
use super::ranges::all_values;
use crate::Result;
use crate::ctype::{Declaration, Signature};
use crate::linker::Job;
use crate::lower::any_value;
use crate::parts::Part;

impl<'a> Planner<'a, '_> {
    pub fn parameters(
        &mut self,
        entry: &Preconditions<'a>,
        init: Option<&Preconditions<'a>>,
    ) -> Result<(Arguments<'a>, Arguments<'a>)> {
        let function = entry.function;
        if function.name() == "main"
            && function.parameters().nth(1).is_some_and(|second| second.ty().pointee().is_some())
        {
            return Ok((self.command_line(function)?, Vec::new()));
        }
        let partners = init.map_or(Vec::new(), |init| partners(function, init.function));
        let objects: Vec<_> = function.parameters().map(|_| self.footprints.object(false)).collect();
        let init_objects: Vec<_> = partners.iter().map(|_| self.footprints.object(true)).collect();
        self.counts = self.estimate_counts(entry)?;
        for function in [function].into_iter().chain(self.rival) {
            self.trace(function, &objects, &self.counts.clone());
        }
        if let Some(init) = init {
            let counts = self
                .estimate_counts(init)?
                .into_iter()
                .map(|most| most.filter(|most| most.counts == 0))
                .collect::<Vec<_>>();
            self.trace(init.function, &init_objects, &counts);
        }

        let mut arguments = Vec::new();
        for (index, parameter) in function.parameters().enumerate() {
            let partner = partners.iter().position(|&partner| partner == Some(index));
            let reached: Vec<_> =
                [objects[index]].into_iter().chain(partner.map(|partner| init_objects[partner])).collect();
            let lasts = self.keeps_writes
                && parameter.ty().pointee().is_some_and(|pointee| !pointee.is_const())
                && !self.footprints.written(&reached).is_empty();
            if let Some(init) = init.filter(|_| partner.is_some()) {
                self.linker.assume(format!(
                    "`{}` points to the object that `{}` set up",
                    parameter.name(),
                    init.function.name()
                ));
            } else if lasts {
                self.linker.assume(format!("what `{}` points to lasts from one call to the next", parameter.name()));
            }
            let life = if partner.is_some() {
                Life::Shared
            } else if lasts {
                Life::Lasting
            } else {
                Life::Fresh
            };
            let source = self.parameter(
                parameter,
                &reached,
                Root { preconditions: entry, life, span: parameter.span(), has_outputs: true },
            )?;
            arguments.push((source, std::mem::take(&mut self.each_call)));
        }
        self.cap_counts(function, &mut arguments)?;

        let mut init_arguments = Vec::new();
        self.counts.clear();
        for (init, (index, parameter)) in
            init.into_iter().flat_map(|init| init.function.parameters().enumerate().map(move |pair| (init, pair)))
        {
            let name = parameter.name();
            if partners[index].is_none()
                && self.options.mentions(name)
                && function.parameters().any(|it| it.name() == name)
            {
                self.linker.assume(format!(
                    "the range of `{name}` holds for that parameter of `{}` too",
                    init.function.name()
                ));
            }
            let source = match partners[index].map(|partner| &arguments[partner].0) {
                Some(&Source::Address(address)) => Source::Address(address),
                _ => self.parameter(
                    parameter,
                    &[init_objects[index]],
                    Root { preconditions: init, life: Life::Fresh, span: parameter.span(), has_outputs: false },
                )?,
            };
            init_arguments.push((source, std::mem::take(&mut self.each_call)));
        }
        Ok((arguments, init_arguments))
    }

    fn command_line(&mut self, main: Declaration<'a>) -> Result<Arguments<'a>> {
        self.linker.assume("`main` is run without arguments");
        let mut bytes = |name: &str, size, initial| {
            let object = Object { name: name.into(), size, shape: Arc::new(Shape::Bytes) };
            self.linker.globals.push(Global { object, read_only: false, owner: Owner::Program, initial })
        };
        let (pointer, name) = (u64::from(main.unit.target.pointer_width / 8), bytes("argv[0]", 1, Vec::new()));
        let lists =
            [bytes("argv", 2 * pointer, vec![(0, Initial::Address(name, 0))]), bytes("envp", pointer, Vec::new())];
        let source = |(index, parameter): (usize, Declaration)| match parameter.ty().scalar() {
            Some(Type::Pointer) => Ok((Source::Address(Operand::Global(lists[usize::from(index > 1)])), Vec::new())),
            Some(ty) => Ok((Source::Number(ty, 1), Vec::new())),
            None => Err(self.linker.error(parameter.span(), "`main` cannot take this parameter")),
        };
        main.parameters().enumerate().map(source).collect()
    }

    /// The most that each integer parameter may be, if it counts the elements of an array.
    fn estimate_counts(&self, call: &Preconditions<'a>) -> Result<Vec<Option<Most>>> {
        let estimate = |(index, parameter): (usize, Declaration<'a>)| {
            let Some(ty @ Type::Int(_)) = parameter.ty().scalar().filter(|_| index < 64) else { return Ok(None) };
            let any = any_value(&Part::whole(parameter.name(), parameter.ty()), ty);
            Ok(Some(match self.restricted(&any, Some(call), true, false)?.unwrap_or(any).range {
                Some((_, Value::Int(most))) if most <= LONGEST_INFERRED.into() => {
                    Most { value: most.max(0) as i64, counts: 0 }
                }
                Some((Value::Int(least), _)) => {
                    Most { value: least.clamp(USUAL_LENGTH.into(), i64::MAX.into()) as i64, counts: 1 << index }
                }
                _ => Most { value: USUAL_LENGTH, counts: 1 << index },
            }))
        };
        call.function.parameters().enumerate().map(estimate).collect()
    }

    fn trace(&mut self, function: Declaration<'a>, objects: &[usize], counts: &[Option<Most>]) {
        let known = |(&object, count): (&usize, &Option<Most>)| {
            count.map_or(Known::Pointer(Footprints::pointer_to(object)), Known::Integer)
        };
        let hidden = Signature::of(function).returns.is_record().then_some(Known::Nothing);
        let arguments = objects.iter().zip(counts).map(known).zip(function.parameters());
        let arguments =
            arguments.map(|(known, parameter)| if parameter.ty().is_float() { Known::Nothing } else { known });
        let id = self.linker.request(Job::Body(function));
        self.footprints.visit(&self.linker.functions, id, hidden.into_iter().chain(arguments).collect(), 0);
    }

    fn cap_counts(&mut self, function: Declaration<'a>, arguments: &mut Arguments<'a>) -> Result<()> {
        for ((parameter, argument), count) in function.parameters().zip(arguments).zip(&self.counts) {
            if let (Source::Input(input), Some(count)) =
                (&mut argument.0, count.filter(|count| count.counts & self.capped != 0))
            {
                input.range =
                    Some((input.range.unwrap_or(all_values(input.ty, true)).0, Value::Int(count.value.into())));
                self.linker.assume(format!(
                    "`{}` is at most {}, since the length of an array depends on it",
                    parameter.name(),
                    count.value
                ));
            }
        }
        Ok(())
    }

    fn parameter(&mut self, parameter: Declaration<'a>, reached: &[usize], root: Root<'_, 'a>) -> Result<Source> {
        let part = Part::whole(parameter.name(), parameter.ty());
        match part.ty.scalar() {
            Some(Type::Pointer) => {
                let declared = self.declared_length(parameter, root.preconditions);
                self.pointee(&part, declared, reached, root).map(Source::Address)
            }
            Some(ty) => Ok(self.number(&part, ty, root)?.map_or(Source::Number(ty, 0), |input| Source::Input(input.0))),
            None => {
                let object = self.linker.object(&part.name, part.ty, root.span)?;
                let id = self.linker.globals.push(Global {
                    object,
                    read_only: false,
                    owner: Owner::Program,
                    initial: Vec::new(),
                });
                self.fill(id, vec![part], reached, root, false)?;
                Ok(Source::Address(Operand::Global(id)))
            }
        }
    }
}

/// For each parameter of the init function, the entry's that points to the same object. One of the same name is best.
fn partners(entry: Declaration, init: Declaration) -> Vec<Option<usize>> {
    let mut free: Vec<_> = entry
        .parameters()
        .enumerate()
        .filter_map(|(index, own)| Some((index, own.name(), own.ty().pointee()?)))
        .collect();
    let partner = |parameter: Declaration| {
        let pointee = parameter.ty().pointee().filter(|pointee| pointee.signature().is_none())?;
        let candidates = (0..free.len()).filter(|&index| free[index].2.is_same(pointee));
        let best = candidates.min_by_key(|&index| (free[index].1 != parameter.name(), free[index].2.is_const()))?;
        Some(free.remove(best).0)
    };
    init.parameters().map(partner).collect()
}
