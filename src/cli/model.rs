//! `fprec model`.

use std::path::PathBuf;

use clap::ValueEnum;
use fprec::{CheckOptions, Error, Language, Model, RunOptions, Verdict, WriteOptions};

use super::effort::EffortArgs;
use super::envelope::EnvelopeArgs;
use super::input::InputArgs;
use super::machine::MachineArgs;
use super::output::Destination;
use super::supervisor;

#[derive(clap::Args)]
#[command(after_help = "Example: fprec model cases/ctrl.c -o model.smt2")]
pub struct ModelArgs {
    /// Write to FILE, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The model's language [default: by the extension of -o, or else smt2]
    #[arg(long)]
    format: Option<Extension>,
    /// What a float is in the model
    #[arg(long, default_value = "envelope")]
    encoding: Encoding,
    /// Ask the solver about the properties that the invariants prove, too
    #[arg(long)]
    ask_proved: bool,
    #[command(flatten)]
    code: InputArgs,
    #[command(flatten)]
    envelope: EnvelopeArgs,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    effort: EffortArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Extension {
    /// SMT-LIB, unrolled
    #[value(alias = "smt")]
    Smt2,
    /// VMT, a transition system
    Vmt,
    /// HySAT, a transition system
    Hys,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Encoding {
    /// Two reals that enclose it in every rounding mode
    Envelope,
    /// Its IEEE 754 bits, as `check` sees it (QF_BVFP)
    Ieee,
}

impl ModelArgs {
    pub fn execute(self) -> Result<Verdict, Error> {
        let (effort, input) = (self.effort.start()?, self.code.input_observing(&self.envelope.properties.observe)?);
        supervisor::want_all_or_nothing();
        let (machine, checks) = (self.machine.machine(&input), self.envelope.properties.checks);
        let options = self.envelope.options(machine, input.build.target);
        let by_extension = || Extension::from_str(self.output.as_ref()?.extension()?.to_str()?, true).ok();
        let language = match self.format.or_else(by_extension) {
            Some(Extension::Smt2) | None => Language::SmtLib,
            Some(Extension::Vmt) => Language::Vmt,
            Some(Extension::Hys) => Language::Hysat,
        };
        let program = input.load()?;
        let destination = Destination::new(self.output.as_deref(), &program.sources)?;
        if self.encoding == Encoding::Ieee {
            if !matches!(language, Language::SmtLib) {
                return Err(Error::new("the `ieee` encoding is written only as SMT-LIB"));
            }
            let checks = checks.map_or(CheckOptions::DEFAULT_CHECKS, RunOptions::faults_in);
            let options = CheckOptions { checks, machine, effort };
            return destination.write(&fprec::ieee_model(&program, &options, self.ask_proved)?).map(|()| Verdict::Safe);
        }
        let how = WriteOptions { language, ask_proved: self.ask_proved, steps: input.entry.steps };
        let text = Model::new(&program, &options, &effort)?.write(&how, &effort);
        if text.is_err() && !effort.has_time() {
            supervisor::give_up_now("time ran out before the model was finished");
        }
        destination.write(&text?)?;
        supervisor::finish(Verdict::Safe)
    }
}
