//! `fprec bound`.

use std::cell::RefCell;

use fprec::{BoundOptions, Error, Rounding, Verdict, rational, report};

use super::config::{self, Settings};
use super::effort::EffortArgs;
use super::input::InputArgs;
use super::machine::MachineArgs;
use super::output::{Format, OutputArgs};
use super::values;

const FORMATS: &[Format] = &[Format::Text, Format::Json, Format::Html];

#[derive(clap::Args)]
#[command(after_help = "Example: fprec bound f.c --range x=0:1")]
#[command(mut_arg("format", |it| it.value_parser(Format::among(FORMATS))))]
pub struct BoundArgs {
    /// Bound the values with this name wherever they are assigned, and not the outputs
    #[arg(long, value_name = "NAME")]
    observe: Vec<String>,
    /// How far an input may be from its true value, such as x=1e-3 or 'a[*]=0.5'
    #[arg(long = "input-error", value_name = "NAME=ERROR", value_parser = input_error)]
    input_errors: Vec<(String, f64)>,
    /// Take each float input as a real number that is rounded to its type
    #[arg(long)]
    round_inputs: bool,
    #[command(flatten)]
    code: InputArgs,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    effort: EffortArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl BoundArgs {
    pub fn execute(self, settings: Option<&Settings>) -> Result<Verdict, Error> {
        let (effort, input) = (self.effort.start()?, self.code.input_observing(&self.observe)?);
        let format = self.output.format(FORMATS)?;
        let options = |arguments: &Self| BoundOptions {
            machine: arguments.machine.machine(&input),
            target: input.build.target,
            observe: arguments.observe.clone(),
            input_errors: arguments.input_errors.clone(),
            round_inputs: arguments.round_inputs,
            profiles: format == Format::Html,
        };
        // A program does not keep the `file.c:name` that its table may go by.
        let tables = RefCell::new(Vec::new());
        let programs = input.load_each(|function| {
            let own = config::for_function::<Self>(settings, function)?;
            let entry = own.as_ref().map(|own| fprec::Entry { observed: own.observe.clone(), ..own.code.entry() });
            tables.borrow_mut().push(own);
            Ok(entry)
        })?;
        let destination = self.output.destination(&programs[0].sources)?;
        let mut reports = Vec::new();
        for (done, (program, own)) in programs.iter().zip(tables.into_inner()).enumerate() {
            let (arguments, share) =
                (own.as_ref().unwrap_or(&self), effort.share(1.0 / (programs.len() - done) as f64));
            reports.push(fprec::bound(program, &options(arguments), &arguments.effort.until(share))?);
        }
        destination.write(&match format {
            Format::Json => report::bound::json(&reports, self.effort.stats),
            Format::Html => report::bound::html(&reports),
            _ => report::bound::text(&reports, self.effort.stats),
        })?;
        super::supervisor::finish(report::bound::verdict(&reports))
    }
}

fn input_error(text: &str) -> Result<(String, f64), String> {
    let (name, size) = values::assignment(text)?;
    let size = rational::to_f64(&values::number(&size)?, Rounding::Up);
    if size >= 0.0 && size.is_finite() { Ok((name, size)) } else { Err("expected a finite error of 0 or more".into()) }
}
