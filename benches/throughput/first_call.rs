//! What a kernel's first use costs. These cases must run before any other.

use crate::harness::Bench;
use burn::tensor::{Distribution, Tensor};
use burn_rng::prelude::*;
use std::time::Instant;

pub fn first_calls(bench: &Bench) {
    if !bench.wants("first-call") {
        return;
    }
    let (device, noise) = (&bench.device, &Fgn::new(0.7).unwrap());
    let time = |name: &str, op: &dyn Fn() -> Tensor<2>| {
        let start = Instant::now();
        let _kept = op();
        device.sync().unwrap();
        println!("{:34} {:.1?}", format!("first-call/{name}"), start.elapsed());
    };
    let (shape, fgn) =
        ([64, 1024], |steps| Tensor::random_with([64, steps], noise, bench.key(), device));
    time("start-up", &|| Tensor::ones(shape, device) + 1.0);
    time("builtin-normal", &|| Tensor::random(shape, Distribution::Normal(0.0, 1.0), device));
    time("normal", &|| Tensor::random_normal(shape, 0.0, 1.0, bench.key(), device));
    time("fgn-1024", &|| fgn(1024));
    time("fgn-514-to-1023", &|| (514..1024).map(fgn).last().unwrap());
}
