//! Parameters that the host needs as numbers, and that may still get a gradient.
//!
//! Their slopes are differences between draws at nearby values, from the same words. Those draws share their normals,
//! so the differences are as smooth as the map is.

use crate::{
    Error, Result,
    distributions::Argument,
    draw::{Gradient, Plan, Slope, Target},
    error::require,
    ops::gradients::flat,
};
use burn::{backend::DispatchTensor, tensor::DType};

/// Plans a process as the draw at hand does: with its own normals, or with given ones.
pub type PlanOf<'a, T> = &'a dyn Fn(T, &Target) -> Result<Plan>;

/// A number, or the one element of a tensor.
#[derive(Clone, derive_more::Debug)]
#[debug("{value:?}")]
pub(super) struct Learned {
    pub name: &'static str,
    pub value: f64,
    pub tracked: Option<DispatchTensor>,
}

/// Offsets in steps, with their weights. All are of second order.
const STENCILS: [&[(f64, f64)]; 3] = [
    &[(1.0, 0.5), (-1.0, -0.5)],
    &[(0.0, 1.5), (-1.0, -2.0), (-2.0, 0.5)],
    &[(0.0, -1.5), (1.0, 2.0), (2.0, -0.5)],
];

impl Learned {
    /// It waits for a tensor's device.
    pub(super) fn read(
        name: &'static str,
        given: impl Into<Argument>,
        check: fn(&'static str, f64) -> Result<f64>,
    ) -> Result<Self> {
        let given = given.into();
        let Some(tensor) = given.tensor() else {
            return Ok(Self {
                name,
                value: check(name, given.number().unwrap_or(f64::NAN))?,
                tracked: None,
            });
        };
        let one = tensor.shape().num_elements() == 1 && tensor.dtype().is_float();
        require(name, &given, one, "a number, or a float tensor of one element")?;
        let element = flat(tensor.given());
        let value = check(name, element.clone().without_autodiff().into_scalar())?;
        Ok(Self { name, value, tracked: tensor.is_tracked().then(|| element.into_dispatch()) })
    }

    /// A stencil serves if its draws exist and take as many words, since an embedding may grow at any value.
    fn slope(
        &self,
        reach: f64,
        wide: &Target,
        plan_at: impl Fn(f64) -> Result<Plan>,
    ) -> Result<Slope> {
        let words = plan_at(self.value)?.routine.words(2);
        let widest = reach / if wide.dtype == DType::F64 { 1024.0 } else { 128.0 };
        let by = |step: f64, stencil: &[(f64, f64)]| {
            let term = |&(offset, weight): &(f64, f64)| {
                let plan = plan_at(self.value + offset * step).ok()?;
                (plan.routine.words(2) == words).then(|| (weight / step, plan))
            };
            stencil.iter().map(term).collect()
        };
        let mut tries = [widest, widest / 8.0]
            .into_iter()
            .flat_map(|step| STENCILS.map(|stencil| (step, stencil)));
        let rough = || {
            Error::invalid(
                self.name,
                self.value,
                "such that nearby values draw alike, for its gradient",
            )
        };
        tries.find_map(|(step, stencil)| by(step, stencil)).ok_or_else(rough)
    }
}

/// A parameter, the distance over which the values bend in it, and the process at another value of it. Where they do not
/// bend, the process is instead the part that is in proportion to it.
pub(super) type Varied<'a, T> = (&'a Learned, Option<f64>, &'a dyn Fn(f64) -> Result<T>);

pub(super) fn gradient<T>(
    parameters: &[Varied<'_, T>],
    target: &Target,
    plan_of: PlanOf<'_, T>,
) -> Result<Option<Gradient>> {
    let mut terms = Vec::new();
    for &(learned, reach, at) in parameters {
        let Some(tracked) = learned.tracked.clone() else { continue };
        let (wide, device) = (target.widened()?, flat(tracked.clone()).device().without_autodiff());
        require(
            learned.name,
            &device,
            device == wide.device,
            format_args!("on the draw's device, {:?}", wide.device),
        )?;
        let plan_at = |value| plan_of(at(value)?, &wide);
        let slope = match reach {
            Some(reach) => learned.slope(reach, &wide, plan_at)?,
            None => vec![(1.0, plan_at(1.0)?)],
        };
        terms.push((tracked, slope));
    }
    Ok(Gradient::of_slopes(terms))
}
