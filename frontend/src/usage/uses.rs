//! What is done with an object, or through a pointer, in the expression that names it.

use rucc_ast::UnaryOp;
use rucc_base::Interner;
use rucc_sema::{Conversion, DeclId, ExprId, ExprKind, Tast};
use rucc_types::{Qualifiers, RecordKind, TypeKind, Types};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{COPIES, Store, called, discarded, expressions, has_pointer, is_local};

/// These take a pointer to `const`, and return a writable one into the same object.
const SEARCHES: [&str; 5] = ["bsearch", "memchr", "strchr", "strrchr", "strstr"];

/// The most that is done with an object, or through a pointer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Read,
    Write,
    /// A writable pointer goes where it is not followed.
    Escape,
}

/// Follows an lvalue or a pointer outwards, to what is done with it.
pub struct Uses<'a> {
    pub tree: &'a Tast,
    pub types: &'a Types,
    pub names: &'a Interner,
    parents: Vec<Option<ExprId>>,
    pub discarded: FxHashSet<ExprId>,
    /// What each function does through its pointer parameters.
    pub parameters: FxHashMap<DeclId, Use>,
}

impl<'a> Uses<'a> {
    pub fn new(tree: &'a Tast, types: &'a Types, names: &'a Interner) -> Self {
        let mut parents = vec![None; tree.counts().exprs];
        for id in expressions(tree) {
            let mut adopt = |children: &[ExprId]| children.iter().for_each(|child| parents[child.index()] = Some(id));
            match tree[id].kind {
                ExprKind::Member { base: child, .. }
                | ExprKind::Subscript { base: child, .. }
                | ExprKind::Unary { operand: child, .. }
                | ExprKind::Convert { operand: child, .. }
                | ExprKind::Assign { lhs: child, .. }
                | ExprKind::Cast(child) => adopt(&[child]),
                ExprKind::Binary { lhs, rhs, .. } => adopt(&[lhs, rhs]),
                ExprKind::Call { args, .. } => adopt(&tree[args]),
                _ => {}
            }
        }
        Self { tree, types, names, parents, discarded: discarded(tree), parameters: FxHashMap::default() }
    }

    pub fn name(&self, function: DeclId) -> &'a str {
        let name = self.tree[function].name.map_or("", |name| self.names.resolve(name));
        name.strip_prefix("__builtin_").unwrap_or(name)
    }

    /// `None` for a part of a local variable.
    pub fn store(&self, mut lvalue: ExprId) -> Option<Store> {
        let (tree, types) = (self.tree, self.types);
        let mut store = Store { variable: None, ty: tree[lvalue].ty, member: None };
        loop {
            lvalue = match tree[lvalue].kind {
                ExprKind::Decl(named) => {
                    return (!is_local(tree, named)).then_some(Store { variable: Some(named), ..store });
                }
                ExprKind::Member { base, field } => {
                    if let TypeKind::Record(record) = types.kind(types.canonical(tree[base].ty)) {
                        store.member = store.member.or(types.record_info(record).fields[field as usize].name);
                    }
                    base
                }
                ExprKind::Subscript { base, .. }
                    if let ExprKind::Convert { kind: Conversion::ArrayDecay, operand } = tree[base].kind =>
                {
                    operand
                }
                _ => return Some(store),
            };
        }
    }

    /// A store to all that a pointer points to.
    pub fn store_through(&self, pointer: ExprId) -> Option<Store> {
        match self.tree[pointer].kind {
            ExprKind::Unary { op: UnaryOp::AddrOf, operand }
            | ExprKind::Convert { kind: Conversion::ArrayDecay, operand } => self.store(operand),
            _ => Some(Store {
                variable: None,
                ty: rucc_types::pointee(self.types, self.tree[pointer].ty)?,
                member: None,
            }),
        }
    }

    /// The pointers that an expression lets be written under another type: as a member of a union, or by a converted address.
    pub fn disguised_store(&self, id: ExprId) -> Option<Store> {
        let (tree, types) = (self.tree, self.types);
        let kind = |ty| types.kind(types.canonical(ty));
        let store = match tree[id].kind {
            ExprKind::Member { base, .. } => {
                let is_union = matches!(kind(tree[base].ty), TypeKind::Record(it) if types.record_info(it).kind == RecordKind::Union);
                (is_union && self.of_lvalue(id) != Use::Read).then(|| self.store(base))?
            }
            ExprKind::Cast(pointer)
            | ExprKind::Convert { kind: Conversion::Pointer | Conversion::Arithmetic, operand: pointer } => {
                let pointee = |it: ExprId| rucc_types::pointee(types, tree[it].ty).map(kind);
                let is_freed = self.parents[id.index()].is_some_and(|parent| {
     matches!(tree[parent].kind, ExprKind::Call { callee, .. } if called(tree, callee).is_some_and(|it| self.name(it) == "free"))
   });
                if Some(pointee(pointer)?) == pointee(id)
                    || is_freed
                    || rucc_types::is_void(types, tree[id].ty)
                    || self.of_pointer(pointer) == Use::Read
                {
                    return None;
                }
                match tree[pointer].kind {
                    // `memset(&s.first, 0, sizeof s)` goes on past the member.
                    ExprKind::Unary { op: UnaryOp::AddrOf, operand: mut lvalue } => {
                        while let ExprKind::Member { base, .. } = tree[lvalue].kind {
                            lvalue = base;
                        }
                        self.store(lvalue)
                    }
                    _ => self.store_through(pointer),
                }
            }
            _ => None,
        };
        store.filter(|store| has_pointer(types, store.ty))
    }

    pub fn of_parameters(&self) -> FxHashMap<DeclId, Use> {
        let tree = self.tree;
        let all = tree.top_level().iter().flat_map(|&id| &tree[tree[id].params]);
        let mut found: FxHashMap<_, _> = all.map(|&parameter| (parameter, Use::Read)).collect();
        for id in expressions(tree) {
            if let ExprKind::Decl(named) = tree[id].kind
                && let Some(most) = found.get_mut(&named).filter(|_| rucc_types::is_pointer(self.types, tree[id].ty))
            {
                *most = match (self.of_lvalue(id), self.parents[id.index()]) {
                    (Use::Read, value) => value.map_or(Use::Read, |value| self.of_pointer(value)).max(*most),
                    _ => Use::Escape,
                };
            }
        }
        found
    }

    pub fn of_lvalue(&self, lvalue: ExprId) -> Use {
        let Some(parent) = self.parents[lvalue.index()] else { return Use::Read };
        match self.tree[parent].kind {
            ExprKind::Member { .. } => self.of_lvalue(parent),
            ExprKind::Convert { kind: Conversion::ArrayDecay, .. } | ExprKind::Unary { op: UnaryOp::AddrOf, .. } => {
                self.of_pointer(parent)
            }
            ExprKind::Convert { .. } => Use::Read,
            _ => Use::Write,
        }
    }

    /// A pointer to `const` is followed as far as the expression goes, since a cast or a search may drop that.
    pub fn of_pointer(&self, pointer: ExprId) -> Use {
        let tree = self.tree;
        let qualifiers = |pointee| self.types.object_quals(self.types.canonical(pointee));
        let is_const =
            rucc_types::pointee(self.types, tree[pointer].ty).is_some_and(|it| qualifiers(it).has(Qualifiers::CONST));
        let lost = if is_const { Use::Read } else { Use::Escape };
        let Some(parent) = self.parents[pointer.index()] else { return lost };
        match tree[parent].kind {
            ExprKind::Subscript { .. } | ExprKind::Unary { op: UnaryOp::Deref, .. } => self.of_lvalue(parent),
            ExprKind::Binary { .. } | ExprKind::Convert { .. } | ExprKind::Cast(_)
                if rucc_types::is_pointer(self.types, tree[parent].ty) =>
            {
                self.of_pointer(parent)
            }
            ExprKind::Binary { .. } | ExprKind::Convert { kind: Conversion::Bool, .. } => Use::Read,
            ExprKind::Call { callee, args } => match called(tree, callee) {
                Some(function) if is_const && SEARCHES.contains(&self.name(function)) => self.of_pointer(parent),
                Some(function) if !is_const && COPIES.contains(&self.name(function)) => Use::Write,
                Some(function) if !is_const => {
                    let parameter = tree[args].iter().zip(&tree[tree[function].params]).find(|pair| *pair.0 == pointer);
                    parameter.and_then(|(_, parameter)| self.parameters.get(parameter)).copied().unwrap_or(lost)
                }
                _ => lost,
            },
            _ => lost,
        }
    }
}
