//! How hard an analysis tries, and with what.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, Instant};

pub use fprec_backends::smt::Solver;

use crate::{Error, clock};

#[derive(Clone, Debug)]
pub struct Effort {
    /// When to stop and report what is known.
    pub deadline: Instant,
    /// How far to unroll loops whose trip count is unknown. Without it, until the deadline.
    pub unwind: Option<u32>,
    pub solver: SolverChoice,
    /// Run only the engine of this name.
    pub engine: Option<String>,
    pub seed: u64,
    /// Whether to give up on what takes more than a moment, long before the deadline. It is counted in work.
    pub is_brief: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SolverChoice {
    /// The built-in engines, then a solver on `PATH` for what they leave.
    #[default]
    Auto,
    BuiltIn,
    External(Solver),
}

impl Effort {
    pub fn within(timeout: Duration) -> Self {
        let deadline = clock::now() + timeout.min(clock::LONGEST);
        Self { deadline, unwind: None, solver: SolverChoice::Auto, engine: None, seed: 0, is_brief: false }
    }

    /// The same effort, with this share of the time that is left.
    pub fn share(&self, share: f64) -> Self {
        let now = clock::now();
        Self { deadline: now + self.deadline.saturating_duration_since(now).mul_f64(share), ..self.clone() }
    }

    pub fn has_time(&self) -> bool {
        !clock::is_past(self.deadline)
    }

    pub(crate) fn allows(&self, engine: &str) -> bool {
        self.engine.as_ref().is_none_or(|only| only == engine)
    }

    /// Fails unless the chosen engine is one of `engines`.
    pub(crate) fn check_engine(&self, engines: &[&str]) -> Result<(), Error> {
        match self.engine.as_deref().filter(|engine| !engines.contains(engine)) {
            Some(_) if engines.is_empty() => Err(Error::new("this command has no engines to choose from")),
            Some(engine) => {
                Err(Error::new(format!("there is no engine `{engine}`; the engines are {}", engines.join(", "))))
            }
            None => Ok(()),
        }
    }
}

impl Default for Effort {
    fn default() -> Self {
        Self::within(Duration::from_secs(10))
    }
}

impl SolverChoice {
    /// The solver to run, if any. `able` lists those that can answer the question, the best first.
    pub(crate) fn pick(self, able: &[Solver]) -> Result<Option<Solver>, Error> {
        match self {
            Self::Auto => Ok(able.iter().copied().find(|solver| solver.is_installed())),
            Self::BuiltIn => Ok(None),
            Self::External(solver) if !able.contains(&solver) => {
                let able: Vec<_> = able.iter().map(Solver::to_string).collect();
                Err(Error::new(format!("{solver} cannot answer this command's questions; {} can", able.join(", "))))
            }
            Self::External(solver) if solver.is_installed() => Ok(Some(solver)),
            Self::External(solver) => Err(Error::new(format!("`{}` is not on PATH", solver.program()))),
        }
    }
}

impl FromStr for SolverChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "auto" => Ok(Self::Auto),
            "none" => Ok(Self::BuiltIn),
            _ => text.parse().map(Self::External).or(Err("expected auto, none, z3, bitwuzla, cvc5 or yices")),
        }
    }
}

impl fmt::Display for SolverChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::BuiltIn => f.write_str("none"),
            Self::External(solver) => solver.fmt(f),
        }
    }
}
