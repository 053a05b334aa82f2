//! Numbers to text and back.

use fprec_numerics::{Float, Format, ParseError, Rational, Real, rational};

use crate::sample::{cases, finite};

#[test]
fn numbers_read_in_each_notation() {
    let ratio = |n: i32, d: i32| Ok(Rational::from(n) / Rational::from(d));
    for (text, expected) in [
        ("1.5", ratio(3, 2)),
        (" -.25E+1 ", ratio(-5, 2)),
        ("+7.", ratio(7, 1)),
        ("0x1.8p-2", ratio(3, 8)),
        ("0XE", ratio(14, 1)),
        ("-2^-8", ratio(-1, 256)),
        ("1/-3", ratio(-1, 3)),
        ("1/0", Err(ParseError::ZeroDivisor)),
        ("0^-1", Err(ParseError::ZeroDivisor)),
        ("1e999999999", Err(ParseError::TooLarge)),
        ("2^99999999999999999999", Err(ParseError::TooLarge)),
    ] {
        assert_eq!(rational::parse(text), expected, "{text}");
    }
    for text in ["", ".", "-", "--1", "1e", "e5", "1_0", "0x", "1.2.3", "1/2/3", "1e+-2", "1f", "é", "inf"] {
        assert_eq!(rational::parse(text), Err(ParseError::Malformed), "{text}");
    }
}

#[test]
fn floats_read_back_from_both_forms() {
    cases(1_000, |rng| {
        let format = rng.choice(Format::ALL).unwrap();
        let value = finite(rng, format);
        assert_eq!(Float::parse(format, &value.hex()), Ok(value));
        assert_eq!(Float::parse(format, &value.to_string()), Ok(value));
    });
}

#[test]
fn text_is_short() {
    for format in Format::ALL {
        for text in ["0", "-0", "1", "0.1", "-2.5", "100", "0.001", "1e-5", "inf", "-inf", "nan"] {
            assert_eq!(Float::parse(format, text).unwrap().to_string(), text, "{format}");
        }
    }
    assert_eq!([-12.0, 1.0, 5e-324].map(|x| Float::from(x).hex()), ["-0x1.8p+3", "0x1p+0", "0x1p-1074"]);
    assert_eq!(Real::from(2).sqrt().decimal(30), "1.41421356237309504880168872421");
    assert_eq!(Real::from(rational::parse("-9.996e20").unwrap()).decimal(3), "-1e21");
}
