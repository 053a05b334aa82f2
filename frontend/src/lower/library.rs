//! The library functions that become instructions: libm, memory, input and output, and those of other verifiers.

use fprec_model::program::{Input, Instruction, Operand, Terminator};
use fprec_model::{IntType, Kind, Op, Type, Value};
use fprec_numerics::{BigInt, Format, MathFn, Rational, Rounding};
use rucc_sema::{Classify, ExprId, ExprKind};

use super::{Argument, Lowering};
use crate::builder::{BYTE, INT, OFFSET};
use crate::ctype::{self, CType};
use crate::{Result, constant};

const UNMODELLED: [&str; 8] =
    ["longjmp", "_longjmp", "siglongjmp", "raise", "atexit", "fetestexcept", "fegetexceptflag", "feenableexcept"];
const PRINTING: [&str; 10] =
    ["printf", "fprintf", "vprintf", "vfprintf", "puts", "fputs", "putchar", "fputc", "putc", "fwrite"];

/// A call of one of these is a failed assertion, whatever its body.
pub fn is_failure(name: &str) -> bool {
    matches!(
        name,
        "reach_error"
            | "__VERIFIER_error"
            | "__assert_fail"
            | "__assert_func"
            | "__assert"
            | "klee_report_error"
            | "klee_abort"
    )
}

pub fn is_assertion(name: &str) -> bool {
    matches!(name, "__fprec_assert" | "assert" | "__VERIFIER_assert" | "__CPROVER_assert" | "klee_assert")
}

pub fn is_assumption(name: &str) -> bool {
    matches!(name, "__VERIFIER_assume" | "__CPROVER_assume" | "klee_assume" | "__ESBMC_assume" | "__builtin_assume")
}

pub fn is_nondet(name: &str) -> bool {
    name.starts_with("__VERIFIER_nondet_") || name.starts_with("nondet_")
}

/// The operation behind the `double` version of a libm function.
fn operation(name: &str) -> Option<Op> {
    Some(match name {
        "sqrt" => Op::Sqrt,
        "fabs" => Op::Abs,
        "fma" => Op::Fma,
        "fmin" => Op::Min,
        "fmax" => Op::Max,
        "copysign" => Op::CopySign,
        "floor" => Op::Round(Some(Rounding::Down)),
        "ceil" => Op::Round(Some(Rounding::Up)),
        "trunc" => Op::Round(Some(Rounding::TowardZero)),
        "round" | "lround" | "llround" => Op::Round(Some(Rounding::NearestAway)),
        "roundeven" => Op::Round(Some(Rounding::NearestEven)),
        "rint" | "nearbyint" | "lrint" | "llrint" => Op::Round(None),
        "scalbn" | "scalbln" => Op::Math(MathFn::Ldexp),
        "drem" => Op::Math(MathFn::Remainder),
        _ => Op::Math(MathFn::from_name(name)?),
    })
}

fn question(name: &str) -> Option<Classify> {
    Some(match name {
        "isnan" => Classify::Nan,
        "isfinite" | "finite" => Classify::Finite,
        "isnormal" => Classify::Normal,
        "signbit" => Classify::SignBit,
        _ => return None,
    })
}

impl<'a> Lowering<'a, '_> {
    /// Lowers a call that asserts or assumes its first argument, and says whether it was one.
    pub(super) fn verifier_test(&mut self, name: &str, call: ExprId, arguments: &[ExprId]) -> Result<bool> {
        let (asserts, assumes) = (is_assertion(name), is_assumption(name));
        let Some(&first) = arguments.first().filter(|_| asserts || assumes) else { return Ok(false) };
        let condition = self.test(first)?;
        self.at(call);
        if asserts {
            let message = arguments.get(1).and_then(|&message| self.string_argument(message));
            self.code.check(Kind::Assertion, condition, &message.unwrap_or_else(|| self.text(first)));
        } else {
            self.code.emit(Instruction::Assume { condition });
        }
        Ok(true)
    }

    pub(super) fn fail(&mut self, name: &str, arguments: &[Argument]) {
        let message = arguments.first().and_then(|argument| self.string_argument(argument.source?));
        let (never, message) = (self.code.truth(false), message.filter(|_| name == "__assert_fail"));
        self.code.check(Kind::Assertion, never, &message.unwrap_or_else(|| format!("`{name}` is not called")));
        if name.starts_with("__assert") {
            self.code.leave(Terminator::Halt);
        }
    }

    fn string_argument(&self, expression: ExprId) -> Option<String> {
        match self.unit.tree[expression].kind {
            ExprKind::Str(id) => Some(self.string(id)),
            ExprKind::Convert { operand, .. } | ExprKind::Cast(operand) => self.string_argument(operand),
            _ => None,
        }
    }

    /// `None` if `name` is not such a function, and else its result.
    pub(super) fn library(
        &mut self,
        name: &str,
        returns: CType<'a>,
        arguments: &[Argument<'a>],
        wanted: bool,
    ) -> Result<Option<Option<Operand>>> {
        if let Some(value) = self.libm(name, returns, arguments)?.or_else(|| self.memory(name, arguments)) {
            return Ok(Some(Some(value)));
        }
        let mut result = None;
        match (name, arguments) {
            _ if is_nondet(name) => {
                result = if returns.is_void() { None } else { Some(self.unknown_value(name, returns)?) };
            }
            ("abort" | "exit" | "_exit" | "_Exit" | "quick_exit" | "klee_silent_exit", _) => {
                self.code.leave(Terminator::Halt)
            }
            _ if UNMODELLED.contains(&name) => {
                self.code.unmodelled(&format!("a call of `{name}`"));
            }
            // Each gives 0. Without `longjmp` and `fetestexcept`, nothing shows what else they do.
            ("setjmp" | "_setjmp" | "feclearexcept" | "feraiseexcept" | "srand", [_])
            | ("sigsetjmp" | "fesetexceptflag", [_, _]) => {}
            ("signal", [_, _]) => self.linker.assume("signal handlers never run"),
            ("fflush" | "fclose" | "setvbuf", _) if wanted => self.linker.assume(format!("`{name}` succeeds")),
            ("fflush" | "fclose" | "setvbuf" | "perror" | "setbuf", _) => {}
            ("klee_print_expr" | "klee_warning" | "klee_prefer_cex", _) => {}
            _ if PRINTING.contains(&name) => {
                self.print(name, arguments);
                self.hand_over(arguments);
                result = if wanted { Some(self.unknown_value(name, returns)?) } else { None };
            }
            ("rand", []) => result = Some(self.between(name, INT, 0, i32::MAX.into())),
            ("getchar" | "getc" | "fgetc", _) => result = Some(self.between(name, INT, -1, 255)),
            ("scanf", [_, targets @ ..]) | ("fscanf" | "sscanf", [_, _, targets @ ..]) => {
                self.linker.assume(format!("`{name}` sets every argument, whatever it returns"));
                targets.iter().try_for_each(|target| self.scan_into(name, target).map(drop))?;
                result = wanted.then(|| self.between(name, INT, -1, targets.len() as i128));
            }
            ("fread", [target, size, count, _]) => {
                let factors = [size, count].map(|factor| self.code.convert(factor.value, OFFSET, false));
                let bytes = self.code.apply(Op::Mul, &factors);
                self.linker.assume("`fread` fills its buffer, whatever it returns");
                self.overwrite_bytes(Some(name), target, bytes)?;
                result = wanted.then(|| self.up_to(name, factors[1]));
            }
            ("klee_make_symbolic", [target, bytes, ..]) => {
                let bytes = self.code.convert(bytes.value, OFFSET, false);
                self.overwrite_bytes(None, target, bytes)?;
            }
            ("klee_int", [label]) => result = Some(self.unknown_value(&self.text_or(name, label), returns)?),
            ("klee_range", [start, end, label]) => {
                result = Some(self.klee_range(&self.text_or(name, label), start.value, end.value))
            }
            ("__fprec_unmodelled", [what]) => self.code.unmodelled(&self.text_or(name, what)),
            (_, [sign, digits, power, divides]) if name.starts_with("__fprec_decimal_") => {
                let real = self.decimal([sign, digits, power, divides].map(|argument| argument.value));
                result = Some(self.code.convert(real, self.scalar(returns)?, false));
            }
            ("__fprec_get_rounding", []) => result = Some(self.code.define(INT, |to| Instruction::GetRounding { to })),
            ("__fprec_set_rounding", [mode]) => self.code.emit(Instruction::SetRounding { mode: mode.value }),
            _ => return Ok(None),
        }
        Ok(Some(result))
    }

    /// Output has no effect, but for `%n`. What it reads through pointers is not checked.
    fn print(&mut self, name: &str, arguments: &[Argument]) {
        let stores_count = |format: &str| {
            format
                .replace("%%", "")
                .split('%')
                .skip(1)
                .any(|rest| rest.trim_start_matches(['h', 'l', 'j', 'z', 't']).starts_with('n'))
        };
        for argument in arguments {
            match argument.source.and_then(|source| self.string_argument(source)) {
                Some(text) if name.ends_with("printf") && stores_count(&text) => {
                    self.code.unmodelled("`%n` in a format")
                }
                None if argument.ty.pointee().is_some_and(|pointee| !pointee.is_record()) => {
                    self.linker.assume(format!("what `{name}` reads through pointers is valid"));
                }
                _ => {}
            }
        }
    }

    fn libm(&mut self, name: &str, returns: CType, arguments: &[Argument]) -> Result<Option<Operand>> {
        let long_double = ctype::format(self.unit.target.long_double_format).unwrap_or(Format::Double);
        let spellings = [
            (Some(name), Format::Double),
            (name.strip_suffix('f'), Format::Single),
            (name.strip_suffix('l'), long_double),
        ];
        for (stem, format) in spellings.into_iter().filter_map(|(stem, format)| Some((stem?, format))) {
            if let (Some(question), [argument]) = (question(stem.trim_start_matches("__")), arguments)
                && let Type::Float(_) = self.code.type_of(argument.value)
            {
                let holds = self.classification(question, argument.value, argument.value);
                return Ok(Some(self.code.convert(holds, INT, false)));
            }
            let Some(op) = operation(stem).filter(|op| op.arity() == arguments.len()) else { continue };
            if !arguments.iter().all(|argument| argument.ty.is_number()) {
                break;
            }
            let codebase = self.linker.codebase;
            if stem == "lgamma"
                && codebase.references.values().flatten().any(|&it| codebase.declaration(it).name() == "signgam")
            {
                self.code.unmodelled("what `lgamma` stores in `signgam`");
            }
            // An exponent too large to convert exactly is far beyond any that matters.
            let checked = op != Op::Math(MathFn::Ldexp);
            let operands: Vec<_> = arguments
                .iter()
                .map(|argument| self.code.convert(argument.value, Type::Float(format), checked))
                .collect();
            let value = self.arithmetic(op, &operands);
            let gives_integer = matches!(stem, "lround" | "llround" | "lrint" | "llrint");
            return Ok(Some(if gives_integer { self.convert(value, returns)? } else { value }));
        }
        Ok(None)
    }

    fn memory(&mut self, name: &str, arguments: &[Argument]) -> Option<Operand> {
        let types: &[Type] = match name {
            "memcpy" | "memmove" => &[Type::Pointer, Type::Pointer, OFFSET],
            "memset" => &[Type::Pointer, BYTE, OFFSET],
            "malloc" | "alloca" => &[OFFSET],
            "free" | "__fprec_object_size" => &[Type::Pointer],
            _ => return None,
        };
        let fits = |(argument, &ty): (&Argument, &Type)| {
            argument.ty.is_number() != (ty == Type::Pointer) || self.code.known_int(argument.value) == Some(0)
        };
        if types.len() != arguments.len() || !arguments.iter().zip(types).all(fits) {
            return None;
        }
        let values: Vec<_> =
            arguments.iter().zip(types).map(|(argument, &ty)| self.code.convert(argument.value, ty, false)).collect();
        let instruction = match (name, &values[..]) {
            ("memset", &[to, byte, count]) => Instruction::FillBytes { to, byte, count },
            (_, &[to, from, count]) => Instruction::CopyBytes { to, from, count },
            ("free", &[address]) => Instruction::Free { address },
            ("__fprec_object_size", &[address]) => {
                return Some(self.code.define(OFFSET, |to| Instruction::SizeOf { to, address }));
            }
            _ => {
                self.linker.assume("allocating memory never fails");
                let (bytes, on_stack) = (values[0], name == "alloca");
                return Some(self.code.define(Type::Pointer, |to| Instruction::Allocate { to, bytes, on_stack }));
            }
        };
        self.code.emit(instruction);
        Some(values[0])
    }

    /// For `strtod`: sign × digits, multiplied or divided by a power of ten below the 512th, as a real. Each factor is a
    /// constant, so the arithmetic is linear.
    fn decimal(&mut self, [sign, digits, power, divides]: [Operand; 4]) -> Operand {
        let (divides, digits) =
            (self.code.convert(divides, Type::Bool, false), self.code.convert(digits, Type::Real, false));
        let magnitude = (0..9).fold(digits, |value, bit| {
            let factor = Rational::from(BigInt::from(10).pow(1 << bit));
            let [less, more] = [Rational::ONE / &factor, factor].map(|factor| {
                let factor = self.code.literal(constant::real(&factor));
                self.code.apply(Op::Mul, &[value, factor])
            });
            let (scaled, mask) =
                (self.code.apply(Op::Select, &[divides, less, more]), self.code.apply_with(Op::And, power, 1 << bit));
            let is_set = self.code.convert(mask, Type::Bool, false);
            self.code.apply(Op::Select, &[is_set, scaled, value])
        });
        let (is_negative, negated) = (self.code.apply_with(Op::Lt, sign, 0), self.code.apply(Op::Neg, &[magnitude]));
        self.code.apply(Op::Select, &[is_negative, negated, magnitude])
    }

    fn between(&mut self, name: &str, ty: Type, low: i128, high: i128) -> Operand {
        self.code.input(Input { name: name.into(), ty, range: Some((Value::Int(low), Value::Int(high))) })
    }

    /// Any count from 0 to `most`.
    fn up_to(&mut self, name: &str, most: Operand) -> Operand {
        let count =
            self.between(name, OFFSET, 0, self.code.known_int(most).map_or(IntType::OFFSET.max(), |most| most.max(0)));
        let condition = self.code.apply(Op::Le, &[count, most]);
        self.code.emit(Instruction::Assume { condition });
        count
    }

    /// The string literal that an argument is, or else the name of the function.
    fn text_or(&self, function: &str, label: &Argument) -> String {
        label.source.and_then(|label| self.string_argument(label)).unwrap_or_else(|| function.into())
    }

    fn klee_range(&mut self, name: &str, start: Operand, end: Operand) -> Operand {
        let [start, end] = [start, end].map(|limit| self.code.convert(limit, INT, false));
        match (self.code.known_int(start), self.code.known_int(end)) {
            (Some(start), Some(end)) if start < end => self.between(name, INT, start, end - 1),
            _ => {
                let value = self.code.input(Input { name: name.into(), ty: INT, range: None });
                for (op, operands) in [(Op::Le, [start, value]), (Op::Lt, [value, end])] {
                    let condition = self.code.apply(op, &operands);
                    self.code.emit(Instruction::Assume { condition });
                }
                value
            }
        }
    }
}
