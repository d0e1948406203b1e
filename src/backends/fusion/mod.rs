//! Draws inside Burn's fused element-wise kernels.

#[cfg(feature = "cube")]
mod backend;
#[cfg(feature = "cube")]
mod description;
#[cfg(all(feature = "cube", feature = "fusion"))]
mod fuser;
#[cfg(all(feature = "cube", feature = "fusion"))]
mod kernel;
#[cfg(all(feature = "cube", feature = "fusion"))]
mod operation;
#[cfg(all(feature = "cube", feature = "fusion"))]
mod vectors;
#[cfg(all(feature = "cube", feature = "fusion"))]
mod walk;

use crate::{Result, device::Backend};

/// Lets draws join the element-wise ops around them on a GPU, so that noise is never stored.
///
/// Our layers and draws do this themselves, but Burn allows it only before the first op on a fused device. So call it
/// at the start of `main` if an op of Burn's may come first. Values do not change, and calling it again is harmless. It does
/// nothing without this crate's `fusion` feature. `docs/fusion.md` lists what fuses.
///
/// ```
/// burn_rng::enable_fusion()?;
/// # Ok::<(), burn_rng::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::FusionStarted`](crate::Error::FusionStarted) if a fused device has already been given an op.
pub fn enable_fusion() -> Result<()> {
    #[cfg(all(feature = "cube", feature = "fusion"))]
    fuser::register()?;
    Ok(())
}

/// Where it is too late, draws run by themselves, with the same values.
#[cfg(any(feature = "cube", feature = "nn"))]
pub(crate) fn offer_fuser() {
    enable_fusion().ok();
}

/// Whether Burn joins the ops of this GPU, but a draw cannot join them.
pub(crate) fn fuses_without_draws(backend: &Backend) -> bool {
    let burn_fuses = std::cfg_select! {
        feature = "cube" => {
            std::any::TypeId::of::<burn::backend::Cube>() != std::any::TypeId::of::<burn_cubecl::CubeBackend>()
        }
        _ => { false }
    };
    burn_fuses && backend.is_gpu() && !(cfg!(feature = "fusion") && enable_fusion().is_ok())
}
