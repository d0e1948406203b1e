//! What the encoder and the decoder share: a config, a list of layers, and a residual connection.

use crate::nn::Dropout;
use burn::{nn::LayerNorm, tensor::Tensor};

/// `x + dropout(branch(x))`, with the first norm before the branch or the second after the sum.
pub(super) fn residual(
    x: Tensor<3>,
    (norm_first, before, after): (bool, &LayerNorm, &LayerNorm),
    dropout: &Dropout,
    branch: impl FnOnce(Tensor<3>) -> Tensor<3>,
) -> Tensor<3> {
    match norm_first {
        true => x.clone() + dropout.forward(branch(before.forward(x))),
        false => after.forward(x.clone() + dropout.forward(branch(x))),
    }
}

macro_rules! stack {
    ($name:ident, $config:ident, $layer:ident, $cache:ident) => {
        $crate::nn::counterpart::config! {
            $config(burn::nn::transformer::$config) for $name;
            new(d_model: usize, d_ff: usize, n_heads: usize, n_layers: usize);
            with_dropout(f64),
            with_norm_first(bool),
            with_quiet_softmax(bool),
            with_initializer(burn::nn::Initializer),
            with_activation(burn::nn::activation::ActivationConfig),
            with_layer_norm_eps(f64),
        }

        impl $config {
            /// Makes the layers, which have no keys until their model is seeded.
            pub fn init(&self, device: &Device) -> $name {
                self.0.init(device).into()
            }
        }

        impl $layer {
            /// One layer, which has no keys until its model is seeded.
            pub fn new(config: &$config, device: &Device) -> Self {
                theirs::$layer::new(config, device).into()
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

        $crate::nn::transformer::stack::stack!(@convert theirs::$name => $name);
        $crate::nn::transformer::stack::stack!(@convert $name => theirs::$name);

        impl $name {
            /// An empty cache for [`forward_autoregressive_inference`](Self::forward_autoregressive_inference).
            pub fn new_autoregressive_cache(&self) -> theirs::$cache {
                self.theirs().new_autoregressive_cache()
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
    (@convert $from:ty => $to:ty) => {
        /// Keeps the weights, and no keys.
        impl From<$from> for $to {
            fn from(stack: $from) -> Self {
                Self {
                    layers: stack.layers.into_iter().map(Into::into).collect(),
                    d_model: stack.d_model,
                    d_ff: stack.d_ff,
                    n_heads: stack.n_heads,
                    n_layers: stack.n_layers,
                    dropout: stack.dropout,
                    norm_first: stack.norm_first,
                    quiet_softmax: stack.quiet_softmax,
                }
            }
        }
    };
}

pub(super) use stack;
