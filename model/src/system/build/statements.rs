//! What each instruction does to the current state.

use fprec_numerics::Rounding;

use super::Builder;
use super::access::Source;
use super::events::spelling;
use super::objects::Origin;
use super::pointer::Pointer;
use super::state::Scalar;
use crate::graph::{Graph, Meaning, NodeId};
use crate::program::{Function, Input, Instruction, Operand};
use crate::{IntType, Kind, Op, Type, Value};

impl Builder<'_> {
    /// Any instruction but a call.
    pub(super) fn perform(&mut self, function: &Function, instruction: &Instruction) {
        let (to, value) = match *instruction {
            Instruction::Copy { to, from } => (to, self.scalar(from)),
            Instruction::Apply { to, op, ref operands, checked } => {
                (to, self.operate(op, function.registers[to], operands, checked))
            }
            Instruction::Offset { to, base, bytes } => {
                let (base, bytes) = (self.pointer(base), self.number(bytes));
                let distance = self.as_offset(bytes);
                (to, Scalar::Pointer(Pointer { offset: self.sum(base.offset, distance), ..base }))
            }
            Instruction::Distance { to, left, right } => {
                let (left, right) = (self.pointer(left), self.pointer(right));
                (to, Scalar::Number(self.relate(Op::Sub, left, right)))
            }
            Instruction::Load { to, address, checked } => {
                let pointer = self.pointer(address);
                (to, self.load(pointer, function.registers[to], checked))
            }
            Instruction::Allocate { to, bytes, on_stack } => {
                let bytes = self.number(bytes);
                (to, Scalar::Pointer(self.allocate(bytes, on_stack)))
            }
            Instruction::SizeOf { to, address } => {
                let pointer = self.pointer(address);
                let size = self.by_target(pointer, Self::size_of);
                (to, Scalar::Number(self.graph.exact(Op::Convert, function.registers[to], &[size])))
            }
            Instruction::Rewind { to, address, stride } => {
                let pointer = self.pointer(address);
                (to, Scalar::Pointer(self.rewind(pointer, stride)))
            }
            Instruction::Room { to, address, writes } => {
                let pointer = self.pointer(address);
                (to, Scalar::Number(self.room(pointer, writes)))
            }
            Instruction::Input { to, input } => {
                let input = &function.inputs[input];
                let read = self.read(Graph::TRUE, input.clone());
                // A length that has one value makes its loops counted.
                let value = match (input.ty, input.range) {
                    (Type::Int(int), Some((Value::Int(lo), Value::Int(hi)))) if lo == hi => self.graph.int(int, lo),
                    _ => read,
                };
                (to, Scalar::Number(value))
            }
            Instruction::GetRounding { to } => (to, Scalar::Number(self.state.rounding)),
            _ => return self.take_effect(function, instruction),
        };
        self.assign(to, value);
    }

    /// An instruction that has no result.
    fn take_effect(&mut self, function: &Function, instruction: &Instruction) {
        match *instruction {
            Instruction::Store { address, value } => {
                let (pointer, value) = (self.pointer(address), self.scalar(value));
                self.jumps.latest_store = self.run.written.len();
                self.note_product(value);
                self.store(pointer, value);
            }
            Instruction::CopyBytes { to, from: source, count } | Instruction::FillBytes { to, byte: source, count } => {
                let source = match self.scalar(source) {
                    Scalar::Pointer(from) => Source::Memory(from),
                    Scalar::Number(byte) => Source::Byte(byte),
                };
                let (to, count) = (self.pointer(to), self.number(count));
                self.move_bytes(to, source, count);
            }
            Instruction::Declare { slot } => {
                let object = self.object(Origin::Slot(self.frame().context, slot));
                self.forget(object);
            }
            Instruction::Shorten { object, count, extent } => {
                let (object, count) = (self.object(Origin::Global(object)), self.number(count));
                self.shorten(object, count, extent);
            }
            Instruction::Free { address } => {
                let pointer = self.pointer(address);
                self.free(pointer);
            }
            Instruction::Assume { condition } => {
                let condition = self.number(condition);
                self.assume(condition);
            }
            Instruction::Check { kind, condition, message } => {
                let holds = self.number(condition);
                let fails = self.graph.not(holds);
                self.fails(kind, fails, |_| function.labels[message].clone());
                if kind == Kind::Assertion && self.options.checks.contains(kind) {
                    let failed = self.fork(holds);
                    self.run.ends.extend(failed.map(|state| state.position));
                }
            }
            Instruction::Observe { role, name, value } => {
                if let Scalar::Number(value) = self.scalar(value) {
                    self.observe(role, name, value);
                }
            }
            Instruction::SetRounding { mode } => {
                let mode = self.number(mode);
                let (position, mode) = (self.graph.cast(IntType::OFFSET, mode), self.graph.cast(IntType::INT, mode));
                let is_no_mode = self.outside(position, 0, 3);
                self.state.rounding = self.graph.select(is_no_mode, self.state.rounding, mode);
            }
            _ => unreachable!("the instruction has a result, or is a call"),
        }
    }

    fn operate(&mut self, op: Op, ty: Type, operands: &[Operand], checked: bool) -> Scalar {
        let mut scalars = [Scalar::Number(Graph::FALSE); 3];
        for (scalar, &operand) in scalars.iter_mut().zip(operands) {
            *scalar = self.scalar(operand);
        }
        match (op, scalars) {
            (Op::Select, [Scalar::Number(condition), a, b]) => self.select_scalar(condition, a, b),
            (Op::Convert, [pointer @ Scalar::Pointer(_), ..]) if ty == Type::Pointer => pointer,
            (Op::Convert, [Scalar::Pointer(pointer), ..]) => Scalar::Number(self.pointer_to_integer(pointer, ty)),
            (_, [Scalar::Number(integer), ..]) if ty == Type::Pointer => {
                Scalar::Pointer(self.integer_to_pointer(integer))
            }
            (_, [Scalar::Pointer(a), Scalar::Pointer(b), _]) => Scalar::Number(self.relate(op, a, b)),
            (_, [Scalar::Number(a), Scalar::Number(b), Scalar::Number(c)]) => {
                let plain = self.compute(op, ty, &[a, b, c][..operands.len()], checked);
                Scalar::Number(self.or_fused(op, [a, b], plain))
            }
            _ => unreachable!("the operands suit the operation"),
        }
    }

    pub(super) fn compute(&mut self, op: Op, ty: Type, operands: &[NodeId], checked: bool) -> NodeId {
        let operand_ty = self.graph[operands[0]].ty;
        let rounds = Graph::depends_on_mode(op, ty, operand_ty);
        let first_new = self.graph.nodes().len();
        let result = self.in_current_mode(rounds, |graph, mode| graph.apply(op, ty, mode, operands));
        self.note_origins(first_new);
        let is_comparison = matches!(op, Op::Eq | Op::Lt | Op::Le);
        if is_comparison {
            self.note_gap(operands);
        }
        if !checked {
            return result;
        }
        let checks = self.options.checks;
        for kind in op.faults(ty, operand_ty).iter().filter(|&kind| checks.contains(kind)) {
            let raised = self.in_current_mode(rounds, |graph, mode| graph.raises(kind, op, ty, mode, operands));
            self.fails(kind, raised, |_| spelling(op, ty));
        }
        let is_cast = op == Op::Convert && matches!(ty, Type::Int(_) | Type::Bool);
        if matches!(operand_ty, Type::Float(_)) && (is_comparison || is_cast) {
            self.watch(Kind::UnstableBranch, result, |_| spelling(op, ty));
        } else if matches!((op, ty), (Op::Add | Op::Sub, Type::Float(_))) {
            self.watch(Kind::Cancellation, result, |_| spelling(op, ty));
        }
        result
    }

    /// Unless asked, only the machine's meaning tells the modes apart: the others cover them all.
    fn in_current_mode(&mut self, rounds: bool, make: impl Fn(&mut Graph, Rounding) -> NodeId) -> NodeId {
        let (graph, mode) = (&mut self.graph, self.state.rounding);
        if !rounds || (graph.meaning != Meaning::Machine && !self.options.keep_modes) {
            return make(graph, Rounding::NearestEven);
        }
        let (low, high) = graph.range(mode);
        let (low, high) = (low.clamp(0, 3), high.clamp(0, 3));
        let last = make(graph, Rounding::MODES[high as usize]);
        (low..high).rev().fold(last, |others, position| {
            let number = graph.int(IntType::INT, position);
            let is_current = graph.exact(Op::Eq, Type::Bool, &[mode, number]);
            let value = make(graph, Rounding::MODES[position as usize]);
            graph.select(is_current, value, others)
        })
    }

    pub(super) fn initial_rounding(&mut self) -> NodeId {
        match Rounding::MODES.iter().position(|&mode| Some(mode) == self.options.rounding) {
            Some(position) => self.graph.int(IntType::INT, position as i128),
            None => {
                let range = Some((Value::Int(0), Value::Int(3)));
                self.read(Graph::TRUE, Input { name: "rounding".into(), ty: Type::Int(IntType::INT), range })
            }
        }
    }
}
