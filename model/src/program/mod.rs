//! A C program as typed control-flow graphs over registers and byte-addressed objects.
//!
//! Every conversion and every rounding is explicit, and a literal keeps the number as written. Registers are mutable.
//! A scalar whose address is never taken lives in a register; everything else is an object in memory. All targets are
//! little-endian.

mod ahead;
mod dump;
mod edit;
mod fuse;
mod probes;
mod steering;
mod steps;
mod stuck;
mod uses;
mod verify;

use std::sync::Arc;

use fprec_numerics::{Float, Rational};

pub use probes::{Decision, Probed, Side};
pub use stuck::StuckTest;
pub use verify::verify;

use crate::{Op, Sources, Span, Table, Type, Value, ids};

ids!(FunctionId, BlockId, Register, SlotId, GlobalId, LiteralId, InputId, LabelId);

#[derive(Clone, Debug)]
pub struct Program {
    pub sources: Arc<Sources>,
    /// Shared between the programs made for different entries of one code base.
    pub functions: Table<FunctionId, Arc<Function>>,
    pub globals: Table<GlobalId, Arc<Global>>,
    /// The generated harness: it reads the inputs, assumes the preconditions and calls the entry.
    pub start: FunctionId,
    pub entry: FunctionId,
    pub pointer_bytes: u8,
    /// Whether the target's compilers fuse `a * b + c` unless they are told not to.
    pub has_fma: bool,
    /// What the harness and the library models take for granted, as sentences for the report.
    pub assumptions: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub span: Span,
    /// A bundled library model. What happens inside it is reported at the user's call.
    pub bundled: bool,
    /// A struct or union is passed as a pointer to a copy, and returned through a leading pointer parameter. A variadic
    /// function has a last pointer parameter, to an object that holds the other arguments.
    pub parameters: Vec<Register>,
    pub returns: Option<Type>,
    pub registers: Table<Register, Type>,
    /// Objects that last for one call, and start uninitialised.
    pub slots: Table<SlotId, Object>,
    /// The first block is the entry, and no edge leads to it. The graph is reducible.
    pub blocks: Table<BlockId, BasicBlock>,
    pub literals: Table<LiteralId, Literal>,
    pub inputs: Table<InputId, Input>,
    /// Names and messages that instructions refer to.
    pub labels: Table<LabelId, String>,
}

#[derive(Clone, Debug)]
pub struct Object {
    pub name: String,
    pub size: u64,
    pub shape: Arc<Shape>,
}

/// The declared layout of an object. It only names the parts: any bytes may be accessed at any type.
#[derive(Clone, Debug)]
pub enum Shape {
    Scalar(Type),
    Array {
        element: Arc<Shape>,
        stride: u64,
    },
    /// Fields by name and offset. Those of a union overlap.
    Record(Vec<(String, u64, Arc<Shape>)>),
    Bytes,
}

#[derive(Clone, Debug)]
pub struct Global {
    pub object: Object,
    pub read_only: bool,
    pub owner: Owner,
    /// Sorted by offset. All other bytes start as zero.
    pub initial: Vec<(u64, Initial)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Program,
    /// What a pointer among the inputs points to. It may be freed, and is valid again once the harness has control.
    /// If its length is a guess, nothing is known of a run that goes outside it.
    Caller {
        is_guessed: bool,
    },
}

impl Owner {
    pub const GUESSED: Self = Self::Caller { is_guessed: true };
}

/// `fixed` bytes, and `each` more for each unit of a count.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub each: i64,
    pub fixed: i64,
}

impl Object {
    /// In the message of an access past the end of an object that has been shortened.
    pub const SHORTENED: &str = "whose size for these arguments is";

    /// Why nothing is known of a run that leaves an object whose length is a guess.
    pub fn beyond_guess(name: &str) -> String {
        format!("an access beyond the length that was guessed for `{name}` (`--length {name}=N` sets it)")
    }
}

#[derive(Clone, Debug)]
pub enum Initial {
    Literal(Literal),
    /// A pointer to a byte of a global.
    Address(GlobalId, i64),
    Function(FunctionId),
}

/// A constant in both meanings.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Literal {
    pub ty: Type,
    /// For a real, the nearest double.
    pub value: Value,
    /// The number as written, where `value` is not exactly that.
    pub ideal: Option<Rational>,
}

impl Literal {
    pub fn exact(ty: Type, value: Value) -> Self {
        Self { ty, value, ideal: None }
    }

    pub fn float(value: Float) -> Self {
        Self::exact(Type::Float(value.format()), Value::Float(value))
    }
}

/// A place where a run takes a value from outside.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    /// As users write it: `x`, `s->kp`, `a[3]`, `__VERIFIER_nondet_int`.
    pub name: String,
    pub ty: Type,
    /// Inclusive ends, compared as numbers. Without them, any value: for a float, NaN and the infinities too.
    pub range: Option<(Value, Value)>,
}

impl Input {
    /// Fixed addresses start here. One below is null plus an offset.
    pub const FIRST_DEVICE: u64 = 4096;
    /// How the name of a choice between a fused and an unfused sum begins.
    pub const FUSED: &str = "fused@";
    /// The name of a read at a fixed address.
    pub const DEVICE: &str = "device";
    /// The name of a read of storage that has no value yet.
    pub const UNINITIALISED: &str = "uninitialised";

    pub fn device(ty: Type) -> Self {
        Self { name: Self::DEVICE.into(), ty, range: None }
    }

    pub fn uninitialised(ty: Type) -> Self {
        Self { name: Self::UNINITIALISED.into(), ty, range: None }
    }
}

#[derive(Clone, Debug)]
pub struct BasicBlock {
    pub statements: Vec<Statement>,
    pub terminator: Terminator,
    /// Of the terminator.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub instruction: Instruction,
    /// Of the operator, for an operation.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Register(Register),
    Literal(LiteralId),
    Null,
    /// The address of an object or a function.
    Slot(SlotId),
    Global(GlobalId),
    Function(FunctionId),
}

#[derive(Clone, Debug)]
pub enum Instruction {
    Copy {
        to: Register,
        from: Operand,
    },
    /// The result has the type of `to`. `Eq`, `Lt`, `Le`, `Select` and `Convert` (to and from integers) also take
    /// pointers. Unless `checked`, the operation is the front end's own arithmetic and is never a fault.
    Apply {
        to: Register,
        op: Op,
        operands: Vec<Operand>,
        checked: bool,
    },
    /// `base` moved by `bytes`, an `IntType::OFFSET`.
    Offset {
        to: Register,
        base: Operand,
        bytes: Operand,
    },
    /// `left - right` in bytes, as an `IntType::OFFSET`.
    Distance {
        to: Register,
        left: Operand,
        right: Operand,
    },
    /// Reading uninitialised bytes is a memory fault, and gives an input named `uninitialised`. Unless `checked` (the
    /// unit around a bit-field that is being written), they read as zeros. An x87 value takes 10 bytes. A number
    /// at a fixed address is an input named `device`, and a write there has no effect.
    Load {
        to: Register,
        address: Operand,
        checked: bool,
    },
    Store {
        address: Operand,
        value: Operand,
    },
    /// As `memmove`: ideal values, pointers and uninitialised bytes are copied as they are.
    CopyBytes {
        to: Operand,
        from: Operand,
        count: Operand,
    },
    /// As `memset`, with an `IntType::BYTE`.
    FillBytes {
        to: Operand,
        byte: Operand,
        count: Operand,
    },
    /// The slot's bytes are uninitialised again: its declaration was reached.
    Declare {
        slot: SlotId,
    },
    /// A new uninitialised object. One on the stack ends with the call. It never fails.
    Allocate {
        to: Register,
        bytes: Operand,
        on_stack: bool,
    },
    /// The size of the object that `address` points into.
    SizeOf {
        to: Register,
        address: Operand,
    },
    /// `address` moved back by whole strides, as far as its object goes.
    Rewind {
        to: Register,
        address: Operand,
        stride: u32,
    },
    /// How many bytes from `address` on may be read, or written, as an `IntType::OFFSET`. It is never a fault.
    Room {
        to: Register,
        address: Operand,
        writes: bool,
    },
    /// From now on only as much of the object may be accessed as the integer `count` gives. Each object has one extent that
    /// varies, and one that does not, which makes it whole again.
    Shorten {
        object: GlobalId,
        count: Operand,
        extent: Extent,
    },
    Free {
        address: Operand,
    },
    Call {
        to: Option<Register>,
        callee: Operand,
        arguments: Vec<Operand>,
    },
    Input {
        to: Register,
        input: InputId,
    },
    /// Runs on which the Boolean is false do not exist.
    Assume {
        condition: Operand,
    },
    /// A false Boolean is a fault of this kind. It ends the run only where it is an assertion that is being checked.
    Check {
        kind: crate::Kind,
        condition: Operand,
        message: LabelId,
    },
    /// Marks a number that the source assigns to a name, or returns.
    Observe {
        role: Role,
        name: LabelId,
        value: Operand,
    },
    /// The rounding mode as an `IntType::INT`, by its position in `Rounding::MODES`.
    GetRounding {
        to: Register,
    },
    SetRounding {
        mode: Operand,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Assigned,
    /// At a `return` statement; the name is `return`.
    Returned,
    /// By the harness, after each call of the entry: `return`, and the objects that the entry may have written.
    Output,
}

#[derive(Clone, Debug)]
pub enum Terminator {
    Jump(BlockId),
    Branch {
        condition: Operand,
        then: BlockId,
        otherwise: BlockId,
    },
    /// A jump that ends one call of the entry. A transition system always cuts here, so that depth counts steps.
    Step(BlockId),
    Return(Option<Operand>),
    /// The run ends without a fault, as at `exit` or `abort`.
    Halt,
    /// A construct with no model, such as inline assembly. Nothing is known of a run that gets here.
    Unmodelled(LabelId),
}

impl Terminator {
    pub fn successors(&self) -> impl Iterator<Item = BlockId> + use<> {
        let targets = match *self {
            Self::Jump(to) | Self::Step(to) => [Some(to), None],
            Self::Branch { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Self::Return(_) | Self::Halt | Self::Unmodelled(_) => [None, None],
        };
        targets.into_iter().flatten()
    }

    pub fn successors_mut(&mut self) -> impl Iterator<Item = &mut BlockId> {
        let targets = match self {
            Self::Jump(to) | Self::Step(to) => [Some(to), None],
            Self::Branch { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Self::Return(_) | Self::Halt | Self::Unmodelled(_) => [None, None],
        };
        targets.into_iter().flatten()
    }
}

impl Program {
    /// How many statements the user's functions have.
    pub fn size(&self) -> usize {
        let blocks = self.functions.values().filter(|it| !it.bundled).flat_map(|it| it.blocks.values());
        blocks.map(|block| block.statements.len() + 1).sum()
    }
}

impl Function {
    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Register(register) => self.registers[register],
            Operand::Literal(literal) => self.literals[literal].ty,
            Operand::Null | Operand::Slot(_) | Operand::Global(_) | Operand::Function(_) => Type::Pointer,
        }
    }
}
