//! How a drawn value moves with a parameter, as formulas.
//!
//! Where a sampler rejects, the value is taken to keep its quantile: its slope is `-(∂F/∂θ) / f`, for the
//! distribution function `F` and the density `f` (Figurnov, Mohamed and Mnih, 2018).

use super::{
    Formula, Needs, Noise, Outcome, Parameter, Parameters,
    math::{constant, exp, exp_m1, fma, ln, ln_1p},
    per_element::FREEDOM,
    support::{least, size},
};
use crate::math::{Real, bounded};
use cubecl::prelude::*;

/// Gauss and Legendre's four points on [0, 1], with their weights.
pub(super) const GAUSS: [(f64, f64); 4] = [
    (0.069_431_844_202_973_71, 0.173_927_422_568_726_93),
    (0.330_009_478_207_571_87, 0.326_072_577_431_273_07),
    (0.669_990_521_792_428_1, 0.326_072_577_431_273_07),
    (0.930_568_155_797_026_3, 0.173_927_422_568_726_93),
];
/// An integral ends where its density has fallen by `e` to this power.
pub(super) const FALL: f64 = 16.0;
/// Enough for the slowest tail, that of the least shape in `f32`. Most integrals take under ten.
const MOST_PANELS: u32 = 256;
/// From here on a normal approximation is better than what rounding leaves of an integral.
const LARGE_SHAPE: f64 = 2000.0;
/// Where the series of the digamma function starts to hold.
const DIGAMMA_SHIFT: usize = 6;

/// The slope of `ln |t|` in Student's `df`, for the words that made `t`.
pub struct StudentTSlope;

#[cube]
impl Formula for StudentTSlope {
    const NAME: &'static str = "student_t_slope";
    const PARAMETERS: &'static [Parameter] = FREEDOM;
    const NEEDS: Needs = Needs::TwoUniforms;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let (half, x) = (constant::<F>(0.5), noise.exponential(0usize) * constant::<F>(2.0) / p.a);
        // x / (1 - e^-x) - 1, by its series where that would cancel.
        let cubic = fma::<F>(x * x, constant::<F>(-1.0 / 720.0), constant::<F>(1.0 / 12.0));
        let direct = x / -exp_m1::<F>(-x) - constant::<F>(1.0);
        let growth = select(x < constant::<F>(0.25), x * fma::<F>(x, cubic, half), direct);
        Outcome::<F>::sure(-growth * half / p.a)
    }
}

/// The slope of a standard gamma value's logarithm in its shape.
pub struct GammaSlope;

#[cube]
impl Formula for GammaSlope {
    const NAME: &'static str = "gamma_slope";
    const PARAMETERS: &'static [Parameter] =
        &[Parameter::positive("shape"), Parameter::real("log")];
    const NEEDS: Needs = Needs::Uniform;

    #[inline(always)]
    fn sample<F: Real>(_noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let large = exp::<F>((p.b + ln::<F>(p.a)) * constant::<F>(-0.5));
        let shape = least::<F>(p.a, constant::<F>(LARGE_SHAPE));
        let start = select(p.a > shape, ln::<F>(shape), p.b);
        let exact =
            tail_integral::<F>(shape, constant::<F>(1.0), start, -digamma::<F>(shape), false);
        Outcome::<F>::sure(select(p.a > shape, large, exact))
    }
}

/// The slope of a beta value's logit in its first shape.
pub struct BetaSlope;

#[cube]
impl Formula for BetaSlope {
    const NAME: &'static str = "beta_slope";
    const PARAMETERS: &'static [Parameter] =
        &[Parameter::positive("alpha"), Parameter::positive("beta"), Parameter::real("logit")];
    const NEEDS: Needs = Needs::Uniform;

    #[inline(always)]
    fn sample<F: Real>(_noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        // The logit is nearly normal, with mean ln(α / β) and variance 1 / α + 1 / β.
        let deviation = p.c - ln::<F>(p.a / p.b);
        let large =
            (constant::<F>(1.0) - deviation * constant::<F>(0.5) * (p.b / (p.a + p.b))) / p.a;
        let exact = tail_integral::<F>(p.a, p.b, p.c, digamma_rise::<F>(p.a, p.b), true);
        Outcome::<F>::sure(select(least::<F>(p.a, p.b) > constant::<F>(LARGE_SHAPE), large, exact))
    }
}

/// A gamma value at its logarithm `s`, or a beta value `t` at its logit. The density of `s` is in proportion
/// to `exp(α ln + β rest)`.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
struct Place<F: Real> {
    /// `ln t`.
    ln: F,
    /// `-t` for gamma, and `ln(1 - t)` for beta.
    rest: F,
}

#[cube]
#[inline(always)]
fn place<F: Real>(s: F, #[comptime] beta: bool) -> Place<F> {
    if comptime!(beta) {
        let (zero, soft) = (constant::<F>(0.0), ln_1p::<F>(exp::<F>(-size::<F>(s))));
        Place::<F> { ln: least::<F>(s, zero) - soft, rest: least::<F>(-s, zero) - soft }
    } else {
        Place::<F> { ln: s, rest: -exp::<F>(s) }
    }
}

/// The slope of `s` in `alpha`: the integral of the score `ln t + shift` times the density, over the density
/// at `start`. Both tails give it, so this takes the one where the score keeps its sign, and nothing cancels.
#[cube]
#[inline(always)]
fn tail_integral<F: Real>(alpha: F, beta: F, start: F, shift: F, #[comptime] is_beta: bool) -> F {
    let one = constant::<F>(1.0);
    let first = place::<F>(start, is_beta);
    let direction = select(first.ln + shift > constant::<F>(0.0), one, -one);
    let total = if comptime!(is_beta) { alpha + beta } else { one };
    let mut s = start;
    let mut sum = constant::<F>(0.0);
    for _ in 0..MOST_PANELS {
        let here = place::<F>(s, is_beta);
        if ln_density::<F>(alpha, beta, here, first) < constant::<F>(-FALL) {
            break;
        }
        // A panel spans a few e-foldings or deviations, and closes in on where the logarithm bends.
        let ln_other = if comptime!(is_beta) { here.rest } else { constant::<F>(0.0) };
        let rate = size::<F>(fma::<F>(alpha, exp::<F>(ln_other), -beta * exp::<F>(here.ln)));
        let ln_bend = here.ln + ln_other + ln::<F>(select(total > one, total, one));
        let near = least::<F>(exp::<F>(ln_bend * constant::<F>(-0.5)), one) * constant::<F>(1.5);
        let room = select(ln_bend < constant::<F>(-3.0), ln_bend * constant::<F>(-0.5), near);
        let width =
            room / bounded::<F>(rate * room * constant::<F>(1.0 / 3.0), one, constant::<F>(1e37));
        let mut panel = constant::<F>(0.0);
        #[unroll]
        for point in 0..4usize {
            let at = place::<F>(
                fma::<F>(constant::<F>(comptime!(GAUSS[point].0)), direction * width, s),
                is_beta,
            );
            let term = exp::<F>(ln_density::<F>(alpha, beta, at, first)) * size::<F>(at.ln + shift);
            panel = fma::<F>(term, constant::<F>(comptime!(GAUSS[point].1)), panel);
        }
        sum = least::<F>(fma::<F>(panel, width, sum), constant::<F>(1e37));
        s = fma::<F>(direction, width, s);
    }
    sum
}

#[cube]
#[inline(always)]
fn ln_density<F: Real>(alpha: F, beta: F, at: Place<F>, unit: Place<F>) -> F {
    fma::<F>(alpha, at.ln - unit.ln, beta * (at.rest - unit.rest))
}

#[cube]
#[inline(always)]
fn digamma<F: Real>(x: F) -> F {
    let mut shifted = x;
    let mut sum = constant::<F>(0.0);
    #[unroll]
    for _ in 0..DIGAMMA_SHIFT {
        sum += constant::<F>(1.0) / shifted;
        shifted += constant::<F>(1.0);
    }
    let inverse = constant::<F>(1.0) / shifted;
    let series =
        fma::<F>(inverse * inverse, constant::<F>(-1.0 / 120.0), constant::<F>(1.0 / 12.0));
    ln::<F>(shifted) - fma::<F>(fma::<F>(series, inverse, constant::<F>(0.5)), inverse, sum)
}

/// `ψ(x + rise) - ψ(x)`, with `rise` factored out of every term, so that a small one is not lost.
#[cube]
#[inline(always)]
fn digamma_rise<F: Real>(x: F, rise: F) -> F {
    let mut shifted = x;
    let mut sum = constant::<F>(0.0);
    #[unroll]
    for _ in 0..DIGAMMA_SHIFT {
        sum += rise / (shifted + rise) / shifted;
        shifted += constant::<F>(1.0);
    }
    let (near, far) = (constant::<F>(1.0) / shifted, constant::<F>(1.0) / (shifted + rise));
    let series = fma::<F>(
        fma::<F>(near, near, far * far),
        constant::<F>(-1.0 / 120.0),
        constant::<F>(1.0 / 12.0),
    );
    let tail = fma::<F>(series, near + far, constant::<F>(0.5));
    ln_1p::<F>(rise * near) + fma::<F>(rise * far * near, tail, sum)
}
