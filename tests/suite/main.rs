//! One suite, run on every device that `BURN_RNG_DEVICES` names (by default, every enabled one).

mod support;

mod categorical;
mod closed_forms;
mod contract;
mod copies;
mod counterparts;
#[cfg(feature = "cuda")]
mod curand;
mod custom;
mod discrete;
mod dropout;
mod errors;
mod families;
mod formulas;
mod fused_dropout;
#[cfg(all(feature = "cube", feature = "fusion"))]
mod fusion;
mod golden;
mod gradients;
mod graphs;
mod init;
mod init_configured;
mod init_rules;
mod keys;
mod laws;
mod learner;
mod loader;
mod memory;
mod modules;
mod normal;
mod orthogonal;
#[cfg(feature = "cube")]
mod own_kernel;
mod parameters;
mod paths;
#[cfg(feature = "remote")]
mod remote;
mod resampling;
mod resuming;
mod rounding;
mod row_keys;
mod rows;
mod serving;
mod shards;
mod sobol;
mod supports;
mod tensors;
mod tokens;
mod torch;
mod transformer;
mod uniform;
mod views;
mod without_replacement;
mod words;

/// Where a module's features are off, one ignored test stands for it.
macro_rules! left_out {
    ($module:ident, $features:meta, $reason:literal) => {
        #[cfg(not($features))]
        #[test]
        #[ignore = $reason]
        fn $module() {
            panic!($reason);
        }
    };
}
left_out!(curand, feature = "cuda", "needs the `cuda` feature");
left_out!(fusion, all(feature = "cube", feature = "fusion"), "needs `fusion` and a CubeCL feature");
left_out!(own_kernel, feature = "cube", "needs a CubeCL feature");
left_out!(remote, feature = "remote", "needs the `remote` feature");
