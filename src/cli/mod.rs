//! The command line: parsing it, running a command, and turning the outcome into an exit code.

mod allocator;
mod bmc;
mod bound;
mod check;
mod config;
mod effort;
mod envelope;
mod input;
mod machine;
mod manual;
mod merge;
mod model;
mod output;
mod progress;
mod run;
mod supervisor;
mod sweep;
mod tests;
mod values;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use fprec::{AuditOptions, CheckOptions, Effort, Error, Kinds, StoredWitness, Verdict, report};

use self::config::Settings;
use self::input::InputArgs;

const BAD_INPUT: u8 = 2;
const UNKNOWN: u8 = 3;

#[derive(Parser)]
#[command(version, about, after_help = "Exit codes: 0 safe, 1 unsafe, 2 bad usage or input, 3 unknown.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Exit with 0, not 3, when the verdict is unknown
    #[arg(long, global = true, display_order = 100)]
    allow_unknown: bool,
}

#[derive(Subcommand)]
enum Command {
    /// What can go wrong numerically, where, and for which input?
    #[command(after_help = "Example: fprec audit ctrl.c --range x=-1:1")]
    Audit(check::CheckArgs),
    /// Solve the rounding model: can a value's envelope grow past the threshold, and at what depth?
    Bmc(bmc::BmcArgs),
    /// Bound each output's range and round-off error, and find inputs that come close
    Bound(bound::BoundArgs),
    /// Write the mixed integer-real model as SMT-LIB, VMT or HySAT
    Model(model::ModelArgs),
    /// Can an assertion fail, or a memory or integer operation go wrong?
    #[command(after_help = "Example: fprec check prog.c --checks assertion,invalid")]
    Check(check::CheckArgs),
    /// Show one run: computed value, ideal value and error, line by line
    Run(run::RunArgs),
    /// How does the model's answer change with δ? How many bits does this code need?
    Sweep(sweep::SweepArgs),
    /// Say what a kind of finding means, with an example and its fix
    #[command(after_help = "Example: fprec explain cancellation")]
    Explain {
        /// Without one, list the kinds
        kind: Option<fprec::Kind>,
    },
    /// Give inputs that cover every reachable branch
    Tests(tests::TestsArgs),
    /// Join the JSON reports of an audit's shards
    Merge(merge::MergeArgs),
    /// Print the script that completes fprec's options in a shell
    Completions(manual::CompletionsArgs),
    /// Write the man pages
    Man(manual::ManArgs),
}

impl Command {
    fn execute(self, settings: Option<&Settings>) -> Result<Verdict, Error> {
        match self {
            Self::Audit(arguments) => arguments.execute(AuditOptions::DEFAULT_CHECKS, AuditOptions::SEARCHED, settings),
            Self::Check(arguments) => arguments.execute(CheckOptions::DEFAULT_CHECKS, Kinds::NONE, settings),
            Self::Bmc(arguments) => arguments.execute(),
            Self::Bound(arguments) => arguments.execute(settings),
            Self::Model(arguments) => arguments.execute(),
            Self::Run(arguments) => arguments.execute(),
            Self::Sweep(arguments) => arguments.execute(),
            Self::Explain { kind } => {
                output::Destination::Stdout.write(&kind.map_or_else(report::kinds::list, report::kinds::explain))?;
                Ok(Verdict::Safe)
            }
            Self::Tests(arguments) => arguments.execute(),
            Self::Merge(arguments) => arguments.execute(),
            Self::Completions(arguments) => arguments.execute(Arguments::command()),
            Self::Man(arguments) => arguments.execute(Arguments::command()),
        }
    }
}

/// The command line on top of the settings, with the table of the entry if the command has just one.
fn with_settings(settings: &Settings) -> Result<ArgMatches, Error> {
    let matches = settings.matches(None)?;
    // A survey has the code at hand itself, which may be too large to read twice.
    let command =
        matches.subcommand().filter(|(name, _)| settings.has_functions() && !matches!(*name, "audit" | "check"));
    let Some((name, own)) = command else { return Ok(matches) };
    let timeout = own.get_one("timeout").copied();
    supervisor::set_deadline(Some(timeout.map_or_else(Effort::default, Effort::within).deadline));
    let code = InputArgs::from_arg_matches(own).map_err(|error| Error::new(error.to_string()))?;
    let mut input = code.input()?;
    // The code may not compile without the macros that a sweep varies.
    let varied = own.try_get_many::<(String, Vec<String>)>("param").ok().flatten().into_iter().flatten();
    input.build.defines.extend(varied.filter_map(|(name, values)| Some(format!("{name}={}", values.first()?))));
    let outline = input.outline()?;
    settings.warn_of_stray_tables(&outline.functions);
    let witnessed = || {
        StoredWitness::load(own.get_one::<PathBuf>("witness").filter(|it| it.is_file())?, *own.get_one("finding")?)
            .ok()?
            .function
    };
    let entry = code.entry().function.or_else(|| (name == "run").then(witnessed)?).or(outline.only_function);
    entry.map_or(Ok(matches), |function| settings.matches(Some(&function)))
}

fn execute() -> Result<Verdict, Error> {
    let mut matches = Arguments::command().get_matches();
    let settings = Settings::find(Arguments::command, &matches)?;
    if let Some(settings) = &settings {
        matches = with_settings(settings)?;
    }
    output::protect_inputs(&matches, settings.as_ref().map(|settings| &*settings.path))?;
    let Arguments { command, allow_unknown } =
        Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    supervisor::configure(&matches, allow_unknown);
    command.execute(settings.as_ref())
}

pub fn main() -> ExitCode {
    exit_code(supervisor::supervise(execute)).into()
}

/// Of a verdict, and whether `unknown` passes. An error is printed.
fn exit_code(outcome: Result<(Verdict, bool), Error>) -> u8 {
    match outcome {
        Ok((Verdict::Safe, _) | (Verdict::Unknown, true)) => 0,
        Ok((Verdict::Unsafe, _)) => 1,
        Ok((Verdict::Unknown, false)) => UNKNOWN,
        Err(error) => {
            // If this fails there is nowhere left to say so.
            let _ = std::io::stderr().write_all(report::error(&error).as_bytes());
            BAD_INPUT
        }
    }
}
