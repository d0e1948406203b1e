//! From a vector of normals to its direction and its mirror.

use crate::math::{
    Real, constant,
    intrinsics::{fma, sqrt},
};
use cubecl::prelude::*;

/// The mirror is `I - u uᵀ`, where `u` is the direction plus or minus its own axis, with length √2.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub(super) struct Mirror<F: Real> {
    norm: F,
    /// The direction's entry on its own axis.
    lead: F,
    scale: F,
}

#[cube]
impl<F: Real> Mirror<F> {
    /// For normals whose squares sum to `squares`, and of which the first is `lead`.
    #[inline(always)]
    pub(super) fn new(squares: F, lead: F) -> Mirror<F> {
        let (zero, one) = (constant::<F>(0.0), constant::<F>(1.0));
        // A lone normal can be exactly 0. The direction is then the axis.
        let norm = sqrt::<F>(select(squares > zero, squares, one));
        let lead = select(squares > zero, lead / norm, one);
        Mirror::<F> { norm, lead, scale: sqrt::<F>(one + select(lead < zero, -lead, lead)) }
    }

    /// Entry `at` of the direction of vector `axis`, whose normal there is `normal`.
    #[inline(always)]
    pub(super) fn direction(self, normal: F, at: usize, axis: usize) -> F {
        select(at > axis, normal / self.norm, select(at == axis, self.lead, constant::<F>(0.0)))
    }

    /// The same entry of `u`. The sign keeps the sum from cancelling.
    #[inline(always)]
    pub(super) fn normal(self, direction: F, at: usize, axis: usize) -> F {
        let sign = select(self.lead < constant::<F>(0.0), constant::<F>(-1.0), constant::<F>(1.0));
        select(at == axis, direction + sign, direction) / self.scale
    }
}

/// An entry of a vector whose dot product with `u` is `overlap`, reflected.
#[cube]
#[inline(always)]
pub(super) fn reflected<F: Real>(entry: F, u: F, overlap: F) -> F {
    fma::<F>(-overlap, u, entry)
}
