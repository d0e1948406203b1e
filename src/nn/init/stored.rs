//! The serialised form of an initialiser.

use super::Initializer;
use crate::{Error, Result, error::require};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Initializer")]
pub(super) struct StoredInitializer {
    version: u32,
    distribution: Form,
}

macro_rules! forms {
    ($($variant:ident $({ $($(#[$serde:meta])* $field:ident: $type:ty),* })?,)*) => {
        /// Text formats hold a variant's name and binary ones its number, so new ones go last.
        #[derive(Serialize, Deserialize)]
        enum Form {
            $($variant $({ $($(#[$serde])* $field: $type),* })?,)*
            /// Only older files have it.
            OrthogonalOnDevice { gain: f64 },
        }

        impl From<Initializer> for StoredInitializer {
            fn from(initializer: Initializer) -> Self {
                let distribution = match initializer {
                    $(Initializer::$variant $({ $($field),* })? => Form::$variant $({ $($field),* })?,)*
                };
                Self { version: VERSION, distribution }
            }
        }

        impl TryFrom<StoredInitializer> for Initializer {
            type Error = Error;

            fn try_from(StoredInitializer { version, distribution }: StoredInitializer) -> Result<Self> {
                let readable = format_args!("{VERSION} for this release of burn-rng");
                require("version", version, version == VERSION, readable)?;
                Ok(match distribution {
                    $(Form::$variant $({ $($field),* })? => Self::$variant $({ $($field),* })?,)*
                    Form::OrthogonalOnDevice { gain } => Self::Orthogonal { gain },
                })
            }
        }
    };
}

forms! {
    Keep,
    Constant { value: f64 },
    Uniform { low: f64, high: f64 },
    Normal { mean: f64, std: f64 },
    TruncatedNormal {
        mean: f64,
        std: f64,
        #[serde(with = "Bound::<false>")] low: f64,
        #[serde(with = "Bound::<true>")] high: f64
    },
    XavierUniform { gain: f64 },
    XavierNormal { gain: f64 },
    KaimingUniform { gain: f64, fan_out_only: bool },
    KaimingNormal { gain: f64, fan_out_only: bool },
    LecunUniform,
    LecunNormal,
    Orthogonal { gain: f64 },
}

/// A bound that is stored as absent where it is infinite, since JSON has no infinity.
struct Bound<const UPPER: bool>;

impl<const UPPER: bool> Bound<UPPER> {
    const ABSENT: f64 = if UPPER { f64::INFINITY } else { f64::NEG_INFINITY };

    fn serialize<S: Serializer>(bound: &f64, serializer: S) -> Result<S::Ok, S::Error> {
        (*bound != Self::ABSENT).then_some(bound).serialize(serializer)
    }

    fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
        Ok(Option::deserialize(deserializer)?.unwrap_or(Self::ABSENT))
    }
}
