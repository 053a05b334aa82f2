//! A point, and batches of trials that each differ from it in a few inputs.

use std::time::Instant;

use fprec_model::clock;

use super::coordinate::Coordinate;
use super::objective::Objective;
use crate::Point;
use crate::machine::batch::LANES;

/// New keys for some inputs.
pub type Changes = Vec<(usize, i128)>;

/// What a trial reads to make its changes.
#[derive(Clone, Copy)]
pub struct Here<'a> {
    pub coordinates: &'a [Coordinate],
    pub point: &'a [i128],
}

pub struct Walker {
    pub objective: Objective,
    pub coordinates: Vec<Coordinate>,
    pub point: Vec<i128>,
    pub cost: f64,
    pub deadline: Instant,
    /// Each lane of the batch is `point` with these changes.
    pub trials: Vec<Changes>,
    work: usize,
}

impl Walker {
    pub fn new(objective: Objective, coordinates: Vec<Coordinate>, deadline: Instant) -> Self {
        let point = coordinates.iter().map(|coordinate| coordinate.clamp(0)).collect();
        let trials = vec![Vec::new(); LANES];
        let mut walker = Self { objective, coordinates, point, cost: f64::INFINITY, deadline, trials, work: 0 };
        walker.fill();
        walker
    }

    pub fn values(&self) -> Point {
        self.coordinates.iter().zip(&self.point).map(|(it, &key)| (it.axis().read, it.value(key))).collect()
    }

    pub fn take_work(&mut self) -> usize {
        std::mem::take(&mut self.work)
    }

    /// Whether to stop in the middle of a move.
    pub fn is_done(&self) -> bool {
        self.cost == 0.0 || (self.work > 100_000 && clock::is_past(self.deadline))
    }

    /// Moves there, whatever it costs.
    pub fn jump(&mut self, point: &[i128]) {
        self.point = self.coordinates.iter().zip(point).map(|(coordinate, &key)| coordinate.clamp(key)).collect();
        self.fill();
        self.cost = self.evaluate(|_, _, _| {})[0];
    }

    /// The cost of each lane's trial.
    pub fn evaluate(&mut self, mut propose: impl FnMut(Here, usize, &mut Changes)) -> [f64; LANES] {
        self.undo();
        let here = Here { coordinates: &self.coordinates, point: &self.point };
        for (lane, changes) in self.trials.iter_mut().enumerate() {
            propose(here, lane, changes);
            for &(input, key) in &*changes {
                self.objective.batch.set(input, lane, self.coordinates[input].value(key));
            }
            self.work += 1 + 3 * changes.len();
        }
        self.work += self.objective.batch.run();
        *self.objective.batch.doubles(0)
    }

    /// Takes the cheapest trial, if it costs no more than the point.
    pub fn try_moves(&mut self, propose: impl FnMut(Here, usize, &mut Changes)) {
        let costs = self.evaluate(propose);
        let lane = least(&costs);
        if costs[lane] <= self.cost {
            self.accept(&self.trials[lane].clone(), costs[lane]);
        }
    }

    pub fn accept(&mut self, changes: &[(usize, i128)], cost: f64) {
        self.undo();
        for &(input, key) in changes {
            self.point[input] = key;
            self.objective.batch.fill(input, self.coordinates[input].value(key));
        }
        self.cost = cost;
    }

    fn undo(&mut self) {
        if self.trials.iter().map(Vec::len).sum::<usize>() > 2 * self.point.len() {
            return self.fill();
        }
        for (lane, changes) in self.trials.iter_mut().enumerate() {
            for (input, _) in changes.drain(..) {
                self.objective.batch.set(input, lane, self.coordinates[input].value(self.point[input]));
            }
        }
    }

    fn fill(&mut self) {
        self.trials.iter_mut().for_each(Vec::clear);
        for (input, (coordinate, &key)) in self.coordinates.iter().zip(&self.point).enumerate() {
            self.objective.batch.fill(input, coordinate.value(key));
        }
        self.work += 2 * self.point.len();
    }
}

/// The first lane that costs least.
pub fn least(costs: &[f64; LANES]) -> usize {
    (1..LANES).fold(0, |best, lane| if costs[lane] < costs[best] { lane } else { best })
}
