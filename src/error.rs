//! Why a draw was refused.

use burn::tensor::DType;
use std::fmt::{Debug, Display};

/// The result of a call that checks its input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refused call. Nothing has been allocated, and no generator has moved.
///
/// ```
/// use burn_rng::prelude::*;
///
/// let error = Normal::new(0.0, -1.0).unwrap_err();
/// assert_eq!(error.to_string(), "`std` must be finite and at least 0, but is -1.0");
/// ```
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter is outside what the operation accepts.
    #[error("`{name}` must be {requirement}, but is {value}")]
    #[non_exhaustive]
    InvalidParameter {
        /// The parameter, as the documentation names it.
        name: &'static str,
        /// What was given.
        value: String,
        /// What is accepted.
        requirement: String,
    },
    /// The distribution, the tensor kind or the device has no such dtype.
    #[error("dtype {dtype:?} is not supported by {by}")]
    #[non_exhaustive]
    UnsupportedDType {
        /// The dtype that was asked for.
        dtype: DType,
        /// What lacks it.
        by: String,
    },
    /// The draw needs a larger buffer than the device gives.
    #[error("shape {shape:?} needs a buffer of {bytes} bytes, more than {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// The shape that was asked for.
        shape: Vec<usize>,
        /// The largest buffer that it needs.
        bytes: u128,
        /// The limit that it meets.
        limit: String,
    },
    /// The words would run past the end of the stream.
    #[error("`offset` {offset} plus {words} words is past the end of the stream at 2^64")]
    #[non_exhaustive]
    OffsetOverflow {
        /// Where the draw would start.
        offset: u64,
        /// How many words it needs.
        words: u128,
    },
    /// Burn has a feature on whose counterpart in this crate is off.
    #[error("{device} needs the `{feature}` feature of burn-rng; add it in Cargo.toml")]
    #[non_exhaustive]
    MissingFeature {
        /// The Cargo feature to switch on.
        feature: &'static str,
        /// The device that needs it.
        device: String,
    },
    /// A covariance has no valid circulant embedding, up to the largest size that was tried.
    #[error(
        "the circulant embedding of size {size} has the negative eigenvalue {least:e} (the greatest \
         is {greatest:e}), and cannot be padded further; check that the covariance is positive \
         definite, and that it dies out within that size"
    )]
    #[non_exhaustive]
    NegativeEigenvalue {
        /// The circulant's size.
        size: usize,
        /// Its least eigenvalue.
        least: f64,
        /// Its greatest eigenvalue.
        greatest: f64,
    },
    /// A draw inside a captured graph took its key from the host.
    #[error(
        "a captured graph would repeat this draw on every replay, since its key is on the host; \
         draw from a `burn_rng::graph::DeviceGenerator`, or before the capture"
    )]
    HostKeyInCapture,
    /// The distribution has no such [closed form](crate::ClosedForms).
    #[error("this distribution has no closed form for `{form}`; estimate it from draws")]
    #[non_exhaustive]
    NoClosedForm {
        /// The method that was called.
        form: &'static str,
    },
    /// The operating system gave no seed.
    #[error("the operating system gave no random seed: {0}")]
    Entropy(String),
    /// The device cannot draw at all. `Device::capture()` is one: it records operations without running them.
    #[error("{device} cannot draw; draw on another device, and pass the tensor in as an input")]
    #[non_exhaustive]
    UnsupportedDevice {
        /// The device that was given.
        device: String,
    },
    /// [`enable_fusion`](crate::enable_fusion) was called too late.
    #[error(
        "Burn fixed its list of fusers at the first tensor op on a fused device; \
         call `burn_rng::enable_fusion()` before that, at the start of `main`"
    )]
    FusionStarted,
}

impl Error {
    pub(crate) fn invalid(
        name: &'static str,
        value: impl Debug,
        requirement: impl Display,
    ) -> Self {
        Self::InvalidParameter {
            name,
            value: format!("{value:?}"),
            requirement: requirement.to_string(),
        }
    }

    pub(crate) fn unsupported(dtype: DType, by: impl Display) -> Self {
        Self::UnsupportedDType { dtype, by: by.to_string() }
    }
}

/// Returns `value` if it meets its requirement.
pub(crate) fn require<T: Debug>(
    name: &'static str,
    value: T,
    holds: bool,
    requirement: impl Display,
) -> Result<T> {
    if holds { Ok(value) } else { Err(Error::invalid(name, value, requirement)) }
}

pub(crate) fn finite(name: &'static str, value: f64) -> Result<f64> {
    require(name, value, value.is_finite(), "finite")
}

pub(crate) fn non_negative(name: &'static str, value: f64) -> Result<f64> {
    require(name, value, value.is_finite() && value >= 0.0, "finite and at least 0")
}

pub(crate) fn positive(name: &'static str, value: f64) -> Result<f64> {
    require(name, value, value.is_finite() && value > 0.0, "finite and above 0")
}

pub(crate) fn probability(name: &'static str, value: f64) -> Result<f64> {
    require(name, value, (0.0..=1.0).contains(&value), "in [0, 1]")
}

/// Refuses a serialised form that this release cannot read.
pub(crate) fn check_version(stored: u32, readable: u32) -> Result<u32> {
    require(
        "version",
        stored,
        stored == readable,
        format_args!("{readable} for this release of burn-rng"),
    )
}

/// How a shorthand fails: as Burn's tensor methods do, at the caller's line.
#[track_caller]
pub(crate) fn or_panic<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}
