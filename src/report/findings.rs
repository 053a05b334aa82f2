//! A [`Report`] as text and as JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use fprec_model::{Sources, Span, Value, Witness};
use serde_json::{Value as Json, json};

use super::snippet::snippet_with_help;
use super::table::table;
use super::{Level, location, printable};
use crate::{Evidence, Finding, Place, Report, Stats, Status};

/// How much of a long list the text shows. JSON has all of it.
const MOST_INPUTS: usize = 24;
const MOST_ZEROS: usize = 8;
const MOST_ROWS: usize = 24;
const MOST_DETAILED: usize = 8;
const MOST_LISTED: usize = 40;

/// What a command calls the three statuses.
#[derive(Clone, Copy)]
pub struct Words {
    pub proved: &'static str,
    pub violated: &'static str,
}

impl Words {
    pub const CHECKS: Self = Self { proved: "proved", violated: "violated" };
    pub const MODEL: Self = Self { proved: "stable", violated: "unstable" };

    pub fn of(self, status: Status) -> &'static str {
        match status {
            Status::Proved => self.proved,
            Status::Violated => self.violated,
            Status::Unknown => "unknown",
        }
    }
}

/// Each violation in full, the real and the plausible ones first; then the rest in a table.
pub fn violations(report: &Report, words: Words) -> String {
    let mut violated: Vec<_> = report.findings.iter().filter(|it| it.status == Status::Violated).collect();
    violated.sort_by_key(|it| (it.in_model().map(|it| (!it.confirmed, it.depth)), it.rank));
    let (detailed, rest) = violated.split_at(violated.len().min(MOST_DETAILED));
    let mut text: String = detailed.iter().map(|finding| in_full(finding, report) + "\n").collect();
    text += &list(report, rest.iter().copied(), words);
    text
}

/// One line for each finding, or for several outputs that are unknown for one reason.
pub fn list<'a>(report: &Report, findings: impl Iterator<Item = &'a Finding>, words: Words) -> String {
    let findings: Vec<_> = findings.collect();
    let is_alike = |a: &&Finding, b: &&Finding| {
        a.status == Status::Unknown && (a.status, a.kind, a.span, &a.message) == (b.status, b.kind, b.span, &b.message)
    };
    let rows = findings.chunk_by(is_alike).map(|alike| {
        let finding = alike[0];
        let others = if alike.len() > 1 { format!(" and {} more", alike.len() - 1) } else { String::new() };
        let scale = finding.scale.map(|scale| format!(" (full scale {scale:.3e})")).unwrap_or_default();
        let about =
            if finding.status == Status::Unknown { format!("`{}`{others}: ", finding.subject) } else { String::new() };
        let place = location(finding.span, &report.sources);
        vec![
            words.of(finding.status).into(),
            finding.kind.to_string(),
            place,
            format!("{about}{}{scale}", finding.message),
        ]
    });
    let rows: Vec<_> = rows.collect();
    if rows.is_empty() { String::new() } else { table(&abridged(rows, MOST_LISTED)) + "\n" }
}

/// The gaps, the assumptions, and last the counts and the verdict.
pub fn summary(report: &Report, words: Words, extent: &str) -> String {
    let counts =
        [Status::Proved, Status::Violated, Status::Unknown].map(|it| format!("{} {}", report.count(it), words.of(it)));
    caveats(report) + &format!("{}: {}{extent}\n", report.verdict(), counts.join(", "))
}

/// The gaps, the invariants and the assumptions.
pub fn caveats(report: &Report) -> String {
    let mut text = String::new();
    for gap in report.gaps.iter().take(MOST_DETAILED) {
        let _ = writeln!(
            text,
            "not followed: {}",
            printable(&format!("{}: {}", location(gap.span, &report.sources), gap.reason))
        );
    }
    let invariants = report
        .invariants
        .iter()
        .map(|it| vec![printable(&format!("holds at {}: {}", location(it.span, &report.sources), it.clause))]);
    text.extend(abridged(invariants.collect(), MOST_ROWS).iter().map(|row| row.concat() + "\n"));
    for assumption in &report.assumptions {
        let _ = writeln!(text, "assumed: {}", printable(assumption));
    }
    text
}

pub fn stats(stats: &Stats) -> String {
    let times =
        stats.times.iter().map(|(name, time)| vec![name.to_string(), format!("{:.3} ms", time.as_secs_f64() * 1e3)]);
    let counts = stats.counts.iter().map(|(name, count)| vec![name.to_string(), count.to_string()]);
    table(&times.chain(counts).collect::<Vec<_>>())
}

fn in_full(finding: &Finding, report: &Report) -> String {
    let mut notes = Vec::new();
    let evidence = finding.evidence.as_ref();
    notes.extend(
        evidence.filter(|it| !it.witness.inputs.is_empty()).map(|it| format!("input: {}", inputs_text(&it.witness))),
    );
    notes.extend(
        finding
            .scale
            .map(|scale| format!("it passes through zero, so it is measured against its full scale, {scale:.3e}")),
    );
    if let Some(in_model) = evidence.and_then(|it| it.in_model).filter(|it| it.depth > 0) {
        let which =
            if in_model.shortest { "the shortest witness" } else { "the witness, which may not be the shortest," };
        notes.push(format!("{which} has depth {}", in_model.depth));
    }
    notes.extend(finding.notes.iter().cloned());
    let (title, place) = (format!("{} [{}]", finding.message, finding.kind), Place::of(finding.span, &report.sources));
    let trace = evidence.filter(|it| !it.trace.is_empty()).map(|it| trace_text(it, report)).unwrap_or_default();
    snippet_with_help(Level::ERROR, &printable(&title), Some(&place), &finding.label, &notes, &finding.help) + &trace
}

pub(crate) fn inputs_text(witness: &Witness) -> String {
    let input = |(name, value): &(String, Value)| match value {
        Value::Float(float) if float.is_nan() => format!("{name} = {}", value.exact()),
        Value::Float(float) if float.is_finite() && !float.is_zero() => format!("{name} = {value} ({})", value.exact()),
        _ => format!("{name} = {value}"),
    };
    let mut runs: Vec<_> = witness.inputs.chunk_by(|a, b| a == b).collect();
    // A name that is read again needs its zeros, to keep its values in step.
    let is_zero = |run: &[(String, Value)]| run[0].1.to_string() == "0";
    let zeros = runs.iter().filter(|run| is_zero(run)).count();
    let names: BTreeSet<_> = witness.inputs.iter().map(|(name, _)| name).collect();
    let hides_zeros = zeros > MOST_ZEROS && names.len() == witness.inputs.len();
    runs.retain(|run| !(hides_zeros && is_zero(run)));
    let rest = hides_zeros.then(|| if runs.is_empty() { "all are 0" } else { "and the rest are 0" }.into());
    let shown = runs.iter().take(MOST_INPUTS).map(|run| match run.len() {
        1 => input(&run[0]),
        times => format!("{} ({times} times)", input(&run[0])),
    });
    let hidden: usize = runs.iter().skip(MOST_INPUTS).map(|run| run.len()).sum();
    let hidden = if hidden > 0 { hidden + zeros * usize::from(hides_zeros) } else { 0 };
    let repeats = witness.periods.iter().take(MOST_INPUTS).map(|(name, period)| match period {
        1 => format!("; {name} keeps its last value"),
        _ => format!("; {name} repeats its last {period} values"),
    });
    shown.chain((hidden > 0).then(|| format!("and {hidden} more")).or(rest)).collect::<Vec<_>>().join(", ")
        + &repeats.collect::<String>()
}

fn trace_text(evidence: &Evidence, report: &Report) -> String {
    let has_steps = evidence.trace.iter().any(|row| row.step > 0);
    let rows = evidence.trace.iter().map(|row| {
        let step = has_steps.then(|| format!("step {}", row.step));
        step.into_iter().chain([location(row.span, &report.sources), row.name.clone(), row.value.clone()]).collect()
    });
    table(&abridged(rows.collect(), MOST_ROWS))
}

/// The first and last rows, with a line for those between.
pub(super) fn abridged(mut rows: Vec<Vec<String>>, most: usize) -> Vec<Vec<String>> {
    if rows.len() > most + 1 {
        let hidden = rows.len() - most;
        rows.splice(most / 3..most / 3 + hidden, [vec![format!("... {hidden} more; --format json has all")]]);
    }
    rows
}

pub(crate) fn witness_json(witness: &Witness) -> Json {
    let inputs = witness.inputs.iter().map(|(name, value)| json!({ "name": name, "value": value.exact() }));
    let mut object = json!({ "inputs": inputs.collect::<Json>() });
    if !witness.periods.is_empty() {
        object["periods"] = json!(witness.periods);
    }
    object
}

/// The object, with the fields that give a place.
pub(crate) fn placed(span: Span, sources: &Sources, mut object: Json) -> Json {
    object["file"] = sources[span.file].name.as_str().into();
    object["line"] = span.line.into();
    object["column"] = span.column.into();
    object
}

/// Commands add their own fields to this object.
pub fn json(report: &Report, with_stats: bool) -> Json {
    let at = |span: Span, object: Json| placed(span, &report.sources, object);
    let findings = report.findings.iter().map(|finding| finding_json(finding, &report.sources));
    let mut object = json!({
        "schema": 1,
        "verdict": report.verdict(),
        "findings": findings.collect::<Json>(),
        "gaps": report.gaps.iter().map(|gap| at(gap.span, json!({ "reason": gap.reason }))).collect::<Json>(),
        "invariants": report.invariants.iter().map(|it| at(it.span, json!({ "acsl": it.clause }))).collect::<Json>(),
        "assumptions": report.assumptions,
    });
    if with_stats {
        let seconds: BTreeMap<_, _> =
            report.stats.times.iter().map(|(name, time)| (name, time.as_secs_f64())).collect();
        object["stats"] = json!({ "seconds": seconds, "counts": report.stats.counts });
    }
    object
}

pub(crate) fn finding_json(finding: &Finding, sources: &Sources) -> Json {
    let at = |span: Span, object: Json| placed(span, sources, object);
    let Finding { kind, status, function, subject, message, engine, .. } = finding;
    let fields = json!({ "kind": kind.name(), "status": status, "function": function, "subject": subject, "message": message, "engine": engine });
    let mut object = at(finding.span, fields);
    if let Some(scale) = finding.scale {
        object["scale"] = scale.into();
    }
    if !finding.notes.is_empty() {
        object["notes"] = json!(finding.notes);
    }
    if !finding.label.is_empty() {
        object["label"] = finding.label.as_str().into();
    }
    if !finding.help.is_empty() {
        object["help"] = json!(finding.help);
    }
    if let Some(evidence) = &finding.evidence {
        object["rank"] = finding.rank.into();
        object["witness"] = witness_json(&evidence.witness);
        evidence.steps.into_iter().for_each(|steps| object["witness"]["steps"] = steps.into());
        let rows = evidence
            .trace
            .iter()
            .map(|row| at(row.span, json!({ "step": row.step, "name": row.name, "value": row.value })));
        object["trace"] = rows.collect();
        if let Some(in_model) = evidence.in_model {
            object["depth"] = in_model.depth.into();
            object["shortest"] = in_model.shortest.into();
            object["confirmed"] = in_model.confirmed.into();
        }
    }
    object
}
