//! The position-wise feed-forward network.

use crate::nn::{
    Dropout,
    counterpart::{check_arithmetic, config, same_fields},
    delegate::delegate,
    init::is_initialising,
};
use burn::{
    module::{
        Content, DisplaySettings, Module, ModuleDisplay, ModuleDisplayDefault, ModuleMapper,
        ModuleVisitor,
    },
    nn::{
        Initializer, Linear,
        activation::{Activation, ActivationConfig},
        transformer as theirs,
    },
    tensor::{Device, Tensor},
};
use std::fmt;

config! {
    PositionWiseFeedForwardConfig in transformer for PositionWiseFeedForward;
    new(d_model, d_ff);
    with_dropout(dropout: f64),
    with_initializer(initializer: Initializer),
    with_activation(activation: ActivationConfig),
}

impl PositionWiseFeedForwardConfig {
    /// Makes the layer, which has no keys until its model is seeded.
    pub fn init(&self, device: &Device) -> PositionWiseFeedForward {
        theirs::PositionWiseFeedForwardConfig::from(self.clone()).init(device).into()
    }
}

/// [Burn's `PositionWiseFeedForward`](burn::nn::transformer::PositionWiseFeedForward), with keyed dropout.
#[derive(Clone, Debug)]
pub struct PositionWiseFeedForward {
    /// From `d_model` features to `d_ff`.
    pub linear_inner: Linear,
    /// From `d_ff` features to `d_model`.
    pub linear_outer: Linear,
    /// On the hidden features.
    pub dropout: Dropout,
    /// As in Burn's, any weights that it has are neither trained nor saved.
    pub activation: Activation,
}

same_fields!(
    PositionWiseFeedForward in transformer: linear_inner, linear_outer, dropout with Dropout::within_layer, activation
);

impl PositionWiseFeedForward {
    /// Maps `[..., d_model]` to the same shape. It panics if its dropout acts before the model is seeded.
    #[track_caller]
    pub fn forward<const D: usize>(&self, input: Tensor<D>) -> Tensor<D> {
        self.feed(input, |hidden| self.dropout.forward(hidden))
    }

    #[track_caller]
    pub(in crate::nn) fn feed<const D: usize>(
        &self,
        input: Tensor<D>,
        drop_out: impl FnOnce(Tensor<D>) -> Tensor<D>,
    ) -> Tensor<D> {
        check_arithmetic(&input);
        let hidden = self.activation.forward(self.linear_inner.forward(input));
        self.linear_outer.forward(drop_out(hidden))
    }
}

const CONTAINER: &str = "Struct:PositionWiseFeedForward";

// Not derived, since the activation is skipped by every pass but one: a `SwiGlu` has weights to draw.
impl Module for PositionWiseFeedForward {
    delegate!(with modes to [linear_inner, linear_outer, dropout]);

    fn visit<V: ModuleVisitor>(&self, visitor: &mut V) {
        fn field(name: &str, module: &impl Module, visitor: &mut impl ModuleVisitor) {
            visitor.enter_module(name, CONTAINER);
            module.visit(visitor);
            visitor.exit_module(name, CONTAINER);
        }
        field("linear_inner", &self.linear_inner, visitor);
        field("linear_outer", &self.linear_outer, visitor);
        field("dropout", &self.dropout, visitor);
    }

    fn map<M: ModuleMapper>(self, mapper: &mut M) -> Self {
        fn field<T: Module>(name: &str, module: T, mapper: &mut impl ModuleMapper) -> T {
            mapper.enter_module(name, CONTAINER);
            let module = module.map(mapper);
            mapper.exit_module(name, CONTAINER);
            module
        }
        Self {
            linear_inner: field("linear_inner", self.linear_inner, mapper),
            linear_outer: field("linear_outer", self.linear_outer, mapper),
            dropout: field("dropout", self.dropout, mapper),
            activation: match is_initialising() {
                true => field("activation", self.activation, mapper),
                false => self.activation,
            },
        }
    }
}

impl ModuleDisplayDefault for PositionWiseFeedForward {
    fn content(&self, content: Content) -> Option<Content> {
        self.dropout.keys.history.read();
        let [d_model, d_ff] = self.linear_inner.weight.lazy_shape().dims();
        content
            .add("d_model", &d_model)
            .add("d_ff", &d_ff)
            .add("prob", &self.dropout.prob)
            .optional()
    }

    fn num_params(&self) -> usize {
        Module::num_params(self)
    }
}

impl ModuleDisplay for PositionWiseFeedForward {
    fn custom_settings(&self) -> Option<DisplaySettings> {
        DisplaySettings::new().with_new_line_after_attribute(false).optional()
    }
}

impl fmt::Display for PositionWiseFeedForward {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.format(DisplaySettings::default()))
    }
}
