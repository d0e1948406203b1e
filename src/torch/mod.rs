#![doc = include_str!("../manual/links.md")]
#![doc = include_str!("../../docs/pytorch.md")]

mod call;
mod cpu;
mod cpu_state;
mod cuda;
mod generator;
#[cfg(feature = "nn")]
mod layers;

pub use cpu::CpuGenerator;
pub use cuda::{Card, CudaGenerator};
pub use generator::TorchGenerator;

use crate::{Result, distributions::Decoder, draw::wire::Decode, error::require};
use call::CudaCall;

pub(crate) const DECODERS: &[Decoder] = &[(CudaCall::NAMES, CudaCall::plan_received)];

/// Of both generators' serialised forms.
const VERSION: u32 = 1;

fn check_version(version: u32) -> Result<u32> {
    let readable = format_args!("{VERSION} for this release of burn-rng");
    require("version", version, version == VERSION, readable)
}
