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

// Each module imports only from those before it.
mod math;

pub mod engines;

pub mod samplers;

mod launch;

mod elementwise;

pub mod formula;

mod inline;

mod gaussian;
mod rows;
mod torch;

pub use engines::{Engine, Position};
pub use math::{Real, Wide};

/// What `burn-rng` builds on. It pins this crate's version, so these may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::{
        elementwise::Tabulated,
        engines::{
            hash::{Domain, absorb},
            state::STATE_WORDS,
        },
        formula::routine::{Applied, Grid, MAX_PARAMETERS},
        inline::{Inline, InlineDraw, InlineDrawLaunch},
        launch::{
            Axis, Blueprint, Buffers, Cache, CursorUpdate, FoldIds, HostInput, Keyed, Layout,
            Nothing, Part, Routine, Storage, Tables, state_at, stored,
        },
        math::{Precision, Value, hold_to_avx2, product_in_halves},
        rows::Orthogonal,
    };

    pub mod formulas {
        pub use crate::formula::{families::*, per_element::*, slopes::*, truncated_slope::*};
    }

    pub mod gaussian {
        pub use crate::gaussian::*;
    }

    pub mod paths {
        pub use crate::gaussian::paths::*;
    }

    pub mod rows {
        pub use crate::rows::*;
    }

    pub mod samplers {
        pub use crate::samplers::all::*;
    }

    pub mod torch {
        pub use crate::torch::*;
    }
}
