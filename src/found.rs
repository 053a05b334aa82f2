//! Whether giving up on a late analysis would lose a fault.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::Kind;

static HAS_FOUND_FAULT: AtomicBool = AtomicBool::new(false);

/// Whether any analysis in this process has found a fault, reported or not.
pub fn has_found_fault() -> bool {
    HAS_FOUND_FAULT.load(Ordering::Relaxed)
}

/// A check of this kind has a witness.
pub(crate) fn note(kind: Kind) {
    HAS_FOUND_FAULT.fetch_or(kind != Kind::Branch, Ordering::Relaxed);
}
