//! Uniformly random orthogonal matrices.

use crate::{Key, RandomTensor, Result, distributions::Normal};
use burn::tensor::{DType, Shape, Tensor, TensorCreationOptions, TensorData};

/// Partial sums in a dot product, so that it vectorises and still adds in one order everywhere.
const LANES: usize = 8;

/// Gram-Schmidt on normal vectors, which gives the uniform (Haar) law.
pub(super) fn orthogonal<const D: usize>(
    shape: Shape,
    gain: f64,
    key: Key,
    options: TensorCreationOptions,
) -> Result<Tensor<D>> {
    let template = Tensor::<D>::try_random_with(
        shape.clone(),
        &Normal::new(0.0, gain)?,
        key,
        options.clone(),
    )?;
    let (rows, columns) = (shape[0], shape[1..].iter().product::<usize>());
    let (count, len) = (rows.min(columns), rows.max(columns));
    let normals = Tensor::<1>::try_random_with(
        [count * len],
        &Normal::new(0.0, 1.0)?,
        key,
        (&options.device, DType::F32),
    )?;
    let mut vectors: Vec<f64> = normals.into_data().iter().collect();

    for done in 0..count {
        let (vector, rest) = vectors[done * len..].split_at_mut(len);
        let norm = dot(vector, vector).sqrt();
        vector.iter_mut().for_each(|x| *x /= norm);
        for other in rest.chunks_exact_mut(len) {
            let overlap = dot(vector, other);
            other.iter_mut().zip(&*vector).for_each(|(x, along)| *x -= overlap * along);
        }
    }

    let entry = |at: usize| {
        gain * vectors[if rows <= columns { at } else { at % columns * len + at / columns }]
    };
    let data = TensorData::new((0..rows * columns).map(entry).collect(), shape);
    Ok(Tensor::from_data(data, (&options.device, template.dtype())))
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    a_rest.iter().zip(b_rest).map(|(a, b)| a * b).chain(sums).sum()
}
