//! Making nodes: folding and rewriting that preserve the graph's [`Meaning`].

use fprec_numerics::{Float, Rational, Rounding};

use super::{Form, Graph, Meaning, NodeId};
use crate::program::Literal;
use crate::{Class, IntType, Kind, Op, Type, Value};

impl Graph {
    pub fn truth(&self, value: bool) -> NodeId {
        if value { Self::TRUE } else { Self::FALSE }
    }

    /// The constant that `value` wraps to.
    pub fn int(&mut self, int: IntType, value: i128) -> NodeId {
        self.constant(Literal::exact(Type::Int(int), Value::Int(int.wrap(value))))
    }

    pub fn zero(&mut self, ty: Type) -> NodeId {
        match ty {
            Type::Int(int) => self.int(int, 0),
            Type::Float(format) => self.constant(Literal::float(Float::zero(format, false))),
            Type::Real => self.constant(Literal::exact(ty, Value::Float(0f64.into()))),
            Type::Bool | Type::Pointer => Self::FALSE,
        }
    }

    /// The node's value, if it is an integer constant.
    #[inline]
    pub fn as_int(&self, id: NodeId) -> Option<i128> {
        if let Value::Int(value) = self.literal(id)?.value { Some(value) } else { None }
    }

    /// [`Graph::apply`] for an operation that does not round.
    pub fn exact(&mut self, op: Op, ty: Type, operands: &[NodeId]) -> NodeId {
        self.apply(op, ty, Rounding::NearestEven, operands)
    }

    /// An integer or a Boolean as an integer of this type.
    pub fn cast(&mut self, int: IntType, id: NodeId) -> NodeId {
        self.exact(Op::Convert, Type::Int(int), &[id])
    }

    /// The operation, folded or rewritten as far as the graph's meaning allows.
    pub fn apply(&mut self, op: Op, ty: Type, rounding: Rounding, operands: &[NodeId]) -> NodeId {
        if let Some((op, operands)) = self.usual_form(op, ty, operands) {
            return self.apply(op, ty, rounding, &operands);
        }
        let form = self.form_of(op, ty, rounding, operands[0]);
        match (op, ty, operands) {
            (Op::Select, _, &[condition, then, otherwise]) => return self.select(condition, then, otherwise),
            (Op::Not, Type::Bool, &[a]) => return self.not(a),
            (Op::Round(None), Type::Float(_), _) if self.meaning == Meaning::Machine => {
                return self.exact(Op::Round(Some(rounding)), ty, operands);
            }
            (Op::And, Type::Bool, &[a, b]) => return self.and(a, b),
            (Op::Or, Type::Bool, &[a, b]) => return self.or(a, b),
            (Op::Convert | Op::Reinterpret, _, &[a]) if self[a].ty == ty => return a,
            _ => {}
        }
        let simpler = self.fold(op, ty, rounding, operands).or_else(|| self.rewrite(op, ty, operands));
        simpler.unwrap_or_else(|| self.intern(form, ty, operands))
    }

    /// Whether the operation commits this fault.
    pub fn raises(&mut self, kind: Kind, op: Op, ty: Type, rounding: Rounding, operands: &[NodeId]) -> NodeId {
        if !op.faults(ty, self[operands[0]].ty).contains(kind) {
            return Self::FALSE;
        }
        if let Some((op, operands)) = self.usual_form(op, ty, operands) {
            return self.raises(kind, op, ty, rounding, &operands);
        }
        if let Some((values, result)) = self.on_constants(op, ty, rounding, operands) {
            return self.truth(op.raises(kind, ty, &values[..operands.len()], result, self.environment(rounding)));
        }
        if kind == Kind::Integer && self.is_defined(op, ty, operands) {
            return Self::FALSE;
        }
        let operation = self.intern(self.form_of(op, ty, rounding, operands[0]), ty, operands);
        self.intern(Form::Raises(kind), Type::Bool, &[operation])
    }

    /// Node `id` of `source`, made anew in this graph. `image` gives the nodes that it depends on directly: its
    /// operands, those of the operation under a `Raises`, and a table's entries. A read becomes a fresh one.
    pub fn import(&mut self, source: &Graph, id: NodeId, image: impl Fn(NodeId) -> NodeId) -> NodeId {
        let node = source[id];
        let operation = if let Form::Raises(_) = node.form { source[node.operands[0]] } else { node };
        let mut operands = [Self::FALSE; 3];
        for (to, &from) in operands.iter_mut().zip(operation.operands()) {
            *to = image(from);
        }
        let operands = &operands[..operation.operands().len()];
        match (node.form, operation.form) {
            (Form::Constant(constant), _) => self.constant(source.constants[constant].clone()),
            (Form::Read(read), _) => self.read(source.reads[read].clone()),
            (Form::Variable(variable), _) => self.variable(variable, node.ty),
            (Form::Apply(op, rounding), _) => self.apply(op, node.ty, rounding, operands),
            (Form::Lookup(table), _) => {
                let table = self.table(source[table].iter().map(|&entry| image(entry)).collect());
                self.lookup(table, operands[0])
            }
            (Form::Raises(kind), Form::Apply(op, rounding)) => self.raises(kind, op, operation.ty, rounding, operands),
            (Form::Raises(_), _) => unreachable!("only an operation raises a fault"),
        }
    }

    /// The entry of a constant table.
    pub fn lookup(&mut self, table: super::LookupId, index: NodeId) -> NodeId {
        let entries = &self[table];
        match self.as_int(index) {
            Some(index) => entries[index.clamp(0, entries.len() as i128 - 1) as usize],
            None => self.intern(Form::Lookup(table), self[entries[0]].ty, &[index]),
        }
    }

    /// Whether the rounding mode can change the result.
    pub fn depends_on_mode(op: Op, ty: Type, operand_ty: Type) -> bool {
        let Type::Float(format) = ty else { return false };
        match (op, operand_ty) {
            (Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Sqrt | Op::Fma | Op::Round(None), _) => true,
            (Op::Math(function), _) => !function.is_exact(),
            (Op::Convert, Type::Float(from)) => !format.holds(from),
            (Op::Convert, Type::Int(from)) => u32::from(from.bits) > format.precision(),
            (Op::Convert, Type::Real) => true,
            _ => false,
        }
    }

    /// Another way to write a float operation, with the same exact result and so the same rounding and faults. Two spellings
    /// of one computation then become one node. Which of two NaN operands is passed on, C leaves open.
    fn usual_form(&mut self, op: Op, ty: Type, operands: &[NodeId]) -> Option<(Op, [NodeId; 2])> {
        let (&[a, b], Type::Float(format), Meaning::Machine) = (operands, ty, self.meaning) else { return None };
        let [one, two] = [1, 2].map(|number| Float::from_int(format, number, Rounding::NearestEven));
        let constant = |id| self.literal(id).and_then(|literal| literal.value.float());
        match (op, constant(a), constant(b)) {
            (_, Some(_), Some(_)) => None,
            (Op::Add, ..) if a == b => Some((Op::Mul, [a, self.constant(Literal::float(two))])),
            (Op::Add | Op::Mul, first, second) if (first.is_some(), a) > (second.is_some(), b) => Some((op, [b, a])),
            (Op::Div, _, Some(divisor)) if divisor.is_normal() => {
                let [up, down] = [Rounding::Up, Rounding::Down].map(|mode| one.div(divisor, mode.into()));
                (up == down && up.is_normal()).then(|| (Op::Mul, [a, self.constant(Literal::float(up))]))
            }
            _ => None,
        }
    }

    fn form_of(&self, op: Op, ty: Type, rounding: Rounding, first: NodeId) -> Form {
        let matters = rounding != Rounding::NearestEven && Self::depends_on_mode(op, ty, self[first].ty);
        Form::Apply(op, if matters { rounding } else { Rounding::NearestEven })
    }

    pub(super) fn fold(&mut self, op: Op, ty: Type, rounding: Rounding, operands: &[NodeId]) -> Option<NodeId> {
        let first = self.literal(operands[0])?;
        if let Value::Float(value) = first.value
            && (op == Op::Neg || (op == Op::Abs && self.meaning != Meaning::Verbatim))
        {
            // After a cancellation in a static initialiser, the two signs may differ.
            let ideal =
                first.ideal.clone().map(|ideal| if op == Op::Neg || ideal < Rational::ZERO { -ideal } else { ideal });
            let value = Value::Float(if op == Op::Neg { value.neg() } else { value.abs() });
            return Some(self.constant(Literal { ty, value, ideal }));
        }
        let (values, result) = self.on_constants(op, ty, rounding, operands)?;
        let is_arbitrary = match (op, ty, values) {
            (Op::Div | Op::Rem, Type::Int(_), [_, divisor, _]) => divisor == Value::Int(0),
            (Op::Shl | Op::Shr, Type::Int(int), [_, Value::Int(count), _]) => !(0..int.bits.into()).contains(&count),
            (Op::Convert, ..) => op.raises(Kind::FloatToInt, ty, &values[..1], result, self.environment(rounding)),
            _ => false,
        };
        match result {
            _ if is_arbitrary => None,
            Value::Bool(truth) => Some(self.truth(truth)),
            _ => Some(self.constant(Literal::exact(ty, result))),
        }
    }

    /// The operands' values and the result, if all are constants and the machine's result stands for every meaning that
    /// the graph preserves.
    fn on_constants(&self, op: Op, ty: Type, rounding: Rounding, operands: &[NodeId]) -> Option<([Value; 3], Value)> {
        let mut all = [Value::Bool(false); 3];
        let mut is_exact = true;
        for (value, &operand) in all.iter_mut().zip(operands) {
            let literal = self.literal(operand).filter(|literal| literal.ty != Type::Real)?;
            is_exact &= literal.ideal.is_none();
            *value = literal.value;
        }
        if ty == Type::Real || op.is_approximate() {
            return None;
        }
        let values = &all[..operands.len()];
        let result = op.machine(ty, values, self.environment(rounding));
        let has_floats = values[0].float().is_some() || (result.float().is_some() && op != Op::Reinterpret);
        let stands = match self.meaning {
            _ if !has_floats => true,
            Meaning::Machine => true,
            Meaning::Real => is_exact && self.is_exact_in_every_mode(op, ty, values, result),
            Meaning::Verbatim => false,
        };
        stands.then_some((all, result))
    }

    fn is_exact_in_every_mode(&self, op: Op, ty: Type, values: &[Value], result: Value) -> bool {
        let floats = || values.iter().filter_map(|value| value.float());
        let observes_sign = matches!(op, Op::CopySign | Op::Reinterpret | Op::Is(Class::Negative));
        if (observes_sign && floats().next_back().is_some_and(|last| last.is_zero() || last.is_nan()))
            || (self.flush_to_zero && floats().any(Float::is_subnormal))
        {
            return false;
        }
        let Value::Float(result) = result else { return true };
        // An exact result is the only kind on which rounding up and rounding down agree, unless both were flushed.
        let agrees = |rounding: Rounding| {
            let other = op.machine(ty, values, rounding.into());
            other.float().is_some_and(|other| other.ordinal() == result.ordinal())
        };
        let underflows = || op.raises(Kind::Underflow, ty, values, Value::Float(result), Default::default());
        (result.is_normal() || (result.is_zero() && !underflows())) && agrees(Rounding::Up) && agrees(Rounding::Down)
    }

    fn rewrite(&mut self, op: Op, ty: Type, operands: &[NodeId]) -> Option<NodeId> {
        match (op, ty, self[operands[0]].ty) {
            (Op::Reinterpret, ..) => self.reinterpreted(ty, operands[0]),
            (_, Type::Bool, Type::Bool) => self.compared_truths(op, operands[0], operands[1]),
            (Op::Convert, Type::Int(_) | Type::Float(_), Type::Bool) => {
                let [one, zero] = [1, 0].map(|value| self.int(IntType::BYTE, value));
                let [one, zero] = [one, zero].map(|value| self.exact(op, ty, &[value]));
                Some(self.select(operands[0], one, zero))
            }
            (_, Type::Bool, Type::Int(int)) => self.integer_test(op, int, operands),
            (_, Type::Bool, _) => self.test_of_choice(op, operands),
            (_, Type::Int(int), Type::Int(_)) => self.integer_identity(op, int, operands),
            (_, Type::Float(_), Type::Float(_)) => self.float_identity(op, operands),
            _ => None,
        }
    }

    fn float_identity(&self, op: Op, operands: &[NodeId]) -> Option<NodeId> {
        if let (Op::Neg, Some((Op::Neg, [inner, ..]))) = (op, self.applied(operands[0])) {
            return Some(inner);
        }
        let &[a, b] = operands else { return None };
        if self.meaning != Meaning::Real || self.flush_to_zero {
            return None;
        }
        let is = |id: NodeId, number: i128| {
            let value = self.literal(id).filter(|literal| literal.ideal.is_none()).and_then(|it| it.value.float());
            value.is_some_and(|x| x.ordinal() == Float::from_int(x.format(), number, Rounding::NearestEven).ordinal())
        };
        match op {
            Op::Add | Op::Sub if is(b, 0) => Some(a),
            Op::Mul | Op::Div if is(b, 1) => Some(a),
            Op::Add if is(a, 0) => Some(b),
            Op::Mul if is(a, 1) => Some(b),
            _ => None,
        }
    }
}
