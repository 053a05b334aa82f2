//! `fprec run`.

use std::path::PathBuf;
use std::time::Duration;

use fprec::{Error, Kinds, RunOptions, StoredWitness, Verdict, report};

use super::input::InputArgs;
use super::machine::MachineArgs;
use super::output::{Format, OutputArgs};
use super::values;

const FORMATS: &[Format] = &[Format::Text, Format::Json];

#[derive(clap::Args)]
#[command(after_help = "Example: fprec run f.c --input x=0.1")]
#[command(mut_arg("format", |it| it.value_parser(Format::among(FORMATS))))]
pub struct RunArgs {
    /// The value of an input, such as x=0.1 or 'a[*]=1'. Repeat a name for its later reads
    #[arg(long = "input", value_name = "NAME=VALUE", value_parser = values::assignment)]
    inputs: Vec<(String, String)>,
    /// Take the inputs from a witness file, or from a JSON report
    #[arg(long, value_name = "FILE", conflicts_with = "inputs")]
    witness: Option<PathBuf>,
    /// Which of a report's witnesses to take, counting from 1
    #[arg(long, value_name = "N", default_value_t = 1, requires = "witness")]
    finding: usize,
    /// Show only the values with this name
    #[arg(long, value_name = "NAME")]
    observe: Vec<String>,
    /// The kinds of fault to report, or `all` [default: all but underflow and stuck-loop]
    #[arg(long, value_name = "KIND,...", value_parser = values::kinds)]
    checks: Option<Kinds>,
    /// Show this many assignments, then only the largest error of each
    #[arg(long, value_name = "N", default_value_t = RunOptions::default().max_rows)]
    rows: usize,
    /// Cut the run short after this long
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = values::seconds)]
    timeout: Duration,
    #[command(flatten)]
    code: InputArgs,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl RunArgs {
    pub fn execute(self) -> Result<Verdict, Error> {
        let deadline = Some(fprec::Effort::within(self.timeout).deadline);
        super::supervisor::set_deadline(deadline);
        let mut input = fprec::Input { fp_contract: None, ..self.code.input_observing(&self.observe)? };
        let mut machine = self.machine.machine(&input);
        // A witness says itself which sums are fused.
        machine.fp_contract.take_if(|_| self.witness.is_some());
        let mut witness =
            self.witness.map(|path| StoredWitness::load(&path, self.finding)).transpose()?.unwrap_or_default();
        input.entry.function = input.entry.function.or(witness.function.take());
        machine.rounding = machine.rounding.or_else(|| witness.take_rounding());
        let shown = witness
            .kind
            .as_deref()
            .and_then(|kind| kind.parse().ok())
            .filter(|&kind| RunOptions::FAULTS.contains(kind));
        let format = self.output.format(FORMATS)?;
        let checks = self.checks.unwrap_or(RunOptions::DEFAULT_CHECKS.iter().chain(shown).collect());
        if let Some(kind) = checks.iter().find(|&kind| checks != Kinds::ALL && !RunOptions::FAULTS.contains(kind)) {
            return Err(Error::new(format!("one run does not check `{kind}`; it checks {}", RunOptions::FAULTS)));
        }
        let mut options = RunOptions {
            periods: witness.periods.clone(),
            inputs: self.inputs.into_iter().chain(witness.inputs()).collect(),
            most_steps: witness.steps,
            observe: self.observe,
            checks,
            machine,
            steps: input.entry.steps,
            max_rows: self.rows,
            deadline,
        };
        let program = options.prepare(&input.load_for_run(&options.inputs)?);
        let destination = self.output.destination(&program.sources)?;
        let trace = fprec::run(&program, &options)?;
        destination.write(&if format == Format::Json {
            report::run::json(&trace)
        } else {
            report::run::text(&trace)
        })?;
        super::supervisor::finish(trace.verdict())
    }
}
