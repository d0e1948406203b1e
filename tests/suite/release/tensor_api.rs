//! Every public item of `burn-rng` for keys, distributions and tensors.

use super::implements;
use burn::tensor::{Bool, DType, Device, Float, Graph, Int, Tensor};
use burn_rng::{
    Distribution, Engine, Error, Generator, Key, KeySource, Label, RandomFloat, RandomInt,
    RandomNoise, RandomTensor, Result, Shard,
    distributions::{
        Bernoulli, Beta, Binomial, Bits, Categorical, Cauchy, Dirichlet, Exponential, Fbm, Fgn,
        Gamma, Geometric, Gumbel, Laplace, LogNormal, Normal, Permutation, Poisson, Stationary,
        StudentT, TruncatedNormal, Uniform, UniformInt,
    },
    graph::{DeviceGenerator, capture},
    nn::KeyStream,
};
use serde::{Serialize, de::DeserializeOwned};
use std::{fmt::Debug, hash::Hash};

#[allow(unused_imports)] // Naming them is the check.
mod in_the_prelude {
    use burn_rng::prelude::{
        Bernoulli, Beta, Binomial, Bits, Categorical, Cauchy, Dirichlet, Engine, Exponential, Fbm,
        Fgn, Gamma, Generator, Geometric, Gumbel, Key, KeySource, KeyedAttention, KeyedEncoder,
        KeyedFeedForward, Laplace, LogNormal, Normal, Permutation, Poisson, RandomFloat, RandomInt,
        RandomModule, RandomNoise, RandomTensor, Stationary, StudentT, TruncatedNormal, Uniform,
        UniformInt,
    };
}

implements!(Key => (Copy + Debug + Eq + Hash + Send + Sync + Serialize + DeserializeOwned + Into<burn_rng_kernels::Position>));
implements!(Generator => (Clone + Debug + Eq + Send + Sync + Serialize + DeserializeOwned + From<Key>));
implements!(Generator => (rand_core::Rng + rand_core::SeedableRng<Seed = [u8; 8]>));
implements!(DeviceGenerator, Shard<Key> => (Clone + Debug + Send + Sync));
implements!(Error => (std::error::Error + Clone + PartialEq + Send + Sync));
implements!(Key, &Key, &mut Generator, &KeyStream, &DeviceGenerator, Shard<&mut Generator> => (KeySource));
implements!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, &str, String, &String => (Label));

implements!(Bits, Permutation, UniformInt => (Distribution<Int> + Copy + Debug + Eq + Send + Sync));
implements!(Cauchy, Exponential, Gumbel, Laplace, LogNormal, Normal, StudentT, TruncatedNormal, Uniform
    => (Distribution<Float> + Copy + Debug + PartialEq + Send + Sync));
implements!(Beta, Dirichlet, Fbm, Fgn, Gamma, Stationary => (Distribution<Float> + Clone + Debug + Send + Sync));
implements!(Bernoulli, Binomial, Geometric, Poisson => (Distribution<Float> + Distribution<Int> + Clone + Debug + Send + Sync));
implements!(Bernoulli => (Distribution<Bool>));
implements!(Geometric => (Copy + PartialEq));
implements!(Categorical => (Distribution<Int> + Clone + Debug + Send + Sync));
implements!(Box<dyn Distribution<Float>> => (Sized));

const _: fn(f64) -> Result<Bernoulli> = Bernoulli::new;
const _: fn(Tensor<1>) -> Bernoulli = Bernoulli::per_element::<1>;
const _: fn(f64, f64) -> Result<Beta> = Beta::new;
const _: fn(Tensor<1>, Tensor<2>) -> Beta = Beta::per_element::<1, 2>;
const _: fn(u64, f64) -> Result<Binomial> = Binomial::new;
const _: fn(Tensor<1>, Tensor<2>) -> Binomial = Binomial::per_element::<1, 2>;
const _: [fn(Tensor<2>) -> Categorical; 2] =
    [Categorical::from_logits::<2>, Categorical::from_weights::<2>];
const _: fn(Categorical) -> Categorical = Categorical::without_replacement;
const _: fn(Categorical, f64) -> Result<Categorical> = Categorical::with_temperature;
const _: fn(Categorical, Tensor<1>) -> Categorical = Categorical::with_temperatures::<1>;
const _: fn(Categorical, Tensor<1, Int>) -> Categorical = Categorical::with_row_ids::<1>;
const _: fn(f64, f64) -> Result<Cauchy> = Cauchy::new;
const _: fn(Tensor<1>) -> Dirichlet = Dirichlet::new::<1>;
const _: fn(f64) -> Result<Exponential> = Exponential::new;
const _: fn(f64) -> Result<Fbm> = Fbm::new;
const _: fn(Tensor<1>) -> Fbm = Fbm::per_path::<1>;
const _: fn(&Fbm, Tensor<1>) -> Result<Fbm> = Fbm::with_exponents::<1>;
const _: fn(Fbm, f64) -> Result<Fbm> = Fbm::with_horizon;
const _: fn(f64) -> Result<Fgn> = Fgn::new;
const _: fn(Tensor<1>) -> Fgn = Fgn::per_path::<1>;
const _: fn(&Fgn, Tensor<1>) -> Result<Fgn> = Fgn::with_exponents::<1>;
const _: fn(Fgn, f64) -> Result<Fgn> = Fgn::with_horizon;
const _: fn(f64, f64) -> Result<Gamma> = Gamma::new;
const _: fn(Tensor<1>, Tensor<2>) -> Gamma = Gamma::per_element::<1, 2>;
const _: fn(f64) -> Result<Geometric> = Geometric::new;
const _: fn(f64, f64) -> Result<Gumbel> = Gumbel::new;
const _: fn(f64, f64) -> Result<Laplace> = Laplace::new;
const _: fn(f64, f64) -> Result<LogNormal> = LogNormal::new;
const _: fn(f64, f64) -> Result<Normal> = Normal::new;
const _: fn(f64) -> Result<Poisson> = Poisson::new;
const _: fn(Tensor<1>) -> Poisson = Poisson::per_element::<1>;
#[allow(clippy::type_complexity)]
const _: fn(fn(usize) -> f64) -> Result<Stationary> = Stationary::new;
const _: fn(f64) -> Result<StudentT> = StudentT::new;
const _: fn(f64, f64, f64, f64) -> Result<TruncatedNormal> = TruncatedNormal::new;
const _: fn(f64, f64) -> Result<Uniform> = Uniform::new;
const _: fn(i128, i128) -> Result<UniformInt> = UniformInt::new;
#[cfg(feature = "remote")]
const _: fn(Vec<Device>) -> Result<burn::server::RemoteServer> = burn_rng::remote::server;

const _: fn(Error) = |error| match error {
    Error::InvalidParameter { name, value, requirement, .. } => {
        drop::<(&'static str, String, String)>((name, value, requirement));
    }
    Error::UnsupportedDType { dtype, by, .. } => drop::<(DType, String)>((dtype, by)),
    Error::TooLarge { shape, bytes, limit, .. } => {
        drop::<(Vec<usize>, u128, String)>((shape, bytes, limit));
    }
    Error::OffsetOverflow { offset, words, .. } => drop::<Vec<(u64, u128)>>(vec![(offset, words)]),
    Error::MissingFeature { feature, device, .. } => {
        drop::<(&'static str, String)>((feature, device));
    }
    Error::NegativeEigenvalue { size, least, greatest, .. } => {
        drop::<Vec<(usize, f64, f64)>>(vec![(size, least, greatest)]);
    }
    Error::Entropy(cause) => drop::<String>(cause),
    Error::HostKeyInCapture => {}
    _ => unreachable!("the enum is open"),
};

#[test]
fn keys_and_generators_keep_their_calls() -> Result<()> {
    const KEY: Key =
        Key::new(0).with_engine(Engine::Pcg32).with_seed(1).with_stream(2).with_offset(4);
    const PARTS: (Engine, u64, u64, u64) = (KEY.engine(), KEY.seed(), KEY.stream(), KEY.offset());
    const MOVED: (Key, u64) = {
        let mut rng = Generator::new(0);
        rng.set_state(KEY);
        rng.set_seed(5);
        rng.set_offset(8);
        (rng.state(), rng.offset())
    };
    assert_eq!(PARTS, (Engine::Pcg32, 1, 2, 4));
    assert_eq!(MOVED, (KEY.with_seed(5).with_offset(8), 8));
    assert_eq!(KEY.children().clone().next(), Some(KEY.split::<1>()[0]));
    assert_ne!(KEY.fold_in("a"), KEY.fold_in(1));

    let mut rng = Generator::from_os()?;
    rng.skip(3_u64)?;
    assert_eq!(rng.offset(), 3);

    let device = Device::flex();
    let rng: DeviceGenerator = DeviceGenerator::new(KEY, &device)?;
    let graph: Graph<u8, _> = capture(&rng, || 7);
    assert_eq!((*graph.output(), rng.state()), (7, KEY));
    assert_eq!(cubecl::future::block_on(rng.state_async()), KEY);
    Ok(())
}

#[test]
fn tensors_keep_their_calls() -> Result<()> {
    let (mut rng, device, normal) = (Generator::new(0), &Device::flex(), &Normal::new(0.0, 1.0)?);
    let mut x = Tensor::<2>::try_random_with([2, 3], normal, &mut rng, device)?;
    x.try_random_refill(normal, &mut rng)?;
    x.random_refill(normal, &mut rng);
    let part: Shard<Key> = Key::new(0).shard::<2>([4, 3], [1, 0]);
    let floats: [Tensor<2>; 19] = [
        Tensor::random_with([2, 3], normal, part, (device, DType::F64)),
        Tensor::random_bernoulli([2, 3], 0.5, &mut rng, device),
        Tensor::random_uniform([2, 3], 0.0, 1.0, &mut rng, device),
        Tensor::random_normal([2, 3], 0.0, 1.0, &mut rng, device),
        Tensor::try_random_normal_from(x.clone(), x.clone(), &mut rng)?,
        Tensor::random_normal_from(x.clone(), x.clone(), &mut rng),
        x.try_random_like_with(normal, &mut rng)?,
        x.random_like_with(normal, &mut rng),
        x.random_bernoulli_like(0.5, &mut rng),
        x.random_uniform_like(0.0, 1.0, &mut rng),
        x.random_normal_like(0.0, 1.0, &mut rng),
        x.clone().try_random_shuffle(0_usize, &mut rng)?,
        x.clone().random_shuffle(0_usize, &mut rng),
        x.clone().try_random_dropout(0.5, &mut rng)?,
        x.clone().random_dropout(0.5, &mut rng),
        x.clone().try_random_dropout_shared(0.5, &[0_usize], &mut rng)?,
        x.clone().random_dropout_shared(0.5, &[0_usize], &mut rng),
        x.clone().try_random_add_normal(0.5, &mut rng)?,
        x.random_add_normal(0.5, &mut rng),
    ];
    assert!(floats.iter().all(|tensor| tensor.dims() == [2, 3]));

    let dice = Tensor::<1, Int>::random_int([5], 1_i64, 7_i64, &mut rng, device);
    assert_eq!(dice.random_int_like(1_i64, 7_i64, &mut rng).dims(), [5]);
    assert_eq!(Tensor::<1, Int>::random_bits([5], &mut rng, device).dtype(), DType::U32);
    assert_eq!(Tensor::<1, Bool>::random_bernoulli([5], 0.5, &mut rng, device).dims(), [5]);
    Ok(())
}
