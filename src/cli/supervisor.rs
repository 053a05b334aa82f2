//! Holds a command to its time and its memory, and hears Ctrl-C.
//!
//! Analyses watch the clock themselves, so it is enough to interrupt them. Reading the code cannot be stopped: if it takes
//! too long, the process ends with a report that nothing is known. So it does if an analysis is slow to stop.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use clap::ArgMatches;
use fprec::{Error, Verdict, address_space, clock, has_found_fault, stack_bytes};

use super::allocator;
use super::output::{Destination, Format, warn};

const BETWEEN_LOOKS: Duration = Duration::from_millis(5);
/// How long an analysis gets to stop after Ctrl-C or at the memory budget, and past the timeout if it has found a fault.
const PATIENCE: Duration = Duration::from_millis(1500);
/// A run may outlast its timeout by a tenth and 50 ms, of which this is left after starting, looking and exiting.
const SLACK: Duration = Duration::from_millis(30);
/// Stopping, concluding and writing a report all take time in proportion to the model, as does handing its memory back.
const WINDING_UP_FOR_EACH_MB: Duration = Duration::from_micros(1200);
const EXITING_FOR_EACH_MB: Duration = Duration::from_micros(150);
/// Of the budget. Memory still grows while the analyses stop and the report is made.
const USABLE_MEMORY: f64 = 0.8;
const INTERRUPTED_TWICE: i32 = 130;
const OUT_OF_MEMORY: &str = "memory ran out";
const OUT_OF_TIME: &str = "time ran out";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Reading,
    Analysing,
    Writing,
}

struct State {
    phase: Phase,
    timeout: Option<Timeout>,
    megabytes: Option<u64>,
    /// Whether an analysis that is cut short has anything to report.
    has_partial_results: bool,
    /// Where a JSON report goes, if one is wanted.
    json: Option<Destination>,
    allows_unknown: bool,
}

#[derive(Clone, Copy)]
struct Timeout {
    deadline: Instant,
    length: Duration,
}

impl Timeout {
    fn tolerance(self) -> Duration {
        self.length / 10 + SLACK
    }

    /// When an analysis of this size has to stop for its report to be in time. It keeps at least half of the timeout.
    fn time_to_stop(self, megabytes: u32) -> Instant {
        let early = (WINDING_UP_FOR_EACH_MB * megabytes).saturating_sub(self.tolerance() / 2);
        self.deadline - early.min(self.length / 2)
    }

    fn time_to_give_up(self, megabytes: u32) -> Instant {
        let late = self.tolerance().saturating_sub(EXITING_FOR_EACH_MB * megabytes);
        self.deadline + late + if has_found_fault() { PATIENCE } else { Duration::ZERO }
    }
}

static STATE: Mutex<State> = Mutex::new(State {
    phase: Phase::Reading,
    timeout: None,
    megabytes: None,
    has_partial_results: true,
    json: None,
    allows_unknown: false,
});

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn enter(phase: Phase) {
    let mut state = state();
    state.phase = phase.max(state.phase);
}

pub fn set_deadline(deadline: Option<Instant>) {
    state().timeout = deadline.map(|deadline| Timeout { deadline, length: clock::left(deadline) });
}

/// For a command whose result is of no use in part.
pub fn want_all_or_nothing() {
    state().has_partial_results = false;
}

/// Ends the process once all is written. Freeing a large model piece by piece would take long.
pub fn finish(verdict: Verdict) -> ! {
    std::process::exit(super::exit_code(Ok((verdict, state().allows_unknown))).into())
}

pub fn give_up_now(reason: &str) -> ! {
    give_up(&state(), reason)
}

pub fn set_memory(megabytes: u64) {
    state().megabytes = Some(megabytes);
}

/// Notes what the report of last resort needs.
pub fn configure(matches: &ArgMatches, allows_unknown: bool) {
    let Some((name, matches)) = matches.subcommand() else { return };
    let output = matches.try_get_one::<PathBuf>("output").ok().flatten();
    let output = output.filter(|path| name != "tests" && *path != Path::new("-"));
    let format = matches.try_get_one::<Format>("format").ok().flatten();
    let json = match output {
        // The sources are not known yet, so only a name that no source has is safe to write to.
        Some(path)
            if path.extension().is_some_and(|it| it == "json") && format.is_none_or(|it| *it == Format::Json) =>
        {
            Some(Destination::File(path.clone()))
        }
        Some(_) => None,
        None => (format == Some(&Format::Json)).then_some(Destination::Stdout),
    };
    let mut state = state();
    (state.json, state.allows_unknown) = (json, allows_unknown);
}

/// Runs the command on a thread of its own. Also says whether the verdict `unknown` passes.
pub fn supervise(command: fn() -> Result<Verdict, Error>) -> Result<(Verdict, bool), Error> {
    let failed = |error: &dyn std::fmt::Display| Error::new(format!("cannot start a thread: {error}"));
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    allocator::tune();
    let (sender, result) = mpsc::channel();
    let worker = std::thread::Builder::new().stack_size(stack_bytes()).spawn(move || sender.send(command()).is_ok());
    let worker = worker.map_err(|error| failed(&error))?;
    ctrlc::set_handler(on_signal).map_err(|error| failed(&error))?;
    let mut stopping = None;
    let verdict = loop {
        match result.recv_timeout(BETWEEN_LOOKS) {
            Ok(verdict) => break verdict?,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                std::panic::resume_unwind(worker.join().expect_err("it sent nothing"))
            }
        }
        // The lock is held to the end, so the command cannot start its own report meanwhile.
        let state = state();
        if allocator::has_failed() && state.phase != Phase::Writing {
            give_up(&state, OUT_OF_MEMORY);
        }
        let memory = memory_stats::memory_stats().map_or((0, 0), |it| (it.physical_mem >> 20, it.virtual_mem >> 20));
        stopping = stopping.or_else(|| Some((reason_to_stop(&state, memory)?, Instant::now())));
        let Some((reason, since)) = stopping else { continue };
        let is_late = match state.timeout {
            _ if state.megabytes.is_some_and(|budget| memory.0 as u64 > budget) => true,
            Some(timeout) if Instant::now() >= timeout.time_to_give_up(memory.0 as u32) => true,
            _ => reason != OUT_OF_TIME && since.elapsed() >= PATIENCE,
        };
        match state.phase {
            Phase::Reading => give_up(&state, &format!("{reason} while the code was being read")),
            Phase::Analysing if is_late || !state.has_partial_results => give_up(&state, reason),
            _ => {}
        }
    };
    Ok((verdict, state().allows_unknown))
}

fn on_signal() {
    if clock::is_interrupted() && state().phase != Phase::Writing {
        std::process::exit(INTERRUPTED_TWICE);
    }
    warn("interrupted: what is still open counts as out of time");
    clock::interrupt();
}

/// Memory is in megabytes.
fn reason_to_stop(state: &State, (used, mapped): (usize, usize)) -> Option<&'static str> {
    let budgets = [(used, state.megabytes, "--memory"), (mapped, address_space().map(|it| it >> 20), "ulimit -v")];
    let is_near = |(megabytes, budget, name): (usize, Option<u64>, _)| {
        Some((budget.filter(|&budget| megabytes as f64 > USABLE_MEMORY * budget as f64)?, name))
    };
    if let Some((budget, name)) = budgets.into_iter().find_map(is_near) {
        warn(&format!(
            "warning: near the memory budget of {budget} MB ({name}): what is still open counts as out of time"
        ));
        clock::interrupt();
        return Some(OUT_OF_MEMORY);
    } else if clock::is_interrupted() {
        return Some("it was interrupted");
    }
    let timeout = state.timeout?;
    if clock::is_past(timeout.deadline) {
        return Some(OUT_OF_TIME);
    }
    let may_stop_early = state.phase == Phase::Analysing && state.has_partial_results;
    (may_stop_early && clock::is_past(timeout.time_to_stop(used as u32))).then(clock::interrupt).map(|()| OUT_OF_TIME)
}

fn give_up(state: &State, reason: &str) -> ! {
    warn(&format!("unknown: {reason}"));
    let report = serde_json::json!({ "schema": 1, "verdict": Verdict::Unknown, "findings": [], "gaps": [], "outputs": [], "assumptions": [], "reason": reason });
    let written = state.json.as_ref().map_or(Ok(()), |json| json.send(&format!("{report:#}\n")));
    // With no report at all, a success would mislead.
    let passes = state.allows_unknown && state.json.is_some();
    std::process::exit(super::exit_code(written.map(|()| (Verdict::Unknown, passes))).into())
}
