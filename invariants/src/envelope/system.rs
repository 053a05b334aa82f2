//! Invariants of a whole transition system.

use fprec_model::envelope::Parameters;
use fprec_model::graph::{NodeId, VariableId};
use fprec_model::system::{Edge, LocationId, System, Variable};
use fprec_model::{Table, Type};
use fprec_numerics::Interval;

use super::bounds::Bounds;
use super::{Analysis, integer};
use crate::{Invariant, Transformer};

/// Bounds that hold at every step, for every node of a system's graph.
#[derive(Clone, Debug)]
pub struct SystemFacts {
    pub analysis: Analysis,
    pub reachable: Table<LocationId, bool>,
}

struct Blocks {
    analysis: Analysis,
    /// For each location, the nodes that its edges depend on.
    slices: Table<LocationId, Vec<NodeId>>,
}

impl SystemFacts {
    /// `None` if `go_on` says to stop first.
    pub fn find(system: &System, parameters: &Parameters, go_on: impl Fn() -> bool) -> Option<Self> {
        let graph = &system.graph;
        let mut analysis = Analysis::new(parameters);
        analysis.extend(graph, &go_on).then_some(())?;
        let slices = system.locations.values().map(|location| {
            let onward = location.block.edges.iter().filter(|edge| edge.to.is_some());
            graph.cone(onward.flat_map(Edge::roots))
        });
        let mut blocks = Blocks { analysis, slices: slices.collect() };
        let invariant = Invariant::find(system, &mut blocks, go_on)?;
        let mut analysis = blocks.analysis;
        if !system.variables.is_empty() {
            analysis.set_variables(system, &invariant.variables);
            analysis.evaluate(graph, &graph.nodes().ids().collect::<Vec<_>>());
        }
        Some(Self { analysis, reachable: invariant.reachable })
    }
}

impl Analysis {
    /// Widening leaves the values of a type behind, so they are cut back to it here.
    fn set_variables(&mut self, system: &System, state: &Table<VariableId, Option<Bounds>>) {
        let within_type = |(id, variable): (VariableId, &Variable)| {
            let bounds = state[id]?;
            let whole = match variable.ty {
                Type::Bool => Interval::new(0.0, 1.0),
                Type::Int(ty) => integer::whole(ty),
                _ if bounds.infinite => Interval::ALL,
                ty => Interval::symmetric(self.floats.largest(ty).hi),
            };
            Some(Bounds { range: bounds.range.meet(whole), ..bounds }.tightened())
        };
        self.variables = system.variables.iter().map(within_type).collect();
    }
}

impl Transformer for Blocks {
    type Value = Bounds;

    fn successors(
        &mut self,
        system: &System,
        location: LocationId,
        state: &Table<VariableId, Option<Bounds>>,
    ) -> Vec<(LocationId, Vec<Bounds>)> {
        let (graph, slice) = (&system.graph, &self.slices[location]);
        self.analysis.set_variables(system, state);
        self.analysis.evaluate(graph, slice);
        let onward = system.locations[location].block.edges.iter().filter_map(|edge| {
            let to = edge.to?;
            self.analysis.supposing(|analysis| {
                analysis.assume_all(graph, edge.guard).then_some(())?;
                analysis.refresh_all(graph, slice);
                Some((to, edge.values.iter().map(|&value| analysis.bounds(value).copied()).collect()))
            })
        });
        onward.collect()
    }
}
