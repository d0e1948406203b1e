//! A formula as a sampler.
//!
//! A kernel gets the formula's code as a compile-time value, so all formulas share the Rust that builds
//! kernels. Only the host's loop is compiled again for each.

use super::{Formula, Needs, Noise, NoiseExpand, Outcome, Parameter, Parameters, ParametersExpand};
use crate::{
    engines::{Block, BlockExpand},
    math::{Real, bounded, constant, is_number, is_positive},
    samplers::{Inputs, InputsExpand, MAX_INPUTS, OutcomeExpand, Sampler},
};
use cubecl::prelude::*;
use std::{
    any::{TypeId, type_name},
    fmt,
    hash::{Hash, Hasher},
    marker::PhantomData,
};

/// A formula without its type.
#[derive(Clone, Copy)]
pub struct Code<F: Real> {
    id: TypeId,
    name: &'static str,
    pub(crate) needs: Needs,
    parameters: &'static [Parameter],
    expand: fn(&Scope, NoiseExpand<F>, ParametersExpand<F>) -> OutcomeExpand<F>,
}

impl<F: Real> Code<F> {
    pub(crate) fn of<T: Formula>() -> Self {
        let (id, name, expand) = (TypeId::of::<T>(), type_name::<T>(), T::__expand_sample::<F>);
        Self { id, name, needs: T::NEEDS, parameters: T::PARAMETERS, expand }
    }
}

impl<F: Real> PartialEq for Code<F> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl<F: Real> Eq for Code<F> {}

impl<F: Real> Hash for Code<F> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

/// Unique, even among two versions of one crate.
impl<F: Real> fmt::Debug for Code<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::<{}>/{:?}", self.name, type_name::<F>(), self.id)
    }
}

/// A formula with its parameters. With `each`, they are the inputs.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
pub struct Coded<F: Real> {
    pub(crate) a: F,
    pub(crate) b: F,
    pub(crate) c: F,
    pub(crate) d: F,
    pub(crate) least: F,
    pub(crate) margin: F,
    /// Values saturate at plus or minus this.
    pub(crate) greatest: F,
    pub(crate) invalid: F,
    #[cube(comptime)]
    pub(crate) each: bool,
    #[cube(comptime)]
    pub(crate) code: Code<F>,
}

impl<F: Real> Coded<F> {
    pub(crate) fn arg(&self) -> CodedLaunch<F> {
        CodedLaunch::new(
            self.a,
            self.b,
            self.c,
            self.d,
            self.least,
            self.margin,
            self.greatest,
            self.invalid,
            self.each,
            self.code,
        )
    }
}

/// Parameter `number`, and whether it is in its range. If not, an ordinary value takes its place, so that no formula
/// meets a NaN or works long on an extreme.
#[cube]
#[inline(always)]
fn checked<F: Real>(
    x: F,
    #[comptime] all: &'static [Parameter],
    #[comptime] number: usize,
) -> (F, bool) {
    if comptime!(number < all.len()) {
        let (least, greatest) = (comptime!(all[number].least), comptime!(all[number].greatest));
        let low = constant::<F>(comptime!(all[number].held::<F>()[0]));
        let high = constant::<F>(comptime!(all[number].held::<F>()[1]));
        // A range without an end takes in infinity.
        let above = if comptime!(least > 0.0 && least < all[number].held::<F>()[0]) {
            is_positive::<F>(x)
        } else {
            x >= low || comptime!(least == f64::NEG_INFINITY).runtime()
        };
        let below = x <= high || comptime!(greatest == f64::INFINITY).runtime();
        let valid = is_number::<F>(x) && above && below;
        (bounded::<F>(select(valid, x, constant::<F>(1.0)), low, high), valid)
    } else {
        (constant::<F>(0.0), true.runtime())
    }
}

#[cube]
impl<F: Real> Coded<F> {
    /// The parameters, and whether they are in range. Scalars have been checked.
    #[inline(always)]
    fn parameters(
        &self,
        inputs: Inputs<F>,
        #[comptime] all: &'static [Parameter],
    ) -> (Parameters<F>, bool) {
        let (a, first) = self.parameter(self.a, inputs.first, all, 0usize);
        let (b, second) = self.parameter(self.b, inputs.second, all, 1usize);
        let (c, third) = self.parameter(self.c, inputs.third, all, 2usize);
        let (d, fourth) = self.parameter(self.d, inputs.fourth, all, 3usize);
        (
            Parameters::<F> {
                a,
                b,
                c,
                d,
                invalid: self.invalid,
                least: self.least,
                margin: self.margin,
            },
            first && second && third && fourth,
        )
    }

    /// One at a time and without a branch, or the host's loop would not be vectorised.
    #[inline(always)]
    fn parameter(
        &self,
        scalar: F,
        entry: F,
        #[comptime] all: &'static [Parameter],
        #[comptime] number: usize,
    ) -> (F, bool) {
        let (held, valid) = checked::<F>(entry, all, number);
        let each = comptime!(self.each).runtime();
        (select(each, held, scalar), valid || !each)
    }

    /// A NaN stays one, and so a rejection that is not tried again shows.
    #[inline(always)]
    fn finished(&self, tried: Outcome<F>, valid: bool) -> Outcome<F> {
        let value = bounded::<F>(tried.value, -self.greatest, self.greatest);
        let sound = valid && tried.accepted && is_number::<F>(tried.value);
        Outcome::<F>::new(select(sound, value, self.invalid), tried.accepted || !valid)
    }

    /// In a kernel, value `lane` of a group.
    pub(crate) fn sample(
        &self,
        words: Block,
        inputs: Inputs<F>,
        #[comptime] lane: usize,
    ) -> Outcome<F> {
        let code = comptime!(self.code);
        let (parameters, valid) = self.parameters(inputs, comptime!(code.parameters));
        let noise = Noise::<F>::new(words, comptime!(code.needs), lane);
        self.finished(expanded::<F>(noise, parameters, code), valid)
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

/// The sampler of formula `T`. A kernel takes only the [`Needs`] from `T`, and the rest from the code.
pub(crate) struct Typed<T, F: Real>(pub Coded<F>, pub PhantomData<T>);

impl<T, F: Real> Clone for Typed<T, F> {
    fn clone(&self) -> Self {
        Self(self.0, PhantomData)
    }
}

impl<T, F: Real> fmt::Debug for Typed<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T, F: Real> CubeType for Typed<T, F> {
    type ExpandType = CodedExpand<F>;
}

impl<T: 'static, F: Real> LaunchArg for Typed<T, F> {
    type RuntimeArg = CodedLaunch<F>;
    type CompilationArg = <Coded<F> as LaunchArg>::CompilationArg;

    fn register(arg: Self::RuntimeArg, launcher: &mut KernelLauncher) -> Self::CompilationArg {
        Coded::register(arg, launcher)
    }

    fn expand(arg: &Self::CompilationArg, builder: &mut KernelBuilder) -> CodedExpand<F> {
        Coded::expand(arg, builder)
    }
}

impl<T: Formula, F: Real> Sampler for Typed<T, F> {
    type Value = F;
    const WORDS: usize = T::NEEDS.words::<F>();
    const VALUES: usize = T::NEEDS.values();
    const INPUTS: usize = MAX_INPUTS;
    const REJECTS: bool = matches!(T::NEEDS, Needs::Tries);

    #[inline(always)]
    fn sample(this: &Self, words: Block, inputs: Inputs<F>, lane: usize) -> Outcome<F> {
        let (parameters, valid) = this.0.parameters(inputs, T::PARAMETERS);
        this.0.finished(T::sample(Noise::new(words, T::NEEDS, lane), parameters), valid)
    }

    fn __expand_sample(
        scope: &Scope,
        this: &CodedExpand<F>,
        words: BlockExpand,
        inputs: InputsExpand<F>,
        lane: usize,
    ) -> OutcomeExpand<F> {
        this.__expand_sample_method(scope, words, inputs, lane)
    }
}
