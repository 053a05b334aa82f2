//! `fprec audit` and `fprec check`: one analysis, with different kinds by default.

use std::path::PathBuf;
use std::time::Duration;

use fprec::report::survey::Document;
use fprec::survey::{Baseline, Plan, Shard, SurveyOptions, Surveyor};
use fprec::{Against, AuditOptions, CheckOptions, Effort, Entry, Error, Kind, Kinds, Rate, Rational, Verdict, report};

use super::config::{self, Settings};
use super::effort::EffortArgs;
use super::input::InputArgs;
use super::machine::MachineArgs;
use super::output::{Directory, Format, OutputArgs, command_line, warn};
use super::progress::with_bar;
use super::values;

const FORMATS: &[Format] = &[Format::Text, Format::Json, Format::Sarif, Format::Html];

#[derive(clap::Args)]
#[command(mut_arg("format", |it| it.value_parser(Format::among(FORMATS))))]
pub struct CheckArgs {
    /// The kinds of fault to decide, or `all` [default: for `check`, assertion,memory,integer,float-to-int]
    #[arg(long, value_name = "KIND,...", value_parser = values::kinds)]
    checks: Option<Kinds>,
    /// The relative error that is acceptable
    #[arg(long, value_name = "R", default_value = "0.001", value_parser = values::number)]
    threshold: Rational,
    /// The absolute error that is acceptable on top of the threshold
    #[arg(long, value_name = "A", value_parser = values::number)]
    tolerance: Option<Rational>,
    /// Steps in a second, such as 1kHz, to say how long a fault takes to come
    #[arg(long, value_name = "FREQUENCY")]
    rate: Option<Rate>,
    /// Assert that the entry agrees with this function: exactly, or within --ulps or --tolerance
    #[arg(long, value_name = "NAME")]
    against: Option<String>,
    /// With --against, how many floats apart two results may be
    #[arg(long, value_name = "N", requires = "against")]
    ulps: Option<u32>,
    /// For each violation, write its witness and a C file that fails the same way into DIR
    #[arg(long, value_name = "DIR")]
    reproducer: Option<PathBuf>,
    /// Fail only on findings that this earlier JSON report does not have
    #[arg(long, value_name = "FILE", help_heading = "Code base")]
    baseline: Option<PathBuf>,
    /// Leave the baseline aside, as when writing a new one
    #[arg(long, help_heading = "Code base")]
    no_baseline: bool,
    /// Take each function that other files can call as an entry, not only those that nothing calls
    #[arg(long, help_heading = "Code base")]
    each_function: bool,
    /// The time for each entry [default: an equal share of --timeout, and without that at least 0.5]
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds, help_heading = "Code base")]
    budget: Option<Duration>,
    /// Take only the I-th of every N entries; `fprec merge` joins the JSON reports
    #[arg(long, value_name = "I/N", value_parser = shard, help_heading = "Code base")]
    shard: Option<Shard>,
    #[command(flatten)]
    code: InputArgs,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    effort: EffortArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl CheckArgs {
    /// Without `--checks`, it decides `checks` and searches for `searched`.
    pub fn execute(self, checks: Kinds, searched: Kinds, settings: Option<&Settings>) -> Result<Verdict, Error> {
        let (effort, input) = (self.effort.start()?, self.code.input()?);
        // Without --timeout, a code base takes as long as its entries' budgets add up to.
        super::supervisor::set_deadline(self.effort.timeout.map(|_| effort.deadline));
        let format = self.output.format(FORMATS)?;
        let baseline = self.baseline.as_deref().filter(|_| !self.no_baseline).map(Baseline::load).transpose()?;
        // The page is made from the sources and the values, and so `merge` needs them of each shard.
        let is_for_page = format == Format::Html || self.shard.is_some() && format == Format::Json;
        let options = SurveyOptions {
            each_function: self.each_function,
            shard: self.shard,
            has_firm_deadline: self.effort.timeout.is_some(),
            values: is_for_page,
        };
        let surveyor = Surveyor::load(&input, options)?;
        if let Some(settings) = settings.filter(|settings| settings.has_functions()) {
            settings.warn_of_stray_tables(&surveyor.defined_functions());
        }
        let destination = self.output.destination(surveyor.sources())?;
        let directory = self.reproducer.clone().map(Directory::new).transpose()?;
        let plan = |function: &str| {
            let own = config::for_function::<Self>(settings, function)?;
            let arguments = own.as_ref().unwrap_or(&self);
            let (checks, searched) = arguments.checks.map_or((checks, searched), |named| (named, Kinds::NONE));
            let (machine, effort) = (arguments.machine.machine(&input), arguments.effort.until(effort.clone()));
            let is_brief = searched != Kinds::NONE && arguments.effort.timeout.or(arguments.budget).is_none();
            let (effort, target) = (Effort { is_brief, ..effort }, input.build.target);
            let (threshold, tolerance) = (arguments.threshold.clone(), arguments.tolerance.clone());
            let options = AuditOptions {
                check: CheckOptions { checks, machine, effort },
                searched,
                threshold,
                tolerance,
                target,
            };
            let own_timeout = arguments.effort.timeout.filter(|&timeout| Some(timeout) != self.effort.timeout);
            let against = arguments.against.clone().map(|function| Against {
                function,
                ulps: arguments.ulps,
                tolerance: options.tolerance.clone(),
            });
            if against.is_some() && !checks.contains(Kind::Assertion) {
                return Err(Error::new("--against is an assertion, so --checks must have `assertion`"));
            }
            Ok(Plan {
                entry: Entry { against, ..arguments.code.entry() },
                options,
                budget: own_timeout.or(arguments.budget),
            })
        };
        let mut survey = with_bar("auditing", |progress| surveyor.run(plan, progress))?;
        for finding in survey.report.findings.iter_mut().filter(|finding| finding.evidence.is_some()) {
            let own = config::for_function::<Self>(settings, &finding.entry)?;
            own.as_ref().unwrap_or(&self).rate.iter().for_each(|rate| rate.note(finding));
        }
        baseline.iter().for_each(|baseline| survey.forgive(baseline));
        destination.write(&match format {
            Format::Json => format!("{:#}\n", report::survey::json(&survey, self.effort.stats, is_for_page)),
            Format::Sarif => Document::new(&survey, false).sarif(),
            Format::Html => Document::new(&survey, true).html(&command_line()),
            _ => report::survey::text(&survey, self.effort.stats),
        })?;
        if let Some(directory) = directory {
            let reproducers = surveyor.reproducers(&survey)?;
            reproducers.files.iter().try_for_each(|(name, text)| directory.write(name, text, surveyor.sources()))?;
            reproducers.warnings.iter().for_each(|warning| warn(&format!("warning: {warning}")));
        }
        super::supervisor::finish(survey.verdict())
    }
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let shard = text
        .split_once('/')
        .and_then(|(index, count)| Some(Shard { index: index.parse().ok()?, count: count.parse().ok()?, entries: 0 }));
    shard.filter(|it| (1..=it.count).contains(&it.index)).ok_or("expected I/N, with I from 1 to N")
}
