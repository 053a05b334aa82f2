//! Who refers to what in a unit, and who may write it. One pass over the tree's nodes, with no lowering.

mod uses;

use fprec_model::program::Input;
use rucc_ast::{BinaryOp, UnaryOp};
use rucc_base::{Interner, Symbol};
use rucc_sema::{Const, Conversion, DeclId, DeclKind, ExprId, ExprKind, Stmt, StmtId, StorageDuration, Tast};
use rucc_types::{TypeId, TypeKind, Types};
use rustc_hash::FxHashSet;
use uses::{Use, Uses};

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

/// The function that a call names, if it is not made through a pointer.
pub fn called(tree: &Tast, callee: ExprId) -> Option<DeclId> {
    match tree[callee].kind {
        ExprKind::Convert { kind: Conversion::FunctionDecay, operand } => called(tree, operand),
        ExprKind::Decl(id) if tree[id].kind == DeclKind::Function => Some(id),
        _ => None,
    }
}
