//! The inputs that a user gives for one run.

use std::collections::{BTreeMap, HashMap};

use fprec_model::interpreter::Inputs;
use fprec_model::program::Input;
use fprec_model::{Type, Value, repeating_index};
use fprec_numerics::{Float, Format, rational};

use crate::{Error, Program, names};

/// An input that a run read.
#[derive(Clone, Debug)]
pub struct Read {
    pub name: String,
    /// The values of the first reads. The last stands for all later ones.
    pub values: Vec<Value>,
    pub count: u64,
    /// Otherwise it took the value in its range that is nearest zero.
    pub given: bool,
}

/// Feeds each name's texts to its reads in turn, and keeps an account of them.
#[derive(Clone)]
pub(crate) struct Given<'a> {
    texts: &'a [(String, String)],
    periods: BTreeMap<String, usize>,
    pub reads: Vec<Read>,
    /// Each name's place in `reads`, its texts, and how many of them repeat.
    known: HashMap<String, (usize, Vec<&'a str>, usize)>,
    pub error: Option<Error>,
}

impl<'a> Given<'a> {
    pub fn new(program: &Program, texts: &'a [(String, String)]) -> Result<Self, Error> {
        let is_built_in = |pattern: &str| [Input::UNINITIALISED, Input::DEVICE].contains(&pattern);
        let patterns = texts.iter().map(|(pattern, _)| pattern).filter(|pattern| !is_built_in(pattern));
        names::check("input", patterns, names::inputs(program).filter(|&name| name != Input::UNINITIALISED))?;
        Ok(Self { texts, periods: BTreeMap::new(), reads: Vec::new(), known: HashMap::new(), error: None })
    }

    /// For these names, the last so many texts repeat, and not only the last.
    pub fn repeating(self, periods: &BTreeMap<String, usize>) -> Result<Self, Error> {
        match periods.iter().find(|(name, period)| !(1..=self.texts_for(name).len()).contains(period)) {
            Some((name, period)) => Err(Error::new(format!("`{name}` has no {period} values to repeat"))),
            None => Ok(Self { periods: periods.clone(), ..self }),
        }
    }

    /// The most values that one name was given.
    pub fn longest(&self) -> u64 {
        let mut counts = HashMap::<&str, u64>::new();
        self.texts.iter().for_each(|(pattern, _)| *counts.entry(pattern).or_default() += 1);
        counts.into_values().max().unwrap_or_default()
    }

    /// Those for the name itself, or else for the last pattern that matches it.
    fn texts_for(&self, name: &str) -> Vec<&'a str> {
        let matching = self.texts.iter().map(|(pattern, _)| pattern).filter(|pattern| names::matches(pattern, name));
        let chosen = matching.max_by_key(|pattern| *pattern == name);
        self.texts.iter().filter(|(pattern, _)| Some(pattern) == chosen).map(|(_, text)| text.as_str()).collect()
    }
}

impl Inputs for Given<'_> {
    fn next(&mut self, input: &Input) -> Value {
        if !self.known.contains_key(&input.name) {
            let texts = self.texts_for(&input.name);
            self.reads.push(Read { name: input.name.clone(), values: Vec::new(), count: 0, given: !texts.is_empty() });
            self.known.insert(
                input.name.clone(),
                (self.reads.len() - 1, texts, self.periods.get(&input.name).copied().unwrap_or(1)),
            );
        }
        let (index, texts, period) = &self.known[&input.name];
        let read = &mut self.reads[*index];
        let position = repeating_index(read.count, texts.len().max(1), *period);
        let value = match (read.values.get(position), texts.get(position)) {
            (Some(&known), Some(_)) if input.ty.holds(known) => known,
            (_, Some(text)) => parse(input.ty, text).unwrap_or_else(|problem| {
                self.error.get_or_insert(Error::new(format!("`{}` cannot be `{text}`: {problem}", input.name)));
                input.nearest_zero()
            }),
            _ => input.nearest_zero(),
        };
        if read.values.len() < texts.len().max(1) {
            read.values.push(value);
        }
        read.count += 1;
        value
    }
}

/// A float is rounded to nearest; an integer must be exact.
fn parse(ty: Type, text: &str) -> Result<Value, String> {
    let float = |format| Float::parse(format, text).map(Value::Float).map_err(|error| error.to_string());
    let whole = || {
        let number = rational::parse(text).map_err(|error| error.to_string())?;
        i128::try_from(number.numerator()).ok().filter(|_| number.is_int()).ok_or(format!("its type is {ty}"))
    };
    let value = match ty {
        Type::Float(format) => float(format)?,
        Type::Real => float(Format::Double)?,
        Type::Bool => Value::Bool(whole()? != 0),
        Type::Int(_) | Type::Pointer => Value::Int(whole()?),
    };
    if ty.holds(value) { Ok(value) } else { Err(format!("its type is {ty}")) }
}
