//! A job as Burn's fusion sees it.
//!
//! Cached plans compare an op's id, so that names the code. They ignore the values of its scalars, so
//! those carry the key and the parameters.

use crate::draw::{Job, Operands};
use burn_ir::{CustomOpIr, ScalarIr, TensorIr};
use burn_rng_kernels::__private::Inline;

pub(crate) fn describe(job: &Job, operands: &Operands<TensorIr>, output: &TensorIr) -> CustomOpIr {
    let Operands { inputs, cursor, recycled } = operands;
    let tensors: Vec<_> = inputs.iter().chain(cursor).chain(recycled).cloned().collect();
    let outputs = std::slice::from_ref(output);
    let client = job.target.backend.client().filter(|_| cursor.is_none() && recycled.is_none());
    match client.and_then(|client| Inline::of(&*job.routine, &job.layout, &client)) {
        Some(Inline { name, position, parameters }) => {
            let parameters = parameters.into_iter().map(ScalarIr::Float);
            let scalars = position.map(ScalarIr::UInt).into_iter().chain(parameters);
            CustomOpIr::with_scalars(name, &tensors, outputs, scalars.collect())
        }
        None => CustomOpIr::new("burn_rng::draw", &tensors, outputs),
    }
}

/// The draw that [`describe`] gave this id and these scalars.
#[cfg(feature = "fusion")]
pub(super) fn draw(id: &str, scalars: &[ScalarIr]) -> burn_rng_kernels::__private::InlineDraw {
    let (position, parameters) = scalars.split_first_chunk().expect("a position comes first");
    let parameters: Vec<f64> = parameters.iter().map(|scalar| scalar.elem()).collect();
    burn_rng_kernels::__private::InlineDraw::new(id, position.map(|word| word.elem()), &parameters)
}
