//! Runs that the transition system cannot follow: those that leave a loop at an iteration that rounding decides, and
//! deep recursions. With loops unwound in place all exits meet, and the envelope there is their hull.

use super::{BmcReport, Haste};
use crate::{Effort, Error, Finding, Model, Status, Steps};

impl Model<'_> {
    /// `plain` is this model's own result.
    pub(super) fn solve_unwound(
        &self,
        mut plain: BmcReport,
        steps: Option<Steps>,
        effort: &Effort,
    ) -> Result<BmcReport, Error> {
        let effort = effort.share(0.7);
        for unwound in self.unwindings(&effort) {
            let (times, model) = unwound?;
            let (mut result, is_obstructed) = model.solve_as_built(steps, &effort, Haste::AtObstacle, Some(&plain))?;
            for finding in &mut result.report.findings {
                if let Some(in_model) = finding.evidence.as_mut().and_then(|evidence| evidence.in_model.as_mut()) {
                    in_model.shortest = false;
                    finding.notes.push(format!("loops were unwound in place, up to {times} times, and add no depth"));
                }
            }

            plain = combined(plain, result);

            if !is_obstructed || !effort.has_time() {
                break;
            }
        }
        Ok(plain)
    }
}

pub(crate) fn is_confirmed(finding: &Finding) -> bool {
    finding.in_model().is_some_and(|witness| witness.confirmed)
}

/// Both models hold every run that they follow, so the better answer for each property stands.
pub(super) fn combined(plain: BmcReport, unwound: BmcReport) -> BmcReport {
    let (mut base, other) = if unwound.report.gaps.is_empty() { (unwound, plain) } else { (plain, unwound) };
    let worth = |finding: &Finding| match (finding.status, finding.in_model()) {
        (Status::Unknown, _) => (0, false),
        (Status::Proved, _) => (2, false),
        (Status::Violated, witness) => (1 + 2 * u8::from(is_confirmed(finding)), witness.is_some_and(|it| it.shortest)),
    };
    let key = |finding: &Finding| (finding.span, finding.kind, finding.subject.clone());
    let findings = &mut base.report.findings;
    let places: std::collections::HashMap<_, _> = findings.iter().map(key).zip(0..).collect();
    let is_whole = base.report.gaps.is_empty();
    for finding in other.report.findings {
        match places.get(&key(&finding)) {
            Some(&place) if worth(&finding) > worth(&findings[place]) => findings[place] = finding,
            None if !is_whole && finding.status == Status::Violated => findings.push(finding),
            _ => {}
        }
    }
    findings.sort_by_key(key);
    base.report.stats.absorb(other.report.stats);
    base
}
