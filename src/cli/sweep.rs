//! `fprec sweep`.

use fprec::sweep::{Grid, Sweeper};
use fprec::{Error, Rational, Verdict, rational, report};

use super::effort::EffortArgs;
use super::envelope::{FloatType, PropertyArgs, split_type};
use super::input::InputArgs;
use super::machine::MachineArgs;
use super::output::{Format, OutputArgs, command_line};
use super::progress::with_bar;
use super::values;

const MOST_IN_A_RANGE: u64 = 1000;

const FORMATS: &[Format] = &[Format::Text, Format::Json, Format::Csv, Format::Html];

#[derive(clap::Args)]
#[command(after_help = "The exit code is for the verdict at the types' own δ.\n\n\
    Example: fprec sweep sum.c --delta 2^-22..2^-2 --param N=5,10,15 -o sweep.html")]
#[command(mut_arg("format", |it| it.value_parser(Format::among(FORMATS))))]
pub struct SweepArgs {
    #[command(flatten)]
    code: InputArgs,
    #[command(flatten)]
    grid: GridArgs,
    #[command(flatten)]
    properties: PropertyArgs,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    effort: EffortArgs,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Grid")]
struct GridArgs {
    /// Values and ranges of δ, such as 2^-22..2^-10:2,2^-9; a range has each power of two, or each STEP-th
    /// [default: from the code's own δ to 2^-2]
    #[arg(long, value_name = "[TYPE=]LIST", value_parser = typed_numbers)]
    delta: Vec<(Option<FloatType>, Numbers)>,
    /// Values of ε, likewise [default: the smallest subnormal]
    #[arg(long, value_name = "[TYPE=]LIST", value_parser = typed_numbers)]
    epsilon: Vec<(Option<FloatType>, Numbers)>,
    /// Relative widths that are acceptable [default: 0.001]
    #[arg(long, value_name = "LIST", value_parser = numbers)]
    threshold: Vec<Numbers>,
    /// Values of a macro, such as N=5,10,15 or N=5..35:5
    #[arg(long, value_name = "NAME=LIST", value_parser = macro_values)]
    param: Vec<(String, Vec<String>)>,
}

/// Named, or clap would take a list of lists for groups of values.
type Numbers = Vec<Rational>;

impl SweepArgs {
    pub fn execute(self) -> Result<Verdict, Error> {
        let (effort, input) = (self.effort.start()?, self.code.input_observing(&self.properties.observe)?);
        let format = self.output.format(FORMATS)?;
        let grid = self.grid.for_target(input.build.target)?;
        let sweeper = Sweeper::load(&input, self.properties.options(self.machine.machine(&input)), grid)?;
        // Macros can choose headers, so each program has its own sources to protect.
        let destinations = sweeper.programs().map(|program| self.output.destination(&program.sources));
        let destination = destinations.collect::<Result<Vec<_>, _>>()?.swap_remove(0);
        let sweep = with_bar("sweeping", |progress| sweeper.run(&effort, progress))?;
        destination.write(&match format {
            Format::Json => report::sweep::json(&sweep, self.effort.stats),
            Format::Csv => report::sweep::csv(&sweep),
            Format::Html => report::sweep::html(&sweep, &command_line()),
            _ => report::sweep::text(&sweep, self.effort.stats),
        })?;
        super::supervisor::finish(sweep.verdict())
    }
}

impl GridArgs {
    fn for_target(self, target: fprec::Target) -> Result<Grid, Error> {
        let format = |ty: Option<FloatType>| ty.map(|ty| ty.format(target));
        let delta_format = self.delta.first().and_then(|(ty, _)| format(*ty));
        if self.delta.iter().any(|(ty, _)| format(*ty) != delta_format) {
            return Err(Error::new("a sweep varies the δ of one type, or of all together"));
        }
        let epsilons = self.epsilon.into_iter().flat_map(|(ty, list)| list.into_iter().map(move |it| (format(ty), it)));
        Ok(Grid {
            deltas: self.delta.into_iter().flat_map(|(_, list)| list).collect(),
            delta_format,
            epsilons: epsilons.collect(),
            thresholds: self.threshold.concat(),
            macros: self.param,
        })
    }
}

fn typed_numbers(text: &str) -> Result<(Option<FloatType>, Numbers), String> {
    let (ty, list) = split_type(text)?;
    Ok((ty, numbers(list)?))
}

fn numbers(text: &str) -> Result<Numbers, String> {
    let exponent = |end: &str| {
        let exponent = end.strip_prefix("2^").and_then(|it| it.parse::<i16>().ok());
        exponent.map(i32::from).ok_or(format!("a range's ends are powers of two, such as 2^-22, and `{end}` is not"))
    };
    let items = text.split(',').map(|item| match range(item, exponent)? {
        Some(exponents) => Ok(exponents.into_iter().map(rational::pow2).collect()),
        None => Ok(vec![values::number(item)?]),
    });
    Ok(items.collect::<Result<Vec<Numbers>, String>>()?.concat())
}

fn macro_values(text: &str) -> Result<(String, Vec<String>), String> {
    let (name, list) = text.split_once('=').ok_or("expected NAME=VALUE,...")?;
    let is_in_name = |it: char| it.is_ascii_alphanumeric() || it == '_';
    if !name.starts_with(|it: char| !it.is_ascii_digit()) || !name.chars().all(is_in_name) {
        return Err(format!("`{name}` is not a macro's name"));
    }
    let integer = |end: &str| end.parse().map_err(|_| format!("a range's ends are integers, and `{end}` is not"));
    let items = list.split(',').map(str::trim).map(|item| match range(item, integer)? {
        Some(values) => Ok(values.iter().map(i32::to_string).collect()),
        None if item.is_empty() || item.contains(char::is_control) => {
            Err("a value is empty, or not on one line".into())
        }
        None => Ok(vec![item.into()]),
    });
    Ok((name.into(), items.collect::<Result<Vec<Vec<String>>, String>>()?.concat()))
}

/// `FIRST..LAST` or `FIRST..LAST:STEP`, rising or falling. `None` if the item is not a range.
fn range(item: &str, end: impl Fn(&str) -> Result<i32, String>) -> Result<Option<Vec<i32>>, String> {
    let Some((first, rest)) = item.split_once("..") else { return Ok(None) };
    let (last, step) = rest.split_once(':').unwrap_or((rest, "1"));
    let step =
        step.trim().parse::<u32>().ok().filter(|&step| step > 0).ok_or("a range's step is a positive integer")?;
    let (first, last) = (end(first.trim())?, end(last.trim())?);
    match u64::from(first.abs_diff(last) / step) {
        MOST_IN_A_RANGE.. => Err(format!("a range has at most {MOST_IN_A_RANGE} values")),
        _ if first <= last => Ok(Some((first..=last).step_by(step as usize).collect())),
        _ => Ok(Some((last..=first).rev().step_by(step as usize).collect())),
    }
}
