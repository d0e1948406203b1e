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

use crate::{distributions::Decoder, draw::wire::Decode};
use call::CudaCall;

pub(crate) const DECODERS: &[Decoder] = &[(CudaCall::NAMES, CudaCall::plan_received)];

/// Of both generators' serialised forms.
const VERSION: u32 = 1;
