//! Remote: a job is sent to the server as one custom operation.
//!
//! The operation's id names the distribution. Its integer scalars are the key and the part of the
//! whole tensor, and its float scalars are the distribution's parameters. With row keys, the id ends in
//! [`KEYED`], two more integers come first, and the keys' states are one more input, the last.

use super::{Job, Operands, RngBackend};
use crate::{Error, Key, Result, keys::engine_numbered};
use burn::{
    backend::{Remote, tensor::FloatTensor},
    remote::CustomOpClient,
};
use burn_ir::{CustomOpIr, ScalarIr, TensorIr};
use burn_rng_kernels::__private::{Axis, Keyed, Layout, Part};

impl RngBackend<FloatTensor<Remote>> for Remote {
    fn run(
        job: Job,
        device: &Self::Device,
        operands: Operands<FloatTensor<Self>>,
    ) -> Vec<FloatTensor<Self>> {
        let form = job.wire_form.expect("a plan for a remote device has its wire form");
        let client = CustomOpClient::new(device);
        let inputs = operands
            .inputs
            .into_iter()
            .chain(operands.cursor)
            .map(|input| input.into_ir())
            .collect();
        let output =
            TensorIr::uninit(client.create_empty_handle(), job.target.shape, job.target.dtype);
        let (id, scalars) =
            (id(form.name, job.layout.keyed.is_some()), encode(&job.layout, &form.scalars));
        client.register(CustomOpIr { id, inputs, outputs: vec![output], scalars })
    }
}

const KEYED: &str = "::row_keys";

/// A change of layout needs a new version, which an older server then reports as unknown.
pub(crate) fn id(name: &str, keyed: bool) -> String {
    format!("burn_rng::v2::{name}{}", if keyed { KEYED } else { "" })
}

fn encode(Layout { position, part, keyed, .. }: &Layout, parameters: &[f64]) -> Vec<ScalarIr> {
    let key = [position.engine as u64, position.seed, position.stream, position.offset];
    let axes = part.axes.iter().flat_map(|axis| [axis.len as u64, axis.stride]);
    let rows = keyed.iter().flat_map(|keyed| [keyed.first_run as u64, keyed.runs_a_key as u64]);
    let integers = rows.chain(key).chain([part.first, part.run_len as u64]).chain(axes);
    integers.map(ScalarIr::UInt).chain(parameters.iter().copied().map(ScalarIr::Float)).collect()
}

pub(crate) fn decode(
    scalars: &[ScalarIr],
    keyed: bool,
) -> Result<(Key, Part, Option<Keyed>, Vec<f64>)> {
    let malformed = || Error::invalid("scalars", scalars, "a key, a part and parameters");
    let (mut integers, mut floats) = (Vec::new(), Vec::new());
    for scalar in scalars {
        match *scalar {
            ScalarIr::UInt(integer) => integers.push(integer),
            ScalarIr::Float(float) => floats.push(float),
            _ => return Err(malformed()),
        }
    }
    let (rows, integers) =
        integers.split_at_checked(if keyed { 2 } else { 0 }).ok_or_else(malformed)?;
    let rows = rows.first_chunk().map(|&[first_run, runs_a_key]| Keyed {
        first_run: first_run as usize,
        runs_a_key: runs_a_key as usize,
        states: [].into(),
    });
    let (&[engine, seed, stream, offset, first, run_len], axes) =
        integers.split_first_chunk().ok_or_else(malformed)?;
    let key = Key::new(seed).with_engine(engine_numbered(engine)?);
    let axes = axes.as_chunks().0.iter().map(|&[len, stride]| Axis { len: len as usize, stride });
    let part = Part { first, run_len: run_len as usize, axes: axes.collect() };
    Ok((key.with_stream(stream).with_offset(offset), part, rows, floats))
}
