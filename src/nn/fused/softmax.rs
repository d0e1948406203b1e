//! `dropout(softmax(scores))`, with attention's masks.

use super::mask::{Mask, check_device};
use crate::{
    KeySource, Result,
    backends::with_backward,
    distributions::with_real,
    error::{finite, require},
    ops::noise::target_of,
};
use burn::{
    backend::DispatchTensor,
    tensor::{Bool, Device, Tensor, activation},
};
use burn_rng_kernels::__private::{
    Precision, Routine,
    layers::{self, Pass},
};
use std::sync::Arc;

/// Where attention may not look. True hides a position.
#[derive(Clone, Debug, Default)]
pub struct AttentionMasks {
    /// `[batch, keys]`.
    pub pad: Option<Tensor<2, Bool>>,
    /// `[batch, queries, keys]`.
    pub attn: Option<Tensor<3, Bool>>,
}

/// How scores become weights, in [`FusedDropout`](super::FusedDropout). The first axis is the batch, and the last two are the queries and the keys.
#[derive(Clone, Debug)]
pub struct SoftmaxOptions {
    /// None by default. An axis of length 1 serves all.
    pub masks: AttentionMasks,
    /// The score of a hidden position: -1e4 by default, as in Burn's layers.
    pub min_float: f64,
    /// Whether the weights may sum to less than 1, as in Burn's `quiet_softmax`.
    pub quiet: bool,
    /// Multiplies the scores that are not hidden. By default it is 1, and in attention one over the root of a query's size.
    pub scale: Option<f64>,
}

impl Default for SoftmaxOptions {
    fn default() -> Self {
        Self { masks: AttentionMasks::default(), min_float: -1e4, quiet: false, scale: None }
    }
}

/// Options that fit scores of some shape.
#[derive(Clone)]
pub(in crate::nn) struct Softmax<const D: usize> {
    /// They broadcast to the scores, and are outside autodiff.
    hidden: Vec<Tensor<D, Bool>>,
    min_float: f64,
    quiet: bool,
    scale: f64,
}

/// A mask with the rank of the scores. Its first axis stays first, and the others stay last.
fn fitted<const M: usize, const D: usize>(
    name: &'static str,
    mask: &Tensor<M, Bool>,
    whole: [usize; D],
    device: &Device,
) -> Result<Tensor<D, Bool>> {
    let own = mask.dims();
    let fits = format_args!("of a shape that fits the scores', {whole:?}");
    require(name, own, D >= M, fits)?;
    let len = |axis: usize| {
        if axis == 0 {
            own[0]
        } else {
            (axis + M).checked_sub(D).filter(|&at| at > 0).map_or(1, |at| own[at])
        }
    };
    let shape: [usize; D] = std::array::from_fn(len);
    require(name, own, shape.iter().zip(whole).all(|(len, whole)| [1, whole].contains(len)), fits)?;
    check_device(name, mask.device(), device)?;
    Ok(mask.clone().without_autodiff().reshape(shape))
}

impl<const D: usize> Softmax<D> {
    pub(in crate::nn) fn new(
        options: &SoftmaxOptions,
        scale: f64,
        shape: [usize; D],
        device: &Device,
    ) -> Result<Self> {
        let SoftmaxOptions { masks, min_float, quiet, .. } = options;
        let pad = masks.pad.iter().map(|mask| fitted("pad", mask, shape, device));
        let attn = masks.attn.iter().map(|mask| fitted("attn", mask, shape, device));
        let (hidden, scale) =
            (pad.chain(attn).collect::<Result<_>>()?, options.scale.unwrap_or(scale));
        Ok(Self { hidden, min_float: *min_float, quiet: *quiet, scale: finite("scale", scale)? })
    }

    /// For some of the queries.
    pub(super) fn narrowed(&self, first: usize, len: usize) -> Self {
        let narrow = |mask: Tensor<D, Bool>| {
            if mask.dims()[D - 2] > len { mask.narrow(D - 2, first, len) } else { mask }
        };
        Self { hidden: self.hidden.iter().cloned().map(narrow).collect(), ..*self }
    }

    fn scaled_or(&self, x: Tensor<D>, where_hidden: f64) -> Tensor<D> {
        let scaled = if self.scale == 1.0 { x } else { x * self.scale };
        self.hidden.iter().fold(scaled, |x, mask| x.mask_fill(mask.clone(), where_hidden))
    }

    /// By Burn's ops, and without dropout.
    pub(in crate::nn) fn composed(&self, scores: Tensor<D>) -> Tensor<D> {
        let scores = self.scaled_or(scores, self.min_float);
        if self.quiet {
            activation::quiet_softmax(scores, D - 1)
        } else {
            activation::softmax(scores, D - 1)
        }
    }

    fn launch(
        &self,
        mask: &Mask,
        pass: Pass,
        tensors: &[Tensor<D>],
        weights_again: bool,
    ) -> Vec<Tensor<D>> {
        let routine: Arc<dyn Routine> = with_real!(mask.target().dtype, F => Arc::new(layers::Softmax {
            rows: mask.rows::<F>(),
            pass,
            scale: F::rounded(self.scale),
            hidden: F::rounded(self.min_float),
            quiet: self.quiet,
        }));
        let hidden = self.hidden.iter().cloned().map(Tensor::into_dispatch);
        let inputs = tensors.iter().cloned().map(Tensor::into_dispatch).chain(hidden).collect();
        let more = Vec::from_iter(weights_again.then(|| mask.target().shape.clone()));
        mask.run(routine, inputs, more).into_iter().map(Tensor::from_dispatch).collect()
    }

    /// The weights after their dropout, outside autodiff.
    pub(super) fn forward(&self, scores: Tensor<D>, mask: &Mask) -> Tensor<D> {
        match mask.has_kernels() {
            true => self.launch(mask, Pass::Forward, &[scores], false).remove(0),
            false => mask.apply(self.composed(scores)),
        }
    }

    /// The gradient of the scores, and the result of [`forward`](Self::forward) again.
    pub(super) fn backward(
        &self,
        scores: Tensor<D>,
        gradient: Tensor<D>,
        mask: &Mask,
    ) -> [Tensor<D>; 2] {
        if mask.has_kernels() {
            let both = self.launch(mask, Pass::Backward, &[gradient, scores], true);
            return both.try_into().expect("it has two outputs");
        }
        let (weights, gradient) = (self.composed(scores), mask.apply(gradient));
        let mean = (weights.clone() * gradient.clone()).sum_dim(D - 1);
        [self.scaled_or(weights.clone() * (gradient - mean), 0.0), mask.apply(weights)]
    }

    fn in_kernel(&self, scores: Tensor<D>, mask: &Mask) -> Option<Tensor<D>> {
        let (softmax, kept) = mask.has_kernels().then(|| (self.clone(), mask.clone()))?;
        let backward = move |mut inputs: Vec<DispatchTensor>, gradient| {
            let tensors = [gradient, inputs.remove(0)].map(Tensor::from_dispatch);
            vec![softmax.launch(&kept, Pass::Backward, &tensors, false).remove(0).into_dispatch()]
        };
        let forward = |mut inputs: Vec<_>| {
            self.forward(Tensor::from_dispatch(inputs.remove(0)), mask).into_dispatch()
        };
        with_backward(&[scores.into_dispatch()], forward, Box::new(backward))
            .map(Tensor::from_dispatch)
    }
}

pub(super) fn softmax_dropout<const D: usize>(
    scores: Tensor<D>,
    p: f64,
    options: &SoftmaxOptions,
    source: impl KeySource,
) -> Result<Tensor<D>> {
    let target = target_of(&scores)?;
    target.backend.check_exp_and_log(target.dtype)?;
    let softmax = Softmax::new(options, 1.0, scores.dims(), &target.device)?;
    let mask = Mask::new(p, target, source)?;
    if mask.target().bytes() == 0 {
        return Ok(scores);
    }
    Ok(softmax
        .in_kernel(scores.clone(), &mask)
        .unwrap_or_else(|| mask.apply(softmax.composed(scores))))
}
