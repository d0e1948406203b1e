//! What the laws of counts share: the dtypes that can hold them exactly.

use crate::{
    Error, Result,
    distributions::{arguments::floats, dtype::int_range},
    draw::Plan,
    error::require,
};
use burn::tensor::DType;
use burn_rng_kernels::__private::{Output, families::discrete::bell::Bell};

/// Counts beyond this many standard deviations above the mean, plus as many, have a chance under 1e-15.
const REACH: f64 = 12.0;

/// A bound on the counts of a law with this mean and variance.
pub(crate) fn reach(mean: f64, variance: f64) -> f64 {
    mean + REACH * (variance.sqrt() + 1.0)
}

/// Refuses a parameter whose counts, up to `most`, the dtype would round or wrap.
pub(crate) fn check_exact(name: &'static str, value: f64, most: f64, dtype: DType) -> Result<()> {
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
pub(crate) fn skewed_normal(mean: f64, variance: f64, third: f64, dtype: DType) -> Plan {
    match reach(mean, variance) > u32::MAX.into() && dtype.size() == 8 {
        true => Plan::elements(Bell::<u64>::new(mean, variance, third)),
        false => Plan::elements(Bell::<u32>::new(mean, variance, third)),
    }
}

/// What holds a formula's coins, which are computed in `f32`.
pub(crate) fn coins(dtype: DType) -> Result<Output> {
    let computed = floats(DType::F32, true);
    match dtype {
        DType::I32 | DType::I64 => {
            let greatest = (*int_range(dtype).end() as f32).next_down().into();
            Ok(Output { greatest, invalid: -1.0, ..computed })
        }
        DType::Bool(_) => Ok(Output { invalid: 0.0, ..computed }),
        dtype if dtype.is_float() => Ok(computed),
        dtype => {
            Err(Error::unsupported(dtype, "tensor parameters, whose int results are I32 or I64"))
        }
    }
}

/// The same for counts of any size, which half precision cannot hold.
pub(crate) fn counts(dtype: DType) -> Result<Output> {
    match dtype {
        DType::F16 | DType::BF16 => {
            Err(Error::unsupported(dtype, "counts with tensor parameters, which need 32 bits"))
        }
        dtype => coins(dtype),
    }
}
