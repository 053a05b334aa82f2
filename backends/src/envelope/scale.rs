//! The full scale of values that pass through zero, from inputs that are really tried.
//!
//! Coming near zero does not count: √(x + 1) − √x does, for large x, and its loss of precision there is real.

use fprec_invariants::envelope::Analysis;
use fprec_model::envelope::{Arithmetic, Parameters, RoundingError};
use fprec_model::graph::{Form, Graph, NodeId};
use fprec_model::system::{Action, PropertyId, System, Unrolling};
use fprec_model::{Op, Table, Type};
use fprec_numerics::{Format, Interval, Rational};

use crate::Space;

const MOST_STEPS: usize = 64;
const MOST_NODES: usize = 20_000;
/// Node evaluations for the samples, and as many again for the descents.
const EFFORT: usize = 100_000;
const MOVES_PER_DESCENT: usize = 200;

/// For each property that `wanted` picks, the largest ideal magnitude seen, if the value was seen to reach zero or to
/// change sign; otherwise 0. It depends on no δ, depth or seed, so that every command states the same property.
pub fn full_scales(
    system: &System,
    parameters: &Parameters,
    wanted: impl Fn(PropertyId) -> bool,
    go_on: impl Fn() -> bool,
) -> Table<PropertyId, f64> {
    let mut scales = Table::from(vec![0.0; system.properties.len()]);
    if !system.properties.ids().any(&wanted) || !go_on() {
        return scales;
    }
    let unrolling = first_steps(system);
    let graph = &unrolling.graph;
    let events = unrolling.steps.iter().flat_map(|step| &step.block.events);
    let watches = events.filter_map(|event| match event.action {
        Action::Watch(property, value) if wanted(property) => Some(Watch { property, guard: event.guard, value }),
        _ => None,
    });
    let watches: Vec<_> = watches.collect();
    let mut trials = Trials {
        graph,
        analysis: Analysis::new(&Parameters { arithmetic: without_rounding(), ..parameters.clone() }),
        space: Space::new(graph, graph.reads.ids()),
        random: fastrand::Rng::with_seed(0),
        of_node: vec![Seen::default(); graph.nodes().len()].into(),
        of_property: vec![Seen::default(); scales.len()].into(),
    };
    if !trials.analysis.extend(graph, &go_on) {
        return scales;
    }

    let slice = graph.cone(watches.iter().flat_map(|watch| [watch.guard, watch.value]));
    for sample in (0..(EFFORT / slice.len().max(1)).clamp(6, 96)).take_while(|_| go_on()) {
        let positions = trials.space.start(sample, &mut trials.random);
        trials.run(&positions, &slice, &watches);
    }
    let inputs = inputs_of_nodes(graph);
    let mut effort = EFFORT;
    for watch in watches.iter().rev() {
        let is_unconditional = !trials.of_node[watch.guard].not_positive;
        if is_unconditional && trials.touches_zero(&inputs, watch.value, 8) {
            trials.of_property[watch.property].add(Interval::ZERO);
        } else if !trials.of_property[watch.property].spans_zero() && effort > 0 && go_on() {
            effort = effort.saturating_sub(trials.descend(watch, effort));
        }
    }
    for (id, seen) in trials.of_property.iter().filter(|(_, seen)| seen.spans_zero()) {
        scales[id] = seen.largest;
    }
    scales
}

fn first_steps(system: &System) -> Unrolling {
    let mut unrolling = Unrolling::new(system);
    let has_room = |it: &Unrolling| it.depth() < 2 || (it.depth() <= MOST_STEPS && it.graph.nodes().len() < MOST_NODES);
    while !unrolling.is_complete() && has_room(&unrolling) {
        unrolling.deepen(system);
    }
    unrolling
}

fn without_rounding() -> Arithmetic {
    let mut arithmetic = Arithmetic::own(false);
    for format in Format::ALL {
        *arithmetic.error_mut(format) = RoundingError { delta: Rational::ZERO, epsilon: Rational::ZERO };
    }
    arithmetic
}

/// The inputs that each node depends on, as bits. Inputs that share a bit only look less independent than they are.
fn inputs_of_nodes(graph: &Graph) -> Table<NodeId, u128> {
    let mut inputs = Table::<NodeId, u128>::default();
    for node in graph.nodes().values() {
        let own = if let Form::Read(read) = node.form { 1 << (read.0 % 128) } else { 0 };
        inputs.push(node.operands().iter().fold(own, |all, &operand| all | inputs[operand]));
    }
    inputs
}

#[derive(Clone, Copy)]
struct Watch {
    property: PropertyId,
    guard: NodeId,
    value: NodeId,
}

struct Trials<'a> {
    graph: &'a Graph,
    analysis: Analysis,
    space: Space,
    random: fastrand::Rng,
    of_node: Table<NodeId, Seen>,
    of_property: Table<PropertyId, Seen>,
}

impl Trials<'_> {
    fn run(&mut self, positions: &[i128], slice: &[NodeId], watches: &[Watch]) {
        for (read, value) in self.space.point(positions) {
            self.analysis.fix(self.graph, read, value);
        }
        self.analysis.evaluate(self.graph, slice);
        for &node in slice.iter().filter(|&&node| !self.analysis.bounds(node).is_special()) {
            self.of_node[node].add(self.analysis.bounds(node).center);
        }
        for watch in watches {
            if let Some(ideal) = self.ideal(watch) {
                self.of_property[watch.property].add(ideal);
            }
        }
    }

    /// On the latest run, if it got there.
    fn ideal(&self, watch: &Watch) -> Option<Interval> {
        let value = self.analysis.bounds(watch.value);
        (self.analysis.bounds(watch.guard).range == Interval::ONE && !value.is_special()).then_some(value.center)
    }

    /// Moves toward a change of sign that the samples missed. Gives the effort spent.
    fn descend(&mut self, watch: &Watch, effort: usize) -> usize {
        let slice = self.graph.cone([watch.guard, watch.value]);
        let cost = slice.len() + self.space.axes.len();
        let moves = if self.space.axes.is_empty() { 0 } else { MOVES_PER_DESCENT.min(effort / cost) };
        let (mut best, mut least) = (self.space.start(3, &mut self.random), f64::INFINITY);
        for _ in 0..moves {
            if self.of_property[watch.property].spans_zero() {
                break;
            }
            let (mut moved, index) = (best.clone(), self.random.usize(0..best.len()));
            moved[index] = self.space.axes[index].pick(&mut self.random);
            self.run(&moved, &slice, &[*watch]);
            if let Some(size) = self.ideal(watch).map(Interval::magnitude).filter(|&size| size <= least) {
                (best, least) = (moved, size);
            }
        }
        moves * cost + self.graph.nodes().len() / 8
    }

    /// No sample lands on the root of |x − 0.3| or of (x − 0.3)² + (y − 0.1)², but their structure shows it.
    fn touches_zero(&self, inputs: &Table<NodeId, u128>, node: NodeId, depth: u32) -> bool {
        let (op, operands) = (self.graph[node].op(), self.graph[node].operands());
        if op != Some(Op::Select) && matches!(self.graph[node].ty, Type::Float(_)) && self.of_node[node].spans_zero() {
            return true;
        }
        let touches = |index: usize| depth > 0 && self.touches_zero(inputs, operands[index], depth - 1);
        match op {
            Some(Op::Abs | Op::Neg | Op::Sqrt | Op::Div | Op::Convert) => touches(0),
            Some(Op::Mul) => touches(0) || touches(1),
            Some(Op::Add | Op::Sub) => inputs[operands[0]] & inputs[operands[1]] == 0 && touches(0) && touches(1),
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Seen {
    not_positive: bool,
    not_negative: bool,
    largest: f64,
}

impl Seen {
    /// `ideal` encloses the value, so its least magnitude is never too large.
    fn add(&mut self, ideal: Interval) {
        if !ideal.is_empty() {
            self.not_positive |= ideal.hi <= 0.0;
            self.not_negative |= ideal.lo >= 0.0;
            self.largest = self.largest.max(ideal.mignitude());
        }
    }

    fn spans_zero(self) -> bool {
        self.not_positive && self.not_negative
    }
}
