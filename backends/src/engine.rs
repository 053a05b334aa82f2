//! What every engine looks like to a schedule.

use std::time::Instant;

use fprec_model::Value;
use fprec_model::clock;
use fprec_model::graph::ReadId;

/// A value for each input that a question depends on.
pub type Point = Vec<(ReadId, Value)>;

/// An engine keeps its own state between turns, so a schedule can give each one slices of growing size.
pub trait Engine<Question: ?Sized>: Send {
    fn name(&self) -> &'static str;
    fn resume(&mut self, question: &Question, budget: &mut Budget) -> Answer;

    /// The share of its search that is still to do, as far as it can tell.
    fn share_left(&self) -> f64 {
        1.0
    }

    /// What it has done so far, by name.
    fn counters(&self) -> Vec<(&'static str, u64)> {
        Vec::new()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// No input makes the question's goal true.
    Proved,
    /// This input does. Another turn may give another.
    Found(Point),
    /// The budget ran out.
    Paused,
    /// More turns will not help, for this reason.
    GaveUp(String),
}

/// One turn. It is counted in work, so that results do not depend on the machine's speed unless the deadline passes.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// A unit is about 10 ns.
    pub work: i64,
    pub deadline: Instant,
    unclocked: usize,
}

impl Budget {
    const WORK_BETWEEN_CLOCK_READS: usize = 20_000;

    pub fn new(work: i64, deadline: Instant) -> Self {
        Self { work, deadline, unclocked: 0 }
    }

    pub fn spend(&mut self, work: usize) {
        self.work -= work as i64;
        self.unclocked += work;
        if self.unclocked >= Self::WORK_BETWEEN_CLOCK_READS {
            self.unclocked = 0;
            if clock::is_past(self.deadline) {
                self.work = self.work.min(0);
            }
        }
    }

    pub fn is_spent(&self) -> bool {
        self.work <= 0
    }
}
