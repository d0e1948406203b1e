//! A distribution as one function, from random numbers and parameters to a value.
//!
//! A [`Formula`] is a `#[cube]` function that also runs as plain Rust, so it serves every device.
//! `burn_rng::custom` draws tensors from one, and has an example.

pub(crate) mod density;
pub mod math;
mod noise;
mod parameters;
pub(crate) mod sampler;
mod slope;
pub(crate) mod support;

pub use super::{
    expression::{Expr, Operand},
    samplers::Outcome,
};
pub use density::{Density, Terms};
pub use noise::{Needs, Noise, NoiseExpand};
pub use parameters::{Parameter, Parameters, ParametersExpand};
pub use slope::SlopeOf;
pub(crate) use slope::nested;

use super::samplers::OutcomeExpand;
use crate::math::Real;
use cubecl::prelude::*;

/// When a formula's values need no saturating and are never NaN, which saves a few instructions on each.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fits {
    Unknown,
    /// Where its parameters are numbers, which its public type has checked.
    WithNumbers,
    /// Its `invalid` is then the output's own mark, which need not be NaN.
    Always,
}

/// A distribution of floats, as a pure function. Put `#[cube]` on its `impl`.
// Declared without `#[cube]`, which allows no default method.
pub trait Formula: Send + Sync + 'static {
    /// Names it on a remote connection. Start it with your crate's name.
    const NAME: &'static str;
    /// Up to four, in the order of the fields of [`Parameters`].
    const PARAMETERS: &'static [Parameter];
    /// What it takes from the key's stream. Changing this changes the values.
    const NEEDS: Needs;
    /// Whether it has a [`slope`](Self::slope), and so takes tracked parameters.
    const DIFFERENTIABLE: bool = false;
    #[doc(hidden)]
    const FITS: Fits = Fits::Unknown;
    /// Whether it runs a loop for these first two parameters. See `Sampler::LOOPS`.
    #[doc(hidden)]
    const LOOPS: fn(f32, f32) -> bool = |_, _| false;

    /// One value, computed in `f32` or `f64`. Mark it `#[inline(always)]`, so that CPUs vectorise it.
    fn sample<F: Real>(noise: Noise<F>, parameters: Parameters<F>) -> Outcome<F>;

    /// The derivative of `value`, which `noise` made, in parameter number `which`. Mark `which` as `#[comptime]`.
    ///
    /// Hold the noise fixed if the value is a continuous function of the parameter. If the parameter decides a
    /// rejection or a jump, hold the value's quantile fixed instead.
    #[allow(unused_variables)]
    fn slope<F: Real>(value: F, noise: Noise<F>, parameters: Parameters<F>, which: usize) -> F {
        unimplemented!("`{}` is `DIFFERENTIABLE`, but has no `slope`", Self::NAME)
    }

    #[doc(hidden)]
    fn __expand_sample<F: Real>(
        scope: &Scope,
        noise: NoiseExpand<F>,
        parameters: ParametersExpand<F>,
    ) -> OutcomeExpand<F>;

    #[doc(hidden)]
    fn __expand_slope<F: Real>(
        _scope: &Scope,
        _value: NativeExpand<F>,
        _noise: NoiseExpand<F>,
        _parameters: ParametersExpand<F>,
        _which: usize,
    ) -> NativeExpand<F> {
        unimplemented!("`{}` is `DIFFERENTIABLE`, but has no `slope`", Self::NAME)
    }
}
