//! Continuous laws that need no rejection.
//!
//! Each is refused if the dtype cannot hold its furthest value, except that the two with power
//! tails saturate.

use super::{
    dtype::{check_reach, float_max, least_normal, least_positive, round_up},
    with_real,
};
use crate::{
    Result,
    draw::{Distribution, Plan, Planner, Target, wire::wire_form},
    error::{finite, non_negative, positive, require},
};
use burn::tensor::{Element, Float};
use burn_rng_kernels::__private::{
    Precision,
    samplers::{self, exponential_reach},
};

/// Waiting times with mean `1 / rate`. Values reach 21.5 times the mean, or 44.4 in f64. They
/// are never 0.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let x = Tensor::<1>::random_with([1000], &Exponential::new(2.0)?, Key::new(0), &Device::flex());
/// assert!(x.into_data().iter::<f32>().all(|x| x > 0.0));
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Exponential {
    rate: f64,
}

impl Exponential {
    /// Needs a finite `rate` above 0.
    pub fn new(rate: f64) -> Result<Self> {
        Ok(Self { rate: positive("rate", rate)? })
    }
}

wire_form!(Exponential, "exponential": rate);

impl Distribution<Float> for Exponential {}

impl Planner for Exponential {
    fn plan(&self, target: &Target) -> Result<Plan> {
        with_real!(target.dtype, F => {
            let least = exponential_reach::<F>() / float_max(target.dtype);
            require("rate", self.rate, self.rate >= least, format_args!("at least {least:e} for {:?}", target.dtype))?;
            let [mean, least] = [1.0 / self.rate, least_positive(target.dtype)].map(F::rounded);
            Ok(Plan::elements(samplers::Exponential { mean, least }))
        })
    }
}

/// A law of the form `loc + scale * x`, where `|x|` is at most `$reach` in precision `$real`.
macro_rules! location_scale {
    ($(#[$doc:meta])* $type:ident, $name:literal, $real:ident => $reach:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct $type {
            loc: f64,
            scale: f64,
        }

        impl $type {
            /// Both must be finite, with `scale` at least 0.
            pub fn new(loc: f64, scale: f64) -> Result<Self> {
                Ok(Self { loc: finite("loc", loc)?, scale: non_negative("scale", scale)? })
            }
        }

        wire_form!($type, $name: loc, scale);

        impl Distribution<Float> for $type {}

        impl Planner for $type {
            fn plan(&self, target: &Target) -> Result<Plan> {
                with_real!(target.dtype, $real => {
                    check_reach(("loc", self.loc), ("scale", self.scale), $reach, target.dtype)?;
                    let [location, scale] = [self.loc, self.scale].map($real::rounded);
                    Ok(Plan::elements(samplers::$type { location, scale }))
                })
            }
        }
    };
}

location_scale! {
    /// The double exponential law.
    ///
    /// ```
    /// use burn::tensor::{Device, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let x = Tensor::<1>::random_with([1000], &Laplace::new(0.0, 1.0)?, Key::new(0), &Device::flex());
    /// assert!(x.into_data().iter::<f32>().all(|x| x.abs() < 22.0));
    /// # Ok::<(), burn_rng::Error>(())
    /// ```
    Laplace, "laplace", F => exponential_reach::<F>()
}

location_scale! {
    /// The law of maxima, skewed to the right.
    ///
    /// ```
    /// use burn::tensor::{Device, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let x = Tensor::<1>::random_with([1000], &Gumbel::new(0.0, 1.0)?, Key::new(0), &Device::flex());
    /// assert!(x.into_data().iter::<f32>().all(|x| x > -3.1));
    /// # Ok::<(), burn_rng::Error>(())
    /// ```
    Gumbel, "gumbel", F => exponential_reach::<F>()
}

/// The Cauchy law. Its tails outrun any half-precision type, so values saturate at the largest one.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let x = Tensor::<1>::random_with([1000], &Cauchy::new(0.0, 1.0)?, Key::new(0), &Device::flex());
/// assert!(x.into_data().iter::<f32>().all(|x| x.is_finite()));
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cauchy {
    loc: f64,
    scale: f64,
}

impl Cauchy {
    /// Both must be finite, with `scale` above 0.
    pub fn new(loc: f64, scale: f64) -> Result<Self> {
        Ok(Self { loc: finite("loc", loc)?, scale: positive("scale", scale)? })
    }
}

wire_form!(Cauchy, "cauchy": loc, scale);

impl Distribution<Float> for Cauchy {}

impl Planner for Cauchy {
    fn plan(&self, target: &Target) -> Result<Plan> {
        check_reach(("loc", self.loc), ("scale", self.scale), 1.0, target.dtype)?;
        with_real!(target.dtype, F => {
            let [location, scale, greatest] = [self.loc, self.scale, float_max(target.dtype)].map(F::rounded);
            Ok(Plan::elements(samplers::Cauchy { location, scale, greatest }))
        })
    }
}

/// The exponential of a [`Normal`](super::Normal) value of the same key.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let x = Tensor::<1>::random_with([1000], &LogNormal::new(0.0, 0.5)?, Key::new(0), &Device::flex());
/// assert!(x.into_data().iter::<f32>().all(|x| x > 0.0));
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogNormal {
    mean: f64,
    std: f64,
}

impl LogNormal {
    /// `mean` and `std` are those of the logarithm.
    pub fn new(mean: f64, std: f64) -> Result<Self> {
        Ok(Self { mean: finite("mean", mean)?, std: non_negative("std", std)? })
    }
}

wire_form!(LogNormal, "log_normal": mean, std);

impl Distribution<Float> for LogNormal {}

impl Planner for LogNormal {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let (Self { mean, std }, dtype) = (*self, target.dtype);
        with_real!(dtype, F => {
            let (least, greatest) = samplers::LogNormal::<F>::RANGE;
            let least = least.max(round_up(f64::MIN_POSITIVE, dtype).ln());
            let greatest = greatest.min(float_max(dtype).ln() - 1e-3);
            require("mean", mean, (least..=greatest).contains(&mean), format_args!("in [{least:.2}, {greatest:.2}] for {dtype:?}"))?;
            let most = (mean - least).min(greatest - mean) / samplers::Normal::<F>::REACH;
            require("std", std, std <= most, format_args!("at most {most:.3}, for {dtype:?} to hold the tails"))?;
            Ok(Plan::elements(samplers::LogNormal { mean: F::rounded(mean), std: F::rounded(std) }))
        })
    }
}

/// Student's t. Values beyond the dtype's range, which few degrees of freedom give, saturate.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let x = Tensor::<1>::random_with([1000], &StudentT::new(3.0)?, Key::new(0), &Device::flex());
/// assert!(x.into_data().iter::<f32>().all(|x| x.is_finite()));
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StudentT {
    df: f64,
}

impl StudentT {
    /// Needs a finite `df` above 0.
    pub fn new(df: f64) -> Result<Self> {
        Ok(Self { df: positive("df", df)? })
    }
}

wire_form!(StudentT, "student_t": df);

impl Distribution<Float> for StudentT {}

impl Planner for StudentT {
    fn plan(&self, target: &Target) -> Result<Plan> {
        with_real!(target.dtype, F => {
            let freedom = self.df.clamp(least_normal(<F as Element>::dtype()), samplers::MOST_FREEDOM);
            let [freedom, greatest] = [freedom, float_max(target.dtype)].map(F::rounded);
            Ok(Plan::elements(samplers::StudentT { freedom, greatest }))
        })
    }
}
