//! Names of inputs and values, as options give them.

use std::collections::BTreeSet;

use fprec_model::Type;
use fprec_model::program::{Instruction, Role};

use crate::{Error, Program, Span};

/// How many names an error message offers.
const MAX_LISTED: usize = 12;

/// A value that the source assigns or returns, or an output.
pub(crate) struct Observed<'p> {
    pub name: &'p str,
    pub role: Role,
    pub ty: Type,
    pub span: Span,
}

pub(crate) fn observed(program: &Program) -> impl Iterator<Item = Observed<'_>> + Clone {
    program.functions.values().flat_map(|function| {
        function.blocks.values().flat_map(|block| &block.statements).filter_map(|statement| {
            let Instruction::Observe { role, name, value } = statement.instruction else { return None };
            Some(Observed { name: &function.labels[name], role, ty: function.type_of(value), span: statement.span })
        })
    })
}

/// Whether a name is `pattern`, in which `[*]` is any index, and `.*` or `->*` at the end is any member.
pub(crate) fn matches(pattern: &str, name: &str) -> bool {
    if let Some((before, after)) = pattern.split_once("[*]") {
        let index = name.strip_prefix(before).and_then(|rest| rest.strip_prefix('['));
        return index.and_then(|rest| rest.split_once(']')).is_some_and(|(_, rest)| matches(after, rest));
    }
    match pattern.strip_suffix('*').filter(|owner| owner.ends_with(['.', '>'])) {
        Some(owner) => name.starts_with(owner),
        None => pattern == name,
    }
}

pub(crate) fn inputs(program: &Program) -> impl Iterator<Item = &str> + Clone {
    program.functions.values().flat_map(|function| function.inputs.values()).map(|input| input.name.as_str())
}

/// Fails unless each pattern matches one of the names, which are those of some `thing`.
pub(crate) fn check<'p, 'n>(
    thing: &str,
    patterns: impl IntoIterator<Item = &'p String>,
    names: impl Iterator<Item = &'n str> + Clone,
) -> Result<(), Error> {
    match patterns.into_iter().find(|pattern| !names.clone().any(|name| matches(pattern, name))) {
        Some(pattern) => Err(Error::new(format!("no {thing} is named `{pattern}`; {}", choices(names)))),
        None => Ok(()),
    }
}

/// The names that could have been meant, for an error message.
fn choices<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names = BTreeSet::from_iter(names);
    let listed = names.iter().take(MAX_LISTED).map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    match names.len() {
        0 => "there are none".into(),
        1..=MAX_LISTED => format!("the choices are {listed}"),
        count => format!("the choices are {listed} and {} more", count - MAX_LISTED),
    }
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn wildcards_stand_for_indices_and_members() {
        for (pattern, name) in [("a[*]", "a[12]"), ("m[*][1]", "m[0][1]"), ("s->*", "s->k[2]"), ("v[*].*", "v[1].x")] {
            assert!(matches(pattern, name), "{pattern} {name}");
        }
        for (pattern, name) in [("a[*]", "ab[1]"), ("m[*][1]", "m[1][0]"), ("*", "x"), ("*p", "p"), ("q.*", "q")] {
            assert!(!matches(pattern, name), "{pattern} {name}");
        }
    }
}
