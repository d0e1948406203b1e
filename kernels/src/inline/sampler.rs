//! One type for every sampler that has a closed form.

use super::{formula, numbers::Numbers};
use crate::{
    elementwise::sample_one,
    formula::sampler::Coded,
    launch::{Routine, stored},
    samplers::*,
};
use cubecl::prelude::*;
use std::any::Any;

macro_rules! inline_samplers {
    ($($name:ident: $sampler:ty,)*) => {
        /// In a kernel, the variant is chosen when the kernel compiles.
        #[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
        pub enum InlineSampler {
            $($name($sampler),)*
            Formula32(Coded<f32>),
            Formula64(Coded<f64>),
        }

        impl InlineSampler {
            pub(super) const NAMES: &[&str] = &[$(concat!("burn_rng::", stringify!($name))),*];

            pub(super) fn of(routine: &dyn Routine) -> Option<Self> {
                let routine: &dyn Any = routine;
                Coded::inlined(routine).map(Self::Formula32)
                    .or_else(|| Coded::inlined(routine).map(Self::Formula64))
                    $(.or_else(|| routine.downcast_ref().copied().map(Self::$name)))*
            }

            pub(super) fn named(name: &str, parameters: &[f64]) -> Self {
                match name {
                    $(concat!("burn_rng::", stringify!($name)) => Self::$name(Numbers::take(&mut parameters.iter())),)*
                    _ => Coded::named(name, parameters).map(Self::Formula32)
                        .or_else(|| Coded::named(name, parameters).map(Self::Formula64))
                        .expect("`name` gave it"),
                }
            }

            pub(super) fn name(&self) -> &'static str {
                match self {
                    $(Self::$name(_) => concat!("burn_rng::", stringify!($name)),)*
                    Self::Formula32(formula) => formula.name(),
                    Self::Formula64(formula) => formula.name(),
                }
            }

            pub(super) fn parameters(&self) -> Vec<f64> {
                let mut parameters = Vec::new();
                match self {
                    $(Self::$name(sampler) => sampler.put(&mut parameters),)*
                    Self::Formula32(formula) => formula.put(&mut parameters),
                    Self::Formula64(formula) => formula.put(&mut parameters),
                }
                parameters
            }

            pub(super) fn block_values(&self) -> usize {
                match self {
                    $(Self::$name(_) => block_values::<$sampler>(),)*
                    Self::Formula32(formula) => formula.block_values(),
                    Self::Formula64(formula) => formula.block_values(),
                }
            }

            pub(super) fn arg(&self) -> InlineSamplerArgs {
                match self {
                    $(Self::$name(sampler) => InlineSamplerArgs::$name(sampler.arg()),)*
                    Self::Formula32(formula) => InlineSamplerArgs::Formula32(formula.arg()),
                    Self::Formula64(formula) => InlineSamplerArgs::Formula64(formula.arg()),
                }
            }
        }

        #[cube]
        impl InlineSampler {
            pub(super) fn vector<O: Numeric, N: Size>(
                &self,
                words: &[u32],
                first: Vector<O, N>,
                second: Vector<O, N>,
                #[comptime] place: (usize, usize),
            ) -> Vector<O, N> {
                match self {
                    $(InlineSampler::$name(sampler) => {
                        sample::<$sampler, O, N>(sampler, words, first, second, place)
                    })*
                    InlineSampler::Formula32(coded) => formula::sample::<f32, O, N>(coded, words, place),
                    InlineSampler::Formula64(coded) => formula::sample::<f64, O, N>(coded, words, place),
                }
            }
        }
    };
}

inline_samplers! {
    AddNormal32: AddNormal::<f32>,
    AddNormal64: AddNormal::<f64>,
    Bernoulli: Bernoulli,
    Cauchy32: Cauchy::<f32>,
    Cauchy64: Cauchy::<f64>,
    Dropout32: Dropout::<f32>,
    Dropout64: Dropout::<f64>,
    Exponential32: Exponential::<f32>,
    Exponential64: Exponential::<f64>,
    Gumbel32: Gumbel::<f32>,
    Gumbel64: Gumbel::<f64>,
    Laplace32: Laplace::<f32>,
    Laplace64: Laplace::<f64>,
    LogNormal32: LogNormal::<f32>,
    LogNormal64: LogNormal::<f64>,
    Masked32: Masked::<f32>,
    Masked64: Masked::<f64>,
    Normal32: Normal::<f32>,
    Normal64: Normal::<f64>,
    StudentT32: StudentT::<f32>,
    StudentT64: StudentT::<f64>,
    Uniform16: Uniform16,
    Uniform32: Uniform32,
    Uniform64: Uniform64,
}

#[cube]
fn sample<S: Sampler, O: Numeric, N: Size>(
    sampler: &S,
    words: &[u32],
    first: Vector<O, N>,
    second: Vector<O, N>,
    #[comptime] place: (usize, usize),
) -> Vector<O, N> {
    let first = Vector::<S::Value, N>::cast_from(first);
    let second = Vector::<S::Value, N>::cast_from(second);
    let mut values = Vector::<S::Value, N>::empty();
    #[unroll]
    for lane in 0..N::value().comptime() {
        let mut inputs = Inputs::<S::Value>::none();
        inputs.first = first.extract(lane);
        inputs.second = second.extract(lane);
        values.insert(lane, sample_one::<S>(sampler, words, inputs, place.1 + lane, place.0));
    }
    stored::<S::Value, O, N>(values)
}
