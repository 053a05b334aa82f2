//! The options that say how hard to try.

use std::num::NonZeroUsize;
use std::time::Duration;

use fprec::{Effort, Error, SolverChoice};

use super::{supervisor, values};

#[derive(clap::Args)]
#[command(next_help_heading = "Effort")]
pub struct EffortArgs {
    /// Unroll loops whose trip count is unknown this far [default: deepen until the timeout]
    #[arg(long, value_name = "K")]
    unwind: Option<u32>,
    /// auto, none (built-in engines only), z3, bitwuzla, cvc5 or yices
    #[arg(long, default_value_t)]
    solver: SolverChoice,
    /// Run one engine alone
    #[arg(long, value_name = "NAME")]
    engine: Option<String>,
    /// Say where the time went
    #[arg(long)]
    pub stats: bool,
    /// After this long, report what is known so far [default: 10; `audit` with its default checks stops sooner]
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    pub timeout: Option<Duration>,
    /// Stop as at the timeout before using this much memory, which is at least 32
    #[arg(long, value_name = "MB", default_value_t = 4096, value_parser = clap::value_parser!(u64).range(32..=1 << 30))]
    memory: u64,
    /// Threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Seeds the searches
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl EffortArgs {
    /// Starts the clock.
    pub fn start(&self) -> Result<Effort, Error> {
        if let Some(jobs) = self.jobs {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.get().min(256)).build_global();
            pool.map_err(|error| Error::new(format!("cannot start {jobs} threads: {error}")))?;
        }
        let effort = self.until(self.timeout.map_or_else(Effort::default, Effort::within));
        supervisor::set_deadline(Some(effort.deadline));
        supervisor::set_memory(self.memory);
        Ok(effort)
    }

    /// These settings, with the deadline of `whole`.
    pub fn until(&self, whole: Effort) -> Effort {
        let Self { unwind, solver, seed, .. } = *self;
        Effort { unwind, solver, engine: self.engine.clone(), seed, ..whole }
    }
}
