//! Student's t by Bailey's polar method (1994), which is Box-Muller with another radius. The two coordinates are
//! dependent here, so only one is used.

use crate::{
    families::{prelude::*, samplers::angle},
    math::intrinsics::negated_if_odd,
};

/// From this many degrees of freedom on, it is the normal distribution in every precision.
pub const MOST_FREEDOM: f64 = 1e20;

pub struct StudentT;

#[cube]
impl Formula for StudentT {
    const NAME: &'static str = "student_t";
    const PARAMETERS: &'static [Parameter] = &[Parameter::positive("df")];
    const NEEDS: Needs = Needs::TwoUniforms;
    const DIFFERENTIABLE: bool = true;
    const FITS: Fits = Fits::Always;

    #[inline(always)]
    fn sample<F: Real>(noise: Noise<F>, p: Parameters<F>) -> Outcome<F> {
        let freedom = least::<F>(p.a, constant::<F>(MOST_FREEDOM));
        // sqrt(ν (e^2x - 1)), factored so that it overflows no sooner than its result.
        let most = constant::<F>(comptime!(math::exp_range::<F>().1));
        let x = noise.exponential(0usize) / freedom;
        // Where e^x overflows, the 1 is long lost and the factor is e^(x/2) twice.
        let far = x > most;
        let exponent = select(far, x * constant::<F>(0.5), x);
        let grown = math::exp_m1::<F>(bounded::<F>(exponent, constant::<F>(0.0), most));
        let radius = sqrt::<F>(freedom * grown) * sqrt::<F>(grown + constant::<F>(2.0));
        let cosine = math::cos_pi::<F>(angle::<F>(noise.words));
        let value = radius * cosine * select(far, grown, constant::<F>(1.0));
        let value = bounded::<F>(value, -p.greatest, p.greatest);
        Outcome::<F>::sure(negated_if_odd::<F>(value, noise.words.a))
    }

    #[inline(always)]
    fn slope<F: Real>(t: F, noise: Noise<F>, p: Parameters<F>, #[comptime] _which: usize) -> F {
        let (half, x) = (constant::<F>(0.5), noise.exponential(0usize) * constant::<F>(2.0) / p.a);
        // x / (1 - e^-x) - 1, by its series where that would cancel.
        let cubic = fma::<F>(x * x, constant::<F>(-1.0 / 720.0), constant::<F>(1.0 / 12.0));
        let direct = x / -exp_m1::<F>(-x) - constant::<F>(1.0);
        let growth = select(x < constant::<F>(0.25), x * fma::<F>(x, cubic, half), direct);
        t * (-growth * half / p.a)
    }
}

impl Density for StudentT {
    fn log_prob<'a>(x: Expr<'a>, [df, ..]: Terms<'a>) -> Expr<'a> {
        ln_peak(df) - 0.5 * (df + 1.0) * x.ln_1p_square_over(df.sqrt())
    }

    fn mean([df, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(df.above(1.0).select(0.0, f64::NAN))
    }

    fn variance([df, ..]: Terms<'_>) -> Option<Expr<'_>> {
        Some(df.above(2.0).select(df / (df - 2.0), df.above(1.0).select(f64::INFINITY, f64::NAN)))
    }

    fn entropy([df, ..]: Terms<'_>) -> Option<Expr<'_>> {
        let half = 0.5 * df;
        Some(
            (half + 0.5) * ((1.0 / df).ln_1p() + (half + 0.5).digamma_rest() - half.digamma_rest())
                - ln_peak(df),
        )
    }
}

/// The log-probability of 0.
fn ln_peak(df: Expr<'_>) -> Expr<'_> {
    let half = 0.5 * df;
    half * (1.0 / df).ln_1p() + (half + 0.5).stirling() - half.stirling() - (0.5 + LN_ROOT_TAU)
}
