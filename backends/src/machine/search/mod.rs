//! Looks for an input that makes a goal true, by augmented weak distance (Fu et al., "Augmented Weak Distance for Fast
//! and Accurate Bounds Checking"). It never proves anything.
//!
//! An attempt picks a path to the goal, turns it into a cost that is zero just where the path is taken, and descends
//! from the best of a batch of starts. Unlike the paper's, the paths are those of an unrolled graph, so they go through
//! loops and calls; and an attempt may leave a branch open, to follow whichever side is nearer.

mod coordinate;
mod descent;
mod gaps;
mod newton;
mod objective;
mod path;
mod runs;
mod signal;
mod starts;
#[cfg(test)]
mod tests;
mod tidy;
mod walker;

use self::coordinate::{Constants, Coordinate};
use self::descent::Descent;
use self::objective::{Objective, Style};
use self::path::Path;
pub use self::runs::Runs;
pub use self::tidy::tidy;
use self::walker::Walker;
use super::Question;
use crate::{Answer, Budget, Engine, Point};

/// It belongs to the first question that it is given.
pub struct Search {
    random: fastrand::Rng,
    attempts: usize,

    constants: Constants,
    /// Holds the best point so far, by the plain cost of the whole goal.
    best: Option<Walker>,
    descent: Option<Descent>,
}

impl Search {
    pub fn new(seed: u64) -> Self {
        let (random, constants) = (fastrand::Rng::with_seed(seed), Constants::default());
        Self { random, attempts: 0, constants, best: None, descent: None }
    }

    fn begin(&mut self, question: &Question, budget: &mut Budget) -> Descent {
        let (attempt, random) = (self.attempts, &mut self.random);
        self.attempts += 1;
        if attempt == 0 {
            self.constants = Constants::of_slice(question.graph, question.slice);
        }
        let path = if attempt < 2 { Path::open(question) } else { Path::random(question, random) };
        let style = if attempt == 0 { Style::PLAIN } else { Style { ordered: random.bool(), absolute: random.bool() } };
        let coordinates = path.coordinates(question, [1, usize::MAX, 0, 1][attempt % 4]);
        let mut walker = Walker::new(Objective::new(question, &path, style, random), coordinates, budget.deadline);
        budget.spend(25 * question.slice.len());

        match &self.best {
            Some(best) if attempt >= 2 && random.u8(0..3) == 0 => walker.jump(&best.point),
            _ => starts::choose(&mut walker, attempt, &self.constants, random),
        }
        Descent::new(walker, attempt == 1 || (attempt > 1 && random.bool()))
    }

    /// Ties go to the newcomer, so that the search drifts across plateaus.
    fn remember(&mut self, question: &Question, point: &[i128], budget: &mut Budget) -> Option<Point> {
        let best = self.best.get_or_insert_with(|| {
            let objective = Objective::new(question, &Path::open(question), Style::PLAIN, &mut self.random);
            Walker::new(objective, question.space.axes.iter().map(Coordinate::new).collect(), budget.deadline)
        });
        let (before, cost) = (best.point.clone(), best.cost);
        best.jump(point);
        if best.cost > cost {
            best.jump(&before);
        }
        budget.spend(best.take_work());
        (best.cost == 0.0).then(|| best.values()).inspect(|_| self.best = None)
    }
}

impl Engine<Question<'_>> for Search {
    fn name(&self) -> &'static str {
        "search"
    }

    fn resume(&mut self, question: &Question, budget: &mut Budget) -> Answer {
        while !budget.is_spent() {
            if question.space.axes.is_empty() && self.attempts > 0 {
                return Answer::GaveUp("there are no inputs to search".into());
            }
            let mut descent = self.descent.take().unwrap_or_else(|| self.begin(question, budget));
            descent.walker.deadline = budget.deadline;
            let goes_on = descent.step(&self.constants, &mut self.random);
            budget.spend(descent.walker.take_work());
            if descent.walker.cost == 0.0 {
                return Answer::Found(descent.walker.values());
            } else if goes_on {
                self.descent = Some(descent);
            } else if let Some(point) = self.remember(question, &descent.walker.point, budget) {
                return Answer::Found(point);
            }
        }
        Answer::Paused
    }
}
