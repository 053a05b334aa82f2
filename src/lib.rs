//! Proves floating-point C stable, or finds the input that breaks it.
//!
//! An [`Input`] names the code and its entry, and loads as a [`Program`]. Each analysis takes a program and returns data;
//! nothing here prints, and [`report`] turns the data into text.
//!
//! | to | call |
//! | --- | --- |
//! | find faults, or prove that there are none | [`audit()`], [`check()`]; for a code base, [`survey::Surveyor`] |
//! | bound round-off | [`bound()`] |
//! | solve or write the rounding model | [`Model`]; over many δ, [`sweep::Sweeper`] |
//! | generate tests | [`cover::cover`] |
//! | see one run | [`run()`] |
//!
//! A finding comes with the input that shows it, and a range turns it into a proof:
//!
//! ```
//! use fprec::{AuditOptions, Input, Kind, Status, Verdict};
//!
//! let mut input = Input::from_text("float conductance(float ohms) { return 1 / ohms; }");
//! let report = fprec::audit(&input.load()?, &AuditOptions::default())?;
//! let finding = report.findings.iter().find(|it| it.kind == Kind::DivByZero).unwrap();
//! assert_eq!(finding.status, Status::Violated);
//! let (name, value) = &finding.evidence.as_ref().unwrap().witness.inputs[0];
//! assert_eq!(format!("{name} = {value}"), "ohms = 0");
//!
//! input.entry.ranges.push("ohms=0.1:1e6".into());
//! assert_eq!(fprec::audit(&input.load()?, &AuditOptions::default())?.verdict(), Verdict::Safe);
//! # Ok::<(), fprec::Error>(())
//! ```
//!
//! A round-off bound is a bracket, from an error that a run reaches to one that no run passes:
//!
//! ```
//! use fprec::{BoundOptions, Effort, Input};
//!
//! let program = Input::from_text("/*@ requires 1 <= x <= 2; */ double third(double x) { return x / 3; }").load()?;
//! let report = fprec::bound(&program, &BoundOptions::default(), &Effort::default())?;
//! let error = &report.outputs[0].absolute;
//! assert!(0.0 < error.lower && error.lower <= error.upper && error.upper < 6e-17);
//! # Ok::<(), fprec::Error>(())
//! ```
//!
//! The rounding model is built once, and then solved or written out:
//!
//! ```
//! use fprec::{Effort, Input, Model, ModelOptions, Verdict, rational};
//!
//! let program = Input::from_text("/*@ requires 1 <= x <= 2; */ float cube(float x) { return x * x * x; }").load()?;
//! let (effort, own) = (Effort::default(), ModelOptions::default());
//! let model = Model::new(&program, &own, &effort)?;
//! assert_eq!(model.solve(None, &effort)?.report.verdict(), Verdict::Safe);
//!
//! let coarse = ModelOptions { deltas: vec![(None, rational::pow2(-8))], ..own };
//! assert_eq!(model.varied(&coarse, &effort)?.solve(None, &effort)?.report.verdict(), Verdict::Unsafe);
//! # Ok::<(), fprec::Error>(())
//! ```
//!
//! Analyses use rayon's current pool. For code of any depth, call them on a thread with a stack of [`stack_bytes`].

mod audit;
mod bmc;
mod bound;
mod check;
pub mod cover;
mod effort;
mod finding;
mod fit;
mod found;
mod given;
mod input;
mod machine;
mod model;
mod names;
mod plausible;
mod project;
mod rate;
pub mod report;
mod reproducer;
mod run;
mod schedule;
pub mod survey;
pub mod sweep;
pub mod text_file;
mod threads;
mod witness;

pub use audit::{AuditOptions, audit};
pub use bmc::BmcReport;
pub use bound::{Attempt, Blame, BoundOptions, BoundReport, Bracket, LoopInvariant, Output, Profile, bound};
pub use check::{CheckOptions, check, ieee_model};
pub use effort::{Effort, Solver, SolverChoice};
pub use finding::{Evidence, Finding, Gap, InModel, Invariant, Report, Stats, Status, TraceRow};
pub use found::has_found_fault;
pub use fprec_frontend::{Against, Build, Compilation, Entry, Steps, Target, UnmodelledFlag};
pub use fprec_model::clock;
pub use fprec_model::envelope::Level;
pub use fprec_model::program::Program;
pub use fprec_model::{Error, Kind, Kinds, Place, Sources, Span};
pub use fprec_numerics::{Format, Rational, Rounding, rational};
pub use given::Read;
pub use input::{Input, Outline};
pub use machine::Machine;
pub use model::{Language, Model, ModelOptions, WriteOptions};
pub use project::Project;
pub use rate::Rate;
pub use reproducer::{Reproducers, Suite};
pub use run::{Deviation, Line, Measured, RunOptions, Summary, Trace, run};
pub use threads::{Progress, address_space, stack_bytes};
pub use witness::StoredWitness;

/// The answer for all checks together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Safe,
    Unsafe,
    Unknown,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(["safe", "unsafe", "unknown"][*self as usize])
    }
}
