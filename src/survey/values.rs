//! The range and the error of each value that the source assigns, from the invariants of the rounding model.

use std::collections::BTreeMap;

use fprec_invariants::envelope::Bounds;
use fprec_model::program::Role;
use fprec_model::system::Action;
use fprec_model::{Span, Type};
use fprec_numerics::Interval;

use crate::model::Concern;
use crate::{Effort, Kind, Kinds, Machine, Model, ModelOptions, Program, names};

/// It holds on every run, in every rounding mode. It comes from invariants alone, so `bound` is tighter.
#[derive(Clone, Debug)]
pub struct ValueRange {
    pub span: Span,
    pub name: String,
    pub range: Interval,
    /// The distance from the ideal value.
    pub error: f64,
    /// It may be NaN or infinite.
    pub is_special: bool,
}

impl ValueRange {
    fn new(span: Span, name: &str, bounds: &Bounds) -> Self {
        // The envelope holds the machine value and the ideal one, so its width bounds their distance.
        let error = if bounds.exact { 0.0 } else { bounds.offset.width().min(bounds.range.width()) };
        Self { span, name: name.into(), range: bounds.range, error, is_special: bounds.is_special() }
    }
}

pub fn find(program: &Program, machine: Machine, effort: &Effort) -> Vec<ValueRange> {
    // A tolerance spares the search for full scales.
    let (checks, tolerance) = (Kinds::of(&[Kind::Precision]), Some(Default::default()));
    let options = ModelOptions { checks, tolerance, machine, ..ModelOptions::default() };
    let Ok(model) = Model::new(program, &options, effort) else { return unbounded(program) };
    let concerns = model.concerns(effort);
    let is_whole = concerns.iter().all(|(concern, &settled)| settled || matches!(concern, Concern::Property(_)));
    let (system, Some(mut facts)) = (&model.system, model.facts.filter(|_| is_whole)) else {
        return unbounded(program);
    };
    let events = system.locations.iter().flat_map(|(id, it)| it.block.events.iter().map(move |event| (id, event)));
    let values = events.filter_map(|(location, event)| {
        let Action::Observe { role: Role::Assigned | Role::Returned, name, value } = event.action else { return None };
        matches!(system.graph[value].ty, Type::Float(_)).then_some(())?;
        let bounds = match effort.has_time() {
            _ if !facts.reachable[location] => return None,
            true => facts.analysis.bounds_under(&system.graph, event.guard, value)?,
            false => Bounds::ANY,
        };
        Some(ValueRange::new(event.span, &system.names[name], &bounds))
    });
    hulls(values.collect())
}

/// For an entry of which nothing is known. Leaving its values out would let another entry's ranges pass for all runs.
pub fn unbounded(program: &Program) -> Vec<ValueRange> {
    let floats = names::observed(program).filter(|it| it.role != Role::Output && matches!(it.ty, Type::Float(_)));
    floats.map(|it| ValueRange::new(it.span, it.name, &Bounds::ANY)).collect()
}

/// One for each place and name.
pub fn hulls(values: Vec<ValueRange>) -> Vec<ValueRange> {
    let mut hulls = BTreeMap::<_, ValueRange>::new();
    for value in values {
        let hull = hulls.entry((value.span, value.name.clone())).or_insert_with(|| value.clone());
        (hull.range, hull.error) = (hull.range.join(value.range), hull.error.max(value.error));
        hull.is_special |= value.is_special;
    }
    hulls.into_values().collect()
}
