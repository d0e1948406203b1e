//! Every element-wise op in every dtype, for the tests that all of them must pass.

use super::{FLOATS, assert_close, epsilon, widen};
use burn::tensor::{
    Bool, BoolStore, DType, Device, Float, Int, Tensor, TensorData,
    kind::{Autodiff, Basic},
};
use burn_rng::{
    __private::{Blueprint, Forced},
    Distribution,
    prelude::*,
};
use std::{fmt::Debug, pin::Pin};

/// Values on their way from a device. The browser's tests share these draws, and cannot wait for them.
pub type Pending = Pin<Box<dyn Future<Output = TensorData>>>;

pub fn pending<const D: usize, K: Basic + 'static>(tensor: Tensor<D, K>) -> Pending {
    let values = tensor.into_data_async();
    Box::pin(async {
        match values.await.unwrap() {
            bools if bools.dtype().is_bool() => bools.convert::<u8>(),
            data => data,
        }
    })
}

/// How equal an op's values are on wgpu. Elsewhere they are equal bit for bit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tier {
    Exact,
    /// Within this many of the dtype's ε, relative to the largest value.
    Close(f64),
    /// Decided by a float comparison: all but one element in 10,000 are within 1e-3, relatively.
    Decided,
}

impl Tier {
    /// With `exact`, the device is one that promises every bit.
    #[track_caller]
    pub fn assert_agrees(
        self,
        actual: &TensorData,
        host: &TensorData,
        exact: bool,
        what: impl Debug,
    ) {
        let dtype = host.dtype();
        match self {
            Self::Close(steps) if !exact => {
                let host = widen(host);
                let largest = host.iter().fold(1.0, |largest: f64, x| largest.max(x.abs()));
                let computed_in = if dtype == DType::F64 { DType::F64 } else { DType::F32 };
                let tolerance = (steps * epsilon(computed_in)).max(epsilon(dtype)) * largest;
                assert_close(&widen(actual), &host, tolerance, what);
            }
            Self::Decided if !exact => {
                let (actual, host) = (widen(actual), widen(host));
                let tolerance = epsilon(dtype).max(1e-3);
                let differing = actual
                    .iter()
                    .zip(&host)
                    .filter(|(a, b)| (*a - *b).abs() > tolerance * b.abs().max(1.0))
                    .count();
                if host.len() >= 1 << 15 {
                    println!("{what:?}: {differing} of {} differ", host.len());
                }
                assert!(differing <= 1 + host.len() / 10_000, "{what:?}: {differing} differ");
            }
            _ => assert_same(actual.as_bytes(), host.as_bytes(), what),
        }
    }
}

/// A draw, apart from its distribution.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub shape: [usize; 3],
    pub key: Key,
    pub blueprint: Option<Blueprint>,
    /// The whole shape and the start, for a shard.
    pub shard: Option<([usize; 3], [usize; 3])>,
}

impl Call {
    pub fn flat(len: usize, key: Key) -> Self {
        Self { shape: [1, 1, len], key, blueprint: None, shard: None }
    }

    pub fn start<K: Autodiff + 'static>(
        self,
        distribution: &impl Distribution<K>,
        device: &Device,
        dtype: DType,
    ) -> Pending {
        let (source, options) = (Forced(self.key, self.blueprint), (device, dtype));
        let tensor = match self.shard {
            Some((whole, start)) => Tensor::<3, K>::random_with(
                self.shape,
                distribution,
                source.shard(whole, start),
                options,
            ),
            None => Tensor::<3, K>::random_with(self.shape, distribution, source, options),
        };
        assert_eq!(tensor.dims(), self.shape);
        pending(tensor)
    }
}

type Start = Box<dyn Fn(Call, &Device) -> Pending>;

pub struct Case {
    pub name: String,
    pub dtype: DType,
    /// Words for two elements.
    pub pair_words: u64,
    pub tier: Tier,
    start: Start,
}

impl Case {
    fn new<K: Autodiff + 'static>(
        name: &str,
        dtype: DType,
        pair_words: u64,
        tier: Tier,
        law: impl Distribution<K> + 'static,
    ) -> Self {
        let start = Box::new(move |call: Call, device: &Device| call.start(&law, device, dtype));
        Self { name: format!("{name}/{}", dtype.name()), dtype, pair_words, tier, start }
    }

    pub fn start(&self, call: Call, device: &Device) -> Pending {
        (self.start)(call, device)
    }
}

/// Names the first difference, where `assert_eq` would print both tensors.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(actual: &[T], expected: &[T], what: impl Debug) {
    assert_eq!(actual.len(), expected.len(), "{what:?}");
    if let Some(at) = (0..actual.len()).find(|&at| actual[at] != expected[at]) {
        panic!("{what:?}: {:?} is not {:?}, at {at}", actual[at], expected[at]);
    }
}

pub const INTS: [DType; 8] =
    [DType::I8, DType::U8, DType::I16, DType::U16, DType::I32, DType::U32, DType::I64, DType::U64];

pub fn all() -> Vec<Case> {
    let mut cases = vec![Case::new("bits", DType::U32, 2, Tier::Exact, Bits)];
    let coin = || Bernoulli::new(0.3).unwrap();
    for dtype in FLOATS {
        let words = dtype.size() as u64 / 2;
        cases.extend([
            Case::new("unit", dtype, words, Tier::Exact, Uniform::new(0.0, 1.0).unwrap()),
            Case::new("uniform", dtype, words, Tier::Close(2.0), Uniform::new(-0.7, 2.1).unwrap()),
            Case::new(
                "normal",
                dtype,
                words.max(2),
                Tier::Close(8.0),
                Normal::new(0.5, 1.5).unwrap(),
            ),
            Case::new::<Float>("bernoulli", dtype, 2, Tier::Exact, coin()),
        ]);
    }
    for dtype in INTS {
        let low = if dtype.is_uint() { 3 } else { -97 };
        cases.push(Case::new(
            "int",
            dtype,
            2,
            Tier::Exact,
            UniformInt::new(low, low + 120).unwrap(),
        ));
    }
    cases.extend([
        Case::new("wide", DType::I32, 4, Tier::Exact, UniformInt::new(-97, 1 << 20).unwrap()),
        Case::new("long", DType::I64, 8, Tier::Exact, UniformInt::new(-1 << 40, 3 << 60).unwrap()),
        Case::new::<Int>("bernoulli", DType::I64, 2, Tier::Exact, coin()),
        Case::new::<Bool>("bernoulli", DType::Bool(BoolStore::Native), 2, Tier::Exact, coin()),
    ]);
    for dtype in [DType::F32, DType::F64] {
        let (words, close) = (dtype.size() as u64 / 2, Tier::Close(32.0));
        let truncated = |low, high| TruncatedNormal::new(0.5, 2.0, low, high).unwrap();
        cases.extend([
            Case::new("exponential", dtype, words, close, Exponential::new(0.5).unwrap()),
            Case::new("laplace", dtype, words, close, Laplace::new(1.0, 2.0).unwrap()),
            Case::new("gumbel", dtype, words, close, Gumbel::new(1.0, 2.0).unwrap()),
            Case::new("cauchy", dtype, words, close, Cauchy::new(1.0, 2.0).unwrap()),
            Case::new("log_normal", dtype, words, close, LogNormal::new(0.2, 0.7).unwrap()),
            Case::new("student_t", dtype, 2 * words, close, StudentT::new(3.5).unwrap()),
            Case::new("truncated_wide", dtype, 2 * words, Tier::Decided, truncated(-2.0, 3.0)),
            Case::new("truncated_narrow", dtype, 2 * words, Tier::Decided, truncated(0.0, 2.0)),
            Case::new("truncated_tail", dtype, 2 * words, Tier::Decided, truncated(-20.0, -9.0)),
            Case::new("gamma", dtype, 8, Tier::Decided, Gamma::new(2.5, 3.0).unwrap()),
            Case::new("gamma_small", dtype, 8, Tier::Decided, Gamma::new(0.3, 3.0).unwrap()),
            Case::new("beta", dtype, 8, Tier::Decided, Beta::new(0.4, 3.0).unwrap()),
        ]);
    }
    cases.extend([
        Case::new::<Int>("poisson_table", DType::I32, 2, Tier::Exact, Poisson::new(50.0).unwrap()),
        Case::new::<Float>(
            "poisson_table",
            DType::F16,
            2,
            Tier::Exact,
            Poisson::new(50.0).unwrap(),
        ),
        Case::new::<Int>("poisson_large", DType::I64, 4, Tier::Decided, Poisson::new(1e6).unwrap()),
        Case::new::<Int>(
            "binomial_table",
            DType::I32,
            2,
            Tier::Exact,
            Binomial::new(40, 0.7).unwrap(),
        ),
        Case::new::<Int>(
            "binomial_large",
            DType::I32,
            4,
            Tier::Decided,
            Binomial::new(3_000_000, 0.7).unwrap(),
        ),
        Case::new::<Int>("geometric", DType::I32, 8, Tier::Decided, Geometric::new(1e-4).unwrap()),
    ]);
    for dtype in [DType::F32, DType::F64] {
        let (words, close) = (dtype.size() as u64 / 2, Tier::Close(32.0));
        cases.extend([
            Case::new("logistic", dtype, words, close, Logistic::new(1.0, 2.0).unwrap()),
            Case::new("weibull", dtype, words, close, Weibull::new(1.5, 2.0).unwrap()),
            Case::new("pareto", dtype, words, close, Pareto::new(3.0, 2.0).unwrap()),
            Case::new("rayleigh", dtype, words, close, Rayleigh::new(2.0).unwrap()),
            Case::new("triangular", dtype, words, close, Triangular::new(-1.0, 0.5, 4.0).unwrap()),
            Case::new("wald", dtype, words, Tier::Decided, Wald::new(2.0, 3.0).unwrap()),
            Case::new("von_mises", dtype, 8, Tier::Decided, VonMises::new(2.5, 1.5).unwrap()),
        ]);
    }
    cases.extend([
        Case::new("chi_squared", DType::F32, 8, Tier::Decided, ChiSquared::new(3.0).unwrap()),
        Case::new::<Int>(
            "negative_binomial",
            DType::I32,
            8,
            Tier::Decided,
            NegativeBinomial::new(2.5, 0.2).unwrap(),
        ),
        Case::new::<Int>("rademacher", DType::I32, 2, Tier::Exact, Rademacher),
    ]);
    cases
}
