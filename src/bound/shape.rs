//! What a program's shape says about how its loops are best bounded.

use std::collections::BTreeSet;

use fprec_model::program::{BlockId, Function, Instruction, Operand, Role, Terminator};
use fprec_model::{Id, Op, Type};

use crate::{Program, names};

/// Whether no run returns, so that unwinding cannot help.
pub(crate) fn is_endless(program: &Program) -> bool {
    [program.start, program.entry].into_iter().any(|function| never_returns(&program.functions[function]))
}

pub(super) fn has_steps(program: &Program) -> bool {
    program.functions[program.start].blocks.values().any(|block| matches!(block.terminator, Terminator::Step(_)))
}

fn never_returns(function: &Function) -> bool {
    let (mut seen, mut pending, mut loops) = (vec![false; function.blocks.len()], vec![BlockId(0)], false);
    while let Some(block) = pending.pop() {
        let terminator = &function.blocks[block].terminator;
        if std::mem::replace(&mut seen[block.index()], true) {
            loops = true;
        } else if matches!(terminator, Terminator::Return(_)) {
            return false;
        } else {
            pending.extend(terminator.successors());
        }
    }
    loops
}

/// An entry that never returns has no outputs, so the floats that are assigned stand in for them.
pub(super) fn stand_ins(program: &Program) -> Vec<String> {
    if never_returns(&program.functions[program.entry]) { assigned_floats(program) } else { Vec::new() }
}

pub(super) fn assigned_floats(program: &Program) -> Vec<String> {
    let floats = names::observed(program).filter(|it| it.role == Role::Assigned && matches!(it.ty, Type::Float(_)));
    BTreeSet::from_iter(floats.map(|it| it.name)).into_iter().map(String::from).collect()
}

/// How many times the harness calls the entry, if it counts the calls.
pub(super) fn step_count(program: &Program) -> Option<i128> {
    let harness = &program.functions[program.start];
    let steps = |&next: &BlockId| matches!(harness.blocks[next].terminator, Terminator::Step(_));
    let test = harness.blocks.values().find(|block| block.terminator.successors().any(|next| steps(&next)))?;
    match &test.statements.last()?.instruction {
        Instruction::Apply { op: Op::Lt, operands, .. } if let Operand::Literal(limit) = operands[1] => {
            harness.literals[limit].value.int()
        }
        _ => None,
    }
}
