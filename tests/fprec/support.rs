//! Running the command in a directory of its own.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value as Json;
use tempfile::TempDir;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|number| number.parse().unwrap())
}

/// One for each random program. `FPREC_PROGRAMS` asks for more, and each `FPREC_ROUND` has its own.
/// `scripts/soak` runs the tests that have `random` in their path.
pub fn seeds(usual_count: u64) -> Range<u64> {
    let (count, round) = (setting("FPREC_PROGRAMS").unwrap_or(usual_count), setting("FPREC_ROUND").unwrap_or(0));
    round * count..(round + 1) * count
}

/// Fails a random test that has tested too little. Other rounds are exempt: among many, some have bad luck.
#[track_caller]
pub fn assert_enough(what: &str, count: usize, least: usize) {
    assert!(count >= least || setting("FPREC_ROUND").is_some(), "{count} {what}, where {least} are expected");
}

/// The findings of a JSON report that have this status.
pub fn with_status<'a>(report: &'a Json, status: &'a str) -> impl Iterator<Item = &'a Json> {
    report["findings"].as_array().unwrap().iter().filter(move |finding| finding["status"] == status)
}

pub struct Project(TempDir);

#[derive(Debug)]
pub struct Outcome {
    /// `None` if a signal ended the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    /// Files by name and text.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Any program, with its arguments separated by spaces.
    pub fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    pub fn fprec(&self, arguments: &str) -> Outcome {
        Outcome::of(&mut self.command(env!("CARGO_BIN_EXE_fprec"), arguments))
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    /// On standard output, with any run of spaces read as one.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let squeezed = self.stdout.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        assert!(squeezed.contains(text), "`{text}` is not in:\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Bad input: exit code 2, this text on standard error, and no report.
    #[track_caller]
    pub fn refuses(self, text: &str) {
        let refused = self.exits(2);
        assert!(refused.stderr.contains(text) && refused.stdout.is_empty(), "`{text}` is not in: {refused:#?}");
    }

    #[track_caller]
    pub fn json(&self) -> Json {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}
