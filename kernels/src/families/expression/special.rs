//! Functions beyond the elementary ones, in forms that do not cancel.

pub(crate) use super::incomplete_gamma::gamma_cdf;
use super::{Expr, Operand, fits};
use std::f64::consts::PI;

/// `ln √(2π)`.
pub(crate) const LN_ROOT_TAU: f64 = 0.918_938_533_204_672_7;
/// Euler's constant.
pub(crate) const EULER: f64 = 0.577_215_664_901_532_9;

impl<'a> Expr<'a> {
    /// `self * self`.
    pub fn square(self) -> Self {
        self * self
    }

    /// The size.
    pub fn abs(self) -> Self {
        self.below(0.0).select(-self, self)
    }

    /// The lesser of the two.
    pub fn min(self, other: impl Operand<'a>) -> Self {
        self.below(other).select(self, other)
    }

    /// The greater of the two.
    pub fn max(self, other: impl Operand<'a>) -> Self {
        self.below(other).select(other, self)
    }

    /// `ln Γ(self)`, above 0.
    pub fn ln_gamma(self) -> Self {
        let value = (self - 0.5) * self.ln() - self + LN_ROOT_TAU + self.stirling();
        value.held().with_slope(self, self.digamma())
    }

    /// The derivative of [`ln_gamma`](Self::ln_gamma).
    pub fn digamma(self) -> Self {
        self.ln() + self.digamma_rest()
    }

    /// The standard normal distribution function. It keeps its digits in the lower tail.
    pub fn normal_cdf(self) -> Self {
        let size = self.abs().min(1e18);
        let density = (-0.5 * size.square() - LN_ROOT_TAU).exp();
        let tail = density * size.mills();
        self.below(0.0).select(tail, 1.0 - tail).held().with_slope(self, density)
    }

    /// The inverse of [`normal_cdf`](Self::normal_cdf).
    pub fn normal_icdf(self) -> Self {
        let (centred, ln_tail) = (self - 0.5, self.min(1.0 - self).ln());
        // Hastings's approximation (Abramowitz and Stegun, 26.2.23), and then Newton's method on the tail's logarithm.
        let t = (-2.0 * ln_tail).sqrt();
        let mut size = t - t.polynomial(&[0.010328, 0.802853, 2.515517])
            / t.polynomial(&[0.001308, 0.189269, 1.432788, 1.0]);
        for _ in 0..self.by_precision([1, 2]) {
            size = size
                + (size.mills().ln() - 0.5 * size.square() - LN_ROOT_TAU - ln_tail) * size.mills();
        }
        let size = ln_tail.equals(f64::NEG_INFINITY).select(f64::INFINITY, size);
        let central = centred * centred.square().mul_add(32.0, -1.0).fit(fits::QUANTILE);
        let value =
            centred.abs().below(0.25).select(central, centred.below(0.0).select(-size, size));
        value.held().with_slope(self, (0.5 * value.square() + LN_ROOT_TAU).exp())
    }

    /// Horner's rule, highest power first.
    pub(super) fn polynomial(self, coefficients: &[f64]) -> Self {
        coefficients[1..]
            .iter()
            .fold(self.constant(coefficients[0]), |sum, &next| sum.mul_add(self, next))
    }

    fn fit(self, fit: fits::Fit) -> Self {
        self.polynomial(self.by_precision(fit))
    }

    fn fit_from_zero_on(self, fit: fits::Fit) -> Self {
        (1.0 - 8.0 / (self + 4.0)).fit(fit)
    }

    /// Whether it is a whole number of at least 0.
    pub(crate) fn is_count(self) -> Self {
        self.at_least(0.0) & self.floor().equals(self)
    }

    /// `self * ln`, which is 0 where that would be 0 times the logarithm of 0.
    pub(crate) fn times_ln(self, ln: Self) -> Self {
        (self.equals(0.0) & ln.equals(f64::NEG_INFINITY)).select(0.0, self * ln)
    }

    /// `self / other`, which is 0 where that would be 0 over 0.
    pub(crate) fn over(self, other: Self) -> Self {
        self.equals(0.0).select(0.0, self / other)
    }

    /// `ln(self / other)`, also where the quotient is near 1 or out of range.
    pub(crate) fn ln_over(self, other: Self) -> Self {
        let ratio = self / other;
        let moderate = ratio.above(0.5) & ratio.below(1e30);
        let small = ratio.above(1e-30) & ratio.at_most(0.5);
        moderate.select(
            ((self - other) / other).ln_1p(),
            small.select(ratio.ln(), self.ln() - other.ln()),
        )
    }

    /// `ln(1 + (self / scale)²)`. Neither it nor its slopes overflow.
    pub(crate) fn ln_1p_square_over(self, scale: Self) -> Self {
        let ratio = self / scale;
        ratio.abs().below(1e9).select(ratio.square().ln_1p(), 2.0 * (self.abs().ln() - scale.ln()))
    }

    /// The sum, and what rounding took off it.
    pub(crate) fn exact_sum(self, other: Self) -> (Self, Self) {
        let sum = self + other;
        (sum, (self.max(other) - sum + self.min(other)).held())
    }

    /// Below 1, the gamma function is taken from the next number.
    fn stepped(self) -> (Self, Self, Self) {
        let small = self.below(1.0);
        let inverse = 1.0 / small.select(self + 1.0, self);
        (small, inverse, -(self * inverse).ln())
    }

    /// What Stirling's formula `(a - 1/2) ln a - a + ln √(2π)` leaves of `ln Γ(a)`.
    pub(crate) fn stirling(self) -> Self {
        let (small, inverse, ln_step) = self.stepped();
        let value = inverse * inverse.mul_add(2.0, -1.0).fit(fits::STIRLING)
            + small.select((self + 0.5) * ln_step - 1.0, 0.0);
        value.held().with_slope(self, self.stirling_slope())
    }

    pub(crate) fn stirling_slope(self) -> Self {
        let (small, inverse, ln_step) = self.stepped();
        let far = inverse.square() * inverse.mul_add(2.0, -1.0).fit(fits::DIGAMMA);
        small.select(ln_step - 0.5 * (inverse + 1.0 / self), 0.0) - far
    }

    /// `ψ(self) - ln self`.
    pub(crate) fn digamma_rest(self) -> Self {
        self.stirling_slope() - 0.5 * (1.0 / self)
    }

    /// `ln Γ(1 + 2 self) - 2 ln Γ(1 + self)`.
    pub(crate) fn gamma_bend(self) -> Self {
        let near = self.square() * self.mul_add(2.0, -1.0).fit(fits::GAMMA_BEND);
        self.below(1.0).select(near, (2.0 * self + 1.0).ln_gamma() - 2.0 * (self + 1.0).ln_gamma())
    }

    /// The normal tail beyond this, which is at least 0, over the density here.
    pub(crate) fn mills(self) -> Self {
        self.fit_from_zero_on(fits::MILLS) / (self + 4.0)
    }

    /// `ln I₀(self) - self`.
    pub(crate) fn ln_scaled_bessel(self) -> Self {
        let value = self.fit_from_zero_on(fits::BESSEL) - 0.5 * self.ln_1p();
        value.held().with_slope(self, -self.bessel_gap())
    }

    /// `1 - I₁(self) / I₀(self)`.
    pub(crate) fn bessel_gap(self) -> Self {
        self.fit_from_zero_on(fits::BESSEL_RATIO) / (self + 1.0)
    }

    /// `1/2 + atan(self) / π`.
    pub(crate) fn cauchy_cdf(self) -> Self {
        let near = self.abs().at_most(1.0);
        let small = near.select(self, -1.0 / self);
        let turns = small * small.square().mul_add(2.0, -1.0).fit(fits::ARCTANGENT) / PI;
        let value = near.select(0.5, self.above(0.0)) + turns;
        value.held().with_slope(self, 1.0 / (PI * self.mul_add(self, 1.0)))
    }
}

/// Whether `a + excess` is near `a`, and if so their [`deviance`] by a series.
fn near_deviance<'a>(a: Expr<'a>, excess: Expr<'a>) -> (Expr<'a>, Expr<'a>) {
    let v = excess / a.mul_add(2.0, excess);
    let series: Vec<_> =
        (0..a.by_precision([4, 10])).rev().map(|k| -2.0 / f64::from(2 * k + 3)).collect();
    (v.abs().below(0.2), v * (a * v.square()).mul_add(v.square().polynomial(&series), excess))
}

/// `a ln(a / y) + y - a` for `y = a + excess`, where `ln_ratio` is `ln(y / a)`. It is all that is left of the large terms in the
/// logarithm of a gamma density or a Poisson chance (Loader, 2000).
pub(crate) fn deviance<'a>(a: Expr<'a>, excess: Expr<'a>, ln_ratio: Expr<'a>) -> Expr<'a> {
    let (near, series) = near_deviance(a, excess);
    a.equals(0.0).select(excess, near.select(series, excess - a * ln_ratio))
}

/// `ln(y^(a - 1) e^-y)` less its value at `y = a`, with the arguments of [`deviance`].
pub(crate) fn ln_power<'a>(a: Expr<'a>, excess: Expr<'a>, ln_ratio: Expr<'a>) -> Expr<'a> {
    let (near, series) = near_deviance(a, excess);
    near.select(-series - ln_ratio, (a - 1.0).times_ln(ln_ratio) - excess)
}
