//! Continuous distributions that are [formulas](crate::custom).

use super::{
    custom::Custom,
    dtype::{check_reach, within_float},
    with_real,
};
use crate::{
    Result,
    draw::{Distribution, Plan, Planner, Target, wire::wire_form},
    error::{finite, require},
};
use burn::tensor::Float;
use burn_rng_kernels::__private::{formulas, samplers::exponential_reach};
use std::f64::consts::{PI, TAU};

/// A type for the formula of its name. `$check` refuses what the dtype cannot hold.
macro_rules! formula {
    ($(#[$doc:meta])* $type:ident, $name:literal: $($field:ident),+; |$this:ident, $dtype:ident| $check:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct $type {
            $($field: f64,)+
        }

        impl $type {
            fn formula(self) -> Result<Custom<formulas::$type>> {
                Custom::new([$(self.$field),+])
            }

            fn checked(self) -> Result<Self> {
                self.formula().map(|_| self)
            }
        }

        wire_form!($type, $name: $($field),+);

        impl Distribution<Float> for $type {}

        impl Planner for $type {
            fn plan(&self, target: &Target) -> Result<Plan> {
                let ($this, $dtype) = (self, target.dtype);
                $check?;
                self.formula()?.plan(target)
            }
        }
    };
}

formula! {
    /// The logistic distribution. Values reach 22.2 scales from `loc`, or 45.1 in f64.
    ///
    /// ```
    /// use burn::tensor::{Device, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let x = Tensor::<1>::random_with([10_000], &Logistic::new(1.0, 0.5)?, Key::new(0), &Device::flex());
    /// assert!((x.mean().into_scalar::<f32>() - 1.0).abs() < 0.05);
    /// # Ok::<(), burn_rng::Error>(())
    /// ```
    Logistic, "logistic": loc, scale;
    |this, dtype| {
        let reach = with_real!(dtype, F => exponential_reach::<F>()) + 0.7;
        check_reach(("loc", this.loc), ("scale", this.scale), reach, dtype)
    }
}

impl Logistic {
    /// Both must be finite, with `scale` at least 0.
    pub fn new(loc: f64, scale: f64) -> Result<Self> {
        Self { loc, scale }.checked()
    }
}

formula! {
    /// Lifetimes that exceed `x` with chance `exp(-(x / scale)^shape)`. Values saturate at the dtype's largest.
    ///
    /// ```
    /// use burn::tensor::{Device, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let x = Tensor::<1>::random_with([10_000], &Weibull::new(1.0, 2.0)?, Key::new(0), &Device::flex());
    /// assert!((x.mean().into_scalar::<f32>() - 2.0).abs() < 0.1);
    /// # Ok::<(), burn_rng::Error>(())
    /// ```
    Weibull, "weibull": shape, scale;
    |this, dtype| within_float("scale", this.scale, dtype)
}

impl Weibull {
    /// Both must be finite and above 0.
    pub fn new(shape: f64, scale: f64) -> Result<Self> {
        Self { shape, scale }.checked()
    }
}

formula! {
    /// Values above `scale` that exceed `x` with chance `(scale / x)^shape`. They saturate at the dtype's largest.
    ///
    /// ```
    /// use burn::tensor::{Device, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let x = Tensor::<1>::random_with([10_000], &Pareto::new(3.0, 2.0)?, Key::new(0), &Device::flex());
    /// assert!(x.min().into_scalar::<f32>() >= 2.0);
    /// # Ok::<(), burn_rng::Error>(())
    /// ```
    Pareto, "pareto": shape, scale;
    |this, dtype| within_float("scale", this.scale, dtype)
}

impl Pareto {
    /// Both must be finite and above 0.
    pub fn new(shape: f64, scale: f64) -> Result<Self> {
        Self { shape, scale }.checked()
    }
}

formula! {
    /// The length of a vector of two normal values with standard deviation `scale`.
    ///
    /// ```
    /// use burn::tensor::{Device, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let x = Tensor::<1>::random_with([10_000], &Rayleigh::new(1.0)?, Key::new(0), &Device::flex());
    /// assert!((x.mean().into_scalar::<f32>() - 1.2533).abs() < 0.05);
    /// # Ok::<(), burn_rng::Error>(())
    /// ```
    Rayleigh, "rayleigh": scale;
    |this, dtype| {
        let reach = with_real!(dtype, F => 2.0 * exponential_reach::<F>()).sqrt();
        check_reach(("0", 0.0), ("scale", this.scale), reach, dtype)
    }
}

impl Rayleigh {
    /// Needs a finite `scale` above 0.
    pub fn new(scale: f64) -> Result<Self> {
        Self { scale }.checked()
    }
}

formula! {
    /// Values in `(low, high)`, whose density rises in a straight line to `mode` and falls in one.
    ///
    /// ```
    /// use burn::tensor::{Device, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let x = Tensor::<1>::random_with([10_000], &Triangular::new(0.0, 1.0, 5.0)?, Key::new(0), &Device::flex());
    /// assert!((x.mean().into_scalar::<f32>() - 2.0).abs() < 0.05);
    /// # Ok::<(), burn_rng::Error>(())
    /// ```
    Triangular, "triangular": low, mode, high;
    |this, dtype| within_float("low", this.low, dtype).and(within_float("high", this.high, dtype))
}

impl Triangular {
    /// Needs `low <= mode <= high` and `low < high`, all finite.
    pub fn new(low: f64, mode: f64, high: f64) -> Result<Self> {
        require("low", low, low < high, format_args!("below `high` ({high:?})"))?;
        require(
            "mode",
            mode,
            (low..=high).contains(&mode),
            format_args!("in [{low:?}, {high:?}]"),
        )?;
        Self { low, mode, high }.checked()
    }
}

formula! {
    /// Angles in `[-π, π]` whose density is in proportion to `exp(kappa * cos(x - loc))`.
    ///
    /// ```
    /// use burn::tensor::{Device, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let x = Tensor::<1>::random_with([10_000], &VonMises::new(1.0, 50.0)?, Key::new(0), &Device::flex());
    /// assert!((x.mean().into_scalar::<f32>() - 1.0).abs() < 0.01);
    /// # Ok::<(), burn_rng::Error>(())
    /// ```
    VonMises, "von_mises": loc, kappa;
    |_this, _dtype| Result::<()>::Ok(())
}

impl VonMises {
    /// `loc` is any finite angle in radians. `kappa` must be finite and at least 0.
    pub fn new(loc: f64, kappa: f64) -> Result<Self> {
        let loc =
            if finite("loc", loc)?.abs() <= PI { loc } else { (loc + PI).rem_euclid(TAU) - PI };
        Self { loc, kappa }.checked()
    }
}

formula! {
    /// The inverse Gaussian distribution, with variance `mean^3 / shape`. Values saturate at the dtype's largest.
    ///
    /// ```
    /// use burn::tensor::{Device, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let x = Tensor::<1>::random_with([10_000], &Wald::new(2.0, 8.0)?, Key::new(0), &Device::flex());
    /// assert!((x.mean().into_scalar::<f32>() - 2.0).abs() < 0.05);
    /// # Ok::<(), burn_rng::Error>(())
    /// ```
    Wald, "wald": mean, shape;
    |this, dtype| within_float("mean", this.mean, dtype)
}

impl Wald {
    /// Both must be finite and above 0.
    pub fn new(mean: f64, shape: f64) -> Result<Self> {
        Self { mean, shape }.checked()
    }
}
