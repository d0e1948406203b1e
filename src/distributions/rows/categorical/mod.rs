//! Classes from logits or weights.

mod drafts;
mod wire;

pub(crate) use drafts::Drafts;

use crate::{
    Error, Result,
    distributions::{Argument, dtype::check_classes, parameter::TensorParameter, with_real},
    draw::{Distribution, Plan, Planner, Target},
    error::{probability, require},
};
use burn::{
    backend::DispatchTensor,
    tensor::{DType, Int, Tensor},
};
use burn_rng_kernels::__private::rows::{
    self, Entries, MAX_FILTERED_CLASSES, MAX_STRATA, RowOutput, Strata,
};
use std::marker::PhantomData;

/// Classes drawn by the entries along a tensor's last axis.
///
/// For entries of shape `[..., classes]`, a draw of shape `[..., k]` gives `k` classes a row, in
/// `I32` or `I64`. A class of weight 0 or logit -∞ is never drawn. A row gives -1 where it has no class
/// left to give, or holds a NaN, a negative or infinite weight, or an invalid temperature.
///
/// The temperature acts first, and then top-k, top-p and min-p, in whatever order they were set. Equal
/// entries are kept or dropped together, and the greatest are always kept. A top-k of 1 or a top-p of 0 is
/// greedy, as temperature 0 is: it gives the first of them. Filters take up to 2^24 classes in f32, f16 or bf16.
///
/// ```
/// use burn::tensor::{Device, Int, Tensor};
/// use burn_rng::prelude::*;
///
/// let device = Device::flex();
/// let logits = Tensor::<2>::from_floats([[2.0, 0.5, 1.5, -1.0, 1.8]], &device);
/// let next_token = Categorical::from_logits(logits).with_temperature(0.8)?.with_top_k(3)?.with_top_p(0.6)?;
/// let tokens = Tensor::<2, Int>::random_with([1, 100], &next_token, Key::new(0), &device);
/// assert!(tokens.into_data().iter::<i64>().all(|token| token == 0 || token == 4));
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Categorical {
    pub(crate) entries: TensorParameter,
    pub(crate) logits: bool,
    scheme: Scheme,
    settings: [Option<Setting>; 4],
}

/// How a row's draws depend on each other. The numbers are sent to servers.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Scheme {
    WithoutReplacement = 0,
    Independent = 1,
    Stratified = 2,
    Systematic = 3,
}

// The places of the settings.
const TEMPERATURE: usize = 0;
const TOP_K: usize = 1;
const TOP_P: usize = 2;
const MIN_P: usize = 3;

#[derive(Clone, Debug)]
enum Setting {
    Shared(f64),
    EachRow(TensorParameter),
}

impl Categorical {
    /// Chances in proportion to `exp(logits / temperature)`.
    pub fn from_logits<const D: usize>(logits: Tensor<D>) -> Self {
        Self::of(TensorParameter::new("logits", logits), true)
    }

    /// Chances in proportion to `weights`, which need not sum to 1.
    pub fn from_weights<const D: usize>(weights: Tensor<D>) -> Self {
        Self::of(TensorParameter::new("weights", weights), false)
    }

    fn of(entries: TensorParameter, logits: bool) -> Self {
        Self { entries, logits, scheme: Scheme::Independent, settings: Default::default() }
    }

    /// Draws each class at most once a row, so that a whole row is a weighted permutation.
    ///
    /// The method follows from the numbers of draws and classes, so a row need not be the start of a longer one.
    /// Many draws are made in parallel, but in turn with a temperature, a filter, f64 logits or log-probabilities.
    ///
    /// ```
    /// use burn::tensor::{Device, Int, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let device = Device::flex();
    /// let priorities = Categorical::from_weights(Tensor::<1>::from_floats([3.0, 0.0, 1.0, 2.0], &device));
    /// let batch = Tensor::<1, Int>::random_with([3], &priorities.without_replacement(), Key::new(0), &device);
    /// assert!(batch.sort(0).into_data().iter::<i64>().eq([0, 2, 3]));
    /// ```
    #[must_use]
    pub fn without_replacement(self) -> Self {
        Self { scheme: Scheme::WithoutReplacement, ..self }
    }

    /// Systematic resampling, for particle filters: a row's `n` draws are evenly spaced through its weights, from one
    /// random start. A class of chance `p` comes up `n p` times, rounded up or down, and the classes rise.
    ///
    /// A row has at most 2^24 draws. This replaces [`without_replacement`](Self::without_replacement).
    ///
    /// ```
    /// use burn::tensor::{Device, Int, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let device = Device::flex();
    /// let particles = Categorical::from_weights(Tensor::<1>::from_floats([2.0, 0.0, 1.0, 1.0], &device));
    /// let parents = Tensor::<1, Int>::random_with([4], &particles.systematic(), Key::new(0), &device);
    /// assert!(parents.into_data().iter::<i64>().eq([0, 0, 2, 3]));
    /// ```
    #[must_use]
    pub fn systematic(self) -> Self {
        Self { scheme: Scheme::Systematic, ..self }
    }

    /// Stratified resampling: as [`systematic`](Self::systematic), but each draw has its own random place in its `1 / n` of
    /// the weights.
    #[must_use]
    pub fn stratified(self) -> Self {
        Self { scheme: Scheme::Stratified, ..self }
    }

    /// One temperature for all rows of logits. At 0 a row gives its first largest logit.
    ///
    /// # Errors
    ///
    /// If it is outside `[0, 1e30]`.
    pub fn with_temperature(self, temperature: f64) -> Result<Self> {
        require("temperature", temperature, (0.0..=1e30).contains(&temperature), "in [0, 1e30]")?;
        Ok(self.set(TEMPERATURE, Some(Setting::Shared(temperature))))
    }

    /// A temperature for each row. It broadcasts to the draw's shape without its last axis, or with a last
    /// axis of 1.
    #[must_use]
    pub fn with_temperatures<const D: usize>(self, temperatures: Tensor<D>) -> Self {
        self.set_each(TEMPERATURE, TensorParameter::new("temperatures", temperatures))
    }

    /// Keeps the `k` greatest entries of a row, and any that equal the last of them. 1 is greedy, and 0 sets no limit.
    ///
    /// # Errors
    ///
    /// None: it returns a `Result` so that it chains as the other settings do.
    pub fn with_top_k(self, k: usize) -> Result<Self> {
        Ok(self.set(TOP_K, (k > 0).then_some(Setting::Shared(k as f64))))
    }

    /// Keeps an entry if the greater ones have together less than `p` of the probability that top-k left.
    /// 1 keeps all, and 0 is greedy.
    ///
    /// # Errors
    ///
    /// If `p` is outside `[0, 1]`.
    pub fn with_top_p(self, p: f64) -> Result<Self> {
        Ok(self.set(TOP_P, Some(Setting::Shared(probability("top_p", p)?))))
    }

    /// Keeps an entry whose probability is at least `p` times the greatest. 0 keeps all.
    ///
    /// # Errors
    ///
    /// If `p` is outside `[0, 1]`.
    pub fn with_min_p(self, p: f64) -> Result<Self> {
        Ok(self.set(MIN_P, Some(Setting::Shared(probability("min_p", p)?))))
    }

    /// [`with_top_k`](Self::with_top_k) with a `k` for each row, which broadcasts as temperatures do. A `k` of 0
    /// or below sets no limit.
    #[must_use]
    pub fn with_top_ks<const D: usize>(self, k: Tensor<D, Int>) -> Self {
        self.set_each(TOP_K, TensorParameter::integers("top_k", k))
    }

    /// [`with_top_p`](Self::with_top_p) with a `p` for each row. A row whose `p` is outside `[0, 1]` gives -1.
    #[must_use]
    pub fn with_top_ps<const D: usize>(self, p: Tensor<D>) -> Self {
        self.set_each(TOP_P, TensorParameter::constant("top_p", p))
    }

    /// [`with_min_p`](Self::with_min_p) with a `p` for each row. A row whose `p` is outside `[0, 1]` gives -1.
    #[must_use]
    pub fn with_min_ps<const D: usize>(self, p: Tensor<D>) -> Self {
        self.set_each(MIN_P, TensorParameter::constant("min_p", p))
    }

    fn set(mut self, place: usize, setting: Option<Setting>) -> Self {
        self.settings[place] = setting;
        self
    }

    fn set_each(self, place: usize, values: TensorParameter) -> Self {
        self.set(place, Some(Setting::EachRow(values)))
    }
}

impl Distribution<Int> for Categorical {}

impl Planner for Categorical {
    fn parameter_dtype(&self) -> Option<DType> {
        Some(self.entries.dtype())
    }

    fn plan(&self, target: &Target) -> Result<Plan> {
        check_classes(target.dtype)?;
        self.plan_rows(RowOutput::Classes, target.row_len()?, target)
    }
}

impl Categorical {
    pub(crate) fn count(&self) -> usize {
        self.entries.shape().last().copied().unwrap_or(0)
    }

    pub(crate) fn replaces(&self) -> bool {
        self.scheme != Scheme::WithoutReplacement
    }

    pub(crate) fn independent(self) -> Self {
        Self { scheme: Scheme::Independent, ..self }
    }

    fn strata(&self) -> Option<Strata> {
        match self.scheme {
            Scheme::Stratified => Some(Strata::Stratified),
            Scheme::Systematic => Some(Strata::Systematic),
            _ => None,
        }
    }

    pub(crate) fn has_settings(&self) -> bool {
        self.settings.iter().any(Option::is_some)
    }

    /// Each setting as a number, or as a column for entries of this rank.
    pub(crate) fn settings(&self, rank: usize) -> [Option<Argument>; 4] {
        self.settings.each_ref().map(|setting| match setting.as_ref()? {
            Setting::Shared(value) => Some((*value).into()),
            Setting::EachRow(each) => Some(Argument::of(each.column(rank))),
        })
    }

    fn check(&self, output: RowOutput, draws: usize, target: &Target) -> Result<()> {
        let (classes, dtype) = (self.count(), self.entries.dtype());
        let filtered = self.settings[TOP_K..].iter().any(Option::is_some);
        require("classes", classes, (1..=1 << 31).contains(&classes), "from 1 to 2^31")?;
        if filtered || output.has_log_probs() {
            require(
                "classes",
                classes,
                classes <= MAX_FILTERED_CLASSES,
                "at most 2^24, for a filter or log-probabilities",
            )?;
        }
        if filtered && dtype == DType::F64 {
            return Err(Error::unsupported(
                dtype,
                "top-k, top-p and min-p; cast the entries to F32",
            ));
        }
        let alone = self.strata().is_none() || !output.has_log_probs();
        require("resampling", self.scheme, alone, "independent, for log-probabilities")?;
        let most = match self.scheme {
            Scheme::Independent => u32::MAX as usize,
            Scheme::WithoutReplacement => classes,
            Scheme::Stratified | Scheme::Systematic => MAX_STRATA,
        };
        require(
            "shape",
            target.shape.as_slice(),
            draws <= most,
            format_args!("of at most {most} draws a row"),
        )?;
        let allowed = self.logits || self.settings[TEMPERATURE].is_none();
        require(
            "temperature",
            "given",
            allowed,
            "absent for weights; pass their logarithms as logits",
        )
        .map(drop)
    }

    /// The entries' shape for this target. Rows along leading axes that only repeat them count once.
    fn distinct_shape(&self, target: &Target) -> Vec<usize> {
        let mut shape = [&target.shape[..target.shape.len() - 1], &[self.count()]].concat();
        let shared = |setting| matches!(setting, &Setting::Shared(_));
        if self.replaces() && self.settings.iter().flatten().all(shared) {
            let own_axes = self.entries.shape().iter().skip_while(|&&len| len == 1).count().max(1);
            shape.iter_mut().rev().skip(own_axes).for_each(|len| *len = 1);
        }
        shape
    }

    /// `None` unless the entries or the temperatures are tracked.
    pub(crate) fn tracked(&self, target: &Target) -> Option<TrackedClasses> {
        let (temperature, temperatures) = match &self.settings[TEMPERATURE] {
            Some(Setting::Shared(temperature)) => (*temperature, None),
            Some(Setting::EachRow(each)) => (1.0, Some(each)),
            None => (1.0, None),
        };
        let tracked =
            self.entries.is_tracked() || temperatures.is_some_and(TensorParameter::is_tracked);
        tracked.then(|| TrackedClasses {
            entries: self.entries.given(),
            shape: self.distinct_shape(target),
            logits: self.logits,
            replace: self.replaces(),
            temperature,
            temperatures: temperatures.map(TensorParameter::given),
        })
    }

    pub(super) fn plan_rows(
        &self,
        output: RowOutput,
        draws: usize,
        target: &Target,
    ) -> Result<Plan> {
        self.check(output, draws, target)?;
        let (entries, inputs) = self.plan_entries(target)?;
        let (replace, strata) = (self.replaces(), self.strata());
        let plan = with_real!(self.entries.dtype(), P => {
            Plan::rows(rows::Categorical::<P> { entries, draws, replace, strata, output, precision: PhantomData })
        });
        Ok(plan.reading(inputs))
    }

    fn plan_entries(&self, target: &Target) -> Result<(Entries, Vec<DispatchTensor>)> {
        let shape = self.distinct_shape(target);
        let mut inputs = vec![self.entries.broadcast(&shape, self.entries.dtype(), target)?];
        let mut settings = [None; 4];
        for (planned, setting) in settings.iter_mut().zip(&self.settings) {
            *planned = match setting {
                None => None,
                Some(Setting::Shared(value)) => Some(rows::Setting::Shared(*value as f32)),
                Some(Setting::EachRow(each)) => {
                    // A cast would be one more launch. A server expects floats.
                    let as_it_is = each.dtype() == DType::I32 && !target.backend.is_remote();
                    let dtype = if as_it_is { DType::I32 } else { DType::F32 };
                    inputs.push(each.for_each_row(dtype, target)?);
                    Some(rows::Setting::EachRow { input: inputs.len() - 1 })
                }
            };
        }
        let [temperature, filters @ ..] = settings;
        let entries = Entries {
            classes: self.count(),
            rows: shape[..shape.len() - 1].iter().product(),
            logits: self.logits,
            temperature: temperature.unwrap_or(rows::Setting::Shared(1.0)),
            filters,
        };
        Ok((entries, inputs))
    }
}

/// What log-probabilities depend on, with its graph.
pub(crate) struct TrackedClasses {
    pub entries: DispatchTensor,
    /// The draw's rows cycle through those of the entries, broadcast to this.
    pub shape: Vec<usize>,
    pub logits: bool,
    pub replace: bool,
    /// For rows without one of their own.
    pub temperature: f64,
    pub temperatures: Option<DispatchTensor>,
}

/// Each row is its classes and then their log-probabilities, all in `F32`. A row of odd length ends with the least
/// entry on which those depend.
pub(crate) struct WithLogProbs(pub Categorical);

impl Planner for WithLogProbs {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let len = target.row_len()?;
        require("dtype", target.dtype, target.dtype == DType::F32, "F32")?;
        self.0.plan_rows(RowOutput::WithLogProbs { floor: len % 2 == 1 }, len / 2, target)
    }
}
