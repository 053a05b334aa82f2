//! Random programs on every target, in every rounding mode, with flushing and fusing. The oracle is the interpreter, which
//! gcc checks, run on every input.

use std::time::Duration;

use fastrand::Rng;
use fprec::{
    Build, CheckOptions, Effort, Input, Kind, Kinds, Machine, Program, Rounding, SolverChoice, Status, Target, Verdict,
};
use fprec_model::Value;
use fprec_model::interpreter::{self, Event, Settings};
use fprec_model::program::{self, Role};
use fprec_numerics::{Environment, Float, Format};

use crate::generator::spelling;
use crate::support::{assert_enough, seeds};

const FAULTS: Kinds = Kinds::of(&[Kind::Invalid, Kind::DivByZero, Kind::Overflow, Kind::Underflow, Kind::FloatToInt]);
const OPERATIONS: [&str; 16] = [
    "(A + B)",
    "(A - B)",
    "(A * B)",
    "(A / B)",
    "(A * B - A)",
    "(B + A * A)",
    "(A < B ? A : -B)",
    "(A != B ? 1 / (A - B) : 0)",
    "(A > 0 ? B / A : B)",
    "(sqrt@(A) - B)",
    "(fabs@(A) - floor@(B))",
    "(rint@(A) + B)",
    "(fma@(A, B, -A))",
    "((float)A + B)",
    "((short)A + B)",
    "(copysign@(1, A * B) * B)",
];
/// Each choice of which sums to fuse is tried, if there are no more than this.
const FUSINGS: u32 = 4;

fn expression(depth: u32, format: Format, random: &mut Rng) -> String {
    let [_, suffix, library] = spelling(format);
    if depth == 0 {
        let leaf = random.choice(["x", "x", "y", "y", "0.1@", "0.5@", "1.0@", "3.0@"]).unwrap();
        return leaf.replace('@', suffix);
    }
    let (a, b) = (expression(depth - 1, format, random), expression(random.u32(..depth), format, random));
    random.choice(OPERATIONS).unwrap().replace('@', library).replace('A', &a).replace('B', &b)
}

/// Consecutive floats around a value where rounding, flushing or overflow shows.
fn neighbours(count: i128, format: Format, random: &mut Rng) -> Vec<Float> {
    let number = |value| Float::from_f64(format, value, Rounding::NearestEven);
    let (least, most) = (Float::smallest_normal(format, false), Float::largest(format, false));
    let [least_root, most_root] = [least, most].map(|it| it.sqrt(Environment::default()));
    let middles = [number(0.0), number(0.5), number(1.0), number(3.0), number(32768.0), least, least_root, most_root];
    let middle = random.choice(middles).unwrap();
    let first = if random.u8(..4) == 0 { middle.neg() } else { middle }.ordinal() - count / 2;
    let both_zeros = |value: Float| value.is_zero().then(|| value.neg()).into_iter().chain([value]);
    (first..first + count).flat_map(|ordinal| both_zeros(Float::from_ordinal(format, ordinal))).collect()
}

#[derive(Debug)]
struct Case {
    target: Target,
    machine: Machine,
    format: Format,
    expression: String,
    inputs: [Vec<Float>; 2],
}

struct Truth {
    /// Of the results that are numbers.
    most: Option<Float>,
    faults: Kinds,
    /// Whether every run was tried.
    is_whole: bool,
}

impl Case {
    fn new(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let target = random.choice(Target::ALL).unwrap();
        let format = random.choice([Format::Single, Format::Double, target.long_double()]).unwrap();
        let machine = Machine {
            rounding: Rounding::MODES.get(random.usize(..=Rounding::MODES.len())).copied(),
            fp_contract: Some(random.u8(..3) == 0),
            flush_to_zero: random.u8(..3) == 0,
            libm_ulps: None,
        };
        let inputs = [24, 8].map(|count| neighbours(count, format, random));
        Self { target, machine, format, expression: expression(random.u32(2..=3), format, random), inputs }
    }

    fn literal(&self, value: Float) -> String {
        value.hex() + spelling(self.format)[1]
    }

    fn program(&self, body: &str) -> Program {
        let ty = spelling(self.format)[0];
        let text = format!("#include <assert.h>\n#include <math.h>\n{ty} f({ty} x, {ty} y) {{ {body} }}");
        let build = Build { texts: vec![("f.c".into(), text)], target: self.target, ..Build::default() };
        let mut input = Input { build, ..Input::default() };
        let range = |(name, all): (_, &Vec<Float>)| format!("{name}={}:{}", all[0].hex(), all[all.len() - 1].hex());
        input.entry.ranges = ["x", "y"].into_iter().zip(&self.inputs).map(range).collect();
        input.load().unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    fn run_every_input(&self, program: &Program) -> Truth {
        let fused = (self.machine.fp_contract == Some(true)).then(|| program.with_fusing());
        let modes = self.machine.rounding.map_or(Rounding::MODES.into(), |mode| vec![mode]);
        let mut truth = Truth { most: None, faults: Kinds::NONE, is_whole: true };
        let points = self.inputs[0].iter().flat_map(|&x| self.inputs[1].iter().map(move |&y| [x, y]));
        for ([x, y], &rounding) in points.flat_map(|point| modes.iter().map(move |mode| (point, mode))) {
            let environment = Environment { rounding, flush_to_zero: self.machine.flush_to_zero };
            let settings = Settings { checks: FAULTS, environment, ..Settings::default() };
            let (mut fusing, mut most_asked) = (0, 0);
            while fusing < 1 << most_asked.min(FUSINGS) {
                let mut asked = 0;
                let mut feed = |input: &program::Input| match &*input.name {
                    "x" => Value::Float(x),
                    "y" => Value::Float(y),
                    _ => {
                        asked += 1;
                        Value::Bool(fusing >> ((asked - 1) % FUSINGS) & 1 == 1)
                    }
                };
                let mut observer = |event, _: &_| {
                    if let Event::Observed { role: Role::Output, value: Value::Float(value), .. } = event {
                        let numbers = truth.most.into_iter().chain([value]).filter(|it| !it.is_nan());
                        truth.most = numbers.max_by_key(|it| it.ordinal());
                    }
                };
                let run =
                    interpreter::run(fused.as_ref().unwrap_or(program), &settings, &mut feed, Some(&mut observer));
                truth.faults = run.faults.iter().fold(truth.faults, |kinds, fault| kinds.with(fault.kind));
                (fusing, most_asked) = (fusing + 1, most_asked.max(asked));
            }
            truth.is_whole &= most_asked <= FUSINGS;
        }
        truth
    }

    fn check(&self, program: &Program, checks: Kinds, engine: Option<&str>) -> fprec::Report {
        let solver = if engine == Some("smt") { SolverChoice::Auto } else { SolverChoice::BuiltIn };
        // A solver that runs out of time leaves the answer unknown, which is never wrong.
        let effort = Effort::within(Duration::from_secs(if engine == Some("smt") { 2 } else { 600 }));
        let effort = Effort { engine: engine.map(String::from), solver, is_brief: engine != Some("smt"), ..effort };
        let report = fprec::check(program, &CheckOptions { checks, machine: self.machine, effort });
        report.unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

#[test]
fn every_engine_agrees_with_every_run_of_a_random_program() {
    let mut proofs = 0;
    for seed in seeds(32) {
        let case = Case::new(seed);
        let plain = case.program(&format!("return {};", case.expression));
        let truth = case.run_every_input(&plain);
        // Alone, so that no engine's witness hides another's false proof.
        let solver = (seed % 8 == 0).then_some(Some("smt"));
        for engine in [None, Some("invariants"), Some("learn"), Some("split")].into_iter().chain(solver) {
            let context = format!("seed {seed}, {engine:?}: {case:?}");
            let findings = case.check(&plain, FAULTS, engine).findings;
            for kind in FAULTS.iter() {
                let mut statuses = findings.iter().filter(|it| it.kind == kind).map(|it| it.status);
                match truth.faults.contains(kind) {
                    true => assert!(statuses.any(|it| it != Status::Proved), "{kind} is proved: {context}"),
                    false if truth.is_whole => assert!(statuses.all(|it| it != Status::Violated), "{kind}: {context}"),
                    false => {}
                }
            }
            // A subnormal limit would compare as zero, and a bad cast can give any value.
            let is_clear = |it: &Float| it.is_normal() && it.next_down().is_normal();
            let Some(most) = truth.most.filter(is_clear).filter(|_| !truth.faults.contains(Kind::FloatToInt)) else {
                continue;
            };
            let verdict = |limit| {
                let body = format!("assert(!({} > {})); return 0;", case.expression, case.literal(limit));
                case.check(&case.program(&body), Kinds::of(&[Kind::Assertion]), engine).verdict()
            };
            assert_ne!(verdict(most.next_down()), Verdict::Safe, "{context}");
            if truth.is_whole {
                let verdict = verdict(most);
                assert_ne!(verdict, Verdict::Unsafe, "{context}");
                proofs += usize::from(verdict == Verdict::Safe);
            }
        }
    }
    assert_enough("proofs", proofs, seeds(32).count());
}
