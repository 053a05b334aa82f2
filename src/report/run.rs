//! A [`Trace`] as text or JSON.

use fprec_model::interpreter::{Fault, Parting, Site, Stop};
use fprec_model::{Op, Value};
use fprec_numerics::Real;
use serde_json::{Value as Json, json};

use super::findings::placed;
use super::table::table;
use super::{Level, counted, location, number, printable, snippet};
use crate::{Line, Measured, Place, Read, Trace};

const HEADINGS: [&str; 6] = ["name", "machine", "ideal", "error", "relative", "ulps"];
/// How many inputs, faults and partings the text spells out.
const MAX_LISTED: usize = 20;

pub fn text(trace: &Trace) -> String {
    let mut sections = vec![inputs(trace), lines(trace)];
    if trace.omitted > 0 {
        sections.push(summaries(trace));
    }
    if !trace.outputs.is_empty() {
        let rows = trace.outputs.iter().map(cells);
        sections.push(format!("Outputs:\n{}", table(&[headings(&[])].into_iter().chain(rows).collect::<Vec<_>>())));
    }
    sections.extend(trace.partings.iter().take(MAX_LISTED).map(|(parting, count)| {
        let title = format!("the machine and the ideal run part here{}", times(*count, parting.step));
        at(trace, Level::WARNING, &title, &parting.site, &outcomes(parting))
    }));
    sections.extend(
        trace
            .ideal_stop
            .iter()
            .map(|(stop, site)| at(trace, Level::NOTE, "the ideal run ends here", site, &stop.to_string())),
    );
    sections.extend(trace.faults.iter().take(MAX_LISTED).map(|fault| {
        at(
            trace,
            Level::ERROR,
            &format!("{}{}", fault.kind, times(fault.count, fault.step)),
            &fault.site,
            &fault.message,
        )
    }));
    sections.push(ending(trace));
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

fn inputs(trace: &Trace) -> String {
    let list = |title: &str, given: bool| {
        let reads: Vec<_> = trace.inputs.iter().filter(|read| read.given == given).collect();
        let assigned = |read: &&Read| {
            format!("{} = {}", read.name, read.values.iter().map(Value::to_string).collect::<Vec<_>>().join(" then "))
        };
        let listed = printable(&reads.iter().take(MAX_LISTED).map(assigned).collect::<Vec<_>>().join(", "));
        match reads.len() {
            0 => String::new(),
            1..=MAX_LISTED => format!("{title}: {listed}\n"),
            count => format!("{title}: {listed} and {} more\n", count - MAX_LISTED),
        }
    };
    list("Inputs", true) + &list("Inputs left out", false)
}

fn lines(trace: &Trace) -> String {
    if trace.lines.is_empty() {
        return String::new();
    }
    let stepped = trace.lines.iter().any(|line| origin(line).1 > 0);
    let mut rows = vec![headings(if stepped { &["step", "place"] } else { &["place"] })];
    for line in &trace.lines {
        let (site, step) = origin(line);
        let mut row = Vec::from_iter(stepped.then(|| (step + 1).to_string()));
        row.push(location(site.span, &trace.program.sources));
        match line {
            Line::Value(measured) => row.extend(cells(measured)),
            Line::Parting(parting) => row.push(format!("<> {}", outcomes(parting))),
            Line::Fault(fault) => row.push(format!("!! {}: {}", fault.kind, fault.message)),
        }
        rows.push(row);
    }
    table(&rows)
}

fn origin<'a>(line: &'a Line) -> (&'a Site, u64) {
    match line {
        Line::Value(measured) => (&measured.row.site, measured.row.step),
        Line::Parting(Parting { site, step, .. }) | Line::Fault(Fault { site, step, .. }) => (site, *step),
    }
}

fn summaries(trace: &Trace) -> String {
    let mut rows = vec![headings(&["times", "step", "place"])];
    for summary in &trace.summaries {
        let row = &summary.worst.row;
        let start =
            [summary.count.to_string(), (row.step + 1).to_string(), location(row.site.span, &trace.program.sources)];
        rows.push(start.into_iter().chain(cells(&summary.worst)).collect());
    }
    let omitted = counted(trace.omitted, "more assignment");
    format!("{omitted} (--rows shows them). The largest known error of each:\n{}", table(&rows))
}

fn headings(first: &[&str]) -> Vec<String> {
    first.iter().chain(&HEADINGS).map(|&heading| heading.into()).collect()
}

fn cells(measured: &Measured) -> Vec<String> {
    let row = &measured.row;
    let mut cells = vec![row.name.into(), row.machine.to_string(), ideal(measured).unwrap_or("not reached".into())];
    if let Some(error) = &measured.error {
        cells.extend(
            [Some(&error.absolute), Some(&error.relative), error.ulps.as_ref()]
                .map(|size| size.map(brief).unwrap_or_default()),
        );
        cells.extend(row.restarted.then(|| "(since its bits were used)".into()));
    }
    cells
}

fn brief(size: &Real) -> String {
    size.decimal(3)
}

/// With three more digits than the machine's format needs, to show where the two differ.
fn ideal(measured: &Measured) -> Option<String> {
    let bits = measured.row.machine.float().map_or(128, |value| value.format().precision());
    measured.row.ideal.as_ref().map(|ideal| ideal.decimal(bits as usize * 3 / 10 + 5))
}

fn outcomes(parting: &Parting) -> String {
    match (parting.op, parting.machine, parting.ideal) {
        (Op::Convert, machine, ideal) => format!("the cast gives {machine} on the machine and {ideal} ideally"),
        // The source may have the negation of the test that ran, so its truth values would mislead.
        _ => "the test comes out the other way ideally".into(),
    }
}

fn times(count: u64, first_step: u64) -> String {
    match (count, first_step) {
        (1, 0) => String::new(),
        (1, _) => format!(" (in step {})", first_step + 1),
        (_, 0) => format!(" ({count} times)"),
        _ => format!(" ({count} times, from step {})", first_step + 1),
    }
}

fn at(trace: &Trace, level: Level, title: &str, site: &Site, label: &str) -> String {
    let sources = &trace.program.sources;
    let calls =
        site.calls.iter().rev().take(MAX_LISTED).map(|&call| format!("called from {}", location(call, sources)));
    snippet(level, title, Some(&Place::of(site.span, sources)), label, &calls.collect::<Vec<_>>())
}

fn ending(trace: &Trace) -> String {
    let faults = if trace.faults.is_empty() { "no faults".into() } else { counted(trace.faults.len() as u64, "fault") };
    let place = location(trace.stopped_at.span, &trace.program.sources);
    let sentence = match &trace.stop {
        Stop::Finished => format!("The run finished with {faults}."),
        Stop::Fault | Stop::BadAccess(_) => format!("The run ended at {place}, with {faults}."),
        stop => format!("The run was cut short at {place}, with {faults} so far: {stop}."),
    };
    printable(&sentence) + "\n"
}

pub fn json(trace: &Trace) -> String {
    let inputs = trace.inputs.iter().map(|read| {
        let values: Vec<_> = read.values.iter().map(|value| value.exact()).collect();
        json!({ "name": read.name, "values": values, "reads": read.count, "given": read.given })
    });
    let rows = trace
        .lines
        .iter()
        .filter_map(|line| if let Line::Value(measured) = line { Some(value(trace, measured)) } else { None });
    let worst =
        trace.summaries.iter().map(|summary| joined(value(trace, &summary.worst), json!({ "count": summary.count })));
    let findings = trace.faults.iter().map(|Fault { kind, site, message, step, count }| {
        let fault =
            json!({ "kind": kind.name(), "status": "violated", "message": message, "step": step + 1, "count": count });
        joined(place(trace, site), fault)
    });
    let partings = trace.partings.iter().map(|(parting, count)| {
        joined(
            place(trace, &parting.site),
            json!({ "message": outcomes(parting), "step": parting.step + 1, "count": count }),
        )
    });
    let stop = |stop: &Stop, site| joined(place(trace, site), json!({ "reason": stop.to_string() }));
    let report = json!({
        "schema": 1,
        "verdict": trace.verdict(),
        "inputs": Json::from_iter(inputs),
        "trace": Json::from_iter(rows),
        "omitted": trace.omitted,
        "worst": Json::from_iter(worst),
        "outputs": Json::from_iter(trace.outputs.iter().map(|output| value(trace, output))),
        "findings": Json::from_iter(findings),
        "partings": Json::from_iter(partings),
        "stop": stop(&trace.stop, &trace.stopped_at),
        "ideal_stop": trace.ideal_stop.as_ref().map(|(why, site)| stop(why, site)),
    });
    format!("{report:#}\n")
}

fn value(trace: &Trace, measured: &Measured) -> Json {
    let (row, error) = (&measured.row, measured.error.as_ref());
    let size = |size: Option<&Real>| size.map(|size| number(size.to_f64()));
    let fields = json!({
        "name": row.name,
        "step": row.step + 1,
        "value": row.machine.exact(),
        "decimal": row.machine.to_string(),
        "ideal": ideal(measured),
        "abs_error": size(error.map(|error| &error.absolute)),
        "rel_error": size(error.map(|error| &error.relative)),
        "ulp_error": size(error.and_then(|error| error.ulps.as_ref())),
        "restarted": row.restarted,
    });
    joined(place(trace, &row.site), fields)
}

fn place(trace: &Trace, site: &Site) -> Json {
    placed(site.span, &trace.program.sources, json!({ "function": trace.program.functions[site.function].name }))
}

/// The members of two objects.
fn joined(mut object: Json, more: Json) -> Json {
    if let (Some(object), Json::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}
