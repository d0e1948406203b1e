//! Remote: a job is sent to the server as one custom operation.
//!
//! The operation's id names the distribution. Its integer scalars are the key and the part of the
//! whole tensor, and its float scalars are the distribution's parameters.

use super::{Job, Operands, RngBackend};
use crate::{Error, Key, Result, keys::engine_numbered};
use burn::{
    backend::{Remote, tensor::FloatTensor},
    remote::CustomOpClient,
};
use burn_ir::{CustomOpIr, ScalarIr, TensorIr};
use burn_rng_kernels::__private::{Axis, Layout, Part};

impl RngBackend<FloatTensor<Remote>> for Remote {
    fn run(
        job: Job,
        device: &Self::Device,
        operands: Operands<FloatTensor<Self>>,
    ) -> FloatTensor<Self> {
        let form = job.wire_form.expect("a plan for a remote device has its wire form");
        let client = CustomOpClient::new(device);
        let inputs = operands.inputs.into_iter().map(|input| input.into_ir()).collect();
        let output =
            TensorIr::uninit(client.create_empty_handle(), job.target.shape, job.target.dtype);
        let (id, scalars) = (id(form.name), encode(&job.layout, &form.scalars));
        client.register(CustomOpIr { id, inputs, outputs: vec![output], scalars }).remove(0)
    }
}

/// A change of layout needs a new version, which an older server then reports as unknown.
pub(crate) fn id(name: &str) -> String {
    format!("burn_rng::v1::{name}")
}

fn encode(Layout { position, part, .. }: &Layout, parameters: &[f64]) -> Vec<ScalarIr> {
    let key = [position.engine as u64, position.seed, position.stream, position.offset];
    let axes = part.axes.iter().flat_map(|axis| [axis.len as u64, axis.stride]);
    let integers = key.into_iter().chain([part.first, part.run_len as u64]).chain(axes);
    integers.map(ScalarIr::UInt).chain(parameters.iter().copied().map(ScalarIr::Float)).collect()
}

pub(crate) fn decode(scalars: &[ScalarIr]) -> Result<(Key, Part, Vec<f64>)> {
    let malformed = || Error::invalid("scalars", scalars, "a key, a part and parameters");
    let (mut integers, mut floats) = (Vec::new(), Vec::new());
    for scalar in scalars {
        match *scalar {
            ScalarIr::UInt(integer) => integers.push(integer),
            ScalarIr::Float(float) => floats.push(float),
            _ => return Err(malformed()),
        }
    }
    let (&[engine, seed, stream, offset, first, run_len], axes) =
        integers.split_first_chunk().ok_or_else(malformed)?;
    let key = Key::new(seed).with_engine(engine_numbered(engine)?);
    let axes = axes.as_chunks().0.iter().map(|&[len, stride]| Axis { len: len as usize, stride });
    let part = Part { first, run_len: run_len as usize, axes: axes.collect() };
    Ok((key.with_stream(stream).with_offset(offset), part, floats))
}
