//! What a server asks of its sampler besides a token.

use super::{closed_forms::Site, drawn};
use crate::{
    KeySource, Result,
    distributions::{Categorical, Drafts, parameter::TensorParameter},
    draw::{Job, Plan, Target},
    error::require,
};
use burn::tensor::{Device, Int, Tensor};
use burn_rng_kernels::__private::families::coupled;

impl Categorical {
    fn site(&self, device: &Device) -> Result<Site> {
        Site { device: device.clone(), dtype: self.entries.dtype() }.widened()
    }

    /// Each class's chance after the temperature and the filters, in at least `F32`. A row that gives no class is NaN.
    ///
    /// ```
    /// use burn::tensor::{Device, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let device = Device::flex();
    /// let next = Categorical::from_logits(Tensor::<1>::from_floats([3.0, 0.0, 3.0], &device)).with_top_k(2)?;
    /// assert!(next.probabilities::<1>(&device)?.into_data().iter::<f32>().eq([0.5, 0.0, 0.5]));
    /// # Ok::<(), burn_rng::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the entries and the settings do not broadcast to a shape of rank `D`, or a draw would refuse them.
    pub fn probabilities<const D: usize>(&self, device: &Device) -> Result<Tensor<D>> {
        let site = self.site(device)?;
        site.evaluate(coupled::exp, &[self.ln_chances::<D>(&site)?.into()])
    }

    /// Each row's `n` likeliest classes, falling, and their log-probabilities. Equal ones may come in any order.
    ///
    /// # Errors
    ///
    /// Unless `n` is from 1 to the number of classes, or as [`probabilities`](Self::probabilities).
    pub fn likeliest<const D: usize>(
        &self,
        n: usize,
        device: &Device,
    ) -> Result<(Tensor<D, Int>, Tensor<D>)> {
        require(
            "n",
            n,
            (1..=self.count()).contains(&n),
            format_args!("from 1 to the {} classes", self.count()),
        )?;
        let (log_probs, classes) =
            self.ln_chances::<D>(&self.site(device)?)?.topk_with_indices(n, D - 1);
        Ok((classes, log_probs))
    }

    /// Speculative decoding: keeps the start of each row's chain of `drafts`, and adds one class. Every class that it gives
    /// has this distribution's chances, whatever the drafts were drawn from.
    ///
    /// For `drafts` of shape `[rows, n]`, this distribution's entries are `[rows, n + 1, classes]`: before each draft, and
    /// after the last. `drafted_from` has `n` such positions, and is `None` if the drafts were not random. A setting for each
    /// row has the shape `[rows]` or `[rows, 1]`. The entries are up to 2^24 classes in f32, f16 or bf16.
    ///
    /// The result is `[rows, n + 1]`, with -1 after a row's last class. A draft of -1 ends a shorter chain. A row's new
    /// class is -1 too where a draw's would be. [The manual](crate::manual::serving#speculative-decoding) has an example.
    ///
    /// # Errors
    ///
    /// If the shapes do not fit together, or as in [any draw](crate::RandomTensor::try_random_with).
    pub fn verify_drafts(
        &self,
        drafts: Tensor<2, Int>,
        drafted_from: Option<&Self>,
        source: impl KeySource,
    ) -> Result<Tensor<2, Int>> {
        let (device, [rows, len]) = (drafts.device(), drafts.dims());
        let drafts = TensorParameter::integers("drafts", drafts);
        let target =
            Target::new([rows, len + 1].into(), drafts.dtype(), device.clone().without_autodiff())?;
        let chains = Drafts { target: self.clone(), drafter: drafted_from.cloned(), drafts };
        let plan = Plan::of(&chains, &target)?;
        Ok(drawn(Job::new(&plan, target, source)?, plan, None, &device))
    }
}
