//! The JSON report of a survey, as it is written and as it is read back.

use std::collections::{BTreeMap, BTreeSet};

use fprec_model::{SourceFile, Sources};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

use super::{Counts, STATUSES};
use crate::report::findings::{self, inputs_text, placed};
use crate::report::number;
use crate::survey::{Acceptance, Fingerprints, Shard, Survey};
use crate::{Finding, Gap, Status, Verdict};

/// What SARIF, the page and `merge` use of a JSON report. Everything else is carried along as it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Document {
    pub(super) schema: u64,
    pub verdict: Verdict,
    pub(super) findings: Vec<Item>,
    pub(super) accepted: Vec<Item>,
    pub(super) gaps: Vec<StoredGap>,
    pub(super) skipped: Vec<Skipped>,
    pub(super) assumptions: Vec<String>,
    pub(super) entries: Vec<StoredEntry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) values: Vec<StoredValue>,
    #[serde(default, skip_serializing)]
    pub(super) sources: BTreeMap<String, String>,
    #[serde(default, skip_serializing)]
    pub(super) shard: Option<Shard>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct At {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Item {
    #[serde(flatten)]
    pub at: At,
    pub kind: String,
    pub status: Status,
    pub function: String,
    pub subject: String,
    pub message: String,
    /// Such as `notes`, `witness` and `trace`.
    #[serde(flatten)]
    pub rest: Map<String, Json>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StoredGap {
    #[serde(flatten)]
    pub at: At,
    pub reason: String,
    pub fingerprint: String,
    pub in_baseline: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Skipped {
    pub name: String,
    pub reason: String,
    pub in_baseline: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredEntry {
    pub name: String,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredValue {
    #[serde(flatten)]
    pub at: At,
    pub name: String,
    pub range: [Json; 2],
    pub abs_error: Json,
    pub may_be_special: bool,
}

impl Item {
    /// Empty if the field is missing.
    pub fn text(&self, key: &str) -> &str {
        self.rest.get(key).and_then(Json::as_str).unwrap_or_default()
    }

    pub fn list(&self, key: &str) -> &[Json] {
        self.rest.get(key).and_then(Json::as_array).map_or(&[], Vec::as_slice)
    }

    /// Of the marked code, in characters.
    pub fn length(&self) -> u64 {
        self.rest.get("length").and_then(Json::as_u64).unwrap_or(1)
    }

    /// Of a violation: the least is shown first.
    pub fn rank(&self) -> Option<u64> {
        self.rest.get("rank").and_then(Json::as_u64)
    }

    pub fn is_accepted(&self) -> bool {
        !self.text("accepted_by").is_empty()
    }

    /// The input, then whatever else is said of it.
    pub fn remarks(&self) -> Vec<String> {
        let input = Some(self.text("input")).filter(|it| !it.is_empty()).map(|input| format!("input: {input}"));
        let notes = self.list("notes").iter().filter_map(Json::as_str).map(String::from);
        let advice = self.list("help").iter().filter_map(Json::as_str).map(|help| format!("help: {help}"));
        input.into_iter().chain(notes).chain(advice).collect()
    }
}

impl Document {
    pub fn new(survey: &Survey, with_sources: bool) -> Self {
        serde_json::from_value(super::json(survey, false, with_sources)).expect("a report reads back")
    }

    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("it is plain data") + "\n"
    }

    /// The files that it holds the text of.
    pub fn sources(&self) -> Sources {
        self.sources.iter().map(|(name, text)| SourceFile { name: name.clone(), text: text.clone() }).collect()
    }

    pub(super) fn counts(&self) -> Counts {
        let allowed = self.accepted.iter().filter(|item| item.text("accepted_by") == "comment").count();
        Counts {
            statuses: STATUSES.map(|status| self.findings.iter().filter(|item| item.status == status).count()),
            entries: self.entries.len(),
            skipped: self.skipped.iter().filter(|it| !it.in_baseline).count(),
            allowed,
            known: self.accepted.len() - allowed,
        }
    }
}

pub fn of_survey(survey: &Survey, with_stats: bool, with_sources: bool, fingerprints: &mut Fingerprints) -> Json {
    let (report, sources) = (&survey.report, &survey.report.sources);
    let mut detail = |finding: &Finding, object: &mut Json| {
        if finding.status != Status::Proved {
            object["entry"] = finding.entry.as_str().into();
            object["length"] = finding.span.length.into();
            object["fingerprint"] = fingerprints.of_finding(finding).into();
        }
        finding.evidence.iter().for_each(|evidence| object["input"] = inputs_text(&evidence.witness).into());
    };
    let mut document = findings::json(report, with_stats);
    let objects = document["findings"].as_array_mut().into_iter().flatten();
    report.findings.iter().zip(objects).for_each(|(finding, object)| detail(finding, object));
    let accepted = survey.accepted.iter().map(|(finding, acceptance)| {
        let mut object = findings::finding_json(finding, sources);
        detail(finding, &mut object);
        object["accepted_by"] = if *acceptance == Acceptance::Baseline { "baseline" } else { "comment" }.into();
        if let Acceptance::Comment(reason) = acceptance {
            object["reason"] = reason.as_str().into();
        }
        object
    });
    document["accepted"] = accepted.collect();
    let gaps = report.gaps.iter().map(|gap| (gap, false)).chain(survey.known_gaps.iter().map(|gap| (gap, true)));
    let gap = |(Gap { span, reason }, is_known): (&Gap, bool)| {
        placed(
            *span,
            sources,
            json!({ "reason": reason, "fingerprint": fingerprints.of_place(*span), "in_baseline": is_known }),
        )
    };
    document["gaps"] = gaps.map(gap).collect();
    let skipped = survey.skipped.iter();
    document["skipped"] = skipped
        .map(|it| json!({ "name": it.name, "reason": it.error.to_string(), "in_baseline": it.is_known }))
        .collect();
    document["entries"] = survey.entries.iter().map(|it| json!({ "name": it.name, "verdict": it.verdict })).collect();
    document["verdict"] = json!(survey.verdict());
    survey.shard.into_iter().for_each(|shard| document["shard"] = json!(shard));
    if with_sources {
        let values = survey.values.iter().map(|it| {
            let (range, error) = ([it.range.lo, it.range.hi].map(number), number(it.error));
            placed(
                it.span,
                sources,
                json!({ "name": it.name, "range": range, "abs_error": error, "may_be_special": it.is_special }),
            )
        });
        document["values"] = values.collect();
        let all = report.findings.iter().chain(survey.accepted.iter().map(|(finding, _)| finding));
        let files: BTreeSet<_> =
            all.map(|it| it.span.file).chain(survey.values.iter().map(|it| it.span.file)).collect();
        let texts = files.into_iter().map(|file| (sources[file].name.clone(), sources[file].text.as_str().into()));
        document["sources"] = texts.collect::<Map<_, _>>().into();
    }
    document
}
