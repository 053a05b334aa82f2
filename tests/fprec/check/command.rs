//! `fprec check` on small programs whose answer turns on one rule of C, of the target or of an engine.

use crate::support::Project;

fn project(text: &str) -> Project {
    Project::new(&[("f.c", &format!("#include <assert.h>\nint nondet_int(void);\n{text}"))])
}

#[test]
fn the_target_says_whether_sums_may_be_fused() {
    let project = project("/*@ requires 1 <= x <= 2; */ void f(float x) { float p = x * x; assert(p - x * x == 0); }");
    project.fprec("check f.c").exits(0);
    project.fprec("check f.c --fp-contract").exits(1).says("fused@3 = 1");
    project.fprec("check f.c --target arm-none-eabi").exits(1);
    project.fprec("check f.c --target arm-none-eabi --fp-contract=off").exits(0);
    project.fprec("run f.c --input x=1.1").exits(0);
    project.fprec("run f.c --input x=1.1 --fp-contract").exits(1);
}

#[test]
fn a_product_that_inlining_could_fuse_is_not_proved_exact() {
    let project = project(
        "static float square(float x) { return x * x; }
         /*@ requires 1.1f <= x <= 1.1f; */ void f(float x) { assert(square(x) - square(x) == 0); }",
    );
    project.fprec("check f.c --solver none").exits(0);
    project.fprec("check f.c --solver none --fp-contract --engine split").exits(3);
}

#[test]
fn the_bounds_of_a_filter_do_not_hide_a_fused_sum() {
    for rare in
        ["float tenth = 0.1f; assert(tenth * 10 - 1 == 0);", "float big = 1e30f; assert(big * 4e8f - 3e38f > 3e38f);"]
    {
        let project = project(&format!(
            "int main(void) {{
               float a = 1.1f, b = 0;
               for (unsigned step = 0;; step++) {{
                 float y = (nondet_int() & 1) + 1.5f * a - 0.7f * b;
                 if (step == 3000000000) {{ {rare} }}
                 b = a, a = y;
                 assert(y < 100);
               }}
             }}"
        ));
        project.fprec("check f.c --engine invariants --timeout 600").exits(0);
        project.fprec("check f.c --engine invariants --fp-contract --timeout 2").exits(3);
    }
}

#[test]
fn one_run_does_not_prove_what_depends_on_an_address() {
    let project = project("int main(void) { char c; assert((unsigned long)&c % 4 == 0); }");
    project.fprec("check f.c --solver none --timeout 2").exits(3);
}

#[test]
fn a_variable_ends_with_its_block() {
    for block in
        ["{ int x = 1; p = &x; }", "for (int i = 0; i < 2; i++) p = &i;", "for (;;) { int a[1] = {1}; p = a; break; }"]
    {
        project(&format!("int main(void) {{ int *p; {block} return *p; }}"))
            .fprec("check f.c")
            .exits(1)
            .says("[memory]");
    }
    project("int main(void) { int x = 1, *p = &x; do { int y = 2; *p = *&y; continue; } while (0); return *p; }")
        .fprec("check f.c")
        .exits(0);
}

#[test]
fn a_copy_of_what_is_volatile_is_an_input() {
    let check = |body: &str| {
        let globals =
            "#include <string.h>\nstruct state { volatile int ticks; int plain; } shared; volatile float samples[4];";
        project(&format!("{globals} int main(void) {{ {body} }}")).fprec("check f.c")
    };
    check("struct state copy = shared; assert(copy.ticks == 0);").exits(1);
    check("struct state copy = shared; assert(copy.plain == 0);").exits(0);
    check("float copy[4]; memcpy(copy, (void *)samples, sizeof copy); assert(copy[3] == 0);").exits(1);
    check("struct state copy; memcpy(&copy, &shared, sizeof copy); assert(copy.ticks == 0);").exits(1);
}

#[test]
fn a_destructor_is_refused() {
    project("__attribute__((destructor)) static void last(void) { assert(0); } int main(void) {}")
        .fprec("check f.c")
        .refuses("`destructor`");
}

#[test]
fn enums_are_short_on_bare_arm() {
    let project = project("enum mode { OFF, ON }; void f(void) { assert(sizeof(enum mode) == 4); }");
    project.fprec("check f.c").exits(0);
    project.fprec("check f.c --target arm-none-eabi").exits(1);
}

#[test]
fn what_the_library_may_do_is_stated_or_unknown() {
    let check = |body: &str| {
        let project = project(&format!("#include <stdio.h>\nvoid each(int (*)(void));\nint main(void) {{ {body} }}"));
        project.fprec("check f.c --timeout 2")
    };
    check(r#"int n = 0; printf("abc%n", &n); assert(n == 0);"#).exits(3);
    check(r#"char word[4]; scanf("%s", word); puts(word);"#).says("fits its buffer").says("what `puts` reads");
    check("each(main);").says("calls nothing back");
}

#[test]
fn a_false_loop_invariant_proves_nothing_of_a_program_without_inputs() {
    let project =
        project("int main(void) { int a[2], i = 0; /*@ loop invariant i < 3; */ while (i < 5) i++; a[i] = 0; }");
    project.fprec("check f.c").exits(1).says("0 proved");
}

#[test]
fn a_false_loop_invariant_proves_nothing() {
    let project = project(
        "int main(void) {
           float x = 0;
           /*@ loop invariant x <= 3; */
           while (nondet_int()) x += 1;
           assert(x <= 3);
         }",
    );
    project.fprec("check f.c --checks assertion").exits(1).says("for granted").says("0 proved, 1 violated, 1 unknown");
}

#[test]
fn the_invariants_shown_are_proved_when_put_into_the_source() {
    let source = "int main(void) {
        double level = 0.1; float peak = 0; int phase = 0;
        CLAUSES
        while (1) {
          level = nondet_int() ? 0.3 : level / 2;
          if (!phase) assert(level < 1 && peak == 0);
          peak = phase ? 0 : peak + 0.7f;
          phase = !phase;
        }
      }";
    let report = project(&source.replace("CLAUSES", "")).fprec("check f.c --format json").exits(0).json();
    let clauses: Vec<_> =
        report["invariants"].as_array().unwrap().iter().map(|it| it["acsl"].as_str().unwrap()).collect();
    assert!(clauses.contains(&"loop invariant phase == 0 ==> peak == 0;"), "{clauses:#?}");
    project(&source.replace("CLAUSES", &format!("/*@ {} */", clauses.join("\n")))).fprec("check f.c").exits(0);
}

#[test]
fn a_long_witness_is_short_to_write() {
    let project =
        project("static float sum; /*@ requires 0 <= u <= 1; */ void f(float u) { sum += u; assert(sum <= 5000); }");
    let outcome = project.fprec("check f.c --rate 50Hz --timeout 600").exits(1);
    outcome.says("u keeps its last value").says("it fails at step 5000").says("at 50Hz, it fails after 1 min 40 s");
    project.fprec("check f.c --steps 5000 --checks assertion --timeout 600").exits(0);
    project.fprec("check f.c --rate often").refuses("expected a frequency");
}

#[test]
fn a_run_that_never_ends_is_proved_without_waiting_for_it() {
    let project = project("int main(void) { for (float t = 100; t > 0; t -= 1e-6f); assert(0); }");
    project.fprec("check f.c --timeout 600").exits(0);
    project.fprec("check f.c --checks stuck-loop").exits(1);
}

#[test]
fn a_line_from_fgets_is_terminated() {
    let project = project(
        "#include <stdio.h>\n#include <string.h>
         int main(void) { char line[4]; return fgets(line, sizeof line, stdin) ? strlen(line) : 0; }",
    );
    project.fprec("check f.c --checks memory --timeout 600").exits(0);
}

#[test]
fn a_bad_witness_file_is_refused() {
    let witness = |rest: &str| format!(r#"{{ "inputs": [{{ "name": "x", "value": "1" }}]{rest} }}"#);
    let (new, cyclic) = (witness(r#", "schema": 2"#), witness(r#", "schema": 1, "periods": { "x": 2 }"#));
    let files = [("f.c", "float f(float x) { return x; }"), ("bare", &witness("")), ("new", &new), ("cyclic", &cyclic)];
    let project = Project::new(&files);
    project.fprec("run f.c --witness bare").refuses("it lacks");
    project.fprec("run f.c --witness new").refuses("its schema is 2");
    project.fprec("run f.c --witness cyclic").refuses("`x` has no 2 values to repeat");
}

#[test]
fn an_input_that_is_either_zero_has_no_variable_in_a_relaxation() {
    let project = project(
        "/*@ requires 1 <= x <= 2; requires 1 <= y <= 2; requires 0 <= z <= 0; */
         void f(double x, double y, double z) { if (x < y) assert((int)(1 / z) != 5); }",
    );
    project.fprec("check f.c --checks assertion --engine split --timeout 0.3").exits(3);
}

#[test]
fn only_checks_that_cannot_follow_a_bad_access_are_proved() {
    for (body, status) in [
        ("test(n); spoil(n);", "proved"),
        ("if (n < 3) test(n); else spoil(n);", "proved"),
        ("test(n); while (nondet_int()) spoil(n);", "proved"),
        ("test(n); call(spoil, n);", "proved"),
        ("spoil(n); test(n);", "unknown"),
        ("test(n); spoil(9); test(n);", "unknown"),
        ("for (;;) { test(n); spoil(9); }", "unknown"),
        ("again: test(n); spoil(9); goto again;", "unknown"),
        ("test(n); spoil(9); if (n) f(n - 1);", "unknown"),
        ("test(n); spoil(9); call(test, n);", "unknown"),
        ("call(spoil, n); test(n);", "unknown"),
        ("test(n); int two[2] = {0}; qsort(two, 2, sizeof(int), order); test(n);", "unknown"),
        ("jmp_buf back; setjmp(back); test(n); spoil(9); longjmp(back, 1);", "unknown"),
    ] {
        let project = project(&format!(
            "static void test(int n) {{ assert(n < 10); }}
             #include <setjmp.h>
             #include <stdlib.h>
             static void spoil(int n) {{ int cells[4]; cells[n] = 1; }}
             static void call(void (*action)(int), int n) {{ action(n); }}
             static int order(const void *a, const void *b) {{ spoil(9); return 0; }}
             /*@ requires 0 <= n <= 9; */ void f(int n) {{ {body} }}"
        ));
        let report = project.fprec("check f.c --function f --solver none --timeout 600 --format json").json();
        let tests: Vec<_> = report["findings"].as_array().unwrap().iter().filter(|it| it["line"] == 3).collect();
        assert!(!tests.is_empty() && tests.iter().all(|it| it["status"] == status), "{body}: {report:#}");
    }
}

#[test]
fn a_fault_that_needs_some_value_of_errno_is_unknown() {
    for (body, code) in [
        ("errno = 0; sqrt(4.0); assert(errno == 0);", 3),
        ("errno = 0; sqrt(4.0); assert(errno != EDOM);", 3),
        ("errno = 0; sqrt(-1.0); assert(errno == EDOM);", 3),
        ("errno = EINVAL; assert(errno == EINVAL);", 3),
        ("errno = 0; assert(nondet_int() != 7);", 1),
    ] {
        let project = project(&format!("#include <errno.h>\n#include <math.h>\nint main(void) {{ {body} }}"));
        project.fprec("check f.c --timeout 600 --solver none").exits(code);
    }
}

#[test]
fn an_assertion_after_a_contract_on_its_line_has_a_reproducer() {
    let source = "#include <assert.h>\n/*@ requires 1 <= x <= 2; */ void f(float x) { assert(x < 1.5f); }";
    let project = Project::new(&[("f.c", source)]);
    project.fprec("check f.c --reproducer out").exits(1);
    assert!(project.path("out/1-assertion-line-2.c").exists());
}
