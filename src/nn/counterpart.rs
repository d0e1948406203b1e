//! What the counterparts of Burn's layers share.

use super::Dropout;
use burn::tensor::Device;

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

        impl std::ops::Deref for $name {
            type Target = $burn;

            fn deref(&self) -> &$burn {
                &self.0
            }
        }

        impl std::ops::DerefMut for $name {
            fn deref_mut(&mut self) -> &mut $burn {
                &mut self.0
            }
        }
    };
}

/// Converts a layer to and from Burn's of the same name, field by field. `with` names what makes our field from
/// Burn's, where `into` does not.
macro_rules! same_fields {
    ($name:ident in $module:ident: $($field:ident $(with $convert:path)?),*) => {
        /// Keeps its weights. It has no keys until its model is seeded.
        impl From<burn::nn::$module::$name> for $name {
            fn from(theirs: burn::nn::$module::$name) -> Self {
                Self { $($field: $($convert)?(theirs.$field).into()),* }
            }
        }

        impl From<$name> for burn::nn::$module::$name {
            fn from(ours: $name) -> Self {
                Self { $($field: ours.$field.into()),* }
            }
        }
    };
}

pub(super) use {config, same_fields};

/// Burn's caches are private to its layers, so cached inference runs those, where a dropout has no key.
#[track_caller]
pub(super) fn assert_inference<'a>(
    dropouts: impl IntoIterator<Item = &'a Dropout>,
    devices: [Device; 2],
) {
    for dropout in dropouts.into_iter().filter(|dropout| dropout.prob > 0.0) {
        assert!(
            !dropout.always_on,
            "a cached forward pass has no dropout, but this layer's is `always_on`: call `forward`"
        );
        assert!(
            !devices.iter().any(|device| dropout.acts_on(device)),
            "a cached forward pass is for inference, but this layer's dropout is on: call it on `model.valid()`"
        );
    }
}
