//! Whole code bases, and what CI needs: SARIF, baselines, comments and shards.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use serde_json::{Value as Json, json};

use crate::support::{Outcome, Project, with_status};

const ROOT: &str = "#include <math.h>\n/*@ requires -1 <= x <= 1; */\nfloat root(float x) {\n  return sqrtf(x);\n}\n";
const HALF: &str = "/*@ requires 1 <= x <= 2; */ float half(float x) { return x / 2; }\n";
const CHECKS: &str = "--checks invalid,div-by-zero";

/// As `file:line kind`.
fn violations(report: &Json) -> Vec<String> {
    with_status(report, "violated")
        .map(|it| format!("{}:{} {}", it["file"].as_str().unwrap(), it["line"], it["kind"].as_str().unwrap()))
        .collect()
}

fn audit(project: &Project, arguments: &str) -> Outcome {
    project.fprec(&format!("audit {CHECKS} {arguments}"))
}

fn firmware() -> Project {
    Project::new(&[
        ("include/scale.h", "typedef float real;\nfloat scale(float x, float by);\n"),
        (
            "src/scale.c",
            "#include \"scale.h\"\n#include \"table.c\"\nfloat scale(float x, float by) { return x * table[0] / by; }\n",
        ),
        ("src/table.c", "static const real table[] = { 1 };\n"),
        (
            "src/read.c",
            "#include \"scale.h\"\n/*@ requires LEAST <= n <= 9; */ float sense(int n) { return scale(1, n); }\n",
        ),
        ("src/root.c", ROOT),
        ("src/half.c", HALF),
    ])
}

#[test]
fn a_directory_is_audited_across_files() {
    let project = firmware();
    let report = audit(&project, ". -DLEAST=0 --format json").exits(1).json();
    assert_eq!(violations(&report), ["src/root.c:4 invalid", "src/scale.c:3 div-by-zero"]);
    assert_eq!(report["entries"].as_array().unwrap().len(), 3);
    assert_eq!(violations(&audit(&project, ". -DLEAST=1 --format json").json()), ["src/root.c:4 invalid"]);
    assert!(violations(&audit(&project, ". -DLEAST=1 --each-function --format json").json()).len() > 1);
    assert_eq!(audit(&project, ". -DLEAST=0 --jobs 1").stdout, audit(&project, ". -DLEAST=0 --jobs 3").stdout);
}

#[test]
fn what_cannot_be_analysed_stops_nothing_and_proves_nothing() {
    let none = "/*@ requires 2 <= x <= 1; */ float never(float x) { return x; }";
    let project = Project::new(&[("half.c", HALF), ("broken.c", "float f( {"), ("none.c", none)]);
    audit(&project, ".").exits(3).says("skipped broken.c: broken.c:1:").says("skipped never:").says("; 2 skipped");
    project.fprec("bound . --function half").says("assumed: broken.c does not matter; it was skipped");
    audit(&project, "half.c broken.c").refuses("broken.c:1:");
}

#[test]
fn a_range_holds_for_the_entries_that_have_its_input() {
    let project = Project::new(&[("a.c", "float f(float x) { return 1 / x; }\nfloat g(float y) { return 1 / y; }\n")]);
    assert_eq!(violations(&audit(&project, "a.c --range x=1:2 --format json").json()), ["a.c:2 div-by-zero"]);
    audit(&project, "a.c --range x=1:2 --assume y>1").exits(0);
    audit(&project, "a.c --range z=1:2").refuses("z");
}

#[test]
fn the_last_range_counts_with_several_entries_too() {
    let project = Project::new(&[("a.c", &format!("float f(float a[2]) {{ return 1 / a[0]; }}\n{HALF}"))]);
    audit(&project, "a.c --range a[*]=1:2 --range a[0]=0:2").exits(1);
    audit(&project, "a.c --range a[0]=0:2 --range a[*]=1:2").exits(0);
    project.write("fprec.toml", "[functions.f]\nrange = 'a[0]=1:2'");
    audit(&project, "a.c --range a[*]=0:2").exits(1);
    project.fprec("bound a.c --range a[*]=0:2").exits(1);
}

fn with_commands(project: &Project, flags: impl Fn(&str) -> &'static str) {
    let command = |name: &str| {
        let command = format!("cc -I ../include {} -c ../src/{name}.c", flags(name));
        json!({ "directory": project.path("build"), "file": format!("../src/{name}.c"), "command": command })
    };
    project.write("build/compile_commands.json", json!(["scale", "read", "half"].map(command)).to_string());
}

#[test]
fn a_project_gives_each_file_its_flags() {
    let project = firmware();
    with_commands(&project, |name| if name == "read" { "-DLEAST=1 -ULEAST '-DLEAST=(1 - 1)'" } else { "" });
    let report = audit(&project, "--project build/compile_commands.json --format json").exits(1).json();
    assert_eq!(violations(&report), ["src/scale.c:3 div-by-zero"]);
    audit(&project, "--project build -DLEAST=1").exits(0).says("in 2 functions");
    audit(&project, "--project build src/half.c").exits(0);
    audit(&project, "--project build src/read.c").exits(1).says("src/scale.c:3");
    audit(&project, "--project build -o build/compile_commands.json").refuses("input files");
    project.write("build/compile_commands.json", "[{\"directory\": 3}]");
    audit(&project, "--project build").refuses("compile_commands.json:1:");
}

#[test]
fn fast_math_withholds_the_proofs_that_it_voids() {
    let project = firmware();
    with_commands(&project, |name| if name == "scale" { "-ffast-math" } else { "-DLEAST=1" });
    audit(&project, "--project build --function half").exits(0);
    audit(&project, "--project build --function sense").exits(3).says("built with `-ffast-math`").says("0 proved");
    project.fprec("bound --project build --function sense").refuses("-ffast-math");
}

#[test]
fn a_project_chooses_the_target() {
    let command = |flags| json!([{ "directory": ".", "file": "a.c", "arguments": ["gcc", flags, "a.c"] }]).to_string();
    let source = "#include <assert.h>\nint main(void) { assert(sizeof(long) == 8); }";
    let project =
        Project::new(&[("a.c", source), ("arm.json", &command("-mcpu=cortex-m4")), ("pc.json", &command("-O2"))]);
    project.fprec("check --project pc.json").exits(0);
    project.fprec("check --project arm.json").exits(1);
}

#[test]
fn only_gcc_for_bare_arm_narrows_enums() {
    for (compiler, code) in
        [("arm-none-eabi-gcc", 0), ("arm-linux-gnueabihf-gcc", 1), ("clang --target=thumbv7em-none-eabi", 1)]
    {
        let commands = json!([{ "directory": ".", "file": "a.c", "command": compiler }]).to_string();
        let source = "#include <assert.h>\nenum mode { OFF, ON }; int main(void) { assert(sizeof(enum mode) == 1); }";
        Project::new(&[("a.c", source), ("compile_commands.json", &commands)]).fprec("check --project .").exits(code);
    }
}

#[test]
fn a_comment_allows_one_kind_on_one_line() {
    let with = |comment: &str| Project::new(&[("a.c", &ROOT.replace("  return", &format!("  {comment}\n  return")))]);
    audit(&with("// fprec: allow(overflow, invalid) callers test the sign"), "a.c").exits(0).says("1 allowed");
    audit(&with("/* fprec: allow(invalid) tested */ // twice\n"), "a.c").exits(0);
    audit(&with("// fprec: allow(overflow) another kind"), "a.c").exits(1);
    audit(&with("x = x; // fprec: allow(invalid) another line"), "a.c").exits(1);
    audit(&with("(void)\"// fprec: allow(invalid) a string\";"), "a.c").exits(1);
    audit(&with("// fprec: allow(invalid)"), "a.c").refuses("say why");
    audit(&with("// fprec: allow(nan) why"), "a.c").refuses("a.c:4:3");
}

#[test]
fn allowing_a_fault_does_not_hide_those_that_follow_it() {
    let source = "int f(float period) {\n float rate = 1 / period; // fprec: allow(div-by-zero, overflow) known\n return rate;\n}";
    let arguments = "audit a.c --range period=0:1 --checks div-by-zero,overflow,float-to-int --format json";
    let report = Project::new(&[("a.c", source)]).fprec(arguments).exits(1).json();
    assert_eq!(violations(&report), ["a.c:3 float-to-int"]);
}

#[test]
fn a_fault_that_is_a_note_in_one_entry_is_not_proved_by_another() {
    let source = "static int whole(float x) { return x; }\n\
        int f(_Bool n) { return whole(1.0f / n); }\nint g(_Bool n) { return whole(n); }";
    let report =
        Project::new(&[("a.c", source)]).fprec("audit a.c --checks div-by-zero,float-to-int --format json").json();
    assert_eq!(violations(&report), ["a.c:2 div-by-zero"]);
    assert!(report["findings"].as_array().unwrap().iter().all(|it| it["kind"] != "float-to-int"), "{report:#}");
}

#[test]
fn a_baseline_survives_edits_and_shows_what_is_new() {
    let project = Project::new(&[("a.c", ROOT)]);
    audit(&project, "a.c -o old.json").exits(1);
    let moved = format!("\n\n{HALF}{}", ROOT.replace("  return sqrtf(x);", "\treturn  sqrtf( x ); // é"));
    project.write("a.c", &moved);
    audit(&project, "./a.c --baseline old.json -o new.json").exits(0);
    audit(&project, "a.c --baseline new.json").exits(0).says("1 in the baseline");
    project.write("a.c", moved.replace("\treturn", "  if (x < -0.5f)\n    return sqrtf(x);\n\treturn"));
    assert_eq!(violations(&audit(&project, "a.c --baseline old.json --format json").exits(1).json()).len(), 1);
    audit(&project, "a.c --baseline old.json -o old.json").refuses("input files");
}

#[test]
fn a_baseline_of_the_first_format_is_read() {
    let stored =
        r#"{"schema": 1, "findings": [{"status": "violated", "fingerprint": "invalid|root|a.c|return@sqrtf(x);"}]}"#;
    let project =
        Project::new(&[("a.c", ROOT), ("old.json", stored), ("unknown.json", &stored.replace("violated", "unknown"))]);
    audit(&project, "a.c --baseline old.json").exits(0);
    audit(&project, "a.c --baseline unknown.json").exits(1);
}

#[test]
fn merged_shards_equal_the_whole() {
    let project = firmware();
    let whole = audit(&project, ". -DLEAST=0 --format json").json();
    (1..=4).for_each(|shard| drop(audit(&project, &format!(". -DLEAST=0 --shard {shard}/4 -o {shard}.json"))));
    let merged = project.fprec("merge 4.json 2.json 1.json 3.json --format json").exits(1).json();
    let sorted = |report: &Json| {
        std::collections::BTreeSet::from_iter(report["findings"].as_array().unwrap().iter().map(Json::to_string))
    };
    assert_eq!(sorted(&merged), sorted(&whole));
    project.fprec("merge 1.json 2.json 3.json 4.json").says("violated invalid src/root.c:4").says("in 3 functions");
    project.fprec("merge 1.json 2.json 3.json 4.json --format html").says("x / 2");
    project.fprec("merge 1.json 2.json 4.json").refuses("shard 3/4 is missing");
    project.fprec("merge 1.json 2.json 2.json 4.json").refuses("repeats shard 2/4");
    audit(&project, ". --shard 0/4").refuses("I/N");
}

#[test]
fn sarif_and_the_page_keep_users_text_as_text() {
    let project = Project::new(&[("é<b>#1.c", &format!("{ROOT}// </table><script>\n{HALF}"))]);
    let log = audit(&project, "é<b>#1.c --format sarif").exits(1).json();
    let result = &log["runs"][0]["results"][0];
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(
        (&log["version"], &result["ruleId"], &result["level"]),
        (&json!("2.1.0"), &json!("invalid"), &json!("error"))
    );
    assert_eq!(place["artifactLocation"]["uri"], "%C3%A9%3Cb%3E%231.c");
    assert_eq!(place["region"], json!({ "startLine": 4, "startColumn": 10, "endColumn": 18 }));
    let page = audit(&project, "é<b>#1.c --format html")
        .says("<mark>sqrtf(x)</mark>")
        .says("return ∈ [0.4999, 1.001], error ≤")
        .stdout;
    assert!(!page.contains("<script") && !page.contains("<b>#"), "{page}");
}

#[test]
fn handlers_and_cycles_of_calls_are_entries() {
    let source = "void on_tick(void (*)(int)); int out;\n\
        static void tick(int n) { out = 9 / n; }\n\
        void set_up(void) { on_tick(tick); }\n\
        static int third(int n) { return 9 / n; }\n\
        static int apply(int (*f)(int)) { return f(3); }\n\
        int three(void) { return apply(third); }\n\
        int half(int n) { return 8 / n; }\n\
        int odd(int); int even(int n) { return n > 0 ? odd(0) : half(2); } int odd(int n) { return even(0); }\n";
    let report = Project::new(&[("a.c", source)]).fprec("check . --format json").exits(1).json();
    let names = Vec::from_iter(report["entries"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()));
    assert_eq!(names, ["tick", "set_up", "three", "odd"]);
    assert_eq!(violations(&report), ["a.c:2 integer"]);
}

#[test]
fn every_command_for_a_file_counts() {
    let check = |commands: &[&str]| {
        let project = Project::new(&[("a.c", "#ifndef N\n#define N 1\n#endif\nint f(void) { return 1 / N; }\n")]);
        let commands = commands.iter().map(|it| json!({ "directory": ".", "file": "a.c", "command": it }));
        project.write("compile_commands.json", Json::from_iter(commands).to_string());
        project.fprec("check --project .")
    };
    check(&["cc", "cc -fPIC -Da_EXPORTS"]).exits(0);
    check(&["cc", "cc -DN=0"]).exits(3).says("compile different code");
    check(&["cc", "cc -fshort-enums"]).exits(3);
    for command in ["cc -Wp,-DM,-DN=0", "cc --define-macro=N=0", "clang -Xclang -D -Xclang N=0"] {
        check(&[command]).exits(1);
    }
}

#[test]
fn the_source_can_ask_for_fast_math_too() {
    for (request, code) in [
        ("#pragma GCC optimize(\"O3,fast-math\")", 3),
        ("__attribute__((optimize(\"O2\", \"-Ofast\")))", 3),
        ("#pragma GCC optimize(\"no-fast-math\")", 0),
    ] {
        let project = Project::new(&[("a.c", &format!("{request}\nfloat f(short n) {{ return n / 2.0f; }}"))]);
        audit(&project, "a.c").exits(code);
    }
}

#[test]
fn links_to_directories_are_followed() {
    let project = Project::new(&[("app/half.c", HALF), ("vendor/root.c", ROOT)]);
    for (target, link) in [("../vendor", "app/lib"), ("..", "app/up"), ("gone", "app/dead"), (".", "vendor/again")] {
        std::os::unix::fs::symlink(target, project.path(link)).unwrap();
    }
    assert_eq!(violations(&audit(&project, "app --format json").json()), ["app/lib/root.c:4 invalid"]);
}

#[test]
fn a_baseline_in_the_settings_can_be_written_and_holds_by_any_path() {
    let project = Project::new(&[("src/root.c", ROOT), ("src/half.c", HALF), ("fprec.toml", "baseline = 'old.json'")]);
    (0..2).for_each(|_| drop(audit(&project, "src --no-baseline -o old.json").exits(1)));
    audit(&project, &project.path("src").canonicalize().unwrap().display().to_string()).exits(0);
}

#[test]
fn shards_that_divide_different_entries_are_refused() {
    let project = firmware();
    audit(&project, ". -DLEAST=1 --shard 1/2 -o 1.json");
    audit(&project, ". -DLEAST=1 --shard 2/2 -o 2.json --each-function");
    project.fprec("merge 1.json 2.json").refuses("not a shard of the same audit");
}

#[test]
fn a_header_of_macros_is_not_replaced() {
    let project = Project::new(&[("n.h", "#define N 1\n"), ("a.c", "#include \"n.h\"\nint f(void) { return N; }")]);
    audit(&project, "a.c -o n.h").refuses("one of the source files");
}

#[test]
fn any_line_ending_ends_a_comment() {
    for end in ["\n", "\r\n", "\r"] {
        let source = ROOT.replace("  return", "  // fprec: allow(invalid) known\n  return").replace('\n', end);
        audit(&Project::new(&[("a.c", &source)]), "a.c").exits(0).says("1 allowed");
    }
}

#[test]
fn headers_beyond_standard_c_mean_what_they_do_for_gcc() {
    let headers = "alloca assert locale malloc memory strings sys/param sys/time tgmath".split(' ');
    let source = headers.map(|name| format!("#include <{name}.h>\n")).collect::<String>()
        + "int main(void) { char a[3] = \"aB\", b[3]; float two = 2; bcopy(a, b, 3); bzero(a + 1, 2);\n\
        assert(!strcasecmp(b, \"Ab\") && strncasecmp(a, b, 2) < 0 && bcmp(a, b, 2) && MIN(1, 2) == 1);\n\
        assert(sqrt(two) == sqrtf(2) && sqrt(2) != sqrtf(2) && sizeof fabs(1.0L) == sizeof 1.0L);\n\
        assert(sizeof pow(two, two) == 4 && sizeof pow(two, 2) == 8 && sizeof ldexp(two, 2) == 4); }";
    let project = Project::new(&[("a.c", &source)]);
    project.fprec("check a.c").exits(0);
    Outcome::of(project.command("sh", "-c").arg("gcc a.c -lm && ./a.out")).exits(0);
}

#[test]
fn response_files_nest_and_quoted_directories_are_not_searched_for_brackets() {
    let source = "#include <assert.h>\n#include <n.h>\n#include \"m.h\"\nint main(void) { assert(N + M != K); }\n";
    let commands = r#"[{"directory": ".", "file": "a.c", "command": "gcc @outer a.c"}]"#;
    let flags = [("outer", "-iquote own @inner"), ("inner", "-I all -DK=21")];
    let headers = [
        ("own/n.h", "#define N 10"),
        ("all/n.h", "#define N 20"),
        ("own/m.h", "#define M 1"),
        ("all/m.h", "#define M 2"),
    ];
    let project =
        Project::new(&[&[("a.c", source), ("compile_commands.json", commands)][..], &flags, &headers].concat());
    project.fprec("check --project .").exits(1);
    project.write("inner", "@outer");
    project.fprec("check --project .").refuses("response files in one command");
}

#[test]
fn a_report_replaces_no_response_file_and_no_source_with_a_name_in_latin_1() {
    let commands = r#"[{"directory": ".", "file": "a.c", "command": "gcc @flags a.c"}]"#;
    let project = Project::new(&[("a.c", HALF), ("compile_commands.json", commands), ("flags", "-O2")]);
    project.fprec("audit --project . -o flags").refuses("one of the input files");
    let name = OsStr::from_bytes(b"caf\xe9.c");
    std::fs::write(project.path("").join(name), HALF).unwrap();
    let mut command = project.command(env!("CARGO_BIN_EXE_fprec"), "audit -o");
    Outcome::of(command.args([name, name])).refuses("one of the source files");
}

#[test]
fn odd_names_are_the_users_own() {
    let source = "/*@ requires 1 <= x$1 <= 2 && 1 <= été <= 2; */ float f(float x$1, float été) { return x$1 / été; }";
    let project = Project::new(&[("<a>.c", source)]);
    audit(&project, "<a>.c").exits(0);
    project.fprec("tests <a>.c -o out").exits(0);
    assert!(project.read("out/lcov.info").contains("<a>.c"));
}
