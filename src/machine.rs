//! How the target computes.

use std::borrow::Cow;

use fprec_model::Witness;
use fprec_model::program::StuckTest;
use fprec_numerics::Environment;

use crate::{Kind, Kinds, Program, Rounding, Target};

/// The name of the input that picks the first rounding mode, where that may be any.
pub(crate) const ROUNDING: &str = "rounding";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Machine {
    /// The mode as a run starts. `None` is any of the four.
    pub rounding: Option<Rounding>,
    /// Whether a multiplication and an addition may be fused. `None` leaves it to the target.
    pub fp_contract: Option<bool>,
    pub flush_to_zero: bool,
    /// One error bound for all of libm, in place of the table.
    pub libm_ulps: Option<f64>,
}

impl Default for Machine {
    fn default() -> Self {
        Self { rounding: Some(Rounding::NearestEven), fp_contract: None, flush_to_zero: false, libm_ulps: None }
    }
}

impl Machine {
    /// `None` if the rounding mode is not fixed.
    pub fn environment(&self) -> Option<Environment> {
        self.rounding.map(|rounding| Environment { rounding, flush_to_zero: self.flush_to_zero })
    }

    /// Those that a run may start in.
    pub(crate) fn modes(&self) -> Vec<Rounding> {
        self.rounding.map_or(Rounding::MODES.to_vec(), |mode| vec![mode])
    }

    /// As a witness's run starts. Where the rounding mode may be any, the witness chooses it.
    pub(crate) fn environment_of(&self, witness: &Witness) -> Environment {
        let chosen = || witness.inputs.iter().find(|(name, _)| name == ROUNDING).map_or(0, |(_, mode)| mode.position());
        let rounding = self.rounding.unwrap_or_else(|| Rounding::MODES[chosen() as usize % Rounding::MODES.len()]);
        Environment { rounding, flush_to_zero: self.flush_to_zero }
    }

    pub(crate) fn fuses(&self, program: &Program) -> bool {
        self.fp_contract.unwrap_or(program.has_fma)
    }

    /// The program with all that `checks` and this machine add to it. Witnesses are of this program.
    pub(crate) fn prepare<'p>(&self, program: &'p Program, checks: Kinds, test: StuckTest) -> Cow<'p, Program> {
        let program = match checks.contains(Kind::StuckLoop) {
            true => Cow::Owned(program.with_stuck_checks(test)),
            false => Cow::Borrowed(program),
        };
        if self.fuses(&program) { Cow::Owned(program.with_fusing()) } else { program }
    }

    pub fn may_fuse(&self, target: Target) -> bool {
        self.fp_contract.unwrap_or(target.has_fma())
    }
}
