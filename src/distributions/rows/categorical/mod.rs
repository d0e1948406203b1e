//! Classes from logits or weights.

mod wire;

use crate::{
    Error, Result,
    distributions::{dtype::check_classes, parameter::TensorParameter, with_real},
    draw::{Distribution, Plan, Planner, Target},
    error::{probability, require},
};
use burn::{
    backend::DispatchTensor,
    tensor::{DType, Int, Tensor},
};
use burn_rng_kernels::__private::rows::{self, Filter, MAX_FILTERED_CLASSES, Report, Setting};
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
    pub(super) entries: TensorParameter,
    pub(super) logits: bool,
    replace: bool,
    temperature: Option<f64>,
    temperatures: Option<TensorParameter>,
    ids: Option<TensorParameter>,
    /// Top-k, top-p and min-p.
    filters: [Option<Limit>; 3],
}

#[derive(Clone, Debug)]
enum Limit {
    Shared(f64),
    EachRow(TensorParameter),
}

impl Limit {
    fn tensor(&self) -> Option<&TensorParameter> {
        if let Self::EachRow(each) = self { Some(each) } else { None }
    }
}

const FILTERS: [&str; 3] = ["top_k", "top_p", "min_p"];

impl Categorical {
    /// Chances in proportion to `exp(logits / temperature)`.
    pub fn from_logits<const D: usize>(logits: Tensor<D>) -> Self {
        let entries = TensorParameter::new("logits", logits);
        Self {
            entries,
            logits: true,
            replace: true,
            temperature: None,
            temperatures: None,
            ids: None,
            filters: Default::default(),
        }
    }

    /// Chances in proportion to `weights`, which need not sum to 1.
    pub fn from_weights<const D: usize>(weights: Tensor<D>) -> Self {
        Self {
            entries: TensorParameter::new("weights", weights.clone()),
            logits: false,
            ..Self::from_logits(weights)
        }
    }

    /// Draws each class at most once a row. One device thread makes a row's draws in turn, so for
    /// many draws [`WeightedPermutation`](super::WeightedPermutation) is far faster.
    #[must_use]
    pub fn without_replacement(self) -> Self {
        Self { replace: false, ..self }
    }

    /// One temperature in `[0, 1e30]` for all rows of logits. At 0 a row gives its first largest logit.
    pub fn with_temperature(self, temperature: f64) -> Result<Self> {
        require("temperature", temperature, (0.0..=1e30).contains(&temperature), "in [0, 1e30]")?;
        Ok(Self { temperature: Some(temperature), temperatures: None, ..self })
    }

    /// A temperature for each row. It broadcasts to the draw's shape without its last axis, or with a last
    /// axis of 1.
    #[must_use]
    pub fn with_temperatures<const D: usize>(self, temperatures: Tensor<D>) -> Self {
        Self {
            temperature: None,
            temperatures: Some(TensorParameter::new("temperatures", temperatures)),
            ..self
        }
    }

    /// Keeps the `k` greatest entries of a row, and any that equal the last of them. 1 is greedy, and 0 sets no limit.
    pub fn with_top_k(mut self, k: usize) -> Result<Self> {
        self.filters[0] = (k > 0).then_some(Limit::Shared(k as f64));
        Ok(self)
    }

    /// Keeps an entry if the greater ones have together less than `p` of the probability that top-k left.
    /// `p` must be in `[0, 1]`, where 1 keeps all and 0 is greedy.
    pub fn with_top_p(self, p: f64) -> Result<Self> {
        Ok(self.with_shared(1, probability("top_p", p)?))
    }

    /// Keeps an entry whose probability is at least `p` times the greatest. `p` must be in `[0, 1]`, where 0
    /// keeps all.
    pub fn with_min_p(self, p: f64) -> Result<Self> {
        Ok(self.with_shared(2, probability("min_p", p)?))
    }

    /// [`with_top_k`](Self::with_top_k) with a `k` for each row, which broadcasts as temperatures do. A `k` of 0
    /// or below sets no limit.
    #[must_use]
    pub fn with_top_ks<const D: usize>(mut self, k: Tensor<D, Int>) -> Self {
        self.filters[0] = Some(Limit::EachRow(TensorParameter::integers(FILTERS[0], k)));
        self
    }

    /// [`with_top_p`](Self::with_top_p) with a `p` for each row. A row whose `p` is outside `[0, 1]` gives -1.
    #[must_use]
    pub fn with_top_ps<const D: usize>(self, p: Tensor<D>) -> Self {
        self.with_each(1, p)
    }

    /// [`with_min_p`](Self::with_min_p) with a `p` for each row. A row whose `p` is outside `[0, 1]` gives -1.
    #[must_use]
    pub fn with_min_ps<const D: usize>(self, p: Tensor<D>) -> Self {
        self.with_each(2, p)
    }

    fn with_shared(mut self, filter: usize, value: f64) -> Self {
        self.filters[filter] = Some(Limit::Shared(value));
        self
    }

    fn with_each<const D: usize>(mut self, filter: usize, values: Tensor<D>) -> Self {
        self.filters[filter] =
            Some(Limit::EachRow(TensorParameter::constant(FILTERS[filter], values)));
        self
    }

    /// Keys each row by its id instead of its position, so that a request's token does not depend on
    /// its place in the batch. `ids` broadcasts as temperatures do.
    #[must_use]
    pub fn with_row_ids<const D: usize>(self, ids: Tensor<D, Int>) -> Self {
        Self { ids: Some(TensorParameter::integers("ids", ids)), ..self }
    }
}

impl Distribution<Int> for Categorical {}

impl Planner for Categorical {
    fn plan(&self, target: &Target) -> Result<Plan> {
        check_classes(target.dtype)?;
        self.plan_report(Report::Classes, target.row_len()?, target)
    }
}

impl Categorical {
    pub(super) fn count(&self) -> usize {
        self.entries.shape().last().copied().unwrap_or(0)
    }

    fn is_filtered(&self) -> bool {
        self.filters.iter().any(Option::is_some)
    }

    fn check(&self, report: Report, draws: usize, target: &Target) -> Result<()> {
        let (classes, dtype) = (self.count(), self.entries.dtype());
        require("classes", classes, (1..=1 << 31).contains(&classes), "from 1 to 2^31")?;
        if self.is_filtered() || report.is_scored() {
            require(
                "classes",
                classes,
                classes <= MAX_FILTERED_CLASSES,
                "at most 2^24, for a filter or log-probabilities",
            )?;
        }
        if self.is_filtered() && dtype == DType::F64 {
            return Err(Error::unsupported(
                dtype,
                "top-k, top-p and min-p; cast the entries to F32",
            ));
        }
        let most = if self.replace { u32::MAX as usize } else { classes };
        require(
            "shape",
            target.shape.as_slice(),
            draws <= most,
            format_args!("of at most {most} draws a row"),
        )?;
        let heated = self.temperature.is_some() || self.temperatures.is_some();
        require(
            "temperature",
            "given",
            self.logits || !heated,
            "absent for weights; pass their logarithms as logits",
        )
        .map(drop)
    }

    fn settings(&self) -> impl Iterator<Item = &TensorParameter> {
        self.filters.iter().flatten().filter_map(Limit::tensor)
    }

    /// The entries' shape for this target. Rows along leading axes that only repeat them count once.
    fn distinct_shape(&self, target: &Target) -> Vec<usize> {
        let mut shape = [&target.shape[..target.shape.len() - 1], &[self.count()]].concat();
        if self.replace && self.temperatures.is_none() && self.settings().next().is_none() {
            let own_axes = self.entries.shape().iter().skip_while(|&&len| len == 1).count().max(1);
            shape.iter_mut().rev().skip(own_axes).for_each(|len| *len = 1);
        }
        shape
    }

    /// `None` unless the entries or the temperatures are tracked.
    pub(crate) fn tracked(&self, target: &Target) -> Option<TrackedClasses> {
        let tracked =
            self.temperatures.iter().chain([&self.entries]).any(TensorParameter::is_tracked);
        tracked.then(|| TrackedClasses {
            entries: self.entries.given(),
            shape: self.distinct_shape(target),
            logits: self.logits,
            replace: self.replace,
            temperature: self.temperature.unwrap_or(1.0),
            temperatures: self.temperatures.as_ref().map(TensorParameter::given),
        })
    }

    pub(super) fn plan_report(
        &self,
        report: Report,
        draws: usize,
        target: &Target,
    ) -> Result<Plan> {
        self.check(report, draws, target)?;
        let shape = self.distinct_shape(target);
        let floats = |each: &TensorParameter| each.for_each_row(DType::F32, target);
        let inputs = [self.entries.broadcast(&shape, self.entries.dtype(), target)]
            .into_iter()
            .chain(self.temperatures.iter().map(floats))
            .chain(self.ids.iter().map(|ids| ids.for_each_row(ids.dtype(), target)))
            .chain(self.settings().map(floats));
        let [top_k, top_p, min_p] = self.filters.each_ref().map(|limit| match limit {
            None => Setting::Off,
            Some(Limit::Shared(value)) => Setting::Shared(*value as f32),
            Some(Limit::EachRow(_)) => Setting::EachRow,
        });
        let plan = with_real!(self.entries.dtype(), P => Plan::rows(rows::Categorical::<P> {
            classes: self.count(),
            trees: shape[..shape.len() - 1].iter().product(),
            draws,
            logits: self.logits,
            replace: self.replace,
            temperature: self.temperature.unwrap_or(1.0) as f32,
            heated: self.temperatures.is_some(),
            identified: self.ids.is_some(),
            filter: Filter { top_k, top_p, min_p },
            report,
            precision: PhantomData,
        }));
        Ok(plan.reading(inputs.collect::<Result<_>>()?))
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
pub(crate) struct Scored(pub Categorical);

impl Planner for Scored {
    fn plan(&self, target: &Target) -> Result<Plan> {
        let len = target.row_len()?;
        require("dtype", target.dtype, target.dtype == DType::F32, "F32")?;
        self.0.plan_report(Report::Scored { floor: len % 2 == 1 }, len / 2, target)
    }
}
