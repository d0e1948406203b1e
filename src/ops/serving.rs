//! What a server asks of its sampler besides a token.

use super::{closed_forms::Site, drawn};
use crate::{
    KeySource, Result,
    backends::adopt,
    distributions::Categorical,
    draw::{Job, Plan, Target},
    error::require,
};
use burn::tensor::{DType, Device, Int, Tensor};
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
    /// row has the shape `[rows, 1]`.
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
        let (device, [rows, len], classes) = (drafts.device(), drafts.dims(), self.count());
        require("drafts", [rows, len], rows > 0 && len > 0, "of at least one row and one draft")?;
        let (site, drafts) =
            (self.site(&device.clone().without_autodiff())?, drafts.without_autodiff());
        let chances = |name, law: &Self, positions| {
            let (all, shape) =
                (law.ln_chances::<3>(&site)?.without_autodiff(), [rows, positions, classes]);
            let fits = format_args!("of shape {shape:?}, for these drafts");
            require(name, all.dims(), all.dims() == shape, fits).and(Ok(all))
        };
        let own = chances("entries", self, len + 1)?;
        let theirs = drafted_from.map(|law| chances("drafted_from", law, len)).transpose()?;

        let held = drafts.clone().clamp(0, classes as i64 - 1).unsqueeze_dim::<3>(2);
        let at_drafts = |all: &Tensor<3>| {
            all.clone().narrow(1, 0, len).gather(2, held.clone()).reshape([rows, len]).into()
        };
        let given = [
            at_drafts(&own),
            theirs.as_ref().map_or(0.0.into(), at_drafts),
            drafts.clone().into(),
            (classes as f64).into(),
        ];
        let accepted = site.evaluate::<2>(coupled::acceptance, &given)?;
        let accepted = accepted.clone().mask_fill(accepted.is_nan(), 0.0);

        // One draw says how many drafts are kept. The row's first draw is left for the new class.
        let certain = accepted.clone().narrow(1, 0, 1).ones_like();
        let reached = Tensor::cat(vec![certain.clone(), accepted.clone()], 1).cumprod(1);
        let stops = Self::from_weights(reached * Tensor::cat(vec![1.0 - accepted, certain], 1));
        let target = Target::new([rows, 2].into(), DType::I32, site.device.clone())?;
        let plan = Plan::of(&stops, &target)?;
        let job = Job::new(&plan, target.clone(), source)?;
        let kept = drawn::<2, Int>(job.clone(), plan, None, &site.device)
            .narrow(1, 1, 1)
            .cast(drafts.dtype());

        let padded = Tensor::cat(vec![drafts.clone(), kept.full_like(-1)], 1);
        let row_at = |all: Tensor<3>| {
            let position = kept.clone().clamp(0, all.dims()[1] as i64 - 1).unsqueeze_dim::<3>(2);
            all.gather(1, position.expand([rows, 1, classes])).reshape([rows, classes])
        };
        let numbers = |end: usize| {
            Tensor::<1, Int>::arange(0..end as i64, (&site.device, drafts.dtype())).unsqueeze::<2>()
        };
        let (refused, own) = (padded.clone().gather(1, kept.clone()), row_at(own).into());
        let left: Tensor<2> = match theirs {
            Some(theirs) => {
                // Past a chain's end, the drafter's entries may be anything.
                let theirs = row_at(theirs)
                    .mask_fill(refused.clone().lower_elem(0).expand([rows, classes]), 0.0);
                site.evaluate(coupled::residual, &[own, theirs.into(), refused.into()])?
            }
            None => site.evaluate(
                coupled::residual_of_class,
                &[own, numbers(classes).into(), refused.into()],
            )?,
        };
        let target = Target { shape: [rows, 1].into(), ..target };
        let plan = Plan::of(&Self::from_weights(left), &target)?;
        let added =
            drawn::<2, Int>(job.with(&plan, target), plan, None, &site.device).cast(drafts.dtype());

        let [places, kept, added] =
            [numbers(len + 1), kept, added].map(|x| x.expand([rows, len + 1]));
        let chain = padded
            .mask_where(places.clone().equal(kept.clone()), added)
            .mask_fill(places.greater(kept), -1);
        Ok(adopt(chain, &device))
    }
}
