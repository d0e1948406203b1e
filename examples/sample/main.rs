//! Writes one draw to a NumPy file.

#[path = "../common/device.rs"]
mod device;
#[path = "../common/engine.rs"]
mod engine;
mod laws;
mod parameters;
mod torch;

use burn::tensor::{DType, Element, TensorData};
use burn_rng::prelude::*;
use clap::Parser;
use npyz::WriterBuilder;
use std::{
    error::Error,
    path::{Path, PathBuf},
    process::ExitCode,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Parser)]
#[command(after_help = laws::HELP)]
struct Args {
    /// The distribution.
    name: String,
    /// Its parameters, as PARAM=VALUE.
    parameters: Vec<String>,
    /// Lengths of the axes, such as 4,1024.
    #[arg(long)]
    shape: String,
    #[arg(long)]
    out: PathBuf,
    /// Also write each value's log-probability to this file. Where a row is one value, as for a Dirichlet vector or a
    /// path, the last axis is left out.
    #[arg(long, value_name = "FILE")]
    log_prob: Option<PathBuf>,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[arg(long, default_value_t = 0)]
    stream: u64,
    /// In 32-bit words. For Sobol points, the first one's index.
    #[arg(long, default_value_t = 0)]
    offset: u64,
    /// One of this crate's, or torch-cpu or torch-cuda (an H100) for PyTorch's numbers.
    #[arg(long, value_parser = parse_engine, default_value = "philox")]
    engine: AnyEngine,
    /// By default f32 for floats, u32 for bits, and i64 (or i32 where the device has none) for other
    /// integers. bf16 is written as f32.
    #[arg(long, value_parser = parse_dtype)]
    dtype: Option<DType>,
    #[arg(long, value_enum, ignore_case = true, default_value = "flex")]
    device: device::Backend,
}

#[derive(Clone, Copy)]
enum AnyEngine {
    Ours(Engine),
    TorchCpu,
    TorchCuda,
}

fn parse_engine(name: &str) -> std::result::Result<AnyEngine, String> {
    match name.trim().to_lowercase().replace('_', "-").as_str() {
        "torch-cpu" => Ok(AnyEngine::TorchCpu),
        "torch-cuda" => Ok(AnyEngine::TorchCuda),
        _ => engine::parse(name)
            .map(AnyEngine::Ours)
            .map_err(|ours| ours + ", torch-cpu, torch-cuda"),
    }
}

fn parse_dtype(name: &str) -> std::result::Result<DType, String> {
    use DType::*;
    let all = [
        F32,
        F64,
        F16,
        BF16,
        I8,
        I16,
        I32,
        I64,
        U8,
        U16,
        U32,
        U64,
        Bool(burn::tensor::BoolStore::Native),
    ];
    let found = all.into_iter().find(|dtype| dtype.name().eq_ignore_ascii_case(name.trim()));
    found.ok_or_else(|| format!("the dtypes are {}", all.map(|dtype| dtype.name()).join(", ")))
}

fn main() -> ExitCode {
    match run(Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: Args) -> Result<()> {
    let shape: Vec<usize> = parameters::list("--shape", &args.shape)?;
    let draw = laws::Draw {
        shape: shape.clone(),
        key: Key::new(args.seed).with_stream(args.stream).with_offset(args.offset),
        dtype: args.dtype,
        device: args.device.device()?,
        with_log_probs: args.log_prob.is_some(),
    };
    let name = args.name.trim().to_lowercase().replace('-', "_");
    let given = parameters::Parameters::new(&args.parameters)?;
    if args.log_prob.as_ref() == Some(&args.out) {
        return Err("`--log-prob` and `--out` name the same file".into());
    }
    let (data, log_probs) = match args.engine {
        AnyEngine::Ours(engine) => {
            laws::Draw { key: draw.key.with_engine(engine), ..draw }.named(&name, given)
        }
        _ if draw.with_log_probs => Err("`--log-prob` needs one of this crate's engines".into()),
        AnyEngine::TorchCpu => Ok((torch::on_cpu(&draw, &name, given)?, None)),
        AnyEngine::TorchCuda => Ok((torch::on_cuda(&draw, &name, given)?, None)),
    }?;
    write(&args.out, &data, &shape)?;
    let Some((path, log_probs)) = args.log_prob.zip(log_probs) else { return Ok(()) };
    let by_row = ["dirichlet", "multinomial", "permutation", "fgn", "fbm", "riemann_liouville"]
        .contains(&&*name);
    write(&path, &log_probs, &shape[..shape.len() - usize::from(by_row)])
}

fn write(path: &Path, data: &TensorData, shape: &[usize]) -> Result<()> {
    let file = match data.dtype() {
        DType::F32 | DType::BF16 => npy::<f32>(data, shape),
        DType::F64 => npy::<f64>(data, shape),
        DType::F16 => npy::<half::f16>(data, shape),
        DType::I8 => npy::<i8>(data, shape),
        DType::I16 => npy::<i16>(data, shape),
        DType::I32 => npy::<i32>(data, shape),
        DType::I64 => npy::<i64>(data, shape),
        DType::U8 => npy::<u8>(data, shape),
        DType::U16 => npy::<u16>(data, shape),
        DType::U32 => npy::<u32>(data, shape),
        DType::U64 => npy::<u64>(data, shape),
        _ => npy::<bool>(data, shape),
    }?;
    std::fs::write(path, file)
        .map_err(|error| format!("cannot write {}: {error}", path.display()).into())
}

fn npy<T: Element + npyz::AutoSerialize>(
    data: &TensorData,
    shape: &[usize],
) -> std::io::Result<Vec<u8>> {
    let shape: Vec<_> = shape.iter().map(|&len| len as u64).collect();
    let mut file = Vec::new();
    let mut writer =
        npyz::WriteOptions::new().default_dtype().shape(&shape).writer(&mut file).begin_nd()?;
    writer.extend(data.iter::<T>())?;
    writer.finish()?;
    Ok(file)
}
