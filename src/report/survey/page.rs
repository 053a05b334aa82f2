//! A survey as a web page: the counts, each finding with its trace, and the source with each value's range and error.

use std::collections::{BTreeMap, HashMap};

use fprec_numerics::Interval;
use serde_json::{Value as Json, json};

use super::document::{At, Document, Item, StoredValue};
use crate::report::{figure, html};
use crate::{Rounding, Status, Verdict};

/// The lines of each file, and its number in the page's anchors.
struct Files<'a>(HashMap<&'a str, (usize, Vec<&'a str>)>);

/// What the page says beside one line.
#[derive(Default)]
struct Margin<'a> {
    worst: Option<Status>,
    /// With their numbers.
    violations: Vec<(usize, &'a str)>,
    /// The range, the error, and whether it may be NaN or infinite.
    values: Vec<(&'a str, Interval, f64, bool)>,
}

impl Document {
    /// `command` is shown as the way to make the page again.
    pub fn html(&self, command: &str) -> String {
        let files =
            self.sources.iter().enumerate().map(|(id, (name, text))| (name.as_str(), (id, text.lines().collect())));
        let files = Files(files.collect());
        let with = |status| self.findings.iter().filter(move |item| item.status == status);
        let mut violated: Vec<_> = with(Status::Violated).collect();
        violated.sort_by_key(|item| item.rank());
        let [proved, _, unknown] = self.counts().statuses;
        let names =
            |verdict| self.entries.iter().filter(|it| it.verdict == verdict).map(|it| &*it.name).collect::<Vec<_>>();
        let groups = [Verdict::Unsafe, Verdict::Unknown, Verdict::Safe].map(|verdict| (verdict, names(verdict)));
        let groups = groups.iter().filter(|(_, names)| !names.is_empty());
        let data = json!({
            "verdict": self.verdict,
            "counts": { "violated": violated.len(), "unknown": unknown, "proved": proved, "entries": self.entries.len() },
            "violated": (1..).zip(&violated).map(|(number, item)| files.item(item, number)).collect::<Json>(),
            "unknown": with(Status::Unknown).map(|item| files.item(item, 0)).collect::<Json>(),
            "accepted": self.accepted.iter().map(|item| files.item(item, 0)).collect::<Json>(),
            "groups": groups.map(|(verdict, names)| json!({ "verdict": verdict, "count": names.len(), "names": names.join(", ") })).collect::<Json>(),
            "files": self.listings(&files, &violated),
            "caveats": self.caveats(),
            "command": command,
        });
        let title = if let [only] = &self.entries[..] { format!("Audit of {}", only.name) } else { "Audit".into() };
        html::page(&title, include_str!("page.hbs"), &data)
    }

    fn listings(&self, files: &Files, violated: &[&Item]) -> Json {
        let mut margins = BTreeMap::<(&str, u32), Margin>::new();
        for Item { at, status, .. } in &self.findings {
            let margin = margins.entry((&at.file, at.line)).or_default();
            margin.worst = margin.worst.max(Some(*status));
        }
        for (number, Item { at, kind, .. }) in (1..).zip(violated) {
            margins.entry((&at.file, at.line)).or_default().violations.push((number, kind));
        }
        self.values.iter().for_each(|value| margins.entry((&value.at.file, value.at.line)).or_default().add(value));
        let listings = self.sources.keys().map(|name| {
            let (id, lines) = &files.0[name.as_str()];
            let rows = (1..)
                .zip(lines)
                .map(|(number, code)| margins.remove(&(name, number)).unwrap_or_default().row(*id, number, code));
            json!({ "name": name, "rows": rows.collect::<Json>(), "open": self.sources.len() <= 3 })
        });
        listings.collect()
    }
}

impl<'a> Margin<'a> {
    fn row(&self, file: usize, number: u32, code: &str) -> Json {
        let marks: Json =
            self.violations.iter().map(|(number, kind)| json!({ "number": number, "kind": kind })).collect();
        let values: Json = self.values.iter().map(value_text).collect();
        let anchor = anchor(file, number);
        json!({ "anchor": anchor, "number": number, "code": code, "status": self.worst, "marks": marks, "values": values })
    }

    /// Shards may each have a value for one place.
    fn add(&mut self, value: &'a StoredValue) {
        let read = |number: &Json| number.as_f64().or_else(|| number.as_str()?.parse().ok()).unwrap_or(f64::INFINITY);
        let (range, error) =
            (Interval { lo: read(&value.range[0]), hi: read(&value.range[1]) }, read(&value.abs_error));
        match self.values.iter_mut().find(|known| known.0 == value.name) {
            Some(known) => *known = (known.0, known.1.join(range), known.2.max(error), known.3 | value.may_be_special),
            None => self.values.push((&value.name, range, error, value.may_be_special)),
        }
    }
}

fn anchor(file: usize, line: u32) -> String {
    format!("f{file}-{line}")
}

fn value_text(&(name, range, error, is_special): &(&str, Interval, f64, bool)) -> String {
    let error = match error {
        0.0 => "exact".into(),
        _ if is_special => "not shown to be finite".into(),
        _ if error.is_finite() => format!("error ≤ {}", figure(error, 4, Rounding::Up)),
        _ => "error not bounded".into(),
    };
    let special = if is_special && error == "exact" { ", not shown to be finite" } else { "" };
    format!(
        "{name} ∈ [{}, {}], {error}{special}",
        figure(range.lo, 4, Rounding::Down),
        figure(range.hi, 4, Rounding::Up)
    )
}

impl Files<'_> {
    fn place(&self, at: &At) -> Json {
        let anchor = self.0.get(at.file.as_str()).map(|(id, _)| anchor(*id, at.line));
        json!({ "text": format!("{}:{}", at.file, at.line), "anchor": anchor.unwrap_or_default() })
    }

    fn item(&self, item: &Item, number: usize) -> Json {
        let lines = self.0.get(item.at.file.as_str()).map_or(&[][..], |(_, lines)| lines);
        let mut line = lines.get(item.at.line.saturating_sub(1) as usize).copied().unwrap_or_default().chars();
        let before: String = line.by_ref().take(item.at.column.saturating_sub(1) as usize).collect();
        let marked: String = line.by_ref().take(item.length() as usize).collect();
        let trace = item.list("trace").iter().filter_map(|row| {
            let place = self.place(&serde::Deserialize::deserialize(row).ok()?);
            Some(json!({ "place": place, "step": row["step"], "name": row["name"], "value": row["value"] }))
        });
        json!({
            "number": number, "kind": item.kind, "message": item.message, "subject": item.subject,
            "place": self.place(&item.at), "entry": item.text("entry"),
            "before": before.trim_start(), "marked": marked, "after": line.as_str(),
            "remarks": item.remarks(), "trace": trace.collect::<Json>(),
            "has_steps": item.list("trace").iter().any(|row| row["step"] != 0),
            "reason": Some(item.text("reason")).filter(|it| !it.is_empty()).unwrap_or("it is in the baseline"),
        })
    }
}
