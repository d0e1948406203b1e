//! The closed forms of classes, after their temperature and filters.

use super::{Asked, Forms, Site};
use crate::{
    Result,
    backends::{self, adopt},
    distributions::{Argument, Categorical, WithLogProbs, parameter::TensorParameter},
    draw::{Job, Plan, Target},
    error::require,
    ops::gradients::{NEVER, ln_totals_left, rows},
};
use burn::tensor::{DType, IndexingUpdateOp, Int, Tensor};
use burn_rng_kernels::__private::families::coupled;

impl Categorical {
    /// The logarithm of each class's chance in a row's first draw.
    pub(crate) fn ln_chances<const D: usize>(&self, site: &Site) -> Result<Tensor<D>> {
        let (entries, classes) = (site.ranked::<D>(&self.entries)?, self.count());
        require("classes", classes, classes > 0, "at least 1")?;
        let peaks = entries.clone().detach().max_dim(D - 1);
        let [temperature, ..] = self.settings(D);
        let given =
            [entries.clone().into(), peaks.clone().into(), temperature.unwrap_or(1.0.into())];
        let scores = match self.logits {
            true => site.evaluate::<D>(coupled::score_of_logit, &given)?,
            false => site.evaluate::<D>(coupled::score_of_weight, &given[..2])?,
        };
        let (scores, kept) = match self.has_settings() {
            true => {
                let kept = self.kept(entries.clone(), site)?;
                (
                    site.evaluate(coupled::kept_score, &[scores.into(), kept.clone().into()])?,
                    kept.into(),
                )
            }
            false => (scores, Argument::from(1.0)),
        };
        // A weight of 0 has a gradient too, which its logarithm would lose.
        let weights = match self.logits {
            true => site.evaluate::<D>(coupled::exp, &[scores.clone().into()])?,
            false => site.evaluate(coupled::kept_weight, &[entries.into(), peaks.into(), kept])?,
        };
        site.evaluate(coupled::ln_share, &[scores.into(), weights.sum_dim(D - 1).into()])
    }

    /// 1 for the classes that the kernel of a draw keeps, and else 0. It is NaN in a row that gives no class.
    fn kept<const D: usize>(&self, entries: Tensor<D>, site: &Site) -> Result<Tensor<D>> {
        let settings = self.settings(D);
        let mut shape = Site::joint(
            D,
            settings.iter().flatten().filter_map(Argument::tensor).chain([&self.entries]),
        );
        shape[D - 1] = 3;
        let target = Target::new(shape.into(), DType::F32, site.device.clone())?;
        let plan = Plan::of(&WithLogProbs(self.clone().independent()), &target)?;
        plan.checked_events(&target)?;
        let report = Tensor::<D>::from_dispatch(backends::run(
            Job::keyless(&plan, target),
            plan.inputs,
            None,
        ));
        let [drawn, floors] = [0, 2].map(|at| report.clone().narrow(D - 1, at, 1).into());
        let classes = Tensor::<1, Int>::arange(0..self.count() as i64, &report.device());
        site.evaluate(coupled::is_kept, &[entries.detach().into(), floors, classes.into(), drawn])
    }

    fn ln_chances_of<const D: usize>(
        &self,
        values: &TensorParameter,
        site: &Site,
    ) -> Result<Tensor<D>> {
        let (all, classes) = (self.ln_chances::<D>(site)?, self.count());
        let dtype = require("values", values.dtype(), !values.dtype().is_float(), "integers")?;
        let mut shape = values.shape().to_vec();
        shape[..D - 1]
            .iter_mut()
            .zip(all.dims())
            .filter(|(len, _)| **len == 1)
            .for_each(|(len, own)| *len = own);
        let rows_shape = [&shape[..D - 1], &[classes]].concat();
        let all = site.spread::<D>(&TensorParameter::new("entries", all), &rows_shape)?;
        let target = site.target(&shape)?;
        let drawn = adopt(
            Tensor::<D, Int>::from_dispatch(values.broadcast(&shape, dtype, &target)?),
            &all.device(),
        );
        if target.bytes() == 0 {
            return Ok(drawn.float());
        }
        let held = drawn.clone().clamp(0, classes as i64 - 1);
        let mut possible = held.clone().equal(drawn);
        let mut own = all.clone().gather(D - 1, held.clone());
        if !self.replaces() {
            target.backend.check_exp_and_log(site.dtype)?;
            let none_taken = Tensor::<D, Int>::zeros(all.shape(), &all.device());
            let taken = none_taken.scatter(
                D - 1,
                held.clone(),
                possible.clone().int(),
                IndexingUpdateOp::Add,
            );
            possible = possible.bool_and(taken.clone().gather(D - 1, held).equal_elem(1));
            let left = all.mask_fill(taken.greater_elem(0), NEVER);
            let [drawn, left] =
                [own.clone(), left].map(|x| rows(x.clamp_min(NEVER).into_dispatch()));
            own = own.clone() - ln_totals_left(drawn, left).reshape(own.shape());
        }
        site.evaluate(coupled::kept_score, &[own.into(), possible.int().into()])
    }
}

impl Forms for Categorical {
    fn form<const D: usize>(
        &self,
        asked: Asked<'_, Self>,
        site: &Site,
    ) -> Result<Option<Tensor<D>>> {
        let site = &site.widened()?;
        let terms: Tensor<D> = match asked {
            Asked::LogProb(values) => return self.ln_chances_of(&values, site).map(Some),
            Asked::Entropy => {
                site.evaluate(coupled::class_entropy, &[self.ln_chances::<D>(site)?.into()])?
            }
            Asked::Kl(other) => {
                require(
                    "classes",
                    other.count(),
                    other.count() == self.count(),
                    format_args!("{} in both", self.count()),
                )?;
                let both =
                    [self.ln_chances::<D>(site)?.into(), other.ln_chances::<D>(site)?.into()];
                site.evaluate(coupled::class_kl, &both)?
            }
            _ => return Ok(None),
        };
        Ok(Some(terms.sum_dim(D - 1)))
    }
}
