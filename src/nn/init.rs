//! Initialising a whole model by path.

use super::{Fans, Initializer};
use crate::{Error, Key, Result, error::or_panic, graph::allowing_host_keys, request::Target};
use burn::{
    module::{Module, ModuleMapper, Param},
    tensor::{Shape, Tensor},
};

/// What Burn gives linear layers and convolutions, weights and biases alike: uniform within
/// `1 / sqrt(fan_in)`.
const BURN_DEFAULT: Initializer =
    Initializer::KaimingUniform { gain: 0.577_350_269_189_625_8, fan_out_only: false };

/// Rules for [`reinitialize`](super::RandomModule::reinitialize). The last rule that matches wins.
///
/// Without a rule, the `weight` and `bias` of `Linear`, convolutions and `Embedding` get Burn's default
/// laws, and other parameters are kept. A parameter's key is `key.fold_in(path)`, for a path such as
/// `layers.0.mha.query.weight`. A rule that matches nothing is an error.
///
/// A `Linear` weight's fans are its inputs and outputs in either layout, whereas Burn swaps them in
/// the column layout. Any other weight is read as `[outputs, inputs, kernel...]`, as PyTorch reads
/// it. That includes transposed convolutions, and counts every output channel of a grouped one. For
/// other fans, call [`Initializer::draw`].
///
/// ```
/// use burn::{nn::transformer::TransformerEncoderConfig, tensor::Device};
/// use burn_rng::{nn::{Init, Initializer}, prelude::*};
///
/// let init = Init::new(Key::new(42))
///     .for_layer("Linear", "weight", Initializer::TruncatedNormal { mean: 0.0, std: 0.02, low: -0.04, high: 0.04 })
///     .for_path("*.bias", Initializer::Constant { value: 0.0 });
/// let encoder = TransformerEncoderConfig::new(16, 32, 2, 2).init(&Device::flex()).reinitialize(&init);
/// assert_eq!(encoder.layers[0].mha.query.bias.as_ref().unwrap().val().sum().into_scalar::<f32>(), 0.0);
/// ```
#[derive(Clone, Debug)]
pub struct Init {
    key: Key,
    rules: Vec<(Selector, Initializer)>,
}

#[derive(Clone, Debug)]
enum Selector {
    Path(String),
    Layer { layer: String, field: String },
}

impl Init {
    /// The default rules.
    pub fn new(key: Key) -> Self {
        Self { key, rules: Vec::new() }
    }

    /// A rule for the paths that match `pattern`, in which `*` stands for any text. It passes over
    /// norm layers, whose type names end in `Norm`.
    #[must_use]
    pub fn for_path(mut self, pattern: &str, initializer: Initializer) -> Self {
        self.rules.push((Selector::Path(pattern.trim().to_owned()), initializer));
        self
    }

    /// A rule for the parameter `field` of every module whose type is named `layer`. Both may use `*`.
    #[must_use]
    pub fn for_layer(mut self, layer: &str, field: &str, initializer: Initializer) -> Self {
        self.rules.push((
            Selector::Layer { layer: layer.trim().to_owned(), field: field.trim().to_owned() },
            initializer,
        ));
        self
    }

    pub(super) fn apply<M: Module>(&self, module: M) -> Result<M> {
        let mut mapper = Mapper {
            init: self,
            stack: Vec::new(),
            weight: None,
            used: vec![false; self.rules.len()],
            error: None,
        };
        let module = module.map(&mut mapper);
        let unused = mapper.used.iter().position(|used| !used).map(|rule| &self.rules[rule].0);
        let unused = unused.map(|selector| {
            Error::invalid(
                "rule",
                selector,
                "one that matches a parameter, in the same letter case",
            )
        });
        mapper.error.or(unused).map_or(Ok(module), Err)
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    match pattern.split_once('*') {
        None => pattern == text,
        Some((head, tail)) => text.strip_prefix(head).is_some_and(|rest| {
            (0..=rest.len())
                .filter_map(|skipped| rest.get(skipped..))
                .any(|rest| matches(tail, rest))
        }),
    }
}

/// A weight's fans, by its layer's layout. A convolution's groups cannot be seen, so its `fan_out`
/// counts every output channel.
fn fans(layer: &str, shape: &[usize]) -> Fans {
    let rest: usize = shape.iter().skip(2).product();
    match *shape {
        [fan_in, fan_out] if layer == "Linear" => Fans { fan_in, fan_out },
        [outputs, inputs, ..] => Fans { fan_in: inputs * rest, fan_out: outputs * rest },
        _ => Fans { fan_in: shape.iter().product(), fan_out: shape.iter().product() },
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

struct Mapper<'a> {
    init: &'a Init,
    /// Each field on the way down, and the type that holds it.
    stack: Vec<(String, String)>,
    /// The module and shape of the last `weight`, for the `bias` beside it.
    weight: Option<(String, Shape)>,
    used: Vec<bool>,
    error: Option<Error>,
}

impl Mapper<'_> {
    fn choose(&mut self, path: &str, layer: &str, field: &str) -> Initializer {
        let mut chosen = match layer {
            // A user's own module may have one of these names.
            _ if !matches!(field, "weight" | "bias") => Initializer::Keep,
            "Embedding" => Initializer::Normal { mean: 0.0, std: 1.0 },
            "Linear" | "Conv1d" | "Conv2d" | "Conv3d" | "DeformConv2d" => BURN_DEFAULT,
            "ConvTranspose1d" | "ConvTranspose2d" | "ConvTranspose3d" => BURN_DEFAULT,
            _ => Initializer::Keep,
        };
        for ((selector, initializer), used) in self.init.rules.iter().zip(&mut self.used) {
            let selected = match selector {
                Selector::Path(pattern) => !layer.ends_with("Norm") && matches(pattern, path),
                Selector::Layer { layer: of, field: named } => {
                    matches(of, layer) && matches(named, field)
                }
            };
            if selected {
                (chosen, *used) = (*initializer, true);
            }
        }
        chosen
    }

    /// A bias takes its layer's fans.
    fn bias_fans(&self, module: &str, layer: &str, len: usize) -> Option<Fans> {
        let (_, weight) = self.weight.as_ref().filter(|(owner, _)| owner == module)?;
        // A lazy weight in the column layout still has its stored shape, so go by the bias's length.
        Some(if layer == "Linear" {
            Fans { fan_in: weight.num_elements() / len.max(1), fan_out: len }
        } else {
            fans(layer, weight)
        })
    }
}

impl ModuleMapper for Mapper<'_> {
    fn enter_module(&mut self, name: &str, container: &str) {
        self.stack.push((name.to_owned(), container.trim_start_matches("Struct:").to_owned()));
    }

    fn exit_module(&mut self, _name: &str, _container: &str) {
        self.stack.pop();
    }

    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let path = self.stack.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(".");
        let (field, layer) = self.stack.last().cloned().unwrap_or_default();
        let (module, shape) = (&path[..path.len() - field.len()], param.lazy_shape());
        let bias_fans =
            self.bias_fans(module, &layer, shape.num_elements()).filter(|_| field == "bias");
        if field == "weight" {
            self.weight = Some((module.to_owned(), shape.clone()));
        }

        let initializer = self.choose(&path, &layer, &field);
        if initializer == Initializer::Keep {
            return param;
        }
        let law = initializer.law(D, bias_fans.unwrap_or(fans(&layer, &shape)));
        if let Err(error) = law.and_then(|law| law.check(&target_of(&param)?)) {
            self.error.get_or_insert(error);
            return param;
        }
        let key = self.init.key.fold_in(&path);
        param.init_mapper(move |old| {
            let (fans, device) = (bias_fans.unwrap_or(fans(&layer, &old.dims())), old.device());
            let draw = |(shape, dtype)| {
                allowing_host_keys(|| initializer.draw::<D>(shape, fans, key, (&device, dtype)))
            };
            let new =
                or_panic(device.memory_persistent_allocations((old.shape(), old.dtype()), draw));
            if old.is_require_grad() { new.require_grad() } else { new }
        })
    }
}
