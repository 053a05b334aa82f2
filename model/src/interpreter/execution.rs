//! The state of one run, and the loop that advances it.

use std::ops::{Add, Div, Mul, Sub};

use fprec_numerics::Environment;

use super::calls::Frame;
use super::code::{Bank, Cell, Position, Short, bits_of};
use super::dissect::Log;
use super::faults::Faults;
use super::ideal::Shadow;
use super::memory::{Memory, Pointer};
use super::object::Literals;
use super::{Event, Inputs, Limit, Run, Settings, Stop};
use crate::program::{FunctionId, Initial, Owner, Program};
use crate::{Kind, Op, Table, Type, Value, Witness};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// The machine's run, with no events.
    Plain,
    Watched,
    /// Watched, and tests and casts follow the ideal values.
    Ideal,
}

/// A run in progress.
pub struct Execution<'p> {
    pub(super) program: &'p Program,
    pub(super) settings: Settings,
    pub(super) mode: Mode,
    pub(super) environment: Environment,

    pub(super) banks: Table<FunctionId, Option<Bank>>,
    pub(super) code: Vec<Short>,
    /// One for each of `code`.
    pub(super) positions: Vec<Position>,
    pub(super) block_starts: Vec<u32>,
    pub(super) cells: Vec<u128>,
    /// One for each of `cells`.
    pub(super) shadows: Vec<Shadow>,
    /// Whether any shadow may be in use.
    pub(super) shadowed: bool,
    /// The cell that was last observed.
    pub(super) observed: usize,
    /// Only in a dissection.
    pub(super) log: Option<Box<Log>>,

    /// The running call, and those that wait for it.
    pub(super) frame: Frame<'p>,
    pub(super) callers: Vec<Frame<'p>>,
    /// The banks of recursive calls that wait.
    pub(super) saved: Vec<(u128, Shadow)>,
    pub(super) memory: Memory<'p>,

    pub(super) faults: Faults,
    pub(super) consumed: Witness,
    pub(super) steps: u64,
    /// Instructions that may run before the limits are looked at again, and all that have been granted.
    pub(super) fuel: u64,
    granted: u64,
    pub(super) stop: Option<Stop>,
}

impl<'p> Execution<'p> {
    pub(super) fn new(program: &'p Program, settings: &Settings, mode: Mode) -> Self {
        let mut execution = Self {
            program,
            settings: *settings,
            mode,
            environment: settings.environment,
            banks: vec![None; program.functions.len()].into(),
            code: Vec::new(),
            positions: Vec::new(),
            block_starts: Vec::new(),
            cells: vec![0; 1 + program.globals.len()],
            shadows: Vec::new(),
            shadowed: mode == Mode::Ideal,
            observed: 0,
            log: None,
            frame: Frame::outermost(program),
            callers: Vec::new(),
            saved: Vec::new(),
            memory: Memory::new(program.pointer_bytes, settings.max_memory),
            faults: Faults::default(),
            consumed: Witness::default(),
            steps: 0,
            fuel: 0,
            granted: 0,
            stop: None,
        };
        execution.cells.extend(program.functions.ids().map(|id| Pointer::function(id).cell()));
        let started = execution.open_frame(program.start);
        execution.stop = started.and_then(|()| execution.create_globals()).err();
        execution
    }

    fn create_globals(&mut self) -> Result<(), Stop> {
        for (id, global) in self.program.globals.iter() {
            self.cells[1 + id.0 as usize] =
                self.memory.allocate(&global.object.name, global.object.size, false)?.cell();
        }
        for (id, global) in self.program.globals.iter() {
            let base = Pointer::from_cell(self.cells[1 + id.0 as usize]);
            self.memory.fill(base, 0, global.object.size)?;
            let table = Literals::of(&global.initial, self.mode == Mode::Ideal);
            self.memory.find(base)?.0.table = table;
            for (offset, initial) in global.initial.iter().take_while(|_| table.is_none()) {
                let (ty, bits, shadow) = match *initial {
                    Initial::Literal(ref literal) => {
                        let shadow = if self.mode == Mode::Ideal { Shadow::of(literal) } else { Shadow::default() };
                        (literal.ty, bits_of(literal.value), shadow)
                    }
                    Initial::Address(target, bytes) => {
                        (Type::Pointer, self.moved(self.cells[1 + target.0 as usize], bytes as u128), Shadow::default())
                    }
                    Initial::Function(function) => {
                        (Type::Pointer, Pointer::function(function).cell(), Shadow::default())
                    }
                };
                self.store(base.plus(*offset), ty, bits, &shadow)?;
            }
            let object = self.memory.find(base)?.0;
            (object.read_only, object.is_guessed) = (global.read_only, global.owner == Owner::GUESSED);
        }
        Ok(())
    }

    /// How many calls of the entry have ended.
    pub fn step(&self) -> u64 {
        self.steps
    }

    pub fn instructions(&self) -> u64 {
        self.granted - self.fuel
    }

    /// Runs to the next event, or gives `None` at the end.
    pub(super) fn resume(&mut self, inputs: &mut dyn Inputs) -> Option<Event<'p>> {
        if self.stop.is_some() {
            return None;
        }
        match self.advance(inputs) {
            Ok(event) => return Some(event),
            Err(Stop::BadAccess(reason)) => {
                self.record_last(Kind::Memory, reason.clone());
                self.stop = Some(Stop::BadAccess(reason));
            }
            Err(stop) => self.stop = Some(stop),
        }
        None
    }

    /// A machine's run that goes as far as [`Self::run_for`] lets it, whatever limit `settings` has on instructions.
    pub fn start(program: &'p Program, settings: &Settings) -> Self {
        Self::new(program, settings, Mode::Plain)
    }

    /// Runs this many more instructions, and says whether the run goes on.
    pub fn run_for(&mut self, inputs: &mut dyn Inputs, instructions: u64) -> bool {
        const PAUSED: Option<Stop> = Some(Stop::Limit(Limit::Instructions));
        self.stop.take_if(|stop| Some(&*stop) == PAUSED.as_ref());
        self.settings.max_instructions = self.granted + instructions;
        while self.resume(inputs).is_some() {}
        self.stop == PAUSED
    }

    /// Runs at most this many instructions, and says whether the registers came back to what they were. Memory and
    /// inputs are not compared, so that is a hint and no proof that the run has settled.
    pub fn comes_round(&mut self, inputs: &mut dyn Inputs, instructions: u64) -> bool {
        let (next, cells) = (self.frame.next, self.cells.clone());
        (0..instructions).any(|_| self.run_for(inputs, 1) && self.frame.next == next && self.cells == cells)
    }

    pub fn finish(self) -> Run {
        Run {
            stopped_at: self.site(),
            instructions: self.instructions(),
            steps: self.steps,
            stop: self.stop.unwrap_or(Stop::Finished),
            faults: self.faults.list,
            consumed: self.consumed,
        }
    }

    fn advance(&mut self, inputs: &mut dyn Inputs) -> Result<Event<'p>, Stop> {
        loop {
            self.run_short_forms();
            if self.fuel == 0 {
                self.refuel()?;
                continue;
            }
            self.fuel -= 1;
            if let Some(event) = self.execute(inputs)? {
                return Ok(event);
            }
        }
    }

    #[cold]
    fn refuel(&mut self) -> Result<(), Stop> {
        // An ideal operation can take a thousand times as long as the machine's.
        let slice = if self.mode == Mode::Ideal { 256 } else { 4096 };
        self.fuel = self.settings.max_instructions.saturating_sub(self.granted).min(slice);
        self.granted += self.fuel;
        match self.settings.deadline {
            _ if self.fuel == 0 => Err(Stop::Limit(Limit::Instructions)),
            Some(deadline) if crate::clock::is_past(deadline) => Err(Stop::Limit(Limit::Time)),
            _ => Ok(()),
        }
    }

    /// Brings the next look at the clock forward, after an instruction that did as much work as `cost` others.
    pub(super) fn charge(&mut self, cost: u64) {
        let cost = cost.min(self.fuel);
        self.fuel -= cost;
        self.granted -= cost;
    }

    /// The pointer in a cell, moved by a number of bytes.
    #[inline]
    pub(super) fn moved(&self, pointer: u128, bytes: u128) -> u128 {
        moved(pointer, bytes, self.address_mask())
    }

    #[inline]
    pub(super) fn address_mask(&self) -> u64 {
        u64::MAX >> (64 - 8 * self.program.pointer_bytes)
    }

    /// Stops, with nothing changed by it, at the first instruction that needs more than its short form.
    fn run_short_forms(&mut self) {
        let native = self.environment == Environment::default();
        let watch_tiny = self.settings.checks.contains(Kind::Underflow);
        let address_mask = self.address_mask();
        let (code, cells, memory) = (&self.code[..], &mut self.cells[..], &mut self.memory);
        let (mut next, mut fuel) = (self.frame.next as usize, self.fuel);
        while fuel > 0 {
            let cell = |cell: Cell| cells[cell as usize];
            let single = |index| f32::from_bits(cell(index) as u32);
            let double = |index| f64::from_bits(cell(index) as u64);
            // What writes nothing writes null to its own cell.
            let (to, bits) = match code[next] {
                Short::Copy { to, from } => (to, cell(from)),
                Short::Single { op, to, a, b } if native => match arithmetic(op, single(a), single(b)) {
                    x if x.is_normal() || (x.is_finite() && !watch_tiny) => (to, x.to_bits().into()),
                    _ => break,
                },
                Short::Double { op, to, a, b } if native => match arithmetic(op, double(a), double(b)) {
                    x if x.is_normal() || (x.is_finite() && !watch_tiny) => (to, x.to_bits().into()),
                    _ => break,
                },
                Short::CompareSingles { op, to, a, b } if native => (to, test(op, single(a), single(b))),
                Short::CompareDoubles { op, to, a, b } if native => (to, test(op, double(a), double(b))),
                Short::CompareIntegers { op, to, a, b } => (to, test(op, cell(a) as i128, cell(b) as i128)),
                Short::ComparePointers { op, to, a, b } => (to, test(op, cell(a) as u64, cell(b) as u64)),
                Short::Integer { op, int, checked, to, a, b } => match (cell(a) as i128, cell(b) as i128) {
                    (a, b) if checked && op.is_undefined(int, a, b) => break,
                    (a, b) => (to, op.on_integers(int, a, b) as u128),
                },
                Short::Wrap { int, to, from } => (to, int.wrap(cell(from) as i128) as u128),
                Short::Select { to, condition, then, otherwise } => {
                    (to, cell(if cell(condition) != 0 { then } else { otherwise }))
                }
                Short::Offset { to, base, bytes } => (to, moved(cell(base), cell(bytes), address_mask)),
                Short::Load { ty, size, to, address } => match memory.load(Pointer::from_cell(cell(address)), size) {
                    Ok(loaded) if loaded.missing == 0 => (to, memory.cell_for(ty, loaded)),
                    _ => break,
                },
                Short::Store { size, is_pointer, address, value } => {
                    let provenance = if is_pointer { Pointer::from_cell(cell(value)).provenance } else { 0 };
                    match memory.store(Pointer::from_cell(cell(address)), size, cell(value), provenance, &Shadow::NONE)
                    {
                        Ok(()) => (0, 0),
                        Err(_) => break,
                    }
                }
                Short::Require { condition } if cell(condition) != 0 => (0, 0),
                Short::Jump { to } => {
                    (next, fuel) = (to as usize, fuel - 1);
                    continue;
                }
                Short::Branch { condition, then, otherwise } => {
                    (next, fuel) = (if cell(condition) != 0 { then } else { otherwise } as usize, fuel - 1);
                    continue;
                }
                _ => break,
            };
            cells[to as usize] = bits;
            (next, fuel) = (next + 1, fuel - 1);
        }
        (self.frame.next, self.fuel) = (next as u32, fuel);
    }
}

#[inline]
fn moved(pointer: u128, bytes: u128, address_mask: u64) -> u128 {
    let pointer = Pointer::from_cell(pointer).plus(bytes as u64);
    Pointer { address: pointer.address & address_mask, ..pointer }.cell()
}

#[inline]
fn arithmetic<T: Add<Output = T> + Sub<Output = T> + Mul<Output = T> + Div<Output = T>>(op: Op, a: T, b: T) -> T {
    match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        _ => a / b,
    }
}

#[inline]
fn test<T: PartialOrd>(op: Op, a: T, b: T) -> u128 {
    bits_of(Value::Bool(a.partial_cmp(&b).is_some_and(|order| op.accepts(order))))
}
