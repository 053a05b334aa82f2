//! What each instruction reads and assigns.

use super::{Instruction, Operand, Register};

impl Instruction {
    /// The register that it assigns.
    pub fn target(&self) -> Option<Register> {
        use Instruction::*;
        match *self {
            Copy { to, .. } | Apply { to, .. } | Offset { to, .. } | Distance { to, .. } | Load { to, .. } => Some(to),
            Allocate { to, .. } | SizeOf { to, .. } | Input { to, .. } | GetRounding { to } => Some(to),
            Rewind { to, .. } | Room { to, .. } => Some(to),
            Call { to, .. } => to,
            _ => None,
        }
    }

    pub fn operands(&self) -> impl Iterator<Item = Operand> {
        use Instruction::*;
        let (named, listed): ([Option<Operand>; 3], &[Operand]) = match *self {
            Declare { .. } | Input { .. } | GetRounding { .. } => ([None; 3], &[]),
            Rewind { address, .. } | Room { address, .. } => ([Some(address), None, None], &[]),
            Copy { from: a, .. } | Load { address: a, .. } | Allocate { bytes: a, .. } | SizeOf { address: a, .. } => {
                ([Some(a), None, None], &[])
            }
            Free { address: a } | Assume { condition: a } | Check { condition: a, .. } => ([Some(a), None, None], &[]),
            Observe { value: a, .. } | SetRounding { mode: a } | Shorten { count: a, .. } => {
                ([Some(a), None, None], &[])
            }
            Offset { base: a, bytes: b, .. } | Distance { left: a, right: b, .. } | Store { address: a, value: b } => {
                ([Some(a), Some(b), None], &[])
            }
            CopyBytes { to, from: source, count } | FillBytes { to, byte: source, count } => {
                ([to, source, count].map(Some), &[])
            }
            Apply { ref operands, .. } => ([None; 3], operands),
            Call { callee, ref arguments, .. } => ([Some(callee), None, None], arguments),
        };
        named.into_iter().flatten().chain(listed.iter().copied())
    }
}
