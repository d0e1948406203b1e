//! The method for parameters that are numbers, which takes half of the formula's words.

use crate::families::{
    prelude::*,
    samplers::{Normal, after_one, chi_square, exponential, unit},
};

/// What is proposed, chosen so that about half or more is accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Proposal {
    /// For a wide interval around the mean. Both values of a pair are tried.
    Normal,
    /// For an interval over which the density is nearly flat.
    Uniform,
    /// For a tail.
    Exponential,
}

/// Works in standard deviations, mirrored so that the interval `[near, near + width]` extends to the
/// right. A tail is measured from `near`, which keeps it exact however far out it lies.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct OneProposal<F: Real> {
    near: F,
    /// The far bound for normal proposals, and the width for the others.
    extent: F,
    /// The mean of an exponential proposal, or the least `x²` of a uniform one less `near²`.
    shift: F,
    origin: F,
    /// Negative if mirrored.
    std: F,
    least: F,
    greatest: F,
    #[cube(comptime)]
    proposal: Proposal,
}

impl<F: Real> OneProposal<F> {
    /// Either bound may be infinite. Results are clamped to `[least, greatest]`, the outermost values
    /// between the bounds that the stored type can hold.
    pub fn new(mean: f64, std: f64, [low, high]: [f64; 2], [least, greatest]: [f64; 2]) -> Self {
        let (std, near_bound, far_bound) =
            if mean - low > high - mean { (-std, high, low) } else { (std, low, high) };
        let standardised = |distance: f64| (distance / std).clamp(-1e30, 1e30);
        let (near, width) = (standardised(near_bound - mean), standardised(far_bound - near_bound));
        let (proposal, extent, shift, origin) = if near <= 0.0 && width >= 2.0 {
            (Proposal::Normal, standardised(far_bound - mean), 0.0, mean)
        } else if near <= 0.0 || width * (width + 2.0 * near) <= 2.0 {
            (Proposal::Uniform, width, -near.min(0.0) * near, near_bound)
        } else {
            (Proposal::Exponential, width, 2.0 / (near + (near * near + 4.0).sqrt()), near_bound)
        };
        let [near, extent, shift, origin, std, least, greatest] =
            [near, extent, shift, origin, std, least, greatest].map(F::rounded);
        Self { near, extent, shift, origin, std, least, greatest, proposal }
    }
}

scalar_fields!(OneProposal<F>, OneProposalLaunch: near, extent, shift, origin, std, least, greatest, proposal);

#[cube]
impl<F: Real> OneProposal<F> {
    /// A distance from the origin, in standard deviations.
    #[inline(always)]
    fn propose(&self, words: Block) -> Outcome<F> {
        if comptime!(self.proposal == Proposal::Normal) {
            let first = Normal::<F>::standard().value(words, 0usize);
            let second = Normal::<F>::standard().value(words, 1usize);
            let x = select(first >= self.near && first <= self.extent, first, second);
            Outcome::<F>::new(x, x >= self.near && x <= self.extent)
        } else if comptime!(self.proposal == Proposal::Uniform) {
            let unit = unit::<F>(words);
            let excess = fma::<F>(
                unit * self.extent,
                fma::<F>(unit, self.extent, self.near + self.near),
                -self.shift,
            );
            Outcome::<F>::new(unit * self.extent, excess <= chi_square::<F>(after_one::<F>(words)))
        } else {
            let standard = exponential::<F>(words);
            let miss = (standard - constant::<F>(1.0)) * self.shift;
            let likely = miss * miss <= chi_square::<F>(after_one::<F>(words));
            Outcome::<F>::new(standard * self.shift, likely && standard * self.shift <= self.extent)
        }
    }
}

#[cube]
impl<F: Real> Sampler for OneProposal<F> {
    type Value = F;
    const WORDS: usize = size_of::<F>() / 2;
    const VALUES: usize = 1;
    const REJECTS: bool = true;
    const RETRY_LOOPS: usize = if size_of::<F>() == 4 { 2 } else { 1 };

    #[inline(always)]
    fn sample(
        this: &Self,
        words: Block,
        _inputs: Inputs<F>,
        #[comptime] _lane: usize,
    ) -> Outcome<F> {
        let proposed = this.propose(words);
        let value = fma::<F>(proposed.value, this.std, this.origin);
        Outcome::<F>::new(bounded::<F>(value, this.least, this.greatest), proposed.accepted)
    }
}
