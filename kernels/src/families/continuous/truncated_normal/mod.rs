//! The normal distribution on an interval, by rejection (Robert, 1995). The formula chooses a proposal for each
//! element, and [`OneProposal`] once for all.

mod numbers;

pub use numbers::OneProposal;

use super::quantile_slope::{GAUSS, normal_density, normal_side};
use crate::families::prelude::*;

pub struct TruncatedNormal;

#[cube]
impl Formula for TruncatedNormal {
    const NAME: &'static str = "truncated_normal";
    const PARAMETERS: &'static [Parameter] = &[
        Parameter::real("mean"),
        Parameter::positive("std"),
        Parameter::unbounded("low"),
        Parameter::unbounded("high"),
    ];
    const NEEDS: Needs = Needs::Tries;
    const DIFFERENTIABLE: bool = true;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let tried = proposal::<F>(noise, p);
        let value = inside::<F>(tried.value, p.c, p.d, p);
        Outcome::<F>::new(select(p.c < p.d, value, p.invalid), tried.accepted || p.c >= p.d)
    }

    /// The value keeps its quantile. The slopes in the mean and the deviation follow from those in the bounds, but as
    /// differences that cancel in a tail. So they come from the moments of the distance from the value.
    #[inline(always)]
    fn slope<F: Real>(_x: F, noise: Noise<F>, p: Parameters<F>, #[comptime] which: usize) -> F {
        // In a far tail the value rounds to its bound, but its proposal knows the distance.
        let tried = proposal::<F>(noise, p);
        let x = select(tried.mirrored, -tried.standard, tried.standard);
        let to_low = select(tried.mirrored, tried.to_far, tried.to_near);
        let to_high = select(tried.mirrored, tried.to_near, tried.to_far);
        let (below, above) = (normal_side::<F>(-x, to_low), normal_side::<F>(x, to_high));
        let total = below.mass + above.mass;
        let (level, rest) = (below.mass / total, above.mass / total);
        let gap = above.distance + below.distance;
        if comptime!(which < 2) {
            let in_std = fma::<F>(x + x, gap, above.square - below.square);
            below.mass * rest * of_two::<F>(gap, in_std, which)
        } else if comptime!(which == 2) {
            rest * normal_density::<F>(-x, to_low)
        } else {
            level * normal_density::<F>(x, to_high)
        }
    }
}

impl Density for TruncatedNormal {
    fn log_prob<'a>(x: Expr<'a>, [mean, std, low, high]: Terms<'a>) -> Expr<'a> {
        // Mirrored, so that the interval extends to the right.
        let mirrored = (mean - low).above(high - mean);
        let (unit, bound) = (mirrored.select(-std, std), mirrored.select(high, low));
        let held = |z: Expr<'a>| z.max(-1e18).min(1e18);
        let (near, width) = (held((bound - mean) / unit), held((high - low) / std));
        let far = held((mirrored.select(low, high) - mean) / unit);
        // The log-density at a distance from the near bound, less that at the bound.
        let fall = |distance: Expr<'a>| -distance * distance.mul_add(0.5, near);

        let panels = x.by_precision([1, 8]);
        let points = (0..panels)
            .flat_map(|panel| GAUSS.map(|(place, weight)| (f64::from(panel) + place, weight)));
        let heights =
            points.map(|(place, weight)| weight * fall(place / f64::from(panels) * width).exp());
        let by_points =
            heights.fold(x.constant(0.0), |sum, height| sum + height) * width / f64::from(panels);
        let narrow = (width * (near.abs() + width)).below(1.0);
        let mass = narrow.select(by_points, near.mills() - fall(width).exp() * far.mills());
        let from_bound = fall((x - bound) / unit) - mass.ln();
        let inside = 1.0 - near.normal_cdf() - (-far).normal_cdf();
        let from_mean = -0.5 * ((x - mean) / std).square() - LN_ROOT_TAU - inside.ln();
        ((narrow | near.at_least(0.0)).select(from_bound, from_mean) - std.ln())
            .supported(x.at_least(low) & x.at_most(high))
    }

    fn go_together([_, _, low, high]: Terms<'_>) -> Option<Expr<'_>> {
        Some(low.below(high))
    }
}

/// One try. Its last three fields are in deviations, mirrored so that the interval extends to the right.
#[derive(CubeType)]
struct Proposal<F: Real> {
    value: F,
    accepted: bool,
    mirrored: bool,
    standard: F,
    to_near: F,
    to_far: F,
}

#[cube]
#[inline(always)]
fn proposal<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Proposal<F> {
    let (zero, two) = (constant::<F>(0.0), constant::<F>(2.0));
    let mirrored = p.a - p.c > p.d - p.a;
    let std = select(mirrored, -p.b, p.b);
    let (near_bound, far_bound) = (select(mirrored, p.d, p.c), select(mirrored, p.c, p.d));
    let near = standardised::<F>(near_bound - p.a, std);
    let far = standardised::<F>(far_bound - p.a, std);
    let width = standardised::<F>(far_bound - near_bound, std);

    let (normal, test) = (noise.normal(0usize), noise.exponential(1usize) * two);
    let level = noise.uniform(0usize);
    let peak = select(near < zero, near * near, zero);
    let flat_excess = fma::<F>(level * width, fma::<F>(level, width, near + near), peak);
    let mean_step = two / (near + sqrt::<F>(fma::<F>(near, near, two + two)));
    let step = noise.exponential(0usize);
    let miss = (step - constant::<F>(1.0)) * mean_step;

    let wide = near <= zero && width >= two;
    let flat = near <= zero || width * (width + near + near) <= two;
    let distance = select(wide, normal, select(flat, level * width, step * mean_step));
    let from_bound = select(flat, flat_excess <= test, miss * miss <= test && distance <= width);
    Proposal::<F> {
        value: fma::<F>(distance, std, select(wide, p.a, near_bound)),
        accepted: select(wide, normal >= near && normal <= far, from_bound),
        mirrored,
        standard: select(wide, normal, near + distance),
        to_near: select(wide, normal - near, distance),
        to_far: select(wide, far, width) - distance,
    }
}

/// Held to where its square is finite.
#[cube]
#[inline(always)]
fn standardised<F: Real>(distance: F, std: F) -> F {
    bounded::<F>(distance / std, constant::<F>(-1e18), constant::<F>(1e18))
}
