//! Bounds for scripts.

use serde_json::{Value as Json, json};

use super::{clauses, mode_name, verdict};
use crate::report::findings::{self, witness_json};
use crate::report::number;
use crate::{Attempt, BoundReport, Bracket, Output, Report};

/// Each bracket has its witness in place while all of those together have at most this many inputs. Past that, it has
/// an index into `witnesses`.
const MOST_INLINE_INPUTS: usize = 100_000;
const MOST_BLAMED: usize = 50;

pub fn json(reports: &[BoundReport], with_stats: bool) -> String {
    let mut all =
        Report { gaps: Vec::new(), assumptions: Vec::new(), stats: Default::default(), ..reports[0].report.clone() };
    let (mut outputs, mut witnesses, mut gaps) = (Vec::new(), Vec::new(), Vec::new());
    for result in reports {
        let longest = result.attempts.iter().map(|attempt| attempt.witness.inputs.len()).max().unwrap_or_default();
        let first_shared = (3 * result.outputs.len() * longest > MOST_INLINE_INPUTS).then_some(witnesses.len());
        witnesses.extend(result.attempts.iter().filter(|_| first_shared.is_some()).map(attempt));
        outputs.extend(result.outputs.iter().map(|it| output(it, result, first_shared)));
        gaps.extend(findings::json(&result.report, false)["gaps"].as_array().into_iter().flatten().cloned());
        all.assumptions.extend(result.report.assumptions.iter().cloned());
        all.stats.absorb(result.report.stats.clone());
    }
    all.drop_repeats();
    let mut object = findings::json(&all, with_stats);
    (object["verdict"], object["outputs"], object["gaps"]) = (json!(verdict(reports)), outputs.into(), gaps.into());
    let invariants = reports.iter().flat_map(|result| {
        result
            .invariants
            .iter()
            .map(|it| findings::placed(it.span, &result.report.sources, json!({ "acsl": clauses(it) })))
    });
    object["invariants"] = invariants.collect();
    if !witnesses.is_empty() {
        object["witnesses"] = witnesses.into();
    }
    format!("{object:#}\n")
}

fn output(output: &Output, result: &BoundReport, first_shared: Option<usize>) -> Json {
    let bracket = |bracket: Bracket| {
        let mut object = json!({ "lower": number(bracket.lower), "upper": number(bracket.upper) });
        match (bracket.attempt, first_shared) {
            (Some(index), Some(first)) => object["witness_index"] = (first + index).into(),
            (Some(index), None) => object["witness"] = attempt(&result.attempts[index]),
            (None, _) => {}
        }
        object
    };
    let at = |span: Option<_>, object: Json| match span {
        Some(span) => findings::placed(span, &result.report.sources, object),
        None => object,
    };
    let blame = output
        .blame
        .iter()
        .take(MOST_BLAMED)
        .map(|it| at(it.span, json!({ "subject": it.subject, "share": it.share })));
    let mut object = json!({
        "name": output.name,
        "function": result.function,
        "type": output.ty.to_string(),
        "range": [number(output.range.numbers.lo), number(output.range.numbers.hi)],
        "range_reached": (!output.reached.is_empty()).then(|| [output.reached.lo, output.reached.hi].map(number)),
        "may_be_nan": output.range.nan,
        "abs_error": bracket(output.absolute),
        "rel_error": bracket(output.relative),
        "ulp_error": bracket(output.ulps),
        "restarted": output.restarted,
        "blame": blame.collect::<Json>(),
    });
    if let Some((span, reason)) = &output.obstacle {
        object["no_bound"] = at(*span, json!({ "reason": reason }));
    }
    object
}

fn attempt(attempt: &Attempt) -> Json {
    let mut object = witness_json(&attempt.witness);
    object["rounding"] = mode_name(attempt.rounding).into();
    if let Some(ideal) = &attempt.ideal {
        object["true_inputs"] = witness_json(ideal)["inputs"].take();
    }
    object
}
