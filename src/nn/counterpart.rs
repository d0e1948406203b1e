//! What the counterparts of Burn's layers share.

/// A config that holds Burn's, with the same constructor, builders, fields and saved form.
macro_rules! config {
    (
        $name:ident($burn:path) for $layer:ident;
        new($($required:ident: $required_type:ty),*);
        $($builder:ident($type:ty),)*
    ) => {
        #[doc = concat!("Configuration of a [`", stringify!($layer), "`]. It derefs to [Burn's](", stringify!($burn), "), and saves the same file.")]
        #[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
        #[serde(transparent)]
        pub struct $name($burn);

        impl $name {
            /// Burn's defaults for all else.
            #[allow(clippy::new_without_default)]
            pub fn new($($required: $required_type),*) -> Self {
                Self(<$burn>::new($($required),*))
            }

            $(
                #[doc = concat!("As [Burn's](", stringify!($burn), "::", stringify!($builder), ").")]
                #[must_use]
                pub fn $builder(self, value: $type) -> Self {
                    Self(self.0.$builder(value))
                }
            )*
        }

        impl burn::config::Config for $name {}

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }

        impl From<$burn> for $name {
            fn from(config: $burn) -> Self {
                Self(config)
            }
        }

        $crate::nn::counterpart::deref!($name.0: $burn);
    };
}

/// A module that is Burn's layer and keys. Visitors see only the layer, so the record is Burn's.
macro_rules! wrapper {
    ($(#[$doc:meta])* $name:ident($burn:path)) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name {
            layer: $burn,
            keys: $crate::nn::layer_keys::LayerKeys,
        }

        /// Keeps its weights. It has no keys until its model is seeded.
        impl From<$burn> for $name {
            fn from(layer: $burn) -> Self {
                Self { layer, keys: Default::default() }
            }
        }

        impl From<$name> for $burn {
            fn from(ours: $name) -> Self {
                ours.layer
            }
        }

        const _: () = {
            use burn::{module::*, tensor::Device};

            impl Module for $name {
                fn collect_devices(&self, devices: Devices) -> Devices {
                    self.layer.collect_devices(devices)
                }

                fn fork(self, device: &Device) -> Self {
                    Self { layer: self.layer.fork(device), ..self }
                }

                fn to_device(self, device: &Device) -> Self {
                    Self { layer: self.layer.to_device(device), ..self }
                }

                fn materialize(self) -> Self {
                    Self { layer: self.layer.materialize(), ..self }
                }

                fn train(self) -> Self {
                    Self { layer: self.layer.train(), keys: self.keys.train() }
                }

                fn valid(&self) -> Self {
                    Self { layer: self.layer.valid(), keys: self.keys.valid() }
                }

                fn num_params(&self) -> usize {
                    Module::num_params(&self.layer)
                }

                fn visit<V: ModuleVisitor>(&self, visitor: &mut V) {
                    self.layer.visit(visitor);
                }

                fn map<M: ModuleMapper>(self, mapper: &mut M) -> Self {
                    let container = concat!("Struct:", stringify!($name));
                    let layer = self.layer.map(mapper);
                    mapper.enter_module("keys", container);
                    let keys = self.keys.map(mapper);
                    mapper.exit_module("keys", container);
                    Self { layer, keys }
                }
            }

            impl ModuleDisplayDefault for $name {
                fn content(&self, content: Content) -> Option<Content> {
                    self.layer.content(content)
                }

                fn num_params(&self) -> usize {
                    Module::num_params(self)
                }
            }

            impl ModuleDisplay for $name {
                fn format(&self, settings: DisplaySettings) -> String {
                    self.layer.format(settings)
                }
            }

            impl std::fmt::Display for $name {
                fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    self.layer.fmt(f)
                }
            }
        };

        $crate::nn::counterpart::deref!($name.layer: $burn);
    };
}

macro_rules! deref {
    ($name:ident.$field:tt: $target:path) => {
        impl std::ops::Deref for $name {
            type Target = $target;

            fn deref(&self) -> &$target {
                &self.$field
            }
        }

        impl std::ops::DerefMut for $name {
            fn deref_mut(&mut self) -> &mut $target {
                &mut self.$field
            }
        }
    };
}

pub(super) use {config, deref, wrapper};

use super::layers::is_training;
use burn::{nn::Dropout, tensor::Device};

/// Burn's caches are private to its layers, so cached inference runs those, where a dropout has no key.
#[track_caller]
pub(super) fn assert_inference<'a>(
    dropouts: impl IntoIterator<Item = &'a Dropout>,
    devices: [Device; 2],
) {
    let acts = |dropout: &Dropout| {
        dropout.prob > 0.0 && devices.iter().any(|device| is_training(&dropout.training, device))
    };
    assert!(
        !dropouts.into_iter().any(acts),
        "a cached forward pass is for inference, but this layer's dropout is on: call it on `model.valid()`"
    );
}
