//! What `bound` finds, and how the findings of several rounding modes combine.

use fprec_invariants::roundoff::Range;
use fprec_model::{Span, Type, Witness};
use fprec_numerics::Interval;

use super::prove::Proof;
use crate::{Report, Rounding, Verdict};

#[derive(Clone, Debug)]
pub struct BoundReport {
    pub function: String,
    pub outputs: Vec<Output>,
    /// For the loops that were bounded for any number of steps.
    pub invariants: Vec<LoopInvariant>,
    /// What the brackets refer to.
    pub attempts: Vec<Attempt>,
    /// The gaps, the assumptions and the statistics. It has no findings.
    pub report: Report,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: String,
    pub ty: Type,
    /// On the machine.
    pub range: Range,
    /// The part of it that the runs which were tried have spanned.
    pub reached: Interval,
    pub absolute: Bracket,
    pub relative: Bracket,
    /// In units of the last place of the ideal value; for an integer, in units of 1.
    pub ulps: Bracket,
    /// Largest first, where the bound on the absolute error is set.
    pub blame: Vec<Blame>,
    /// Why there is no finite bound, and the place that it concerns.
    pub obstacle: Option<(Option<Span>, String)>,
    /// The ideal value starts again from the machine's somewhere, as the code uses a float's bits.
    pub restarted: bool,
    pub profiles: Vec<Profile>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Bracket {
    /// Reached by a run, and rounded down.
    pub lower: f64,
    /// Proved.
    pub upper: f64,
    /// That run, as an index into [`BoundReport::attempts`].
    pub attempt: Option<usize>,
}

/// What holds on the machine each time that a loop starts again, or before each call of the entry.
#[derive(Clone, Debug)]
pub struct LoopInvariant {
    pub span: Span,
    pub bounds: Vec<(String, Interval)>,
}

/// The inputs of one run.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub witness: Witness,
    /// The true values, where inputs have errors.
    pub ideal: Option<Witness>,
    pub rounding: Rounding,
}

#[derive(Clone, Debug)]
pub struct Blame {
    /// An input has none.
    pub span: Option<Span>,
    /// An operator, a function, a literal or an input.
    pub subject: String,
    pub share: f64,
}

/// The absolute error against one input.
#[derive(Clone, Debug)]
pub struct Profile {
    pub input: String,
    /// Stretches of the input's range, with the bound proved for each.
    pub bands: Vec<(Interval, f64)>,
    /// Values of the input, with the errors estimated there for random values of the others.
    pub samples: Vec<(f64, f64)>,
}

impl BoundReport {
    /// `Unsafe` if an input shows that an output has no finite bound.
    pub fn verdict(&self) -> Verdict {
        let is_bounded = |output: &Output| output.absolute.upper.is_finite();
        if self.outputs.iter().any(|output| output.absolute.lower.is_infinite()) {
            Verdict::Unsafe
        } else if self.report.gaps.is_empty() && self.outputs.iter().all(is_bounded) {
            Verdict::Safe
        } else {
            Verdict::Unknown
        }
    }
}

impl Output {
    /// Of which no run is known yet.
    pub(super) fn new(name: &str, ty: Type) -> Self {
        let [absolute, relative, ulps] = [Bracket::default(); 3];
        let (name, range, reached) = (name.into(), Range::NONE, Interval::EMPTY);
        let (blame, obstacle, restarted, profiles) = Default::default();
        Self { name, ty, range, reached, absolute, relative, ulps, blame, obstacle, restarted, profiles }
    }

    /// Makes the upper bounds cover the runs of this proof too.
    pub(super) fn cover(&mut self, Proof { figures, blame, obstacle, restarted, profiles, .. }: Proof) {
        if figures.absolute >= self.absolute.upper {
            (self.blame, self.obstacle) = (blame, obstacle);
        }
        Profile::merge(&mut self.profiles, profiles);
        self.range = self.range.join(figures.range);
        self.restarted |= restarted;
        for (bracket, upper) in self.brackets().into_iter().zip([figures.absolute, figures.relative, figures.ulps]) {
            bracket.upper = bracket.upper.max(upper);
        }
    }

    pub(super) fn brackets(&mut self) -> [&mut Bracket; 3] {
        [&mut self.absolute, &mut self.relative, &mut self.ulps]
    }

    /// Takes back the upper bounds.
    pub(super) fn withdraw(&mut self, span: Option<Span>, reason: &str) {
        self.brackets().into_iter().for_each(|bracket| bracket.upper = f64::INFINITY);
        self.profiles.iter_mut().for_each(|profile| profile.bands.clear());
        self.obstacle = Some((span, reason.into()));
        self.blame.clear();
        if !self.restarted || span.is_some() {
            self.range = Range { nan: matches!(self.ty, Type::Float(_)), ..Range::ANY };
        }
    }
}

impl Profile {
    /// Makes `known` cover another rounding mode too.
    fn merge(known: &mut Vec<Self>, others: Vec<Self>) {
        for other in others {
            let Some(profile) = known.iter_mut().find(|profile| profile.input == other.input) else {
                known.push(other);
                continue;
            };
            profile.bands.iter_mut().zip(other.bands).for_each(|(band, (_, bound))| band.1 = band.1.max(bound));
        }
    }
}

impl LoopInvariant {
    /// Keeps what holds in another rounding mode too.
    pub(super) fn merge(known: &mut Vec<Self>, others: Vec<Self>, is_first: bool) {
        if is_first {
            *known = others;
            return;
        }
        for invariant in known.iter_mut() {
            let here = || others.iter().filter(|it| it.span == invariant.span).flat_map(|it| &it.bounds);
            invariant.bounds.retain_mut(|(name, range)| {
                here().filter(|it| it.0 == *name).map(|it| *range = range.join(it.1)).count() > 0
            });
        }
        known.retain(|invariant| !invariant.bounds.is_empty());
    }
}
