//! What branch and bound is to lower, and when it stops. No choice here can make a bound wrong.

use std::time::Instant;

use fprec_model::clock;

use super::Allowance;
use super::piece::{Figures, Piece};

/// A bound has converged once it is within this share of the bound at a single point, which no splitting can beat.
const TOLERANCE: f64 = 0.002;
/// Or once twice the work has gained less than this share, which grows with the root of the work.
const STALL: f64 = 0.02;
/// In steps evaluated: before the first look at progress, while a bound is far off and not improving, and in all.
const FIRST_WORK: f64 = 50_000.0;
const PATIENT_WORK: f64 = 3_000_000.0;
const MOST_WORK: f64 = 8_000_000.0;
/// A bound on the error is of use however loose it is, so it gets less than a question with a yes or a no.
const MOST_TIGHTENING: f64 = 4_000_000.0;
/// Splitting gains little unless it can afford this many pieces.
const LEAST_PIECES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Objective {
    /// To show that the error is allowed, and no more than that.
    Within(Allowance),
    Absolute,
    Relative,
    Highest,
    Lowest,
    /// To show that there are no runs.
    Emptiness,
}

impl Objective {
    /// The bound that splitting is to lower.
    pub(super) fn of(self, piece: &Piece) -> f64 {
        let Figures { range, absolute, relative, .. } = piece.figures;
        match self {
            Self::Within(allowance) => allowance.excess(&piece.figures),
            Self::Absolute => absolute,
            Self::Relative => relative,
            Self::Highest => range.numbers.hi,
            Self::Lowest => -range.numbers.lo,
            Self::Emptiness => f64::INFINITY,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// Of the work that one target gets when it is the only one.
    pub share: f64,
    pub deadline: Instant,
}

impl Effort {
    pub fn new(share: f64, deadline: Instant) -> Self {
        Self { share, deadline }
    }

    pub fn times(self, share: f64) -> Self {
        Self { share: self.share * share, ..self }
    }

    /// The longest tape that is worth analysing apart.
    pub fn longest_tape(self) -> usize {
        (self.share * PATIENT_WORK) as usize / LEAST_PIECES
    }
}

/// Of one refinement.
pub(super) struct Progress {
    objective: Objective,
    effort: Effort,
    /// The work done before it.
    start: usize,
    /// The width of the value's range as it began.
    width: f64,
    /// The highest bound at a point.
    pub floor: f64,
    next_look: f64,
    last_bound: f64,
}

impl Progress {
    pub fn new(objective: Objective, effort: Effort, start: usize, width: f64) -> Self {
        Self {
            objective,
            effort,
            start,
            width: width.min(f64::MAX),
            floor: f64::NEG_INFINITY,
            next_look: FIRST_WORK * effort.share,
            last_bound: f64::INFINITY,
        }
    }

    pub fn can_afford(&self, work: usize) -> bool {
        work as f64 <= PATIENT_WORK * self.effort.share
    }

    /// `bound` is that of the worst piece, and `work` is all that has been done.
    pub fn is_done(&mut self, bound: f64, work: usize) -> bool {
        let (spent, share) = ((work - self.start) as f64, self.effort.share);
        // What a change in the bound is measured against.
        let size = match self.objective {
            Objective::Within(_) if bound <= 1.0 || self.floor > 1.0 => return true,
            Objective::Absolute if spent > MOST_TIGHTENING * share => return true,
            Objective::Highest | Objective::Lowest => bound.abs().max(self.width / 16.0).min(f64::MAX),
            _ => bound.min(f64::MAX),
        };
        if bound <= self.floor + TOLERANCE * size || spent > MOST_WORK * share || clock::is_past(self.effort.deadline) {
            return true;
        } else if spent < self.next_look {
            return false;
        }
        let has_improved = bound < self.last_bound - STALL * (spent / (FIRST_WORK * share)).sqrt() * size;
        (self.next_look, self.last_bound) = (2.0 * spent, bound);
        !has_improved && (bound <= self.floor + 0.75 * size || spent > PATIENT_WORK * share)
    }
}
