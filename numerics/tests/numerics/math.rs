//! The enclosures, the reference and the host's libm, each against the others.

use fastrand::Rng;
use fprec_numerics::MathFn::{self, *};
use fprec_numerics::{Comparison, Environment, Float, Format, Interval, Real, Rounding, rational};

use crate::sample::{admits, cases, double, finite, interval, member, real, specials, steps};

const NEAREST: Rounding = Rounding::NearestEven;

/// A box and a point in it.
pub fn box_and_point(rng: &mut Rng, function: MathFn) -> ([Interval; 2], [f64; 2]) {
    let mut sides = [interval(rng), interval(rng)];
    if function == Ldexp {
        sides[1] = sides[1].round(Rounding::Down);
    }
    let [x, y] = sides.map(|side| member(rng, side));
    (sides, [x, if function == Ldexp { y.floor() } else { y }])
}

fn arguments(rng: &mut Rng, function: MathFn, format: Format) -> [Float; 2] {
    let [x, y] = [(); 2].map(|()| finite(rng, format));
    [x, if function == Ldexp { y.round_to_integral(NEAREST) } else { y }]
}

#[test]
fn enclosures_hold_the_reference_and_are_tight_at_points() {
    for function in MathFn::ALL {
        cases(150, |rng| {
            let (sides, point) = box_and_point(rng, function);
            let truth = function.reference(&point.map(real));
            for sides in [sides, point.map(Interval::point)] {
                let enclosure = function.enclose(&sides);
                let sound = match () {
                    _ if truth.is_nan() => enclosure.may_be_invalid,
                    _ if truth.is_infinite() => enclosure.may_hit_pole && !enclosure.range.is_bounded(),
                    _ => truth.is_finite() && admits(enclosure.range, &truth),
                };
                assert!(sound, "{function} {sides:?} at {point:?}: {enclosure:?}, truth {}", truth.decimal(20));
            }
            let at_point = function.enclose(&point.map(Interval::point));
            if truth.is_finite() && !(function == Atan2 && point[0] == 0.0) {
                assert!(
                    steps(at_point.range) <= 4 && steps(truth.interval()) <= 2,
                    "{function} {point:?}: {at_point:?}"
                );
                assert!(!at_point.may_be_invalid && !at_point.may_hit_pole, "{function} {point:?}");
            }
        });
    }
}

/// Far more points than the reference could afford, with infinities and both zeros.
#[test]
fn enclosures_hold_the_host_s_results() {
    for function in MathFn::ALL {
        cases(4_000, |rng| {
            let (sides, mut point) = box_and_point(rng, function);
            for (coordinate, side) in point.iter_mut().zip(sides) {
                let end = if rng.bool() { side.lo } else { side.hi };
                *coordinate = if end.is_infinite() {
                    end
                } else if *coordinate == 0.0 {
                    0f64.copysign(double(rng))
                } else {
                    *coordinate
                };
            }
            let enclosure = function.enclose(&sides);
            let result = function.machine(&point.map(Float::from), Environment::default());
            let slack = function.ulps(Format::Double).ceil() as i128;
            let step = |by| Float::from_ordinal(Format::Double, result.ordinal() + by).to_f64(NEAREST);
            let sound = match result.is_nan() {
                true => {
                    enclosure.may_be_invalid
                        || (0..2).any(|i| point[i].is_infinite() && function.at_infinity_is_invalid(i))
                }
                false => {
                    !Interval::new(step(-slack), step(slack)).meet(enclosure.range).is_empty()
                        && function.codomain().contains(step(0))
                }
            };
            assert!(sound, "{function} {sides:?} at {point:?}: {enclosure:?}, host {result}");
        });
    }
}

#[test]
fn enclosures_are_exact_where_the_function_is() {
    let range = Interval::new;
    let (point, inf) = (Interval::point, f64::INFINITY);
    for (function, x, y, expected) in [
        (Sin, point(0.0), point(0.0), point(0.0)),
        (Sin, range(0.0, 2.0), point(0.0), range(0.0, 1.0)),
        (Cos, range(-1.0, 4.0), point(0.0), range(-1.0, 1.0)),
        (Exp, range(-inf, 0.0), point(0.0), range(0.0, 1.0)),
        (Exp2, range(-3.0, 10.0), point(0.0), range(0.125, 1024.0)),
        (Log, range(-1.0, 1.0), point(0.0), range(-inf, 0.0)),
        (Log, range(-2.0, -1.0), point(0.0), Interval::EMPTY),
        (Log10, range(10.0, 1000.0), point(0.0), range(1.0, 3.0)),
        (Logb, range(-9.0, -0.75), point(0.0), range(-1.0, 3.0)),
        (Cbrt, range(-8.0, 27.0), point(0.0), range(-2.0, 3.0)),
        (Tgamma, range(3.0, 5.0), point(0.0), range(2.0, 24.0)),
        (Pow, range(-3.0, 2.0), point(2.0), range(0.0, 9.0)),
        (Pow, range(-3.0, 2.0), point(3.0), range(-27.0, 8.0)),
        (Pow, range(0.0, 1.0), range(0.0, 2.0), range(0.0, 1.0)),
        (Pow, range(-4.0, 4.0), point(0.5), range(0.0, 2.0)),
        (Hypot, range(-3.0, 0.0), point(4.0), range(4.0, 5.0)),
        (Fmod, range(7.0, 8.0), point(-3.0), range(1.0, 2.0)),
        (Fmod, range(0.0, inf), point(360.0), range(0.0, 360.0)),
        (Ldexp, point(5e-324), range(1074.0, 2074.0), range(1.0, 2f64.powi(1000))),
    ] {
        assert_eq!(function.enclose(&[x, y]).range, expected, "{function} {x} {y}");
    }
    assert!(Tan.enclose(&[Interval::symmetric(std::f64::consts::FRAC_PI_2)]).range.is_bounded());
}

#[test]
fn the_host_s_library_is_within_the_table() {
    for function in MathFn::ALL {
        assert_eq!(MathFn::from_name(function.name()), Some(function));
        cases(150, |rng| {
            let format = rng
                .choice([
                    Format::Half,
                    Format::BFloat16,
                    Format::Single,
                    Format::Single,
                    Format::Double,
                    Format::Double,
                ])
                .unwrap();
            let arguments = arguments(rng, function, format);
            let result = function.machine(&arguments, Environment::default());
            // The reference has no -0, and only these look at it.
            let signed_zero = matches!(function, Atan2 | Pow | Tgamma) && arguments.iter().any(|x| x.is_zero());
            let truth = function.reference(&arguments.map(Real::from));
            let rounded = truth.to_float(format, NEAREST);
            let allowed =
                Real::from(truth.to_float(format, Rounding::TowardZero).ulp()).mul(&real(function.ulps(format)));
            let within = match rounded.is_finite() {
                true => {
                    Real::from(result).sub(&truth).abs().compare(&allowed) != Comparison::Greater && !result.is_nan()
                }
                false => result == rounded || (result.is_nan() && truth.is_nan()),
            };
            assert!(within || signed_zero, "{function} {arguments:?}: {result}, truth {}", truth.decimal(20));
        });
    }
}

#[test]
fn wide_formats_treat_special_arguments_as_the_host_does() {
    let values: Vec<_> = specials(Format::Double).into_iter().filter(|x| !x.is_subnormal()).collect();
    for function in MathFn::ALL {
        let seconds = if function.arity() == 2 { &values[..] } else { &values[..1] };
        for pair in values.iter().flat_map(|&x| seconds.iter().map(move |&y| [x, y])) {
            let expected = function.machine(&pair, Environment::default());
            let wide = pair.map(|x| x.convert(Format::Quad, Environment::default()));
            let result = Float::from(function.machine(&wide, Environment::default()).to_f64(NEAREST));
            let close = (result.ordinal() - expected.ordinal()).abs() as f64 <= function.ulps(Format::Double).ceil();
            let agree = close && result.is_negative() == expected.is_negative();
            assert!(agree || (result.is_nan() && expected.is_nan()), "{function} {pair:?}: {result}, host {expected}");
        }
    }
}

#[test]
fn exact_functions_follow_the_format_and_mode() {
    let quad = |text| Float::parse(Format::Quad, text).unwrap();
    assert_eq!(Fmod.machine(&[quad("2^16383"), quad("0x3p-16001")], Environment::default()), quad("2^-16001"));
    assert_eq!(Remainder.machine(&[quad("7"), quad("2")], Environment::default()), quad("-1"));
    assert_eq!(Logb.machine(&[quad("2^-16494")], Environment::default()), quad("-16494"));
    assert_eq!(Ldexp.machine(&[1f32.into(), (-200f32).into()], Rounding::Up.into()), 1e-45f32.into());
    assert_eq!(Fdim.machine(&[1f32.into(), 1e-20f32.into()], Rounding::Down.into()), 1f32.next_down().into());
    assert_eq!(Exp.machine(&[1000.0.into()], Rounding::TowardZero.into()), f64::MAX.into());
}

#[test]
fn the_reference_is_exact_or_far_finer_than_any_format() {
    let number = |text| Real::from(rational::parse(text).unwrap());
    for (function, x, y, expected) in [
        (Pow, "8", "2/3", "4"),
        (Pow, "-0.1", "-3", "-1000"),
        (Log10, "0.001", "0", "-3"),
        (Cbrt, "-0.027", "0", "-0.3"),
    ] {
        assert_eq!(function.reference(&[number(x), number(y)]).exact(), number(expected).exact(), "{function}");
    }
    let at = |function: MathFn, x: &Real| function.reference(std::slice::from_ref(x));
    let close =
        |a: Real, b: &Real| assert!(a.compare(b) == Comparison::Undecided && a.sub(b).interval().magnitude() < 1e-65);
    let x = number("0.7");
    for (function, inverse) in [
        (Exp, Log),
        (Expm1, Log1p),
        (Exp2, Log2),
        (Sin, Asin),
        (Cos, Acos),
        (Tan, Atan),
        (Sinh, Asinh),
        (Cosh, Acosh),
        (Tanh, Atanh),
    ] {
        close(at(inverse, &at(function, &x)), &x);
    }
    let pi = at(Acos, &number("-1"));
    close(at(Tgamma, &number("-0.5")).square().div(&4.into()), &pi);
    // Either side of the point where erfc changes series, the two must meet.
    let [before, after] = [9.3, 9.3f64.next_up()].map(|x| at(Erfc, &real(x)));
    let middle = real(9.3).add(&real(9.3f64.next_up())).div(&2.into());
    let drop = at(Exp, &middle.square().neg()).mul(&real(2.0 * (9.3f64.next_up() - 9.3))).div(&pi.sqrt());
    assert!(before.sub(&after).sub(&drop).div(&before).interval().magnitude() < 1e-35);
}
