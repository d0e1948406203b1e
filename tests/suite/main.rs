//! One suite, run on every device that `BURN_RNG_DEVICES` names (by default, every enabled one).

mod support;

mod categorical;
mod contract;
#[cfg(feature = "cuda")]
mod curand;
mod dropout;
mod graphs;
mod init;
mod laws;
mod learner;
mod modules;
#[cfg(feature = "cube")]
mod own_kernel;
mod rows;
mod transformer;
mod discrete;
mod errors;
mod golden;
mod keys;
mod normal;
mod paths;
mod shards;
mod tensors;
mod uniform;
mod words;
