//! Collects the functions and globals of one program, as lowering comes across them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fprec_model::program::*;
use fprec_model::{IntType, Sources, Span, Table, Type, Value};
use rucc_sema::{Address, Base, Const, Conversion, ExprId, ExprKind, InitEntry, StrId};
use rucc_types::TypeId;
use rustc_hash::FxHashMap;

use crate::builder::BYTE;
use crate::ctype::{CType, Declaration, Key};
use crate::parts::Part;
use crate::read::Unit;
use crate::{Codebase, Error, Result, constant, lower};

const LARGEST_OBJECT: u64 = 1 << 28;

pub struct Linker<'a> {
    pub codebase: &'a Codebase,
    pub sources: Arc<Sources>,
    /// `None` until it is lowered.
    pub functions: Table<FunctionId, Option<Function>>,
    pub globals: Table<GlobalId, Global>,
    /// The globals that the source declares.
    pub variables: Vec<(Declaration<'a>, GlobalId)>,
    /// Where the address of each compound literal at file scope is: the variable, the offset in it, and that in the literal.
    pub holders: FxHashMap<GlobalId, (Declaration<'a>, u64, i64)>,
    pub assumptions: Vec<String>,
    /// Whether a `volatile` with static storage is fresh at each read.
    pub fresh_volatiles: bool,
    /// Whether one that is reached through a pointer is.
    pub fresh_through_pointers: bool,
    /// See [`crate::Entry::observed`].
    pub observed: &'a [String],
    /// Each call of a function that the source does not define.
    pub external_calls: Vec<(&'a str, Span)>,
    /// The functions among those that have no model either.
    pub unknown: BTreeSet<&'a str>,
    pending: Vec<(FunctionId, Job<'a>)>,
    function_ids: FxHashMap<JobKey, FunctionId>,
    variable_ids: FxHashMap<Key, GlobalId>,
    string_ids: FxHashMap<(usize, StrId), GlobalId>,
    absences: FxHashMap<&'a str, GlobalId>,
}

/// A function to make.
#[derive(Clone, Copy)]
pub enum Job<'a> {
    Body(Declaration<'a>),
    /// Calls the body, and checks its `ensures`.
    Ensured(Declaration<'a>),
    /// What a pointer to the function points to, when a call of it is more than a call of its body.
    Thunk(Declaration<'a>),
    /// What an input of this function type points to.
    Unknown(CType<'a>, Span),
    /// Gives any value to each global that other files could name. It is made last, when they are all known.
    Interference(Span),
}

#[derive(PartialEq, Eq, Hash)]
enum JobKey {
    Declared(u8, Key),
    Unknown(usize, TypeId),
    Interference,
}

impl<'a> Linker<'a> {
    pub fn new(codebase: &'a Codebase, sources: Arc<Sources>) -> Self {
        Self {
            codebase,
            sources,
            functions: Table::default(),
            globals: Table::default(),
            variables: Vec::new(),
            holders: FxHashMap::default(),
            assumptions: Vec::new(),
            fresh_volatiles: true,
            fresh_through_pointers: true,
            observed: &[],
            external_calls: Vec::new(),
            unknown: BTreeSet::new(),
            pending: Vec::new(),
            function_ids: FxHashMap::default(),
            variable_ids: FxHashMap::default(),
            string_ids: FxHashMap::default(),
            absences: FxHashMap::default(),
        }
    }

    pub fn error(&self, span: Span, message: impl Into<String>) -> Error {
        Error::at(span, &self.sources, message)
    }

    pub fn assume(&mut self, sentence: impl Into<String>) {
        let sentence = sentence.into();
        if !self.assumptions.contains(&sentence) {
            self.assumptions.push(sentence);
        }
    }

    pub fn request(&mut self, job: Job<'a>) -> FunctionId {
        let key = match job {
            Job::Body(function) => JobKey::Declared(0, function.key()),
            Job::Ensured(function) => JobKey::Declared(1, function.key()),
            Job::Thunk(function) => JobKey::Declared(2, function.key()),
            Job::Unknown(ty, _) => JobKey::Unknown(ty.unit.index, ty.canonical()),
            Job::Interference(_) => JobKey::Interference,
        };
        *self.function_ids.entry(key).or_insert_with(|| {
            let id = self.functions.push(None);
            self.pending.push((id, job));
            id
        })
    }

    /// Lowers what has been requested, and what that needs. [`Job::Interference`] waits until `finally`.
    pub fn lower_pending(&mut self, finally: bool) -> Result<()> {
        let is_ready = |(_, job): &(_, Job)| !matches!(job, Job::Interference(_));
        while let Some(next) =
            self.pending.iter().rposition(is_ready).or(self.pending.len().checked_sub(1).filter(|_| finally))
        {
            let (id, job) = self.pending.remove(next);
            self.functions[id] = Some(lower::function(self, job)?);
        }
        Ok(())
    }

    pub fn function_address(&mut self, declaration: Declaration<'a>) -> Result<FunctionId> {
        let function = self.codebase.resolve_uniquely(declaration)?;
        let is_plain = function.has_body()
            && self.codebase.contracts(function).next().is_none()
            && !lower::is_failure(function.name());
        Ok(self.request(if is_plain { Job::Body(function) } else { Job::Thunk(function) }))
    }

    pub fn object(&self, name: &str, ty: CType, span: Span) -> Result<Object> {
        match ty.size() {
            _ if ty.has_reversed_bytes() => {
                Err(self.error(span, format!("the layout of `{}` is not supported", ty.spelling())))
            }
            Some(size @ ..=LARGEST_OBJECT) => Ok(Object { name: name.into(), size, shape: ty.shape() }),
            Some(_) => Err(self.error(span, format!("an object may have at most {} MB", LARGEST_OBJECT >> 20))),
            None => Err(self.error(span, format!("the size of `{}` is not known", ty.spelling()))),
        }
    }

    pub fn variable(&mut self, declaration: Declaration<'a>) -> Result<GlobalId> {
        let variable = self.codebase.resolve_uniquely(declaration)?;
        if let Some(&id) = self.variable_ids.get(&variable.key()) {
            return Ok(id);
        }
        let (unit, node, ty) = (variable.unit, variable.node(), variable.ty());
        if node.alias.is_some() {
            return Err(self.error(variable.span(), "the `alias` attribute is not supported"));
        }
        let mut object = self.object(variable.name(), ty, variable.span())?;
        object.size = object.size.max(unit.tree.extent(variable.id));
        let read_only = ty.is_const() && node.state != rucc_sema::Definition::Declared;
        let id = self.globals.push(Global { object, read_only, owner: Owner::Program, initial: Vec::new() });
        self.variable_ids.insert(variable.key(), id);
        self.variables.push((variable, id));
        let mut initial = BTreeMap::new();
        self.initialise(variable, 0, &mut initial)?;
        for (&offset, value) in &initial {
            if let Initial::Address(target, inside) = *value
                && self.globals[target].object.name.is_empty()
            {
                self.holders.entry(target).or_insert((variable, offset, inside));
            }
        }
        self.globals[id].initial = initial.into_iter().collect();
        Ok(id)
    }

    /// The object of a variable that has been linked.
    pub fn id_of(&self, variable: Declaration) -> GlobalId {
        self.variable_ids[&variable.key()]
    }

    /// Whether any function that has been lowered allocates there.
    pub fn uses_heap(&self) -> bool {
        let blocks = self.functions.values().flatten().flat_map(|function| function.blocks.values());
        let mut statements = blocks.flat_map(|block| &block.statements);
        statements.any(|it| matches!(it.instruction, Instruction::Allocate { on_stack: false, .. }))
    }

    pub fn is_linked(&self, variable: Key) -> bool {
        self.variable_ids.contains_key(&variable)
    }

    /// All of a linked variable. A compound literal goes by the name of the pointer to it.
    pub fn whole(&self, variable: Declaration<'a>) -> Part<'a> {
        let (own, ty) = (Part::whole(variable.name(), variable.ty()), variable.ty());
        let Some(&(holder, offset, _)) = self.holders.get(&self.id_of(variable)) else { return own };
        match self.whole(holder).find(offset, Some(Type::Pointer)) {
            Some(pointer) if ty.array().is_some() => Part::whole(pointer.name, ty),
            pointer => pointer.and_then(|pointer| Part::pointees(&pointer.name, ty, 1).next()).unwrap_or(own),
        }
    }

    /// A constant of arithmetic type. Where it cannot carry its ideal value, the report says so.
    pub fn literal(&mut self, unit: &Unit, expression: ExprId) -> Option<Literal> {
        let (literal, has_ideal) = constant::literal(unit, expression)?;
        if !has_ideal {
            let text = unit.tokens.text(unit.tree.expr_span(expression), &self.sources);
            self.assume(format!("`{text}` means {}, as the compiler computes it, over the reals too", literal.value));
        }
        Some(literal)
    }

    pub fn string(&mut self, unit: &'a Unit, id: StrId) -> GlobalId {
        *self.string_ids.entry((unit.index, id)).or_insert_with(|| {
            let bytes = unit.tree[id].bytes(&unit.target);
            let shape = Arc::new(Shape::Array { element: Arc::new(Shape::Scalar(BYTE)), stride: 1 });
            let object = Object { name: "string".into(), size: bytes.len() as u64, shape };
            let initial =
                (0..).zip(bytes).filter(|pair| pair.1 != 0).map(|(offset, value)| (offset, byte(value))).collect();
            self.globals.push(Global { object, read_only: true, owner: Owner::Program, initial })
        })
    }

    /// A byte about a weak name: 0 until its address is first taken, then 1 if it is defined and 2 if it is not.
    pub fn absence(&mut self, name: &'a str) -> GlobalId {
        *self.absences.entry(name).or_insert_with(|| {
            let object = Object { name: format!("{name}.absence"), size: 1, shape: Arc::new(Shape::Scalar(BYTE)) };
            self.globals.push(Global { object, read_only: false, owner: Owner::Program, initial: Vec::new() })
        })
    }

    fn initialise(&mut self, object: Declaration<'a>, base: u64, initial: &mut BTreeMap<u64, Initial>) -> Result<()> {
        let unit = object.unit;
        for entry in object.node().init.iter().flat_map(|&list| &unit.tree[list]) {
            let (offset, size) = (base + entry.offset, unit.type_of(entry.value).size().unwrap_or(0));
            let unsupported = |linker: &Self| linker.error(unit.span(entry.value), "this initialiser is not supported");
            if entry.bit_width > 0 {
                let Some(Literal { value: Value::Int(value), .. }) = self.literal(unit, entry.value) else {
                    return Err(unsupported(self));
                };
                initialise_bits(entry, offset, value, initial);
                continue;
            }
            // A designator may override what came before.
            while let Some((&overridden, _)) = initial.range(offset..offset + size).next() {
                initial.remove(&overridden);
            }
            match unit.tree[read_through(unit, entry.value)].kind {
                ExprKind::Str(id) => {
                    let bytes = unit.tree[id].bytes(&unit.target);
                    initial.extend((offset..offset + size).zip(bytes.into_iter().map(byte)));
                }
                ExprKind::CompoundLiteral(id) | ExprKind::Decl(id) if unit.type_of(entry.value).scalar().is_none() => {
                    self.initialise(unit.declaration(id), offset, initial)?;
                }
                _ => {
                    let value = self.initial(unit, entry.value)?.ok_or_else(|| unsupported(self))?;
                    if !matches!(&value, Initial::Literal(literal) if literal.value == Value::Int(0)) {
                        initial.insert(offset, value);
                    }
                }
            }
        }
        Ok(())
    }

    fn initial(&mut self, unit: &'a Unit, value: ExprId) -> Result<Option<Initial>> {
        if let Some(literal) = self.literal(unit, value) {
            return Ok(Some(Initial::Literal(literal)));
        }
        let address = IntType::unsigned(unit.target.pointer_width as u8);
        let constant = constant::evaluate(unit, value);
        if let Some(Const::Address(Address { base: Base::Decl(id), .. })) = constant
            && self.codebase.may_be_absent(unit.declaration(id))
        {
            self.assume(format!("the weak `{}` is not null in a static initialiser", unit.declaration(id).name()));
        }
        Ok(match constant {
            Some(Const::Int(offset) | Const::Address(Address { base: Base::Absolute, offset })) => {
                Some(Initial::Literal(Literal::exact(Type::Int(address), Value::Int(address.wrap(offset)))))
            }
            Some(Const::Address(Address { base: Base::Decl(id), offset })) => Some(match unit.declaration(id) {
                function if function.is_function() => Initial::Function(self.function_address(function)?),
                variable => Initial::Address(self.variable(variable)?, offset as i64),
            }),
            Some(Const::Address(Address { base: Base::Str(id), offset })) => {
                Some(Initial::Address(self.string(unit, id), offset as i64))
            }
            _ => None,
        })
    }

    pub fn finish(mut self, start: FunctionId, entry: FunctionId, pointer_bytes: u8) -> Program {
        Program {
            functions: self.functions.values_mut().filter_map(Option::take).map(Arc::new).collect(),
            globals: self.globals.values().cloned().map(Arc::new).collect(),
            sources: self.sources,
            start,
            entry,
            pointer_bytes,
            has_fma: self.codebase.target.has_fma(),
            assumptions: self.assumptions,
        }
    }
}

fn read_through(unit: &Unit, value: ExprId) -> ExprId {
    match unit.tree[value].kind {
        ExprKind::Convert { kind: Conversion::Lvalue, operand } => operand,
        _ => value,
    }
}

fn byte(value: u8) -> Initial {
    Initial::Literal(Literal::exact(BYTE, Value::Int(value.into())))
}

fn initialise_bits(entry: &InitEntry, offset: u64, value: i128, initial: &mut BTreeMap<u64, Initial>) {
    for bit in 0..entry.bit_width {
        let (index, position) = ((entry.bit_offset + bit) / 8, (entry.bit_offset + bit) % 8);
        let stored = initial.entry(offset + u64::from(index)).or_insert(byte(0));
        if let Initial::Literal(Literal { value: Value::Int(byte), .. }) = stored {
            *byte = *byte & !(1 << position) | (value >> bit & 1) << position;
        }
    }
}
