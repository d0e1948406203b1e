//! From a formula to a distribution, with numbers or tensors for parameters, gradients and a wire form.

use super::arguments::{Arguments, Numbers, floats, plan_numbers};
use crate::{
    Result,
    draw::{
        Gradient, Plan, Planner, Target,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::require,
};
use burn::tensor::DType;
use burn_rng_kernels::{
    __private::Output,
    formula::{Formula, SlopeOf},
};

/// A public type that holds a formula's arguments.
pub(crate) trait Declared: Send + Sync + Sized + 'static {
    type Formula: Formula;

    fn of(arguments: Arguments) -> Self;

    fn arguments(&self) -> &Arguments;
}

/// What a distribution adds to its formula. The defaults suit floats that may saturate.
pub(crate) trait Family: Declared {
    /// Whether it is known that its values have no slopes, as for counts. A tracked parameter is then a constant to a draw.
    const MAY_LACK_SLOPES: bool = true;

    /// Refuses numbers that are in their ranges but do not go together.
    fn check(_numbers: Numbers) -> Result<()> {
        Ok(())
    }

    /// Refuses numbers whose values the dtype cannot hold.
    fn check_fit(_numbers: Numbers, _dtype: DType) -> Result<()> {
        Ok(())
    }

    /// Where all parameters are numbers, there may be a faster method than the formula.
    fn plan_numbers(&self, numbers: Numbers, dtype: DType) -> Result<Plan> {
        plan_numbers::<Self::Formula>(numbers, floats(dtype, false), dtype)
    }

    fn plan_tensors(&self, target: &Target) -> Result<Plan> {
        self.arguments().plan::<Self::Formula>(floats(target.dtype, true), target)
    }

    /// The numbers, once they are checked, if there is no tensor.
    fn numbers(&self) -> Result<Option<Numbers>> {
        let numbers = self.arguments().checked_numbers()?;
        numbers.map(Self::check).transpose().and(Ok(numbers))
    }
}

impl<D: Family> Planner for D {
    fn parameter_dtype(&self) -> Option<DType> {
        self.arguments().dtype()
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        let arguments = self.arguments();
        if let Some(numbers) = self.numbers()? {
            Self::check_fit(numbers, target.dtype)?;
            return self.plan_numbers(numbers, target.dtype);
        }
        if const { D::Formula::DIFFERENTIABLE } {
            if arguments.slope_in.is_some() {
                // An invalid element gives its parameters no gradient.
                let output = Output { invalid: 0.0, ..floats(target.dtype, true) };
                return arguments.plan::<SlopeOf<D::Formula>>(output, target);
            }
        } else if !D::MAY_LACK_SLOPES
            && let Some((at, _)) = arguments.tensors().find(|(_, tensor)| tensor.is_tracked())
        {
            let cure = "taken `without_autodiff()`, since its formula is not `DIFFERENTIABLE`";
            require(D::Formula::PARAMETERS[at].name(), "tracked", false, cure)?;
        }
        self.plan_tensors(target)
    }

    fn gradient(&self, target: &Target) -> Result<Option<Gradient>> {
        let tensors = self.arguments().tensors().filter(|_| D::Formula::DIFFERENTIABLE);
        let terms = tensors.filter(|(_, tensor)| tensor.is_tracked()).map(|(at, tensor)| {
            let mut arguments = self.arguments().clone();
            arguments.slope_in = Some(at);
            Ok((tensor.given(), vec![(1.0, Plan::of(&Self::of(arguments), &target.widened()?)?)]))
        });
        terms.collect::<Result<_>>().map(Gradient::of_slopes)
    }
}

impl<D: Family> Encode for D {
    fn wire_form(&self, _target: &Target) -> WireForm {
        WireForm::new(D::Formula::NAME, self.arguments().encode())
    }
}

impl<D: Family> Decode for D {
    const NAMES: &[&str] = &[D::Formula::NAME];

    fn decode(received: &Received<'_>) -> Result<Self> {
        Arguments::decode::<D::Formula>(received).map(Self::of)
    }
}

/// Declares a public type for each formula, with an example from the numbers that its parameters are set to. Each also
/// needs an `impl Family`.
macro_rules! families {
    ($(
        $(#[$doc:meta])*
        $type:ident = $formula:path $(, for $kind:ty)?;
        $(#[$errors:meta])*
        new($($name:ident: $number:ty = $example:expr),+);
    )*) => {
        $(
            $(#[$doc])*
            ///
            /// ```
            /// use burn::tensor::{Device, Tensor};
            /// use burn_rng::prelude::*;
            ///
            #[doc = concat!("let law = ", stringify!($type), "::new(", stringify!($($example),+), ")?;")]
            /// let x = Tensor::<1>::random_with([1000], &law, Key::new(0), &Device::flex());
            /// assert!(x.into_data().iter::<f32>().all(f32::is_finite));
            /// # Ok::<(), burn_rng::Error>(())
            /// ```
            #[derive(Clone)]
            pub struct $type(Arguments);

            impl $type {
                /// The same parameters for every element.
                ///
                /// # Errors
                ///
                $(#[$errors])*
                pub fn new($($name: $number),+) -> Result<Self> {
                    let law = Self::per_element($($name),+);
                    law.numbers().and(Ok(law))
                }

                /// The parameters of [`new`](Self::new) as tensors or numbers, in any mix. See
                /// [tensor parameters](crate::distributions#tensor-parameters).
                pub fn per_element($($name: impl Into<Argument>),+) -> Self {
                    Self::of(Arguments::new::<$formula>([$($name.into()),+]))
                }
            }

            impl Declared for $type {
                type Formula = $formula;

                fn of(arguments: Arguments) -> Self {
                    Self(arguments)
                }

                fn arguments(&self) -> &Arguments {
                    &self.0
                }
            }

            $(impl crate::Distribution<$kind> for $type {})?

            impl std::fmt::Debug for $type {
                fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    self.0.describe(stringify!($type), f)
                }
            }
        )*

        pub(super) mod types {
            pub use super::{$($type),*};
        }

        #[cfg(feature = "remote")]
        pub(super) const FAMILIES: &[super::Decoder] = &[$(super::decoder::<$type>()),*];
    };
}
pub(super) use families;
