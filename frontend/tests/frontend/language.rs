//! C and its library, on every target and against the C compiler.

use std::process::Command;

use fprec_frontend::{Build, Codebase, Entry, Target};
use fprec_model::interpreter::Stop;
use fprec_model::program::{Initial, Role};
use fprec_model::{Id, Kind};
use fprec_numerics::{Float, rational};

use crate::{compile, compile_with, function, load, run, verified};

const PROGRAMS: [&str; 5] = ["control", "numbers", "objects", "overrides", "library"];

fn path(program: &str) -> String {
    format!("{}/tests/frontend/programs/{program}.c", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn self_checking_programs_pass_on_every_target() {
    for (name, target) in PROGRAMS.into_iter().flat_map(|name| Target::ALL.map(|target| (name, target))) {
        let build = Build { files: vec![path(name).into()], target, ..Build::default() };
        let run = run(&verified(Codebase::load(&build).and_then(|code| code.program(&Entry::default()))), "").run;
        let is_planned = |kind| {
            name == "numbers" && matches!(kind, Kind::Invalid | Kind::DivByZero | Kind::Overflow)
                || kind == Kind::Underflow
                || kind == Kind::Absorption
        };
        let faults: Vec<_> = run.faults.iter().filter(|fault| !is_planned(fault.kind)).collect();
        assert!(run.stop == Stop::Finished && faults.is_empty(), "{name} on {target}: {:?} {faults:?}", run.stop);
    }
}

#[test]
fn self_checking_programs_pass_with_the_c_compiler() {
    for name in PROGRAMS {
        let binary = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
        let flags = ["-w", "-std=gnu17", "-frounding-math", "-o", &binary, &path(name), "-lm"];
        assert!(Command::new("cc").args(flags).status().unwrap().success());
        let output = Command::new(&binary).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn designators_that_cannot_be_followed_are_refused() {
    for object in [
        "struct { int a, b; } v[2] = {[0 ... 1].a = 1, 2};",
        "union u { int i; char c; } v[1] = {(union u){-1}, [0].c = 0};",
    ] {
        let error = load(&[("a.c", object)]).err().unwrap();
        assert!(error.to_string().contains("the designators of this initialiser"), "{error}");
    }
}

#[test]
fn targets_differ_in_sizes_and_signs() {
    let text = "int f(void) { return sizeof(long) * 1000 + sizeof(long double) * 10 + ((char)-1 < 0); }";
    for (target, expected) in Target::ALL.into_iter().zip([8161, 4121, 8160, 4080]) {
        let build = Build { texts: vec![("f.c".into(), text.into())], target, ..Build::default() };
        let program = verified(Codebase::load(&build).unwrap().program(&Entry::default()));
        assert_eq!(run(&program, "").values(Role::Output), format!("return={expected}"), "{target}");
    }
}

#[test]
fn literals_and_static_initialisers_keep_their_ideal_values() {
    let program =
        compile("#define K 0.1f\nstatic const float k = 1.0f / 3 + 1;\nfloat f(void) { return k * -K * 0.5f; }");
    let ideals: Vec<_> =
        program.functions[program.entry].literals.values().filter_map(|literal| literal.ideal.clone()).collect();
    assert_eq!(ideals, ["0.1", "-0.1"].map(|text| rational::parse(text).unwrap()));
    let Initial::Literal(literal) = &program.globals[Id::new(0)].initial[0].1 else { panic!("not a number") };
    assert_eq!(literal.ideal, rational::parse("4/3").ok());
}

#[test]
fn a_static_initialiser_has_its_ideal_value_or_is_an_assumption() {
    let compiled = |declaration: &str| compile(&format!("static const {declaration}; double f(void) {{ return k; }}"));
    for (initialiser, ideal) in [
        ("1.0f / 3 - 0.333f", "1/3000"),
        ("__builtin_fabs(-0.1)", "0.1"),
        ("__builtin_copysign(0.1, -2)", "-0.1"),
        ("(double){0.1}", "0.1"),
        ("0.1 + 1 / __builtin_inf()", "0.1"),
        ("0.1 + 0.2 > 0.3 ? 1 : 2.0", "2"),
        ("(int)(0.29 * 100)", "29"),
        ("0.1 * (1 + (int)2.5)", "0.3"),
    ] {
        let program = compiled(&format!("double k = {initialiser}"));
        let Initial::Literal(literal) = &program.globals[Id::new(0)].initial[0].1 else { panic!("not a number") };
        assert_eq!((&literal.ideal, program.assumptions.len()), (&rational::parse(ideal).ok(), 0), "{initialiser}");
    }
    for (declaration, count) in [
        ("int k = 0.29 * 100", 1),
        ("int n = 0.29 * 100, k = n + 1", 1),
        ("double k = 1 / (0.1 * 3 - 0.3)", 1),
        ("double k = __builtin_ceil(0.07 * 100)", 1),
        ("int k = 0.25 * 100 + 0.1", 0),
        ("double k = -__builtin_inf()", 0),
    ] {
        let assumptions = compiled(declaration).assumptions;
        assert_eq!(assumptions.iter().filter(|it| it.contains("over the reals")).count(), count, "{declaration}");
    }
}

#[test]
fn assignments_are_observed_under_their_source_text() {
    let text = "#define LAST 1\nstruct s { float low; int y[2]; };
        struct s f(void) { struct s v = {1.5f, {2}}, *p = &v; int i = 0; p->low *= 2; (*p).y[LAST] = ++i; return v; }";
    let outcome = run(&compile(text), "");
    assert_eq!(outcome.values(Role::Assigned), "v.low=1.5 v.y[0]=2 i=0 p->low=3 i=1 (*p).y[LAST]=1");
    assert_eq!(outcome.values(Role::Returned), "return.low=3 return.y[0]=2 return.y[1]=1");
}

#[test]
fn a_fault_is_at_its_operator_or_at_the_use_of_its_macro() {
    let text = "#define RATIO(a, b) ((a) / (b))\n#define SAME(a) a\nvoid f(float x) {\n/* é */ x = (1 + x) / (x);\nx = RATIO(1, 0.0f);\nx = SAME(1 / 0.0f); }";
    let faults = run(&compile(text), "").run.faults;
    assert_eq!(
        faults.iter().map(|fault| (fault.site.span.line, fault.site.span.column)).collect::<Vec<_>>(),
        [(4, 21), (5, 5), (6, 12)]
    );
}

#[test]
fn a_read_before_any_assignment_is_a_fault() {
    for body in ["float x; if (n) x = 1;", "if (!n) goto end; float x = 1; end:", "float x = n ? 1 : x;"] {
        let program = compile(&format!("float f(int n) {{ {body}\nreturn x; }}"));
        assert_eq!(run(&program, "n=0").lines(Kind::Memory).len(), 1, "{body}");
        assert_eq!(run(&program, "n=1").lines(Kind::Memory), [], "{body}");
    }
    let program = compile("float f(int n) { float x; if (n) x = 1; else x = 2; return x; }");
    assert!(program.functions[program.entry].slots.is_empty());
}

#[test]
fn a_subscript_is_checked_against_its_own_array() {
    let program = compile(
        "struct { int a[2], b[2]; } const s = {0}; const int m[2][2] = {0};
        int f(int i, int j) { const int *end = &s.a[2 + 0 * i];
            return s.a[i]
                + m[0][j]; }",
    );
    let lines = |given| run(&program, given).lines(Kind::Memory);
    assert_eq!([lines("i=1 j=1"), lines("i=2"), lines("j=2")], [vec![], vec![3], vec![4]]);
}

#[test]
fn only_signed_arithmetic_overflows() {
    let program = compile("void f(int i, unsigned u, short s) {\nu++; s++;\ni++; }");
    assert_eq!(run(&program, "i=2147483647 u=4294967295 s=32767").lines(Kind::Integer), [3]);
}

#[test]
fn the_functions_of_other_verifiers_keep_their_meaning() {
    let program = compile(
        "#include <klee/klee.h>\nvoid reach_error(void) {} float __VERIFIER_nondet_float(void);
        int main(void) { double d[2]; klee_make_symbolic(d, sizeof d, \"d\"); int n = klee_range(1, 4, \"n\");
            __VERIFIER_assume(n != 3);
            if (__VERIFIER_nondet_float() > 1) reach_error();
            __CPROVER_assert(d[1] != 2, \"two\");
            if (n == 2) abort();
            klee_assert(n != 2); }",
    );
    assert_eq!(run(&program, "").inputs(), "d[0] d[1] n __VERIFIER_nondet_float");
    let lines = |given| run(&program, given).lines(Kind::Assertion);
    assert_eq!([lines("__VERIFIER_nondet_float=inf"), lines("d[1]=2"), lines("n=2")], [vec![5], vec![6], vec![]]);
    assert!(matches!(run(&program, "n=3").run.stop, Stop::Excluded(_)));
}

#[test]
fn the_library_is_known_without_its_header_and_yields_to_a_definition() {
    let program = compile_with(
        "double fabs(double x) { return 7; } double f(void) { return fabs(-1) + sqrt(2.25) + isnan(1.0); }",
        &function("f"),
    );
    assert_eq!(run(&program, "").values(Role::Output), "return=8.5");
    let program = compile("float signal(void), random(void); float f(void) { return signal() + random(); }");
    assert_eq!(run(&program, "signal=1 random=0.5").values(Role::Output), "return=1.5");
}

#[test]
fn text_is_read_as_the_nearest_double_or_not_at_all() {
    let read =
        |text: &str| run(&compile(&format!("#include <stdlib.h>\ndouble f(void) {{ return atof(\"{text}\"); }}")), "");
    // Near ties, which an approximate power of ten gets wrong.
    for text in
        ["5e125", "69e267", "999e-26", "7861e-34", "75569e-254", "9210917e80", "84863171e114", "36167929443327e-159"]
    {
        let expected = Float::from(text.parse::<f64>().unwrap());
        assert_eq!(read(text).values(Role::Output), format!("return={expected}"));
    }
    assert!(matches!(read("9007199254740992.9999999999").run.stop, Stop::Finished));
    assert!(matches!(read("9007199254740993.0000000001").run.stop, Stop::Unmodelled(_)));
}

#[test]
fn files_are_linked_by_name() {
    let first = "extern const int base; int other(int); static int own(void) { return 1; } int f(void) { return other(own()) + base; }";
    let second = "const int base = 100; static int own(void) { return 20; } int other(int n) { return n + own(); } void spare(void) {}";
    let code = load(&[("a.c", first), ("b.c", second), ("c.c", "static void spare(void) {}")]).unwrap();
    assert_eq!(code.roots(), ["f", "b.c:spare", "c.c:spare"]);
    assert_eq!(run(&verified(code.program(&function("f"))), "").values(Role::Output), "return=121");
    assert!(code.program(&function("c.c:spare")).is_ok());
}

#[test]
fn line_endings_and_encodings_change_nothing() {
    let clean =
        "/* deg */\n#define HALF \\\n 0.5\n//@ requires 0 <= x <= HALF;\nfloat f(float x) {\n  return x / 3;\n}\n";
    let saved = [&b"\xef\xbb\xbf/* \xb0 */"[..], clean["/* deg */".len()..].replace('\n', "\r\n").as_bytes()].concat();
    let path = format!("{}/saved.c", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, saved).unwrap();
    let code = Codebase::load(&Build { files: vec![path.into()], ..Build::default() }).unwrap();
    assert_eq!(verified(code.program(&Entry::default())).to_string(), compile(clean).to_string());
}

#[test]
fn long_functions_and_expressions_compile() {
    let statements = "if (n < 0) x = 0; else x = x + 1;\n".repeat(20_000);
    let program = compile(&format!("int f(int n) {{ int x; x = 0; {statements} return x{}; }}", " + n".repeat(40_000)));
    assert_eq!(run(&program, "n=1").values(Role::Output), "return=60000");
}

#[test]
fn an_undefined_weak_function_may_be_null() {
    let entry = "int f(void) { return (hook != 0) + !!&hook; }";
    for weak in ["#pragma weak hook\nvoid hook(void);", "void hook(void) __attribute__((weak));"] {
        let program = compile(&format!("{weak} {entry}"));
        assert_eq!(run(&program, "").inputs(), "hook == NULL");
        assert_eq!(run(&program, "").values(Role::Output), "return=2");
        let checked = compile(&format!("#include <assert.h>\n{weak} void f(void) {{ assert(hook); }}"));
        let failed =
            fprec_model::interpreter::run(&checked, &Default::default(), &mut |_: &_| fprec_model::Value::Int(1), None);
        assert_eq!(failed.faults[0].kind, Kind::Assertion);
        let defined = compile_with(&format!("{weak} void hook(void) {{}} {entry}"), &function("f"));
        assert_eq!(run(&defined, "").inputs(), "");
    }
}

#[test]
fn an_undefined_weak_object_may_be_null() {
    for (object, address) in [("x", "&x"), ("x[2]", "x")] {
        let program =
            compile(&format!("extern int {object} __attribute__((weak)); int f(void) {{ return !{address}; }}"));
        assert!(run(&program, "").inputs().contains("x == NULL"), "{object}");
    }
}

#[test]
fn a_definition_under_pragma_weak_gives_way() {
    let weak = "#pragma weak g\nint g(void) { return 1; } int f(void) { return g(); }";
    let code = load(&[("a.c", weak), ("b.c", "int g(void) { return 2; }")]).unwrap();
    assert_eq!(run(&verified(code.program(&function("f"))), "").values(Role::Output), "return=2");
}
