//! Distributions for a parameter's first values.

use super::stored::StoredInitializer;
use crate::{
    Key, RandomTensor, Result,
    distributions::{Normal, Orthogonal, TruncatedNormal, Uniform},
    draw::{Planner, Target},
    error::{finite, positive, require},
};
use burn::tensor::{Shape, Tensor, TensorCreationOptions};
use serde::{Deserialize, Serialize};

/// A layer's inputs to one output, and outputs from one input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fans {
    /// Inputs to one output.
    pub fan_in: usize,
    /// Outputs from one input.
    pub fan_out: usize,
}

/// A distribution for a parameter. Those that scale by fans are centred on 0, and the uniform and normal forms
/// of each have the same variance. It saves and loads as a field of a Burn `Config`.
///
/// ```
/// use burn::tensor::Device;
/// use burn_rng::{Key, nn::{Fans, Initializer}};
///
/// let fans = Fans { fan_in: 64, fan_out: 16 };
/// let weight = Initializer::XavierUniform { gain: 1.0 }.draw::<2>([64, 16], fans, Key::new(0), &Device::flex())?;
/// assert!(weight.abs().max().into_scalar::<f64>() < (6.0_f64 / 80.0).sqrt());
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "StoredInitializer", try_from = "StoredInitializer")]
#[non_exhaustive]
#[allow(missing_docs)] // Each variant's line covers its fields.
pub enum Initializer {
    /// Leaves the parameter as it is. It cannot be drawn.
    Keep,
    /// Every element is `value`.
    Constant { value: f64 },
    /// Uniform on `[low, high)`.
    Uniform { low: f64, high: f64 },
    /// Normal with this `mean` and `std`.
    Normal { mean: f64, std: f64 },
    /// Normal with this `mean` and `std`, cut to the absolute bounds `[low, high]`.
    TruncatedNormal { mean: f64, std: f64, low: f64, high: f64 },
    /// Variance `2 gain² / (fan_in + fan_out)`.
    XavierUniform { gain: f64 },
    /// Variance `2 gain² / (fan_in + fan_out)`.
    XavierNormal { gain: f64 },
    /// Variance `gain² / fan_in`, or `gain² / fan_out` if `fan_out_only`.
    KaimingUniform { gain: f64, fan_out_only: bool },
    /// Variance `gain² / fan_in`, or `gain² / fan_out` if `fan_out_only`.
    KaimingNormal { gain: f64, fan_out_only: bool },
    /// Variance `1 / fan_in`.
    LecunUniform,
    /// Variance `1 / fan_in`.
    LecunNormal,
    /// `gain` times a uniformly random matrix with orthonormal rows or columns, whichever are fewer.
    /// Axes after the first count as one, and neither side may be longer than 2^22.
    Orthogonal { gain: f64 },
}

/// An initialiser with its fans applied and its parameters checked.
enum Resolved {
    Uniform(Uniform),
    Normal(Normal),
    TruncatedNormal(TruncatedNormal),
    Orthogonal(Orthogonal),
}

/// The axes after the first as one. A product that overflows is left for the draw to refuse.
fn matrix(shape: &Shape) -> Shape {
    [shape[0], shape[1..].iter().fold(1, |len: usize, &axis| len.saturating_mul(axis))].into()
}

impl Initializer {
    /// A tensor of these values.
    ///
    /// # Errors
    ///
    /// [`Keep`](Self::Keep), a field that its distribution refuses or whose values the dtype cannot hold, a shape
    /// that is not of rank `D` or is too large, and an orthogonal tensor of a rank below 2.
    pub fn draw<const D: usize>(
        &self,
        shape: impl Into<Shape>,
        fans: Fans,
        key: Key,
        options: impl Into<TensorCreationOptions>,
    ) -> Result<Tensor<D>> {
        let shape = shape.into();
        require("shape", shape.as_slice(), shape.len() == D, format_args!("of rank {D}"))?;
        match self.resolve(D, fans)? {
            Resolved::Uniform(values) => Tensor::try_random_with(shape, &values, key, options),
            Resolved::Normal(values) => Tensor::try_random_with(shape, &values, key, options),
            Resolved::TruncatedNormal(values) => {
                Tensor::try_random_with(shape, &values, key, options)
            }
            Resolved::Orthogonal(values) => {
                Ok(Tensor::<2>::try_random_with(matrix(&shape), &values, key, options)?
                    .reshape(shape))
            }
        }
    }

    /// Refuses what [`draw`](Self::draw) would, without drawing.
    pub(super) fn check(&self, target: Target, fans: Fans) -> Result<()> {
        let plan = match self.resolve(target.shape.len(), fans)? {
            Resolved::Uniform(values) => values.plan(&target),
            Resolved::Normal(values) => values.plan(&target),
            Resolved::TruncatedNormal(values) => values.plan(&target),
            Resolved::Orthogonal(values) => {
                values.plan(&Target { shape: matrix(&target.shape), ..target })
            }
        };
        plan.map(drop)
    }

    fn resolve(&self, rank: usize, Fans { fan_in, fan_out }: Fans) -> Result<Resolved> {
        let std = |gain, fan: f64| positive("gain", gain).map(|gain| gain / fan.max(1.0).sqrt());
        let uniform =
            |std: f64| Uniform::new(-3f64.sqrt() * std, 3f64.sqrt() * std).map(Resolved::Uniform);
        let normal = |mean: f64, std: f64| Normal::new(mean, std).map(Resolved::Normal);
        let fan = |fan_out_only: bool| (if fan_out_only { fan_out } else { fan_in }) as f64;
        let mean_fan = (fan_in + fan_out) as f64 / 2.0;
        match *self {
            Self::Keep => Err(crate::Error::invalid("initializer", self, "one that draws values")),
            // A normal of no width also checks that the dtype holds the value.
            Self::Constant { value } => normal(finite("value", value)?, 0.0),
            Self::Uniform { low, high } => Uniform::new(low, high).map(Resolved::Uniform),
            Self::Normal { mean, std } => normal(mean, std),
            Self::TruncatedNormal { mean, std, low, high } => {
                TruncatedNormal::new(mean, std, low, high).map(Resolved::TruncatedNormal)
            }
            Self::XavierUniform { gain } => uniform(std(gain, mean_fan)?),
            Self::XavierNormal { gain } => normal(0.0, std(gain, mean_fan)?),
            Self::KaimingUniform { gain, fan_out_only } => uniform(std(gain, fan(fan_out_only))?),
            Self::KaimingNormal { gain, fan_out_only } => {
                normal(0.0, std(gain, fan(fan_out_only))?)
            }
            Self::LecunUniform => uniform(std(1.0, fan_in as f64)?),
            Self::LecunNormal => normal(0.0, std(1.0, fan_in as f64)?),
            Self::Orthogonal { gain } => {
                require("rank", rank, rank >= 2, "at least 2 for an orthogonal parameter")?;
                Orthogonal::new(gain).map(Resolved::Orthogonal)
            }
        }
    }
}
