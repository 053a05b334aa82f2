//! Runs what the search proposes, on the machine and over the reals. Only this sets a lower bound.

use fprec_backends::roundoff::{Sequence, Trial};
use fprec_invariants::roundoff::ulp;
use fprec_model::graph::Graph;
use fprec_model::interpreter::{self, Event, Record, Row, Settings};
use fprec_model::program::Role;
use fprec_model::system::System;
use fprec_model::{Kinds, Value};
use fprec_numerics::directed::div_down;
use fprec_numerics::{Environment, Interval, Real};
use rayon::prelude::*;

use super::Attempt;
use super::bounder::Bounder;
use super::shape::has_steps;
use super::sightings::counts;
use super::unwind::Unwound;

use crate::{Effort, Rounding};

/// The runs made have about this many operations in all, unless that is fewer than `LEAST_RUNS`.
const WORK: usize = 600_000;
const LEAST_RUNS: usize = 2;

/// A step of a loop takes fewer instructions than this for each node of its graph.
const INSTRUCTIONS_PER_NODE: usize = 16;

/// For each output that a run gets to: its absolute, relative and ulp error, and its values.
type Errors = Vec<Option<([f64; 3], Interval)>>;

fn unchecked(graph: &Graph, rounding: Rounding, effort: &Effort) -> Settings {
    Settings {
        checks: Kinds::NONE,
        environment: Environment { rounding, flush_to_zero: graph.flush_to_zero },
        keep_inputs: false,
        deadline: Some(effort.deadline),
        ..Settings::default()
    }
}

impl Bounder<'_> {
    pub(super) fn measure(&mut self, unwound: &Unwound, trials: &[Trial], rounding: Rounding, effort: &Effort) {
        let graph = &unwound.system.graph;
        let witness = |point: &_| unwound.witness(point);
        let settings = Settings { max_steps: unwound.steps(), ..unchecked(graph, rounding, effort) };
        let run = |trial: &Trial| {
            let attempt =
                Attempt { witness: witness(&trial.machine), ideal: trial.ideal.as_ref().map(witness), rounding };
            let errors = self.replay(&attempt, &settings);
            (attempt, errors)
        };
        let runs: Vec<_> = trials.par_iter().take((WORK / graph.nodes().len()).max(LEAST_RUNS)).map(run).collect();
        runs.into_iter().for_each(|(attempt, errors)| self.keep(attempt, errors));
    }

    /// The first sequences are run over the reals too. The others only show values, which may not be finite.
    pub(super) fn measure_sequences(
        &mut self,
        system: &System,
        sequences: [Vec<Sequence>; 2],
        rounding: Rounding,
        effort: &Effort,
    ) {
        let (graph, [erring, large]) = (&system.graph, sequences);
        let all: Vec<_> =
            erring.into_iter().map(|it| (it, true)).chain(large.into_iter().map(|it| (it, false))).collect();
        let run = |(Sequence { witness, steps, .. }, is_compared): (Sequence, bool)| {
            let mut settings =
                Settings { max_steps: steps.saturating_sub(1).max(1) as u64, ..unchecked(graph, rounding, effort) };
            if !has_steps(self.program) || system.locations.len() > 2 {
                settings.max_instructions = ((steps + 100) * graph.nodes().len() * INSTRUCTIONS_PER_NODE) as u64;
            }
            let attempt = Attempt { witness, ideal: None, rounding };
            let errors = if is_compared { self.replay(&attempt, &settings) } else { self.watch(&attempt, &settings) };
            (attempt, errors)
        };
        let runs: Vec<_> = all.into_par_iter().map(run).collect();
        runs.into_iter().for_each(|(attempt, errors)| self.keep(attempt, errors));
    }

    fn note(&self, worst: &mut Errors, role: Role, name: &str, value: Value, errors: impl FnOnce() -> [f64; 3]) {
        let Some(&place) = self.places.get(name).filter(|_| counts(role, name, &self.options.observe, true)) else {
            return;
        };
        let ((known, values), found) = (worst[place].unwrap_or(([0.0; 3], Interval::EMPTY)), errors());
        let number = match value {
            Value::Float(value) => Some(value).filter(|it| it.is_finite()).map_or(Interval::EMPTY, Interval::from),
            _ => Interval::from_int(value.int().unwrap_or_default()),
        };
        worst[place] = Some(([0, 1, 2].map(|index| known[index].max(found[index])), values.join(number)));
    }

    fn watch(&self, attempt: &Attempt, settings: &Settings) -> Errors {
        let mut worst: Errors = vec![None; self.result.outputs.len()];
        let mut observer = |event, _: &_| {
            let Event::Observed { role, name, value } = event else { return };
            let error = if value.float().is_none_or(|it| it.is_finite()) { 0.0 } else { f64::INFINITY };
            self.note(&mut worst, role, name, value, || [error; 3]);
        };
        interpreter::run(self.program, settings, &mut attempt.witness.replay(), Some(&mut observer));
        worst
    }

    fn replay(&self, attempt: &Attempt, settings: &Settings) -> Errors {
        let (errors, is_blurred) = self.compare(attempt, settings);
        let finer = is_blurred.then(|| Real::finely(|| self.compare(attempt, settings)).0);
        // One that the deadline cut short has seen less.
        finer.filter(|finer| finer.iter().flatten().count() >= errors.iter().flatten().count()).unwrap_or(errors)
    }

    /// Also says whether the reference arithmetic lost too many digits to tell an error.
    fn compare(&self, attempt: &Attempt, settings: &Settings) -> (Errors, bool) {
        let (mut worst, mut is_blurred): (Errors, _) = (vec![None; self.result.outputs.len()], false);
        let mut sink = |record: Record| {
            let Record::Row(row) = record else { return };
            self.note(&mut worst, row.role, row.name, row.machine, || {
                let ideal = row.ideal.as_ref().filter(|ideal| ideal.is_finite()).map_or(Interval::ZERO, Real::interval);
                is_blurred |= ideal.width() > 4.0 * f64::EPSILON * ideal.mignitude().max(1e-30);
                errors(&row)
            });
        };
        let ideal = attempt.ideal.as_ref().unwrap_or(&attempt.witness);
        interpreter::compare_each(
            self.program,
            settings,
            [&mut attempt.witness.replay(), &mut ideal.replay()],
            &mut sink,
        );
        (worst, is_blurred)
    }

    fn keep(&mut self, attempt: Attempt, errors: Errors) {
        let (index, mut is_used) = (self.result.attempts.len(), false);
        for (output, errors) in self.result.outputs.iter_mut().zip(errors) {
            let Some((errors, values)) = errors else { continue };
            output.reached = output.reached.join(values);
            for (bracket, error) in output.brackets().into_iter().zip(errors) {
                if error > bracket.lower || bracket.attempt.is_none() {
                    (bracket.lower, bracket.attempt, is_used) = (error, Some(index), true);
                }
            }
        }
        self.result.attempts.extend(is_used.then_some(attempt));
    }
}

/// Rounded down. They are infinite if either run gives an infinity or NaN.
fn errors(row: &Row) -> [f64; 3] {
    let machine = row.machine.real();
    if !machine.is_finite() || row.ideal.as_ref().is_some_and(|ideal| ideal.is_nan() || ideal.is_infinite()) {
        return [f64::INFINITY; 3];
    }
    let Some(ideal) = row.ideal.as_ref().filter(|ideal| ideal.is_finite()) else { return [0.0; 3] };
    let (absolute, size) = (machine.sub(ideal).interval().mignitude(), ideal.interval().magnitude());
    let unit = match row.machine {
        Value::Float(value) if size.is_finite() => ulp(value.format(), size).max(f64::from_bits(1)),
        Value::Float(_) => f64::INFINITY,
        _ => 1.0,
    };
    let over = |unit: f64| match unit {
        _ if absolute == 0.0 => 0.0,
        0.0 => f64::INFINITY,
        _ => div_down(absolute, unit).max(0.0),
    };
    [absolute, over(size), over(unit)]
}
