//! The host's vector instructions.

use std::sync::atomic::{AtomicBool, Ordering};

static HELD_TO_AVX2: AtomicBool = AtomicBool::new(false);

/// Leaves AVX-512 unused from now on, so that one machine can time and test both sets.
pub fn hold_to_avx2() {
    HELD_TO_AVX2.store(true, Ordering::Relaxed);
}

#[cfg(target_arch = "x86_64")]
pub(crate) fn may_use_avx512() -> bool {
    !HELD_TO_AVX2.load(Ordering::Relaxed)
}

/// Runs `work`, which must be `#[inline(always)]`, compiled for this processor.
#[inline(always)]
pub(crate) fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    let arch = pulp::Arch::new();
    #[cfg(target_arch = "x86_64")]
    let arch = match arch {
        pulp::Arch::V4(widest) if !may_use_avx512() => pulp::Arch::V3(*widest),
        arch => arch,
    };
    arch.dispatch(work)
}

/// A dot product whose partial sums fill vectors, and are the same on every processor.
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    const LANES: usize = 16;
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    vectorised(
        #[inline(always)]
        || {
            for (a, b) in a.iter().zip(b) {
                for lane in 0..LANES {
                    sums[lane] += a[lane] * b[lane];
                }
            }
        },
    );
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}
