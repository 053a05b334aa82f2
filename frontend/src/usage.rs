//! Who refers to what in a unit, and who may write it. One pass over the tree's nodes, with no lowering.

use fprec_model::program::Input;
use rucc_ast::{BinaryOp, UnaryOp};
use rucc_base::Interner;
use rucc_sema::{Const, Conversion, DeclId, DeclKind, ExprId, ExprKind, StorageDuration, Tast};
use rucc_types::{Qualifiers, Types};
use rustc_hash::FxHashSet;

/// These take a pointer to `const`, and return a writable one into the same object.
const SEARCHES: [&str; 5] = ["bsearch", "memchr", "strchr", "strrchr", "strstr"];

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
    /// Functions that may write through a pointer that they found in memory.
    pub indirect_writers: FxHashSet<DeclId>,
    /// Variables that are the operand of `&`.
    pub addressed: FxHashSet<DeclId>,
    /// Whether a constant is cast to a pointer, as the address of a device is.
    pub has_devices: bool,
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
        uses.read_only = uses.read_only_parameters();
        expressions(tree).for_each(|id| usage.note(id, &uses));
        usage
    }

    /// The function or object whose definition holds a token.
    pub fn owner(&self, token: u32) -> Option<DeclId> {
        let (extent, owner) = self.owners[..self.owners.partition_point(|owner| owner.0.lo <= token)].last()?;
        extent.contains(token).then_some(*owner)
    }

    fn note(&mut self, id: ExprId, uses: &Uses) {
        let Uses { tree, types, .. } = *uses;
        let owner = || self.owner(tree.expr_span(id).lo);
        match tree[id].kind {
            ExprKind::Decl(named) if !is_local(tree, named) => {
                let Some(owner) = owner() else { return };
                self.references.push((owner, named));
                if tree[named].kind == DeclKind::Object && uses.may_change(id) {
                    self.writes.push((owner, named));
                }
            }
            ExprKind::Unary { op: UnaryOp::AddrOf, operand } => {
                if let ExprKind::Decl(named) = tree[operand].kind {
                    self.addressed.insert(named);
                }
            }
            ExprKind::Convert { kind: Conversion::Lvalue, operand } => {
                let from_memory = !matches!(tree[operand].kind, ExprKind::Decl(named) if is_local(tree, named));
                let to_data = rucc_types::pointee(types, tree[id].ty).is_some_and(|pointee| {
                    rucc_types::is_void(types, pointee)
                        || rucc_types::is_complete(types, pointee) && !rucc_types::is_function(types, pointee)
                });
                if from_memory && to_data && uses.may_write_through(id) {
                    self.indirect_writers.extend(owner());
                }
            }
            ExprKind::Call { callee, .. } => self.calls.extend(owner().map(|owner| (owner, called(tree, callee)))),
            ExprKind::Cast(_) => self.has_devices |= is_device_address(tree, types, id),
            _ => {}
        }
    }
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
        ExprKind::Cast(operand) | ExprKind::Convert { kind: Conversion::Arithmetic, operand } => uncast(tree, operand),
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
    read_only: FxHashSet<DeclId>,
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
        Self { tree, types, names, parents, read_only: FxHashSet::default() }
    }

    fn read_only_parameters(&self) -> FxHashSet<DeclId> {
        let tree = self.tree;
        let mut found: FxHashSet<_> = tree.top_level().iter().flat_map(|&id| &tree[tree[id].params]).copied().collect();
        for id in expressions(tree) {
            if let ExprKind::Decl(named) = tree[id].kind
                && rucc_types::is_pointer(self.types, tree[id].ty)
                && (self.may_change(id) || self.parents[id.index()].is_some_and(|value| self.may_write_through(value)))
            {
                found.remove(&named);
            }
        }
        found
    }

    fn may_change(&self, lvalue: ExprId) -> bool {
        let Some(parent) = self.parents[lvalue.index()] else { return false };
        match self.tree[parent].kind {
            ExprKind::Member { .. } => self.may_change(parent),
            ExprKind::Convert { kind: Conversion::ArrayDecay, .. } | ExprKind::Unary { op: UnaryOp::AddrOf, .. } => {
                self.may_write_through(parent)
            }
            ExprKind::Convert { .. } => false,
            _ => true,
        }
    }

    /// A pointer to `const` is followed as far as the expression goes, since a cast or a search may drop that.
    fn may_write_through(&self, pointer: ExprId) -> bool {
        let tree = self.tree;
        let qualifiers = |pointee| self.types.object_quals(self.types.canonical(pointee));
        let is_const =
            rucc_types::pointee(self.types, tree[pointer].ty).is_some_and(|it| qualifiers(it).has(Qualifiers::CONST));
        let Some(parent) = self.parents[pointer.index()] else { return !is_const };
        match tree[parent].kind {
            ExprKind::Subscript { .. } | ExprKind::Unary { op: UnaryOp::Deref, .. } => self.may_change(parent),
            ExprKind::Binary { .. } | ExprKind::Convert { .. } | ExprKind::Cast(_)
                if rucc_types::is_pointer(self.types, tree[parent].ty) =>
            {
                self.may_write_through(parent)
            }
            ExprKind::Binary { .. } | ExprKind::Convert { kind: Conversion::Bool, .. } => false,
            ExprKind::Call { callee, .. } if is_const => {
                let name = called(tree, callee).and_then(|function| tree[function].name);
                name.is_some_and(|name| SEARCHES.contains(&self.names.resolve(name))) && self.may_write_through(parent)
            }
            ExprKind::Call { callee, args } => {
                let parameters = called(tree, callee).map_or(&[][..], |function| &tree[tree[function].params]);
                let mut pairs = tree[args].iter().zip(parameters);
                !pairs.any(|(&argument, parameter)| argument == pointer && self.read_only.contains(parameter))
            }
            _ => !is_const,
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
