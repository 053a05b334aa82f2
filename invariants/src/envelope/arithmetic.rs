//! Exact arithmetic on sets of envelopes whose ends are numbers, before any rounding.
//!
//! The model's envelope of a result is the set of results over all points of the operands' envelopes. So each rule here
//! bounds how far one such result lies from the result on the centres. All of it is outward-rounded interval arithmetic.

use fprec_model::Op;
use fprec_numerics::directed::{add_up, div_up, mul_up, sqrt_up};
use fprec_numerics::{Interval, MathFn, Rounding};

use super::bounds::{Bounds, Relative};

fn inexact(range: Interval, center: Interval, offset: Interval, relative: Relative) -> Bounds {
    Bounds { center, offset, relative, exact: false, ..Bounds::exact(range) }
}

/// An upper bound on a product of magnitudes, where zero times anything is zero.
fn times(a: f64, b: f64) -> f64 {
    if a == 0.0 || b == 0.0 { 0.0 } else { mul_up(a, b) }
}

fn same_sign(a: Interval, b: Interval) -> bool {
    (a.lo >= 0.0 && b.lo >= 0.0) || (a.hi <= 0.0 && b.hi <= 0.0)
}

pub fn negated(a: &Bounds) -> Bounds {
    Bounds { range: -a.range, center: -a.center, offset: -a.offset, ..a.copied() }
}

pub fn magnitude(a: &Bounds) -> Bounds {
    match () {
        _ if a.range.lo >= 0.0 => a.copied(),
        _ if a.range.hi <= 0.0 => negated(a),
        _ => {
            let relative = if a.relative.ratio.lo >= -1.0 { a.relative } else { Relative::UNKNOWN };
            let offset = Interval::symmetric(a.offset.magnitude());
            Bounds { range: a.range.abs(), center: a.center.abs(), offset, relative, ..a.copied() }
        }
    }
}

pub fn sum(a: &Bounds, b: &Bounds) -> Bounds {
    let relative = if same_sign(a.center, b.center) {
        // The sum's ratio is a weighted mean of the two.
        Relative { floor: add_up(a.relative.floor, b.relative.floor), ..a.relative.join(b.relative) }
    } else {
        // v(1 + ρ) + w = (v + w)(1 + ρ) − wρ, with v the larger.
        let (large, small) = if a.center.magnitude() >= b.center.magnitude() { (a, b) } else { (b, a) };
        let stray = add_up(times(small.center.magnitude(), large.relative.ratio.magnitude()), small.offset.magnitude());
        Relative { floor: add_up(large.relative.floor, stray), ..large.relative }
    };
    inexact(a.range + b.range, a.center + b.center, a.offset + b.offset, relative)
}

pub fn product(a: &Bounds, b: &Bounds) -> Bounds {
    let (x, y) = (a.relative, b.relative);
    // (1 + ρ)(1 + σ) − 1 grows with both while they are at least −1; written out, the ends do not lose small ratios.
    let combined = |r: Interval, s: Interval| r + s + r * s;
    let ratio = match x.ratio.lo >= -1.0 && y.ratio.lo >= -1.0 && x.ratio.is_bounded() && y.ratio.is_bounded() {
        true => {
            let end = |r, s| combined(Interval::point(r), Interval::point(s));
            end(x.ratio.lo, y.ratio.lo).join(end(x.ratio.hi, y.ratio.hi))
        }
        false => combined(x.ratio, y.ratio),
    };
    let floor = add_up(times(x.floor, b.range.magnitude()), times(y.floor, add_up(a.range.magnitude(), x.floor)));
    let offset = a.center * b.offset + b.center * a.offset + a.offset * b.offset;
    inexact(a.range * b.range, a.center * b.center, offset, Relative { ratio, floor })
}

pub fn square(a: &Bounds) -> Bounds {
    Bounds { range: a.range.square(), center: a.center.square(), ..product(a, a) }
}

/// The divisor's range does not hold zero.
pub fn quotient(a: &Bounds, b: &Bounds) -> Bounds {
    let center = a.center / b.center;
    let divisor_ratio = b.relative.ratio_from(b.center.mignitude());
    let relative = match divisor_ratio.lo > -1.0 && a.relative.floor.is_finite() {
        true => Relative {
            ratio: (a.relative.ratio - divisor_ratio) / (Interval::ONE + divisor_ratio),
            floor: div_up(a.relative.floor, b.range.mignitude().min(f64::MAX)),
        },
        false => Relative::UNKNOWN,
    };
    inexact(a.range / b.range, center, (a.offset - center * b.offset) / b.range, relative)
}

/// The range is not negative.
pub fn root(a: &Bounds) -> Bounds {
    let (range, center) = (a.range.sqrt(), a.center.sqrt());
    // √p − √v = (p − v) / (√p + √v), and is never more than √|p − v|.
    let steepest = Interval::symmetric(sqrt_up(a.offset.magnitude()));
    let offset = if (range + center).lo > 0.0 { (a.offset / (range + center)).meet(steepest) } else { steepest };
    let Relative { ratio, floor } = a.relative;
    let relative = match ratio.lo >= -1.0 {
        true => Relative { ratio: ratio / (Interval::ONE + (Interval::ONE + ratio).sqrt()), floor: sqrt_up(floor) },
        false => Relative::UNKNOWN,
    };
    inexact(range, center, offset, relative)
}

/// `op` is `Min` or `Max`.
pub fn extreme(op: Op, a: &Bounds, b: &Bounds) -> Bounds {
    if op == Op::Min {
        return negated(&extreme(Op::Max, &negated(a), &negated(b)));
    }
    if a.range.hi <= b.range.lo || b.range.hi <= a.range.lo {
        return if a.range.hi <= b.range.lo { b } else { a }.copied();
    }
    // x + r|x| and x − r|x| never decrease for r ≤ 1, so they bound a maximum as they bound its operands.
    let joined = a.relative.join(b.relative);
    let relative = match joined.ratio.magnitude() {
        reach if reach > 1.0 => Relative::UNKNOWN,
        _ if same_sign(a.center, b.center) => joined,
        reach => Relative { ratio: Interval::symmetric(reach), ..joined },
    };
    let result = inexact(a.range.max(b.range), a.center.max(b.center), a.offset.join(b.offset), relative);
    Bounds { exact: a.exact && b.exact, ..result }
}

/// Rounded to an integer; with no direction, down at `lo` and up at `hi`.
pub fn integral(a: &Bounds, direction: Option<Rounding>) -> Bounds {
    let [down, up] = [Rounding::Down, Rounding::Up].map(|fallback| a.range.round(direction.unwrap_or(fallback)));
    // Each of the two roundings moves its value by less than 1.
    let steps = |reach: f64| add_up(reach.floor(), if direction.is_some() { 1.0 } else { 2.0 });
    Bounds {
        range: down.join(up),
        center: a.center.round(direction.unwrap_or(Rounding::NearestEven)),
        offset: Interval::new(-steps(-a.offset.lo), steps(a.offset.hi)),
        relative: Relative::UNKNOWN,
        exact: a.exact && direction.is_some(),
        ..a.copied()
    }
}

/// `range` is the function's over the operands' ranges, which are inside its domain and hold no pole.
pub fn library(function: MathFn, operands: &[Bounds], range: Interval) -> Bounds {
    let each = |part: fn(&Bounds) -> Interval| operands.iter().map(part).collect::<Vec<_>>();
    let ranges = each(|operand| operand.range);
    let center = if operands.iter().all(|operand| operand.exact) {
        range
    } else {
        function.enclose(&each(|it| it.center)).range
    };
    // The way from v to a point goes through v(1 + ρ), which can lie a floor outside the range.
    let around = each(|operand| operand.range + Interval::symmetric(operand.relative.floor));
    let (mut offset, mut growth, mut floor) = (Interval::ZERO, Interval::ZERO, 0.0);
    for (index, operand) in operands.iter().enumerate().filter(|(_, operand)| !operand.exact) {
        offset += function.slope(&ranges, index) * operand.offset;
        // |log f(v(1 + ρ)) / f(v)| ≤ condition × |log(1 + ρ)|, and |log(1 + ρ)| ≤ |ρ| / (1 − |ρ|).
        let reach = Interval::point(operand.relative.ratio.magnitude().min(1.0));
        let logarithm = if reach.hi < 1.0 { reach / (Interval::ONE - reach) } else { Interval::ALL };
        let slope = function.slope(&around, index).magnitude();
        growth += (function.condition(&around, index) * logarithm).abs();
        floor = add_up(floor, times(slope, operand.relative.floor));
    }
    // e^t − 1 ≤ t / (1 − t).
    let relative = match Interval::point(growth.hi.min(1.0)) {
        t if t.hi < 0.5 && !growth.is_empty() => {
            Relative { ratio: Interval::symmetric((t / (Interval::ONE - t)).hi), floor }
        }
        _ => Relative::UNKNOWN,
    };
    inexact(range, center, offset, relative)
}

/// After a rounding that moves x by at most `delta` × |x| + `epsilon`, and never across or away from zero.
pub fn rounded(a: &Bounds, delta: f64, epsilon: f64) -> Bounds {
    if a.range.is_empty() || a.range == Interval::ZERO {
        return *a;
    }
    let slack = |magnitude: f64| add_up(times(delta, magnitude), epsilon);
    let up = |x: f64| match x {
        f64::INFINITY => x,
        _ if x > 0.0 => add_up(x, slack(x)),
        _ => add_up(x, slack(-x)).min(0.0),
    };
    let Relative { ratio, floor } = a.relative;
    let moved = |end: f64| Interval::point(end) + Interval::symmetric(delta) * (Interval::ONE + Interval::point(end));
    // ρ ± δ|1 + ρ| rises with ρ, as δ < 1. So the ends bound it, each whether or not the other is finite.
    let ends = [ratio.lo, ratio.hi].into_iter().filter(|end| end.is_finite());
    let ratio = ends.fold(ratio, |all, end| all.join(moved(end)));
    Bounds {
        range: Interval::new(-up(-a.range.lo), up(a.range.hi)),
        offset: a.offset + Interval::symmetric(slack(a.range.magnitude())),
        relative: Relative { ratio, floor: add_up(floor, slack(floor)) },
        exact: false,
        ..*a
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_widens_a_ratio_that_is_bounded_on_one_side() {
        let relative = Relative { ratio: Interval::new(0.0, f64::INFINITY), floor: 0.0 };
        let above_one = inexact(Interval::new(1.0, 2.0), Interval::ONE, Interval::new(0.0, 1.0), relative);
        assert_eq!(rounded(&above_one, 0.25, 0.0).tightened().range, Interval::new(0.75, 2.5));
    }
}
