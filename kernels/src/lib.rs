#![doc = include_str!("../README.md")]
// `#[cube]` expands to undocumented helper items, and its bodies have neither iterators nor the
// standard integer methods.
#![allow(
    missing_docs,
    clippy::needless_range_loop,
    clippy::manual_rotate,
    clippy::manual_div_ceil,
    clippy::manual_is_multiple_of
)]
// Some helpers serve only an optional part. The full build still finds dead code.
#![cfg_attr(
    not(all(feature = "nn", feature = "processes", feature = "sobol", feature = "torch")),
    allow(dead_code, unused_imports)
)]

// Each module imports only from those before it.
mod math;

pub mod engines;

mod launch;

mod families;

mod elementwise;

#[cfg(feature = "processes")]
mod gaussian;
#[cfg(feature = "nn")]
mod layers;
mod rows;
#[cfg(feature = "torch")]
mod torch;

pub use engines::{Engine, Position};
pub use families::{formula, samplers};
pub use math::{Real, Wide};

/// What `burn-rng` builds on. It pins this crate's version, so these may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::{
        elementwise::{
            Applied, Evaluation, Inline, InlineDraw, InlineDrawLaunch, MAX_PARAMETERS, Output,
            Tabulated,
        },
        engines::{
            hash::{Domain, absorb},
            state::STATE_WORDS,
        },
        launch::{
            Axis, Blueprint, Buffers, CUBE_UNITS, Cache, CursorUpdate, Fold, FoldIds, HostInput,
            Keyed, Layout, PLANE_UNITS, Part, Place, Routine, Storage, Tables, Team, across_team,
            fold_columns, folded, state_at, stored, stored_scalar,
        },
        math::{Precision, Value, hold_to_avx2, product_in_halves},
        rows::Orthogonal,
    };

    pub mod families {
        pub use crate::families::{
            continuous, coupled, discrete,
            expression::{Function, Program},
            formula::density::functions,
            perturbations,
        };

        pub mod samplers {
            pub use crate::samplers::all::*;
        }
    }

    #[cfg(feature = "processes")]
    pub mod gaussian {
        pub use crate::gaussian::*;
    }

    #[cfg(feature = "nn")]
    pub mod layers {
        pub use crate::layers::*;
    }

    pub mod rows {
        pub use crate::rows::*;
    }

    #[cfg(feature = "torch")]
    pub mod torch {
        pub use crate::torch::*;
    }
}
