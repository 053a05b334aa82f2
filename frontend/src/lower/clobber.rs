//! How far a function without a body may write: into each object that it is given, and through the pointers there.

use fprec_model::Type;
use fprec_model::program::{Instruction, Operand};
use rucc_sema::{ExprId, ExprKind};

use super::{Argument, Lowering};
use crate::Result;
use crate::ctype::CType;
use crate::parts::{Part, scalar_count};

/// How many stored pointers in a row are followed, and the most of them, and of scalars, in a type that is searched.
const DEEPEST: u32 = 2;
const MOST_POINTERS: usize = 32;
const MOST_SCALARS: u64 = 1 << 16;

/// Each of these says whether it may write anything. Unless `writes`, the first object itself is only read.
impl<'a> Lowering<'a, '_> {
    pub(super) fn clobber_argument(&mut self, function: &str, argument: &Argument<'a>, writes: bool) -> Result<bool> {
        if argument.ty.is_record() {
            let name = argument.source.map_or("argument".into(), |source| self.text(source));
            return self.clobber(argument.value, Part::whole(format!("{function}({name})"), argument.ty), false, 0);
        } else if !is_to_data(argument.ty) || argument.value == Operand::Null {
            return Ok(false);
        }
        let is_named = |&lvalue: &ExprId| {
            matches!(self.unit.tree[lvalue].kind, ExprKind::Decl(_) | ExprKind::Member { .. })
                && self.unit.type_of(lvalue).size() > Some(0)
        };
        if let Some(lvalue) = self.designated(argument).filter(is_named) {
            let whole = Part::whole(format!("{function}({})", self.text(lvalue)), self.unit.type_of(lvalue));
            let writes = writes && !whole.ty.is_const();
            return self.clobber(argument.value, whole, writes, 0);
        }
        let (element, name) = self.pointee_of(argument);
        self.clobber_around(&format!("{function}({name})"), argument.value, element, writes, 0)
    }

    /// What `scanf` does with an argument: it sets one number, or a string of any length.
    pub(super) fn scan_into(&mut self, function: &str, target: &Argument<'a>) -> Result<bool> {
        let (element, pointer) = self.pointee_of(target);
        if element.size() == Some(1) {
            self.linker.assume(format!("each string that `{function}` reads fits its buffer"));
            return self.clobber_argument(function, target, true);
        }
        let name = self.designated(target).map_or(format!("*{pointer}"), |lvalue| self.text(lvalue));
        self.overwrite(target.value, Part::whole(format!("{function}({name})"), element)).map(|()| true)
    }

    pub(super) fn clobber(&mut self, object: Operand, whole: Part<'a>, writes: bool, depth: u32) -> Result<bool> {
        let mut may_write = writes;
        for part in pointers(&whole, depth) {
            let address = self.code.offset_by(object, part.offset);
            let (pointer, element) = (self.code.load(Type::Pointer, address, false), self.element_of(part.ty));
            let writes = part.ty.pointee().is_some_and(|pointee| !pointee.is_const());
            may_write |= self.clobber_around(&part.name, pointer, element, writes, depth + 1)?;
        }
        if writes {
            self.overwrite(object, whole)?;
        }
        Ok(may_write)
    }

    /// Takes the whole object that a pointer points into for an array of `element`. It may point into none.
    fn clobber_around(
        &mut self,
        name: &str,
        address: Operand,
        element: CType<'a>,
        writes: bool,
        depth: u32,
    ) -> Result<bool> {
        let whole = Part::whole(format!("{name}[*]"), element);
        let has_pointers = !pointers(&whole, depth).is_empty();
        if !writes && !has_pointers {
            return Ok(false);
        }
        let stride = element.size().and_then(|size| u32::try_from(size).ok()).unwrap_or(1);
        let start = self.code.define(Type::Pointer, |to| Instruction::Rewind { to, address, stride });
        // A struct may be the head of a larger one, whose size need not be a multiple of its own.
        let is_head = element.is_record() && writes;
        if is_head {
            self.linker.assume(
                "a function without a body takes what a pointer to a struct leads to for an array of that struct",
            );
        }
        let (mut may_write, elements) = (writes, [element, self.byte_type()]);
        for writes in [(has_pointers, false), (writes, true)].into_iter().filter(|pass| pass.0).map(|pass| pass.1) {
            let bytes = self.code.room(start, writes);
            let elements = &elements[..1 + usize::from(is_head && writes)];
            self.each_element(start, elements, bytes, |this, address, ty| match writes {
                true => this.overwrite(address, Part { ty, ..whole.clone() }),
                false => this.clobber(address, whole.clone(), false, depth).map(|wrote| may_write |= wrote),
            })?;
        }
        Ok(may_write)
    }
}

fn is_to_data(ty: CType) -> bool {
    ty.pointee().is_some_and(|pointee| pointee.signature().is_none())
}

/// The pointers to follow from a part that `depth` others have led to.
fn pointers<'a>(whole: &Part<'a>, depth: u32) -> Vec<Part<'a>> {
    let mut found = Vec::new();
    if depth < DEEPEST && scalar_count(whole.ty) <= MOST_SCALARS {
        whole.clone().scalars(&|_| false, &mut found);
    }
    found.retain(|part| is_to_data(part.ty));
    if found.len() > MOST_POINTERS { Vec::new() } else { found }
}
