//! The routine of every formula.

use super::{
    Formula, Needs, Noise, Outcome, Parameters,
    sampler::{Code, Coded, Typed},
};
use crate::{
    elementwise::{fill, launch},
    launch::{Buffers, HostInput, Layout, Routine},
    math::Real,
    samplers::MAX_INPUTS,
};
use cubecl::prelude::*;
use std::{marker::PhantomData, mem::MaybeUninit};

pub const MAX_PARAMETERS: usize = MAX_INPUTS;

type HostLoop<F> = fn(Coded<F>, &Layout, &[HostInput<'_>], &mut [MaybeUninit<u8>]);

/// The values that an output holds.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// Where a value that must be above 0 saturates.
    pub least: f64,
    pub greatest: f64,
    /// The step from 1 to the next value.
    pub epsilon: f64,
}

/// A formula with its parameters.
#[derive(Clone, Copy, Debug)]
pub struct Applied<F: Real> {
    pub(crate) coded: Coded<F>,
    host_loop: HostLoop<F>,
}

impl<F: Real> Applied<F> {
    /// Without `scalars`, the parameters are the inputs.
    pub fn new<T: Formula>(scalars: Option<&[f64]>, output: Grid) -> Self {
        let scalar = |number: usize| {
            let given = scalars.and_then(|all| all.get(number)).zip(T::PARAMETERS.get(number));
            F::rounded(given.map_or(0.0, |(&value, parameter)| match parameter.least > 0.0 {
                true => value.max(parameter.held::<F>()[0]),
                false => value,
            }))
        };
        let ([a, b, c, d], each) = (std::array::from_fn(scalar), scalars.is_none());
        // Just over half of the widest step.
        let margin = output.epsilon * (0.5 + 1.0 / 256.0);
        let [least, margin, greatest] = [output.least, margin, output.greatest].map(F::rounded);
        Self {
            coded: Coded {
                a,
                b,
                c,
                d,
                least,
                margin,
                greatest,
                invalid: F::NAN,
                each,
                code: Code::of::<T>(),
            },
            host_loop: |coded, layout, inputs, output| {
                fill(&Typed::<T, F>(coded, PhantomData), layout, inputs, output);
            },
        }
    }
}

/// Declares, for each of the [`Needs`], a formula that stands for all those with it in a kernel's type.
macro_rules! stand_ins {
    ($($needs:ident),*) => {
        $(
            struct $needs;

            #[cube]
            impl Formula for $needs {
                const NAME: &'static str = stringify!($needs);
                const PARAMETERS: &'static [super::Parameter] = &[];
                const NEEDS: Needs = Needs::$needs;

                fn sample<F: Real>(_noise: Noise<F>, parameters: Parameters<F>) -> Outcome<F> {
                    Outcome::<F>::sure(parameters.invalid)
                }
            }
        )*

        /// # Safety
        ///
        /// As for [`Routine::launch`].
        unsafe fn launch_coded<F: Real>(coded: &Coded<F>, client: &Client, layout: &Layout, buffers: Buffers) {
            // SAFETY: the caller's promise is the one that this needs.
            unsafe {
                match coded.code.needs {
                    $(Needs::$needs => launch::<Typed<$needs, F>>(&|| coded.arg(), client, layout, buffers, 0),)*
                }
            }
        }
    };
}

stand_ins!(Uniform, TwoUniforms, Normal, Tries);

/// Not generic, so that crates with formulas of their own do not compile the kernels again.
macro_rules! routines {
    ($($real:ty),*) => {$(
        // SAFETY: it runs as any sampler does.
        unsafe impl Routine for Applied<$real> {
            fn words(&self, events: u64) -> u128 {
                let needs = self.coded.code.needs;
                (u128::from(events) * needs.words::<$real>() as u128).div_ceil(needs.values() as u128)
            }

            fn group_words(&self) -> u64 {
                let needs = self.coded.code.needs;
                if needs.values() > 1 { needs.words::<$real>() as u64 } else { 1 }
            }

            fn run(&self, layout: &Layout, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
                (self.host_loop)(self.coded, layout, inputs, output);
            }

            unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
                // SAFETY: the caller's promise is the one that this needs.
                unsafe { launch_coded(&self.coded, client, layout, buffers) };
            }
        }
    )*};
}

routines!(f32, f64);
