//! A program as text, for people.

use std::fmt;

use super::{Function, Initial, Instruction, Literal, Operand, Program, Register, Terminator};

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (id, global) in self.globals.iter() {
            let keyword = if global.read_only { "constant" } else { "global" };
            writeln!(f, "{keyword} {} ({} bytes)", self.global_name(id), global.object.size)?;
            for (offset, initial) in &global.initial {
                match initial {
                    Initial::Literal(literal) => writeln!(f, "  +{offset}: {literal}")?,
                    Initial::Address(target, bytes) => {
                        writeln!(f, "  +{offset}: {}{bytes:+}", self.global_name(*target))?
                    }
                    Initial::Function(function) => writeln!(f, "  +{offset}: {}", self.functions[*function].name)?,
                }
            }
        }
        self.functions.values().try_for_each(|function| write!(f, "\n{}", Dump { program: self, function }))
    }
}

impl Program {
    fn global_name(&self, id: super::GlobalId) -> String {
        format!("@{}.{}", self.globals[id].object.name, id.0)
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.value.exact(), self.ty)?;
        self.ideal.iter().try_for_each(|ideal| write!(f, "~{ideal}"))
    }
}

struct Dump<'a> {
    program: &'a Program,
    function: &'a Function,
}

impl fmt::Display for Dump<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let function = self.function;
        let parameters: Vec<_> = function.parameters.iter().map(|&parameter| self.typed(parameter)).collect();
        let returns = function.returns.map(|ty| format!(" -> {ty}")).unwrap_or_default();
        let bundled = if function.bundled { "bundled " } else { "" };
        writeln!(f, "{bundled}function {}({}){returns}", function.name, parameters.join(", "))?;
        for (id, slot) in function.slots.iter() {
            writeln!(f, "  slot {} ({} bytes)", self.operand(Operand::Slot(id)), slot.size)?;
        }
        for (id, block) in function.blocks.iter() {
            writeln!(f, "b{}:", id.0)?;
            let statements =
                block.statements.iter().map(|statement| (self.instruction(&statement.instruction), statement.span));
            for (text, span) in statements.chain([(self.terminator(&block.terminator), block.span)]) {
                writeln!(f, "  {text:<64} ; {}:{}", span.line, span.column)?;
            }
        }
        Ok(())
    }
}

impl Dump<'_> {
    fn typed(&self, register: Register) -> String {
        format!("%{}: {}", register.0, self.function.registers[register])
    }

    fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Register(register) => format!("%{}", register.0),
            Operand::Literal(literal) => self.function.literals[literal].to_string(),
            Operand::Null => "null".into(),
            Operand::Slot(slot) => format!("&{}.{}", self.function.slots[slot].name, slot.0),
            Operand::Global(global) => self.program.global_name(global),
            Operand::Function(function) => self.program.functions[function].name.clone(),
        }
    }

    fn operands(&self, operands: &[Operand]) -> Vec<String> {
        operands.iter().map(|&operand| self.operand(operand)).collect()
    }

    fn instruction(&self, instruction: &Instruction) -> String {
        use Instruction::*;
        let form = |name: &str, operands: &[Operand]| format!("{name} {}", self.operands(operands).join(", "));
        let mark = |text: String, checked| if checked { text } else { text + " unchecked" };
        let labels = &self.function.labels;
        let (to, text) = match *instruction {
            Copy { to, from } => (Some(to), self.operand(from)),
            Apply { to, op, ref operands, checked } => (Some(to), mark(op.show(&self.operands(operands)), checked)),
            Offset { to, base, bytes } => (Some(to), form("offset", &[base, bytes])),
            Distance { to, left, right } => (Some(to), form("distance", &[left, right])),
            Load { to, address, checked } => (Some(to), mark(form("load", &[address]), checked)),
            Store { address, value } => (None, form("store", &[address, value])),
            CopyBytes { to, from, count } => (None, form("copy", &[to, from, count])),
            FillBytes { to, byte, count } => (None, form("fill", &[to, byte, count])),
            Declare { slot } => (None, form("declare", &[Operand::Slot(slot)])),
            Allocate { to, bytes, on_stack } => {
                (Some(to), form(if on_stack { "alloca" } else { "allocate" }, &[bytes]))
            }
            SizeOf { to, address } => (Some(to), form("size", &[address])),
            Rewind { to, address, stride } => (Some(to), form(&format!("rewind {stride}"), &[address])),
            Room { to, address, writes } => (Some(to), form(if writes { "writable" } else { "readable" }, &[address])),
            Shorten { object, count, extent } => (
                None,
                form(&format!("shorten {} + {} *", extent.fixed, extent.each), &[Operand::Global(object), count]),
            ),
            Free { address } => (None, form("free", &[address])),
            Call { to, callee, ref arguments } => {
                (to, format!("call {}({})", self.operand(callee), self.operands(arguments).join(", ")))
            }
            Input { to, input } => {
                let input = &self.function.inputs[input];
                let range = input.range.map(|(lo, hi)| format!(" in [{lo}, {hi}]")).unwrap_or_default();
                (Some(to), format!("input {:?}{range}", input.name))
            }
            Assume { condition } => (None, form("assume", &[condition])),
            Check { kind, condition, message } => {
                (None, form(&format!("check {kind} {:?}", labels[message]), &[condition]))
            }
            Observe { role, name, value } => (None, form(&format!("observe {role:?} {:?}", labels[name]), &[value])),
            GetRounding { to } => (Some(to), "rounding".into()),
            SetRounding { mode } => (None, form("set rounding", &[mode])),
        };
        to.map(|to| self.typed(to) + " = ").unwrap_or_default() + &text
    }

    fn terminator(&self, terminator: &Terminator) -> String {
        match *terminator {
            Terminator::Jump(to) => format!("jump b{}", to.0),
            Terminator::Branch { condition, then, otherwise } => {
                format!("if {} then b{} else b{}", self.operand(condition), then.0, otherwise.0)
            }
            Terminator::Step(to) => format!("step b{}", to.0),
            Terminator::Return(Some(value)) => format!("return {}", self.operand(value)),
            Terminator::Return(None) => "return".into(),
            Terminator::Halt => "halt".into(),
            Terminator::Unmodelled(what) => format!("unmodelled {:?}", self.function.labels[what]),
        }
    }
}
