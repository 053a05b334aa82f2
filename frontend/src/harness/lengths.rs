//! The lengths that declarations and contracts give to arrays. One that depends on a parameter is made at its longest,
//! and shortened for the length of a call.

use fprec_model::Op;
use fprec_model::program::{self, GlobalId, Instruction};
use rucc_types::ArrayLen;

use super::bounds::Preconditions;
use super::plan::Planner;
use crate::acsl::{Binding, Form, Number, Scope, Term};
use crate::ctype::{CType, Declaration};
use crate::lower::{Argument, Lowering};

/// The counts at which a length is tried, beside the largest.
const COUNTS_TRIED: i64 = 16;

/// A term that a length is at least, and what to add to it.
pub type Extent<'t, 'a> = (&'t Term, i128, Scope<'a>);

/// Its elements lie `stride` bytes apart.
pub struct Varying {
    pub object: GlobalId,
    pub length: Linear,
    pub stride: i64,
}

/// `fixed` elements, and `each` more for each unit of a parameter.
#[derive(Clone, Copy)]
pub struct Linear {
    parameter: usize,
    fixed: i64,
    each: i64,
}

/// A length that a declaration or a contract gives.
#[derive(Clone, Copy)]
pub struct Stated {
    pub longest: i128,
    /// Whether it depends on a parameter, and how if that is simple.
    pub varies: bool,
    pub linear: Option<Linear>,
    /// Whether it is greatest where the parameters are. Otherwise `longest` may be short of it.
    pub rises: bool,
}

/// The elements of a variable-length array, and how many of its dimensions lie around them.
pub fn without_variable_rows(ty: CType) -> (CType, usize) {
    match ty.array() {
        Some((row, length))
            if ty.size().is_none() && (row.size().is_none() || matches!(length, ArrayLen::Variable(_))) =>
        {
            let (element, dimensions) = without_variable_rows(row);
            (element, dimensions + 1)
        }
        _ => (ty, 0),
    }
}

/// Whether a term plainly never falls as the counts in it rise.
fn rises(term: &Term, scope: &Scope) -> bool {
    let is_factor = |term: &Term| scope.integer(term).is_none_or(|it| it >= 0);
    let is_constant = |index: usize| scope.integer(&term.operands[index]).is_some();
    let keeps_order = match term.form {
        _ if scope.integer(term).is_some() => return true,
        Form::Name(_) | Form::Cast(_) | Form::Arithmetic(Op::Add | Op::Min | Op::Max) => true,
        Form::Arithmetic(Op::Mul | Op::Shl) => term.operands.iter().all(is_factor),
        Form::Arithmetic(Op::Div | Op::Shr) => is_constant(1) && is_factor(&term.operands[1]),
        Form::Arithmetic(Op::Sub) => is_constant(1),
        _ => false,
    };
    keeps_order && term.operands.iter().all(|it| rises(it, scope))
}

/// Whether a term has no steps or corners, so that a few values tell whether it is a straight line.
fn is_polynomial(term: &Term, scope: &Scope) -> bool {
    let is_smooth =
        matches!(term.form, Form::Name(_) | Form::Cast(_) | Form::Arithmetic(Op::Add | Op::Sub | Op::Mul | Op::Shl));
    scope.integer(term).is_some() || is_smooth && term.operands.iter().all(|it| is_polynomial(it, scope))
}

impl<'a> Planner<'a, '_> {
    /// From `a[N]`, or from a type's name that stands for an array.
    pub fn declared_length(&mut self, parameter: Declaration<'a>, call: &Preconditions<'a>) -> Option<Stated> {
        let unit = parameter.unit;
        let mut written = unit.written_lengths(parameter.id, &self.linker.sources);
        let dimensions = 1 + without_variable_rows(parameter.ty().pointee()?).1;
        if let (Some(rows), Some(first)) = (self.options.length(parameter.name()), written.first_mut()) {
            let form = Form::Number(Number::integer(rows.into()));
            *first = Some(Term { form, operands: Vec::new(), span: parameter.span() });
        }
        let product = |a: Term, b| Term { form: Form::Arithmetic(Op::Mul), span: a.span, operands: vec![a, b] };
        let factors = written.get(..dimensions).and_then(|it| it.iter().cloned().collect::<Option<Vec<_>>>());
        if let Some(term) = factors.and_then(|it| it.into_iter().reduce(product)) {
            return self.stated(&[(&term, 0, call.own_scope())], call);
        }
        let (_, _, named) = unit.tree.spellings().iter().find(|spelling| spelling.0 == parameter.id)?;
        match unit.ctype(*named).array()? {
            (element, ArrayLen::Fixed(length))
                if dimensions == 1 && element.kind() == parameter.ty().pointee()?.kind() =>
            {
                Some(Stated { longest: length.into(), linear: None, varies: false, rises: true })
            }
            _ => None,
        }
    }

    /// The greatest of these extents.
    pub fn stated(&mut self, extents: &[Extent<'_, 'a>], call: &Preconditions<'a>) -> Option<Stated> {
        let lengths = extents
            .iter()
            .filter_map(|(term, change, scope)| self.largest(term, scope, call.function)?.checked_add(*change));
        let (longest, varies) = (lengths.max()?, extents.iter().any(|(term, _, scope)| scope.integer(term).is_none()));
        let rises = extents.iter().all(|(term, _, scope)| rises(term, scope));
        Some(Stated { longest, varies, rises, linear: varies.then(|| self.linear(extents, call)).flatten() })
    }

    /// A term's value when each count in it is at its most.
    fn largest(&mut self, term: &Term, scope: &Scope<'a>, function: Declaration<'a>) -> Option<i128> {
        let (mut scope, mut capped) = (scope.clone(), 0);
        for (name, binding) in scope.names.iter_mut().filter(|bound| term.mentions(bound.0)) {
            if let Binding::Parameter(own) = *binding {
                let count = function
                    .parameters()
                    .position(|parameter| parameter.name() == own && !name.is_empty())
                    .and_then(|index| *self.counts.get(index)?)?;

                (*binding, capped) = (Binding::Constant(count.value.into()), capped | count.counts);
            }
        }
        scope.integer(term).inspect(|_| self.capped |= capped)
    }

    /// The greatest of the extents, if that rises in equal steps with one parameter.
    fn linear(&self, extents: &[Extent<'_, 'a>], call: &Preconditions<'a>) -> Option<Linear> {
        extents.iter().all(|(term, _, scope)| is_polynomial(term, scope)).then_some(())?;
        let counts = call.function.parameters().zip(&self.counts).enumerate();
        let counts = counts.filter(|(_, (it, _))| it.ty().size() <= Some(8));
        counts.filter_map(|(index, (it, most))| Some((index, it.name(), (*most)?.value))).find_map(
            |(parameter, name, most)| {
                let at = |count: i64| {
                    let length = |(term, change, scope): &Extent| {
                        let mut scope = scope.clone();
                        let bound =
                            scope.names.iter_mut().filter(|it| matches!(it.1, Binding::Parameter(own) if own == name));
                        bound.for_each(|it| it.1 = Binding::Constant(count.into()));
                        scope.integer(term)?.checked_add(*change)
                    };
                    extents.iter().map(length).try_fold(i128::MIN, |most, length| Some(most.max(length?)))
                };
                let (fixed, each) = (at(0)?, at(1)?.checked_sub(at(0)?)?);
                let is_on_line =
                    |count: i64| at(count) == each.checked_mul(count.into()).and_then(|it| it.checked_add(fixed));
                (each > 0 && (2..most.min(COUNTS_TRIED)).chain([most]).all(is_on_line)).then_some(())?;
                // With these and an element's size below 2^31, their products fit.
                let [fixed, each] = [fixed, each].map(|it| i32::try_from(it).ok().map(i64::from));
                Some(Linear { parameter, fixed: fixed?, each: each? })
            },
        )
    }
}

impl<'a> Lowering<'a, '_> {
    /// Makes each array as long as these arguments say.
    pub(super) fn shorten(&mut self, arrays: &[Varying], arguments: &[Argument<'a>]) {
        for &Varying { object, length: Linear { parameter, fixed, each }, stride } in arrays {
            let extent = program::Extent { each: each * stride, fixed: fixed * stride };
            self.code.emit(Instruction::Shorten { object, count: arguments[parameter].value, extent });
        }
    }

    /// Makes them whole again, for the harness to read and write.
    pub(super) fn lengthen(&mut self, arrays: &[Varying]) {
        for &Varying { object, .. } in arrays {
            let extent = program::Extent { each: 0, fixed: self.linker.globals[object].object.size as i64 };
            let count = self.code.size(0);
            self.code.emit(Instruction::Shorten { object, count, extent });
        }
    }
}
