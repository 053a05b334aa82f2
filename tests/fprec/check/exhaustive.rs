//! Random programs whose every run can be tried. The oracle is this machine's own arithmetic, and each assertion's
//! limit is the true maximum or the float below it.

use std::collections::HashSet;
use std::time::Duration;

use fastrand::Rng;
use fprec::{Build, CheckOptions, Effort, Entry, Input, Kind, Kinds, SolverChoice, Verdict};

use crate::support::{assert_enough, seeds};

type Variables = [f32; 3];
type Operation = fn(f32, f32) -> f32;

/// An expression in `x`, `y` and `u`.
struct Term {
    text: String,
    value: Box<dyn Fn(Variables) -> f32>,
}

impl Term {
    fn random(depth: u32, random: &mut Rng) -> Self {
        if depth == 0 {
            let (variable, constant) = (random.usize(..4), [0.1, 0.5, 0.75, 1.0, 3.0f32][random.usize(..5)]);
            let text = ["x", "y", "u"].get(variable).map_or(format!("{constant:?}f"), |name| (*name).into());
            return Self { text, value: Box::new(move |all| all.get(variable).copied().unwrap_or(constant)) };
        }
        let operations: [(&str, Operation); 9] = [
            ("(A + B)", |a, b| a + b),
            ("(A - B)", |a, b| a - b),
            ("(A * B)", |a, b| a * b),
            ("(A / B)", |a, b| a / b),
            ("(0.5f * A + B)", |a, b| 0.5 * a + b),
            ("(A < B ? A : -B)", |a, b| if a < b { a } else { -b }),
            ("(A != B ? 1 / (A - B) : 0)", |a, b| if a == b { 0.0 } else { 1.0 / (a - b) }),
            ("(sqrtf(fabsf(A)) - truncf(B))", |a, b| a.abs().sqrt() - b.trunc()),
            ("fmodf(A, B)", |a, b| a % b),
        ];
        let (pattern, operation) = operations[random.usize(..operations.len())];
        let (a, b) = (Self::random(depth - 1, random), Self::random(random.u32(..depth), random));
        let text = pattern.replace('A', &a.text).replace('B', &b.text);
        Self { text, value: Box::new(move |all| operation((a.value)(all), (b.value)(all))) }
    }

    /// In quarters from -4 to 4, so that a loop has few states.
    fn coarse(depth: u32, random: &mut Rng) -> Self {
        let Self { text, value } = Self::random(depth, random);
        let text = format!("(floorf(4 * fminf(fmaxf({text}, -4), 4)) / 4 + 0.0f)");
        let within = |x: f32| if x.is_nan() { -4.0 } else { x.clamp(-4.0, 4.0) };
        Self { text, value: Box::new(move |all| (4.0 * within(value(all))).floor() / 4.0 + 0.0) }
    }
}

/// The effort is counted in work, so the verdict does not depend on the machine's speed.
fn verdict(source: &str, kind: Kind, engine: Option<&str>) -> Verdict {
    let texts = vec![("f.c".into(), format!("#include <assert.h>\n#include <math.h>\n{source}"))];
    let input = Input { build: Build { texts, ..Build::default() }, entry: Entry::default(), ..Input::default() };
    let solver = if engine == Some("smt") { SolverChoice::Auto } else { SolverChoice::BuiltIn };
    let effort = Effort::within(Duration::from_secs(600));
    let effort = Effort { engine: engine.map(String::from), solver, is_brief: engine != Some("smt"), ..effort };
    let options = CheckOptions { checks: Kinds::of(&[kind]), effort, ..CheckOptions::default() };
    fprec::check(&input.load().unwrap(), &options).unwrap().verdict()
}

/// A limit for `!(value > limit)`, and the verdict that it gives.
fn limit(values: impl Iterator<Item = f32>, random: &mut Rng) -> Option<(f32, Verdict)> {
    let most = values.fold(f32::NEG_INFINITY, f32::max);
    let limit = if random.bool() { (most, Verdict::Safe) } else { (most.next_down(), Verdict::Unsafe) };
    (most.abs() < f32::MAX).then_some(limit)
}

#[test]
fn every_engine_agrees_with_trying_every_input_of_a_random_program() {
    let mut proofs_by_ranges = 0;
    for seed in seeds(40) {
        let random = &mut Rng::with_seed(seed);
        let term = Term::random(3, random);
        let mut neighbours = |count| {
            let first = [0.0, 0.99999, -3.00001, 1e-19, 16_777_000.0f32][random.usize(..5)];
            std::iter::successors(Some(first), |x| Some(x.next_up())).take(count).collect::<Vec<_>>()
        };
        let (xs, mut ys) = (neighbours(700), neighbours(60));
        let ranges =
            format!("{:?}f <= x <= {:?}f && {:?}f <= y <= {:?}f && -1 <= n <= 2", xs[0], xs[699], ys[0], ys[59]);
        let mut xs = xs;
        [&mut xs, &mut ys].into_iter().filter(|all| all[0] == 0.0).for_each(|all| all.push(-0.0));
        let points = xs.iter().flat_map(|&x| ys.iter().flat_map(move |&y| [-1.0, 0.0, 1.0, 2.0].map(|u| [x, y, u])));
        let Some((limit, truth)) = limit(points.map(&term.value), random) else { continue };
        let source = format!(
            "/*@ requires {ranges}; */ void f(float x, float y, int n) {{ float u = n; assert(!({} > {limit:?}f)); }}",
            term.text
        );
        // The others cannot settle everything. A solver is slow, and knows little of `fmodf`.
        let is_for_solver = seed % 40 < 12 && !source.contains("fmodf");
        let complete = [None, Some("learn"), Some("split")].into_iter().chain(is_for_solver.then_some(Some("smt")));
        complete
            .for_each(|engine| assert_eq!(verdict(&source, Kind::Assertion, engine), truth, "{engine:?}: {source}"));
        let by_ranges = verdict(&source, Kind::Assertion, Some("invariants"));
        assert!([truth, Verdict::Unknown].contains(&by_ranges), "{source}");
        proofs_by_ranges += usize::from(by_ranges == Verdict::Safe);
        if truth == Verdict::Unsafe || seed % 40 < 8 {
            assert!([truth, Verdict::Unknown].contains(&verdict(&source, Kind::Assertion, Some("search"))), "{source}");
        }
    }
    assert_enough("proofs by ranges", proofs_by_ranges, 2);
}

#[test]
fn induction_agrees_with_visiting_every_state_of_a_random_system() {
    let (seeds, mut decided) = (seeds(24), 0);
    for seed in seeds.clone() {
        let random = &mut Rng::with_seed(seed);
        let [first, second, other, output] = [2, 2, 1, 1].map(|depth| Term::coarse(depth, random));
        let modes = random.u32(1..4);
        let (mut seen, mut pending, mut outputs) = (HashSet::new(), vec![(0f32, 1f32, 0)], Vec::new());
        while let Some((x, y, mode)) = pending.pop() {
            for u in [-1.0, 0.0, 1.0] {
                let x = if mode == 0 { &first } else { &other }.value.as_ref()([x, y, u]);
                let (y, mode) = ((second.value)([x, y, u]), (mode + u32::from(u > 0.0)) % modes);
                outputs.push((output.value)([x, y, u]));
                pending.extend(seen.insert((x.to_bits(), y.to_bits(), mode)).then_some((x, y, mode)));
            }
        }
        let (limit, truth) = limit(outputs.into_iter(), random).unwrap();
        let source = format!(
            "static float x = 0, y = 1; static unsigned mode;
             /*@ requires -1 <= n <= 1; */ void step(int n) {{
               float u = n;
               x = mode == 0 ? {} : {};
               y = {};
               mode = (mode + (n > 0)) % {modes};
               assert({} <= {limit:?}f);
             }}",
            first.text, other.text, second.text, output.text
        );
        // Alone, so that no witness hides a false proof.
        let answer = verdict(&source, Kind::Assertion, Some("induction"));
        assert!([truth, Verdict::Unknown].contains(&answer), "{source}");
        decided += usize::from(answer == truth);
    }
    assert_enough("verdicts", decided, seeds.count() / 4 + 1);
}

#[test]
fn random_stuck_loops_agree_with_following_every_run() {
    let (seeds, mut decided) = (seeds(20), 0);
    for seed in seeds.clone() {
        let random = &mut Rng::with_seed(seed);
        let [first, second] = [2, 1].map(|depth| Term::coarse(depth, random));
        let never_ends = |u: f32| {
            let (mut x, mut y, mut seen) = (0f32, u, HashSet::new());
            while x < 1.0 && seen.insert([x, y].map(f32::to_bits)) {
                x = (first.value)([x + 0.25, y, u]);
                y = (second.value)([x, y, u]);
            }
            x < 1.0
        };
        let truth = if [1.0, 2.0].into_iter().any(never_ends) { Verdict::Unsafe } else { Verdict::Safe };
        let storage = ["float x, y;", "float all[2];\n#define x all[0]\n#define y all[1]\n"][random.usize(..2)];
        let source = format!(
            "/*@ requires 1 <= n <= 2; */ float f(int n) {{
               float u = n; {storage} x = 0, y = u;
               while (x < 1) {{ x += 0.25f; x = {}; y = {}; }}
               return y;
             }}",
            first.text, second.text
        );
        let answer = verdict(&source, Kind::StuckLoop, None);
        assert!([truth, Verdict::Unknown].contains(&answer), "{answer}: {source}");
        decided += usize::from(answer == truth);
    }
    assert_enough("verdicts", decided, seeds.count() / 2 + 1);
}
