//! The interpreter on small programs: memory, limits, sites, and the ideal run.

use fprec::{Entry, Kind, Kinds, Program};
use fprec_model::interpreter::{self, Comparison, Limit, Run, Settings, Stop};
use fprec_model::program::Role;
use fprec_model::{Value, Witness};

use crate::generator::{Features, Generated};

const HEADERS: &str =
    "#include <assert.h>\n#include <math.h>\n#include <stdint.h>\n#include <stdlib.h>\n#include <string.h>\n";

fn compile(source: &str, function: &str) -> Program {
    let entry = Entry { function: Some(function.into()), ..Entry::default() };
    let program =
        fprec_frontend::compile(&format!("{HEADERS}{source}"), &entry).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(fprec_model::program::verify(&program), Ok(()), "{program}");
    program
}

fn run_with(source: &str, settings: Settings) -> Run {
    interpreter::run(&compile(source, "main"), &settings, &mut Witness::default().replay(), None)
}

fn run_main(body: &str) -> Run {
    run_with(
        &format!("static int *dangle(void) {{ int x = 1, *p = &x; return p; }}\nint main(void) {{ {body} }}"),
        Settings::default(),
    )
}

fn kinds(run: &Run) -> Vec<Kind> {
    run.faults.iter().map(|fault| fault.kind).collect()
}

#[test]
fn bad_accesses_stop_the_run() {
    for (body, reason) in [
        ("int a[2] = {0}, b[2] = {0}; return a[b - a];", "outside `a`"),
        ("int a[2]; a[-1] = 0;", "offset -4"),
        ("int *p = 0; return p[1];", "null"),
        ("int *p = malloc(4); free(p); int *q = malloc(4); *q = 1; return *p;", "was freed"),
        ("int *p = malloc(4); free(p); free(p);", "already freed"),
        ("int x; free(&x);", "did not come from"),
        ("int *p = dangle(); dangle(); return *p;", "outlived"),
        ("char *s = \"text\"; s[0] = 0;", "read-only"),
        ("char a[8] = {0}, b[4]; memcpy(b, a, 8);", "outside `b`"),
    ] {
        let run = run_main(body);
        assert!(matches!(&run.stop, Stop::BadAccess(found) if found.contains(reason)), "{body}: {:?}", run.stop);
        assert_eq!(kinds(&run), [Kind::Memory], "{body}");
    }
}

#[test]
fn sound_programs_finish() {
    for body in [
        "int x = 7, *p = &x, *q; for (int i = 0; i < sizeof p; i++) ((char *)&q)[i] = ((char *)&p)[i]; assert(*q == 7);",
        "int a[3] = {1, 2, 3}; assert(*(int *)((uintptr_t)a + 8) == 3);",
        "char *huge = calloc(1LL << 40, 1); huge[1LL << 39] = 1; assert(huge[1LL << 39] + huge[5000] == 1);",
        "char a[9000]; for (int i = 0; i < 9000; i++) a[i] = i % 100; memmove(a + 3, a, 8990); assert(a[8992] == 89);",
        "char a[2000]; double x = 0.1, y; memcpy(a + 1020, &x, 8); y = *(double *)(a + 1020); assert(x == y);",
        "float x = 0.1f; double y = x; assert(x < 0.2f && !(x < 0.1f) && x <= 0.1f && y != 0.1 && y / 2 - y < 0);",
    ] {
        let run = run_main(body);
        assert_eq!((&run.stop, kinds(&run)), (&Stop::Finished, vec![]), "{body}");
    }
}

#[test]
fn uninitialised_memory_is_drawn_once() {
    let run = run_main("int a[2]; assert(a[1] == a[1]);");
    assert_eq!((kinds(&run), run.stop), (vec![Kind::Memory], Stop::Finished));
    assert_eq!(run.consumed.inputs, [("uninitialised".into(), Value::Int(0))]);
}

#[test]
fn only_a_checked_assertion_ends_a_run() {
    let source = "int main(void) { int z = 0; double d = 1.0 / z; z = 1 / z; assert(z); return (int)d; }";
    let run = run_with(source, Settings::default());
    assert_eq!((kinds(&run), run.stop), (vec![Kind::DivByZero, Kind::Integer, Kind::Assertion], Stop::Fault));
    let run = run_with(source, Settings { checks: Kinds::of(&[Kind::FloatToInt]), ..Settings::default() });
    assert_eq!((kinds(&run), run.stop), (vec![Kind::FloatToInt], Stop::Finished));
}

#[test]
fn recursion_keeps_each_calls_values() {
    let source =
        "int swap(int a, int b, int n) { int kept[1] = {a}; return n ? swap(b, a, n - 1) + kept[0] - a : a - b; }
                  int main(void) { assert(swap(5, 2, 100001) == -3); }";
    assert_eq!(run_with(source, Settings::default()).stop, Stop::Finished);
}

#[test]
fn every_run_ends_at_a_limit() {
    let small = Settings { max_instructions: 1 << 24, max_memory: 1 << 20, max_depth: 1000, ..Settings::default() };
    for (source, settings, limit) in [
        ("int main(void) { for (;;) {} }", small, Limit::Instructions),
        (
            "int main(void) { for (;;) {} }",
            Settings { deadline: Some(std::time::Instant::now()), ..small },
            Limit::Time,
        ),
        ("int main(void) { return main(); }", small, Limit::Depth),
        ("int main(void) { for (;;) *(char *)malloc(1000) = 1; }", small, Limit::Memory),
    ] {
        assert_eq!(run_with(source, settings).stop, Stop::Limit(limit), "{source}");
    }
}

#[test]
fn a_fault_is_recorded_once_for_each_chain_of_calls() {
    let source = "double g(double x) { return log(x); }\nint main(void) {\nfor (int i = 0; i < 3; i++) g(0);\ng(0); }";
    let run = run_with(source, Settings::default());
    let first = run.faults[0].site.span.line;
    let found: Vec<_> = run
        .faults
        .iter()
        .map(|fault| (fault.site.calls.iter().map(|call| call.line - first).collect(), fault.count))
        .collect();
    assert_eq!(found, [(vec![2], 3), (vec![3], 1)]);
}

fn compare<'p>(program: &'p Program, x: f64) -> Comparison<'p> {
    interpreter::compare(program, &Settings::default(), &Witness::from(vec![("x".into(), Value::Float(x.into()))]))
}

/// The machine's and the ideal result of `f(x)`, and whether the ideal one restarted.
fn result(body: &str, x: f64) -> (String, Option<String>, bool) {
    let program = compile(&format!("double f(double x) {{ {body} }}"), "f");
    let row = compare(&program, x).rows.into_iter().find(|row| row.role == Role::Output).unwrap();
    (row.machine.to_string(), row.ideal.map(|ideal| ideal.decimal(30)), row.restarted)
}

#[test]
fn copies_and_sign_bit_operations_keep_the_ideal() {
    let start = "union { double d; uint64_t u; uint32_t w[2]; char c[8]; } a = {x - 0.1}, b = {-1};";
    for (body, sign) in [
        ("memcpy(&b, &a, 8); return b.d;", "-"),
        ("for (int i = 0; i < 8; i++) b.c[i] = a.c[i]; return b.d;", "-"),
        ("a.u &= ~0ULL >> 1; return a.d;", ""),
        ("a.w[1] ^= 0x80000000; return a.d;", ""),
        ("b.u = (b.u & 1ULL << 63) | (a.u << 1 >> 1); return b.d;", "-"),
        ("return (a.w[1] & 0x7ff00000) == 0x7ff00000 ? 0 : a.d;", "-"),
    ] {
        let expected = format!("{sign}0.1");
        assert_eq!(result(&format!("{start} {body}"), 0.0), (expected.clone(), Some(expected), false), "{body}");
    }
    let (machine, ideal, restarted) = result(&format!("{start} a.w[0] = 0; return a.d * 2;"), 0.0);
    assert!(restarted && ideal.unwrap().starts_with(&machine[..15]));
}

#[test]
fn the_ideal_run_takes_its_own_branches_and_casts() {
    let outcome = |machine: &str, ideal: &str| (machine.into(), Some(ideal.into()), false);
    assert_eq!(result("if (x + 0.1 + 0.2 == 0.3) return 1; return 2;", 0.0), outcome("2", "1"));
    assert_eq!(result("return (int)((x + 0.7 + 0.1) * 10);", 0.0), outcome("7", "8"));
    assert_eq!(result("int n = 0; while (x < 1) { x += 0.1; n++; } return n;", 0.0), outcome("11", "10"));
    assert_eq!(result("double y = sin(x); return y != y;", 1.0), outcome("0", "0"));
}

#[test]
fn rows_match_again_after_the_runs_rejoin() {
    let source = "double f(double x) { double y, z;
        for (int i = 0; i < 2; i++) { if (x + 0.1 + 0.2 > 0.3) { assert(x == 0); y = 1; } else y = 2; z = y + i; }
        return z; }";
    let program = compile(source, "f");
    let comparison = compare(&program, 0.0);
    let rows = comparison.rows.iter().filter(|row| ["y", "z"].contains(&row.name));
    let ideals: Vec<_> = rows.map(|row| row.ideal.as_ref().map(|ideal| ideal.to_f64())).collect();
    assert_eq!(ideals, [None, Some(2.0), None, Some(3.0)]);
    assert_eq!(comparison.partings.len(), 2);
}

#[test]
fn an_ideal_run_that_never_ends_is_given_up() {
    let program = compile("double f(double x) { while (1 + x > 1) x /= 2; return x; }", "f");
    let comparison = compare(&program, 1.0);
    assert_eq!(comparison.run.stop, Stop::Finished);
    assert!(comparison.ideal_stop.is_some() && comparison.rows.last().unwrap().ideal.is_none());
}

/// A plain run takes short cuts that a watched one does not.
#[test]
fn plain_and_compared_runs_agree() {
    let mut rng = fastrand::Rng::with_seed(1);
    for seed in 0..60 {
        let generated = Generated::new(seed, Features::ALL);
        let program = generated.program();
        for witness in [(); 5].map(|()| generated.inputs(&mut rng)) {
            let plain = interpreter::run(&program, &Settings::default(), &mut witness.replay(), None);
            let compared = interpreter::compare(&program, &Settings::default(), &witness);
            assert_eq!((&plain.faults, &plain.stop), (&compared.run.faults, &compared.run.stop), "seed {seed}");
            assert_eq!(plain.consumed, witness, "seed {seed}");
            let output = compared.rows.last().unwrap();
            assert!(
                output.role == Role::Output && (output.ideal.is_some() || compared.ideal_stop.is_some()),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn a_large_table_reads_as_it_was_initialised() {
    // At nine bytes each, some values lie across two pages.
    let rows: String = (0..400).map(|row| format!("{{{}, {row}.1}},", row % 100)).collect();
    let source = format!(
        "struct __attribute__((packed)) row {{ char tag; double value; }} table[500] = {{{rows}}};
        int main(void) {{
            table[200].tag = 7;
            for (int i = 499; i >= 0; i--) {{
                assert(table[i].tag == (i == 200 ? 7 : i < 400 ? i % 100 : 0));
                assert(table[i].value == (i < 400 ? (10 * i + 1) / 10.0 : 0));
            }}
            memset(table, 0, sizeof table);
            assert(table[399].value == 0);
        }}"
    );
    assert_eq!(run_with(&source, Settings::default()).stop, Stop::Finished);
}
