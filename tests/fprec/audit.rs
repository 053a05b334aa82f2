//! `fprec audit` on one function.

use std::fs;
use std::path::Path;

use fprec::{AuditOptions, Build, CheckOptions, Effort, Input, Kind, Kinds, Rational, Verdict};
use fprec_model::Value;
use fprec_model::interpreter::{self, Follows, Settings};
use fprec_model::program::Role;
use serde_json::Value as Json;

use crate::support::{Project, assert_enough, seeds, with_status};

/// No test may depend on time. The work that an audit does is what ends it.
const PATIENT: &str = "--solver none --timeout 60 --format json";

fn case(name: &str) -> Project {
    Project::new(&[(
        "a.c",
        &fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("cases").join(name)).unwrap(),
    )])
}

fn violations(report: &Json) -> Vec<&Json> {
    with_status(report, "violated").collect()
}

fn places(report: &Json) -> Vec<(&str, u64)> {
    violations(report).into_iter().map(|it| (it["kind"].as_str().unwrap(), it["line"].as_u64().unwrap())).collect()
}

/// The kind and the line that a case marks.
fn marked(source: &str) -> (&str, u64) {
    source.lines().zip(1..).find_map(|(text, line)| Some((text.split_once("// finding: ")?.1, line))).unwrap()
}

fn audit(source: &str, options: &str) -> Json {
    Project::new(&[("a.c", source)]).fprec(&format!("audit a.c {options} {PATIENT}")).json()
}

#[test]
fn each_explained_example_is_found_and_its_fix_is_proved() {
    for kind in Kinds::ALL.iter() {
        let source = Project::new(&[]).fprec(&format!("explain {kind}")).exits(0).stdout;
        assert_eq!(marked(&source).0, kind.name());
        assert_eq!(places(&audit(&source, "--function faulty")), [marked(&source)], "{kind}");
        assert_eq!(audit(&source, "--function repaired")["verdict"], "safe", "{kind}");
    }
    Project::new(&[]).fprec("explain").exits(0).says("stuck-loop rounding makes");
    Project::new(&[]).fprec("explain nan").refuses("the kinds are");
}

#[test]
fn faults_from_the_field_are_found_and_their_twins_proved() {
    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("cases/audit")).unwrap() {
        let source = fs::read_to_string(file.unwrap().path()).unwrap();
        let (kind, line) = marked(&source);
        assert_eq!(places(&audit(&source, &format!("--function faulty --checks {kind}"))), [(kind, line)], "{source}");
        assert_eq!(audit(&source, &format!("--function repaired --checks {kind}"))["verdict"], "safe", "{source}");
    }
}

#[test]
fn ordinary_code_is_safe() {
    case("ordinary.c").fprec("audit a.c --solver none --budget 60").exits(0).says("searched for and not found");
}

#[test]
fn the_examples_of_the_exceptions_paper() {
    let project = case("exceptions.c");
    let report = |function: &str| project.fprec(&format!("audit a.c --function {function} {PATIENT}")).json();
    assert_eq!(report("guarded")["verdict"], "safe");
    let leading = report("leading_term");
    for place in [("div-by-zero", 16), ("div-by-zero", 17), ("invalid", 17)] {
        assert!(places(&leading).contains(&place), "{leading:#}");
    }
    assert_eq!(places(&report("tens")), [("float-to-int", 22)]);
    assert!(places(&report("step_down")).iter().any(|place| place.0 == "stuck-loop"));
    let far = project.fprec("audit a.c --function step_down_from_zero --solver none --format json").json();
    assert!(
        far["findings"].as_array().unwrap().iter().any(|it| it["kind"] == "stuck-loop" && it["status"] == "unknown")
    );
}

#[test]
fn a_turned_test_is_blamed_on_the_cancellation_before_it() {
    let source = "int f(void) {\n float a = 16777217, b = 16777216;\n float gap = a - b;\n return gap > 0;\n}";
    let report = audit(source, "");
    assert_eq!(places(&report), [("cancellation", 3)]);
    assert!(violations(&report)[0]["notes"][0].as_str().unwrap().contains("turns a decision at a.c:4"));
    // The jump is not a loss of precision, and the test is a finding of its own when it is asked about.
    assert_eq!(audit(source, "--checks precision")["verdict"], "safe");
    assert_eq!(places(&audit(source, "--checks unstable-branch")), [("unstable-branch", 4)]);
}

#[test]
fn precision_is_measured_against_the_full_scale_or_the_tolerance() {
    let source = "#include <math.h>\nfloat f(float x) { return sqrtf(x + 1) - 1; }";
    let verdict = |options: &str| audit(source, &format!("--checks precision {options}"))["verdict"].clone();
    let through_zero = audit(source, "--range x=0:1");
    assert_eq!(places(&through_zero), [("cancellation", 2)]);
    let precision = through_zero["findings"].as_array().unwrap().iter().find(|it| it["kind"] == "precision").unwrap();
    assert_eq!(precision["status"], "proved");
    assert!((0.41..=2f64.sqrt() - 1.0).contains(&precision["scale"].as_f64().unwrap()));
    assert_eq!(verdict("--range x=1e-9:1"), "unsafe");
    assert_eq!(verdict("--range x=1e-9:1 --tolerance 1e-6"), "safe");
    assert_eq!(verdict("--range x=0:1 --tolerance 1e-9"), "unsafe");
    assert_eq!(verdict("--range x=0:1 --threshold 1e-8"), "unsafe");
    assert_eq!(verdict("--range x=1e-9:1 --rounding any"), "unsafe");
}

#[test]
fn outputs_that_share_a_cause_are_not_proved_by_another_rounding_mode() {
    let source = "float a, b; void f(float x) { a = b = (x + 1e-30f) - x; }";
    let report = audit(source, "--range x=1:2 --checks precision --tolerance 1e-9 --rounding any");
    assert_eq!((violations(&report).len(), report["findings"].as_array().unwrap().len()), (1, 1), "{report:#}");
}

#[test]
fn named_kinds_are_plain_checks() {
    let source = "float f(float a, float b, float c) { return a * b - c; }";
    for (kind, harmless, harmful) in [
        ("cancellation", "a=1:2 b=1:2 c=-2:-1", "a=1:2 b=1:2 c=1:4"),
        ("absorption", "a=1:2 b=1:2 c=0.01:9", "a=1:2 b=1:2 c=0:9"),
        ("underflow", "a=1:2 b=1:2 c=5:9", "a=0:2 b=0:2 c=5:9"),
    ] {
        let ranged = |ranges: &str| ranges.split(' ').map(|it| format!("--range {it} ")).collect::<String>();
        assert_eq!(audit(source, &format!("--checks {kind} {}", ranged(harmless)))["verdict"], "safe", "{kind}");
        assert_eq!(places(&audit(source, &format!("--checks {kind} {}", ranged(harmful)))), [(kind, 1)]);
        assert_eq!(audit(source, &ranged(harmful))["verdict"], "safe", "{kind} does no harm here");
    }
}

#[test]
fn an_infinity_is_reported_where_it_is_made() {
    let source = "#include <math.h>\nfloat f(float x) {\n float e = expf(x);\n return e / (1 + e);\n}";
    let report = audit(source, "--range x=0:100");
    assert_eq!(places(&report), [("overflow", 3)]);
    assert!(violations(&report)[0]["notes"].to_string().contains("a.c:4: inf / inf gives nan"));
    assert_eq!(places(&audit(source, "--range x=0:100 --checks invalid")), [("invalid", 4)]);
}

#[test]
fn plausible_faults_come_first_and_the_advised_range_is_proved() {
    let project = Project::new(&[(
        "a.c",
        "float f(float x, float v[3]) {\n float square = v[1] * v[2];\n return square + 1 / x;\n}",
    )]);
    let text = project.fprec("audit a.c --solver none --timeout 60").exits(1).stdout;
    assert!(text.find("[div-by-zero]").unwrap() < text.find("[overflow]").unwrap(), "{text}");
    let ranges = text.split_once("such faults with ").unwrap().1.lines().next().unwrap().replace('\'', "");
    assert!(ranges.contains("v[*]=-1e18:1e18"), "{ranges}");
    project.fprec(&format!("audit a.c --checks invalid,div-by-zero,overflow {ranges} {PATIENT}")).exits(0);
}

#[test]
fn advice_follows_a_square_through_sums_that_share_terms() {
    for (result, is_norm) in [("a", false), ("sqrtf(a)", true)] {
        let source = format!(
            "#include <math.h>\nfloat f(float x) {{ float a = x * x, b = 1;
             for (int i = 0; i < 60; i++) {{ b = a + b; a = a + b; }} return {result}; }}"
        );
        let report = audit(&source, "--range x=1e20:1e30 --checks overflow");
        assert_eq!(violations(&report)[0]["help"].to_string().contains("hypotf"), is_norm, "{report:#}");
    }
}

#[test]
fn a_value_from_an_input_function_is_called_so() {
    let source = "#include <stdio.h>\nint main(void) {\n float x, zero = 0;\n scanf(\"%f\", &x);\n float y = 1 / zero;\n return (int)x;\n}";
    let report = audit(source, "--checks div-by-zero,float-to-int");
    let says_so: Vec<_> = violations(&report).iter().map(|it| it["notes"].to_string().contains("`scanf`")).collect();
    assert_eq!(says_so, [false, true], "{report:#}");
}

#[test]
fn a_clock_that_drifts_over_many_calls_is_found() {
    let report = audit("float tick(void) {\n static float now;\n now += 0.1f;\n return now;\n}", "--checks precision");
    assert_eq!(places(&report), [("precision", 3)]);
    assert!(violations(&report)[0]["witness"]["steps"].as_u64().unwrap() > 10_000);
}

#[test]
fn assumptions_that_nothing_meets_are_an_error() {
    let project = Project::new(&[("a.c", "float f(float x) { return x * 0.1f; }")]);
    project.fprec("audit a.c --checks precision --range x=0:1 --assume x*x>2").refuses("no input satisfies");
    project.fprec("audit a.c --threshold=-1").refuses("cannot be negative");
}

/// A float expression with tests, casts and remainders in it.
fn jumpy(random: &mut fastrand::Rng, depth: u32) -> String {
    if depth == 0 {
        return ["x", "y", "x", "y", "0.1f", "0.7f", "3.0f"][random.usize(..7)].into();
    }
    let [a, b, c] = [(); 3].map(|()| jumpy(random, depth - 1));
    match random.u8(0..9) {
        0 | 1 => format!("({a} + {b})"),
        2 => format!("({a} - {b})"),
        3 | 4 => format!("({a} * {b})"),
        5 => format!("({a} * 0.3f < {b} * 0.3f ? {c} : {a})"),
        6 => format!("({a} - floorf({a} * 10))"),
        7 => format!("((int)({a} * 10) * {b})"),
        _ => format!("fmodf({a} * 10, 0.3f)"),
    }
}

/// The interpreter's reference arithmetic shares nothing with the error forms that make the proofs.
#[test]
fn no_run_of_a_random_program_is_beyond_a_proved_precision() {
    let (seeds, mut proved, mut jumps) = (seeds(60), 0, 0);
    for seed in seeds.clone() {
        let mut random = fastrand::Rng::with_seed(seed);
        let body = jumpy(&mut random, 3);
        let source = format!(
            "#include <math.h>\n/*@ requires -2 <= x <= 2 && -2 <= y <= 2; */\nfloat f(float x, float y) {{ return {body}; }}"
        );
        let project = Project::new(&[("a.c", &source)]);
        let program =
            Input { build: Build { files: vec![project.path("a.c")], ..Build::default() }, ..Input::default() }
                .load()
                .unwrap();
        let effort = Effort { is_brief: true, ..Effort::within(std::time::Duration::from_secs(60)) };
        let check = CheckOptions { checks: Kinds::of(&[Kind::Precision]), effort, ..CheckOptions::default() };
        let is_proved = |&power: &i32| {
            let tolerance = Some(fprec::rational::pow2(power));
            let options = AuditOptions {
                check: check.clone(),
                searched: Kinds::NONE,
                threshold: Rational::ZERO,
                tolerance,
                ..AuditOptions::default()
            };
            fprec::audit(&program, &options).unwrap().verdict() == Verdict::Safe
        };
        let Some(power) = [-21, -17, -12].into_iter().find(is_proved) else { continue };
        proved += 1;
        for _ in 0..150 {
            // Tenths are where the tests turn.
            let inputs = [(); 2]
                .map(|()| if random.bool() { f32::from(random.i8(-20..=20)) / 10.0 } else { random.f32() * 4.0 - 2.0 });
            let feed =
                || |input: &fprec_model::program::Input| Value::Float(inputs[usize::from(input.name == "y")].into());
            let output = |follows| {
                let rows =
                    interpreter::dissect(&program, &Settings::default(), &mut feed(), follows, false, i64::MAX).rows;
                rows.into_iter().map(|it| it.0).find(|row| row.role == Role::Output)
            };
            let machine = output(Follows::Everything).unwrap().machine.real();
            let error =
                |follows| output(follows).map_or(0.0, |row| machine.sub(&row.ideal.unwrap()).interval().mignitude());
            let (whole, smooth) = (error(Follows::NOTHING), error(Follows::Jumps));
            jumps += usize::from(whole > 2f64.powi(power));
            assert!(whole.min(smooth) <= 2f64.powi(power), "{body} at {inputs:?} is off by {smooth:e}, not 2^{power}");
        }
    }
    assert_enough("proofs", proved, seeds.clone().count() / 2);
    assert_enough("jumps", jumps, seeds.count() / 2);
}

#[test]
fn the_witness_of_an_error_replays_with_run() {
    let project = case("kinds/precision.c");
    project.fprec("audit a.c --function faulty --reproducer out").exits(1);
    project.fprec("run a.c --function faulty --witness out/1-precision-line-6.json").says("0.00048828125");
}

#[test]
fn a_block_of_up_to_a_power_of_two_samples_is_proved_by_default() {
    let source = "void halve(unsigned n, const float in[n], float out[n]) { while (n--) *out++ = *in++ * 0.5f; }";
    let project = Project::new(&[("a.c", source)]);
    project.fprec("audit a.c --range n=0:64 --range in=-1:1 --solver none").exits(0);
}
