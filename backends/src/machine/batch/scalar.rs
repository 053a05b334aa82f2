//! One lane at a time, by the model's own definitions: for whatever the vector loops leave.

use fprec_model::{Class, Kind, Op, Type, Value};
use fprec_numerics::{Environment, Float, Format, Real};

use super::lanes::{Registers, is_wide};
use super::tape::{Instruction, Tape, Task};
use super::{LANES, Mask, Slot, lanes_of};

pub fn constant(instruction: &Instruction, registers: &mut Registers, tape: &Tape) {
    let Task::Constant(index) = instruction.task else { unreachable!("the instruction is a constant") };
    let (literal, slot) = (&tape.constants[index as usize], instruction.result);
    registers.fill(slot, literal.value);
    registers.open[slot.index()] = 0;
    if slot.ty == Type::Real {
        (0..LANES).for_each(|lane| set_real(registers, slot, lane, literal.ideal.as_ref().map(Real::from)));
    }
}

/// Computes these lanes and marks those that the operation itself leaves open. Gives the work done.
#[inline(never)]
pub fn run(instruction: &Instruction, lanes: Mask, registers: &mut Registers, tape: &Tape) -> usize {
    if let Task::Constant(_) = instruction.task {
        constant(instruction, registers, tape);
        return 1;
    }
    let result = instruction.result;
    let has_reals = result.ty == Type::Real || instruction.operands[0].ty == Type::Real;
    let (mut work, mut latest) = (0, None);
    for lane in lanes_of(lanes) {
        let operands = instruction.operands.map(|operand| registers.get(operand, lane));
        let (value, is_open) = match (instruction.task, latest) {
            (Task::Apply(op, rounding), _) if has_reals => {
                on_reals(instruction, op, rounding, lane, registers, &mut work)
            }
            // A search changes few inputs at a time, so neighbouring lanes often agree.
            (_, Some((same, outcome))) if same == operands => outcome,
            _ => {
                work += cost(instruction);
                on_machine(instruction, &operands, tape)
            }
        };
        latest = Some((operands, (value, is_open)));
        registers.put(result, lane, value);
        registers.open[result.index()] |= Mask::from(is_open) << lane;
        work += 2;
    }
    work
}

fn cost(instruction: &Instruction) -> usize {
    match instruction.task {
        Task::Apply(Op::Math(_), _) if is_wide(instruction.result.ty) => 5000,
        Task::Apply(..) => 4,
        _ => 1,
    }
}

fn on_machine(instruction: &Instruction, values: &[Value; 4], tape: &Tape) -> (Value, bool) {
    let environment = |rounding| Environment { rounding, flush_to_zero: tape.flush_to_zero };
    match instruction.task {
        Task::Apply(op, rounding) => {
            let (ty, operands) = (instruction.result.ty, &values[..op.arity()]);
            let result = op.machine(ty, operands, environment(rounding));
            (result, is_open(op, ty, operands, result, environment(rounding)))
        }
        Task::Raises(kind, op, rounding) => {
            let (ty, operands) = (instruction.operands[3].ty, &values[..op.arity()]);
            let is_open = op.is_approximate() && matches!(kind, Kind::Overflow | Kind::Underflow);
            (Value::Bool(op.raises(kind, ty, operands, values[3], environment(rounding))), is_open)
        }
        Task::Lookup(table) => {
            let (table, index) = (&tape.tables[table as usize], values[0].int().expect("an index is an integer"));
            (table[index.clamp(0, table.len() as i128 - 1) as usize], false)
        }
        Task::Gap => {
            let has_nan = values.iter().any(|value| value.float().is_some_and(Float::is_nan));
            let gap = if has_nan { f64::NAN } else { values[0].position().abs_diff(values[1].position()) as f64 };
            (Value::Float(gap.into()), false)
        }
        Task::Constant(_) | Task::Penalty(_) => unreachable!("it fills every lane at once"),
    }
}

fn is_open(op: Op, ty: Type, operands: &[Value], result: Value, environment: Environment) -> bool {
    let last = operands[operands.len() - 1];
    match (op, ty) {
        (Op::Div | Op::Rem, Type::Int(_)) => last == Value::Int(0),
        (Op::Shl | Op::Shr, Type::Int(int)) => !last.int().is_some_and(|count| (0..int.bits.into()).contains(&count)),
        (Op::Convert, Type::Int(_)) => op.raises(Kind::FloatToInt, ty, operands, result, environment),
        (Op::Reinterpret | Op::CopySign | Op::Is(Class::Negative), _) => last.float().is_some_and(Float::is_nan),
        // C leaves the order of the two zeros open.
        (Op::Min | Op::Max, _) => {
            let [a, b] = [operands[0], last].map(|operand| operand.float().map(|x| x.flushed(environment)));
            a != b && [a, b].iter().all(|x| x.is_some_and(Float::is_zero))
        }
        _ => op.is_approximate(),
    }
}

fn set_real(registers: &mut Registers, slot: Slot, lane: usize, exact: Option<Real>) {
    match exact {
        Some(exact) => registers.reals.insert((slot.index(), lane), exact),
        None => registers.reals.remove(&(slot.index(), lane)),
    };
}

/// An operation that takes or gives a real. It is open where the reference arithmetic cannot settle it.
fn on_reals(
    instruction: &Instruction,
    op: Op,
    rounding: fprec_numerics::Rounding,
    lane: usize,
    registers: &mut Registers,
    work: &mut usize,
) -> (Value, bool) {
    let result = instruction.result;
    let values = instruction.operands.map(|operand| registers.get(operand, lane));
    let values = &values[..op.arity()];
    let stored = |slot: &Slot| registers.reals.get(&(slot.index(), lane)).filter(|_| slot.ty == Type::Real);
    let is_double = |value: &Value| match value {
        Value::Float(x) => Format::Double.holds(x.format()) && x.is_finite(),
        _ => value.int().is_some_and(|whole| i32::try_from(whole).is_ok()),
    };
    let needs_no_arithmetic = matches!(op, Op::Eq | Op::Lt | Op::Le) || (op, result.ty) == (Op::Convert, Type::Real);
    let stand_in = || op.machine(result.ty, values, rounding.into());
    let (value, exact, is_open) = if needs_no_arithmetic
        && values.iter().all(is_double)
        && instruction.operands().iter().all(|it| stored(it).is_none())
    {
        (stand_in(), None, false)
    } else {
        *work += if let Op::Math(_) | Op::Sqrt = op { 5000 } else { 50 };
        let number = |(slot, &value): (&Slot, &Value)| stored(slot).cloned().unwrap_or_else(|| value.real());
        let numbers: Vec<Real> = instruction.operands().iter().zip(values).map(number).collect();
        match op.on_reals(result.ty, rounding, &numbers) {
            Some((value, exact)) => (value, exact, false),
            None => (stand_in(), None, true),
        }
    };
    if result.ty == Type::Real {
        set_real(registers, result, lane, exact);
    }
    (value, is_open)
}
