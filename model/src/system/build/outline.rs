//! What symbolic execution needs to know of a function: its loops, and an order for its blocks.
//!
//! In the order, a block comes after all its predecessors but those on back edges, and a loop is one stretch that ends
//! with its *latch*, where the back edges meet. So paths that leave a loop wait until every iteration is done.

use crate::graph::{Graph, NodeId};
use crate::program::{BlockId, Function, Instruction, LiteralId, Operand, Register, Terminator};
use crate::{Id, Table};

pub struct Outline<'a> {
    pub function: &'a Function,
    pub order: Vec<Stop>,
    pub blocks: Table<BlockId, BlockFacts>,
    /// Whether the register's value is ever needed in another block, or after a call.
    pub lasting: Table<Register, bool>,
    pub literals: Table<LiteralId, NodeId>,
}

#[derive(Clone, Copy)]
pub enum Stop {
    Block(BlockId),
    /// Of the loop with this head.
    Latch(BlockId),
}

#[derive(Clone, Copy, Default)]
pub struct BlockFacts {
    /// The position in the order.
    pub rank: u32,
    /// For the head of a loop, the rank of its latch.
    pub latch: Option<u32>,
    /// The head of the innermost loop around the block, not counting one that it heads.
    pub outer: Option<BlockId>,
    pub follows_step: bool,
    /// Whether it heads the loop that calls the entry step by step.
    pub steps: bool,
}

impl<'a> Outline<'a> {
    pub fn new(function: &'a Function, graph: &mut Graph) -> Self {
        let mut outline = Self {
            function,
            order: Vec::new(),
            blocks: vec![BlockFacts::default(); function.blocks.len()].into(),
            lasting: lasting_registers(function),
            literals: function.literals.values().map(|literal| graph.constant(literal.clone())).collect(),
        };
        let forward = reverse_postorder(function);
        outline.find_loops(&forward);
        outline.rank(&forward);
        for &block in &forward {
            if let Terminator::Step(to) = function.blocks[block].terminator {
                outline.blocks[to].follows_step = true;
                if let Some(head) = outline.innermost_loop(block) {
                    outline.blocks[head].steps = true;
                }
            }
        }
        outline
    }

    fn innermost_loop(&self, block: BlockId) -> Option<BlockId> {
        if self.blocks[block].latch.is_some() { Some(block) } else { self.blocks[block].outer }
    }

    /// The heads of the loops that hold the block, innermost first.
    pub fn loops_around(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(self.innermost_loop(block), |&head| self.blocks[head].outer)
    }

    /// The rank at which a jump arrives.
    pub fn destination(&self, from: BlockId, to: BlockId) -> u32 {
        let facts = self.blocks[to];
        facts.latch.filter(|_| facts.rank <= self.blocks[from].rank).unwrap_or(facts.rank)
    }

    /// Whether the block's terminator can leave the loop with this head.
    pub fn leaves(&self, block: BlockId, head: BlockId) -> bool {
        let mut successors = self.function.blocks[block].terminator.successors();
        successors.any(|to| Some(self.destination(block, to)) > self.blocks[head].latch)
    }

    /// Walks back from each back edge to its head, inner loops first. A loop that is known counts as its head.
    fn find_loops(&mut self, forward: &[BlockId]) {
        let mut predecessors: Table<BlockId, Vec<BlockId>> = vec![Vec::new(); self.blocks.len()].into();
        for (rank, &block) in forward.iter().enumerate() {
            self.blocks[block].rank = rank as u32;
            self.function.blocks[block].terminator.successors().for_each(|to| predecessors[to].push(block));
        }
        for &head in forward.iter().rev() {
            let is_back_edge = |from: &&BlockId| self.blocks[**from].rank >= self.blocks[head].rank;
            let mut pending: Vec<BlockId> = predecessors[head].iter().filter(is_back_edge).copied().collect();
            self.blocks[head].latch = (!pending.is_empty()).then_some(0);
            while let Some(mut block) = pending.pop() {
                while let Some(outer) = self.blocks[block].outer {
                    block = outer;
                }
                if block != head {
                    self.blocks[block].outer = Some(head);
                    pending.extend(&predecessors[block]);
                }
            }
        }
    }

    fn rank(&mut self, forward: &[BlockId]) {
        let mut members: Table<BlockId, Vec<Stop>> = vec![Vec::new(); self.blocks.len()].into();
        let mut pending = Vec::new();
        for &block in forward.iter().rev() {
            self.blocks[block].outer.map_or(&mut pending, |head| &mut members[head]).push(Stop::Block(block));
        }
        while let Some(stop) = pending.pop() {
            let rank = self.order.len() as u32;
            self.order.push(stop);
            match stop {
                Stop::Latch(head) => self.blocks[head].latch = Some(rank),
                Stop::Block(block) => {
                    self.blocks[block].rank = rank;
                    pending.extend(self.blocks[block].latch.map(|_| Stop::Latch(block)));
                    pending.append(&mut members[block]);
                }
            }
        }
    }
}

/// The blocks that can be reached. Of a branch's two arms, the one for true comes first.
fn reverse_postorder(function: &Function) -> Vec<BlockId> {
    let mut seen = vec![false; function.blocks.len()];
    let mut pending = vec![(BlockId(0), false)];
    let mut order = Vec::new();
    while let Some((block, is_done)) = pending.pop() {
        if is_done {
            order.push(block);
        } else if !std::mem::replace(&mut seen[block.index()], true) {
            pending.push((block, true));
            pending.extend(function.blocks[block].terminator.successors().map(|to| (to, false)));
        }
    }
    order.reverse();
    order
}

fn lasting_registers(function: &Function) -> Table<Register, bool> {
    let mut lasting: Table<Register, bool> = vec![false; function.registers.len()].into();
    // Stretches without a jump or a call are numbered from 1.
    let mut assigned_in: Table<Register, u32> = vec![0; function.registers.len()].into();
    let mut stretch = 0;
    for block in function.blocks.values() {
        stretch += 1;
        let mut note = |operand, assigned_in: &Table<Register, u32>, stretch| {
            if let Operand::Register(register) = operand {
                lasting[register] |= assigned_in[register] != stretch;
            }
        };
        for statement in &block.statements {
            statement.instruction.operands().for_each(|operand| note(operand, &assigned_in, stretch));
            if let Some(register) = statement.instruction.target() {
                assigned_in[register] = stretch;
            }
            stretch += u32::from(matches!(statement.instruction, Instruction::Call { .. }));
        }
        if let Terminator::Branch { condition: used, .. } | Terminator::Return(Some(used)) = block.terminator {
            note(used, &assigned_in, stretch);
        }
    }
    lasting
}
