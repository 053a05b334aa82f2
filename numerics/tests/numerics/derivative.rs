//! Derivative enclosures against difference quotients of the reference, which the mean value theorem puts inside them.

use fprec_numerics::MathFn::{self, *};
use fprec_numerics::{Interval, Real};

use crate::math::box_and_point;
use crate::sample::{admits, cases, member, real};

#[test]
fn slopes_hold_the_difference_quotients() {
    for function in MathFn::ALL {
        let mut bounded = 0;
        cases(120, |rng| {
            let (sides, start) = box_and_point(rng, function);
            let argument = rng.usize(..function.arity());
            let slope = function.slope(&sides, argument);
            if slope == Interval::ALL {
                return;
            }
            let (from, mut to) = (start.map(real), start.map(real));
            to[argument] = from[argument].add(&real(member(rng, sides[argument]))).mul(&real(0.5));
            let quotient =
                function.reference(&to).sub(&function.reference(&from)).div(&to[argument].sub(&from[argument]));
            assert!(
                admits(slope, &quotient),
                "{function} by {argument} {sides:?} from {start:?}: {slope}, {}",
                quotient.decimal(20)
            );
            bounded += usize::from(slope.is_bounded() && quotient.is_finite());
        });
        assert!(bounded > 0, "{function}");
    }
}

/// The derivative at a point, and the condition that follows from it, give or take the error of a tiny step.
fn numerical(function: MathFn, point: [f64; 2], argument: usize) -> (Real, Real) {
    let (step, x) = (real(2f64.powi(-120)), real(point[argument]));
    let mut moved = point.map(real);
    moved[argument] = x.add(&x.mul(&step));
    let value = function.reference(&point.map(real));
    let scaled = function.reference(&moved).sub(&value).div(&step);
    let blurred = |value: Real| {
        value
            .mul(&Real::between(&real(1.0 - 1e-13), &real(1.0 + 1e-13)))
            .add(&Real::between(&real(-1e-25), &real(1e-25)))
    };
    (blurred(scaled.div(&x)), blurred(scaled.div(&value)))
}

#[test]
fn conditions_hold_the_numerical_ones() {
    for function in MathFn::ALL {
        cases(120, |rng| {
            let (sides, point) = box_and_point(rng, function);
            let argument = rng.usize(..function.arity());
            let condition = function.condition(&sides, argument);
            // The step is relative, so beside a huge argument it is not small.
            if condition != Interval::ALL && point.iter().all(|x| x.abs() < 1e6) {
                let (_, truth) = numerical(function, point, argument);
                assert!(
                    truth.is_infinite() || admits(condition, &truth),
                    "{function} by {argument} {sides:?} at {point:?}: {condition}"
                );
            }
        });
    }
}

#[test]
fn derivatives_are_tight_at_a_point() {
    for function in MathFn::ALL {
        let point = [if function == Acosh { 1.7 } else { 0.7 }, if function == Ldexp { 3.0 } else { 0.3 }];
        for argument in 0..function.arity() {
            let sides = point.map(Interval::point);
            let (slope, condition) = numerical(function, point, argument);
            for (range, truth) in
                [(function.slope(&sides, argument), slope), (function.condition(&sides, argument), condition)]
            {
                assert!(admits(range, &truth) && range.width() < 1e-9, "{function} by {argument}: {range}");
            }
        }
    }
}

#[test]
fn conditions_stay_near_one_around_the_origin() {
    let sides = [Interval::symmetric(0.01), Interval::new(1.0, 2.0)];
    for function in [Sin, Tan, Asin, Atan, Sinh, Tanh, Asinh, Atanh, Expm1, Log1p, Erf, Atan2] {
        assert!(function.condition(&sides, 0).leq(Interval::new(0.99, 1.01)), "{function}");
    }
    for function in [Cbrt, Pow, Hypot] {
        assert!(function.condition(&[Interval::new(0.0, 1.0), sides[1]], 0).leq(Interval::new(0.0, 2.0)), "{function}");
    }
}
