//! The threads that the front end works on: they have a deep stack, and reading is held to a limit on memory.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

/// Enough for the deepest tree that the limits on the source allow. Only the pages in use are backed by memory.
const FULL_STACK: u64 = 512 << 20;
const LEAST_STACK: u64 = 8 << 20;
/// What reading one file may take: a fixed part, and a part for each of its bytes.
const MEMORY_PER_FILE: u64 = 512 << 20;
const MEMORY_PER_BYTE: u64 = 1 << 10;
const BETWEEN_LOOKS: Duration = Duration::from_millis(20);

/// The bytes that `ulimit -v` allows, if it is set.
pub fn address_space() -> Option<u64> {
    #[cfg(unix)]
    return rlimit::Resource::AS.get_soft().ok().filter(|&bytes| bytes != rlimit::INFINITY);
    #[cfg(not(unix))]
    None
}

/// The stack for a thread that follows the nesting of the source. Stacks take at most a quarter of the address space.
pub fn stack_bytes() -> usize {
    let share = |bytes: u64| {
        let cores = thread::available_parallelism().map_or(1, usize::from).max(4) as u64;
        // Each core has an analysis and its front end, and there are the command and the reader.
        (bytes / 4 / (2 * cores + 2)).clamp(LEAST_STACK, FULL_STACK)
    };
    address_space().map_or(FULL_STACK, share) as usize
}

/// A limit on depth that is meant for a full stack, for the stack that there is.
pub fn fit_to_stack(limit: usize) -> usize {
    (limit as u64 * stack_bytes() as u64 / FULL_STACK) as usize
}

/// On this thread's own stack, if that is nearly as deep.
pub fn with_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    let bytes = stack_bytes();
    stacker::maybe_grow(bytes - bytes / 16, bytes, work)
}

/// Threads with deep stacks.
pub fn pool(threads: usize) -> Result<ThreadPool> {
    ThreadPoolBuilder::new().num_threads(threads).stack_size(stack_bytes()).build().map_err(no_thread)
}

/// The files that are being read, each with the memory in use when it was first seen.
#[derive(Default)]
pub struct Watch(Mutex<Vec<(PathBuf, Option<u64>)>>);

impl Watch {
    pub fn during<T>(&self, path: &Path, work: impl FnOnce() -> T) -> T {
        self.files().push((path.into(), None));
        let result = work();
        self.files().retain(|(other, _)| other != path);
        result
    }

    fn files(&self) -> MutexGuard<'_, Vec<(PathBuf, Option<u64>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn check(&self) -> Result<()> {
        let used = memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem as u64);
        for (file, at_first) in self.files().iter_mut() {
            let allowed = MEMORY_PER_FILE + MEMORY_PER_BYTE * file.metadata().map_or(0, |data| data.len());
            if used > *at_first.get_or_insert(used) + allowed {
                let (file, megabytes) = (file.display(), allowed >> 20);
                return Err(Error::new(format!("{file} expands too far: reading it takes over {megabytes} MB")));
            }
        }
        Ok(())
    }
}

/// Runs `work`, and gives up on it if a file that it reads under the watch takes too much memory.
///
/// Macros can expand exponentially, and the preprocessor has no limit of its own and cannot be interrupted. So a thread
/// that is given up on runs until the process ends.
pub fn within_memory<T: Send + 'static>(work: impl FnOnce(&Watch) -> Result<T> + Send + 'static) -> Result<T> {
    let ((sender, result), watch) = (mpsc::channel(), Arc::new(Watch::default()));
    let watched = watch.clone();
    let work = move || sender.send(work(&watched)).is_ok();
    let thread = thread::Builder::new().stack_size(stack_bytes()).spawn(work).map_err(no_thread)?;
    loop {
        match result.recv_timeout(BETWEEN_LOOKS) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) => watch.check()?,
            Err(RecvTimeoutError::Disconnected) => {
                std::panic::resume_unwind(thread.join().expect_err("it sent nothing"))
            }
        }
    }
}

fn no_thread(error: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot start a thread: {error}"))
}
