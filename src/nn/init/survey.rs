//! What a model holds, and where: its float parameters, and Burn's layers that draw.

use super::{Fans, redraw::is_keyed};
use crate::{Result, draw::Target};
use burn::{
    module::{Flag, Module, ModuleMapper, Param, ParamId},
    tensor::{Shape, Tensor},
};

/// Burn's layers that draw while they run. Each has a training flag.
const RANDOM_LAYERS: [&str; 3] = ["Dropout", "GaussianNoise", "RRelu"];

/// One place of a parameter. A shared one has several.
#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub id: ParamId,
    pub path: String,
    pub field: String,
    /// The name of the type that holds it.
    pub layer: String,
    /// The name of the type that holds that layer.
    pub holder: String,
    /// For a `bias`, the shape of the `weight` beside it.
    pub weight_shape: Option<Vec<usize>>,
    pub shape: Shape,
    pub target: Result<Target>,
    /// Whether it is lazy, and has no key yet.
    pub is_unkeyed: bool,
    /// Its values, if it is one of LoRA's factors.
    pub factor: Option<Tensor<1>>,
}

impl Parameter {
    fn layer_path(&self) -> &str {
        self.path.rsplit_once('.').map_or("", |(layer, _)| layer)
    }

    /// A weight's fans by its layer's layout. A bias takes those of the weight beside it.
    pub(super) fn fans(&self, shape: &[usize]) -> Fans {
        let weight = self.weight_shape.as_deref().unwrap_or(shape);
        let (len, rest): (usize, usize) =
            (weight.iter().product(), weight.iter().skip(2).product());
        match (weight, &self.weight_shape) {
            // A lazy weight in the column layout still has its stored shape, so go by the bias's length.
            (_, Some(_)) if self.layer == "Linear" => {
                let fan_out: usize = shape.iter().product();
                Fans { fan_in: len / fan_out.max(1), fan_out }
            }
            (&[fan_in, fan_out], _) if self.layer == "Linear" => Fans { fan_in, fan_out },
            (&[outputs, inputs, ..], _) => Fans { fan_in: inputs * rest, fan_out: outputs * rest },
            _ => Fans { fan_in: len, fan_out: len },
        }
    }
}

/// It reads no value, so lazy parameters stay lazy.
pub(crate) fn survey<M: Module>(module: M) -> (M, Vec<Parameter>) {
    let mut survey = Survey::default();
    (module.map(&mut survey), survey.parameters)
}

#[derive(Default)]
pub(super) struct Survey {
    /// Each field on the way down, and the type that holds it.
    stack: Vec<(String, String)>,
    pub parameters: Vec<Parameter>,
    /// The paths of Burn's layers that would draw in training.
    pub burns_layers: Vec<String>,
    /// The number of the last `weight`.
    weight: Option<usize>,
}

fn path_of(stack: &[(String, String)]) -> String {
    stack.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(".")
}

impl ModuleMapper for Survey {
    fn enter_module(&mut self, name: &str, container: &str) {
        // Our layers have the names of Burn's, and keys after the flag.
        if name == "keys" {
            self.burns_layers.pop_if(|layer| *layer == path_of(&self.stack));
        }
        self.stack.push((name.to_owned(), container.trim_start_matches("Struct:").to_owned()));
    }

    fn exit_module(&mut self, _name: &str, _container: &str) {
        self.stack.pop();
    }

    fn map_flag(&mut self, flag: Param<Flag>) -> Param<Flag> {
        if let Some(((_, layer), above)) = self.stack.split_last()
            && RANDOM_LAYERS.contains(&layer.as_str())
            && flag.clone().train().is_enabled()
        {
            self.burns_layers.push(path_of(above));
        }
        flag
    }

    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let path = path_of(&self.stack);
        let mut upwards = self.stack.iter().rev().cloned();
        let [(field, layer), (_, holder)] = [(); 2].map(|()| upwards.next().unwrap_or_default());
        let (id, shape, target) = (param.id, param.lazy_shape(), target_of(&param));
        let is_unkeyed = !param.is_initialized() && !is_keyed(id);
        let factor = (layer == "LoraAdapter").then(|| param.val().without_autodiff().reshape([-1]));
        let mut parameter = Parameter {
            id,
            path,
            field,
            layer,
            holder,
            weight_shape: None,
            shape,
            target,
            is_unkeyed,
            factor,
        };
        match parameter.field.as_str() {
            "weight" => self.weight = Some(self.parameters.len()),
            "bias" => {
                let weight = self.weight.map(|number| &self.parameters[number]);
                let beside = weight.filter(|weight| weight.layer_path() == parameter.layer_path());
                parameter.weight_shape = beside.map(|weight| weight.shape.to_vec());
            }
            _ => {}
        }
        self.parameters.push(parameter);
        param
    }
}

/// A lazy parameter does not tell its dtype, so it is taken to be its device's.
fn target_of<const D: usize>(param: &Param<Tensor<D>>) -> Result<Target> {
    let device = param.lazy_device();
    let dtype = match param.is_initialized() {
        true => param.val().dtype(),
        false => device.settings().float_dtype.into(),
    };
    Target::new(param.lazy_shape(), dtype, device)
}
