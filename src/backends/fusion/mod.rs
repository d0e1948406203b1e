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

use crate::Result;

/// Lets draws join the element-wise ops around them on a GPU, so that noise is never stored.
///
/// Call it at the start of `main`. Values do not change, and calling it again is harmless. It does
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
