//! The reports of `fprec tests`.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::{Value as Json, json};

use super::findings::{self, Words, inputs_text, placed, witness_json};
use super::table::table;
use super::{counted, location, place_text, printable};
use crate::cover::{Branch, Coverage, Ending, Purpose, Reach, Test};
use crate::{Place, Sources};

const MOST_ROWS: usize = 60;

pub fn text(coverage: &Coverage, with_stats: bool) -> String {
    let (report, sources) = (&coverage.report, &coverage.report.sources);
    let tests = (1..)
        .zip(&coverage.tests)
        .map(|(number, test)| vec![format!("test {number}"), purpose(test, sources), inputs_text(&test.witness)]);
    let open =
        coverage.branches.iter().filter(|branch| !matches!(branch.reach, Reach::Covered(_))).take(MOST_ROWS + 2).map(
            |branch| {
                let place = Place::of(branch.span, sources);
                let reason =
                    if let Reach::Unknown(reason) = &branch.reach { format!(": {reason}") } else { String::new() };
                let code: String = place.text.trim().chars().take(60).collect();

                vec![
                    status(branch).into(),
                    place_text(branch.span, sources),
                    format!("`{code}` when {}{reason}", branch.outcome),
                ]
            },
        );
    let mut text = findings::violations(report, Words::CHECKS);
    for rows in [tests.collect::<Vec<_>>(), open.collect()].into_iter().filter(|rows| !rows.is_empty()) {
        text += &(table(&findings::abridged(rows, MOST_ROWS)) + "\n");
    }
    text += &if with_stats { findings::stats(&report.stats) } else { String::new() };
    let counts = STATUSES.map(|word| format!("{} {word}", count(coverage, word))).join(", ");
    text += &findings::caveats(report);
    let _ = writeln!(
        text,
        "{} for {} branches: {counts}",
        counted(coverage.tests.len() as u64, "test"),
        coverage.branches.len()
    );
    let faults = report.count(crate::Status::Violated) as u64;
    text + &format!("{}: {} found\n", coverage.verdict(), counted(faults, "fault"))
}

pub fn json(coverage: &Coverage, with_stats: bool) -> String {
    let sources = &coverage.report.sources;
    let branches = coverage.branches.iter().map(|branch| {
        let mut object = json!({ "function": branch.function, "outcome": branch.outcome, "status": status(branch) });
        match &branch.reach {
            Reach::Covered(tests) => object["tests"] = tests.iter().map(|index| index + 1).collect(),
            Reach::Unknown(reason) => object["reason"] = reason.as_str().into(),
            Reach::Unreachable => {}
        }
        placed(branch.span, sources, object)
    });
    let tests = coverage.tests.iter().map(|test| {
        let outputs = test.outputs.iter().map(|output| json!({ "name": output.name, "value": output.value.exact() }));
        let (witness, ending) = (witness_json(&test.witness), ending(test.ending));
        json!({ "purpose": purpose(test, sources), "witness": witness, "steps": test.steps, "ending": ending, "outputs": outputs.collect::<Json>() })
    });
    let mut object = findings::json(&coverage.report, with_stats);
    object["verdict"] = json!(coverage.verdict());
    object["coverage"] = STATUSES
        .iter()
        .map(|&word| (word.to_owned(), count(coverage, word).into()))
        .collect::<serde_json::Map<_, _>>()
        .into();
    object["branches"] = branches.collect();
    object["tests"] = tests.collect();
    object["functions"] =
        coverage.functions.iter().map(|(name, span)| placed(*span, sources, json!({ "name": name }))).collect();
    format!("{object:#}\n")
}

/// A tracefile for `genhtml` and coverage services. Each count is a number of tests.
pub fn lcov(coverage: &Coverage) -> String {
    let mut files = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
    coverage.lines.iter().for_each(|(&(file, line), &count)| files.entry(file).or_default().0.push((line, count)));
    for branch in &coverage.branches {
        let count = if let Reach::Covered(tests) = &branch.reach { tests.len() } else { 0 };
        files.entry(branch.span.file).or_default().1.push((branch.span.line, count));
    }
    let mut text = String::new();
    for (file, (lines, branches)) in files.into_iter().filter(|(file, _)| !coverage.report.sources[*file].is_bundled())
    {
        let hit = |counts: &[(u32, usize)]| counts.iter().filter(|(_, count)| *count > 0).count();
        let _ = writeln!(text, "TN:\nSF:{}", printable(&coverage.report.sources[file].name));
        for (index, (line, count)) in
            branches.chunk_by(|a, b| a.0 == b.0).flat_map(|on_line| on_line.iter().enumerate())
        {
            let _ = writeln!(text, "BRDA:{line},{},{},{count}", index / 2, index % 2);
        }
        let _ = writeln!(text, "BRF:{}\nBRH:{}", branches.len(), hit(&branches));
        text.extend(lines.iter().map(|(line, count)| format!("DA:{line},{count}\n")));
        let _ = writeln!(text, "LF:{}\nLH:{}\nend_of_record", lines.len(), hit(&lines));
    }
    text
}

const STATUSES: [&str; 3] = ["covered", "unreachable", "unknown"];

fn status(branch: &Branch) -> &'static str {
    match branch.reach {
        Reach::Covered(_) => STATUSES[0],
        Reach::Unreachable => STATUSES[1],
        Reach::Unknown(_) => STATUSES[2],
    }
}

fn count(coverage: &Coverage, word: &str) -> usize {
    coverage.branches.iter().filter(|branch| status(branch) == word).count()
}

pub(crate) fn purpose(test: &Test, sources: &Sources) -> String {
    match test.purpose {
        Purpose::Branches => "branches".into(),
        Purpose::Boundary(span) => format!("boundary at {}", location(span, sources)),
        Purpose::Fault(kind, span) => format!("{kind} at {}", location(span, sources)),
    }
}

pub(crate) fn ending(ending: Ending) -> &'static str {
    match ending {
        Ending::Returns => "returns",
        Ending::Halts => "halts",
        Ending::FailsAssertion => "fails",
        Ending::GoesOn => "goes_on",
        Ending::Undefined => "undefined",
    }
}
