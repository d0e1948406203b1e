//! Uniformly random orthogonal matrices.

use crate::{
    Key, RandomTensor, Result,
    backends::generate,
    distributions::Normal,
    draw::{Job, Plan, Target},
};
use burn::tensor::{DType, Shape, Tensor, TensorCreationOptions, TensorData};

/// Partial sums in a dot product, so that it vectorises and still adds in one order everywhere.
const LANES: usize = 8;

/// Gram-Schmidt on normal vectors, which gives the uniform (Haar) distribution.
pub(super) fn orthogonal<const D: usize>(
    shape: Shape,
    gain: f64,
    key: Key,
    options: TensorCreationOptions,
) -> Result<Tensor<D>> {
    // The normals, their f64 vectors and the result in both types.
    let on_host = Target::new(shape.clone(), DType::F32, options.device.clone())?;
    on_host.check_host_memory(on_host.bytes().saturating_mul(6))?;
    let template = Tensor::<D>::try_random_with(
        shape.clone(),
        &Normal::new(0.0, gain)?,
        key,
        options.clone(),
    )?;
    let (rows, columns) = (shape[0], shape[1..].iter().product::<usize>());
    let (count, len) = (rows.min(columns), rows.max(columns));
    // Not on the device: a browser could not wait for them.
    let normals = Plan::of(&Normal::new(0.0, 1.0)?, &on_host)?;
    let mut vectors: Vec<f64> = generate(&Job::new(&normals, on_host, key)?, &[]).iter().collect();

    for done in 0..count {
        let (earlier, later) = vectors.split_at_mut(done * len);
        let (vector, rest) = later.split_at_mut(len);
        // A normal can be exactly 0, and a short vector can lie among the earlier ones.
        if dot(vector, vector) <= if done == 0 { 0.0 } else { 1e-24 } {
            stand_in(earlier, vector);
        }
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

/// Sets `vector` to what is left of the axis that the orthonormal `earlier` vectors cover least.
fn stand_in(earlier: &[f64], vector: &mut [f64]) {
    let earlier = earlier.chunks_exact(vector.len());
    let covered = |axis: usize| earlier.clone().map(|unit| unit[axis] * unit[axis]).sum::<f64>();
    let axis = (0..vector.len()).min_by(|&a, &b| covered(a).total_cmp(&covered(b)));
    let axis = axis.expect("a vector has an entry");
    for (at, x) in vector.iter_mut().enumerate() {
        *x = f64::from(at == axis) - earlier.clone().map(|unit| unit[axis] * unit[at]).sum::<f64>();
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    a_rest.iter().zip(b_rest).map(|(a, b)| a * b).chain(sums).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stand_in_is_orthogonal_to_the_earlier_vectors() {
        let (earlier, mut vector) = ([0.6, 0.8, 0.0, 0.0, 0.0, 1.0], [0.0; 3]);
        stand_in(&earlier, &mut vector);
        assert!(earlier.chunks(3).all(|unit| dot(unit, &vector).abs() < 1e-15));
        assert!(dot(&vector, &vector) > 0.5);
    }
}
