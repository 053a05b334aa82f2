//! These need z3 on `PATH`.

use std::time::{Duration, Instant};

use fprec_invariants::machine::{Facts, Range};
use fprec_model::graph::{Form, Graph, Meaning, NodeId};
use fprec_model::program::Literal;
use fprec_model::{Op, Table, Type, Value};
use fprec_numerics::{Format, MathFn, Rounding};

use super::script::constant;
use super::{Script, Seats, Smt};
use crate::machine::batch::Batch;
use crate::machine::samples::{self, DOUBLE, INT, Problem, SINGLE};
use crate::smt::{Process, Solver};
use crate::{Answer, Budget, Engine};

fn far_off() -> Instant {
    Instant::now() + Duration::from_secs(600)
}

/// An operation on constants, and its faults.
fn applied(op: Op, ty: Type, types: &[Type], random: &mut fastrand::Rng) -> (Graph, Vec<NodeId>) {
    let mut graph = Graph::new(Meaning::Machine, random.u8(0..4) == 0);
    let operands: Vec<_> =
        types.iter().map(|&ty| graph.constant(Literal::exact(ty, samples::value(ty, random)))).collect();
    let rounding = Rounding::MODES[if Graph::depends_on_mode(op, ty, types[0]) { random.usize(..4) } else { 0 }];
    let result = graph.intern(Form::Apply(op, rounding), ty, &operands);
    let mut roots: Vec<_> =
        op.faults(ty, types[0]).iter().map(|kind| graph.intern(Form::Raises(kind), Type::Bool, &[result])).collect();
    if ty == Type::Real {
        let other = graph.constant(Literal::exact(ty, samples::value(ty, random)));
        roots.extend([Op::Lt, Op::Le, Op::Eq].map(|test| graph.exact(test, Type::Bool, &[result, other])));
    } else {
        roots.push(result);
    }
    (graph, roots)
}

#[test]
fn each_operation_can_give_the_machines_result_and_no_other_unless_it_is_open() {
    let mut z3 = Process::start(Solver::Z3.command("z3")).expect("z3 is installed");
    let random = &mut fastrand::Rng::with_seed(1);
    z3.send(Script::LOGIC.into());
    let mut holds = |script: &Script, claim: String| {
        z3.send(format!("(push 1)\n{}(assert {claim})\n", script.text()));
        let reply =
            z3.ask("(check-sat-using (then simplify solve-eqs simplify fpa2bv simplify bit-blast smt))", far_off());
        z3.send("(pop 1)\n".into());
        reply.unwrap_or_else(|failure| panic!("z3 {failure}\n{}", script.text())).atom() == Some("sat")
    };
    let signatures = samples::signatures();
    for (op, ty, types) in signatures.iter().chain(&signatures).chain(&signatures) {
        let (graph, roots) = applied(*op, *ty, types, random);
        let (slice, mut facts) = (graph.cone(roots.clone()), Facts::new(&graph, None));
        // What is known of a result would hide a wrong encoding.
        slice
            .iter()
            .filter(|&&id| graph.literal(id).is_none())
            .for_each(|&id| facts.ranges[id] = Range::top(graph[id].ty));
        let (script, values) =
            (Script::new(&graph, &slice, &facts), graph.evaluate(&Table::default(), |_| unreachable!()));
        let claims = roots.iter().map(|&id| format!(" (= {} {})", script.term(id), constant(graph[id].ty, values[id])));
        let claim = format!("(and true{})", claims.collect::<String>());
        let mut batch = Batch::new(&graph, &slice, &roots);
        batch.run();
        let is_loose = *ty == Type::Real
            || types[0] == Type::Real
            || op.is_approximate()
            || matches!(op, Op::Math(MathFn::Fmod | MathFn::Remainder | MathFn::Logb));
        let about = format!("{}\n{}{claim}", graph.text(roots[roots.len() - 1], 3), script.text());
        assert!(holds(&script, claim.clone()), "the machine's result is ruled out: {about}");
        if !is_loose && (0..roots.len()).all(|root| batch.open(root) == 0) {
            assert!(!holds(&script, format!("(not {claim})")), "another result is possible: {about}");
        }
    }
}

fn solve(problem: &Problem) -> Answer {
    Smt::new(Solver::Z3, Seats::new(1), 0).resume(&problem.question(), &mut Budget::new(i64::MAX, far_off()))
}

#[test]
fn the_engine_proves_and_finds() {
    let x87 = Type::Float(Format::X87);
    for (ty, goal) in
        [(SINGLE, "x y + 3 == y 1 < and"), (x87, "x 1 + x == x 1e30 < and 0 x < and"), (INT, "x 7 * -91 ==")]
    {
        let problem = Problem::parse(ty, goal);
        let Answer::Found(point) = solve(&problem) else { panic!("nothing is found for {goal}") };
        let reads: Table<_, _> = point.iter().map(|&(_, value)| value).collect();
        assert_eq!(problem.graph.evaluate(&reads, |_| unreachable!())[problem.goal], Value::Bool(true), "{goal}");
    }
    for (ty, goal) in [(DOUBLE, "x y < y z < and z x < and"), (SINGLE, "1 x < x 2 < and x sin 0.5 < and")] {
        assert_eq!(solve(&Problem::parse(ty, goal)), Answer::Proved, "{goal}");
    }
}

#[test]
fn an_undefined_result_proves_nothing() {
    assert!(matches!(solve(&Problem::parse(INT, "y 0 == x y / 12345 == and")), Answer::Found(_)));
}
