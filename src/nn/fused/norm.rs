//! `norm(x + dropout(y))`.

use super::mask::{Mask, check_alike, check_device};
use crate::{
    KeySource, Result, backends::with_backward, distributions::with_real, error::require,
    ops::noise::target_of,
};
use burn::{
    backend::{DispatchTensor, TensorMetadata},
    module::{Content, DisplaySettings, ModuleDisplay, Param},
    nn::{LayerNorm, RmsNorm},
    tensor::Tensor,
};
use burn_rng_kernels::__private::{
    Precision, Routine,
    layers::{self, Pass},
};
use std::sync::Arc;

/// The norm of [`random_dropout_add_norm`](super::FusedDropout::random_dropout_add_norm). A reference to either layer converts to it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Norm<'a> {
    /// Takes off each row's mean, and divides by its deviation.
    Layer(&'a LayerNorm),
    /// Divides each row by its root mean square.
    Rms(&'a RmsNorm),
}

impl<'a> From<&'a LayerNorm> for Norm<'a> {
    fn from(norm: &'a LayerNorm) -> Self {
        Self::Layer(norm)
    }
}

impl<'a> From<&'a RmsNorm> for Norm<'a> {
    fn from(norm: &'a RmsNorm) -> Self {
        Self::Rms(norm)
    }
}

impl Norm<'_> {
    /// Gamma, and beta if there is one.
    fn weights(self) -> Vec<Tensor<1>> {
        match self {
            Self::Layer(norm) => {
                [&norm.gamma].into_iter().chain(&norm.beta).map(Param::val).collect()
            }
            Self::Rms(norm) => vec![norm.gamma.val()],
        }
    }

    fn epsilon(self) -> f64 {
        let norm = match self {
            Self::Layer(norm) => norm,
            Self::Rms(norm) => return norm.epsilon,
        };
        // The field is private, but the layer prints it in full.
        let shown = norm
            .custom_content(Content::new(DisplaySettings::new()))
            .map(|content| content.attributes);
        let epsilon = shown.into_iter().flatten().find(|attribute| attribute.name == "epsilon");
        epsilon
            .and_then(|epsilon| epsilon.value.parse().ok())
            .expect("a LayerNorm shows its epsilon")
    }

    /// The norm of one term, or of the first plus the second's dropout.
    fn of_sum<const D: usize>(self, terms: &[Tensor<D>], mask: &Mask) -> Tensor<D> {
        self.in_kernel(terms, mask).unwrap_or_else(|| {
            let sum = terms[1..].iter().fold(terms[0].clone(), |x, y| x + mask.apply(y.clone()));
            match self {
                Self::Layer(norm) => norm.forward(sum),
                Self::Rms(norm) => norm.forward(sum),
            }
        })
    }

    fn in_kernel<const D: usize>(self, terms: &[Tensor<D>], mask: &Mask) -> Option<Tensor<D>> {
        let weights = mask.has_kernels().then(|| self.weights())?;
        let (target, len) = (mask.target(), terms[0].dims()[D - 1]);
        let fits = |weight: &Tensor<1>| {
            weight.dims() == [len] && check_alike("norm", weight, target).is_ok()
        };
        weights.iter().all(fits).then_some(())?;

        let (branch, centred, epsilon) =
            (terms.len() == 2, matches!(self, Self::Layer(_)), self.epsilon());
        let [forward, backward] = [Pass::Forward, Pass::Backward].map(|pass| -> Arc<dyn Routine> {
            with_real!(target.dtype, F => {
                Arc::new(layers::Norm { rows: mask.rows::<F>(), pass, branch, centred, epsilon: F::rounded(epsilon) })
            })
        });
        let terms = terms.iter().cloned().map(Tensor::into_dispatch);
        let inputs: Vec<_> = terms.chain(weights.into_iter().map(Tensor::into_dispatch)).collect();
        let kept = mask.clone();
        let backward = move |inputs: Vec<DispatchTensor>, gradient| {
            let shapes = inputs[1..].iter().map(TensorMetadata::shape).collect();
            kept.run(backward, [gradient].into_iter().chain(inputs).collect(), shapes)
        };
        let forward = |inputs| mask.run(forward, inputs, Vec::new()).remove(0);
        with_backward(&inputs, forward, Box::new(backward)).map(Tensor::from_dispatch)
    }
}

pub(super) fn dropout_add_norm<const D: usize>(
    branch: Tensor<D>,
    p: f64,
    residual: Tensor<D>,
    norm: Norm<'_>,
    source: impl KeySource,
) -> Result<Tensor<D>> {
    let (target, shape) = (target_of(&branch)?, branch.dims());
    check_alike("residual", &residual, &target)?;
    let alike = format_args!("of the first tensor's shape, {shape:?}");
    require("residual", residual.dims(), residual.dims() == shape, alike)?;
    for weight in norm.weights() {
        let fits = format_args!("as wide as the last axis of {shape:?}");
        require("norm", weight.dims()[0], Some(&weight.dims()[0]) == shape.last(), fits)?;
        check_device("norm", weight.device(), &target.device)?;
    }
    Ok(norm.of_sum(&[residual, branch], &Mask::new(p, target, source)?))
}

/// The same kernels with no dropout, for a layer whose norms come first.
pub(in crate::nn) fn normed(x: Tensor<3>, norm: &LayerNorm) -> Result<Tensor<3>> {
    let mask = Mask::none(target_of(&x)?)?;
    Ok(Norm::Layer(norm).of_sum(&[x], &mask))
}
