//! Bit-precise intervals over the machine's values.

mod backward;
mod cases;
mod encoding;
mod float;
mod guarded;
mod integer;
mod lemmas;
mod library;
mod native;
mod network;
mod order;
mod range;
mod store;
mod thresholds;
mod transfer;

use fprec_model::Table;
use fprec_model::graph::NodeId;

pub use self::backward::last_holding;
pub use self::cases::{Case, Cases};
pub use self::guarded::{Chains, Guarded};
pub use self::lemmas::Lemmas;
pub use self::network::{Cell, Network, Rule};
pub use self::order::Orders;
pub use self::range::{Range, key};
pub use self::store::{Cause, Change, Conflict, Store};
pub use self::transfer::Operation;

/// A range for every node of a graph.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub ranges: Table<NodeId, Range>,
    /// The error allowed to every inexact library function, in place of the documented one.
    pub libm_ulps: Option<f64>,
}
