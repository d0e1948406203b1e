//! Initialising a whole model by path.

mod initializer;
mod lora;
mod redraw;
#[cfg(feature = "flex")]
mod replay;
mod stored;
mod survey;
mod trace;

pub use initializer::{Fans, Initializer};
pub(crate) use survey::{Parameter, survey};

use super::history;
use crate::{Error, Key, Result, device::Scoped, error::require};
use burn::module::Module;
use redraw::{Choice, Choices, redraw};
use std::collections::{HashMap, HashSet};
use survey::Survey;

thread_local! {
    static INITIALISING: Scoped<()> = const { Scoped::new() };
}

/// Whether the pass that is under way draws a model's weights.
pub(super) fn is_initialising() -> bool {
    INITIALISING.with(Scoped::get).is_some()
}

/// A key and rules, for [`seeded`](super::RandomModule::seeded) and
/// [`reinitialize`](super::RandomModule::reinitialize). The last rule that matches wins, and a rule that matches
/// nothing is an error.
///
/// ```
/// use burn::tensor::Device;
/// use burn_rng::{nn::{Init, Initializer, transformer::TransformerEncoderConfig}, prelude::*};
///
/// let init = Init::new(Key::new(42))
///     .for_layer("Linear", "weight", Initializer::TruncatedNormal { mean: 0.0, std: 0.02, low: -0.04, high: 0.04 })
///     .for_path("*.bias", Initializer::Constant { value: 0.0 });
/// let encoder = TransformerEncoderConfig::new(16, 32, 2, 2).init(&Device::flex()).seeded(init);
/// assert_eq!(encoder.layers[0].mha.query.bias.as_ref().unwrap().val().sum().into_scalar::<f32>(), 0.0);
/// ```
///
/// A parameter's key is `key.fold_in(path)`, for a path such as `layers.0.mha.query.weight`. One that several
/// layers share is drawn once, with the key of its first path, by the first of its paths that has a rule.
///
/// # Without a rule
///
/// Burn's parameters are lazy: each holds its initialiser until it is first read. That initialiser is run with the
/// key in place of Burn's generator. One that does more than draw or fill, such as Burn's `Orthogonal` or your own
/// closure, runs on Flex. A parameter that has a value, or a key, is left alone.
///
/// These are refused by path, since their distribution cannot be known:
///
/// - a lazy parameter that a clone of the model shares;
/// - a parameter with a value, if a layer of ours saw the model printed, saved or run with no load before;
/// - an initialiser that reads a tensor's values, or draws integers;
/// - LoRA's `a`, if `apply_lora` came before seeding and its deviation is visibly not the default. An adapter counts
///   as new, and is drawn, while its `b` is all zero.
///
/// # A rule's fans
///
/// A `Linear` weight's fans are its inputs and outputs in either layout, whereas Burn swaps them in
/// the column layout. Any other weight is read as `[outputs, inputs, kernel...]`, as PyTorch reads
/// it. That includes transposed convolutions, and counts every output channel of a grouped one. For Burn's fans,
/// name the initialiser in the layer's config, and for any others call [`Initializer::draw`].
#[derive(Clone, Debug)]
pub struct Init {
    key: Key,
    rules: Vec<(Selector, Initializer)>,
    unkeyed: Vec<String>,
    keeps_weights: bool,
}

#[derive(Clone, Debug)]
enum Selector {
    Path(String),
    Layer { layer: String, field: String },
}

impl From<Key> for Init {
    fn from(key: Key) -> Self {
        Self::new(key)
    }
}

impl Init {
    /// No rules: each parameter gets what its config named.
    pub fn new(key: Key) -> Self {
        Self { key, rules: Vec::new(), unkeyed: Vec::new(), keeps_weights: false }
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

    /// Lets [`seeded`](super::RandomModule::seeded) pass over Burn's own random layers at the paths that match
    /// `pattern`. It is for those that you run with `forward_keyed`, whose probability is 0, or that you cannot
    /// change.
    #[must_use]
    pub fn leaving_unkeyed(mut self, pattern: &str) -> Self {
        self.unkeyed.push(pattern.trim().to_owned());
        self
    }

    /// Says that the model's weights are meant as they are, and that its run starts at step 0. It is for a model
    /// that burn-store loaded before seeding, or that was printed or run after you set its weights yourself.
    #[must_use]
    pub fn keeping_weights(self) -> Self {
        Self { keeps_weights: true, ..self }
    }

    pub(super) fn key(&self) -> Key {
        self.key
    }

    pub(super) fn reinitialize<M: Module>(&self, module: M) -> Result<M> {
        self.apply(module, |survey, choices| {
            let drawn = "named by a rule, since all of the model's already have values, which are left alone";
            match survey.parameters.first().filter(|_| choices.is_empty() && self.rules.is_empty()) {
                Some(first) => Err(Error::invalid("parameter", &first.path, drawn)),
                None => Ok(()),
            }
        })
    }

    pub(super) fn apply_to_seeded<M: Module>(&self, module: M) -> Result<M> {
        if !self.keeps_weights {
            history::check_no_position_lost(&module)?;
        }
        self.apply(module, |survey, _| {
            let allowed = |path: &&String| self.unkeyed.iter().any(|pattern| matches(pattern, path));
            let left: Vec<_> = survey.burns_layers.iter().filter(|path| !allowed(path)).collect();
            let keyed = "from `burn_rng::nn` or named in `Init::leaving_unkeyed`, since Burn's own draws from \
                         Burn's generator";
            require("layer", &left, left.is_empty(), keyed).map(drop)
        })
    }

    /// Runs `adapt`, and draws the LoRA factors that it adds, with the deviation `std` if that is known.
    pub(super) fn apply_to_new_adapters<M: Module>(
        &self,
        module: M,
        std: Option<f64>,
        adapt: impl FnOnce(M) -> M,
    ) -> Result<M> {
        let (module, before) = survey(module);
        let before: HashSet<_> = before.iter().map(|parameter| parameter.id).collect();
        let (module, parameters) = survey(adapt(module));
        let choices = lora::choices(&parameters, std, |factor| !before.contains(&factor.id))?;
        redraw(module, self.key, choices)
    }

    fn apply<M: Module>(
        &self,
        module: M,
        check: impl FnOnce(&Survey, &Choices) -> Result<()>,
    ) -> Result<M> {
        if !self.keeps_weights {
            history::check_none_drawn(&module, |weight| self.rule(weight).is_none())?;
        }
        let apply = || {
            let mut survey = Survey::default();
            let module = module.map(&mut survey);
            let choices = self.choices(&survey.parameters)?;
            check(&survey, &choices)?;
            redraw(module, self.key, choices)
        };
        INITIALISING.with(|scope| scope.set((), apply))
    }

    fn choices(&self, parameters: &[Parameter]) -> Result<Choices> {
        for (selector, _) in &self.rules {
            let used = parameters.iter().any(|parameter| selector.selects(parameter));
            require(
                "rule",
                selector,
                used,
                "one that matches a parameter, in the same letter case",
            )?;
        }
        let mut choices = lora::choices(parameters, None, |factor| self.rule(factor).is_none())?;
        let mut places = HashMap::<_, Vec<_>>::new();
        parameters.iter().for_each(|place| places.entry(place.id).or_default().push(place));
        for first in parameters {
            let Some(places) = places.remove(&first.id) else { continue };
            let rule = places.iter().find_map(|&place| Some((self.rule(place)?, place)));
            match rule {
                Some((Initializer::Keep, _)) => {}
                None if !first.is_unkeyed => {}
                _ => drop(choices.insert(first.id, Choice::new(&places, rule)?)),
            }
        }
        Ok(choices)
    }

    fn rule(&self, parameter: &Parameter) -> Option<Initializer> {
        self.rules.iter().rfind(|(selector, _)| selector.selects(parameter)).map(|rule| rule.1)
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
