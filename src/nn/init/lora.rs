//! LoRA's factors, which Burn draws at once from its own generator, where its other parameters are lazy.

use super::{
    Initializer, Parameter,
    redraw::{Choice, Choices},
};
use crate::{Error, Result};
use burn::tensor::{DType, Tensor};

/// Standard errors by which a factor's deviation may differ from the default.
const TOLERANCE: f64 = 7.0;

/// Draws the `a` of each adapter that is `wanted` and untrained: its `b` is still all zero.
pub(super) fn choices(
    parameters: &[Parameter],
    std: Option<f64>,
    wanted: impl Fn(&Parameter) -> bool,
) -> Result<Choices> {
    let mut choices = Choices::new();
    for [place, next] in parameters.array_windows() {
        let (Some(a), Some(b), "a") = (&place.factor, &next.factor, place.field.as_str()) else {
            continue;
        };
        if wanted(place) && !b.clone().any().into_scalar::<bool>() {
            let std = std.map_or_else(|| default_std(place, a), Ok)?;
            let rule = Some((Initializer::Normal { mean: 0.0, std }, place));
            choices.insert(place.id, Choice::new(&[place], rule)?);
        }
    }
    Ok(choices)
}

/// An adapter does not keep the deviation that it was given, so its values must bear the default out.
fn default_std(place: &Parameter, a: &Tensor<1>) -> Result<f64> {
    let (std, len) = (1.0 / place.shape[1] as f64, place.shape.num_elements() as f64);
    let variance = a.clone().cast(DType::F32).square().mean().into_scalar::<f64>();
    // The cube root of a mean of squared normals is nearly normal (Wilson and Hilferty).
    let spread = 2.0 / (9.0 * len);
    if ((variance / (std * std)).cbrt() - (1.0 - spread)).abs() <= TOLERANCE * spread.sqrt() {
        return Ok(std);
    }
    let known = "named by a rule, since its deviation is not LoRA's default; or call `apply_lora` after `seeded`";
    Err(Error::invalid("parameter", &place.path, known))
}
