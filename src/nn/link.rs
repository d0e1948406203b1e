//! The random position that all of a model's streams and layers share.

use crate::{Key, scoped::Scoped};
use burn::{
    module::{
        Content, Devices, Module, ModuleDisplay, ModuleDisplayDefault, ModuleMapper, ModuleVisitor,
    },
    tensor::Device,
};
use std::{
    cell::RefCell,
    rc::Rc,
    sync::{Arc, Mutex, MutexGuard},
};

/// A model's whole random state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Position {
    pub root: Key,
    /// Keys handed out in training.
    pub count: u64,
    /// Keys handed out under `valid()` since the last one in training.
    pub side_count: u64,
}

/// One stream's or layer's tie to its model's position.
#[derive(Clone, Debug)]
pub(super) struct Link {
    position: Arc<Mutex<Position>>,
    path: Arc<str>,
    validating: bool,
}

impl Link {
    pub(super) fn new(root: Key) -> Self {
        Self {
            position: Arc::new(Mutex::new(Position { root, count: 0, side_count: 0 })),
            path: "".into(),
            validating: false,
        }
    }

    pub(super) fn position(&self) -> MutexGuard<'_, Position> {
        self.position.lock().expect("no holder of the lock panics")
    }

    /// A key that no other call gives.
    pub(super) fn next_key(&self) -> Key {
        let mut position = self.position();
        let key = position.root.fold_in(position.count);
        if self.validating {
            position.side_count += 1;
            key.fold_in("valid").fold_in(position.side_count)
        } else {
            (position.count, position.side_count) = (position.count + 1, 0);
            key
        }
    }

    pub(super) fn valid(&self) -> Self {
        Self { validating: true, ..self.clone() }
    }

    pub(super) fn train(self) -> Self {
        Self { validating: false, ..self }
    }

    /// The link for the module being visited, if a seeding call is under way.
    pub(super) fn from_seeding(old: Option<&Self>) -> Option<Self> {
        let Seeding { link, path } = SEEDING.with(Scoped::get)?;
        let validating = old.is_some_and(|old| old.validating);
        Some(Self { path: path.borrow().join(".").into(), validating, ..link })
    }
}

thread_local! {
    /// A `ModuleMapper` has no hook for a module of ours, so they look here while one runs.
    static SEEDING: Scoped<Seeding> = const { Scoped::new() };
}

#[derive(Clone)]
struct Seeding {
    link: Link,
    path: Rc<RefCell<Vec<String>>>,
}

impl ModuleMapper for Seeding {
    fn enter_module(&mut self, name: &str, _container: &str) {
        self.path.borrow_mut().push(name.to_owned());
    }

    fn exit_module(&mut self, _name: &str, _container: &str) {
        self.path.borrow_mut().pop();
    }
}

pub(super) fn seed<M: Module>(module: M, key: Key) -> M {
    let mut seeding = Seeding { link: Link::new(key), path: Rc::default() };
    SEEDING.with(|scope| scope.set(seeding.clone(), || module.map(&mut seeding)))
}

/// A layer's keys: none until the model is seeded, and nothing in its record.
#[derive(Clone, Debug, Default)]
pub(super) struct LayerKeys(Option<Link>);

impl LayerKeys {
    #[track_caller]
    pub(super) fn next_key(&self, layer: &str) -> Key {
        let Some(link) = &self.0 else {
            panic!(
                "this {layer} has no key: call `model.seed_random(key)` before training, or use `forward_with`"
            );
        };
        // The link's own path ends in the layer's private field.
        let path = link.path.rsplit_once('.').map_or("", |(layer, _)| layer);
        link.next_key().fold_in(path)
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

    fn map<M: ModuleMapper>(self, _mapper: &mut M) -> Self {
        Self(Link::from_seeding(self.0.as_ref()).or(self.0))
    }
}

impl ModuleDisplayDefault for LayerKeys {
    fn content(&self, _content: Content) -> Option<Content> {
        None
    }
}

impl ModuleDisplay for LayerKeys {}
