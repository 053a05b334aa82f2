//! Directed rounding and intervals against software floats and rationals.

use fprec_numerics::{Environment, Float, Format, Interval, Rational, Rounding, directed};

use crate::sample::{cases, double, exact, interval, member};

const INF: f64 = f64::INFINITY;

#[test]
fn directed_operations_match_software_floats() {
    type Pair = fn(f64, f64) -> f64;
    type Software = fn(Float, Float, Environment) -> Float;
    let operations: [(Pair, Pair, Software); 5] = [
        (directed::add_down, directed::add_up, Float::add),
        (directed::sub_down, directed::sub_up, Float::sub),
        (directed::mul_down, directed::mul_up, Float::mul),
        (directed::div_down, directed::div_up, Float::div),
        (|a, _| directed::sqrt_down(a), |a, _| directed::sqrt_up(a), |a: Float, _, environment| a.sqrt(environment)),
    ];
    cases(50_000, |rng| {
        let (a, b) = (double(rng), double(rng));
        for (index, (down, up, software)) in operations.into_iter().enumerate() {
            let expected =
                [Rounding::Down, Rounding::Up].map(|mode| software(a.into(), b.into(), mode.into()).to_f64(mode));
            assert!(expected[0].is_nan() || [down(a, b), up(a, b)] == expected, "operation {index} on {a:e}, {b:e}");
        }
    });
}

#[test]
fn operations_contain_every_result_and_are_tight() {
    type Exact = fn(Rational, Rational) -> Option<Rational>;
    type Outward = fn(Interval, Interval) -> Interval;
    let operations: [(Outward, Exact); 6] = [
        (|x, y| x + y, |a, b| Some(a + b)),
        (|x, y| x - y, |a, b| Some(a - b)),
        (|x, y| x * y, |a, b| Some(a * b)),
        (|x, y| x / y, |a, b| (!b.is_zero()).then(|| a / b)),
        (Interval::min, |a, b| Some(a.min(b))),
        (Interval::max, |a, b| Some(a.max(b))),
    ];
    cases(5_000, |rng| {
        let (x, y) = (interval(rng), interval(rng));
        let (a, b) = (member(rng, x), member(rng, y));
        for (index, (operation, truth)) in operations.into_iter().enumerate() {
            let result = operation(x, y);
            let at = |a, b| truth(exact(a), exact(b)).map_or(Interval::EMPTY, |value| Interval::from(&value));
            assert!(at(a, b).leq(result) && !result.lo.is_nan() && !result.hi.is_nan(), "operation {index}: {x} {y}");
            if x.is_bounded() && y.is_bounded() && !(index == 3 && y.contains(0.0)) {
                let corners = at(x.lo, y.lo).join(at(x.lo, y.hi)).join(at(x.hi, y.lo)).join(at(x.hi, y.hi));
                assert_eq!(result, corners, "operation {index}: {x} {y}");
            }
            assert_eq!([operation(x, Interval::EMPTY), operation(Interval::EMPTY, y)], [Interval::EMPTY; 2]);
        }
        assert!(Interval::from(&(exact(a) * exact(a))).leq(x.square()) && x.square().leq(x * x));
        assert!(x.meet(Interval::NONNEGATIVE).leq(x.sqrt().square()));
        assert!(x.abs().contains(a.abs()) && x.round(Rounding::Down).contains(a.floor()) && (-x).contains(-a));
        assert!(x.contains(x.midpoint()) && x.midpoint().is_finite());
        assert!(x.leq(x.join(y)) && x.meet(y).leq(y) && x.meet(y).contains(a) == y.contains(a));
    });
}

#[test]
fn zeros_and_unbounded_ends() {
    let range = Interval::new;
    assert_eq!(Interval::ZERO * Interval::ALL, Interval::ZERO);
    assert_eq!(range(0.0, 1.0) * range(1.0, INF), Interval::NONNEGATIVE);
    assert_eq!(range(1.0, 2.0) / range(-0.0, 4.0), range(0.25, INF));
    assert_eq!(range(0.0, 2.0) / range(-4.0, 0.0), Interval::NONPOSITIVE);
    assert_eq!(range(1.0, INF) / range(1.0, INF), Interval::NONNEGATIVE);
    assert_eq!(Interval::ZERO / Interval::ALL, Interval::ZERO);
    assert_eq!(Interval::ONE / range(-1.0, 1.0), Interval::ALL);
    assert_eq!(Interval::ONE / Interval::ZERO, Interval::EMPTY);
    assert_eq!(range(-4.0, 9.0).sqrt(), range(0.0, 3.0));
    assert_eq!(range(-4.0, -1.0).sqrt(), Interval::EMPTY);
    assert_eq!(Interval::point(INF), range(f64::MAX, INF));
    assert_eq!(Interval::from(Float::nan(Format::Half)), Interval::ALL);
    assert_eq!(Interval::from(Float::smallest_subnormal(Format::Quad, false)), range(0.0, 5e-324));
    assert_eq!(Interval::from_int((1 << 53) + 1), range(9007199254740992.0, 9007199254740994.0));
}
