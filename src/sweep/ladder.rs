//! One model under several settings, solved as few times as will answer for all of them.
//!
//! A larger δ only widens envelopes. So a model that is stable at one δ is stable below it, one that is unstable is
//! unstable above it, and a ladder of δs needs only a bisection.

use std::time::{Duration, Instant};

use fprec_numerics::Rational;

use crate::{BmcReport, Effort, Error, Finding, Model, ModelOptions, Status, Steps, Verdict, clock};

pub(super) struct Ladder<'m> {
    model: &'m Model<'m>,
    steps: Option<Steps>,
    pub rungs: Vec<Rung>,
    /// Whether each rung's envelopes hold those of the rung before.
    pub is_monotone: bool,
    /// The names of values that each get their own verdicts. Without any, there is one for the whole model.
    subjects: Vec<String>,
    pub spent: Duration,
}

pub(super) struct Rung {
    pub options: ModelOptions,
    /// It is shown as a cell, so it comes before the rungs that only sharpen an answer.
    pub is_cell: bool,
    pub result: Option<BmcReport>,
    pub time: Duration,
    /// For each subject, whether by solving or from another rung.
    verdicts: Vec<Verdict>,
    attempts: u32,
    /// More time would decide no more.
    is_exhausted: bool,
}

impl<'m> Ladder<'m> {
    /// Each setting comes with whether it is a cell.
    pub fn new(
        model: &'m Model<'m>,
        steps: Option<Steps>,
        subjects: &[String],
        settings: impl IntoIterator<Item = (ModelOptions, bool)>,
    ) -> Self {
        let rungs = settings.into_iter().map(|(options, is_cell)| Rung {
            options,
            is_cell,
            result: None,
            time: Duration::ZERO,
            verdicts: vec![Verdict::Unknown; subjects.len().max(1)],
            attempts: 0,
            is_exhausted: false,
        });
        Self {
            model,
            steps,
            rungs: rungs.collect(),
            is_monotone: false,
            subjects: subjects.into(),
            spent: Duration::ZERO,
        }
    }

    /// Says that the rungs differ only in δ, which rises.
    pub fn by_rising_delta(mut self) -> Self {
        // Past 1, an envelope that grows across zero can gain more in allowed width than in width.
        self.is_monotone = self.rungs.iter().all(|rung| rung.options.threshold <= Rational::ONE);
        self
    }

    pub fn verdict(&self, rung: usize, subject: usize) -> Verdict {
        self.rungs[rung].verdicts[subject]
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.rungs.iter().flat_map(|rung| &rung.result).flat_map(|result| &result.report.findings)
    }

    /// The rung to solve next: the middle of the longest open stretch, among the least tried.
    pub fn next(&self) -> Option<usize> {
        let urgency = |rung: &Rung| (rung.attempts + u32::from(!rung.is_cell), rung.is_cell);
        let is_open = |rung: &Rung| !rung.is_exhausted && rung.verdicts.contains(&Verdict::Unknown);
        let first = self.rungs.iter().filter(|rung| is_open(rung)).map(urgency).min_by_key(|it| (it.0, !it.1))?;
        let alike: Vec<_> = (0..self.rungs.len()).filter(|&index| self.rungs[index].is_cell == first.1).collect();
        let stretches = alike.split(|&index| !is_open(&self.rungs[index]) || urgency(&self.rungs[index]) != first);
        stretches.max_by_key(|stretch| stretch.len()).map(|stretch| stretch[stretch.len() / 2])
    }

    /// Solves a rung. It gets at least `slice`, and more as the ladder proves hard.
    pub fn solve(&mut self, index: usize, slice: Duration, whole: &Effort) -> Result<(), Error> {
        let (start, rung) = (Instant::now(), &mut self.rungs[index]);
        let slice = slice.saturating_mul(3u32.saturating_pow(rung.attempts)).max(self.spent / 3);
        let deadline = clock::now().checked_add(slice).map_or(whole.deadline, |end| end.min(whole.deadline));
        // One witness decides the rung, unless each subject needs its own.
        let effort = Effort { deadline, is_brief: self.subjects.is_empty(), ..whole.clone() };
        let result = self.model.varied(&rung.options, &effort)?.solve(self.steps, &effort)?;
        // After one witness, the other properties get only a part of the time.
        let was_hurried = !effort.has_time() || result.report.verdict() == Verdict::Unsafe;
        rung.is_exhausted = !was_hurried || deadline == whole.deadline;
        rung.attempts += 1;
        rung.time += start.elapsed();
        self.spent += start.elapsed();

        for (subject, verdict) in self.verdicts_in(&result).into_iter().enumerate() {
            let implied = match verdict {
                Verdict::Unknown => continue,
                _ if !self.is_monotone => index..index + 1,
                Verdict::Safe => 0..index + 1,
                Verdict::Unsafe => index..self.rungs.len(),
            };
            let verdicts = self.rungs[implied].iter_mut().map(|rung| &mut rung.verdicts[subject]);
            verdicts.filter(|known| **known == Verdict::Unknown).for_each(|known| *known = verdict);
        }
        self.rungs[index].result = Some(result);
        Ok(())
    }

    fn verdicts_in(&self, BmcReport { report, .. }: &BmcReport) -> Vec<Verdict> {
        if self.subjects.is_empty() {
            return vec![report.verdict()];
        }
        let mut worst = std::collections::HashMap::new();
        for finding in &report.findings {
            let status = worst.entry(&finding.subject).or_insert(finding.status);
            *status = finding.status.max(*status);
        }
        let verdict = |subject| match worst.get(subject) {
            Some(Status::Violated) => Verdict::Unsafe,
            Some(Status::Proved) if report.gaps.is_empty() => Verdict::Safe,
            _ => Verdict::Unknown,
        };
        self.subjects.iter().map(verdict).collect()
    }

    pub fn open_rungs(&self) -> usize {
        self.rungs.iter().filter(|rung| !rung.is_exhausted && rung.verdicts.contains(&Verdict::Unknown)).count()
    }
}
