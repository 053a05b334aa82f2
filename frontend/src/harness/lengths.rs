//! Arrays whose length depends on a parameter. Each is made at its longest, and shortened for the length of a call.

use fprec_model::program::{GlobalId, Instruction};
use fprec_model::{Op, Type};

use super::bounds::Preconditions;
use super::plan::Planner;
use crate::acsl::{Binding, Scope, Term};
use crate::builder::OFFSET;
use crate::lower::{Argument, Lowering};

/// The counts at which a length is tried, beside the largest. Rounding down or up to a multiple shows among them.
const COUNTS_TRIED: i64 = 256;

/// A term that a length is at least, and what to add to it.
pub type Extent<'t, 'a> = (&'t Term, i128, Scope<'a>);

/// Its elements lie `stride` bytes apart.
pub struct Varying {
    pub object: GlobalId,
    pub length: Linear,
    pub stride: u64,
}

/// `fixed` elements, and `each` more for each unit of a parameter.
#[derive(Clone, Copy)]
pub struct Linear {
    parameter: usize,
    fixed: i128,
    each: i128,
}

impl<'a> Planner<'a, '_> {
    /// The greatest of the extents, if that rises in equal steps with one parameter.
    pub fn linear(&self, extents: &[Extent<'_, 'a>], call: &Preconditions<'a>) -> Option<Linear> {
        let counts = call.function.parameters().zip(&self.counts).enumerate();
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
                (each > 0 && (2..most.min(COUNTS_TRIED)).chain([most]).all(is_on_line)).then_some(Linear {
                    parameter,
                    fixed,
                    each,
                })
            },
        )
    }
}

impl<'a> Lowering<'a, '_> {
    /// Makes each array as long as these arguments say.
    pub(super) fn shorten(&mut self, arrays: &[Varying], arguments: &[Argument<'a>]) {
        for &Varying { object, length: Linear { parameter, fixed, each }, stride } in arrays {
            let given = arguments[parameter].value;
            let (count, zero) = (self.code.convert(given, OFFSET, false), self.code.size(0));
            let count = if matches!(self.code.type_of(given), Type::Int(int) if int.signed) {
                let is_negative = self.code.apply(Op::Lt, &[count, zero]);
                self.code.apply(Op::Select, &[is_negative, zero, count])
            } else {
                count
            };
            let varying = self.code.apply_with(Op::Mul, count, each * i128::from(stride));
            let bytes = self.code.apply_with(Op::Add, varying, fixed * i128::from(stride));
            self.code.emit(Instruction::Shorten { object, bytes });
        }
    }

    /// Makes them whole again, for the harness to read and write.
    pub(super) fn lengthen(&mut self, arrays: &[Varying]) {
        for &Varying { object, .. } in arrays {
            let bytes = self.code.size(self.linker.globals[object].object.size);
            self.code.emit(Instruction::Shorten { object, bytes });
        }
    }
}
