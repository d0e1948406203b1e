//! How a running sum keeps its past: whole, or fading as an Ornstein-Uhlenbeck process does.

use crate::math::{Real, decay, intrinsics::convert};
use cubecl::prelude::*;

/// Beyond this rate, nothing outlasts a step in any precision.
const GREATEST_RATE: f64 = 1e4;

/// `x[i] = mean + e^-rate (x[i - 1] - mean) + step[i]`, where `x[-1] = mean + excess`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reversion {
    pub rate: f64,
    pub excess: f64,
    pub mean: f64,
}

impl Reversion {
    /// That of the totals of stretches of `len` steps.
    pub(super) fn of_stretches(self, len: usize) -> Self {
        Self { rate: self.rate * len as f64, ..Self::default() }
    }
}

/// An optional [`Reversion`] on the device.
#[derive(CubeType, CubeLaunch)]
pub(super) struct Fading<F: Real> {
    rate: F,
    factor: F,
    excess: F,
    mean: F,
    #[cube(comptime)]
    fades: bool,
}

impl<F: Real> Fading<F> {
    pub(super) fn arg(reversion: Option<Reversion>) -> FadingLaunch<F> {
        let Reversion { rate, excess, mean } = reversion.unwrap_or_default();
        let [rate, factor, excess, mean] =
            [rate.min(GREATEST_RATE), (-rate).exp(), excess, mean].map(F::rounded);
        FadingLaunch::new(rate, factor, excess, mean, reversion.is_some())
    }
}

#[cube]
impl<F: Real> Fading<F> {
    /// What a step leaves of `sum`.
    pub(super) fn faded(&self, sum: F) -> F {
        if comptime!(self.fades) { sum * self.factor } else { sum }
    }

    /// It goes by the rate, since a power of the rounded factor would drift.
    pub(super) fn faded_over(&self, sum: F, steps: usize) -> F {
        if comptime!(self.fades) {
            sum * decay::<F>(-self.rate * convert::<u32, F>(steps as u32))
        } else {
            sum
        }
    }

    /// Adds what is left of the start to the sum of the first `steps` steps.
    pub(super) fn with_start(&self, sum: F, steps: usize) -> F {
        if comptime!(self.fades) { sum + self.faded_over(self.excess, steps) } else { sum }
    }

    pub(super) fn with_mean(&self, sum: F) -> F {
        if comptime!(self.fades) { sum + self.mean } else { sum }
    }
}
