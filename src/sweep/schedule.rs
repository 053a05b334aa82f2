//! Shares the cores and one deadline among ladders: the one that has had the least time goes next.

use std::sync::Mutex;
use std::time::Duration;

use super::ladder::Ladder;
use crate::{Effort, Error, Progress, clock};

/// A ladder's first solve gets this fraction of its fair share of the time.
const FIRST_SLICES: usize = 12;
/// A ladder with cells gets this many times the share of one without.
const WEIGHT_OF_CELLS: u32 = 3;

struct Queue<'a, 'm> {
    waiting: Vec<&'a mut Ladder<'m>>,
    open_rungs: usize,
}

pub(super) fn climb(ladders: Vec<&mut Ladder>, effort: &Effort, progress: Progress) -> Result<(), Error> {
    let share = ladders.len().div_ceil(rayon::current_num_threads()).max(1);
    let slice = clock::left(effort.deadline) / (share * FIRST_SLICES) as u32;
    let total = ladders.iter().map(|ladder| ladder.open_rungs()).sum();
    let queue = Mutex::new(Queue { waiting: ladders, open_rungs: total });
    let lock = || queue.lock().expect("no worker panics");
    // A worker leaves once nothing waits, and its thread then helps with the solves that are still going.
    let work = || {
        while effort.has_time() {
            let Some(ladder) = lock().take() else { break };
            let Some(rung) = ladder.next() else { continue };
            let before = ladder.open_rungs();
            ladder.solve(rung, slice, effort).inspect_err(|_| lock().waiting.clear())?;
            let mut queue = lock();
            queue.open_rungs -= before - ladder.open_rungs();
            queue.waiting.push(ladder);
            progress(total - queue.open_rungs, total);
        }
        Ok(())
    };
    rayon::broadcast(|_| work()).into_iter().collect()
}

impl<'a, 'm> Queue<'a, 'm> {
    fn take(&mut self) -> Option<&'a mut Ladder<'m>> {
        let turn = |ladder: &Ladder| -> (Duration, bool) {
            let has_cells = ladder.rungs.iter().any(|rung| rung.is_cell);
            (ladder.spent / if has_cells { WEIGHT_OF_CELLS } else { 1 }, !has_cells)
        };
        let index = (0..self.waiting.len()).min_by_key(|&index| turn(self.waiting[index]))?;
        Some(self.waiting.swap_remove(index))
    }
}
