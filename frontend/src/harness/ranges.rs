//! `--range` and `--length`, and the names that they match.

use std::cell::Cell;
use std::cmp::Ordering;

use fprec_model::{Type, Value};
use fprec_numerics::{Environment, Float, Rational, Rounding, rational};

use crate::acsl::Limit;
use crate::parts::canonical;
use crate::{Entry, Error, Result};

pub type Interval = (Value, Value);

pub struct Options {
    ranges: Vec<Choice<[Option<Rational>; 2]>>,
    lengths: Vec<Choice<u64>>,
}

struct Choice<T> {
    /// The option as it was given.
    text: String,
    pattern: Pattern,
    value: T,
    is_used: Cell<bool>,
}

impl Options {
    pub fn parse(entry: &Entry) -> Result<Self> {
        let ranges = entry.ranges.iter().map(|text| Choice::parse("--range", text, "NAME=LOW:HIGH", ends));
        let length = |text: &str| text.parse().ok().filter(|&length| length > 0);
        let lengths = entry.lengths.iter().map(|text| Choice::parse("--length", text, "NAME=COUNT", length));
        Ok(Self { ranges: ranges.collect::<Result<_>>()?, lengths: lengths.collect::<Result<_>>()? })
    }

    /// The last range that covers an input. It is narrowed to the values of the type.
    pub fn range(&self, name: &str, ty: Type) -> Result<Option<Interval>> {
        let Some(choice) = Choice::find(&self.ranges, name, |pattern, name| pattern.covers(name)) else {
            return Ok(None);
        };
        let interval = match (&choice.value, ty) {
            // One number means the float nearest to it.
            ([Some(low), Some(high)], Type::Float(format)) if low == high => {
                let value = Value::Float(Float::from_rational(format, low, Rounding::NearestEven));
                Some((value, value))
            }
            (ends, _) => {
                let limit = |(end, is_upper): (&Option<Rational>, _)| {
                    Some(Limit { value: end.clone()?, is_upper, is_strict: false })
                };
                ends.iter()
                    .zip([false, true])
                    .filter_map(limit)
                    .try_fold(all_values(ty, false), |interval, limit| narrow(interval, ty, &limit))
            }
        };
        interval.map(Some).ok_or_else(|| Error::new(format!("{} leaves `{name}` no value of its type", choice.text)))
    }

    pub fn length(&self, name: &str) -> Option<u64> {
        Choice::find(&self.lengths, name, |pattern, name| {
            pattern.covers(name) && pattern.0.len() == steps(name).count()
        })
        .map(|choice| choice.value)
    }

    /// Whether a range is written with this name, or with a longer one that starts with it.
    pub fn mentions(&self, name: &str) -> bool {
        self.ranges.iter().any(|choice| choice.pattern.passes_through(&canonical(name)))
    }

    pub fn has_ranges(&self) -> bool {
        !self.ranges.is_empty()
    }

    /// An option that matches nothing is a mistake that could pass for a proof.
    pub fn check_used(&self, inputs: &[&str]) -> Result<()> {
        let unused = self.ranges.iter().find(|choice| !choice.is_used.get());
        if let Some(choice) = unused {
            let more = if inputs.len() > 12 { ", ..." } else { "" };
            let known = if inputs.is_empty() {
                "there are none".into()
            } else {
                format!("they are {}{more}", inputs[..inputs.len().min(12)].join(", "))
            };
            return Err(Error::new(format!("{} names no input; {known}", choice.text)));
        }
        let unused = self.lengths.iter().find(|choice| !choice.is_used.get());
        unused.map_or(Ok(()), |choice| Err(Error::new(format!("{} names no pointer among the inputs", choice.text))))
    }
}

impl<T> Choice<T> {
    fn parse(option: &str, text: &str, form: &str, read: impl Fn(&str) -> Option<T>) -> Result<Self> {
        let parts = text.rsplit_once('=').filter(|parts| !parts.0.trim().is_empty());
        let parsed = parts.and_then(|(name, value)| Some((Pattern::new(name), read(value.trim())?)));
        let text = format!("`{option} {text}`");
        let (pattern, value) = parsed.ok_or_else(|| Error::new(format!("{text} is not of the form {form}")))?;
        Ok(Self { text, pattern, value, is_used: Cell::new(false) })
    }

    fn find<'c>(choices: &'c [Self], name: &str, matches: impl Fn(&Pattern, &str) -> bool) -> Option<&'c Self> {
        let name = if choices.is_empty() { String::new() } else { canonical(name) };
        choices
            .iter()
            .filter(|choice| matches(&choice.pattern, &name))
            .inspect(|choice| choice.is_used.set(true))
            .last()
    }
}

/// `None` stands for an infinite end.
fn ends(text: &str) -> Option<[Option<Rational>; 2]> {
    let (low, high) = text.split_once(':').unwrap_or((text, text));
    let end = |text: &str, infinity| {
        if text.trim() == infinity { Some(None) } else { rational::parse(text.trim()).ok().map(Some) }
    };
    Some([end(low, "-inf")?, end(high, "inf")?])
}

/// A name in which `*` stands for any member or index.
pub struct Pattern(Vec<String>);

impl Pattern {
    pub fn new(name: &str) -> Self {
        Self(steps(&canonical(name)).map(String::from).collect())
    }

    /// Whether it names this scalar, or something that holds it.
    pub fn covers(&self, name: &str) -> bool {
        self.follow(name).is_some_and(|(matched, _)| matched == self.0.len())
    }

    fn passes_through(&self, name: &str) -> bool {
        self.follow(name).is_some_and(|(matched, is_whole)| is_whole && matched > 0 && self.0[matched - 1] != "*")
    }

    /// How many steps match, and whether those are all of the name; or `None` where the two differ.
    fn follow(&self, name: &str) -> Option<(usize, bool)> {
        let mut matched = 0;
        for step in steps(name) {
            match self.0.get(matched).map(String::as_str) {
                None => return Some((matched, false)),
                // `q.x` is as good as `q->x`.
                Some(wanted) if step == "0]" && !wanted.ends_with(']') => {}
                Some(wanted) if wanted == step || wanted == "*" || wanted == "*]" && step.ends_with(']') => {
                    matched += 1
                }
                Some(_) => return None,
            }
        }
        Some((matched, true))
    }
}

/// An index keeps its closing bracket.
fn steps(name: &str) -> impl Iterator<Item = &str> {
    name.split(['.', '[']).filter(|step| !step.is_empty())
}

/// Every number of a type, without the infinities if `finite`.
pub fn all_values(ty: Type, finite: bool) -> Interval {
    match ty {
        Type::Float(format) => [true, false]
            .map(|negative| Value::Float(if finite { Float::largest } else { Float::infinity }(format, negative)))
            .into(),
        Type::Int(int) => (Value::Int(int.min()), Value::Int(int.max())),
        _ => (Value::Bool(false), Value::Bool(true)),
    }
}

pub fn narrow(interval: Interval, ty: Type, limit: &Limit) -> Option<Interval> {
    let end = limit.in_type(ty)?;
    intersect(interval, if limit.is_upper { (interval.0, end) } else { (end, interval.1) })
}

pub fn intersect(first: Interval, second: Interval) -> Option<Interval> {
    let is_below = |left: Value, right| left.compare(right, Environment::default()) == Some(Ordering::Less);
    let low = if is_below(first.0, second.0) { second.0 } else { first.0 };
    let high = if is_below(second.1, first.1) { second.1 } else { first.1 };
    (!is_below(high, low)).then_some((low, high))
}
