//! Stopping early: at the timeout, at the memory budget, and on Ctrl-C. Each gives what is known.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::{Outcome, Project};

/// The first assertion is proved at once, and the second is beyond every engine.
const HARD: &str = "#include <assert.h>\nvoid f(unsigned long long n) {\n  assert(n % 8 < 8);\n\
    for (int i = 0; i < 9; i++) n = (n ^ n >> 29) * 0xbf58476d1ce4e5b9u;\n  assert(n != 12345);\n}\n";

#[test]
fn ctrl_c_gives_what_is_known_and_ends_the_solver() {
    let solver = "#!/bin/sh\necho $$ > started\nexec sleep 600\n";
    let project = Project::new(&[("a.c", HARD), ("bin/z3", solver)]);
    Outcome::of(project.command("sh", "-c").arg("chmod +x bin/z3 && mkfifo started")).exits(0);
    let mut command =
        project.command(env!("CARGO_BIN_EXE_fprec"), "check a.c --solver z3 --timeout 100000 -o out.json");
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    let mut child = command.env("PATH", path).stderr(Stdio::null()).spawn().unwrap();
    // The pipe opens once the solver runs, and so once the analysis is under way.
    let solver = BufReader::new(std::fs::File::open(project.path("started")).unwrap()).lines().next().unwrap().unwrap();
    Outcome::of(project.command("sh", "-c").arg(format!("kill -INT {}", child.id()))).exits(0);
    assert_eq!(child.wait().unwrap().code(), Some(3));
    let report: serde_json::Value = serde_json::from_str(&project.read("out.json")).unwrap();
    let statuses: Vec<_> = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["kind"] == "assertion")
        .map(|it| &it["status"])
        .collect();
    assert_eq!(statuses, ["proved", "unknown"]);
    Outcome::of(project.command("sh", "-c").arg(format!("kill -0 {solver}"))).exits(1);
}

#[test]
fn the_timeout_holds_while_the_code_is_read() {
    let macros: String = (1..40).map(|level| format!("#define A{level} A{0} A{0}\n", level - 1)).collect();
    let project = Project::new(&[("a.c", &format!("#define A0\n{macros}int main(void) {{ A39 }}"))]);
    let report = project.fprec("check a.c --timeout 0.05 --format json").exits(3).json();
    assert!(report["reason"].as_str().unwrap().contains("being read"), "{report}");
    project.fprec("model a.c --timeout 0.05 -o m.smt2 --allow-unknown").exits(3);
    assert!(!project.path("m.smt2").exists());
}

#[test]
fn the_memory_budget_stops_an_analysis() {
    let source = "float f(float x) { float y = x; for (int i = 0; i < 300000; i++) y = y * x + 1; return y; }";
    let outcome =
        Project::new(&[("a.c", source)]).fprec("bound a.c --range x=0:0.5 --memory 48 --timeout 100").exits(3);
    assert!(outcome.stderr.contains("memory budget of 48 MB"), "{outcome:?}");
}

#[test]
fn an_audit_fits_a_small_address_space() {
    let source: String = (0..8).map(|n| format!("int f{n}(int x) {{ return x / {n}; }}\n")).collect();
    let deep = format!("int f(int x) {{ return x{}; }}", "^x".repeat(45_000));
    let project = Project::new(&[("a.c", &source), ("deep.c", &deep)]);
    let audit = |file| {
        let script = "ulimit -v 1000000 && exec \"$0\" audit \"$1\" --jobs 4 --timeout 60";
        Outcome::of(project.command("sh", "-c").args([script, env!("CARGO_BIN_EXE_fprec"), file]))
    };
    audit("a.c").exits(1).says("in 8 functions");
    audit("deep.c").refuses("an expression may have at most");
}

#[test]
fn a_failed_allocation_is_unknown() {
    let macros: String = (1..40).map(|level| format!("#define A{level}(x) A{0}(x x)\n", level - 1)).collect();
    let project = Project::new(&[("a.c", &format!("#define A0(x) x\n{macros}int main(void) {{ A39(;) }}"))]);
    for kilobytes in ["300000", "400000", "500000"] {
        let script = "ulimit -v \"$1\" && exec \"$0\" check a.c --timeout 600";
        let outcome = Outcome::of(project.command("sh", "-c").args([script, env!("CARGO_BIN_EXE_fprec"), kilobytes]));
        assert!(outcome.exits(3).stderr.contains("memory ran out"));
    }
}

#[test]
fn a_huge_condition_is_refused() {
    let source = format!("\n# if \\\n{}1\n#endif\nint main(void) {{}}", "!".repeat(200_000));
    let project = Project::new(&[("a.c", &source), ("b.c", "#include \"a.c\"")]);
    project.fprec("check a.c").refuses("the condition on line 2 has over");
    project.fprec("check b.c").refuses("cannot include this: the condition on line 2");
}
