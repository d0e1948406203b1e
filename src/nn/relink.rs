//! Passes over a model that change its links: seeding, forking and sharding.

use super::position::{Link, Shared, SharedRef};
use crate::{Key, keys::Window, scoped::Scoped};
use burn::module::{Module, ModuleMapper};
use std::{cell::RefCell, rc::Rc, sync::Arc};

thread_local! {
    /// A `ModuleMapper` has no hook for a module of ours, so they look here while one runs.
    static RELINKING: Scoped<Relinker> = const { Scoped::new() };
}

/// From a member's link, if it has one, and its path to its new link.
type Change = dyn FnMut(Option<Link>, String) -> Option<Link>;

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

fn relink<M: Module>(
    module: M,
    change: impl FnMut(Option<Link>, String) -> Option<Link> + 'static,
) -> M {
    let mut relinker = Relinker { change: Rc::new(RefCell::new(change)), path: Rc::default() };
    RELINKING.with(|scope| scope.set(relinker.clone(), || module.map(&mut relinker)))
}

/// What becomes of a stream's or a layer's link when `mapper` reaches it.
pub(super) fn mapped<M: ModuleMapper>(link: Option<Link>, mapper: &M) -> Option<Link> {
    match RELINKING.with(Scoped::get) {
        Some(Relinker { change, path }) => change.borrow_mut()(link, path.borrow().join(".")),
        None => link.map(|link| link.in_pass_of(mapper)),
    }
}

pub(super) fn seed<M: Module>(module: M, key: Key) -> M {
    let shared = Shared::starting_at(key);
    relink(module, move |old, path| {
        let mut link = Link::joining(&shared, path);
        link.validating = old.is_some_and(|old| old.validating);
        Some(link)
    })
}

pub(super) fn fork<M: Module>(module: M) -> M {
    // Parts of a model that were seeded apart stay apart.
    let mut forks: Vec<(SharedRef, SharedRef)> = Vec::new();
    relink(module, move |link, _| {
        let from = link.as_ref()?.shared();
        let known = forks.iter().position(|(old, _)| Arc::ptr_eq(old, &from));
        let number = known.unwrap_or_else(|| {
            forks.push((from.clone(), Shared::forked(&from)));
            forks.len() - 1
        });
        Some(link?.moved_to(forks[number].1.clone()))
    })
}

/// Gives the module the rows of `window`, counted within any rows that it has already.
pub(super) fn shard<M: Module>(module: M, batch: usize, start: usize, len: usize) -> M {
    relink(module, move |mut link, _| {
        let window = &mut link.as_mut()?.window;
        let (batch, start) = match *window {
            Some(Window::Rows { batch, start: outer, .. }) => (batch, outer + start),
            _ => (batch, start),
        };
        *window = Some(Window::Rows { batch, start, len: Some(len) });
        link
    })
}
