//! Times the public API beside Burn's built-in RNG, a plain fill and, on CUDA, cuRAND.

#[cfg(feature = "cuda")]
mod curand;
#[path = "../../examples/common/device.rs"]
mod device;
mod draws;
mod formulas;
mod gradient;
mod harness;
mod laws;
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
    /// Do not call `enable_fusion`.
    #[arg(long)]
    unfused: bool,
    /// Run only the cases whose names contain one of these.
    filter: Vec<String>,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<(), Box<dyn Error>> {
    let args = Args::parse();
    if !args.unfused {
        burn_rng::enable_fusion()?;
    }
    let blueprint = args.blueprint.map(|name| match name.eq_ignore_ascii_case("blocked") {
        true => Blueprint::Blocked,
        false => Blueprint::Interleaved,
    });
    let bench = Bench::new(args.device, blueprint, args.filter)?;
    draws::uniform_and_normal(&bench);
    draws::integers(&bench);
    draws::paths(&bench);
    laws::scalar_parameters(&bench);
    laws::tensor_parameters(&bench);
    laws::engines(&bench);
    training::dropout(&bench);
    formulas::formulas(&bench);
    training::transformer_step(&bench, DType::F32);
    training::transformer_step(&bench, DType::BF16);

    let rows = bench.into_rows();
    if rows.is_empty() {
        return Err("no case matches the filter".into());
    }
    if let Some(path) = args.json {
        std::fs::write(path, serde_json::to_string_pretty(&rows)?)?;
    }
    Ok(())
}
