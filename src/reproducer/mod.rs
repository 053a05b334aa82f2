//! A violation as a C file that fails the same way when the user builds it. Nothing here compiles or runs it.

mod inputs;
mod suite;

use std::fmt::Write;
use std::path::{Path, PathBuf};

use fprec_frontend::{Codebase, Scaffold, c_string};
use fprec_model::program::Object;

use self::inputs::Stream;
pub use self::suite::Suite;
use crate::report::{location, printable};
use crate::{Build, Entry, Error, Finding, Kind, Machine, Place, Report, Rounding, RunOptions, StoredWitness, Target};

/// How each C file starts.
const SIGNATURE: &str = "// Written by fprec.";
const RUNTIME: &str = include_str!("runtime.c");
const FAILING: &str = include_str!("failing.c");
const KLEE_PATH: &str = "fprec-include/klee/klee.h";
const KLEE_HEADER: &str = "#include <assert.h>\n#include <stddef.h>\n#include <stdint.h>\n\
    void klee_make_symbolic(void *, size_t, const char *), klee_assume(uintptr_t), klee_silent_exit(int);\n\
    int klee_range(int, int, const char *), klee_int(const char *);\n#define klee_assert assert\n";

/// The files for every violation in a report, by their paths inside one directory.
#[derive(Clone, Debug, Default)]
pub struct Reproducers {
    pub files: Vec<(PathBuf, String)>,
    /// Why a C file is missing, or may not fail.
    pub warnings: Vec<String>,
}

impl Reproducers {
    /// Each violation, which comes with its number, gets its witness as JSON and, where C can show it, a C file.
    pub(crate) fn add(
        &mut self,
        codebase: &Codebase,
        entry: &Entry,
        machine: Machine,
        report: &Report,
        violations: &[(usize, &Finding)],
    ) -> Result<(), Error> {
        let (build, (program, scaffold)) = (&codebase.build_of(entry)?, &codebase.scaffold(entry)?);
        for (number, finding) in violations {
            let Some(evidence) = &finding.evidence else { continue };
            let name = format!("{number}-{}-line-{}", finding.kind, finding.span.line);
            let mut store = |steps, kind| {
                let stored =
                    StoredWitness::new(&evidence.witness, evidence.steps.unwrap_or(steps), &finding.entry, kind);
                self.files.push((format!("{name}.json").into(), stored.json()));
            };
            if !RunOptions::FAULTS.contains(finding.kind) {
                store(1, None);
                self.warn(&name, "no C file, since C cannot compute over the reals; `fprec run --witness` does");
                continue;
            }
            let Some(stream) = Stream::of(program, machine, finding, &evidence.witness) else {
                self.warn(&name, "its run is too long to write out");
                continue;
            };
            store(stream.steps, Some(finding.kind));
            if entry.against.is_some() {
                self.warn(&name, "no C file is written for a comparison of two functions");
            } else if is_annotation(finding, report) {
                self.warn(&name, "no C file, since a compiler does not check ACSL; `fprec run --witness` does");
            } else {
                let about =
                    format!("{}: {} [{}]", location(finding.span, &report.sources), finding.message, finding.kind);
                let writer = Writer { build, machine, scaffold, kind: finding.kind, uses_klee: uses_klee(program) };
                if finding.message.contains(Object::SHORTENED) {
                    self.warnings.push(format!("{name}.c passes the array at its longest, so it may not fail"));
                }
                self.add_c_file(&writer, &name, &about, &stream)?;
            }
        }
        Ok(())
    }

    fn add_c_file(&mut self, writer: &Writer, name: &str, about: &str, stream: &Stream) -> Result<(), Error> {
        for lost in stream.lost(writer.scaffold) {
            self.warnings.push(format!("{name}.c cannot set `{}`, so it may not fail", printable(lost)));
        }
        if stream.is_fused {
            self.warnings.push(format!("{name}.c fails only if the compiler fuses what the witness does"));
        }
        self.files.push((format!("{name}.c").into(), writer.file(name, about, stream)?));
        if writer.uses_klee && !self.files.iter().any(|(path, _)| path == Path::new(KLEE_PATH)) {
            self.files.push((KLEE_PATH.into(), KLEE_HEADER.into()));
        }
        Ok(())
    }

    fn warn(&mut self, name: &str, warning: &str) {
        self.warnings.push(format!("{name}: {warning}"));
    }
}

fn uses_klee(program: &crate::Program) -> bool {
    program.sources.values().any(|source| source.name.contains("klee/klee.h>"))
}

fn is_annotation(finding: &Finding, report: &Report) -> bool {
    let place = Place::of(finding.span, &report.sources);
    let is_clause = ["ensures ", "loop invariant ", "` requires "].iter().any(|word| finding.subject.contains(word));
    let before: String = place.text.chars().take(place.column as usize).collect();
    let is_in_comment = before.rsplit("*/").next().is_some_and(|open| open.contains('@'));
    finding.kind == Kind::Assertion && (is_clause || is_in_comment)
}

struct Writer<'a> {
    build: &'a Build,
    machine: Machine,
    scaffold: &'a Scaffold,
    kind: Kind,
    uses_klee: bool,
}

impl Writer<'_> {
    fn file(&self, name: &str, about: &str, stream: &Stream) -> Result<String, Error> {
        let table = inputs::table(&stream.rows(self.scaffold, self.build.target));
        let support = format!("#define FPREC_FINDING {}\n\n{table}\n{RUNTIME}\n{FAILING}", c_string(about));
        let (text, steps) = (self.up_to_main(name, &support, stream)?, stream.steps);
        Ok(format!(
            "{text}int main(void) {{\n  fprec_at_exit(fprec_leave);\n  fprec_set_up();\n  fprec_run({steps}u);\n  return 0;\n}}\n"
        ))
    }

    /// How to build the file, then `support`, the user's code, and the functions `fprec_run` and `fprec_set_up`.
    fn up_to_main(&self, name: &str, support: &str, stream: &Stream) -> Result<String, Error> {
        // The code may have a `write` or a `signal` of its own, where the support needs the library's.
        let label = |symbol: &str| format!("FPREC_AS({})", c_string(symbol));
        let (mut build, mut outside) = (self.build.clone(), self.scaffold.text.clone());
        for symbol in self.scaffold.symbols.iter().filter(|symbol| support.contains(&label(symbol))) {
            build.defines.push(format!("{symbol}=fprec_own_{symbol}"));
            outside = outside.replace(&label(symbol), &label(&format!("fprec_own_{symbol}")));
        }
        let mut text = format!("{SIGNATURE} Build and run it in this directory:\n");
        let _ = writeln!(text, "//   {} && ./{name}\n{support}", self.command(&build, name, stream)?);
        text += "/* The code. */\n#define main fprec_main\n";
        for define in &build.defines {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            let _ = writeln!(text, "#define {} {}", one_line(name)?, one_line(value)?);
        }
        for name in &self.build.undefines {
            let _ = writeln!(text, "#undef {}", one_line(name)?);
        }
        for path in self.build.includes.iter().map(PathBuf::as_path).chain([Path::new(&self.scaffold.file)]) {
            match self.build.texts.iter().find(|(name, _)| Path::new(name) == path) {
                Some((name, source)) => _ = writeln!(text, "#line 1 {}\n{source}", c_string(name)),
                None if let Some(source) = self.build.fpcore_as_c(path) => text += &source,
                None => _ = writeln!(text, "#include \"{}\"", absolute(path)?),
            }
        }
        let _ = writeln!(text, "\n/* What it takes from outside. */\n{outside}\n#undef main");
        let set_up = self.set_up(stream.rounding);
        text += if set_up.contains("FE_") { "#include <fenv.h>\n" } else { "" };
        Ok(format!("{text}static void fprec_set_up(void) {{\n{set_up}}}\n\n"))
    }

    fn set_up(&self, rounding: Rounding) -> String {
        let mode = match rounding {
            Rounding::Up => Some("UPWARD"),
            Rounding::Down => Some("DOWNWARD"),
            Rounding::TowardZero => Some("TOWARDZERO"),
            Rounding::NearestEven | Rounding::NearestAway => None,
        };
        let exception = match self.kind {
            Kind::Invalid => Some("INVALID"),
            Kind::DivByZero => Some("DIVBYZERO"),
            Kind::Overflow => Some("OVERFLOW"),
            Kind::Underflow => Some("UNDERFLOW"),
            _ => None,
        };
        let flush = self.machine.flush_to_zero.then_some(match self.build.target {
            Target::X86_64 | Target::I686 => "__builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040)",
            Target::Aarch64 => "__builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1 << 24)",
            Target::Arm => "__builtin_arm_set_fpscr(__builtin_arm_get_fpscr() | 1 << 24)",
        });
        let calls = [
            mode.map(|it| format!("fprec_round(FE_{it})")),
            flush.map(String::from),
            exception.map(|it| format!("fprec_watch(FE_{it})")),
            (self.kind == Kind::StuckLoop).then(|| "fprec_limit_time(2)".into()),
        ];
        calls.into_iter().flatten().map(|call| format!("  {call};\n")).collect()
    }

    fn command(&self, build: &Build, name: &str, stream: &Stream) -> Result<String, Error> {
        let mut words = vec![
            match (stream.is_fused, build.target.has_fma()) {
                (false, _) => "cc -w -ffp-contract=off".to_owned(),
                (true, true) => "cc -w -O2 -ffp-contract=fast".to_owned(),
                (true, false) => "cc -w -O2 -ffp-contract=fast -mfma".to_owned(),
            },
            quoted(&format!("-std={}", build.std.as_deref().unwrap_or("gnu17")))?,
        ];
        let sanitizers = match self.kind {
            Kind::Memory => "address,bounds,null,object-size",
            Kind::Integer => "signed-integer-overflow,integer-divide-by-zero,shift",
            Kind::FloatToInt => "float-cast-overflow",
            _ => "",
        };
        words.extend((!sanitizers.is_empty()).then(|| format!("-g -fsanitize={sanitizers} -fno-sanitize-recover=all")));
        words.extend((self.kind != Kind::Integer).then(|| "-fwrapv".into()));
        words.extend((stream.rounding != Rounding::NearestEven).then(|| "-frounding-math".into()));
        words.extend((build.target == Target::I686).then(|| "-m32 -msse2 -mfpmath=sse".into()));
        let mut flags = Vec::new();
        for (flag, directories) in [("-iquote", &build.quote_dirs), ("-I", &build.include_dirs)] {
            for directory in directories {
                flags.push(format!("{flag}{}", absolute(directory)?));
            }
        }
        flags.extend(self.uses_klee.then(|| "-Ifprec-include".into()));
        let others: Vec<_> = build
            .files
            .iter()
            .filter(|path| **path != Path::new(&self.scaffold.file) && build.fpcore_as_c(path).is_none())
            .collect();
        if !others.is_empty() {
            // What the run never calls may use functions that no file defines.
            flags.extend(
                ["-Dmain=fprec_main", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"].map(String::from),
            );
            flags.extend(build.defines.iter().map(|define| format!("-D{define}")));
            flags.extend(build.undefines.iter().map(|name| format!("-U{name}")));
            for header in &build.includes {
                flags.extend(["-include".into(), absolute(header)?]);
            }
        }
        flags.push(format!("{name}.c"));
        for path in others {
            flags.push(absolute(path)?);
        }
        for flag in flags {
            words.push(quoted(&flag)?);
        }
        Ok(format!("{} -lm -o {name}", words.join(" ")))
    }
}

/// Text that cannot leave its line of C.
fn one_line(text: &str) -> Result<&str, Error> {
    if text.contains(char::is_control) || text.trim_end().ends_with('\\') {
        return Err(Error::new(format!("a reproducer cannot hold {text:?}")));
    }
    Ok(text)
}

fn absolute(path: &Path) -> Result<String, Error> {
    let problem = || Error::new(format!("a reproducer cannot name the file {path:?}"));
    let whole = std::path::absolute(path).map_err(|_| problem())?;
    whole.to_str().filter(|text| !text.contains('"') && one_line(text).is_ok()).map(String::from).ok_or_else(problem)
}

/// One word for a POSIX shell.
fn quoted(word: &str) -> Result<String, Error> {
    Ok(shlex::try_quote(one_line(word)?).expect("a NUL is a control character").into())
}
