//! Functions, decoded for speed when they are first called.
//!
//! Each function has one fixed bank of cells for its registers, slot addresses and literals, so an operand is an index
//! and a call sets nothing up; only recursion saves a bank. Common instructions get a short form. Every short form
//! falls back on the instruction itself when anything unusual happens.

use fprec_numerics::Format;

use super::execution::{Execution, Mode};
use super::ideal::Shadow;
use crate::program::{BlockId, Function, FunctionId, Instruction, Operand, Terminator};
use crate::{Id, IntType, Op, Type, Value};

/// The index of a cell. The first cells hold null, then the addresses of the globals and of the functions.
pub(super) type Cell = u32;

/// Where one function's cells and code are.
#[derive(Clone, Copy, Default)]
pub(super) struct Bank {
    pub registers: Cell,
    pub slots: Cell,
    pub literals: Cell,
    /// Into [`Execution::block_starts`].
    pub blocks: u32,
    /// Calls that have not returned.
    pub active: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Short {
    Copy {
        to: Cell,
        from: Cell,
    },
    /// `Add`, `Sub`, `Mul` or `Div`.
    Single {
        op: Op,
        to: Cell,
        a: Cell,
        b: Cell,
    },
    Double {
        op: Op,
        to: Cell,
        a: Cell,
        b: Cell,
    },
    CompareSingles {
        op: Op,
        to: Cell,
        a: Cell,
        b: Cell,
    },
    CompareDoubles {
        op: Op,
        to: Cell,
        a: Cell,
        b: Cell,
    },
    Integer {
        op: Op,
        int: IntType,
        checked: bool,
        to: Cell,
        a: Cell,
        b: Cell,
    },
    CompareIntegers {
        op: Op,
        to: Cell,
        a: Cell,
        b: Cell,
    },
    ComparePointers {
        op: Op,
        to: Cell,
        a: Cell,
        b: Cell,
    },
    Wrap {
        int: IntType,
        to: Cell,
        from: Cell,
    },
    Select {
        to: Cell,
        condition: Cell,
        then: Cell,
        otherwise: Cell,
    },
    Offset {
        to: Cell,
        base: Cell,
        bytes: Cell,
    },
    Load {
        ty: Type,
        size: u8,
        to: Cell,
        address: Cell,
    },
    Store {
        size: u8,
        is_pointer: bool,
        address: Cell,
        value: Cell,
    },
    /// An assumption or a check: nothing happens if it is true.
    Require {
        condition: Cell,
    },
    /// Targets are positions in the code.
    Jump {
        to: u32,
    },
    Branch {
        condition: Cell,
        then: u32,
        otherwise: u32,
    },
    None,
}

/// The instruction that a position in the code stands for. One past a block's statements is its terminator.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub block: BlockId,
    pub statement: u32,
}

/// The cell for a value. An integer is sign-extended.
#[inline]
pub(super) fn bits_of(value: Value) -> u128 {
    match value {
        Value::Bool(truth) => truth.into(),
        Value::Int(value) => value as u128,
        Value::Float(value) => value.to_bits(),
    }
}

/// The value in a cell. A pointer gives its address.
#[inline]
pub(super) fn value_of(ty: Type, bits: u128) -> Value {
    let float = |format| Value::Float(fprec_numerics::Float::from_bits(format, bits));
    match ty {
        Type::Bool => Value::Bool(bits != 0),
        Type::Int(int) => Value::Int(int.wrap(bits as i128)),
        Type::Float(format) => float(format),
        Type::Real => float(Format::Double),
        Type::Pointer => Value::Int((bits as u64).into()),
    }
}

/// What a value takes in memory.
#[inline]
pub(super) fn bytes_of(ty: Type, pointer_bytes: u8) -> u8 {
    match ty {
        Type::Bool => 1,
        Type::Int(int) => int.bits.div_ceil(8),
        Type::Float(format) => (format.bits() / 8) as u8,
        Type::Real => 8,
        Type::Pointer => pointer_bytes,
    }
}

impl<'p> Execution<'p> {
    #[inline]
    pub(super) fn cell(&self, bank: &Bank, operand: Operand) -> Cell {
        match operand {
            Operand::Register(register) => bank.registers + register.0,
            Operand::Literal(literal) => bank.literals + literal.0,
            Operand::Slot(slot) => bank.slots + slot.0,
            Operand::Null => 0,
            Operand::Global(global) => 1 + global.0,
            Operand::Function(function) => 1 + self.program.globals.len() as u32 + function.0,
        }
    }

    #[inline]
    pub(super) fn size_of(&self, ty: Type) -> u8 {
        bytes_of(ty, self.program.pointer_bytes)
    }

    #[cold]
    pub(super) fn decode(&mut self, id: FunctionId) -> Bank {
        let function = &*self.program.functions[id];
        let registers = self.cells.len() as Cell;
        let slots = registers + function.registers.len() as Cell;
        let literals = slots + function.slots.len() as Cell;
        let bank = Bank { registers, slots, literals, blocks: self.block_starts.len() as u32, active: 0 };
        self.cells.resize(literals as usize, 0);
        self.shadows.resize(literals as usize, Shadow::default());
        for literal in function.literals.values() {
            let shadow = if self.mode == Mode::Ideal || literal.ty == Type::Real {
                Shadow::of(literal)
            } else {
                Shadow::default()
            };
            self.cells.push(bits_of(literal.value));
            self.shadows.push(shadow);
        }
        self.shadowed |= function.registers.values().any(|&ty| ty == Type::Real);

        // Blocks start where the statements that are kept say, so those come first.
        let (first, plain) = (self.positions.len(), self.mode == Mode::Plain);
        for (block, body) in function.blocks.iter() {
            self.block_starts.push(self.positions.len() as u32);
            let kept = (0..=body.statements.len()).filter(|&index| {
                !(plain
                    && body.statements.get(index).is_some_and(|s| matches!(s.instruction, Instruction::Observe { .. })))
            });
            self.positions.extend(kept.map(|index| Position { block, statement: index as u32 }));
        }
        for index in first..self.positions.len() {
            let Position { block, statement } = self.positions[index];
            let short = match function.blocks[block].statements.get(statement as usize) {
                _ if self.mode == Mode::Ideal => Short::None,
                Some(statement) => self.shorten(function, &bank, &statement.instruction),
                None => self.shorten_terminator(&bank, &function.blocks[block].terminator),
            };
            self.code.push(short);
        }
        bank
    }

    pub(super) fn start_of(&self, bank: &Bank, block: BlockId) -> u32 {
        self.block_starts[bank.blocks as usize + block.index()]
    }

    fn shorten_terminator(&self, bank: &Bank, terminator: &Terminator) -> Short {
        match *terminator {
            _ if self.mode != Mode::Plain => Short::None,
            Terminator::Jump(to) => Short::Jump { to: self.start_of(bank, to) },
            Terminator::Branch { condition, then, otherwise } => Short::Branch {
                condition: self.cell(bank, condition),
                then: self.start_of(bank, then),
                otherwise: self.start_of(bank, otherwise),
            },
            _ => Short::None,
        }
    }

    fn shorten(&self, function: &Function, bank: &Bank, instruction: &Instruction) -> Short {
        let cell = |operand| self.cell(bank, operand);
        let target = |register| cell(Operand::Register(register));
        match *instruction {
            Instruction::Copy { to, from } if function.registers[to] != Type::Real => {
                Short::Copy { to: target(to), from: cell(from) }
            }
            Instruction::Apply { to, op, ref operands, checked } => {
                let cells = [0, 1, 2].map(|index| cell(operands[index.min(operands.len() - 1)]));
                let types = (function.registers[to], function.type_of(operands[0]));
                shorten_operation(op, types, target(to), cells, checked, self.mode)
            }
            Instruction::Offset { to, base, bytes } => {
                Short::Offset { to: target(to), base: cell(base), bytes: cell(bytes) }
            }
            Instruction::Load { to, address, .. } => {
                let ty = function.registers[to];
                Short::Load { ty, size: self.size_of(ty), to: target(to), address: cell(address) }
            }
            Instruction::Store { address, value } => {
                let ty = function.type_of(value);
                Short::Store {
                    size: self.size_of(ty),
                    is_pointer: ty == Type::Pointer,
                    address: cell(address),
                    value: cell(value),
                }
            }
            Instruction::Assume { condition } | Instruction::Check { condition, .. } => {
                Short::Require { condition: cell(condition) }
            }
            _ => Short::None,
        }
    }
}

/// `types` are those of the result and of the first operand.
fn shorten_operation(op: Op, types: (Type, Type), to: Cell, [a, b, c]: [Cell; 3], checked: bool, mode: Mode) -> Short {
    use Format::{Double, Single};
    use Op::*;
    match (op, types.0, types.1) {
        (_, Type::Real, _) => Short::None,
        (Select, ..) => Short::Select { to, condition: a, then: b, otherwise: c },
        (Add | Sub | Mul | Div, Type::Float(Single), _) => Short::Single { op, to, a, b },
        (Add | Sub | Mul | Div, Type::Float(Double), _) => Short::Double { op, to, a, b },
        (Eq | Lt | Le, _, Type::Float(Single)) if mode == Mode::Plain => Short::CompareSingles { op, to, a, b },
        (Eq | Lt | Le, _, Type::Float(Double)) if mode == Mode::Plain => Short::CompareDoubles { op, to, a, b },
        (Eq | Lt | Le, _, Type::Int(_) | Type::Bool) => Short::CompareIntegers { op, to, a, b },
        (Eq | Lt | Le, _, Type::Pointer) => Short::ComparePointers { op, to, a, b },
        (Convert, Type::Int(int), Type::Int(_) | Type::Bool) => Short::Wrap { int, to, from: a },
        (And | Or | Xor | Not, Type::Bool, _) => {
            Short::Integer { op, int: IntType::unsigned(1), checked: false, to, a, b }
        }
        (_, Type::Int(int), Type::Int(_)) => Short::Integer { op, int, checked, to, a, b },
        _ => Short::None,
    }
}
