//! Only the interpreter says that a check is violated.

use fprec_backends::Budget;
use fprec_backends::machine::search::Runs;
use fprec_model::interpreter::{self, Fault, Limit, Run, Settings, Site, Stop};
use fprec_model::system::Property;
use fprec_model::{Value, Witness};
use rustc_hash::FxHashMap;

use super::CheckOptions;
use crate::machine::ROUNDING;
use crate::{Kind, Program, Rounding, found};

/// How many instructions a witness gets at first, and at most. A run may never end.
const FIRST_INSTRUCTIONS: u64 = 100_000;
const MOST_INSTRUCTIONS: u64 = 100_000_000;

/// The input that each use of `errno` reads, and its values for no error, `EDOM`, `ERANGE` and what was last stored.
const ERRNO: &str = "nondet_errno";
const ERRNO_VALUES: [i128; 4] = [0, 33, 34, 1 << 32];

pub struct Violation {
    pub fault: Fault,
    pub witness: Witness,
    pub engine: &'static str,
}

pub struct Judge<'a> {
    pub program: &'a Program,
    pub options: &'a CheckOptions,
    /// In the order found.
    pub violations: Vec<Violation>,
    places: FxHashMap<(Kind, Site), usize>,
    /// Whether some run has met all of its assumptions.
    pub has_run: bool,
    modes_tried: i128,
}

impl<'a> Judge<'a> {
    pub fn new(program: &'a Program, options: &'a CheckOptions) -> Self {
        Self { program, options, violations: Vec::new(), places: FxHashMap::default(), has_run: false, modes_tried: 0 }
    }

    pub fn violation(&self, property: &Property) -> Option<usize> {
        let Property { kind, span, function, ref calls, .. } = *property;
        self.places.get(&(kind, Site { span, function, calls: calls.clone() })).copied()
    }

    /// Whether the witness violates the property.
    pub fn confirm(&mut self, property: &Property, witness: &Witness, engine: &'static str) -> bool {
        let mut instructions = FIRST_INSTRUCTIONS;
        while self.replay(witness, instructions, engine) == Stop::Limit(Limit::Instructions)
            && self.violation(property).is_none()
            && instructions < MOST_INSTRUCTIONS
        {
            instructions *= 10;
        }
        self.violation(property).is_some()
    }

    /// Records whatever the witness violates.
    pub fn try_out(&mut self, witness: &Witness, engine: &'static str) {
        self.replay(witness, FIRST_INSTRUCTIONS, engine);
    }

    /// Whether the inputs nearest zero meet the assumptions, as far as a short run goes.
    pub fn lasts_on_plain_inputs(&self) -> bool {
        let witness = Witness::default();
        let settings =
            Settings { max_instructions: FIRST_INSTRUCTIONS / 10, keep_inputs: false, ..self.settings(&witness) };
        let stop = interpreter::run(self.program, &settings, &mut witness.replay(), None).stop;
        matches!(stop, Stop::Finished | Stop::Fault | Stop::Limit(Limit::Instructions))
    }

    /// Records whatever these inputs violate in so many steps, and returns the work done.
    pub fn follow(&mut self, witness: Witness, steps: u64) -> i64 {
        let witness = Self::in_mode(&self.mode(0), witness);
        let max_instructions = (FIRST_INSTRUCTIONS + 1000 * steps).min(MOST_INSTRUCTIONS);
        let settings =
            Settings { max_instructions, max_steps: steps + 2, keep_inputs: false, ..self.settings(&witness) };
        let run = interpreter::run(self.program, &settings, &mut witness.replay(), None);
        self.record_faults(&run.faults, "runs", || witness.clone());
        run.instructions as i64
    }

    /// Gives the search through whole runs a turn, and returns the work done.
    pub fn search(&mut self, runs: &mut Runs, work: i64) -> i64 {
        let (mut budget, mode) = (Budget::new(work, self.options.effort.deadline), self.next_mode());
        let is_new = |fault: &Fault| {
            self.options.checks.contains(fault.kind) && !self.places.contains_key(&(fault.kind, fault.site.clone()))
        };
        if let Some(run) = runs.resume(self.program, &self.settings(&mode), &is_new, &mut budget) {
            self.record(&run, &Self::in_mode(&mode, run.consumed.clone()), "runs");
        }
        work - budget.work
    }

    /// Where the rounding mode may be any: a witness that chooses one, each in turn.
    pub fn next_mode(&mut self) -> Witness {
        self.modes_tried += 1;
        self.mode(self.modes_tried - 1)
    }

    fn mode(&self, number: i128) -> Witness {
        let mode = (ROUNDING.to_owned(), Value::Int(number % Rounding::MODES.len() as i128));
        Vec::from_iter(self.options.machine.rounding.is_none().then_some(mode)).into()
    }

    pub fn in_mode(mode: &Witness, mut witness: Witness) -> Witness {
        witness.inputs.splice(..0, mode.inputs.iter().cloned());
        witness
    }

    pub fn settings(&self, witness: &Witness) -> Settings {
        let CheckOptions { checks, machine, effort } = self.options;
        let (environment, deadline) = (machine.environment_of(witness), Some(effort.deadline));
        Settings { checks: *checks, environment, deadline, ..Settings::default() }
    }

    fn replay(&mut self, witness: &Witness, max_instructions: u64, engine: &'static str) -> Stop {
        let settings = Settings { max_instructions, ..self.settings(witness) };
        let run = interpreter::run(self.program, &settings, &mut witness.replay(), None);
        self.record(&run, witness, engine);
        run.stop
    }

    fn record(&mut self, run: &Run, given: &Witness, engine: &'static str) {
        self.note_end(&run.stop);
        let mode = given.inputs.iter().take(self.options.machine.rounding.is_none().into());
        // A run that was cut short has read far more inputs than led to the fault.
        self.record_faults(&run.faults, engine, || match run.stop {
            Stop::Limit(_) => given.clone(),
            _ => Vec::from_iter(mode.clone().chain(&run.consumed.inputs).cloned()).into(),
        });
    }

    pub fn note_end(&mut self, stop: &Stop) {
        self.has_run |= matches!(stop, Stop::Finished | Stop::Fault | Stop::BadAccess(_));
    }

    /// For faults that the interpreter has met on this witness.
    pub fn record_faults(&mut self, faults: &[Fault], engine: &'static str, witness: impl Fn() -> Witness) {
        for fault in faults.iter().filter(|fault| self.options.checks.contains(fault.kind)) {
            let place = (fault.kind, fault.site.clone());
            let witness = (!self.places.contains_key(&place)).then(&witness);
            if let Some(witness) = witness.filter(|witness| self.is_free_of_errno(fault, witness)) {
                found::note(fault.kind);
                self.places.insert(place, self.violations.len());
                self.violations.push(Violation { fault: fault.clone(), witness, engine });
            }
        }
    }

    /// `errno` is modelled as an input, but no user can choose it. So the fault must come whichever value it has.
    fn is_free_of_errno(&self, fault: &Fault, witness: &Witness) -> bool {
        let fails_with = |number| {
            let mut witness = witness.clone();
            witness.inputs.retain(|(name, _)| name != ERRNO);
            witness.inputs.push((ERRNO.into(), Value::Int(number)));
            witness.periods.insert(ERRNO.into(), 1);
            let settings =
                Settings { max_instructions: 10 * FIRST_INSTRUCTIONS, keep_inputs: false, ..self.settings(&witness) };
            let run = interpreter::run(self.program, &settings, &mut witness.replay(), None);
            run.faults.iter().any(|it| (it.kind, &it.site) == (fault.kind, &fault.site))
        };
        witness.inputs.iter().all(|(name, _)| name != ERRNO) || ERRNO_VALUES.into_iter().all(fails_with)
    }
}
