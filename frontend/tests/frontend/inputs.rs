//! What the harness takes for inputs, state and outputs.

use fprec_frontend::{Entry, Steps};
use fprec_model::Kind;
use fprec_model::interpreter::{Limit, Stop};
use fprec_model::program::{Instruction, Program, Role};

use crate::{compile, compile_with, function, load, run, strings, verified};

fn ranges(program: &Program) -> String {
    let inputs = program.functions.values().flat_map(|function| function.inputs.values());
    let shown = inputs
        .map(|input| input.range.map_or(input.name.clone(), |(low, high)| format!("{}={low}:{high}", input.name)));
    shown.collect::<Vec<_>>().join(" ")
}

fn assume_count(program: &Program) -> usize {
    let statements = program.functions[program.start].blocks.values().flat_map(|block| &block.statements);
    statements.filter(|statement| matches!(statement.instruction, Instruction::Assume { .. })).count()
}

fn stepped(steps: Steps) -> Entry {
    Entry { steps: Some(steps), ..function("step") }
}

#[test]
fn simple_bounds_become_ranges() {
    let program = compile(
        "struct s { float kp; unsigned mode : 2; _Bool on; };
        /*@ requires 0 < x <= 0.4 && \\abs(s->kp) <= 2;
            requires \\forall integer i; 0 <= i < 2 ==> a[i] > 0; */
        void f(float x, float y, struct s *s, const int a[2]) {}",
    );
    let expected = "x=1e-45:0.39999998 y=-3.4028235e38:3.4028235e38 s->kp=-2:2 s->mode=0:3 s->on=0:1 a[0]=1:2147483647 a[1]=1:2147483647";
    assert_eq!((ranges(&program).as_str(), assume_count(&program)), (expected, 0));
}

#[test]
fn options_replace_the_sources_bounds() {
    let text = "#define GAP 1\nunion v { float array[2]; struct { float x, y; } axis; }; int sensor(void);
        /*@ requires 0 <= x <= 1; */ int f(float x, union v *q, union v w) { return sensor(); }";
    let ranges_given = strings(&["x=2:3", "q.*=-1:1", "w.array[*]=0:0.5", "w.array[1]=0.1", "sensor=0:9.5"]);
    let program = compile_with(
        text,
        &Entry { ranges: ranges_given, assumptions: strings(&["q->axis.x + GAP < x"]), ..Entry::default() },
    );
    assert_eq!(ranges(&program), "sensor=0:9 x=2:3 q->axis.x=-1:1 q->axis.y=-1:1 w.array[0]=0:0.5 w.array[1]=0.1:0.1");
    assert_eq!(run(&program, "x=2.5 q->axis.x=1").run.stop, Stop::Finished);
    assert!(matches!(run(&program, "x=2 q->axis.x=1").run.stop, Stop::Excluded(_)));
}

#[test]
fn a_bound_applies_only_to_the_variable_that_it_names() {
    let program = compile(
        "int gain, level; static int other(void) { static int level = 5; return gain + level; }
         /*@ requires 0 <= gain <= 1; requires 0 <= level <= 2; */ int f(int gain) { return other(); }",
    );
    assert_eq!(ranges(&program), "gain=0:1 level=0:2 ::gain");
    let program = compile("int gain; /*@ requires 0 <= gain <= 1; */ void f(int n); void f(int gain) {}");
    assert_eq!(ranges(&program), "gain ::gain=0:1");
}

#[test]
fn a_bound_on_a_diagonal_leaves_the_rest_free() {
    let program =
        compile("/*@ requires \\forall integer i; 0 <= i < n ==> m[i][i] >= 1; */ void f(_Bool n, int m[2][2]) {}");
    assert_eq!(run(&program, "n=1 m[0][0]=1 m[0][1]=-5").run.stop, Stop::Finished);
    assert!(matches!(run(&program, "n=1 m[0][0]=0").run.stop, Stop::Excluded(_)));
}

#[test]
fn lengths_are_given_declared_or_inferred() {
    let count = |text: &str, lengths: &[&str]| {
        let program = compile_with(text, &Entry { lengths: strings(lengths), ..function("f") });
        ranges(&program)
            .split(' ')
            .filter(|input| input.contains("p[") || input.contains("*p") || input.contains("p->"))
            .count()
    };
    assert_eq!(count("void f(float *p) {}", &["p=5"]), 5);
    for (text, length) in [
        ("enum { N = 3 }; void f(const float p[static N + 1]) {}", 4),
        ("typedef float vec[3]; void f(const vec p) {}", 3),
        ("/*@ requires n <= 6; */ void f(int n, float p[n]) {}", 6),
        ("/*@ requires \\valid(p + (0..6)); */ void f(float *p) {}", 7),
        ("void f(float *p) { *p = 0; }", 1),
        ("static void g(float *q) { q[2] = 0; } void f(float *p) { g(p + 1); }", 4),
        ("void f(float *p) { for (int i = 0; i < 3; i++) p[2 * i + 1] = 0; }", 6),
        ("void f(float *p) { for (int i = 0; i < 5; i++) *p++ = 0; }", 5),
        ("/*@ requires n <= 40; */ void f(float *p, int n) { for (int i = n - 1; i >= 0; i--) p[i] = 0; }", 40),
        ("struct s { int head; float ring[2]; }; void f(struct s *p) { p->ring[p->head] = 0; }", 3),
        ("struct s { float *p; }; void f(struct s *s) { s->p[8] = 0; }", 9),
    ] {
        assert_eq!(count(text, &[]), length, "{text}");
    }
}

#[test]
fn a_count_without_a_range_is_held_to_the_length_that_it_gives() {
    let program = compile(
        "/*@ requires \\forall integer i; 0 <= i < n ==> -1 <= a[i] <= 1; */
        float f(const float *a, int n) { float sum = 0; for (int i = 0; i < n; i++) sum += a[i]; return sum; }",
    );
    assert!(ranges(&program).ends_with("a[15]=-1:1 n=-2147483648:16"), "{}", ranges(&program));
    assert!(program.assumptions.iter().any(|sentence| sentence.contains("`n` is at most 16")));
    assert_eq!(run(&program, "n=16").lines(Kind::Memory), []);
}

#[test]
fn state_that_other_code_could_write_is_an_input() {
    let text = "float shared; static float tuned = 1, fixed = 2, data[2] = {1, 2}; static struct { float *data; } series = {data};
        static float first(float *values) { return values[0]; }
        void tune(float value) { tuned = value + first(data); }
        float step(void) { return shared + tuned + fixed + series.data[1]; }";
    let outcome = run(&compile_with(text, &function("step")), "");
    assert_eq!((outcome.inputs().as_str(), outcome.run.stop), ("shared tuned", Stop::Finished));
    let spoilt = format!("{text} void spoil(void) {{ series.data[0] = 0; }}");
    assert_eq!(run(&compile_with(&spoilt, &function("step")), "").inputs(), "shared tuned data[0] data[1]");
}

#[test]
fn state_that_only_the_entry_writes_is_followed() {
    let text = "float step(float x) { static float total = 10; return total += x; }";
    assert_eq!(run(&compile(text), "x=1").run.stop, Stop::Limit(Limit::Steps));
    let outcome = run(&compile_with(text, &stepped(Steps::Count(2))), "x=1");
    assert_eq!(
        (outcome.values(Role::Output).as_str(), outcome.run.stop),
        ("return=11 total=11 return=12 total=12", Stop::Finished)
    );
}

#[test]
fn the_init_function_shares_its_object_with_the_entry() {
    let text = "struct s { float gain, total; }; float offset = 1, sensor;
        void init(struct s *state, float gain) { state->gain = gain; state->total = 0; }
        /*@ requires 0 <= sensor <= 1; */
        void step(const float *x, struct s *s) { s->total += s->gain * *x + offset + sensor; }";
    let outcome =
        run(&compile_with(text, &Entry { init: Some("init".into()), ..stepped(Steps::Count(2)) }), "gain=2 *x=3");
    assert_eq!(outcome.inputs(), "s->gain s->total gain *x sensor *x sensor");
    assert_eq!(outcome.values(Role::Output), "s->total=7 s->total=14");
}

#[test]
fn what_the_entry_writes_through_a_pointer_lasts_over_steps() {
    let text = "void step(float *total, float *x) { *total += *x; }";
    let outcome = run(&compile_with(text, &stepped(Steps::Count(2))), "*total=1 *x=2");
    assert_eq!(
        (outcome.inputs().as_str(), outcome.values(Role::Output).as_str()),
        ("*total *x *x", "*total=3 *total=5")
    );
}

#[test]
fn what_is_written_through_a_struct_that_is_only_read_is_an_output() {
    let text = "struct view { const int *in; int *out; };
        void f(const struct view *a, struct view b) { *a->out = *a->in + 1; *b.out = 2; }";
    assert_eq!(run(&compile(text), "").values(Role::Output), "*a->out=1 *b.out=2");
}

#[test]
fn state_behind_a_const_struct_lasts_over_steps() {
    let text = "struct s { float *x, *total; }; void step(const struct s *s) { *s->total += *s->x; }";
    let outcome = run(&compile_with(text, &stepped(Steps::Count(2))), "*s->x=2");
    assert_eq!(outcome.inputs(), "*s->total *s->x *s->x");
    assert_eq!(outcome.values(Role::Output), "*s->total=2 *s->total=4");
}

#[test]
fn a_function_without_a_body_may_do_anything() {
    let text = "#include <stdio.h>\nint shared; static int own; float sample(float *, const float *);
        int main(void) { float a[2], b = 0, c; scanf(\"%f\", &c); return sample(a, &b) + shared + own; }";
    assert_eq!(run(&compile(text), "").inputs(), "scanf(c) sample(a)[0] sample(a)[1] shared sample");
}

#[test]
fn volatiles_and_devices_are_fresh_at_each_read() {
    let text = "#define PORT ((struct port *)0x40000000)\nstruct port { volatile int data; }; volatile int adc;
        /*@ requires 0 <= adc < 4096; */
        int f(void) { volatile int local = 1; PORT->data = adc = 5; return adc + adc + PORT->data + local; }";
    let code = load(&[("f.c", text)]).unwrap();
    let program = verified(code.program(&Entry::default()));
    assert_eq!(ranges(&program), "adc=0:4095 adc=0:4095 PORT->data");
    assert_eq!(run(&program, "adc=2 PORT->data=10").values(Role::Output), "return=15");
    assert_eq!(run(&verified(code.plain_program(&Entry::default())), "").values(Role::Returned), "return=11");
}

#[test]
fn a_volatile_is_fresh_through_a_pointer_that_only_reads() {
    for object in
        ["volatile int adc[1];\n#define ADC adc", "struct { volatile int data; } port;\n#define ADC &port.data"]
    {
        let text = format!(
            "{object}\nstatic int peek(const volatile int *p) {{ return *p; }} int main(void) {{ return peek(ADC); }}"
        );
        assert_eq!(run(&compile(&text), "*p=7").values(Role::Output), "return=7", "{object}");
    }
}

#[test]
fn a_constant_before_an_address_is_no_device() {
    for address in ["4 + (char *)a", "4 + (unsigned long)a", "4 + number"] {
        let text =
            format!("int f(void) {{ int a[2] = {{0}}; long number = (long)a; *(int *)({address}) = 5; return a[1]; }}");
        assert_eq!(run(&compile(&text), "").values(Role::Output), "return=5", "{address}");
    }
}

#[test]
fn a_write_counts_after_const_is_dropped() {
    for pointer in ["strchr(text, 'a')", "(char *)(const char *)text"] {
        let text = format!("#include <string.h>\nstatic char text[] = \"aaa\"; void f(void) {{ *{pointer} = 'b'; }}");
        assert_eq!(run(&compile(&text), "").run.stop, Stop::Limit(Limit::Steps), "{pointer}");
    }
}

#[test]
fn pointers_among_the_inputs_lead_to_more_inputs() {
    let text = "struct list { int value; struct list *next; float (*weigh)(int); };
        float f(const struct list *list) { return list->next ? 0 : list->weigh(list->value); }";
    let outcome = run(&compile(text), "callback=2");
    assert_eq!(
        (outcome.inputs().as_str(), outcome.values(Role::Output).as_str()),
        ("list->value callback", "return=2")
    );
}
