//! The options that say what rounding model to build.

use fprec::{Format, Kinds, Level, Machine, ModelOptions, Rational, Target};

use super::values;

/// The properties, which `sweep` takes too.
#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub struct PropertyArgs {
    /// The kinds of property, or `all` [default: assertion,precision,invalid,div-by-zero,overflow]
    #[arg(long, value_name = "KIND,...", value_parser = values::kinds)]
    pub checks: Option<Kinds>,
    /// Only values with this name have a precision property
    #[arg(long, value_name = "NAME")]
    pub observe: Vec<String>,
    /// The absolute width that is acceptable on top of the threshold
    #[arg(long, value_name = "A", value_parser = values::number)]
    tolerance: Option<Rational>,
    /// How far invariants simplify the model: none, status, updates or range
    #[arg(long, value_name = "LEVEL", default_value_t)]
    simplify: Level,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub struct EnvelopeArgs {
    /// The relative width of an envelope that is acceptable
    #[arg(long, value_name = "R", default_value = "0.001", value_parser = values::number)]
    threshold: Rational,
    /// The relative error of one rounding, for every type or one: 2^-8, float=2^-8 [default: each type's own]
    #[arg(long, value_name = "[TYPE=]D", value_parser = for_type)]
    delta: Vec<(Option<FloatType>, Rational)>,
    /// The absolute error of one rounding, likewise [default: the smallest subnormal]
    #[arg(long, value_name = "[TYPE=]E", value_parser = for_type)]
    epsilon: Vec<(Option<FloatType>, Rational)>,
    #[command(flatten)]
    pub properties: PropertyArgs,
}

#[derive(Clone, Copy)]
pub enum FloatType {
    Float,
    Double,
    LongDouble,
}

impl FloatType {
    pub fn format(self, target: Target) -> Format {
        match self {
            Self::Float => Format::Single,
            Self::Double => Format::Double,
            Self::LongDouble => target.long_double(),
        }
    }
}

/// Takes a leading `TYPE=` off.
pub fn split_type(text: &str) -> Result<(Option<FloatType>, &str), String> {
    let Some((name, rest)) = text.split_once('=') else { return Ok((None, text)) };
    let ty = match name.trim() {
        "float" => FloatType::Float,
        "double" => FloatType::Double,
        "long double" | "long-double" | "long_double" => FloatType::LongDouble,
        _ => return Err(format!("`{name}` is not float, double or long-double")),
    };
    Ok((Some(ty), rest))
}

fn for_type(text: &str) -> Result<(Option<FloatType>, Rational), String> {
    let (ty, value) = split_type(text)?;
    Ok((ty, values::number(value)?))
}

impl PropertyArgs {
    pub fn options(self, machine: Machine) -> ModelOptions {
        let defaults = ModelOptions::default();
        let Self { checks, observe, tolerance, simplify } = self;
        ModelOptions {
            checks: checks.unwrap_or(defaults.checks),
            observe,
            tolerance,
            level: simplify,
            machine,
            ..defaults
        }
    }
}

impl EnvelopeArgs {
    pub fn options(self, machine: Machine, target: Target) -> ModelOptions {
        let [deltas, epsilons] = [self.delta, self.epsilon]
            .map(|settings| settings.into_iter().map(|(ty, value)| (ty.map(|ty| ty.format(target)), value)).collect());
        ModelOptions { threshold: self.threshold, deltas, epsilons, ..self.properties.options(machine) }
    }
}
