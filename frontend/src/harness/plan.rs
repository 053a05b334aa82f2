//! Decides what the inputs are, what each may be, and whether it is set once or before each call.

use fprec_model::program::{GlobalId, Input, Operand};
use fprec_model::{Span, Type};
use rucc_sema::Definition;

use super::bounds::{HIDDEN, Preconditions};
use super::footprint::{Footprints, Most};
use super::lengths::Varying;
use super::ranges::{Options, all_values, intersect, narrow};
use super::state::Writers;
use crate::ctype::{CType, Declaration, Key};
use crate::linker::Linker;
use crate::lower::any_value;
use crate::parts::{Part, has_volatile, scalar_count};
use crate::{Error, Result, Steps};

const MOST_OUTPUTS: u64 = 4096;

pub struct Plan<'a> {
    pub once: Vec<Setting<'a>>,
    pub init: Option<Call<'a>>,
    pub entry: Call<'a>,
    pub outputs: Vec<Output<'a>>,
    /// Globals that are written, but too large to be outputs.
    pub unobserved: Vec<String>,
    pub varying: Vec<Varying>,
    pub steps: Steps,
}

pub struct Call<'a> {
    pub preconditions: Preconditions<'a>,
    /// With what is set in the objects behind each.
    pub arguments: Vec<(Source, Vec<Setting<'a>>)>,
    pub globals: Vec<Setting<'a>>,
}

pub struct Setting<'a> {
    pub object: GlobalId,
    pub part: Part<'a>,
    pub source: Source,
    pub span: Span,
}

pub struct Output<'a> {
    pub object: GlobalId,
    pub part: Part<'a>,
    /// Where the pointer to the object is, if the init function may point it at another. That one is then the output.
    pub pointer: Option<(GlobalId, u64)>,
}

pub enum Source {
    Input(Input),
    Address(Operand),
    Number(Type, i128),
    /// This address if the input is not 0. Otherwise the pointer stays as it is.
    Moved(Input, Operand),
}

/// When the parts of an object are set.
#[derive(Clone, Copy, PartialEq)]
pub enum Life {
    /// Before each call.
    Fresh,
    /// Before the first call.
    Lasting,
    /// Before the init function; and before each call, where `--range` names it.
    Shared,
    /// Only where it is ranged: before each call, or only the first.
    Initialised { is_fresh: bool },
}

/// What is being planned for one parameter or global.
#[derive(Clone, Copy)]
pub struct Root<'p, 'a> {
    pub preconditions: &'p Preconditions<'a>,
    pub life: Life,
    pub span: Span,
    /// Whether what is written behind its pointers is an output.
    pub has_outputs: bool,
}

pub struct Planner<'a, 'l> {
    pub linker: &'l mut Linker<'a>,
    pub options: Options,
    pub footprints: Footprints,
    pub is_repeated: bool,
    /// Whether what the entry writes through its parameters lasts: it is repeated, and has no init function.
    pub keeps_writes: bool,
    pub once: Vec<Setting<'a>>,
    pub each_call: Vec<Setting<'a>>,
    pub outputs: Vec<Output<'a>>,
    /// The entry's integer parameters, with the most that each is taken to be.
    pub counts: Vec<Option<Most>>,
    /// Bits for those that must be held to it, since a length depends on it.
    pub capped: u64,
    pub scalars: u64,
    /// The types of the objects that lead to the one being planned.
    pub ancestors: Vec<CType<'a>>,
    pub names: Vec<String>,
    /// A second function that is called as the entry is.
    pub rival: Option<Declaration<'a>>,
    pub init: Option<Declaration<'a>>,
    /// The global being planned, and the functions that may write it.
    pub global: Option<(Declaration<'a>, Vec<Key>)>,
    pub varying: Vec<Varying>,
    pub unobserved: Vec<String>,
}

impl<'a> Plan<'a> {
    pub fn new(
        linker: &mut Linker<'a>,
        options: Options,
        entry: Preconditions<'a>,
        init: Option<Preconditions<'a>>,
        rival: Option<Declaration<'a>>,
        steps: Option<Steps>,
    ) -> Result<Self> {
        let (once, each_call, outputs, counts, ancestors, names, footprints) = Default::default();
        let is_repeated = steps.is_some_and(|steps| steps != Steps::Count(1));
        let mut planner = Planner {
            linker,
            options,
            footprints,
            is_repeated,
            keeps_writes: is_repeated && init.is_none(),
            once,
            each_call,
            outputs,
            counts,
            capped: 0,
            scalars: 0,
            ancestors,
            names,
            rival,
            init: init.as_ref().map(|init| init.function),
            global: None,
            varying: Vec::new(),
            unobserved: Vec::new(),
        };
        planner.range_inner_inputs(&entry)?;
        let follows_state =
            planner.globals(&entry, init.is_some() || entry.function.name() == "main", steps.is_none())?;
        let globals = std::mem::take(&mut planner.each_call);
        let (arguments, init_arguments) = planner.parameters(&entry, init.as_ref())?;
        planner.note_missing_outputs(entry.function);
        planner.options.check_used(&planner.names.iter().map(String::as_str).collect::<Vec<_>>())?;
        Ok(Self {
            once: planner.once,
            init: init.map(|preconditions| Call { preconditions, arguments: init_arguments, globals: Vec::new() }),
            entry: Call { preconditions: entry, arguments, globals },
            outputs: planner.outputs,
            unobserved: planner.unobserved,
            varying: planner.varying,
            steps: steps.unwrap_or(if follows_state { Steps::Forever } else { Steps::Count(1) }),
        })
    }
}

pub type Arguments<'a> = Vec<(Source, Vec<Setting<'a>>)>;

impl<'a> Planner<'a, '_> {
    fn note_missing_outputs(&mut self, entry: Declaration) {
        if entry.name() != "main" && self.linker.uses_heap() {
            self.linker.assume("what is left in allocated memory may be missing from the outputs");
        }
        if let Some(init) = self.init
            && self.linker.codebase.escapes().writes_indirectly(entry.key())
        {
            let name = init.name();
            self.linker.assume(format!(
                "what is written through a pointer that `{name}` sets may be missing from the outputs"
            ));
        }
    }

    /// Ranges also apply to what the code itself reads: nondeterministic values, devices and volatile globals.
    fn range_inner_inputs(&mut self, entry: &Preconditions<'a>) -> Result<()> {
        let is_global = |root: &str| self.linker.variables.iter().any(|(variable, _)| variable.name() == root);
        let is_volatile = |root: &str| is_global(root) && entry.function.parameters().all(|it| it.name() != root);
        // A range on a parameter is not about a global or a function that has the same name.
        let is_hidden = |root: &str| {
            entry.function.parameters().any(|it| it.name() == root && !it.ty().pointee().is_some_and(has_volatile))
                && (self.linker.unknown.contains(root) || is_global(root))
        };
        let mut ranged = Vec::new();
        for (function, body) in self.linker.functions.iter() {
            for (id, input) in body.iter().flat_map(|body| body.inputs.iter()) {
                let root = input.name.split(['.', '[', '-']).next().unwrap_or_default();
                let limits = (!entry.bounds(&input.name).is_empty() && is_volatile(root)).then_some(entry);
                let prefix = if is_hidden(root) { HIDDEN } else { "" };
                let named = Input { name: format!("{prefix}{}", input.name), ..input.clone() };
                let found = self.restricted(&named, limits, false, true)?;
                ranged.extend(found.map(|found| (function, id, Input { range: found.range, ..input.clone() })));
                self.names
                    .extend((!self.names.contains(&input.name) && self.names.len() < 6).then(|| input.name.clone()));
            }
        }
        for (function, id, input) in ranged {
            self.linker.functions[function].iter_mut().for_each(|body| body.inputs[id] = input.clone());
        }
        Ok(())
    }

    /// An input within its `--range`, or else within the source's bounds. `None` if it has neither.
    pub fn restricted(
        &self,
        input: &Input,
        preconditions: Option<&Preconditions<'a>>,
        finite: bool,
        absorbs: bool,
    ) -> Result<Option<Input>> {
        let (Input { name, ty, .. }, facts) =
            (input, preconditions.map(|known| known.bounds(&input.name)).unwrap_or_default());
        let range = if let Some(given) = self.options.range(name, *ty)? {
            // A bound under a quantifier still holds of the elements that no option names.
            facts.iter().for_each(|fact| fact.absorb());
            intersect(given, input.range.unwrap_or(given))
                .ok_or_else(|| Error::new(format!("`--range` leaves `{name}` no value that it can take")))?
        } else if facts.is_empty() {
            return Ok(None);
        } else {
            facts.iter().try_fold(input.range.unwrap_or(all_values(*ty, finite)), |interval, fact| {
                if absorbs {
                    fact.absorb();
                }
                let narrowed = fact.limits.iter().try_fold(interval, |interval, limit| narrow(interval, *ty, limit));
                narrowed.ok_or_else(|| {
                    self.linker.error(fact.span(), format!("no value of `{name}` meets the preconditions"))
                })
            })?
        };
        Ok(Some(Input { range: Some(range), ..input.clone() }))
    }

    /// The input for a number, and whether it is set before each call.
    pub fn number(&mut self, part: &Part<'a>, ty: Type, root: Root<'_, 'a>) -> Result<Option<(Input, bool)>> {
        let any = any_value(part, ty);
        let is_given = self.options.range(&part.name, ty)?.is_some();
        let preconditions = Some(root.preconditions).filter(|_| root.life != Life::Shared || is_given);
        let is_fresh = matches!(root.life, Life::Fresh | Life::Initialised { is_fresh: true })
            || root.life == Life::Shared && is_given;
        let input = match self.restricted(&any, preconditions, true, is_fresh || !self.is_repeated)? {
            Some(input) => input,
            None if matches!(root.life, Life::Initialised { .. }) => return Ok(None),
            None if matches!(ty, Type::Float(_)) => {
                self.linker.assume("a floating-point input without a range is any finite number");
                Input { range: Some(all_values(ty, true)), ..any }
            }
            None => any,
        };
        if !is_given && root.preconditions.bounds(&part.name).iter().any(|fact| fact.is_pattern()) {
            self.linker.assume("a bound on the first elements of an array, under `\\forall`, holds of the rest too");
        }
        self.names.push(input.name.clone());
        Ok(Some((input, is_fresh)))
    }

    /// Plans the globals, and says whether the entry keeps state that nothing else can write.
    fn globals(&mut self, entry: &Preconditions<'a>, are_initialised: bool, may_follow: bool) -> Result<bool> {
        let mut variables = self.linker.variables.clone();
        variables.retain(|&(variable, id)| {
            !self.linker.globals[id].read_only && !variable.unit.bundled && !crate::read::is_standard_object(variable)
        });
        variables.retain(|(variable, _)| !(variable.ty().is_volatile() && self.linker.fresh_volatiles));
        if variables.is_empty() {
            return Ok(false);
        }
        let entries: Vec<_> = [entry.function].into_iter().chain(self.rival).map(Declaration::key).collect();
        let writers = Writers::new(self.linker.codebase, &entries);
        let variables: Vec<_> =
            variables.into_iter().map(|(variable, id)| (variable, id, writers.of(variable))).collect();
        let follows_state = may_follow
            && !are_initialised
            && variables.iter().any(|(_, _, written)| written.by_entry && !written.by_others);
        let (is_stepped, [mut inputs, mut followed, mut held]) = (self.is_repeated, <[Vec<String>; 3]>::default());
        self.is_repeated |= follows_state;
        for (variable, id, written) in variables {
            let life = match (variable.node().state, are_initialised, written.by_others) {
                (Definition::Declared, true, _) if self.linker.codebase.writers.contains_key(&variable.key()) => {
                    Life::Shared
                }
                (Definition::Declared, true, _) => Life::Fresh,
                (_, true, _) => Life::Initialised { is_fresh: true },
                (_, _, false) => Life::Initialised { is_fresh: !written.by_entry },
                _ if written.by_entry && is_stepped => Life::Lasting,
                _ => Life::Fresh,
            };
            let name =
                if variable.name().is_empty() { self.linker.whole(variable).name } else { entry.name_of(variable) };
            let shown = name.strip_suffix("->").map_or_else(|| name.clone(), |pointer| format!("*{pointer}"));
            match life {
                Life::Initialised { is_fresh: false } => followed.push(shown),
                Life::Initialised { .. } => held.extend((written.is_held && !are_initialised).then_some(shown)),
                _ => inputs.push(shown),
            }

            let is_observed = written.by_entry && scalar_count(variable.ty()) <= MOST_OUTPUTS;
            if written.by_entry && !is_observed {
                self.linker.assume(format!("`{}` is too large to count as an output", variable.name()));
                self.unobserved.extend(variable.is_external().then(|| variable.name().into()));
            }
            let is_ranged = self.options.has_ranges() && self.options.mentions(&name) || entry.mentions(&name);
            if is_observed || is_ranged || !matches!(life, Life::Initialised { .. }) {
                let (lost, has_outputs) =
                    ([self.footprints.lost()], is_observed || written.is_written_through || self.rival.is_some());
                self.global = Some((variable, written.functions));
                let root = Root { preconditions: entry, life, span: variable.span(), has_outputs };
                self.fill(id, vec![Part::whole(name, variable.ty())], &lost, root, is_observed)?;
            }
        }
        (self.is_repeated, self.global) = (is_stepped, None);
        if !held.is_empty() {
            self.linker.assume(format!("nothing writes these through the pointers to them: {}", held.join(", ")));
        }
        if !inputs.is_empty() {
            self.linker.assume(format!(
                "other code could have written these globals, so they are inputs: {}",
                inputs.join(", ")
            ));
        }
        if !followed.is_empty() {
            let name = entry.function.name();
            self.linker.assume(format!(
                "only `{name}` writes these, which start at their initial values: {}",
                followed.join(", ")
            ));
        }
        Ok(follows_state)
    }
}
