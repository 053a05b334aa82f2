//! Runs that go on for as long as there is time, for faults that take millions of steps. Each keeps its place between
//! turns, and each is the replay of a witness, so a fault that it meets needs no second run.

use fprec_backends::machine::search::Runs;
use fprec_model::interpreter::{Execution, Inputs, Replay, Run, Settings, Stop};
use fprec_model::program::{Input, Instruction};
use fprec_model::{Op, Type, Value, Witness};

use super::replay::Judge;
use crate::{Error, Kind, Program};

/// Instructions in one turn, and the work that a turn counts for.
const TURN: u64 = 1 << 20;
const WORK_OF_A_TURN: i64 = 500_000;
/// The turns that a program's only run gets before anything else is tried.
const FIRST_TURNS: usize = 64;
const MOST_TURNS: u32 = 1 << 16;
/// How long a run is watched, after each turn, for a sign that it has settled.
const LONGEST_CYCLE: u64 = 1024;
const MOST_AT_ONCE: usize = 3;
const MOST_CANDIDATES: usize = 24;
/// After one of these the target may go on with any value.
const UNDEFINED: [Kind; 3] = [Kind::Integer, Kind::FloatToInt, Kind::Memory];

#[derive(Default)]
pub struct Marathons<'a> {
    /// The earlier ones get more turns.
    running: Vec<Marathon<'a>>,
    candidates: usize,
    turns: u64,
    /// Whether the program has turned out to have one run, which has ended. Nothing is then left to decide.
    pub is_decided: bool,
}

struct Marathon<'a> {
    execution: Execution<'a>,
    witness: Witness,
    /// `None` for the run that ends if the program reads an input.
    replay: Option<Replay<'static>>,
    has_refused: bool,
    turns: u32,
}

impl<'a> Marathons<'a> {
    /// Starts the program, in case that it has no inputs.
    pub fn try_only_run(&mut self, judge: &mut Judge<'a>) -> Result<(), Error> {
        let witness = Witness::default();
        let settings = judge.settings(&witness);
        let settings = Settings { checks: settings.checks.iter().chain(UNDEFINED).collect(), ..settings };
        self.running.push(Marathon::new(judge.program, &settings, witness, None));
        let effort = judge.options.effort.share(0.5);
        (0..FIRST_TURNS).take_while(|_| effort.has_time()).try_for_each(|_| self.advance(0, judge))
    }

    pub fn may_be_only_run(&self) -> bool {
        self.running.first().is_some_and(|marathon| marathon.replay.is_none())
    }

    pub fn has_work(&self, runs: &Runs) -> bool {
        !self.running.is_empty() || (self.candidates < MOST_CANDIDATES && !runs.is_exhausted())
    }

    /// Returns the work done.
    pub fn turn(&mut self, judge: &mut Judge<'a>, runs: &mut Runs) -> Result<i64, Error> {
        if self.running.len() < MOST_AT_ONCE && self.candidates < MOST_CANDIDATES && !self.may_be_only_run() {
            let mode = judge.next_mode();
            let settings = judge.settings(&mode);
            let witness = runs.lasting(judge.program, &settings, self.candidates).map(|it| Judge::in_mode(&mode, it));
            self.candidates += 1;
            if let Some(witness) = witness.filter(|witness| self.running.iter().all(|it| it.witness != *witness)) {
                let replay = witness.replay().into_owned();
                self.running.push(Marathon::new(judge.program, &settings, witness, Some(replay)));
            }
        }
        // Each gets two thirds of the turns that those before it leave.
        self.turns += 1;
        let place = [3, 9].into_iter().filter(|&share| self.turns.is_multiple_of(share)).count();
        self.advance(place.min(self.running.len().saturating_sub(1)), judge)?;
        Ok(WORK_OF_A_TURN)
    }

    fn advance(&mut self, place: usize, judge: &mut Judge<'a>) -> Result<(), Error> {
        let Some(marathon) = self.running.get_mut(place) else { return Ok(()) };
        let goes_on = marathon.advance();
        let engine = if marathon.replay.is_some() { "runs" } else { "run" };
        judge.record_faults(marathon.execution.faults(), engine, || marathon.witness.clone());
        if !goes_on {
            let Marathon { execution, replay, has_refused, .. } = self.running.remove(place);
            let run = execution.finish();
            judge.note_end(&run.stop);
            self.is_decided |= replay.is_none() && !has_refused && is_whole_story(judge, run)?;
        }
        Ok(())
    }
}

impl<'a> Marathon<'a> {
    fn new(program: &'a Program, settings: &Settings, witness: Witness, replay: Option<Replay<'static>>) -> Self {
        let execution = Execution::start(program, &Settings { keep_inputs: false, ..*settings });
        Self { execution, witness, replay, has_refused: false, turns: 0 }
    }

    /// Whether it is worth going on.
    fn advance(&mut self) -> bool {
        let mut refuse = |input: &Input| {
            self.has_refused = true;
            if input.ty == Type::Bool { Value::Int(0) } else { Value::Bool(false) }
        };
        let inputs: &mut dyn Inputs = match &mut self.replay {
            Some(replay) => replay,
            None => &mut refuse,
        };
        self.turns += 1;
        self.execution.run_for(inputs, TURN)
            && !self.execution.comes_round(inputs, LONGEST_CYCLE)
            && self.turns < MOST_TURNS
    }
}

/// For a run that has read no input: whether it has ended, and the target has no other.
fn is_whole_story(judge: &Judge, run: Run) -> Result<bool, Error> {
    let may_fuse = judge.options.machine.fuses(judge.program);
    let is_open = judge.program.functions.values().any(|function| {
        function.blocks.values().flat_map(|block| &block.statements).any(|statement| match statement.instruction {
            Instruction::Apply { to, op: Op::Mul, .. } => may_fuse && matches!(function.registers[to], Type::Float(_)),
            // Where objects lie is the target's to choose.
            Instruction::Apply { to, op: Op::Convert, ref operands, .. } => {
                function.type_of(operands[0]) == Type::Pointer && matches!(function.registers[to], Type::Int(_))
            }
            Instruction::Apply { op, .. } => op.is_approximate(),
            _ => false,
        })
    });
    let is_determined = !is_open && !run.faults.iter().any(|fault| UNDEFINED.contains(&fault.kind));
    match run.stop {
        Stop::Excluded(reason) if is_determined && judge.violations.is_empty() => Err(Error::at(
            run.stopped_at.span,
            &judge.program.sources,
            format!("no run meets the assumptions: {reason}"),
        )),
        stop => Ok(is_determined && matches!(stop, Stop::Finished | Stop::Fault)),
    }
}
