//! `fprec bmc`.

use fprec::{Error, Model, Verdict, report, sweep};

use super::effort::EffortArgs;
use super::envelope::EnvelopeArgs;
use super::input::InputArgs;
use super::machine::MachineArgs;
use super::output::{Format, OutputArgs};

const FORMATS: &[Format] = &[Format::Text, Format::Json];

#[derive(clap::Args)]
#[command(after_help = "Example: fprec bmc cases/ctrl.c --delta 2^-10")]
#[command(mut_arg("format", |it| it.value_parser(Format::among(FORMATS))))]
pub struct BmcArgs {
    /// Start at a coarse δ (--delta, or 2^-8) and tighten it for as long as witnesses are not real
    #[arg(long)]
    refine: bool,
    #[command(flatten)]
    code: InputArgs,
    #[command(flatten)]
    envelope: EnvelopeArgs,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    effort: EffortArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl BmcArgs {
    pub fn execute(self) -> Result<Verdict, Error> {
        let (effort, input) = (self.effort.start()?, self.code.input_observing(&self.envelope.properties.observe)?);
        let options = self.envelope.options(self.machine.machine(&input), input.build.target);
        let format = self.output.format(FORMATS)?;
        let program = input.load()?;
        let destination = self.output.destination(&program.sources)?;
        let result = match self.refine {
            true => sweep::solve_refining(&program, &options, input.entry.steps, &effort)?,
            false => Model::new(&program, &options, &effort)?.solve(input.entry.steps, &effort)?,
        };
        let render = if format == Format::Json { report::bmc::json } else { report::bmc::text };
        destination.write(&render(&result, self.effort.stats))?;
        super::supervisor::finish(result.report.verdict())
    }
}
