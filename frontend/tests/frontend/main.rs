//! Compiles small C programs, and judges them by running them on the interpreter.

mod acsl;
mod errors;
mod inputs;
mod language;
mod pointers;

use fprec_frontend::{Build, Codebase, Entry};
use fprec_model::interpreter::{self, Event, Run, Settings};
use fprec_model::program::{Input, Program, Role, verify};
use fprec_model::{Error, Kind, Type, Value};
use fprec_numerics::Float;

fn load(files: &[(&str, &str)]) -> Result<Codebase, Error> {
    let texts = files.iter().map(|&(name, text)| (name.into(), text.into())).collect();
    Codebase::load(&Build { texts, ..Build::default() })
}

fn verified(program: Result<Program, Error>) -> Program {
    let program = program.unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(verify(&program), Ok(()));
    program
}

fn compile_with(text: &str, entry: &Entry) -> Program {
    verified(fprec_frontend::compile(text, entry))
}

fn compile(text: &str) -> Program {
    compile_with(text, &Entry::default())
}

fn function(name: &str) -> Entry {
    Entry { function: Some(name.into()), ..Entry::default() }
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| text.to_string()).collect()
}

struct Outcome {
    run: Run,
    observed: Vec<(Role, String)>,
}

/// Runs at most three steps, with inputs written `name=value`. The others are as near zero as they can be.
fn run(program: &Program, given: &str) -> Outcome {
    let mut inputs = |input: &Input| {
        let text = given.split(' ').find_map(|pair| pair.strip_prefix(&input.name)?.strip_prefix('='));
        match (text, input.ty) {
            (Some(text), Type::Float(format)) => Value::Float(Float::parse(format, text).unwrap()),
            (Some(text), _) => Value::Int(text.parse().unwrap()),
            (None, _) => input.nearest_zero(),
        }
    };
    let mut observed = Vec::new();
    let mut observe = |event, _: &_| {
        if let Event::Observed { role, name, value } = event {
            observed.push((role, format!("{name}={value}")));
        }
    };
    let run =
        interpreter::run(program, &Settings { max_steps: 3, ..Settings::default() }, &mut inputs, Some(&mut observe));
    Outcome { run, observed }
}

impl Outcome {
    /// The lines at which faults of a kind happened.
    fn lines(&self, kind: Kind) -> Vec<u32> {
        self.run.faults.iter().filter(|fault| fault.kind == kind).map(|fault| fault.site.span.line).collect()
    }

    fn values(&self, role: Role) -> String {
        self.observed.iter().filter(|seen| seen.0 == role).map(|seen| seen.1.as_str()).collect::<Vec<_>>().join(" ")
    }

    /// The names of the inputs, in the order in which they were read.
    fn inputs(&self) -> String {
        self.run.consumed.inputs.iter().map(|input| input.0.as_str()).collect::<Vec<_>>().join(" ")
    }
}
