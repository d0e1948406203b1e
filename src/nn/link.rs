//! A layer's or a stream's tie to its model's position.

use super::{delegate::delegate, history::History, position::Position, relink};
use crate::{
    Key, KeySource, Result,
    keys::{Need, Origin, Placement, Source, Window},
};
use burn::{
    module::{
        Content, Flag, Module, ModuleDisplay, ModuleDisplayDefault, ModuleMapper, ModuleVisitor,
        Param,
    },
    tensor::Device,
};
use std::sync::Arc;

/// It adds nothing to a record. A layer holds it in a field named `keys`, after its training flag.
#[derive(Clone, Debug)]
pub(super) struct Link {
    /// None until the model is seeded.
    pub position: Option<Position>,
    pub role: Role,
    pub validating: bool,
    /// The rows that this copy of the model is given, if it is a micro-batch's.
    pub window: Option<Window>,
    pub history: History,
}

#[derive(Clone, Debug)]
pub(super) enum Role {
    /// Folds `path` into its keys. That was the path, at seeding, of the module `depth` fields above the link.
    Layer { path: Arc<str>, depth: usize },
    /// `saved` says whether it has an entry in records.
    Stream { saved: bool },
}

impl Link {
    pub(super) fn new(role: Role) -> Self {
        crate::backends::offer_fuser();
        Self { position: None, role, validating: false, window: None, history: History::default() }
    }

    pub(super) fn of_layer(depth: usize) -> Self {
        Self::new(Role::Layer { path: Arc::default(), depth })
    }

    /// The position, if this link has the entry for it.
    pub(super) fn saved_position(&self) -> Option<&Position> {
        self.position.as_ref().filter(|_| matches!(self.role, Role::Stream { saved: true }))
    }

    /// Whether a layer with this training flag draws on `device`, by Burn's rule for its own.
    pub(super) fn is_training(&self, flag: &Param<Flag>, device: &Device) -> bool {
        self.history.read();
        flag.is_enabled() && device.is_autodiff()
    }

    /// A fresh key for the module that is named `holder`.
    #[track_caller]
    pub(super) fn next_key(&self, holder: &str) -> Key {
        let Some(position) = &self.position else {
            panic!("this {holder} has no key: call `model.seeded(key)` before training");
        };
        let key = position.next_key(self.validating);
        match &self.role {
            Role::Layer { path, .. } => key.fold_in(&**path),
            Role::Stream { .. } => key,
        }
    }

    /// The source for noise of this `amount`: a probability, a deviation or a width.
    #[track_caller]
    pub(super) fn next(&self, layer: &str, amount: f64) -> LayerKey {
        // No key changes the output then, so the layer needs no seed. If it has one it still counts,
        // so that the other layers' masks do not depend on the amount.
        let needless = amount == 0.0 && self.position.is_none();
        LayerKey(if needless { Key::new(0) } else { self.next_key(layer) }, self.window.clone())
    }
}

impl Module for Link {
    delegate!(to []);

    fn train(self) -> Self {
        self.history.read();
        Self { validating: false, ..self }
    }

    fn valid(&self) -> Self {
        self.history.read();
        Self { validating: true, ..self.clone() }
    }

    fn visit<V: ModuleVisitor>(&self, _visitor: &mut V) {
        self.history.visited_by::<V>();
    }

    fn map<M: ModuleMapper>(mut self, _mapper: &mut M) -> Self {
        self.history.mapped_by::<M>();
        relink::reached(&mut self);
        self
    }
}

impl ModuleDisplayDefault for Link {
    fn content(&self, content: Content) -> Option<Content> {
        content.add_single(if self.position.is_some() { "seeded" } else { "unseeded" }).optional()
    }
}

impl ModuleDisplay for Link {}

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
