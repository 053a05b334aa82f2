//! `fprec.toml`, and the commands that describe the options.

use crate::support::{Outcome, Project};

const CODE: &str = "float f(float x) { return 1 / x; }\nfloat g(float x) { return LIMIT / x; }\n";

/// As the first release read it. Later ones must too.
const SETTINGS: &str = r#"
schema = 1
files = ["src/a.c"]
define = ["LIMIT=2"]
range = "x=1:2"
threshold = 1e-3

[audit]
checks = ["div-by-zero", "invalid"]

[bmc]
delta = "2^-4"

[functions.g]
range = ["x=-1:1"]
"#;

fn project(settings: &str) -> Project {
    Project::new(&[("src/a.c", CODE), ("fprec.toml", settings)])
}

#[test]
fn the_most_specific_setting_wins() {
    let project = project(SETTINGS);
    project.fprec("audit").exits(1).says("src/a.c:2").says("1 violated");
    project.fprec("audit --function f").exits(0);
    project.fprec("audit --range x=3:4").exits(0);
    project.fprec("audit --checks invalid").exits(0);
    project.fprec("audit -DLIMIT=0 --checks invalid").exits(1);
    project.fprec("bmc --function f").exits(1);
    project.fprec("bmc --function f --delta 2^-23").exits(0);
    project.fprec("bound --function f").exits(0);
    project.fprec("bound").exits(1);
    project.fprec("audit --no-config").refuses("name the C files");
    project.fprec("audit -o fprec.toml").refuses("input files");
}

#[test]
fn it_is_found_above_and_its_paths_are_its_own() {
    let project = project(&format!("\u{feff}{}", SETTINGS.replace('\n', "\r\n")));
    let mut command = project.command(env!("CARGO_BIN_EXE_fprec"), "audit");
    Outcome::of(command.current_dir(project.path("src"))).exits(1).says("a.c:2");
}

#[test]
fn the_only_root_gets_its_own_table() {
    let settings = "allow-unknown = true\n[functions.f]\nrange = 'x=1:2'\n";
    let project = Project::new(&[("a.c", "float f(float x) { return 1 / x; }"), ("fprec.toml", settings)]);
    project.fprec("bmc a.c").exits(0);
    project.fprec("bmc a.c --no-config").exits(1);
    project.write("b.c", "float f(float x) { return N / x; }");
    project.fprec("sweep b.c --param N=1,2 --delta 2^-20").exits(0);
}

#[test]
fn a_table_for_no_function_is_pointed_at() {
    let files = [("src/a.c", "int step(void) { return 0; }"), ("src/b.c", "int other(void) { return 0; }")];
    let project = Project::new(&files);
    for (name, arguments, is_stray) in [
        ("setp", "audit src/a.c", true),
        ("setp", "bmc src/a.c", true),
        ("renamed", "check", true),
        ("renamed", "bound src", true),
        ("other", "audit src/a.c", false),
        ("other", "run src/a.c", false),
        ("other", "audit --shard 1/2", false),
        ("step", "audit --shard 2/2", false),
    ] {
        project.write("fprec.toml", format!("files = ['src']\n[functions.{name}]\nsteps = 1"));
        let warning = project.fprec(arguments).exits(0).stderr;
        assert_eq!(warning.contains("fprec.toml:2:12"), is_stray, "{name}, {arguments}: {warning}");
        assert_eq!(warning.contains("did you mean `step`?"), name == "setp", "{warning}");
    }
}

#[test]
fn a_witness_is_replayed_with_the_table_of_its_entry() {
    let code = "static int n; void start(void) { n = 2; }\nint tick(void) { return 6 / --n; }";
    let settings = "[functions.tick]\ninit = 'start'\nsteps = 2\nrate = '1Hz'";
    let project = Project::new(&[("a.c", code), ("fprec.toml", settings)]);
    project.fprec("check a.c -o report.json").exits(1);
    assert!(project.read("report.json").contains("it fails after 1 s"));
    project.fprec("run a.c --witness report.json").exits(1);
}

#[test]
fn mistakes_are_pointed_at() {
    for (settings, expected) in [
        ("treshold = 1", "fprec.toml:1:1"),
        ("\nthreshold = 'much'", "fprec.toml:2:13"),
        ("stats = 3", "fprec.toml:1:9"),
        ("files = [", "fprec.toml:1:"),
        ("schema = 2", "schema 1"),
        ("output = 'src/b.c'", "only be given on the command line"),
        ("[audit]\ndelta = 1", "not a setting"),
        ("[functions.f]\ndefine = 'A'", "whole project"),
        ("range = { x = 1 }", "expected a string"),
    ] {
        project(settings).fprec("audit src/a.c -DLIMIT=1").refuses(expected);
    }
}

#[test]
fn every_command_has_an_example_a_page_and_completions() {
    let project = Project::new(&[]);
    project.fprec("man pages").exits(0);
    let completions = project.fprec("completions bash").exits(0).stdout;
    let help = project.fprec("--help").stdout;
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<_> = lines.filter_map(|line| line.split_whitespace().next()).filter(|it| *it != "help").collect();
    assert!(commands.len() > 8, "{help}");
    for command in commands {
        project.fprec(&format!("{command} --help")).says(&format!("Example: fprec {command}"));
        assert!(project.read(&format!("pages/fprec-{command}.1")).contains(".SH"));
        assert!(completions.contains(&format!("fprec,{command})")));
    }
}
