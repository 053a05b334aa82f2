//! Passes over a finished control-flow graph.

use fprec_model::program::{BasicBlock, BlockId, Function, Instruction, Operand, Register, Terminator};
use fprec_model::{Id, Op, Table};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::builder::{Builder, INT};

/// A read or a write of a variable that lives in a register.
pub struct Access {
    pub register: Register,
    pub block: BlockId,
    pub writes: bool,
}

/// The registers that some path reads before it writes them. The accesses of one block are in order.
pub fn read_before_written(function: &Function, accesses: &[Access]) -> Vec<Register> {
    let (mut first_access, mut written) = (FxHashSet::default(), FxHashSet::default());
    let mut exposed = FxHashMap::<Register, Vec<BlockId>>::default();
    for &Access { register, block, writes } in accesses {
        if first_access.insert((register, block)) && !writes {
            exposed.entry(register).or_default().push(block);
        }
        if writes {
            written.insert((register, block));
        }
    }
    let predecessors = predecessors(function);
    let mut visited = vec![None; function.blocks.len()];
    let mut reaches_entry = |register, mut pending: Vec<BlockId>| {
        while let Some(block) = pending.pop() {
            if block == BlockId(0) {
                return true;
            }
            if visited[block.index()].replace(register) != Some(register) {
                pending.extend(predecessors[block].iter().filter(|&&before| !written.contains(&(register, before))));
            }
        }
        false
    };
    exposed.into_iter().filter_map(|(register, blocks)| reaches_entry(register, blocks).then_some(register)).collect()
}

/// Drops the blocks that nothing leads to, and their inputs.
pub fn prune(function: &mut Function) {
    let reachable = reachable(function);
    let mut count = 0..;
    let renamed: Table<BlockId, _> =
        reachable.values().map(|&kept| BlockId(if kept { count.next().unwrap_or(0) } else { 0 })).collect();
    let blocks = function.blocks.values_mut().zip(reachable.values()).filter(|(_, kept)| **kept);
    let blocks = blocks.map(|(block, _)| {
        block.terminator.successors_mut().for_each(|target| *target = renamed[*target]);
        let statements = std::mem::take(&mut block.statements);
        BasicBlock { statements, ..block.clone() }
    });
    function.blocks = blocks.collect();
    let inputs = std::mem::take(&mut function.inputs);
    for statement in function.blocks.values_mut().flat_map(|block| &mut block.statements) {
        if let Instruction::Input { input, .. } = &mut statement.instruction {
            *input = function.inputs.push(inputs[*input].clone());
        }
    }
}

/// Gives every loop one head. Where jumps enter a cycle at several blocks, each jump to one of those goes instead to a
/// new head, with a number that says where to go on.
pub fn make_reducible(code: &mut Builder) {
    let mut before = predecessors(&code.function);
    let mut regions =
        vec![reachable(&code.function).iter().filter(|pair| *pair.1).map(|pair| pair.0).collect::<Vec<_>>()];
    while let Some(region) = regions.pop() {
        for mut cycle in cycles(&code.function, &before, &region) {
            let inside: FxHashSet<_> = cycle.iter().copied().collect();
            let is_entry = |&block: &BlockId| before[block].iter().any(|from| !inside.contains(from));
            let entries: Vec<_> = cycle.iter().copied().filter(is_entry).collect();
            if let [head] = entries[..] {
                cycle.retain(|&block| block != head);
            } else {
                add_head(code, &entries, &before);
                before = predecessors(&code.function);
            }
            regions.push(cycle);
        }
    }
}

fn add_head(code: &mut Builder, entries: &[BlockId], before: &Table<BlockId, Vec<BlockId>>) {
    let (head, selector) = (code.block(), code.register(INT));
    let mut test = head;
    for (number, &entry) in (0..).zip(entries) {
        code.span = code.function.blocks[entry].span;
        let (detour, next) = (code.block(), code.block());
        for &from in &before[entry] {
            let jumps = code.function.blocks[from].terminator.successors_mut();
            jumps.filter(|target| **target == entry).for_each(|target| *target = detour);
        }
        code.current = detour;
        let value = code.number(INT, number);
        code.set(selector, value);
        code.end(Terminator::Jump(head), test);
        let is_last = entries.last() == Some(&entry);
        let chosen = if is_last { code.truth(true) } else { code.apply(Op::Eq, &[Operand::Register(selector), value]) };
        code.branch(chosen, entry, next);
        test = next;
    }
}

/// The strongly connected components of a region that have several blocks, by Kosaraju's algorithm.
fn cycles(function: &Function, before: &Table<BlockId, Vec<BlockId>>, region: &[BlockId]) -> Vec<Vec<BlockId>> {
    let mut unseen: FxHashSet<_> = region.iter().copied().collect();
    let mut unplaced = unseen.clone();
    let mut finished = Vec::with_capacity(region.len());
    let mut stack: Vec<_> = region.iter().map(|&block| (block, false)).collect();
    while let Some((block, is_done)) = stack.pop() {
        if is_done {
            finished.push(block);
        } else if unseen.remove(&block) {
            stack.push((block, true));
            stack.extend(function.blocks[block].terminator.successors().map(|next| (next, false)));
        }
    }
    let components = finished.into_iter().rev().map(|root| {
        let (mut component, mut pending) = (Vec::new(), vec![root]);
        while let Some(block) = pending.pop() {
            if unplaced.remove(&block) {
                component.push(block);
                pending.extend(&before[block]);
            }
        }
        component
    });
    components.filter(|component| component.len() > 1).collect()
}

fn reachable(function: &Function) -> Table<BlockId, bool> {
    let mut seen = Table::from(vec![false; function.blocks.len()]);
    let mut pending = vec![BlockId(0)];
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut seen[block], true) {
            pending.extend(function.blocks[block].terminator.successors());
        }
    }
    seen
}

/// Edges from unreachable blocks do not count.
fn predecessors(function: &Function) -> Table<BlockId, Vec<BlockId>> {
    let reachable = reachable(function);
    let mut before = Table::from(vec![Vec::new(); function.blocks.len()]);
    for (id, block) in function.blocks.iter().filter(|&(id, _)| reachable[id]) {
        block.terminator.successors().for_each(|next| before[next].push(id));
    }
    before
}
