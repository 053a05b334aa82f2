//! The part of a graph that some values depend on, with what the machine leaves open made into steps of its own.

use std::ops::Index;
use std::sync::Arc;

use fprec_model::envelope::Extremum;
use fprec_model::graph::{Form, Graph, LookupId, NodeId, ReadId};
use fprec_model::program::Literal;
use fprec_model::{Id, Op, Table, Type, Value, ids};
use fprec_numerics::{Interval, Rational, Rounding};
use rustc_hash::{FxHashMap, FxHashSet};

use super::rounding::Rounder;
use super::{Arithmetic, Enclosure, Range};

ids!(Slot);

/// Steps in an order in which operands come first.
#[derive(Clone, Debug)]
pub struct Tape {
    pub steps: Table<Slot, Step>,
    pub constants: Arc<Vec<Constant>>,
    pub arithmetic: Arc<Arithmetic>,
    pub flush_to_zero: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub operation: Operation,
    pub ty: Type,
    /// Spare ones repeat the last.
    pub operands: [Slot; 3],
    /// Where it came from in the graph.
    pub node: NodeId,
    /// It depends on the bits of a float, which have no ideal value.
    pub uses_bits: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// An index into [`Tape::constants`].
    Constant(u32),
    Input(ReadId),
    /// A state variable or a fault. All that is known of it is what the analysis starts with.
    Given,
    Apply(Op, Rounding),
    /// A product that may or may not be rounded. Each sum has its own, as each may be fused or not.
    Fusable(Rounding),
    /// The operand, or zero if that is subnormal.
    Flush,
    /// A run of [`Tape::constants`], indexed by the operand.
    Lookup {
        first: u32,
        last: u32,
    },
    /// The first operand, a `Select`. While `Tape::is_extremum` holds, it is the `Min` or `Max` of its arms.
    Extremum(Op),
    /// The first operand, a test, cast or rounding of the second, with the machine's result in both runs. A cast or a
    /// rounding keeps its own ideal result where the second is off by 1 or more.
    Followed,
}

#[derive(Clone, Debug)]
pub struct Constant {
    pub literal: Literal,
    pub enclosure: Enclosure,
}

impl Step {
    #[inline]
    pub fn operands(&self) -> &[Slot] {
        let count = match self.operation {
            Operation::Constant(_) | Operation::Input(_) | Operation::Given => 0,
            Operation::Flush | Operation::Lookup { .. } => 1,
            Operation::Fusable(_) | Operation::Extremum(_) | Operation::Followed => 2,
            Operation::Apply(op, _) => op.arity(),
        };
        &self.operands[..count]
    }

    #[inline]
    pub fn op(&self) -> Option<Op> {
        match self.operation {
            Operation::Apply(op, _) => Some(op),
            Operation::Fusable(_) => Some(Op::Mul),
            _ => None,
        }
    }

    /// Whether its values are whole numbers, between which the runs can part.
    pub fn is_discrete(&self) -> bool {
        matches!(self.ty, Type::Bool | Type::Int(_)) || matches!(self.op(), Some(Op::Round(_)))
    }
}

impl Tape {
    /// The tape for `roots`, and their slots. In a graph that does not keep ideal values, a literal's is the one stored.
    pub fn new(graph: &Graph, roots: &[NodeId], arithmetic: Arc<Arithmetic>) -> (Self, Vec<Slot>) {
        let mut writer = Writer {
            graph,
            may_fuse: arithmetic.may_fuse,
            follows_jumps: arithmetic.follows_jumps,
            steps: Table::default(),
            constants: Vec::new(),
            slots: vec![Slot(0); graph.nodes().len()].into(),
            tables: FxHashMap::default(),
        };
        for node in graph.cone(roots.iter().copied().chain([Graph::TRUE])) {
            writer.slots[node] = writer.write(node);
        }
        let roots = roots.iter().map(|&root| writer.slots[root]).collect();
        let (steps, constants) = (writer.steps, Arc::new(writer.constants));
        (Self { steps, constants, arithmetic, flush_to_zero: graph.flush_to_zero }, roots)
    }

    /// The part that `roots` depend on, and the sorted slots that it had here. `None` if it is longer than `limit`.
    pub fn slice(&self, roots: &[Slot], limit: usize) -> Option<(Self, Vec<Slot>)> {
        let (mut seen, mut pending) = (FxHashSet::default(), roots.to_vec());
        while let Some(slot) = pending.pop() {
            if seen.insert(slot) {
                pending.extend(self[slot].operands());
            }
            if seen.len() > limit {
                return None;
            }
        }
        let mut kept = Vec::from_iter(seen);
        kept.sort_unstable();
        let moved = |slot: Slot| Slot::new(kept.binary_search(&slot).unwrap_or_default());
        let steps = kept.iter().map(|&slot| Step { operands: self[slot].operands.map(moved), ..self[slot] }).collect();
        let (constants, arithmetic) = (self.constants.clone(), self.arithmetic.clone());
        Some((Self { steps, constants, arithmetic, flush_to_zero: self.flush_to_zero }, kept))
    }

    /// Whether an [`Operation::Extremum`] is one in both runs: its limits are in order, its arms are finite, and it
    /// compares no NaN. The inner test of a two-sided clamp may have turned one into a finite arm.
    pub(crate) fn is_extremum(&self, step: &Step, known: &Table<Slot, Enclosure>) -> bool {
        let ([test, then, otherwise], ordered) = (self[step.operands[0]].operands, &known[step.operands[1]]);
        let comparison = if self[test].op() == Some(Op::Not) { self[test].operands[0] } else { test };
        ordered.machine.join(ordered.ideal) == Range::TRUE
            && known[then].is_finite()
            && known[otherwise].is_finite()
            && self[comparison].operands().iter().all(|&it| !known[it].machine.nan && !known[it].ideal.nan)
    }

    /// `None` unless the type is a float's.
    pub(super) fn rounder(&self, ty: Type, mode: Rounding) -> Option<Rounder> {
        let Type::Float(format) = ty else { return None };
        Some(Rounder { format, mode, flush_to_zero: self.flush_to_zero })
    }

    pub fn inputs(&self) -> impl Iterator<Item = (Slot, ReadId)> {
        self.steps.iter().filter_map(|(slot, step)| match step.operation {
            Operation::Input(read) => Some((slot, read)),
            _ => None,
        })
    }

    /// What is known before any analysis: the inputs' ranges.
    pub fn declared(&self, graph: &Graph) -> Table<Slot, Enclosure> {
        let enclosure = |step: &Step| match step.operation {
            Operation::Input(read) => graph.reads[read].range.map_or(Enclosure::of_type(step.ty), |(lo, hi)| {
                Enclosure::within(Interval::new(number(lo).lo, number(hi).hi))
            }),
            Operation::Given => Enclosure::of_type(step.ty),
            _ => Enclosure::ANY,
        };
        self.steps.values().map(enclosure).collect()
    }
}

impl Index<Slot> for Tape {
    type Output = Step;

    #[inline]
    fn index(&self, slot: Slot) -> &Step {
        &self.steps[slot]
    }
}

pub(super) fn number(value: Value) -> Interval {
    value.float().map_or_else(|| Interval::from_int(value.int().unwrap_or_default()), Interval::from)
}

impl Constant {
    /// The number as written, or `None` for an infinity or NaN.
    pub fn ideal(literal: &Literal) -> Option<Rational> {
        literal.ideal.clone().or_else(|| match literal.value {
            Value::Float(value) => value.to_rational(),
            other => other.int().map(Rational::from),
        })
    }
}

struct Writer<'a> {
    graph: &'a Graph,
    may_fuse: bool,
    follows_jumps: bool,
    steps: Table<Slot, Step>,
    constants: Vec<Constant>,
    slots: Table<NodeId, Slot>,
    tables: FxHashMap<LookupId, u32>,
}

impl Writer<'_> {
    fn write(&mut self, node: NodeId) -> Slot {
        let graph = self.graph;
        let mut operands = [Slot(0); 3];
        for (index, &operand) in graph[node].operands().iter().enumerate() {
            operands[index..].fill(self.slots[operand]);
        }
        let operation = match graph[node].form {
            Form::Constant(_) => Operation::Constant(self.store(&[node])),
            Form::Read(read) => Operation::Input(read),
            Form::Lookup(table) => {
                let first = self.tables.get(&table).copied().unwrap_or_else(|| self.store(&graph[table]));
                self.tables.insert(table, first);
                Operation::Lookup { first, last: first + graph[table].len() as u32 - 1 }
            }
            Form::Apply(op, rounding) => {
                operands = self.as_read(op, operands);
                Operation::Apply(op, rounding)
            }
            Form::Variable(_) | Form::Raises(_) => Operation::Given,
        };
        let mut step = Step { operation, ty: graph[node].ty, operands, node, uses_bits: false };
        step.uses_bits = (step.op() == Some(Op::Reinterpret) && step.is_discrete())
            || step.operands().iter().any(|&operand| self.steps[operand].uses_bits);
        let slot = self.steps.push(step);
        if self.follows_jumps {
            let decides =
                step.is_discrete() && step.operands().iter().any(|&it| matches!(self.steps[it].ty, Type::Float(_)));
            let followed = Step { operation: Operation::Followed, operands: [slot, operands[0], operands[0]], ..step };
            return if decides { self.steps.push(followed) } else { slot };
        }
        Extremum::of(graph, node).map_or(slot, |extremum| self.mark(extremum, slot))
    }

    fn store(&mut self, nodes: &[NodeId]) -> u32 {
        let first = self.constants.len() as u32;
        let literals = nodes.iter().map(|&node| self.graph.literal(node).expect("the node is a constant"));
        self.constants
            .extend(literals.map(|it| Constant { enclosure: Enclosure::of_literal(it), literal: it.clone() }));
        first
    }

    /// The operands as the machine may see them.
    fn as_read(&mut self, op: Op, operands: [Slot; 3]) -> [Slot; 3] {
        let copies = matches!(op, Op::Select | Op::Neg | Op::Abs | Op::CopySign | Op::Is(_) | Op::Reinterpret);
        let mut read = operands;
        for (index, &operand) in operands[..op.arity()].iter().enumerate() {
            let step = self.steps[operand];
            if !matches!(step.ty, Type::Float(_)) {
                continue;
            }
            let is_flushed = matches!(step.op(), Some(Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Sqrt | Op::Fma));
            let fused = (self.may_fuse && matches!(op, Op::Add | Op::Sub)).then(|| self.fused(operand)).flatten();
            let seen = match fused {
                Some(fused) => fused,
                None if !self.graph.flush_to_zero || copies || is_flushed => operand,
                None if index > 0 && operand == operands[0] => read[0],
                None => self.steps.push(Step { operation: Operation::Flush, operands: [operand; 3], ..step }),
            };
            read[index..].fill(seen);
        }
        read
    }

    fn fused(&mut self, slot: Slot) -> Option<Slot> {
        let step = self.steps[slot];
        let copy = match step.operation {
            Operation::Apply(Op::Mul, rounding) => Step { operation: Operation::Fusable(rounding), ..step },
            Operation::Apply(Op::Neg, _) => Step { operands: [self.fused(step.operands[0])?; 3], ..step },
            _ => return None,
        };
        Some(self.steps.push(copy))
    }

    fn mark(&mut self, extremum: Extremum, select: Slot) -> Slot {
        let step = self.steps[select];
        let ordered = extremum.ordered.map_or(self.slots[Graph::TRUE], |pair| {
            let [low, high] = pair.map(|node| self.slots[node]);
            let operation = Operation::Apply(Op::Le, Rounding::NearestEven);
            self.steps.push(Step { operation, ty: Type::Bool, operands: [low, high, high], ..step })
        });
        self.steps.push(Step {
            operation: Operation::Extremum(extremum.op),
            operands: [select, ordered, ordered],
            ..step
        })
    }
}
