//! Passes over a model that change its links: seeding, moving, forking and sharding.

use super::{
    history::History,
    link::{Link, Role},
    position::Position,
};
use crate::{Key, device::Scoped, keys::Window};
use burn::module::{Module, ModuleMapper};
use std::{cell::RefCell, rc::Rc};

thread_local! {
    /// A `ModuleMapper` has no hook for a module of ours, so links look here while one runs.
    static RELINKING: Scoped<Relinker> = const { Scoped::new() };
}

/// Changes the link at a path.
type Change = dyn FnMut(&mut Link, &[String]);

#[derive(Clone)]
struct Relinker {
    change: Rc<RefCell<Change>>,
    path: Rc<RefCell<Vec<String>>>,
}

impl ModuleMapper for Relinker {
    fn enter_module(&mut self, name: &str, _container: &str) {
        self.path.borrow_mut().push(name.to_owned());
    }

    fn exit_module(&mut self, _name: &str, _container: &str) {
        self.path.borrow_mut().pop();
    }
}

fn relink<M: Module>(module: M, change: impl FnMut(&mut Link, &[String]) + 'static) -> M {
    let mut relinker = Relinker { change: Rc::new(RefCell::new(change)), path: Rc::default() };
    RELINKING.with(|scope| scope.set(relinker.clone(), || module.map(&mut relinker)))
}

/// Applies this thread's pass to `link`, if there is one.
pub(super) fn reached(link: &mut Link) {
    if let Some(Relinker { change, path }) = RELINKING.with(Scoped::get) {
        change.borrow_mut()(link, &path.borrow());
    }
}

/// The module's links, with their paths.
pub(super) fn links(module: &impl Module) -> Vec<(String, Link)> {
    let links = Rc::<RefCell<Vec<_>>>::default();
    let found = links.clone();
    relink(module.clone(), move |link, path| {
        found.borrow_mut().push((path.join("."), link.clone()));
    });
    links.take()
}

/// Ties the module to a new position of `key`. That starts at 0, or where a checkpoint of `key` left it.
pub(super) fn seed<M: Module>(module: M, key: Key) -> M {
    let position = Position::starting_at(key);
    relink(module, move |link, place| {
        let old = link.position.replace(position.clone());
        if let Some(snapshot) =
            old.and_then(|old| old.loaded()).filter(|snapshot| snapshot.root == key)
        {
            position.load(snapshot);
        }
        if let Role::Layer { path, depth } = &mut link.role {
            *path = place[..place.len().saturating_sub(*depth)].join(".").into();
        }
        link.window = None;
    })
}

/// Leaves the module's streams out of its records.
pub(super) fn hide_streams<M: Module>(module: M) -> M {
    relink(module, |link, _| {
        if let Role::Stream { saved } = &mut link.role {
            *saved = false;
        }
    })
}

/// Ties all that is seeded to `position`. Layers keep the paths that they were seeded at.
pub(super) fn move_to<M: Module>(module: M, position: Position) -> M {
    relink(module, move |link, _| {
        if let Some(old) = &mut link.position {
            *old = position.clone();
            link.history = History::default();
        }
    })
}

pub(super) fn fork<M: Module>(module: M) -> M {
    // Parts of a model that were seeded apart stay apart.
    let mut forks: Vec<(Position, Position)> = Vec::new();
    relink(module, move |link, _| {
        let Some(position) = &mut link.position else { return };
        let number = forks.iter().position(|(old, _)| old.is(position)).unwrap_or_else(|| {
            forks.push((position.clone(), position.forked()));
            forks.len() - 1
        });
        *position = forks[number].1.clone();
    })
}

/// Gives the module the rows of `window`, counted within any rows that it has already.
pub(super) fn shard<M: Module>(module: M, batch: usize, start: usize, len: usize) -> M {
    relink(module, move |link, _| {
        let (batch, start) = match link.window {
            Some(Window::Rows { batch, start: outer, .. }) => (batch, outer + start),
            _ => (batch, start),
        };
        link.window = Some(Window::Rows { batch, start, len: Some(len) });
    })
}
