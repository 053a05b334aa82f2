//! Looks for ranges of the inputs that have none, on which every bit-precise check is proved.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fprec_backends::Axis;
use fprec_model::graph::ReadId;
use fprec_model::program::{Input, InputId};
use fprec_model::{Type, Value};

use super::runner::{Extent, Runner, sample};
use crate::check::check_within;
use crate::{CheckOptions, Effort, Program, Rounding, SolverChoice, Verdict};

/// From the widest. Each is tried on both sides of zero, from zero, and away from zero.
const SIZES: [f64; 6] = [1e18, 1e9, 1e6, 1e3, 10.0, 1.0];
/// For domains that leave out 1.
const LAST_RESORTS: [Range; 3] = [(2.0, 1e3), (2.0, 10.0), (1e-3, 0.5)];
/// How many ranges are put to `check`, how many of those may stay unknown, and the work for each.
const MOST_TRIES: usize = 8;
const MOST_UNKNOWN: usize = 2;
const WORK: i64 = 1_500_000;
const SAMPLES: u64 = 16;
const SAMPLED: Extent = Extent { steps: 4, instructions: 20_000 };
const MOST_GROUPS: usize = 12;
const MOST_STATEMENTS: usize = 600;

type Range = (f64, f64);

/// Inputs that one `--range` names.
struct Group {
    name: String,
    inputs: Vec<InputId>,
    is_integer: bool,
}

struct Finder<'a> {
    program: &'a Program,
    options: CheckOptions,
    groups: Vec<Group>,
    tries: usize,
    unknown: usize,
}

/// The ranges, as options for the command line.
pub fn clean_ranges(program: &Program, options: &CheckOptions) -> Option<String> {
    let effort = Effort { solver: SolverChoice::BuiltIn, is_brief: true, ..options.effort.share(0.3) };
    let (options, groups) = (CheckOptions { effort, ..options.clone() }, groups(program));
    if groups.is_empty() || groups.len() > MOST_GROUPS || program.size() > MOST_STATEMENTS {
        return None;
    }
    let mut finder = Finder { program, options, groups, tries: 0, unknown: 0 };
    let shapes = SIZES.into_iter().flat_map(|size| [(-size, size), (0.0, size), (1.0 / size, size)]);
    let mut shapes = shapes.filter(|(lo, hi)| lo < hi).chain(LAST_RESORTS);
    let count = finder.groups.len();
    let shape = shapes.find(|&shape| finder.is_clean(&vec![Some(shape); count]))?;
    let mut ranges = vec![Some(shape); count];
    for index in 0..count {
        let wider = [None, Some((-shape.1, shape.1))].into_iter().filter(|&it| count > 1 && it != Some(shape));
        for range in wider {
            let mut widened = ranges.clone();
            widened[index] = range;
            if finder.is_clean(&widened) {
                ranges = widened;
                break;
            }
        }
    }
    let narrowed = finder.narrowed(&ranges);
    let options = finder.groups.iter().zip(&ranges).filter(|(_, range)| range.is_some()).filter_map(|(group, _)| {
        let (lo, hi) = narrowed.functions[program.start].inputs[group.inputs[0]].range?;
        let text = |end: Value| match end.float().map(|it| it.to_f64(Rounding::NearestEven)) {
            Some(number) if number.abs() >= 1e5 => format!("{number:.0e}"),
            _ => end.to_string(),
        };
        let (lo, hi) = (text(lo), text(hi));
        let is_plain = group.name.chars().all(|it| it.is_alphanumeric() || "_.".contains(it));
        let quote = if is_plain { "" } else { "'" };
        Some(format!("--range {quote}{}={lo}:{hi}{quote}", group.name))
    });
    Some(options.collect::<Vec<_>>().join(" "))
}

fn is_unranged(input: &Input) -> bool {
    let axis = Axis::of(ReadId(0), input);
    let whole = Axis::of(ReadId(0), &Input { range: None, ..input.clone() });
    axis.finite == whole.finite && input.ty != Type::Bool
}

/// The elements of an array go together, unless some have a range.
fn groups(program: &Program) -> Vec<Group> {
    let pattern = |name: &str| {
        let mut parts = name.split('[');
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |text, part| format!("{text}[*{}", part.trim_start_matches(|it: char| it.is_ascii_digit())))
    };
    let inputs = &program.functions[program.start].inputs;
    let ranged: BTreeSet<_> =
        inputs.values().filter(|input| !is_unranged(input)).map(|input| pattern(&input.name)).collect();

    let mut groups = BTreeMap::<String, Vec<InputId>>::new();
    for (id, input) in inputs.iter().filter(|(_, input)| is_unranged(input)) {
        let name = Some(pattern(&input.name)).filter(|it| !ranged.contains(it)).unwrap_or(input.name.clone());
        groups.entry(name).or_default().push(id);
    }
    let mut groups: Vec<_> = groups
        .into_iter()
        .map(|(name, ids)| Group { name, is_integer: !matches!(inputs[ids[0]].ty, Type::Float(_)), inputs: ids })
        .collect();
    groups.sort_by_key(|group| group.inputs[0]);
    groups
}

impl Finder<'_> {
    /// The ends are the floats nearest to the numbers. The option that is printed gives no more than that.
    fn narrowed(&self, ranges: &[Option<Range>]) -> Program {
        let mut program = self.program.clone();
        let harness = Arc::make_mut(&mut program.functions[program.start]);
        for (group, &range) in self.groups.iter().zip(ranges) {
            let Some((lo, hi)) = range else { continue };
            let (lo, hi) = if group.is_integer { (lo.ceil(), hi.ceil()) } else { (lo, hi) };
            for &id in &group.inputs {
                let axis = Axis::of(ReadId(0), &harness.inputs[id]);
                harness.inputs[id].range = Some((axis.value(axis.nearest(lo)), axis.value(axis.nearest(hi))));
            }
        }
        program
    }

    fn is_clean(&mut self, ranges: &[Option<Range>]) -> bool {
        if self.tries == MOST_TRIES || self.unknown == MOST_UNKNOWN || !self.options.effort.has_time() {
            return false;
        }
        let program = self.narrowed(ranges);
        let runner = Runner::new(&program, &self.options, self.options.machine.environment().unwrap_or_default());
        let fails = |index| {
            runner.machine(&mut sample(index), SAMPLED).faults.iter().any(|it| self.options.checks.contains(it.kind))
        };
        if (0..SAMPLES).any(fails) {
            return false;
        }
        let verdict = check_within(&program, &self.options, WORK).map(|report| report.verdict());
        self.tries += 1;
        self.unknown += usize::from(verdict == Ok(Verdict::Unknown));
        verdict == Ok(Verdict::Safe)
    }
}
