//! Attention that keeps no scores. Both passes make them a block of queries at a time, and draw that block's mask.

use super::{
    mask::{Mask, check_alike},
    softmax::{Softmax, SoftmaxOptions},
};
use crate::{
    KeySource, Result, backends::with_backward, draw::Target, error::require, ops::noise::target_of,
};
use burn::{
    backend::DispatchTensor,
    tensor::{DType, Tensor},
};

/// The bytes of a block's scores on a GPU, which needs few launches. Four such tensors are alive in the backward pass.
const GPU_BLOCK_BYTES: usize = 256 << 20;
/// The same elsewhere, where a block should stay in a cache.
const BLOCK_BYTES: usize = 8 << 20;
/// A block is a multiple of this many queries, to suit matrix products.
const QUERIES: usize = 128;

#[derive(Clone)]
struct Attention<const D: usize> {
    softmax: Softmax<D>,
    mask: Mask,
}

impl<const D: usize> Attention<D> {
    /// Each block's attention, with its part of each of `tensors`.
    fn blocks<const N: usize>(
        &self,
        tensors: [Tensor<D>; N],
    ) -> impl Iterator<Item = (Self, [Tensor<D>; N])> {
        let Target { shape, dtype, backend, .. } = self.mask.target();
        let queries = shape[D - 2];
        let bytes =
            if backend.is_gpu() || backend.is_remote() { GPU_BLOCK_BYTES } else { BLOCK_BYTES };
        let count = (shape.num_elements() * dtype.size()).div_ceil(bytes);
        let each = queries.div_ceil(count).next_multiple_of(QUERIES);
        (0..queries).step_by(each).map(move |first| match each.min(queries - first) {
            len if len == queries => (self.clone(), tensors.clone()),
            len => (
                Self {
                    softmax: self.softmax.narrowed(first, len),
                    mask: self.mask.narrowed(D - 2, first, len),
                },
                tensors.clone().map(|tensor| tensor.narrow(D - 2, first, len)),
            ),
        })
    }

    fn forward(&self, [query, key, value]: [Tensor<D>; 3]) -> Tensor<D> {
        let key = key.transpose();
        let contexts = self.blocks([query]).map(|(block, [query])| {
            block.softmax.forward(query.matmul(key.clone()), &block.mask).matmul(value.clone())
        });
        joined(contexts.collect())
    }

    fn backward(&self, [query, key, value]: [Tensor<D>; 3], gradient: Tensor<D>) -> [Tensor<D>; 3] {
        let (dtype, across) = (query.dtype(), [key.clone(), value].map(Tensor::transpose));
        let (mut to_query, mut totals) = (Vec::new(), None::<[Tensor<D>; 2]>);
        for (block, [query, gradient]) in self.blocks([query, gradient]) {
            let scores = query.clone().matmul(across[0].clone());
            let to_weights = gradient.clone().matmul(across[1].clone());
            let [to_scores, weights] = block.softmax.backward(scores, to_weights, &block.mask);
            let to_value = weights.transpose().matmul(gradient);
            to_query.push(to_scores.clone().matmul(key.clone()));
            let to_key = to_scores.transpose().matmul(query);
            totals = Some(match totals {
                Some([keys, values]) => [wide(keys) + wide(to_key), wide(values) + wide(to_value)],
                None => [to_key, to_value],
            });
        }
        let [to_key, to_value] = totals.expect("there is a query").map(|total| total.cast(dtype));
        [joined(to_query), to_key, to_value]
    }
}

/// A sum over many blocks would lose its digits in half precision.
fn wide<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    if x.dtype().size() == 2 { x.cast(DType::F32) } else { x }
}

fn joined<const D: usize>(mut blocks: Vec<Tensor<D>>) -> Tensor<D> {
    if blocks.len() == 1 { blocks.remove(0) } else { Tensor::cat(blocks, D - 2) }
}

fn three<const D: usize>(inputs: Vec<DispatchTensor>) -> [Tensor<D>; 3] {
    let inputs: [_; 3] = inputs.try_into().expect("attention has three inputs");
    inputs.map(Tensor::from_dispatch)
}

/// What the scores would be, if the tensors fit together.
fn scores_of<const D: usize>([query, key, value]: &[Tensor<D>; 3]) -> Result<Target> {
    let (mut target, [own, keys, values]) =
        (target_of(query)?, [query, key, value].map(Tensor::dims));
    require("query", own, D >= 2, "of at least two axes")?;
    let fits = keys[..D - 2] == own[..D - 2] && keys[D - 2] > 0 && keys[D - 1] == own[D - 1];
    let like_query = format_args!("of the query's shape, {own:?}, but for a length above 0");
    require("key", keys, fits, like_query)?;
    let like_key = format_args!("of the key's shape, {keys:?}, but for the last axis");
    require("value", values, values[..D - 1] == keys[..D - 1], like_key)?;
    check_alike("key", key, &target)?;
    check_alike("value", value, &target)?;
    target.backend.check_exp_and_log(target.dtype)?;
    target.shape[D - 1] = keys[D - 2];
    Ok(target)
}

pub(super) fn attention<const D: usize>(
    tensors: [Tensor<D>; 3],
    p: f64,
    options: &SoftmaxOptions,
    source: impl KeySource,
) -> Result<Tensor<D>> {
    let scores = scores_of(&tensors)?;
    let scale = (tensors[0].dims()[D - 1].max(1) as f64).sqrt().recip();
    let softmax = Softmax::new(options, scale, scores.shape.dims(), &scores.device)?;
    let attention = Attention { softmax, mask: Mask::new(p, scores, source)? };
    let [query, key, value] = tensors.clone();
    if attention.mask.target().bytes() == 0 {
        return Ok(query.matmul(key.transpose()).matmul(value));
    }
    let kept = attention.clone();
    let backward = move |inputs, gradient| {
        kept.backward(three(inputs), Tensor::from_dispatch(gradient))
            .map(Tensor::into_dispatch)
            .into()
    };
    let forward = |inputs| attention.forward(three(inputs)).into_dispatch();
    let output = with_backward(&tensors.map(Tensor::into_dispatch), forward, Box::new(backward));
    Ok(output.map(Tensor::from_dispatch).unwrap_or_else(|| {
        attention
            .mask
            .apply(attention.softmax.composed(query.matmul(key.transpose())))
            .matmul(value)
    }))
}
