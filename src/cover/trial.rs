//! Runs of the probed program, and which sides of its decisions they take.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use fprec_model::Witness;
use fprec_model::interpreter::{self, Limit, Run, Settings, Stop};
use fprec_model::program::{Probed, Side};
use fprec_numerics::Environment;

use crate::{Effort, Finding, Kind, Kinds, clock};

/// A run may never end, so it gets more instructions only until it has shown what it is for.
const FIRST_INSTRUCTIONS: u64 = 4_000;
const MOST_INSTRUCTIONS: u64 = 1 << 24;

/// After one of these, C does not say what happens.
const UNDEFINED: Kinds = Kinds::of(&[Kind::Memory, Kind::Integer, Kind::FloatToInt]);

pub struct Runner<'a> {
    pub probed: &'a Probed,
    pub checks: Kinds,
    pub environment: Environment,
    /// For the work that only improves the tests.
    pub effort: &'a Effort,
    /// For running those that have been found.
    pub last_moment: Instant,
}

#[derive(Clone, Debug)]
pub struct Trial {
    /// Exactly what the run read.
    pub witness: Witness,
    pub steps: u64,
    /// How often it took each.
    pub sides: BTreeMap<Side, u64>,
    pub stop: Stop,
    pub is_undefined: bool,
    pub instructions: u64,
}

impl Runner<'_> {
    pub fn settings(&self, max_steps: u64, max_instructions: u64) -> Settings {
        let (checks, deadline) = (self.checks.iter().chain(UNDEFINED.iter()).collect(), Some(self.last_moment));
        Settings { checks, environment: self.environment, max_steps, max_instructions, deadline, ..Settings::default() }
    }

    /// A run for each side that has a witness and is not yet taken cleanly, and the run on the plainest inputs.
    pub fn trials(&self, findings: &[Finding]) -> Vec<Trial> {
        let plain = self.trial(self.run(&Witness::default(), 1, 16 * FIRST_INSTRUCTIONS), 1);
        let mut trials = Vec::from_iter((!matches!(plain.stop, Stop::Excluded(_))).then_some(plain));
        let (mut taken, mut tried) = (BTreeSet::new(), Vec::new());
        for finding in findings {
            let Some((side, evidence)) = self.probed.side(finding.span).zip(finding.evidence.as_ref()) else {
                continue;
            };
            // While there is time, other runs through the same side give the choice more to choose from.
            if !taken.contains(&side) || self.effort.has_time() && !tried.contains(&&evidence.witness) {
                tried.push(&evidence.witness);
                trials.extend(self.showing(finding).inspect(|trial| taken.extend(trial.sides.keys().copied())));
            }
        }
        trials
    }

    /// The finding's witness, run to the end of the call of the entry in which it does what the finding says.
    pub fn showing(&self, finding: &Finding) -> Option<Trial> {
        let (witness, mut limit) = (&finding.evidence.as_ref()?.witness, FIRST_INSTRUCTIONS);
        while !clock::is_past(self.last_moment) {
            let run = self.run(witness, u64::MAX, limit);
            if let Some(fault) =
                run.faults.iter().find(|fault| (fault.kind, fault.site.span) == (finding.kind, finding.span))
            {
                let steps = fault.step + 1;
                let whole = Some(self.run(witness, steps, 16 * limit))
                    .filter(|run| run.stop != Stop::Limit(Limit::Instructions));
                return Some(self.trial(whole.unwrap_or_else(|| self.run(witness, steps, limit)), steps));
            }
            limit = Some(limit * 4)
                .filter(|&next| next <= MOST_INSTRUCTIONS && run.stop == Stop::Limit(Limit::Instructions))?;
        }
        None
    }

    /// A run on other inputs, of about the same length.
    pub fn like(&self, model: &Trial, witness: &Witness) -> Trial {
        let is_cut = model.stop == Stop::Limit(Limit::Instructions);
        let limit = if is_cut { model.instructions } else { 4 * model.instructions + FIRST_INSTRUCTIONS };
        self.trial(self.run(witness, model.steps, limit), model.steps)
    }

    fn run(&self, witness: &Witness, steps: u64, instructions: u64) -> Run {
        interpreter::run(&self.probed.program, &self.settings(steps, instructions), &mut witness.replay(), None)
    }

    pub fn trial(&self, run: Run, steps: u64) -> Trial {
        let sides =
            run.faults.iter().filter_map(|fault| Some((self.probed.side(fault.site.span)?, fault.count))).collect();
        let is_undefined = run.faults.iter().any(|fault| UNDEFINED.contains(fault.kind));
        Trial { witness: run.consumed, steps, sides, stop: run.stop, is_undefined, instructions: run.instructions }
    }
}

impl Trial {
    /// Whether it ends, and C says what it computes.
    pub fn is_clean(&self) -> bool {
        !self.is_undefined && matches!(self.stop, Stop::Finished | Stop::Limit(Limit::Steps))
    }

    /// Of running it again, in instructions.
    pub fn cost(&self) -> u64 {
        self.instructions + 1000 + 20 * self.witness.inputs.len() as u64
    }

    /// How often the decision came out false, and true.
    pub fn outcomes(&self, decision: usize) -> [u64; 2] {
        [false, true].map(|outcome| self.sides.get(&(decision, outcome)).copied().unwrap_or(0))
    }
}
