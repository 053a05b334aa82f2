//! The envelope against real runs, and the abstract domain against the envelope, on random programs and inputs.

use std::collections::HashMap;
use std::fmt;

use fastrand::Rng;
use fprec::{Kind, Level, Machine, ModelOptions, Program, Rounding, rational};
use fprec_invariants::envelope::{Analysis, Bounds, Nan, SystemFacts};
use fprec_model::envelope::{self, Goal, Lowering, Monitor, Parameters, Test};
use fprec_model::graph::{Form, Meaning, NodeId};
use fprec_model::interpreter::{self, Settings};
use fprec_model::system::{self, Action, Event, System, Unrolling};
use fprec_model::terms::{Number, Status, TermId, Valuation};
use fprec_model::{Kinds, Value, Witness};
use fprec_numerics::{Comparison, Environment, Format, Interval, Real};

use crate::generator::{Features, Generated, Parameter};
use crate::support::seeds;

const INPUTS: usize = 6;
const DEPTH: usize = 60;

struct Subject {
    program: Program,
    system: System,
    unrolling: Unrolling,
    parameters: Parameters,
    analysis: Analysis,
    lowering: Lowering,
    flush_to_zero: bool,
}

/// A monitor at one input.
struct Envelope {
    lo: Real,
    hi: Real,
    statuses: [i8; 2],
}

fn checks() -> Kinds {
    envelope::KINDS.iter().filter(|&kind| kind != Kind::Assertion).collect()
}

impl Subject {
    /// The seed also picks the level, δ and flushing.
    fn new(generated: &Generated, seed: u64) -> Self {
        let (program, flush_to_zero) = (generated.program(), seed % 7 == 3);
        let options = ModelOptions {
            level: Level::ALL[seed as usize % 4],
            deltas: if seed % 5 == 2 { vec![(None, rational::pow2(-6))] } else { Vec::new() },
            machine: Machine { flush_to_zero, ..Machine::default() },
            ..ModelOptions::default()
        };
        let parameters = options.parameters().unwrap();
        let options = system::Options {
            meaning: Meaning::Real,
            checks: checks(),
            trace: true,
            flush_to_zero,
            ..Default::default()
        };
        let system = System::build(&program, &options).unwrap();
        let mut unrolling = Unrolling::new(&system);
        while !unrolling.is_complete() && unrolling.depth() < DEPTH {
            unrolling.deepen(&system);
        }
        let (mut analysis, mut lowering) = (Analysis::new(&parameters), Lowering::new(&parameters));
        analysis.extend(&unrolling.graph, || true);
        for node in unrolling.graph.nodes().ids() {
            lowering.monitor(&unrolling.graph, &analysis, node);
        }
        Self { program, system, unrolling, parameters, analysis, lowering, flush_to_zero }
    }

    fn events(&self) -> impl Iterator<Item = &Event> {
        self.unrolling.steps.iter().flat_map(|step| &step.block.events)
    }

    fn input(&self, witness: &Witness, read: fprec_model::graph::ReadId) -> Value {
        let input = &self.unrolling.graph.reads[read];
        witness.inputs.iter().find(|(name, _)| *name == input.name).map_or(input.nearest_zero(), |&(_, value)| value)
    }

    fn evaluate(&self, witness: &Witness) -> Valuation<Real> {
        let terms = &self.lowering.terms;
        let symbols = self.lowering.inputs.iter().flat_map(|input| input.assign(self.input(witness, input.read)));
        let (symbols, all): (HashMap<_, _>, Vec<_>) = (symbols.collect(), terms.all().ids().collect());
        let mut valuation = Valuation::new(terms, &all);
        valuation.evaluate(terms, &all, |symbol| symbols[&symbol].clone().into());
        valuation
    }

    fn monitor(&self, node: NodeId) -> Monitor {
        self.lowering.lowered(node).unwrap()
    }

    /// `None` where the reference arithmetic cannot tell a status.
    fn envelope(&self, at: &Valuation<Real>, node: NodeId) -> Option<Envelope> {
        let Monitor { lo, hi, lo_status, hi_status } = self.monitor(node);
        let code = |status: TermId| Some(at.values[status].interval()).filter(|it| it.is_point()).map(|it| it.lo as i8);
        Some(Envelope {
            lo: at.values[lo].clone(),
            hi: at.values[hi].clone(),
            statuses: [code(lo_status)?, code(hi_status)?],
        })
    }

    fn may_hold(&self, at: &Valuation<Real>, test: NodeId) -> bool {
        at.values[self.monitor(test).hi].truth() != Some(false)
    }

    /// Every value and fault of the runs in the four rounding modes is in the model. Gives how many values there were.
    fn check_runs(&self, witness: &Witness, at: &Valuation<Real>) -> Result<usize, String> {
        let reached: Vec<_> = self.events().filter(|event| self.may_hold(at, event.guard)).collect();
        let mut count = 0;
        for rounding in Rounding::MODES {
            let environment = Environment { rounding, flush_to_zero: self.flush_to_zero };
            let settings = Settings { checks: checks(), environment, ..Settings::default() };
            let comparison = interpreter::compare(&self.program, &settings, witness);
            for row in &comparison.rows {
                let envelopes = reached.iter().filter_map(|event| match event.action {
                    Action::Observe { name, value, .. }
                        if event.span == row.site.span && self.system.names[name] == row.name =>
                    {
                        Some(self.envelope(at, value))
                    }
                    _ => None,
                });
                let envelopes: Vec<_> = envelopes.collect();
                let machine = row.machine.float().map_or_else(|| row.machine.position().into(), Real::from);
                for value in [&machine].into_iter().chain(row.ideal.iter().filter(|_| !row.restarted)) {
                    if !envelopes.iter().any(|envelope| envelope.as_ref().is_none_or(|it| it.holds(value))) {
                        return Err(format!("{rounding:?}: {row:?} has {}, outside {envelopes:?}", value.decimal(20)));
                    }
                    count += 1;
                }
            }
            for fault in &comparison.run.faults {
                let is_modelled = |event: &&Event| {
                    matches!(event.action, Action::Fails(id, fails)
                        if self.system.properties[id].kind == fault.kind && event.span == fault.site.span && self.may_hold(at, fails))
                };
                if !reached.iter().any(is_modelled) {
                    return Err(format!("{rounding:?}: the model misses {fault:?}"));
                }
            }
        }
        Ok(count)
    }

    /// The analysis holds every monitor, and rules out no goal that happens.
    fn check_analysis(
        &self,
        analysis: &mut Analysis,
        at: &Valuation<Real>,
        goals: &[(Goal, TermId)],
    ) -> Result<(), String> {
        let graph = &self.unrolling.graph;
        for id in graph.nodes().ids() {
            if let Some(envelope) = self.envelope(at, id).filter(|envelope| !envelope.is_inside(analysis.bounds(id))) {
                return Err(format!("{} has {envelope:?}, outside {:?}", graph.text(id, 4), analysis.bounds(id)));
            }
        }
        for (goal, _) in goals.iter().filter(|(_, term)| at.values[*term].truth() == Some(true)) {
            let slice = graph.cone([goal.guard, goal.subject()]);
            if analysis.doubt(graph, goal).and(analysis.doubt_within(graph, goal, &slice)).is_none() {
                return Err(format!("{goal:?} happens, but is ruled out: {}", graph.text(goal.subject(), 4)));
            }
        }
        Ok(())
    }

    /// The invariants of the transition system hold the state at every step that may be reached.
    fn check_invariants(&self, facts: &SystemFacts, at: &Valuation<Real>) -> Result<(), String> {
        let variables = self.system.graph.nodes().iter();
        let variables: HashMap<_, _> = variables
            .filter_map(|(id, node)| if let Form::Variable(it) = node.form { Some((it, id)) } else { None })
            .collect();
        // Where runs part and meet again at one depth, an unrolling takes a hull that the system does not.
        let is_sure = |guard| at.values[self.monitor(guard).lo].truth() == Some(true);
        for step in self.unrolling.steps.iter().filter(|step| is_sure(step.guard)) {
            for (variable, &value) in self.system.locations[step.location].variables.iter().zip(&step.state) {
                let Some((&node, envelope)) = variables.get(variable).zip(self.envelope(at, value)) else { continue };
                if !envelope.is_inside(facts.analysis.bounds(node)) {
                    return Err(format!(
                        "{variable:?} has {envelope:?} at depth {}, outside {:?}",
                        step.depth,
                        facts.analysis.bounds(node)
                    ));
                }
            }
        }
        Ok(())
    }

    fn goals(&mut self) -> Vec<(Goal, TermId)> {
        let goals = self.events().filter_map(|event| {
            let test = match event.action {
                Action::Fails(_, fails) => Test::May(fails),
                Action::Watch(id, test) if self.system.properties[id].kind != Kind::Precision => Test::Ambiguous(test),
                Action::Watch(_, value) => Test::Imprecise { value, scale: f64::from(value.0 % 3) / 8.0 },
                _ => return None,
            };
            Some(Goal { guard: event.guard, test })
        });
        let goals: Vec<_> = goals.collect();
        goals.into_iter().map(|goal| (goal, self.lowering.goal(&self.unrolling.graph, &self.analysis, &goal))).collect()
    }
}

impl fmt::Debug for Envelope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "from {:?} to {:?}, statuses {:?}", self.lo.interval(), self.hi.interval(), self.statuses)
    }
}

impl Envelope {
    fn has(&self, status: Status) -> bool {
        self.statuses.contains(&(status as i8))
    }

    fn holds(&self, value: &Real) -> bool {
        let is = |a: &Real, order, b: &Real| a.compare(b) == order;
        let (too_low, too_high) = (is(value, Comparison::Less, &self.lo), is(value, Comparison::Greater, &self.hi));
        match () {
            _ if self.has(Status::Nan) || value.is_undecided() => true,
            _ if value.is_nan() => false,
            _ => {
                (!too_low || self.statuses[0] == Status::MinusInf as i8)
                    && (!too_high || self.statuses[1] == Status::PlusInf as i8)
            }
        }
    }

    fn is_inside(&self, bounds: &Bounds) -> bool {
        let (lo, hi, width) = (self.lo.interval(), self.hi.interval(), self.hi.sub(&self.lo).interval());
        let meets = |end: Interval| !end.meet(bounds.range).is_empty();
        match () {
            _ if self.has(Status::Nan) => bounds.nan >= if width.lo < 0.0 { Nan::Surely } else { Nan::Maybe },
            _ if self.statuses != [0, 0] => {
                let unbounded = [(Status::MinusInf, -bounds.range.lo), (Status::PlusInf, bounds.range.hi)];
                bounds.infinite
                    && meets(lo)
                    && meets(hi)
                    && unbounded.iter().all(|&(status, end)| !self.has(status) || end.is_infinite())
            }
            _ => meets(lo) && meets(hi) && width.lo <= if bounds.exact { 0.0 } else { bounds.offset.width() },
        }
    }
}

fn check(generated: &Generated, seed: u64) -> Result<usize, String> {
    let mut subject = Subject::new(generated, seed);
    let goals = subject.goals();
    let facts = SystemFacts::find(&subject.system, &subject.parameters, || true).unwrap();
    let (graph, mut rng, mut count) = (&subject.unrolling.graph, Rng::with_seed(seed), 0);
    let (mut whole, mut narrowed) = (subject.analysis.clone(), subject.analysis.clone());
    for _ in 0..INPUTS {
        let witness = generated.inputs(&mut rng);
        let at = subject.evaluate(&witness);
        let other = generated.inputs(&mut rng);
        for read in graph.reads.ids() {
            let (value, other) =
                (subject.input(&witness, read), subject.input(if rng.bool() { &other } else { &witness }, read));
            narrowed.restrict(
                graph,
                read,
                Some(if value.position() <= other.position() { (value, other) } else { (other, value) }),
            );
        }
        narrowed.evaluate(graph, &graph.nodes().ids().collect::<Vec<_>>());
        let mut checked = || {
            subject.check_analysis(&mut whole, &at, &goals)?;
            subject.check_analysis(&mut narrowed, &at, &goals)?;
            subject.check_invariants(&facts, &at)?;
            subject.check_runs(&witness, &at)
        };
        count += checked().map_err(|fault| format!("seed {seed}, {witness:?}\n{fault}\n{}", generated.source()))?;
    }
    Ok(count)
}

#[test]
fn random_runs_lie_in_the_envelope_and_the_envelope_in_the_invariants() {
    let results: Vec<_> = seeds(100).map(|seed| check(&Generated::new(seed, Features::ALL), seed)).collect();
    let faults: Vec<_> = results.iter().filter_map(|result| result.as_ref().err()).collect();
    assert!(
        faults.is_empty(),
        "{} programs fail:\n{}",
        faults.len(),
        faults.iter().take(4).map(|it| it.as_str()).collect::<String>()
    );
    assert!(results.into_iter().flatten().sum::<usize>() > 5_000);
}

/// Random programs seldom have the shape of a blend.
#[test]
fn a_random_blend_holds_its_real_runs() {
    let updates = ["y += w * (x - y)", "y -= (y - x) * w", "y = 0.9 * (x * w - y) + y", "y += (w / 3) * (x - y)"];
    let ranges = [None, Some((-1.0, 1.0)), Some((1.0, 2.0)), Some((0.0, 2f64.powi(-140)))];
    for seed in seeds(96) {
        let mut rng = Rng::with_seed(seed);
        let (update, range) = (rng.choice(updates).unwrap(), rng.choice(ranges).unwrap());
        let weights = rng.choice([(0.0, 1.0), (0.25, 0.5), (-1.0, 4.0)]);
        let parameter = |(name, range): (&str, _)| Parameter { name: name.into(), format: Some(Format::Single), range };
        let generated = Generated {
            name: "f".into(),
            definitions: format!(
                "float f(float x, float z, float w) {{ float y = z / 3 - x; for (int i = 0; i < 3; i++) {update}; return y; }}"
            ),
            parameters: [("x", range), ("z", range), ("w", weights)].map(parameter).into(),
            returns: Format::Single,
        };
        assert!(check(&generated, seed).unwrap_or_else(|fault| panic!("{fault}")) > 0);
    }
}
