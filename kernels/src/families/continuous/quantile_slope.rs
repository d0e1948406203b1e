//! Slopes of values that keep their quantiles, for distributions that reject.
//!
//! Such a slope is `-(∂F/∂θ) / f`, for the distribution function `F` and the density `f` (Figurnov, Mohamed and
//! Mnih, 2018).

use crate::families::prelude::*;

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

/// A gamma value or a share, and its shape.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub(super) struct Part<F: Real> {
    pub ln: F,
    pub shape: F,
}

/// A value that has saturated at `edge` stands for all below it, whose logarithms are lower by one over the shape on
/// average. That keeps the gradient of `ln x` unbiased.
#[cube]
#[inline(always)]
pub(super) fn unsaturated<F: Real>(value: F, shape: F, #[comptime] edge: f64) -> Part<F> {
    let saturated = value <= constant::<F>(edge);
    // The slope of such a value is the edge over the shape's square, and must stay small.
    let small = constant::<F>(comptime!((2048.0 * edge).sqrt().max(1e-15)));
    let lowest = select(saturated, small, constant::<F>(comptime!(math::least_normal::<F>())));
    let shape = select(shape > lowest, shape, lowest);
    let at_edge = constant::<F>(comptime!(edge.ln())) - constant::<F>(1.0) / shape;
    Part::<F> { ln: select(saturated, at_edge, ln::<F>(value)), shape }
}

/// The slope of a beta value's logit in its own shape.
#[cube]
#[inline(always)]
pub(super) fn logit_slope<F: Real>(own: Part<F>, rest: Part<F>) -> F {
    let (alpha, beta, logit) = (own.shape, rest.shape, own.ln - rest.ln);
    // The logit is nearly normal, with mean ln(α / β) and variance 1 / α + 1 / β.
    let deviation = logit - ln::<F>(alpha / beta);
    let large =
        (constant::<F>(1.0) - deviation * constant::<F>(0.5) * (beta / (alpha + beta))) / alpha;
    let exact = tail_integral::<F>(alpha, beta, logit, digamma_rise::<F>(alpha, beta));
    select(least::<F>(alpha, beta) > constant::<F>(LARGE_SHAPE), large, exact)
}

/// A beta value `t` at its logit `s`. The density of `s` is in proportion
/// to `exp(α ln + β rest)`.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
struct Place<F: Real> {
    /// `ln t`.
    ln: F,
    /// `ln(1 - t)`.
    rest: F,
}

#[cube]
#[inline(always)]
fn place<F: Real>(s: F) -> Place<F> {
    let (zero, soft) = (constant::<F>(0.0), ln_1p::<F>(exp::<F>(-size::<F>(s))));
    Place::<F> { ln: least::<F>(s, zero) - soft, rest: least::<F>(-s, zero) - soft }
}

/// The slope of `s` in `alpha`: the integral of the score `ln t + shift` times the density, over the density
/// at `start`. Both tails give it, so this takes the one where the score keeps its sign, and nothing cancels.
#[cube]
#[inline(always)]
fn tail_integral<F: Real>(alpha: F, beta: F, start: F, shift: F) -> F {
    let one = constant::<F>(1.0);
    let first = place::<F>(start);
    let direction = select(first.ln + shift > constant::<F>(0.0), one, -one);
    let total = alpha + beta;
    let mut s = start;
    let mut sum = constant::<F>(0.0);
    for _ in 0..MOST_PANELS {
        let here = place::<F>(s);
        if ln_density::<F>(alpha, beta, here, first) < constant::<F>(-FALL) {
            break;
        }
        // A panel spans a few e-foldings or deviations, and closes in on where the logarithm bends.
        let rate = size::<F>(fma::<F>(alpha, exp::<F>(here.rest), -beta * exp::<F>(here.ln)));
        let ln_bend = here.ln + here.rest + ln::<F>(select(total > one, total, one));
        let near = least::<F>(exp::<F>(ln_bend * constant::<F>(-0.5)), one) * constant::<F>(1.5);
        let room = select(ln_bend < constant::<F>(-3.0), ln_bend * constant::<F>(-0.5), near);
        let width =
            room / bounded::<F>(rate * room * constant::<F>(1.0 / 3.0), one, constant::<F>(1e37));
        let mut panel = constant::<F>(0.0);
        #[unroll]
        for point in 0..4usize {
            let at = place::<F>(fma::<F>(
                constant::<F>(comptime!(GAUSS[point].0)),
                direction * width,
                s,
            ));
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

/// The normal density at `x + distance` over that at `x`.
#[cube]
#[inline(always)]
pub(super) fn normal_density<F: Real>(x: F, distance: F) -> F {
    exp::<F>(-distance * fma::<F>(distance, constant::<F>(0.5), x))
}

/// What lies on one side of a normal value: its mass over the density there, and the means of the distance and its square.
#[derive(CubeType, Clone, Copy)]
pub(super) struct Side<F: Real> {
    pub mass: F,
    pub distance: F,
    pub square: F,
}

/// The side from `x` to `x + width`. It is integrated from its highest point outwards.
#[cube]
#[inline(always)]
pub(super) fn normal_side<F: Real>(x: F, width: F) -> Side<F> {
    let zero = constant::<F>(0.0);
    let top = bounded::<F>(-x, zero, width);
    let (start, fall) = (size::<F>(x + top), constant::<F>(2.0 * FALL));
    let end = fall / (start + sqrt::<F>(fma::<F>(start, start, fall)));
    let (back, forth) = (least::<F>(top, end), least::<F>(width - top, end));
    let mut mass = constant::<F>(0.0);
    let mut distance = constant::<F>(0.0);
    let mut square = constant::<F>(0.0);
    for panel in 0..12u32 {
        let step = select(panel < 6, -back, forth) * constant::<F>(1.0 / 6.0);
        let done = convert::<u32, F>(panel % 6);
        #[unroll]
        for point in 0..4usize {
            let place = done + constant::<F>(comptime!(GAUSS[point].0));
            let weight = constant::<F>(comptime!(GAUSS[point].1)) * size::<F>(step);
            let height = normal_density::<F>(start, place * size::<F>(step));
            let at = fma::<F>(place, step, top);
            mass = fma::<F>(height, weight, mass);
            distance = fma::<F>(height * at, weight, distance);
            square = fma::<F>(height * at * at, weight, square);
        }
    }
    let divisor = select(mass > zero, mass, constant::<F>(1.0));
    Side::<F> {
        mass: mass * normal_density::<F>(x, top),
        distance: distance / divisor,
        square: square / divisor,
    }
}
