//! Decimal text for numbers: positional near 1, scientific far from it.

use dashu_int::UBig;
use dashu_int::ops::{BitTest, UnsignedAbs};

use crate::rational::round_quotient;
use crate::{BigInt, Rational, Rounding};

/// `value` rounded to `count` significant digits, without trailing zeros.
pub(crate) fn rounded(value: &Rational, count: usize) -> String {
    rounded_times_ten_to(value, 0, count)
}

/// Likewise, of `value` × 10^`places`.
pub(crate) fn rounded_times_ten_to(value: &Rational, places: i64, count: usize) -> String {
    if value.is_zero() {
        return "0".into();
    }
    let count = count.max(1);
    let (numerator, denominator) = (BigInt::from(value.numerator().unsigned_abs()), value.denominator());
    let bits = numerator.bit_len() as f64 - denominator.bit_len() as f64;
    // The guess is at most the leading digit's place, so the loop only ever has digits to shed.
    let mut exponent = ((bits - 1.0) * std::f64::consts::LOG10_2).floor() as i64 - 1;
    loop {
        let shift = count as i64 - 1 - exponent;
        let power = |places: i64| UBig::from(10u8).pow(places.max(0) as usize);
        let digits =
            round_quotient(&(&numerator * power(shift)), &(denominator * power(-shift)), Rounding::NearestEven);
        let digits = digits.to_string();
        if digits.len() <= count {
            return lay_out(*value < Rational::ZERO, &digits, exponent + places);
        }
        exponent += 1;
    }
}

/// Lays out again what Rust's `{:e}` printed for a finite value.
pub(crate) fn from_scientific(text: &str) -> String {
    let (significand, exponent) = text.split_once('e').expect("`{:e}` prints an exponent");
    lay_out(text.starts_with('-'), &significand.replace(['-', '.'], ""), exponent.parse().expect("an integer exponent"))
}

/// `exponent` is the place of the first digit.
pub(crate) fn lay_out(negative: bool, digits: &str, exponent: i64) -> String {
    let sign = if negative { "-" } else { "" };
    let with_point = |whole: &str, fraction: &str| match fraction.trim_end_matches('0') {
        "" => format!("{sign}{whole}"),
        fraction => format!("{sign}{whole}.{fraction}"),
    };
    match exponent {
        -4..0 => with_point("0", &("0".repeat((-1 - exponent) as usize) + digits)),
        0..16 => {
            let whole = exponent as usize + 1;
            let padded = format!("{digits:0<whole$}");
            with_point(&padded[..whole], &padded[whole..])
        }
        _ => format!("{}e{exponent}", with_point(&digits[..1], &digits[1..])),
    }
}
