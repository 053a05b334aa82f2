//! One run on given inputs: the machine's value, the ideal value and the error at each assignment.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use fprec_model::interpreter::{self, Fault, Limit, Parting, Record, Row, Settings, Site, Stop};
use fprec_model::program::{Input, Role, StuckTest};
use fprec_model::{Span, Value};
use fprec_numerics::{Comparison, Float, Format, Real, rational};

use crate::given::Given;
use crate::{Error, Kind, Kinds, Machine, Program, Read, Rounding, Steps, Verdict, names};

/// Of a witness with more steps, the machine runs the rest alone. The ideal run is far slower.
const MOST_COMPARED_STEPS: u64 = 2000;

#[derive(Clone, Debug)]
pub struct RunOptions {
    /// Names and values as text. Repeats of a name feed its successive reads, and the last feeds the rest.
    pub inputs: Vec<(String, String)>,
    /// For some names: how many of their last values repeat, if more than one.
    pub periods: BTreeMap<String, usize>,
    /// The values to show; all if there are none.
    pub observe: Vec<String>,
    pub checks: Kinds,
    pub machine: Machine,
    /// What the program was loaded with. Without it, an entry that keeps state is called until the inputs run out.
    pub steps: Option<Steps>,
    /// Ends the run after this many calls of the entry, whatever the inputs and `steps`.
    pub most_steps: Option<u64>,
    /// How many of the first assignments to keep.
    pub max_rows: usize,
    pub deadline: Option<Instant>,
}

impl RunOptions {
    /// Every kind that one run on the machine can show. All but underflow and stuck loops are checked by default.
    pub const FAULTS: Kinds = Self::DEFAULT_CHECKS.with(Kind::Underflow).with(Kind::StuckLoop);
    pub const DEFAULT_CHECKS: Kinds = Kinds::FAILURES;

    /// `checks` as a user names them, where `all` is all that one run can show.
    pub fn faults_in(checks: Kinds) -> Kinds {
        if checks == Kinds::ALL { Self::FAULTS } else { checks }
    }

    /// The program that has what these options ask for: checks of loops, fused sums, and steps to count. With
    /// `fp_contract` on, every sum is fused that `inputs` does not name.
    pub fn prepare(&mut self, program: &Program) -> Program {
        let is_choice = |name: &str| name.starts_with(Input::FUSED);
        let fuses_all = self.machine.fp_contract == Some(true);
        let fp_contract = Some(fuses_all || self.inputs.iter().any(|(name, _)| is_choice(name)));
        let program = Machine { fp_contract, ..self.machine }.prepare(program, self.checks, StuckTest::Halts);
        for name in names::inputs(&program).filter(|name| fuses_all && is_choice(name)) {
            if self.inputs.iter().all(|(given, _)| given != name) {
                self.inputs.push((name.into(), "1".into()));
            }
        }
        if self.most_steps > Some(1) { program.with_loop_steps() } else { program.into_owned() }
    }
}

impl Default for RunOptions {
    fn default() -> Self {
        let (checks, machine) = (Self::DEFAULT_CHECKS, Machine::default());
        Self {
            inputs: Vec::new(),
            periods: BTreeMap::new(),
            observe: Vec::new(),
            checks,
            machine,
            steps: None,
            most_steps: None,
            max_rows: 100,
            deadline: None,
        }
    }
}

/// What one run did. Its size does not grow with the run's length.
#[derive(Clone, Debug)]
pub struct Trace<'p> {
    pub program: &'p Program,
    pub inputs: Vec<Read>,
    /// The start of the run.
    pub lines: Vec<Line<'p>>,
    /// How many assignments came after `lines`.
    pub omitted: u64,
    /// One for each assignment in the source, in the order that they first ran.
    pub summaries: Vec<Summary<'p>>,
    /// After the last call of the entry.
    pub outputs: Vec<Measured<'p>>,
    pub faults: Vec<Fault>,
    /// The first at each place, with the number of times.
    pub partings: Vec<(Parting, u64)>,
    pub stop: Stop,
    pub stopped_at: Site,
    /// Why and where the ideal run ended, if the machine's went on.
    pub ideal_stop: Option<(Stop, Site)>,
}

#[derive(Clone, Debug)]
pub enum Line<'p> {
    Value(Box<Measured<'p>>),
    Parting(Parting),
    Fault(Fault),
}

#[derive(Clone, Debug)]
pub struct Summary<'p> {
    pub count: u64,
    /// The first time that its error was largest: in ulps for a float.
    pub worst: Measured<'p>,
}

#[derive(Clone, Debug)]
pub struct Measured<'p> {
    /// An ideal value whose enclosure has grown too wide to print is undecided.
    pub row: Row<'p>,
    pub error: Option<Deviation>,
}

/// How far the machine's value is from the ideal one.
#[derive(Clone, Debug)]
pub struct Deviation {
    pub absolute: Real,
    pub relative: Real,
    /// In units of the last place of the ideal value. An integer has none.
    pub ulps: Option<Real>,
}

/// Bad inputs are an error, as are inputs that the program's ranges and assumptions exclude.
pub fn run<'p>(program: &'p Program, options: &RunOptions) -> Result<Trace<'p>, Error> {
    names::check("value", &options.observe, names::observed(program).map(|it| it.name))?;
    let mut given = Given::new(program, &options.inputs)?.repeating(&options.periods)?;
    let settings = Settings {
        checks: options.checks,
        environment: options.machine.environment().ok_or(Error::new("one run needs one rounding mode, not `any`"))?,
        keep_inputs: false,
        max_instructions: u64::MAX,
        max_steps: options.most_steps.or(options.steps.map(|_| u64::MAX)).unwrap_or(given.longest().max(1)),
        deadline: options.deadline,
        ..Settings::default()
    };
    let (mut recorder, mut again) = (Recorder::default(), given.clone());
    let whole = (options.most_steps > Some(MOST_COMPARED_STEPS)).then(|| given.clone());
    let compared =
        Settings { max_steps: whole.as_ref().map_or(settings.max_steps, |_| MOST_COMPARED_STEPS), ..settings };
    let (mut run, mut ideal_stop) =
        interpreter::compare_each(program, &compared, [&mut given, &mut again], &mut |record| {
            recorder.add(record, options)
        });
    if let Some(afresh) = whole.filter(|_| run.stop == Stop::Limit(Limit::Steps)) {
        (given, recorder.outputs) = (afresh, Vec::new());
        ideal_stop = ideal_stop.or(Some((run.stop, run.stopped_at)));
        run = interpreter::run(program, &settings, &mut given, None);
    }
    given.error.map_or(Ok(()), Err)?;
    let stop = match run.stop {
        Stop::Excluded(reason) => {
            let guessed = given.reads.iter().rev().find(|read| !read.given);
            let hint =
                guessed.map(|read| format!(" (`{}` is {}, as --input did not give it)", read.name, read.values[0]));
            let message = format!("these inputs are ruled out: {reason}{}", hint.unwrap_or_default());
            return Err(Error::at(run.stopped_at.span, &program.sources, message));
        }
        Stop::Limit(Limit::Steps) => Stop::Finished,
        stop => stop,
    };
    let Recorder { lines, rows, summaries, outputs, partings, .. } = recorder;
    let (omitted, faults, stopped_at) = (rows.saturating_sub(options.max_rows as u64), run.faults, run.stopped_at);
    Ok(Trace {
        program,
        inputs: given.reads,
        lines,
        omitted,
        summaries,
        outputs,
        faults,
        partings,
        stop,
        stopped_at,
        ideal_stop,
    })
}

impl Trace<'_> {
    /// For this run alone.
    pub fn verdict(&self) -> Verdict {
        match self.stop {
            _ if !self.faults.is_empty() => Verdict::Unsafe,
            Stop::Finished => Verdict::Safe,
            _ => Verdict::Unknown,
        }
    }
}

#[derive(Default)]
struct Recorder<'p> {
    lines: Vec<Line<'p>>,
    rows: u64,
    summaries: Vec<Summary<'p>>,
    summary_at: HashMap<(Span, &'p str), usize>,
    outputs: Vec<Measured<'p>>,
    partings: Vec<(Parting, u64)>,
    parting_at: HashMap<Span, usize>,
}

impl<'p> Recorder<'p> {
    fn add(&mut self, record: Record<'p>, options: &RunOptions) {
        let shown =
            |name| options.observe.is_empty() || options.observe.iter().any(|pattern| names::matches(pattern, name));
        let line = match record {
            Record::Row(row) if !shown(row.name) => return,
            Record::Row(row) if row.role == Role::Output => {
                if self.outputs.first().is_some_and(|earlier| earlier.row.step != row.step) {
                    self.outputs.clear();
                }
                return self.outputs.push(Measured::new(row));
            }
            Record::Row(row) => Line::Value(Box::new(self.summarise(Measured::new(row)))),
            Record::Parting(parting) if self.count(&parting) > options.max_rows as u64 => return,
            Record::Parting(parting) => Line::Parting(parting),
            Record::Fault(fault) => Line::Fault(fault),
        };
        if self.rows <= options.max_rows as u64 {
            self.lines.push(line);
        }
    }

    fn summarise(&mut self, measured: Measured<'p>) -> Measured<'p> {
        self.rows += 1;
        let index = *self.summary_at.entry((measured.row.site.span, measured.row.name)).or_insert_with(|| {
            self.summaries.push(Summary { count: 0, worst: measured.clone() });
            self.summaries.len() - 1
        });
        let summary = &mut self.summaries[index];
        summary.count += 1;
        if measured.size() > summary.worst.size() {
            summary.worst = measured.clone();
        }
        measured
    }

    /// Gives the number of times so far that the runs have parted at this place.
    fn count(&mut self, parting: &Parting) -> u64 {
        let index = *self.parting_at.entry(parting.site.span).or_insert_with(|| {
            self.partings.push((parting.clone(), 0));
            self.partings.len() - 1
        });
        self.partings[index].1 += 1;
        self.partings[index].1
    }
}

impl<'p> Measured<'p> {
    fn new(mut row: Row<'p>) -> Self {
        let machine = row.machine.real();
        row.ideal = row.ideal.map(|ideal| if is_narrow(&ideal, &machine) { snapped(ideal) } else { Real::UNDECIDED });
        let error = row
            .ideal
            .as_ref()
            .filter(|ideal| !ideal.is_undecided())
            .map(|ideal| Deviation::new(row.machine, &machine, ideal));
        Self { row, error }
    }

    fn size(&self) -> Option<f64> {
        self.error.as_ref().map(|error| error.ulps.as_ref().unwrap_or(&error.absolute).to_f64())
    }
}

impl Deviation {
    fn new(value: Value, machine: &Real, ideal: &Real) -> Self {
        let uniform =
            |error: Real| Self { absolute: error.clone(), relative: error.clone(), ulps: value.float().map(|_| error) };
        match machine.compare(ideal) {
            // An enclosure this narrow that holds the machine's value leaves no error to print.
            Comparison::Equal | Comparison::Undecided => return uniform(Real::ZERO),
            _ if machine.is_nan() && ideal.is_nan() => return uniform(Real::ZERO),
            _ if !(machine.is_finite() && ideal.is_finite()) => return uniform(Real::infinity(false)),
            _ => {}
        }
        let absolute = machine.sub(ideal).abs();
        let ulp = value.float().map(|value| last_place(ideal, value.format()));
        Self { relative: absolute.div(&ideal.abs()), ulps: ulp.map(|ulp| absolute.div(&ulp)), absolute }
    }
}

/// Whether the ideal value is known more closely than any format could hold it or the machine's value.
fn is_narrow(ideal: &Real, machine: &Real) -> bool {
    if ideal.is_exact() || !ideal.is_finite() {
        return true;
    }
    let width = ideal.sub(ideal).interval().hi;
    width <= 2f64.powi(-128) * ideal.to_f64().abs().max(machine.to_f64().abs().min(f64::MAX))
}

/// A narrow enclosure of zero prints as zero.
fn snapped(ideal: Real) -> Real {
    if ideal.is_finite() && ideal.sign() == Comparison::Undecided { Real::ZERO } else { ideal }
}

/// Past the format's largest value the places go on growing, as they do for `bound`.
fn last_place(ideal: &Real, format: Format) -> Real {
    let nearer = ideal.to_float(format, Rounding::TowardZero);
    if nearer.abs() != Float::largest(format, false) {
        return nearer.ulp().into();
    }
    let fewer_bits = (Format::Quad.precision() - format.precision()) as i32;
    Real::from(ideal.to_float(Format::Quad, Rounding::TowardZero).ulp()).mul(&rational::pow2(fewer_bits).into())
}
