//! Adding statements to a function.

use std::sync::Arc;

use fprec_numerics::Float;

use super::{BasicBlock, BlockId, Function, FunctionId, Instruction, Literal, Operand, Program, Register};
use super::{Statement, Terminator};
use crate::{Op, Span, Type, Value};

pub struct Editor {
    pub function: Function,
    pub span: Span,
    /// Emitted, and not yet part of a block.
    statements: Vec<Statement>,
}

impl Program {
    /// A copy in which `edit` has been at each of the user's functions.
    pub(super) fn edited(&self, mut edit: impl FnMut(FunctionId, &mut Editor)) -> Self {
        let mut program = self.clone();
        for (id, function) in self.functions.iter().filter(|(id, function)| *id != self.start && !function.bundled) {
            let mut editor =
                Editor { function: Function::clone(function), span: function.span, statements: Vec::new() };
            edit(id, &mut editor);
            program.functions[id] = Arc::new(editor.function);
        }
        debug_assert_eq!(super::verify(&program), Ok(()));
        program
    }
}

impl Editor {
    pub fn emit(&mut self, instruction: Instruction) {
        self.statements.push(Statement { instruction, span: self.span });
    }

    /// A new register, which the instruction assigns.
    pub fn define(&mut self, ty: Type, instruction: impl FnOnce(Register) -> Instruction) -> Operand {
        let to = self.function.registers.push(ty);
        self.emit(instruction(to));
        Operand::Register(to)
    }

    pub fn copy(&mut self, to: Register, from: Operand) {
        self.emit(Instruction::Copy { to, from });
    }

    /// It is never a fault.
    pub fn apply(&mut self, op: Op, operands: &[Operand]) -> Operand {
        let ty = match op {
            Op::Eq | Op::Lt | Op::Le | Op::Is(_) => Type::Bool,
            _ => self.function.type_of(operands[operands.len() - 1]),
        };
        self.define(ty, |to| Instruction::Apply { to, op, operands: operands.into(), checked: false })
    }

    pub fn literal(&mut self, ty: Type, value: Value) -> Operand {
        Operand::Literal(self.function.literals.push(Literal::exact(ty, value)))
    }

    pub fn truth(&mut self, value: bool) -> Operand {
        self.literal(Type::Bool, Value::Bool(value))
    }

    pub fn zero(&mut self, format: fprec_numerics::Format) -> Operand {
        self.literal(Type::Float(format), Value::Float(Float::zero(format, false)))
    }

    /// Replaces each statement of the block by what `replace` emits, given its position.
    pub fn rewrite(&mut self, block: BlockId, mut replace: impl FnMut(&mut Self, usize, Instruction)) {
        for (index, statement) in std::mem::take(&mut self.function.blocks[block].statements).into_iter().enumerate() {
            self.span = statement.span;
            replace(self, index, statement.instruction);
        }
        self.function.blocks[block].statements = std::mem::take(&mut self.statements);
    }

    /// Adds what has been emitted to the end of the block.
    pub fn append_to(&mut self, block: BlockId) {
        self.function.blocks[block].statements.append(&mut self.statements);
    }

    /// A new block of what has been emitted.
    pub fn finish_block(&mut self, terminator: Terminator) -> BlockId {
        let statements = std::mem::take(&mut self.statements);
        self.function.blocks.push(BasicBlock { statements, terminator, span: self.span })
    }

    /// Leads the edges from these blocks to `old` to `new`.
    pub fn redirect(&mut self, blocks: impl IntoIterator<Item = BlockId>, old: BlockId, new: BlockId) {
        for block in blocks {
            let targets = self.function.blocks[block].terminator.successors_mut();
            targets.filter(|to| **to == old).for_each(|to| *to = new);
        }
    }
}
