//! Expressions, lowered for a value, for a Boolean, for a branch or only for their effects.

use fprec_model::program::{BlockId, Instruction, Operand, Role, Terminator};
use fprec_model::{IntType, Op, Type};
use rucc_ast::{BinaryOp, UnaryOp};
use rucc_sema::{Address, Base, Category, Const, Conversion, ExprId, ExprKind};

use super::{Lowering, Place};
use crate::builder::{INT, OFFSET};
use crate::ctype::CType;
use crate::parts::{Part, has_volatile};
use crate::{Error, Result};

impl<'a> Lowering<'a, '_> {
    pub(super) fn unsupported(&mut self, expression: ExprId) -> Error {
        self.at(expression);
        self.scalar(self.unit.type_of(expression))
            .err()
            .unwrap_or_else(|| self.error("this expression is not supported"))
    }

    pub(super) fn value(&mut self, expression: ExprId) -> Result<Operand> {
        match self.evaluate(expression, true)? {
            Some(value) => Ok(value),
            None => Err(self.unsupported(expression)),
        }
    }

    pub(super) fn discard(&mut self, expression: ExprId) -> Result<()> {
        self.evaluate(expression, false).map(drop)
    }

    /// Gives nothing for `void`, and may give nothing unless the value is `wanted`.
    pub(super) fn evaluate(&mut self, expression: ExprId, wanted: bool) -> Result<Option<Operand>> {
        if let Some(&value) = self.evaluated.get(&expression) {
            return Ok(Some(value));
        }
        let (unit, ty) = (self.unit, self.unit.type_of(expression));
        let value = match unit.tree[expression].kind {
            ExprKind::Call { callee, args } => return self.call(expression, callee, &unit.tree[args], wanted),
            ExprKind::Cond { cond, then, otherwise } => return self.choice(ty, cond, [then, otherwise], wanted),
            ExprKind::StmtExpr(block) => return self.statement_expression(block, wanted && !ty.is_void()),
            ExprKind::Comma { lhs, rhs } => {
                self.discard(lhs)?;
                return self.evaluate(rhs, wanted);
            }
            ExprKind::Cast(operand) | ExprKind::Convert { operand, .. } if ty.is_void() => {
                return self.discard(operand).map(|()| None);
            }
            // `(void)x` silences a warning, and reads nothing.
            ExprKind::Convert { kind: Conversion::Lvalue, operand }
                if !wanted && matches!(unit.tree[operand].kind, ExprKind::Decl(_)) =>
            {
                return Ok(None);
            }
            _ if unit.tree[expression].category != Category::Rvalue && !ty.is_record() && !wanted => {
                return self.place(expression).map(|_| None);
            }
            ExprKind::Convert { kind: Conversion::Lvalue, operand } => self.fetch(operand)?,
            ExprKind::Convert { kind: Conversion::ArrayDecay, operand } => {
                let address = self.address(operand, false)?;
                self.null_if_absent(operand, address)
            }
            ExprKind::Convert { kind: Conversion::FunctionDecay, operand }
            | ExprKind::Unary { op: UnaryOp::AddrOf, operand } => {
                let address = self.address(operand, true)?;
                self.null_if_absent(operand, address)
            }
            ExprKind::Convert { kind: Conversion::NullPointer, .. } => Operand::Null,
            ExprKind::Decl(_)
            | ExprKind::Member { .. }
            | ExprKind::Subscript { .. }
            | ExprKind::CompoundLiteral(_)
            | ExprKind::Unary { op: UnaryOp::Deref, .. } => self.fetch(expression)?,
            _ if self.is_test(expression) => {
                let holds = self.test(expression)?;
                self.code.convert(holds, self.scalar(ty)?, false)
            }
            ExprKind::Const(id) => match (self.linker.literal(unit, expression), unit.tree[id]) {
                (Some(literal), _) => self.code.literal(literal),
                (_, Const::Int(0) | Const::Address(Address { base: Base::Absolute, offset: 0 }))
                    if ty.pointee().is_some() =>
                {
                    Operand::Null
                }
                _ => return Err(self.unsupported(expression)),
            },
            ExprKind::Cast(operand) | ExprKind::Convert { operand, .. } => self.cast(expression, operand)?,
            ExprKind::Unary { op, operand } => self.unary(expression, op, operand, wanted)?,
            ExprKind::Binary { op, lhs, rhs } => {
                let (left, right) = (self.value(lhs)?, self.value(rhs)?);
                self.at_operator(lhs);
                self.binary(op, (left, unit.type_of(lhs)), (right, unit.type_of(rhs)), ty)?
            }
            ExprKind::Assign { op, computation, lhs, rhs } => self.assignment(op, unit.ctype(computation), lhs, rhs)?,
            _ => return self.builtin(expression),
        };
        // The value of a bit-field that is wider than `int` has a type of just that width.
        if let rucc_types::TypeKind::BitInt { .. } = ty.kind() {
            return self.convert(value, ty).map(Some);
        }
        Ok(Some(value))
    }

    fn at_operator(&mut self, left: ExprId) {
        self.code.span = self.unit.tokens.operator_after(self.unit.tree.expr_span(left));
    }

    fn fetch(&mut self, lvalue: ExprId) -> Result<Operand> {
        let place = self.place(lvalue)?;
        self.at(lvalue);
        self.read(place)
    }

    fn cast(&mut self, expression: ExprId, operand: ExprId) -> Result<Operand> {
        let (value, ty) = (self.value(operand)?, self.unit.type_of(expression));
        self.at(expression);
        let from = self.unit.type_of(operand);
        if ty.is_record() && from.kind() != ty.kind() {
            let union = self.temporary("", ty)?;
            self.write(Place::memory(union, from), value)?;
            return Ok(union);
        } else if from.pointee().zip(ty.pointee()).is_some_and(|(from, to)| has_volatile(from) && !has_volatile(to)) {
            self.drop_volatile(operand)?;
        }
        self.convert(value, ty)
    }

    /// As by assignment.
    pub(super) fn convert(&mut self, value: Operand, to: CType) -> Result<Operand> {
        let ty = self.passed_as(to)?;
        if matches!((self.code.type_of(value), ty), (Type::Pointer, Type::Float(_)) | (Type::Float(_), Type::Pointer)) {
            return Err(self.error(format!("this value cannot be converted to `{}`", to.spelling())));
        }
        let value = if to.is_bool() { self.code.convert(value, Type::Bool, true) } else { value };
        Ok(self.code.convert(value, ty, true))
    }

    fn unary(&mut self, expression: ExprId, op: UnaryOp, operand: ExprId, wanted: bool) -> Result<Operand> {
        let step = match op {
            UnaryOp::PreInc | UnaryOp::PostInc => BinaryOp::Add,
            UnaryOp::PreDec | UnaryOp::PostDec => BinaryOp::Sub,
            UnaryOp::Plus => return self.value(operand),
            UnaryOp::Minus | UnaryOp::BitNot => {
                let value = self.value(operand)?;
                let start = self.unit.tree.expr_span(expression).lo;
                self.code.span = self.unit.tokens.span(rucc_diag::Span::new(start, start.saturating_add(1)));
                return Ok(self.arithmetic(if op == UnaryOp::Minus { Op::Neg } else { Op::Not }, &[value]));
            }
            _ => return Err(self.unsupported(expression)),
        };
        let place = self.place(operand)?;
        self.at(expression);
        let gives_old = wanted && matches!(op, UnaryOp::PostInc | UnaryOp::PostDec);
        let old = self.read(place)?;
        let old = if gives_old { self.code.snapshot(old) } else { old };
        let int = self.unit.ctype(self.unit.types.int(rucc_types::IntKind::Int));
        let is_narrow = matches!(self.code.type_of(old), Type::Int(IntType { bits: ..32, .. }));
        let computation = if is_narrow { int } else { place.ty };
        let left = self.convert(old, computation)?;
        let one = self.code.number(if place.ty.is_number() { self.code.type_of(left) } else { INT }, 1);
        let sum = self.binary(step, (left, computation), (one, int), computation)?;
        let sum = self.convert(sum, place.ty)?;
        let new = self.assign(place, operand, sum)?;
        Ok(if gives_old { old } else { new })
    }

    /// An operation that the user wrote. Unsigned arithmetic wraps by definition, so only some can be faults.
    pub(super) fn arithmetic(&mut self, op: Op, operands: &[Operand]) -> Operand {
        let ty = self.code.type_of(operands[0]);
        let checked = match (ty, op) {
            (Type::Float(_), _) | (_, Op::Div | Op::Rem | Op::Shl | Op::Shr) => true,
            (Type::Int(int), Op::Add | Op::Sub | Op::Mul | Op::Neg) => int.signed,
            _ => false,
        };
        self.code.operation(op, if matches!(op, Op::Eq | Op::Lt | Op::Le) { Type::Bool } else { ty }, operands, checked)
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        left: (Operand, CType<'a>),
        right: (Operand, CType<'a>),
        ty: CType,
    ) -> Result<Operand> {
        let op = match (op, left.1.pointee(), right.1.pointee()) {
            (_, Some(element), Some(_)) => {
                let bytes = self.code.define(OFFSET, |to| Instruction::Distance { to, left: left.0, right: right.0 });
                let stride = self.size_of(element)?;
                let count = self.code.apply(Op::Div, &[bytes, stride]);
                return self.convert(count, ty);
            }
            (_, Some(element), None) => return self.advance(left.0, element, right.0, op == BinaryOp::Sub),
            (_, None, Some(element)) => return self.advance(right.0, element, left.0, false),
            (BinaryOp::Add, ..) => Op::Add,
            (BinaryOp::Sub, ..) => Op::Sub,
            (BinaryOp::Mul, ..) => Op::Mul,
            (BinaryOp::Div, ..) => Op::Div,
            (BinaryOp::Rem, ..) => Op::Rem,
            (BinaryOp::Shl, ..) => Op::Shl,
            (BinaryOp::Shr, ..) => Op::Shr,
            (BinaryOp::BitAnd, ..) => Op::And,
            (BinaryOp::BitOr, ..) => Op::Or,
            (BinaryOp::BitXor, ..) => Op::Xor,
            _ => return Err(self.error("this operator is not supported here")),
        };
        Ok(self.arithmetic(op, &[left.0, right.0]))
    }

    fn assignment(
        &mut self,
        op: Option<BinaryOp>,
        computation: CType<'a>,
        lhs: ExprId,
        rhs: ExprId,
    ) -> Result<Operand> {
        let mut value = self.value(rhs)?;
        let place = self.place(lhs)?;
        self.at(lhs);
        if let Some(op) = op {
            let old = self.read(place)?;
            self.at_operator(lhs);
            let old = self.convert(old, computation)?;
            let new = self.binary(op, (old, computation), (value, self.unit.type_of(rhs)), computation)?;
            value = self.convert(new, place.ty)?;
        }
        self.assign(place, lhs, value)
    }

    fn assign(&mut self, place: Place<'a>, lvalue: ExprId, value: Operand) -> Result<Operand> {
        self.at(lvalue);
        let value = self.write(place, value)?;
        if place.ty.is_number() {
            self.code.observe(Role::Assigned, &self.text(lvalue), value);
        } else if place.ty.is_record() {
            self.observe_within(value, Part::whole(self.text(lvalue), place.ty))?;
        }
        Ok(value)
    }

    fn choice(&mut self, ty: CType<'a>, condition: ExprId, arms: [ExprId; 2], wanted: bool) -> Result<Option<Operand>> {
        // In GNU's `a ?: b` the first arm is the condition's own operand.
        let shared = self.unconverted(condition);
        let is_shared = shared == self.unconverted(arms[0]);
        if is_shared {
            let value = self.value(shared)?;
            self.evaluated.insert(shared, value);
        }
        self.at(condition);
        let result = match ty {
            _ if !wanted || ty.is_void() => None,
            _ if ty.is_record() => Some(self.temporary("", ty)?),
            _ => Some(Operand::Register(self.code.register(self.scalar(ty)?))),
        };
        let (blocks, end) = ([self.code.block(), self.code.block()], self.code.block());
        self.branch(condition, blocks[0], blocks[1])?;
        for (block, arm) in blocks.into_iter().zip(arms) {
            self.code.current = block;
            match (result, self.evaluate(arm, result.is_some())?) {
                (Some(Operand::Register(to)), Some(value)) => self.code.set(to, value),
                (Some(address), Some(value)) => drop(self.write(Place::memory(address, ty), value)?),
                _ => {}
            }
            self.code.end(Terminator::Jump(end), end);
        }
        if is_shared {
            self.evaluated.remove(&shared);
        }
        Ok(result)
    }

    fn unconverted(&self, expression: ExprId) -> ExprId {
        match self.unit.tree[expression].kind {
            ExprKind::Convert { kind: Conversion::Bool | Conversion::Arithmetic | Conversion::Pointer, operand } => {
                self.unconverted(operand)
            }
            _ => expression,
        }
    }

    /// Whether an expression is 0 or 1 by its form.
    fn is_test(&self, expression: ExprId) -> bool {
        use BinaryOp::*;
        match self.unit.tree[expression].kind {
            ExprKind::Binary { op, .. } => matches!(op, Lt | Gt | Le | Ge | Eq | Ne | LogAnd | LogOr),
            ExprKind::Unary { op, .. } => op == UnaryOp::Not,
            ExprKind::Classify { op, .. } => op.answers_a_bit(),
            ExprKind::Convert { kind: Conversion::Lvalue, .. } => false,
            ExprKind::Cast(_) | ExprKind::Convert { .. } => self.unit.type_of(expression).is_bool(),
            _ => false,
        }
    }

    /// Strips the conversions that keep a value zero or not zero.
    fn tested(&self, expression: ExprId) -> ExprId {
        let ty = self.unit.type_of(expression);
        match self.unit.tree[expression].kind {
            _ if self.evaluated.contains_key(&expression) => expression,
            ExprKind::Cast(operand)
            | ExprKind::Convert { kind: Conversion::Bool | Conversion::Arithmetic, operand }
                if ty.is_bool() || ty.is_number() && self.is_test(operand) =>
            {
                self.tested(operand)
            }
            _ => expression,
        }
    }

    /// Whether a scalar is not zero, as a Boolean.
    pub(super) fn test(&mut self, expression: ExprId) -> Result<Operand> {
        let expression = self.tested(expression);
        match self.unit.tree[expression].kind {
            _ if !self.is_test(expression) || self.evaluated.contains_key(&expression) => {}
            ExprKind::Unary { operand, .. } => return self.test(operand).map(|holds| self.code.not(holds)),
            ExprKind::Classify { op, lhs, rhs } => return self.classify(expression, op, lhs, rhs),
            ExprKind::Binary { op: BinaryOp::LogAnd | BinaryOp::LogOr, .. } => {
                let (blocks, end) = ([self.code.block(), self.code.block()], self.code.block());
                let result = self.code.register(Type::Bool);
                self.branch(expression, blocks[0], blocks[1])?;
                for (block, holds) in blocks.into_iter().zip([true, false]) {
                    self.code.current = block;
                    let holds = self.code.truth(holds);
                    self.code.set(result, holds);
                    self.code.end(Terminator::Jump(end), end);
                }
                return Ok(Operand::Register(result));
            }
            ExprKind::Binary { op, lhs, rhs } => return self.comparison(op, lhs, rhs),
            _ => {}
        }
        let value = self.value(expression)?;
        self.at(expression);
        Ok(self.code.convert(value, Type::Bool, true))
    }

    fn comparison(&mut self, op: BinaryOp, lhs: ExprId, rhs: ExprId) -> Result<Operand> {
        let (mut left, mut right) = (self.value(lhs)?, self.value(rhs)?);
        self.at_operator(lhs);
        if self.code.type_of(left) != self.code.type_of(right) {
            (left, right) =
                (self.code.convert(left, Type::Pointer, false), self.code.convert(right, Type::Pointer, false));
        }
        let holds = match op {
            BinaryOp::Lt => self.arithmetic(Op::Lt, &[left, right]),
            BinaryOp::Gt => self.arithmetic(Op::Lt, &[right, left]),
            BinaryOp::Le => self.arithmetic(Op::Le, &[left, right]),
            BinaryOp::Ge => self.arithmetic(Op::Le, &[right, left]),
            _ => self.arithmetic(Op::Eq, &[left, right]),
        };
        Ok(if op == BinaryOp::Ne { self.code.not(holds) } else { holds })
    }

    /// Ends the current block with jumps to `then` and `otherwise`.
    pub(super) fn branch(&mut self, condition: ExprId, then: BlockId, otherwise: BlockId) -> Result<()> {
        let condition = self.tested(condition);
        match self.unit.tree[condition].kind {
            _ if self.evaluated.contains_key(&condition) => {}
            ExprKind::Unary { op: UnaryOp::Not, operand } => return self.branch(operand, otherwise, then),
            ExprKind::Binary { op: op @ (BinaryOp::LogAnd | BinaryOp::LogOr), lhs, rhs } => {
                let second = self.code.block();
                let (yes, no) = if op == BinaryOp::LogAnd { (second, otherwise) } else { (then, second) };
                self.branch(lhs, yes, no)?;
                self.code.current = second;
                return self.branch(rhs, then, otherwise);
            }
            _ => {}
        }
        let holds = self.test(condition)?;
        self.code.branch(holds, then, otherwise);
        Ok(())
    }
}
