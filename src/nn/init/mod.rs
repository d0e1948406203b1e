//! Initialising a whole model by path.

mod defaults;
mod initializer;
mod orthogonal;
mod redraw;
mod stored;
mod survey;

pub use initializer::{Fans, Initializer};
pub(crate) use survey::{Parameter, survey};

use crate::{Error, Key, Result, error::require};
use burn::module::Module;

/// Rules for [`reinitialize`](super::RandomModule::reinitialize). The last rule that matches wins.
///
/// **A module does not remember the initialiser that its config named.** Without a rule, the `weight` and
/// `bias` of Burn's layers get the distribution that Burn gives that layer by default, and other parameters
/// are kept. So repeat your own choices as rules, or call [`keeping_constants`](Self::keeping_constants).
///
/// A parameter's key is `key.fold_in(path)`, for a path such as `layers.0.mha.query.weight`. One that
/// several layers share is drawn once, at its first path. A rule that matches nothing is an error.
///
/// A `Linear` weight's fans are its inputs and outputs in either layout, whereas Burn swaps them in
/// the column layout. Any other weight is read as `[outputs, inputs, kernel...]`, as PyTorch reads
/// it. That includes transposed convolutions, and counts every output channel of a grouped one unless
/// [`with_groups`](Self::with_groups) names it. For other fans, call [`Initializer::draw`].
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
    groups: Vec<(String, usize)>,
    keep_constants: bool,
}

#[derive(Clone, Debug)]
enum Selector {
    Path(String),
    Layer { layer: String, field: String },
}

impl Init {
    /// The default rules.
    pub fn new(key: Key) -> Self {
        Self { key, rules: Vec::new(), groups: Vec::new(), keep_constants: false }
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

    /// Gives the groups of the convolutions whose paths match `pattern`, so that their fan-out counts one
    /// group's channels, as Burn's does.
    #[must_use]
    pub fn with_groups(mut self, pattern: &str, groups: usize) -> Self {
        self.groups.push((pattern.trim().to_owned(), groups));
        self
    }

    /// Keeps each parameter that has no rule and whose elements are all equal, such as a layer configured
    /// with `Zeros`. A parameter of one element is kept only if it is 0 or 1.
    #[must_use]
    pub fn keeping_constants(self) -> Self {
        Self { keep_constants: true, ..self }
    }

    pub(super) fn apply<M: Module>(&self, module: M) -> Result<M> {
        let (module, parameters) = survey(module);
        let matched = "one that matches a parameter, in the same letter case";
        for (selector, _) in &self.rules {
            let used = parameters.iter().any(|parameter| selector.selects(parameter));
            require("rule", selector, used, matched)?;
        }
        for (pattern, _) in &self.groups {
            let used = parameters.iter().any(|parameter| is_grouped_by(pattern, parameter));
            require(
                "rule",
                pattern,
                used,
                "one that matches a layer's path, in the same letter case",
            )?;
        }
        redraw::redraw(module, self, &parameters)
    }

    fn rule(&self, parameter: &Parameter) -> Option<Initializer> {
        self.rules.iter().rfind(|(selector, _)| selector.selects(parameter)).map(|rule| rule.1)
    }

    /// A weight's fans by its layer's layout. A bias takes those of the weight beside it.
    fn fans(&self, parameter: &Parameter, shape: &[usize]) -> Result<Fans> {
        let weight = parameter.weight_shape.as_deref().unwrap_or(shape);
        let (len, rest): (usize, usize) =
            (weight.iter().product(), weight.iter().skip(2).product());
        Ok(match (weight, &parameter.weight_shape) {
            // A lazy weight in the column layout still has its stored shape, so go by the bias's length.
            (_, Some(_)) if parameter.layer == "Linear" => {
                let fan_out: usize = shape.iter().product();
                Fans { fan_in: len / fan_out.max(1), fan_out }
            }
            (&[fan_in, fan_out], _) if parameter.layer == "Linear" => Fans { fan_in, fan_out },
            (&[outputs, inputs, ..], _) => {
                let rule =
                    self.groups.iter().rfind(|(pattern, _)| is_grouped_by(pattern, parameter));
                let groups = rule.map_or(1, |rule| rule.1);
                if groups == 0 || !outputs.is_multiple_of(groups) {
                    let divisor =
                        format_args!("a divisor of the {outputs} channels of `{}`", parameter.path);
                    return Err(Error::invalid("groups", groups, divisor));
                }
                Fans { fan_in: inputs * rest, fan_out: outputs / groups * rest }
            }
            _ => Fans { fan_in: len, fan_out: len },
        })
    }
}

impl Selector {
    fn selects(&self, Parameter { path, layer, field, .. }: &Parameter) -> bool {
        match self {
            Self::Path(pattern) => !layer.ends_with("Norm") && matches(pattern, path),
            Self::Layer { layer: of, field: named } => matches(of, layer) && matches(named, field),
        }
    }
}

/// The pattern may name the layer, or its parameters as a rule's does.
fn is_grouped_by(pattern: &str, parameter: &Parameter) -> bool {
    matches(pattern, parameter.layer_path()) || matches(pattern, &parameter.path)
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
