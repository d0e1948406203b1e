//! The initial weights of PyTorch's layers.

use super::TorchGenerator;
use crate::{
    Error, Result,
    nn::{Parameter, survey},
};
use burn::{
    module::{Module, ModuleMapper, Param},
    tensor::Tensor,
};
use std::collections::HashSet;

const CONVOLUTIONS: [&str; 7] = [
    "Conv1d",
    "Conv2d",
    "Conv3d",
    "DeformConv2d",
    "ConvTranspose1d",
    "ConvTranspose2d",
    "ConvTranspose3d",
];
/// They hold `Linear` layers where PyTorch has packed weights of its own.
const UNLIKE: [&str; 2] = ["GateController", "MultiHeadAttention"];

pub(super) fn reset<G: TorchGenerator, M: Module>(generator: &mut G, module: &M) -> Result<M> {
    let (module, parameters) = survey(module.clone());
    let mut seen = HashSet::new();
    for Parameter { id, path, holder, .. } in &parameters {
        if !seen.insert(id) {
            return Err(Error::invalid("parameter", path, "held once; tie weights afterwards"));
        }
        if UNLIKE.contains(&holder.as_str()) {
            let outside =
                format_args!("outside a `{holder}`, whose weights PyTorch draws differently");
            return Err(Error::invalid("parameter", path, outside));
        }
    }
    let mut reset = Reset {
        generator: generator.clone(),
        parameters: parameters.into_iter(),
        fan_in: 0,
        error: None,
    };
    let module = module.map(&mut reset);
    reset.error.map_or(Ok(()), Err)?;
    *generator = reset.generator;
    Ok(module)
}

struct Reset<G> {
    generator: G,
    parameters: std::vec::IntoIter<Parameter>,
    /// Of the last weight, for the bias that follows it.
    fan_in: usize,
    error: Option<Error>,
}

impl<G: TorchGenerator> Reset<G> {
    fn draw<const D: usize>(&mut self, place: &Parameter, old: &Tensor<D>) -> Result<Tensor<D>> {
        let (mut shape, options) = (old.dims(), (&old.device(), old.dtype()));
        if place.layer == "Embedding" {
            return self.generator.randn(shape, options);
        }
        if place.field == "bias" {
            let bound = if self.fan_in > 0 { 1.0 / (self.fan_in as f64).sqrt() } else { 0.0 };
            return self.generator.uniform(shape, -bound, bound, options);
        }
        // Burn's matrix is the transpose of PyTorch's.
        let transposed = place.layer == "Linear" && D == 2;
        if transposed {
            shape.reverse();
        }
        self.fan_in = shape.iter().skip(1).product();
        // Nearly the bias's bound. PyTorch's own steps decide its last bit.
        let gain = (2.0 / (1.0 + 5f64.sqrt().powi(2))).sqrt();
        let bound = 3f64.sqrt() * (gain / (self.fan_in.max(1) as f64).sqrt());
        let weight = self.generator.uniform(shape, -bound, bound, options)?;
        Ok(if transposed { weight.transpose() } else { weight })
    }
}

impl<G: TorchGenerator> ModuleMapper for Reset<G> {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let place = self.parameters.next().expect("the survey took the same walk");
        let layer = place.layer.as_str();
        let known = matches!(layer, "Linear" | "Embedding") || CONVOLUTIONS.contains(&layer);
        if !known || !matches!(place.field.as_str(), "weight" | "bias") || self.error.is_some() {
            return param;
        }
        param.map(|old| match self.draw(&place, &old) {
            Ok(new) if old.is_require_grad() => new.detach().require_grad(),
            Ok(new) => new,
            Err(error) => {
                self.error = Some(error);
                old
            }
        })
    }
}
