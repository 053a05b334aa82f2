//! Statements and declarations, with the ACSL clauses between them.

use fprec_model::program::{BlockId, Instruction, Operand, Role, Terminator};
use fprec_model::{Op, Type};
use rucc_sema::{AsmId, CaseList, DeclId, DeclKind, ExprId, ExprKind, InitEntry, Stmt, StmtId};
use rucc_types::ArrayLen;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Location, Lowering, Place};
use crate::Result;
use crate::acsl::{Clause, ClauseKind};
use crate::ctype::{Bits, CType, Declaration};
use crate::parts::Part;

/// Instructions that change nothing a C program can see.
const INERT_ASSEMBLY: [&str; 10] = ["", "nop", "pause", "wfi", "wfe", "dmb", "dsb", "isb", "cpsid", "cpsie"];

#[derive(Default)]
pub struct Jumps {
    /// Each target, with how many variables are visible there.
    breaks: Vec<(BlockId, usize)>,
    continues: Vec<(BlockId, usize)>,
    body: Option<StmtId>,
    /// By the statement that is labelled.
    targets: FxHashMap<StmtId, BlockId>,
    /// The index of the next of the unit's assertions.
    next_clause: usize,
    /// Whether a jump may lead into a loop or past a declaration.
    pub are_unstructured: bool,
    /// Variables that their own initialiser reads.
    pub self_read: FxHashSet<DeclId>,
}

impl<'a> Lowering<'a, '_> {
    pub(super) fn lower_body(&mut self, body: StmtId) -> Result<()> {
        let extent = self.unit.tree.stmt_span(body);
        self.jumps.next_clause = self.unit.assertions.partition_point(|clause| clause.0 <= extent.lo);
        self.jumps.body = Some(body);
        self.statement(body)?;
        self.code.span = self.unit.tokens.span(rucc_diag::Span::empty_at(extent.hi));
        Ok(())
    }

    /// Checks the assertions that come before a token, and gives the loop invariants there.
    fn clauses_before(&mut self, token: u32) -> Result<Vec<&'a Clause>> {
        let mut invariants = Vec::new();
        while let Some((_, clause)) =
            self.unit.assertions.get(self.jumps.next_clause).filter(|clause| clause.0 <= token)
        {
            self.jumps.next_clause += 1;
            match clause.kind {
                ClauseKind::Invariant => invariants.push(clause),
                _ => self.check_in_scope(clause)?,
            }
        }
        Ok(invariants)
    }

    fn statement(&mut self, id: StmtId) -> Result<()> {
        let (tree, extent) = (&self.unit.tree, self.unit.tree.stmt_span(id));
        let invariants = if extent.is_dummy() { Vec::new() } else { self.clauses_before(extent.lo)? };
        self.code.span = self.unit.tokens.span(extent);
        match tree[id] {
            Stmt::Empty => {}
            Stmt::Expr(expression) => self.discard(expression)?,
            Stmt::Block(_) => drop(self.statement_expression(id, false)?),
            Stmt::Decls(list) => tree[list].iter().try_for_each(|&id| self.declare(self.unit.declaration(id)))?,
            Stmt::If { cond, then, otherwise } => self.conditional(cond, then, otherwise)?,
            Stmt::While { cond, body } => self.repeat(&invariants, Some(cond), body, None, None)?,
            Stmt::DoWhile { body, cond } => self.repeat(&invariants, None, body, None, Some(cond))?,
            Stmt::For { init, cond, step, body } => {
                let depth = self.scope.len();
                init.into_iter().try_for_each(|init| self.statement(init))?;
                self.repeat(&invariants, cond, body, step, None)?;
                self.end_variables(depth);
                self.scope.truncate(depth);
            }
            Stmt::Switch { cond, body, cases, default } => self.switch(cond, body, cases, default)?,
            Stmt::Case { body, .. } | Stmt::Default { body } | Stmt::Label { body, .. } => {
                let target = self.target(body);
                self.code.fall_into(target);
                self.statement(body)?;
            }
            Stmt::Goto(label) => {
                let target = tree[label].stmt.ok_or_else(|| self.error("this label is not defined"))?;
                let target = self.target(target);
                self.code.leave(Terminator::Jump(target));
            }
            Stmt::Break | Stmt::Continue => {
                let targets = if matches!(tree[id], Stmt::Break) { &self.jumps.breaks } else { &self.jumps.continues };
                let (target, depth) =
                    *targets.last().ok_or_else(|| self.error("this jump is not inside a loop's body"))?;
                self.end_variables(depth);
                self.code.leave(Terminator::Jump(target));
            }
            Stmt::Return(value) => {
                let value = value.map(|value| self.evaluate(value, true)).transpose()?.flatten();
                self.code.span = self.unit.tokens.span(extent);
                value.into_iter().try_for_each(|value| self.observe_result(Role::Returned, value, self.returns))?;
                self.hand_back(value)?;
            }
            Stmt::Asm(assembly) => self.assembly(assembly),
            Stmt::IndirectGoto(_) | Stmt::Error => return Err(self.error("this statement is not supported")),
        }
        Ok(())
    }

    /// A block. If its value is `wanted`, that is the value of its last statement.
    pub(super) fn statement_expression(&mut self, block: StmtId, wanted: bool) -> Result<Option<Operand>> {
        let (tree, depth) = (&self.unit.tree, self.scope.len());
        let Stmt::Block(list) = tree[block] else { return Err(self.error("this statement is not supported")) };
        let mut value = None;
        for (index, &statement) in tree[list].iter().enumerate() {
            match tree[statement] {
                Stmt::Expr(last) if wanted && index + 1 == list.len() => {
                    self.clauses_before(tree.stmt_span(statement).lo)?;
                    value = self.evaluate(last, true)?;
                }
                _ => self.statement(statement)?,
            }
        }
        if !tree.stmt_span(block).is_dummy() {
            self.clauses_before(tree.stmt_span(block).hi - 1)?;
        }
        // The value may be one of the variables, and a return ends them anyway.
        if !wanted && self.jumps.body != Some(block) {
            self.end_variables(depth);
        }
        self.scope.truncate(depth);
        Ok(value)
    }

    /// The variables past the first `depth` lose their values, so that a read through a pointer that was kept is a fault.
    fn end_variables(&mut self, depth: usize) {
        for id in &self.scope[depth..] {
            if let Some(&Location::Memory(Operand::Slot(slot))) = self.variables.get(id) {
                self.code.emit(Instruction::Declare { slot });
            }
        }
    }

    fn target(&mut self, labelled: StmtId) -> BlockId {
        self.jumps.are_unstructured = true;
        *self.jumps.targets.entry(labelled).or_insert_with(|| self.code.block())
    }

    fn conditional(&mut self, condition: ExprId, then: StmtId, otherwise: Option<StmtId>) -> Result<()> {
        let (first, second) = (self.code.block(), self.code.block());
        self.branch(condition, first, second)?;
        self.code.current = first;
        self.statement(then)?;
        let end = if otherwise.is_some() { self.code.block() } else { second };
        self.code.end(Terminator::Jump(end), second);
        if let Some(otherwise) = otherwise {
            self.statement(otherwise)?;
            self.code.fall_into(end);
        }
        Ok(())
    }

    fn repeat(
        &mut self,
        invariants: &[&'a Clause],
        before: Option<ExprId>,
        body: StmtId,
        step: Option<ExprId>,
        after: Option<ExprId>,
    ) -> Result<()> {
        let span = self.code.span;
        let [head, start, next, end] = [(); 4].map(|()| self.code.block());
        self.code.fall_into(head);
        invariants.iter().try_for_each(|invariant| self.check_in_scope(invariant))?;
        let jump = |this: &mut Self, condition: Option<ExprId>, to| {
            this.code.span = span;
            condition.map_or(Ok(()), |condition| this.branch(condition, to, end))?;
            if condition.is_none() {
                this.code.fall_into(to);
            }
            Ok(())
        };
        jump(self, before, start)?;
        self.code.current = start;
        self.jumps.breaks.push((end, self.scope.len()));
        self.jumps.continues.push((next, self.scope.len()));
        self.statement(body)?;
        self.jumps.breaks.pop();
        self.jumps.continues.pop();
        self.code.fall_into(next);
        step.into_iter().try_for_each(|step| self.discard(step))?;
        jump(self, after, head)?;
        self.code.current = end;
        Ok(())
    }

    fn switch(&mut self, selector: ExprId, body: StmtId, cases: CaseList, default: Option<StmtId>) -> Result<()> {
        let value = self.value(selector)?;
        self.at(selector);
        let (ty, end) = (self.code.type_of(value), self.code.block());
        for case in &self.unit.tree[cases] {
            let matches = if case.low == case.high {
                self.code.apply_with(Op::Eq, value, case.low)
            } else {
                let low = self.code.number(ty, case.low);
                let sides = [self.code.apply(Op::Le, &[low, value]), self.code.apply_with(Op::Le, value, case.high)];
                self.code.apply(Op::And, &sides)
            };
            let (target, next) = (self.target(case.body), self.code.block());
            self.code.branch(matches, target, next);
            self.code.current = next;
        }
        let otherwise = default.map_or(end, |default| self.target(default));
        self.code.leave(Terminator::Jump(otherwise));
        self.jumps.breaks.push((end, self.scope.len()));
        self.statement(body)?;
        self.jumps.breaks.pop();
        self.code.fall_into(end);
        Ok(())
    }

    fn assembly(&mut self, id: AsmId) {
        let assembly = &self.unit.tree[id];
        let template = self.string(assembly.template);
        let mut mnemonics = template.split(['\n', ';']).map(|line| line.split_whitespace().next().unwrap_or_default());
        let has_operands = !assembly.outputs.is_empty() || !assembly.inputs.is_empty() || !assembly.labels.is_empty();
        if has_operands || !mnemonics.all(|mnemonic| INERT_ASSEMBLY.contains(&mnemonic)) {
            self.code.unmodelled("inline assembly");
        }
    }

    fn declare(&mut self, declaration: Declaration<'a>) -> Result<()> {
        self.code.span = declaration.span();
        self.evaluate_lengths(declaration.ty())?;
        if declaration.node().cleanup.is_some() {
            return Err(self.error("the `cleanup` attribute is not supported"));
        }
        if declaration.node().kind == DeclKind::Object {
            self.scope.push(declaration.id);
            if declaration.is_automatic() {
                self.declare_automatic(declaration, self.unit.usage.addressed.contains(&declaration.id))?;
            }
        }
        Ok(())
    }

    /// The length of a variable-length array is fixed where its type is declared.
    pub(super) fn evaluate_lengths(&mut self, ty: CType<'a>) -> Result<()> {
        if let Some((_, ArrayLen::Variable(id))) = ty.array() {
            let expression = self.unit.tree.vla_size(id);
            let length = self.value(expression)?;
            self.evaluated.insert(expression, self.code.snapshot(length));
        }
        ty.pointee().or(ty.array().map(|array| array.0)).map_or(Ok(()), |inner| self.evaluate_lengths(inner))
    }

    pub(super) fn declare_automatic(&mut self, variable: Declaration<'a>, is_addressed: bool) -> Result<()> {
        let (ty, initialiser) = (variable.ty(), variable.node().init);
        let location = match ty.scalar() {
            Some(scalar) if !is_addressed && !self.in_memory.contains(&variable.id) => {
                Location::Register(self.code.register(scalar))
            }
            None if ty.size().is_none() => {
                let bytes = self.size_of(ty)?;
                let address = self.code.define(Type::Pointer, |to| Instruction::Allocate { to, bytes, on_stack: true });
                if initialiser.is_some() {
                    let byte = self.code.number(crate::builder::BYTE, 0);
                    self.code.emit(Instruction::FillBytes { to: address, byte, count: bytes });
                }
                self.variables.insert(variable.id, Location::Memory(address));
                return Ok(());
            }
            _ => {
                let address = self.temporary(variable.name(), ty)?;
                if let (Operand::Slot(slot), None) = (address, initialiser) {
                    self.code.emit(Instruction::Declare { slot });
                }
                Location::Memory(address)
            }
        };
        self.variables.insert(variable.id, location);
        let Some(list) = initialiser else { return Ok(()) };
        match (location, &self.unit.tree[list]) {
            (Location::Memory(address), entries) => self.initialise(variable, address, entries),
            (_, entries) => {
                let earlier = self.accesses.len();
                let value = match entries.last() {
                    Some(entry) => self.value(entry.value)?,
                    None => self.code.number(self.scalar(ty)?, 0),
                };
                if self.accesses[earlier..]
                    .iter()
                    .any(|access| matches!(location, Location::Register(own) if own == access.register))
                {
                    self.jumps.self_read.insert(variable.id);
                }
                self.code.span = variable.span();
                self.write(Place::new(location, ty), value)?;
                self.code.observe(Role::Assigned, variable.name(), value);
                Ok(())
            }
        }
    }

    fn initialise(&mut self, variable: Declaration<'a>, address: Operand, entries: &[InitEntry]) -> Result<()> {
        let (unit, size) = (self.unit, variable.ty().size().unwrap_or(0));
        let size_of = |entry: &InitEntry| unit.type_of(entry.value).size().unwrap_or(0);
        let covered = entries
            .iter()
            .try_fold(0, |end, entry| (entry.offset == end && entry.bit_width == 0).then(|| end + size_of(entry)));
        if covered != Some(size) {
            self.code.clear_bytes(address, size);
        }
        // A range of designators shares one expression, which is evaluated once.
        let mut last = None;
        for entry in entries {
            let ty = unit.type_of(entry.value);
            let bits = (entry.bit_width > 0).then_some(Bits { shift: entry.bit_offset, width: entry.bit_width });
            let value = match (last, unit.tree[entry.value].kind) {
                (Some((expression, value)), _) if expression == entry.value => value,
                (_, ExprKind::Str(id)) => Operand::Global(self.linker.string(unit, id)),
                _ => self.value(entry.value)?,
            };
            last = Some((entry.value, value));
            if ty.is_number() && variable.ty().is_number() {
                self.code.span = variable.span()
            } else {
                self.at(entry.value)
            }
            let place = self.inside(address, entry.offset, ty, bits);
            match place.location {
                Location::Memory(to) if ty.array().is_some() => {
                    self.code.copy_bytes(to, value, size_of(entry).min(size - entry.offset))
                }
                _ => drop(self.write(place, value)?),
            }
            if let Some(part) = Part::whole(variable.name(), variable.ty())
                .find(entry.offset, ty.scalar())
                .filter(|_| ty.is_number() && !variable.name().is_empty())
            {
                self.code.observe(Role::Assigned, &part.name, value);
            }
        }
        let has_structs = entries.iter().any(|entry| unit.type_of(entry.value).is_record());
        if has_structs {
            self.observe_within(address, Part::whole(variable.name(), variable.ty()))?;
        }
        Ok(())
    }
}
