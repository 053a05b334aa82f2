//! The front end and the interpreter against gcc, bit for bit.

use fastrand::Rng;
use fprec::Rounding;
use fprec_model::interpreter::{self, Event, Settings, Stop};
use fprec_model::program::{Program, Role};
use fprec_model::{Kind, Kinds, Value, Witness};
use fprec_numerics::Float;

use crate::generator::{Features, Generated, PRELUDE, spelling};
use crate::support::{Outcome, Project, seeds};

const INPUTS: usize = 12;

const DRIVER: &str = r#"
#include <fenv.h>
#include <stdio.h>
#include <string.h>
static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
static void show(const void *value, size_t size) {
    unsigned long long words[2] = {0, 0};
    memcpy(words, value, size);
    printf("%016llx%016llx\n", words[1], words[0]);
}
#define SHOW(type, call) \
    for (int mode = 0; mode < MODES; mode++) { fesetround(modes[mode]); type result = call; show(&result, sizeof result); }
"#;

#[test]
fn random_arithmetic_agrees_in_every_rounding_mode() {
    agree(0, Features { libm: false, ..Features::ALL }, &Rounding::MODES);
}

#[test]
fn random_calls_of_libm_agree_when_rounding_to_nearest() {
    agree(1 << 32, Features::ALL, &Rounding::MODES[..1]);
}

fn agree(first_seed: u64, features: Features, modes: &[Rounding]) {
    let cases: Vec<_> = seeds(100)
        .map(|seed| first_seed + seed)
        .map(|seed| {
            let (generated, mut rng) = (Generated::new(seed, features), Rng::with_seed(seed));
            let inputs = [(); INPUTS].map(|()| generated.inputs(&mut rng));
            (generated, inputs)
        })
        .collect();
    let output = run_natively(&cases, modes.len());
    let mut results = output.lines().map(|line| u128::from_str_radix(line, 16).unwrap());
    for (generated, inputs) in &cases {
        let program = generated.program();
        for (witness, &mode) in inputs.iter().flat_map(|witness| modes.iter().map(move |mode| (witness, mode))) {
            let expected = Float::from_bits(generated.returns, results.next().unwrap());
            let found = interpret(&program, witness, mode);
            let same = found.is_some_and(|found| found == expected || (found.is_nan() && expected.is_nan()));
            assert!(
                same,
                "{found:?}, but gcc gives {expected:?}, rounding {mode:?} on {witness:?}\n{}",
                generated.source()
            );
        }
    }
}

fn run_natively(cases: &[(Generated, [Witness; INPUTS])], modes: usize) -> String {
    let mut source = format!("{PRELUDE}{DRIVER}");
    let mut calls = String::new();
    for (generated, inputs) in cases {
        let (name, [ty, ..]) = (&generated.name, spelling(generated.returns));
        source += &format!("{}static void {name}_all(void) {{\n", generated.definitions);
        for witness in inputs {
            let argument = |value: Value| value.exact() + value.float().map_or("", |value| spelling(value.format())[1]);
            let arguments: Vec<_> = witness.inputs.iter().map(|(_, value)| argument(*value)).collect();
            source += &format!("SHOW({ty}, {name}({}))\n", arguments.join(", "));
        }
        source += "}\n";
        calls += &format!("{name}_all();\n");
    }
    let project = Project::new(&[("all.c", &format!("{source}int main(void) {{\n{calls}}}\n"))]);
    let flags = format!("-O0 -w -ffp-contract=off -frounding-math -fno-builtin -DMODES={modes} all.c -o all -lm");
    Outcome::of(&mut project.command("gcc", &flags)).exits(0);
    Outcome::of(&mut project.command(project.path("all").to_str().unwrap(), "")).exits(0).stdout
}

/// The result, if the run finishes with no undefined behaviour.
fn interpret(program: &Program, witness: &Witness, mode: Rounding) -> Option<Float> {
    let checks = Kinds::of(&[Kind::Memory, Kind::Integer, Kind::FloatToInt]);
    let settings = Settings { checks, stop_at_fault: true, environment: mode.into(), ..Settings::default() };
    let mut result = None;
    let mut observer = |event, _: &_| {
        if let Event::Observed { role: Role::Output, name: "return", value } = event {
            result = value.float();
        }
    };
    let run = interpreter::run(program, &settings, &mut witness.replay(), Some(&mut observer));
    result.filter(|_| run.stop == Stop::Finished)
}
