//! `fprec bmc` and `fprec model` as users run them, on the programs in `cases/`.
//!
//! A case in `cases/bmc` marks each unstable line with `// unstable: KIND`; every other property is stable. Its
//! `// options:` line has its arguments, and `// depth:` the depth of its shortest witness.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value as Json;

use crate::support::{Outcome, Project, with_status};

const LEVELS: [&str; 4] = ["none", "status", "updates", "range"];
const CTRL: &str = include_str!("../../cases/ctrl.c");

struct Case {
    name: String,
    text: String,
    project: Project,
}

impl Case {
    fn all() -> Vec<Self> {
        let files =
            fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/cases/bmc")).unwrap().map(|entry| entry.unwrap().path());
        let case = |path: std::path::PathBuf| {
            let (name, text) =
                (path.file_name().unwrap().to_str().unwrap().to_owned(), fs::read_to_string(&path).unwrap());
            Self { project: Project::new(&[(&name, &text)]), name, text }
        };
        files.map(case).collect()
    }

    fn setting(&self, key: &str) -> Option<&str> {
        self.text.lines().find_map(|line| line.strip_prefix("// ")?.strip_prefix(key)?.strip_prefix(": "))
    }

    fn expected(&self) -> BTreeSet<(u64, String)> {
        let marks = self
            .text
            .lines()
            .zip(1..)
            .filter_map(|(text, line)| Some((line, text.split_once("// unstable: ")?.1.into())));
        marks.collect()
    }

    fn run(&self, command: &str, options: &str) -> Outcome {
        let own = self.setting("options").unwrap_or_default();
        self.project.fprec(&format!("{command} {} {own} --timeout 120 {options}", self.name))
    }
}

fn places(report: &Json, status: &str) -> BTreeSet<(u64, String)> {
    with_status(report, status).map(|it| (it["line"].as_u64().unwrap(), it["kind"].as_str().unwrap().into())).collect()
}

/// `None` if z3 does not answer within a few seconds.
fn z3_finds_a_model(project: &Project, file: &str) -> Option<bool> {
    let outcome = Outcome::of(&mut project.command("z3", &format!("-T:3 {file}")));
    match outcome.stdout.trim() {
        "sat" => Some(true),
        "unsat" => Some(false),
        "timeout" | "unknown" => None,
        _ => panic!("z3 does not take the model: {outcome:?}"),
    }
}

#[test]
fn every_level_gives_the_marked_verdicts() {
    for case in Case::all() {
        for level in LEVELS {
            let outcome = case.run("bmc", &format!("--solver none --simplify {level} --format json"));
            let report = outcome.json();
            assert_eq!(places(&report, "violated"), case.expected(), "{} at {level}", case.name);
            assert_eq!(places(&report, "unknown"), BTreeSet::new(), "{} at {level}", case.name);
            outcome.exits(i32::from(!case.expected().is_empty()));
            for finding in with_status(&report, "violated") {
                assert_eq!(finding["depth"].to_string(), case.setting("depth").unwrap_or("0"), "{}", case.name);
                assert_eq!(finding["shortest"], true);
            }
        }
    }
}

#[test]
fn z3_agrees_on_the_emitted_files() {
    let (cases, mut answered) = (Case::all(), 0);
    for case in &cases {
        for level in LEVELS {
            case.run("model", &format!("--simplify {level} --ask-proved --unwind 6 -o model.smt2")).exits(0);
            if let Some(satisfiable) = z3_finds_a_model(&case.project, "model.smt2") {
                assert_eq!(satisfiable, !case.expected().is_empty(), "{} at {level}", case.name);
                answered += 1;
            }
        }
    }
    assert!(answered >= 2 * cases.len(), "z3 answered only {answered}");
}

#[test]
fn z3_as_the_solver_finds_the_same_shortest_witness() {
    let case = Case::all().into_iter().find(|case| case.name == "accumulate.c").unwrap();
    let report = case.run("bmc", "--solver z3 --simplify none --format json").exits(1).json();
    let finding = with_status(&report, "violated").next().unwrap();
    assert_eq!((&finding["engine"], &finding["depth"]), (&"z3".into(), &5.into()));
}

#[test]
fn a_model_states_its_depth_and_is_the_same_each_time() {
    let case = Case::all().into_iter().find(|case| case.name == "accumulate.c").unwrap();
    for (depth, satisfiable) in [(4, false), (5, true)] {
        let text = case
            .run("model", &format!("--unwind {depth}"))
            .exits(0)
            .says(&format!("Depth {depth}, which does NOT cover"));
        case.run("model", &format!("--unwind {depth} -o model.smt2")).exits(0);
        assert_eq!(case.project.read("model.smt2"), text.says("level.hi").says("accumulate.c:17").stdout);
        assert_eq!(z3_finds_a_model(&case.project, "model.smt2"), Some(satisfiable));
    }
    case.run("bmc", "--unwind 4 --solver none").exits(3).says("no witness up to depth 4");
}

#[test]
fn the_controller_is_stable_in_float_and_not_at_a_coarse_delta() {
    let project = Project::new(&[("ctrl.c", CTRL)]);
    project.fprec("bmc ctrl.c --solver none").exits(0).says("`duty->a` is stable");
    let coarse = project.fprec("bmc ctrl.c --solver none --delta 2^-8 --format json").exits(1).json();
    assert!(with_status(&coarse, "violated").all(|finding| finding["confirmed"] == false));
    project.fprec("bmc ctrl.c --solver none --delta float=2^-30").exits(0).says("this is a what-if");
}

#[test]
fn a_real_run_confirms_real_cancellation() {
    let case = Case::all().into_iter().find(|case| case.name == "cancellation.c").unwrap();
    case.run("bmc", "--solver none --observe gap").exits(1).says("a real run confirms it: `gap` is").says("1 unstable");
}

/// After k roundings of a sum of positive numbers, the relative width is at worst ((1 + δ) / (1 − δ))^k − 1.
#[test]
fn a_sum_follows_the_closed_form() {
    let source = "/*@ requires \\forall integer k; 0 <= k < N ==> counts[k] >= 1; */
        float total(const int counts[N]) { float t = 0; for (int k = 0; k < N; k++) t += counts[k]; return t; }";
    let project = Project::new(&[("total.c", source)]);
    for (count, exponent) in
        [3, 12, 40, 300].into_iter().flat_map(|count| (4..15).map(move |exponent| (count, exponent)))
    {
        let delta = 0.5f64.powi(exponent);
        let is_unstable = ((1.0 + delta) / (1.0 - delta)).powi(count) - 1.0 > 0.05;
        project
            .fprec(&format!("bmc total.c -DN={count} --delta 2^-{exponent} --threshold 0.05 --solver none"))
            .exits(is_unstable.into());
    }
}

/// Over the reals the loop runs 10 times, and in doubles 11.
#[test]
fn a_loop_whose_exit_rounding_decides_is_unwound() {
    let source = "int count(void) { int n = 0; for (double t = 0; t < 1; t += 0.1) n++; return n; }";
    let project = Project::new(&[("count.c", source)]);
    project.fprec("bmc count.c --solver none").exits(1).says("`return` is 11 on the machine and 10 over the reals");
    project.fprec("bmc count.c --solver none --unwind 5").exits(3);
    // One more iteration is within this threshold, so the hull of the exits is stable.
    project.fprec("bmc count.c --solver none --threshold 0.2").exits(0);
    for (threshold, satisfiable) in [(0.05, true), (0.2, false)] {
        project.fprec(&format!("model count.c --threshold {threshold} -o model.smt2")).exits(0);
        assert_eq!(z3_finds_a_model(&project, "model.smt2"), Some(satisfiable));
    }
}

#[test]
fn a_recursion_is_followed_as_deep_as_its_inputs_allow() {
    let source = "float factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }";
    let project = Project::new(&[("f.c", source)]);
    let command = "bmc f.c --function factorial --solver none --checks overflow --timeout 120 --range n=0:";
    project.fprec(&format!("{command}34")).exits(0);
    project.fprec(&format!("{command}35")).exits(1).says("a real run confirms it");
}

#[test]
fn a_jump_is_found_wherever_it_ends_up_and_is_reported_once() {
    for (source, observe, unstable) in [
        ("void f(float x, int *o) { *o = (int)(x * 0.1f); }", "", 1),
        ("int f(float x) { return x * 0.1f > 1; }", "", 1),
        ("void f(float x, _Bool n, float *o) { if (x * 0.1f > 1) *o = 1; else *o = 2; while (n) n = 0; }", "", 1),
        ("int f(float x) { int y = x * 0.1f; return y; }", "--observe y", 1),
        ("float f(float x) { float y = 1; if (x * 0.1f > 1) y = 2; return y; }", "--observe y", 1),
        ("void put(float); void f(float x) { float y = 1; if (x * 0.1f > 1) y = 2; put(y); }", "--observe y", 1),
        ("float f(float x) { float y[2] = {1, 1}; if (x * 0.1f > 1) y[1] = 2; return y[1]; }", "--observe y", 1),
        ("float f(float x) { float y[2] = {1, 1}; y[(int)(x * 0.1f)] = 2; return y[1]; }", "--observe y", 1),
        (
            "float f(float x) { float y = 1, z = 1; if (x > 1) y = 2; if (x * 0.1f > 1) z = 2; return y + z; }",
            "--observe y",
            0,
        ),
    ] {
        Project::new(&[("f.c", source)])
            .fprec(&format!("bmc f.c --range x=0:15 --solver none {observe}"))
            .exits(unstable)
            .says(&format!(" {unstable} unstable"));
    }
}

#[test]
fn impossible_assumptions_are_an_error() {
    let source = "/*@ requires 0 <= x <= 1; requires 0 <= y <= 1; requires x > y + 2; */ float f(float x, float y) { return x + y; }";
    let project = Project::new(&[("f.c", source)]);
    for command in ["bmc f.c --solver none", "bmc f.c --solver none --steps forever", "model f.c"] {
        project.fprec(command).refuses("no input satisfies the assumptions");
    }
}

#[test]
fn a_broken_solver_gives_unknown() {
    for behaviour in ["exit 1", "exec /bin/sleep 600", "echo nonsense; exec /bin/cat >/dev/null"] {
        let project = Project::new(&[("ctrl.c", CTRL), ("z3", &format!("#!/bin/sh\n{behaviour}\n"))]);
        fs::set_permissions(project.path("z3"), fs::Permissions::from_mode(0o755)).unwrap();
        let mut command =
            project.command(env!("CARGO_BIN_EXE_fprec"), "bmc ctrl.c --solver z3 --delta 2^-4 --timeout 1");
        Outcome::of(command.env("PATH", project.path(""))).exits(3);
    }
}

#[test]
fn bad_options_are_refused() {
    let project = Project::new(&[("ctrl.c", CTRL)]);
    for (options, message) in [
        ("--delta 2", "δ can be at most"),
        ("--threshold=-1", "cannot be negative"),
        ("--checks stuck-loop", "the model has no `stuck-loop`"),
        ("--engine magic", "there is no engine"),
        ("--observe nothing", "cannot observe"),
        ("-o ctrl.c", "one of the source files"),
    ] {
        project.fprec(&format!("bmc ctrl.c {options}")).refuses(message);
    }
}
