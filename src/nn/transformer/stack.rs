//! What the encoder and the decoder share: a config, a list of layers, and a residual connection.

use crate::{
    error::or_panic,
    nn::{Dropout, FusedDropout, fused::normed, layers::DropoutKeys},
};
use burn::{nn::LayerNorm, tensor::Tensor};

/// What joins each branch of a layer to its input.
pub(super) struct Residual<'a, K> {
    pub norm_first: bool,
    pub dropout: &'a Dropout,
    pub keys: &'a mut K,
}

impl<K: DropoutKeys> Residual<'_, K> {
    /// `x + dropout(branch(x))`, with the first norm before the branch or the second after the sum.
    pub(super) fn add(
        &mut self,
        x: Tensor<3>,
        [before, after]: [&LayerNorm; 2],
        branch: impl FnOnce(Tensor<3>, &mut K) -> Tensor<3>,
    ) -> Tensor<3> {
        let (dropout, fuses) = (self.dropout, self.dropout.fuses_on(&x.device()));
        if self.norm_first {
            let input =
                if fuses { or_panic(normed(x.clone(), before)) } else { before.forward(x.clone()) };
            let output = branch(input, self.keys);
            return x + self.keys.drop_out(dropout, output);
        }
        let output = branch(x.clone(), self.keys);
        match fuses {
            true => {
                output.random_dropout_add_norm(dropout.prob, x, after, self.keys.source(dropout))
            }
            false => after.forward(x + self.keys.drop_out(dropout, output)),
        }
    }
}

macro_rules! stack {
    ($name:ident, $config:ident, $layer:ident, $input:ident, $cache:ident) => {
        $crate::nn::counterpart::config! {
            $config in transformer for $name;
            new(d_model, d_ff, n_heads, n_layers);
            with_dropout(dropout: f64),
            with_norm_first(norm_first: bool),
            with_quiet_softmax(quiet_softmax: bool),
            with_initializer(initializer: burn::nn::Initializer),
            with_activation(activation: burn::nn::activation::ActivationConfig),
            with_layer_norm_eps(layer_norm_eps: f64),
        }

        impl $config {
            /// Makes the layers, which have no keys until their model is seeded.
            pub fn init(&self, device: &Device) -> $name {
                theirs::$config::from(self.clone()).init(device).into()
            }
        }

        impl $layer {
            /// One layer, which has no keys until its model is seeded.
            pub fn new(config: &$config, device: &Device) -> Self {
                theirs::$layer::new(&config.clone().into(), device).into()
            }
        }

        #[doc = concat!("[Burn's `", stringify!($name), "`](theirs::", stringify!($name), "), with keyed dropout.")]
        #[derive(Module, Debug)]
        #[module(custom_display)]
        pub struct $name {
            /// In the order that they run.
            pub layers: Vec<$layer>,
            /// The size of a position's features.
            pub d_model: usize,
            /// The size of the feed-forward network's hidden features.
            pub d_ff: usize,
            /// Attention heads.
            pub n_heads: usize,
            /// The number of layers.
            pub n_layers: usize,
            /// The probability that the layers were made with.
            pub dropout: f64,
            /// Whether norms come before their branches.
            pub norm_first: bool,
            /// Whether attention may attend to nothing.
            pub quiet_softmax: bool,
        }

        same_fields!(
            $name in transformer: d_model, d_ff, n_heads, n_layers, dropout, norm_first, quiet_softmax; each layers
        );

        impl $name {
            /// An empty cache for [`forward_autoregressive_inference`](Self::forward_autoregressive_inference).
            pub fn new_autoregressive_cache(&self) -> theirs::$cache {
                self.theirs().new_autoregressive_cache()
            }

            /// Runs the layers with a cache, for inference. It panics if a dropout would act.
            #[track_caller]
            pub fn forward_autoregressive_inference(&self, input: $input, cache: &mut theirs::$cache) -> Tensor<3> {
                for layer in &self.layers {
                    layer.assert_infers(&input.target);
                }
                self.theirs().forward_autoregressive_inference(input.into(), cache)
            }

            /// It shares the weights.
            fn theirs(&self) -> theirs::$name {
                self.clone().into()
            }
        }

        impl burn::module::ModuleDisplay for $name {
            fn format(&self, settings: burn::module::DisplaySettings) -> String {
                self.theirs().format(settings)
            }
        }
    };
}

pub(super) use stack;
