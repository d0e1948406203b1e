//! The list of a model's float parameters, and where each one is.

use crate::{Result, draw::Target};
use burn::{
    module::{Module, ModuleMapper, Param, ParamId},
    tensor::{Shape, Tensor},
};

/// One place of a parameter. A shared one has several.
#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub id: ParamId,
    pub path: String,
    pub field: String,
    /// The name of the type that holds it.
    pub layer: String,
    /// The field that holds that layer, and the name of the type that has the field.
    pub holder: (String, String),
    /// For a `bias`, the shape of the `weight` beside it.
    pub weight_shape: Option<Vec<usize>>,
    pub shape: Shape,
    pub target: Result<Target>,
}

impl Parameter {
    pub(super) fn layer_path(&self) -> &str {
        self.path.rsplit_once('.').map_or("", |(layer, _)| layer)
    }
}

/// It reads no value, so lazy parameters stay lazy.
pub(crate) fn survey<M: Module>(module: M) -> (M, Vec<Parameter>) {
    let mut survey = Survey::default();
    (module.map(&mut survey), survey.parameters)
}

#[derive(Default)]
struct Survey {
    /// Each field on the way down, and the type that holds it.
    stack: Vec<(String, String)>,
    parameters: Vec<Parameter>,
    /// The number of the last `weight`.
    weight: Option<usize>,
}

impl ModuleMapper for Survey {
    fn enter_module(&mut self, name: &str, container: &str) {
        self.stack.push((name.to_owned(), container.trim_start_matches("Struct:").to_owned()));
    }

    fn exit_module(&mut self, _name: &str, _container: &str) {
        self.stack.pop();
    }

    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let path = self.stack.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(".");
        let mut upwards = self.stack.iter().rev().cloned();
        let [(field, layer), holder] = [(); 2].map(|()| upwards.next().unwrap_or_default());
        let (id, shape, target) = (param.id, param.lazy_shape(), target_of(&param));
        let mut parameter =
            Parameter { id, path, field, layer, holder, weight_shape: None, shape, target };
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
