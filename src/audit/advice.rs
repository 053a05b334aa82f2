//! Known rewrites, chosen by the shape of the computation around a fault.

use fprec_model::interpreter::ComputedId;
use fprec_model::system::spelling;
use fprec_model::{Op, Type};
use fprec_numerics::{Format, MathFn};

use super::cause::{Cause, Values};
use crate::Kind;

/// How far after an operation to look for what uses it.
const NEARBY: usize = 32;

/// A value in a run, seen through conversions.
#[derive(Clone, Copy)]
pub struct Shape<'a> {
    values: &'a Values,
    id: ComputedId,
}

impl<'a> Shape<'a> {
    pub fn new(values: &'a Values, id: ComputedId) -> Self {
        Self { values, id }
    }

    fn op(self) -> Option<Op> {
        self.values[self.id].op
    }

    fn operands(self) -> impl Iterator<Item = Self> + 'a {
        self.values[self.id].operands().iter().map(move |&id| match (Self { id, ..self }) {
            converted if converted.op() == Some(Op::Convert) => converted.operands().next().unwrap_or(converted),
            operand => operand,
        })
    }

    fn has(self, test: impl Fn(Self) -> bool) -> bool {
        self.operands().any(test)
    }

    fn calls(self, function: MathFn) -> bool {
        self.op() == Some(Op::Math(function))
    }

    fn is_one(self) -> bool {
        self.op().is_none() && self.values[self.id].ideal.abs() == 1.0
    }

    fn is_sum(self) -> bool {
        matches!(self.op(), Some(Op::Add | Op::Sub))
    }

    fn is_square(self) -> bool {
        let factors: Vec<_> = self.operands().map(|it| self.values[it.id].machine).collect();
        self.op() == Some(Op::Mul) && factors[0] == factors[1]
    }

    fn is_one_plus(self) -> bool {
        self.is_sum() && self.has(Self::is_one)
    }

    /// Whether it is a term, or a sum of terms, under a square root.
    fn is_under_root(self) -> bool {
        let mut sums = vec![self.id];
        for user in self.values.ids().skip(self.id.0 as usize + 1).map(|id| Self { id, ..self }) {
            if (user.id.0 - sums[sums.len() - 1].0) as usize > NEARBY {
                break;
            }
            match user.op().filter(|_| user.has(|it| sums.binary_search(&it.id).is_ok())) {
                Some(Op::Sqrt) => return true,
                Some(Op::Add) => sums.push(user.id),
                _ => {}
            }
        }
        false
    }

    /// The function's name for this value's type.
    fn name(self, function: MathFn) -> String {
        spelling(Op::Math(function), self.values[self.id].ty)
    }

    fn wider(self) -> &'static str {
        if matches!(self.values[self.id].ty, Type::Float(Format::Half | Format::Single)) {
            "double"
        } else {
            "long double"
        }
    }

    fn hypot(self) -> Option<String> {
        let is_norm = (self.is_square() || (self.is_sum() && self.has(Self::is_square))) && self.is_under_root();
        is_norm
            .then(|| format!("`{}(x, y)` gives sqrt(x*x + y*y) without forming the squares", self.name(MathFn::Hypot)))
    }
}

/// For a NaN, an infinity or a cast that does not fit.
pub fn for_fault(kind: Kind, at: Shape) -> Option<String> {
    use MathFn::*;
    Some(match (kind, at.op()?) {
        (Kind::Invalid, Op::Math(Asin | Acos)) => "clamp the argument to [-1, 1] first".into(),
        (Kind::Invalid, Op::Sqrt) if at.has(|it| it.op() == Some(Op::Sub)) => {
            "test the difference, or clamp it at 0 if it cannot really be negative; for a variance, sum the squares of \
             the deviations from the mean"
                .into()
        }
        (Kind::Invalid | Kind::DivByZero, Op::Sqrt | Op::Math(_)) => {
            "test that the argument is in the function's domain, or give the inputs a range".into()
        }
        (Kind::Invalid | Kind::DivByZero, Op::Div) => "test the divisor itself, just before dividing".into(),
        (Kind::Overflow, Op::Math(Exp | Exp2 | Exp10 | Sinh | Cosh)) => {
            "keep the exponent from being large and positive: e^x / (1 + e^x) is 1 / (1 + e^-x), and a ratio of \
             exponentials is the same with the largest exponent taken from each"
                .into()
        }
        (Kind::Overflow, Op::Convert) => "clamp the value to the narrower type's range first".into(),
        (Kind::Overflow | Kind::Underflow, _) => return at.hypot(),
        (Kind::FloatToInt, _) => {
            "saturate before the cast, with limits that the float type holds exactly: (float)INT32_MAX is 2^31, one too many"
                .into()
        }
        _ => return None,
    })
}

/// For an error that rounding makes.
pub fn for_error<'a>(cause: Cause, at: Shape<'a>) -> Option<String> {
    use MathFn::*;
    let all = |test: fn(Shape<'a>) -> bool| at.operands().all(test);
    let wider = at.wider();
    Some(match (cause, at.op()?) {
        (Cause::Cancellation, _) if at.is_one_plus() && at.has(|it| it.calls(Exp)) => {
            format!("`{}(x)` gives exp(x) - 1 without the subtraction", at.name(Expm1))
        }
        (Cause::Cancellation, _) if at.is_one_plus() && at.has(|it| it.calls(Cos)) => {
            "1 - cos(x) is 2 * sin(x/2) * sin(x/2), which does not cancel".into()
        }
        (Cause::Cancellation, _) if at.is_one_plus() && at.has(|it| it.calls(Pow) && it.has(Shape::is_one_plus)) => {
            format!("pow(1 + x, n) - 1 is `{}(n * {}(x))`", at.name(Expm1), at.name(Log1p))
        }
        (Cause::Cancellation, _) if at.is_one_plus() && at.has(|it| it.calls(Erf)) => {
            format!("`{}(x)` gives 1 - erf(x) without the subtraction", at.name(Erfc))
        }
        (Cause::Cancellation, _) if all(|it| it.calls(Exp)) => {
            format!("exp(a) - exp(b) is `exp(b) * {}(a - b)`", at.name(Expm1))
        }
        (Cause::Cancellation, _) if all(|it| it.calls(Log)) => {
            format!("log(a) - log(b) is `{}((a - b) / b)`", at.name(Log1p))
        }
        (Cause::Cancellation, _) if at.has(|it| it.op() == Some(Op::Sqrt)) => {
            "multiply by the conjugate: sqrt(a) - b is (a - b*b) / (sqrt(a) + b), where a - b*b often simplifies".into()
        }
        (Cause::Cancellation, _) if all(Shape::is_square) => "a*a - b*b is (a - b) * (a + b)".into(),
        (Cause::Cancellation, _) if at.has(Shape::is_square) && at.has(|it| it.op() == Some(Op::Div)) => {
            "for a variance, sum the squares of the deviations from the mean, or use Welford's update".into()
        }
        (Cause::Cancellation, _) if all(|it| it.op() == Some(Op::Mul)) => {
            format!("form the products in {wider}, or keep the rounding error of one with `fma`")
        }
        (Cause::Cancellation, _) => {
            format!("rearrange it so that the large parts cancel before they are rounded, or compute both in {wider}")
        }
        (Cause::Drift(_), _) => {
            format!("accumulate in {wider}, use Kahan's compensated sum, or count in an integer and multiply")
        }
        (Cause::LostTerm, Op::Math(Log | Log2 | Log10)) if at.has(Shape::is_one_plus) => {
            format!("`{}(x)` gives log(1 + x) without the sum", at.name(Log1p))
        }
        (Cause::LostTerm | Cause::Magnification, Op::Math(Pow)) if at.has(Shape::is_one_plus) => {
            format!("pow(1 + x, n) is `{}(n * {}(x))`", at.name(Exp), at.name(Log1p))
        }
        (Cause::LostTerm | Cause::Magnification, Op::Math(Acos | Asin)) => {
            format!("take the angle from `{}` of its sine and its cosine", at.name(Atan2))
        }
        (Cause::LostTerm | Cause::Magnification, Op::Math(Sin | Cos | Tan)) => {
            format!("keep the angle within one turn as it is built up, or compute it in {wider}")
        }
        (Cause::Underflow, _) => at.hypot().unwrap_or(format!("scale the operands first, or compute in {wider}")),
        (Cause::Parting, Op::Eq) => "compare with a tolerance, or count in an integer".into(),
        (Cause::Parting, Op::Convert | Op::Round(_)) => {
            "if the value is meant to be whole, round it to nearest instead of cutting it off".into()
        }
        (Cause::Parting, _) => format!("leave a margin in the test, count in an integer, or compute it in {wider}"),
        _ => return None,
    })
}
