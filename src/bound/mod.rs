//! Brackets the round-off error of each output: an error that an input reaches, and a proved bound.

pub(crate) mod describe;
mod forever;
mod measure;
mod prove;
pub(crate) mod shape;
pub(crate) mod unwind;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use fprec_backends::roundoff::{Figures, Study};
use fprec_invariants::roundoff::{Arithmetic, Range};
use fprec_model::program::Input;
use fprec_model::{Span, Type, Witness};
use fprec_numerics::Interval;

use self::forever::Forever;
use self::prove::{Proof, Prover};
pub(crate) use self::shape::is_endless;
use self::unwind::Unwound;
use crate::{Effort, Error, Gap, Machine, Program, Report, Rounding, Target, Verdict, names};

/// The share of the time that is for proofs and searches. The rest is for running what they find.
const PROVING_SHARE: f64 = 0.75;
/// Past the first count of calls, the bounds for any number are used too; past the second, they are enough.
const FEW_STEPS: i128 = 8;
const MOST_UNWOUND_STEPS: i128 = 2000;

#[derive(Clone, Debug, Default)]
pub struct BoundOptions {
    pub machine: Machine,
    pub target: Target,
    /// Bound the values of these names, wherever they are assigned, and not the outputs.
    pub observe: Vec<String>,
    /// For the inputs that match a pattern, how far the value read may be from the true one. The last match counts.
    pub input_errors: Vec<(String, f64)>,
    /// Float inputs are real numbers, rounded to nearest.
    pub round_inputs: bool,
    /// Whether to fill [`Output::profiles`].
    pub profiles: bool,
}

#[derive(Clone, Debug)]
pub struct BoundReport {
    pub function: String,
    pub outputs: Vec<Output>,
    /// For the loops that were bounded for any number of steps.
    pub invariants: Vec<LoopInvariant>,
    /// What the brackets refer to.
    pub attempts: Vec<Attempt>,
    /// The gaps, the assumptions and the statistics. It has no findings.
    pub report: Report,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: String,
    pub ty: Type,
    /// On the machine.
    pub range: Range,
    /// The part of it that the runs which were tried have spanned.
    pub reached: Interval,
    pub absolute: Bracket,
    pub relative: Bracket,
    /// In units of the last place of the ideal value; for an integer, in units of 1.
    pub ulps: Bracket,
    /// Largest first, where the bound on the absolute error is set.
    pub blame: Vec<Blame>,
    /// Why there is no finite bound, and the place that it concerns.
    pub obstacle: Option<(Option<Span>, String)>,
    /// The ideal value starts again from the machine's somewhere, as the code uses a float's bits.
    pub restarted: bool,
    pub profiles: Vec<Profile>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Bracket {
    /// Reached by a run, and rounded down.
    pub lower: f64,
    /// Proved.
    pub upper: f64,
    /// That run, as an index into [`BoundReport::attempts`].
    pub attempt: Option<usize>,
}

/// What holds on the machine each time that a loop starts again, or before each call of the entry.
#[derive(Clone, Debug)]
pub struct LoopInvariant {
    pub span: Span,
    pub bounds: Vec<(String, Interval)>,
}

/// The inputs of one run.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub witness: Witness,
    /// The true values, where inputs have errors.
    pub ideal: Option<Witness>,
    pub rounding: Rounding,
}

#[derive(Clone, Debug)]
pub struct Blame {
    /// An input has none.
    pub span: Option<Span>,
    /// An operator, a function, a literal or an input.
    pub subject: String,
    pub share: f64,
}

/// The absolute error against one input.
#[derive(Clone, Debug)]
pub struct Profile {
    pub input: String,
    /// Stretches of the input's range, with the bound proved for each.
    pub bands: Vec<(Interval, f64)>,
    /// Values of the input, with the errors estimated there for random values of the others.
    pub samples: Vec<(f64, f64)>,
}

impl BoundReport {
    /// `Unsafe` if an input shows that an output has no finite bound.
    pub fn verdict(&self) -> Verdict {
        let is_bounded = |output: &Output| output.absolute.upper.is_finite();
        if self.outputs.iter().any(|output| output.absolute.lower.is_infinite()) {
            Verdict::Unsafe
        } else if self.report.gaps.is_empty() && self.outputs.iter().all(is_bounded) {
            Verdict::Safe
        } else {
            Verdict::Unknown
        }
    }
}

/// Assumptions that no input satisfies are an error.
pub fn bound(program: &Program, options: &BoundOptions, effort: &Effort) -> Result<BoundReport, Error> {
    effort.check_engine(&[])?;
    check_input_names(program, options)?;
    let observe = if options.observe.is_empty() { shape::stand_ins(program) } else { options.observe.clone() };
    let options = &BoundOptions { observe, ..options.clone() }.settled_for(program);
    let function = program.functions[program.entry].name.clone();
    let report = BoundReport {
        function,
        outputs: Vec::new(),
        invariants: Vec::new(),
        attempts: Vec::new(),
        report: Report::new(program, Vec::new()),
    };
    let mut bounder =
        Bounder { program, options, result: report, places: HashMap::new(), has_runs: false, modes_done: 0 };
    let modes = options.machine.modes();
    for (done, &mode) in modes.iter().enumerate() {
        bounder.in_mode(mode, &effort.share(1.0 / (modes.len() - done) as f64))?;
        bounder.modes_done += 1;
    }
    bounder.finish(effort)
}

/// Inputs that drive the values of an endless loop as far as they go, each with the number of blocks that takes.
pub(crate) fn driving_inputs(
    program: &Program,
    machine: Machine,
    effort: &Effort,
) -> Result<Vec<(Witness, usize)>, Error> {
    let options = BoundOptions { machine, observe: shape::assigned_floats(program), ..BoundOptions::default() };
    let forever = Forever::new(program, &options, machine.rounding.unwrap_or_default(), effort)?;
    let [_, large] = forever.map(|forever| forever.sequences()).unwrap_or_default();
    Ok(large.into_iter().map(|sequence| (sequence.witness, sequence.steps)).collect())
}

/// What holds of the outputs however long the loops run. One that is not listed is never reached.
pub(crate) struct ForAllSteps {
    pub outputs: HashMap<String, (Type, Figures)>,
    pub assumptions: Vec<String>,
}

pub(crate) fn for_all_steps(
    program: &Program,
    options: &BoundOptions,
    mode: Rounding,
    effort: &Effort,
) -> Result<Option<ForAllSteps>, Error> {
    let Some(forever) = Forever::new(program, options, mode, effort)?.filter(|it| it.gaps().is_empty()) else {
        return Ok(None);
    };
    let figures = |proof: &Proof| if proof.restarted { Figures::UNKNOWN } else { proof.figures };
    let outputs = forever.proofs().into_iter().map(|(name, it)| (name.into(), (it.ty, figures(&it)))).collect();
    // Past the deadline, some may have been left out.
    Ok(effort.has_time().then(|| ForAllSteps { outputs, assumptions: forever.assumptions(options) }))
}

fn check_input_names(program: &Program, options: &BoundOptions) -> Result<(), Error> {
    let inputs = || program.functions.values().flat_map(|it| it.inputs.values()).map(|input| input.name.as_str());
    match options.input_errors.iter().find(|(pattern, _)| !inputs().any(|name| names::matches(pattern, name))) {
        Some((pattern, _)) => Err(Error::new(format!("no input is named `{pattern}`; {}", names::choices(inputs())))),
        None => Ok(()),
    }
}

impl BoundOptions {
    /// A program that was loaded for a target with FMA may be fused, even if `target` was left as it is by default.
    pub(crate) fn settled_for(self, program: &Program) -> Self {
        let fp_contract = Some(self.machine.may_fuse(self.target) || self.machine.fuses(program));
        Self { machine: Machine { fp_contract, ..self.machine }, ..self }
    }

    fn arithmetic<'a>(&self, reads: impl Iterator<Item = &'a Input>) -> Arc<Arithmetic> {
        let error = |input: &Input| {
            self.input_errors.iter().rfind(|(pattern, _)| names::matches(pattern, &input.name)).map_or(0.0, |it| it.1)
        };
        Arc::new(Arithmetic {
            may_fuse: self.machine.may_fuse(self.target),
            libm_ulps: self.machine.libm_ulps,
            round_inputs: self.round_inputs,
            input_errors: reads.map(error).collect(),
            follows_jumps: false,
        })
    }
}

struct Bounder<'a> {
    program: &'a Program,
    options: &'a BoundOptions,
    result: BoundReport,
    /// Of each name among the outputs.
    places: HashMap<String, usize>,
    /// Whether a run may get to a value that is to be bounded.
    has_runs: bool,
    modes_done: usize,
}

impl Bounder<'_> {
    /// Adds the runs that start in one rounding mode.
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
        *self.result.report.stats.times.entry("replay").or_default() += start.elapsed();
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
        *self.result.report.stats.times.entry("replay").or_default() += start.elapsed();
        Ok(true)
    }

    fn add(&mut self, name: &str, proof: Option<Proof>) {
        let Some(Proof { ty, figures, blame, obstacle, restarted, profiles }) = proof else { return };
        self.has_runs = true;
        let outputs = &mut self.result.outputs;
        let place = *self.places.entry(name.into()).or_insert(outputs.len());
        if place == outputs.len() {
            let [absolute, relative, ulps] = [Bracket::default(); 3];
            let (name, blame, profiles) = (name.into(), Vec::new(), Vec::new());
            outputs.push(Output {
                name,
                ty,
                range: Range::NONE,
                reached: Interval::EMPTY,
                absolute,
                relative,
                ulps,
                blame,
                obstacle: None,
                restarted,
                profiles,
            });
        }
        let output = &mut outputs[place];
        if figures.absolute >= output.absolute.upper {
            (output.blame, output.obstacle) = (blame, obstacle);
        }
        Profile::merge(&mut output.profiles, profiles);
        output.range = output.range.join(figures.range);
        output
            .brackets()
            .into_iter()
            .zip([figures.absolute, figures.relative, figures.ulps])
            .for_each(|(it, upper)| it.upper = it.upper.max(upper));
    }

    fn finish(mut self, effort: &Effort) -> Result<BoundReport, Error> {
        let BoundReport { outputs, invariants, report, function, .. } = &mut self.result;
        let span = self.program.functions[self.program.entry].span;
        report.gaps.sort();
        report.gaps.dedup();
        invariants.retain(|_| report.gaps.is_empty());
        let mut seen = std::collections::HashSet::new();
        report.assumptions.retain(|assumption| seen.insert(assumption.clone()));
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

impl Output {
    fn brackets(&mut self) -> [&mut Bracket; 3] {
        [&mut self.absolute, &mut self.relative, &mut self.ulps]
    }

    /// Takes back the upper bounds.
    fn withdraw(&mut self, span: Option<Span>, reason: &str) {
        self.brackets().into_iter().for_each(|bracket| bracket.upper = f64::INFINITY);
        self.profiles.iter_mut().for_each(|profile| profile.bands.clear());
        self.obstacle = Some((span, reason.into()));
        self.blame.clear();
        if !self.restarted || span.is_some() {
            self.range = Range { nan: matches!(self.ty, Type::Float(_)), ..Range::ANY };
        }
    }
}

impl Profile {
    /// Makes `known` cover another rounding mode too.
    fn merge(known: &mut Vec<Self>, others: Vec<Self>) {
        for other in others {
            let Some(profile) = known.iter_mut().find(|profile| profile.input == other.input) else {
                known.push(other);
                continue;
            };
            profile.bands.iter_mut().zip(other.bands).for_each(|(band, (_, bound))| band.1 = band.1.max(bound));
        }
    }
}
