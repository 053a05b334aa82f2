//! The scalars inside an object, under the names that users write.

use fprec_model::Type;
use rucc_types::ArrayLen;

use crate::ctype::{Bits, CType, Field};

#[derive(Clone)]
pub struct Part<'a> {
    pub name: String,
    pub offset: u64,
    pub ty: CType<'a>,
    pub bits: Option<Bits>,
}

impl<'a> Part<'a> {
    pub fn whole(name: impl Into<String>, ty: CType<'a>) -> Self {
        Self { name: name.into(), offset: 0, ty, bits: None }
    }

    /// The `length` objects that the pointer `name` points to.
    pub fn pointees(name: &str, ty: CType<'a>, length: u64) -> impl Iterator<Item = Self> {
        (0..length).map(move |index| match length {
            1 if ty.is_record() => Self::whole(format!("{name}->"), ty),
            1 if ty.is_number() => Self::whole(format!("*{name}"), ty),
            _ => Self::whole(name, ty).element(ty, index),
        })
    }

    fn element(&self, ty: CType<'a>, index: u64) -> Self {
        let offset = self.offset + index * ty.size().unwrap_or(0);
        Self { name: format!("{}[{index}]", self.name), offset, ty, bits: None }
    }

    fn member(&self, field: Field<'a>) -> Self {
        let dot = if field.name.is_empty() || self.name.ends_with("->") { "" } else { "." };
        let name = format!("{}{dot}{}", self.name, field.name);
        Self { name, offset: self.offset + field.offset, ty: field.ty, bits: field.bits }
    }

    fn members(&self) -> impl Iterator<Item = Self> {
        self.ty.fields().filter(|field| !field.name.is_empty() || field.bits.is_none()).map(|field| self.member(field))
    }

    /// How many of its bits are not padding. For a union, those of its fullest member.
    pub fn bits_covered(&self) -> u64 {
        let members = self.members().map(|member| member.bits_covered());
        match (self.bits, self.ty.array()) {
            (Some(bits), _) => bits.width.into(),
            (_, Some((element, ArrayLen::Fixed(length)))) => {
                self.element(element, 0).bits_covered().saturating_mul(length)
            }
            _ if self.ty.is_union() => members.max().unwrap_or(0),
            _ if self.ty.is_record() => members.fold(0, u64::saturating_add),
            _ => self.ty.size().unwrap_or(0) * 8,
        }
    }

    /// Its scalars, in order. Of a union it takes one member: one that is `wanted`, or else the most telling.
    pub fn scalars(self, wanted: &dyn Fn(&str) -> bool, found: &mut Vec<Self>) {
        let members = self.members();
        if let Some((element, ArrayLen::Fixed(length))) = self.ty.array() {
            (0..length).for_each(|index| self.element(element, index).scalars(wanted, found));
        } else if self.ty.is_union() {
            let merit = |part: &Self| {
                let (is_wanted, bits) = (part.name != self.name && wanted(&part.name), part.bits_covered());
                (part.ty.size(), is_wanted, has_float(part.ty), bits, part.ty.is_record())
            };
            let members: Vec<_> = members.collect();
            members.into_iter().rev().max_by_key(merit).into_iter().for_each(|best| best.scalars(wanted, found));
        } else if self.ty.scalar().is_some() {
            found.push(self.clone());
        } else {
            members.for_each(|member| member.scalars(wanted, found));
        }
    }

    /// Its largest parts that are `volatile`.
    pub fn volatiles(self) -> Vec<Self> {
        match self.ty.array() {
            _ if self.ty.is_volatile() => vec![self],
            Some((element, ArrayLen::Fixed(length))) if has_volatile(element) => {
                (0..length).flat_map(|index| self.element(element, index).volatiles()).collect()
            }
            _ => self.ty.fields().flat_map(|field| self.member(field).volatiles()).collect(),
        }
    }

    /// Its numbers, unless it has more than `limit` scalars.
    pub fn numbers(self, limit: u64) -> Option<Vec<Self>> {
        (scalar_count(self.ty) <= limit).then(|| {
            let mut found = Vec::new();
            self.scalars(&|_| false, &mut found);
            found.retain(|part| part.ty.is_number());
            found
        })
    }

    /// The scalar of type `ty` that starts at `offset`.
    pub fn find(self, offset: u64, ty: Option<Type>) -> Option<Self> {
        let inside = offset.checked_sub(self.offset).filter(|&inside| Some(inside) < self.ty.size())?;
        if let Some((element, _)) = self.ty.array() {
            self.element(element, inside.checked_div(element.size()?)?).find(offset, ty)
        } else if self.ty.is_record() {
            let covers = |field: &Field| field.offset <= inside && Some(inside - field.offset) < field.ty.size();
            let mut fields = self.ty.fields().filter(|field| field.bits.is_none()).filter(covers);
            fields.find_map(|field| self.member(field).find(offset, ty))
        } else {
            (inside == 0 && self.ty.scalar() == ty).then_some(self)
        }
    }
}

/// At least as many as [`Part::scalars`] visits.
pub fn scalar_count(ty: CType) -> u64 {
    let counts = ty.fields().map(|field| scalar_count(field.ty));
    match ty.array() {
        Some((element, ArrayLen::Fixed(length))) => scalar_count(element).saturating_mul(length),
        _ if ty.is_union() => counts.fold(1, u64::max),
        _ => counts.fold(0, u64::saturating_add).max(1),
    }
}

pub fn has_volatile(ty: CType) -> bool {
    ty.is_volatile() || ty.components().any(has_volatile)
}

/// Whether a union in it has a member that leaves some of its bits out.
pub fn has_uneven_union(ty: CType) -> bool {
    let is_short = |member: Part| Some(member.bits_covered() / 8) < ty.size();
    ty.is_union() && Part::whole("", ty).members().any(is_short) || ty.components().any(has_uneven_union)
}

fn has_float(ty: CType) -> bool {
    ty.is_float() || ty.components().any(has_float)
}

/// One spelling for each name: `p->x` is `p[0].x`, and `*p` is `p[0]`.
pub fn canonical(name: &str) -> String {
    let name: String = name.split_whitespace().collect();
    match name.strip_prefix('*') {
        Some(pointer) if !pointer.is_empty() => canonical(pointer) + "[0]",
        _ => name.replace("->", "[0]."),
    }
}
