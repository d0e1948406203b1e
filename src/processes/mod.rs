//! Gaussian paths, fields and vectors, and the Sobol points that can drive them.

mod brownian;
mod covariance;
mod density;
mod fgn;
mod field;
mod fractional_ou;
mod from_normals;
mod given;
mod learned;
mod multivariate_normal;
mod paths;
mod riemann_liouville;
#[cfg(feature = "sobol")]
mod sobol;
mod stationary;

pub use from_normals::FromNormals;

use crate::{distributions::Decoder, draw::wire::Decode};
use all::*;
use given::{Gaussian, GivenNormals};
use multivariate_normal::Inverse;
use riemann_liouville::Increments;

/// What `distributions` and the prelude export.
pub(crate) mod all {
    #[cfg(feature = "sobol")]
    pub use super::sobol::Sobol;
    pub use super::{
        brownian::BrownianMotion,
        covariance::Covariance,
        fgn::{Fbm, Fgn},
        field::GaussianField,
        fractional_ou::FractionalOu,
        multivariate_normal::MultivariateNormal,
        riemann_liouville::RiemannLiouville,
        stationary::Stationary,
    };
}

pub(crate) const DECODERS: &[Decoder] = &[
    #[cfg(feature = "sobol")]
    (Sobol::NAMES, Sobol::plan_received),
    (GaussianField::NAMES, GaussianField::plan_received),
    (Increments::NAMES, Increments::plan_received),
    (BrownianMotion::NAMES, BrownianMotion::plan_received),
    (Fbm::NAMES, Fbm::plan_received),
    (Fgn::NAMES, Fgn::plan_received),
    (FractionalOu::NAMES, FractionalOu::plan_received),
    (MultivariateNormal::NAMES, MultivariateNormal::plan_received),
    (Inverse::NAMES, Inverse::plan_received),
    (RiemannLiouville::NAMES, RiemannLiouville::plan_received),
    (Stationary::NAMES, Stationary::plan_received),
    given::decoder::<BrownianMotion>(),
    given::decoder::<Fbm>(),
    given::decoder::<Fgn>(),
    given::decoder::<FractionalOu>(),
    given::decoder::<MultivariateNormal>(),
    given::decoder::<RiemannLiouville>(),
    given::decoder::<Stationary>(),
];
