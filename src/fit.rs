//! With several entries, a range, a length or an assumption holds for each entry that has what it names.

use fprec_frontend::Codebase;

use crate::{Entry, Error};

type Field = fn(&mut Entry) -> &mut Vec<String>;

/// Lengths come first, since they decide which elements there are to name.
const FIELDS: [Field; 3] = [|it| &mut it.lengths, |it| &mut it.ranges, |it| &mut it.assumptions];

/// Gives each entry the settings of `common` that it can take. Leaving out the others only widens its inputs.
/// If `must_apply`, a setting that no entry takes is an error.
pub fn keep_what_applies(
    codebase: &Codebase,
    common: &Entry,
    mut entries: Vec<&mut Entry>,
    must_apply: bool,
) -> Result<(), Error> {
    let mut common = common.clone();
    // Each is tried on an entry that has only its own settings and those that it has taken so far.
    let mut trials: Vec<Entry> = entries.iter().map(|entry| Entry::clone(entry)).collect();
    for trial in &mut trials {
        FIELDS.into_iter().for_each(|field| field(trial).retain(|own| !field(&mut common).contains(own)));
    }
    for field in FIELDS {
        let shared = field(&mut common);
        for setting in shared.iter() {
            let attempt = |trial: &mut Entry| {
                field(trial).insert(0, setting.clone());
                codebase.program(trial).inspect_err(|_| drop(field(trial).remove(0))).err()
            };
            let mut errors: Vec<_> = trials.iter_mut().filter_map(attempt).collect();
            if must_apply && errors.len() == trials.len() && !errors.is_empty() {
                return Err(errors.swap_remove(0));
            }
        }
        // The last range of an input counts, so the order is the entry's own, after any that it lacked.
        for (entry, trial) in entries.iter_mut().zip(&mut trials) {
            let own = field(entry);
            let lacked: Vec<_> = shared.iter().filter(|setting| !own.contains(setting)).cloned().collect();
            own.splice(0..0, lacked);
            own.retain(|setting| field(trial).contains(setting));
            field(trial).clone_from(own);
        }
    }
    Ok(())
}
