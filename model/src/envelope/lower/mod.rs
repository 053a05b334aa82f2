//! From a graph to its monitors. Only what a goal asks for is lowered, which slices the model.

mod blend;
mod compare;
mod ends;
mod float;
mod goal;
mod integer;
mod library;
mod round;
mod symbols;

use fprec_numerics::{Format, Interval, Rational};
use rustc_hash::FxHashMap;

pub use self::symbols::InputSymbols;
use self::symbols::StateSymbols;
use super::{Fact, Facts, Label, Level, Parameters};
use crate::graph::{Form, Graph, NodeId};
use crate::system::{Action, Event, NameId};
use crate::terms::{Status, TermId, Terms};
use crate::{Id, Kind, Op, Table, Type, Value};

/// The envelope of one value.
///
/// A Boolean's `lo` is true when it must hold, and its `hi` when it may. A float's ends are finite whatever its statuses
/// say: an infinite end stands at the format's largest value. The status NaN means that the value may be NaN or any
/// number, unless `lo` is above `hi`: then it is surely NaN. Other types' statuses are Number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Monitor {
    pub lo: TermId,
    pub hi: TermId,
    pub lo_status: TermId,
    pub hi_status: TermId,
}

const SUFFIXES: [&str; 4] = [".lo", ".hi", ".lo_status", ".hi_status"];

impl Monitor {
    pub fn terms(self) -> [TermId; 4] {
        [self.lo, self.hi, self.lo_status, self.hi_status]
    }
}

/// The monitors of one graph, which may keep growing.
#[derive(Clone, Debug)]
pub struct Lowering {
    pub terms: Terms,
    pub labels: Vec<Label>,
    pub inputs: Vec<InputSymbols>,
    /// See [`super::Transitions::cutoffs`].
    pub(super) cutoffs: FxHashMap<TermId, f64>,
    parameters: Parameters,
    monitors: Vec<Option<Monitor>>,
    /// When an operation may commit a fault; missing where it cannot.
    faults: FxHashMap<(NodeId, Kind), TermId>,
    /// State variables whose updates are still to be lowered.
    state: Vec<StateSymbols>,
    largest: [Option<TermId>; Format::ALL.len()],
    roundings: FxHashMap<(Format, u32), round::Constants>,
    number: TermId,
}

/// One node being lowered, with what the level of simplification lets it know.
#[derive(Clone, Copy)]
struct Site<'a> {
    graph: &'a Graph,
    facts: &'a dyn Facts,
    level: Level,
    node: NodeId,
}

impl Site<'_> {
    fn ty(&self) -> Type {
        self.graph[self.node].ty
    }

    fn at(&self, node: NodeId) -> Self {
        Self { node, ..*self }
    }

    fn operand(&self, index: usize) -> Self {
        self.at(self.graph[self.node].operands()[index])
    }

    fn fact(&self) -> Fact {
        self.facts.fact(self.node)
    }

    fn may_be_special(&self) -> bool {
        let needed = if let Type::Int(_) = self.ty() { Level::Updates } else { Level::Status };
        self.level < needed || self.fact().special
    }

    fn range(&self) -> Interval {
        if self.level < Level::Updates || self.fact().special { Interval::ALL } else { self.fact().range }
    }

    fn integer(&self) -> Option<i128> {
        self.graph.as_int(self.node)
    }
}

impl Lowering {
    pub fn new(parameters: &Parameters) -> Self {
        let mut terms = Terms::default();
        let number = terms.status(Status::Number);
        Self {
            terms,
            labels: Vec::new(),
            inputs: Vec::new(),
            cutoffs: FxHashMap::default(),
            parameters: parameters.clone(),
            monitors: Vec::new(),
            faults: FxHashMap::default(),
            state: Vec::new(),
            largest: Default::default(),
            roundings: FxHashMap::default(),
            number,
        }
    }

    /// The monitor of `node`, if something has needed it.
    pub fn lowered(&self, node: NodeId) -> Option<Monitor> {
        self.monitors.get(node.index()).copied().flatten()
    }

    pub fn monitor(&mut self, graph: &Graph, facts: &dyn Facts, node: NodeId) -> Monitor {
        self.lower_while(graph, facts, node, || true);
        self.of(node)
    }

    /// Lowers `node` and all that it needs. False if `go_on` stopped it first.
    pub fn lower_while(&mut self, graph: &Graph, facts: &dyn Facts, node: NodeId, go_on: impl Fn() -> bool) -> bool {
        self.monitors.resize(graph.nodes().len(), None);
        let mut pending = vec![node];
        while let Some(&node) = pending.last() {
            if self.monitors[node.index()].is_none() {
                let site = Site { graph, facts, level: self.parameters.level, node };
                let waiting = pending.len();
                let needed = needed_by(site).iter().rev();
                pending.extend(needed.filter(|operand| self.monitors[operand.index()].is_none()));
                if pending.len() > waiting {
                    continue;
                }
                if !go_on() {
                    return false;
                }
                self.monitors[node.index()] = Some(self.lower(site));
            }
            pending.pop();
        }
        true
    }

    /// Gives the source's names to the monitors of the values that `events` observe.
    pub fn label_events<'a>(&mut self, names: &Table<NameId, String>, events: impl IntoIterator<Item = &'a Event>) {
        for event in events {
            let Action::Observe { name, value, .. } = event.action else { continue };
            let Some(monitor) = self.lowered(value) else { continue };
            for (index, term) in monitor.terms().into_iter().enumerate() {
                let suffix = if index < 2 && monitor.lo == monitor.hi { "" } else { SUFFIXES[index] };
                if !self.terms[term].operands().is_empty() && (index != 1 || !suffix.is_empty()) {
                    self.labels.push(Label { term, name: format!("{}{suffix}", names[name]), span: Some(event.span) });
                }
            }
        }
    }

    fn lower(&mut self, site: Site) -> Monitor {
        if let Some(truth) = known_truth(site) {
            return self.exactly(Terms::truth(truth));
        }
        if let Some(arm) = known_arm(site) {
            return self.of(*arm);
        }
        match site.graph[site.node].form {
            Form::Constant(_) => self.constant(site),
            Form::Read(read) => self.input(site, read),
            Form::Variable(variable) => self.state_variable(site, variable),
            Form::Lookup(table) => self.lookup(site, &site.graph[table]),
            Form::Raises(kind) => {
                let may = self.fault(site.operand(0), kind);
                self.between(Terms::FALSE, may)
            }
            Form::Apply(Op::Select, _) => self.select(site),
            Form::Apply(op, _) => match site.ty() {
                Type::Bool => self.boolean(site, op),
                Type::Int(ty) => self.integer(site, op, ty),
                _ => self.float(site, op),
            },
        }
    }

    fn constant(&mut self, site: Site) -> Monitor {
        let literal = site.graph.literal(site.node).expect("the node is a constant");
        match literal.value {
            Value::Bool(truth) => self.exactly(Terms::truth(truth)),
            Value::Int(value) => {
                let value = self.terms.int(value);
                self.exactly(value)
            }
            Value::Float(value) => self.float_literal(site, literal, value),
        }
    }

    fn of(&self, node: NodeId) -> Monitor {
        self.monitors[node.index()].expect("operands are lowered first")
    }

    fn operand(&self, site: Site, index: usize) -> Monitor {
        self.of(site.operand(index).node)
    }

    fn between(&self, lo: TermId, hi: TermId) -> Monitor {
        Monitor { lo, hi, lo_status: self.number, hi_status: self.number }
    }

    fn exactly(&self, term: TermId) -> Monitor {
        self.between(term, term)
    }

    fn note_fault(&mut self, site: Site, kind: Kind, may: TermId) {
        if may != Terms::FALSE {
            self.faults.insert((site.node, kind), may);
        }
    }

    fn fault(&mut self, operation: Site, kind: Kind) -> TermId {
        if kind == Kind::Underflow {
            return self.underflows(operation);
        }
        self.faults.get(&(operation.node, kind)).copied().unwrap_or(Terms::FALSE)
    }

    fn named_constant(&mut self, name: String, value: Rational) -> TermId {
        let term = self.terms.number(value);
        self.labels.push(Label { term, name, span: None });
        term
    }
}

fn known_truth(site: Site) -> Option<bool> {
    let range = site.range();
    (site.ty() == Type::Bool && range.is_point()).then_some(range.lo != 0.0)
}

fn known_arm<'a>(site: Site<'a>) -> Option<&'a NodeId> {
    let node = &site.graph[site.node];
    let truth = (node.op() == Some(Op::Select)).then(|| known_truth(site.operand(0)))??;
    Some(&node.operands()[if truth { 1 } else { 2 }])
}

fn needed_by<'a>(site: Site<'a>) -> &'a [NodeId] {
    match known_arm(site) {
        _ if known_truth(site).is_some() => &[],
        Some(arm) => std::slice::from_ref(arm),
        None => site.graph[site.node].operands(),
    }
}
