//! A closed form at given arguments, as a draw that takes no words.

use super::with_real;
use crate::{
    Error, Result,
    draw::{
        Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::require,
};
use burn::backend::{DispatchTensor, TensorMetadata};
use burn_rng_kernels::__private::{Evaluation, families::Program};

/// The most numbers in a wire form. The longest of our own has about a tenth of that.
const MOST_SCALARS: usize = 1 << 16;

/// Its outputs lie one after another along the target's first axis.
#[derive(Clone)]
pub(crate) struct Form {
    pub program: Program,
    /// For each argument, a number, or else the next of the tensors.
    pub numbers: Vec<Option<f64>>,
    /// In the target's dtype, and each with the shape of one output.
    pub tensors: Vec<DispatchTensor>,
}

impl Planner for Form {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let program = self.program.clone();
        let plan = with_real!(target.dtype, F => {
            let numbers = self.numbers.iter().map(|number| number.map(|number| number as F)).collect();
            Plan::elements(Evaluation::<F> { program, numbers })
        });
        Ok(plan.reading(self.tensors.clone()))
    }
}

/// The scalars are the number of arguments, a flag and a number for each, and then the program.
impl Encode for Form {
    fn wire_form(&self, _target: &Target) -> WireForm {
        let numbers = self.numbers.iter().flat_map(|x| [x.is_some().into(), x.unwrap_or(0.0)]);
        let scalars = [self.numbers.len() as f64].into_iter().chain(numbers);
        WireForm::new(Self::NAMES[0], scalars.chain(self.program.encode()))
    }
}

impl Decode for Form {
    const NAMES: &[&str] = &["closed_form"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        let Received { scalars, tensors, target, .. } = *received;
        let ([count], len) = (received.scalars()?, scalars.len());
        require("scalars", len, len <= MOST_SCALARS, format_args!("at most {MOST_SCALARS}"))?;
        let malformed =
            || Error::invalid("scalars", len, "the arguments of a program, and its steps");
        let count = len.min(count as usize);
        let (given, steps) = scalars[1..].split_at_checked(2 * count).ok_or_else(malformed)?;
        let program = Program::decode(steps, count).ok_or_else(malformed)?;
        let numbers: Vec<_> =
            given.chunks(2).map(|pair| (pair[0] != 0.0).then_some(pair[1])).collect();

        let (outputs, elements) = (program.outputs(), target.shape.num_elements());
        let fits = |tensor: &DispatchTensor| {
            tensor.dtype() == target.dtype && tensor.shape().num_elements() == elements / outputs
        };
        let sound = target.dtype.is_float()
            && elements.is_multiple_of(outputs)
            && tensors.len() == numbers.iter().filter(|number| number.is_none()).count()
            && tensors.iter().all(fits);
        require(
            "tensors",
            tensors.len(),
            sound,
            "one for each argument without a number, like an output",
        )?;
        Ok(Self { program, numbers, tensors: tensors.to_vec() })
    }
}
