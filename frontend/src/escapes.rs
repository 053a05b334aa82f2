//! Where the address of a static object may get to, and which functions may then write through it.
//!
//! A function is taken with all that it calls. Once it can get at an address, it may put that in any pointer of a fitting
//! type that it sets, and any write that it makes through a pointer found in memory may land there.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Codebase;
use crate::ctype::{CType, Declaration, Key, Signature};
use crate::parts::Part;
use crate::roots::{Edges, reach};
use crate::usage::Store;

/// What holds of a whole code base, whatever the entry.
#[derive(Default)]
pub struct Escapes {
    namers: Edges,
    /// The definitions that let a writable pointer to each object out of the expression that makes it.
    takers: Edges,
    /// The functions that lead to a write through a pointer found in memory, or that let unseen code find one.
    indirect_writers: FxHashSet<Key>,
    stores: FxHashMap<Key, Vec<Store>>,
}

#[derive(Default)]
pub struct Spread {
    /// The static objects that may lead to it.
    pub holders: Vec<Key>,
    /// The functions that may write it by way of those.
    pub writers: Vec<Key>,
}

impl Escapes {
    pub fn of(codebase: &Codebase) -> Self {
        let (mut escapes, mut writers) = (Self::default(), Vec::new());
        for (&namer, named) in &codebase.references {
            named.iter().for_each(|&key| escapes.namers.entry(key).or_default().push(namer));
        }
        for unit in &codebase.units {
            let (usage, resolve) = (&unit.usage, |id| codebase.resolve(unit.declaration(id)));
            for &(owner, object) in &usage.escapes {
                escapes.takers.entry(resolve(object).key()).or_default().push((unit.index, owner));
            }
            writers.extend(usage.indirect_writers.iter().map(|&owner| (unit.index, owner)));
            for &(owner, store) in &usage.stores {
                escapes.stores.entry((unit.index, owner)).or_default().push(store);
                let is_unseen = store.variable.is_none() && carries_pointers(unit.ctype(store.ty));
                writers.extend(is_unseen.then_some((unit.index, owner)));
            }
            for &(owner, callee, ty) in &usage.handovers {
                let is_unseen = !resolve(callee).has_body() && carries_pointers(unit.ctype(ty));
                writers.extend(is_unseen.then_some((unit.index, owner)));
            }
        }
        reach(&escapes.namers, writers, &mut escapes.indirect_writers);
        escapes
    }

    pub fn writes_indirectly(&self, function: Key) -> bool {
        self.indirect_writers.contains(&function)
    }

    /// The definitions that name a function or an object.
    pub fn namers(&self, key: Key) -> &[Key] {
        self.namers.get(&key).map_or(&[], Vec::as_slice)
    }

    pub fn spread(&self, codebase: &Codebase, variable: Declaration) -> Spread {
        let (mut spread, mut seen) = (Spread::default(), FxHashSet::default());
        let mut pending = self.takers.get(&variable.key()).cloned().unwrap_or_default();
        while let Some(key) = pending.pop() {
            let declaration = codebase.declaration(key);
            if !seen.insert(key) {
                continue;
            } else if !declaration.is_function() {
                spread.holders.push(key);
                pending.extend(self.namers(key));
                continue;
            }
            let returns = Signature::of(declaration).returns;
            let hands_out = returns.pointee().is_some() || carries_pointers(returns);
            spread.writers.extend((hands_out || self.writes_indirectly(key)).then_some(key));
            pending.extend(self.namers(key).iter().filter(|&&it| hands_out && codebase.declaration(it).is_function()));
            pending.extend(self.destinations(codebase, key, variable.ty()));
        }
        spread
    }

    /// The static objects in which a function may put a pointer that leads to an object of type `target`.
    fn destinations(&self, codebase: &Codebase, function: Key, target: CType) -> Vec<Key> {
        let fits = |ty| leads_to(ty, |it| is_writable(it) && (it.is_void() || it.size() == Some(1) || has(target, it)));
        let (reached, mut found, mut is_anywhere) = (reached_from(codebase, [function]), Vec::new(), false);
        for (variable, ..) in self.stores_in(codebase, &reached).filter(|store| fits(store.1)) {
            found.extend(variable);
            is_anywhere |= variable.is_none();
        }
        let is_written = |key: &Key| codebase.writers.get(key).into_iter().flatten().any(|it| reached.contains(it));
        found.extend(
            reached.iter().filter(|&key| is_anywhere && is_written(key) && fits(codebase.declaration(*key).ty())),
        );
        found
    }

    /// Whether these functions, or those that they call, may set a pointer. It is in `variable`, if that is given.
    pub fn may_set(&self, codebase: &Codebase, functions: &[Key], variable: Option<Key>, pointer: &Part) -> bool {
        let Some(pointee) = pointer.ty.pointee() else { return false };
        let own_member = pointer.name.rsplit(['.', '>']).next().and_then(|last| last.split('[').next());
        let reached = reached_from(codebase, functions.iter().copied());
        self.stores_in(codebase, &reached).any(|(root, ty, member)| {
            let is_like = match ty.pointee() {
                Some(stored) => stored.is_same(pointee) && (member.is_none() || member == own_member),
                None => leads_to(ty, |stored| stored.is_same(pointee)),
            };
            is_like && (root.is_none() || root == variable)
        })
    }

    /// Of each: the variable, the type and the member that is set.
    fn stores_in<'a>(
        &'a self,
        codebase: &'a Codebase,
        functions: &'a FxHashSet<Key>,
    ) -> impl Iterator<Item = (Option<Key>, CType<'a>, Option<&'a str>)> {
        functions.iter().flat_map(move |function| {
            let unit = &codebase.units[function.0];
            self.stores.get(function).into_iter().flatten().map(move |store| {
                let variable = store.variable.map(|id| codebase.resolve(unit.declaration(id)).key());
                (variable, unit.ctype(store.ty), store.member.map(|name| unit.tokens.names.resolve(name)))
            })
        })
    }
}

fn reached_from(codebase: &Codebase, starts: impl IntoIterator<Item = Key>) -> FxHashSet<Key> {
    let mut reached = FxHashSet::default();
    reach(&codebase.references, starts, &mut reached);
    reached
}

fn is_writable(pointee: CType) -> bool {
    !pointee.is_const() && pointee.signature().is_none()
}

/// Whether a writable pointer can be found in a struct, or behind a pointer.
fn carries_pointers(ty: CType) -> bool {
    leads_to(ty.pointee().unwrap_or(ty), is_writable)
}

/// Whether a pointer in a type, or in what those point to, points to a type that is wanted.
fn leads_to<'a>(ty: CType<'a>, is_wanted: impl Fn(CType<'a>) -> bool) -> bool {
    let (mut pending, mut seen) = (vec![ty], FxHashSet::default());
    while let Some(ty) = pending.pop() {
        if ty.pointee().is_some_and(&is_wanted) {
            return true;
        } else if seen.insert(ty.canonical()) {
            pending.extend(ty.pointee().into_iter().chain(ty.components()));
        }
    }
    false
}

/// Whether `whole`, or a part of it, has this type.
fn has(whole: CType, part: CType) -> bool {
    whole.is_same(part) || whole.components().any(|inner| has(inner, part))
}
