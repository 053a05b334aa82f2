//! The parameters of the rounding envelope.

use fprec_numerics::{Format, MathFn, Rational, Rounding, rational};

use crate::Value;
use crate::program::Literal;

/// How much each format rounds: a result `x` lies within `delta * |x| + epsilon` of the true one.
#[derive(Clone, Debug, PartialEq)]
pub struct Arithmetic {
    errors: [RoundingError; Format::ALL.len()],
    /// Replaces the table of library errors.
    pub libm_ulps: Option<f64>,
    /// Compute everything in this format instead, rounding inputs and literals to it.
    pub recast: Option<Format>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RoundingError {
    pub delta: Rational,
    pub epsilon: Rational,
}

/// What the envelope of a float literal has to hold.
pub struct LiteralEnvelope {
    pub ideal: Rational,
    pub rounds: bool,
    /// The machine's value, where an initialiser's several roundings took it further than one rounding could.
    pub stray: Option<Rational>,
}

impl RoundingError {
    /// The least that covers every rounding mode of the format.
    pub fn own(format: Format, flush_to_zero: bool) -> Self {
        let epsilon = if flush_to_zero { format.smallest_normal() } else { format.smallest_subnormal() };
        Self { delta: format.delta(), epsilon }
    }
}

impl Arithmetic {
    /// The largest δ: beyond it a value's envelope says nothing of its size.
    pub fn coarsest_delta() -> Rational {
        rational::pow2(-1)
    }

    pub fn own(flush_to_zero: bool) -> Self {
        let errors = Format::ALL.map(|format| RoundingError::own(format, flush_to_zero));
        Self { errors, libm_ulps: None, recast: None }
    }

    /// The format in which a value declared as `format` is computed.
    pub fn format(&self, format: Format) -> Format {
        self.recast.unwrap_or(format)
    }

    pub fn error(&self, format: Format) -> &RoundingError {
        &self.errors[self.format(format) as usize]
    }

    pub fn error_mut(&mut self, format: Format) -> &mut RoundingError {
        &mut self.errors[format as usize]
    }

    /// How many roundings' worth of error a library function makes in any mode; 0 if it is exact.
    pub fn library_roundings(&self, function: MathFn, format: Format) -> u32 {
        if function.is_approximate() {
            function.allowed_ulps(self.format(format), Rounding::Up, self.libm_ulps) as u32
        } else {
            u32::from(!function.is_exact())
        }
    }

    pub fn repeated_error(&self, format: Format, roundings: u32) -> RoundingError {
        let (one, times) = (self.error(format), Rational::from(roundings));
        RoundingError { delta: (&one.delta * &times).min(Self::coarsest_delta()), epsilon: &one.epsilon * times }
    }

    /// Whether a conversion between two declared formats rounds.
    pub fn narrows(&self, from: Format, to: Format) -> bool {
        !self.format(to).holds(self.format(from))
    }

    /// Whether an input declared as `format` has to be rounded.
    pub fn rounds_inputs(&self, format: Format) -> bool {
        !self.format(format).holds(format)
    }

    /// `None` for an infinity or a NaN.
    pub fn literal(&self, literal: &Literal) -> Option<LiteralEnvelope> {
        let Value::Float(machine) = literal.value else { return None };
        let stored = machine.to_rational();
        let Some(ideal) = literal.ideal.clone() else {
            let fits = |format| machine.convert(format, Default::default()).to_rational() == stored;
            let rounds = self.recast.is_some_and(|format| !fits(format));
            return stored.map(|ideal| LiteralEnvelope { ideal, rounds, stray: None });
        };
        let is_real = literal.ty == crate::Type::Real;
        let own = RoundingError::own(machine.format(), false);
        let magnitude = |x: Rational| x.clone().max(-x);
        let strays =
            |stored: &Rational| magnitude(stored - &ideal) > &own.delta * magnitude(ideal.clone()) + &own.epsilon;
        Some(LiteralEnvelope { stray: stored.filter(|stored| !is_real && strays(stored)), ideal, rounds: !is_real })
    }
}
