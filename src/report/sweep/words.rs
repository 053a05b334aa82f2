//! A sweep's answers in words, for the terminal and the page alike.

use fprec_model::Place;
use serde::Serialize;

use crate::model::number_text;
use crate::report::{counted, location, place_text};
use crate::sweep::{Cell, Column, Fit, Need, Setting, Sweep, WitnessIs};
use crate::{Kind, Status, Verdict};

const MOST_NAMES: usize = 6;
const MOST_OPERATIONS: usize = 5;

/// For values that have the same answer.
#[derive(Serialize)]
pub struct Answer {
    pub title: String,
    pub sentences: Vec<String>,
    pub operations: Vec<Operation>,
}

#[derive(PartialEq, Serialize)]
pub struct Operation {
    pub percent: String,
    pub name: String,
    pub place: String,
    pub source: String,
}

/// What sets the column apart from the others. Empty if it is the only one and no macro is set.
pub fn label(sweep: &Sweep, Setting { macros, epsilon, threshold }: &Setting) -> String {
    let any = |differs: &dyn Fn(&Setting) -> bool| sweep.columns.iter().any(|column| differs(&column.setting));
    let mut parts: Vec<_> = macros.iter().map(|(name, value)| format!("{name}={value}")).collect();
    if let Some((format, value)) = epsilon.as_ref().filter(|_| any(&|other| other.epsilon != *epsilon)) {
        parts.push(format!("{}ε={}", format.map(|it| format!("{it} ")).unwrap_or_default(), number_text(value)));
    }
    if any(&|other| other.threshold != *threshold) {
        parts.push(format!("threshold={}", number_text(threshold)));
    }
    parts.join(" ")
}

/// `stable`, `unknown`, or what kind of unstable.
pub fn cell_word(cell: &Cell) -> &'static str {
    match (cell.verdict, cell.witness_is) {
        (Verdict::Safe, _) => "stable",
        (Verdict::Unknown, _) => "unknown",
        (Verdict::Unsafe, None | Some(WitnessIs::Neither)) => "unstable",
        (Verdict::Unsafe, Some(witness_is)) => witness_is.name(),
    }
}

/// Its depth if that is not 0, and its time if it was solved.
pub fn cell_detail(cell: &Cell) -> String {
    let relation = if cell.depth_is_bound { "≤" } else { "=" };
    let depth = cell.depth.filter(|&depth| depth > 0).map(|depth| format!("d{relation}{depth}"));
    let time = match cell.time.as_secs_f64() {
        _ if cell.filled || cell.time.is_zero() => None,
        seconds @ 0.1.. => Some(format!("{seconds:.1}s")),
        seconds => Some(format!("{:.1}ms", seconds * 1e3)),
    };
    Vec::from_iter(depth.into_iter().chain(time)).join(" ")
}

/// The words that some cell has, and what they mean.
pub fn legend(sweep: &Sweep) -> Vec<(&'static str, &'static str)> {
    let meanings = [
        ("stable", "proved for every input"),
        ("confirmed", "unstable, and a real run shows a fault"),
        ("spurious", "unstable in the model, but stable at the types' own δ"),
        ("unstable", "neither confirmed by a real run nor shown to be spurious"),
        ("unknown", "neither proved nor refuted"),
    ];
    meanings.into_iter().filter(|(word, _)| cells(sweep).any(|cell| cell_word(cell) == *word)).collect()
}

pub fn cells(sweep: &Sweep) -> impl Iterator<Item = &Cell> {
    sweep.columns.iter().flat_map(|column| &column.cells)
}

/// The overall answer, then the outputs', those that need the most first.
pub fn answers(column: &Column) -> Vec<Answer> {
    let mut outputs: Vec<_> = column.outputs.iter().collect();
    outputs.sort_by_key(|need| &need.stable_at);
    let mut groups: Vec<(Vec<&Need>, Vec<Operation>)> = Vec::new();
    for need in [&column.overall].into_iter().chain(outputs) {
        let operations = operations(need, column);
        let is_alike = |other: &Need| {
            (&other.stable_at, &other.unstable_at) == (&need.stable_at, &need.unstable_at)
                && other.fits.iter().zip(&need.fits).all(|(a, b)| a.verdict == b.verdict)
        };
        match groups.iter_mut().find(|(needs, theirs)| is_alike(needs[0]) && *theirs == operations) {
            Some((needs, _)) => needs.push(need),
            None => groups.push((vec![need], operations)),
        }
    }
    let answer = |(needs, operations): (Vec<&Need>, _)| {
        let name = |need: &&Need| match std::ptr::eq(*need, &column.overall) {
            true => "Overall".into(),
            false => format!("`{}`", need.name),
        };
        let more = (needs.len() > MOST_NAMES).then(|| format!("{} more", needs.len() - MOST_NAMES));
        let title = listed(needs.iter().take(MOST_NAMES).map(name).chain(more).collect());
        Answer { title, sentences: [bits(needs[0])].into_iter().chain(formats(needs[0], column)).collect(), operations }
    };
    groups.into_iter().map(answer).collect()
}

fn bits(need: &Need) -> String {
    let [stable, unstable] = [&need.stable_at, &need.unstable_at].map(|delta| delta.as_ref().map(number_text));
    let (enough, too_few) = (need.bits().unwrap_or_default(), need.too_few_bits().unwrap_or_default());
    match (stable, unstable) {
        (Some(stable), _) if need.is_tight => {
            format!("Stable up to δ = {stable}, so it needs {enough} significand bits.")
        }
        (Some(stable), Some(unstable)) => format!(
            "Stable up to δ = {stable} and unstable from {unstable}, so it needs {} to {enough} significand bits.",
            too_few + 1
        ),
        (Some(stable), None) => {
            format!("Stable up to δ = {stable} and undecided above, so it needs at most {enough} significand bits.")
        }
        (None, Some(unstable)) if need.is_tight => {
            format!("Unstable even at δ = {unstable}, so {too_few} significand bits are not enough.")
        }
        (None, Some(unstable)) => {
            format!(
                "Unstable from δ = {unstable} and undecided below, so it needs more than {too_few} significand bits."
            )
        }
        (None, None) => "Undecided at every δ.".into(),
    }
}

fn formats(need: &Need, column: &Column) -> Vec<String> {
    let with = |verdict| need.fits.iter().filter(move |fit| fit.verdict == verdict);
    let names = |verdict| Some(listed(with(verdict).map(|fit| fit.name.into()).collect())).filter(|it| !it.is_empty());
    let mut reasons: Vec<(String, Vec<String>)> = Vec::new();
    for fit in with(Verdict::Unsafe) {
        let reason = why_not(fit, need, column);
        match reasons.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, names)) => names.push(fit.name.into()),
            None => reasons.push((reason, vec![fit.name.into()])),
        }
    }
    let would = names(Verdict::Safe).map(|names| format!("{names} would do."));
    let would_not = reasons.into_iter().map(|(reason, names)| format!("{} would not: {reason}.", listed(names)));
    let undecided = names(Verdict::Unknown).map(|names| format!("Undecided for {names}."));
    would.into_iter().chain(would_not).chain(undecided).collect()
}

fn why_not(fit: &Fit, need: &Need, column: &Column) -> String {
    let Some(fault) = &fit.fault else { return "it is unstable".into() };
    match need.bits() {
        _ if fault.kind != Kind::Precision => format!("{} at {}", fault.message, location(fault.span, &column.sources)),
        _ if need.too_few_bits().is_some_and(|bits| bits >= fit.format.precision()) => "too few bits".into(),
        Some(bits) if bits <= fit.format.precision() => {
            "the bits are enough, but not the range, or not once inputs and constants are rounded".into()
        }
        _ => fault.message.clone(),
    }
}

fn operations(need: &Need, column: &Column) -> Vec<Operation> {
    let shown = need.contributions.iter().take(MOST_OPERATIONS).filter(|it| it.share >= 0.005);
    let operations = shown.map(|it| {
        let line = Place::of(it.span, &column.sources).text;
        let mut characters = line.trim().chars().map(|it| if it == '\t' { ' ' } else { it });
        let mut source: String = characters.by_ref().take(80).collect();
        source.extend(characters.next().map(|_| '…'));
        Operation {
            percent: format!("{:.0}%", it.share * 100.0),
            name: it.operation.clone(),
            place: place_text(it.span, &column.sources),
            source,
        }
    });
    operations.collect()
}

/// What the verdict rests on, without repeats: each column's faults and doubts at its own δ.
pub fn remarks(sweep: &Sweep) -> Vec<String> {
    let mut remarks: Vec<_> = sweep.notes.iter().map(|note| format!("note: {note}")).collect();
    for column in &sweep.columns {
        let doubt = column.cells.iter().find(|cell| cell.verdict == Verdict::Unknown).and_then(|it| it.reason.as_ref());
        let findings = column.own.iter().flat_map(|report| &report.findings);
        let fault = findings
            .filter(|it| it.status == Status::Violated)
            .min_by_key(|it| !it.in_model().is_some_and(|it| it.confirmed));
        let fault = fault.map(|it| format!("at its own δ: {} at {}", it.message, location(it.span, &column.sources)));
        let assumptions = column.own.iter().flat_map(|report| &report.assumptions).map(|it| format!("assumed: {it}"));
        for remark in doubt.map(|it| format!("unknown: {it}")).into_iter().chain(fault).chain(assumptions) {
            if !remarks.contains(&remark) {
                remarks.push(remark);
            }
        }
    }
    remarks
}

pub fn summary(sweep: &Sweep) -> String {
    let count = |verdict| cells(sweep).filter(|cell| cell.verdict == verdict).count();
    format!(
        "{} at the types' own δ; {}: {} stable, {} unstable, {} unknown",
        sweep.verdict(),
        counted(cells(sweep).count() as u64, "cell"),
        count(Verdict::Safe),
        count(Verdict::Unsafe),
        count(Verdict::Unknown)
    )
}

fn listed(mut names: Vec<String>) -> String {
    match names.pop() {
        Some(last) if !names.is_empty() => format!("{} and {last}", names.join(", ")),
        last => last.unwrap_or_default(),
    }
}
