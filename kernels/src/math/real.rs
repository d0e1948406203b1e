//! The two precisions that values are computed in.

use super::Value;
use cubecl::prelude::*;

/// `f32` or `f64`. Half-precision values are computed in `f32` and rounded.
pub trait Real: Float + Value + LaunchArg<RuntimeArg = Self> + Precision {}

impl Real for f32 {}
impl Real for f64 {}

/// What differs between the two. Coefficients are minimax fits from `scripts/fit_polynomials.py`,
/// highest power first.
pub trait Precision: Sized + 'static {
    /// `(e^r - 1) / r` for `|r| <= ln(2) / 2`.
    const EXP_M1: &'static [Self];
    /// `-2 ln(1 + t) / t` for `1 + t` in [1/√2, √2].
    const MINUS_TWO_LN: &'static [Self];
    /// `sin(πx) / x` as a polynomial in `x²`, for `|x| <= 1/2`.
    const SIN_PI: &'static [Self];
    /// `cos(πx)` as a polynomial in `x²`, for `|x| <= 1/2`.
    const COS_PI: &'static [Self];

    fn rounded(x: f64) -> Self;
    fn host_fma(self, b: Self, c: Self) -> Self;
    fn host_sqrt(self) -> Self;
}

#[allow(clippy::approx_constant)] // Fitted coefficients, however close to π they fall.
impl Precision for f32 {
    const EXP_M1: &'static [Self] = &[0.0013948608, 0.0083691655, 0.04166624, 0.16666505, 0.5, 1.0];
    const MINUS_TWO_LN: &'static [Self] = &[
        -0.17919873,
        0.2896442,
        -0.2983476,
        0.33087468,
        -0.39916834,
        0.50005895,
        -0.6666832,
        0.9999996,
        -2.0,
    ];
    const SIN_PI: &'static [Self] = &[0.077659406, -0.5982922, 2.5500777, -5.1677103, 3.1415927];
    const COS_PI: &'static [Self] = &[0.2196968, -1.3318802, 4.058412, -4.934793, 0.99999994];

    #[inline(always)]
    fn rounded(x: f64) -> Self {
        x as f32
    }

    #[inline(always)]
    fn host_fma(self, b: Self, c: Self) -> Self {
        self.mul_add(b, c)
    }

    #[inline(always)]
    fn host_sqrt(self) -> Self {
        f32::sqrt(self)
    }
}

#[allow(clippy::approx_constant)] // Fitted coefficients, however close to π they fall.
impl Precision for f64 {
    const EXP_M1: &'static [Self] = &[
        2.5114897498175493e-08,
        2.762638587556674e-07,
        2.7557226325666024e-06,
        2.4801504277904182e-05,
        0.00019841269905383627,
        0.0013888888932543373,
        0.008333333333313021,
        0.04166666666657298,
        0.1666666666666669,
        0.5000000000000006,
        1.0,
    ];
    const MINUS_TWO_LN: &'static [Self] = &[
        -0.053835341385202407,
        0.12198851497686528,
        -0.13077834663174925,
        0.1129329734402834,
        -0.11297416635583717,
        0.1239682056991517,
        -0.13375924677565926,
        0.14299425293768664,
        -0.153824782374553,
        0.1666573186117154,
        -0.18181875766100195,
        0.20000036667828355,
        -0.2222222155043997,
        0.24999999169578618,
        -0.2857142857028305,
        0.33333333343489624,
        -0.400000000000811,
        0.4999999999994332,
        -0.6666666666666626,
        1.0000000000000009,
        -2.0,
    ];
    const SIN_PI: &'static [Self] = &[
        7.697867782867288e-07,
        -2.190350117641081e-05,
        0.00046629981785636986,
        -0.007370430506269534,
        0.08214588657314423,
        -0.5992645293189474,
        2.5501640398773007,
        -5.167712780049969,
        3.141592653589793,
    ];
    const COS_PI: &'static [Self] = &[
        4.149591701727263e-06,
        -0.00010456658073743866,
        0.001929556283593826,
        -0.0258068887393532,
        0.23533063012980843,
        -1.3352627688434646,
        4.058712126416498,
        -4.934802200544676,
        1.0,
    ];

    #[inline(always)]
    fn rounded(x: f64) -> Self {
        x
    }

    #[inline(always)]
    fn host_fma(self, b: Self, c: Self) -> Self {
        self.mul_add(b, c)
    }

    #[inline(always)]
    fn host_sqrt(self) -> Self {
        f64::sqrt(self)
    }
}
