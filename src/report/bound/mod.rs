//! [`BoundReport`]s, one for each function, as text, JSON and HTML.

mod html;
mod json;
mod text;

use fprec_model::{Sources, Span};
use fprec_numerics::Interval;
pub use html::html;
pub use json::json;
pub use text::text;

use super::findings::inputs_text;
use super::{figure, place_text};
use crate::{Attempt, BoundReport, LoopInvariant, Output, Place, Rounding, Verdict};

/// Characters of source on each side of a blamed operation.
const CONTEXT: usize = 22;

pub fn verdict(reports: &[BoundReport]) -> Verdict {
    let is_met = |verdict: &Verdict| reports.iter().any(|report| report.verdict() == *verdict);
    [Verdict::Unsafe, Verdict::Unknown].into_iter().find(is_met).unwrap_or(Verdict::Safe)
}

fn reached(value: f64) -> String {
    figure(value, 4, Rounding::Down)
}

fn proved(value: f64) -> String {
    figure(value, 4, Rounding::Up)
}

fn range(output: &Output) -> String {
    let numbers = output.range.numbers;
    let ends = format!("[{}, {}]", figure(numbers.lo, 6, Rounding::Down), figure(numbers.hi, 6, Rounding::Up));
    match (numbers.is_empty(), output.range.nan) {
        (true, _) => "NaN".into(),
        (_, true) => ends + " or NaN",
        _ => ends,
    }
}

/// As ACSL clauses.
fn clauses(invariant: &LoopInvariant) -> Vec<String> {
    let clause = |(name, range): &(String, Interval)| {
        format!(
            "loop invariant {} <= {name} <= {};",
            figure(range.lo, 6, Rounding::Down),
            figure(range.hi, 6, Rounding::Up)
        )
    };
    invariant.bounds.iter().map(clause).collect()
}

fn attempt_text(attempt: &Attempt) -> String {
    let inputs = if attempt.witness.inputs.is_empty() { "no inputs".into() } else { inputs_text(&attempt.witness) };
    let truth =
        attempt.ideal.as_ref().map(|ideal| format!("; true values: {}", inputs_text(ideal))).unwrap_or_default();
    let mode = if attempt.rounding.is_nearest() {
        String::new()
    } else {
        format!("; rounding {}", mode_name(attempt.rounding))
    };
    inputs + &truth + &mode
}

/// The source before a span, in it and after it, cut short.
fn excerpt(span: Span, sources: &Sources) -> [String; 3] {
    let line: Vec<_> = Place::of(span, sources).text.replace('\t', " ").chars().collect();
    let start = (span.column as usize).saturating_sub(1).min(line.len());
    let end = (start + (span.length as usize).min(CONTEXT)).min(line.len());
    let (first, last) = (start.saturating_sub(CONTEXT), (end + CONTEXT).min(line.len()));
    let [before, marked, after] = [first..start, start..end, end..last].map(|part| String::from_iter(&line[part]));
    let dots = |is_cut: bool| if is_cut { "…" } else { "" };
    let is_indent = line[..first].iter().all(|letter| letter.is_whitespace());
    [dots(!is_indent).to_owned() + before.trim_start(), marked, after + dots(last < line.len())]
}

fn obstacle_text(output: &Output, sources: &Sources) -> Option<String> {
    let (span, reason) = output.obstacle.as_ref()?;
    Some(span.map(|span| place_text(span, sources) + ": ").unwrap_or_default() + reason)
}

/// As `--rounding` takes it.
fn mode_name(rounding: Rounding) -> &'static str {
    match rounding {
        Rounding::Up => "up",
        Rounding::Down => "down",
        Rounding::TowardZero => "zero",
        _ => "nearest",
    }
}

/// The outputs, the largest absolute error first.
fn ranked(report: &BoundReport) -> Vec<&Output> {
    let mut outputs: Vec<_> = report.outputs.iter().collect();
    let key = |output: &Output| [output.absolute.upper, output.absolute.lower].map(f64::to_bits);
    outputs.sort_by_key(|output| std::cmp::Reverse(key(output)));
    outputs
}

fn summary(reports: &[BoundReport]) -> String {
    let outputs = || reports.iter().flat_map(|report| &report.outputs);
    let bounded = outputs().filter(|output| output.absolute.upper.is_finite()).count();
    match outputs().count() {
        0 => format!("{}: no outputs", verdict(reports)),
        all => format!("{}: {bounded} of {} bounded", verdict(reports), super::counted(all as u64, "output")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_round_outward() {
        for (value, down, up) in [
            (1.23449e-16, "1.234e-16", "1.235e-16"),
            (-0.5, "-0.5", "-0.5"),
            (0.1, "0.1", "0.1001"),
            (9.99999e9, "9.999e9", "1e10"),
            (-123456.0, "-123500", "-123400"),
            (f64::MAX, "1.797e308", "1.798e308"),
            (f64::INFINITY, "inf", "inf"),
        ] {
            assert_eq!((reached(value), proved(value)), (down.into(), up.into()));
        }
    }
}
