//! The objects that pointers among the inputs point to: their lengths, and the inputs in them.

use std::sync::Arc;

use fprec_model::program::{Global, GlobalId, Object, Operand, Owner};
use fprec_model::{Span, Type};
use rucc_types::{ArrayLen, IntKind};

use super::bounds::Preconditions;
use super::plan::{Life, Planner, Root, Setting, Source};
use crate::Result;
use crate::acsl::{Binding, Scope, Term};
use crate::ctype::{CType, Declaration};
use crate::linker::Job;
use crate::parts::{Part, canonical, scalar_count};

/// The length of an array, and the most of a count, of which nothing is known.
pub const USUAL_LENGTH: i64 = 16;
pub const LONGEST_INFERRED: i64 = 4096;
const MOST_SCALARS: u64 = 1 << 18;
const DEEPEST_POINTER: usize = 3;

impl<'a> Planner<'a, '_> {
    /// From `a[N]`, or from a type's name that stands for an array.
    pub fn declared_length(&mut self, parameter: Declaration<'a>, call: &Preconditions<'a>) -> Option<i128> {
        let unit = parameter.unit;
        if let Some(term) = unit.written_length(parameter.id, &self.linker.sources) {
            return self.largest(&term, &call.own_scope(), call.function);
        }
        let (_, _, named) = unit.tree.spellings().iter().find(|spelling| spelling.0 == parameter.id)?;
        match unit.ctype(*named).array()? {
            (element, ArrayLen::Fixed(length)) if element.kind() == parameter.ty().pointee()?.kind() => {
                Some(length.into())
            }
            _ => None,
        }
    }

    /// A term's value when each count in it is at its most.
    fn largest(&mut self, term: &Term, scope: &Scope<'a>, function: Declaration<'a>) -> Option<i128> {
        let (mut scope, mut capped) = (scope.clone(), 0);
        for (name, binding) in scope.names.iter_mut().filter(|bound| term.mentions(bound.0)) {
            if let Binding::Parameter(own) = *binding {
                let count = function
                    .parameters()
                    .position(|parameter| parameter.name() == own && !name.is_empty())
                    .and_then(|index| *self.counts.get(index)?)?;
                (*binding, capped) = (Binding::Constant(count.value.into()), capped | count.counts);
            }
        }
        scope.integer(term).inspect(|_| self.capped |= capped)
    }

    /// How many elements a pointer points to: as given, as declared, or as far as the code and the contract reach.
    /// Also says whether it is the last of these, a guess.
    fn length(
        &mut self,
        pointer: &Part<'a>,
        element: CType<'a>,
        declared: Option<i128>,
        reached: &[usize],
        call: &Preconditions<'a>,
    ) -> (u64, bool) {
        let name = &pointer.name;
        if let Some(length) = self.options.length(name) {
            return (length, false);
        }
        let key = canonical(name);
        let stated = call.extents.iter().filter(|extent| extent.0 == key);
        let stated = stated
            .filter_map(|(_, last, change, scope)| self.largest(last, scope, call.function)?.checked_add(change + 1))
            .max();
        let clamp = |length: i128| length.clamp(1, u64::MAX.into()) as u64;
        if let Some(length) = declared.or(stated.filter(|_| call.is_valid(&key))) {
            return (clamp(length), false);
        }
        let (inferred, is_open) = self.footprints.length(reached, element.size().unwrap_or(1));
        let is_open =
            is_open || inferred.value > LONGEST_INFERRED || self.footprints.is_lost(reached) && element.is_number();
        self.capped |= inferred.counts;
        let inferred = if inferred.value > MOST_SCALARS as i64 { 1 } else { inferred.value };
        let length = clamp(i128::from(inferred.max(if is_open { USUAL_LENGTH } else { 1 })).max(stated.unwrap_or(1)));
        if length > 1 {
            self.linker.assume(format!("`{name}` points to {length} elements (`--length {name}=N` sets this)"));
        }
        (length, true)
    }

    /// Makes the object that a pointer among the inputs points to.
    pub fn pointee(
        &mut self,
        pointer: &Part<'a>,
        declared: Option<i128>,
        reached: &[usize],
        root: Root<'_, 'a>,
    ) -> Result<Operand> {
        let Some(pointee) = pointer.ty.pointee() else { return Ok(Operand::Null) };
        if pointee.signature().is_some() {
            return Ok(Operand::Function(self.linker.request(Job::Unknown(pointee, root.span))));
        }
        let is_recursive = pointee.is_record() && self.ancestors.iter().any(|ancestor| is_same(*ancestor, pointee));
        if is_recursive || self.ancestors.len() > DEEPEST_POINTER {
            self.linker.assume(format!("`{}` is null", pointer.name));
            return Ok(Operand::Null);
        }
        self.linker.assume("each pointer among the inputs is valid, and points to an object of its own");
        let byte = pointee.unit.ctype(pointee.unit.types.int(IntKind::UChar));
        let element = if pointee.size().is_some() && !pointee.is_void() { pointee } else { byte };
        let (length, is_guessed) = self.length(pointer, element, declared, reached, root.preconditions);
        self.count_scalars(length.saturating_mul(scalar_count(element)), &pointer.name, root.span)?;
        let object = Object {
            name: pointer.name.clone(),
            size: length * element.size().unwrap_or(1),
            shape: Arc::new(element.repeated_shape()),
        };
        let id = self.linker.globals.push(Global {
            object,
            read_only: false,
            owner: Owner::Caller { is_guessed },
            initial: Vec::new(),
        });
        self.ancestors.push(pointee);
        let parts = Part::pointees(&pointer.name, element, length).collect();
        self.fill(id, parts, reached, root, root.has_outputs && !pointee.is_const())?;
        self.ancestors.pop();
        Ok(Operand::Global(id))
    }

    fn count_scalars(&self, more: u64, name: &str, span: Span) -> Result<()> {
        if self.scalars.saturating_add(more) > MOST_SCALARS {
            return Err(self
                .linker
                .error(span, format!("with `{name}`, the inputs have more than {MOST_SCALARS} scalars")));
        }
        Ok(())
    }

    /// Plans the inputs in an object, and those behind its pointers. A `const` struct is no output, but they may be.
    pub fn fill(
        &mut self,
        object: GlobalId,
        wholes: Vec<Part<'a>>,
        reached: &[usize],
        root: Root<'_, 'a>,
        is_output: bool,
    ) -> Result<()> {
        let mut parts = Vec::new();
        for whole in wholes {
            self.count_scalars(scalar_count(whole.ty), &whole.name, root.span)?;
            self.scalars += scalar_count(whole.ty);
            whole.scalars(&|name| self.options.mentions(name) || root.preconditions.mentions(name), &mut parts);
        }
        let written = if is_output { self.footprints.written(reached) } else { Vec::new() };
        for part in parts {
            let (start, end) = (part.offset as i64, (part.offset + part.ty.size().unwrap_or(1)) as i64);
            if written.iter().any(|stretch| stretch.start < end && start < stretch.end) {
                self.outputs.push((object, part.clone()));
            }
            let is_preset =
                self.linker.globals[object].initial.binary_search_by_key(&part.offset, |entry| entry.0).is_ok();
            let (source, is_fresh) = match part.ty.scalar() {
                Some(Type::Pointer) if is_preset || matches!(root.life, Life::Initialised { .. }) => continue,
                Some(Type::Pointer) => {
                    let reached = self.footprints.children(reached, part.offset);
                    let (is_fresh, mut behind) = (root.life == Life::Fresh, root);
                    if is_fresh && self.keeps_writes && self.footprints.is_seen_written(&reached) {
                        self.linker.assume(format!("what `{}` points to lasts from one call to the next", part.name));
                        behind.life = Life::Lasting;
                    }
                    (Source::Address(self.pointee(&part, None, &reached, behind)?), is_fresh)
                }
                Some(ty) if let Some((input, is_fresh)) = self.number(&part, ty, root)? => {
                    (Source::Input(input), is_fresh)
                }
                _ => continue,
            };
            if is_fresh { &mut self.each_call } else { &mut self.once }.push(Setting {
                object,
                part,
                source,
                span: root.span,
            });
        }
        Ok(())
    }
}

/// Whether two types are one but for qualifiers, even in different units.
pub fn is_same(first: CType, second: CType) -> bool {
    let names = |ty: CType| ty.fields().map(|field| (field.name.to_string(), field.offset)).collect::<Vec<_>>();
    if std::ptr::eq(first.unit, second.unit) {
        return first.kind() == second.kind();
    }
    (first.scalar(), first.size(), names(first)) == (second.scalar(), second.size(), names(second))
}
