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
