//! The report of `fprec bmc`.

use super::findings::{self, Words};
use super::sweep::refinement;
use crate::{BmcReport, Kind, Status};

pub fn text(result: &BmcReport, with_stats: bool) -> String {
    let (report, words) = (&result.report, Words::MODEL);
    let with = |status| report.findings.iter().filter(move |finding| finding.status == status);
    // Each operation has several status properties; only their count is of interest.
    let named = with(Status::Proved).filter(|finding| matches!(finding.kind, Kind::Precision | Kind::Assertion));
    let is_cut_short = report.count(Status::Unknown) > 0 && result.depth > 0 && !result.complete;
    let extent = if is_cut_short { format!(" (unrolled to depth {})", result.depth) } else { String::new() };
    let mut text = findings::list(report, named, words);
    text += &findings::violations(report, words);
    text += &findings::list(report, with(Status::Unknown), words);
    text += &if with_stats { findings::stats(&report.stats) } else { String::new() };
    text += &refinement::text(&result.refinements);
    text + &findings::summary(report, words, &extent)
}

pub fn json(result: &BmcReport, with_stats: bool) -> String {
    let mut object = findings::json(&result.report, with_stats);
    object["depth"] = result.depth.into();
    object["complete"] = result.complete.into();
    if !result.refinements.is_empty() {
        object["refinements"] = refinement::json(&result.refinements);
    }
    format!("{object:#}\n")
}
