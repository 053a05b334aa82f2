//! Affine forms over bounded variables. Whatever a coefficient loses to rounding goes into the constant interval.

use fprec_numerics::Interval;

/// Some member of `constant`, plus each coefficient times its variable.
#[derive(Clone, Debug)]
pub struct Form {
    pub constant: Interval,
    /// Sorted by variable.
    pub coefficients: Vec<(usize, f64)>,
}

impl Form {
    pub const fn constant(constant: Interval) -> Self {
        Self { constant, coefficients: Vec::new() }
    }

    pub fn variable(variable: usize) -> Self {
        Self { constant: Interval::ZERO, coefficients: vec![(variable, 1.0)] }
    }

    pub fn range(&self, variables: &[Interval]) -> Interval {
        let parts = self.coefficients.iter().map(|&(variable, factor)| Interval::point(factor) * variables[variable]);
        parts.fold(self.constant, |sum, part| sum + part)
    }

    pub fn plus(mut self, constant: Interval) -> Self {
        self.constant += constant;
        self
    }

    pub fn scaled(&self, factor: Interval, variables: &[Interval]) -> Self {
        Self::combination(factor, self, Interval::ZERO, &Self::constant(Interval::ZERO), variables)
    }

    pub fn minus(&self, other: &Self, variables: &[Interval]) -> Self {
        Self::combination(Interval::ONE, self, -Interval::ONE, other, variables)
    }

    /// p a + q b, for any p and q in the intervals.
    pub fn combination(p: Interval, a: &Self, q: Interval, b: &Self, variables: &[Interval]) -> Self {
        let mut constant = p * a.constant + q * b.constant;
        let mut coefficients = Vec::with_capacity(a.coefficients.len().max(b.coefficients.len()) + 1);
        let (mut left, mut right) = (a.coefficients.iter().peekable(), b.coefficients.iter().peekable());
        let (are_points, mut slack, mut inexact) = (p.is_point() && q.is_point(), 0.0, 0u32);
        while let Some(variable) = [left.peek(), right.peek()].into_iter().flatten().map(|entry| entry.0).min() {
            let [x, y] = [&mut left, &mut right].map(|side| side.next_if(|it| it.0 == variable).map_or(0.0, |it| it.1));
            let kept = match are_points.then(|| dot_with_error([p.lo, q.lo], [x, y])).flatten() {
                Some((kept, 0.0)) => kept,
                Some((kept, error)) => {
                    (slack, inexact) = (slack + error * variables[variable].magnitude(), inexact + 1);
                    kept
                }
                None => {
                    let exact = p * Interval::point(x) + q * Interval::point(y);
                    let kept = exact.midpoint();
                    constant += (exact - Interval::point(kept)) * variables[variable];
                    kept
                }
            };
            if kept != 0.0 {
                coefficients.push((variable, kept));
            }
        }
        if inexact > 0 {
            // Fewer than 2^32 roundings to nearest of positive terms lose far less than half of their sum. A product that
            // underflows loses less than the least subnormal, and 2^32 of those are less than the least normal.
            constant += Interval::symmetric(2.0 * slack + f64::MIN_POSITIVE);
        }
        Self { constant, coefficients }
    }
}

/// The dot product rounded to nearest, and the sizes of its three rounding errors added up. Each error is exact, by a fused
/// multiply-add or Knuth's two-sum. `None` where overflow or underflow could spoil that.
#[inline]
fn dot_with_error([p, q]: [f64; 2], [x, y]: [f64; 2]) -> Option<(f64, f64)> {
    let product = |a: f64, b: f64| {
        let rounded = a * b;
        let is_safe = (1e-280..1e280).contains(&rounded.abs()) || (rounded == 0.0 && (a == 0.0 || b == 0.0));
        is_safe.then(|| (rounded, if a.abs() == 1.0 || rounded == 0.0 { 0.0 } else { a.mul_add(b, -rounded).abs() }))
    };
    let ((first, first_error), (second, second_error)) = (product(p, x)?, product(q, y)?);
    let sum = first + second;
    let of_second = sum - first;
    Some((sum, first_error + second_error + ((first - (sum - of_second)) + (second - of_second)).abs()))
}

#[cfg(test)]
mod tests {
    use fprec_numerics::rational;

    use super::*;

    #[test]
    fn a_combination_holds_the_exact_one_and_loses_nothing_where_that_fits() {
        let (random, exact) = (&mut fastrand::Rng::with_seed(0), |x: f64| rational::from_f64(x).unwrap());
        for _ in 0..3000 {
            let scale = 10f64.powi(random.choice([0, 0, 0, -150, -160, 145]).unwrap());
            let [p, q, x, y] = [(); 4].map(|()| scale * [0.0, 1.0, -1.0, random.f64(), -3.0][random.usize(..5)]);
            let at = 10f64.powi(random.i32(-300..10));
            let [a, b] = [x, y].map(|factor| Form { constant: Interval::ZERO, coefficients: vec![(0, factor)] });
            let form = Form::combination(Interval::point(p), &a, Interval::point(q), &b, &[Interval::symmetric(at)]);
            let kept = form.coefficients.first().map_or(0.0, |term| term.1);
            let lost = (exact(p) * exact(x) + exact(q) * exact(y) - exact(kept)) * exact(at);
            assert!(exact(form.constant.lo) <= lost && lost <= exact(form.constant.hi), "{p} {x} {q} {y} {at}");
            let are_whole = scale == 1.0 && [p, q, x, y].iter().all(|it| it.fract() == 0.0);
            assert!(!are_whole || form.constant == Interval::ZERO, "{p} {x} {q} {y}");
        }
    }
}
