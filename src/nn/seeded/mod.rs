//! A model together with its random position.

#[cfg(feature = "train")]
mod learner;
mod lineage;
mod load;

use super::{
    Init, KeyStream,
    position::{Position, Snapshot},
    relink,
};
use crate::{Result, error::or_panic};
use burn::{
    module::{
        Content, Devices, DisplaySettings, Lora, Module, ModuleDisplay, ModuleDisplayDefault,
        ModuleMapper, ModuleVisitor, Reparameterizer,
    },
    store::{ModuleRecord, RecordError},
    tensor::Device,
};
use lineage::Lineage;
use std::{
    fmt,
    ops::{Deref, DerefMut},
};

/// The path of the position in records and stores.
const ENTRY: &str = "random_position";
const CONTAINER: &str = "Struct:Seeded";

/// A model whose weights and noise follow from one key, and which resumes from its checkpoints bit for bit.
/// [`seeded`](super::RandomModule::seeded) makes it.
///
/// It derefs to the model, and is a `Module` with the model's paths and one more entry, `random_position`.
/// With the `train` feature, it has the model's `TrainStep` and `InferenceStep`.
///
/// ```
/// use burn::{module::Module, tensor::{Device, Tensor}};
/// use burn_rng::{nn::transformer::PositionWiseFeedForwardConfig, prelude::*};
///
/// let device = Device::flex().autodiff();
/// let new = || PositionWiseFeedForwardConfig::new(4, 8).init(&device).seeded(Key::new(1));
/// let (model, x) = (new(), Tensor::<2>::ones([8, 4], &device));
/// model.forward(x.clone());
///
/// let resumed = new().load_record(model.clone().into_record());
/// assert_eq!(resumed.forward(x.clone()).into_data(), model.forward(x).into_data());
/// ```
///
/// Clones share the position, until one is loaded into or becomes [a replica](Self::replicas).
#[derive(Debug)]
pub struct Seeded<M> {
    model: M,
    keys: KeyStream,
    lineage: Lineage,
}

impl<M: Module> Seeded<M> {
    pub(super) fn new(model: M, init: &Init) -> Result<Self> {
        let model = relink::hide_streams(init.apply_to_seeded(model)?);
        let mut keys = KeyStream::default();
        keys.device = model.devices().pop();
        Ok(relink::seed(Self::of(model, keys), init.key()))
    }

    fn of(model: M, keys: KeyStream) -> Self {
        Self { model, keys, lineage: Lineage::default() }
    }

    /// The model alone. Its records hold only weights, so Burn's own layers open them.
    pub fn into_inner(self) -> M {
        self.model
    }

    /// Copies for rank 0, rank 1 and so on, for threads or processes that you start yourself. Each has masks of
    /// its own, whatever the others do, and the model moves on as far as the furthest.
    ///
    /// Burn's `Learner` needs no such call: a clone that another thread forks is a replica too, ranked by the
    /// order of cloning.
    ///
    /// ```
    /// use burn::tensor::{Device, Tensor};
    /// use burn_rng::{nn::DropoutConfig, prelude::*};
    ///
    /// let model = DropoutConfig::new(0.5).init().seeded(Key::new(1));
    /// let x = Tensor::<1>::ones([64], &Device::flex().autodiff());
    /// let masks: Vec<_> = model.replicas().take(2).map(|replica| replica.forward(x.clone()).into_data()).collect();
    /// assert_ne!(masks[0], masks[1]);
    /// ```
    pub fn replicas(&self) -> impl Iterator<Item = Self> + use<M> {
        let (model, keys, start) =
            (self.model.clone(), self.keys.clone(), self.position().snapshot());
        (0..).map(move |rank| Self::of(model.clone(), keys.clone()).replica(start, rank))
    }

    fn replica(self, start: Snapshot, rank: usize) -> Self {
        let position = self.position().replica(start, rank);
        relink::move_to(self, position)
    }

    fn position(&self) -> &Position {
        self.keys.link.position.as_ref().expect("`new` seeds the stream")
    }

    /// This copy after a load: at a position of its own, which is the one of `snapshots` that has its key.
    fn loaded(mut self, snapshots: impl IntoIterator<Item = Snapshot>) -> Self {
        let position = self.position().forked();
        snapshots.into_iter().for_each(|snapshot| position.load(snapshot));
        let lineage = std::mem::take(&mut self.lineage).loaded(position.snapshot());
        Self { lineage, ..relink::move_to(self, position) }
    }

    /// Runs `adapt`, and draws the LoRA factors that it adds from the key.
    #[track_caller]
    fn adapted(self, std: Option<f64>, adapt: impl FnOnce(M) -> M) -> Self {
        let init = Init::new(self.position().snapshot().root);
        Self { model: or_panic(init.apply_to_new_adapters(self.model, std, adapt)), ..self }
    }
}

impl<M: Module> Clone for Seeded<M> {
    fn clone(&self) -> Self {
        let lineage = self.lineage.of_clone(self.position());
        Self { model: self.model.clone(), keys: self.keys.clone(), lineage }
    }
}

impl<M: Module> Module for Seeded<M> {
    fn collect_devices(&self, devices: Devices) -> Devices {
        self.model.collect_devices(devices)
    }

    fn fork(self, device: &Device) -> Self {
        let Self { model, keys, lineage } = match self.lineage.place_as_replica() {
            Some((start, rank)) => self.replica(start, rank),
            None => self,
        };
        Self { model: model.fork(device), keys: keys.fork(device), lineage }
    }

    fn to_device(self, device: &Device) -> Self {
        Self { model: self.model.to_device(device), keys: self.keys.to_device(device), ..self }
    }

    fn materialize(self) -> Self {
        Self { model: self.model.materialize(), ..self }
    }

    fn train(self) -> Self {
        Self { model: self.model.train(), keys: self.keys.train(), ..self }
    }

    fn valid(&self) -> Self {
        Self::of(self.model.valid(), self.keys.valid())
    }

    fn visit<V: ModuleVisitor>(&self, visitor: &mut V) {
        self.model.visit(visitor);
        visitor.enter_module(ENTRY, CONTAINER);
        self.keys.visit(visitor);
        visitor.exit_module(ENTRY, CONTAINER);
    }

    fn map<P: ModuleMapper>(self, mapper: &mut P) -> Self {
        let model = self.model.map(mapper);
        mapper.enter_module(ENTRY, CONTAINER);
        let (keys, loaded) = self.keys.mapped(mapper);
        mapper.exit_module(ENTRY, CONTAINER);
        match loaded {
            Some(snapshot) => Self { model, keys, lineage: self.lineage }.loaded([snapshot]),
            // An optimiser has stepped, so the ranks of clones start again.
            None => Self::of(model, keys),
        }
    }

    fn apply_reparameterization<R: Reparameterizer>(self, reparameterizer: R) -> Self {
        self.adapted(None, |model| model.apply_reparameterization(reparameterizer))
    }

    fn apply_lora(self, lora: Lora) -> Self {
        let std = lora.init_std.unwrap_or(1.0 / lora.rank as f64);
        self.adapted(Some(std), |model| model.apply_lora(lora))
    }

    fn try_load_record(self, record: ModuleRecord) -> Result<Self, RecordError> {
        self.load(record)
    }
}

impl<M> Deref for Seeded<M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.model
    }
}

impl<M> DerefMut for Seeded<M> {
    fn deref_mut(&mut self) -> &mut M {
        &mut self.model
    }
}

impl<M: ModuleDisplayDefault> ModuleDisplayDefault for Seeded<M> {
    fn content(&self, content: Content) -> Option<Content> {
        self.model.content(content)
    }

    fn num_params(&self) -> usize {
        self.model.num_params()
    }
}

impl<M: ModuleDisplay> ModuleDisplay for Seeded<M> {
    fn format(&self, settings: DisplaySettings) -> String {
        self.model.format(settings)
    }
}

impl<M: fmt::Display> fmt::Display for Seeded<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.model.fmt(f)
    }
}
