//! Whether an operation commits a fault, as `Op::raises` defines it.

use fprec_model::graph::{Form, NodeId};
use fprec_model::{IntType, Kind, Op, Type};
use fprec_numerics::{MathFn, Rounding};

use super::float::{self, is_finite};
use super::script::{Script, integer_name, resized, vector};

impl Script<'_> {
    pub(super) fn raises(&mut self, kind: Kind, id: NodeId) -> String {
        let node = self.graph[id];
        let Form::Apply(op, _) = node.form else { unreachable!("only an operation raises a fault") };
        let from = self.graph[node.operands()[0]].ty;
        match (node.ty, from) {
            _ if !op.faults(node.ty, from).contains(kind) => "false".into(),
            (_, Type::Real) => self.free("real", "Bool"),
            (Type::Int(int), Type::Float(format)) => {
                format!("(not {})", float::fits(&self.operands(id)[0], format, int))
            }
            (Type::Int(int), _) => self.is_undefined(id, op, int),
            _ => self.signals(kind, id, op),
        }
    }

    fn is_undefined(&self, id: NodeId, op: Op, int: IntType) -> String {
        let ([a, b, _], bits, name) = (self.operands(id), u32::from(int.bits), integer_name(op, int));
        let is = |term: &str, value: i128| format!("(= {term} {})", vector(bits, value));
        match op {
            Op::Neg => is(&a, int.min()),
            Op::Div | Op::Rem if int.signed => format!("(or {} (and {} {}))", is(&b, 0), is(&a, int.min()), is(&b, -1)),
            Op::Div | Op::Rem => is(&b, 0),
            Op::Shl | Op::Shr => {
                let (is_in_range, count) = self.shift_count(id, int);
                let overflows = format!("(bvugt {a} (bvlshr {} {count}))", vector(bits, int.max()));
                format!("(or (not {is_in_range}) {})", if op == Op::Shl && int.signed { &overflows } else { "false" })
            }
            _ => {
                let wide = if op == Op::Mul { 2 * bits } else { bits + 1 };
                let [a, b, wrapped] = [&a, &b, self.term(id)].map(|term| resized(term, int, wide));
                format!("(distinct ({name} {a} {b}) {wrapped})")
            }
        }
    }

    fn signals(&mut self, kind: Kind, id: NodeId, op: Op) -> String {
        let (node, result) = (self.graph[id], self.term(id).to_owned());
        let floats = node.operands().iter().filter(|&&operand| matches!(self.graph[operand].ty, Type::Float(_)));
        let test = |x: &str| if kind == Kind::Invalid { format!("(not (fp.isNaN {x}))") } else { is_finite(x) };
        let operands: String = floats.map(|&operand| format!(" {}", test(self.term(operand)))).collect();
        let (class, rest) = match kind {
            Kind::Invalid => (format!("(fp.isNaN {result})"), "true".into()),
            Kind::DivByZero => (format!("(fp.isInfinite {result})"), self.is_pole(id, op)),
            Kind::Overflow => (format!("(fp.isInfinite {result})"), format!("(not {})", self.is_pole(id, op))),
            _ => (format!("(or (fp.isZero {result}) (fp.isSubnormal {result}))"), self.is_inexact(id, op)),
        };
        format!("(and {class}{operands} {rest})")
    }

    fn is_pole(&mut self, id: NodeId, op: Op) -> String {
        use MathFn::*;
        let [a, b, _] = self.read_operands(id);
        match op {
            Op::Div => format!("(fp.isZero {b})"),
            Op::Math(Log | Log2 | Log10 | Log1p | Logb | Atanh) => "true".into(),
            Op::Math(Pow | Tgamma) => format!("(fp.isZero {a})"),
            Op::Math(Lgamma) => format!("(or (fp.isZero {a}) (fp.isNegative {a}))"),
            _ => "false".into(),
        }
    }

    /// A result is exact just when rounding up and rounding down both give it.
    fn is_inexact(&mut self, id: NodeId, op: Op) -> String {
        if op.is_approximate() {
            return self.free("inexact", "Bool");
        }
        let [up, down] = [Rounding::Up, Rounding::Down].map(|rounding| self.rounded(id, op, rounding));
        format!("(not (and (fp.eq {0} {up}) (fp.eq {0} {down})))", self.term(id))
    }
}
