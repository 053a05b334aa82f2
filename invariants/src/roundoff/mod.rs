//! Error forms: how far the machine's value of each operation can be from its ideal value, over a box of inputs.
//!
//! An operation's error is exactly `Σ slope × operand's error + own error`, where each slope is that of a secant from
//! the ideal operands to the machine's. Enclosing the secants, and not the tangents, leaves no remainder: terms of
//! every order are in the bound. One forward pass gives ranges and these [`Linear`] forms, and one reverse pass gives
//! the weight of every rounding in an output, so a shared subexpression shares its error.
//!
//! Booleans and integers are numbers like any other, so a branch on which the two runs part is a test whose error is 1.

mod adjoint;
mod analysis;
mod cases;
mod enclosure;
mod narrow;
mod range;
mod relate;
mod rounding;
mod tape;
mod transfer;

pub use adjoint::Sensitivity;
pub use analysis::{Analysis, Restriction};
pub(crate) use enclosure::times;
pub use enclosure::{Enclosure, Linear};
use fprec_model::graph::ReadId;

pub use range::Range;
pub use rounding::ulp;
pub use tape::{Constant, Operation, Slot, Step, Tape};

/// How the target computes, beyond what a graph says, and how far its inputs are from the true ones.
#[derive(Clone, Debug, Default)]
pub struct Arithmetic {
    /// A product that is added to something may be left unrounded.
    pub may_fuse: bool,
    /// One error bound for all of libm, in place of the table.
    pub libm_ulps: Option<f64>,
    /// A float input is a real number, rounded to nearest.
    pub round_inputs: bool,
    /// For each read of the graph, the most that it differs from the true value. Missing ones are exact.
    pub input_errors: Vec<f64>,
    /// The ideal run takes the machine's decisions, so that errors leave out the jumps at unstable tests.
    pub follows_jumps: bool,
}

impl Arithmetic {
    pub fn input_error(&self, read: ReadId) -> f64 {
        self.input_errors.get(read.0 as usize).copied().unwrap_or_default()
    }
}
