//! The reference arithmetic against rationals.

use fprec_numerics::{Comparison, Format, Interval, MathFn, Rational, Real, Rounding, rational};

use crate::sample::{ROUNDINGS, cases, double, exact, interval, member, real};

fn holds(value: &Real, truth: &Rational) -> bool {
    matches!(value.compare(&truth.into()), Comparison::Equal | Comparison::Undecided)
}

#[test]
fn chains_of_operations_enclose_the_rational_result() {
    let mut enclosed = 0;
    cases(300, |rng| {
        let mut pool: Vec<(Real, Rational)> = (0..3).map(|_| double(rng)).map(|x| (real(x), exact(x))).collect();
        let wide = interval(rng);
        pool.push((Real::between(&real(wide.lo), &real(wide.hi)), exact(member(rng, wide))));
        for _ in 0..12 {
            let [(a, x), (b, y)] = [(); 2].map(|()| rng.choice(&pool).unwrap().clone());
            let rounding = rng.choice(ROUNDINGS).unwrap();
            let order = a.compare(&b);
            let expected = [Comparison::Less, Comparison::Equal, Comparison::Greater][(x.cmp(&y) as i8 + 1) as usize];
            assert!(order == expected || (order == Comparison::Undecided && !(a.is_exact() && b.is_exact())));
            let (value, truth) = match rng.u8(..10) {
                0 | 1 => (a.add(&b), x + y),
                2 => (a.sub(&b), x - y),
                3 | 4 if !y.is_zero() => (a.div(&b), x / y),
                5 => (a.max(&b), x.max(y)),
                6 => (a.round(rounding), rational::round(&x, rounding).into()),
                7 => (a.square().sqrt(), x.clone().max(-x)),
                _ => (a.mul(&b), x * y),
            };
            assert!(holds(&value, &truth) && Interval::from(&truth).leq(value.interval()), "{a:?} {b:?}: {value:?}");
            enclosed += usize::from(value.is_finite() && !value.is_exact());
            pool.extend(value.is_finite().then_some((value, truth)));
        }
    });
    assert!(enclosed > 100);
}

#[test]
fn small_results_stay_exact() {
    let number = |text| Real::from(rational::parse(text).unwrap());
    let tenth = number("0.1");
    assert_eq!((0..10_000).fold(Real::ZERO, |sum, _| sum.add(&tenth)).to_int(), Some(1000));
    assert_eq!((0..10_000).fold(number("3"), |x, _| x.mul(&tenth).mul(&10.into())).exact(), Some(3.into()));
    assert_eq!(real(f64::MAX).add(&real(5e-324)).sub(&real(f64::MAX)).to_f64(), 5e-324);
    assert_eq!(number("9/49").sqrt().compare(&number("3/7")), Comparison::Equal);
    assert_eq!(number("2^16383").mul(&number("2^-16380")).to_int(), Some(8));
    assert_eq!(number("2").sqrt().square().compare(&2.into()), Comparison::Undecided);
    assert_eq!(number("2").sqrt().square().to_int(), None);
    assert_eq!(number("2").sqrt().neg().to_int(), Some(-1));
}

#[test]
fn a_long_recurrence_keeps_its_accuracy() {
    let gain = Real::from(rational::parse("0.9").unwrap());
    let settled = (0..5_000).fold(Real::ZERO, |state, _| state.mul(&gain).add(&1.into()));
    assert!(!settled.is_exact() && settled.sub(&10.into()).interval().magnitude() < 1e-70);
}

#[test]
fn infinities_and_nan_follow_ieee() {
    let values = [0.0, 2.0, -1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let same =
        |value: Real, expected: f64| assert!(value.to_f64() == expected || (value.is_nan() && expected.is_nan()));
    for (a, b) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
        let (x, y) = (real(a), real(b));
        same(x.add(&y), a + b);
        same(x.sub(&y), a - b);
        same(x.mul(&y), a * b);
        same(x.div(&y), a / b);
        same(x.min(&y), a.min(b));
        same(x.sqrt(), a.sqrt());
    }
    let around_zero = Real::between(&(-1).into(), &1.into());
    assert!(Real::from(1).div(&around_zero).is_undecided() && around_zero.sqrt().is_undecided());
}

#[test]
fn extreme_magnitudes_saturate() {
    let squared = |start: f64| (0..100).fold(real(start), |x, _| x.square());
    assert_eq!(squared(1.5).interval(), Interval::new(f64::MAX, f64::INFINITY));
    assert_eq!(squared(0.3).interval(), Interval::new(0.0, 5e-324));
    assert_eq!(squared(1.5).mul(&squared(0.3)).interval(), Interval::NONNEGATIVE);
    assert_eq!(squared(1.5).mul(&squared(0.3)).decimal(5), "undecided");
    for large in [1e6, 1e300] {
        assert!(MathFn::Exp.reference(&[real(large)]).to_float(Format::Quad, Rounding::NearestEven).is_infinite());
    }
    let powers = [-1_000_000, -16_000, 16_000, 1_000_000].map(|power| MathFn::Exp2.reference(&[power.into()]));
    let extremes = [&powers[..], &[squared(1.5), squared(0.3), rational::parse("1e4000").unwrap().into()]].concat();
    for function in MathFn::ALL {
        for x in extremes.iter().flat_map(|x| [x.clone(), x.neg()]) {
            for arguments in [[x.clone(), real(2.5)], [real(2.5), x]] {
                let value = function.reference(&arguments);
                let range = function.enclose(&arguments.each_ref().map(Real::interval)).range;
                assert!(!value.is_finite() || !value.interval().meet(range).is_empty(), "{function} {arguments:?}");
            }
        }
    }
}
