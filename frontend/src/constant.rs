//! Literals and static initialisers, in both meanings.
//!
//! The machine's value is the compiler's. The ideal one comes from a second walk of the expression, over the reals.

use fprec_model::program::Literal;
use fprec_model::{Op, Type, Value};
use fprec_numerics::{Comparison, Environment, Float, Format, Rational, Real, Rounding, rational};
use rucc_ast::{BinaryOp, UnaryOp};
use rucc_sema::{Const, Conversion, Eval, ExprId, ExprKind, Sign};

use crate::ctype::{self, Declaration};
use crate::read::Unit;

/// The compiler's value of a constant expression.
pub fn evaluate(unit: &Unit, expression: ExprId) -> Option<Const> {
    Eval::new(&unit.tree, &unit.types, &unit.target, &unit.tokens.names).objects(true).initializer(expression).ok()
}

/// As [`evaluate`], for an expression of arithmetic type.
pub fn machine(unit: &Unit, expression: ExprId) -> Option<Value> {
    let value = match unit.tree[expression].kind {
        ExprKind::Const(id) => unit.tree[id],
        _ => evaluate(unit, expression)?,
    };
    match (value, unit.type_of(expression).scalar()?) {
        (Const::Int(value), Type::Int(int)) => Some(Value::Int(int.wrap(value))),
        (Const::Float(value), Type::Float(format)) => {
            let value = Float::from_bits(ctype::format(value.format())?, value.to_bits());
            Some(Value::Float(value.convert(format, Environment::default())))
        }
        _ => None,
    }
}

/// A constant expression of arithmetic type, and whether the literal has its ideal value too. It cannot have one that
/// is another integer than the machine's, or is no rational.
pub fn literal(unit: &Unit, expression: ExprId) -> Option<(Literal, bool)> {
    let (ty, value) = (unit.type_of(expression).scalar()?, machine(unit, expression)?);
    let Value::Float(float) = value else { return Some((Literal::exact(ty, value), agrees(unit, expression))) };
    let ideal = ideal(unit, expression).and_then(|ideal| ideal.exact());
    let has_ideal = ideal.is_some() || !float.is_finite();
    Some((Literal { ty, value, ideal: ideal.filter(|ideal| float.to_rational().as_ref() != Some(ideal)) }, has_ideal))
}

/// What a `const` scalar is initialised with.
pub fn initialiser(object: Declaration) -> Option<ExprId> {
    let ty = object.ty();
    match object.unit.tree[object.node().init?] {
        [entry] if ty.is_const() && !ty.is_volatile() && ty.is_number() => Some(entry.value),
        _ => None,
    }
}

pub fn exact(value: Value) -> Option<Rational> {
    match value {
        Value::Bool(holds) => Some(u8::from(holds).into()),
        Value::Int(value) => Some(value.into()),
        Value::Float(value) => value.to_rational(),
    }
}

pub fn real(number: &Rational) -> Literal {
    let nearest = Float::from_rational(Format::Double, number, Rounding::NearestEven);
    let ideal = (nearest.to_rational().as_ref() != Some(number)).then(|| number.clone());
    Literal { ty: Type::Real, value: Value::Float(nearest), ideal }
}

/// A floating constant without its suffix.
pub fn parse_float(spelling: &str) -> Option<Rational> {
    let spelling = spelling.replace('\'', "").to_ascii_lowercase();
    let exponent = if spelling.starts_with("0x") { spelling.find('p')? } else { 0 };
    let end = spelling[exponent..].find(['f', 'l', 'q', 'w', 'd']).map_or(spelling.len(), |end| exponent + end);
    rational::parse(&spelling[..end]).ok()
}

/// The value over the reals, if it can be told.
fn ideal(unit: &Unit, expression: ExprId) -> Option<Real> {
    let (of, on_machine) = (|operand| ideal(unit, operand), || machine(unit, expression).map(Value::real));
    match unit.tree[expression].kind {
        _ if is_decision(unit, expression) => decide(unit, expression).map(Real::from),
        ExprKind::Cond { cond, then, otherwise } => of(if is_zero(of(cond)?)? { otherwise } else { then }),
        ExprKind::Convert { kind: Conversion::Bool, operand } if unit.type_of(operand).is_number() => {
            Some(i128::from(!is_zero(of(operand)?)?).into())
        }
        _ if !unit.type_of(expression).is_float() => on_machine().filter(|_| agrees(unit, expression)),
        ExprKind::Const(_) => match unit.tree.expr_span(expression) {
            tokens if tokens.len() == 1 => parse_float(unit.tokens.at(tokens.lo as usize)).map(Real::from),
            // A call that the compiler has folded. Its arguments are gone, but an infinity or a NaN needs none.
            _ => on_machine().filter(|value| !value.is_finite()),
        },
        ExprKind::Convert { kind: Conversion::Lvalue, operand } => of(contents(unit, operand)?),
        ExprKind::Cast(operand)
        | ExprKind::Convert { operand, .. }
        | ExprKind::Unary { op: UnaryOp::Plus, operand } => of(operand),
        ExprKind::Unary { op: UnaryOp::Minus, operand } => Some(of(operand)?.neg()),
        ExprKind::Sign { op: Sign::Clear, lhs, .. } => Some(of(lhs)?.abs()),
        ExprKind::Sign { lhs, rhs, .. } => {
            // A zero or a NaN has no ideal sign.
            let sign = of(rhs?).filter(|it| matches!(it.sign(), Comparison::Less | Comparison::Greater))?;
            Some(Op::CopySign.ideal(&[of(lhs)?, sign]))
        }
        ExprKind::Binary { op: BinaryOp::Add, lhs, rhs } => Some(of(lhs)?.add(&of(rhs)?)),
        ExprKind::Binary { op: BinaryOp::Sub, lhs, rhs } => Some(of(lhs)?.sub(&of(rhs)?)),
        ExprKind::Binary { op: BinaryOp::Mul, lhs, rhs } => Some(of(lhs)?.mul(&of(rhs)?)),
        ExprKind::Binary { op: BinaryOp::Div, lhs, rhs } => Some(of(lhs)?.div(&of(rhs)?)),
        _ => None,
    }
}

fn is_zero(value: Real) -> Option<bool> {
    Op::Eq.ideal_test(&[value, Real::ZERO])
}

/// The initialiser of the constant or compound literal that an lvalue names. One that names itself is not followed.
fn contents(unit: &Unit, lvalue: ExprId) -> Option<ExprId> {
    let start = |expression| unit.tree.expr_span(expression).lo;
    match unit.tree[lvalue].kind {
        ExprKind::Decl(id) => {
            initialiser(unit.declaration(id)).filter(|&it| unit.tree.expr_span(it).hi <= start(lvalue))
        }
        ExprKind::CompoundLiteral(id) => unit.tree[unit.tree[id].init?].first().map(|entry| entry.value),
        _ => None,
    }
}

/// Whether it is a comparison of floats, or the conversion of one to an integer.
fn is_decision(unit: &Unit, expression: ExprId) -> bool {
    use BinaryOp::{Eq, Ge, Gt, Le, Lt, Ne};
    let (ExprKind::Cast(operand)
    | ExprKind::Convert { operand, .. }
    | ExprKind::Binary { op: Lt | Gt | Le | Ge | Eq | Ne, lhs: operand, .. }) = unit.tree[expression].kind
    else {
        return false;
    };
    unit.type_of(operand).is_float() && !unit.type_of(expression).is_float()
}

/// How a decision comes out over the reals.
fn decide(unit: &Unit, decision: ExprId) -> Option<i128> {
    let holds = match unit.tree[decision].kind {
        ExprKind::Binary { op, lhs, rhs } => {
            let (left, right) = (ideal(unit, lhs)?, ideal(unit, rhs)?);
            match op {
                BinaryOp::Lt => Op::Lt.ideal_test(&[left, right])?,
                BinaryOp::Gt => Op::Lt.ideal_test(&[right, left])?,
                BinaryOp::Le => Op::Le.ideal_test(&[left, right])?,
                BinaryOp::Ge => Op::Le.ideal_test(&[right, left])?,
                _ => Op::Eq.ideal_test(&[left, right])? == (op == BinaryOp::Eq),
            }
        }
        ExprKind::Cast(operand) | ExprKind::Convert { operand, .. } => match ideal(unit, operand)? {
            value if unit.type_of(decision).is_bool() => !is_zero(value)?,
            value => return value.to_int(),
        },
        _ => return None,
    };
    Some(holds.into())
}

/// Whether an expression is sure to have the machine's value over the reals. An integer has, if every decision in it has.
fn agrees(unit: &Unit, expression: ExprId) -> bool {
    if is_decision(unit, expression) || unit.type_of(expression).is_float() {
        let values = ideal(unit, expression).zip(machine(unit, expression).map(Value::real));
        return values.is_some_and(|(a, b)| a.compare(&b) == Comparison::Equal || a.is_nan() && b.is_nan());
    }
    let both = |first, second: Option<ExprId>| agrees(unit, first) && second.is_none_or(|it| agrees(unit, it));
    match unit.tree[expression].kind {
        ExprKind::Convert { kind: Conversion::Lvalue, operand } => {
            contents(unit, operand).is_none_or(|it| agrees(unit, it))
        }
        ExprKind::Cast(operand)
        | ExprKind::Convert { operand, .. }
        | ExprKind::Unary { operand, .. }
        | ExprKind::FpClassify { value: operand, .. } => agrees(unit, operand),
        ExprKind::Binary { lhs, rhs, .. } => both(lhs, Some(rhs)),
        ExprKind::Classify { lhs, rhs, .. } => both(lhs, rhs),
        ExprKind::Cond { cond, then, otherwise } => agrees(unit, cond) && both(then, Some(otherwise)),
        _ => true,
    }
}
