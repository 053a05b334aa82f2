//! The scalar operations that programs and graphs share.

use fprec_numerics::{MathFn, Rounding};

/// An operation on scalars. Unless a variant says otherwise, the operands have the result's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Integers wrap, floats round, reals are exact; likewise `Sub`, `Mul` and `Neg`.
    Add,
    Sub,
    Mul,
    /// Integer division truncates.
    Div,
    /// Integers only; takes the sign of the dividend.
    Rem,
    Neg,
    /// Floats and reals only, as are the operations down to `Math`.
    Abs,
    Sqrt,
    Fma,
    /// As C's `fmin` and `fmax`: a NaN operand is ignored.
    Min,
    Max,
    CopySign,
    /// To an integral value in the given direction, or else in the current rounding mode.
    Round(Option<Rounding>),
    Math(MathFn),
    /// Bitwise on integers, logical on Booleans; likewise `Or`, `Xor` and `Not`.
    And,
    Or,
    Xor,
    Not,
    /// The count may have any integer type.
    Shl,
    /// Arithmetic when the type is signed.
    Shr,
    /// Two operands of one type give a Boolean, which is false if either is NaN; likewise `Lt` and `Le`.
    Eq,
    Lt,
    Le,
    /// A float gives a Boolean.
    Is(Class),
    /// C's conversion from the operand's type: Boolean to integer, integer to integer, integer or float to float or
    /// real, float or real to integer (truncating), and real to float.
    Convert,
    /// The same bits, from a float to an integer as wide as its format, or back.
    Reinterpret,
    /// A Boolean, then the value if it is true, then the value if it is false.
    Select,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Nan,
    Infinite,
    Normal,
    /// The sign bit is set.
    Negative,
}

impl Op {
    pub fn arity(self) -> usize {
        match self {
            Self::Neg | Self::Abs | Self::Sqrt | Self::Round(_) | Self::Not => 1,
            Self::Is(_) | Self::Convert | Self::Reinterpret => 1,
            Self::Fma | Self::Select => 3,
            Self::Math(function) => function.arity(),
            _ => 2,
        }
    }

    /// Whether the target may choose the result, within its library's error.
    pub fn is_approximate(self) -> bool {
        matches!(self, Self::Math(function) if function.is_approximate())
    }

    /// The operation on these operands, much as C writes it.
    pub fn show(self, operands: &[String]) -> String {
        let name = match self {
            Self::Add => "+",
            Self::Sub | Self::Neg => "-",
            Self::Mul => "*",
            Self::Div => "/",
            Self::Rem => "%",
            Self::And => "&",
            Self::Or => "|",
            Self::Xor => "^",
            Self::Not => "~",
            Self::Shl => "<<",
            Self::Shr => ">>",
            Self::Eq => "==",
            Self::Lt => "<",
            Self::Le => "<=",
            Self::Math(function) => function.name(),
            _ => &format!("{self:?}").to_lowercase(),
        };
        match operands {
            [left, right] if !name.starts_with(char::is_alphabetic) => format!("{left} {name} {right}"),
            _ => format!("{name}({})", operands.join(", ")),
        }
    }
}
