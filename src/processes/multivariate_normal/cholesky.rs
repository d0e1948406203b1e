//! A multivariate normal whose mean and Cholesky factor are tensors.

use super::MAX_SIDE;
use crate::{
    Error, Result,
    backends::{self, adopt},
    device::is_tracked,
    distributions::{
        parameter::{TensorParameter, wider},
        with_real,
    },
    draw::{
        Gradient, Job, Plan, Planner, Rule, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::require,
    ops::{
        closed_forms::Site,
        gradients::{nudge, rows},
    },
    processes::learned::PlanOf,
};
use burn::{
    backend::{Dispatch, DispatchTensor, ops::FloatTensorOps},
    tensor::{DType, Tensor},
};
use burn_rng_kernels::__private::gaussian::Triangle;
use std::marker::PhantomData;

#[derive(Clone, Debug)]
pub(super) struct Cholesky {
    pub mean: TensorParameter,
    pub factor: TensorParameter,
}

impl Cholesky {
    pub(super) fn new(mean: TensorParameter, factor: TensorParameter) -> Result<Self> {
        let (shape, len) = (factor.shape(), mean.shape().last().copied().unwrap_or(0));
        require(
            "mean",
            mean.shape(),
            (1..=MAX_SIDE).contains(&len),
            format_args!("of rows of 1 to {MAX_SIDE} entries"),
        )?;
        require(
            "factor",
            shape.as_slice(),
            shape.ends_with(&[len, len]),
            format_args!("of a shape that ends in [{len}, {len}], like the mean"),
        )?;
        Ok(Self { mean, factor })
    }

    pub(super) fn len(&self) -> usize {
        self.factor.shape()[self.factor.shape().len() - 1]
    }

    /// The factors' shape for rows of this `shape`. Leading axes that only repeat them are left out.
    fn distinct(&self, shape: &[usize]) -> Vec<usize> {
        let (own, len) = (self.factor.shape(), self.len());
        let axes = own[..own.len() - 2].iter().skip_while(|&&len| len == 1).count();
        let mut distinct = [shape, &[len]].concat();
        distinct.iter_mut().rev().skip(axes + 2).for_each(|len| *len = 1);
        distinct
    }

    /// The factors that rows of this `shape` take in turn, with their graph, and with zeros above the diagonal.
    pub(super) fn triangles(&self, shape: &[usize], site: &Site) -> Result<Tensor<3>> {
        let (distinct, len) = (self.distinct(shape), self.len());
        let spread = site.spread::<3>(&self.factor, &distinct)?.into_dispatch();
        let count = distinct.iter().rev().skip(2).product();
        Ok(Tensor::<3>::from_dispatch(Dispatch::float_reshape(spread, [count, len, len].into()))
            .tril(0))
    }

    pub(super) fn plan(&self, inverse: bool, target: &Target) -> Result<Plan> {
        let (len, dtype) = (self.len(), wider(target.dtype, DType::F32));
        let own = format_args!("as long as the mean, {len}, on the last axis");
        require("shape", target.shape.as_slice(), target.row_len()? == len, own)?;
        let distinct = self.distinct(&target.shape);
        let inputs = vec![
            self.factor.broadcast(&distinct, dtype, target)?,
            self.mean.broadcast(&target.shape, dtype, target)?,
        ];
        let triangles = distinct.iter().rev().skip(2).product();
        let plan = with_real!(dtype, F => Plan::rows(Triangle::<F> { len, triangles, inverse, precision: PhantomData }));
        Ok(plan.reading(inputs))
    }

    pub(super) fn gradient(
        &self,
        target: &Target,
        plan_of: PlanOf<'_, Self>,
    ) -> Result<Option<Gradient>> {
        let tracked = [&self.mean, &self.factor].into_iter().filter(|tensor| tensor.is_tracked());
        let parameters: Vec<DispatchTensor> = tracked.map(TensorParameter::given).collect();
        let Some(first) = parameters.first() else { return Ok(None) };
        let (wide, len) = (target.widened()?, self.len());
        let site =
            Site { device: Tensor::<1>::from_dispatch(first.clone()).device(), dtype: wide.dtype };
        let means = rows(site.spread::<2>(&self.mean, &wide.shape)?.into_dispatch());
        let triangles = self.triangles(&wide.shape, &site)?;
        let standard = Self {
            mean: TensorParameter::constant(
                "mean",
                Tensor::<1>::zeros([len], (&wide.device, wide.dtype)),
            ),
            factor: TensorParameter::constant("factor", identity(len, &wide)),
        };
        let change = move |normals| {
            let of_factor = is_tracked(&triangles)
                .then(|| times(nudge(triangles.clone()), adopt(normals, &site.device)));
            of_factor.into_iter().fold(nudge(means.clone()), |sum, term| sum + term)
        };
        Ok(Some(Gradient {
            rule: Rule::Change(plan_of(standard, &wide)?, Box::new(change)),
            parameters,
        }))
    }
}

fn identity(len: usize, like: &Target) -> Tensor<2> {
    Tensor::<2>::ones([len, len], (&like.device.clone().without_autodiff(), like.dtype))
        .tril(0)
        .triu(0)
}

/// Each of the `vectors` times the one of the `matrices` whose turn it is. It is Burn's product, and only for gradients.
pub(in crate::processes) fn times(matrices: Tensor<3>, vectors: Tensor<2>) -> Tensor<2> {
    let ([count, len, _], [all, size]) = (matrices.dims(), vectors.dims());
    let vectors = vectors.reshape([all / count, count, size]);
    // A tracked matrix is never transposed here. On CUDA, Burn 0.22.1 can fuse a sum of transposed gradients wrongly.
    let products = match is_tracked(&matrices) {
        true => matrices.matmul(vectors.permute([1, 2, 0])).permute([2, 0, 1]),
        false => vectors.swap_dims(0, 1).matmul(matrices.transpose()).swap_dims(0, 1),
    };
    products.reshape([all, len])
}

/// Each of the `vectors` times the inverse of the one of the `triangles` whose turn it is, with gradients to both.
pub(super) fn whitened(triangles: Tensor<3>, vectors: Tensor<2>, site: &Site) -> Result<Tensor<2>> {
    let [count, len, _] = triangles.dims();
    let solved = |vectors: Tensor<3>| -> Result<Tensor<3>> {
        let target = site.target(&vectors.dims())?;
        let [mean, factor] =
            [vectors, triangles.clone()].map(|tensor| TensorParameter::constant("values", tensor));
        let plan = Plan::of(&Inverse(Cholesky { mean, factor }), &target)?;
        Ok(Tensor::from_dispatch(backends::run(Job::keyless(&plan, target), plan.inputs, None)))
    };
    let shape = vectors.dims();
    let white = solved(vectors.clone().reshape([shape[0] / count, count, len]))?.reshape(shape);
    let tracked = [vectors.clone().unsqueeze(), triangles.clone()].into_iter().find(is_tracked);
    let Some(device) = tracked.map(|tensor| tensor.device()) else {
        return Ok(adopt(white, &site.device));
    };

    let units =
        identity(len, &site.target(&[len])?).reshape([len, 1, len]).expand([len, count, len]);
    let finite = |x: Tensor<3>| adopt(x.clone().mask_fill(x.is_finite().bool_not(), 0.0), &device);
    let inverses = finite(solved(units)?.permute([1, 2, 0]));
    let mut change = nudge(vectors);
    if is_tracked(&triangles) {
        change = change - times(nudge(triangles), finite(white.clone().unsqueeze()).squeeze_dim(0));
    }
    Ok(adopt(white, &device) - times(inverses, change))
}

/// The factor's inverse, times what stands in the mean's place.
pub(in crate::processes) struct Inverse(Cholesky);

impl Planner for Inverse {
    fn plan(&self, target: &Target) -> Result<Plan> {
        if !matches!(target.dtype, DType::F32 | DType::F64) {
            return Err(Error::unsupported(target.dtype, "a factor's inverse"));
        }
        self.0.plan(true, target)
    }
}

impl Encode for Inverse {
    fn wire_form(&self, _target: &Target) -> WireForm {
        WireForm::new(Self::NAMES[0], [])
    }
}

impl Decode for Inverse {
    const NAMES: &[&str] = &["inverse_of_triangle"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        Cholesky::decode(received).map(Self)
    }
}

impl Cholesky {
    pub(super) fn decode(received: &Received<'_>) -> Result<Self> {
        let [factor, mean] = received.tensors()?;
        Self::new(
            TensorParameter::constant("mean", mean),
            TensorParameter::constant("factor", factor),
        )
    }
}
