//! The parsers that are ours, on seeded mutations of good text. Each gives a result or an error, and never panics.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fprec::report::survey::Document;
use fprec::survey::Baseline;
use fprec::{Input, RunOptions, StoredWitness};

use crate::support::{Project, seeds};

/// What is put in, beside pieces of the text itself.
const WORDS: &str = r#"( ) [ ] { } " ' \ ; , : . .. * - = == @ é 0 -0 -1 1e999 1e-99999999 0x1p 99999999999999999999999999999999999999999
    4294967296 1/0 2^-99999 nan inf null \forall \old \result \valid let* while if :pre ! x ? ==> && [*] -> true"#;

/// `accepts` says whether the text was taken. Some mutations must be, and some must not.
fn fuzz(good: &str, usual_count: u64, accepts: impl Fn(&str) -> bool) {
    assert!(accepts(good), "{good}");
    let words: Vec<_> = WORDS.split_whitespace().collect();
    let pieces: Vec<_> = good.split_inclusive(|it: char| !it.is_alphanumeric()).collect();
    let pieces: Vec<_> = pieces.into_iter().flat_map(|it| <[_; 2]>::from(it.split_at(it.len() - 1))).collect();
    let outcomes = seeds(usual_count).map(|seed| {
        let (mut random, mut text) = (fastrand::Rng::with_seed(seed), pieces.clone());
        for _ in 0..random.usize(1..4) {
            let (start, source) = (random.usize(..text.len()), if random.bool() { &words } else { &pieces });
            let (end, from) =
                ((start + random.usize(..3)).min(text.len() - 1).max(start), random.usize(..source.len()));
            text.splice(start..end, source[from..].iter().take(random.usize(..4)).copied());
        }
        let text = text.concat();
        catch_unwind(AssertUnwindSafe(|| accepts(&text))).unwrap_or_else(|_| panic!("seed {seed}: {text}"))
    });
    let outcomes: Vec<_> = outcomes.collect();
    assert!(outcomes.contains(&true) && outcomes.contains(&false));
}

const CODE: &str = "struct s { float k; int n; };\n#define N 4\n";
const FUNCTION: &str = "float f(float x, struct s *p, double a[N], int i) { return x * p->k + a[i & 3]; }";

#[test]
fn random_acsl() {
    let contract = r"requires -1 <= x <= 1e3 && \abs(p->k) < 0x1p4; requires \valid(a + (0 .. N - 1)); assigns \nothing;
        requires \forall integer j; 0 <= j < N ==> 0 <= a[j] <= (i > 0 ? 2.5f : 1 / 3); ensures \result >= \old(x) - (i << 2) % 7;";
    fuzz(contract, 400, |text| Input::from_text(&format!("{CODE}/*@ {text} */ {FUNCTION}")).load().is_ok());
}

#[test]
fn random_ranges_and_assumptions() {
    fuzz("x=-1:1e3|p->k=0x1p-3:2^4|a[*]=-1/3:0.5|i=0:7|x<p->k+a[1]", 400, |text| {
        let mut input = Input::from_text(&format!("{CODE}{FUNCTION}"));
        input.entry.ranges = text.split('|').map(String::from).collect();
        input.entry.assumptions.extend(input.entry.ranges.pop());
        input.load().is_ok()
    });
}

#[test]
fn random_fpcore() {
    let core = r#"(FPCore f (x (! :precision binary32 y)) :name "f" :precision binary64 :pre (and (<= 0 x 1/3) (< -1e2 y 0x1p3))
        (let* ([a (+ x PI)] [b (sqrt (fabs y))]) (if (< a b 7) (while (< i 3) ([i 0 (+ i 1)] [s a (* s b)]) s) (- (cast b)))))"#;
    fuzz(core, 400, |text| {
        let mut input = Input::default();
        input.build.texts.push(("a.fpcore".into(), text.into()));
        input.load().is_ok()
    });
}

#[test]
fn random_witnesses() {
    let witness = r#"{"schema": 1, "function": "f", "steps": 2, "periods": {"x": 1}, "inputs": [{"name": "x", "value": "0x1.8p+0"},
        {"name": "p->k", "value": "-7"}, {"name": "a[1]", "value": "1e-310"}, {"name": "i", "value": "-3"}]}"#;
    let (project, program) = (Project::new(&[]), Input::from_text(&format!("{CODE}{FUNCTION}")).load().unwrap());
    fuzz(witness, 1500, |text| {
        project.write("w.json", text);
        let Ok(stored) = StoredWitness::load(&project.path("w.json"), 1) else { return false };
        let (inputs, periods) = (stored.inputs().collect(), stored.periods.clone());
        fprec::run(&program, &RunOptions { inputs, periods, most_steps: stored.steps, ..RunOptions::default() }).is_ok()
    });
}

#[test]
fn random_reports_and_compile_commands() {
    let project = Project::new(&[("a.c", "float f(float x) { float y = x - 1; return 1 / y; }")]);
    let report = project.fprec("audit a.c --checks div-by-zero --shard 1/1 --format json").json().to_string();
    let path = project.path("r.json");
    fuzz(&report, 600, |text| {
        project.write("r.json", text);
        let merged =
            Document::merge(std::slice::from_ref(&path)).map(|it| [it.text(), it.sarif(), it.html(""), it.json()]);
        Baseline::load(&path).is_ok() & merged.is_ok()
    });
    fuzz(
        r#"[{"directory": ".", "file": "a.c", "command": "arm-none-eabi-gcc -I inc -DA='1 + 2' -U B -std=c99 -mcpu=cortex-m4 a.c"}]"#,
        1500,
        |text| {
            project.write("r.json", text);
            fprec::Project::load(&path, None).is_ok()
        },
    );
}
