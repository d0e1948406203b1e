//! Classes from logits or weights.

use super::{dtype::check_classes, parameter::TensorParameter, with_real};
use crate::{
    Result,
    draw::{
        Distribution, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::require,
};
use burn::{
    backend::TensorMetadata,
    tensor::{DType, Int, Tensor},
};
use burn_rng_kernels::__private::rows;
use std::marker::PhantomData;

/// Classes drawn by the entries along a tensor's last axis, which are read once.
///
/// For entries of shape `[..., classes]`, a draw of shape `[..., k]` gives `k` classes a row, in
/// `I32` or `I64`. A class of weight 0 or logit -∞ is never drawn. A row gives -1 where it has no class
/// left to give, or holds a NaN, a negative or infinite weight, or an invalid temperature.
///
/// Top-k and top-p sampling mask the logits first:
///
/// ```
/// use burn::tensor::{Device, Int, Tensor};
/// use burn_rng::prelude::*;
///
/// let device = Device::flex();
/// let logits = Tensor::<2>::from_floats([[2.0, 0.5, 1.5, -1.0, 1.8]], &device);
/// let (k, top_p) = (3, 0.6);
///
/// // Keep the k best, and of those each one that starts before the cumulative probability top_p.
/// let best = logits.clone().topk(k, 1);
/// let chances = burn::tensor::activation::softmax(best.clone(), 1);
/// let beyond = (chances.clone().cumsum(1) - chances).greater_equal_elem(top_p);
/// let threshold = best.mask_fill(beyond, f32::INFINITY).min_dim(1);
/// let masked = logits.clone().mask_fill(logits.lower(threshold.expand([1, 5])), f32::NEG_INFINITY);
///
/// let next_token = Categorical::from_logits(masked).with_temperature(0.8)?;
/// let tokens = Tensor::<2, Int>::random_with([1, 100], &next_token, Key::new(0), &device);
/// assert!(tokens.into_data().iter::<i64>().all(|token| token == 0 || token == 4));
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Categorical {
    entries: TensorParameter,
    logits: bool,
    replace: bool,
    temperature: Option<f64>,
    temperatures: Option<TensorParameter>,
    ids: Option<TensorParameter>,
}

impl Categorical {
    /// Chances in proportion to `exp(logits / temperature)`.
    pub fn from_logits<const D: usize>(logits: Tensor<D>) -> Self {
        let entries = TensorParameter::new("logits", logits);
        Self {
            entries,
            logits: true,
            replace: true,
            temperature: None,
            temperatures: None,
            ids: None,
        }
    }

    /// Chances in proportion to `weights`, which need not sum to 1.
    pub fn from_weights<const D: usize>(weights: Tensor<D>) -> Self {
        Self {
            entries: TensorParameter::new("weights", weights.clone()),
            logits: false,
            ..Self::from_logits(weights)
        }
    }

    /// Draws each class at most once a row. One device thread makes a row's draws in turn, so for
    /// many draws [`WeightedPermutation`](super::WeightedPermutation) is far faster.
    #[must_use]
    pub fn without_replacement(self) -> Self {
        Self { replace: false, ..self }
    }

    /// One temperature in `[0, 1e30]` for all rows of logits. At 0 a row gives its first largest logit.
    pub fn with_temperature(self, temperature: f64) -> Result<Self> {
        require("temperature", temperature, (0.0..=1e30).contains(&temperature), "in [0, 1e30]")?;
        Ok(Self { temperature: Some(temperature), temperatures: None, ..self })
    }

    /// A temperature for each row. It broadcasts to the draw's shape without its last axis.
    #[must_use]
    pub fn with_temperatures<const D: usize>(self, temperatures: Tensor<D>) -> Self {
        Self {
            temperature: None,
            temperatures: Some(TensorParameter::new("temperatures", temperatures)),
            ..self
        }
    }

    /// Keys each row by its id instead of its position, so that a request's token does not depend on
    /// its place in the batch. `ids` broadcasts as temperatures do.
    #[must_use]
    pub fn with_row_ids<const D: usize>(self, ids: Tensor<D, Int>) -> Self {
        Self { ids: Some(TensorParameter::integers("ids", ids)), ..self }
    }
}

impl Distribution<Int> for Categorical {}

impl Planner for Categorical {
    fn plan(&self, target: &Target) -> Result<Plan> {
        check_classes(target.dtype)?;
        let (classes, draws) =
            (self.entries.shape().last().copied().unwrap_or(0), target.row_len()?);
        require("classes", classes, (1..=1 << 31).contains(&classes), "from 1 to 2^31")?;
        let most = if self.replace { u32::MAX as usize } else { classes };
        require(
            "shape",
            target.shape.as_slice(),
            draws <= most,
            format_args!("of at most {most} draws a row"),
        )?;
        let heated = self.temperature.is_some() || self.temperatures.is_some();
        require(
            "temperature",
            "given",
            self.logits || !heated,
            "absent for weights; pass their logarithms as logits",
        )?;

        let mut shape = [&target.shape[..target.shape.len() - 1], &[classes]].concat();
        if self.replace && self.temperatures.is_none() {
            // Rows along leading axes that only repeat the entries share their trees.
            let own_axes = self.entries.shape().iter().skip_while(|&&len| len == 1).count().max(1);
            shape.iter_mut().rev().skip(own_axes).for_each(|len| *len = 1);
        }
        let mut inputs = vec![self.entries.broadcast(&shape, self.entries.dtype(), target)?];
        inputs.extend(
            self.temperatures
                .as_ref()
                .map(|each| each.for_each_row(DType::F32, target))
                .transpose()?,
        );
        inputs.extend(
            self.ids.as_ref().map(|ids| ids.for_each_row(ids.dtype(), target)).transpose()?,
        );
        let plan = with_real!(self.entries.dtype(), P => Plan::rows(rows::Categorical::<P> {
            classes,
            trees: shape[..shape.len() - 1].iter().product(),
            draws,
            logits: self.logits,
            replace: self.replace,
            temperature: self.temperature.unwrap_or(1.0) as f32,
            heated: self.temperatures.is_some(),
            identified: self.ids.is_some(),
            precision: PhantomData,
        }));
        Ok(plan.reading(inputs))
    }
}

/// The scalars are two flags and any temperature. A float tensor after the entries holds temperatures,
/// and an int one ids.
impl Encode for Categorical {
    fn wire_form(&self, _target: &Target) -> WireForm {
        let flags = [self.logits, self.replace].map(f64::from);
        WireForm::new(Self::NAMES[0], flags.into_iter().chain(self.temperature))
    }
}

impl Decode for Categorical {
    const NAMES: &[&str] = &["categorical"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        let ([logits, replace], [entries]) = (received.scalars()?, received.tensors()?);
        let from_entries = if logits == 0.0 { Self::from_weights } else { Self::from_logits };
        let mut classes = Self { replace: replace != 0.0, ..from_entries(entries) };
        for per_row in received.tensors[1..].iter().cloned() {
            classes = match per_row.dtype().is_float() {
                true => classes.with_temperatures::<1>(Tensor::from_dispatch(per_row)),
                false => classes.with_row_ids::<1>(Tensor::from_dispatch(per_row)),
            };
        }
        received.scalars[2..].iter().copied().try_fold(classes, Self::with_temperature)
    }
}
