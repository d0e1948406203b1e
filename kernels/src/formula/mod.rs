//! A distribution as one function, from random numbers and parameters to a value.
//!
//! A [`Formula`] is a `#[cube]` function that also runs as plain Rust, so it serves every device.
//! `burn_rng::custom` draws tensors from one, and has an example.

pub(crate) mod families;
pub mod math;
mod noise;
pub(crate) mod per_element;
pub(crate) mod routine;
pub(crate) mod sampler;
pub(crate) mod slopes;
mod support;
pub(crate) mod truncated_slope;

pub use crate::samplers::Outcome;
pub use noise::{Needs, Noise, NoiseExpand};

use crate::math::{Real, greatest, least_normal};
use cubecl::prelude::*;

/// A distribution of floats, as a pure function.
#[cube]
pub trait Formula: Send + Sync + 'static {
    /// Names it on a remote connection. Start it with your crate's name.
    const NAME: &'static str;
    /// Up to four, in the order of the fields of [`Parameters`].
    const PARAMETERS: &'static [Parameter];
    /// What it takes from the key's stream. Changing this changes the values.
    const NEEDS: Needs;

    /// One value, computed in `f32` or `f64`. Mark it `#[inline(always)]`, so that CPUs vectorise it.
    fn sample<F: Real>(noise: Noise<F>, parameters: Parameters<F>) -> Outcome<F>;
}

/// An element's parameters, each within its [`Parameter`]'s range.
#[derive(CubeType, Clone, Copy, Debug)]
#[expand(derive(Clone, Copy))]
pub struct Parameters<F: Real> {
    /// The first.
    pub a: F,
    /// The second, or 0.
    pub b: F,
    /// The third, or 0.
    pub c: F,
    /// The fourth, or 0.
    pub d: F,
    /// A NaN, for parameters that do not go together. Compilers may delete a constant one.
    pub invalid: F,
    /// Where a value that must be above 0 saturates.
    pub(crate) least: F,
    /// A number moved by this share of itself rounds to another value of the output.
    pub(crate) margin: F,
}

/// A parameter's name, and the values that it may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameter {
    pub(crate) name: &'static str,
    pub(crate) least: f64,
    pub(crate) greatest: f64,
}

impl Parameter {
    /// From `least` to `greatest`, both included.
    pub const fn between(name: &'static str, least: f64, greatest: f64) -> Self {
        Self { name, least, greatest }
    }

    /// Finite and above 0. A formula gets at least its precision's least normal number.
    pub const fn positive(name: &'static str) -> Self {
        Self::between(name, 0f64.next_up(), f64::MAX)
    }

    /// Finite and at least 0.
    pub(crate) const fn non_negative(name: &'static str) -> Self {
        Self::between(name, 0.0, f64::MAX)
    }

    /// Any finite number.
    pub const fn real(name: &'static str) -> Self {
        Self::between(name, f64::MIN, f64::MAX)
    }

    /// The range, within the normal numbers of `F`.
    #[inline(always)]
    pub(crate) const fn held<F>(&self) -> [f64; 2] {
        let least = if self.least > 0.0 { least_normal::<F>() } else { -greatest::<F>() };
        [self.least.max(least), self.greatest.min(greatest::<F>())]
    }

    /// What errors call it.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The values that it may take.
    pub const fn range(&self) -> std::ops::RangeInclusive<f64> {
        self.least..=self.greatest
    }
}
