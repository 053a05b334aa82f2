//! The lengths that declarations and contracts give to arrays among the inputs.

use crate::support::{Outcome, Project};

fn check_lengths(source: &str, options: &str) -> Outcome {
    Project::new(&[("f.c", source)]).fprec(&format!("check f.c --function f --timeout 600 {options}"))
}

#[test]
fn an_array_is_as_long_as_its_parameter_says() {
    let check = |head: &str, body: &str| {
        let source = format!("void send(float *); {head} {{ float s = 0; {body} return s; }}");
        Project::new(&[("f.c", &source)]).fprec("check f.c --range n=0:12 --timeout 600")
    };
    let in_pairs = "for (int i = 0; i < n; i += 2) s += p[i] + p[i + 1];";
    for head in
        ["float f(int n, float p[n])", r"/*@ requires \valid(p + (0 .. n - 1)); */ float f(float *p, unsigned n)"]
    {
        check(head, in_pairs).exits(1).says("whose size for these arguments is");
        check(head, "s = p[0];").exits(1);
        check(head, "send(p); for (int i = 0; i < n; i++) s += p[i], p[n - 1 - i] = 0;").exits(0);
    }
    // The state makes it a matter for induction, which must know that the length is `n`, until `n` changes.
    let filter = "static float y; for (int i = 0; i < n; i++) y += p[i];";
    check("float f(int n, float p[n])", filter).exits(0);
    let late = "static int calls; n += calls == 40; calls = (calls + 1) % 64; for (int i = 0; i < n && i < 12; i++) s += p[i];";
    check("float f(int n, float p[n])", late).exits(1);
    let growing = "static int calls; calls = (calls + 1) % 64; for (int i = 0; i < n && i < 12; i++) s += p[i], n += calls == 40;";
    check("float f(int n, float p[n])", growing).exits(1);
    check("float f(int n, float p[2 * n + 1])", &format!("s = p[2 * n]; {in_pairs}")).exits(0);
    check(r"/*@ requires \valid(p) && \valid(p + (0 .. n - 1)); */ float f(float *p, int n)", "s = p[0];").exits(0);
}

#[test]
fn rows_of_variable_length_hold_whole_elements() {
    let sum =
        "{ double s = 0; for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) s += p[i][j]; assert(s <= 12); }";
    let ranges = "--range n=1:3 --range m=1:4 --range p=0:1";
    for (rows, length) in [("p[n][m]", ""), ("p[3][m]", ""), ("(*p)[m]", "--length p=3"), ("p[][m]", "--length p=3")] {
        let source = format!("#include <assert.h>\nvoid f(int n, int m, double {rows}) {sum}");
        check_lengths(&source, &format!("{ranges} {length}")).exits(0);
        check_lengths(&source.replace("<= 12", "< 12"), &format!("{ranges} {length}")).exits(1).says("[assertion]");
        check_lengths(&source.replace("j < m", "j <= m"), &format!("{ranges} {length} --checks memory")).exits(1);
    }
}

#[test]
fn only_valid_says_how_long_an_array_is() {
    let check = |requires: &str, body: &str| {
        let source = format!("/*@ requires {requires}; */ void f(int n, int k, int *p) {{ {body} }}");
        check_lengths(&source, "--range n=1:8 --range k=0:7")
    };
    check(r"\valid(p + (0 .. n-1)) && (\forall integer i; 0 <= i <= n ==> i == n || p[i] > 0)", "p[n] = 0;").exits(1);
    check(r"\valid(p + (0 .. n-1)) && (n < 8 ==> \valid(p + n))", "if (n < 8) p[n] = 0;").exits(0);
    check(r"k < n && \valid(p + (0 .. n-k-1))", "p[n - k - 1] = 0;").exits(0).says("--length p=N");
}

#[test]
fn a_rival_gets_the_same_lengths() {
    let source = "void f(int n, int p[n]) { p[0] = 0; } void g(int n, int p[n]) { p[0] = 0; if (n < 8) p[n] = p[n]; }";
    check_lengths(source, "--range n=1:8 --against g").exits(1).says("[memory]");
}

#[test]
fn a_count_that_wraps_does_not_meet_valid() {
    let check = |count: &str| {
        let callee = r"/*@ requires \valid(p + (0 .. n-1)); */ void fill(int *p, unsigned long n);";
        check_lengths(&format!("{callee} void f(unsigned long n) {{ int a[4]; fill(a, {count}); }}"), "--range n=0:4")
    };
    check("n").exits(0);
    check("n - 1").exits(1);
    check("(1UL << 62) + 1").exits(1);
}
