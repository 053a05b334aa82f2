//! Branch and bound. The runs are kept in pieces that cover them all, and the piece with the worst bound is split next:
//! on an input, or on a test that is undecided in it. So the bound holds whenever the work stops.

use std::collections::BinaryHeap;

use fprec_invariants::roundoff::{Analysis, Range, Restriction, Slot, ulp};
use fprec_model::Type;

use fprec_model::graph::ReadId;
use fprec_numerics::Interval;
use rayon::prelude::*;

use super::piece::{Figures, Fork, Piece, Region, Side, halves};
use super::progress::{Effort, Objective, Progress};
use super::{Allowance, Study};

/// How often the bound at a single point is looked at.
const SPLITS_PER_PROBE: usize = 8;
/// A piece costs this many steps besides its tape's.
const OVERHEAD: usize = 8;
/// Once the queue is this long, this many pieces are split at a time.
const LEAST_BACKLOG: usize = 512;
const BATCH: usize = 128;
const MOST_HELPERS: usize = 8;

#[derive(Clone)]
pub struct Partition<'s> {
    study: &'s Study,
    analysis: Analysis<'s>,
    value: Slot,
    inputs: Vec<(Slot, ReadId)>,
    /// `None` where one has been split.
    pieces: Vec<Option<Piece>>,
    /// The point with the highest bound on the absolute error.
    peak: Option<Piece>,
}

impl<'s> Partition<'s> {
    /// Of the runs that reach the study's first target.
    pub fn new(study: &'s Study) -> Self {
        let target = study.targets[0];
        Self::restricted(study, target.value, Restriction::on_machine(target.guard, Range::TRUE))
    }

    pub(super) fn restricted(study: &'s Study, value: Slot, restriction: Restriction) -> Self {
        let inputs: Vec<_> = study.tape.inputs().collect();
        let sides = inputs.iter().map(|&(slot, _)| Side { range: study.known[slot].machine, promise: 1.0 }).collect();
        let whole = Piece { sides, restrictions: vec![restriction], figures: Figures::UNKNOWN, fork: None, depth: 0 };
        let mut analysis = Analysis::new(&study.tape, study.known.clone());
        analysis.deadline = Some(study.deadline);
        let mut partition = Self { study, analysis, value, inputs, pieces: Vec::new(), peak: None };
        partition.pieces = vec![partition.evaluated(whole)];
        partition
    }

    /// The part in which an input, by its position on the tape, is in a range.
    pub fn band(&self, input: usize, range: Interval) -> Self {
        let mut band = self.emptied();
        let Some(mut whole) = Self::new(self.study).pieces.pop().flatten() else { return band };
        whole.sides[input].range = whole.sides[input].range.meet(range.into());
        whole.figures = self.figures().unwrap_or(whole.figures);
        band.pieces = vec![band.evaluated(whole)];
        band
    }

    fn emptied(&self) -> Self {
        Self { pieces: Vec::new(), peak: None, analysis: self.analysis.clone(), inputs: self.inputs.clone(), ..*self }
    }

    /// `None` if there are no runs.
    pub fn figures(&self) -> Option<Figures> {
        self.pieces.iter().flatten().map(|piece| piece.figures).reduce(Figures::join)
    }

    /// Whether the error is proved to be allowed in every piece.
    pub fn is_within(&self, allowance: Allowance) -> bool {
        self.pieces.iter().flatten().all(|piece| allowance.excess(&piece.figures) <= 1.0)
    }

    /// Where the absolute error may be largest, best first.
    pub fn worst_regions(&self, count: usize) -> Vec<Region> {
        let region = |piece: &Piece| {
            self.inputs.iter().zip(&piece.sides).map(|(&(_, read), side)| (read, side.range.numbers)).collect()
        };
        self.peak.iter().chain(self.ranked()).take(count).map(region).collect()
    }

    /// The most that each step adds to the absolute error, in the piece that sets the bound.
    pub fn blame(&mut self) -> Vec<(Slot, f64)> {
        let worst = self.ranked().first().map(|&piece| piece.clone());
        worst.and_then(|piece| self.evaluated(piece)).map_or_else(Vec::new, |_| self.analysis.contributions(self.value))
    }

    /// The first step that may be infinite or NaN in the piece that sets the bound, on the way to the value.
    pub fn first_unbounded(&mut self) -> Option<Slot> {
        let worst = self.ranked().first().map(|&piece| piece.clone());
        self.evaluated(worst?)?;
        let is_unbounded = |slot: &Slot| !self.analysis.known[*slot].is_finite();
        let operand = |slot: &Slot| self.study.tape[*slot].operands().iter().copied().find(is_unbounded);
        std::iter::successors(Some(self.value).filter(is_unbounded), operand).last()
    }

    fn ranked(&self) -> Vec<&Piece> {
        let mut pieces: Vec<_> = self.pieces.iter().flatten().collect();
        pieces.sort_by(|a, b| b.figures.absolute.total_cmp(&a.figures.absolute).then(b.depth.cmp(&a.depth)));
        pieces
    }

    /// Splits until the objective's bound has converged or stalled.
    pub fn refine(&mut self, objective: Objective, effort: Effort) {
        self.pieces.retain(Option::is_some);
        // Of equal bounds the deepest comes first, to learn soon whether the tie can be broken at all.
        let rank = |index: usize, piece: &Piece| (ordered(objective.of(piece)), piece.depth, index);
        let mut queue: BinaryHeap<_> = self.pieces.iter().flatten().enumerate().map(|(i, it)| rank(i, it)).collect();
        let width = self.figures().map_or(0.0, |figures| figures.range.numbers.width());
        let (mut progress, mut helpers) = (Progress::new(objective, effort, self.analysis.work, width), Vec::new());
        for count in 0.. {
            let Some((.., index)) = queue.pop() else { return };
            let piece = self.pieces[index].take().expect("a piece is queued once");

            if count % SPLITS_PER_PROBE == 0 && progress.can_afford(2 * self.study.tape.steps.len()) {
                self.probe(&piece, objective, &mut progress.floor);
            }
            let is_done = progress.is_done(objective.of(&piece), self.analysis.work);
            let Some(parts) = (!is_done).then(|| self.split(&piece, objective)).flatten() else {
                self.pieces[index] = Some(piece);
                return;
            };
            // In a long queue, the pieces just behind the worst would soon have their turn anyway.
            let has_backlog = count % SPLITS_PER_PROBE == 0 && queue.len() >= LEAST_BACKLOG;
            let next = std::iter::from_fn(|| self.pieces[queue.pop()?.2].take());
            let batch: Vec<_> = next.take(if has_backlog { BATCH } else { 0 }).collect();
            for part in parts.into_iter().chain(self.split_all(&batch, objective, &mut helpers)) {
                queue.push(rank(self.pieces.len(), &part));
                self.pieces.push(Some(part));
            }
        }
    }

    /// On every core. The parts and the work do not depend on how many there are. A piece that cannot be split stays.
    fn split_all(&mut self, batch: &[Piece], objective: Objective, helpers: &mut Vec<Self>) -> Vec<Piece> {
        if batch.is_empty() {
            return Vec::new();
        }
        helpers.resize_with(rayon::current_num_threads().min(MOST_HELPERS), || self.emptied());
        let shares = batch.par_chunks(batch.len().div_ceil(helpers.len()));
        let split = |(share, helper): (&[Piece], &mut Self)| {
            helper.analysis.work = 0;
            let parts =
                share.iter().flat_map(|piece| helper.split(piece, objective).unwrap_or_else(|| vec![piece.clone()]));
            (parts.collect::<Vec<_>>(), helper.analysis.work)
        };
        let (parts, works): (Vec<_>, Vec<_>) = shares.zip(helpers).map(split).unzip();
        self.analysis.work += works.into_iter().sum::<usize>();
        parts.into_iter().flatten().collect()
    }

    /// Raises `floor` to the bound on a few floats in the middle of the piece.
    fn probe(&mut self, piece: &Piece, objective: Objective, floor: &mut f64) {
        let mut point = Piece { figures: Figures::UNKNOWN, ..piece.clone() };
        for (side, &(slot, _)) in point.sides.iter_mut().zip(&self.inputs) {
            let middle = side.range.numbers.midpoint();
            let around = match self.study.tape[slot].ty {
                Type::Float(format) => Interval::point(middle) + Interval::symmetric(64.0 * ulp(format, middle)),
                _ => Interval::point(middle.floor()),
            };
            side.range = side.range.meet(around.into());
        }
        let Some(point) = self.evaluated(point) else { return };
        let bound = objective.of(&point);
        if bound > *floor && (bound.is_finite() || (objective == Objective::Emptiness && self.surely_has_runs(&point)))
        {
            *floor = bound;
            if objective == Objective::Absolute {
                self.peak = Some(point);
            }
        }
    }

    /// Whether every input of the piece meets the guard, which is its first restriction.
    fn surely_has_runs(&mut self, piece: &Piece) -> bool {
        let guard = piece.restrictions[0];
        self.evaluated(Piece { restrictions: Vec::new(), ..piece.clone() }).is_some_and(|_| {
            let known = self.analysis.known[guard.slot];
            known.machine.meet(guard.machine) == known.machine && known.ideal == Range::TRUE
        })
    }

    /// The parts that may have runs, or `None` if the piece cannot be split.
    fn split(&mut self, piece: &Piece, objective: Objective) -> Option<Vec<Piece>> {
        let child = || Piece { depth: piece.depth + 1, ..piece.clone() };
        let side = self.side_to_halve(piece);
        // Inputs get a turn too, as halving one may decide many tests at once.
        if let Some(fork) = piece.fork.filter(|_| side.is_none() || piece.depth % 3 != 2) {
            let parts = fork.cases().filter_map(|case| {
                let mut part = child();
                part.restrictions.push(case);
                self.evaluated(part)
            });
            return Some(parts.collect());
        }
        let (index, ranges) = side?;
        let parts = ranges.into_iter().filter_map(|range| {
            let mut part = child();
            part.sides[index].range = range;
            self.evaluated(part)
        });
        let mut parts: Vec<_> = parts.collect();
        let before = objective.of(piece);
        let gain = |part: &Piece| Some((before - objective.of(part)) / before.abs()).filter(|gain| gain.is_finite());
        let best = parts.iter().map(|part| gain(part).unwrap_or(1.0).min(1.0)).fold(0.0, f64::max);
        let promise = piece.sides[index].promise;
        let promise =
            if before.is_finite() { (best as f32 / 2.0).clamp(promise / 16.0, promise) } else { promise / 2.0 };
        parts.iter_mut().for_each(|part| part.sides[index].promise = promise);
        Some(parts)
    }

    fn side_to_halve(&self, piece: &Piece) -> Option<(usize, [Range; 2])> {
        let mut best: Option<(usize, [Range; 2])> = None;
        for (index, (side, &(slot, _))) in piece.sides.iter().zip(&self.inputs).enumerate() {
            if best.is_none_or(|(other, _)| side.promise > piece.sides[other].promise) {
                let whole = self.study.known[slot].machine.numbers;
                best = halves(side.range, self.study.tape[slot].ty, whole).map(|ranges| (index, ranges)).or(best);
            }
        }
        best
    }

    /// The piece with its bounds, which are no worse than those it had; `None` if it has no runs.
    fn evaluated(&mut self, mut piece: Piece) -> Option<Piece> {
        let analysis = &mut self.analysis;
        analysis.known.values_mut().zip(self.study.known.values()).for_each(|(known, whole)| *known = *whole);
        for (side, &(slot, _)) in piece.sides.iter().zip(&self.inputs) {
            analysis.known[slot].machine = side.range;
        }
        analysis.work += OVERHEAD;
        if !analysis.propagate(&piece.restrictions, 0) {
            return None;
        }
        for (side, &(slot, _)) in piece.sides.iter_mut().zip(&self.inputs) {
            side.range = analysis.known[slot].machine;
        }
        let sensitivity = analysis.sensitivity(self.value);
        let figures = Figures::of(&analysis.known[self.value], self.study.tape[self.value].ty, sensitivity.error);
        piece.figures = piece.figures.meet(figures);
        piece.fork = sensitivity.fork.and_then(|slot| Fork::new(slot, &analysis.known[slot]));
        Some(piece)
    }
}

/// An integer that sorts as the number does.
fn ordered(number: f64) -> i64 {
    let bits = number.to_bits() as i64;
    if bits < 0 { i64::MIN - bits } else { bits }
}
