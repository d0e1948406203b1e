//! One suite, run on every device that `BURN_RNG_DEVICES` names (by default, every enabled one).

mod support;

mod contract;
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
