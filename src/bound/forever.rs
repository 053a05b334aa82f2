//! Bounds that hold for any number of steps, for loops that cannot be unwound.

use std::collections::{BTreeMap, HashMap};

use fprec_backends::Budget;
use fprec_backends::roundoff::{Aim, Driver, Figures, Sequence};
use fprec_invariants::filter::{Filters, Quantity};
use fprec_invariants::roundoff::{Enclosure, Range};
use fprec_model::graph::{Graph, NodeId};
use fprec_model::system::{Action, Event, LocationId, NameId, Options, System};
use fprec_model::{Span, Type};

use super::prove::Proof;
use super::shape::has_steps;
use super::sightings::{Sighting, Wanted, checks_for};
use super::unwind::settings;
use super::{BoundOptions, LoopInvariant, describe};
use crate::{Effort, Error, Gap, Kinds, Program, Rounding};

/// The outputs with the largest errors get blame, and the first few of them input sequences.
const MOST_BLAMED: usize = 8;
const MOST_DRIVEN: usize = 2;
/// A steered step runs its tape about this many times.
const TRIES: usize = 8;
/// In steps of a tape: for one sequence, and for one that is to overflow.
const DRIVING: i64 = 300_000;
const OVERFLOWING: i64 = 60_000_000;
const MOST_STEPS: usize = 1_000_000;
/// The reference arithmetic is slow.
const MEASURED_OPERATIONS: usize = 8000;
const LEAST_STEPS: usize = 12;

/// How far the loops inside one call are unwound.
const INNER_DEPTHS: [u32; 2] = [17, 65];
/// For an integrator to get to its limit.
const HELD_STEPS: usize = 2000;

pub(super) struct Forever<'a> {
    pub system: System,
    filters: Filters,
    effort: &'a Effort,
    /// Each name in the order of the source, with what is known of it wherever it is observed.
    names: Vec<(String, Vec<Seen>)>,
}

/// A sighting, with what is known of its value.
#[derive(Clone, Copy)]
struct Seen {
    location: LocationId,
    guard: NodeId,
    value: NodeId,
    known: Enclosure,
}

impl<'a> Forever<'a> {
    /// Loops inside the entry are unwound if that is enough, as a cut point in one loses much. `None` if time runs out.
    pub fn new(
        program: &Program,
        options: &BoundOptions,
        mode: Rounding,
        effort: &'a Effort,
    ) -> Result<Option<Self>, Error> {
        Self::watching(program, options, checks_for(&options.observe), mode, effort)
    }

    /// With no `checks`, the jumps of observed variables are left out.
    pub fn watching(
        program: &Program,
        options: &BoundOptions,
        checks: Kinds,
        mode: Rounding,
        effort: &'a Effort,
    ) -> Result<Option<Self>, Error> {
        let depths = if has_steps(program) { &INNER_DEPTHS[..] } else { &[] };
        let mut found = None;
        for unwind in depths.iter().copied().map(Some).chain([None]) {
            let settings =
                Options { unwind, keep_steps: true, ..settings(options, checks, mode, effort.share(0.5).deadline) };
            found = Self::of(System::build(program, &settings)?, options, effort);
            let is_shallow = |it: &Self| it.cutoffs().iter().any(|&(reason, _)| it.system.needs_deeper(reason));
            if !found.as_ref().is_some_and(is_shallow) {
                break;
            }
        }
        Ok(found)
    }

    fn of(system: System, options: &BoundOptions, effort: &'a Effort) -> Option<Self> {
        let wanted = Wanted::new(&system, &options.observe);
        let is_wanted = |event: &Event| match event.action {
            Action::Observe { role, name, .. } => wanted.has(role, name),
            _ => true,
        };
        let arithmetic = options.arithmetic(system.graph.reads.values());
        let filters = Filters::find(&system, arithmetic, is_wanted, || effort.has_time())?;
        let (mut places, mut names) = (BTreeMap::new(), Vec::<(String, Vec<Seen>)>::new());
        for location in system.locations.ids() {
            let enclose = |guard, nodes: &[NodeId]| {
                filters.enclose(location, guard, nodes, || effort.has_time()).unwrap_or_default()
            };
            let are_exact = |tests: &[NodeId]| enclose(Graph::TRUE, tests).iter().map(Enclosure::is_exact).collect();
            for group in wanted.at(location, are_exact).chunk_by(|a, b| a.guard == b.guard) {
                effort.has_time().then_some(())?;
                let known = enclose(group[0].guard, &Vec::from_iter(group.iter().map(|it| it.value)));
                for (&Sighting { name, guard, value }, known) in group.iter().zip(known) {
                    let place = *places.entry(name).or_insert(names.len());
                    names.extend((place == names.len()).then(|| (system.names[name].clone(), Vec::new())));
                    names[place].1.push(Seen { location, guard, value, known });
                }
            }
        }
        Some(Self { system, filters, effort, names })
    }

    /// What holds of each name at every step, and so for a given number of them.
    pub fn ceilings(
        program: &Program,
        options: &BoundOptions,
        mode: Rounding,
        effort: &'a Effort,
    ) -> Result<HashMap<String, Figures>, Error> {
        let forever = Self::new(program, options, mode, effort)?.filter(|it| it.gaps().is_empty());
        Ok(forever.iter().flat_map(Self::proofs).map(|(name, proof)| (name.into(), proof.figures)).collect())
    }

    pub fn is_complete(&self) -> bool {
        self.gaps().is_empty() && self.proofs().iter().all(|(_, proof)| proof.obstacle.is_none())
    }

    /// Whether any run may go on past the start.
    pub fn has_runs(&self) -> bool {
        let guards = self.system.locations[System::START].block.edges.iter().map(|edge| edge.guard);
        self.names.is_empty()
            && self.tests(System::START, &Vec::from_iter(guards)).iter().any(|it| it.machine != Range::FALSE)
    }

    fn tests(&self, location: LocationId, guards: &[NodeId]) -> Vec<Enclosure> {
        let known = (!guards.is_empty())
            .then(|| self.filters.enclose(location, Graph::TRUE, guards, || self.effort.has_time()));
        known.flatten().unwrap_or_default()
    }

    pub fn gaps(&self) -> Vec<Gap> {
        self.cutoffs()
            .into_iter()
            .map(|(reason, span)| Gap { span, reason: self.system.names[reason].clone() })
            .collect()
    }

    /// Those that either run may get to.
    fn cutoffs(&self) -> Vec<(NameId, Span)> {
        let mut gaps = Vec::new();
        for (location, it) in self.system.locations.iter() {
            let cutoffs = it.block.events.iter().filter_map(|event| match event.action {
                Action::Cutoff(reason) => Some((event.guard, (reason, event.span))),
                _ => None,
            });
            let (guards, found): (Vec<_>, Vec<_>) = cutoffs.unzip();
            let reached = self.tests(location, &guards).into_iter().zip(found);
            gaps.extend(reached.filter(|(it, _)| it.machine.join(it.ideal) != Range::FALSE).map(|(_, gap)| gap));
        }
        gaps
    }

    /// A loop that the two runs may leave at different times.
    fn parting(&self) -> Option<Span> {
        let mut choices = self.system.locations.iter().filter(|(_, it)| it.block.edges.len() > 1);
        let parting = choices.find(|(location, it)| {
            let guards: Vec<_> = it.block.edges.iter().map(|edge| edge.guard).collect();
            !self.tests(*location, &guards).iter().all(Enclosure::is_exact)
        });
        let (_, location) = parting?;
        let next = location.block.edges.iter().find_map(|edge| edge.to);
        Some(next.map_or(location.span, |to| self.system.locations[to].span))
    }

    /// The names, each with its sighting that has the largest error, worst first.
    fn ranked(&self) -> Vec<(usize, Seen)> {
        let size = |it: &Seen| if it.known.is_finite() { it.known.error.magnitude() } else { f64::INFINITY };
        let worst = self.names.iter().map(|(_, all)| all.iter().copied().max_by(|a, b| size(a).total_cmp(&size(b))));
        let mut ranked: Vec<_> = worst.flatten().enumerate().collect();
        ranked.sort_by(|a, b| size(&b.1).total_cmp(&size(&a.1)));
        ranked
    }

    fn history(&self, of: Seen, quantity: Quantity) -> fprec_invariants::filter::History {
        self.filters.history(of.location, of.guard, of.value, quantity, || self.effort.has_time())
    }

    pub fn proofs(&self) -> Vec<(&str, Proof)> {
        let (parting, growth) = (self.parting(), self.growth());
        let proofs = self.names.iter().map(|(name, sightings)| {
            let ty = self.system.graph[sightings[0].value].ty;
            let figures = sightings.iter().map(|it| Figures::of(&it.known, ty, it.known.error));
            let mut figures = figures.reduce(Figures::join).unwrap_or(Figures::UNKNOWN);
            let mut obstacle =
                figures.absolute.is_infinite().then(|| growth.clone().unwrap_or_else(|| self.unbounded(sightings)));
            if let Some(span) = parting {
                figures = Figures { range: figures.range, ..Figures::UNKNOWN };
                obstacle = Some((Some(span), "rounding may change how often this loop runs".into()));
            }
            (name.as_str(), Proof { ty, figures, blame: Vec::new(), obstacle, restarted: false, profiles: Vec::new() })
        });
        let mut proofs: Vec<_> = proofs.collect();
        let bounded = self.ranked().into_iter().filter(|(place, _)| proofs[*place].1.obstacle.is_none());
        for (place, sighting) in Vec::from_iter(bounded.take(MOST_BLAMED)) {
            let shares = self.history(sighting, Quantity::Error).shares;
            let parts = self.filters.blocks.iter().map(|(location, block)| {
                let terms =
                    shares.iter().filter(|((at, _), _)| *at == location).map(|(&(_, slot), &size)| (slot, size));
                (&block.tape, terms.collect())
            });
            proofs[place].1.blame = describe::blame(&self.system, parts);
        }
        proofs
    }

    fn growth(&self) -> Option<(Option<Span>, String)> {
        let growth = self.filters.growth()?;
        let location = &self.system.locations[growth.location];
        let name = &self.system.variables[location.variables[growth.position]].name;
        let reason = match growth.factor - 1.0 {
            rate if rate > 1e-4 => {
                format!("the feedback is unstable: `{name}` grows by about {:.2}% in each step", 100.0 * rate)
            }
            _ => format!("`{name}` does not forget its past, so inputs and errors may pile up in it"),
        };
        Some((Some(location.span), reason))
    }

    fn unbounded(&self, sightings: &[Seen]) -> (Option<Span>, String) {
        let sighting = sightings.iter().find(|it| !it.known.is_finite()).unwrap_or(&sightings[0]);
        let nodes = self.system.graph.cone([sighting.value]);
        let known = self.filters.enclose(sighting.location, sighting.guard, &nodes, || self.effort.has_time());
        let first = nodes.into_iter().zip(known.unwrap_or_default()).find(|(_, known)| !known.is_finite());
        let block = &self.filters.blocks[sighting.location];
        describe::obstacle(&self.system, &block.tape, block.slot(first.map_or(sighting.value, |(node, _)| node)))
    }

    pub fn invariants(&self) -> Vec<LoopInvariant> {
        let invariants = self.system.locations.iter().map(|(id, location)| {
            let state = location.variables.iter().zip(self.filters.state_at(id).unwrap_or_default());
            let bounded = state.filter(|(it, known)| {
                matches!(self.system.variables[**it].ty, Type::Float(_)) && known.machine.is_finite()
            });
            let bounds = bounded.map(|(&it, known)| (self.system.variables[it].name.clone(), known.machine.numbers));
            // A temporary is named by its number, as in `f.12`.
            let is_named = |name: &str| {
                !name.rsplit('.').next().is_some_and(|last| last.starts_with(|it: char| it.is_ascii_digit()))
            };
            let bounds: Vec<_> = bounds.filter(|(name, range)| is_named(name) && !range.is_empty()).collect();
            let is_unique = |name: &String| bounds.iter().filter(|it| it.0 == *name).count() == 1;
            LoopInvariant {
                span: location.span,
                bounds: bounds.iter().filter(|it| is_unique(&it.0)).cloned().collect(),
            }
        });
        invariants.filter(|it| !it.bounds.is_empty()).collect()
    }

    pub fn assumptions(&self, options: &BoundOptions) -> Vec<String> {
        self.filters.blocks.values().flat_map(|block| describe::assumptions(&block.tape, options)).collect()
    }

    /// Sequences that are likely to have large errors, and others that are likely to have large values.
    pub fn sequences(&self) -> [Vec<Sequence>; 2] {
        let mut driver = Driver::new(&self.system, &self.filters, self.effort.seed);
        let (mut erring, mut large) = (Vec::new(), Vec::new());
        let mut ranked = self.ranked();
        ranked.sort_by_key(|&(place, it)| (it.known.machine.is_finite(), self.names[place].0 != "return"));
        ranked.dedup_by_key(|(_, it)| it.value);
        for (_, sighting) in ranked.into_iter().take(MOST_DRIVEN) {
            let Seen { location, guard, value, known } = sighting;
            let [values, errors] =
                [Quantity::Machine, Quantity::Error].map(|quantity| self.history(sighting, quantity));
            let cost = self.filters.blocks[location].tape.steps.len();
            let length =
                values.rows.iter().filter(|(at, _)| *at != System::START).count().min(DRIVING as usize / TRIES / cost);
            let aim = |sign, errors, steered, steps| Aim {
                location,
                guard,
                value,
                values: &values,
                errors,
                sign,
                steered,
                steps,
            };
            let mut run = |aim: Aim, work| driver.run(&aim, &mut Budget::new(work, self.effort.deadline));

            let affordable = (MEASURED_OPERATIONS / cost).max(LEAST_STEPS);
            let measured = if length > 2 { length.min(affordable) } else { affordable };

            let tries = [1.0, -1.0].map(|sign| run(aim(sign, Some(&errors), measured, measured), DRIVING));
            erring.extend(tries.into_iter().max_by(|a, b| a.score.total_cmp(&b.score)));
            let held = if length > 2 { length } else { HELD_STEPS };
            large.extend([1.0, -1.0].map(|sign| run(aim(sign, None, length, held), DRIVING)));
            if !known.machine.is_finite() && large.iter().all(|it| it.score.is_finite()) {
                let sequence = run(
                    aim(1.0, None, 0, MOST_STEPS),
                    if self.filters.growth().is_some_and(|it| it.factor > 1.0) { OVERFLOWING } else { DRIVING },
                );
                large.extend(sequence.score.is_infinite().then_some(sequence));
            }
        }
        [erring, large]
    }
}
