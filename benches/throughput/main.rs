//! Times the public API beside Burn's built-in RNG, a plain fill and, on CUDA, cuRAND.

mod coupled;
#[cfg(feature = "cuda")]
mod curand;
mod densities;
#[path = "../../examples/common/device.rs"]
mod device;
mod draws;
mod first_call;
mod formulas;
mod gradient;
mod harness;
mod laws;
mod models;
mod monte_carlo;
mod serving;
mod torch;
mod training;

use burn::tensor::DType;
use burn_rng::__private::Blueprint;
use clap::Parser;
use device::Backend;
use harness::Bench;
use std::{error::Error, path::PathBuf};

#[derive(Parser)]
struct Args {
    #[arg(long, value_enum, ignore_case = true, default_value = "flex")]
    device: Backend,
    /// Also write the figures to this file.
    #[arg(long)]
    json: Option<PathBuf>,
    /// Force a launch blueprint on a CubeCL device.
    #[arg(long, ignore_case = true, value_parser = ["interleaved", "blocked"])]
    blueprint: Option<String>,
    /// Start Burn's fusion before our fuser can join it.
    #[arg(long)]
    unfused: bool,
    /// Leave AVX-512 unused on Flex.
    #[arg(long)]
    avx2: bool,
    /// Run only the cases whose names contain one of these.
    filter: Vec<String>,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<(), Box<dyn Error>> {
    let args = Args::parse();
    match args.unfused {
        true => drop(burn::tensor::Tensor::<1>::ones([1], &args.device.device()?).into_data()),
        false => burn_rng::enable_fusion()?,
    }
    if args.avx2 {
        burn_rng::__private::hold_to_avx2();
    }
    let blueprint = args.blueprint.map(|name| match name.eq_ignore_ascii_case("blocked") {
        true => Blueprint::Blocked,
        false => Blueprint::Interleaved,
    });
    let bench = Bench::new(args.device, blueprint, args.filter)?;
    first_call::first_calls(&bench);
    draws::uniform_and_normal(&bench);
    draws::integers(&bench);
    draws::paths(&bench);
    monte_carlo::sobol(&bench);
    monte_carlo::processes(&bench);
    monte_carlo::vectors(&bench);
    monte_carlo::fields(&bench);
    laws::scalar_parameters(&bench);
    laws::tensor_parameters(&bench);
    coupled::classes(&bench);
    coupled::particles(&bench);
    coupled::simplices(&bench);
    coupled::permutations(&bench);
    coupled::orthogonal(&bench);
    serving::tokens(&bench);
    serving::drafts(&bench);
    serving::row_keys(&bench);
    serving::rounding(&bench);
    densities::log_probs(&bench);
    densities::gamma_gradient(&bench);
    densities::hurst_gradient(&bench);
    laws::engines(&bench);
    torch::generators(&bench);
    training::dropout(&bench);
    formulas::formulas(&bench);
    models::sources(&bench);
    models::neighbours(&bench);
    models::kernels(&bench);
    models::small_steps(&bench);
    training::transformer_step(&bench, "bert", DType::F32, [16, 512, 12]);
    training::transformer_step(&bench, "bert", DType::BF16, [16, 512, 12]);
    training::transformer_step(&bench, "long", DType::BF16, [2, 4096, 4]);

    let timed_first_calls = bench.wants("first-call");
    let rows = bench.into_rows();
    if rows.is_empty() && !timed_first_calls {
        return Err("no case matches the filter".into());
    }
    if let Some(path) = args.json {
        std::fs::write(path, serde_json::to_string_pretty(&rows)?)?;
    }
    Ok(())
}
