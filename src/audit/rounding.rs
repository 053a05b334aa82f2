//! The kinds that set the machine's run against the ideal one, in one rounding mode.
//!
//! A few whole runs come first, since they follow any loop. Then the program is unwound. Where loops outlast that,
//! their invariants and some long runs are tried.

use fprec_model::Type;
use fprec_model::program::{Function, Initial, Instruction, Role};
use fprec_model::system::Property;
use fprec_numerics::{Environment, Format};

use super::AuditOptions;
use super::judge::{Judge, Rule};
use super::runner::{Extent, Pair, Runner, sample};
use crate::bound::unwind::Unwound;
use crate::bound::{ForAllSteps, for_all_steps, is_endless};
use crate::{
    BoundOptions, Effort, Error, Finding, Gap, Kind, Kinds, Program, Report, Rounding, Stats, Status, finding,
};

/// The kinds that are decided here.
pub const KINDS: Kinds = Kinds::of(&[Kind::Precision, Kind::UnstableBranch, Kind::Cancellation]);

/// With more statements than this, a program that has faults is not worth unwinding again.
const LARGE_PROGRAM: usize = 1000;
const SAMPLES: u64 = 12;
/// In the runner's units: for the first samples, and in all for a brief audit. Others get `PATIENCE` times as much.
pub const SAMPLING: i64 = 1_500_000;
const RUNNING: i64 = 20_000_000;
const PATIENCE: i64 = 15;
pub const SHORT_RUN: Extent = Extent { steps: 4, instructions: 100_000 };
const LONG_RUN: Extent = Extent { steps: u64::MAX, instructions: 300_000 };
/// The samples that long runs take: 0.1, the largest value, 1, and two at random.
const LONG_SAMPLES: [u64; 5] = [6, 1, 0, 8, 10];
/// Loops are unwound further and further, while the graph is expected to stay below `MOST_NODES`.
const FIRST_DEPTH: u32 = 4;
const GROWTH: u32 = 4;
const MOST_NODES: usize = 6000;

/// One property, and its values in the unwound program.
pub struct Check {
    pub property: Property,
    pub targets: Vec<usize>,
    /// The full scale that it was proved with.
    pub proof: Option<f64>,
}

pub struct Auditor<'a> {
    program: &'a Program,
    pub options: &'a AuditOptions,
    pub effort: &'a Effort,
    mode: Rounding,
    pub bound: BoundOptions,
    /// The kinds that are checked at each place, and not at the outputs.
    watched: Kinds,
    pub is_faulty: bool,
    pub judge: Judge<'a>,
    /// The outputs, as the harness names them.
    pub outputs: Vec<(&'a str, Property)>,
    /// Runs that wait for the scales to be known.
    pub samples: Vec<Pair<'a>>,
    /// The kinds that they have been examined for.
    pub sampled: Kinds,
    /// Set once it has been asked for.
    for_ever: Option<Option<ForAllSteps>>,
    pub assumptions: Vec<String>,
    pub stats: Stats,
}

/// What one rounding mode adds to an audit.
pub struct Part {
    pub report: Report,
    /// The outputs whose `precision` is violated. Their findings are placed at the causes, which several may share.
    pub imprecise: Vec<finding::Check>,
    /// Whether some run met the assumptions.
    pub has_run: bool,
}

/// `is_faulty` says that some run is known to make an infinity, a NaN or a bad cast, or to be stuck, so that a proof of
/// precision is unlikely.
pub fn audit(
    program: &Program,
    options: &AuditOptions,
    mode: Rounding,
    effort: &Effort,
    is_faulty: bool,
) -> Result<Part, Error> {
    let (checks, machine) = (options.check.checks, options.check.machine);
    let runner =
        Runner::new(program, &options.check, Environment { rounding: mode, flush_to_zero: machine.flush_to_zero });
    let (judge, outputs) = (Judge::new(runner, options), outputs(program));
    let bound = BoundOptions { machine, target: options.target, ..BoundOptions::default() }.settled_for(program);
    let watched = [Kind::UnstableBranch, Kind::Cancellation].into_iter().filter(|&it| checks.contains(it)).collect();
    let (samples, sampled, for_ever, assumptions, stats) = Default::default();
    let mut auditor = Auditor {
        program,
        options,
        effort,
        mode,
        bound,
        watched,
        is_faulty,
        judge,
        outputs,
        samples,
        sampled,
        for_ever,
        assumptions,
        stats,
    };
    if !auditor.wants_outputs() && watched == Kinds::NONE {
        return Ok(Part::without_runs(program, Vec::new()));
    } else if !computes_with_floats(program) {
        return Ok(auditor.without_floats());
    }
    auditor.sample();
    if is_faulty && watched == Kinds::NONE && program.size() > LARGE_PROGRAM {
        auditor.examine_samples(Kind::Precision);
        let open = auditor.outputs.iter().filter(|_| auditor.wants(Rule::Precision));
        let open = open.map(|(_, it)| Check { property: it.clone(), targets: Vec::new(), proof: None }).collect();
        return Ok(auditor.conclude(open, Vec::new()));
    }
    let mut unwound = auditor.unwind(effort.unwind.unwrap_or(FIRST_DEPTH))?;
    let mut checks = auditor.decide_all(&mut unwound);
    if !unwound.gaps.is_empty() && effort.unwind.is_none() && !is_faulty {
        auditor.follow_loops(&mut unwound, &mut checks)?;
    }
    Ok(auditor.conclude(checks, unwound.gaps))
}

impl Part {
    fn without_runs(program: &Program, findings: Vec<Finding>) -> Self {
        Self { report: Report::new(program, findings), imprecise: Vec::new(), has_run: false }
    }
}

fn outputs(program: &Program) -> Vec<(&str, Property)> {
    let (harness, span) = (&program.functions[program.start], program.functions[program.entry].span);
    let statements = harness.blocks.values().flat_map(|block| &block.statements);
    let names = statements.filter_map(|statement| match statement.instruction {
        Instruction::Observe { role: Role::Output, name, .. } => Some(harness.labels[name].as_str()),
        _ => None,
    });
    let property = |name: &str| Property {
        kind: Kind::Precision,
        span,
        function: program.entry,
        calls: Vec::new(),
        subject: name.into(),
    };
    names.map(|name| (name, property(name))).collect()
}

pub fn format_of(ty: Type) -> Option<Format> {
    if let Type::Float(format) = ty { Some(format) } else { None }
}

/// Whether any value may differ from its ideal one.
fn computes_with_floats(program: &Program) -> bool {
    let has_float = |function: &Function| {
        let types = function.registers.values().chain(function.literals.values().map(|literal| &literal.ty));
        types.into_iter().any(|ty| matches!(ty, Type::Float(_)))
    };
    let mut initials = program.globals.values().flat_map(|global| &global.initial);
    program.functions.values().any(|function| has_float(function))
        || initials.any(|(_, it)| matches!(it, Initial::Literal(it) if it.ideal.is_some()))
}

impl<'a> Auditor<'a> {
    pub fn wants(&self, rule: Rule) -> bool {
        match rule {
            Rule::Precision => self.options.check.checks.contains(Kind::Precision),
            Rule::Unexplained => self.options.searched != Kinds::NONE,
        }
    }

    fn wants_outputs(&self) -> bool {
        !self.outputs.is_empty() && (self.wants(Rule::Precision) || self.wants(Rule::Unexplained))
    }

    pub fn may_run(&self) -> bool {
        self.effort.has_time()
            && self.judge.runner.work.get() < RUNNING * if self.effort.is_brief { 1 } else { PATIENCE }
    }

    fn without_floats(self) -> Part {
        let message = || "the code has no floats, so nothing rounds".to_owned();
        let proved =
            self.outputs.iter().map(|(_, it)| Finding::new(self.program, it, Status::Proved, message(), "invariants"));
        Part::without_runs(self.program, proved.filter(|_| self.wants(Rule::Precision)).collect())
    }

    fn sample(&mut self) {
        for index in 0..SAMPLES {
            let pair = self.stats.timed("samples", || self.judge.runner.pair(&mut sample(index), SHORT_RUN));
            self.judge.see(&pair);
            let has_inputs = !pair.witness.inputs.is_empty();
            self.samples.push(pair);
            if !has_inputs || self.judge.runner.work.get() > SAMPLING || !self.effort.has_time() {
                break;
            }
        }
    }

    fn unwind(&mut self, depth: u32) -> Result<Unwound, Error> {
        let effort = Effort { unwind: Some(depth), ..self.effort.clone() };
        self.stats.timed("unwind", || Unwound::watching(self.program, &self.bound, self.watched, self.mode, &effort))
    }

    fn decide_all(&mut self, unwound: &mut Unwound) -> Vec<Check> {
        let kinds = self.wants_outputs().then_some(Kind::Precision).into_iter().chain(self.watched.iter());
        kinds.flat_map(|kind| self.decide(kind, unwound)).collect()
    }

    fn is_settled(&self, checks: &[Check]) -> bool {
        !checks.is_empty() && !checks.iter().any(|check| self.is_open(check))
    }

    /// For loops that outlast the first unwinding: their invariants, a deeper unwinding, and then long runs.
    fn follow_loops(&mut self, unwound: &mut Unwound, checks: &mut Vec<Check>) -> Result<(), Error> {
        self.prove_for_ever(checks)?;
        let most_nodes = MOST_NODES * if self.effort.is_brief { 1 } else { PATIENCE as usize };
        let mut deeper: Option<Unwound> = None;
        while let last = deeper.as_ref().unwrap_or(unwound)
            && !(self.is_settled(checks) || is_endless(self.program))
            && last.has_shallow_gap
            && last.system.graph.nodes().len().max(last.depth as usize) * (GROWTH as usize) < most_nodes
            && self.may_run()
        {
            // Block sizes are powers of two, and a loop's test runs once more than its body.
            deeper = Some(self.unwind(last.depth * GROWTH + 1)?);
        }
        if let Some(deeper) = deeper.filter(|it| it.gaps.is_empty() || !self.effort.is_brief) {
            *unwound = deeper;
            *checks = self.decide_all(unwound);
        }
        if !unwound.gaps.is_empty() && self.wants_outputs() && !self.is_settled(checks) {
            self.run_long();
            // The long runs may have shown a larger full scale.
            self.prove_for_ever(checks)?;
        }
        Ok(())
    }

    /// Uses the invariants of loops that cannot be unwound.
    fn prove_for_ever(&mut self, checks: &mut [Check]) -> Result<(), Error> {
        if self.for_ever.is_none() && self.wants(Rule::Precision) {
            let effort = self.effort.share(0.5);
            self.for_ever =
                Some(self.stats.timed("invariants", || for_all_steps(self.program, &self.bound, self.mode, &effort))?);
        }
        let Some(Some(ForAllSteps { outputs, assumptions })) = &self.for_ever else { return Ok(()) };
        for check in checks.iter_mut().filter(|it| it.property.kind == Kind::Precision && it.proof.is_none()) {
            let name = &check.property.subject;
            let is_within = |(ty, figures): &(Type, _)| {
                self.judge.allowance(Rule::Precision, name, format_of(*ty)).excess(figures) <= 1.0
            };
            check.proof = outputs.get(name).is_none_or(is_within).then(|| self.judge.scale(name));
        }
        if checks.iter().any(|check| check.proof.is_some()) {
            self.assumptions.extend(assumptions.iter().cloned());
        }
        Ok(())
    }

    /// Errors that build up over many calls, or in a long loop, lie beyond any unwinding.
    fn run_long(&mut self) {
        let patience = if self.effort.is_brief { 1 } else { 8 };
        for index in LONG_SAMPLES.into_iter().take(if self.effort.is_brief { 2 } else { LONG_SAMPLES.len() }) {
            let extent = Extent { instructions: LONG_RUN.instructions * patience, ..LONG_RUN };
            let Some(pair) = self.may_run().then(|| self.judge.runner.pair(&mut sample(index), extent)) else { break };
            self.judge.see(&pair);
            self.examine(&pair, "runs");
            if pair.witness.inputs.is_empty() {
                break;
            }
        }
    }

    pub fn examine(&mut self, pair: &Pair<'a>, engine: &'static str) {
        for rule in [Rule::Precision, Rule::Unexplained] {
            if self.wants(rule) && self.effort.has_time() {
                self.stats.timed("replay", || self.judge.examine(rule, pair, engine));
            }
        }
    }

    fn conclude(self, checks: Vec<Check>, mut gaps: Vec<Gap>) -> Part {
        let span = self.program.functions[self.program.entry].span;
        let has_runs = self.judge.has_run || self.is_faulty || checks.iter().all(|it| it.targets.is_empty());
        if !has_runs {
            gaps.push(Gap { span, reason: "no input was found that satisfies the assumptions".into() });
        }
        let open = match gaps.first() {
            Some(gap) => &gap.reason,
            None if self.is_faulty => "another fault may spoil it",
            None if !self.effort.has_time() => "time ran out",
            None => "no run was found that breaks it, but the bound on the error is too wide to prove it",
        };
        let rest = checks.iter().filter(|check| !self.judge.is_violated(&check.property)).map(|check| {
            let subject = &check.property.subject;
            let (status, message, engine) = match (check.proof.filter(|_| has_runs), check.property.kind) {
                (None, _) => (Status::Unknown, open.to_owned(), "none"),
                (_, Kind::Precision) => (Status::Proved, format!("`{subject}` is within the threshold"), "error forms"),
                (_, Kind::Cancellation) => (
                    Status::Proved,
                    format!("`{subject}` never magnifies an error beyond the threshold"),
                    "error forms",
                ),
                _ => (Status::Proved, format!("the {subject} always agrees with real arithmetic"), "error forms"),
            };
            let scale = check.proof.filter(|&scale| scale > 0.0);
            Finding { scale, ..Finding::new(self.program, &check.property, status, message, engine) }
        });
        let mut findings: Vec<_> = rest.collect();
        findings.extend(self.judge.findings);
        // Every output is listed, but a test that lies beyond a gap is not.
        gaps.retain(|_| self.watched != Kinds::NONE);
        let mut report = Report::new(self.program, findings);
        report.assumptions.extend(self.assumptions);
        let imprecise = self.judge.imprecise.iter().map(|&name| (span, Kind::Precision, name.into())).collect();
        Part { report: Report { gaps, stats: self.stats, ..report }, imprecise, has_run: self.judge.has_run }
    }
}
