//! Bad input is refused, with its place.

use fprec_frontend::{Build, Codebase, Entry};

use crate::{compile_with, function, strings};

#[track_caller]
fn assert_refused(text: &str, entry: &Entry, expected: &str) {
    let error = fprec_frontend::compile(text, entry).map(drop).expect_err(expected).to_string();
    assert!(error.contains(expected), "`{error}` lacks `{expected}`");
}

#[test]
fn bad_source_is_refused_with_its_place() {
    for (text, expected) in [
        ("", "no function is defined"),
        ("int f(void) {\n  return y; }", "input.c:2:10: "),
        ("int f(void) { return 1 }", "input.c:1:2"),
        ("int f(void) {", "input.c:1:13: "),
        ("\n#include <absent.h>", "input.c:2:"),
        ("int f(void) { return 1 @ 2; }", "input.c:1:24: stray `@`"),
        ("void f(void) {\n  _Complex float z = 1; }", "input.c:2:"),
        ("void f(void *p) { goto *p; }", "input.c:1:19: this statement is not supported"),
        ("void f(void) {} void g(void) {}", "choose an entry with --function: f, g"),
        ("/*@ require x > 0; */ void f(int x) {}", "input.c:1:5: this ACSL is not understood: expected `requires`"),
        ("/*@ requires x > 0 */ void f(int x) {}", "expected an operator or `;`"),
        ("/*@ requires \\sum(x) > 0; */ void f(int x) {}", "input.c:1:14: `\\sum` is not supported"),
        ("/*@ requires y > 0; */ void f(int x) {}", "input.c:1:14: no variable `y`"),
        ("/*@ requires x > 0; */ int x; void f(void) {}", "must come just before a function"),
        ("void f(int *p) { /*@ assert \\valid(p); */ }", "supported only as a clause of `requires`"),
        ("void f(int x) { /*@ loop invariant x; */ x++; }", "must come just before a loop"),
        ("/*@ requires \\forall integer i; i != x; */ void f(int x) {}", "a quantifier needs limits"),
        ("/*@ requires 0 < x < 1; */ void f(int x) {}", "no value of `x` meets the preconditions"),
    ] {
        assert_refused(text, &Entry::default(), expected);
    }
}

#[test]
fn an_unsupported_construct_matters_only_where_it_is_reachable() {
    let text = "void odd(void *p) { goto *p; } void plain(void) {} void caller(void) { odd(0); }";
    assert_eq!(compile_with(text, &function("plain")).functions.len(), 2);
    assert_refused(text, &function("caller"), "not supported");
}

#[test]
fn bad_options_are_refused() {
    let text = "void f(float x, int n) {}";
    for (range, expected) in [
        ("y=0:1", "names no input; they are x, n"),
        ("x=1:0", "no value"),
        ("n=0.2:0.8", "no value"),
        ("x", "NAME=LOW:HIGH"),
    ] {
        assert_refused(text, &Entry { ranges: strings(&[range]), ..Entry::default() }, expected);
    }
    assert_refused(text, &Entry { lengths: strings(&["x=4"]), ..Entry::default() }, "names no pointer");
    assert_refused(
        text,
        &Entry { assumptions: strings(&["x < z"]), ..Entry::default() },
        "--assume:1:5: no variable `z`",
    );
    assert_refused(text, &function("g"), "no function `g` is defined");
    let missing = Codebase::load(&Build { files: vec!["absent.c".into()], ..Build::default() });
    assert!(missing.is_err_and(|error| error.message.starts_with("cannot read absent.c")));
}

#[test]
fn what_is_too_large_or_too_deep_is_refused() {
    let doubling: String = (1..40).map(|n| format!("#define M{n} M{0} M{0}\n", n - 1)).collect();
    let unions: String = (1..60).map(|n| format!("union u{n} {{ union u{0} a, b; }};", n - 1)).collect();
    for (text, expected) in [
        (format!("int f(void) {{ return {}1{}; }}", "(".repeat(5000), ")".repeat(5000)), "input.c:1:"),
        (format!("int f(int n) {{ return {}n; }}", "- ".repeat(200_000)), "at most 100000 tokens"),
        (format!("/*@ requires {}n; */ void f(int n) {{}}", "(".repeat(5000)), "at most 4000 characters"),
        ("#include \"input.c\"\n#include \"input.c\"".into(), "input.c:"),
        (format!("{doubling}M39"), "input.c"),
        (format!("union u0 {{ int n; }}; {unions} void f(union u59 *u) {{}}"), "input.c:1:"),
        ("void f(void) { char huge[1L << 40]; }".into(), "an object may have at most"),
        ("void f(float a[10000000]) {}".into(), "the inputs have more than"),
    ] {
        assert_refused(&text, &Entry::default(), expected);
    }
}
