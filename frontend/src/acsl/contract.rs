//! Where clauses take effect: between statements, and around calls.

use fprec_model::program::{Instruction, Operand, Terminator};
use fprec_model::{Kind, Op, Span, Type};

use super::scope::Old;
use super::term::Guards;
use super::{Binding, Clause, ClauseKind, Contract, Form, Scope, Term};
use crate::Result;
use crate::ctype::{Declaration, Signature};
use crate::lower::{Argument, Lowering, Place};
use crate::parts::Part;
use crate::read::Unit;

/// A number of bytes that no object has, and that an offset holds without wrapping.
const FAR_OUTSIDE: i128 = 1 << 62;

impl<'a> Scope<'a> {
    fn of_call(unit: &'a Unit, contract: &'a Contract, arguments: &[Argument<'a>]) -> Self {
        let places = arguments.iter().map(|argument| Binding::Place(Place::holding(argument.value, argument.ty)));
        Self::new(unit, contract.parameters.iter().map(String::as_str).zip(places).collect())
    }
}

impl<'a> Lowering<'a, '_> {
    /// Checks an `assert` or a `loop invariant` on the variables that are visible.
    pub fn check_in_scope(&mut self, clause: &'a Clause) -> Result<()> {
        let mut scope = Scope::new(self.unit, Vec::new());
        for name in clause.predicate.walk().filter_map(Term::name) {
            scope.names.extend(self.visible(name)?.map(|place| (name, Binding::Place(place))));
        }
        self.check_clause(clause, &mut scope)
    }

    fn check_clause(&mut self, clause: &'a Clause, scope: &mut Scope<'a>) -> Result<()> {
        let holds = self.holds(&clause.predicate, scope)?;
        self.code.span = clause.span;
        self.code.check(Kind::Assertion, holds, clause.text.strip_prefix("assert ").unwrap_or(&clause.text));
        Ok(())
    }

    pub fn assume(&mut self, predicate: &'a Term, scope: &mut Scope<'a>) -> Result<()> {
        predicate.conjuncts().into_iter().filter(|term| !term.is_about_validity()).try_for_each(|term| {
            let condition = self.holds(term, scope)?;
            self.code.emit(Instruction::Assume { condition });
            Ok(())
        })
    }

    pub fn has_clause(&self, function: Declaration, kind: ClauseKind) -> bool {
        self.linker.codebase.contracts(function).any(|(_, contract)| contract.of_kind(kind).next().is_some())
    }

    /// A caller must meet each `requires`. What `\valid` asks is checked as a use of the memory.
    pub fn check_requires(&mut self, function: Declaration<'a>, arguments: &[Argument<'a>]) -> Result<()> {
        let call = self.code.span;
        for (unit, contract) in self.linker.codebase.contracts(function) {
            let mut scope = Scope::of_call(unit, contract, arguments);
            for clause in contract.of_kind(ClauseKind::Requires) {
                let (validity, terms): (Vec<_>, Vec<_>) =
                    clause.predicate.conjuncts().into_iter().partition(|term| term.is_about_validity());
                let (result, end) = (self.code.register(Type::Bool), self.code.block());
                let mut is_checked = false;
                for term in terms {
                    let holds = self.holds(term, &mut scope)?;
                    self.code.set(result, holds);
                    self.code.unless(holds, end);
                    is_checked = true;
                }
                self.code.span = call;
                self.code.fall_into(end);
                if is_checked {
                    self.code.check(
                        Kind::Assertion,
                        Operand::Register(result),
                        &format!("`{}` {}", function.name(), clause.text),
                    );
                }
                for term in validity {
                    if !self.touch(term, &mut scope, call)? {
                        self.linker.assume(format!(
                            "calls meet this, which is not checked in full: `{}` {}",
                            function.name(),
                            clause.text
                        ));
                    }
                }
                self.code.span = call;
            }
        }
        Ok(())
    }

    /// Reads the first and the last element that `\valid` names, at the call. Says whether the term has such a form.
    fn touch(&mut self, term: &'a Term, scope: &mut Scope<'a>, call: Span) -> Result<bool> {
        let (Form::Valid, [pointers]) = (&term.form, &term.operands[..]) else { return Ok(false) };
        let (pointer, ends) = match (&pointers.form, &pointers.operands[..]) {
            (Form::Arithmetic(Op::Add), [pointer, range]) if range.form == Form::Range => {
                (pointer, &range.operands[..])
            }
            (Form::Arithmetic(Op::Add), [pointer, index]) => (pointer, std::slice::from_ref(index)),
            _ => (pointers, &[][..]),
        };
        if !matches!(pointer.form, Form::Name(_) | Form::Field(_) | Form::Index) {
            return Ok(false);
        }
        let (guards, mut parts) = (&mut Guards::new(), Vec::new());
        let Some((address, element)) = self.elements(pointer, scope, guards)?.ok() else { return Ok(false) };
        Part::whole("", element).scalars(&|_| false, &mut parts);
        let Some(part) = parts.into_iter().rfind(|part| part.bits.is_none()) else { return Ok(false) };
        let mut ends = self.whole_indices(ends, scope, guards)?;
        ends.extend(ends.is_empty().then(|| self.code.size(0)));
        self.code.span = call;
        let (has_any, after) = (self.code.apply(Op::Le, &[ends[0], ends[ends.len() - 1]]), self.code.block());
        self.code.unless(has_any, after);
        for index in ends {
            let index = self.held_within(index, FAR_OUTSIDE / i128::from(element.size().unwrap_or(1).max(1)));
            let start = self.advance(address, element, index, false)?;
            let at = self.code.offset_by(start, part.offset);
            self.code.load(self.scalar(part.ty)?, at, false);
        }
        self.code.fall_into(after);
        Ok(true)
    }

    /// The nearest value to `index` that is at most `limit` from zero.
    fn held_within(&mut self, index: Operand, limit: i128) -> Operand {
        let ty = self.code.type_of(index);
        let Type::Int(int) = ty else { return index };
        if limit >= int.max() {
            return index;
        }
        let [least, most] = [-limit, limit].map(|end| self.code.number(ty, end));
        let (is_below, is_above) = (self.code.apply(Op::Lt, &[index, least]), self.code.apply(Op::Lt, &[most, index]));
        let raised = self.code.apply(Op::Select, &[is_below, least, index]);
        self.code.apply(Op::Select, &[is_above, most, raised])
    }

    /// A function without a body changes no pointer and no `static`. To assume that it has would only drop the run.
    fn assume_ensured(&mut self, function: &str, predicate: &'a Term, scope: &mut Scope<'a>) -> Result<()> {
        for term in predicate.conjuncts().into_iter().filter(|term| !term.is_about_validity()) {
            scope.needs_pointers = false;
            let condition = self.holds(term, scope)?;
            let mut globals = term.walk().filter_map(Term::name).filter_map(|name| scope.global(name));
            let needs_statics = globals.any(|it| !it.is_external() && !it.ty().is_const())
                && term.walk().all(|term| !matches!(term.form, Form::Result | Form::Index));
            if needs_statics || scope.needs_pointers {
                self.code
                    .unmodelled_unless(condition, &format!("what `{function}` ensures of a pointer or a `static`"));
            } else {
                self.code.emit(Instruction::Assume { condition });
            }
        }
        Ok(())
    }

    /// Makes a call, and then checks each `ensures`; or assumes it, of a function without a body.
    pub fn with_ensures(
        &mut self,
        function: Declaration<'a>,
        arguments: &[Argument<'a>],
        call: impl FnOnce(&mut Self) -> Result<Option<Operand>>,
    ) -> Result<Option<Operand>> {
        let span = self.code.span;
        let mut clauses = Vec::new();
        for (unit, contract) in self.linker.codebase.contracts(function) {
            for clause in contract.of_kind(ClauseKind::Ensures) {
                let mut scope = Scope::of_call(unit, contract, arguments);
                self.remember(&clause.predicate, &mut scope, false)?;
                clauses.push((clause, scope));
            }
        }
        self.code.span = span;
        let result = call(self)?;
        for (clause, mut scope) in clauses {
            scope.result = result.map(|value| Place::holding(value, Signature::of(function).returns));
            if function.has_body() {
                self.check_clause(clause, &mut scope)?;
            } else {
                self.linker.assume(format!("`{}` {}", function.name(), clause.text));
                self.assume_ensured(function.name(), &clause.predicate, &mut scope)?;
            }
        }
        self.code.span = span;
        Ok(result)
    }

    fn read_if_there(&mut self, lvalue: &'a Term, scope: &mut Scope<'a>) -> Result<Old> {
        let (unreadable, end) = (self.code.block(), self.code.block());
        scope.unreadable = Some(unreadable);
        let read = self.contents(lvalue, scope, &mut Guards::new())?;
        scope.unreadable = None;
        let ty = self.code.type_of(read);
        let (value, was_read, zero) = (self.code.register(ty), self.code.register(Type::Bool), self.code.number(ty, 0));
        for (from, is_read, next) in [(read, true, unreadable), (zero, false, end)] {
            let is_read = self.code.truth(is_read);
            self.code.set(value, from);
            self.code.set(was_read, is_read);
            self.code.end(Terminator::Jump(end), next);
        }
        Ok(Old { value: Operand::Register(value), was_read: Operand::Register(was_read) })
    }

    /// Reads, before the call, each lvalue that is under `\old`.
    fn remember(&mut self, term: &'a Term, scope: &mut Scope<'a>, is_old: bool) -> Result<()> {
        match &term.form {
            _ if scope.constant(term).is_some() => Ok(()),
            Form::Forall(name) => {
                let mut cases = scope.cases(name, &term.operands[0]).into_iter().flatten();
                cases.try_for_each(|case| {
                    scope.with(name, Binding::Constant(case), |scope| self.remember(&term.operands[0], scope, is_old))
                })
            }
            Form::Name(_) | Form::Index | Form::Field(_) if is_old => {
                let old = self.read_if_there(term, scope)?;
                scope.old.insert(scope.old_key(term), old);
                Ok(())
            }
            form => {
                term.operands.iter().try_for_each(|operand| self.remember(operand, scope, is_old || *form == Form::Old))
            }
        }
    }
}
