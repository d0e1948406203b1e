//! A key for each row of a batch.

use crate::{
    Engine, Error, Key, KeySource, Result, backends,
    device::Backend,
    distributions::FoldedIds,
    draw::{Job, Plan, Target},
    error::require,
    keys::{Need, Origin, Placement, Source},
};
use burn::{
    backend::{Dispatch, DispatchTensor, TensorMetadata, ops::IntTensorOps},
    tensor::{DType, Device, Int, Tensor, TensorData},
};
use burn_rng_kernels::{
    __private::{STATE_WORDS, state_at},
    engines::BLOCK_WORDS,
};

/// One key for each index of a tensor's leading axis, so that a row does not depend on its batch.
///
/// Row `i` of a draw from `&RowKeys` equals the draw of that row's shape from key `i` alone. Like a [`Key`],
/// it does not move on. The keys live on the device, and cloning them is cheap.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use burn_rng::prelude::*;
///
/// let device = Device::flex();
/// let keys = RowKeys::new([7, 1234, u64::MAX].map(Key::new), &device)?;
/// let batch = Tensor::<3>::random_normal([3, 8, 8], 0.0, 1.0, &keys, &device);
/// let alone = Tensor::<3>::random_normal([1, 8, 8], 0.0, 1.0, Key::new(1234), &device);
/// assert_eq!(batch.narrow(0, 1, 1).into_data(), alone.into_data());
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RowKeys {
    states: DispatchTensor,
    /// The key with the greatest offset. Only that and its engine matter.
    furthest: Key,
    /// Whether a captured graph works them out again on each replay.
    in_graph: bool,
}

impl RowKeys {
    /// Row `i` gets key `i`.
    ///
    /// # Errors
    ///
    /// If the keys differ in engine, a seed is refused, or an offset is no multiple of 4. Those of new keys, derived
    /// keys and a generator's after a draw are. Also inside a captured graph, which would repeat them.
    pub fn new(keys: impl IntoIterator<Item = Key>, device: &Device) -> Result<Self> {
        let keys: Vec<_> = keys.into_iter().collect();
        let furthest = keys.iter().copied().max_by_key(|key| key.offset()).unwrap_or(Key::new(0));
        for key in &keys {
            let (engine, offset) = (furthest.engine(), key.check(0)?.offset());
            require(
                "engine",
                key.engine(),
                key.engine() == engine,
                format_args!("{engine:?} in every row key"),
            )?;
            require(
                "offset",
                offset,
                offset.is_multiple_of(BLOCK_WORDS as u64),
                "a multiple of 4 in a row key",
            )?;
        }
        Origin::on_host(device, || Ok(furthest))?;
        let words: Vec<_> =
            keys.into_iter().flat_map(|key| state_at(key.into())).map(u32::cast_signed).collect();
        let (len, device) = (words.len(), device.clone().without_autodiff());
        let states =
            Tensor::<1, Int>::from_data(TensorData::new(words, [len]), (&device, DType::I32));
        Ok(Self { states: states.into_dispatch(), furthest, in_graph: false })
    }

    /// Row `i` gets `key.fold_in(ids[i])`, worked out on the ids' device.
    ///
    /// ```
    /// use burn::tensor::{Device, Int, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let (key, device) = (Key::new(0), Device::flex());
    /// let samples = RowKeys::from_ids(key, Tensor::<1, Int>::from_ints([40, 17], &device))?;
    /// let dropped = Tensor::<2>::ones([2, 64], &device).random_dropout(0.5, &samples);
    /// let alone = Tensor::<2>::ones([1, 64], &device).random_dropout(0.5, key.fold_in(17));
    /// assert_eq!(dropped.narrow(0, 1, 1).into_data(), alone.into_data());
    /// # Ok::<(), burn_rng::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the key is not Philox's.
    pub fn from_ids(key: Key, ids: Tensor<1, Int>) -> Result<Self> {
        Self::folded(key, None, ids)
    }

    /// Row `i`'s key with `ids[i]` folded in, such as a position or a step.
    ///
    /// # Errors
    ///
    /// If the keys are not Philox's, or the ids are on another device or not one for each.
    pub fn fold_in(&self, ids: Tensor<1, Int>) -> Result<Self> {
        self.check_device(&ids.device())?;
        let rows = self.len();
        require(
            "ids",
            ids.dims(),
            ids.dims() == [rows],
            format_args!("one for each of the {rows} row keys"),
        )?;
        Self::folded(self.furthest, Some(self.states.clone()), ids)
    }

    /// The keys of these `rows`, in their order: those of the requests that stay. A row that is out of range stands for the nearest.
    ///
    /// # Errors
    ///
    /// If the rows are on another device, or there are some and no keys.
    pub fn select(&self, rows: Tensor<1, Int>) -> Result<Self> {
        self.check_device(&rows.device())?;
        let ([count], len) = (rows.dims(), self.len());
        require("rows", count, count == 0 || len > 0, "none, since there are no keys")?;
        let states = match count {
            0 => Tensor::empty([0, STATE_WORDS], (&rows.device().without_autodiff(), DType::I32)),
            _ => self.rows().select(0, rows.without_autodiff().clamp(0, len as i64 - 1)),
        };
        Ok(self.with_states(states))
    }

    /// These keys, and then those of requests that join.
    ///
    /// # Errors
    ///
    /// If the two differ in engine or device.
    pub fn cat(&self, others: &Self) -> Result<Self> {
        self.check_device(&Device::new(others.states.device()))?;
        if self.is_empty() || others.is_empty() {
            return Ok(if self.is_empty() { others } else { self }.clone());
        }
        let (own, engine) = (self.furthest.engine(), others.furthest.engine());
        require("engine", engine, engine == own, format_args!("{own:?} in every row key"))?;
        let furthest = std::cmp::max_by_key(self.furthest, others.furthest, |key| key.offset());
        let joined = self.with_states(Tensor::cat(vec![self.rows(), others.rows()], 0));
        Ok(Self { furthest, in_graph: self.in_graph && others.in_graph, ..joined })
    }

    /// These keys, with key `i` of `others` in row `rows[i]`. Rows that are out of range are left out, and of those that
    /// repeat, the last counts.
    ///
    /// # Errors
    ///
    /// Unless there is a row for each of the others, or as [`cat`](Self::cat).
    pub fn replace(&self, rows: Tensor<1, Int>, others: &Self) -> Result<Self> {
        self.check_device(&rows.device())?;
        let (rows, len, count) = (rows.without_autodiff(), self.len(), others.len());
        require(
            "rows",
            rows.dims(),
            rows.dims() == [count],
            format_args!("one for each of the {count} new keys"),
        )?;
        if len == 0 || count == 0 {
            return Ok(self.clone());
        }
        let numbers = |range: std::ops::Range<usize>| {
            Tensor::<1, Int>::arange(
                range.start as i64..range.end as i64,
                (&rows.device(), rows.dtype()),
            )
        };
        let (own, new) =
            (numbers(0..len).unsqueeze_dim::<2>(1).expand([len, count]), numbers(len..len + count));
        let named = own.clone().equal(rows.clone().unsqueeze::<2>().expand([len, count]));
        self.cat(others)?.select(
            own.mask_where(named, new.unsqueeze::<2>().expand([len, count]))
                .max_dim(1)
                .squeeze_dim(1),
        )
    }

    fn rows(&self) -> Tensor<2, Int> {
        Tensor::from_dispatch(Dispatch::int_reshape(
            self.states.clone(),
            [self.len(), STATE_WORDS].into(),
        ))
    }

    /// Kernels read the states as one run of words, and a GPU may pad the rows of a matrix.
    fn with_states(&self, states: Tensor<2, Int>) -> Self {
        let len = states.shape().num_elements();
        Self { states: states.reshape([len]).into_dispatch(), ..self.clone() }
    }

    /// The number of keys.
    pub fn len(&self) -> usize {
        self.states.shape().num_elements() / STATE_WORDS
    }

    /// Whether there are no keys.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn folded(key: Key, parents: Option<DispatchTensor>, ids: Tensor<1, Int>) -> Result<Self> {
        let philox = "Philox to fold in a tensor; fold the keys on the host for `RowKeys::new`";
        require("engine", key.engine(), key.engine() == Engine::Philox, philox)?;
        let target = Target::new([ids.dims()[0], STATE_WORDS].into(), DType::I32, ids.device())?;
        let in_graph = target.backend.is_capturing();
        let plan = Plan::of(&FoldedIds::new(ids, parents), &target)?;
        let mut job = Job::keyless(&plan, target);
        job.layout.position = key.into();
        Ok(Self { states: backends::run(job, plan.inputs, None), furthest: Key::new(0), in_graph })
    }

    fn check_device(&self, device: &Device) -> Result<()> {
        let own = Device::new(self.states.device());
        require("device", device, *device == own, format_args!("the row keys', {own:?}")).map(drop)
    }
}

impl KeySource for &RowKeys {}

impl Source for &RowKeys {
    fn placement(&self) -> Result<Placement> {
        Ok(Placement { row_keys: Some(self.len()), ..Placement::default() })
    }

    fn reserve(self, need: Need, device: &Device) -> Result<Origin> {
        self.check_device(device)?;
        if !self.in_graph && Backend::of(device)?.is_capturing() {
            return Err(Error::HostKeyInCapture);
        }
        Ok(Origin { key: self.furthest.check(need.words)?, cursor: Some(self.states.clone()) })
    }
}
