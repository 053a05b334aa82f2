//! Handles on the types and declarations of a unit, which answer in the model's terms.

use std::sync::Arc;

use fprec_model::program::Shape;
use fprec_model::{IntType, Span, Type};
use fprec_numerics::Format;
use rucc_base::float::Format as Encoding;
use rucc_sema::{Decl, DeclId, DeclKind, Linkage, StorageDuration};
use rucc_types::{ArrayLen, FunctionType, Qualifiers, RecordKind, TypeId, TypeKind};

use crate::read::Unit;

#[derive(Clone, Copy)]
pub struct CType<'a> {
    pub unit: &'a Unit,
    pub id: TypeId,
}

/// A bit-field's position from its first byte.
#[derive(Clone, Copy)]
pub struct Bits {
    pub shift: u32,
    pub width: u32,
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    /// Empty for an anonymous member.
    pub name: &'a str,
    pub ty: CType<'a>,
    pub offset: u64,
    pub bits: Option<Bits>,
}

impl<'a> CType<'a> {
    pub fn canonical(self) -> TypeId {
        let types = &self.unit.types;
        match types.kind(types.canonical(self.id)) {
            TypeKind::Atomic(inner) => types.canonical(inner),
            _ => types.canonical(self.id),
        }
    }

    pub fn kind(self) -> TypeKind {
        self.unit.types.kind(self.canonical())
    }

    /// `None` for what is not a scalar, or is one that the model lacks.
    pub fn scalar(self) -> Option<Type> {
        match self.kind() {
            TypeKind::Bool => Some(Type::Int(IntType::BYTE)),
            TypeKind::Pointer(_) => Some(Type::Pointer),
            TypeKind::Int(_) | TypeKind::Enum(_) | TypeKind::BitInt { width: ..128, .. } => {
                let info = rucc_types::integer_info(&self.unit.types, self.canonical(), &self.unit.target)?;
                (info.signed || info.width < 128)
                    .then_some(Type::Int(IntType { bits: info.width as u8, signed: info.signed }))
            }
            TypeKind::Float(kind) => format(rucc_types::float_format(kind, &self.unit.target)).map(Type::Float),
            _ => None,
        }
    }

    /// `None` for a type that is incomplete or of variable length.
    pub fn size(self) -> Option<u64> {
        rucc_types::layout(&self.unit.types, self.id, &self.unit.target).ok().map(|layout| layout.size)
    }

    pub fn is_void(self) -> bool {
        self.kind() == TypeKind::Void
    }

    pub fn is_bool(self) -> bool {
        self.kind() == TypeKind::Bool
    }

    pub fn is_float(self) -> bool {
        matches!(self.scalar(), Some(Type::Float(_)))
    }

    pub fn is_number(self) -> bool {
        matches!(self.scalar(), Some(Type::Int(_) | Type::Float(_)))
    }

    pub fn is_record(self) -> bool {
        matches!(self.kind(), TypeKind::Record(_))
    }

    pub fn is_union(self) -> bool {
        matches!(self.kind(), TypeKind::Record(id) if self.unit.types.record_info(id).kind == RecordKind::Union)
    }

    /// Whether `scalar_storage_order` reverses the bytes of a number in it.
    pub fn has_reversed_bytes(self) -> bool {
        matches!(self.kind(), TypeKind::Record(id) if self.unit.types.record_info(id).reverse)
            || self.components().any(Self::has_reversed_bytes)
    }

    pub fn is_const(self) -> bool {
        self.has(Qualifiers::CONST)
    }

    pub fn is_volatile(self) -> bool {
        self.has(Qualifiers::VOLATILE)
    }

    fn has(self, qualifier: Qualifiers) -> bool {
        let types = &self.unit.types;
        types.object_quals(types.canonical(self.id)).has(qualifier)
    }

    pub fn pointee(self) -> Option<Self> {
        if let TypeKind::Pointer(id) = self.kind() { Some(self.unit.ctype(id)) } else { None }
    }

    pub fn array(self) -> Option<(Self, ArrayLen)> {
        if let TypeKind::Array { elem, len } = self.kind() { Some((self.unit.ctype(elem), len)) } else { None }
    }

    pub fn signature(self) -> Option<&'a FunctionType> {
        if let TypeKind::Function(id) = self.kind() { Some(self.unit.types.signature(id)) } else { None }
    }

    pub fn fields(self) -> impl Iterator<Item = Field<'a>> {
        let unit = self.unit;
        let fields = if let TypeKind::Record(id) = self.kind() { &unit.types.record_info(id).fields[..] } else { &[] };
        fields.iter().map(move |field| Field {
            name: field.name.map_or("", |name| unit.tokens.names.resolve(name)),
            ty: unit.ctype(field.ty),
            offset: field.offset,
            bits: field.bits.map(|width| Bits { shift: field.bit, width }),
        })
    }

    /// The type of its elements, or those of its members.
    pub fn components(self) -> impl Iterator<Item = Self> {
        self.array().map(|array| array.0).into_iter().chain(self.fields().map(|field| field.ty))
    }

    /// Whether two types are one but for qualifiers, even in different units.
    pub fn is_same(self, other: CType) -> bool {
        let names = |ty: CType| ty.fields().map(|field| (field.name.to_string(), field.offset)).collect::<Vec<_>>();
        if std::ptr::eq(self.unit, other.unit) {
            return self.kind() == other.kind();
        }
        (self.scalar(), self.size(), names(self)) == (other.scalar(), other.size(), names(other))
    }

    /// Looks inside anonymous members too.
    pub fn field(self, name: &str) -> Option<Field<'a>> {
        self.fields().find_map(|field| match field.name {
            "" => field.ty.field(name).map(|inner| Field { offset: field.offset + inner.offset, ..inner }),
            own => (own == name).then_some(field),
        })
    }

    pub fn shape(self) -> Arc<Shape> {
        Arc::new(if let Some(scalar) = self.scalar() {
            Shape::Scalar(scalar)
        } else if let Some((element, _)) = self.array() {
            element.repeated_shape()
        } else if self.is_record() {
            Shape::Record(self.named_fields(0))
        } else {
            Shape::Bytes
        })
    }

    /// The shape of an array of this type.
    pub fn repeated_shape(self) -> Shape {
        match self.size() {
            Some(stride) if stride > 0 => Shape::Array { element: self.shape(), stride },
            _ => Shape::Bytes,
        }
    }

    fn named_fields(self, base: u64) -> Vec<(String, u64, Arc<Shape>)> {
        let whole = self.fields().filter(|field| field.bits.is_none());
        let named = whole.flat_map(|field| match field.name {
            "" => field.ty.named_fields(base + field.offset),
            name => vec![(name.into(), base + field.offset, field.ty.shape())],
        });
        named.collect()
    }

    /// A struct or union without a tag goes by the name of a `typedef`.
    pub fn spelling(self) -> String {
        let (types, names) = (&self.unit.types, &self.unit.tokens.names);
        let is_untagged = matches!(self.kind(), TypeKind::Record(record) if types.record_info(record).tag.is_none());
        let alias =
            types.aliases().iter().filter(|_| is_untagged).find(|it| self.unit.ctype(it.of).kind() == self.kind());
        alias.map_or_else(|| rucc_types::spell(types, names, self.id), |alias| names.resolve(alias.name).into())
    }
}

pub fn format(encoding: Encoding) -> Option<Format> {
    Some(match encoding {
        Encoding::Half => Format::Half,
        Encoding::BFloat16 => Format::BFloat16,
        Encoding::Single => Format::Single,
        Encoding::Double => Format::Double,
        Encoding::X87Extended => Format::X87,
        Encoding::Quad => Format::Quad,
        _ => return None,
    })
}

/// A function or an object.
#[derive(Clone, Copy)]
pub struct Declaration<'a> {
    pub unit: &'a Unit,
    pub id: DeclId,
}

/// Tells declarations apart across units.
pub type Key = (usize, DeclId);

impl<'a> Declaration<'a> {
    pub fn key(self) -> Key {
        (self.unit.index, self.id)
    }

    pub fn node(self) -> &'a Decl {
        &self.unit.tree[self.id]
    }

    pub fn name(self) -> &'a str {
        self.node().name.map_or("", |name| self.unit.tokens.names.resolve(name))
    }

    pub fn ty(self) -> CType<'a> {
        self.unit.ctype(self.node().ty)
    }

    pub fn span(self) -> Span {
        self.unit.tokens.span(self.unit.tree.definition_span(self.id))
    }

    pub fn is_function(self) -> bool {
        self.node().kind == DeclKind::Function
    }

    pub fn has_body(self) -> bool {
        self.node().body.is_some()
    }

    pub fn is_external(self) -> bool {
        self.node().linkage == Linkage::External
    }

    pub fn is_automatic(self) -> bool {
        self.node().duration == StorageDuration::Automatic && !self.is_function()
    }

    pub fn parameters(self) -> impl Iterator<Item = Declaration<'a>> {
        self.unit.tree[self.node().params].iter().map(move |&id| self.unit.declaration(id))
    }
}

/// How a function is called.
#[derive(Clone)]
pub struct Signature<'a> {
    pub parameters: Vec<CType<'a>>,
    pub returns: CType<'a>,
    pub variadic: bool,
}

impl<'a> Signature<'a> {
    pub fn of_type(function: CType<'a>) -> Self {
        let (unit, written) = (function.unit, function.signature());
        Self {
            parameters: written.iter().flat_map(|written| &written.params).map(|&id| unit.ctype(id)).collect(),
            returns: unit.ctype(written.map_or(unit.types.void(), |written| written.ret)),
            variadic: written.is_some_and(|written| written.variadic),
        }
    }

    /// An old-style definition has parameters that its type lacks.
    pub fn of(function: Declaration<'a>) -> Self {
        let mut signature = Self::of_type(function.ty());
        if function.has_body() {
            signature.parameters = function.parameters().map(Declaration::ty).collect();
        }
        signature
    }
}
