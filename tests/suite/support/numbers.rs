//! Compares floats of any dtype.

use burn::tensor::{DType, TensorData};

pub const FLOATS: [DType; 4] = [DType::F32, DType::F64, DType::F16, DType::BF16];

pub fn widen(data: &TensorData) -> Vec<f64> {
    data.iter::<f64>().collect()
}

/// The spacing of the dtype's values just above 1.
pub fn epsilon(dtype: DType) -> f64 {
    match dtype {
        DType::F16 => 2f64.powi(-10),
        DType::BF16 => 2f64.powi(-7),
        DType::F64 => f64::EPSILON,
        _ => f32::EPSILON.into(),
    }
}

/// The largest absolute difference, or NaN if either side has one.
pub fn max_error(actual: &[f64], expected: &[f64]) -> f64 {
    assert_eq!(actual.len(), expected.len());
    let errors = actual.iter().zip(expected).map(|(a, b)| (a - b).abs());
    errors.fold(0.0, |worst, error| if error > worst || error.is_nan() { error } else { worst })
}

#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64, what: impl std::fmt::Debug) {
    let error = max_error(actual, expected);
    assert!(error <= tolerance, "{what:?}: error {error:e} is above {tolerance:e}");
}
