//! Evaluates the arms of a choice again for each way that its test can come out in the two runs.
//!
//! An arm then sees its test, as in `x > 0 ? sqrt(x) : 0`. Where the runs part, the tested value is within its error
//! of the threshold, so arms that meet there are close. The cost is in proportion to the arms, and not to the paths.

use std::collections::BinaryHeap;

use fprec_model::{Op, Type};

use super::{Analysis, Enclosure, Linear, Restriction, Slot};

/// How many steps a test may narrow, and how many of an arm's are evaluated again.
const NARROWED: usize = 48;
const REGION: usize = 128;

impl Analysis<'_> {
    pub(super) fn split_cases(&mut self, select: Slot) {
        let step = self.tape[select];
        let test = step.operands[0];
        if step.op() != Some(Op::Select) || step.ty == Type::Bool || self.known[test].is_decided() {
            return;
        }
        let region = self.region(select);
        let mut all = Enclosure::NONE;
        for case in self.known[test].cases() {
            let value = |analysis: &mut Self| analysis.refresh(&region).then(|| analysis.known[select]);
            if let Some(value) = self.supposing(Restriction::on_test(test, case), value) {
                all = all.join(&value);
            }
        }
        (self.known[select], self.forms[select]) = (all, Linear::opaque(all.error));
    }

    /// What `look` sees under a restriction, which is then taken back. `None` if no run meets it.
    pub(crate) fn supposing<T>(
        &mut self,
        restriction: Restriction,
        look: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let mark = self.trail.len();
        let seen = if self.restrict(restriction, NARROWED, false) { look(self) } else { None };
        for (slot, old) in self.trail.drain(mark..).rev() {
            self.known[slot] = old;
        }
        seen
    }

    /// The choice, and the steps of its arms that come after what its test compares.
    fn region(&self, select: Slot) -> Vec<Slot> {
        let [test, then, otherwise] = self.tape[select].operands;
        let mut floor = test;
        while matches!(self.tape[floor].op(), Some(Op::And | Op::Or | Op::Not)) && test.0 - floor.0 < REGION as u32 {
            floor = self.tape[floor].operands[0];
        }
        let (mut region, mut pending) = (vec![select], BinaryHeap::from([then, otherwise]));
        while let Some(slot) = pending.pop().filter(|&slot| slot > floor && region.len() < REGION) {
            if region.last() != Some(&slot) {
                region.push(slot);
                pending.extend(self.tape[slot].operands());
            }
        }
        region.reverse();
        region
    }

    fn refresh(&mut self, region: &[Slot]) -> bool {
        region.iter().all(|&slot| {
            self.trail.push((slot, self.known[slot]));
            self.known[slot] = self.evaluate(slot).0;
            !self.known[slot].is_empty()
        })
    }
}
