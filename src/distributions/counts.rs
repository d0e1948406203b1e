//! What the laws of counts share: the dtypes that can hold them exactly.

use super::dtype::int_range;
use crate::{Error, Result, draw::Plan, error::require};
use burn::tensor::DType;
use burn_rng_kernels::__private::samplers::Bell;

/// Counts beyond this many standard deviations above the mean, plus as many, have a chance under 1e-15.
const REACH: f64 = 12.0;

/// A bound on the counts of a law with this mean and variance.
pub(super) fn reach(mean: f64, variance: f64) -> f64 {
    mean + REACH * (variance.sqrt() + 1.0)
}

/// Refuses a parameter whose counts, up to `most`, the dtype would round or wrap.
pub(super) fn check_exact(name: &'static str, value: f64, most: f64, dtype: DType) -> Result<()> {
    let exact = match dtype {
        DType::BF16 => 256.0,
        DType::F16 => 2048.0,
        DType::F64 => 2f64.powi(53),
        dtype if dtype.is_float() => 2f64.powi(24),
        dtype => *int_range(dtype).end() as f64,
    };
    let fits = format_args!(
        "such that its counts, up to {most:.0}, are within the {exact} that {dtype:?} holds exactly"
    );
    require(name, value, most <= exact, fits).map(drop)
}

/// The counts with these first three cumulants, for a variance beyond a table's.
pub(super) fn bell(mean: f64, variance: f64, third: f64, dtype: DType) -> Plan {
    match reach(mean, variance) > u32::MAX.into() && dtype.size() == 8 {
        true => Plan::elements(Bell::<u64>::new(mean, variance, third)),
        false => Plan::elements(Bell::<u32>::new(mean, variance, third)),
    }
}

/// What marks an element whose parameter is invalid.
pub(super) fn invalid_value(dtype: DType) -> Result<f32> {
    match dtype {
        DType::I32 | DType::I64 => Ok(-1.0),
        DType::Bool(_) => Ok(0.0),
        dtype if dtype.is_float() => Ok(f32::NAN),
        dtype => {
            Err(Error::unsupported(dtype, "tensor parameters, whose int results are I32 or I64"))
        }
    }
}

/// [`invalid_value`] for counts of any size, which half precision cannot hold.
pub(super) fn invalid_count(dtype: DType) -> Result<f32> {
    match dtype {
        DType::F16 | DType::BF16 => {
            Err(Error::unsupported(dtype, "counts with tensor parameters, which need 32 bits"))
        }
        dtype => invalid_value(dtype),
    }
}
