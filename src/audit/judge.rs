//! The rules for rounding errors, applied to real runs. A run that breaks one becomes a finding at its cause.

use fprec_backends::machine::search::tidy;
use fprec_backends::roundoff::Allowance;
use fprec_model::interpreter::{ComputedId, Dissection, Follows};
use fprec_model::program::Input;
use fprec_model::system::Property;
use fprec_model::{Span, Type, Witness};
use fprec_numerics::{Comparison, Float, Format, Real, Rounding, rational};
use rustc_hash::{FxHashMap, FxHashSet};

use super::AuditOptions;
use super::advice::{self, Shape};
use super::cause::{self, Cause};
use super::runner::{Extent, Output, Pair, Runner};
use crate::report::location;
use crate::{Evidence, Finding, Kind, Status};

/// What tidying one witness may take, in the runner's units.
const TIDYING: i64 = 3_000_000;
/// How many outputs of one run are examined, and how many unstable tests are tried as the cause of a jump.
const MOST_OUTPUTS: usize = 4;
const MOST_PARTINGS: usize = 8;

pub struct Judge<'a> {
    pub runner: Runner<'a>,
    options: &'a AuditOptions,
    seen: FxHashMap<&'a str, Seen>,
    /// The integer inputs that go into floats.
    pub measured: FxHashSet<String>,
    pub findings: Vec<Finding>,
    /// The outputs whose `precision` is violated, whether or not they share a finding.
    pub imprecise: FxHashSet<&'a str>,
    /// Whether some run has met all of its assumptions.
    pub has_run: bool,
}

/// The ideal values of an output in the runs so far.
#[derive(Clone, Copy, Default)]
struct Seen {
    not_positive: bool,
    not_negative: bool,
    largest: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    /// An error is beyond the threshold, at the output's full scale.
    Precision,
    /// A relative error is beyond the threshold, and small moves of the inputs do not explain it.
    Unexplained,
}

/// An output that breaks a rule, and why.
struct Offence<'a> {
    output: Output<'a>,
    movement: Option<f64>,
    run: Dissection<'a>,
    /// Missing where no operation on floats leads to the output.
    cause: Option<(Cause, ComputedId)>,
    /// The output's value, or the test that turns.
    end: Option<ComputedId>,
}

impl Offence<'_> {
    fn place(&self) -> Option<Span> {
        self.cause.map(|(_, id)| self.run.values[id].span)
    }
}

impl<'a> Judge<'a> {
    pub fn new(runner: Runner<'a>, options: &'a AuditOptions) -> Self {
        let (seen, measured, imprecise) = Default::default();
        Self { runner, options, seen, measured, findings: Vec::new(), imprecise, has_run: false }
    }

    /// Notes the run's ideal values, for the outputs' full scales.
    pub fn see(&mut self, pair: &Pair<'a>) {
        self.has_run |= pair.meets_assumptions;
        for output in pair.outputs.iter().filter(|it| it.ideal.is_finite() && it.machine.real().is_finite()) {
            let (seen, sign) = (self.seen.entry(output.name).or_default(), output.ideal.sign());
            seen.not_positive |= matches!(sign, Comparison::Less | Comparison::Equal);
            seen.not_negative |= matches!(sign, Comparison::Greater | Comparison::Equal);
            seen.largest = seen.largest.max(output.ideal.interval().mignitude());
        }
    }

    /// For an output that is known to pass through zero, and to reach this size.
    pub fn see_scale(&mut self, name: &'a str, scale: f64) {
        let seen = self.seen.entry(name).or_default();
        *seen = Seen { not_positive: true, not_negative: true, largest: seen.largest.max(scale) };
    }

    /// It only grows, so a proof that used it stays good.
    pub fn scale(&self, name: &str) -> f64 {
        let seen = self.seen.get(name).filter(|it| it.not_positive && it.not_negative);
        seen.filter(|_| self.options.tolerance.is_none()).map_or(0.0, |it| it.largest)
    }

    /// Rounded down, for proofs. `format` is missing for an integer.
    pub fn allowance(&self, rule: Rule, name: &str, format: Option<Format>) -> Allowance {
        let flushes = self.options.check.machine.flush_to_zero;
        // Below the normal numbers no relative error means much.
        let least = |format| match rule {
            Rule::Precision if !flushes => Float::smallest_subnormal(format, false),
            _ => Float::smallest_normal(format, false),
        };
        let absolute = match &self.options.tolerance {
            Some(tolerance) => rational::to_f64(tolerance, Rounding::Down),
            None => format.map_or(0.0, |format| least(format).to_f64(Rounding::Down)),
        };
        let scale = if rule == Rule::Precision { self.scale(name) } else { 0.0 };
        Allowance { relative: rational::to_f64(&self.options.threshold, Rounding::Down), scale, absolute }
    }

    /// How many times the allowed error the output is from this ideal value, if it is surely more than once.
    fn excess(&self, rule: Rule, output: &Output, ideal: &Real) -> Option<f64> {
        let machine = output.machine.real();
        if !ideal.is_finite() || !machine.is_finite() {
            return (rule == Rule::Precision && ideal.is_finite()).then_some(f64::INFINITY);
        }
        let allowance = self.allowance(rule, output.name, output.machine.float().map(Float::format));
        let real = |number: f64| Real::from(Float::from(number));
        let least = output.machine.float().map(|it| Float::smallest_subnormal(it.format(), false).into());
        let absolute = match &self.options.tolerance {
            Some(tolerance) => tolerance.into(),
            None => real(allowance.absolute).max(&least.unwrap_or(Real::ZERO)),
        };
        let allowed = ideal.abs().max(&real(allowance.scale)).mul(&(&self.options.threshold).into()).add(&absolute);
        let error = machine.sub(ideal).abs();
        (error.compare(&allowed) == Comparison::Greater).then(|| error.div(&allowed).to_f64())
    }

    pub fn is_violated(&self, property: &Property) -> bool {
        match property.kind {
            Kind::Precision => self.imprecise.contains(property.subject.as_str()),
            kind => self.has_finding(kind, property.span),
        }
    }

    pub fn has_finding(&self, kind: Kind, span: Span) -> bool {
        self.findings.iter().any(|it| (it.kind, it.span) == (kind, span))
    }

    /// Records what the run's outputs break.
    pub fn examine(&mut self, rule: Rule, pair: &Pair<'a>, engine: &'static str) {
        let mut names = FxHashSet::default();
        let is_open = |output: &&Output<'a>| rule == Rule::Unexplained || !self.imprecise.contains(output.name);
        let off = pair.outputs.iter().filter(is_open).filter(|it| self.excess(rule, it, &it.ideal).is_some());
        let off: Vec<_> = off.map(|it| it.name).filter(|name| names.insert(*name)).take(MOST_OUTPUTS).collect();
        for name in off {
            let Some(offence) = self.offence(rule, pair, name) else { continue };
            let place = offence.place();
            if rule == Rule::Precision {
                self.imprecise.insert(name);
            }
            // The two squares in a sum of squares are one cause.
            let kind = offence.cause.map(|(cause, _)| cause.kind());
            let is_beside =
                |it: &Finding, span: Span| (it.span.file, it.span.line, Some(it.kind)) == (span.file, span.line, kind);
            let is_same = |it: &Finding| {
                place.is_some_and(|span| it.span == span || is_beside(it, span)) && !self.is_plain(it.kind)
            };
            match self.findings.iter().position(is_same) {
                Some(known) if rule == Rule::Precision && self.findings[known].kind != Kind::Precision => {
                    self.findings.remove(known);
                }
                Some(_) => continue,
                None => {}
            }
            let extent = Extent { steps: offence.output.step + 1, instructions: 4 * pair.extent.instructions };
            let again = |witness: &Witness| {
                let pair = self.runner.pair(&mut witness.replay(), extent);
                self.offence(rule, &pair, name).filter(|it| it.place() == place).map(|it| (pair.witness, it))
            };
            let shortest = self.runner.machine(&mut pair.witness.replay(), extent).consumed;
            let plain = self.tidied(shortest.clone(), |witness| again(witness).is_some());
            let (witness, offence) =
                (plain != shortest).then(|| again(&plain)).flatten().unwrap_or((shortest, offence));
            self.findings.push(self.finding(rule, witness, &offence, engine));
        }
    }

    /// Whether findings of this kind are checks at their own places, and not the causes of outputs' errors.
    fn is_plain(&self, kind: Kind) -> bool {
        kind != Kind::Precision && self.options.check.checks.contains(kind)
    }

    pub fn tidied(&self, witness: Witness, fails: impl Fn(&Witness) -> bool) -> Witness {
        let limit = self.runner.work.get() + TIDYING;
        let trials = (TIDYING as usize / 1000).min(TIDYING as usize / (1 + 20 * witness.inputs.len()));
        tidy(witness, trials, |witness| self.runner.work.get() < limit && fails(witness))
    }

    fn offence(&self, rule: Rule, pair: &Pair<'a>, name: &str) -> Option<Offence<'a>> {
        let output = pair.outputs.iter().find(|it| it.name == name && self.excess(rule, it, &it.ideal).is_some())?;
        let extent = Extent { steps: output.step + 1, ..pair.extent };
        let is_off = |follows: Follows| {
            let ideal = self.runner.ideal_of(output, &mut pair.witness.replay(), extent, follows);
            ideal.is_some_and(|ideal| self.excess(rule, output, &ideal).is_some())
        };
        let mut movement = None;
        if rule == Rule::Unexplained {
            // At a jump the two are equal but for rounding, so half counts as being as far.
            let enough = output.machine.real().sub(&output.ideal).to_f64().abs() / 2.0;
            let may_move = |input: &Input| matches!(input.ty, Type::Float(_)) || self.measured.contains(&input.name);
            movement = Some(Some(self.runner.movement(pair, output, may_move, enough)).filter(|&it| it < enough)?);
        }
        let is_jump = !is_off(Follows::Jumps);
        if is_jump && rule == Rule::Precision {
            return None;
        }
        let run = self.runner.dissect(&pair.witness, extent, Follows::Jumps);
        let values = &run.values;
        let partings = || values.ids().filter(|&id| values[id].parts);
        let own = run.rows.iter().rfind(|(row, _)| (row.name, row.step) == (name, output.step)).and_then(|it| it.1);
        let threshold = self.allowance(rule, name, None).relative;
        let end = if is_jump {
            let mut places = Vec::new();
            let ends_it = |id: &ComputedId| {
                let is_new = !places.contains(&values[*id].span) && places.len() < MOST_PARTINGS;
                places.extend(is_new.then_some(values[*id].span));
                is_new && !is_off(Follows::Places(places.clone()))
            };
            partings().find(ends_it).or(partings().next())
        } else {
            own.filter(|&id| values[id].relative > threshold / 2.0).or(partings().next()).or(own)
        };
        let cause = end.map(|end| match cause::worst_operand(values, end).filter(|_| values[end].parts) {
            _ if !values[end].parts => cause::blame(values, end),
            Some(operand) if values[operand].relative > threshold || !is_jump => cause::blame(values, operand),
            _ => (Cause::Parting, end),
        });
        let is_wanted = cause.is_some_and(|(cause, _)| self.options.searched.contains(cause.kind()));
        (rule == Rule::Precision || is_wanted).then(|| Offence { output: output.clone(), movement, run, cause, end })
    }

    fn finding(&self, rule: Rule, witness: Witness, offence: &Offence, engine: &'static str) -> Finding {
        let (Offence { output, run, .. }, program) = (offence, self.runner.program);
        let (name, error) = (output.name, output.machine.real().sub(&output.ideal).abs());
        let amount = match error.div(&output.ideal.abs()).to_f64() * 100.0 {
            percent @ 10.0..1000.0 => format!("{percent:.0}%"),
            percent @ 0.1..10.0 => format!("{percent:.2}%"),
            _ => error.decimal(3),
        };
        let cause = offence.cause.map_or(Cause::Rounding, |(cause, _)| cause);
        let kind = if rule == Rule::Precision { Kind::Precision } else { cause.kind() };
        let at = offence.cause.map(|(_, id)| &run.values[id]);
        let (span, function) =
            at.map_or((program.functions[program.entry].span, program.entry), |at| (at.span, at.function));
        let property = Property { kind, span, function, calls: Vec::new(), subject: name.into() };
        let message = format!("{} puts `{name}` off by {amount}", cause.words());

        let mut notes = Vec::new();
        if let Cause::Drift(terms) = cause {
            notes.push(format!("the error builds up over {terms} terms"));
        }
        if let Some(end) = offence.end.filter(|&end| run.values[end].parts && cause != Cause::Parting) {
            let place = location(run.values[end].span, &program.sources);
            notes.push(format!("that turns a decision at {place}: {}", cause::label(&run.values, end)));
        }
        notes.push(format!(
            "`{name}` is {} on the machine and {} over the reals",
            output.machine,
            output.ideal.decimal(9)
        ));
        notes.extend(offence.movement.filter(|_| !witness.inputs.is_empty()).map(|movement| {
            format!("the inputs do not explain it: moving them by 64 ulps moves the real result by {}", size(movement))
        }));
        notes.extend(output.restarted.then(|| "the real value starts again where the code uses a float's bits".into()));
        let trace = cause::trace(run, offence.end.as_slice());
        Finding {
            label: offence.cause.map(|(_, id)| cause::label(&run.values, id)).unwrap_or_default(),
            notes,
            help: Vec::from_iter(offence.cause.and_then(|(it, id)| advice::for_error(it, Shape::new(&run.values, id)))),
            scale: Some(self.scale(name)).filter(|&scale| scale > 0.0 && rule == Rule::Precision),
            rank: crate::plausible::rank(&witness, output.step + 1),
            evidence: Some(Evidence { witness, trace, steps: Some(output.step + 1), in_model: None }),
            ..Finding::new(program, &property, Status::Violated, message, engine)
        }
    }
}

fn size(value: f64) -> String {
    Real::from(Float::from(value)).decimal(2)
}
