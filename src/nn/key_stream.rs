//! A source of keys inside a model.

use super::{
    entry::{self, Entry},
    link::{Link, Role},
    position::{Position, Snapshot},
};
use crate::{
    Key, KeySource, Result,
    keys::{Need, Origin, Placement, Source},
};
use burn::{
    module::{
        Content, Devices, Module, ModuleDisplay, ModuleDisplayDefault, ModuleMapper, ModuleVisitor,
        ParamId,
    },
    tensor::Device,
};

/// A module that hands out a fresh key through `&self`, for a model's own noise. Pass `&stream` to any op.
///
/// ```
/// use burn::{module::Module, tensor::{Device, Tensor}};
/// use burn_rng::{nn::KeyStream, prelude::*};
///
/// #[derive(Module, Debug)]
/// struct Jitter {
///     keys: KeyStream,
/// }
///
/// let model = Jitter { keys: KeyStream::default() }.seeded(Key::new(0));
/// let draw = || Tensor::<1>::random_normal([8], 0.0, 1.0, &model.keys, &Device::flex()).into_data();
/// assert_ne!(draw(), draw());
/// ```
///
/// It shares its model's position with the layers. Under `valid()` it gives keys of a side sequence, and
/// training's is left alone.
///
/// In a [`Seeded`](super::Seeded) model it adds nothing to the record. Elsewhere it is the entry that saves the
/// position, as [`seed_random`](super::RandomModule::seed_random) describes.
#[derive(Clone, Debug)]
pub struct KeyStream {
    pub(super) link: Link,
    /// What was loaded under `valid()`. It waits for `train()`, so that evaluating a checkpoint in a copy
    /// does not move training.
    waiting: Option<Snapshot>,
    id: ParamId,
    /// Where the entry goes in a build without Flex.
    pub(super) device: Option<Device>,
}

/// A stream that has no keys until its model is seeded.
impl Default for KeyStream {
    fn default() -> Self {
        let link = Link::new(Role::Stream { saved: true });
        Self { link, waiting: None, id: ParamId::new(), device: None }
    }
}

impl KeyStream {
    /// A stream whose key number `n` is `key.fold_in(n)`, until its model is seeded with another key.
    pub fn new(key: Key, device: &Device) -> Self {
        let mut stream = Self::default().to_device(device);
        stream.link.position = Some(Position::starting_at(key));
        stream
    }

    /// A fresh key. It panics if the stream has none yet.
    #[track_caller]
    pub fn next_key(&self) -> Key {
        self.link.next_key("KeyStream")
    }

    pub(super) fn entry(&self) -> Option<Entry> {
        let snapshot = self.link.saved_position()?.snapshot();
        let waiting = self.waiting.filter(|waiting| waiting.root == snapshot.root);
        Some(entry::of(waiting.unwrap_or(snapshot), self.id, self.device.as_ref()))
    }

    /// Maps the stream, and returns what `mapper` has loaded without going there.
    pub(super) fn mapped<M: ModuleMapper>(mut self, mapper: &mut M) -> (Self, Option<Snapshot>) {
        self.link = self.link.map(mapper);
        let Some(entry) = self.entry().map(|entry| mapper.map_int(entry)) else {
            return (self, None);
        };
        self.id = entry.id;
        let loaded = entry::loaded(&entry).unwrap_or_else(|cause| {
            entry::refuse(mapper, &cause, self.device.as_ref());
            None
        });
        (self, loaded)
    }

    fn load(mut self, snapshot: Option<Snapshot>) -> Self {
        if let (Some(position), Some(snapshot)) = (&self.link.position, snapshot) {
            let now = position.snapshot();
            let moves = snapshot.root == now.root && snapshot != now;
            self.waiting = (moves && self.link.validating).then_some(snapshot);
            if self.waiting.is_none() {
                position.load(snapshot);
            }
        }
        self
    }
}

impl KeySource for &KeyStream {}

impl Source for &KeyStream {
    fn placement(&self) -> Result<Placement> {
        Ok(Placement { window: self.link.window.clone(), ..Placement::default() })
    }

    fn reserve(self, need: Need, device: &Device) -> Result<Origin> {
        Origin::on_host(device, || {
            // A derived key is at offset 0 and has a seed that its engine takes.
            Key::new(0).check(need.words)?;
            Ok(self.next_key())
        })
    }
}

impl Module for KeyStream {
    fn collect_devices(&self, devices: Devices) -> Devices {
        devices
    }

    fn fork(self, device: &Device) -> Self {
        self.to_device(device)
    }

    fn to_device(self, device: &Device) -> Self {
        Self { device: Some(device.clone()), ..self }
    }

    fn materialize(self) -> Self {
        self
    }

    fn train(self) -> Self {
        Self { link: self.link.train(), ..self }.load(self.waiting)
    }

    fn valid(&self) -> Self {
        Self { link: self.link.valid(), ..self.clone() }
    }

    fn visit<V: ModuleVisitor>(&self, visitor: &mut V) {
        self.link.visit(visitor);
        if let Some(entry) = self.entry() {
            visitor.visit_int(&entry);
        }
    }

    fn map<M: ModuleMapper>(self, mapper: &mut M) -> Self {
        let (stream, loaded) = self.mapped(mapper);
        stream.load(loaded)
    }
}

impl ModuleDisplayDefault for KeyStream {
    fn content(&self, content: Content) -> Option<Content> {
        self.link.history.read();
        let count = self.link.position.as_ref().map_or(0, |position| position.snapshot().count);
        content.add_formatted(&format_args!("KeyStream {{count: {count}}}")).optional()
    }
}

impl ModuleDisplay for KeyStream {}
