//! Makes a violation easy to read: plain inputs, only those that come before the fault, and the values on the way.

use std::cell::Cell;
use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use fprec_backends::machine::search::tidy;
use fprec_model::interpreter::{self, Event, Execution, Fault, Inputs, Limit, Run, Settings, Stop};
use fprec_model::program::{Input, Role};
use fprec_model::{Value, Witness};

use super::CheckOptions;
use super::replay::Violation;
use crate::{Evidence, Program, TraceRow, clock, plausible};

/// What is kept of a long trace.
const FIRST_ROWS: usize = 32;
const LAST_ROWS: usize = 96;
/// What tidying one witness may take, in instructions.
const TIDYING: u64 = 2_000_000;
/// How many plain inputs are tried in the place of an extreme one.
const MOST_VARIANTS: usize = 200;
const COST_OF_A_RUN: u64 = 1000;
/// A longer run is reported without a trace.
const MOST_INSTRUCTIONS: u64 = 1 << 24;
const MOST_STEPS: u64 = 1 << 18;
/// A witness with more inputs is stored as a beginning and a part that repeats.
const MOST_LISTED: usize = 256;
/// How far past the deadline this may go.
const GRACE: Duration = Duration::from_millis(40);

struct Explainer<'a> {
    program: &'a Program,
    options: &'a CheckOptions,
    fault: &'a Fault,
}

struct Traced {
    fault: Fault,
    evidence: Evidence,
    instructions: u64,
}

/// The fault's message and its evidence, both from one replay.
pub fn explain(program: &Program, options: &CheckOptions, violation: &Violation) -> (String, Evidence) {
    let (message, mut evidence) = tidied(program, options, violation);
    let witness = &mut evidence.witness;
    // A sum is not fused unless the witness says so.
    let fused: HashSet<_> =
        witness.inputs.iter().filter(|it| it.1 == Value::Bool(true)).map(|it| it.0.clone()).collect();
    let matters = |name: &String| !name.starts_with(Input::FUSED) || fused.contains(name);
    witness.inputs.retain(|(name, _)| matters(name));
    witness.periods.retain(|name, _| matters(name));
    if witness.inputs.len() > MOST_LISTED && witness.periods.is_empty() && violation.fault.step > 0 {
        *witness = witness.compacted();
    }
    (message, evidence)
}

fn tidied(program: &Program, options: &CheckOptions, violation: &Violation) -> (String, Evidence) {
    let explainer = Explainer { program, options, fault: &violation.fault };
    let is_wanted = violation.fault.step < MOST_STEPS && violation.fault.kind != crate::Kind::Branch;
    let Some(traced) = is_wanted.then(|| explainer.trace(&violation.witness, COST_OF_A_RUN)).flatten() else {
        let steps = Some(violation.fault.step + 1);
        return (
            violation.fault.message.clone(),
            Evidence { witness: violation.witness.clone(), steps, ..Evidence::default() },
        );
    };
    let limit = 2 * traced.instructions + COST_OF_A_RUN;
    let cost = limit + 20 * traced.evidence.witness.inputs.len() as u64;
    // An input that commits this fault before any other shows it best.
    let position = |witness: &Witness| {
        let run = interpreter::run(program, &explainer.settings(witness, limit), &mut witness.replay(), None);
        run.faults.iter().position(|fault| explainer.is_the_fault(fault))
    };
    let trials = (TIDYING / cost) as usize;
    let found = &traced.evidence.witness;
    // A fault that follows another seldom comes first for any input, so less is spent on that.
    let hopeful = if position(found) == Some(0) { trials } else { trials.min(MOST_VARIANTS / 4) };
    let variants = (0..hopeful.min(MOST_VARIANTS) as u64).take_while(|_| plausible::rank(found, 1) > 3);
    let variant = variants.map(|seed| plausible::variant(found, seed)).find(|witness| position(witness) == Some(0));
    let mut plain = tidy(
        variant.clone().unwrap_or(found.clone()),
        if variant.is_some() { trials } else { 2 * hopeful }.min(trials),
        |witness| position(witness) == Some(0),
    );
    if position(&plain) != Some(0) {
        let mut least = usize::MAX;
        plain = tidy(plain, trials, |witness| {
            position(witness).filter(|&it| it <= least).inspect(|&it| least = it).is_some()
        });
    }
    let tidied = (plain != traced.evidence.witness).then(|| explainer.trace(&plain, limit)).flatten();
    let Traced { fault, evidence, .. } = tidied.unwrap_or(traced);
    (fault.message, evidence)
}

impl Explainer<'_> {
    fn settings(&self, witness: &Witness, max_instructions: u64) -> Settings {
        let CheckOptions { checks, machine, effort } = self.options;
        let (environment, deadline) =
            (machine.environment_of(witness), Some(clock::with_grace(effort.deadline, GRACE)));
        Settings { checks: *checks, environment, max_instructions, deadline, keep_inputs: false, ..Settings::default() }
    }

    fn is_the_fault(&self, fault: &Fault) -> bool {
        (fault.kind, &fault.site) == (self.fault.kind, &self.fault.site)
    }

    fn shown_by<'r>(&self, run: &'r Run) -> Option<&'r Fault> {
        run.faults.iter().find(|fault| self.is_the_fault(fault))
    }

    /// A run may go on for ever after the fault, so the limit grows only until the fault is met.
    fn trace(&self, witness: &Witness, mut limit: u64) -> Option<Traced> {
        while limit <= MOST_INSTRUCTIONS && !clock::is_past(clock::with_grace(self.options.effort.deadline, GRACE)) {
            let run = interpreter::run(self.program, &self.settings(witness, limit), &mut witness.replay(), None);
            match self.shown_by(&run) {
                Some(_) => return self.watch(witness, limit),
                None if run.stop == Stop::Limit(Limit::Instructions) => limit *= 4,
                None => break,
            }
        }
        None
    }

    fn watch(&self, witness: &Witness, limit: u64) -> Option<Traced> {
        let (mut replay, met_at) = (witness.replay(), Cell::new(None));
        let mode = witness.inputs.iter().take(self.options.machine.rounding.is_none().into());
        let mut inputs: Vec<_> = mode.cloned().collect();
        let mut record = |input: &Input| {
            let value = replay.next(input);
            inputs.extend(met_at.get().is_none().then(|| (input.name.clone(), value)));
            value
        };
        let (mut rows, mut faults_seen) = (VecDeque::new(), 0);
        let mut observe = |event, execution: &Execution| {
            if met_at.get().is_some() {
                return;
            }
            let faults = &execution.faults()[std::mem::replace(&mut faults_seen, execution.faults().len())..];
            if faults.iter().any(|fault| self.is_the_fault(fault)) {
                met_at.set(Some(execution.instructions()));
            } else if let Event::Observed { role: Role::Assigned | Role::Returned, name, value } = event {
                if rows.len() == FIRST_ROWS + LAST_ROWS {
                    rows.remove(FIRST_ROWS);
                }
                rows.push_back((execution.site().span, execution.step(), name, value));
            }
        };
        let run = interpreter::run(self.program, &self.settings(witness, limit), &mut record, Some(&mut observe));
        let fault = self.shown_by(&run)?.clone();
        let row = |(span, step, name, value): (_, u64, &str, Value)| TraceRow {
            span,
            step: step as usize,
            name: name.into(),
            value: value.to_string(),
        };
        let trace = rows.into_iter().map(row).collect();
        let evidence = Evidence { witness: inputs.into(), trace, steps: Some(fault.step + 1), in_model: None };
        Some(Traced { fault, evidence, instructions: met_at.get().unwrap_or(run.instructions) })
    }
}
