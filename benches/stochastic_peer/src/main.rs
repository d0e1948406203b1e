//! Times stochastic-rs on the fGN cases of the throughput benchmark.

use std::{hint::black_box, time::Instant};
use stochastic_rs_core::simd_rng::Deterministic;
use stochastic_rs_stochastic::{noise::fgn::Fgn, traits::ProcessExt};

const VALUES: usize = 1 << 22;

fn main() {
    for steps in [1024, 65_536] {
        let noise = Fgn::<f32, _>::new(0.7, steps, None, Deterministic::new(0));
        let time = |_| {
            let start = Instant::now();
            black_box(noise.sample_par(VALUES / steps));
            start.elapsed().as_secs_f64()
        };
        // The first three warm up.
        let mut times = (0..10).map(time).collect::<Vec<_>>().split_off(3);
        times.sort_by(f64::total_cmp);
        let rate = VALUES as f64 / times[times.len() / 2] / 1e9;
        println!("fgn/f32/{}x{steps} stochastic-rs {rate:.3}", VALUES / steps);
    }
}
