//! Continuous laws that are closed forms of one or two uniforms.

use super::*;
use crate::math::{
    Real, bounded, constant, cos_pi, exp, exp_m1, exp_range,
    intrinsics::{convert, fma, negated_if_odd, sqrt},
    ln, sin_pi,
};

/// No standard exponential value is larger.
pub const fn exponential_reach<F>() -> f64 {
    if size_of::<F>() == 4 { 21.5 } else { 44.4 }
}

/// A standard exponential value, never 0.
#[cube]
#[inline(always)]
pub(crate) fn exponential<F: Real>(words: Block) -> F {
    chi_square::<F>(words) * constant::<F>(0.5)
}

/// An exponential value with this mean.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Exponential<F: Real> {
    pub mean: F,
    /// Values saturate at this, so that none is stored as 0.
    pub least: F,
}

scalar_fields!(Exponential<F>, ExponentialLaunch: mean, least);

#[cube]
impl<F: Real> Sampler for Exponential<F> {
    type Value = F;
    const WORDS: usize = size_of::<F>() / 4;
    const VALUES: usize = 1;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<F>,
        #[comptime] _lane: usize,
    ) -> Outcome<F> {
        let value = chi_square::<F>(words) * (this.mean * constant::<F>(0.5));
        Outcome::<F>::sure(select(value > this.least, value, this.least))
    }
}

/// An exponential value with a random sign.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Laplace<F: Real> {
    pub location: F,
    pub scale: F,
}

scalar_fields!(Laplace<F>, LaplaceLaunch: location, scale);

#[cube]
impl<F: Real> Sampler for Laplace<F> {
    type Value = F;
    const WORDS: usize = size_of::<F>() / 4;
    const VALUES: usize = 1;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<F>,
        #[comptime] _lane: usize,
    ) -> Outcome<F> {
        let standard = negated_if_odd::<F>(exponential::<F>(words), words.a);
        Outcome::<F>::sure(fma::<F>(standard, this.scale, this.location))
    }
}

/// The negated logarithm of an exponential value.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Gumbel<F: Real> {
    pub location: F,
    pub scale: F,
}

scalar_fields!(Gumbel<F>, GumbelLaunch: location, scale);

#[cube]
impl<F: Real> Sampler for Gumbel<F> {
    type Value = F;
    const WORDS: usize = size_of::<F>() / 4;
    const VALUES: usize = 1;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<F>,
        #[comptime] _lane: usize,
    ) -> Outcome<F> {
        let standard = -ln::<F>(exponential::<F>(words));
        Outcome::<F>::sure(fma::<F>(standard, this.scale, this.location))
    }
}

/// A cotangent with a random sign. Measuring the angle from the pole keeps the tails accurate.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Cauchy<F: Real> {
    pub location: F,
    pub scale: F,
    /// Values saturate at plus or minus this.
    pub greatest: F,
}

scalar_fields!(Cauchy<F>, CauchyLaunch: location, scale, greatest);

#[cube]
impl<F: Real> Sampler for Cauchy<F> {
    type Value = F;
    const WORDS: usize = size_of::<F>() / 4;
    const VALUES: usize = 1;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<F>,
        #[comptime] _lane: usize,
    ) -> Outcome<F> {
        let half_turns = if comptime!(size_of::<F>() == 4) {
            convert::<u32, F>(words.a | 1) * constant::<F>(0.5f64.powi(33))
        } else {
            let rest = convert::<u32, F>(words.a | 1) * constant::<F>(0.5f64.powi(65));
            fma::<F>(convert::<u32, F>(words.b), constant::<F>(0.5f64.powi(33)), rest)
        };
        let standard =
            negated_if_odd::<F>(cos_pi::<F>(half_turns) / sin_pi::<F>(half_turns), words.a);
        Outcome::<F>::sure(bounded::<F>(
            fma::<F>(standard, this.scale, this.location),
            -this.greatest,
            this.greatest,
        ))
    }
}

/// The exponential of a [`Normal`] value, which must stay inside [`LogNormal::RANGE`].
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct LogNormal<F: Real> {
    pub mean: F,
    pub std: F,
}

impl<F: Real> LogNormal<F> {
    pub const RANGE: (f64, f64) = exp_range::<F>();
}

scalar_fields!(LogNormal<F>, LogNormalLaunch: mean, std);

#[cube]
impl<F: Real> Sampler for LogNormal<F> {
    type Value = F;
    const WORDS: usize = size_of::<F>() / 2;
    const VALUES: usize = 2;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<F>,
        #[comptime] lane: usize,
    ) -> Outcome<F> {
        Outcome::<F>::sure(exp::<F>(Normal::<F>::new(this.mean, this.std).value(words, lane)))
    }
}

/// From this many degrees of freedom on, Student's t is the normal distribution in every precision.
pub const MOST_FREEDOM: f64 = 1e20;

/// Student's t by Bailey's polar method (1994), which is Box-Muller with another radius. The two
/// coordinates are dependent here, so only one is used.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct StudentT<F: Real> {
    pub freedom: F,
    /// Values saturate at plus or minus this.
    pub greatest: F,
}

scalar_fields!(StudentT<F>, StudentTLaunch: freedom, greatest);

#[cube]
impl<F: Real> Sampler for StudentT<F> {
    type Value = F;
    const WORDS: usize = size_of::<F>() / 2;
    const VALUES: usize = 1;

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<F>,
        #[comptime] _lane: usize,
    ) -> Outcome<F> {
        // sqrt(ν (e^2x - 1)), factored so that it overflows no sooner than its result.
        let most = constant::<F>(comptime!(exp_range::<F>().1));
        let x = exponential::<F>(words) / this.freedom;
        // Where e^x overflows, the 1 is long lost and the factor is e^(x/2) twice.
        let far = x > most;
        let exponent = select(far, x * constant::<F>(0.5), x);
        let grown = exp_m1::<F>(bounded::<F>(exponent, constant::<F>(0.0), most));
        let radius = sqrt::<F>(this.freedom * grown) * sqrt::<F>(grown + constant::<F>(2.0));
        let value =
            radius * cos_pi::<F>(angle::<F>(words)) * select(far, grown, constant::<F>(1.0));
        let value = bounded::<F>(value, -this.greatest, this.greatest);
        Outcome::<F>::sure(negated_if_odd::<F>(value, words.a))
    }
}
