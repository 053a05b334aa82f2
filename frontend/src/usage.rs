//! Who refers to what in a unit, and who may write it. One pass over the tree's nodes, with no lowering.

use fprec_model::program::Input;
use rucc_ast::{BinaryOp, UnaryOp};
use rucc_base::{Interner, Symbol};
use rucc_sema::{Const, Conversion, DeclId, DeclKind, ExprId, ExprKind, Stmt, StmtId, StorageDuration, Tast};
use rucc_types::{Qualifiers, RecordKind, TypeId, TypeKind, Types};
use rustc_hash::{FxHashMap, FxHashSet};

/// These take a pointer to `const`, and return a writable one into the same object.
const SEARCHES: [&str; 5] = ["bsearch", "memchr", "strchr", "strrchr", "strstr"];
/// These write what their first argument points to, pointers and all.
const COPIES: [&str; 3] = ["memcpy", "memmove", "memset"];

#[derive(Default)]
pub struct Usage {
    /// The token ranges of function bodies and of initialisers at file scope, in order.
    owners: Vec<(rucc_diag::Span, DeclId)>,
    /// An owner, and a function or static object that it names.
    pub references: Vec<(DeclId, DeclId)>,
    /// An owner, and the function that it calls, if it does not call through a pointer.
    pub calls: Vec<(DeclId, Option<DeclId>)>,
    /// An owner, and a static object that it assigns or gives a writable pointer to.
    pub writes: Vec<(DeclId, DeclId)>,
    /// Those among the writes whose pointer may outlast the expression.
    pub escapes: Vec<(DeclId, DeclId)>,
    /// An owner, and a pointer, or an object with pointers, that it may set outside its local variables.
    pub stores: Vec<(DeclId, Store)>,
    /// An owner, a function that this unit does not define, and the type of a pointer or a struct that is passed to it.
    pub handovers: Vec<(DeclId, DeclId, TypeId)>,
    /// Functions that may write through a pointer that they found in memory, or made from an integer.
    pub indirect_writers: FxHashSet<DeclId>,
    /// Variables that are the operand of `&`.
    pub addressed: FxHashSet<DeclId>,
    /// Whether a constant is cast to a pointer, as the address of a device is.
    pub has_devices: bool,
}

#[derive(Clone, Copy)]
pub struct Store {
    /// The static object that is written, unless that is done through a pointer.
    pub variable: Option<DeclId>,
    pub ty: TypeId,
    /// The innermost member that is named.
    pub member: Option<Symbol>,
}

/// The most that is done with an object, or through a pointer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Read,
    Write,
    /// A writable pointer goes where it is not followed.
    Escape,
}

impl Usage {
    pub fn of(tree: &Tast, types: &Types, names: &Interner) -> Self {
        let mut usage = Self::default();
        for &id in tree.top_level() {
            let values = tree[id].init.iter().flat_map(|&list| &tree[list]).map(|entry| tree.expr_span(entry.value));
            let extent = tree[id].body.map(|body| tree.stmt_span(body)).or(values.reduce(rucc_diag::Span::to));
            usage.owners.extend(extent.map(|extent| (extent, id)));
        }
        usage.owners.sort_by_key(|owner| owner.0.lo);
        let mut uses = Uses::new(tree, types, names);
        uses.parameters = uses.of_parameters();
        for id in expressions(tree) {
            if let ExprKind::Unary { op: UnaryOp::AddrOf, operand } = tree[id].kind
                && let ExprKind::Decl(named) = tree[operand].kind
            {
                usage.addressed.insert(named);
            }
        }
        for id in expressions(tree) {
            usage.note(id, &uses);
            let owner = |usage: &Self| usage.owner(tree.expr_span(id).lo);
            if let Some(store) = uses.disguised_store(id) {
                usage.stores.extend(owner(&usage).map(|owner| (owner, store)));
            }
            if usage.finds_pointer(id, &uses) && uses.of_pointer(id) != Use::Read {
                usage.indirect_writers.extend(owner(&usage));
            }
        }
        usage
    }

    /// The function or object whose definition holds a token.
    pub fn owner(&self, token: u32) -> Option<DeclId> {
        let (extent, owner) = self.owners[..self.owners.partition_point(|owner| owner.0.lo <= token)].last()?;
        extent.contains(token).then_some(*owner)
    }

    /// Whether an expression gives a pointer to data that it finds in memory.
    fn finds_pointer(&self, id: ExprId, uses: &Uses) -> bool {
        let Uses { tree, types, .. } = *uses;
        let lvalue = match tree[id].kind {
            ExprKind::Convert { kind: Conversion::Lvalue, operand } => operand,
            ExprKind::Assign { op: Some(_), lhs: operand, .. }
            | ExprKind::Unary {
                op: UnaryOp::PreInc | UnaryOp::PostInc | UnaryOp::PreDec | UnaryOp::PostDec,
                operand,
            } if !uses.discarded.contains(&id) => operand,
            _ => return false,
        };
        let is_plain = |named| is_local(tree, named) && !self.addressed.contains(&named);
        let to_data = rucc_types::pointee(types, tree[id].ty).is_some_and(|pointee| {
            rucc_types::is_void(types, pointee)
                || rucc_types::is_complete(types, pointee) && !rucc_types::is_function(types, pointee)
        });
        to_data && !matches!(tree[lvalue].kind, ExprKind::Decl(named) if is_plain(named))
    }

    fn note(&mut self, id: ExprId, uses: &Uses) {
        let Uses { tree, types, .. } = *uses;
        let owner = || self.owner(tree.expr_span(id).lo);
        match tree[id].kind {
            ExprKind::Decl(named) | ExprKind::CompoundLiteral(named) if !is_local(tree, named) => {
                let Some(owner) = owner() else { return };
                self.references.push((owner, named));
                let used = if tree[named].kind == DeclKind::Object { uses.of_lvalue(id) } else { Use::Read };
                self.writes.extend((used >= Use::Write).then_some((owner, named)));
                self.escapes.extend((used == Use::Escape).then_some((owner, named)));
            }
            ExprKind::Assign { lhs: lvalue, .. }
            | ExprKind::Unary {
                op: UnaryOp::PreInc | UnaryOp::PostInc | UnaryOp::PreDec | UnaryOp::PostDec,
                operand: lvalue,
            } if may_hold_pointer(types, tree[lvalue].ty) => {
                self.stores.extend(owner().zip(uses.store(lvalue)));
            }
            ExprKind::Call { callee, args } => {
                let Some(owner) = owner() else { return };
                self.calls.push((owner, called(tree, callee)));
                let Some(callee) = called(tree, callee).filter(|&callee| tree[callee].body.is_none()) else { return };
                let mut given = tree[args].iter().map(|&argument| tree[uncast(tree, argument)].ty);
                if COPIES.contains(&uses.name(callee)) {
                    let ty = given
                        .next()
                        .and_then(|to| rucc_types::pointee(types, to))
                        .filter(|&ty| may_hold_pointer(types, ty));
                    self.stores.extend(ty.map(|ty| (owner, Store { variable: None, ty, member: None })));
                    // The pointers in the source get to wherever the copy goes.
                    self.handovers
                        .extend(given.next().filter(|&ty| may_hold_pointer(types, ty)).map(|ty| (owner, callee, ty)));
                } else if crate::read::is_standard(uses.name(callee)) {
                    // As `strtol` does.
                    let is_set = |&&argument: &&ExprId| {
                        rucc_types::pointee(types, tree[argument].ty)
                            .is_some_and(|it| rucc_types::is_pointer(types, it))
                    };
                    let stores = tree[args]
                        .iter()
                        .filter(is_set)
                        .filter_map(|&argument| uses.store_through(uncast(tree, argument)));
                    self.stores.extend(stores.map(|store| (owner, store)));
                } else {
                    self.handovers
                        .extend(given.filter(|&ty| may_hold_pointer(types, ty)).map(|ty| (owner, callee, ty)));
                }
            }
            ExprKind::Cast(_) if is_device_address(tree, types, id) => self.has_devices = true,
            ExprKind::Cast(operand) if rucc_types::is_pointer(types, tree[id].ty) => {
                let is_forged =
                    !rucc_types::is_pointer(types, tree[uncast(tree, operand)].ty) && !is_constant(tree, operand);
                if is_forged && uses.of_pointer(id) != Use::Read {
                    self.indirect_writers.extend(owner());
                }
            }
            _ => {}
        }
    }
}

fn may_hold_pointer(types: &Types, ty: TypeId) -> bool {
    matches!(types.kind(types.canonical(ty)), TypeKind::Pointer(_) | TypeKind::Record(_))
}

/// Whether a type is a pointer, or has one among its parts.
fn has_pointer(types: &Types, ty: TypeId) -> bool {
    match types.kind(types.canonical(ty)) {
        TypeKind::Record(record) => types.record_info(record).fields.iter().any(|field| has_pointer(types, field.ty)),
        TypeKind::Array { elem: inner, .. } | TypeKind::Atomic(inner) => has_pointer(types, inner),
        kind => matches!(kind, TypeKind::Pointer(_)),
    }
}

/// The expressions that are there only for their effects.
fn discarded(tree: &Tast) -> FxHashSet<ExprId> {
    let effect = |id: StmtId| match tree[id] {
        Stmt::Expr(it) | Stmt::For { step: Some(it), .. } => Some(it),
        _ => None,
    };
    let mut found: FxHashSet<_> = (0..tree.counts().stmts).map(StmtId::from_usize).filter_map(effect).collect();
    for id in expressions(tree) {
        if let ExprKind::StmtExpr(block) = tree[id].kind
            && let Stmt::Block(list) = tree[block]
            && let Some(value) = tree[list].last().copied().and_then(effect)
        {
            found.remove(&value);
        }
    }
    found
}

/// Whether an expression casts to a pointer a constant other than 0, or a device's address plus an offset.
pub fn is_device_address(tree: &Tast, types: &Types, id: ExprId) -> bool {
    let ExprKind::Cast(mut base) = tree[id].kind else { return false };
    if !rucc_types::is_pointer(types, tree[id].ty) {
        return false;
    }
    let mut least = 1;
    loop {
        base = match tree[base].kind {
            ExprKind::Const(value) => return matches!(tree[value], Const::Int(address) if address >= least),
            ExprKind::Binary { op: BinaryOp::Add | BinaryOp::BitOr, lhs, rhs } => {
                // In `4 + address` it is the constant that is the offset.
                if rucc_types::is_pointer(types, tree[uncast(tree, rhs)].ty) {
                    return false;
                } else if !is_constant(tree, rhs) {
                    least = Input::FIRST_DEVICE.into();
                }
                lhs
            }
            ExprKind::Cast(inner) | ExprKind::Convert { operand: inner, .. } => inner,
            _ => return false,
        };
    }
}

/// What is under the conversions between pointers and integers.
fn uncast(tree: &Tast, id: ExprId) -> ExprId {
    match tree[id].kind {
        ExprKind::Cast(operand) | ExprKind::Convert { kind: Conversion::Arithmetic | Conversion::Pointer, operand } => {
            uncast(tree, operand)
        }
        _ => id,
    }
}

fn is_constant(tree: &Tast, id: ExprId) -> bool {
    match tree[uncast(tree, id)].kind {
        ExprKind::Binary { lhs, rhs, .. } => is_constant(tree, lhs) && is_constant(tree, rhs),
        kind => matches!(kind, ExprKind::Const(_)),
    }
}

fn expressions(tree: &Tast) -> impl Iterator<Item = ExprId> {
    (0..tree.counts().exprs).map(ExprId::from_usize)
}

fn is_local(tree: &Tast, id: DeclId) -> bool {
    tree[id].kind == DeclKind::Object && tree[id].duration == StorageDuration::Automatic
}

/// Follows an lvalue or a pointer outwards, to what is done with it.
struct Uses<'a> {
    tree: &'a Tast,
    types: &'a Types,
    names: &'a Interner,
    parents: Vec<Option<ExprId>>,
    discarded: FxHashSet<ExprId>,
    /// What each function does through its pointer parameters.
    parameters: FxHashMap<DeclId, Use>,
}

impl<'a> Uses<'a> {
    fn new(tree: &'a Tast, types: &'a Types, names: &'a Interner) -> Self {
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

    fn name(&self, function: DeclId) -> &'a str {
        let name = self.tree[function].name.map_or("", |name| self.names.resolve(name));
        name.strip_prefix("__builtin_").unwrap_or(name)
    }

    /// `None` for a part of a local variable.
    fn store(&self, mut lvalue: ExprId) -> Option<Store> {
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
    fn store_through(&self, pointer: ExprId) -> Option<Store> {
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
    fn disguised_store(&self, id: ExprId) -> Option<Store> {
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

    fn of_parameters(&self) -> FxHashMap<DeclId, Use> {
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

    fn of_lvalue(&self, lvalue: ExprId) -> Use {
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
    fn of_pointer(&self, pointer: ExprId) -> Use {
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

/// The function that a call names, if it is not made through a pointer.
pub fn called(tree: &Tast, callee: ExprId) -> Option<DeclId> {
    match tree[callee].kind {
        ExprKind::Convert { kind: Conversion::FunctionDecay, operand } => called(tree, operand),
        ExprKind::Decl(id) if tree[id].kind == DeclKind::Function => Some(id),
        _ => None,
    }
}
