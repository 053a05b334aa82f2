//! The part of a loop's state that decides whether the loop ends. If that part repeats, so does all that it decides.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::steps::Loop;
use super::{BlockId, Function, FunctionId, Instruction, Operand, Program, Register, Terminator};
use crate::{Kind, Op, Table, Type};

/// A statement, by its block and its position.
pub type Place = (BlockId, usize);

/// What an instruction may do, the functions that it calls included: a set of the constants below.
type Effects = u8;
const READS: Effects = 1;
const WRITES: Effects = 2;
const TAKES_INPUT: Effects = 4;
/// It may end the run, or change how everything after it rounds.
const STEERS: Effects = 8;
const ROUNDS: Effects = 16;

pub struct Callees(Table<FunctionId, Effects>);

impl Callees {
    pub fn new(program: &Program) -> Self {
        let mut callees = Self(vec![0; program.functions.len()].into());
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (id, function) in program.functions.iter() {
                let effects = function.blocks.values().fold(0, |all, block| {
                    let halts = matches!(block.terminator, Terminator::Halt | Terminator::Unmodelled(_));
                    let own = block.statements.iter().map(|it| callees.effects(function, &it.instruction));
                    own.fold(all | if halts { STEERS } else { 0 }, |all, own| all | own)
                });
                has_changed |= std::mem::replace(&mut callees.0[id], effects) != effects;
            }
        }
        callees
    }

    fn effects(&self, function: &Function, instruction: &Instruction) -> Effects {
        use Instruction::*;
        match *instruction {
            Call { callee: Operand::Function(id), .. } => self.0[id],
            Call { .. } => READS | WRITES | STEERS | ROUNDS,
            SetRounding { .. } => READS | WRITES | STEERS,
            Load { .. } | SizeOf { .. } | Room { .. } => READS,
            Store { .. } | FillBytes { .. } | Allocate { .. } | Shorten { .. } | Free { .. } => WRITES,
            CopyBytes { .. } => READS | WRITES,
            Input { input, .. } if function.inputs[input].name != super::Input::UNINITIALISED => TAKES_INPUT,
            Assume { .. } | Check { kind: Kind::Assertion, .. } => STEERS,
            Apply { to, op, .. } if op != Op::Select && matches!(function.registers[to], Type::Float(_)) => ROUNDS,
            _ => 0,
        }
    }
}

pub struct Steering {
    /// Those that one trip hands to the next.
    pub registers: Vec<Register>,
    /// The statements that may write what the loop's tests read.
    pub writes: BTreeSet<Place>,
}

impl Steering {
    /// `None` unless rounding bears on the loop: a test for leaving it depends on float arithmetic and on no new input.
    pub fn of(function: &Function, callees: &Callees, the_loop: &Loop) -> Option<Self> {
        let body = Body::new(function, callees, the_loop);
        let exits: Vec<_> = the_loop.exits(function).collect();
        let is_by_rounding = |&(exit, goes_on): &(BlockId, bool)| {
            goes_on && body.slice(vec![body.terminator(exit)]).effects & (ROUNDS | TAKES_INPUT) == ROUNDS
        };
        exits.iter().any(is_by_rounding).then_some(())?;
        let steers = body.statements().filter(|&place| body.effects(place) & STEERS != 0);
        let slice = body.slice(exits.iter().map(|&(exit, _)| body.terminator(exit)).chain(steers).collect());
        let assigned = slice.registers.iter().copied().filter(|register| body.definitions.contains_key(register));
        let registers: Vec<_> = assigned.filter(|&register| body.is_carried(register, &slice)).collect();
        (!registers.is_empty() || !slice.writes.is_empty()).then_some(Self { registers, writes: slice.writes })
    }
}

#[derive(Default)]
struct Slice {
    /// One past a block's statements is its terminator.
    places: FxHashSet<Place>,
    registers: BTreeSet<Register>,
    writes: BTreeSet<Place>,
    effects: Effects,
}

struct Body<'a> {
    function: &'a Function,
    callees: &'a Callees,
    the_loop: &'a Loop,
    definitions: FxHashMap<Register, Vec<Place>>,
    predecessors: FxHashMap<BlockId, Vec<BlockId>>,
}

impl<'a> Body<'a> {
    fn new(function: &'a Function, callees: &'a Callees, the_loop: &'a Loop) -> Self {
        let (definitions, predecessors) = Default::default();
        let mut body = Self { function, callees, the_loop, definitions, predecessors };
        for &block in &the_loop.body {
            for (index, statement) in function.blocks[block].statements.iter().enumerate() {
                let target = statement.instruction.target();
                target.into_iter().for_each(|to| body.definitions.entry(to).or_default().push((block, index)));
            }
            let successors = function.blocks[block].terminator.successors();
            successors.for_each(|to| body.predecessors.entry(to).or_default().push(block));
        }
        body
    }

    fn statements(&self) -> impl Iterator<Item = Place> {
        self.the_loop.body.iter().flat_map(|&block| (0..self.terminator(block).1).map(move |index| (block, index)))
    }

    fn terminator(&self, block: BlockId) -> Place {
        (block, self.function.blocks[block].statements.len())
    }

    fn instruction(&self, (block, index): Place) -> Option<&'a Instruction> {
        self.function.blocks[block].statements.get(index).map(|statement| &statement.instruction)
    }

    fn effects(&self, place: Place) -> Effects {
        self.instruction(place).map_or(0, |instruction| self.callees.effects(self.function, instruction))
    }

    fn uses(&self, place: Place) -> Vec<Register> {
        let operands = match (self.instruction(place), &self.function.blocks[place.0].terminator) {
            (Some(instruction), _) => instruction.operands().collect(),
            (None, &Terminator::Branch { condition, .. }) => vec![condition],
            _ => Vec::new(),
        };
        operands.into_iter().filter_map(|it| if let Operand::Register(it) = it { Some(it) } else { None }).collect()
    }

    /// All that the places depend on, through registers, memory and branches.
    fn slice(&self, mut pending: Vec<Place>) -> Slice {
        let (mut slice, mut blocks, mut objects) = (Slice::default(), FxHashSet::default(), FxHashSet::default());
        while let Some(place) = pending.pop() {
            if !slice.places.insert(place) {
                continue;
            }
            slice.effects |= self.effects(place);
            for register in self.uses(place).into_iter().filter(|&register| slice.registers.insert(register)) {
                pending.extend(self.definitions.get(&register).into_iter().flatten());
            }
            if blocks.insert(place.0) {
                pending.extend(self.controllers(place.0).into_iter().map(|block| self.terminator(block)));
            }
            if self.effects(place) & READS != 0 && objects.insert(self.object(place)) {
                let is_apart = |other| self.object(place).zip(self.object(other)).is_some_and(|(a, b)| a != b);
                let writes = self.statements().filter(|&other| self.effects(other) & WRITES != 0 && !is_apart(other));
                pending.extend(writes.inspect(|&write| _ = slice.writes.insert(write)));
            }
        }
        slice
    }

    /// The global or the slot that a load or a store goes to, if its address shows that.
    fn object(&self, place: Place) -> Option<Operand> {
        let (&Instruction::Load { mut address, .. } | &Instruction::Store { mut address, .. }) =
            self.instruction(place)?
        else {
            return None;
        };
        for statement in self.function.blocks[place.0].statements[..place.1].iter().rev() {
            if statement.instruction.target().map(Operand::Register) == Some(address) {
                let Instruction::Offset { base, .. } = statement.instruction else { return None };
                address = base;
            }
        }
        matches!(address, Operand::Global(_) | Operand::Slot(_)).then_some(address)
    }

    /// The branches with one side that must pass the block before the trip ends, and one that need not.
    fn controllers(&self, block: BlockId) -> Vec<BlockId> {
        let Loop { head, body, .. } = self.the_loop;
        let (mut avoiding, mut pending) = (FxHashSet::from_iter([*head]), vec![*head]);
        while let Some(to) = pending.pop() {
            let from = self.predecessors.get(&to).into_iter().flatten();
            pending.extend(from.filter(|&&from| from != block && avoiding.insert(from)));
        }
        let decides = |branch: &BlockId| {
            let sides = self.function.blocks[*branch].terminator.successors().filter(|to| body.contains(to));
            matches!(sides.map(|to| avoiding.contains(&to)).collect::<Vec<_>>()[..], [first, second] if first != second)
        };
        body.iter().copied().filter(decides).collect()
    }

    /// Whether the slice may read the register before the trip assigns it.
    fn is_carried(&self, register: Register, slice: &Slice) -> bool {
        let (mut seen, mut pending) = (FxHashSet::from_iter([self.the_loop.head]), vec![self.the_loop.head]);
        'blocks: while let Some(block) = pending.pop() {
            for place in (0..=self.terminator(block).1).map(|index| (block, index)) {
                if slice.places.contains(&place) && self.uses(place).contains(&register) {
                    return true;
                } else if self.instruction(place).and_then(Instruction::target) == Some(register) {
                    continue 'blocks;
                }
            }
            let successors = self.function.blocks[block].terminator.successors();
            pending.extend(successors.filter(|to| self.the_loop.body.contains(to) && seen.insert(*to)));
        }
        false
    }
}
