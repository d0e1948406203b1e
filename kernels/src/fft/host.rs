//! Paths in plain Rust, a thread taking whole paths.

use super::{
    Paths, Spectrum,
    embedding::{amplitudes, fgn_lags},
};
use crate::{
    draw::{Alignment, Draw, HostInput},
    host::{Tiles, load, store, vectorised},
    intrinsics::convert,
    math::Real,
    samplers::Normal,
    tables::Table,
};
use rayon::prelude::*;
use realfft::{FftNum, RealFftPlanner, num_complex::Complex};
use std::{f64::consts::SQRT_2, mem::MaybeUninit, sync::Arc};

/// Normals in one thread's task, at the least.
const TASK_NORMALS: usize = 1 << 15;
/// The threads' buffers stay under this, unless one thread's are larger.
const SCRATCH_BYTES: usize = 256 << 20;

pub(super) fn run<F: Real + FftNum>(
    paths: &Paths<F>,
    draw: &Draw,
    inputs: &[HostInput<'_>],
    output: &mut [MaybeUninit<u8>],
) {
    let row_bytes = paths.steps * draw.storage.size();
    assert_eq!(output.len(), draw.part.events() * row_bytes);
    if output.is_empty() {
        return;
    }
    let size = 2 * paths.half_size();
    let inverse = paths.tables().get(Table::HostTransform(F::elem_type_native(), size), || {
        RealFftPlanner::<F>::new().plan_fft_inverse(size)
    });
    let amplitudes_of = amplitudes_by_path(paths, inputs);
    let normal = Normal::standard();
    let alignment = Alignment::of::<Normal<F>>(draw.position);

    let buffers = || {
        let tiles = Tiles::new(&normal, alignment);
        (tiles, inverse.make_input_vec(), inverse.make_output_vec(), inverse.make_scratch_vec())
    };
    let most_tasks = (SCRATCH_BYTES / thread_bytes(paths)).max(1);
    let task_paths = TASK_NORMALS.div_ceil(size).max(draw.part.events().div_ceil(most_tasks));
    let rows = output.par_chunks_mut(row_bytes).enumerate().with_min_len(task_paths);
    rows.for_each_init(buffers, |(tiles, spectrum, values, scratch), (path, row)| {
        let mut filled = 0;
        tiles.run(draw.part.locate(path) * size as u64, size, &[], 0, |normals| {
            values[filled..][..normals.len()].copy_from_slice(normals);
            filled += normals.len();
        });
        let (amplitudes, scale) = amplitudes_of(path);
        shape_spectrum(values, &amplitudes, scale, spectrum);
        // Only a NaN in the spectrum fails this, and the path is then NaN, as it should be.
        let _ = inverse.process_with_scratch(spectrum, values, scratch);
        let values = &mut values[..paths.steps];
        if paths.summed {
            running_sum(values);
        }
        store(values, draw.storage, row);
    });
}

/// A transform's input, output and scratch, and as much again in `f64` to embed each path's exponent.
fn thread_bytes<F: Real>(paths: &Paths<F>) -> usize {
    let embedding = match paths.spectrum {
        Spectrum::Shared { .. } => 0,
        Spectrum::HurstPerPath { .. } => 4 * size_of::<f64>(),
    };
    2 * paths.half_size() * (3 * size_of::<F>() + embedding)
}

/// A path's amplitudes, and a factor on them.
type Amplitudes<F> = (Arc<[F]>, F);

fn amplitudes_by_path<'a, F: Real>(
    paths: &'a Paths<F>,
    inputs: &'a [HostInput<'a>],
) -> Box<dyn Fn(usize) -> Amplitudes<F> + Sync + 'a> {
    let rounded = |exact: &[f64]| exact.iter().map(|&x| F::rounded(x)).collect::<Arc<[F]>>();
    let half_size = paths.half_size();
    match &paths.spectrum {
        Spectrum::Shared { embedding, scale } => {
            let name = Table::HostAmplitudes(F::elem_type_native());
            let shared = paths.tables().get(name, || rounded(embedding.amplitudes()));
            Box::new(move |_| (shared.clone(), F::rounded(*scale)))
        }
        Spectrum::HurstPerPath { step, .. } => {
            let forward = RealFftPlanner::new().plan_fft_forward(2 * half_size);
            Box::new(move |path| {
                let mut hurst = [0f64];
                load(&inputs[0], path, &mut hurst);
                let [hurst] = hurst;
                let exact = (hurst > 0.0 && hurst < 1.0)
                    .then(|| amplitudes(&fgn_lags(hurst, half_size), &*forward).ok())
                    .flatten()
                    .unwrap_or_else(|| vec![f64::NAN; half_size + 1]);
                (rounded(&exact), F::rounded(step.powf(hurst)))
            })
        }
    }
}

/// Lays the normals out as [`source`](super::source) describes, and scales them.
fn shape_spectrum<F: Real>(normals: &[F], amplitudes: &[F], scale: F, spectrum: &mut [Complex<F>]) {
    let half = amplitudes.len() - 1;
    let scaled = |k: usize, re: F, im: F| {
        let amplitude = amplitudes[k] * scale;
        Complex::new(re * amplitude, im * amplitude)
    };
    vectorised(
        #[inline(always)]
        || {
            for (k, quad) in normals.chunks_exact(4).enumerate().skip(1) {
                spectrum[k] = scaled(k, quad[0], quad[1]);
                spectrum[half - k] = scaled(half - k, quad[2], quad[3]);
            }
        },
    );
    let (zero, root_two) = (F::rounded(0.0), F::rounded(SQRT_2));
    spectrum[0] = scaled(0, normals[0] * root_two, zero);
    spectrum[half] = scaled(half, normals[1] * root_two, zero);
    spectrum[half / 2] = scaled(half / 2, normals[2], normals[3]);
}

fn running_sum<F: Real>(values: &mut [F]) {
    let mut sum = 0f64;
    for value in values {
        sum += convert::<F, f64>(*value);
        *value = F::rounded(sum);
    }
}
