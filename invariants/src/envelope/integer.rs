//! Integer operations on sets of envelopes. Ends beyond 2^53 are rounded outward.

use fprec_model::envelope::{coarse_range, is_monotone_by_constant};
use fprec_model::{IntType, Kind, Kinds, Op, Type};
use fprec_numerics::{Interval, Rounding};

use super::arithmetic as exact;
use super::bounds::{Bounds, Nan};

pub fn whole(ty: IntType) -> Interval {
    Interval::from_ints(ty.min(), ty.max())
}

/// The type's ends are rounded inward, so that a yes is sure.
fn fits(range: Interval, ty: IntType) -> bool {
    range.leq(Interval::new(Interval::from_int(ty.min()).hi, Interval::from_int(ty.max()).lo))
}

fn anything(ty: IntType, exact: bool, fault: Option<Kind>) -> Bounds {
    Bounds { wraps: true, faults: fault.into_iter().collect::<Kinds>(), ..Bounds::within(whole(ty), exact) }
}

/// `constants` has the operands that are literals.
pub fn apply(op: Op, ty: IntType, from: Type, operands: &[Bounds], constants: [Option<i128>; 2]) -> Bounds {
    let a = &operands[0];
    let b = operands.get(1).unwrap_or(a);
    let single = a.exact && b.exact;
    let (unwrapped, can_overflow) = match (op, from) {
        (Op::Reinterpret, Type::Float(_)) => return Bounds::within(whole(ty), false),
        (Op::Convert, Type::Float(_) | Type::Real) => {
            let truncated = exact::integral(a, Some(Rounding::TowardZero)).tightened();
            let defined = !a.infinite && a.nan == Nan::Never && fits(truncated.range, ty);
            return if defined { truncated } else { anything(ty, false, Some(Kind::FloatToInt)) };
        }
        (Op::Convert, Type::Int(from)) if ty.holds(from.min()) && ty.holds(from.max()) => return a.copied(),
        (Op::Convert | Op::Reinterpret, _) => (a.copied(), false),
        (Op::Not, _) => {
            let ones = Bounds::exact(Interval::from_int(ty.wrap(-1)));
            let flipped = exact::sum(&ones, &exact::negated(a));
            return Bounds { range: flipped.range.meet(whole(ty)), exact: single, ..flipped }.tightened();
        }
        (Op::Add, _) => (exact::sum(a, b), true),
        (Op::Sub, _) => (exact::sum(a, &exact::negated(b)), true),
        (Op::Neg, _) => (exact::negated(a), true),
        (Op::Mul, _) => (exact::product(a, b), true),
        _ => return irregular(op, ty, a, b, constants),
    };
    if fits(unwrapped.range, ty) {
        return Bounds { exact: single, ..unwrapped }.tightened();
    }
    let wrapped = anything(ty, single, (can_overflow && ty.signed).then_some(Kind::Integer));
    // A range that wraps as a whole is only moved.
    let modulus = Interval::point(2f64.powi(ty.bits.into()));
    let turns = Interval::point(((unwrapped.range.lo - whole(ty).lo) / modulus.lo).floor());
    let moved = unwrapped.range - turns * modulus;
    if fits(moved, ty) {
        Bounds { wraps: true, faults: wrapped.faults, ..Bounds::within(moved, single) }
    } else {
        wrapped
    }
}

fn irregular(op: Op, ty: IntType, a: &Bounds, b: &Bounds, constants: [Option<i128>; 2]) -> Bounds {
    let (x, y, single) = (a.range, b.range, a.exact && b.exact);
    let undefined = match op {
        Op::Div | Op::Rem => y.contains(0.0),
        Op::Shl | Op::Shr => y.lo < 0.0 || y.hi >= ty.bits.into(),
        _ => false,
    };
    if undefined {
        return anything(ty, false, Some(Kind::Integer));
    }
    let power = || Interval::new(2f64.powi(y.lo as i32), 2f64.powi(y.hi as i32));
    let range = match op {
        Op::Div => (x / y).round(Rounding::TowardZero),
        Op::Rem if x.magnitude() < y.mignitude() => x,
        Op::Rem => x.join(Interval::ZERO).meet(Interval::symmetric((y.abs() - Interval::ONE).hi)),
        Op::Shl => x * power(),
        Op::Shr => (x / power()).round(Rounding::Down),
        _ => bitwise(op, ty, x, y),
    };
    let overflows = match op {
        Op::Div | Op::Rem => ty.signed && y.contains(-1.0) && x.lo <= whole(ty).lo,
        Op::Shl => !fits(range, ty) || (ty.signed && (x.lo < 0.0 || !single)),
        _ => false,
    };
    if overflows {
        return anything(ty, single, ty.signed.then_some(Kind::Integer));
    }
    if single || is_monotone_by_constant(op, ty, constants[1]) {
        return Bounds::within(range.meet(whole(ty)), single);
    }
    let (lo, hi) = coarse_range(op, ty, constants);
    Bounds::within(Interval::from_ints(lo, hi), false)
}

fn bitwise(op: Op, ty: IntType, x: Interval, y: Interval) -> Interval {
    const EXACT_INTEGERS: f64 = (1u64 << 53) as f64;
    if x.is_point() && y.is_point() && x.magnitude().max(y.magnitude()) <= EXACT_INTEGERS {
        let (x, y) = (x.lo as i128, y.lo as i128);
        return Interval::from_int(match op {
            Op::And => x & y,
            Op::Or => x | y,
            _ => x ^ y,
        });
    }
    let cap = |range: Interval| if range.lo >= 0.0 { range.hi } else { f64::INFINITY };
    let hi = match op {
        Op::And => cap(x).min(cap(y)),
        // No bit above the highest of either operand is set.
        _ => ((cap(x).max(cap(y)) as u128).checked_add(1).and_then(u128::checked_next_power_of_two))
            .and_then(|power| i128::try_from(power - 1).ok())
            .map_or(f64::INFINITY, |ones| Interval::from_int(ones).hi),
    };
    if hi.is_finite() { Interval::new(0.0, hi) } else { whole(ty) }
}
