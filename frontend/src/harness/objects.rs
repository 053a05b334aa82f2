//! The objects that pointers among the inputs point to: their lengths, and the inputs in them.

use std::sync::Arc;

use fprec_model::program::{Global, GlobalId, Object, Operand, Owner};
use fprec_model::{Span, Type};
use rucc_types::IntKind;

use super::bounds::Preconditions;
use super::lengths::{Linear, Stated, Varying, without_variable_rows};
use super::plan::{Life, Output, Planner, Root, Setting, Source};
use crate::Result;
use crate::ctype::CType;
use crate::linker::Job;
use crate::lower::flag;
use crate::parts::{Part, canonical, has_uneven_union, scalar_count};

/// The length of an array, and the most of a count, of which nothing is known.
pub const USUAL_LENGTH: i64 = 16;
pub const LONGEST_INFERRED: i64 = 4096;
const MOST_SCALARS: u64 = 1 << 18;
const DEEPEST_POINTER: usize = 3;

impl<'a> Planner<'a, '_> {
    /// How many elements a pointer points to: as given, as declared, or as far as the code and the contract reach.
    /// Also says whether it is the last of these, a guess, and how it follows a parameter.
    fn length(
        &mut self,
        pointer: &Part<'a>,
        element: CType<'a>,
        declared: Option<Stated>,
        reached: &[usize],
        call: &Preconditions<'a>,
    ) -> (u64, bool, Option<Linear>) {
        let (name, key) = (&pointer.name, canonical(&pointer.name));
        // Options and contracts count rows, so only the declaration tells how many elements such rows have.
        let has_variable_rows = pointer.ty.pointee().is_some_and(|it| without_variable_rows(it).1 > 0);
        if let Some(length) = self.options.length(name).filter(|_| !has_variable_rows) {
            return (length, false, None);
        }
        let [valid, named] = [&call.valid, &call.subscripts].map(|extents| {
            let own = extents.iter().filter(|extent| extent.0 == key);
            self.stated(&Vec::from_iter(own.map(|(_, last, change, scope)| (*last, change + 1, scope.clone()))), call)
        });
        let is_whole = !has_variable_rows && !call.is_valid_in_other_ways(&key);
        let clamp = |length: i128| length.clamp(1, u64::MAX.into()) as u64;
        let known = declared.or(valid.filter(|_| is_whole)).filter(|it| it.rises);
        if let Some(Stated { longest, varies, linear, .. }) = known {
            let linear = linear.filter(|_| !call.has_an_element(&key));
            if varies && linear.is_none() {
                self.linker.assume(format!("`{name}` always points to {longest} elements, the most that it may"));
            }
            return (clamp(longest), false, linear);
        }
        let (inferred, is_open) = self.footprints.length(reached, element.size().unwrap_or(1));
        let is_open =
            is_open || inferred.value > LONGEST_INFERRED || self.footprints.is_lost(reached) && element.is_number();
        self.capped |= inferred.counts;
        let inferred = if inferred.value > MOST_SCALARS as i64 { 1 } else { inferred.value };
        let stated = [valid, named].into_iter().flatten().map(|it| it.longest);
        let length = clamp(stated.fold(inferred.max(if is_open { USUAL_LENGTH } else { 1 }).into(), i128::max));
        if length > 1 {
            self.linker.assume(format!("`{name}` points to {length} elements (`--length {name}=N` sets this)"));
        }
        (length, true, None)
    }

    /// Makes the object that a pointer among the inputs points to.
    pub fn pointee(
        &mut self,
        pointer: &Part<'a>,
        declared: Option<Stated>,
        reached: &[usize],
        root: Root<'_, 'a>,
    ) -> Result<Operand> {
        let Some(pointee) = pointer.ty.pointee() else { return Ok(Operand::Null) };
        if pointee.signature().is_some() {
            return Ok(Operand::Function(self.linker.request(Job::Unknown(pointee, root.span))));
        }
        let is_recursive = pointee.is_record() && self.ancestors.iter().any(|ancestor| ancestor.is_same(pointee));
        if is_recursive || self.ancestors.len() > DEEPEST_POINTER {
            self.linker.assume(format!("`{}` is null", pointer.name));
            return Ok(Operand::Null);
        }
        self.linker.assume("each pointer among the inputs is valid, and points to an object of its own");
        let byte = pointee.unit.ctype(pointee.unit.types.int(IntKind::UChar));
        let element = without_variable_rows(pointee).0;
        let element = if element.size().is_some() && !element.is_void() { element } else { byte };
        let (length, is_guessed, linear) = self.length(pointer, element, declared, reached, root.preconditions);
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
        let stride = element.size().unwrap_or(1) as i64;
        self.varying.extend(linear.filter(|_| stride > 0).map(|length| Varying { object: id, length, stride }));
        self.ancestors.push(pointee);
        let parts = Part::pointees(&pointer.name, element, length).collect();
        self.fill(id, parts, reached, root, root.has_outputs && !pointee.is_const())?;
        self.ancestors.pop();
        Ok(Operand::Global(id))
    }

    /// Whether the code may point a global's pointer elsewhere than its initialiser does.
    fn may_move(&mut self, pointer: &Part<'a>) -> bool {
        let (Some((variable, writers)), codebase) = (&self.global, self.linker.codebase) else { return false };
        let may_move = codebase.escapes().may_set(codebase, writers, Some(variable.key()), pointer);
        if !may_move {
            self.linker
                .assume("a pointer in a global keeps its initial value, unless the code that fprec was given sets it");
        }
        may_move
    }

    /// Whether the init function may set a pointer in the object that it shares with the entry.
    fn is_set_up(&self, pointer: &Part<'a>) -> bool {
        let (codebase, variable) = (self.linker.codebase, self.global.as_ref().map(|global| global.0.key()));
        self.init.is_some_and(|init| codebase.escapes().may_set(codebase, &[init.key()], variable, pointer))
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
            let (first, has_unions) = (parts.len(), has_uneven_union(whole.ty));
            whole.clone().scalars(&|name| self.options.mentions(name) || root.preconditions.mentions(name), &mut parts);
            let covered = || parts[first..].iter().map(Part::bits_covered).sum::<u64>();
            if has_unions && !matches!(root.life, Life::Initialised { .. }) && Some(covered() / 8) < whole.ty.size() {
                self.linker.assume("padding in the inputs is zero, even where another member of a union covers it");
            }
        }
        let written = if is_output { self.footprints.written(reached) } else { Vec::new() };
        for part in parts {
            let (start, end) = (part.offset as i64, (part.offset + part.ty.size().unwrap_or(1)) as i64);
            if written.iter().any(|stretch| stretch.start < end && start < stretch.end) {
                self.outputs.push(Output { object, part: part.clone(), pointer: None });
            }
            let is_preset =
                self.linker.globals[object].initial.binary_search_by_key(&part.offset, |entry| entry.0).is_ok();
            let (source, is_fresh) = match part.ty.scalar() {
                Some(Type::Pointer) if matches!(root.life, Life::Initialised { .. }) => continue,
                Some(Type::Pointer) if is_preset && !self.may_move(&part) => continue,
                Some(Type::Pointer) => {
                    let reached = self.footprints.children(reached, part.offset);
                    let (is_fresh, mut behind) = (root.life == Life::Fresh, root);
                    if is_fresh && self.keeps_writes && self.footprints.is_seen_written(&reached) {
                        self.linker.assume(format!("what `{}` points to lasts from one call to the next", part.name));
                        behind.life = Life::Lasting;
                    }
                    let first = self.outputs.len();
                    let address = self.pointee(&part, None, &reached, behind)?;
                    if root.life == Life::Shared && self.is_set_up(&part) {
                        let direct =
                            self.outputs[first..].iter_mut().filter(|it| Operand::Global(it.object) == address);
                        direct.for_each(|output| output.pointer = Some((object, part.offset)));
                    }
                    let moved = || Source::Moved(flag(format!("{}.moved", part.name)), address);
                    (if is_preset { moved() } else { Source::Address(address) }, is_fresh)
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
