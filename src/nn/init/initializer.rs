//! Distributions for a parameter's first values.

use super::{orthogonal::orthogonal, stored::StoredInitializer};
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
#[repr(u8)]
#[non_exhaustive]
#[allow(missing_docs)] // Each variant's line covers its fields.
pub enum Initializer {
    /// Leaves the parameter as it is. It cannot be drawn.
    Keep = 0,
    /// Every element is `value`.
    Constant { value: f64 } = 1,
    /// Uniform on `[low, high)`.
    Uniform { low: f64, high: f64 } = 2,
    /// Normal with this `mean` and `std`.
    Normal { mean: f64, std: f64 } = 3,
    /// Normal with this `mean` and `std`, cut to the absolute bounds `[low, high]`.
    TruncatedNormal { mean: f64, std: f64, low: f64, high: f64 } = 4,
    /// Variance `2 gain² / (fan_in + fan_out)`.
    XavierUniform { gain: f64 } = 5,
    /// Variance `2 gain² / (fan_in + fan_out)`.
    XavierNormal { gain: f64 } = 6,
    /// Variance `gain² / fan_in`, or `gain² / fan_out` if `fan_out_only`.
    KaimingUniform { gain: f64, fan_out_only: bool } = 7,
    /// Variance `gain² / fan_in`, or `gain² / fan_out` if `fan_out_only`.
    KaimingNormal { gain: f64, fan_out_only: bool } = 8,
    /// Variance `1 / fan_in`.
    LecunUniform = 9,
    /// Variance `1 / fan_in`.
    LecunNormal = 10,
    /// `gain` times a uniformly random matrix with orthonormal rows or columns, whichever are fewer.
    /// Axes after the first count as one. It is orthogonalised on the host, which takes seconds for a large
    /// layer: prefer [`OrthogonalOnDevice`](Self::OrthogonalOnDevice) unless you need these values.
    Orthogonal { gain: f64 } = 11,
    /// The same distribution as [`Orthogonal`](Self::Orthogonal), with other values, made on the device.
    OrthogonalOnDevice { gain: f64 } = 12,
}

/// An initialiser with its fans applied and its parameters checked.
pub(super) enum Resolved {
    Constant(f64),
    Uniform(Uniform),
    Normal(Normal),
    TruncatedNormal(TruncatedNormal),
    Orthogonal(f64),
    OrthogonalOnDevice(Orthogonal),
}

impl Resolved {
    /// Refuses values that the target cannot hold, without drawing any.
    pub(super) fn check(&self, target: &Target) -> Result<()> {
        let plan = match self {
            Self::Constant(reach) | Self::Orthogonal(reach) => {
                Normal::new(*reach, 0.0)?.plan(target)
            }
            Self::Uniform(distribution) => distribution.plan(target),
            Self::Normal(distribution) => distribution.plan(target),
            Self::TruncatedNormal(distribution) => distribution.plan(target),
            Self::OrthogonalOnDevice(distribution) => {
                distribution.plan(&Target { shape: matrix(&target.shape), ..target.clone() })
            }
        };
        plan.map(drop)
    }
}

/// The axes after the first as one. A product that overflows is left for the draw to refuse.
fn matrix(shape: &Shape) -> Shape {
    [shape[0], shape[1..].iter().fold(1, |len: usize, &axis| len.saturating_mul(axis))].into()
}

impl Initializer {
    /// A tensor of these values.
    pub fn draw<const D: usize>(
        &self,
        shape: impl Into<Shape>,
        fans: Fans,
        key: Key,
        options: impl Into<TensorCreationOptions>,
    ) -> Result<Tensor<D>> {
        let (shape, options) = (shape.into(), options.into());
        match self.resolve(shape.len(), fans)? {
            // A normal of no width also checks that the dtype holds the value.
            Resolved::Constant(value) => {
                Tensor::try_random_with(shape, &Normal::new(value, 0.0)?, key, options)
            }
            Resolved::Uniform(distribution) => {
                Tensor::try_random_with(shape, &distribution, key, options)
            }
            Resolved::Normal(distribution) => {
                Tensor::try_random_with(shape, &distribution, key, options)
            }
            Resolved::TruncatedNormal(distribution) => {
                Tensor::try_random_with(shape, &distribution, key, options)
            }
            Resolved::Orthogonal(gain) => orthogonal(shape, gain, key, options),
            Resolved::OrthogonalOnDevice(distribution) => {
                require("shape", shape.as_slice(), shape.len() == D, format_args!("of rank {D}"))?;
                let drawn =
                    Tensor::<2>::try_random_with(matrix(&shape), &distribution, key, options)?;
                Ok(drawn.reshape(shape))
            }
        }
    }

    pub(super) fn resolve(&self, rank: usize, Fans { fan_in, fan_out }: Fans) -> Result<Resolved> {
        let std =
            |gain: f64, fan: f64| positive("gain", gain).map(|gain| gain / fan.max(1.0).sqrt());
        let uniform =
            |std: f64| Uniform::new(-3f64.sqrt() * std, 3f64.sqrt() * std).map(Resolved::Uniform);
        let normal = |std: f64| Normal::new(0.0, std).map(Resolved::Normal);
        let kaiming_fan = |fan_out_only: bool| (if fan_out_only { fan_out } else { fan_in }) as f64;
        let xavier_fan = (fan_in + fan_out) as f64 / 2.0;
        match *self {
            Self::Keep => Err(crate::Error::invalid("initializer", self, "one that draws values")),
            Self::Constant { value } => finite("value", value).map(Resolved::Constant),
            Self::Uniform { low, high } => Uniform::new(low, high).map(Resolved::Uniform),
            Self::Normal { mean, std } => Normal::new(mean, std).map(Resolved::Normal),
            Self::TruncatedNormal { mean, std, low, high } => {
                TruncatedNormal::new(mean, std, low, high).map(Resolved::TruncatedNormal)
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
            Self::Orthogonal { .. } | Self::OrthogonalOnDevice { .. } if rank < 2 => {
                Err(crate::Error::invalid("rank", rank, "at least 2 for an orthogonal parameter"))
            }
            Self::Orthogonal { gain } => positive("gain", gain).map(Resolved::Orthogonal),
            Self::OrthogonalOnDevice { gain } => {
                Orthogonal::new(gain).map(Resolved::OrthogonalOnDevice)
            }
        }
    }
}
