//! Looks for inputs with a large error.
//!
//! An error is a sum of roundings, each weighted by its operation's condition. The weights change slowly with the inputs,
//! so the search starts where branch and bound found them greatest. The roundings change with the last digits, so it
//! climbs by moving one input at a time, which leaves the other inputs' roundings as they are. Where a test can flip, it
//! bisects between runs that differ in the test.

use std::hash::{Hash, Hasher};
use std::time::Instant;

use fastrand::Rng;
use fprec_invariants::roundoff::Slot;
use fprec_model::graph::{Graph, ReadId};
use fprec_model::{Type, Value};
use fprec_numerics::{Interval, Rounding, rational};
use rustc_hash::{FxHashMap, FxHasher};

use super::sampler::Sampler;
use super::wide::Wide;
use super::{Region, Study};
use crate::{Axis, Budget, Point, Space};

/// A climb ends after this many moves in a row that do not help, for each input up to `MOST_INPUTS`.
const PATIENCE: usize = 100;
const MOST_INPUTS: usize = 12;

/// The inputs of a machine run, and those of the ideal run if they differ.
#[derive(Clone, Debug, PartialEq)]
pub struct Trial {
    pub machine: Point,
    pub ideal: Option<Point>,
    /// As estimated.
    pub error: f64,
}

/// The best trial of each sort.
#[derive(Clone, Debug, Default)]
pub struct Finds {
    pub absolute: Option<Trial>,
    pub relative: Option<Trial>,
    /// The machine gives an infinity or NaN.
    pub not_finite: Option<Trial>,
    /// Only the ideal run seems to.
    pub undefined: Option<Trial>,
    /// Whether ideal values of both signs were seen, so that the relative error is unlikely to have a bound.
    pub crosses_zero: bool,
}

/// For each input, its position, and whether the true value is above or below it.
#[derive(Clone)]
pub(super) struct Spot {
    pub positions: Vec<i128>,
    is_true_above: Vec<bool>,
}

#[derive(Clone, Copy)]
pub(super) struct Errors {
    absolute: f64,
    relative: f64,
}

pub struct Search<'s> {
    pub(super) study: &'s Study,
    pub(super) sampler: Sampler<'s>,
    pub(super) slots: Vec<Slot>,
    pub(super) space: Space,
    /// The tests and casts on which the runs may part.
    pub(super) unstable: Vec<Slot>,
    pub(super) random: Rng,
    pub(super) budget: Budget,
    starts: usize,
    seen: Interval,
    finds: Finds,
}

impl<'s> Search<'s> {
    pub fn new(graph: &Graph, study: &'s Study, seed: u64) -> Self {
        let (slots, reads): (Vec<_>, Vec<_>) = study.tape.inputs().unzip();
        let mut space = Space::new(graph, reads);
        for (axis, &slot) in space.axes.iter_mut().zip(&slots) {
            let range = study.known[slot].machine;
            if range.is_finite() {
                axis.finite = (axis.nearest(range.numbers.lo), axis.nearest(range.numbers.hi));
                (axis.lo, axis.hi) = axis.finite;
            }
        }
        let may_part = |slot: &Slot| study.tape[*slot].is_discrete() && !study.known[*slot].is_exact();
        Self {
            study,
            sampler: Sampler::new(&study.tape),
            slots,
            space,
            unstable: study.tape.steps.ids().filter(may_part).collect(),
            random: Rng::with_seed(seed),
            budget: Budget::new(0, Instant::now()),
            starts: 0,
            seen: Interval::EMPTY,
            finds: Finds::default(),
        }
    }

    /// Goes on until the budget is spent, which is counted in steps. With regions, most climbs start in them.
    pub fn run(&mut self, regions: &[Region], budget: Budget) -> &Finds {
        self.budget = budget;
        let regions: Vec<FxHashMap<_, _>> = regions.iter().map(|region| region.iter().copied().collect()).collect();
        let samples = (budget.work as usize / self.sampler.cost / 64).clamp(2, 200);
        for round in 0.. {
            let is_relative = round % 8 == 3;
            let score =
                |errors: Option<Errors>| errors.map_or(-1.0, |it| if is_relative { it.relative } else { it.absolute });
            let mut best: Option<(Spot, f64)> = None;
            for _ in 0..samples {
                let region = regions.get(self.random.usize(0..regions.len().max(1)) / (1 + round % 3));
                let spot = self.start(region.filter(|_| round % 4 != 3));
                let found = score(self.measure(&spot));
                best = best.filter(|(_, most)| *most >= found).or(Some((spot, found)));
            }
            let (spot, found) = best.expect("there are samples");
            if !self.unstable.is_empty() {
                (0..4).for_each(|_| _ = self.bisect(&spot));
            }
            self.climb_by(spot, found, |search, spot, _| score(search.measure(spot)));
            if self.budget.is_spent() || self.finds.not_finite.is_some() || self.slots.is_empty() {
                break;
            }
        }
        self.finds.crosses_zero = self.seen.lo < 0.0 && self.seen.hi > 0.0;
        &self.finds
    }

    /// Inputs spread evenly over their ranges, in the tape's order, with the absolute error of each.
    pub fn scatter(&mut self, count: usize) -> Vec<(Vec<f64>, f64)> {
        let everywhere = FxHashMap::default();
        let samples = (0..count.min(1 + 4_000_000 / self.sampler.cost)).filter_map(|_| {
            let spot = self.start(Some(&everywhere));
            let error = self.measure(&spot)?.absolute;
            Some((self.space.axes.iter().zip(spot.positions).map(|(axis, at)| axis.number(at)).collect(), error))
        });
        samples.collect()
    }

    pub(super) fn start(&mut self, region: Option<&FxHashMap<ReadId, Interval>>) -> Spot {
        let random = &mut self.random;
        let positions = match region {
            Some(region) => {
                let inside = |axis: &Axis| match (region.get(&axis.read), random.f64()) {
                    (Some(side), share) if side.is_bounded() => axis.nearest(side.lo * (1.0 - share) + side.hi * share),
                    (_, share) => axis.along(share),
                };
                self.space.axes.iter().map(inside).collect()
            }
            None => {
                self.starts += 1;
                self.space.start(self.starts - 1, random)
            }
        };
        Spot { positions, is_true_above: self.slots.iter().map(|_| random.bool()).collect() }
    }

    /// `score` is also given the best so far.
    pub(super) fn climb_by(
        &mut self,
        mut spot: Spot,
        mut best: f64,
        score: impl Fn(&mut Self, &Spot, f64) -> f64,
    ) -> (Spot, f64) {
        let (inputs, mut failures) = (self.slots.len(), 0);
        let mut moved = spot.clone();
        while failures < PATIENCE * inputs.min(MOST_INPUTS) && !self.budget.is_spent() && best < f64::INFINITY {
            moved.positions.copy_from_slice(&spot.positions);
            moved.is_true_above.copy_from_slice(&spot.is_true_above);
            for _ in 0..1 + self.random.usize(0..=inputs / 16) + usize::from(self.random.u8(0..8) == 0) {
                let index = self.random.usize(0..inputs);
                moved.positions[index] = self.nudged(index, moved.positions[index]);
                moved.is_true_above[index] ^= self.random.bool();
            }
            let found = score(self, &moved, best);
            failures = if found > best { 0 } else { failures + 1 };
            if found >= best {
                std::mem::swap(&mut spot, &mut moved);
                best = found;
            }
        }
        (spot, best)
    }

    fn nudged(&mut self, index: usize, position: i128) -> i128 {
        let (axis, random) = (&self.space.axes[index], &mut self.random);
        let digits = match axis.ty {
            Type::Float(format) => format.precision(),
            _ => axis.hi.abs_diff(axis.lo).max(2).ilog2().min(100),
        };
        let digits = match random.u8(0..16) {
            0 => return axis.pick(random),
            1..=5 => digits - random.u32(0..digits.min(8)),
            _ => random.u32(0..=digits),
        };
        let stride = random.i128(1..=1 << digits);
        let [up, down] = [position.saturating_add(stride), position.saturating_sub(stride)];
        let is_inside = |moved: i128| (axis.finite.0..=axis.finite.1).contains(&moved);
        let (first, second) = if random.bool() { (up, down) } else { (down, up) };
        (if is_inside(first) { first } else { second }).clamp(axis.finite.0, axis.finite.1)
    }

    /// Moves one input to the last digit at which a test flips, where the two runs are likeliest to part. Gives
    /// the spots on both sides.
    pub(super) fn bisect(&mut self, from: &Spot) -> Option<[Spot; 2]> {
        if self.slots.is_empty() || self.budget.is_spent() {
            return None;
        }
        let mut spot = if self.random.bool() { from.clone() } else { self.start(None) };
        let index = self.random.usize(0..self.slots.len());
        let (mut near, mut far) = (spot.positions[index], self.space.axes[index].along(self.random.f64()));
        let mut outcomes_at = |search: &mut Self, position: i128| {
            spot.positions[index] = position;
            search.measure(&spot);
            let mut hasher = FxHasher::default();
            search.unstable.iter().for_each(|&slot| search.sampler.machine[slot].hash(&mut hasher));
            hasher.finish()
        };
        let outcomes = outcomes_at(self, near);
        if outcomes_at(self, far) == outcomes {
            return None;
        }
        while near.abs_diff(far) > 1 && !self.budget.is_spent() {
            let middle = near.midpoint(far);
            *(if outcomes_at(self, middle) == outcomes { &mut near } else { &mut far }) = middle;
        }
        Some([near, far].map(|position| {
            spot.positions[index] = position;
            spot.clone()
        }))
    }

    /// The worst errors among the targets that the run reaches, if they are finite. It keeps the records.
    pub(super) fn measure(&mut self, spot: &Spot) -> Option<Errors> {
        for (index, &slot) in self.slots.iter().enumerate() {
            let value = self.space.axes[index].value(spot.positions[index]);
            (self.sampler.machine[slot], self.sampler.ideal[slot]) =
                (value, self.truth(spot, index).unwrap_or(value).into());
        }
        self.sampler.run();
        self.budget.spend(self.sampler.cost);
        let mut worst: Option<Errors> = None;
        for target in &self.study.targets {
            if self.sampler.machine[target.guard] != Value::Bool(true) || self.sampler.ideal[target.guard].high == 0.0 {
                continue;
            }
            let (absolute, ideal) = (self.sampler.error(target.value).abs(), self.sampler.ideal[target.value].high);
            if !absolute.is_finite() {
                let is_finite = self.sampler.machine[target.value].float().is_none_or(|value| value.is_finite());
                let is_stored = Wide::from(self.sampler.machine[target.value]).high.is_finite();
                if is_stored || !is_finite {
                    self.record(
                        |finds| if is_finite { &mut finds.undefined } else { &mut finds.not_finite },
                        spot,
                        f64::INFINITY,
                    );
                }
                continue;
            }
            self.seen = self.seen.join(Interval::point(ideal));
            let relative = if absolute == 0.0 { 0.0 } else { absolute / ideal.abs() };
            let known = worst.unwrap_or(Errors { absolute, relative });
            worst = Some(Errors { absolute: absolute.max(known.absolute), relative: relative.max(known.relative) });
        }
        let errors = worst?;
        self.record(|finds| &mut finds.absolute, spot, errors.absolute);
        self.record(|finds| &mut finds.relative, spot, errors.relative);
        worst
    }

    fn record(&mut self, sort: impl Fn(&mut Finds) -> &mut Option<Trial>, spot: &Spot, error: f64) {
        if sort(&mut self.finds).as_ref().is_some_and(|best| best.error >= error) {
            return;
        }
        let machine = self.space.point(&spot.positions);
        let truths =
            machine.iter().enumerate().map(|(index, &(read, value))| (read, self.truth(spot, index).unwrap_or(value)));
        let ideal = Some(truths.collect()).filter(|ideal| *ideal != machine);
        *sort(&mut self.finds) = Some(Trial { machine, ideal, error });
    }

    /// The true value of an input that has an error: as far off as it can be, rounded toward what was read.
    #[inline]
    fn truth(&self, spot: &Spot, index: usize) -> Option<Value> {
        let axis = &self.space.axes[index];
        let noise = Some(self.study.tape.arithmetic.input_error(axis.read)).filter(|&noise| noise > 0.0)?;
        let (offset, rounding) =
            if spot.is_true_above[index] { (noise, Rounding::Down) } else { (-noise, Rounding::Up) };
        let read = match axis.value(spot.positions[index]) {
            Value::Float(value) => value.to_rational()?,
            other => other.int()?.into(),
        };
        Some(axis.value(axis.rounded(&(read + rational::from_f64(offset)?), rounding)))
    }
}
