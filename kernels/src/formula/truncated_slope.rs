//! How a truncated normal value moves with its parameters, if it keeps its quantile.
//!
//! The slopes in the mean and the deviation follow from those in the bounds, but as differences that cancel in a
//! tail. So they come from the moments of the distance from the value, below it and above it.

use super::{
    Formula, Needs, Noise, Outcome, Parameter, Parameters,
    math::{constant, exp, fma, sqrt},
    slopes::{FALL, GAUSS},
    support::{least, size},
};
use crate::math::{Real, bounded, intrinsics::convert};
use cubecl::prelude::*;

/// The slope in parameter number `which`: the mean, the deviation, the lower bound or the upper one. The value and
/// its distances from the bounds are in deviations.
pub struct TruncatedSlope;

#[cube]
impl Formula for TruncatedSlope {
    const NAME: &'static str = "truncated_normal_slope";
    const PARAMETERS: &'static [Parameter] = &[
        Parameter::real("value"),
        Parameter::non_negative("below"),
        Parameter::non_negative("above"),
        Parameter::between("which", 0.0, 3.0),
    ];
    const NEEDS: Needs = Needs::Uniform;

    #[inline(always)]
    fn sample<F: Real>(_noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let (x, which) = (p.a, p.d);
        let (below, above) = (side::<F>(-x, p.b), side::<F>(x, p.c));
        let total = below.mass + above.mass;
        let (level, rest) = (below.mass / total, above.mass / total);
        let gap = above.distance + below.distance;
        let in_mean = below.mass * rest * gap;
        let in_std = below.mass * rest * fma::<F>(x + x, gap, above.square - below.square);
        let (in_low, in_high) = (rest * density::<F>(-x, p.b), level * density::<F>(x, p.c));
        Outcome::<F>::sure(select(
            which < constant::<F>(1.5),
            select(which < constant::<F>(0.5), in_mean, in_std),
            select(which < constant::<F>(2.5), in_low, in_high),
        ))
    }
}

/// The density at `x + distance` over that at `x`.
#[cube]
#[inline(always)]
fn density<F: Real>(x: F, distance: F) -> F {
    exp::<F>(-distance * fma::<F>(distance, constant::<F>(0.5), x))
}

/// What lies on one side of a value: its mass over the density there, and the means of the distance and its square.
#[derive(CubeType, Clone, Copy)]
struct Side<F: Real> {
    mass: F,
    distance: F,
    square: F,
}

/// The side from `x` to `x + width`. It is integrated from its highest point outwards.
#[cube]
#[inline(always)]
fn side<F: Real>(x: F, width: F) -> Side<F> {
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
            let height = density::<F>(start, place * size::<F>(step));
            let at = fma::<F>(place, step, top);
            mass = fma::<F>(height, weight, mass);
            distance = fma::<F>(height * at, weight, distance);
            square = fma::<F>(height * at * at, weight, square);
        }
    }
    let divisor = select(mass > zero, mass, constant::<F>(1.0));
    Side::<F> {
        mass: mass * density::<F>(x, top),
        distance: distance / divisor,
        square: square / divisor,
    }
}
