//! Machine floats against the definition of each rounding mode, and against the host.

use std::cmp::Ordering;

use fprec_numerics::{Environment, Float, Format, Rational, Rounding, rational};

use crate::sample::{ROUNDINGS, cases, double, finite, specials};

/// The value, with an infinity at the power of two that it takes the place of.
fn place(x: Float) -> Rational {
    x.to_rational().unwrap_or_else(|| {
        rational::pow2(x.format().max_exponent() + 1) * Rational::from(if x.is_negative() { -1 } else { 1 })
    })
}

/// Checks `result` against the definition of the mode. `against` compares the true value with a given one.
fn is_rounded(result: Float, rounding: Rounding, against: impl Fn(&Rational) -> Ordering) -> bool {
    let side = if result.is_infinite() { 0.cmp(&result.ordinal()) } else { against(&place(result)) };
    let neighbour = match side {
        Ordering::Equal => return true,
        Ordering::Less => result.next_down(),
        Ordering::Greater => result.next_up(),
    };
    let away = side != against(&Rational::ZERO);
    let from_middle = against(&((place(result) + place(neighbour)) / Rational::from(2)));
    let adjacent = neighbour.is_infinite() || against(&place(neighbour)) == side.reverse();
    adjacent
        && match rounding {
            Rounding::Up => side.is_lt(),
            Rounding::Down => side.is_gt(),
            Rounding::TowardZero => !away,
            Rounding::NearestAway if from_middle.is_eq() => away,
            Rounding::NearestEven if from_middle.is_eq() => result.ordinal() % 2 == 0,
            _ => from_middle != side,
        }
}

#[test]
fn operations_round_correctly_in_every_format_and_mode() {
    cases(12_000, |rng| {
        let [format, target] = [(); 2].map(|()| rng.choice(Format::ALL).unwrap());
        let rounding = rng.choice(ROUNDINGS).unwrap();
        let environment = Environment::from(rounding);
        let [a, b, c] = [(); 3].map(|()| finite(rng, format));
        let [x, y, z] = [a, b, c].map(place);
        let check = |name, result: Float, truth: Rational| {
            assert!(
                is_rounded(result, rounding, |v| truth.cmp(v)),
                "{name} {a:?} {b:?} {c:?} {rounding:?}: {result:?}"
            );
        };
        check("add", a.add(b, environment), &x + &y);
        check("sub", a.sub(b, environment), &x - &y);
        check("mul", a.mul(b, environment), &x * &y);
        check("fma", a.fma(b, c, environment), &x * &y + z);
        check("convert", a.convert(target, environment), x.clone());
        if !b.is_zero() {
            check("div", a.div(b, environment), &x / &y);
            check("from_rational", Float::from_rational(target, &(&x / &y), rounding), &x / &y);
        }
        let integer = rng.i128(..) >> rng.u32(..128);
        check("from_int", Float::from_int(format, integer, rounding), integer.into());
        let radicand = place(a.abs());
        let root = |v: &Rational| if *v < Rational::ZERO { Ordering::Greater } else { radicand.cmp(&(v * v)) };
        assert!(is_rounded(a.abs().sqrt(environment), rounding, root), "sqrt {a:?} {rounding:?}");
        assert_eq!(a.compare(b, environment), Some(x.cmp(&y)));
        assert_eq!(a.to_int(), x.trunc().try_into().ok());
        assert_eq!(place(a.round_to_integral(rounding)), rational::round(&x, rounding).into());
    });
}

#[test]
fn doubles_agree_with_the_host() {
    cases(5_000, |rng| {
        let x = double(rng);
        let float = Float::from(x);
        assert_eq!(float.to_rational(), Rational::try_from(x).ok());
        assert_eq!((float.next_up(), float.next_down()), (x.next_up().into(), x.next_down().into()));
        assert_eq!((float.is_normal(), float.is_subnormal()), (x.is_normal(), x.is_subnormal()));
        for rounding in ROUNDINGS {
            assert_eq!(float.round_to_integral(rounding), rounding.to_integral(x).into());
        }
    });
}

#[test]
fn zeros_infinities_and_nans_follow_the_host_in_every_format() {
    let environment = Environment::default();
    for format in Format::ALL {
        let values: Vec<_> =
            specials(format).into_iter().filter(|x| !x.is_finite() || x.is_zero() || x.to_int() == Some(1)).collect();
        let host = |x: Float| x.to_f64(Rounding::NearestEven);
        let same = |result: Float, expected: f64| match expected.is_nan() {
            true => assert!(result.is_nan()),
            false => assert_eq!(result, Float::from_f64(format, expected, Rounding::NearestEven)),
        };
        for &a in &values {
            same(a.neg().sqrt(environment), (-host(a)).sqrt());
            for &b in &values {
                same(a.add(b, environment), host(a) + host(b));
                same(a.sub(b, environment), host(a) - host(b));
                same(a.mul(b, environment), host(a) * host(b));
                same(a.div(b, environment), host(a) / host(b));
                assert_eq!(a.compare(b, environment), host(a).partial_cmp(&host(b)));
                values.iter().for_each(|&c| same(a.fma(b, c, environment), host(a).mul_add(host(b), host(c))));
            }
        }
        let one = Float::from_int(format, 1, Rounding::Up);
        assert_eq!(one.sub(one, Rounding::Down.into()), Float::zero(format, true));
        assert_eq!(one.fma(one, one.neg(), Rounding::Down.into()), Float::zero(format, true));
        assert_eq!((one.min(Float::nan(format)), Float::nan(format).max(one)), (one, one));
        assert_eq!(one.ulp().to_rational(), Some(format.delta()));
        assert_eq!(Float::largest(format, false).to_rational(), Some(format.largest()));
        assert_eq!(Float::smallest_normal(format, false).to_rational(), Some(format.smallest_normal()));
        assert_eq!(Float::zero(format, true).ulp().to_rational(), Some(format.smallest_subnormal()));
    }
}

#[test]
fn nans_are_those_of_sse() {
    let environment = Environment::default();
    let single = |bits| Float::from_bits(Format::Single, bits);
    let (signalling, quiet, zero) = (single(0x7f80_0001), single(0xffc0_0002), single(0));
    assert_eq!(zero.div(zero, environment), single(0xffc0_0000));
    assert_eq!(signalling.add(quiet, environment), single(0x7fc0_0001));
    assert_eq!(zero.sub(quiet, environment), quiet);
    assert_eq!(signalling.convert(Format::Double, environment).to_bits(), 0x7ff8_0000_2000_0000);
}

#[test]
fn irregular_x87_encodings_read_as_on_the_hardware() {
    let environment = Environment::default();
    let x87 = |bits| Float::from_bits(Format::X87, bits);
    let one = x87(0x3fff_8000_0000_0000_0000);
    assert_eq!(one.to_int(), Some(1));
    for unsupported in [0x3fff_4000_0000_0000_0000, 0x7fff_0000_0000_0000_0000, 0x7fff_0000_0000_0000_0001] {
        assert!(x87(unsupported).is_nan());
        assert_eq!(x87(unsupported).mul(one, environment), x87(0xffff_c000_0000_0000_0000));
    }
    let pseudo_denormal = x87(0x0000_8000_0000_0000_0001);
    assert_eq!(pseudo_denormal.mul(one, environment), x87(0x0001_8000_0000_0000_0001));
}

#[test]
fn flushing_covers_operands_and_results() {
    let flush = Environment { flush_to_zero: true, ..Environment::default() };
    let (subnormal, normal) = (Float::from(-1e-40f32), Float::from(f32::MIN_POSITIVE));
    assert_eq!(subnormal.mul(1e30f32.into(), flush), (-0f32).into());
    assert_eq!(normal.div(2f32.into(), flush), 0f32.into());
    assert_eq!(subnormal.sqrt(flush), (-0f32).into());
    assert_eq!(subnormal.compare(0f32.into(), flush), Some(Ordering::Equal));
    assert_eq!(subnormal.convert(Format::Double, flush), (-0f64).into());
    assert_eq!(Float::from(1e-40).convert(Format::Single, flush), 0f32.into());
}
