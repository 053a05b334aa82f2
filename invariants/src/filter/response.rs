//! Follows a combination of variables back in time, summing what each earlier step can add to it.
//!
//! At each depth its value is the sum so far plus some row times an earlier state, for one of a few branches. That state
//! is within the assumed bounds, so every depth gives a bound, and the work can stop anywhere.

use std::cell::{Cell, RefCell};

use fprec_numerics::Interval;
use rustc_hash::FxHashMap;

use super::map::{Ball, Map, Scratch};
use super::{Quantity, Row};

/// The response has died away once its tail is this share of the sum, and its weights are `FADED` of the first.
const TOLERANCE: f64 = 2e-4;
const FADED: f64 = 0.02;
/// Weights that grow by this factor never come back.
const EXPLODED: f64 = 1e18;
/// Once a response has exploded, this much growth from this depth on is taken for the same thing.
const EXPLODING: (f64, usize) = (1e3, 1024);
/// In products: for one response, for one after many have used all that they had, and for steps that branch.
const MOST_WORK: usize = 40_000_000;
const LEAST_WORK: usize = 50_000;
const BRANCHING_WORK: usize = 100_000;
const MOST_BRANCHES: usize = 12;
/// From this depth a lone variable that only decays is summed as a geometric series.
const SERIES_DEPTH: usize = 4096;

/// How each phase is entered, if all states so far are as assumed.
pub(super) struct Model {
    /// For each phase and quantity.
    pub arrivals: Vec<[Vec<Map>; 3]>,
    pub states: Vec<[Vec<Ball>; 3]>,
    /// The responses of lone variables, so that a delay line costs little more than its head.
    pub variables: RefCell<FxHashMap<(usize, Quantity, u32), Response>>,
    patience: Cell<usize>,
    has_exploded: Cell<bool>,
}

#[derive(Clone, Copy)]
pub(super) struct Response {
    pub bound: Interval,
    /// What the bound is likely to be once the assumed bounds are large enough. Empty if that cannot be told.
    pub estimate: Interval,
    /// The factor by which the weights grow in each step, if they do not decay.
    pub growth: Option<f64>,
}

#[derive(Clone)]
struct Branch {
    phase: usize,
    row: Row,
    sum: Interval,
}

impl Branch {
    fn is_multiple(&self, other: &Self, ratio: f64) -> bool {
        let is_same =
            |(a, b): (&(u32, f64), &(u32, f64))| a.0 == b.0 && (a.1 - ratio * b.1).abs() <= 1e-13 * norm(&self.row);
        self.phase == other.phase && self.row.len() == other.row.len() && self.row.iter().zip(&other.row).all(is_same)
    }
}

impl Default for Model {
    fn default() -> Self {
        let (arrivals, states, variables, has_exploded) = Default::default();
        Self { arrivals, states, variables, patience: MOST_WORK.into(), has_exploded }
    }
}

pub(super) fn norm(row: &Row) -> f64 {
    row.iter().fold(0.0, |most, (_, weight)| weight.abs().max(most))
}

impl Model {
    pub fn variable(&self, phase: usize, quantity: Quantity, position: usize, go_on: &dyn Fn() -> bool) -> Response {
        let key = (phase, quantity, position as u32);
        let known = self.variables.borrow().get(&key).copied();
        let response = known.unwrap_or_else(|| self.response(phase, quantity, vec![(key.2, 1.0)], go_on));
        self.variables.borrow_mut().insert(key, response);
        response
    }

    pub fn response(&self, phase: usize, quantity: Quantity, row: Row, go_on: &dyn Fn() -> bool) -> Response {
        let (first, mut scratch) = (norm(&row), Scratch::default());
        // Only earlier states may be assumed, so there is no bound at depth 0.
        let mut found = Response { bound: Interval::ALL, estimate: Interval::EMPTY, growth: None };
        let (mut branches, mut ended) = (vec![Branch { phase, row, sum: Interval::ZERO }], Interval::EMPTY);
        // To see whether the weights repeat, with any period.
        let (mut earlier, mut branching, mut is_lossy) = (branches[0].clone(), 0, false);
        for depth in 1usize.. {
            let (before, later) = (scratch.work, std::mem::take(&mut branches));
            for branch in &later {
                // A step that changes nothing can be left out, as every run has a beginning.
                for map in self.arrivals[branch.phase][quantity as usize].iter().filter(|map| !map.holds(&branch.row)) {
                    match map.back(&branch.row, &mut scratch) {
                        (row, added) if row.is_empty() => ended = ended.join(branch.sum + added),
                        (row, added) => branches.push(Branch { phase: map.from, row, sum: branch.sum + added }),
                    }
                }
            }
            if branches.len() > 1 {
                is_lossy |= self.thin(&mut branches, &mut ended, quantity);
                branching += if branches.len() > 1 { scratch.work - before } else { 0 };
            }
            let settled = branches.iter().fold(ended, |all, branch| all.join(branch.sum));
            let bound = branches.iter().fold(ended, |all, branch| all.join(self.reach(branch, quantity)));
            found.bound = found.bound.meet(bound);
            let size = branches.iter().fold(0.0, |most, branch| norm(&branch.row).max(most));
            let has_faded = size <= FADED * first && bound.width() <= (1.0 + TOLERANCE) * settled.width();
            let is_spent = scratch.work > self.patience.get();
            let explodes =
                size > first * if self.has_exploded.get() && depth >= EXPLODING.1 { EXPLODING.0 } else { EXPLODED };
            if !settled.is_bounded() || branching > BRANCHING_WORK || (depth % 1024 == 0 && !go_on()) {
                break;
            } else if branches.is_empty() || has_faded || size < first / (EXPLODED * EXPLODED) {
                found.estimate = if is_lossy { Interval::EMPTY } else { settled };
                break;
            } else if explodes || is_spent {
                self.has_exploded.set(self.has_exploded.get() || explodes);
                found.growth = (size >= FADED * first).then(|| (size / first).powf(1.0 / depth as f64));
                self.patience.set((self.patience.get() / if is_spent { 8 } else { 1 }).max(LEAST_WORK));
                break;
            }
            let ([last], [next]) = (&later[..], &branches[..]) else { continue };
            if let [(position, weight)] = next.row[..]
                && let Some(rest) = self.variables.borrow().get(&(next.phase, quantity, position)).filter(|_| !is_lossy)
            {
                let all = |part: Interval| ended.join(next.sum + Interval::point(weight) * part);
                let estimate = if rest.estimate.is_empty() { rest.estimate } else { all(rest.estimate) };
                return Response { bound: found.bound.meet(all(rest.bound)), estimate, ..*rest };
            }
            let ratio = size / norm(&last.row);
            if next.is_multiple(&earlier, 1.0) {
                found.growth = Some(1.0);
                break;
            } else if depth >= SERIES_DEPTH && next.row.len() == 1 && ratio < 1.0 && next.is_multiple(last, ratio) {
                let end = |last: f64, next: f64| next + (next - last) * ratio / (1.0 - ratio);
                found.estimate =
                    ended.join(Interval::new(end(last.sum.lo, next.sum.lo), end(last.sum.hi, next.sum.hi)));
                break;
            } else if depth.is_power_of_two() {
                earlier = next.clone();
            }
        }
        found
    }

    pub fn tail(&self, phase: usize, quantity: Quantity, row: &Row) -> Interval {
        let state = &self.states[phase][quantity as usize];
        Ball::sum(row.iter().map(|&(position, weight)| (weight, state[position as usize])))
    }

    fn reach(&self, branch: &Branch, quantity: Quantity) -> Interval {
        branch.sum + self.tail(branch.phase, quantity, &branch.row)
    }

    /// Leaves a few branches that, with `ended`, cover them all. Says whether they cover more than before.
    fn thin(&self, branches: &mut Vec<Branch>, ended: &mut Interval, quantity: Quantity) -> bool {
        let mut ranked: Vec<_> = branches.drain(..).map(|branch| (self.reach(&branch, quantity), branch)).collect();
        ranked.sort_by(|a, b| b.0.magnitude().total_cmp(&a.0.magnitude()));
        let mut is_lossy = false;
        for (reach, branch) in ranked {
            if let Some(twin) = branches.iter_mut().find(|it| it.phase == branch.phase && it.row == branch.row) {
                twin.sum = twin.sum.join(branch.sum);
            } else if branches.len() < MOST_BRANCHES && (branches.is_empty() || !reach.leq(*ended)) {
                branches.push(branch);
            } else if !reach.leq(*ended) {
                is_lossy = true;
                let others = branches.iter_mut().filter(|it| it.phase == branch.phase);
                let gaps = others.map(|it| (branch.sum + self.gap(&branch, &it.row, quantity), it));
                match gaps.min_by(|a, b| a.0.width().total_cmp(&b.0.width())).filter(|it| it.0.width() < reach.width())
                {
                    Some((sum, nearest)) => nearest.sum = nearest.sum.join(sum),
                    None => *ended = ended.join(reach),
                }
            }
        }
        is_lossy
    }

    /// The branch's row less another, times the state. A ball has room for the rounding of each difference.
    fn gap(&self, branch: &Branch, other: &Row, quantity: Quantity) -> Interval {
        let mut difference = branch.row.clone();
        for &(position, weight) in other {
            match difference.binary_search_by_key(&position, |it| it.0) {
                Ok(index) => difference[index].1 -= weight,
                Err(index) => difference.insert(index, (position, -weight)),
            }
        }
        self.tail(branch.phase, quantity, &difference)
    }
}
