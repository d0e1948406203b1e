//! One suite, run on every device that `BURN_RNG_DEVICES` names (by default, every enabled one).

mod support;

mod categorical;
mod contract;
mod copies;
mod counterparts;
#[cfg(feature = "cuda")]
mod curand;
mod custom;
mod discrete;
mod dropout;
mod errors;
mod formulas;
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
mod resuming;
mod rounding;
mod row_keys;
mod rows;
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
