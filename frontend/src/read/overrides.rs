//! Drops the values in an initialiser that a later designator overrides (C11 6.7.9p19), as GCC does.
//!
//! The tree lists every value with its offset, but not the braces or the members of unions. Those are found by walking
//! the written list beside it.

use std::collections::BTreeMap;
use std::ops::Range;

use rucc_ast::{Ast, Designator, Init, InitItem};
use rucc_base::{Interner, Symbol};
use rucc_diag::Span;
use rucc_sema::{Const, Decl, DeclId, Eval, ExprId, InitEntry, StorageDuration, Tast};
use rucc_target::TargetInfo;
use rucc_types::{ArrayLen, RecordId, RecordKind, TypeId, TypeKind, Types};
use rustc_hash::FxHashMap;

/// The error is the place of an initialiser that cannot be followed.
pub fn apply(ast: &Ast, tree: &mut Tast, types: &Types, target: &TargetInfo, names: &Interner) -> Result<(), Span> {
    let lists = outermost_lists(ast);
    if !lists.iter().any(|list| has_designators(ast, list.1)) {
        return Ok(());
    }
    let expressions = (0..tree.counts().exprs).map(ExprId::from_usize);
    let by_span = expressions.map(|id| ((tree.expr_span(id).lo, tree.expr_span(id).hi), id)).collect();
    for id in (0..tree.counts().decls).map(DeclId::from_usize) {
        let Some(entries @ [first, ..]) = tree[id].init.map(|list| &tree[list]) else { continue };
        let start = tree.expr_span(first.value).lo;
        if !is_aggregate(types, tree[id].ty)
            || matches!(entries, [only] if only.offset == 0 && is_same(types, tree[only.value].ty, tree[id].ty))
        {
            continue;
        }
        let mut earlier = lists[..lists.partition_point(|list| list.0.lo <= start)].iter().rev();
        let Some(&(span, items)) =
            earlier.find(|list| list.0.contains(start) && list.0.hi >= tree.expr_span(first.value).hi)
        else {
            continue;
        };
        if !has_designators(ast, items) {
            continue;
        }
        let mut walk = Walk {
            ast,
            tree,
            types,
            target,
            names,
            by_span: &by_span,
            entries,
            next: 0,
            events: Vec::new(),
            is_unclear: false,
        };
        let whole = Place { ty: tree[id].ty, bit: 0, width: None };
        if walk.braced(whole, items).is_none() || walk.next != entries.len() {
            if entries.is_sorted_by(|a, b| start_of(a) < start_of(b)) {
                continue;
            }
            return Err(span);
        }
        let kept =
            walk.survivors(tree[id].duration == StorageDuration::Automatic).filter(|_| !walk.is_unclear).ok_or(span)?;
        if kept.len() < entries.len() {
            let init = Some(tree.add_init_entries(&kept));
            tree.set_decl(id, Decl { init, ..tree[id].clone() });
        }
    }
    Ok(())
}

/// Those of declarations and of compound literals, in source order.
fn outermost_lists(ast: &Ast) -> Vec<(Span, &[InitItem])> {
    let mut roots = Vec::new();
    for id in (0..ast.counts().decls).map(rucc_ast::DeclId::from_usize) {
        if let rucc_ast::Decl::Var { declarators, .. } = ast[id] {
            roots.extend(ast[declarators].iter().filter_map(|declarator| declarator.init));
        }
    }
    for id in (0..ast.counts().exprs).map(rucc_ast::ExprId::from_usize) {
        if let rucc_ast::Expr::CompoundLiteral { init, .. } = ast[id] {
            roots.push(init);
        }
    }
    let list = |root: rucc_ast::InitId| match ast[root] {
        Init::List(list) => Some((ast[list].first()?.span.to(ast[list].last()?.span), &ast[list])),
        Init::Expr(_) => None,
    };
    let mut lists: Vec<_> = roots.into_iter().filter_map(list).collect();
    lists.sort_by_key(|list| list.0.lo);
    lists
}

fn has_designators(ast: &Ast, items: &[InitItem]) -> bool {
    let is_inside = |item: &InitItem| matches!(ast[item.init], Init::List(list) if has_designators(ast, &ast[list]));
    items.iter().any(|item| !item.designators.is_empty() || is_inside(item))
}

fn is_aggregate(types: &Types, ty: TypeId) -> bool {
    matches!(types.kind(types.canonical(ty)), TypeKind::Record(_) | TypeKind::Array { .. })
}

fn is_same(types: &Types, a: TypeId, b: TypeId) -> bool {
    types.kind(types.canonical(a)) == types.kind(types.canonical(b))
}

fn start_of(entry: &InitEntry) -> u64 {
    entry.offset.saturating_mul(8).saturating_add(entry.bit_offset.into())
}

/// A part of the object.
#[derive(Clone, Copy)]
struct Place {
    ty: TypeId,
    bit: u64,
    /// Of a bit-field.
    width: Option<u32>,
}

#[derive(Clone, Copy)]
enum Event {
    /// Braces give all of it a new value.
    Braces,
    /// The entry with this index does.
    Value(usize),
    /// The member with this index is given a value, or a part of it is.
    Member(RecordId, u64),
}

/// The members or elements that one step of a designator names.
type Step = Range<u64>;

struct Walk<'a> {
    ast: &'a Ast,
    tree: &'a Tast,
    types: &'a Types,
    target: &'a TargetInfo,
    names: &'a Interner,
    by_span: &'a FxHashMap<(u32, u32), ExprId>,
    entries: &'a [InitEntry],
    next: usize,
    events: Vec<(Place, Event)>,
    /// In `[0 ... 3].a = 1, 2` the tree repeats both values, and GCC only the first.
    is_unclear: bool,
}

/// The items of a list that are still to come.
struct Cursor<'a> {
    items: &'a [InitItem],
    /// Whether the first one's designator has been followed.
    is_followed: bool,
}

impl<'a> Walk<'a> {
    fn kind(&self, ty: TypeId) -> TypeKind {
        self.types.kind(self.types.canonical(ty))
    }

    fn is_union(&self, ty: TypeId) -> bool {
        matches!(self.kind(ty), TypeKind::Record(id) if self.types.record_info(id).kind == RecordKind::Union)
    }

    /// A flexible array has no end.
    fn bits(&self, ty: TypeId) -> u64 {
        match self.kind(ty) {
            TypeKind::Array { len: ArrayLen::Unknown, .. } => u64::MAX,
            _ => rucc_types::layout(self.types, ty, self.target).map_or(0, |layout| layout.size.saturating_mul(8)),
        }
    }

    fn part(&self, whole: Place, index: u64) -> Option<Place> {
        let (ty, bit, width) = match self.kind(whole.ty) {
            TypeKind::Array { len: ArrayLen::Fixed(length), .. } if index >= length => return None,
            TypeKind::Array { elem, .. } => (elem, index.checked_mul(self.bits(elem))?, None),
            TypeKind::Record(record) => {
                let field = self.types.record_info(record).fields.get(index as usize)?;
                (field.ty, field.offset.checked_mul(8)? + u64::from(field.bit), field.bits)
            }
            _ => return None,
        };
        Some(Place { ty, bit: whole.bit.checked_add(bit)?, width })
    }

    /// The first part from `index` on that takes a value.
    fn following(&self, whole: Place, index: u64) -> Option<u64> {
        let TypeKind::Record(record) = self.kind(whole.ty) else { return self.part(whole, index).map(|_| index) };
        let mut fields = (0..).zip(&self.types.record_info(record).fields).skip(index as usize);
        fields.find(|(_, field)| field.name.is_some() || field.bits.is_none()).map(|(index, _)| index)
    }

    /// The way to a member, through anonymous ones.
    fn path(&self, ty: TypeId, name: Symbol) -> Option<(Vec<Step>, TypeId)> {
        let TypeKind::Record(record) = self.kind(ty) else { return None };
        (0..).zip(&self.types.record_info(record).fields).find_map(|(index, field)| {
            let (mut steps, ty) = match field.name {
                Some(own) => (own == name).then_some((Vec::new(), field.ty))?,
                None => self.path(field.ty, name)?,
            };
            steps.insert(0, index..index + 1);
            Some((steps, ty))
        })
    }

    fn index(&self, written: rucc_ast::ExprId) -> Option<u64> {
        let span = self.ast.expr_span(written);
        let mut eval = Eval::new(self.tree, self.types, self.target, self.names).objects(true);
        let Const::Int(index) = eval.initializer(*self.by_span.get(&(span.lo, span.hi))?).ok()? else { return None };
        index.try_into().ok()
    }

    fn steps(&self, mut ty: TypeId, item: &InitItem) -> Option<Vec<Step>> {
        let mut steps = Vec::new();
        for &designator in &self.ast[item.designators] {
            match designator {
                Designator::Field(name) | Designator::ObsoleteField(name) => {
                    let (path, member) = self.path(ty, name)?;
                    steps.extend(path);
                    ty = member;
                }
                Designator::Index(lo @ hi) | Designator::Range { lo, hi } => {
                    steps.push(self.index(lo)?..self.index(hi)?.checked_add(1)?);
                    ty = rucc_types::element(self.types, ty)?;
                }
            }
        }
        Some(steps)
    }

    /// Takes the next entry if it is the item's, and is all of `place`.
    fn value(&mut self, place: Place, item: &InitItem) -> Option<()> {
        let entry = self.entries.get(self.next).filter(|entry| start_of(entry) == place.bit)?;
        let ty = self.tree[entry.value].ty;
        let is_whole = match (self.kind(place.ty), self.kind(ty)) {
            (TypeKind::Array { elem, .. }, TypeKind::Array { .. }) => {
                matches!(self.ast[item.init], Init::Expr(_)) && !is_aggregate(self.types, elem)
            }
            _ => !is_aggregate(self.types, place.ty) || is_same(self.types, place.ty, ty),
        };
        is_whole.then(|| {
            self.events.push((place, Event::Value(self.next)));
            self.next += 1;
        })
    }

    fn braced(&mut self, place: Place, items: &'a [InitItem]) -> Option<()> {
        self.events.push((place, Event::Braces));
        let Some(first) = items.first() else { return Some(()) };
        let is_string = first.designators.is_empty() && matches!(self.kind(place.ty), TypeKind::Array { .. });
        if !is_aggregate(self.types, place.ty) {
            return self.value(place, first);
        } else if is_string && self.value(place, first).is_some() {
            return Some(());
        }
        self.fill(place, &mut Cursor { items, is_followed: false }, true, &[])
    }

    /// Gives items to the parts of `whole`, starting where `start` leads.
    fn fill(&mut self, whole: Place, cursor: &mut Cursor<'a>, is_braced: bool, start: &[Step]) -> Option<()> {
        let (mut steps, mut next) = (start.to_vec(), Some(0));
        while let Some(item) = cursor.items.first() {
            if steps.is_empty() && !item.designators.is_empty() && !cursor.is_followed {
                if !is_braced {
                    break;
                }
                (steps, cursor.is_followed) = (self.steps(whole.ty, item)?, true);
            } else if steps.is_empty() {
                match next.and_then(|next| self.following(whole, next)) {
                    Some(index) => steps.push(index..index + 1),
                    None if is_braced => {
                        *cursor = Cursor { items: &cursor.items[1..], is_followed: false };
                        continue;
                    }
                    None => break,
                }
            }
            let (step, deeper) = steps.split_first()?;
            if let TypeKind::Record(record) = self.kind(whole.ty) {
                self.events.push((whole, Event::Member(record, step.start)));
            }
            let (part, first_event, first_entry) = (self.part(whole, step.start)?, self.events.len(), self.next);
            let left = cursor.items.len();
            match deeper {
                [] => self.element(part, cursor)?,
                _ => self.fill(part, cursor, false, deeper)?,
            }
            self.is_unclear |= step.end - step.start > 1 && left - cursor.items.len() > 1;
            let (events, entries) = (first_event..self.events.len(), self.next - first_entry);
            for copy in 1..step.end.checked_sub(step.start)? {
                let shift = self.part(whole, step.start + copy)?.bit - part.bit;
                for index in events.clone() {
                    let (place, mut event) = self.events[index];
                    if let Event::Value(entry) = &mut event {
                        *entry += copy as usize * entries;
                    }
                    self.events.push((Place { bit: place.bit + shift, ..place }, event));
                }
                self.next += entries;
            }
            next = (!self.is_union(whole.ty)).then_some(step.end);
            steps.clear();
        }
        Some(())
    }

    fn element(&mut self, place: Place, cursor: &mut Cursor<'a>) -> Option<()> {
        let (item, rest) = cursor.items.split_first()?;
        if let Init::List(list) = self.ast[item.init] {
            self.braced(place, &self.ast[list])?;
        } else if self.value(place, item).is_none() {
            self.fill(place, cursor, false, &[])?;
            return (cursor.items.len() <= rest.len()).then_some(());
        }
        *cursor = Cursor { items: rest, is_followed: false };
        Some(())
    }

    /// The entries that are not overridden, in their order.
    fn survivors(&self, is_automatic: bool) -> Option<Vec<InitEntry>> {
        // By first bit and index, each with its end.
        let mut live = BTreeMap::<(u64, usize), u64>::new();
        let mut members = FxHashMap::default();
        for &(place, event) in &self.events {
            let end = place.bit.saturating_add(place.width.map_or_else(|| self.bits(place.ty), u64::from));
            let mut clears = true;
            if let Event::Member(record, index) = event {
                let is_union = self.is_union(place.ty);
                let mut here = live.range((place.bit, 0)..=(place.bit, usize::MAX));
                let is_copy =
                    here.any(|(key, _)| is_same(self.types, self.tree[self.entries[key.1].value].ty, place.ty));
                // GCC forgets a struct that was copied in, unless it is a constant. That one's own braces are not at hand.
                let mut fields = self.types.record_info(record).fields.iter();
                if is_copy && !is_automatic && (is_union || fields.any(|field| is_aggregate(self.types, field.ty))) {
                    return None;
                }
                let is_changed = is_union && members.insert((place.bit, record), index).is_some_and(|it| it != index);
                clears = is_changed || is_copy && is_automatic;
            }
            if clears {
                let inside = live.range((place.bit, 0)..(end, 0)).filter(|(_, own_end)| **own_end <= end);
                for key in Vec::from_iter(inside.map(|(key, _)| *key)) {
                    live.remove(&key);
                }
            }
            if let Event::Value(index) = event {
                live.insert((place.bit, index), end);
            }
        }
        let mut kept: Vec<_> = live.into_keys().map(|key| key.1).collect();
        kept.sort_unstable();
        Some(kept.into_iter().map(|index| self.entries[index]).collect())
    }
}
