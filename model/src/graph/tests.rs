//! Rewriting against plain evaluation, and the forms that the envelope relies on.

use fprec_numerics::{Float, Format, Rounding, rational};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Form, Graph, Meaning, NodeId};
use crate::program::{Input, Literal};
use crate::{Class, IntType, Kind, Op, Table, Type, Value};

const FLOAT: Type = Type::Float(Format::Single);
const DOUBLE: Type = Type::Float(Format::Double);
const WORD: IntType = IntType::unsigned(32);
const INTS: [IntType; 5] = [IntType::BYTE, IntType::signed(8), IntType::INT, WORD, IntType::OFFSET];
const NUMBERS: [i128; 14] = [0, 1, -1, 2, 3, 7, 8, 16, 24, 31, 0xff, 0x7fff_ffff, 0x8000_0000, 0xffff_0000];

fn input(graph: &mut Graph, name: &str, ty: Type) -> NodeId {
    graph.read(Input { name: name.into(), ty, range: None })
}

fn float(graph: &mut Graph, text: &str) -> NodeId {
    let (value, written) = (Float::parse(Format::Single, text).unwrap(), rational::parse(text).unwrap());
    let ideal = Some(written).filter(|written| value.to_rational().as_ref() != Some(written));
    graph.constant(Literal { ideal, ..Literal::float(value) })
}

fn with(graph: &mut Graph, op: Op, a: NodeId, constant: i128) -> NodeId {
    let Type::Int(int) = graph[a].ty else { panic!("not an integer") };
    let b = graph.int(int, constant);
    graph.exact(op, if matches!(op, Op::Eq | Op::Lt) { Type::Bool } else { Type::Int(int) }, &[a, b])
}

/// The same operations, in one graph as they are written and in another as they are rewritten.
struct Twins {
    written: Graph,
    rewritten: Graph,
    nodes: Vec<[NodeId; 2]>,
}

impl Twins {
    fn leaf(&mut self, make: impl Fn(&mut Graph) -> NodeId) -> [NodeId; 2] {
        self.nodes.push([make(&mut self.written), make(&mut self.rewritten)]);
        self.nodes[self.nodes.len() - 1]
    }

    /// Often a recent node, and for an integer often a constant.
    fn pick(&mut self, ty: Type, choice: usize) -> [NodeId; 2] {
        if let (Type::Int(int), 0) = (ty, choice % 3) {
            return self.leaf(|graph| graph.int(int, NUMBERS[choice / 3 % NUMBERS.len()]));
        }
        let fitting: Vec<_> = self.nodes.iter().rev().filter(|node| self.written[node[0]].ty == ty).take(4).collect();
        *fitting[choice / 3 % fitting.len()]
    }

    fn add(&mut self, [shape, variant, a, b, c]: [usize; 5]) {
        use Op::*;
        let [int, other] = [variant % 3 + 2, c % INTS.len()].map(|index| Type::Int(INTS[index]));
        let one_of = |ops: &[Op]| ops[variant / 3 % ops.len()];
        let (op, ty, operand_ty) = match shape % 12 {
            0 | 1 => (one_of(&[Add, Sub, Mul, Div, Rem, Neg]), int, int),
            2..=4 => (one_of(&[And, Or, Xor, Not, Shl, Shr]), int, int),
            5 => [(Convert, int, other), (Convert, other, int), (Convert, int, Type::Bool)][b % 3],
            6 => (one_of(&[Eq, Lt, Le]), Type::Bool, int),
            7 => (one_of(&[And, Or, Xor, Not, Eq, Select]), Type::Bool, Type::Bool),
            8 => (Select, int, int),
            9 => (Reinterpret, FLOAT, Type::Int(INTS[2 + variant % 2])),
            10 => (Reinterpret, Type::Int(INTS[2 + variant % 2]), FLOAT),
            _ => [(Is(Class::Negative), Type::Bool, FLOAT), (Neg, FLOAT, FLOAT), (Select, FLOAT, FLOAT)][b % 3],
        };
        let first = self.pick(if op == Select { Type::Bool } else { operand_ty }, a);
        let operands = [first, self.pick(operand_ty, b), self.pick(operand_ty, c)];
        let [plain, simple] = [0, 1].map(|side| operands.map(|operand| operand[side]));
        let (plain, simple) = (&plain[..op.arity()], &simple[..op.arity()]);
        let written = self.written.intern(Form::Apply(op, Rounding::NearestEven), ty, plain);
        let raised = self.written.intern(Form::Raises(Kind::Integer), Type::Bool, &[written]);
        self.nodes.push([raised, self.rewritten.raises(Kind::Integer, op, ty, Rounding::NearestEven, simple)]);
        self.nodes.push([written, self.rewritten.exact(op, ty, simple)]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn rewriting_keeps_values_and_ranges_hold_them(
        steps in prop::collection::vec([0..1000usize, 0..1000, 0..1000, 0..1000, 0..1000], 1..60),
        points in prop::collection::vec(prop_oneof![any::<i128>(), prop::sample::select(&NUMBERS[..])], 28),
    ) {
        let [written, rewritten] = [(); 2].map(|()| Graph::new(Meaning::Machine, false));
        let mut twins = Twins { written, rewritten, nodes: Vec::new() };
        let types: Vec<Type> = INTS.map(Type::Int).into_iter().chain([FLOAT, Type::Bool]).collect();
        for &ty in &types {
            twins.leaf(|graph| input(graph, "x", ty));
        }
        steps.into_iter().for_each(|step| twins.add(step));
        for point in points.chunks(types.len()) {
            let reads: Table<_, _> = types.iter().zip(point).map(|(ty, &bits)| match ty {
                Type::Int(int) => Value::Int(int.wrap(bits)),
                Type::Bool => Value::Bool(bits & 1 == 1),
                _ => Value::Float(Float::from_bits(Format::Single, bits as u128)),
            }).collect();
            let [expected, found] = [&twins.written, &twins.rewritten].map(|it| it.evaluate(&reads, |_| unreachable!()));
            for &[written, rewritten] in &twins.nodes {
                prop_assert_eq!(expected[written], found[rewritten], "{}", twins.written.text(written, 6));
                let (low, high) = twins.rewritten.range(rewritten);
                prop_assert!(found[rewritten].int().is_none_or(|value| low <= value && value <= high));
            }
        }
    }
}

#[test]
fn each_meaning_folds_only_what_it_may() {
    for (op, a, b, expected) in [
        (Op::Add, "1.5", "2", ["3.5", "3.5", "Add(1.5, 2)"]),
        (Op::Div, "1", "3", ["0.33333334", "Div(1, 3)", "Div(1, 3)"]),
        (Op::Mul, "0.1", "2", ["0.2", "Mul(0.1, 2)", "Mul(0.1, 2)"]),
        (Op::Mul, "0.1", "1", ["0.1", "0.1", "Mul(0.1, 1)"]),
        (Op::Div, "1", "0", ["inf", "Div(1, 0)", "Div(1, 0)"]),
        (Op::CopySign, "1", "0", ["1", "CopySign(1, 0)", "CopySign(1, 0)"]),
        (Op::Lt, "0.1", "0.100000001", ["0", "Lt(0.1, 0.1)", "Lt(0.1, 0.1)"]),
        (Op::Lt, "1", "2", ["1", "1", "Lt(1, 2)"]),
    ] {
        let found = [Meaning::Machine, Meaning::Real, Meaning::Verbatim].map(|meaning| {
            let mut graph = Graph::new(meaning, false);
            let operands = [a, b].map(|text| float(&mut graph, text));
            let result = graph.exact(op, if op == Op::Lt { Type::Bool } else { FLOAT }, &operands);
            graph.text(result, 1)
        });
        assert_eq!(found, expected);
    }
}

#[test]
fn a_magnitude_drops_the_ideal_sign_too() {
    let mut graph = Graph::new(Meaning::Real, false);
    let cancelled = graph.constant(Literal { ideal: Some((-1).into()), ..Literal::float(0f32.into()) });
    let magnitude = graph.exact(Op::Abs, FLOAT, &[cancelled]);
    assert_eq!(graph.literal(magnitude).unwrap().ideal, Some(1.into()));
}

#[test]
fn what_has_any_value_does_not_fold() {
    let mut graph = Graph::new(Meaning::Machine, false);
    let (one, large) = (graph.int(IntType::INT, 1), float(&mut graph, "1e20"));
    let open = [with(&mut graph, Op::Div, one, 0), with(&mut graph, Op::Shl, one, 32), graph.cast(WORD, large)];
    assert_eq!(open.map(|node| graph.literal(node)), [None; 3]);
    let wrapped = with(&mut graph, Op::Add, one, i32::MAX.into());
    assert_eq!(graph.as_int(wrapped), Some(i32::MIN.into()));
}

#[test]
fn copies_and_sign_bits_are_seen_through_words_and_bytes() {
    let graph = &mut Graph::new(Meaning::Real, false);
    let [x, y] = ["x", "y"].map(|name| input(graph, name, DOUBLE));
    let bytes: Vec<_> = (0..8).map(|index| graph.extract(x, 8 * index, 8)).collect();
    assert_eq!(graph.concatenate(DOUBLE, &bytes), x);

    let (low, high, other) = (graph.extract(x, 0, 32), graph.extract(x, 32, 32), graph.extract(y, 32, 32));
    let (cleared, sign) = (with(graph, Op::And, high, 0x7fff_ffff), with(graph, Op::And, other, 0x8000_0000));
    let signed = graph.exact(Op::Or, Type::Int(WORD), &[cleared, sign]);
    let highs = [cleared, with(graph, Op::Xor, high, 0x8000_0000), signed];
    let [cleared, flipped, signed] = highs.map(|high| graph.concatenate(DOUBLE, &[low, high]));
    let (is_positive, high) = (with(graph, Op::Eq, sign, 0), graph.cast(IntType::INT, high));
    let found = [cleared, flipped, signed, is_positive, with(graph, Op::Lt, high, 0)].map(|node| graph.text(node, 3));
    assert_eq!(found, ["Abs(x)", "Neg(x)", "CopySign(x, y)", "Not(Is(Negative)(y))", "Is(Negative)(x)"]);
}

#[test]
fn integer_conditions_become_boolean_structure() {
    let graph = &mut Graph::new(Meaning::Verbatim, false);
    let truths = ["p", "q"].map(|name| input(graph, name, Type::Bool));
    let numbers = truths.map(|truth| graph.cast(IntType::INT, truth));
    let both = graph.exact(Op::And, Type::Int(IntType::INT), &numbers);
    let narrow = graph.cast(IntType::BYTE, both);
    let test = with(graph, Op::Eq, narrow, 0);
    assert_eq!(graph.text(test, 3), "Or(Not(q), Not(p))");
}
