//! A tape's steps in the words of the source.

use std::collections::{BTreeMap, BTreeSet};

use fprec_invariants::roundoff::{Operation, Slot, Step, Tape};
use fprec_model::graph::Form;
use fprec_model::system::{System, spelling};
use fprec_model::{Op, Span, Table, Type};
use fprec_numerics::{Real, Rounding};

use super::{Blame, BoundOptions};

/// Sums what the steps add to an error by their place in the source. A literal is placed at its first use.
pub(super) fn blame<'t>(system: &System, parts: impl IntoIterator<Item = (&'t Tape, Vec<(Slot, f64)>)>) -> Vec<Blame> {
    let mut sums = BTreeMap::<_, f64>::new();
    for (tape, terms) in parts {
        let mut spans: Table<Slot, _> = tape.steps.ids().map(|slot| origin(system, tape, slot)).collect();
        for (slot, step) in tape.steps.iter().rev() {
            for &operand in step.operands() {
                if origin(system, tape, operand).is_none() && !matches!(tape[operand].operation, Operation::Input(_)) {
                    spans[operand] = spans[slot].or(spans[operand]);
                }
            }
        }
        terms
            .into_iter()
            .for_each(|(slot, size)| *sums.entry((spans[slot], subject(system, tape, slot))).or_default() += size);
    }
    let total: f64 = sums.values().sum();
    let shares = sums.into_iter().filter(|_| total > 0.0 && total.is_finite());
    let mut blame: Vec<_> =
        shares.map(|((span, subject), size)| Blame { span, subject, share: size / total }).collect();
    blame.sort_by(|a, b| b.share.total_cmp(&a.share));
    blame
}

/// Why a step that may not be finite, though its operands are, leaves no bound.
pub(super) fn obstacle(system: &System, tape: &Tape, slot: Slot) -> (Option<Span>, String) {
    (origin(system, tape, slot), format!("{} may be infinite or NaN", subject(system, tape, slot)))
}

/// `None` for a constant and an input, which belong to no one place.
fn origin(system: &System, tape: &Tape, slot: Slot) -> Option<Span> {
    system.origins.get(tape[slot].node).copied().flatten().filter(|_| !tape[slot].operands().is_empty())
}

fn subject(system: &System, tape: &Tape, slot: Slot) -> String {
    let step = &tape[slot];
    let op = match step.operation {
        Operation::Constant(index) => {
            let literal = &tape.constants[index as usize].literal;
            let text =
                literal.ideal.as_ref().map_or_else(|| literal.value.to_string(), |it| Real::from(it).decimal(20));
            return format!("the literal {text}");
        }
        Operation::Input(read) => return format!("the input `{}`", system.graph.reads[read].name),
        Operation::Lookup { .. } => return "a table's entry".into(),
        Operation::Given => {
            let Form::Variable(variable) = system.graph[step.node].form else { return "a fault".into() };
            return format!("the earlier `{}`", system.variables[variable].name);
        }
        Operation::Flush => return "flushing to zero".into(),
        Operation::Extremum(_) | Operation::Followed => Op::Select,
        Operation::Fusable(_) => Op::Mul,
        Operation::Apply(op, _) => op,
    };
    match op {
        Op::Select => "a branch that rounding can flip".into(),
        Op::Round(_) => "rounding to an integer".into(),
        Op::Convert => format!("the conversion to {}", step.ty),
        Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Sqrt | Op::Fma | Op::Math(_) => {
            format!("`{}`", spelling(op, step.ty))
        }
        _ => format!("`{}`", format!("{op:?}").to_lowercase()),
    }
}

/// What the bounds take for granted, beyond the program's own assumptions.
pub(crate) fn assumptions(tape: &Tape, options: &BoundOptions) -> Vec<String> {
    let functions = tape.steps.values().filter_map(|step| match (step.operation, step.ty) {
        (Operation::Apply(Op::Math(function), mode), Type::Float(format)) if function.is_approximate() => {
            Some((function, format, mode.is_nearest()))
        }
        _ => None,
    });
    let library = BTreeSet::from_iter(functions).into_iter().map(|(function, format, is_nearest)| {
        let mode = if is_nearest { Rounding::NearestEven } else { Rounding::Up };
        let ulps = function.allowed_ulps(format, mode, tape.arithmetic.libm_ulps);
        let when = if is_nearest { "" } else { " in a directed rounding mode" };
        format!("{} is within {ulps} ulp{when}", spelling(Op::Math(function), Type::Float(format)))
    });
    let noise = options
        .input_errors
        .iter()
        .map(|(name, error)| format!("`{name}` is within {error:e} of its true value, and both are in its range"));
    let is_fusable = tape.steps.values().any(|step| matches!(step.operation, Operation::Fusable(_)));
    let is_float_test =
        |step: &Step| step.ty == Type::Bool && step.operands().iter().any(|&it| matches!(tape[it].ty, Type::Float(_)));
    let may_skip = !options.observe.is_empty() && tape.steps.values().any(is_float_test);
    let others = [
        (options.round_inputs, "each float input is a real number between two floats of its range, rounded to nearest"),
        (may_skip, "a jump in an observed variable matters only if the variable is in use where the branches join"),
        (
            !options.observe.is_empty(),
            "a value is observed only where the source names it, and not inside a write through a pointer",
        ),
        (is_fusable, "a*b+c may or may not be fused, but two identical sums are computed alike"),
        (tape.flush_to_zero, "subnormal operands and results may become zero"),
    ];
    library.chain(noise).chain(others.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text.into())).collect()
}
