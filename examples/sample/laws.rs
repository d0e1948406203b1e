//! The distributions by name.

use crate::{
    Result,
    parameters::{Parameters, list},
};
use burn::tensor::{Bool, DType, Device, Float, Int, Tensor, TensorData, kind::Autodiff};
use burn_rng::{Distribution, prelude::*};

pub const HELP: &str = "Distributions and their parameters:
  bits                            uniform low high         normal mean std
  randint low high                bernoulli p              truncated_normal mean std low high
  fgn hurst [horizon]             fbm hurst [horizon]      log_normal mean std
  exponential rate                laplace loc scale        gumbel loc scale
  cauchy loc scale                gamma shape scale        beta alpha beta
  student_t df                    poisson rate             binomial n p
  geometric p                     permutation              dirichlet alpha=A,B,...
  chi_squared df                  logistic loc scale       weibull shape scale
  pareto shape scale              rayleigh scale           triangular low mode high
  von_mises loc kappa             wald mean shape          negative_binomial n p
  rademacher                      sobol [scramble=false]   sobol_normal [scramble=false]
  riemann_liouville hurst [horizon]                        orthogonal [gain]
  categorical logits=A,B,... or weights=A,B,... [temperature] [top_k] [top_p] [min_p] [replace=false]
  multinomial n logits=A,B,... or weights=A,B,...          tanh_normal mean std
PyTorch's engines have uniform, normal and randint, and torch-cpu has permutation.";

pub struct Draw {
    pub shape: Vec<usize>,
    pub key: Key,
    pub dtype: Option<DType>,
    pub device: Device,
    pub with_log_probs: bool,
}

/// The values, and their log-probabilities if those were asked for.
pub type Drawn = (TensorData, Option<TensorData>);

impl Draw {
    pub fn named(&self, name: &str, mut given: Parameters) -> Result<Drawn> {
        let p = &mut given;
        match name {
            "bits" => self.draw::<Int>(&Bits, p, DType::U32),
            "uniform" => self.floats(&Uniform::new(p.get("low")?, p.get("high")?)?, p),
            "normal" => self.floats(&Normal::new(p.get("mean")?, p.get("std")?)?, p),
            "randint" => self.ints(&UniformInt::new(p.get("low")?, p.get("high")?)?, p),
            "bernoulli" => match (&Bernoulli::new(p.get("p")?)?, self.dtype) {
                (law, Some(dtype @ DType::Bool(_))) => self.draw::<Bool>(law, p, dtype),
                (law, Some(_)) => self.counts(law, p),
                (law, None) => self.floats(law, p),
            },
            "truncated_normal" => self.floats(
                &TruncatedNormal::new(
                    p.get("mean")?,
                    p.get("std")?,
                    p.get("low")?,
                    p.get("high")?,
                )?,
                p,
            ),
            "fgn" => {
                let law = Fgn::new(p.get("hurst")?)?;
                self.floats(
                    &p.optional("horizon")?.into_iter().try_fold(law, Fgn::with_horizon)?,
                    p,
                )
            }
            "fbm" => {
                let law = Fbm::new(p.get("hurst")?)?;
                self.floats(
                    &p.optional("horizon")?.into_iter().try_fold(law, Fbm::with_horizon)?,
                    p,
                )
            }
            "riemann_liouville" => {
                let law = RiemannLiouville::new(p.get::<f64>("hurst")?)?;
                self.floats(
                    &p.optional("horizon")?
                        .into_iter()
                        .try_fold(law, RiemannLiouville::with_horizon)?,
                    p,
                )
            }
            "sobol" | "sobol_normal" => {
                let points = if p.optional("scramble")?.unwrap_or(true) {
                    Sobol::new()
                } else {
                    Sobol::unscrambled()
                };
                let points = if name == "sobol" { points } else { points.normal() };
                let (shape, device) = (self.shape.clone(), self.device.clone());
                let from_start = Self { shape, device, key: self.key.with_offset(0), ..*self };
                from_start.without_density(&points.with_start(self.key.offset())?, p)
            }
            "log_normal" => self.floats(&LogNormal::new(p.get("mean")?, p.get("std")?)?, p),
            "exponential" => self.floats(&Exponential::new(p.get("rate")?)?, p),
            "laplace" => self.floats(&Laplace::new(p.get("loc")?, p.get("scale")?)?, p),
            "gumbel" => self.floats(&Gumbel::new(p.get("loc")?, p.get("scale")?)?, p),
            "cauchy" => self.floats(&Cauchy::new(p.get("loc")?, p.get("scale")?)?, p),
            "gamma" => self.floats(&Gamma::new(p.get("shape")?, p.get("scale")?)?, p),
            "beta" => self.floats(&Beta::new(p.get("alpha")?, p.get("beta")?)?, p),
            "student_t" => self.floats(&StudentT::new(p.get("df")?)?, p),
            "tanh_normal" => self.floats(&TanhNormal::new(p.get("mean")?, p.get("std")?)?, p),
            "poisson" => self.counts(&Poisson::new(p.get("rate")?)?, p),
            "binomial" => self.counts(&Binomial::new(p.get("n")?, p.get("p")?)?, p),
            "geometric" => self.counts(&Geometric::new(p.get("p")?)?, p),
            "chi_squared" => self.floats(&ChiSquared::new(p.get("df")?)?, p),
            "logistic" => self.floats(&Logistic::new(p.get("loc")?, p.get("scale")?)?, p),
            "weibull" => self.floats(&Weibull::new(p.get("shape")?, p.get("scale")?)?, p),
            "pareto" => self.floats(&Pareto::new(p.get("shape")?, p.get("scale")?)?, p),
            "rayleigh" => self.floats(&Rayleigh::new(p.get("scale")?)?, p),
            "triangular" => {
                self.floats(&Triangular::new(p.get("low")?, p.get("mode")?, p.get("high")?)?, p)
            }
            "von_mises" => self.floats(&VonMises::new(p.get("loc")?, p.get("kappa")?)?, p),
            "wald" => self.floats(&Wald::new(p.get("mean")?, p.get("shape")?)?, p),
            "negative_binomial" => {
                self.counts(&NegativeBinomial::new(p.get("n")?, p.get("p")?)?, p)
            }
            "rademacher" => self.counts(&Rademacher, p),
            "multinomial" => {
                let n = p.get("n")?;
                let counts = self.classes(
                    p,
                    |all| Multinomial::from_weights(n, all),
                    |all| Multinomial::from_logits(n, all),
                );
                self.counts(&counts??, p)
            }
            "permutation" => self.ints(&Permutation, p),
            "orthogonal" if self.shape.len() < 2 => {
                Err("`--shape` needs two axes for a matrix".into())
            }
            "orthogonal" => {
                self.without_density(&Orthogonal::new(p.optional("gain")?.unwrap_or(1.0))?, p)
            }
            "dirichlet" => {
                let alpha = self.tensor(
                    "alpha",
                    &p.get::<String>("alpha")?,
                    |x| x > 0.0 && x.is_finite(),
                    "finite and above 0",
                )?;
                self.floats(&Dirichlet::new(alpha), p)
            }
            "categorical" => self.ints(&self.categorical(p)?, p),
            _ => Err(format!("`{name}` is not a distribution.\n{HELP}").into()),
        }
    }

    fn classes<T>(
        &self,
        given: &mut Parameters,
        from_weights: impl Fn(Tensor<1>) -> T,
        from_logits: impl Fn(Tensor<1>) -> T,
    ) -> Result<T> {
        let (weights, logits) =
            (given.optional::<String>("weights")?, given.optional::<String>("logits")?);
        let none_possible =
            |name, text, never| Result::Ok(list::<f32>(name, text)?.iter().all(|&x| x == never));
        Ok(match (&weights, &logits) {
            (Some(text), None) if none_possible("weights", text, 0.0)? => {
                return Err("`weights` are all 0".into());
            }
            (None, Some(text)) if none_possible("logits", text, f32::NEG_INFINITY)? => {
                return Err("`logits` are all -inf".into());
            }
            (Some(text), None) => from_weights(self.tensor(
                "weights",
                text,
                |x| x >= 0.0 && x.is_finite(),
                "finite and at least 0",
            )?),
            (None, Some(text)) => {
                from_logits(self.tensor("logits", text, |x| !x.is_nan(), "numbers")?)
            }
            _ => return Err("give exactly one of `weights` and `logits`".into()),
        })
    }

    fn categorical(&self, given: &mut Parameters) -> Result<Categorical> {
        let law = self.classes(given, Categorical::from_weights, Categorical::from_logits)?;
        let law = given
            .optional("temperature")?
            .into_iter()
            .try_fold(law, Categorical::with_temperature)?;
        let law = given.optional("top_k")?.into_iter().try_fold(law, Categorical::with_top_k)?;
        let law = given.optional("top_p")?.into_iter().try_fold(law, Categorical::with_top_p)?;
        let law = given.optional("min_p")?.into_iter().try_fold(law, Categorical::with_min_p)?;
        Ok(if given.optional("replace")?.unwrap_or(true) { law } else { law.without_replacement() })
    }

    /// The library cannot refuse a tensor's entries without reading the device, but here they are at hand.
    fn tensor(
        &self,
        name: &str,
        text: &str,
        valid: fn(f32) -> bool,
        requirement: &str,
    ) -> Result<Tensor<1>> {
        let values: Vec<f32> = list(name, text)?;
        match values.iter().find(|&&value| !valid(value)) {
            Some(value) => Err(format!("`{name}` must be {requirement}, but has {value}").into()),
            None => Ok(Tensor::from_data(values.as_slice(), (&self.device, DType::F32))),
        }
    }

    fn floats(
        &self,
        law: &(impl Distribution<Float> + ClosedForms),
        given: &Parameters,
    ) -> Result<Drawn> {
        self.draw::<Float>(law, given, DType::F32)
    }

    fn ints(
        &self,
        law: &(impl Distribution<Int> + ClosedForms),
        given: &Parameters,
    ) -> Result<Drawn> {
        self.draw::<Int>(law, given, self.widest_int())
    }

    pub fn widest_int(&self) -> DType {
        if self.device.supports_dtype(DType::I64) { DType::I64 } else { DType::I32 }
    }

    /// The elements on some of the shape's axes.
    pub fn count(&self, axes: &[usize]) -> Result<usize> {
        let count = axes.iter().try_fold(1usize, |count, &len| count.checked_mul(len));
        count.ok_or_else(|| {
            format!("`shape` {:?} has too many elements to count", self.shape).into()
        })
    }

    fn counts(
        &self,
        law: &(impl Distribution<Int> + Distribution<Float> + ClosedForms),
        given: &Parameters,
    ) -> Result<Drawn> {
        if self.dtype.is_some_and(|dtype| dtype.is_float()) {
            self.floats(law, given)
        } else {
            self.ints(law, given)
        }
    }

    fn without_density(&self, law: &impl Distribution<Float>, given: &Parameters) -> Result<Drawn> {
        if self.with_log_probs {
            return Err("`--log-prob` needs a density, and this distribution has none".into());
        }
        Ok((self.values(law, given, DType::F32)?.try_into_data()?, None))
    }

    fn draw<K: Autodiff>(
        &self,
        law: &(impl Distribution<K> + ClosedForms),
        given: &Parameters,
        default: DType,
    ) -> Result<Drawn> {
        let values = self.values(law, given, default)?;
        let log_probs = self.with_log_probs.then(|| law.log_prob(values.clone())).transpose()?;
        Ok((values.try_into_data()?, log_probs.map(Tensor::try_into_data).transpose()?))
    }

    /// Values depend only on the row-major index and the last two axes, so three axes serve any shape.
    fn values<K: Autodiff>(
        &self,
        law: &impl Distribution<K>,
        given: &Parameters,
        default: DType,
    ) -> Result<Tensor<3, K>> {
        given.finish()?;
        let (&len, leading) = self.shape.split_last().expect("a list has at least one item");
        let (&height, leading) = leading.split_last().unwrap_or((&1, &[]));
        let rows = self.count(leading)?;
        let options = (&self.device, self.dtype.unwrap_or(default));
        Ok(Tensor::<3, K>::try_random_with([rows, height, len], law, self.key, options)?)
    }
}
