//! The full meaning of each instruction.

use fprec_numerics::Rounding;

use super::code::{bits_of, value_of};
use super::execution::{Execution, Mode};
use super::faults::describe;
use super::ideal::Shadow;
use super::memory::Pointer;
use super::object::UNINITIALISED;
use super::{Event, Inputs, Stop};
use crate::program::{Input, Instruction, Operand, Register};
use crate::{IntType, Kind, Kinds, Op, Type, Value};

impl<'p> Execution<'p> {
    /// Executes the next instruction.
    pub(super) fn execute(&mut self, inputs: &mut dyn Inputs) -> Result<Option<Event<'p>>, Stop> {
        let (function, position) = (self.frame.function, self.positions[self.frame.next as usize]);
        self.frame.current = self.frame.next;
        self.frame.next += 1;
        let block = &function.blocks[position.block];
        let Some(statement) = block.statements.get(position.statement as usize) else {
            self.terminate(&block.terminator)?;
            return Ok(self.move_event());
        };
        match statement.instruction {
            Instruction::Copy { to, from } => self.copy_cell(self.index(Operand::Register(to)), self.index(from)),
            Instruction::Apply { to, op, ref operands, checked } => return self.apply(to, op, operands, checked),
            Instruction::Offset { to, base, bytes } => self.set(to, self.moved(self.bits(base), self.bits(bytes))),
            Instruction::Distance { to, left, right } => {
                let distance = self.pointer(left).address.wrapping_sub(self.pointer(right).address);
                self.set(to, IntType::signed(8 * self.program.pointer_bytes).wrap(distance.into()) as u128);
            }
            Instruction::Load { to, address, checked } => self.load(to, self.pointer(address), checked, inputs)?,
            Instruction::Store { address, value } => {
                let shadow = self.shadows[self.index(value)].clone();
                self.store(self.pointer(address), function.type_of(value), self.bits(value), &shadow)?;
            }
            Instruction::CopyBytes { to, from, count } => {
                self.charge(self.count(count) / 8);
                self.memory.copy(self.pointer(to), self.pointer(from), self.count(count))?;
            }
            Instruction::FillBytes { to, byte, count } => {
                self.charge(self.count(count) / 8);
                self.memory.fill(self.pointer(to), (self.bits(byte) as u8).into(), self.count(count))?;
            }
            Instruction::Declare { slot } => {
                self.memory.fill(self.pointer(Operand::Slot(slot)), UNINITIALISED, function.slots[slot].size)?;
            }
            Instruction::Allocate { to, bytes, on_stack } => {
                let pointer = self.memory.allocate("", self.count(bytes), on_stack)?;
                self.set(to, pointer.cell());
            }
            Instruction::SizeOf { to, address } => {
                let size = self.memory.find(self.pointer(address))?.0.valid;
                self.set(to, size.into());
            }
            Instruction::Rewind { to, address, stride } => {
                let start = self.memory.rewind(self.pointer(address), stride);
                self.set(to, start.cell());
            }
            Instruction::Room { to, address, writes } => {
                let room = self.memory.room(self.pointer(address), writes);
                self.set(to, room.into());
            }
            Instruction::Shorten { object, count, extent } => {
                let varying = self.value(count).position().saturating_mul(extent.each.into());
                self.memory.shorten(object, varying.saturating_add(extent.fixed.into()));
            }
            Instruction::Free { address } => self.memory.free(self.pointer(address), &self.program.globals)?,
            Instruction::Call { to, callee, ref arguments } => {
                self.call(to, callee, arguments)?;
                return Ok(self.move_event());
            }
            Instruction::Input { to, input } => {
                let value = self.draw(&function.inputs[input], inputs)?;
                self.set_exact(to, value);
            }
            // Whether a run exists is for the machine to say.
            Instruction::Assume { condition } if self.bits(condition) != 0 || self.mode == Mode::Ideal => {}
            Instruction::Assume { .. } => return Err(Stop::Excluded("an assumption is false".into())),
            Instruction::Check { condition, .. } if self.bits(condition) != 0 => {}
            Instruction::Check { kind, message, .. } => self.fault(kind, || function.labels[message].clone())?,
            Instruction::Observe { role, name, value } => {
                self.observed = self.index(value);
                return Ok(Some(Event::Observed { role, name: &function.labels[name], value: self.value(value) }));
            }
            Instruction::GetRounding { to } => {
                let position = Rounding::MODES.iter().position(|&mode| mode == self.environment.rounding);
                self.set(to, position.unwrap_or_default() as u128);
            }
            Instruction::SetRounding { mode } => {
                let mode = Rounding::MODES.get(self.count(mode) as usize);
                self.environment.rounding = mode.copied().unwrap_or(self.environment.rounding);
            }
        }
        Ok(None)
    }

    #[inline]
    pub(super) fn index(&self, operand: Operand) -> usize {
        self.cell(&self.frame.bank, operand) as usize
    }

    #[inline]
    pub(super) fn bits(&self, operand: Operand) -> u128 {
        self.cells[self.index(operand)]
    }

    #[inline]
    pub(super) fn value(&self, operand: Operand) -> Value {
        value_of(self.frame.function.type_of(operand), self.bits(operand))
    }

    /// A number of bytes. A negative one is larger than any object.
    fn count(&self, operand: Operand) -> u64 {
        self.bits(operand).try_into().unwrap_or(u64::MAX)
    }

    #[inline]
    fn set(&mut self, to: Register, bits: u128) {
        self.set_shadowed(to, bits, Shadow::NONE);
    }

    #[inline]
    fn set_shadowed(&mut self, to: Register, bits: u128, shadow: Shadow) {
        let to = self.index(Operand::Register(to));
        self.cells[to] = bits;
        if self.shadowed {
            self.shadows[to] = shadow;
        }
    }

    /// Sets a register to a value that is its own ideal.
    #[inline]
    fn set_exact(&mut self, to: Register, value: Value) {
        match (self.frame.function.registers[to], value) {
            (Type::Pointer, _) => {
                self.set(to, self.memory.pointer_at(bits_of(value) as u64 & self.address_mask()).cell())
            }
            (_, Value::Float(x)) if self.mode == Mode::Ideal => self.set_shadowed(to, x.to_bits(), Shadow::exact(x)),
            _ => self.set(to, bits_of(value)),
        }
    }

    fn draw(&mut self, input: &Input, inputs: &mut dyn Inputs) -> Result<Value, Stop> {
        let value = inputs.next(input);
        if self.settings.keep_inputs {
            self.consumed.inputs.push((input.name.clone(), value));
            self.memory.used += size_of::<Value>() as u64;
            self.memory.check_limit()?;
        }
        match input.range {
            _ if input.admits(value) => Ok(value),
            Some((lo, hi)) => {
                Err(Stop::Excluded(format!("`{}` is {value}, outside its range {lo} to {hi}", input.name)))
            }
            None => Err(Stop::Excluded(format!("`{}` is {value}, which is not of type {}", input.name, input.ty))),
        }
    }

    fn load(&mut self, to: Register, address: Pointer, checked: bool, inputs: &mut dyn Inputs) -> Result<(), Stop> {
        let ty = self.frame.function.registers[to];
        if address.is_device() && ty != Type::Pointer {
            let value = self.draw(&Input::device(ty), inputs)?;
            self.set_exact(to, value);
            return Ok(());
        }
        let size = self.size_of(ty);
        let mut loaded = self.memory.load(address, size)?;
        let shadow = if self.mode == Mode::Ideal { self.memory.load_shadow(address, size)? } else { Shadow::NONE };
        if checked && loaded.missing != 0 {
            self.fault(Kind::Memory, || "this reads uninitialised storage".into())?;
            // An uninitialised pointer is null: no other value is sure to be to no object.
            if ty != Type::Pointer {
                let drawn = self.draw(&Input::uninitialised(ty), inputs)?;
                loaded.bits |= bits_of(drawn) & loaded.missing;
            }
            self.memory.store(address, size, loaded.bits, 0, &shadow)?;
        }
        let (value, shadow) = match self.memory.cell_for(ty, loaded) {
            bits if self.mode == Mode::Ideal => shadow.rebuilt(ty, bits),
            bits => (bits, shadow),
        };
        self.set_shadowed(to, value, shadow);
        Ok(())
    }

    pub(super) fn store(&mut self, address: Pointer, ty: Type, bits: u128, shadow: &Shadow) -> Result<(), Stop> {
        let provenance = if ty == Type::Pointer { Pointer::from_cell(bits).provenance } else { 0 };
        self.memory.store(address, self.size_of(ty), shadow.exposed(ty, bits), provenance, shadow)
    }

    fn apply(&mut self, to: Register, op: Op, operands: &[Operand], checked: bool) -> Result<Option<Event<'p>>, Stop> {
        let function = self.frame.function;
        if op == Op::Select {
            let chosen = if self.bits(operands[0]) != 0 { operands[1] } else { operands[2] };
            self.copy_cell(self.index(Operand::Register(to)), self.index(chosen));
            return Ok(None);
        }
        let (ty, operand_ty) = (function.registers[to], function.type_of(operands[0]));
        let mut values = [self.value(operands[0]); 3];
        for (value, &operand) in values.iter_mut().zip(operands).skip(1) {
            *value = self.value(operand);
        }
        let (tested, values) = ([values[0], values[1]], &values[..operands.len()]);
        if ty == Type::Pointer {
            match operand_ty {
                Type::Pointer => self.set(to, self.bits(operands[0])),
                _ => self.set_exact(to, values[0]),
            }
            return Ok(None);
        }

        let mut result = op.machine(ty, values, self.environment);
        // The wide formats' library is computed in high precision, and takes up to milliseconds.
        if matches!((op, ty), (Op::Math(_), Type::Float(format)) if format.bits() > 64) {
            self.charge(256);
        }
        if self.mode == Mode::Ideal || ty == Type::Real || operand_ty == Type::Real {
            self.charge(16);
            let shadow;
            (result, shadow) = self.apply_logged(op, ty, operands, result)?;
            let is_kept = self.mode == Mode::Ideal || ty == Type::Real;
            self.set_shadowed(to, bits_of(result), if is_kept { shadow } else { Shadow::NONE });
        } else {
            self.set(to, bits_of(result));
        }
        if checked && result.float().is_none_or(|result| !result.is_normal()) {
            self.check(op, (ty, operand_ty), values, result)?;
        }
        let is_test = matches!((operand_ty, ty), (Type::Float(_), Type::Bool | Type::Int(_))) && op != Op::Reinterpret;
        Ok((is_test && self.mode != Mode::Plain).then_some(Event::Tested { op, operands: tested, result }))
    }

    fn check(&mut self, op: Op, (ty, operand_ty): (Type, Type), values: &[Value], result: Value) -> Result<(), Stop> {
        let kinds = op.faults(ty, operand_ty);
        if kinds == Kinds::NONE {
            return Ok(());
        }
        for kind in kinds.iter() {
            if self.settings.checks.contains(kind) && op.raises(kind, ty, values, result, self.environment) {
                self.fault(kind, || describe(kind, op, ty, values, result))?;
            }
        }
        Ok(())
    }
}
