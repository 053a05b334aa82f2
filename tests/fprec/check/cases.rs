//! A case begins with its command. A comment such as `// proved: assertion` gives the answer for its line.

use std::fs;
use std::path::Path;

use crate::support::{Outcome, Project};

fn run_cases(directory: &str) {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(directory)).unwrap();
    for path in files.map(|file| file.unwrap().path()) {
        let (name, text) = (path.file_name().unwrap().to_str().unwrap(), fs::read_to_string(&path).unwrap());
        let command = text.lines().next().unwrap().strip_prefix("// fprec ").unwrap();
        let project = Project::new(&[(name, &text)]);
        let outcome = project.fprec(&format!("{command} --solver none --timeout 600 --format json --reproducer out"));
        let report = outcome.json();
        let findings = report["findings"].as_array().unwrap();
        let answers = (1..).zip(text.lines()).filter_map(|(line, text)| {
            let (status, kind) = text.rsplit_once("// ")?.1.split_once(": ")?;
            ["proved", "violated", "unknown"].contains(&status).then_some((line, status, kind))
        });
        let mut violations = 0;
        for (line, status, kind) in answers {
            let here: Vec<_> = findings.iter().filter(|it| it["line"] == line && it["kind"] == kind).collect();
            let agreeing = here.iter().filter(|it| it["status"] == status).count();
            assert!(agreeing > 0 && (status == "violated" || agreeing == here.len()), "{name}:{line}: {here:#?}");
            violations += usize::from(status == "violated");
        }
        assert_eq!(findings.iter().filter(|it| it["status"] == "violated").count(), violations, "{name}: {report:#}");
        let warnings = outcome.exits((violations > 0).into()).stderr;
        if violations > 0 {
            assert_eq!(replay_all(&project, command, &warnings), violations, "{name}");
        }
    }
}

/// Each witness must fail in `fprec run`, and each C file when gcc builds it. Returns how many witnesses there are.
fn replay_all(project: &Project, command: &str, warnings: &str) -> usize {
    let words: Vec<_> = command.split(' ').skip(1).collect();
    let is_for_check = |index: usize| words[index.saturating_sub(1)..=index].contains(&"--rate");
    let options: Vec<_> = (0..words.len()).filter(|&index| !is_for_check(index)).map(|index| words[index]).collect();
    let files = fs::read_dir(project.path("out")).unwrap().map(|file| file.unwrap().path());
    let witnesses: Vec<_> = files.filter(|path| path.extension().unwrap() == "json").collect();
    for witness in &witnesses {
        project.fprec(&format!("run {} --timeout 600 --witness {}", options.join(" "), witness.display())).exits(1);
        let name = witness.file_stem().unwrap().display();
        let is_acsl = warnings.contains(&format!("{name}: no C file, since a compiler does not check ACSL"));
        // This machine's compiler is not that of another target.
        if !command.contains("--target") && !is_acsl {
            let source = fs::read_to_string(witness.with_extension("c")).unwrap();
            let (build, run) = source.lines().nth(1).unwrap().trim_start_matches('/').split_once("&&").unwrap();
            let shell = |line| Outcome::of(project.command("sh", "-c").arg(line).current_dir(project.path("out")));
            shell(build).exits(0);
            let native = shell(run);
            assert!(native.code != Some(0) && !native.stderr.contains("not reproduced"), "{source}\n{native:#?}");
        }
    }
    witnesses.len()
}

#[test]
fn checks_get_their_answers_and_reproduce() {
    run_cases("cases/check");
}

#[test]
fn loops_get_their_answers_and_reproduce() {
    run_cases("cases/loops");
}
