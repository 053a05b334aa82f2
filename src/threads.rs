//! Threads on which analyses can run.

pub(crate) use fprec_frontend::pool;
pub use fprec_frontend::{address_space, stack_bytes};

/// Hears how many of how many pieces of work are done.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);
