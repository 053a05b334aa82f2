//! F-Soft's precision model (Ivančić, Ganai, Sankaranarayanan and Gupta, MEMOCODE 2010), sections III-C and III-D.
//!
//! Each value becomes two monitors, `lo` and `hi`, that enclose its ideal value and its machine value in every rounding
//! mode. `docs/model.md` states the rules, and where they go beyond the paper.

mod arithmetic;
mod lower;
mod patterns;
mod transitions;

use std::fmt;
use std::str::FromStr;

use fprec_numerics::{Interval, Rational};

pub use self::arithmetic::{Arithmetic, LiteralEnvelope, RoundingError};
pub use self::lower::{InputSymbols, Lowering, Monitor};
pub use self::patterns::{Blend, Extremum, before_widening, coarse_range, is_monotone_by_constant};
pub use self::transitions::{Move, Station, Transitions};
use crate::graph::NodeId;
use crate::terms::{TermId, Terms};
use crate::{Kind, Kinds, Span, Type};

/// The kinds of property that the model can state.
pub const KINDS: Kinds = Kinds::FAILURES.with(Kind::Precision).with(Kind::UnstableBranch).with(Kind::Underflow);

/// Everything that decides what the model of a graph is.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameters {
    pub arithmetic: Arithmetic,
    /// The relative width at which a value is unstable.
    pub threshold: Rational,
    /// An absolute width that is acceptable on top of that. With it, values have no full scale.
    pub tolerance: Option<Rational>,
    pub level: Level,
}

impl Parameters {
    /// The absolute width that a value of this type may have on top of the relative threshold.
    pub fn allowance(&self, ty: Type) -> Rational {
        match (&self.tolerance, ty) {
            (Some(tolerance), _) => tolerance.clone(),
            (None, Type::Float(format)) => &self.arithmetic.error(format).epsilon * Rational::from(2),
            (None, _) => Rational::ZERO,
        }
    }
}

/// How far invariants simplify the model: the four models of the paper's Table II.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    None,
    /// Statuses that are always Number go.
    Status,
    /// So do tests of a known sign or outcome, and wrap-around that cannot happen.
    Updates,
    /// So does ε, where a value is too large for it to count.
    #[default]
    Range,
}

impl Level {
    pub const ALL: [Self; 4] = [Self::None, Self::Status, Self::Updates, Self::Range];
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["none", "status", "updates", "range"][*self as usize])
    }
}

impl FromStr for Level {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|level| level.to_string() == text).ok_or("expected none, status, updates or range")
    }
}

/// What is known of a node's envelope on every run, under one [`Arithmetic`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fact {
    /// Holds `lo` and `hi`. For a Boolean, false is 0 and true is 1.
    pub range: Interval,
    /// A float's status may be other than Number, or an integer operation may wrap or fault.
    pub special: bool,
    /// `lo` and `hi` are the same.
    pub exact: bool,
}

/// Invariants of the nodes of one graph.
pub trait Facts {
    fn fact(&self, node: NodeId) -> Fact;
}

/// Something that may happen in the model: its guard may hold, and its test does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Goal {
    pub guard: NodeId,
    pub test: Test,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Test {
    /// The Boolean may be true.
    May(NodeId),
    /// The value's envelope is too wide, or not a number. `scale` is its full scale if it passes through zero, else 0.
    Imprecise { value: NodeId, scale: f64 },
    /// The Boolean or integer has more than one value.
    Ambiguous(NodeId),
}

impl Goal {
    pub fn subject(&self) -> NodeId {
        let (Test::May(node) | Test::Imprecise { value: node, .. } | Test::Ambiguous(node)) = self.test;
        node
    }
}

/// A name from the source for a term.
#[derive(Clone, Debug)]
pub struct Label {
    pub term: TermId,
    /// Such as `total.lo`. It may hold any character and need not be unique.
    pub name: String,
    /// Missing for constants of the model, such as `binary32.largest`.
    pub span: Option<Span>,
}

/// A Boolean term that is true when a property is violated.
#[derive(Clone, Debug)]
pub struct Target {
    pub term: TermId,
    /// Such as `precision of total`.
    pub name: String,
    pub span: Span,
}

/// A model unrolled to some depth. It is satisfiable if any target is.
#[derive(Clone, Debug)]
pub struct Unrolled {
    pub terms: Terms,
    pub labels: Vec<Label>,
    pub targets: Vec<Target>,
    /// The invariants rule out every target, so the targets are only there to be read.
    pub proved: bool,
}
