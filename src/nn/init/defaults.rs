//! The distribution that Burn gives each of its layers.

use super::{Initializer, survey::Parameter};
use crate::{Error, Result};

/// Weights and biases alike.
const fn kaiming(gain: f64) -> Initializer {
    Initializer::KaimingUniform { gain, fan_out_only: false }
}

/// For linear layers and convolutions: uniform within `1 / sqrt(fan_in)`.
const USUAL: Initializer = kaiming(0.577_350_269_189_625_8);

/// `described` gives the model's `Debug` text. A user's own module may have one of Burn's names, so
/// fields are matched too.
pub(super) fn default<'a>(
    parameter: &Parameter,
    described: impl FnOnce() -> &'a str,
) -> Result<Initializer> {
    let holder = (parameter.holder.0.as_str(), parameter.holder.1.as_str());
    Ok(match (parameter.layer.as_str(), holder) {
        _ if !matches!(parameter.field.as_str(), "weight" | "bias") => Initializer::Keep,
        ("Embedding", _) => Initializer::Normal { mean: 0.0, std: 1.0 },
        ("Linear", ("input_transform" | "hidden_transform", "GateController")) => {
            Initializer::XavierNormal { gain: 1.0 }
        }
        ("Linear", ("query" | "key" | "value" | "output", "CrossAttention")) => {
            head_size(parameter, described())?.map_or(USUAL, |size| kaiming(1.0 / size.sqrt()))
        }
        ("Linear" | "Conv1d" | "Conv2d" | "Conv3d" | "DeformConv2d", _) => USUAL,
        ("ConvTranspose1d" | "ConvTranspose2d" | "ConvTranspose3d", _) => USUAL,
        _ => Initializer::Keep,
    })
}

/// The `d_head` of the `CrossAttention` that holds this parameter, if it is Burn's. That field is private
/// and no shape gives it away, so the `Debug` text is the only place where it shows.
fn head_size(parameter: &Parameter, model: &str) -> Result<Option<f64>> {
    let Some((_, after)) = model.split_once(&format!("Param: {} ", parameter.id)) else {
        let shown = "given for it, since the model's `Debug` text hides its attention's `d_head`";
        return Err(Error::invalid("rule", &parameter.path, shown));
    };
    // The text starts inside the `Linear`, so the attention's own fields are one brace further out.
    let mut depth = 1;
    let mut own = String::new();
    for character in after.chars() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        match depth {
            ..0 => break,
            0 => own.push(character),
            _ => {}
        }
    }
    let size =
        || own.split_once(", n_heads_kv: ")?.1.split_once(", d_head: ")?.1.split_once(", scale: ");
    Ok(size().and_then(|(size, _)| size.parse().ok()))
}
