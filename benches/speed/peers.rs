//! fprec beside other tools, on the same questions in the same run. A tool that is not on `PATH` is left out.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crate::generate::{DIMENSIONS, bounds_check, polynomial};
use crate::{Timed, cell, folder_of, fprec, head, timed};

/// What `timeout` exits with.
const TIMED_OUT: i32 = 124;

struct Peer {
    program: &'static str,
    arguments: &'static str,
    /// In fprec's exit codes: 0 safe, 1 unsafe, 3 unknown.
    verdict: fn(&str) -> i32,
}

const CHECKERS: [Peer; 2] = [
    Peer {
        program: "cbmc",
        arguments: "--no-standard-checks --unwinding-assertions",
        verdict: |text| by_words(text, "VERIFICATION SUCCESSFUL", "VERIFICATION FAILED"),
    },
    Peer {
        program: "frama-c",
        arguments: "-eva -eva-slevel 100 -eva-subdivide-non-linear 1000 -warn-special-float nan",
        // Eva shows no input, so an alarm decides nothing. It may assume that no input is a NaN, which its guards keep.
        verdict: |text| {
            let proofs = ["100% of the logical", "No logical properties have been reached"];
            if proofs.iter().any(|words| text.contains(words)) { 0 } else { 3 }
        },
    },
];
const GAPPA: Peer = Peer { program: "gappa", arguments: "", verdict: |text| by_words(text, " in [", "\0") };
const Z3: Peer = Peer { program: "z3", arguments: "", verdict: |text| by_words(text, "unsat", "sat") };

fn by_words(text: &str, safe: &str, violated: &str) -> i32 {
    [(safe, 0), (violated, 1)].into_iter().find(|(words, _)| text.contains(words)).map_or(3, |(_, code)| code)
}

impl Peer {
    fn is_installed(&self) -> bool {
        Command::new(self.program).arg("--version").output().is_ok()
    }

    fn run(&self, file: &Path, timeout: f64) -> Timed<Option<i32>> {
        let mut command = Command::new("timeout");
        command.arg(timeout.to_string()).arg(self.program).args(self.arguments.split_whitespace()).arg(file);
        timed(|| {
            let Output { status, stdout, stderr } = command.output().ok()?;
            let text = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
            Some(if status.code() == Some(TIMED_OUT) { 3 } else { (self.verdict)(&text) })
        })
    }
}

/// The peer's time, and its ratio to ours. Where it gives no answer, one would take longer still.
fn beside(ours: &Timed<Option<i32>>, theirs: &Timed<Option<i32>>) -> String {
    let ratio = theirs.seconds / ours.seconds;
    match (ours.result, theirs.result) {
        (Some(0 | 1), Some(3)) => format!("{} (over {ratio:.0}x)", cell(theirs)),
        (Some(0 | 1), _) if ours.result == theirs.result => format!("{} ({ratio:.0}x)", cell(theirs)),
        _ => cell(theirs),
    }
}

fn exit_code(command: &mut Command) -> Option<i32> {
    command.output().expect("it was just built").status.code()
}

pub fn compare(folder: Option<&Path>, timeout: f64) {
    let generated = folder_of(&[2, 4, 8].map(|degree| (format!("degree-{degree}.c"), bounds_check(degree))).into());
    let entries = std::fs::read_dir(folder.unwrap_or(generated.path())).expect("the folder can be read");
    let mut tasks: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    tasks.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
    tasks.sort();
    assertions(&tasks, timeout);
    if folder.is_none() {
        GAPPA.is_installed().then(|| round_off(timeout));
        Z3.is_installed().then(|| models(timeout));
    }
}

fn assertions(tasks: &[PathBuf], timeout: f64) {
    let peers: Vec<_> = CHECKERS.iter().filter(|peer| peer.is_installed()).collect();
    head(&["assertions, ms", "`check`"].into_iter().chain(peers.iter().map(|peer| peer.program)).collect::<Vec<_>>());
    let mut totals = vec![(0, 0.0); peers.len() + 1];
    for task in tasks {
        let ours = timed(|| exit_code(fprec("check", timeout).args(["--checks", "assertion"]).arg(task)));
        let theirs: Vec<_> = peers.iter().map(|peer| peer.run(task, timeout)).collect();
        for (total, time) in totals.iter_mut().zip([&ours].into_iter().chain(&theirs)) {
            *total = (total.0 + usize::from(matches!(time.result, Some(0 | 1))), total.1 + time.seconds);
        }
        let cells: String = theirs.iter().map(|time| beside(&ours, time) + " | ").collect();
        println!("| {} | {} | {}", task.file_name().unwrap_or_default().display(), cell(&ours), cells.trim_end());
    }
    let total = |(decided, seconds): &(usize, f64)| {
        format!("{decided} decided in {:.0} ({:.0}x)", seconds * 1e3, seconds / totals[0].1)
    };
    println!("| all {} | {} |", tasks.len(), totals.iter().map(total).collect::<Vec<_>>().join(" | "));
}

fn round_off(timeout: f64) {
    head(&["round-off, ms", "`bound`", "gappa"]);
    for degree in [4, 16, 64] {
        let formula = polynomial(degree, "");
        let code = format!("/*@ requires -1 <= x <= 1; */ double f(double x) {{ return {formula}; }}");
        let script = format!(
            "@rnd = float<ieee_64, ne>;\nx = rnd(u);\ny rnd= {formula};\nz = {formula};\n{{ x in [-1, 1] -> y - z in ? }}\n"
        );
        let folder = folder_of(&vec![("f.c".into(), code), ("f.g".into(), script)]);
        let ours = timed(|| exit_code(fprec("bound", timeout).arg(folder.path().join("f.c"))));
        println!(
            "| degree {degree} | {} | {} |",
            cell(&ours),
            beside(&ours, &GAPPA.run(&folder.path().join("f.g"), timeout))
        );
    }
}

fn models(timeout: f64) {
    head(&["our own model, ms", "`bmc`", "z3"]);
    for size in [10, 30, 100] {
        let folder = folder_of(&(DIMENSIONS[1].generate)(size));
        let (code, model) = (folder.path().join("f.c"), folder.path().join("f.smt2"));
        exit_code(fprec("model", timeout).arg(&code).args(["--ask-proved", "-o"]).arg(&model));
        let ours = timed(|| exit_code(fprec("bmc", timeout).arg(&code)));
        println!("| {size} inputs | {} | {} |", cell(&ours), beside(&ours, &Z3.run(&model, timeout)));
    }
}
