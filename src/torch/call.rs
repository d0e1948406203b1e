//! A call of PyTorch's, and the plan that gives its CUDA generator's values.

use crate::{
    Error, Result,
    distributions::{
        dtype::{float_max, int_range, round_down, round_up, within_float},
        with_real,
    },
    draw::{
        Distribution, Plan, Planner, Target, storage,
        wire::{Decode, Encode, Received, WireForm},
    },
    error::{non_negative, positive, probability, require},
};
use burn::tensor::DType;
use burn_rng_kernels::{
    __private::{
        Precision,
        torch::{cuda::*, held},
    },
    Real,
};

/// Far above any card's.
const MOST_THREADS: usize = 1 << 24;

/// What both generators draw.
#[derive(Clone, Copy, Debug)]
pub enum Call {
    Uniform {
        low: f64,
        high: f64,
    },
    Normal {
        mean: f64,
        std: f64,
    },
    Integers {
        low: i64,
        high: i64,
    },
    Bernoulli {
        p: f64,
    },
    Exponential {
        rate: f64,
    },
    /// The exponential of PyTorch 2.16, which changed it on CUDA.
    MirroredExponential {
        rate: f64,
    },
    /// The elements that are kept, of a tensor whose elements have this size.
    Dropout {
        p: f64,
        element_bytes: usize,
    },
}

impl Call {
    /// Refuses what PyTorch refuses, and parameters that the dtype cannot hold.
    pub(crate) fn check(self, dtype: DType) -> Result<()> {
        match self {
            Self::Uniform { low, high } => {
                let width = within_float("high", high, dtype)? - within_float("low", low, dtype)?;
                let most = float_max(dtype);
                let above = format_args!("from `low` ({low}) to {most:e} above it, for {dtype:?}");
                require("high", high, (0.0..=most).contains(&width), above).map(drop)
            }
            Self::Normal { mean, std } => {
                within_float("mean", mean, dtype)?;
                within_float("std", non_negative("std", std)?, dtype).map(drop)
            }
            Self::Integers { low, high } => {
                require("low", low, low < high, format_args!("below `high` ({high})"))?;
                let holds = |value: i64| int_range(dtype).contains(&value.into());
                require("low", low, holds(low), format_args!("a value of {dtype:?}"))?;
                let past = format_args!("at most one past the values of {dtype:?}");
                require("high", high, holds(high - 1), past).map(drop)
            }
            Self::Bernoulli { p } | Self::Dropout { p, .. } => probability("p", p).map(drop),
            Self::Exponential { rate } | Self::MirroredExponential { rate } => {
                positive("rate", rate).map(drop)
            }
        }
    }
}

pub(crate) fn check_threads(threads: usize) -> Result<usize> {
    let valid = (1..=MOST_THREADS).contains(&threads) && threads.is_multiple_of(BLOCK_THREADS);
    let whole = format_args!("a multiple of {BLOCK_THREADS}, from that to {MOST_THREADS}");
    require("threads", threads, valid, whole)
}

/// A call on a card with this many threads.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CudaCall {
    pub call: Call,
    pub threads: usize,
}

impl<K> Distribution<K> for CudaCall {}

impl Planner for CudaCall {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let (card, dtype, len) =
            (check_threads(self.threads)?, target.dtype, target.shape.num_elements());
        self.call.check(dtype)?;
        if target.bytes() > 1 << 31 && !matches!(self.call, Call::Dropout { .. }) {
            let whole = "of at most 2 GiB, since PyTorch draws a larger tensor in pieces";
            return Err(Error::invalid("shape", target.shape.as_slice(), whole));
        }
        macro_rules! threads {
            ($sampler:expr) => {
                Plan::elements(Threads::new($sampler, card))
            };
        }
        Ok(match self.call {
            Call::Uniform { low, high } => {
                with_real!(dtype, F => threads!(uniform::<F>(low, high, dtype)))
            }
            Call::Normal { mean, std } => {
                with_real!(dtype, F => threads!(Normal { mean: F::rounded(mean), std: F::rounded(std) }))
            }
            Call::Integers { low, high } => match (high.abs_diff(low), dtype.size()) {
                (span @ ..WIDE_SPAN, ..=4) => {
                    threads!(Remainder { low: low as u32, span: span as u32 })
                }
                (span @ ..WIDE_SPAN, _) => {
                    threads!(Remainder { low: low as u64, span: span as u32 })
                }
                (span, ..=4) => threads!(WideRemainder { low: low as u32, span: span.into() }),
                (span, _) => threads!(WideRemainder { low: low as u64, span: span.into() }),
            },
            Call::Bernoulli { p } => with_real!(dtype, F => threads!(Below { p: F::rounded(p) })),
            Call::MirroredExponential { rate } if dtype != DType::F64 => {
                let least = if dtype == DType::F16 { 0.5f32.powi(24) } else { 0.0 };
                threads!(MirroredExponential { scale: 1.0 / rate as f32, least })
            }
            Call::Exponential { rate } | Call::MirroredExponential { rate } => {
                with_real!(dtype, F => threads!(Exponential { scale: 1.0 / F::rounded(rate) }))
            }
            Call::Dropout { p, element_bytes } => {
                // An f64 tensor compares the same f32 uniforms with the unrounded probability.
                let p = if element_bytes == 8 { round_up(1.0 - p, DType::F32) } else { 1.0 - p };
                Plan::elements(Threads::dropout(Below { p: p as f32 }, card, len, element_bytes))
            }
        })
    }
}

/// PyTorch rounds the ends, their distance and each value to the dtype.
fn uniform<F: Real>(low: f64, high: f64, dtype: DType) -> Uniform<F> {
    let storage = storage(dtype).expect("checked with the target");
    let hold = |x: f64| if dtype == DType::F64 { x } else { held(x as f32, storage).into() };
    let (low, high) = (hold(low), hold(high));
    let [first_wrapped, last_wrapped] = match dtype.size() {
        2 => [round_down(high.next_down(), dtype), round_up(high.next_up(), dtype)].map(
            |neighbour| {
                let tie = ((high + neighbour) / 2.0) as f32;
                let inwards = if neighbour < high { tie.next_up() } else { tie.next_down() };
                F::rounded(if hold(tie.into()) == high { tie } else { inwards }.into())
            },
        ),
        _ => [F::rounded(high); 2],
    };
    Uniform {
        low: F::rounded(low),
        width: F::rounded(hold(high - low)),
        first_wrapped,
        last_wrapped,
    }
}

const UNIFORM: &str = "torch_uniform";
const NORMAL: &str = "torch_normal";
const INTEGERS: &str = "torch_integers";
const BERNOULLI: &str = "torch_bernoulli";
const EXPONENTIAL: &str = "torch_exponential";
const MIRRORED_EXPONENTIAL: &str = "torch_mirrored_exponential";
const DROPOUT: &str = "torch_dropout";

/// The card's threads come first. An f64 holds each half of an integer exactly.
impl Encode for CudaCall {
    fn wire_form(&self, _target: &Target) -> WireForm {
        let halves = |bound: i64| [(bound >> 32) as f64, f64::from(bound as u32)];
        let (name, parameters) = match self.call {
            Call::Uniform { low, high } => (UNIFORM, vec![low, high]),
            Call::Normal { mean, std } => (NORMAL, vec![mean, std]),
            Call::Integers { low, high } => (INTEGERS, [low, high].map(halves).concat()),
            Call::Bernoulli { p } => (BERNOULLI, vec![p]),
            Call::Exponential { rate } => (EXPONENTIAL, vec![rate]),
            Call::MirroredExponential { rate } => (MIRRORED_EXPONENTIAL, vec![rate]),
            Call::Dropout { p, element_bytes } => (DROPOUT, vec![p, element_bytes as f64]),
        };
        WireForm::new(name, [self.threads as f64].into_iter().chain(parameters))
    }
}

impl Decode for CudaCall {
    const NAMES: &[&str] =
        &[UNIFORM, NORMAL, INTEGERS, BERNOULLI, EXPONENTIAL, MIRRORED_EXPONENTIAL, DROPOUT];

    fn decode(received: &Received<'_>) -> Result<Self> {
        let [threads, first] = received.scalars()?;
        let second = || received.scalars().map(|[_, _, second]| second);
        let call = match received.name {
            UNIFORM => Call::Uniform { low: first, high: second()? },
            NORMAL => Call::Normal { mean: first, std: second()? },
            INTEGERS => {
                let halves = received.scalars::<5>()?.map(|half| half as i64);
                let [low, high] = [1, 3].map(|at| (halves[at] << 32) | halves[at + 1]);
                Call::Integers { low, high }
            }
            BERNOULLI => Call::Bernoulli { p: first },
            EXPONENTIAL => Call::Exponential { rate: first },
            MIRRORED_EXPONENTIAL => Call::MirroredExponential { rate: first },
            _ => Call::Dropout { p: first, element_bytes: second()? as usize },
        };
        Ok(Self { call, threads: threads as usize })
    }
}
