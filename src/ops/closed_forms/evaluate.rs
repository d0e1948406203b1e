//! A function of numbers and tensors as one kernel, and its backward pass as another.

use crate::{
    Error, Result,
    backends::{self, adopt},
    distributions::{
        Argument, Form,
        parameter::{TensorParameter, wider, widest},
    },
    draw::{Job, Plan, Target},
    ops::gradients::{check_parameters, connect_elements},
};
use burn::{
    backend::{Dispatch, DispatchTensor, ops::FloatTensorOps},
    tensor::{DType, Device, Int, Slice, Tensor, kind::Kind},
};
use burn_rng_kernels::__private::{
    Cache,
    families::{Function, Program},
};
use std::sync::LazyLock;

/// Where a closed form is worked out, and the dtype that it ends in.
pub struct Site {
    pub(crate) device: Device,
    pub(crate) dtype: DType,
}

/// As [`Program::new`]. Writing one down takes far longer than a launch.
pub(super) fn program(
    function: Function,
    arguments: usize,
    slopes: &[usize],
    dtype: DType,
) -> Option<Program> {
    type Name = (usize, usize, Vec<usize>, bool);
    static PROGRAMS: LazyLock<Cache<Name, Option<Program>>> = LazyLock::new(|| Cache::new(1024));
    let double = dtype == DType::F64;
    let name = (function as usize, arguments, slopes.to_vec(), double);
    PROGRAMS.get(name, || Program::new(function, arguments, slopes, double))
}

impl Site {
    pub(super) fn new(
        device: Device,
        wanted: Option<DType>,
        given: impl Iterator<Item = DType>,
    ) -> Result<Self> {
        let target =
            Target::of_kind(Kind::Float, [1].into(), wanted.or(given.reduce(wider)), device)?;
        Ok(Self { device: target.device, dtype: target.dtype })
    }

    /// For the steps of a form that has several.
    pub(crate) fn widened(&self) -> Result<Self> {
        let dtype = wider(self.dtype, DType::F32);
        Self::new(self.device.clone(), Some(dtype), std::iter::empty())
    }

    pub(crate) fn target(&self, shape: &[usize]) -> Result<Target> {
        Target::new(shape.into(), self.dtype, self.device.clone())
    }

    /// The shape of this rank that the tensors would broadcast to. Whether each does is checked when it is read.
    pub(crate) fn joint<'a>(
        rank: usize,
        tensors: impl IntoIterator<Item = &'a TensorParameter>,
    ) -> Vec<usize> {
        let mut joint = vec![1; rank];
        for shape in tensors.into_iter().map(TensorParameter::shape) {
            let axes = joint.iter_mut().rev().zip(shape.iter().rev());
            axes.filter(|(joint, _)| **joint == 1).for_each(|(joint, &len)| *joint = len);
        }
        joint
    }

    /// The tensor with its graph, in the site's dtype and in this shape.
    pub(crate) fn spread<const D: usize>(
        &self,
        tensor: &TensorParameter,
        shape: &[usize],
    ) -> Result<Tensor<D>> {
        let target = self.target(shape)?;
        let plain = tensor.broadcast(shape, self.dtype, &target)?;
        if !tensor.is_tracked() {
            return Ok(adopt(Tensor::from_dispatch(plain), &self.device));
        }
        check_parameters(&[tensor.given()], &target)?;
        let cast = Dispatch::float_cast(tensor.given(), self.dtype.into());
        Ok(Tensor::from_dispatch(Dispatch::float_expand(cast, shape.into())))
    }

    /// The tensor with its graph, in the site's dtype and with leading axes of 1.
    pub(crate) fn ranked<const D: usize>(&self, tensor: &TensorParameter) -> Result<Tensor<D>> {
        self.spread(tensor, &Self::joint(D, [tensor]))
    }

    /// `function` of each element of the arguments, which it must have a form for.
    pub(crate) fn evaluate<const D: usize>(
        &self,
        function: Function,
        arguments: &[Argument],
    ) -> Result<Tensor<D>> {
        self.evaluate_in_rank(D, function, arguments).map(Tensor::from_dispatch)
    }

    /// The sum of `function` over the numbers below `terms`, which it takes as a further argument.
    pub(super) fn sum_of_terms<const D: usize>(
        &self,
        function: Function,
        arguments: &[Argument],
        terms: usize,
    ) -> Result<Tensor<D>> {
        let shape = Self::joint(D, arguments.iter().filter_map(Argument::tensor));
        // A tensor of a higher rank must not meet the terms' axis.
        let target = self.target(&shape)?;
        arguments
            .iter()
            .filter_map(Argument::tensor)
            .try_for_each(|tensor| tensor.broadcast(&shape, tensor.dtype(), &target).map(drop))?;
        let numbers =
            Tensor::<1, Int>::arange(0..terms as i64, &self.device.clone().without_autodiff());
        let column = [&[terms], &[1; D][..]].concat();
        let numbers = Dispatch::float_reshape(
            numbers.float().cast(DType::F32).into_dispatch(),
            column.into(),
        );
        let arguments = [arguments, &[Tensor::<1>::from_dispatch(numbers).into()]].concat();
        let sum = Dispatch::float_sum_dim(self.evaluate_in_rank(D + 1, function, &arguments)?, 0);
        Ok(Tensor::from_dispatch(Dispatch::float_reshape(sum, shape.into())))
    }

    fn evaluate_in_rank(
        &self,
        rank: usize,
        function: Function,
        arguments: &[Argument],
    ) -> Result<DispatchTensor> {
        let tensors = || arguments.iter().filter_map(Argument::tensor);
        let dtype = widest(tensors()).map_or(self.dtype, |given| wider(given, self.dtype));
        let shape = Self::joint(rank, tensors());
        let target = Target::new(shape.as_slice().into(), dtype, self.device.clone())?;
        let program = |slopes: &[usize]| {
            program(function, arguments.len(), slopes, dtype)
                .ok_or(Error::NoClosedForm { form: "slope" })
        };
        let form = Form {
            program: program(&[])?,
            numbers: arguments.iter().map(Argument::number).collect(),
            tensors: tensors()
                .map(|tensor| tensor.broadcast(&shape, dtype, &target))
                .collect::<Result<_>>()?,
        };
        let tracked = arguments.iter().enumerate().filter_map(|(at, argument)| {
            argument
                .tensor()
                .filter(|tensor| tensor.is_tracked())
                .map(|tensor| (at, tensor.given()))
        });
        let (slopes, parameters): (Vec<_>, Vec<_>) = tracked.unzip();
        if slopes.is_empty() {
            return Ok(adopt(Tensor::<1>::from_dispatch(run(&form, &target)), &self.device)
                .into_dispatch());
        }

        check_parameters(&parameters, &target)?;
        let target = Target { device: target.device.without_autodiff(), ..target };
        let (mut stacked, rows) = (shape.clone(), shape[0]);
        stacked[0] = rows.saturating_mul(slopes.len());
        let stacked = Target::new(stacked.into(), dtype, target.device.clone())?;
        let numbers = [&form.numbers[..], &[None]].concat();
        let backward = Form { program: program(&slopes)?, numbers, tensors: form.tensors.clone() };
        Ok(connect_elements(run(&form, &target), &parameters, &target, move |factor, _| {
            let tensors = [&backward.tensors[..], &[factor]].concat();
            let all = run(&Form { tensors, ..backward.clone() }, &stacked);
            let part = |at: usize| {
                Dispatch::float_slice(all.clone(), &[Slice::from(at * rows..(at + 1) * rows)])
            };
            if slopes.len() == 1 { vec![all] } else { (0..slopes.len()).map(part).collect() }
        }))
    }
}

fn run(form: &Form, target: &Target) -> DispatchTensor {
    let plan = Plan::of(form, target).expect("a form suits every target");
    backends::run(Job::keyless(&plan, target.clone()), plan.inputs, None)
}
