//! Where clauses take effect: between statements, and around calls.

use fprec_model::program::{Instruction, Operand, Terminator};
use fprec_model::{Kind, Type};

use super::scope::Old;
use super::term::Guards;
use super::{Binding, Clause, ClauseKind, Contract, Form, Scope, Term};
use crate::Result;
use crate::ctype::{Declaration, Signature};
use crate::lower::{Argument, Lowering, Place};
use crate::read::Unit;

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

    /// A caller must meet each `requires`. What `\valid` asks is checked where the memory is used.
    pub fn check_requires(&mut self, function: Declaration<'a>, arguments: &[Argument<'a>]) -> Result<()> {
        let call = self.code.span;
        for (unit, contract) in self.linker.codebase.contracts(function) {
            let mut scope = Scope::of_call(unit, contract, arguments);
            for clause in contract.of_kind(ClauseKind::Requires) {
                let terms = clause.predicate.conjuncts().into_iter().filter(|term| !term.is_about_validity());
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
                self.assume(&clause.predicate, &mut scope)?;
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
