//! A formula as a sampler.
//!
//! A kernel gets the formula's code as a compile-time value, so all formulas share the Rust that builds
//! kernels. Only the host's loop is compiled again for each.

use super::{
    Fits, Formula, Needs, Noise, NoiseExpand, Outcome, Parameter, Parameters, ParametersExpand,
    parameters::in_range,
};
use crate::{
    engines::{Block, BlockExpand},
    families::samplers::{Inputs, InputsExpand, MAX_INPUTS, OutcomeExpand, Sampler, SamplerArg},
    math::{Real, bounded, intrinsics::convert, is_number},
};
use cubecl::prelude::*;
use std::{
    any::{TypeId, type_name},
    fmt,
    hash::{Hash, Hasher},
    marker::PhantomData,
};

/// All that a kernel's code depends on: a formula without its type, and where its parameters come from.
#[derive(Clone, Copy)]
pub struct Code<F: Real> {
    id: TypeId,
    name: &'static str,
    pub(crate) needs: Needs,
    parameters: &'static [Parameter],
    fits: Fits,
    expand: fn(&Scope, NoiseExpand<F>, ParametersExpand<F>) -> OutcomeExpand<F>,
    /// For each parameter, whether it is the next of the kernel's inputs.
    pub(crate) tensors: [bool; MAX_INPUTS],
    /// See [`Parameters::which`].
    which: usize,
}

impl<F: Real> Code<F> {
    pub(crate) fn of<T: Formula>(tensors: [bool; MAX_INPUTS], which: usize) -> Self {
        let (id, name, expand) = (TypeId::of::<T>(), type_name::<T>(), T::__expand_sample::<F>);
        let (needs, parameters, fits) = (T::NEEDS, T::PARAMETERS, T::FITS);
        Self { id, name, needs, parameters, fits, expand, tensors, which }
    }

    fn identity(&self) -> (TypeId, [bool; MAX_INPUTS], usize) {
        (self.id, self.tensors, self.which)
    }
}

impl<F: Real> PartialEq for Code<F> {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl<F: Real> Eq for Code<F> {}

impl<F: Real> Hash for Code<F> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

/// CubeCL's cache on disk tells kernels apart by this.
impl<F: Real> fmt::Debug for Code<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::<{}>{:?}", self.name, type_name::<F>(), self.identity())
    }
}

/// A formula with those of its parameters that are numbers, and the values that its output holds.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Call<F: Real> {
    pub(crate) a: F,
    pub(crate) b: F,
    pub(crate) c: F,
    pub(crate) d: F,
    pub(crate) least: F,
    pub(crate) greatest: F,
    pub(crate) margin: F,
    pub(crate) nan: F,
    /// What is stored in place of a NaN.
    pub(crate) invalid: F,
    #[cube(comptime)]
    pub(crate) code: Code<F>,
}

#[cube]
impl<F: Real> Call<F> {
    #[inline(always)]
    fn numbers(&self) -> Inputs<F> {
        Inputs::<F> { first: self.a, second: self.b, third: self.c, fourth: self.d }
    }

    /// The parameters, and whether they are in range. If all are `numbers`, they have been checked.
    #[inline(always)]
    fn parameters(
        &self,
        given: Inputs<F>,
        #[comptime] all: &'static [Parameter],
        #[comptime] numbers: bool,
        #[comptime] fits: Fits,
    ) -> (Parameters<F>, bool) {
        let (a, first) = parameter::<F>(given.first, all, 0usize, numbers, fits);
        let (b, second) = parameter::<F>(given.second, all, 1usize, numbers, fits);
        let (c, third) = parameter::<F>(given.third, all, 2usize, numbers, fits);
        let (d, fourth) = parameter::<F>(given.fourth, all, 3usize, numbers, fits);
        let parameters = Parameters::<F> {
            a,
            b,
            c,
            d,
            invalid: if comptime!(fits == Fits::Always) { self.invalid } else { self.nan },
            least: self.least,
            greatest: self.greatest,
            margin: self.margin,
            numbers,
            which: comptime!(self.code.which),
        };
        (parameters, first && second && third && fourth)
    }

    /// A NaN is marked as invalid, and so is a rejection that is not tried again.
    #[inline(always)]
    fn finished(
        &self,
        tried: Outcome<F>,
        valid: bool,
        #[comptime] numbers: bool,
        #[comptime] fits: Fits,
    ) -> Outcome<F> {
        if comptime!(numbers && fits != Fits::Unknown) {
            tried
        } else if comptime!(fits == Fits::Always) {
            Outcome::<F>::new(select(valid, tried.value, self.invalid), tried.accepted || !valid)
        } else {
            let value = bounded::<F>(tried.value, -self.greatest, self.greatest);
            let sound = valid && tried.accepted && is_number::<F>(tried.value);
            Outcome::<F>::new(select(sound, value, self.invalid), tried.accepted || !valid)
        }
    }

    /// In a kernel, value `lane` of a group.
    #[allow(dead_code)] // Only its expansion is used.
    fn sample(&self, words: Block, inputs: Inputs<F>, #[comptime] lane: usize) -> Outcome<F> {
        let code = comptime!(self.code);
        let given = Inputs::<F> {
            first: argument::<F>(self.a, inputs, comptime!(code.tensors), 0usize),
            second: argument::<F>(self.b, inputs, comptime!(code.tensors), 1usize),
            third: argument::<F>(self.c, inputs, comptime!(code.tensors), 2usize),
            fourth: argument::<F>(self.d, inputs, comptime!(code.tensors), 3usize),
        };
        let numbers = comptime!(!code.tensors.contains(&true));
        let (parameters, valid) =
            self.parameters(given, comptime!(code.parameters), numbers, comptime!(code.fits));
        let noise = Noise::<F>::new(words, comptime!(code.needs), lane);
        let tried = expanded::<F>(noise, parameters, code);
        self.finished(tried, valid, numbers, comptime!(code.fits))
    }
}

#[cube]
#[inline(always)]
fn parameter<F: Real>(
    x: F,
    #[comptime] all: &'static [Parameter],
    #[comptime] number: usize,
    #[comptime] checked: bool,
    #[comptime] fits: Fits,
) -> (F, bool) {
    if comptime!(checked) {
        (x, true.runtime())
    } else {
        let (held, valid) = in_range::<F>(x, all, number);
        // An invalid entry costs such a formula no more than a valid one, so none needs replacing.
        let as_given =
            comptime!(fits == Fits::Always && number < all.len() && all[number].subnormal);
        (if comptime!(as_given) { x } else { held }, valid)
    }
}

/// What was given as parameter number `at`: `number`, or one of the inputs.
#[cube]
fn argument<F: Real>(
    number: F,
    inputs: Inputs<F>,
    #[comptime] tensors: [bool; MAX_INPUTS],
    #[comptime] at: usize,
) -> F {
    let earlier = comptime!(tensors[..at].iter().filter(|&&tensor| tensor).count());
    if comptime!(!tensors[at]) {
        number
    } else if comptime!(earlier < 2) {
        if comptime!(earlier == 0) { inputs.first } else { inputs.second }
    } else if comptime!(earlier == 2) {
        inputs.third
    } else {
        inputs.fourth
    }
}

#[cube]
#[allow(unused_variables)] // Used in the expansion.
fn expanded<F: Real>(
    noise: Noise<F>,
    parameters: Parameters<F>,
    #[comptime] code: Code<F>,
) -> Outcome<F> {
    intrinsic!(|scope| (code.expand)(scope, noise, parameters))
}

/// The sampler of formula `T`. A kernel takes only the [`Needs`] from `T`, and the rest from the code. On the host
/// the parameters are the call's `NUMBERS`, or else all are inputs.
pub(crate) struct FormulaSampler<T, F: Real, const NUMBERS: bool>(pub Call<F>, pub PhantomData<T>);

impl<T, F: Real, const NUMBERS: bool> Clone for FormulaSampler<T, F, NUMBERS> {
    fn clone(&self) -> Self {
        Self(self.0, PhantomData)
    }
}

impl<T, F: Real, const NUMBERS: bool> fmt::Debug for FormulaSampler<T, F, NUMBERS> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T, F: Real, const NUMBERS: bool> CubeType for FormulaSampler<T, F, NUMBERS> {
    type ExpandType = CallExpand<F>;
}

impl<T: 'static, F: Real, const NUMBERS: bool> LaunchArg for FormulaSampler<T, F, NUMBERS> {
    type RuntimeArg = CallLaunch<F>;
    type CompilationArg = <Call<F> as LaunchArg>::CompilationArg;

    fn register(arg: Self::RuntimeArg, launcher: &mut KernelLauncher) -> Self::CompilationArg {
        Call::register(arg, launcher)
    }

    fn expand(arg: &Self::CompilationArg, builder: &mut KernelBuilder) -> CallExpand<F> {
        Call::expand(arg, builder)
    }
}

impl<T: Formula, F: Real, const NUMBERS: bool> SamplerArg for FormulaSampler<T, F, NUMBERS> {
    fn arg(&self) -> CallLaunch<F> {
        let Call { a, b, c, d, least, greatest, margin, nan, invalid, code } = self.0;
        CallLaunch::new(a, b, c, d, least, greatest, margin, nan, invalid, code)
    }
}

impl<T: Formula, F: Real, const NUMBERS: bool> Sampler for FormulaSampler<T, F, NUMBERS> {
    type Value = F;
    const WORDS: usize = T::NEEDS.words::<F>();
    const VALUES: usize = T::NEEDS.values();
    const INPUTS: usize = if NUMBERS { 0 } else { T::PARAMETERS.len() };
    const REJECTS: bool = T::NEEDS.rejects();
    const FUSES: bool = !Self::REJECTS;
    const LOOPS: fn(Inputs<F>) -> bool = |inputs| {
        let held = |x, number| convert(in_range::<F>(x, T::PARAMETERS, number).0);
        T::LOOPS(held(inputs.first, 0), held(inputs.second, 1))
    };

    #[inline(always)]
    fn sample(Self(call, _): &Self, words: Block, inputs: Inputs<F>, lane: usize) -> Outcome<F> {
        let given = if NUMBERS { call.numbers() } else { inputs };
        let (parameters, valid) = call.parameters(given, T::PARAMETERS, NUMBERS, T::FITS);
        let tried = T::sample(Noise::new(words, T::NEEDS, lane), parameters);
        call.finished(tried, valid, NUMBERS, T::FITS)
    }

    fn __expand_sample(
        scope: &Scope,
        this: &CallExpand<F>,
        words: BlockExpand,
        inputs: InputsExpand<F>,
        lane: usize,
    ) -> OutcomeExpand<F> {
        this.__expand_sample_method(scope, words, inputs, lane)
    }
}
