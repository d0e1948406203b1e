//! Cross-attention with grouped keys and values. Burn's has private fields, so this cannot wrap it.

use super::heads::{check_softmax, join, split, weights};
use crate::nn::{
    AttentionMasks, Dropout, DropoutConfig, FusedDropout, SoftmaxOptions,
    counterpart::config,
    layers::{DropoutKeys, OwnKeys},
};
use burn::{
    module::Module,
    nn::{Initializer, Linear, LinearConfig},
    tensor::{Bool, Device, Tensor},
};

config! {
    CrossAttentionConfig in attention for CrossAttention;
    new(d_model, d_context, n_heads, n_heads_kv, d_head);
    with_dropout(dropout: f64),
    with_min_float(min_float: f64),
    with_quiet_softmax(quiet_softmax: bool),
}

impl CrossAttentionConfig {
    /// Makes the layer, which has no keys until its model is seeded. It panics unless `n_heads_kv`
    /// divides `n_heads`.
    #[track_caller]
    pub fn init(&self, device: &Device) -> CrossAttention {
        let (n_heads, n_heads_kv, d_head) = (self.n_heads, self.n_heads_kv, self.d_head);
        assert!(
            n_heads.is_multiple_of(n_heads_kv),
            "`n_heads_kv` must divide `n_heads` ({n_heads}), but is {n_heads_kv}"
        );
        let scale = (d_head as f64).sqrt().recip();
        let linear = |inputs, outputs| {
            let initializer = Initializer::KaimingUniform { gain: scale, fan_out_only: false };
            LinearConfig::new(inputs, outputs).with_initializer(initializer).init(device)
        };
        CrossAttention {
            query: linear(self.d_model, n_heads * d_head),
            key: linear(self.d_context, n_heads_kv * d_head),
            value: linear(self.d_context, n_heads_kv * d_head),
            output: linear(n_heads * d_head, self.d_model),
            dropout: DropoutConfig::new(self.dropout).init(),
            n_heads,
            n_heads_kv,
            d_head,
            scale,
            min_float: self.min_float,
            quiet_softmax: self.quiet_softmax,
        }
    }
}

/// [Burn's `CrossAttention`](burn::nn::attention::CrossAttention), with keyed dropout.
// The fields keep Burn's names and order: records go by them.
#[derive(Module, Debug)]
pub struct CrossAttention {
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    dropout: Dropout,
    n_heads: usize,
    n_heads_kv: usize,
    d_head: usize,
    scale: f64,
    min_float: f64,
    quiet_softmax: bool,
}

/// The keys and values of the first context that [`CrossAttention::forward_cache`] was given.
#[derive(Clone, Debug, Default)]
pub struct CrossAttentionCache(Option<[Tensor<4>; 2]>);

impl CrossAttentionCache {
    /// An empty cache.
    pub fn new() -> Self {
        Self::default()
    }
}

impl CrossAttention {
    /// Attends from `[batch, queries, d_model]` to `[batch, keys, d_context]`, hiding the keys that are
    /// true in `mask`. It panics if its dropout acts before the model is seeded.
    #[track_caller]
    pub fn forward(
        &self,
        query: Tensor<3>,
        context: Tensor<3>,
        mask: Option<Tensor<2, Bool>>,
    ) -> Tensor<3> {
        self.forward_cache(query, context, mask, &mut CrossAttentionCache::new())
    }

    /// [`forward`](Self::forward), projecting the context only if the cache is empty.
    #[track_caller]
    pub fn forward_cache(
        &self,
        query: Tensor<3>,
        context: Tensor<3>,
        mask: Option<Tensor<2, Bool>>,
        cache: &mut CrossAttentionCache,
    ) -> Tensor<3> {
        check_softmax(&query);
        let ([batch, ..], [contexts, ..]) = (query.dims(), context.dims());
        assert!(
            contexts == batch,
            "`context` must have the query's batch of {batch}, but has {contexts}"
        );
        let query = split(self.query.forward(query), self.n_heads, self.d_head);
        let project =
            |to: &Linear| split(to.forward(context.clone()), self.n_heads_kv, self.d_head);
        let cached = cache.0.get_or_insert_with(|| [&self.key, &self.value].map(project));
        let [key, value] = cached.clone().map(|heads| self.ungrouped(heads));

        let options = SoftmaxOptions {
            masks: AttentionMasks { pad: mask, attn: None },
            min_float: self.min_float,
            quiet: self.quiet_softmax,
            scale: Some(self.scale),
        };
        let (dropout, keys) = (&self.dropout, &mut OwnKeys);
        self.output.forward(join(match dropout.fuses_on(&query.device()) {
            true => {
                query.random_attention(key, value, dropout.prob, &options, keys.source(dropout))
            }
            false => weights(query.matmul(key.transpose()), &options, dropout, keys).matmul(value),
        }))
    }

    /// Repeats each key or value head for the query heads of its group.
    fn ungrouped(&self, heads: Tensor<4>) -> Tensor<4> {
        let [batch, groups, len, size] = heads.dims();
        match self.n_heads / groups {
            1 => heads,
            each => {
                heads.unsqueeze_dim::<5>(2).expand([batch, groups, each, len, size]).flatten(1, 2)
            }
        }
    }
}
