//! Chooses between unwinding and bounds for any number of steps, and gathers what each rounding mode gives.

use std::collections::HashMap;
use std::time::Instant;

use fprec_backends::roundoff::Study;

use super::forever::Forever;
use super::prove::{Proof, Prover};
use super::unwind::Unwound;
use super::{BoundOptions, BoundReport, LoopInvariant, Output, describe, shape};
use crate::{Effort, Error, Gap, Program, Report, Rounding};

/// The share of the time that is for proofs and searches. The rest is for running what they find.
const PROVING_SHARE: f64 = 0.75;
/// Past the first count of calls, the bounds for any number are used too; past the second, they are enough.
const FEW_STEPS: i128 = 8;
const MOST_UNWOUND_STEPS: i128 = 2000;

pub(super) struct Bounder<'a> {
    pub program: &'a Program,
    pub options: &'a BoundOptions,
    pub result: BoundReport,
    /// Of each name among the outputs.
    pub places: HashMap<String, usize>,
    /// Whether a run may get to a value that is to be bounded.
    has_runs: bool,
    modes_done: usize,
}

impl<'a> Bounder<'a> {
    pub fn new(program: &'a Program, options: &'a BoundOptions) -> Self {
        let (function, report) = (program.functions[program.entry].name.clone(), Report::new(program, Vec::new()));
        let result =
            BoundReport { function, outputs: Vec::new(), invariants: Vec::new(), attempts: Vec::new(), report };
        Self { program, options, result, places: HashMap::new(), has_runs: false, modes_done: 0 }
    }

    /// Adds the runs that start in each rounding mode.
    pub fn run(mut self, effort: &Effort) -> Result<BoundReport, Error> {
        let modes = self.options.machine.modes();
        for &mode in &modes {
            self.in_mode(mode, &effort.share(1.0 / (modes.len() - self.modes_done) as f64))?;
            self.modes_done += 1;
        }
        self.finish(effort)
    }

    fn in_mode(&mut self, mode: Rounding, effort: &Effort) -> Result<(), Error> {
        let (program, options, proving) = (self.program, self.options, effort.share(PROVING_SHARE));
        let is_endless = effort.unwind.is_none() && shape::is_endless(program);
        if is_endless && self.for_ever(mode, effort, |_| true)? {
            return Ok(());
        }
        let steps = shape::step_count(program).filter(|_| effort.unwind.is_none()).unwrap_or_default();
        if steps > MOST_UNWOUND_STEPS && self.for_ever(mode, &effort.share(0.5), |it| it.is_complete())? {
            return Ok(());
        }
        let ceilings = if steps > FEW_STEPS {
            Forever::ceilings(program, options, mode, &effort.share(0.2))?
        } else {
            HashMap::new()
        };
        let unwound = self.result.report.stats.timed("unwinding", || Unwound::new(program, options, mode, &proving))?;
        let is_cut_short = effort.unwind.is_none() && !is_endless && !unwound.gaps.is_empty();
        if is_cut_short && self.for_ever(mode, &effort.share(0.5), |it| it.gaps().is_empty())? {
            return Ok(());
        }
        self.result.invariants.clear();
        let stats = &mut self.result.report.stats;

        let (graph, arithmetic) = (&unwound.system.graph, unwound.arithmetic.clone());
        self.result.report.gaps.extend(unwound.gaps.iter().cloned());
        let Some(study) = stats
            .timed("first pass", || Study::new(graph, unwound.reached, &unwound.targets, arithmetic, effort.deadline))
        else {
            return Ok(());
        };
        stats.count("operations", study.tape.steps.len());
        self.has_runs |= unwound.targets.is_empty();
        let prover = Prover { unwound: &unwound, study: &study, effort: &proving, profiles: options.profiles };
        let (proofs, trials) = stats.timed("bounds and search", || prover.run());
        self.result.report.assumptions.extend(describe::assumptions(&study.tape, options));
        for ((name, _), proof) in unwound.names.iter().zip(proofs) {
            self.add(name, proof.map(|proof| proof.within(ceilings.get(name))));
        }
        let start = Instant::now();
        self.measure(&unwound, &trials, mode, effort);
        self.result.report.stats.since("replay", start);
        Ok(())
    }

    /// Adds bounds for any number of steps, unless time runs out or they are not acceptable.
    fn for_ever(&mut self, mode: Rounding, effort: &Effort, accepts: impl Fn(&Forever) -> bool) -> Result<bool, Error> {
        let (program, options, proving) = (self.program, self.options, effort.share(PROVING_SHARE));
        let forever =
            self.result.report.stats.timed("invariants", || Forever::new(program, options, mode, &proving))?;
        let Some(forever) = forever.filter(accepts) else {
            return Ok(false);
        };
        self.has_runs |= forever.has_runs();
        forever.proofs().into_iter().for_each(|(name, proof)| self.add(name, Some(proof)));
        self.result.report.gaps.extend(forever.gaps());
        self.result.report.assumptions.extend(forever.assumptions(options));
        LoopInvariant::merge(&mut self.result.invariants, forever.invariants(), self.modes_done == 0);
        let sequences = self.result.report.stats.timed("sequences", || forever.sequences());
        let start = Instant::now();
        self.measure_sequences(&forever.system, sequences, mode, effort);
        self.result.report.stats.since("replay", start);
        Ok(true)
    }

    fn add(&mut self, name: &str, proof: Option<Proof>) {
        let Some(proof) = proof else { return };
        self.has_runs = true;
        let outputs = &mut self.result.outputs;
        let place = *self.places.entry(name.into()).or_insert(outputs.len());
        if place == outputs.len() {
            outputs.push(Output::new(name, proof.ty));
        }
        outputs[place].cover(proof);
    }

    fn finish(mut self, effort: &Effort) -> Result<BoundReport, Error> {
        let BoundReport { outputs, invariants, report, function, .. } = &mut self.result;
        let span = self.program.functions[self.program.entry].span;
        report.drop_repeats();
        invariants.retain(|_| report.gaps.is_empty());

        if !self.has_runs && report.gaps.is_empty() {
            let goal = if self.options.observe.is_empty() { "returns" } else { "assigns what is observed" };
            let message = format!("there is no input on which `{function}` meets its assumptions and {goal}");
            return Err(Error::at(span, &self.program.sources, message));
        }
        for output in outputs.iter_mut() {
            let is_refuted = output.brackets().iter().any(|bracket| bracket.lower > bracket.upper)
                || !output.reached.leq(output.range.numbers);
            if let Some(gap) = report.gaps.first() {
                output.withdraw(Some(gap.span), &gap.reason);
            } else if output.restarted {
                output.withdraw(
                    None,
                    "it depends on a float's bits, where the ideal value starts again from the machine's",
                );
            } else if is_refuted {
                output.withdraw(None, "a run is outside the bound, so an assumption does not hold on this host");
            }
        }
        if report.gaps.is_empty() && !outputs.is_empty() && outputs.iter().all(|it| it.absolute.attempt.is_none()) {
            let reason = match effort.has_time() {
                true => "no input was found that meets the assumptions, so there may be none",
                false => "time ran out before a run showed that the assumptions can be met",
            };
            report.gaps.push(Gap { span, reason: reason.into() });
        }
        Ok(self.result)
    }
}
