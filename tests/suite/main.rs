//! One suite, run on every device that `BURN_RNG_DEVICES` names (by default, every enabled one).

mod support;

mod categorical;
mod contract;
mod copies;
mod counterparts;
#[cfg(feature = "cuda")]
mod curand;
mod discrete;
mod dropout;
mod errors;
mod fusion;
mod golden;
mod graphs;
mod init;
mod init_rules;
mod keys;
mod laws;
mod learner;
mod memory;
mod modules;
mod normal;
mod orthogonal;
#[cfg(feature = "cube")]
mod own_kernel;
mod parameters;
mod paths;
mod release;
#[cfg(feature = "remote")]
mod remote;
mod rows;
mod shards;
mod tensors;
mod torch;
mod transformer;
mod uniform;
mod weighted_permutation;
mod words;
