//! `fprec merge`.

use std::path::PathBuf;

use fprec::report::survey::Document;
use fprec::{Error, Verdict};

use super::output::{Format, OutputArgs, command_line};

const FORMATS: &[Format] = &[Format::Text, Format::Json, Format::Sarif, Format::Html];

#[derive(clap::Args)]
#[command(after_help = "Example: fprec merge shard-*.json -o audit.sarif")]
#[command(mut_arg("format", |it| it.value_parser(Format::among(FORMATS))))]
pub struct MergeArgs {
    /// JSON reports of `audit` or `check`
    #[arg(value_name = "REPORT", required = true)]
    reports: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
}

impl MergeArgs {
    pub fn execute(self) -> Result<Verdict, Error> {
        let format = self.output.format(FORMATS)?;
        let document = Document::merge(&self.reports)?;
        self.output.destination(&document.sources())?.write(&match format {
            Format::Json => document.json(),
            Format::Sarif => document.sarif(),
            Format::Html => document.html(&command_line()),
            _ => document.text(),
        })?;
        Ok(document.verdict)
    }
}
