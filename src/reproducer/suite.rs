//! A set of tests as files: a witness for each, one C file that runs them all, and their coverage.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use fprec_frontend::{Codebase, c_string};
use fprec_model::interpreter::Settings;

use super::inputs::{self, Stream, bits};
use super::{KLEE_HEADER, KLEE_PATH, RUNTIME, SIGNATURE, Writer, uses_klee};
use crate::cover::{Coverage, Ending, Expected, Purpose};
use crate::report::cover::{ending, lcov, purpose};
use crate::{Entry, Error, Input, Kind, Kinds, Machine, Program, StoredWitness, text_file};

const JUDGING: &str = include_str!("judging.c");

/// Code to generate tests for.
pub struct Suite {
    pub program: Program,
    codebase: Codebase,
    entry: Entry,
}

impl Suite {
    pub fn load(input: &Input) -> Result<Self, Error> {
        let codebase = Codebase::load(&input.build)?;
        Ok(Self { program: crate::input::provable(&codebase, &input.entry)?, codebase, entry: input.entry.clone() })
    }

    pub fn witness_name(number: usize) -> String {
        format!("test-{number:03}.json")
    }

    /// Refuses a directory whose `tests.c` is someone's own work.
    pub fn may_write_into(directory: &Path) -> Result<(), Error> {
        let path = directory.join("tests.c");
        match path.is_file() && !text_file::read(&path)?.starts_with(SIGNATURE) {
            true => {
                Err(Error::new(format!("cannot write {}: fprec did not write the file that is there", path.display())))
            }
            false => Ok(()),
        }
    }

    /// By their paths inside one directory. `coverage` is of this program on this machine.
    pub fn files(&self, coverage: &Coverage, machine: Machine) -> Result<Vec<(PathBuf, String)>, Error> {
        let function = self.entry.function.as_ref().unwrap_or(&self.program.functions[self.program.entry].name);
        let witnesses = (1..).zip(&coverage.tests).map(|(number, test)| {
            let kind = if let Purpose::Fault(kind, _) = test.purpose { Some(kind) } else { None };
            (Self::witness_name(number).into(), StoredWitness::new(&test.witness, test.steps, function, kind).json())
        });
        let mut files: Vec<_> = witnesses.collect();
        files.push(("lcov.info".into(), lcov(coverage)));
        files.extend(self.c_file(coverage, machine)?.map(|text| ("tests.c".into(), text)));
        files.extend(uses_klee(&self.program).then(|| (KLEE_PATH.into(), KLEE_HEADER.into())));
        Ok(files)
    }

    /// `None` if there is no test.
    fn c_file(&self, coverage: &Coverage, machine: Machine) -> Result<Option<String>, Error> {
        let (build, (program, scaffold)) =
            (&self.codebase.build_of(&self.entry)?, &self.codebase.scaffold(&self.entry)?);
        let (mut tests, mut reads, mut outputs, mut last) = (String::new(), String::new(), String::new(), None);
        let (mut first_read, mut first_output) = (0, 0);
        for test in &coverage.tests {
            let about = purpose(test, &coverage.report.sources);
            let (checks, environment) = (Kinds::of(&[Kind::Assertion]), machine.environment_of(&test.witness));
            let settings = Settings { checks, environment, max_steps: test.steps, ..Settings::default() };
            let stream = Stream::record(program, settings, &test.witness, |_, is_over| is_over.then_some(test.steps));
            let too_long = || Error::new(format!("the test for {about} reads too many inputs to be written as C"));
            let stream = last.insert(stream.ok_or_else(too_long)?);
            let end = if stream.lost(scaffold).next().is_some() { Ending::Undefined } else { test.ending };
            let (about, end) = (c_string(&about), ending(end));
            let _ = writeln!(tests, "  {{{about}, fprec_{end}, {}u, {first_read}, {first_output}}},", test.steps);
            let rows = stream.rows(scaffold, build.target);
            outputs.extend(test.outputs.iter().map(output_row).chain(["  {0, 0, {0, 0}, {0, 0}},\n".into()]));
            (first_read, first_output) = (first_read + rows.lines().count(), first_output + test.outputs.len() + 1);
            reads += &rows;
        }
        let Some(stream) = last else { return Ok(None) };
        let judging = JUDGING.replace("  /* each test */\n", &tests).replace("  /* each output */\n", &outputs);
        let support = format!("{}\n{RUNTIME}\n{judging}", inputs::table(&reads));
        let writer = Writer { build, machine, scaffold, kind: Kind::Branch, uses_klee: uses_klee(program) };
        Ok(Some(writer.up_to_main("tests", &support, &stream)? + "int main(void) { return fprec_run_tests(); }\n"))
    }
}

fn output_row(Expected { name, value, range }: &Expected) -> String {
    let (lo, hi, may_be_nan) = range.unwrap_or((*value, *value, true));
    let demand = match (range, lo == hi) {
        (None, _) => "fprec_anything",
        _ if may_be_nan => "fprec_within_or_nan",
        (_, true) => "fprec_exactly",
        (_, false) => "fprec_within",
    };
    format!("  {{{}, {demand}, {}, {}}}, // {value}\n", c_string(name), bits(lo), bits(hi))
}
