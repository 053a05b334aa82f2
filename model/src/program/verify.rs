//! The rules that every [`Program`] keeps: ids are in range, operands have the types that their instructions take, and
//! no edge leads to an entry block.

use super::{Function, Initial, Instruction, Operand, Program, Register, Terminator};
use crate::{Id, IntType, Op, Type};

/// Says which rule is first broken, and where.
pub fn verify(program: &Program) -> Result<(), String> {
    let start = program.functions.get(program.start).ok_or("the harness is missing")?;
    require(start.parameters.is_empty(), "the harness has parameters")?;
    require(program.functions.get(program.entry).is_some(), "the entry is missing")?;
    for global in program.globals.values() {
        let sound = |(offset, initial): &(u64, Initial)| {
            *offset < global.object.size
                && match initial {
                    Initial::Literal(literal) => literal.ty.holds(literal.value) && is_stored(literal.ty),
                    Initial::Address(target, _) => target.index() < program.globals.len(),
                    Initial::Function(function) => function.index() < program.functions.len(),
                }
        };
        if !(global.initial.iter().all(sound) && global.initial.is_sorted_by_key(|(offset, _)| *offset)) {
            return Err(format!("`{}` has a bad initialiser", global.object.name));
        }
    }
    let known =
        |function: &Function| function.parameters.iter().all(|&register| function.registers.get(register).is_some());
    require(program.functions.values().all(|function| known(function)), "a parameter is not a register")?;
    program.functions.values().try_for_each(|function| {
        Verifier { program, function }.function().map_err(|problem| format!("in `{}`: {problem}", function.name))
    })
}

impl Function {
    /// Whether a call from `caller` agrees with this function's types. Extra arguments are ignored.
    pub fn suits(&self, caller: &Function, to: Option<Register>, arguments: &[Operand]) -> bool {
        let parameters = self.parameters.iter().map(|&parameter| self.registers[parameter]);
        to.is_none_or(|to| self.returns == Some(caller.registers[to]))
            && parameters.eq(arguments.iter().take(self.parameters.len()).map(|&argument| caller.type_of(argument)))
    }
}

fn require(condition: bool, problem: &'static str) -> Result<(), &'static str> {
    if condition { Ok(()) } else { Err(problem) }
}

fn is_stored(ty: Type) -> bool {
    !matches!(ty, Type::Bool | Type::Real)
}

struct Verifier<'a> {
    program: &'a Program,
    function: &'a Function,
}

impl Verifier<'_> {
    fn function(&self) -> Result<(), String> {
        let Function { blocks, literals, inputs, .. } = self.function;
        require(!blocks.is_empty(), "there are no blocks")?;
        require(literals.values().all(|literal| literal.ty.holds(literal.value)), "a literal is not of its type")?;
        let ends_fit =
            |input: &super::Input| input.range.is_none_or(|(lo, hi)| input.ty.holds(lo) && input.ty.holds(hi));
        require(inputs.values().all(ends_fit), "an input's range is not of its type")?;
        for (id, block) in blocks.iter() {
            if let Some(bad) =
                block.statements.iter().find(|statement| self.instruction(&statement.instruction) != Some(true))
            {
                return Err(format!("block {}, line {}: {:?} is ill-formed", id.0, bad.span.line, bad.instruction));
            }
            if !self.terminator(&block.terminator) {
                return Err(format!("block {}: {:?} is ill-formed", id.0, block.terminator));
            }
        }
        Ok(())
    }

    /// `None` if the operand does not exist.
    fn ty(&self, operand: Operand) -> Option<Type> {
        let (index, count) = match operand {
            Operand::Register(id) => (id.index(), self.function.registers.len()),
            Operand::Literal(id) => (id.index(), self.function.literals.len()),
            Operand::Slot(id) => (id.index(), self.function.slots.len()),
            Operand::Global(id) => (id.index(), self.program.globals.len()),
            Operand::Function(id) => (id.index(), self.program.functions.len()),
            Operand::Null => (0, 1),
        };
        (index < count).then(|| self.function.type_of(operand))
    }

    fn terminator(&self, terminator: &Terminator) -> bool {
        terminator.successors().all(|target| (1..self.function.blocks.len()).contains(&target.index()))
            && match *terminator {
                Terminator::Branch { condition, .. } => self.ty(condition) == Some(Type::Bool),
                Terminator::Return(Some(value)) => self.ty(value).is_some_and(|ty| self.function.returns == Some(ty)),
                Terminator::Unmodelled(label) => self.function.labels.get(label).is_some(),
                _ => true,
            }
    }

    fn instruction(&self, instruction: &Instruction) -> Option<bool> {
        use Instruction::*;
        let result = |to| self.ty(Operand::Register(to));
        let is = |operand, ty| self.ty(operand) == Some(ty);
        let pointer = |operand| is(operand, Type::Pointer);
        let integer = |operand| matches!(self.ty(operand), Some(Type::Int(_)));
        let label = |label| self.function.labels.get(label).is_some();
        Some(match *instruction {
            Copy { to, from } => is(from, result(to)?),
            Apply { to, op, ref operands, .. } => {
                let types: Option<Vec<_>> = operands.iter().map(|&operand| self.ty(operand)).collect();
                operands.len() == op.arity() && takes(op, result(to)?, &types?)
            }
            Offset { to, base, bytes } => {
                result(to)? == Type::Pointer && pointer(base) && is(bytes, Type::Int(IntType::OFFSET))
            }
            Distance { to, left, right } => {
                result(to)? == Type::Int(IntType::OFFSET) && pointer(left) && pointer(right)
            }
            Load { to, address, .. } => is_stored(result(to)?) && pointer(address),
            Store { address, value } => is_stored(self.ty(value)?) && pointer(address),
            CopyBytes { to, from, count } => pointer(to) && pointer(from) && integer(count),
            FillBytes { to, byte, count } => pointer(to) && is(byte, Type::Int(IntType::BYTE)) && integer(count),
            Declare { slot } => pointer(Operand::Slot(slot)),
            Allocate { to, bytes, .. } => result(to)? == Type::Pointer && integer(bytes),
            SizeOf { to, address } => integer(Operand::Register(to)) && pointer(address),
            Rewind { to, address, stride } => result(to)? == Type::Pointer && pointer(address) && stride > 0,
            Room { to, address, .. } => result(to)? == Type::Int(IntType::OFFSET) && pointer(address),
            Shorten { object, count, extent } => pointer(Operand::Global(object)) && integer(count) && extent.each >= 0,
            Free { address } => pointer(address),
            Call { to, callee, ref arguments } => {
                pointer(callee)
                    && arguments
                        .iter()
                        .copied()
                        .chain(to.map(Operand::Register))
                        .all(|operand| self.ty(operand).is_some())
                    && match callee {
                        Operand::Function(id) => self.program.functions[id].suits(self.function, to, arguments),
                        _ => true,
                    }
            }
            Input { to, input } => self.function.inputs.get(input)?.ty == result(to)?,
            Assume { condition } => is(condition, Type::Bool),
            Check { condition, message, .. } => is(condition, Type::Bool) && label(message),
            Observe { name, value, .. } => self.ty(value)? != Type::Pointer && label(name),
            GetRounding { to } => result(to)? == Type::Int(IntType::INT),
            SetRounding { mode } => is(mode, Type::Int(IntType::INT)),
        })
    }
}

/// Whether the operation gives this type from operands of these.
fn takes(op: Op, ty: Type, operands: &[Type]) -> bool {
    use Type::{Bool, Float, Int, Pointer, Real};
    let uniform = operands.iter().all(|&operand| operand == ty);
    match (op, ty, operands) {
        (Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Neg, Int(_) | Float(_) | Real, _) => uniform,
        (Op::Rem, Int(_), _) | (Op::And | Op::Or | Op::Xor | Op::Not, Int(_) | Bool, _) => uniform,
        (
            Op::Abs | Op::Sqrt | Op::Fma | Op::Min | Op::Max | Op::CopySign | Op::Round(_) | Op::Math(_),
            Float(_) | Real,
            _,
        ) => uniform,
        (Op::Shl | Op::Shr, Int(_), &[value, Int(_)]) => value == ty,
        (Op::Eq | Op::Lt | Op::Le, Bool, &[a, b]) => a == b,
        (Op::Is(_), Bool, [Float(_)]) => true,
        (Op::Convert, Int(_), _) | (Op::Convert, Pointer, [Int(_) | Pointer]) => true,
        (Op::Convert, Float(_) | Real, [Int(_) | Float(_) | Real]) => true,
        (Op::Reinterpret, Int(int), &[Float(format)]) | (Op::Reinterpret, Float(format), &[Int(int)]) => {
            u32::from(int.bits) == format.bits()
        }
        (Op::Select, _, &[Bool, then, otherwise]) => then == ty && otherwise == ty,
        _ => false,
    }
}
