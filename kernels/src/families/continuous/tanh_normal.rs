//! The hyperbolic tangent of a normal value.

use super::normal::Normal;
use crate::families::prelude::*;

pub struct TanhNormal;

#[cube]
impl Formula for TanhNormal {
    const NAME: &'static str = "tanh_normal";
    const PARAMETERS: &'static [Parameter] = Normal::PARAMETERS;
    const NEEDS: Needs = Needs::Normal;
    const DIFFERENTIABLE: bool = true;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let normal = noise.shifted_normal(p.a, p.b);
        let fallen = exp_m1::<F>(size::<F>(normal) * constant::<F>(-2.0));
        let tangent =
            least::<F>(-fallen / (fallen + constant::<F>(2.0)), constant::<F>(1.0) - p.margin);
        Outcome::<F>::sure(select(normal < constant::<F>(0.0), -tangent, tangent))
    }

    /// It goes by the value as it is held, which is all that a log-probability sees.
    #[inline(always)]
    fn slope<F: Real>(x: F, noise: Noise<F>, _p: Parameters<F>, #[comptime] which: usize) -> F {
        let flatness = (constant::<F>(1.0) - x) * (constant::<F>(1.0) + x);
        of_two::<F>(flatness, flatness * noise.normal(0usize), which)
    }
}

impl Density for TanhNormal {
    /// -1 and 1 stand for the nearest values inside.
    fn log_prob<'a>(x: Expr<'a>, p: Terms<'a>) -> Expr<'a> {
        let edge = x.by_precision([1f32.next_down().into(), 1f64.next_down()]);
        let held = x.abs().below(1.0).select(x, x * edge);
        let (above, below) = (held.ln_1p(), (-held).ln_1p());
        (Normal::log_prob(0.5 * (above - below), p) - above - below).supported(x.abs().at_most(1.0))
    }

    fn cdf<'a>(x: Expr<'a>, p: Terms<'a>) -> Option<Expr<'a>> {
        Some(
            x.abs()
                .below(1.0)
                .select(Normal::cdf(0.5 * (x.ln_1p() - (-x).ln_1p()), p)?, x.above(0.0)),
        )
    }

    fn icdf<'a>(level: Expr<'a>, p: Terms<'a>) -> Option<Expr<'a>> {
        let normal = Normal::icdf(level, p)?;
        let fallen = (-2.0 * normal.abs()).exp_m1();
        Some(normal.below(0.0).select(fallen, -fallen) / (fallen + 2.0))
    }

    fn kl<'a>(own: Terms<'a>, other: Terms<'a>) -> Option<Expr<'a>> {
        Normal::kl(own, other)
    }
}
