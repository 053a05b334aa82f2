//! An unrolled system, evaluated at a point, must read, observe and fail exactly as the interpreter does.

use std::collections::HashSet;

use fastrand::Rng;
use fprec::{Kind, Kinds, Program, Rounding};
use fprec_model::graph::{Meaning, ReadId};
use fprec_model::interpreter::{self, Event, Settings, Site, Stop};
use fprec_model::program::{Input, Role};
use fprec_model::system::{Action, Options, System, Unrolling};
use fprec_model::{Table, Type, Value};
use fprec_numerics::Float;

use super::programs::PROGRAMS;
use crate::generator::{Features, Generated};
use crate::support::seeds;

const MAX_DEPTH: usize = 120;

#[derive(Debug, Default, PartialEq)]
struct Behaviour {
    observed: Vec<(Role, String, String)>,
    faults: HashSet<(Kind, Site)>,
}

/// Outside the machine's meaning, a system keeps neither the sign of a zero nor a NaN's bits.
fn shown(value: Value, meaning: Meaning) -> String {
    match value {
        // Which of two NaNs an operation passes on is open.
        Value::Float(x) if x.is_nan() || (meaning != Meaning::Machine && x.is_zero()) => x.abs().hex(),
        other => other.exact(),
    }
}

struct Model<'p> {
    program: &'p Program,
    options: Options,
    system: System,
    unrolling: Unrolling,
}

impl<'p> Model<'p> {
    /// With cut points, unwound, and in the meanings of the envelope.
    fn all(program: &'p Program, checks: Kinds) -> [Self; 4] {
        let plain = Options { checks, trace: true, ..Options::default() };
        let variants = [
            Options { rounding: None, ..plain.clone() },
            Options { unwind: Some(12), ..plain.clone() },
            Options { meaning: Meaning::Real, ..plain.clone() },
            Options { meaning: Meaning::Verbatim, unwind: Some(12), ..plain },
        ];
        variants.map(|options| {
            let system = System::build(program, &options).unwrap();
            let mut unrolling = Unrolling::new(&system);
            while !unrolling.is_complete() && unrolling.depth() < MAX_DEPTH {
                unrolling.deepen(&system);
            }
            Self { program, options, system, unrolling }
        })
    }

    /// Whether the system follows this run to its end, or to a bad access. It must agree on as much as it follows.
    fn agrees(&self, draw: impl FnMut(&Input) -> Value, source: &str) -> bool {
        let reads: Table<ReadId, Value> = self.unrolling.graph.reads.values().map(draw).collect();
        let (found, ends, cutoff) = self.evaluate(&reads);
        let mut witness = self.unrolling.witness(&reads);
        let mode = witness.inputs.extract_if(.., |(name, _)| name == "rounding").next();
        let rounding = mode.map_or(Rounding::NearestEven, |(_, mode)| Rounding::MODES[mode.int().unwrap() as usize]);

        let mut expected = Behaviour::default();
        let settings = Settings { checks: self.options.checks, environment: rounding.into(), ..Settings::default() };
        let mut observer = |event: Event<'_>, _: &interpreter::Execution<'_>| {
            if let Event::Observed { role, name, value } = event {
                expected.observed.push((role, name.into(), shown(value, self.options.meaning)));
            }
        };
        let run = interpreter::run(self.program, &settings, &mut witness.replay(), Some(&mut observer));
        let checked = run.faults.into_iter().filter(|fault| settings.checks.contains(fault.kind));
        expected.faults = checked.map(|fault| (fault.kind, fault.site)).collect();

        let case = || format!("{source}\n{:?}\n{witness:?}\n{:?}, cut off: {cutoff:?}", self.options, run.stop);
        let is_bad_access = cutoff.is_some_and(|reason| reason.contains("invalid"));
        assert!(!is_bad_access || matches!(run.stop, Stop::BadAccess(_)), "{}", case());
        assert!(!ends || matches!(run.stop, Stop::Finished | Stop::Fault), "{}", case());
        let is_followed = ends || is_bad_access || (cutoff.is_none() && matches!(run.stop, Stop::Excluded(_)));
        if is_followed {
            assert_eq!(found, expected, "{}", case());
            assert_eq!(witness, run.consumed, "{}", case());
        } else {
            let is_part = expected.observed.starts_with(&found.observed) && found.faults.is_subset(&expected.faults);
            assert!(is_part, "{found:?}\n{expected:?}\n{}", case());
        }
        is_followed
    }

    /// What the run does, whether it ends, and why it is cut off if it is.
    fn evaluate(&self, reads: &Table<ReadId, Value>) -> (Behaviour, bool, Option<&str>) {
        let point = self.unrolling.evaluate(reads);
        let holds = |node| point[node] == Value::Bool(true);
        let (mut behaviour, mut ends, mut cutoff) = (Behaviour::default(), false, None);
        for block in self.unrolling.steps.iter().map(|step| &step.block) {
            for event in block.events.iter().filter(|event| holds(event.guard)) {
                match event.action {
                    Action::Observe { role, name, value } => {
                        let name = self.system.names[name].clone();
                        behaviour.observed.push((role, name, shown(point[value], self.options.meaning)));
                    }
                    Action::Fails(property, condition) if holds(condition) => {
                        let it = self.system.properties[property].clone();
                        let site = Site { span: it.span, function: it.function, calls: it.calls };
                        behaviour.faults.insert((it.kind, site));
                    }
                    Action::Cutoff(reason) => cutoff = Some(self.system.names[reason].as_str()),
                    _ => {}
                }
            }
            let taken: Vec<_> = block.edges.iter().filter(|edge| holds(edge.guard)).collect();
            assert!(taken.len() <= 1, "edges exclude each other");
            ends |= taken.iter().any(|edge| edge.to.is_none());
        }
        (behaviour, ends, cutoff)
    }
}

/// Small numbers, so that indices are often valid and loops are short.
fn small_value(rng: &mut Rng, input: &Input) -> Value {
    let value = match input.ty {
        Type::Int(int) => Value::Int(int.wrap(rng.i128(-i128::from(int.signed)..=8))),
        Type::Float(format) => {
            let tenths = f64::from(rng.i8(-30..=60) | 1);
            Value::Float(Float::from_f64(format, tenths / 10.0, Rounding::NearestEven))
        }
        _ => Value::Bool(rng.bool()),
    };
    if input.admits(value) { value } else { input.nearest_zero() }
}

#[test]
fn chosen_programs_agree_with_the_interpreter() {
    let mut rng = Rng::with_seed(1);
    let cases: String = (-90..9).rev().map(|case| format!("case {case}: x = x * 0.9f + 1;")).collect();
    let fall_through = format!("float f(float x, int n) {{ n *= -9; switch (n) {{ {cases} }} return x; }}");
    for source in PROGRAMS.iter().copied().chain([&fall_through[..]]) {
        let program = super::compile(source);
        for checks in [Kinds::ALL, Kinds::NONE] {
            for model in Model::all(&program, checks) {
                // Only the machine's meaning tells rounding modes apart.
                if model.options.meaning == Meaning::Machine || !source.contains("fesetround") {
                    let followed = (0..40).filter(|_| model.agrees(|input| small_value(&mut rng, input), source));
                    assert!(followed.count() >= 30, "too many runs are cut off:\n{source}\n{:?}", model.options);
                }
            }
        }
    }
}

#[test]
fn random_programs_agree_with_the_interpreter() {
    let (mut followed, mut runs) = (0, 0);
    for seed in seeds(100) {
        let (generated, mut rng) = (Generated::new(seed, Features::ALL), Rng::with_seed(seed));
        let (program, source) = (generated.program(), generated.source());
        for model in Model::all(&program, Kinds::ALL).iter().filter(|it| it.options.meaning != Meaning::Real) {
            for _ in 0..8 {
                let given = generated.inputs(&mut rng).inputs;
                let draw = |input: &Input| match given.iter().find(|(name, _)| *name == input.name) {
                    Some((_, value)) => *value,
                    None => Value::Int(rng.i128(0..4)),
                };
                followed += usize::from(model.agrees(draw, &source));
                runs += 1;
            }
        }
    }
    assert!(followed * 10 >= runs * 9, "only {followed} of {runs} runs were followed to their end");
}
