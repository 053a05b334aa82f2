//! The C front end of fprec: C with ACSL comments in, a [`Program`] out.
//!
//! [`Codebase::load`] preprocesses, parses and types each file once. [`Codebase::program`] lowers what one entry can
//! reach, and generates the harness that gives it its inputs.
//!
//! ```
//! let text = "/*@ requires 0 <= x <= 1; */ float twice(float x) { return 2 * x; }";
//! let program = fprec_frontend::compile(text, &Default::default())?;
//! assert_eq!(program.functions[program.entry].name, "twice");
//! # Ok::<(), fprec_model::Error>(())
//! ```

mod acsl;
mod builder;
mod codebase;
mod constant;
mod ctype;
mod escapes;
mod flow;
mod fpcore;
mod harness;
mod linker;
mod lower;
mod options;
mod parts;
mod read;
mod roots;
mod scaffold;
mod selection;
mod usage;
mod worker;

pub use codebase::Codebase;
use fprec_model::Error;
use fprec_model::program::Program;
pub use options::{Against, Build, Compilation, Entry, Steps, Target, UnmodelledFlag};
pub use read::comments;
pub use scaffold::{Scaffold, c_string};
pub use worker::{address_space, pool, stack_bytes};

type Result<T> = std::result::Result<T, Error>;

/// Compiles one file, named `input.c`, for the default target.
pub fn compile(text: &str, entry: &Entry) -> Result<Program> {
    Codebase::load(&Build { texts: vec![("input.c".into(), text.into())], ..Build::default() })?.program(entry)
}
