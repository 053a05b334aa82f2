//! Results as text. Each renderer gives a string, and prints nothing.

pub mod bmc;
pub mod bound;
pub mod cover;
pub mod findings;
pub mod html;
pub mod kinds;
pub mod run;
mod snippet;
pub mod survey;
pub mod sweep;
mod table;

use fprec_model::{Sources, Span};
use serde_json::{Value as Json, json};
pub use snippet::{Level, error, printable, snippet};

use crate::{Rational, Rounding, rational};

/// `file:line`.
pub(crate) fn location(span: Span, sources: &Sources) -> String {
    format!("{}:{}", sources[span.file].name, span.line)
}

/// `file:line:column`.
fn place_text(span: Span, sources: &Sources) -> String {
    format!("{}:{}", location(span, sources), span.column)
}

/// At most `digits` significant digits, rounded in a direction that keeps a bound true.
fn figure(value: f64, digits: usize, rounding: Rounding) -> String {
    let Some(exact) = rational::from_f64(value).filter(|_| value != 0.0) else { return (value + 0.0).to_string() };
    let shortest = format!("{value:e}");
    let power = shortest.rsplit('e').next().and_then(|power| power.parse::<i32>().ok()).unwrap_or_default();
    let scale = power + 1 - digits as i32;
    let unit: Rational = rational::parse(&format!("1e{scale}")).expect("a power of ten is a number");
    let whole = rational::round(&(exact / unit), rounding).to_string();
    let (sign, whole) = whole.split_at(usize::from(value < 0.0));
    let (power, kept) = (scale + whole.len() as i32 - 1, whole.trim_end_matches('0'));
    match power {
        -3..6 => format!("{sign}{}", format!("{whole}e{scale}").parse::<f64>().unwrap_or_default()),
        _ if kept.len() > 1 => format!("{sign}{}.{}e{power}", &kept[..1], &kept[1..]),
        _ => format!("{sign}{kept}e{power}"),
    }
}

/// JSON has no infinities or NaN, so those are strings.
pub(crate) fn number(value: f64) -> Json {
    if value.is_finite() { json!(value) } else { json!(value.to_string().to_lowercase()) }
}

/// `count` of a thing whose plural ends in `s`.
pub(crate) fn counted(count: u64, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
