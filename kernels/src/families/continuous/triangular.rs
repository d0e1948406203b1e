//! By inversion, from the nearer end.

use crate::families::prelude::*;

pub struct Triangular;

#[cube]
impl Formula for Triangular {
    const NAME: &'static str = "triangular";
    const PARAMETERS: &'static [Parameter] =
        &[Parameter::real("low"), Parameter::real("mode"), Parameter::real("high")];
    const NEEDS: Needs = Needs::Uniform;
    const DIFFERENTIABLE: bool = true;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let (rising, _share, reach) = side::<F>(noise, p);
        let half = constant::<F>(0.5);
        let (low, high) = (p.a * half, p.c * half);
        let value =
            fma::<F>(reach, select(rising, high - low, low - high), select(rising, low, high));
        let value = inside::<F>(value * constant::<F>(2.0), p.a, p.c, p);
        Outcome::<F>::sure(select(p.a <= p.b && p.b <= p.c, value, p.invalid))
    }

    #[inline(always)]
    fn slope<F: Real>(_x: F, noise: Noise<F>, p: Parameters<F>, #[comptime] which: usize) -> F {
        let (rising, share, reach) = side::<F>(noise, p);
        let in_far_end = reach * constant::<F>(0.5);
        let in_mode = in_far_end / share;
        if comptime!(which == 1) {
            in_mode
        } else {
            let is_near = if comptime!(which == 0) { rising } else { !rising };
            select(is_near, constant::<F>(1.0) - in_far_end - in_mode, in_far_end)
        }
    }
}

impl Density for Triangular {
    fn log_prob<'a>(x: Expr<'a>, [low, mode, high, ..]: Terms<'a>) -> Expr<'a> {
        let falling = x.above(mode).select((high - x) / (high - mode), 1.0);
        let height = x.below(mode).select((x - low) / (mode - low), falling);
        (height.ln() - (0.5 * high - 0.5 * low).ln())
            .supported(x.above(low) & x.below(high) | x.equals(mode))
    }

    fn go_together([low, mode, high, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(low.at_most(mode) & mode.at_most(high) & low.below(high))
    }

    fn mean([low, mode, high, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some((low + mode + high) / 3.0)
    }

    fn variance([low, mode, high, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(((mode - low).square() + (high - mode).square() + (high - low).square()) / 36.0)
    }

    fn entropy([low, _, high, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some((0.5 * high - 0.5 * low).ln() + 0.5)
    }

    fn cdf<'a>(x: Expr<'a>, [low, mode, high, ..]: Terms<'a>) -> Option<Expr<'a>> {
        let tail = |end: Expr<'a>| (x - end).square() / ((mode - end).abs() * (high - low));
        let inside = x.below(mode).select(tail(low), 1.0 - tail(high));
        Some(x.above(low).select(x.below(high).select(inside, 1.0), 0.0))
    }

    fn icdf<'a>(level: Expr<'a>, [low, mode, high, ..]: Terms<'a>) -> Option<Expr<'a>> {
        let (width, rise) = (high - low, mode - low);
        let falling = high - ((1.0 - level) * width * (high - mode)).sqrt();
        Some((level * width).below(rise).select(low + (level * width * rise).sqrt(), falling))
    }
}

/// Whether the value is below the mode. Then, as shares of the width, its side and its distance from that end.
#[cube]
#[inline(always)]
fn side<F: Real>(noise: Noise<F>, p: Parameters<F>) -> (bool, F, F) {
    // In halves, since the width may overflow.
    let half = constant::<F>(0.5);
    let (low, mode, high) = (p.a * half, p.b * half, p.c * half);
    let (level, width) = (noise.uniform(0usize), high - low);
    let (rise, fall) = ((mode - low) / width, (high - mode) / width);
    let rising = level < rise;
    let area = select(rising, level * rise, (constant::<F>(1.0) - level) * fall);
    (rising, select(rising, rise, fall), sqrt::<F>(area))
}
