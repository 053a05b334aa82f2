//! What each test must compute, and how it must end.

use std::collections::{BTreeMap, BTreeSet};

use fprec_invariants::machine::{Guarded, Range};
use fprec_model::graph::{Form, NodeId};
use fprec_model::interpreter::{self, Event, Inputs, Limit, Stop};
use fprec_model::program::{Instruction, Role};
use fprec_model::system::{self, Action, System, Unrolling};
use fprec_model::{FileId, Table, Value, Witness};

use super::trial::{Runner, Trial};
use super::{Purpose, Test};
use crate::{Machine, Program};

/// How far loops are followed to find what libm's error does to the outputs.
const UNWIND: u32 = 32;
/// A run that has not ended gets this many instructions more, in case it is only long.
const PATIENCE: u64 = 2_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Returns,
    /// By `exit`, `abort` or a false assumption.
    Halts,
    FailsAssertion,
    /// It was still going when it had covered its branches.
    GoesOn,
    /// C does not say what it does, or it meets something that has no model.
    Undefined,
}

#[derive(Clone, Debug)]
pub struct Expected {
    pub name: String,
    /// With the host's libm.
    pub value: Value,
    /// Every value that a libm within its stated error can give. `None` if that was not found.
    pub range: Option<(Value, Value, bool)>,
}

type Lines = BTreeMap<(FileId, u32), usize>;

/// Runs each trial to its end, which may take it through more branches.
pub fn tests(runner: &Runner, machine: Machine, chosen: &mut [(Purpose, Trial)]) -> (Vec<Test>, Lines) {
    let program = &runner.probed.program;
    let lines_of = |function, block| {
        let (function, block) = (&program.functions[function], &program.functions[function].blocks[block]);
        let spans = block.statements.iter().map(|statement| statement.span).filter(|_| !function.bundled);
        spans.filter(|&span| runner.probed.side(span).is_none()).map(|span| (span.file, span.line))
    };
    let functions = program.functions.iter().filter(|(id, _)| *id != program.start);
    let blocks = functions.flat_map(|(id, function)| function.blocks.ids().map(move |block| (id, block)));
    let mut lines: Lines =
        blocks.flat_map(|(function, block)| lines_of(function, block)).map(|line| (line, 0)).collect();
    let most_steps = chosen.iter().map(|(_, trial)| trial.steps).max().unwrap_or(1);
    let library = uses_libm(program).then(|| unrolled(runner, machine, most_steps));
    let (mut tests, is_main) = (Vec::new(), program.functions[program.entry].name == "main");
    for (purpose, trial) in chosen {
        let (mut outputs, mut blocks) = (Vec::new(), BTreeSet::new());
        let mut observe = |event, _: &_| match event {
            Event::Observed { role: Role::Output, name, value } => outputs.push((name, value)),
            Event::Moved { function, block } => _ = blocks.insert((function, block)),
            _ => {}
        };
        let patience = if runner.effort.has_time() { PATIENCE } else { 1000 };
        let settings = runner.settings(trial.steps, trial.instructions + patience);
        let run = interpreter::run(program, &settings, &mut trial.witness.replay(), Some(&mut observe));
        let has_returned = run.stopped_at.function == program.start;
        if !matches!(run.stop, Stop::Limit(Limit::Instructions | Limit::Time)) {
            *trial = runner.trial(run, trial.steps);
        } else if trial.is_clean() {
            // The deadline cut this second run short, so its outputs are not all known.
            outputs.clear();
        }
        let ending = match trial.stop {
            _ if trial.is_undefined => Ending::Undefined,
            Stop::Limit(Limit::Steps) => Ending::Returns,
            Stop::Finished if has_returned => Ending::Returns,
            Stop::Finished | Stop::Excluded(_) => Ending::Halts,
            Stop::Fault => Ending::FailsAssertion,
            Stop::Limit(Limit::Instructions | Limit::Time) => Ending::GoesOn,
            _ => Ending::Undefined,
        };
        let run_lines: BTreeSet<_> =
            blocks.into_iter().flat_map(|(function, block)| lines_of(function, block)).collect();
        run_lines.iter().for_each(|line| lines.get_mut(line).into_iter().for_each(|count| *count += 1));
        let ranges = library.as_ref().map(|it| it.as_ref().filter(|_| runner.effort.has_time() && !outputs.is_empty()));
        let mut ranges =
            ranges.map(|it| it.map(|it| output_ranges(it, &trial.witness, machine)).unwrap_or_default().into_iter());
        let outputs = outputs.into_iter().filter(|_| !matches!(ending, Ending::Undefined | Ending::GoesOn)).map(
            |(name, value)| {
                let is_nan = value.float().is_some_and(|float| float.is_nan());
                let of_range = |range: Range| range.ends().map_or((value, value, true), |(lo, hi)| (lo, hi, range.nan));
                let range = match &mut ranges {
                    Some(ranges) => ranges.next().filter(|range| range.contains(value)).map(of_range),
                    None => Some((value, value, is_nan)),
                };
                Expected { name: name.into(), value, range }
            },
        );
        tests.push(Test {
            witness: trial.witness.clone(),
            steps: trial.steps,
            purpose: *purpose,
            ending,
            outputs: outputs.filter(|it| !is_main || it.name != "return").collect(),
        });
    }
    (tests, lines)
}

fn uses_libm(program: &Program) -> bool {
    let mut statements =
        program.functions.values().flat_map(|it| it.blocks.values()).flat_map(|block| &block.statements);
    statements.any(|it| matches!(it.instruction, Instruction::Apply { op, .. } if op.is_approximate()))
}

fn unrolled(runner: &Runner, machine: Machine, steps: u64) -> Option<Unrolling> {
    let options = system::Options {
        rounding: machine.rounding,
        flush_to_zero: machine.flush_to_zero,
        trace: true,
        unwind: Some(UNWIND.max(steps.min(1024) as u32)),
        deadline: Some(runner.effort.share(0.25).deadline),
        ..system::Options::default()
    };
    let system = System::build(&runner.probed.program, &options).ok()?;
    let mut unrolling = Unrolling::new(&system);
    while !unrolling.is_complete() {
        unrolling.deepen(&system);
    }
    Some(unrolling)
}

/// The range of each output on these inputs, in order, as far as the unrolling follows the run.
fn output_ranges(unrolling: &Unrolling, witness: &Witness, machine: Machine) -> Vec<Range> {
    const MOST_PASSES: usize = 64;
    let (graph, events) = (&unrolling.graph, || unrolling.steps.iter().flat_map(|step| &step.block.events));
    // Which reads happen depends on the values of earlier ones, so each pass settles at least one more.
    let mut values: Table<_, _> = graph.reads.values().map(|input| input.nearest_zero()).collect();
    for _ in 0..MOST_PASSES {
        let (point, mut replay, mut has_changed) = (unrolling.evaluate(&values), witness.replay(), false);
        let taken = || events().filter(|event| point[event.guard] == Value::Bool(true));
        for event in taken() {
            if let Action::Read(node) = event.action
                && let Form::Read(read) = graph[node].form
                && let value = replay.next(&graph.reads[read])
                && graph.reads[read].admits(value)
            {
                has_changed |= std::mem::replace(&mut values[read], value) != value;
            }
        }
        if !has_changed {
            let known = |node: NodeId| {
                matches!(graph[node].form, Form::Read(_)).then(|| Range::point(graph[node].ty, point[node]))
            };
            let mut ranges = Guarded::new(graph, &Vec::from_iter(graph.nodes().ids()), machine.libm_ulps, known);
            let outputs = taken().filter_map(|event| match event.action {
                Action::Observe { role: Role::Output, value, .. } => Some(ranges.range(event.guard, value)),
                _ => None,
            });
            return outputs.collect();
        }
    }
    Vec::new()
}
