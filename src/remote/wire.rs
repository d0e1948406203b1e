//! A draw as one of Burn's custom operations.
//!
//! The operation's id names the distribution. Its integer scalars are the key and the part of the
//! whole tensor, and its float scalars are the distribution's parameters.

use crate::{Engine, Key, distributions::Recipe};
use burn_ir::ScalarIr;
use burn_rng_kernels::draw::{Axis, Draw, Part};

/// A change of layout needs a new version, which an older server then reports as unknown.
pub(crate) fn id(law: &str) -> String {
    format!("burn_rng::v1::{law}")
}

pub(crate) fn encode(Draw { position, part, .. }: &Draw, recipe: &Recipe) -> Vec<ScalarIr> {
    let key = [position.engine as u64, position.seed, position.stream, position.offset];
    let axes = part.axes.iter().flat_map(|axis| [axis.len as u64, axis.stride]);
    let integers = key.into_iter().chain([part.first, part.run_len as u64]).chain(axes);
    integers
        .map(ScalarIr::UInt)
        .chain(recipe.scalars.iter().copied().map(ScalarIr::Float))
        .collect()
}

pub(super) fn decode(scalars: &[ScalarIr]) -> Option<(Key, Part, Vec<f64>)> {
    let (mut integers, mut floats) = (Vec::new(), Vec::new());
    for scalar in scalars {
        match *scalar {
            ScalarIr::UInt(integer) => integers.push(integer),
            ScalarIr::Float(float) => floats.push(float),
            _ => return None,
        }
    }
    let (&[engine, seed, stream, offset, first, run_len], axes) = integers.split_first_chunk()?;
    let key = Key::new(seed).with_engine(*Engine::ALL.get(engine as usize)?);
    let axes = axes.as_chunks().0.iter().map(|&[len, stride]| Axis { len: len as usize, stride });
    let part = Part { first, run_len: run_len as usize, axes: axes.collect() };
    Some((key.with_stream(stream).with_offset(offset), part, floats))
}
