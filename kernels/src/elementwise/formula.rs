//! The routine of every formula.

use super::host::fill;
use crate::{
    engines::Position,
    families::{
        formula::{
            Formula, Needs, Noise, Outcome, Parameter, Parameters,
            sampler::{Call, Code, FormulaSampler},
        },
        samplers::MAX_INPUTS,
    },
    launch::{Axis, Buffers, HostInput, InlineSampler, Layout, Routine, Storage},
    math::Real,
};
use cubecl::prelude::*;
use std::{marker::PhantomData, mem::MaybeUninit};

pub const MAX_PARAMETERS: usize = MAX_INPUTS;

type HostLoop<F> = fn(Call<F>, &Layout, &[HostInput<'_>], &mut [MaybeUninit<u8>]);

/// The values that an output holds.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    /// Where a value that must be above 0 saturates.
    pub least: f64,
    pub greatest: f64,
    /// The step from 1 to the next value.
    pub epsilon: f64,
    /// What marks an element whose parameters are invalid.
    pub invalid: f64,
}

/// A formula with its parameters.
#[derive(Clone, Copy, Debug)]
pub struct Applied<F: Real> {
    call: Call<F>,
    host_loop: HostLoop<F>,
}

impl<F: Real> Applied<F> {
    /// For numbers that are in their ranges.
    pub fn to_numbers<T: Formula>(numbers: [f64; MAX_PARAMETERS], output: Output) -> Self {
        Self::new::<T, true>(numbers.map(Some), 0, output)
    }

    /// The parameters without a number are the inputs, in order. `which` is for a `SlopeOf`.
    pub fn to_tensors<T: Formula>(
        numbers: [Option<f64>; MAX_PARAMETERS],
        which: usize,
        output: Output,
    ) -> Self {
        Self::new::<T, false>(numbers, which, output)
    }

    fn new<T: Formula, const NUMBERS: bool>(
        numbers: [Option<f64>; MAX_PARAMETERS],
        which: usize,
        output: Output,
    ) -> Self {
        let [a, b, c, d] = std::array::from_fn(|at| {
            let spare = Parameter::real("spare");
            T::PARAMETERS.get(at).unwrap_or(&spare).rounded(numbers[at].unwrap_or(0.0))
        });
        // Just over half of the widest step.
        let margin = output.epsilon * (0.5 + 1.0 / 256.0);
        let [least, greatest, margin, nan, invalid] =
            [output.least, output.greatest, margin, f64::NAN, output.invalid].map(F::rounded);
        let code = Code::of::<T>(numbers.map(|number| number.is_none()), which);
        Self {
            call: Call { a, b, c, d, least, greatest, margin, nan, invalid, code },
            host_loop: |call, layout, inputs, output| {
                fill(&FormulaSampler::<T, F, NUMBERS>(call, PhantomData), layout, inputs, output);
            },
        }
    }

    /// One loop serves every mix, since it reads a number as a tensor that is broadcast.
    fn run_on_host(&self, layout: &Layout, inputs: &[HostInput], output: &mut [MaybeUninit<u8>]) {
        let Call { a, b, c, d, code, .. } = self.call;
        let (numbers, mut tensors) = ([a, b, c, d], inputs.iter().cloned());
        let everywhere = |number| HostInput {
            bytes: bytemuck::bytes_of(number),
            storage: Storage::of::<F>(),
            broadcast: vec![Axis { len: usize::MAX, stride: 0 }],
        };
        let given = numbers.iter().zip(code.tensors).filter(|_| !inputs.is_empty());
        let all: Vec<_> = given
            .filter_map(
                |(number, read)| if read { tensors.next() } else { Some(everywhere(number)) },
            )
            .collect();
        (self.host_loop)(self.call, layout, &all, output);
    }
}

/// Stands for every formula with these [`Needs`] in a kernel's type.
struct AnyWith<const NEEDS: usize>;

#[cube]
impl<const NEEDS: usize> Formula for AnyWith<NEEDS> {
    const NAME: &'static str = "any";
    const PARAMETERS: &'static [Parameter] = &[];
    const NEEDS: Needs = Needs::ALL[NEEDS];

    fn sample<F: Real>(_noise: Noise<F>, parameters: Parameters<F>) -> Outcome<F> {
        Outcome::<F>::sure(parameters.invalid)
    }
}

/// Calls `with` on the routine that puts `call` in a kernel.
fn in_kernel<F: Real, R>(call: Call<F>, with: impl FnOnce(&dyn Routine) -> R) -> R {
    fn sampler<F: Real, const NEEDS: usize>(call: Call<F>) -> impl Routine {
        FormulaSampler::<AnyWith<NEEDS>, F, true>(call, PhantomData)
    }
    match call.code.needs {
        Needs::Uniform => with(&sampler::<F, { Needs::Uniform as usize }>(call)),
        Needs::TwoUniforms => with(&sampler::<F, { Needs::TwoUniforms as usize }>(call)),
        Needs::Normal => with(&sampler::<F, { Needs::Normal as usize }>(call)),
        Needs::Tries => with(&sampler::<F, { Needs::Tries as usize }>(call)),
        Needs::ShortTries => with(&sampler::<F, { Needs::ShortTries as usize }>(call)),
    }
}

/// Not generic, so that crates with formulas of their own do not compile the kernels again.
macro_rules! routines {
    ($($real:ty),*) => {$(
        // SAFETY: it runs as any sampler does.
        unsafe impl Routine for Applied<$real> {
            fn words(&self, events: u64) -> u128 {
                in_kernel(self.call, |routine| routine.words(events))
            }

            fn group_words(&self) -> u64 {
                in_kernel(self.call, |routine| routine.group_words())
            }

            fn inline(&self, position: Position) -> Option<InlineSampler> {
                in_kernel(self.call, |routine| routine.inline(position))
            }

            fn run(&self, layout: &Layout, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
                self.run_on_host(layout, inputs, output);
            }

            unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
                // SAFETY: the caller's promise is the one that this needs.
                in_kernel(self.call, |routine| unsafe { routine.launch(client, layout, buffers) });
            }
        }
    )*};
}

routines!(f32, f64);
