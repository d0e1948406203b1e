//! The log-probabilities of integers that are all as likely. They are compared as integers, and never rounded.

use super::{Asked, Forms, Site};
use crate::{
    Result,
    distributions::{
        Argument, Bits, Permutation, UniformInt,
        discrete::{Bounds, bound},
        dtype::int_range,
        parameter::TensorParameter,
    },
    draw::Target,
    error::require,
};
use burn::tensor::{Bool, DType, IndexingUpdateOp, Int, Tensor};
use burn_rng_kernels::__private::families::coupled;

/// The values in `shape`, with the target that they are like.
fn integers<const D: usize>(
    values: &TensorParameter,
    shape: &[usize],
    site: &Site,
) -> Result<(Tensor<D, Int>, Target)> {
    let dtype = require("values", values.dtype(), !values.dtype().is_float(), "integers")?;
    let target = Target::new(shape.into(), dtype, site.device.clone().without_autodiff())?;
    Ok((Tensor::from_dispatch(values.broadcast(shape, dtype, &target)?), target))
}

fn of_span<const D: usize>(
    inside: Tensor<D, Bool>,
    span: Argument,
    site: &Site,
) -> Result<Option<Tensor<D>>> {
    site.evaluate(coupled::integer_log_prob, &[inside.int().into(), span]).map(Some)
}

impl Forms for UniformInt {
    fn form<const D: usize>(
        &self,
        asked: Asked<'_, Self>,
        site: &Site,
    ) -> Result<Option<Tensor<D>>> {
        let Asked::LogProb(values) = asked else { return Ok(None) };
        let bounds = if let Bounds::Mixed(bounds) = &self.0 { &bounds[..] } else { &[] };
        let shape = Site::joint(D, bounds.iter().filter_map(Argument::tensor).chain([&values]));
        let (x, target) = integers::<D>(&values, &shape, site)?;
        if let Bounds::Numbers(low, high) = self.0 {
            let (least, greatest) = int_range(target.dtype).into_inner();
            let (first, last) = (low.max(least), (high - 1).min(greatest));
            let [first, last] = if first <= last { [first as i64, last as i64] } else { [1, 0] };
            let inside = x.clone().greater_equal_elem(first).bool_and(x.lower_equal_elem(last));
            return of_span(inside, (high.abs_diff(low) as f64).into(), site);
        }
        let [low, high] = [bound("low", &bounds[0], &target)?, bound("high", &bounds[1], &target)?]
            .map(Tensor::<D, Int>::from_dispatch);
        let inside = x.clone().greater_equal(low.clone()).bool_and(x.lower(high.clone()));
        // The difference may wrap.
        let span = (high.clone() - low.clone()).float().cast(site.widened()?.dtype);
        let span = span.clone().mask_where(
            span.clone().lower_elem(0.0),
            span + 2f64.powi(8 * target.dtype.size() as i32),
        );
        of_span(inside, span.mask_fill(high.lower_equal(low), 0.0).into(), site)
    }
}

impl Forms for Bits {
    fn form<const D: usize>(
        &self,
        asked: Asked<'_, Self>,
        site: &Site,
    ) -> Result<Option<Tensor<D>>> {
        let Asked::LogProb(values) = asked else { return Ok(None) };
        let (x, target) = integers::<D>(&values, &values.shape(), site)?;
        let inside = match target.dtype {
            DType::I32 => x.clone().equal(x),
            _ => x.clone().greater_equal_elem(0).bool_and(x.lower_equal_elem(u32::MAX)),
        };
        of_span(inside, 2f64.powi(32).into(), site)
    }
}

impl Forms for Permutation {
    fn form<const D: usize>(
        &self,
        asked: Asked<'_, Self>,
        site: &Site,
    ) -> Result<Option<Tensor<D>>> {
        let Asked::LogProb(values) = asked else { return Ok(None) };
        let (x, target) = integers::<D>(&values, &values.shape(), site)?;
        let len = require(
            "values",
            target.row_len()?,
            target.row_len()? > 0,
            "rows of a length above 0",
        )?;
        // All are there if the marks of those in range fill the row.
        let held = x.clone().clamp(0, len as i64 - 1);
        let marks = x.zeros_like().scatter(
            D - 1,
            held.clone(),
            held.equal(x).int().cast(target.dtype),
            IndexingUpdateOp::Add,
        );
        let inside = marks.min_dim(D - 1);
        site.evaluate(coupled::permutation_log_prob, &[inside.into(), (len as f64).into()])
            .map(Some)
    }
}
