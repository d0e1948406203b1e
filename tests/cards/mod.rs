//! Stands in for a card that is not at hand. `.ci/cards` builds the suite with this behind `Device::rocm`.
//!
//! The device reports the card's limits and dtypes, so draws pick the kernels that they would pick there. Each of our
//! kernels goes through the card's compilers, and then runs on a real device so that its test can go on.

mod card;
mod server;

use burn::{
    backend::{Device as _, DeviceId, DeviceService},
    tensor::Device,
};
use card::Card;
use clap::ValueEnum;
use cubecl::{
    client::Client,
    hip::{AmdDevice, CLIENT, server::runtime::Runtime},
    server::Server,
};
use server::StandIn;
use std::env::var;

/// The card that `BURN_RNG_CARD` names, on the device of `BURN_RNG_CARD_RUNS_ON`. Its kernels are written to
/// `BURN_RNG_CARD_OUTPUT`.
pub fn open() -> Device {
    CLIENT.get_or_init(|| {
        let card = Card::from_str(&var("BURN_RNG_CARD").unwrap(), true).unwrap();
        let real = match runs_on().as_str() {
            "wgpu" => start::<cubecl::wgpu::WgpuRuntime>(),
            #[cfg(feature = "cuda")]
            "cuda" => start::<cubecl::cuda::CudaRuntime>(),
            other => panic!("a card cannot run on {other} in this build"),
        };
        let id: DeviceId = AmdDevice::default().to_id();
        Client::init(id, StandIn::new(id, card, real, var("BURN_RNG_CARD_OUTPUT").unwrap().into()))
    });
    Device::rocm(0)
}

pub fn runs_on() -> String {
    var("BURN_RNG_CARD_RUNS_ON").unwrap()
}

fn start<R: Runtime>() -> Box<dyn Server> {
    Box::new(R::Server::init(R::Device::default().to_id()))
}
