//! The inputs that a violating run reads, in order, as a table in C.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use fprec_frontend::{Scaffold, c_string};
use fprec_model::interpreter::{Execution, Inputs, Settings};
use fprec_model::program::{Input, Instruction, StuckTest};
use fprec_model::{Kinds, Span, Type, Value, Witness, ending_cycle};
use fprec_numerics::Format;

use crate::{Finding, Machine, Program, Rounding, Target};

const TURN: u64 = 10_000;
const MOST_INSTRUCTIONS: u64 = 1 << 36;
/// How many reads of a repeating witness are looked at to find the cycle of them all.
const MOST_READS: usize = 1 << 17;

pub struct Stream {
    reads: Vec<Read>,
    /// The reads from here on repeat.
    cycle_start: usize,
    /// Whether the fault needs a fused multiply-add.
    pub is_fused: bool,
    /// How many calls of the entry it takes.
    pub steps: u64,
    pub rounding: Rounding,
}

#[derive(PartialEq)]
struct Read {
    name: String,
    ty: Type,
    value: Value,
    /// It is not a further part of what the last read was a part of.
    starts_object: bool,
    span: Option<Span>,
}

impl Stream {
    /// `None` if the witness does not violate the finding in this program.
    pub fn of(program: &Program, machine: Machine, finding: &Finding, witness: &Witness) -> Option<Self> {
        let checks = Kinds::of(&[finding.kind]);
        let program = &*machine.prepare(program, checks, StuckTest::Repeats);
        let settings = Settings { checks, environment: machine.environment_of(witness), ..Settings::default() };
        Self::record(program, settings, witness, |execution, _| {
            let fault = execution.faults().iter().find(|it| (it.kind, it.site.span) == (finding.kind, finding.span));
            fault.map(|fault| fault.step + 1)
        })
    }

    /// `is_done` gives the number of steps once the run has gone far enough. It is told whether no read is to come.
    pub fn record(
        program: &Program,
        settings: Settings,
        witness: &Witness,
        is_done: impl Fn(&Execution, bool) -> Option<u64>,
    ) -> Option<Self> {
        let (environment, places, count) = (settings.environment, places(program), std::cell::Cell::new(0));
        let mut execution = Execution::start(program, &Settings { keep_inputs: false, ..settings });
        let most_reads = if witness.periods.is_empty() { witness.inputs.len() } else { MOST_READS };
        let (mut replay, mut reads, mut latest, mut is_fused) = (witness.replay(), Vec::new(), None, false);
        let mut record = |input: &Input| {
            let (value, address) = (replay.next(input), std::ptr::from_ref(input).addr());
            count.set(count.get() + 1);
            if input.name.starts_with(Input::FUSED) {
                is_fused |= value == Value::Bool(true);
            } else if reads.len() < most_reads {
                let span = places.get(&address).copied();
                let object = input.name.split(')').next().filter(|it| it.contains('(')).map(String::from);
                let is_loop = input.name.contains("[*]");
                let goes_on = latest
                    .as_ref()
                    .is_some_and(|(at, of, before)| (at, of) == (&span, &object) && (*before < address || is_loop));
                latest = Some((span, object, address));
                reads.push(Read { name: input.name.clone(), ty: input.ty, value, starts_object: !goes_on, span });
            }
            value
        };
        let steps = loop {
            let goes_on = execution.run_for(&mut record, TURN) && execution.instructions() < MOST_INSTRUCTIONS;
            match is_done(&execution, !goes_on || count.get() >= most_reads) {
                Some(steps) => break steps,
                None => goes_on.then_some(())?,
            }
        };
        let cycle = (!witness.periods.is_empty()).then(|| ending_cycle(&reads)).flatten();
        let (start, period) =
            cycle.or((reads.len() < MOST_READS || witness.periods.is_empty()).then_some((reads.len(), 0)))?;
        reads.truncate(start + period);
        Some(Self { reads, cycle_start: start, steps, rounding: environment.rounding, is_fused })
    }

    /// The names of the inputs that a native build cannot be given: unset memory and volatile objects.
    pub fn lost(&self, scaffold: &Scaffold) -> impl Iterator<Item = &str> {
        let lost = self.reads.iter().filter(|read| !read.is_supplied(scaffold));
        lost.map(|read| read.name.as_str()).collect::<BTreeSet<_>>().into_iter()
    }

    /// Its lines of the table, with the one that ends them.
    pub fn rows(&self, scaffold: &Scaffold, target: Target) -> String {
        let mut text = String::new();
        let (once, cycle) = self.reads.split_at(self.cycle_start);
        let runs = [(once, 0), (cycle, 1)]
            .map(|(part, repeats)| part.chunk_by(|a, b| a == b).map(move |run| (run, repeats * run.len())));
        for (run, again) in runs.into_iter().flatten().filter(|(run, _)| run[0].is_supplied(scaffold)) {
            let Read { name, ty, value, starts_object, .. } = &run[0];
            let size = match *ty {
                Type::Float(Format::X87) if target == Target::I686 => 12,
                Type::Float(Format::X87) => 16,
                Type::Float(format) => format.bits() / 8,
                Type::Int(int) => u32::from(int.bits).next_power_of_two().div_ceil(8),
                _ => 1,
            };
            let (name, times, starts, bits) = (c_string(name), run.len(), u8::from(*starts_object), bits(*value));
            let _ = writeln!(text, "  {{{name}, {times}, {again}, {size}, {starts}, {bits}}}, // {value}");
        }
        text + "  {0, 0, 0, 0, 0, {0, 0}},\n"
    }
}

/// `rows` are those of one or more streams.
pub fn table(rows: &str) -> String {
    format!(
        "/* The inputs. */\nstatic struct fprec_input {{\n  const char *name;\n  unsigned long times, again, size, starts_object;\n  \
         unsigned long long bits[2];\n}} fprec_inputs[] = {{\n{rows}}};\n"
    )
}

/// A value's bytes, as an initialiser of two `unsigned long long`.
pub fn bits(value: Value) -> String {
    let bits = value.float().map_or_else(|| value.position() as u128, |x| x.to_bits());
    format!("{{{:#x}, {:#x}}}", bits as u64, bits >> 64)
}

impl Read {
    fn is_supplied(&self, scaffold: &Scaffold) -> bool {
        self.span.is_some_and(|span| scaffold.calls.contains(&span)) || scaffold.taken.contains(&self.name)
    }
}

/// Where each of the program's inputs is read, by the input's address.
fn places(program: &Program) -> HashMap<usize, Span> {
    let mut places = HashMap::new();
    for function in program.functions.values() {
        for statement in function.blocks.values().flat_map(|block| &block.statements) {
            if let Instruction::Input { input, .. } = statement.instruction {
                places.insert(std::ptr::from_ref(&function.inputs[input]).addr(), statement.span);
            }
        }
    }
    places
}
