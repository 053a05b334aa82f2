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
