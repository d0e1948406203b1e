//! A layer's tie to its model's position.

use super::{position::Link, relink};
use crate::{
    Key, KeySource, Result,
    keys::{Need, Origin, Placement, Source, Window},
};
use burn::{
    module::{
        Content, Devices, Module, ModuleDisplay, ModuleDisplayDefault, ModuleMapper, ModuleVisitor,
    },
    tensor::Device,
};

/// A layer's keys: none until the model is seeded, and nothing in its record.
#[derive(Clone, Debug, Default)]
pub(super) struct LayerKeys(Option<Link>);

impl LayerKeys {
    /// The key for noise of this `amount`: a probability, a deviation or a width.
    #[track_caller]
    pub(super) fn next(&self, layer: &str, amount: f64) -> LayerKey {
        let Some(link) = &self.0 else {
            // No key changes the output then, so the layer needs no seed.
            if amount == 0.0 {
                return LayerKey(Key::new(0), None);
            }
            panic!("this {layer} has no key: call `model.seed_random(key)` before training");
        };
        // The link's own path ends in the layer's private field.
        let path = link.path().rsplit_once('.').map_or("", |(layer, _)| layer);
        LayerKey(link.next_key().fold_in(path), link.window.clone())
    }

    /// [`next`](Self::next), taken only if a draw is made.
    pub(super) fn lazy(&self, layer: &'static str, amount: f64) -> LazyKey<'_> {
        LazyKey(self, layer, amount)
    }
}

impl Module for LayerKeys {
    fn collect_devices(&self, devices: Devices) -> Devices {
        devices
    }

    fn fork(self, _device: &Device) -> Self {
        self
    }

    fn to_device(self, _device: &Device) -> Self {
        self
    }

    fn materialize(self) -> Self {
        self
    }

    fn train(self) -> Self {
        Self(self.0.map(Link::train))
    }

    fn valid(&self) -> Self {
        Self(self.0.as_ref().map(Link::valid))
    }

    fn visit<V: ModuleVisitor>(&self, _visitor: &mut V) {}

    fn map<M: ModuleMapper>(self, mapper: &mut M) -> Self {
        Self(relink::mapped(self.0, mapper))
    }
}

impl ModuleDisplayDefault for LayerKeys {
    fn content(&self, _content: Content) -> Option<Content> {
        None
    }
}

impl ModuleDisplay for LayerKeys {}

/// The key of one call of a layer, and the rows of the batch that the call is for.
pub(super) struct LayerKey(Key, Option<Window>);

impl KeySource for LayerKey {}

impl Source for LayerKey {
    fn placement(&self) -> Result<Placement> {
        Ok(Placement { window: self.1.clone(), ..Placement::default() })
    }

    fn reserve(self, need: Need, device: &Device) -> Result<Origin> {
        self.0.reserve(need, device)
    }
}

pub(super) struct LazyKey<'a>(&'a LayerKeys, &'static str, f64);

impl KeySource for LazyKey<'_> {}

impl Source for LazyKey<'_> {
    fn placement(&self) -> Result<Placement> {
        let window = self.0.0.as_ref().and_then(|link| link.window.clone());
        Ok(Placement { window, ..Placement::default() })
    }

    fn reserve(self, need: Need, device: &Device) -> Result<Origin> {
        self.0.next(self.1, self.2).reserve(need, device)
    }
}
