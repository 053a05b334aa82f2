//! The command on small cases whose errors are known.

use serde_json::Value as Json;

use super::quad::number;
use crate::support::{Outcome, Project};

const DOUBLE: f64 = f64::EPSILON / 2.0;
const SINGLE: f64 = f32::EPSILON as f64 / 2.0;

fn bound(source: &str, arguments: &str) -> Outcome {
    Project::new(&[("f.c", &format!("#include <math.h>\n{source}"))]).fprec(&format!("bound f.c {arguments}"))
}

fn report(source: &str, arguments: &str, code: i32) -> Json {
    bound(source, &format!("{arguments} --format json")).exits(code).json()
}

/// Of the first output's absolute error.
#[track_caller]
fn bracket(source: &str, arguments: &str) -> (f64, f64) {
    let error = &report(source, arguments, 0)["outputs"][0]["abs_error"];
    (number(&error["lower"]), number(&error["upper"]))
}

#[track_caller]
fn assert_within((lower, upper): (f64, f64), least: f64, most: f64) {
    assert!(
        least <= lower && lower <= upper && upper <= most,
        "[{lower:e}, {upper:e}] is not in [{least:e}, {most:e}]"
    );
}

#[test]
fn exact_operations_have_no_error() {
    for body in ["x - y", "x * 8", "x / 4", "(double)(float)1.5 * 2", "fabs(-x)", "floor(x)", "x < y ? x : y"] {
        let source = format!("double f(double x, double y) {{ return {body}; }}");
        assert_eq!(bracket(&source, "--range x=1:2 --range y=1:2"), (0.0, 0.0), "{body}");
    }
    assert_eq!(bracket("double f(float x, float y) { return (double)x * y; }", ""), (0.0, 0.0));
}

#[test]
fn a_literal_has_its_own_error_and_a_shared_error_cancels() {
    assert_within(bracket("double f(void) { return 0.1; }", ""), 5.55e-18, 5.56e-18);
    let shared = "double f(double x) { double t = x / 3; return (t + 1) - t; }";
    assert_within(bracket(shared, "--range x=3000:3060"), 0.0, 513.0 * DOUBLE);
}

#[test]
fn subnormals_and_flushing_count() {
    let (source, range) = ("float f(float x) { return x / 2; }", "--range x=0:1");
    assert_within(bracket(source, range), 7e-46, 7.1e-46);
    assert_within(bracket(source, &format!("{range} --flush-to-zero")), 5e-39, 2e-38);
}

#[test]
fn directed_modes_double_the_error() {
    let (source, range) = ("double f(double x) { return x / 3; }", "--range x=3:6");
    assert_within(bracket(source, range), 0.6 * DOUBLE, DOUBLE);
    assert_within(bracket(source, &format!("{range} --rounding any")), 1.3 * DOUBLE, 2.0 * DOUBLE);
    let modes = "#include <fenv.h>\ndouble f(double x) { fesetround(FE_UPWARD); double up = x / 3;
        fesetround(FE_DOWNWARD); return up - x / 3; }";
    assert_within(bracket(modes, range), 2.0 * DOUBLE, 4.0 * DOUBLE);
}

#[test]
fn a_fused_product_is_covered() {
    let (source, range) = ("double f(double x) { double p = x * x; return x * x - p; }", "--range x=1:1.4");
    assert!(bracket(source, &format!("{range} --fp-contract")).1 >= DOUBLE);
    assert!(bracket(source, range).1 < DOUBLE / 1e6);
}

#[test]
fn a_jump_counts_and_a_kink_does_not() {
    let ranges = "--range x=0:2 --range y=1:3";
    let of = |body: &str| bracket(&format!("float f(float x, float y) {{ float t = x * y; return {body}; }}"), ranges);
    assert_within(of("t < 1 ? 0 : 5"), 5.0, 5.0);
    assert_within(of("t < 1 ? t : 2 * t - 1"), 4.0 * SINGLE, 17.0 * SINGLE);
    assert_within(of("t > y ? y : t < -y ? -y : t"), SINGLE, 4.0 * SINGLE);
    assert_within(of("t > 2 ? sqrtf(t - 1) : 1"), SINGLE, 8.0 * SINGLE);
}

#[test]
fn a_nan_takes_its_own_way_through_a_clamp() {
    let source = "float f(float t) { float x = sqrtf(t); return x < 1 ? (x > 0 ? x : 0) : 1; }";
    for range in ["-1:0.25", "-1:-0.5"] {
        let output = &report(source, &format!("--range t={range}"), 0)["outputs"][0];
        assert_eq!(number(&output["range"][1]), 1.0, "{output}");
    }
}

#[test]
fn a_test_turns_if_a_float_lies_between_the_two_values_of_its_constant() {
    let of = |constant: &str, ty: &str| {
        let source = format!("static const {ty} limit = {constant}; int f({ty} x) {{ return x < limit; }}");
        bracket(&source, "--range x=0:1").1
    };
    assert_eq!([of("0.1f", "float"), of("0.1", "double")], [0.0; 2]);
    assert_eq!([of("1 - 0.9f", "float"), of("0.1f", "double")], [1.0; 2]);
}

#[test]
fn a_jump_past_an_observed_assignment_counts() {
    let loops = ["float f(void) { STEP return y; }", "void f(void) { while (1) { STEP emit(y); } }"];
    for (step, least, most) in [
        ("if (x + 1 > 1) y = 1; else y = 200;", 199.0, 199.0),
        ("y = 200; if (x + 1 > 1) y = 1;", 199.0, 199.0),
        ("if (x > 0.5f) y = 2; else if (x + 1 > 1) y = 1; else y = 200;", 199.0, 199.0),
        ("if (x > 0.5f) y = 1; else y = 200;", 0.0, 0.0),
        ("y = x * 3; if (y > 1) y = 1;", SINGLE, 4.0 * SINGLE),
    ] {
        for code in loops.map(|code| code.replace("STEP", &format!("float x = sample(), y; {step}"))) {
            let source = format!("float sample(void); void emit(float); {code}");
            let (_, upper) = bracket(&source, "--range sample=0:1 --observe y");
            assert!((least..=most * 1.001).contains(&upper), "{upper}: {code}");
        }
    }
}

#[test]
fn a_jump_to_an_ideal_zero_counts() {
    let source = "double f(double u) { double x = 0.25; for (int i = 0; i < 25; i++) x += 4999.75 / 25;
        return x < 5000 ? u : 0; }";
    let output = &report(source, "--range u=1:2", 0)["outputs"][0];
    assert_eq!((number(&output["abs_error"]["upper"]), number(&output["rel_error"]["upper"])), (2.0, f64::INFINITY));
}

#[test]
fn an_assumption_that_relates_inputs_keeps_a_root_real() {
    let source = "/*@ requires a + b > c + 1e-9; */ double f(double a, double b, double c) { return sqrt((a + b + c) / 2 - c); }";
    assert_within(bracket(source, "--range a=1:9 --range b=1:9 --range c=1:9"), DOUBLE, 1e-7);
}

#[test]
fn tables_and_integers_are_bounded() {
    let table = "static const float t[] = {0, 0.3f, 0.5f, 0.6f, 0.65f};
        float f(float x) { float u = x * 3.9f; int i = (int)u; return t[i] + (u - i) * (t[i + 1] - t[i]); }";
    assert_within(bracket(table, "--range x=0:1"), SINGLE / 2.0, 16.0 * SINGLE);
    assert_within(bracket("int f(float x) { return (int)(x * 10.1f); }", "--range x=0:100"), 1.0, 1.0);
}

#[test]
fn loops_are_unwound_until_no_run_goes_on() {
    let source = "double f(double x, int n) { double s = 0; for (int i = 0; i < n; i++) s += x; return s; }";
    assert_within(bracket(source, "--range x=0:1 --range n=0:30"), 20.0 * DOUBLE, 400.0 * DOUBLE);
    bound(source, "--range x=0:1 --range n=0:30 --unwind 5").exits(3).says("no bound: f.c:2").says("(5 times)");
}

#[test]
fn a_stencil_does_not_blow_up() {
    let source = "void f(double u[8]) { for (int n = 0; n < 200; n++) { double v[8];
        for (int i = 1; i < 7; i++) v[i] = u[i] + 0.4 * (u[i - 1] - 2 * u[i] + u[i + 1]);
        for (int i = 1; i < 7; i++) u[i] = v[i]; } }";
    for output in report(source, "--range u[*]=0:1", 0)["outputs"].as_array().unwrap() {
        assert!(
            number(&output["abs_error"]["upper"]) < 100.0 * DOUBLE && number(&output["range"][1]) < 1.001,
            "{output}"
        );
    }
}

#[test]
fn an_infinity_or_nan_comes_with_its_input() {
    bound("double f(double x) { return 1 / (x - 1); }", "--range x=0:3")
        .exits(1)
        .says("infinite or NaN at: x = 1 (0x1p+0)")
        .says("`/` may be");
    let nan = report("float f(float x) { return sqrtf(x); }", "--range x=-1:1", 1);
    assert_eq!(
        (&nan["outputs"][0]["abs_error"]["upper"], &nan["outputs"][0]["may_be_nan"]),
        (&"inf".into(), &true.into())
    );
}

#[test]
fn a_use_of_bits_is_not_proved() {
    let source = "float f(float x) { union { float f; unsigned u; } b = { x / 3 }; b.u &= ~255u; return b.f; }";
    bound(source, "--range x=1:2").exits(3).says("a float's bits");
}

#[test]
fn inputs_may_have_errors() {
    let source = "double f(double x) { return 4 * x; }";
    assert_within(bracket(source, "--range x=1:2 --input-error x=1e-3"), 3.999e-3, 4.001e-3);
    assert_eq!(bracket(source, "--range x=1:2 --round-inputs").1, 4.0 * DOUBLE);
    bound(source, "--input-error y=1").refuses("no input is named `y`");
    bound(source, "--input-error x=-1").refuses("0 or more");
}

#[test]
fn assumptions_narrow_the_inputs_and_must_be_satisfiable() {
    let (source, ranges) = ("double f(double x, double y) { return 1 / (x - y); }", "--range x=0:4 --range y=0:4");
    assert_within(bracket(source, &format!("{ranges} --assume x-y>=1")), DOUBLE / 2.0, 4.0 * DOUBLE);
    bound(source, &format!("{ranges} --assume x>y+5")).refuses("there is no input");
}

#[test]
fn blame_names_the_operation() {
    let source = "double f(double x) {\n double big = x + 1e6;\n return (big - 1e6) * 0.3; }";
    let blame = &report(source, "--range x=0:1", 0)["outputs"][0]["blame"][0];
    assert_eq!((&blame["line"], &blame["subject"]), (&3.into(), &"`+`".into()));
    assert!(number(&blame["share"]) > 0.99);
}

#[test]
fn each_root_and_each_observed_name_is_bounded() {
    let source =
        "float g; /*@ requires 0 <= x <= 1; */ void f(float x, float *y) { float t = x / 3; *y = t + 1; g = t; }
        /*@ requires 0 <= z <= 1; */ float h(float z) { return z * z; }";
    let names = |arguments: &str| {
        let outputs = report(source, arguments, 0)["outputs"].as_array().unwrap().clone();
        let mut names: Vec<_> =
            outputs.iter().map(|it| format!("{} {}", it["function"], it["name"]).replace('"', "")).collect();
        names.sort();
        names
    };
    assert_eq!(names(""), ["f *y", "f g", "h return"]);
    assert_eq!(names("--function f --observe t"), ["f t"]);
}

#[test]
fn the_report_does_not_depend_on_the_threads() {
    let (source, ranges) =
        ("double f(double x, double y) { return exp(x) / (y + 0.1); }", "--range x=0:1 --range y=0:1");
    let [one, many] = [1, 3].map(|jobs| report(source, &format!("{ranges} --timeout 600 --jobs {jobs}"), 0));
    assert_eq!(one, many);
}

#[test]
fn the_page_plots_each_input_and_keeps_source_as_text() {
    let source = "double f(double x, double y) { return x /*<b>*/ * y; }";
    let page = bound(source, "--range x=0:1 --range y=1:2 --format html").exits(0).stdout;
    assert_eq!((page.matches("<svg").count(), page.matches("proved bound").count()), (2, 2));
    assert!(page.contains("&lt;b&gt;") && !page.contains("/*<b>"));
}
