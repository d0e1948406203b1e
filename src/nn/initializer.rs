//! Laws for a parameter's first values.

use super::orthogonal::orthogonal;
use crate::{
    Distribution, Key, RandomTensor, Result,
    distributions::{Normal, TruncatedNormal, Uniform},
    error::{finite, positive, require},
    request::Target,
};
use burn::tensor::{Shape, Tensor, TensorCreationOptions};

/// A layer's inputs to one output, and outputs from one input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fans {
    /// Inputs to one output.
    pub fan_in: usize,
    /// Outputs from one input.
    pub fan_out: usize,
}

/// A law for a parameter. Those that scale by fans are centred on 0, and the uniform and normal forms
/// of each have the same variance.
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
#[derive(Clone, Copy, Debug, PartialEq)]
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
    /// Axes after the first count as one. It is orthogonalised on the host.
    Orthogonal { gain: f64 },
}

/// An initialiser with its fans applied and its parameters checked.
pub(super) enum Law {
    Constant(f64),
    Uniform(Uniform),
    Normal(Normal),
    TruncatedNormal(TruncatedNormal),
    Orthogonal(f64),
}

impl Law {
    /// Refuses a law whose values the target cannot hold, without drawing any.
    pub(super) fn check(&self, target: &Target) -> Result<()> {
        let plan = match self {
            Self::Constant(reach) | Self::Orthogonal(reach) => {
                Normal::new(*reach, 0.0)?.plan(target)
            }
            Self::Uniform(law) => law.plan(target),
            Self::Normal(law) => law.plan(target),
            Self::TruncatedNormal(law) => law.plan(target),
        };
        plan.map(drop)
    }
}

impl Initializer {
    /// A tensor of this law.
    pub fn draw<const D: usize>(
        &self,
        shape: impl Into<Shape>,
        fans: Fans,
        key: Key,
        options: impl Into<TensorCreationOptions>,
    ) -> Result<Tensor<D>> {
        let (shape, options) = (shape.into(), options.into());
        match self.law(shape.len(), fans)? {
            // A normal of no width also checks that the dtype holds the value.
            Law::Constant(value) => {
                Tensor::try_random_with(shape, &Normal::new(value, 0.0)?, key, options)
            }
            Law::Uniform(law) => Tensor::try_random_with(shape, &law, key, options),
            Law::Normal(law) => Tensor::try_random_with(shape, &law, key, options),
            Law::TruncatedNormal(law) => Tensor::try_random_with(shape, &law, key, options),
            Law::Orthogonal(gain) => orthogonal(shape, gain, key, options),
        }
    }

    pub(super) fn law(&self, rank: usize, Fans { fan_in, fan_out }: Fans) -> Result<Law> {
        let std =
            |gain: f64, fan: f64| positive("gain", gain).map(|gain| gain / fan.max(1.0).sqrt());
        let uniform =
            |std: f64| Uniform::new(-3f64.sqrt() * std, 3f64.sqrt() * std).map(Law::Uniform);
        let normal = |std: f64| Normal::new(0.0, std).map(Law::Normal);
        let kaiming_fan = |fan_out_only: bool| (if fan_out_only { fan_out } else { fan_in }) as f64;
        let xavier_fan = (fan_in + fan_out) as f64 / 2.0;
        match *self {
            Self::Keep => Err(crate::Error::invalid("initializer", self, "one that draws values")),
            Self::Constant { value } => finite("value", value).map(Law::Constant),
            Self::Uniform { low, high } => Uniform::new(low, high).map(Law::Uniform),
            Self::Normal { mean, std } => Normal::new(mean, std).map(Law::Normal),
            Self::TruncatedNormal { mean, std, low, high } => {
                TruncatedNormal::new(mean, std, low, high).map(Law::TruncatedNormal)
            }
            Self::XavierUniform { gain } => uniform(std(gain, xavier_fan)?),
            Self::XavierNormal { gain } => normal(std(gain, xavier_fan)?),
            Self::KaimingUniform { gain, fan_out_only } => {
                uniform(std(gain, kaiming_fan(fan_out_only))?)
            }
            Self::KaimingNormal { gain, fan_out_only } => {
                normal(std(gain, kaiming_fan(fan_out_only))?)
            }
            Self::LecunUniform => uniform(std(1.0, fan_in as f64)?),
            Self::LecunNormal => normal(std(1.0, fan_in as f64)?),
            Self::Orthogonal { gain } => {
                require("rank", rank, rank >= 2, "at least 2 for an orthogonal parameter")?;
                positive("gain", gain).map(Law::Orthogonal)
            }
        }
    }
}
