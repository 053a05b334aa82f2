//! Arrays whose length depends on a parameter. Each is made at its longest, and shortened for the length of a call.

use fprec_model::program::{self, GlobalId, Instruction};

use super::bounds::Preconditions;
use super::plan::Planner;
use crate::acsl::{Binding, Scope, Term};

use crate::lower::{Argument, Lowering};

/// The counts at which a length is tried, beside the largest. Rounding down or up to a multiple shows among them.
const COUNTS_TRIED: i64 = 256;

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

impl<'a> Planner<'a, '_> {
    /// The greatest of the extents, if that rises in equal steps with one parameter.
    pub fn linear(&self, extents: &[Extent<'_, 'a>], call: &Preconditions<'a>) -> Option<Linear> {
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
