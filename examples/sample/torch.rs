//! The draws of PyTorch's engines.

use crate::{Result, laws::Draw, parameters::Parameters};
use burn::tensor::{DType, TensorData};
use burn_rng::torch::{Card, CpuGenerator, CudaGenerator, TorchGenerator};

pub fn on_cpu(draw: &Draw, name: &str, given: Parameters) -> Result<TensorData> {
    if (draw.key.stream(), draw.key.offset()) != (0, 0) {
        return Err("torch-cpu has no `--stream` or `--offset`".into());
    }
    let mut generator = CpuGenerator::new(draw.key.seed());
    if name != "permutation" {
        return named(generator, draw, name, given);
    }
    given.finish()?;
    let &[len] = draw.shape.as_slice() else {
        return Err("`--shape` must have one axis, as `torch.randperm` does".into());
    };
    let options = (&draw.device, draw.dtype.unwrap_or(draw.widest_int()));
    Ok(generator.randperm(len, options)?.try_into_data()?)
}

pub fn on_cuda(draw: &Draw, name: &str, given: Parameters) -> Result<TensorData> {
    if draw.key.stream() != 0 {
        return Err("torch-cuda has no `--stream`".into());
    }
    let generator =
        CudaGenerator::new(draw.key.seed(), Card::H100).with_offset(draw.key.offset())?;
    named(generator, draw, name, given)
}

fn named(
    mut generator: impl TorchGenerator,
    draw: &Draw,
    name: &str,
    mut given: Parameters,
) -> Result<TensorData> {
    let shape = [draw.count(&draw.shape)?];
    let options = |default| (&draw.device, draw.dtype.unwrap_or(default));
    let data = match name {
        "uniform" => generator
            .uniform(shape, given.get("low")?, given.get("high")?, options(DType::F32))?
            .try_into_data(),
        "normal" => generator
            .normal(shape, given.get("mean")?, given.get("std")?, options(DType::F32))?
            .try_into_data(),
        "randint" => generator
            .randint(shape, given.get("low")?, given.get("high")?, options(draw.widest_int()))?
            .try_into_data(),
        _ => {
            let known = "uniform, normal and randint, and torch-cpu has permutation";
            return Err(
                format!("this engine has no `{name}`: PyTorch's engines have {known}").into()
            );
        }
    };
    given.finish()?;
    Ok(data?)
}
