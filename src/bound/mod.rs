//! Brackets the round-off error of each output: an error that an input reaches, and a proved bound.

mod bounder;
pub(crate) mod describe;
mod forever;
mod measure;
mod prove;
mod result;
pub(crate) mod shape;
mod sightings;
pub(crate) mod unwind;

use std::collections::HashMap;
use std::sync::Arc;

use fprec_backends::roundoff::Figures;
use fprec_invariants::roundoff::Arithmetic;
use fprec_model::program::Input;
use fprec_model::{Type, Witness};

use self::bounder::Bounder;
use self::forever::Forever;
pub use self::result::{Attempt, Blame, BoundReport, Bracket, LoopInvariant, Output, Profile};
pub(crate) use self::shape::is_endless;
use crate::{Effort, Error, Kinds, Machine, Program, Rounding, Target, names};

#[derive(Clone, Debug, Default)]
pub struct BoundOptions {
    pub machine: Machine,
    pub target: Target,
    /// Bound the values of these names, wherever they are assigned, and not the outputs.
    pub observe: Vec<String>,
    /// For the inputs that match a pattern, how far the value read may be from the true one. The last match counts.
    pub input_errors: Vec<(String, f64)>,
    /// Float inputs are real numbers, rounded to nearest.
    pub round_inputs: bool,
    /// Whether to fill [`Output::profiles`].
    pub profiles: bool,
}

/// Assumptions that no input satisfies are an error.
pub fn bound(program: &Program, options: &BoundOptions, effort: &Effort) -> Result<BoundReport, Error> {
    effort.check_engine(&[])?;
    names::check("input", options.input_errors.iter().map(|(pattern, _)| pattern), names::inputs(program))?;
    let observe = if options.observe.is_empty() { shape::stand_ins(program) } else { options.observe.clone() };
    let options = &BoundOptions { observe, ..options.clone() }.settled_for(program);
    Bounder::new(program, options).run(effort)
}

/// Inputs that drive the values of an endless loop as far as they go, each with the number of blocks that takes.
pub(crate) fn driving_inputs(
    program: &Program,
    machine: Machine,
    effort: &Effort,
) -> Result<Vec<(Witness, usize)>, Error> {
    let options = BoundOptions { machine, observe: shape::assigned_floats(program), ..BoundOptions::default() };
    let forever = Forever::watching(program, &options, Kinds::NONE, machine.rounding.unwrap_or_default(), effort)?;
    let [_, large] = forever.map(|forever| forever.sequences()).unwrap_or_default();
    Ok(large.into_iter().map(|sequence| (sequence.witness, sequence.steps)).collect())
}

/// What holds of the outputs however long the loops run. One that is not listed is never reached.
pub(crate) struct ForAllSteps {
    pub outputs: HashMap<String, (Type, Figures)>,
    pub assumptions: Vec<String>,
}

pub(crate) fn for_all_steps(
    program: &Program,
    options: &BoundOptions,
    mode: Rounding,
    effort: &Effort,
) -> Result<Option<ForAllSteps>, Error> {
    let Some(forever) = Forever::new(program, options, mode, effort)?.filter(|it| it.gaps().is_empty()) else {
        return Ok(None);
    };

    let outputs = forever.proofs().into_iter().map(|(name, it)| (name.into(), (it.ty, it.figures))).collect();
    // Past the deadline, some may have been left out.
    Ok(effort.has_time().then(|| ForAllSteps { outputs, assumptions: forever.assumptions(options) }))
}

impl BoundOptions {
    /// A program that was loaded for a target with FMA may be fused, even if `target` was left as it is by default.
    pub(crate) fn settled_for(self, program: &Program) -> Self {
        let fp_contract = Some(self.machine.may_fuse(self.target) || self.machine.fuses(program));
        Self { machine: Machine { fp_contract, ..self.machine }, ..self }
    }

    fn arithmetic<'a>(&self, reads: impl Iterator<Item = &'a Input>) -> Arc<Arithmetic> {
        let error = |input: &Input| {
            self.input_errors.iter().rfind(|(pattern, _)| names::matches(pattern, &input.name)).map_or(0.0, |it| it.1)
        };
        Arc::new(Arithmetic {
            may_fuse: self.machine.may_fuse(self.target),
            libm_ulps: self.machine.libm_ulps,
            round_inputs: self.round_inputs,
            input_errors: reads.map(error).collect(),
            follows_jumps: false,
        })
    }
}
