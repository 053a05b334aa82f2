//! A search through the interpreter, for faults that lie beyond any unrolling: after long loops, or in a large heap.
//!
//! A run may read millions of inputs, so each place that reads is given a signal and not values. Plans that reach a new
//! block, or bring a test closer to turning, are kept and changed further. Those that outlast a short watched run are
//! sometimes run unwatched, for as long as the search's effort so far warrants.

use fprec_model::graph::ReadId;
use fprec_model::interpreter::{self, Event, Fault, Inputs, Limit, Observer, Run, Settings, Stop};
use fprec_model::program::{Input, Program};
use fprec_model::{Op, Value, Witness};
use rustc_hash::FxHashMap;

use super::coordinate::{Constants, Coordinate, number};
use super::signal::Signal;
use crate::{Axis, Budget};

const WATCHED_INSTRUCTIONS: u64 = 1 << 13;
const MOST_PLANS: usize = 256;
/// The search's own runs are at most 2^this times as long as a watched one.
const MOST_DOUBLINGS: u32 = 10;
/// How much of a run is looked at to see how its inputs repeat.
const SAMPLED_INSTRUCTIONS: u64 = 1 << 19;
/// How many plans [`Signal::extreme`] gives.
const EXTREMES: usize = 3;

pub struct Runs {
    random: fastrand::Rng,
    constants: Constants,
    /// The places that read, numbered as they were met, by the address of their [`Input`].
    places: FxHashMap<usize, usize>,
    coordinates: Vec<Coordinate>,
    plans: Vec<Plan>,
    /// The least gap seen at each block and each test's outcome.
    closest: FxHashMap<Feature, u128>,
    watched_work: u64,
    long_work: u64,
    long_runs: u64,
    tried: usize,
    is_exhausted: bool,
}

/// A function and a block; and for a test or an assignment, its number since the block began and its outcome.
type Feature = (u32, u32, u32, bool);

#[derive(Clone, Default)]
struct Plan {
    /// By place.
    signals: Vec<Option<Signal>>,
    /// The place whose value an assumption most likely turned down.
    refused: Option<usize>,
    /// What a place without a signal gets, if not a random one.
    extreme: Option<usize>,
    /// Whether its run outlasted the watching.
    lasts: bool,
}

impl Runs {
    /// It belongs to this program.
    pub fn new(program: &Program, seed: u64) -> Self {
        let functions = program.functions.values().filter(|function| !function.bundled);
        Self {
            random: fastrand::Rng::with_seed(seed),
            constants: Constants::new(functions.flat_map(|it| it.literals.values().map(|literal| literal.value))),
            places: FxHashMap::default(),
            coordinates: Vec::new(),
            plans: Vec::new(),
            closest: FxHashMap::default(),
            watched_work: 0,
            long_work: 0,
            long_runs: 0,
            tried: 0,
            is_exhausted: false,
        }
    }

    /// Whether the program has no inputs, as far as the search follows its one run.
    pub fn is_exhausted(&self) -> bool {
        self.is_exhausted
    }

    /// The next run that commits a wanted fault, or `None` if the budget ends first. The search sets the limit on
    /// instructions itself.
    pub fn resume(
        &mut self,
        program: &Program,
        settings: &Settings,
        is_wanted: &dyn Fn(&Fault) -> bool,
        budget: &mut Budget,
    ) -> Option<Run> {
        while !budget.is_spent() && !self.is_exhausted {
            let mut settings = Settings { keep_inputs: false, deadline: Some(budget.deadline), ..*settings };
            settings.max_instructions = WATCHED_INSTRUCTIONS;
            let mut plan = self.next_plan();
            let mut run = self.watch(program, &settings, &mut plan);
            self.watched_work += 500 + 3 * run.instructions;
            budget.spend(500 + 3 * run.instructions as usize);

            let has_fault = |run: &Run| run.faults.iter().any(is_wanted);
            let is_due = self.long_work < 3 * self.watched_work || self.places.is_empty();
            if run.stop == Stop::Limit(Limit::Instructions) && !has_fault(&run) && is_due {
                self.long_runs += 1;
                // Each length gets the same share of the time.
                let doublings =
                    if self.places.is_empty() { MOST_DOUBLINGS } else { 3 + self.long_runs.trailing_zeros() };
                settings.max_instructions = WATCHED_INSTRUCTIONS << doublings.min(MOST_DOUBLINGS);
                run = self.run(program, &settings, &mut plan, None);
                self.long_work += run.instructions;
                budget.spend(run.instructions as usize);
            }
            self.is_exhausted = self.places.is_empty();
            if has_fault(&run) {
                let mut settings = Settings { keep_inputs: true, ..settings };
                settings.max_steps =
                    run.faults.iter().filter(|it| is_wanted(it)).map(|it| it.step + 1).max()?.min(settings.max_steps);
                return Some(self.run(program, &settings, &mut plan, None));
            }
        }
        None
    }

    /// Periodic inputs for a very long run, if the plan with this number lasts. The extremes come first, and then the
    /// plans that have got furthest.
    pub fn lasting(&mut self, program: &Program, settings: &Settings, number: usize) -> Option<Witness> {
        let mut plan = match number.checked_sub(EXTREMES) {
            Some(rank) => self.plans.iter().rev().filter(|plan| plan.lasts).nth(rank)?.clone(),
            None => Plan { extreme: Some(number), ..Plan::default() },
        };
        let settings = Settings { keep_inputs: true, max_instructions: SAMPLED_INSTRUCTIONS, ..*settings };
        let run = self.run(program, &settings, &mut plan, None);
        (run.stop == Stop::Limit(Limit::Instructions)).then(|| run.consumed.compacted())
    }

    fn next_plan(&mut self) -> Plan {
        let random = &mut self.random;
        self.tried += 1;
        if self.tried <= EXTREMES {
            return Plan { extreme: Some(self.tried - 1), ..Plan::default() };
        }
        if self.plans.is_empty() || random.u8(0..16) == 0 {
            return Plan::default();
        }
        // Recent plans have got furthest.
        let mut plan = self.plans[random.usize(..self.plans.len()).max(random.usize(..self.plans.len()))].clone();
        let read: Vec<usize> = (0..plan.signals.len()).filter(|&place| plan.signals[place].is_some()).collect();
        for _ in 0..1 + random.u32(..).trailing_zeros() / 2 {
            let Some(place) = plan.refused.take().or_else(|| random.choice(&read).copied()) else { break };
            plan.signals[place]
                .iter_mut()
                .for_each(|signal| signal.change(&self.coordinates[place], &self.constants, random));
        }
        plan
    }

    /// A short run, after which the plan is kept if it did something new.
    fn watch(&mut self, program: &Program, settings: &Settings, plan: &mut Plan) -> Run {
        let (mut closest, mut is_new, mut at) = (std::mem::take(&mut self.closest), false, (0, 0, 0));
        let mut observer = |event, _: &interpreter::Execution| {
            let (outcome, gap) = match event {
                Event::Moved { function, block } => {
                    at = (function.0, block.0, 0);
                    (false, 0)
                }
                Event::Tested { op: Op::Eq | Op::Lt | Op::Le, operands: [a, b], result } => {
                    at.2 += 1;
                    (result == Value::Bool(true), a.position().abs_diff(b.position()))
                }
                // A value that grows may overflow in the end.
                Event::Observed { value: value @ Value::Float(_), .. } if number(value).is_finite() => {
                    at.2 += 1;
                    (false, (1e36 / (1.0 + number(value).abs())) as u128)
                }
                _ => return,
            };
            let least = closest.entry((at.0, at.1, at.2, outcome)).or_insert(u128::MAX);
            if gap < *least - *least / 16 {
                (*least, is_new) = (gap, true);
            }
        };
        let run = self.run(program, settings, plan, Some(&mut observer));
        (self.closest, plan.lasts) = (closest, run.stop == Stop::Limit(Limit::Instructions));
        // Runs that last longer have got past more assumptions.
        let length = (u32::MAX, (run.instructions + 1).ilog2(), 0, plan.refused.is_some());
        if self.closest.insert(length, 0).is_none() || is_new {
            if self.plans.len() == MOST_PLANS {
                self.plans.remove(self.random.usize(..MOST_PLANS / 2));
            }
            self.plans.push(plan.clone());
        }
        run
    }

    fn run<'p>(
        &mut self,
        program: &'p Program,
        settings: &Settings,
        plan: &mut Plan,
        observer: Option<Observer<'_, 'p>>,
    ) -> Run {
        let mut player = Player { runs: self, plan, reads: Vec::new(), latest: None };
        let run = interpreter::run(program, settings, &mut player, observer);
        plan.refused = player.latest.filter(|_| matches!(run.stop, Stop::Excluded(_)));

        run
    }
}

/// Plays a plan, and gives it a signal for each place that it has not met.
struct Player<'a> {
    runs: &'a mut Runs,
    plan: &'a mut Plan,
    /// By place.
    reads: Vec<u64>,
    latest: Option<usize>,
}

impl Inputs for Player<'_> {
    fn next(&mut self, input: &Input) -> Value {
        let Runs { places, coordinates, constants, random, .. } = &mut *self.runs;
        let mut meet = || {
            coordinates.push(Coordinate::new(&Axis::of(ReadId(0), input)));
            coordinates.len() - 1
        };
        // The interpreter makes up an input for each read of unset memory, so those are told apart by type.
        let address =
            if input.name == Input::UNINITIALISED { type_code(input) } else { std::ptr::from_ref(input).addr() };
        let place = *places.entry(address).or_insert_with(&mut meet);
        self.reads.resize(coordinates.len(), 0);
        self.plan.signals.resize(coordinates.len(), None);
        let coordinate = &coordinates[place];
        let signal = self.plan.signals[place].get_or_insert_with(|| match self.plan.extreme {
            Some(which) => Signal::extreme(coordinate, which),
            None => Signal::new(coordinate, constants, random),
        });
        self.latest = Some(place);
        self.reads[place] += 1;
        coordinate.value(signal.at(self.reads[place] - 1, coordinate))
    }
}

fn type_code(input: &Input) -> usize {
    use std::hash::BuildHasher;
    rustc_hash::FxBuildHasher.hash_one(input.ty) as usize
}
