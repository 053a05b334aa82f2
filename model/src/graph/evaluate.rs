//! A graph's value on the machine, at one point. Arithmetic on reals is exact.

use fprec_numerics::{Comparison, Format, Real, Rounding};
use rustc_hash::FxHashMap;

use super::{Form, Graph, NodeId, ReadId, VariableId};
use crate::{Kind, Op, Table, Type, Value};

impl Graph {
    /// Every node's value. A real stands in as the nearest double.
    pub fn evaluate(
        &self,
        reads: &Table<ReadId, Value>,
        variable: impl Fn(VariableId) -> Value,
    ) -> Table<NodeId, Value> {
        let mut point = Point { graph: self, values: Table::default(), reals: FxHashMap::default() };
        for (id, node) in self.nodes.iter() {
            let value = match node.form {
                Form::Constant(constant) => self.constants[constant].value,
                Form::Read(read) => reads[read],
                Form::Variable(id) => variable(id),
                Form::Apply(op, rounding) => point.exactly(id, op, rounding).unwrap_or_else(|| {
                    op.machine(node.ty, &point.operands(id)[..op.arity()], self.environment(rounding))
                }),
                Form::Lookup(table) => {
                    let Value::Int(index) = point.operands(id)[0] else { unreachable!("an index is an integer") };
                    point.values[self[table][index.clamp(0, self[table].len() as i128 - 1) as usize]]
                }
                Form::Raises(kind) => Value::Bool(point.raises(kind, node.operands[0])),
            };
            point.values.push(value);
        }
        point.values
    }
}

struct Point<'a> {
    graph: &'a Graph,
    values: Table<NodeId, Value>,
    /// The exact values of the reals that operations gave.
    reals: FxHashMap<NodeId, Real>,
}

impl Point<'_> {
    fn operands(&self, id: NodeId) -> [Value; 3] {
        self.graph[id].operands.map(|operand| self.values[operand])
    }

    fn raises(&self, kind: Kind, id: NodeId) -> bool {
        let node = self.graph[id];
        let Form::Apply(op, rounding) = node.form else { return false };
        op.raises(kind, node.ty, &self.operands(id)[..op.arity()], self.values[id], self.graph.environment(rounding))
    }

    fn number(&self, id: NodeId) -> Real {
        let written = self.graph.literal(id).filter(|it| it.ty == Type::Real).and_then(|it| it.ideal.as_ref());
        let exact = self.reals.get(&id).cloned().or(written.map(Real::from));
        exact.unwrap_or_else(|| self.values[id].real())
    }

    /// The result of an operation on reals. `None` for any other, and where the reference arithmetic cannot settle it.
    fn exactly(&mut self, id: NodeId, op: Op, rounding: Rounding) -> Option<Value> {
        let node = self.graph[id];
        if node.ty != Type::Real && self.graph[node.operands[0]].ty != Type::Real {
            return None;
        }
        let operands: Vec<Real> = node.operands().iter().map(|&operand| self.number(operand)).collect();
        let (value, exact) = op.on_reals(node.ty, rounding, &operands)?;
        self.reals.extend(exact.map(|exact| (id, exact)));
        Some(value)
    }
}

impl Op {
    /// An operation that takes or gives a real: its value, and for a real the exact number that the value stands in
    /// for. `None` where the reference arithmetic cannot settle it.
    pub fn on_reals(self, ty: Type, rounding: Rounding, operands: &[Real]) -> Option<(Value, Option<Real>)> {
        let exact = match self {
            Op::Eq | Op::Lt | Op::Le | Op::Is(_) => return Some((Value::Bool(self.ideal_test(operands)?), None)),
            Op::Select => operands[if operands[0].sign() == Comparison::Greater { 1 } else { 2 }].clone(),
            _ => self.ideal(operands),
        };
        match ty {
            Type::Int(int) => {
                let whole = exact.round(Rounding::TowardZero).to_int().filter(|&it| int.holds(it))?;
                Some((Value::Int(whole), None))
            }
            Type::Float(format) => Some((Value::Float(exact.to_float(format, rounding)), None)),
            Type::Real => Some((Value::Float(exact.to_float(Format::Double, Rounding::NearestEven)), Some(exact))),
            _ => None,
        }
    }
}
