//! A sweep for other programs: JSON and CSV.

use fprec_numerics::Rational;
use serde_json::{Map, Value as Json, json};

use super::{approximate, log2};
use crate::model::number_text;
use crate::report::{findings, number};
use crate::sweep::{Cell, Column, Need, Setting, Sweep, WitnessIs};
use crate::{Report, Stats};

pub fn json(sweep: &Sweep, with_stats: bool) -> String {
    // The findings are those of the first setting that has the sweep's verdict.
    let decisive = sweep.columns.iter().find(|column| column.verdict() == sweep.verdict());
    let stats = if with_stats { sweep.stats.clone() } else { Stats::default() };
    let mut object = match decisive.and_then(|column| column.own.clone()) {
        Some(report) => findings::json(&Report { stats, ..report }, with_stats),
        None => json!({ "schema": 1, "verdict": sweep.verdict(), "findings": [], "gaps": [], "assumptions": [] }),
    };
    let cells = each_cell(sweep).map(|(setting, delta, cell)| {
        let fields = json!({
            "log2_delta": log2(delta),
            "verdict": cell.verdict,
            "filled": cell.filled,
            "depth": cell.depth,
            "depth_is_upper_bound": cell.depth_is_bound,
            "seconds": cell.time.as_secs_f64(),
        });
        let mut object = in_setting(setting, fields);
        for (key, text) in [("witness_is", cell.witness_is.map(WitnessIs::name)), ("reason", cell.reason.as_deref())] {
            text.into_iter().for_each(|text| object[key] = text.into());
        }
        object
    });
    let answers = sweep.columns.iter().map(|column| {
        let outputs: Json = column.outputs.iter().map(|output| need(output, column)).collect();
        let fields =
            json!({ "verdict": column.verdict(), "overall": need(&column.overall, column), "outputs": outputs });
        in_setting(&column.setting, fields)
    });
    object["cells"] = cells.collect();
    object["answers"] = answers.collect();
    object["notes"] = json!(sweep.notes);
    format!("{object:#}\n")
}

fn each_cell(sweep: &Sweep) -> impl Iterator<Item = (&Setting, &Rational, &Cell)> {
    let columns = sweep.columns.iter();
    columns.flat_map(|it| sweep.deltas.iter().zip(&it.cells).map(|(delta, cell)| (&it.setting, delta, cell)))
}

fn in_setting(setting: &Setting, mut object: Json) -> Json {
    let value = |text: &String| text.parse().map_or_else(|_| text.as_str().into(), Json::Number);
    object["params"] =
        setting.macros.iter().map(|(name, text)| (name.clone(), value(text))).collect::<Map<_, _>>().into();
    object["threshold"] = number(approximate(&setting.threshold));
    if let Some(epsilon) = epsilon(setting) {
        object["epsilon"] = epsilon.into();
    }
    object
}

fn epsilon(setting: &Setting) -> Option<String> {
    let (format, value) = setting.epsilon.as_ref()?;
    Some(format.map(|it| format!("{it}=")).unwrap_or_default() + &number_text(value))
}

fn need(need: &Need, column: &Column) -> Json {
    let operations = need
        .contributions
        .iter()
        .map(|it| findings::placed(it.span, &column.sources, json!({ "operation": it.operation, "share": it.share })));
    json!({
        "name": need.name,
        "stable_log2_delta": need.stable_at.as_ref().map(log2),
        "unstable_log2_delta": need.unstable_at.as_ref().map(log2),
        "bits": need.bits(),
        "formats": need.fits.iter().map(|fit| (fit.name.into(), json!(fit.verdict))).collect::<Map<_, _>>(),
        "operations": operations.collect::<Json>(),
        "relative_widths": need.widths.iter().copied().map(number).collect::<Json>(),
    })
}

/// A line for each cell.
pub fn csv(sweep: &Sweep) -> String {
    const FIELDS: &str =
        "epsilon threshold log2_delta verdict witness_is filled depth depth_is_upper_bound seconds reason";
    let macros = sweep.columns.iter().take(1).flat_map(|column| &column.setting.macros);
    let head = macros.map(|(name, _)| name.clone()).chain(FIELDS.split(' ').map(String::from)).collect();
    let lines = each_cell(sweep).map(|(setting, delta, cell)| {
        let fields = [
            epsilon(setting).unwrap_or_default(),
            approximate(&setting.threshold).to_string(),
            log2(delta).to_string(),
            cell.verdict.to_string(),
            cell.witness_is.map_or("", WitnessIs::name).into(),
            cell.filled.to_string(),
            cell.depth.map(|depth| depth.to_string()).unwrap_or_default(),
            cell.depth_is_bound.to_string(),
            format!("{:.6}", cell.time.as_secs_f64()),
            cell.reason.clone().unwrap_or_default(),
        ];
        setting.macros.iter().map(|(_, value)| value.clone()).chain(fields).collect::<Vec<_>>()
    });
    let mut writer = csv::Writer::from_writer(Vec::new());
    for line in [head].into_iter().chain(lines) {
        writer.write_record(line.into_iter().map(inert)).expect("lines have one length, and memory takes them");
    }
    String::from_utf8(writer.into_inner().expect("memory takes them")).expect("the fields are text")
}

/// A spreadsheet takes a field for a formula by its first character, unless an apostrophe comes before it.
fn inert(field: String) -> String {
    let is_formula = field.starts_with(['=', '+', '-', '@', '\t', '\r']) && !field.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{field}") } else { field }
}
