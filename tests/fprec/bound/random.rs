//! No run of a random program is outside its bounds. The interpreter, which gcc checks, gives both values.

use std::time::Duration;

use fastrand::Rng;
use fprec::{BoundOptions, Effort, Entry, Machine, Output, Program, Rounding};
use fprec_model::interpreter::{Settings, compare};
use fprec_model::program::Role;
use fprec_model::{Value, Witness};
use fprec_numerics::{Environment, Real};
use rayon::prelude::*;

use crate::generator::{Features, Generated};
use crate::support::{assert_enough, seeds};

const SAMPLES: usize = 60;
const SMALL: Features = Features { ranged: 1.0, statements: 3, data_loops: false, ..Features::ALL };

#[test]
fn straight_code() {
    check(0, Features { branches: false, loops: false, memory: false, ..SMALL }, Machine::default());
}

#[test]
fn branches_loops_and_memory() {
    check(10_000, Features { data_loops: true, ..SMALL }, Machine::default());
}

#[test]
fn every_rounding_mode() {
    check(20_000, Features { statements: 2, ..SMALL }, Machine { rounding: None, ..Machine::default() });
}

#[test]
fn flushing_and_fusing() {
    check(30_000, SMALL, Machine { flush_to_zero: true, fp_contract: Some(true), ..Machine::default() });
}

/// These programs are wild, and most can give an infinity or NaN.
fn check(first_seed: u64, features: Features, machine: Machine) {
    seeds(8).into_par_iter().for_each(|seed| {
        let generated = Generated::new(first_seed + seed, features);
        let context = format!("{:?}\n{}", generated.entry().ranges, generated.source());
        is_bounded(&generated.program(), machine, |rng| generated.inputs(rng), &context);
    });
}

/// It stays finite, and is full of tests that rounding can flip, exact zeros and ties.
fn tame_expression(rng: &mut Rng, depth: u32) -> String {
    const LEAVES: [&str; 14] =
        ["x", "y", "x", "y", "t", "t", "0", "1", "3", "0.1f", "0.3", "(0.1f * 3)", "(0.7 / 7)", "0.5f"];
    if depth == 0 {
        return LEAVES[rng.usize(..LEAVES.len())].into();
    }
    let [a, b, c, d] =
        [1, 1, 2, 2].map(|less| depth.saturating_sub(less + u32::from(rng.bool()))).map(|it| tame_expression(rng, it));
    match rng.u8(0..16) {
        0..=5 => format!("({a} {} {b})", ["+", "-", "*"][rng.usize(..3)]),
        6 => format!("({a} / (0.3f + fabsf({b})))"),
        7..=10 => format!("({a} {} {b} ? {c} : {d})", ["<", "<=", "==", ">"][rng.usize(..4)]),
        11 => format!("{}({a}, {b})", ["fminf", "fmax", "copysign"][rng.usize(..3)]),
        12 => format!("{}(10 * {a})", ["(float)(int)", "floorf", "round"][rng.usize(..3)]),
        13 => format!("{}(fabs({a}))", ["sqrt", "sinf", "log1p", "atanf"][rng.usize(..4)]),
        14 => format!("(float){a}"),
        _ => format!("(double){a}"),
    }
}

#[test]
fn tame_programs_have_bounds_that_hold() {
    let seeds = seeds(24);
    let bounded = seeds.clone().into_par_iter().filter(|&seed| {
        let mut rng = Rng::with_seed(seed);
        let (first, last) = (tame_expression(&mut rng, 2), tame_expression(&mut rng, 3));
        let source = format!(
            "#include <math.h>\n/*@ requires -1 <= x <= 2 && 0 <= y <= 1; */
            double f(float x, float y) {{ float t = x * y; t = {first}; return {last}; }}"
        );
        let machine =
            Machine { rounding: Some(Rounding::MODES[(seed as usize % 8).saturating_sub(4)]), ..Machine::default() };
        let inputs = |rng: &mut Rng| {
            let mut number = |least: f32| {
                if rng.bool() { least + rng.f32() } else { [0.0, 0.1, 0.3, 0.5, 0.7, 1.0][rng.usize(..6)] }
            };
            Witness {
                inputs: [("x", -0.5), ("y", 0.0)]
                    .map(|(name, least)| (name.into(), Value::Float(number(least).into())))
                    .into(),
                ..Witness::default()
            }
        };
        is_bounded(&fprec_frontend::compile(&source, &Entry::default()).unwrap(), machine, inputs, &source)
    });
    assert_enough("bounds", bounded.count(), (9 * seeds.count()).div_ceil(10));
}

fn is_bounded(program: &Program, machine: Machine, inputs: impl Fn(&mut Rng) -> Witness, context: &str) -> bool {
    let options = BoundOptions { machine, ..BoundOptions::default() };
    let effort = Effort { unwind: Some(16), ..Effort::within(Duration::from_secs(600)) };
    let result = fprec::bound(program, &options, &effort).unwrap();
    let Some(output) = result.outputs.iter().find(|output| output.name == "return") else { return false };
    // The search's own inputs are the hardest samples. One that refutes a bound withdraws it.
    assert!(
        !output.obstacle.iter().any(|(_, reason)| reason.contains("outside the bound")),
        "{:?}\n{context}",
        result.attempts
    );
    let mut rng = Rng::with_seed(1);
    for _ in 0..SAMPLES {
        let rounding = machine.rounding.unwrap_or(Rounding::MODES[rng.usize(..4)]);
        let (witness, environment) = (inputs(&mut rng), Environment { rounding, flush_to_zero: machine.flush_to_zero });
        assert!(holds(program, environment, &witness, output), "{witness:?} {rounding:?}\n{output:?}\n{context}");
    }
    output.absolute.upper.is_finite()
}

fn holds(program: &Program, environment: Environment, witness: &Witness, output: &Output) -> bool {
    let rows = compare(program, &Settings { environment, ..Settings::default() }, witness).rows;
    let row = rows.iter().find(|row| row.role == Role::Output && row.name == output.name).unwrap();
    let (value, ideal) = (row.machine.float().unwrap(), row.ideal.clone().unwrap_or(Real::UNDECIDED));
    let numbers = Real::from(value).interval();
    let is_in_range = if value.is_nan() { output.range.nan } else { !numbers.meet(output.range.numbers).is_empty() };
    if !value.is_finite() || ideal.is_nan() || ideal.is_infinite() {
        return is_in_range && output.absolute.upper.is_infinite();
    }
    let error = Real::from(value).sub(&ideal).abs();
    let ulp = Real::from(ideal.to_float(value.format(), Rounding::TowardZero).ulp());
    let found = [error.clone(), error.div(&ideal.abs()), error.div(&ulp)].map(|it| it.interval().lo);
    is_in_range
        && found
            .into_iter()
            .zip([output.absolute, output.relative, output.ulps])
            .all(|(it, bracket)| it <= bracket.upper)
}
