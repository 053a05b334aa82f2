//! From what the engines have shown to a verdict for each property.

use fprec_model::graph::Graph;
use fprec_model::system::{Action, PropertyId};
use fprec_model::{Id, Table};
use rayon::prelude::*;

use super::task::{Outcome, Purpose};
use super::{BmcReport, Driver, FIRST_SLICE, Progress, no_run, survivors};
use crate::model::Concern;
use crate::{Error, Finding, Gap, Kind, Report, Status, Verdict};

const PARTING: &str = "rounding can decide when a loop ends, and the model cannot compare runs that part for good";

impl Driver<'_> {
    pub(super) fn conclude(mut self) -> Result<BmcReport, Error> {
        let why = self.why_stopped();
        for task in std::mem::take(&mut self.tasks) {
            if let Purpose::Refute(concern) = task.purpose {
                self.give_up(concern, task.depth, why.into());
            }
        }
        let (model, depth) = (self.model, self.space.unrolling.depth().saturating_sub(1));
        let (mut gaps, obstacles) = self.obstacles();
        let mut stats = std::mem::take(&mut self.stats);
        let witnesses = self.progress.values().filter(|progress| progress.witness.is_some()).count();
        let (properties, verdicts) = (model.system.properties.ids().collect::<Vec<_>>(), self.verdicts());
        let finding = |&id: &PropertyId| verdicts.finding(id, obstacles[id].as_deref());
        let findings = stats.timed("replay", || match witnesses {
            0..4 => properties.iter().map(finding).collect(),
            _ => properties.par_iter().map(finding).collect(),
        });

        let mut report = Report::new(model.program, findings);
        report.assumptions.extend(model.assumptions());
        if gaps.is_empty() && report.verdict() == Verdict::Safe && !self.has_a_run()? {
            let span = model.program.functions[model.program.entry].span;
            gaps.push(Gap { span, reason: "no input was found that satisfies the assumptions".into() });
        }
        stats.count("unrolled nodes", self.space.unrolling.graph.nodes().len());
        stats.count("model terms", self.space.lowering.terms.all().len());
        if let Some(external) = &self.external {
            stats.count("refinements", external.refinements());
        }
        Ok(BmcReport {
            refinements: Vec::new(),
            report: Report { gaps, stats, ..report },
            depth,
            complete: self.complete,
        })
    }

    fn verdicts(&self) -> Verdicts<'_> {
        let depth = self.space.unrolling.depth().saturating_sub(1);
        let short_of_the_end = match () {
            _ if self.complete => None,
            _ if self.space.unrolling.depth() == 0 => Some("the time ran out".into()),
            _ if depth >= self.limit => {
                Some(format!("there is no witness up to depth {depth}, but runs go deeper than --unwind"))
            }
            _ => Some(format!("there is no witness up to depth {depth}, but runs go deeper")),
        };
        let results = self.progress.iter().filter_map(|(concern, progress)| match concern {
            Concern::Property(_) => Some(Standing::of(progress)),
            _ => None,
        });
        Verdicts {
            model: self.model,
            space: &self.space,
            effort: self.effort,
            standings: results.collect(),
            short_of_the_end,
        }
    }

    /// The runs that the model cannot follow, and for each property the reason why that keeps it from being proved.
    fn obstacles(&self) -> (Vec<Gap>, Table<PropertyId, Option<String>>) {
        let system = &self.model.system;
        let (mut gaps, mut obstacles) = (Vec::new(), Table::from(vec![None; system.properties.len()]));
        let is_ruled_out =
            |it: &Progress| it.settled || (self.complete && it.witness.is_none() && it.undecided.is_none());
        for (concern, _) in self.progress.iter().filter(|(_, progress)| !is_ruled_out(progress)) {
            match *concern {
                Concern::Property(_) => {}
                Concern::Cutoff(span, reason) => {
                    gaps.push(Gap { span, reason: system.names[reason].clone() });
                    for obstacle in obstacles.values_mut() {
                        obstacle.get_or_insert_with(|| system.names[reason].clone());
                    }
                }
                Concern::Parting(location) => {
                    gaps.push(Gap { span: system.locations[location].span, reason: PARTING.into() });
                    let blocks = self.model.downstream(location).into_iter().map(|it| &system.locations[it].block);
                    for event in blocks.flat_map(|block| &block.events) {
                        if let Action::Watch(property, _) = event.action
                            && system.properties[property].kind == Kind::Precision
                        {
                            obstacles[property] = Some(PARTING.into());
                        }
                    }
                }
            }
        }
        gaps.sort();
        gaps.dedup();
        (gaps, obstacles)
    }

    /// Whether some run is known to meet the assumptions. It is an error if none does.
    fn has_a_run(&mut self) -> Result<bool, Error> {
        let start = &self.model.system.locations[fprec_model::system::System::START].block;
        if start.edges.iter().any(|edge| edge.guard == Graph::TRUE && edge.to.is_none()) {
            return Ok(true);
        }
        // The preconditions of a repeated entry are at depth 1.
        while self.space.unrolling.depth() < 3 && !self.space.unrolling.is_complete() {
            if !self.unroll() {
                return Ok(false);
            }
        }
        let goals = survivors(&self.space.unrolling).into_iter().map(|goal| ((0, 0), goal)).collect();
        let Some(mut task) = self.task(Purpose::AnyRun, 0, goals) else { return Ok(false) };
        let mut slice = FIRST_SLICE;
        while self.effort.has_time() && task.has_engines() {
            match task.turn(&self.space, slice, self.effort.deadline).0 {
                Outcome::Found(..) => return Ok(true),
                Outcome::Proved(_) => return Err(no_run()),
                Outcome::Open => slice = slice.saturating_mul(2),
            }
        }
        Ok(false)
    }
}

/// A property's progress, without the engines' states, so that threads can share it.
struct Standing<'a> {
    settled: bool,
    witness: Option<super::evidence::Witnessed<'a>>,
    undecided: Option<&'a (usize, String)>,
    prover: &'static str,
}

impl<'a> Standing<'a> {
    fn of(progress: &'a Progress) -> Self {
        let witness = progress.witness.as_ref().map(|found| super::evidence::Witnessed {
            query: &found.task.query,
            events: &found.task.events,
            depth: found.task.depth,
            shortest: progress.undecided.as_ref().is_none_or(|undecided| undecided.0 >= found.task.depth),
            point: &found.point,
            engine: found.engine,
        });
        Self {
            settled: progress.settled,
            witness,
            undecided: progress.undecided.as_ref(),
            prover: progress.prover.unwrap_or("invariants"),
        }
    }
}

struct Verdicts<'a> {
    model: &'a crate::Model<'a>,
    space: &'a super::Workspace,
    effort: &'a crate::Effort,
    standings: Vec<Standing<'a>>,
    /// Why the unrolling does not cover every run.
    short_of_the_end: Option<String>,
}

impl Verdicts<'_> {
    fn finding(&self, id: PropertyId, obstacle: Option<&str>) -> Finding {
        let (model, standing) = (self.model, &self.standings[id.index()]);
        let new = |status, message, engine| {
            Finding::new(model.program, &model.system.properties[id], status, message, engine)
        };
        let doubt = match standing.undecided {
            _ if standing.settled => None,
            Some((depth, reason)) if model.system.locations.len() > 1 => {
                Some(format!("depth {depth} is undecided: {reason}"))
            }
            Some((_, reason)) => Some(reason.clone()),
            None => self.short_of_the_end.clone(),
        };
        let finding = match (&standing.witness, doubt.as_deref().or(obstacle)) {
            (Some(witnessed), _) => witnessed.explain(id, model, self.space, self.effort),
            (None, Some(reason)) => new(Status::Unknown, reason.into(), "none"),
            (None, None) => new(Status::Proved, model.claim(id, false), standing.prover),
        };
        Finding { scale: Some(model.scales[id]).filter(|&scale| scale > 0.0), ..finding }
    }
}
