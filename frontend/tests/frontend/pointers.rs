//! Storage that is reached through pointers: who may write it, and whether it is an output.

use fprec_frontend::Entry;
use fprec_model::Kind;
use fprec_model::interpreter::{Limit, Stop};
use fprec_model::program::Role;

use crate::{Outcome, compile_with, function, load, run, strings};

fn run_f(text: &str, given: &str) -> Outcome {
    run(&compile_with(text, &function("f")), given)
}

fn after_init() -> Entry {
    Entry { init: Some("init".into()), ..function("f") }
}

#[test]
fn a_pointer_that_other_code_sets_may_have_left_its_initial_value() {
    let text = "static int one(void) { return 1; } static int two(void) { return 2; } static int (*pick)(void) = one;
        void choose(void) { pick = two; } int f(void) { return pick(); }";
    assert_eq!(run_f(text, "callback=5").values(Role::Output), "return=1");
    assert_eq!(run_f(text, "callback=5 pick.moved=1").values(Role::Output), "return=5");
}

#[test]
fn a_pointer_that_nothing_sets_keeps_its_initial_value() {
    let text = "static const int a[] = {4}, b[] = {6}; static int one(void) { return 1; } int (*table[])(void) = {one};
        static struct { const int *low, *high; int gain; } s = {a, b, 1};
        void tune(int gain) { s.gain = gain; s.high = a; } int f(void) { return *s.low + table[0](); }";
    let outcome = run_f(text, "");
    assert!(outcome.inputs().ends_with("s.high.moved s.gain") && !outcome.inputs().contains("s.low"));
    assert_eq!(outcome.values(Role::Output), "return=5");
}

#[test]
fn a_pointer_may_be_set_under_another_type() {
    let moves = |code: &str| {
        let text = format!("#include <stdint.h>\n#include <stdlib.h>\n#include <string.h>
            static char a[2], b[2]; static struct {{ int k; char *p, name[4]; union {{ char *q; long bits; }}; }} s = {{1, a, .q = a}};
            static void clear(void *v) {{ memset(v, 0, sizeof s); }}
            int f(void) {{ return *s.p + *s.q; }} void set(char *other) {{ s.k = 2; {code}; }}");
        let inputs = run_f(&text, "").inputs();
        ["s.p.moved", "s.q.moved"].map(|name| inputs.contains(name))
    };
    for code in [
        "clear(&s)",
        "memset(&s.k, 0, sizeof s)",
        "memcpy(&s.p, &other, sizeof other)",
        "strtol(a, &s.p, 10)",
        "void **v = (void **)&s.p; *v = b",
        "*(uintptr_t *)&s.p = 0",
        "uintptr_t at = (uintptr_t)&s; *(long *)(at + 8) = 0",
    ] {
        assert!(moves(code)[0], "{code}");
    }
    assert!(moves("s.bits = 0")[1]);
    for code in ["memset(s.name, 0, 4)", "memcpy(other, &s, sizeof s)", "s.k = s.bits", "int *k = &s.k; *k = 3"] {
        assert_eq!(moves(code), [false; 2], "{code}");
    }
}

#[test]
fn a_write_counts_through_a_pointer_that_is_stepped_or_copied() {
    let start = "#include <string.h>\nstatic int x[2], *p = x;";
    let inputs = |code: &str| {
        run_f(&format!("{start} int f(void) {{ return x[0]; }} int g(void) {{ {code}; return 0; }}"), "").inputs()
    };
    for code in ["*p++ = 1", "*(p += 1) = 1", "*({ p++; }) = 1", "int *q; memcpy(&q, &p, sizeof q); *q = 1"] {
        assert_eq!(inputs(code), "x[0] x[1]", "{code}");
    }
    for code in ["p++", "return *p++"] {
        assert_eq!(inputs(code), "", "{code}");
    }
    let counter = format!("{start} int f(void) {{ int *q; memcpy(&q, &p, sizeof q); return ++*q; }}");
    assert!(run_f(&counter, "").values(Role::Output).contains("return=3"));
}

#[test]
fn a_compound_literal_is_state() {
    let text = "static const struct { int *sum; } s = {(int[1]){3}}; void f(void) { s.sum[0]++; }";
    assert_eq!(run_f(text, "").values(Role::Output), "s.sum[0]=4 s.sum[0]=5 s.sum[0]=6");
    let text = "struct gains { int p; } *const gains = &(struct gains){3}; int f(void) { return gains->p; }";
    assert_eq!(run_f(text, "").inputs(), "gains->p");
}

#[test]
fn a_static_in_a_table_is_an_input_if_its_address_gets_to_a_writer() {
    let inputs = |more: &str| {
        let table = "static int k = 1; struct row { int *p; }; static const struct row rows[] = {{&k}};";
        run_f(&format!("{table} int f(void) {{ return k; }} {more}"), "").inputs()
    };
    for writer in [
        "static const struct row *now; void choose(void) { now = rows; } void set(void) { *now->p = 2; }",
        "void enrol(const struct row *); void start(void) { enrol(rows); }",
        "void get(struct row *copy) { *copy = rows[0]; }",
        "struct row get(void) { return rows[0]; }",
        "const struct row *const public = rows;",
        "static const unsigned long places[] = {(unsigned long)&k}; void set(void) { *(int *)places[0] = 2; }",
    ] {
        assert_eq!(inputs(writer), "k", "{writer}");
    }
    for reader in [
        "static const struct row *now; void choose(void) { now = rows; } int get(void) { return *now->p; }",
        "int get(void) { return *rows[0].p; } void set(struct row *other) { *other->p = 2; }",
    ] {
        assert_eq!(inputs(reader), "", "{reader}");
    }
}

#[test]
fn state_that_the_entry_points_at_may_be_written_by_others() {
    let text = "static int total, *last; int f(void) { last = &total; return total; }";
    assert_eq!(run_f(text, "").inputs(), "");
    assert!(run_f(&format!("{text} void clear(void) {{ *last = 5; }}"), "").inputs().contains("total"));
}

#[test]
fn what_is_written_through_a_global_pointer_or_one_that_init_sets_is_an_output() {
    let outputs = |text, entry: &Entry| run(&compile_with(text, entry), "").values(Role::Output);
    assert!(outputs("int *p; void f(void) { p[0] = 7; }", &function("f")).starts_with("p[0]=7"));
    let text = "static int out, *p; void init(void) { p = &out; } void f(void) { *p = 7; }";
    assert_eq!(outputs(text, &after_init()), "out=7");
    let text = "#include <stdlib.h>\nstruct v { int *d; };
        void init(struct v *v) { v->d = calloc(1, 4); } void f(struct v *v) { *v->d = 7; }";
    assert_eq!(outputs(text, &after_init()), "*v->d=7");
}

#[test]
fn a_function_without_a_body_reaches_what_it_could_find() {
    for text in [
        "static int g; int *const public = &g; void other(void); int f(void) { g = 0; other(); return g; }",
        "void dma(unsigned long); int f(void) { int g = 0; dma((unsigned long)&g); return g; }",
        "struct base { short a, b; }; void update(struct base *);
         int f(void) { struct { struct base base; char g; } d = {0}; struct base *p = &d.base; update(p); return d.g; }",
    ] {
        assert!(run_f(text, "g=7 dma(g)=7 update(p)[*]=7").values(Role::Output).starts_with("return=7"), "{text}");
    }
    let text = "static int a[1]; static const struct c { int *p; } c = {a}; void hal(const struct c *);
        void f(void) { hal(&c); }";
    assert_eq!(run_f(text, "").run.stop, Stop::Limit(Limit::Steps));
}

#[test]
fn a_union_gets_the_inputs_of_a_member_without_padding() {
    let text = "union u { struct { unsigned a : 1, b : 2; } bits; unsigned raw; }; void f(union u u) {}";
    assert_eq!(run_f(text, "").inputs(), "u.raw");
}

#[test]
fn a_name_that_is_asked_for_is_observed_after_calls_and_struct_assignments() {
    let text = "struct v { int a; }; static void set(int *p) { *p = 2; }
        void f(void) { struct v w = {3}, v = w; int y = 1; set(&y); w.a = 4; v = w; }";
    let program = compile_with(text, &Entry { observed: strings(&["y", "v"]), ..function("f") });
    assert_eq!(run(&program, "").values(Role::Assigned), "w.a=3 v.a=3 y=1 *p=2 y=2 w.a=4 v.a=4");
}

#[test]
fn a_range_on_a_parameter_leaves_its_namesakes_alone() {
    let text = "volatile int x; static int get(void) { return x; } int f(int x) { return get(); }";
    let limited = |ranges: &[&str]| {
        let program = compile_with(text, &Entry { ranges: strings(ranges), ..function("f") });
        program.functions.values().flat_map(|it| it.inputs.values()).filter(|it| it.range.is_some()).count()
    };
    assert_eq!((limited(&["x=0:1"]), limited(&["x=0:1", "::x=0:1"])), (1, 2));
}

#[test]
fn a_call_must_give_the_memory_that_valid_asks_for() {
    let text = "/*@ requires \\valid(p + (0 .. n-1)); */ void g(float *p, int n);
        void f(int n) { float a[2]; g(a, n); }";
    assert_eq!(["n=0", "n=2", "n=3"].map(|given| run_f(text, given).lines(Kind::Memory)), [vec![], vec![], vec![2]]);
}

#[test]
fn an_ensures_that_has_no_model_does_not_drop_the_run() {
    for (ensures, is_assumed) in [
        ("*p != \\null", false),
        ("n == \\old(n) + 1", false),
        ("\\result > n", true),
        ("p != \\null ==> \\result > 0", true),
    ] {
        let text =
            format!("static int n; /*@ ensures {ensures}; */ int g(int **p); void f(void) {{ int *p = 0; g(&p); }}");
        let stop = run_f(&text, "").run.stop;
        assert!(stop != Stop::Finished && matches!(stop, Stop::Excluded(_)) == is_assumed, "{ensures}");
    }
}

#[test]
fn a_call_that_disagrees_with_the_definition_about_floats_is_an_error() {
    for declaration in ["double g(double);", "float g();", "double g(float);"] {
        let caller = format!("{declaration} float f(void) {{ return g(1.0f); }}");
        let code = load(&[("a.c", "float g(float x) { return x; }"), ("b.c", &caller)]).unwrap();
        assert!(code.program(&function("f")).unwrap_err().to_string().contains("missing or wrong"), "{declaration}");
    }
}

#[test]
fn corners_of_the_library_are_as_in_glibc() {
    let text = "#include <stdlib.h>\nint f(void) { char *end; strtod(\"nan(1_a)x\", &end); return *end + !realloc(malloc(1), 0); }";
    assert_eq!(run_f(text, "").values(Role::Output), "return=121");
}

#[test]
fn what_is_not_modelled_is_stated() {
    for (text, words) in [
        ("void f(int n, int m, float p[n * m]) {}", "the most that it may"),
        ("union u { struct { char a; int b; } s; char r[6]; }; void f(union u u) {}", "padding"),
        ("#include <stdio.h>\nvoid f(void) { float x; scanf(\"%f\", &x); }", "sets every argument"),
        ("static int flag; int f(void) { return *(volatile int *)&flag; }", "not declared `volatile`"),
        ("#include <stdlib.h>\nvoid *f(void) { return malloc(4); }", "missing from the outputs"),
        ("/*@ requires \\separated(a, b); */ void g(int *a, int *b); void f(int *a) { g(a, a); }", "not checked"),
        ("void f(void) {}", "called once"),
    ] {
        let program = compile_with(&format!("{text} void init(void) {{}}"), &after_init());
        assert!(program.assumptions.iter().any(|sentence| sentence.contains(words)), "{text}");
    }
}
