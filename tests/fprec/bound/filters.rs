//! Bounds for any number of steps, against long native runs beside the same code in `long double`.

use fastrand::Rng;
use rayon::prelude::*;
use serde_json::Value as Json;

use super::quad::number;
use crate::support::{Outcome, Project, assert_enough, seeds};

/// Square waves, noise and pauses of many lengths; then the signs of the reversed response to a small pulse.
const DRIVER: &str = r#"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
float step(float, int);
long double ideal(long double, int);
static double low, high, peak, error;
static double run(float x, int flag) {
    long double y = step(x, flag), truth = ideal(x, flag);
    peak = fmax(peak, fabsl(y));
    error = fmax(error, fabsl(y - truth));
    return truth;
}
int main(int count, char **words) {
    static double response[4000];
    low = atof(words[1]), high = atof(words[2]);
    for (int n = 0; n < 4000; n++) response[n] = run(n == 7 ? high / 64 : 0, 0);
    for (int round = 0; round < 100; round++)
        for (int n = 0, period = 1 + rand() % (1 << round % 11); n < 2000; n++) {
            double share = round % 3 ? n / period % 2 : drand48();
            run(low + (high - low) * fabs(share - drand48() / 4096), rand() % 400);
        }
    for (int n = 4000; n-- > 7;) run(response[n] < 0 ? low : high, 0);
    printf("%.17g %.17g", peak, error);
}
"#;

/// The largest value and error that are proved, each over that of the native runs.
fn looseness(source: &str) -> [f64; 2] {
    let source = source.replace("float step(float x)", "float step(float x, int flag)");
    let suffixed =
        |(at, letter): (usize, char)| letter == 'f' && source[..at].ends_with(|it: char| it.is_ascii_digit());
    let ideal: String = source.char_indices().map(|it| if suffixed(it) { 'L' } else { it.1 }).collect();
    let ideal = ideal.replace("float", "long double").replace("step(", "ideal(");
    let ideal = ["sin", "tanh", "sqrt", "fabs", "fmin", "fmax"]
        .iter()
        .fold(ideal, |text, name| text.replace(&format!("{name}f("), &format!("{name}l(")));
    let project = Project::new(&[("f.c", &source), ("ideal.c", &ideal), ("main.c", DRIVER)]);
    Outcome::of(&mut project.command("gcc", "-ffp-contract=off f.c ideal.c main.c -o main -lm")).exits(0);
    let range = if source.contains("0 <= x <= 100") { "0 100" } else { "-1 1" };
    let printed = Outcome::of(&mut project.command(project.path("main").to_str().unwrap(), range)).exits(0).stdout;
    let [peak, error] = [0, 1].map(|index| printed.split(' ').nth(index).unwrap().parse::<f64>().unwrap());
    let report = project.fprec("bound f.c --steps forever --timeout 600 --format json").json();
    let output = returned(&report);
    assert!(!output["no_bound"].to_string().contains("outside the bound"), "{output}\n{source}");
    let most = number(&output["range"][1]).max(-number(&output["range"][0]));
    assert!(
        most >= peak && number(&output["abs_error"]["upper"]) >= error,
        "{peak} and {error:e} are reached: {output}\n{source}"
    );
    [most / peak, number(&output["abs_error"]["upper"]) / error]
}

fn returned(report: &Json) -> &Json {
    report["outputs"].as_array().unwrap().iter().find(|output| output["name"] == "return").unwrap()
}

fn case(name: &str) -> String {
    std::fs::read_to_string(format!("{}/cases/filters/{name}.c", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn linear_filters_in_every_form_are_tight() {
    let names =
        ["lattice", "state_variable", "cascade", "ring", "comb", "reset", "guarded", "decimator", "first_sample"];
    names.par_iter().for_each(|name| {
        let [peak, error] = looseness(&case(name));
        // The driver's pulse is out of step with the decimator.
        assert!(peak < if *name == "decimator" { 1.1 } else { 1.01 } && error < 150.0, "{name}: {peak}, {error}");
    });
}

#[test]
fn clamps_and_contractions_have_bounds() {
    ["saturated", "soft", "slew", "follower", "windup", "slow", "kalman", "adaptive"].par_iter().for_each(|name| {
        let [peak, error] = looseness(&case(name));
        assert!(peak < if *name == "slow" { 1.2 } else { 1.01 } && error.is_finite(), "{name}: {peak}, {error}");
    });
}

/// A few states that are mixed at random, with clamps, resets, holds and changes of gain among them.
fn random_filter(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let order = rng.usize(1..=4);
    let mut text = format!(
        "#include <math.h>\nstatic float s[{order}];\nstatic int n;\n/*@ requires -1 <= x <= 1; */\nfloat step(float x) {{\n"
    );
    for index in 0..order {
        let mut gain = |most: f64| format!("{:.3}f", (2.0 * rng.f64() - 1.0) * most);
        let terms: String =
            (0..order).map(|other| format!(" + {} * s[{other}]", gain(1.1 / (order as f64).sqrt()))).collect();
        let (sum, other, t) = (format!("{} * x{terms}", gain(1.0)), gain(0.9), format!("t{index}"));
        text += &format!("float {t} = {sum};\n");
        text += &match rng.u8(0..14) {
            0 => format!("if ({t} > 0.7f) {t} = 0.7f;\n"),
            1 => format!("{t} = fmaxf(fminf({t}, 0.9f), -0.4f);\n"),
            2 => format!("if (flag == 1) {t} = {other};\n"),
            3 => format!("if (flag < 200) {t} = s[{index}];\n"),
            4 => format!("if (n == 1) {t} *= {other};\n"),
            5 => format!("if (fabsf({t}) < 0.001f) {t} = 0.0f;\n"),
            6 => format!("if ({t} < 0.1f) {t} = {other} * x;\n"),
            7 => format!("{t} = {t} * (0.75f + 0.25f * x);\n"),
            8 => format!("{t} = tanhf({t});\n"),
            _ => String::new(),
        };
    }
    let stores: String = (0..order).map(|index| format!("s[{index}] = t{index};\n")).collect();
    text + &stores + &format!("n = (n + 1) % 3;\nreturn t0 - 0.5f * t{};\n}}\n", order - 1)
}

#[test]
fn no_run_of_a_random_filter_is_outside_its_bounds() {
    let seeds = seeds(8);
    let is_bounded = |&seed: &u64| looseness(&random_filter(seed))[0].is_finite();
    let bounded = seeds.clone().into_par_iter().filter(is_bounded).count();
    assert_enough("bounds", bounded, seeds.count() / 2);
}

fn bound(source: &str, arguments: &str) -> Outcome {
    Project::new(&[("f.c", source)]).fprec(&format!("bound f.c --timeout 600 {arguments}"))
}

#[test]
fn an_unstable_filter_comes_with_a_run_that_overflows() {
    bound(&case("unstable"), "").exits(1).says("the feedback is unstable").says("infinite or NaN at");
}

#[test]
fn a_bare_integrator_has_no_bound() {
    let source = "static double sum; double step(double x) { return sum += x; }";
    bound(source, "--range x=-1:1").exits(3).says("`sum` does not forget its past");
}

#[test]
fn the_invariant_is_acsl_and_runs_come_near_it() {
    let source = "static float y; float step(float x) { return y = 0.5f * y + x; }";
    let report = bound(source, "--range x=0:1 --format json").exits(0).json();
    let clause = report["invariants"][0]["acsl"][0].as_str().unwrap();
    assert!(clause.starts_with("loop invariant 0 <= y <= 2.00"), "{clause}");
    assert!(number(&returned(&report)["range_reached"][1]) > 1.99);
}

#[test]
fn a_main_loop_has_its_floats_bounded() {
    let source = "float sample(void); void emit(float);
        int main(void) { float a = 0, b = 0; while (1) { float y = 0.1f * sample() + 1.6f * a - 0.7f * b; b = a; a = y; emit(y); } }";
    bound(source, "--range sample=-1:1").exits(0).says("main: y in [-1.362").says("<= a <= 1.362");
}

#[test]
fn a_loop_of_any_length_is_bounded_unless_rounding_decides_its_end() {
    let source = |test: &str| {
        format!("double f(double x, int n) {{ double y = 0; for (int i = 0; {test}; i++) y = 0.9 * y + x; return y; }}")
    };
    let of = |test: &str| Project::new(&[("f.c", &source(test))]).fprec("bound f.c --range x=0:1 --timeout 600");
    of("i < n").exits(0).says("return in [0, 10.0");
    of("y < 5").exits(3).says("rounding may change how often this loop runs");
}

#[test]
fn a_count_of_steps_is_no_worse_than_any_number() {
    for steps in [100, 1_000_000_000] {
        let report = bound(&case("ring"), &format!("--steps {steps} --observe y --format json")).exits(0).json();
        assert!(number(&report["outputs"][0]["range"][1]) < 1.363, "{report}");
    }
}

#[test]
fn a_block_of_any_size_is_unwound_inside_the_step() {
    let source = "static float y; void step(const float in[4], float out[4], int n) {
        for (int i = 0; i < n; i++) out[i] = y += 0.25f * (in[i] - y); }";
    bound(source, "--range in=-1:1 --range n=0:4 --observe y").exits(0).says("y in [-1.0");
}
