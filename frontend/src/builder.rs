//! Appends instructions to a function. It folds only what is exact in every meaning and cannot be a fault.

use fprec_model::program::*;
use fprec_model::{IntType, Kind, Op, Span, Table, Type, Value};
use fprec_numerics::{Environment, Float, Rounding};
use rustc_hash::FxHashMap;

pub const OFFSET: Type = Type::Int(IntType::OFFSET);
pub const BYTE: Type = Type::Int(IntType::BYTE);
pub const INT: Type = Type::Int(IntType::INT);

pub struct Builder {
    pub function: Function,
    pub current: BlockId,
    /// Given to whatever is appended next.
    pub span: Span,
    literals: FxHashMap<Literal, LiteralId>,
    labels: FxHashMap<String, LabelId>,
}

impl Builder {
    pub fn new(name: &str, span: Span, bundled: bool) -> Self {
        let function = Function {
            name: name.into(),
            span,
            bundled,
            parameters: Vec::new(),
            returns: None,
            registers: Table::default(),
            slots: Table::default(),
            blocks: Table::default(),
            literals: Table::default(),
            inputs: Table::default(),
            labels: Table::default(),
        };
        let mut builder =
            Self { function, current: BlockId(0), span, literals: FxHashMap::default(), labels: FxHashMap::default() };
        builder.block();
        builder
    }

    pub fn block(&mut self) -> BlockId {
        self.function.blocks.push(BasicBlock { statements: Vec::new(), terminator: Terminator::Halt, span: self.span })
    }

    /// Ends the current block, and goes on in `next`.
    pub fn end(&mut self, terminator: Terminator, next: BlockId) {
        let block = &mut self.function.blocks[self.current];
        (block.terminator, block.span) = (terminator, self.span);
        self.current = next;
    }

    /// Ends the current block. What follows is unreachable until a label.
    pub fn leave(&mut self, terminator: Terminator) {
        let next = self.block();
        self.end(terminator, next);
    }

    pub fn fall_into(&mut self, next: BlockId) {
        self.end(Terminator::Jump(next), next);
    }

    /// Goes on in `then`.
    pub fn branch(&mut self, condition: Operand, then: BlockId, otherwise: BlockId) {
        let terminator = match self.known(condition) {
            Some(Value::Bool(holds)) => Terminator::Jump(if holds { then } else { otherwise }),
            _ => Terminator::Branch { condition, then, otherwise },
        };
        self.end(terminator, then);
    }

    /// Goes on if the condition holds, and else jumps.
    pub fn unless(&mut self, condition: Operand, otherwise: BlockId) {
        let then = self.block();
        self.branch(condition, then, otherwise);
    }

    pub fn unmodelled(&mut self, what: &str) {
        let label = self.label(what);
        self.leave(Terminator::Unmodelled(label));
    }

    pub fn unmodelled_unless(&mut self, condition: Operand, what: &str) {
        let (then, otherwise, label) = (self.block(), self.block(), self.label(what));
        self.branch(condition, then, otherwise);
        self.current = otherwise;
        self.end(Terminator::Unmodelled(label), then);
    }

    pub fn emit(&mut self, instruction: Instruction) {
        self.function.blocks[self.current].statements.push(Statement { instruction, span: self.span });
    }

    pub fn register(&mut self, ty: Type) -> Register {
        self.function.registers.push(ty)
    }

    /// Appends an instruction that sets a new register.
    pub fn define(&mut self, ty: Type, instruction: impl FnOnce(Register) -> Instruction) -> Operand {
        let to = self.register(ty);
        self.emit(instruction(to));
        Operand::Register(to)
    }

    pub fn set(&mut self, to: Register, from: Operand) {
        self.emit(Instruction::Copy { to, from });
    }

    /// The value that an operand has now, whatever is assigned later.
    pub fn snapshot(&mut self, from: Operand) -> Operand {
        match from {
            Operand::Register(_) => self.define(self.type_of(from), |to| Instruction::Copy { to, from }),
            _ => from,
        }
    }

    pub fn type_of(&self, operand: Operand) -> Type {
        self.function.type_of(operand)
    }

    pub fn label(&mut self, text: &str) -> LabelId {
        match self.labels.get(text) {
            Some(&label) => label,
            None => *self.labels.entry(text.into()).or_insert(self.function.labels.push(text.into())),
        }
    }

    pub fn literal(&mut self, literal: Literal) -> Operand {
        Operand::Literal(
            *self.literals.entry(literal).or_insert_with_key(|new| self.function.literals.push(new.clone())),
        )
    }

    /// An integer, wrapped or rounded to any type.
    pub fn number(&mut self, ty: Type, number: i128) -> Operand {
        let value = match ty {
            Type::Bool => Value::Bool(number != 0),
            Type::Int(int) => Value::Int(int.wrap(number)),
            Type::Float(format) => Value::Float(Float::from_int(format, number, Rounding::NearestEven)),
            Type::Real => Value::Float(Float::from_int(fprec_numerics::Format::Double, number, Rounding::NearestEven)),
            Type::Pointer => return Operand::Null,
        };
        self.literal(Literal::exact(ty, value))
    }

    pub fn truth(&mut self, holds: bool) -> Operand {
        self.number(Type::Bool, holds.into())
    }

    pub fn size(&mut self, bytes: u64) -> Operand {
        self.number(OFFSET, bytes.into())
    }

    /// The value of a literal that is the same in both meanings.
    pub fn known(&self, operand: Operand) -> Option<Value> {
        let Operand::Literal(id) = operand else { return None };
        let literal = &self.function.literals[id];
        literal.ideal.is_none().then_some(literal.value)
    }

    pub fn known_int(&self, operand: Operand) -> Option<i128> {
        if let Value::Int(value) = self.known(operand)? { Some(value) } else { None }
    }

    /// An operation that the user wrote, if `checked`.
    pub fn operation(&mut self, op: Op, ty: Type, operands: &[Operand], checked: bool) -> Operand {
        match self.fold(op, ty, operands) {
            Some(literal) => self.literal(literal),
            None => self.define(ty, |to| Instruction::Apply { to, op, operands: operands.to_vec(), checked }),
        }
    }

    /// The front end's own arithmetic, in the type of the last operand.
    pub fn apply(&mut self, op: Op, operands: &[Operand]) -> Operand {
        let ty = match op {
            Op::Eq | Op::Lt | Op::Le | Op::Is(_) => Type::Bool,
            Op::Select => self.type_of(operands[1]),
            _ => self.type_of(operands[0]),
        };
        self.operation(op, ty, operands, false)
    }

    /// As [`Builder::apply`], with a constant as the second operand.
    pub fn apply_with(&mut self, op: Op, left: Operand, right: i128) -> Operand {
        match (op, right) {
            (Op::Mul, 1) | (Op::Shl | Op::Shr, 0) => left,
            _ => {
                let right = self.number(self.type_of(left), right);
                self.apply(op, &[left, right])
            }
        }
    }

    pub fn not(&mut self, condition: Operand) -> Operand {
        self.apply(Op::Not, &[condition])
    }

    pub fn convert(&mut self, value: Operand, to: Type, checked: bool) -> Operand {
        match (self.type_of(value), to) {
            (from, _) if from == to => value,
            (Type::Int(_), Type::Pointer) if self.known_int(value) == Some(0) => Operand::Null,
            (Type::Bool, Type::Float(_) | Type::Real | Type::Pointer) => {
                let number = self.convert(value, INT, false);
                self.convert(number, to, checked)
            }
            (from, Type::Bool) => {
                let zero = self.number(from, 0);
                let is_zero =
                    self.operation(Op::Eq, Type::Bool, &[value, zero], checked && matches!(from, Type::Float(_)));
                self.not(is_zero)
            }
            (Type::Float(_), _) | (_, Type::Float(_)) => self.operation(Op::Convert, to, &[value], checked),
            _ => self.operation(Op::Convert, to, &[value], false),
        }
    }

    fn fold(&self, op: Op, ty: Type, operands: &[Operand]) -> Option<Literal> {
        if let (Op::Neg, &[Operand::Literal(id)]) = (op, operands)
            && let Literal { value: Value::Float(value), ideal, .. } = &self.function.literals[id]
        {
            return Some(Literal { ty, value: Value::Float(value.neg()), ideal: ideal.as_ref().map(|ideal| -ideal) });
        }
        let second = match operands.get(1) {
            Some(&operand) => Some(self.known_int(operand)?),
            None => None,
        };
        let value = match (op, ty, self.known(operands[0])?, second) {
            (Op::Not, _, Value::Bool(holds), _) => Value::Bool(!holds),
            (Op::Convert, Type::Int(_), Value::Bool(holds), _) => Value::Int(holds.into()),
            (Op::Convert, Type::Int(int), Value::Int(value), _) => Value::Int(int.wrap(value)),
            (Op::Convert, Type::Float(format), Value::Int(value), _) => {
                let float = Float::from_int(format, value, Rounding::NearestEven);
                (float.to_int() == Some(value)).then_some(Value::Float(float))?
            }
            (Op::Convert, Type::Float(format), Value::Float(value), _) => {
                let float = value.convert(format, Environment::default());
                let survives = float.convert(value.format(), Environment::default()) == value;
                (survives && !float.is_subnormal() && !value.is_subnormal()).then_some(Value::Float(float))?
            }
            (Op::Eq, _, Value::Int(left), Some(right)) => Value::Bool(left == right),
            (Op::Lt, _, Value::Int(left), Some(right)) => Value::Bool(left < right),
            (Op::Le, _, Value::Int(left), Some(right)) => Value::Bool(left <= right),
            (_, Type::Int(int), Value::Int(left), _) => {
                let exact = match op {
                    Op::Neg => left.checked_neg(),
                    Op::Add => left.checked_add(second?),
                    Op::Sub => left.checked_sub(second?),
                    Op::Mul => left.checked_mul(second?),
                    Op::Div => left.checked_div(second?),
                    _ => None,
                };
                Value::Int(exact.filter(|&value| int.holds(value))?)
            }
            _ => return None,
        };
        Some(Literal::exact(ty, value))
    }

    pub fn offset(&mut self, base: Operand, bytes: Operand) -> Operand {
        match self.known_int(bytes) {
            Some(0) => base,
            _ => self.define(Type::Pointer, |to| Instruction::Offset { to, base, bytes }),
        }
    }

    pub fn offset_by(&mut self, base: Operand, bytes: u64) -> Operand {
        let bytes = self.size(bytes);
        self.offset(base, bytes)
    }

    pub fn load(&mut self, ty: Type, address: Operand, checked: bool) -> Operand {
        self.define(ty, |to| Instruction::Load { to, address, checked })
    }

    /// How many bytes can be read, or written, from an address on.
    pub fn room(&mut self, address: Operand, writes: bool) -> Operand {
        self.define(OFFSET, |to| Instruction::Room { to, address, writes })
    }

    pub fn store(&mut self, address: Operand, value: Operand) {
        self.emit(Instruction::Store { address, value });
    }

    pub fn copy_bytes(&mut self, to: Operand, from: Operand, count: u64) {
        if count > 0 {
            let count = self.size(count);
            self.emit(Instruction::CopyBytes { to, from, count });
        }
    }

    pub fn clear_bytes(&mut self, to: Operand, count: u64) {
        let (byte, count) = (self.number(BYTE, 0), self.size(count));
        self.emit(Instruction::FillBytes { to, byte, count });
    }

    pub fn input(&mut self, input: Input) -> Operand {
        let (ty, input) = (input.ty, self.function.inputs.push(input));
        self.define(ty, |to| Instruction::Input { to, input })
    }

    pub fn check(&mut self, kind: Kind, condition: Operand, message: &str) {
        let message = self.label(message);
        self.emit(Instruction::Check { kind, condition, message });
    }

    pub fn observe(&mut self, role: Role, name: &str, value: Operand) {
        if !self.function.bundled && matches!(self.type_of(value), Type::Int(_) | Type::Float(_)) {
            let name = self.label(name);
            self.emit(Instruction::Observe { role, name, value });
        }
    }
}
