//! `fprec run`, and the options that every command shares.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use crate::support::{Outcome, Project};

const CANCEL: &str = "float f(float x, int n) {\n    float y = x + 1e8f;\n    return (y - 1e8f) / n;\n}\n";
const FILTER: &str = "static double total;\ndouble step(double u) {\n    total += 0.1 * u;\n    return total;\n}\n";

fn project(source: &str) -> Project {
    Project::new(&[("a.c", source)])
}

#[test]
fn shows_each_value_with_its_error() {
    project(CANCEL)
        .fprec("run a.c --input x=1 --input n=2")
        .exits(0)
        .says("a.c:2 y 100000000 100000001 1 1e-8 0.125\n")
        .says("a.c:3 return 0 0.5 0.5 1 8390000\n")
        .says("The run finished with no faults.");
}

#[test]
fn lists_inputs_left_out_and_marks_faults() {
    let outcome = project(CANCEL).fprec("run a.c --input x=16").exits(1);
    outcome.says("Inputs left out: n = 0").says("a.c:3 !! div-by-zero: 16 / 0 gives inf").says("--> a.c:3:23");
}

#[test]
fn json_has_exact_values() {
    let report = project(CANCEL).fprec("run a.c --input x=1 --input n=0 --format json").exits(1).json();
    assert_eq!(report["verdict"], "unsafe");
    assert_eq!(report["findings"][0]["kind"], "invalid");
    assert_eq!(report["trace"][0]["value"], "0x1.7d784p+26");
    assert_eq!(report["trace"][0]["ulp_error"], 0.125);
    assert_eq!(report["outputs"][0]["abs_error"], "inf");
}

#[test]
fn repeats_feed_successive_steps() {
    let last = |options| {
        project(FILTER).fprec(&format!("run a.c --format json {options}")).exits(0).json()["outputs"][0]["ideal"]
            .clone()
    };
    assert_eq!(last("--input u=10"), "1");
    assert_eq!(last("--input u=10 --input u=20"), "3");
    assert_eq!(last("--input u=10 --input u=20 --steps 4"), "7");
}

#[test]
fn a_name_wins_over_a_pattern() {
    let project = project("double f(const double a[3]) { return a[0] + a[1] + a[2]; }");
    project.fprec("run a.c --input a[1]=5 --input a[*]=1").exits(0).says("return 7 7 0 0 0");
}

#[test]
fn a_volatile_reads_what_was_stored_unless_it_is_given() {
    let project = project("volatile int level;\nint main(void) { level = 3; return level; }");
    project.fprec("run a.c").exits(0).says("return 3 3");
    project.fprec("run a.c --input level=5").exits(0).says("return 5 5");
}

#[test]
fn a_long_run_is_summarised() {
    let outcome = project(FILTER).fprec("run a.c --input u=1 --steps 5000 --rows 4 --observe total").exits(0);
    assert!(outcome.stdout.lines().count() < 25, "{}", outcome.stdout);
    outcome.says("4996 more assignments");
}

#[test]
fn marks_where_the_runs_part() {
    let source = "int f(double x) {\n    int n = (x + 0.7 + 0.1) * 10;\n    return n;\n}\n";
    project(source).fprec("run a.c").exits(0).says("a.c:2 <> the cast gives 7 on the machine and 8 ideally");
}

#[test]
fn the_machine_options_change_the_result() {
    let project = project("float f(float x) { return x / 3; }");
    project.fprec("run a.c --input x=1 --rounding down").says("return 0.3333333 ");
    project.fprec("run a.c --input x=1 --rounding up").says("return 0.33333334 ");
    project.fprec("run a.c --input x=2e-38 --flush-to-zero --checks underflow").exits(1).says("return 0 ");
}

#[test]
fn ulps_go_on_growing_past_the_largest_float() {
    let project = project("float f(float x) { return x * 4; }");
    let report = project.fprec("run a.c --input x=0x1p127 --rounding zero --format json").json();
    // The error is 2^128 + 2^104, and the ideal value's last place is 2^106.
    assert_eq!(report["outputs"][0]["ulp_error"], 4_194_304.25, "{report}");
}

#[test]
fn an_endless_run_is_unknown() {
    let project = project("int main(void) { for (;;) {} }");
    let Outcome { stdout, stderr, .. } = project.fprec("run a.c --timeout 0.05").exits(3);
    // On a busy machine the report may be too late to be made.
    assert!((stdout + &stderr).contains("time ran out"));
    project.fprec("run a.c --timeout 0.05 --allow-unknown").exits(0);
}

#[test]
fn bad_input_is_refused() {
    let project = project(CANCEL);
    for (options, message) in [
        ("--input z=1", "no input is named `z`; the choices are `n`, `x`"),
        ("--input x", "NAME=VALUE"),
        ("--input x=one", "`x` cannot be `one`"),
        ("--input n=1.5", "its type is int32"),
        ("--input n=3000000000", "its type is int32"),
        ("--input x=2 --range x=0:1", "outside its range 0 to 1"),
        ("--assume x>n", "an assumption is false (`n` is 0, as --input did not give it)"),
        ("--observe z", "no value is named `z`"),
        ("--rounding any", "one rounding mode"),
        ("--checks precision", "does not check `precision`"),
        ("--timeout nan", "positive number"),
        ("-o report.html", "no html report"),
        ("-o missing/report.txt", "does not exist"),
        ("-o .", "directory"),
    ] {
        project.fprec(&format!("run a.c {options}")).refuses(message);
    }
    project.fprec("run b.c").refuses("b.c");
}

#[test]
fn an_error_points_at_the_source() {
    project("int f(void) {\n\treturn missing;\n}\n").fprec("run a.c").refuses(" --> a.c:2:9\n");
}

#[test]
fn a_report_file_is_ordinary_and_follows_its_extension() {
    let project = project(FILTER);
    assert_eq!(project.fprec("run a.c -o out.json").exits(0).stdout, "");
    assert!(project.read("out.json").starts_with('{'));
    let mode = |name| project.path(name).metadata().unwrap().permissions().mode();
    assert_eq!(mode("out.json"), mode("a.c"));
    project.fprec("run a.c --input u=bad -o out.json").exits(2);
    assert!(project.read("out.json").starts_with('{'));
    project.fprec("run a.c -o /dev/stdout").exits(0).says("The run finished");
    assert_eq!(project.fprec("run a.c -o /dev/null").exits(0).stdout, "");
}

#[test]
fn a_source_file_is_never_replaced() {
    let project = Project::new(&[("a.c", "#include \"b.h\"\n"), ("b.h", FILTER)]);
    symlink("a.c", project.path("link")).unwrap();
    for path in ["a.c", "./b.h", "link"] {
        project.fprec(&format!("run a.c --function step -o {path}")).refuses("one of the source files");
    }
    assert_eq!(project.read("b.h"), FILTER);
}

#[test]
fn a_closed_pipe_is_quiet() {
    let project = project(FILTER);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = project.command(env!("CARGO_BIN_EXE_fprec"), "run a.c");
    assert_eq!(Outcome::of(command.stdout(Stdio::from(writer))).exits(0).stderr, "");
}
