//! What ACSL clauses mean, and where they take effect.

use fprec_model::Kind;
use fprec_model::interpreter::Stop;

use crate::{compile, compile_with, function, load, run, verified};

fn holds(predicate: &str, given: &str) -> bool {
    let head = "#include <assert.h>\n#include <float.h>\n#define N 3\n#define max(a, b) a\nenum { TWO = 2 };";
    let body = "void f(float x, double y, int i, unsigned long u, unsigned char c, const int a[N])";
    let outcome = run(&compile(&format!("{head}\n{body} {{ //@ assert ({predicate});\n}}")), given);
    assert!(outcome.run.faults.iter().all(|fault| fault.kind == Kind::Assertion), "{predicate}");
    outcome.run.stop == Stop::Finished
}

#[test]
fn predicates_are_exact() {
    for (predicate, passing, failing) in [
        ("x <= 0.4", "x=0.39999998", "x=0.4"),
        ("x <= 0.4f", "x=0.4", "x=0.40000004"),
        ("x == 0.5 || x == 0.1", "x=0.5", "x=0.1"),
        ("0 < x < y <= DBL_MAX", "x=1 y=2", "x=1 y=1"),
        ("y + 1e-30 > y + x", "y=1", "y=1 x=1e-29"),
        ("i + 1 > 2147483647", "i=2147483647", "i=5"),
        ("u > i", "u=0 i=-1", "u=0 i=0"),
        ("i / TWO == -1 && i % 2 != 0", "i=-3", "i=-2"),
        ("c >> 33 == i", "c=255", "c=255 i=127"),
        ("i < 2.5", "i=2", "i=3"),
        ("1 / x > 0", "x=2", "x=0"),
        ("\\abs(x - y) <= \\max(i, 0.5)", "x=1 y=3 i=2", "x=1 y=3 i=1"),
        ("\\abs(i) == (x < 0 ? 1 : 1 << 2)", "i=-4", "i=-4 x=-1"),
        ("(i > 0 ? x : y * 2) == 1", "y=0.5", "y=0.5 i=1"),
        ("0 <= i < N ==> a[i] == 0", "i=7", "i=1 a[1]=1"),
        ("i > 0 <==> x > 0", "i=1 x=1", "i=1"),
        ("\\forall integer j, k; 0 <= j < k < N ==> a[j] <= a[k]", "a[2]=1", "a[1]=1"),
        ("\\forall integer j; 0 <= j < i ==> a[j] == 0", "i=2 a[2]=1", "i=3 a[2]=1"),
        ("\\exists integer j; 0 <= j <= N-1 && a[j] == 4", "a[2]=4", "a[2]=5"),
    ] {
        assert!(holds(predicate, passing) && !holds(predicate, failing), "{predicate}");
    }
}

#[test]
fn arithmetic_on_a_float_that_is_not_finite_is_false() {
    let program = compile("void f(float x) { x = x / x;\n/*@ assert x - x <= 1; */ }");
    assert_eq!(
        [run(&program, "x=1").lines(Kind::Assertion), run(&program, "x=0").lines(Kind::Assertion)],
        [vec![], vec![2]]
    );
}

#[test]
fn ensures_sees_the_result_and_the_old_state() {
    let program = compile(
        "/*@ assigns a[0..1];
          @ ensures \\result == n + \\old(*a); // the sum
          @ ensures \\forall integer i; 0 <= i < 2 ==> a[i] >= \\old(a[i]); */
        int f(int a[2], int n) { int sum = a[0] + n; a[0] += 1; a[1] += n; n = 0; return sum == 9 ? 0 : sum; }",
    );
    let lines = |given| run(&program, given).lines(Kind::Assertion);
    assert_eq!([lines("a[0]=3 n=2"), lines("n=9"), lines("n=-1")], [vec![], vec![2], vec![3]]);
}

#[test]
fn old_reads_only_what_is_there() {
    let stop = |guard: &str| {
        let callee = format!("/*@ ensures {guard} ==> \\old(*p) < 9; */ static void bump(int *p) {{ if (p) ++*p; }}");
        run(&compile(&format!("{callee} void f(int n) {{ bump(&n); bump(0); }}")), "n=8").run.stop
    };
    assert_eq!(stop("p != \\null"), Stop::Finished);
    assert!(matches!(stop("\\true"), Stop::Unmodelled(_)));
}

#[test]
fn a_callees_requires_is_checked_at_the_call() {
    let header = "/*@ requires value > 0; */ float root(float value);";
    let caller = format!("{header}\nfloat f(float x) {{ float (*p)(float) = root;\nreturn x < 0 ? p(x) : root(x); }}");
    let code = load(&[("a.c", &caller), ("b.c", "float root(float v) { return v; }")]).unwrap();
    let program = verified(code.program(&function("f")));
    let lines = |given| run(&program, given).lines(Kind::Assertion);
    assert_eq!([lines("x=1"), lines("x=0"), lines("x=-1")], [vec![], vec![3], vec![3]]);
}

#[test]
fn ensures_is_assumed_of_a_function_without_a_body() {
    let program = compile("//@ ensures 0 <= \\result\n//@   < 8;\nint sensor(void); int f(void) { return sensor(); }");
    assert_eq!(run(&program, "sensor=7").run.stop, Stop::Finished);
    assert!(matches!(run(&program, "sensor=8").run.stop, Stop::Excluded(_)));
}

#[test]
fn a_loop_invariant_is_checked_before_each_test() {
    let program = compile(
        "void f(int n) {\n/*@ loop invariant 0 <= i <= 3; loop assigns i; */\nfor (int i = 0; i < n; i++) {} }",
    );
    assert_eq!(
        [run(&program, "n=3").lines(Kind::Assertion), run(&program, "n=4").lines(Kind::Assertion)],
        [vec![], vec![2]]
    );
}

#[test]
fn an_assertion_belongs_to_the_path_that_it_is_on() {
    let program = compile(
        "void f(int n) { switch (n) { case 1: /*@ assert n > 0 && n < 2; */ case 2: break; }
            if (n == 3) /*@ assert n == 3; */ n = 0;
            { int n = 9; /*@ assert n == 9; */ }
            /*@ assert n != 4; */ }",
    );
    for n in 0..5 {
        assert_eq!(run(&program, &format!("n={n}")).lines(Kind::Assertion), if n == 4 { vec![4] } else { vec![] });
    }
}

#[test]
fn a_digit_separator_hides_no_annotation() {
    let text = "n = 1'000; /* a */ c = L'/' + '1'; n = 0xA'B'C'D; // b";
    assert_eq!(Vec::from_iter(fprec_frontend::comments(text).map(|(_, inside)| inside)), [" a ", " b"]);
}

#[test]
fn other_comments_and_skipped_code_are_not_acsl() {
    let text = "/*@{*/ const char *s = \"/*@ x\"; /*@}*/ /*@null@*/ //@param x\n#if 0\n/*@ nonsense */\n#endif\nvoid f(void) {}";
    assert_eq!(run(&compile_with(text, &function("f")), "").run.stop, Stop::Finished);
}
