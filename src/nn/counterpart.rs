//! What the counterparts of Burn's layers share.
//!
//! Each conversion builds Burn's type field by field, so a field that Burn adds or renames stops the compiler.

use super::Dropout;
use crate::{device::Backend, error::or_panic};
use burn::tensor::{Device, Tensor};

/// What `derive(Config)` gives a type that has its own serde form.
macro_rules! saved_as_config {
    ($name:ident) => {
        impl burn::config::Config for $name {}

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&burn::config::config_to_json(self))
            }
        }
    };
}

/// Converts a type to and from Burn's of the same name. `with` names what makes our field from Burn's, where
/// `into` does not, and `each` a list whose items are converted.
macro_rules! same_fields {
    ($name:ident in $module:ident: $($field:ident $(with $convert:path)?),* $(; each $list:ident)?) => {
        /// Keeps every field. A layer has no keys until its model is seeded.
        impl From<burn::nn::$module::$name> for $name {
            fn from(theirs: burn::nn::$module::$name) -> Self {
                Self {
                    $($field: $($convert)?(theirs.$field).into(),)*
                    $($list: theirs.$list.into_iter().map(Into::into).collect(),)?
                }
            }
        }

        impl From<$name> for burn::nn::$module::$name {
            fn from(ours: $name) -> Self {
                Self {
                    $($field: ours.$field.into(),)*
                    $($list: ours.$list.into_iter().map(Into::into).collect(),)?
                }
            }
        }
    };
}

/// A config with the fields, defaults, builders and saved form of Burn's.
macro_rules! config {
    (
        $name:ident in $module:ident for $layer:ident;
        new($($required:ident),*);
        $($builder:ident($field:ident: $type:ty),)*
    ) => {
        #[doc = concat!("Configuration of a [`", stringify!($layer), "`]. It has the fields of [Burn's](burn::nn::", stringify!($module), "::", stringify!($name), "), and saves the same file.")]
        #[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
        #[allow(missing_docs)]
        pub struct $name {
            $(pub $required: usize,)*
            $(pub $field: $type,)*
        }

        impl $name {
            /// Burn's defaults for all else.
            #[allow(clippy::new_without_default)]
            pub fn new($($required: usize),*) -> Self {
                burn::nn::$module::$name::new($($required),*).into()
            }

            $(
                #[doc = concat!("Sets `", stringify!($field), "`.")]
                #[must_use]
                pub fn $builder(self, $field: $type) -> Self {
                    Self { $field, ..self }
                }
            )*
        }

        $crate::nn::counterpart::saved_as_config!($name);
        $crate::nn::counterpart::same_fields!($name in $module: $($required,)* $($field),*);
    };
}

pub(super) use {config, same_fields, saved_as_config};

/// Burn's caches are private to its layers, so cached inference runs those, where a dropout has no key.
#[track_caller]
pub(super) fn assert_inference(dropouts: &[&Dropout], devices: [Device; 2]) {
    for dropout in dropouts.iter().filter(|dropout| dropout.prob > 0.0) {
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

#[track_caller]
pub(super) fn check_arithmetic<const D: usize>(x: &Tensor<D>) {
    let device = x.device();
    // A device that cannot draw may still run a layer whose dropout is off.
    if let Ok(backend) = Backend::of(&device) {
        or_panic(backend.check_arithmetic(&device, x.dtype()));
    }
}
