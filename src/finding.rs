//! What an analysis says about each check. Every command and every output format shares these types.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use fprec_model::system::Property;
use fprec_model::{Sources, Span, Witness};

use crate::{Kind, Program, Verdict};

#[derive(Clone, Debug)]
pub struct Report {
    pub sources: Arc<Sources>,
    /// One for each kind, place and subject, in source order.
    pub findings: Vec<Finding>,
    /// Runs that were not followed to their end. Checks may lie beyond them that no finding lists.
    pub gaps: Vec<Gap>,
    /// What holds at each loop that has no bound.
    pub invariants: Vec<Invariant>,
    /// What every proof takes for granted.
    pub assumptions: Vec<String>,
    pub stats: Stats,
}

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Proved,
    Unknown,
    Violated,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: Kind,
    pub status: Status,
    pub span: Span,
    pub function: String,
    /// The function that the run starts in.
    pub entry: String,
    /// A value's name, an assertion's text, or an operation.
    pub subject: String,
    /// What goes wrong, what was proved, or why neither is known.
    pub message: String,
    /// What the marked operation does.
    pub label: String,
    pub notes: Vec<String>,
    /// What might put it right.
    pub help: Vec<String>,
    /// How far the witness is from ordinary inputs. Violations are shown from the least, which is 0.
    pub rank: u32,
    pub engine: &'static str,
    /// The full scale that a value's error is measured against, if it passes through zero.
    pub scale: Option<f64>,
    pub evidence: Option<Evidence>,
}

/// What tells one check from another: its place, its kind and its subject.
pub(crate) type Check = (Span, Kind, String);

/// How a check is violated.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub witness: Witness,
    /// Values on the way to the fault.
    pub trace: Vec<TraceRow>,
    /// How many calls of the entry it takes, if that is known.
    pub steps: Option<u64>,
    /// For a witness of the rounding model: its depth, and whether a real run shows the fault too.
    pub in_model: Option<InModel>,
}

#[derive(Clone, Copy, Debug)]
pub struct InModel {
    pub depth: usize,
    /// Whether every smaller depth was proved to have no witness.
    pub shortest: bool,
    pub confirmed: bool,
}

#[derive(Clone, Debug)]
pub struct TraceRow {
    pub span: Span,
    pub step: usize,
    pub name: String,
    /// A value, or an envelope.
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    pub span: Span,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invariant {
    /// Of the loop, or of an entry that is called step by step.
    pub span: Span,
    /// In ACSL.
    pub clause: String,
}

/// Where the time went, and other counts, by name.
#[derive(Clone, Debug, Default)]
pub struct Stats {
    pub times: BTreeMap<&'static str, Duration>,
    pub counts: BTreeMap<&'static str, u64>,
}

impl Finding {
    pub fn new(program: &Program, property: &Property, status: Status, message: String, engine: &'static str) -> Self {
        if status == Status::Violated {
            crate::found::note(property.kind);
        }
        Self {
            kind: property.kind,
            status,
            span: property.span,
            function: program.functions[property.function].name.clone(),
            entry: program.functions[program.entry].name.clone(),
            subject: property.subject.clone(),
            message,
            label: String::new(),
            notes: Vec::new(),
            help: Vec::new(),
            rank: 0,
            engine,
            scale: None,
            evidence: None,
        }
    }

    pub fn in_model(&self) -> Option<InModel> {
        self.evidence.as_ref()?.in_model
    }

    pub(crate) fn check(&self) -> Check {
        (self.span, self.kind, self.subject.clone())
    }

    /// The worse finding is greater: by status, then a shorter witness, a confirmed one, a more plausible one, and a larger scale.
    fn severity(&self) -> impl Ord + use<> {
        let in_model = self.in_model();
        (
            self.status,
            in_model.map(|it| (std::cmp::Reverse(it.depth), it.confirmed)),
            std::cmp::Reverse(self.rank),
            self.scale.map(f64::to_bits),
        )
    }
}

impl Evidence {
    pub(crate) fn rank(&self) -> u32 {
        crate::plausible::rank(&self.witness, self.steps.unwrap_or(1))
    }
}

impl Report {
    /// A check that is reached through several chains of calls keeps its worst finding.
    pub fn new(program: &Program, mut findings: Vec<Finding>) -> Self {
        keep_the_worst(&mut findings);
        let (sources, assumptions) = (program.sources.clone(), program.assumptions.clone());
        Self { sources, findings, gaps: Vec::new(), invariants: Vec::new(), assumptions, stats: Stats::default() }
    }

    /// One report for several, of the code base that has these sources.
    pub(crate) fn merged(sources: Arc<Sources>, reports: Vec<Self>) -> Self {
        let (findings, gaps, invariants, assumptions, stats) = Default::default();
        let mut all = Self { sources, findings, gaps, invariants, assumptions, stats };
        for report in reports {
            // An entry's assumptions are further sources, after those of the code.
            all.sources = std::cmp::max_by_key(all.sources, report.sources, |sources| sources.len());
            all.assumptions.extend(report.assumptions);
            all.findings.extend(report.findings);
            all.gaps.extend(report.gaps);
            all.invariants.extend(report.invariants);
            all.stats.absorb(report.stats);
        }
        all.drop_repeats();
        all
    }

    pub(crate) fn drop_repeats(&mut self) {
        keep_the_worst(&mut self.findings);
        keep_the_first(&mut self.assumptions);
        self.gaps.sort();
        self.gaps.dedup();
    }

    /// For checks that are violated and have no finding of their own: what other runs said of them no longer stands.
    pub(crate) fn overrule(&mut self, violated: &[Check]) {
        let violated: HashSet<_> = violated.iter().collect();
        self.findings.retain(|it| it.status == Status::Violated || !violated.contains(&it.check()));
    }

    pub fn count(&self, status: Status) -> usize {
        self.findings.iter().filter(|finding| finding.status == status).count()
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.findings.iter().map(|finding| finding.status), !self.gaps.is_empty())
    }
}

impl Verdict {
    /// `has_gaps` says that there may be checks beside these.
    pub(crate) fn of(statuses: impl Iterator<Item = Status>, has_gaps: bool) -> Self {
        match statuses.max() {
            Some(Status::Violated) => Self::Unsafe,
            None | Some(Status::Proved) if !has_gaps => Self::Safe,
            _ => Self::Unknown,
        }
    }
}

/// Of each text, in the order that they came.
pub(crate) fn keep_the_first(texts: &mut Vec<String>) {
    let mut seen = HashSet::new();
    texts.retain(|text| seen.insert(text.clone()));
}

fn keep_the_worst(findings: &mut Vec<Finding>) {
    findings.sort_by_cached_key(|it| (it.check(), std::cmp::Reverse(it.severity())));
    findings
        .dedup_by(|later, first| (later.span, later.kind, &later.subject) == (first.span, first.kind, &first.subject));
}

impl Stats {
    pub fn timed<T>(&mut self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.since(name, start);
        result
    }

    /// For work that needs the owner of these statistics, and so cannot be a closure.
    pub(crate) fn since(&mut self, name: &'static str, start: Instant) {
        *self.times.entry(name).or_default() += start.elapsed();
    }

    pub fn count(&mut self, name: &'static str, amount: usize) {
        *self.counts.entry(name).or_default() += amount as u64;
    }

    pub fn absorb(&mut self, other: Self) {
        other.times.into_iter().for_each(|(name, time)| *self.times.entry(name).or_default() += time);
        other.counts.into_iter().for_each(|(name, count)| *self.counts.entry(name).or_default() += count);
    }
}
