//! Sets a second function beside the entry, and asserts that the two agree.
//!
//! Every object that can be written has a twin, which holds it as the rival left it. Inputs go into both. The two are
//! exchanged around the rival's call, so each function keeps its own state, at the same addresses.

use fprec_model::program::{GlobalId, Literal, Operand, Role};
use fprec_model::{Class, Id, IntType, Kind, Op, Type};
use fprec_numerics::{Float, Format, Rational, Rounding, rational};

use super::plan::Plan;
use crate::ctype::{CType, Declaration, Signature};
use crate::linker::Linker;
use crate::lower::{Argument, Lowering};
use crate::parts::Part;
use crate::{Against, Result, constant};

/// The scalars of a returned struct.
const MOST_COMPARED: u64 = 4096;

pub struct Rival<'a> {
    pub function: Declaration<'a>,
    closeness: &'a Against,
    /// For each global, in order: its twin, if it can be written.
    twins: Vec<Option<GlobalId>>,
}

impl<'a> Rival<'a> {
    pub fn new(linker: &Linker<'a>, entry: Declaration<'a>, against: &'a Against) -> Result<Self> {
        let function = linker.codebase.function(Some(&against.function))?;
        let [own, theirs] = [entry, function].map(Signature::of);

        let fits = |(&a, &b): (&CType, &CType)| match (a.pointee(), b.pointee()) {
            (Some(a), Some(b)) => a.is_same(b),
            _ => a.is_float() && b.is_float() || a.is_same(b),
        };
        let has_pointer = |ty: CType| {
            let mut parts = Vec::new();
            Part::whole("", ty).scalars(&|_| false, &mut parts);
            parts.iter().any(|part| part.ty.pointee().is_some())
        };
        let problem = if own.parameters.len() != theirs.parameters.len()
            || !own.parameters.iter().zip(&theirs.parameters).all(fits)
        {
            "takes other parameters than"
        } else if !fits((&own.returns, &theirs.returns)) {
            "returns another type than"
        } else if crate::parts::scalar_count(own.returns) > MOST_COMPARED || has_pointer(own.returns) {
            "returns a pointer or a very large struct, which cannot be compared with that of"
        } else {
            return Ok(Self { function, closeness: against, twins: Vec::new() });
        };
        Err(linker.error(function.span(), format!("`{}` {problem} `{}`", function.name(), entry.name())))
    }

    /// Once every global is known.
    pub fn make_twins(&mut self, linker: &mut Linker<'a>, plan: &Plan<'a>) -> Result<()> {
        if plan.init.is_some() && linker.uses_heap() {
            return Err(
                linker.error(self.function.span(), "the two functions would share what `--init` puts on the heap")
            );
        }
        if let Some(name) = plan.unobserved.first() {
            return Err(linker.error(self.function.span(), format!("`{name}` is too large to compare")));
        }
        linker.assume("a run on which either function does not return is not compared");
        linker.assume(
            "`static` and `volatile` variables, devices, pointers, and arguments of functions without a body are not compared",
        );
        for id in linker.globals.ids().collect::<Vec<_>>() {
            let twin = (!linker.globals[id].read_only).then(|| linker.globals[id].clone());
            self.twins.push(twin.map(|twin| linker.globals.push(twin)));
        }
        Ok(())
    }

    pub fn twin(&self, object: GlobalId) -> Option<GlobalId> {
        *self.twins.get(object.index())?
    }

    fn pairs(&self) -> impl Iterator<Item = (GlobalId, GlobalId)> {
        self.twins.iter().enumerate().filter_map(|(index, twin)| Some((GlobalId::new(index), (*twin)?)))
    }
}

impl<'a> Lowering<'a, '_> {
    /// Both functions start from what the init function left.
    pub(super) fn copy_to_twins(&mut self, rival: &Rival) {
        for (object, twin) in rival.pairs() {
            let size = self.linker.globals[object].object.size;
            self.code.copy_bytes(Operand::Global(twin), Operand::Global(object), size);
        }
    }

    /// `result` is the entry's, which has just been called with these arguments.
    pub(super) fn compare_with_rival(
        &mut self,
        plan: &Plan<'a>,
        rival: &Rival<'a>,
        arguments: &[Argument<'a>],
        result: Option<Operand>,
    ) -> Result<()> {
        let entry = plan.entry.preconditions.function;
        let own = self.outputs(plan, result, Signature::of(entry).returns)?;
        if own.is_empty() {
            let message = format!(
                "`{}` has nothing to compare: it returns no number, and writes none that a caller can read",
                entry.name()
            );
            return Err(self.linker.error(entry.span(), message));
        }
        self.exchange_twins(rival);
        self.code.span = rival.function.span();
        self.shorten(&plan.varying, arguments);
        self.check_requires(rival.function, arguments)?;
        let result = self.call_defined(rival.function, arguments)?;
        self.lengthen(&plan.varying);
        let theirs = self.outputs(plan, result, Signature::of(rival.function).returns)?;
        self.exchange_twins(rival);

        let (mut all, names) = (self.code.truth(true), [entry.name(), rival.function.name()]);
        self.code.span = entry.span();
        for ((name, a), (_, b)) in own.into_iter().zip(theirs) {
            for (function, value) in names.into_iter().zip([a, b]) {
                self.code.observe(Role::Assigned, &format!("{name} of {function}"), value);
            }
            let agrees = self.agrees(a, b, rival.closeness);
            all = self.code.apply(Op::And, &[all, agrees]);
        }
        self.code.check(Kind::Assertion, all, &format!("{} agrees with {}", names[0], names[1]));
        Ok(())
    }

    fn exchange_twins(&mut self, rival: &Rival) {
        for (object, twin) in rival.pairs() {
            let object_itself = self.linker.globals[object].object.clone();
            let (size, spare) = (object_itself.size, Operand::Slot(self.code.function.slots.push(object_itself)));
            let [object, twin] = [object, twin].map(Operand::Global);
            [(spare, object), (object, twin), (twin, spare)]
                .into_iter()
                .for_each(|(to, from)| self.code.copy_bytes(to, from, size));
        }
    }

    /// What a caller can see, by name. A `static` variable is a function's own business: it shows in later results.
    fn outputs(
        &mut self,
        plan: &Plan<'a>,
        result: Option<Operand>,
        returns: CType<'a>,
    ) -> Result<Vec<(String, Operand)>> {
        let is_private = |id| self.linker.variables.iter().any(|(it, own)| *own == id && !it.is_external());
        let written: Vec<_> = plan.outputs.iter().filter(|output| !is_private(output.object)).collect();
        let mut parts = Vec::new();
        for output in written {
            let own = Operand::Global(output.object);
            let found = self.follow(output).map(|(object, exists)| self.code.apply(Op::Select, &[exists, object, own]));
            parts.push((found.unwrap_or(own), output.part.clone()));
        }
        let mut values = Vec::new();
        match result {
            Some(record) if returns.is_record() => {
                let fields = Part::whole("return", returns).numbers(MOST_COMPARED).unwrap_or_default();
                parts.extend(fields.into_iter().map(|part| (record, part)));
            }
            result => values.extend(result.map(|value| ("return".to_owned(), value))),
        }
        for (object, part) in parts {
            let address = self.code.offset_by(object, part.offset);
            let value = match part.bits {
                Some(_) => {
                    let place = self.inside(address, 0, part.ty, part.bits);
                    self.read(place)?
                }
                None => self.code.load(self.scalar(part.ty)?, address, false),
            };
            values.push((part.name, value));
        }
        Ok(values)
    }

    /// Any NaN agrees with any other. A wider result is first rounded to the narrower type.
    fn agrees(&mut self, a: Operand, b: Operand, closeness: &Against) -> Operand {
        let (Type::Float(own), Type::Float(theirs)) = (self.code.type_of(a), self.code.type_of(b)) else {
            let same = self.code.apply(Op::Eq, &[a, b]);
            let tolerance = closeness.tolerance.as_ref().filter(|_| matches!(self.code.type_of(a), Type::Int(_)));
            let near = tolerance.map(|tolerance| self.differs_by_at_most([a, b], tolerance));
            return self.any([Some(same), near]);
        };
        let format = if own.holds(theirs) { theirs } else { own };
        let pair = [a, b].map(|value| self.code.convert(value, Type::Float(format), false));
        let int = Type::Int(IntType::signed(format.bits() as u8));
        let bits = pair.map(|value| self.code.operation(Op::Reinterpret, int, &[value], false));
        let same = self.code.apply(Op::Eq, &bits);
        let nans = pair.map(|value| self.code.apply(Op::Is(Class::Nan), &[value]));
        let both_nan = self.code.apply(Op::And, &nans);
        let by_tolerance = closeness.tolerance.as_ref().map(|tolerance| self.differs_by_at_most([a, b], tolerance));
        let by_ulps = closeness.ulps.map(|ulps| {
            let clearly = self.are_clearly_near(pair, format, ulps);
            let exactly = self.are_apart_by_at_most(pair, bits, format, ulps);
            let near = self.code.apply(Op::Or, &[clearly, exactly]);
            self.if_finite(pair, near)
        });
        self.any([Some(same), Some(both_nan), by_tolerance, by_ulps])
    }

    fn any<const N: usize>(&mut self, tests: [Option<Operand>; N]) -> Operand {
        tests.into_iter().flatten().reduce(|a, b| self.code.apply(Op::Or, &[a, b])).expect("there is a test")
    }

    /// The difference is taken as a C program would take it: exactly for integers, and otherwise in `double` or wider.
    fn differs_by_at_most(&mut self, pair: [Operand; 2], limit: &Rational) -> Operand {
        let widest = pair.iter().try_fold(Format::Double, |widest, &value| match self.code.type_of(value) {
            Type::Float(format) => Some(if widest.holds(format) { widest } else { format }),
            _ => None,
        });
        let rounded = |format| Literal::float(Float::from_rational(format, limit, Rounding::Down));
        let limit = self.code.literal(widest.map_or_else(|| constant::real(limit), rounded));
        let pair = pair.map(|value| self.code.convert(value, self.code.type_of(limit), false));
        let distance = self.distance(pair);
        self.code.apply(Op::Le, &[distance, limit])
    }

    fn distance(&mut self, pair: [Operand; 2]) -> Operand {
        let difference = self.code.apply(Op::Sub, &pair);
        self.code.apply(Op::Abs, &[difference])
    }

    /// It adds no pair to those that are `ulps` apart, but proofs can use it. Floats are spaced by more than 2^-p of their
    /// size, and `ulps` spaces are a float, so the limit rounds to no more than that. So close, the difference is exact, and
    /// this far from zero it is not flushed.
    fn are_clearly_near(&mut self, pair: [Operand; 2], format: Format, ulps: u32) -> Operand {
        let precision = format.precision() as i32;
        let share = Rational::from(ulps.min(1 << (precision - 3).min(30))) * rational::pow2(-precision);
        let [share, least] = [share, format.smallest_normal() * rational::pow2(precision)]
            .map(|number| self.code.literal(Literal::float(Float::from_rational(format, &number, Rounding::Down))));
        let (distance, sizes) = (self.distance(pair), pair.map(|value| self.code.apply(Op::Abs, &[value])));
        let tests = sizes.map(|size| {
            let limit = self.code.apply(Op::Mul, &[size, share]);
            let tests = [self.code.apply(Op::Le, &[distance, limit]), self.code.apply(Op::Le, &[least, size])];
            self.code.apply(Op::And, &tests)
        });
        self.code.apply(Op::And, &tests)
    }

    /// Counts the steps from one float to the other. The two zeros are one place.
    fn are_apart_by_at_most(&mut self, pair: [Operand; 2], bits: [Operand; 2], format: Format, ulps: u32) -> Operand {
        let largest = IntType::signed(format.bits() as u8).max();
        let [a, b] = bits.map(|bits| {
            let size = self.code.apply_with(Op::And, bits, largest);
            if format != Format::X87 {
                return size;
            }
            // Its leading bit is stored, and would count as a long step.
            let (exponent, fraction) =
                (self.code.apply_with(Op::Shr, size, 64), self.code.apply_with(Op::And, size, i64::MAX.into()));
            let exponent = self.code.apply_with(Op::Shl, exponent, 63);
            self.code.apply(Op::Or, &[exponent, fraction])
        });
        let limit = self.code.number(self.code.type_of(a), i128::from(ulps).min(largest));
        let within = [[a, b], [b, a]].map(|pair| {
            let steps = self.code.apply(Op::Sub, &pair);
            self.code.apply(Op::Le, &[steps, limit])
        });
        let (along, left) = (self.code.apply(Op::And, &within), self.code.apply(Op::Sub, &[limit, a]));
        let across = self.code.apply(Op::Le, &[b, left]);
        let signs = pair.map(|value| self.code.apply(Op::Is(Class::Negative), &[value]));
        let crosses_zero = self.code.apply(Op::Xor, &signs);
        self.code.apply(Op::Select, &[crosses_zero, across, along])
    }

    fn if_finite(&mut self, pair: [Operand; 2], test: Operand) -> Operand {
        pair.into_iter().fold(test, |test, value| {
            let is_finite = self.classification(rucc_sema::Classify::Finite, value, value);
            self.code.apply(Op::And, &[is_finite, test])
        })
    }
}
