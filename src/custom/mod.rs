#![doc = include_str!("../manual/links.md")]
#![doc = include_str!("../../docs/custom.md")]

pub use crate::distributions::{Argument, custom::Custom};
pub use burn_rng_kernels::{
    Real,
    formula::{
        Density, Expr, Formula, Needs, Noise, Operand, Outcome, Parameter, Parameters, Terms, math,
    },
};

/// All that a formula's module needs: this module's items, the functions of [`math`], and CubeCL's prelude.
pub mod prelude {
    pub use super::{
        Custom, Density, Expr, Formula, Needs, Noise, Outcome, Parameter, Parameters, Real, Terms,
        math::{constant, cos_pi, exp, exp_m1, fma, ln, ln_1p, pow, sin_pi, sqrt},
    };
    #[doc(no_inline)]
    pub use cubecl::{self, prelude::*};
}
