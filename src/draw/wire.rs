//! A distribution as a name, numbers and tensors, from which a server builds and checks it again.

use super::{Plan, Planner, Target};
use crate::{Error, Result};
use burn::{
    backend::{DispatchTensor, TensorMetadata},
    tensor::{Int, Tensor},
};

/// A distribution's name and scalar parameters. Its tensors travel as its plan's inputs.
#[derive(Clone, Debug)]
pub struct WireForm {
    pub(crate) name: &'static str,
    pub(crate) scalars: Vec<f64>,
}

impl WireForm {
    pub(crate) fn new(name: &'static str, scalars: impl IntoIterator<Item = f64>) -> Self {
        Self { name, scalars: scalars.into_iter().collect() }
    }
}

/// The client's half of a wire form.
pub trait Encode {
    /// A released form may not change: give a new one a new name.
    fn wire_form(&self, target: &Target) -> WireForm;
}

/// The server's half. It goes through the public constructors, so a server checks what it is sent.
pub(crate) trait Decode: Planner + Sized {
    const NAMES: &[&str];

    fn decode(received: &Received<'_>) -> Result<Self>;

    fn plan_received(received: &Received<'_>) -> Result<Plan> {
        Self::decode(received)?.plan(received.target)
    }
}

/// What a client sent.
#[derive(Clone, Copy)]
pub(crate) struct Received<'a> {
    pub name: &'a str,
    pub scalars: &'a [f64],
    pub tensors: &'a [DispatchTensor],
    pub target: &'a Target,
}

impl Received<'_> {
    /// The leading scalars.
    pub(crate) fn scalars<const N: usize>(&self) -> Result<[f64; N]> {
        let few = || Error::invalid("scalars", self.scalars, format_args!("at least {N}"));
        self.scalars.first_chunk().copied().ok_or_else(few)
    }

    /// The leading tensors. Parameters do not look at the rank in a tensor's type.
    pub(crate) fn tensors<const N: usize>(&self) -> Result<[Tensor<1>; N]> {
        let few = || Error::invalid("tensors", self.tensors.len(), format_args!("at least {N}"));
        Ok(self.tensors.first_chunk::<N>().ok_or_else(few)?.clone().map(Tensor::from_dispatch))
    }

    /// Tensor number `number`, which must hold integers.
    pub(crate) fn integers(&self, number: usize) -> Result<Tensor<1, Int>> {
        let found = self.tensors.get(number).filter(|tensor| !tensor.dtype().is_float());
        let missing = || {
            Error::invalid(
                "tensors",
                self.tensors.len(),
                format_args!("such that number {number} holds integers"),
            )
        };
        found.cloned().map(Tensor::from_dispatch).ok_or_else(missing)
    }
}

/// Gives a distribution both halves of its wire form, from its name and the parameters of its `new`, which are its fields.
macro_rules! wire_form {
    ($type:ident, $name:literal) => {
        $crate::draw::wire::wire_form!(@both $type, [$name], |_this| ($name, []), |_received| Ok(Self));
    };
    ($type:ident, $name:literal: $($field:ident),+) => {
        $crate::draw::wire::wire_form!(@both $type, [$name], |this| ($name, [$(this.$field),+]), |received| {
            let [$($field),+] = received.scalars()?;
            Self::new($($field),+)
        });
    };
    (@both $type:ident, $names:expr, |$this:ident| $encode:expr, |$received:ident| $decode:expr) => {
        impl $crate::draw::wire::Encode for $type {
            fn wire_form(&self, _target: &$crate::draw::Target) -> $crate::draw::wire::WireForm {
                let $this = self;
                let (name, scalars) = $encode;
                $crate::draw::wire::WireForm::new(name, scalars)
            }
        }

        impl $crate::draw::wire::Decode for $type {
            const NAMES: &[&str] = &$names;

            fn decode($received: &$crate::draw::wire::Received<'_>) -> $crate::Result<Self> {
                $decode
            }
        }
    };
}
pub(crate) use wire_form;
