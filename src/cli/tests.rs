//! `fprec tests`.

use std::path::{Path, PathBuf};

use fprec::{CheckOptions, Error, Kinds, RunOptions, StoredWitness, Suite, Verdict, report};

use super::effort::EffortArgs;
use super::input::InputArgs;
use super::machine::MachineArgs;
use super::output::{Destination, Directory, Format};
use super::values;

#[derive(clap::Args)]
#[command(after_help = "Example: fprec tests f.c -o tests")]
pub struct TestsArgs {
    /// Write the tests into DIR: as JSON witnesses, as tests.c, and their coverage as lcov.info
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// The format of the report on standard output
    #[arg(long, default_value = "text", value_parser = Format::among(&[Format::Text, Format::Json]))]
    format: Format,
    /// The kinds of fault that each get a test [default: those of `run`]
    #[arg(long, value_name = "KIND,...", value_parser = values::kinds)]
    checks: Option<Kinds>,
    #[command(flatten)]
    code: InputArgs,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    effort: EffortArgs,
}

impl TestsArgs {
    pub fn execute(self) -> Result<Verdict, Error> {
        let (effort, input) = (self.effort.start()?, self.code.input()?);
        let checks = self.checks.map_or(RunOptions::DEFAULT_CHECKS, RunOptions::faults_in);
        let (machine, suite) = (self.machine.machine(&input), Suite::load(&input)?);
        let destination = Destination::new(None, &suite.program.sources)?;
        self.output.as_deref().map(Suite::may_write_into).transpose()?;
        let directory = self.output.clone().map(Directory::new).transpose()?;
        let coverage = fprec::cover::cover(&suite.program, &CheckOptions { checks, machine, effort })?;
        if let Some((directory, path)) = directory.zip(self.output) {
            for (name, text) in suite.files(&coverage, machine)? {
                directory.write(&name, &text, &suite.program.sources)?;
            }
            remove_stale(&path, coverage.tests.len());
        }
        let render = if self.format == Format::Json { report::cover::json } else { report::cover::text };
        destination.write(&render(&coverage, self.effort.stats))?;
        super::supervisor::finish(coverage.verdict())
    }
}

/// An earlier run may have written more witnesses, which would pass for part of this set.
fn remove_stale(directory: &Path, count: usize) {
    for path in (count + 1..).map(|number| directory.join(Suite::witness_name(number))) {
        if StoredWitness::load(&path, 1).is_err() || std::fs::remove_file(path).is_err() {
            break;
        }
    }
}
