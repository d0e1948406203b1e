//! Paths in plain Rust, a thread taking whole paths.

use super::{
    Paths, Reversion, Spectrum, Sum,
    covariance::fgn_lags,
    embedding::{Embedding, amplitudes},
    long::{LONG, Steps},
};
use crate::{
    gaussian::{HOST_SCRATCH_BYTES, HostNormals, TASK_NORMALS, rounded},
    launch::{HostInput, Layout, load, store},
    math::{Real, intrinsics::convert, vectorised},
    samplers::Normal,
};
use rayon::prelude::*;
use realfft::{FftNum, RealFftPlanner, num_complex::Complex};
use std::{borrow::Cow, f64::consts::SQRT_2, mem::MaybeUninit, sync::Arc};

/// Fills `output` with the layout's paths from number `first` on.
pub(super) fn run<F: Real + FftNum>(
    paths: &Paths<F>,
    layout: &Layout,
    inputs: &[HostInput<'_>],
    first: usize,
    output: &mut [MaybeUninit<u8>],
) {
    let row_bytes = paths.steps * layout.storage.size();
    if output.is_empty() {
        return;
    }
    if paths.half_size() >= LONG {
        return run_long(paths, layout, inputs, first, output);
    }
    let size = 2 * paths.half_size();
    let inverse = paths
        .tables()
        .on_host("transform", &[size], || RealFftPlanner::<F>::new().plan_fft_inverse(size));
    let shared = match &paths.spectrum {
        Spectrum::Shared { embedding, scale } => {
            let make = || rounded::<F, Arc<[F]>>(&embedding.amplitudes);
            Some((Some(embedding), paths.tables().on_host("amplitudes", &[], make), *scale))
        }
        Spectrum::HurstPerPath { alike, .. } => alike.then(|| {
            let (exact, scale) = exact_amplitudes(paths, inputs, 0, &mut RealFftPlanner::new());
            (None, rounded(&exact), scale)
        }),
    };
    let normal = Normal::standard();

    let buffers = || {
        let normals = HostNormals::new(&normal, layout, paths.given(inputs), size);
        let vectors =
            (inverse.make_input_vec(), inverse.make_output_vec(), inverse.make_scratch_vec());
        (normals, RealFftPlanner::new(), vectors)
    };
    let most_tasks = (HOST_SCRATCH_BYTES / thread_bytes(paths)).max(1);
    let task_paths =
        TASK_NORMALS.div_ceil(size).max((output.len() / row_bytes).div_ceil(most_tasks));
    let rows = output.par_chunks_mut(row_bytes).enumerate().with_min_len(task_paths);
    rows.for_each_init(
        buffers,
        |(normals, planner, (spectrum, values, scratch)), (number, row)| {
            let path = first + number;
            normals.fill(path * size, values);
            if let Some((embedding, amplitudes, scale)) = &shared {
                shape_spectrum(
                    values,
                    embedding.map_or(amplitudes, |embedding| &amplitudes[embedding.row(path)]),
                    F::rounded(*scale),
                    spectrum,
                );
            } else {
                let (exact, scale) = exact_amplitudes(paths, inputs, path, planner);
                shape_spectrum(values, &rounded::<F, Vec<F>>(&exact), F::rounded(scale), spectrum);
            }
            // Only a NaN in the spectrum fails this, and the path is then NaN, as it should be.
            let _ = inverse.process_with_scratch(spectrum, values, scratch);
            let values = &mut values[..paths.steps];
            add_up(values, paths.sum, &mut first_sum(paths.sum));
            store(values, layout.storage, row);
        },
    );
}

/// One path after another, so that one buffer of points is alive.
fn run_long<F: Real + FftNum>(
    paths: &Paths<F>,
    layout: &Layout,
    inputs: &[HostInput<'_>],
    first: usize,
    output: &mut [MaybeUninit<u8>],
) {
    let (half, size, normal) = (paths.half_size(), layout.storage.size(), Normal::standard());
    let mut normals = HostNormals::new(&normal, layout, paths.given(inputs), 2 * half);
    for (path, mut row) in (first..).zip(output.chunks_mut(paths.steps * size)) {
        let (amplitudes, scale) = exact_amplitudes(paths, inputs, path, &mut RealFftPlanner::new());
        let steps = Steps::<F>::new(half, |first, quads| {
            normals.fill(path * 2 * half + 4 * first, quads.as_flattened_mut());
            for (k, quad) in (first..).zip(quads) {
                let (near, far) = match k {
                    0 => {
                        ([amplitudes[0] * SQRT_2, amplitudes[half] * SQRT_2], amplitudes[half / 2])
                    }
                    _ => ([amplitudes[k]; 2], amplitudes[half - k]),
                };
                let factors = [near[0], near[1], far, far];
                *quad = std::array::from_fn(|at| quad[at] * F::rounded(factors[at] * scale));
            }
        });
        let mut sum = first_sum(paths.sum);
        steps.read(paths.steps, |values| {
            add_up(values, paths.sum, &mut sum);
            let run = row.split_off_mut(..values.len() * size).expect("the runs make up the row");
            store(values, layout.storage, run);
        });
    }
}

/// What one thread holds. A short path has a transform's input, output and scratch, and as much again in
/// `f64` to embed its own exponent.
pub(super) fn thread_bytes<F: Real>(paths: &Paths<F>) -> usize {
    let (half, shared) = (paths.half_size(), matches!(paths.spectrum, Spectrum::Shared { .. }));
    match (half >= LONG, shared) {
        (true, true) => 2 * half * size_of::<F>(),
        (true, false) => Embedding::host_bytes(half) as usize,
        (false, true) => 2 * half * 3 * size_of::<F>(),
        (false, false) => 2 * half * (3 * size_of::<F>() + 4 * size_of::<f64>()),
    }
}

/// A path's amplitudes, and a factor on them.
fn exact_amplitudes<'a, F: Real>(
    paths: &'a Paths<F>,
    inputs: &[HostInput<'_>],
    path: usize,
    planner: &mut RealFftPlanner<f64>,
) -> (Cow<'a, [f64]>, f64) {
    match &paths.spectrum {
        Spectrum::Shared { embedding, scale } => {
            (embedding.amplitudes[embedding.row(path)].into(), *scale)
        }
        &Spectrum::HurstPerPath { step, slope, .. } => {
            let mut hurst = [0f64];
            load(&inputs[0], path, &mut hurst);
            let ([hurst], half) = (hurst, paths.half_size());
            let mut at = |hurst: f64| {
                (hurst > 0.0 && hurst < 1.0)
                    .then(|| amplitudes(fgn_lags(hurst, half), planner).ok())
                    .flatten()
                    .unwrap_or_else(|| vec![f64::NAN; half + 1])
            };
            if !slope {
                return (at(hurst).into(), step.powf(hurst));
            }
            // In f64, a central difference is within about 1e-8.
            let reach = hurst.min(1.0 - hurst) * 2e-5;
            let (mut rises, shift) = (at(hurst + reach), step.powf(reach));
            rises
                .iter_mut()
                .zip(at(hurst - reach))
                .for_each(|(rise, below)| *rise = (*rise * shift - below / shift) / (2.0 * reach));
            (rises.into(), step.powf(hurst))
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

/// Goes on from `sum`, which is above any mean.
fn add_up<F: Real>(values: &mut [F], how: Sum, sum: &mut f64) {
    match how {
        Sum::None => {}
        Sum::Running => {
            for value in values {
                *sum += convert::<F, f64>(*value);
                *value = F::rounded(*sum);
            }
        }
        Sum::Reverting(Reversion { rate, mean, .. }) => {
            // The factor's own rounding would add up over many slow steps.
            let lost = (-rate).exp_m1();
            for value in values {
                *sum = (*sum + *sum * lost) + convert::<F, f64>(*value);
                *value = F::rounded(*sum + mean);
            }
        }
    }
}

fn first_sum(how: Sum) -> f64 {
    how.reversion().map_or(0.0, |reversion| reversion.excess)
}
