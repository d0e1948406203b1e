//! A value that a thread sees for the length of one call.

use std::cell::RefCell;

/// Carries context through Burn's callbacks, which have no argument for it.
pub(crate) struct Scoped<T>(RefCell<Option<T>>);

impl<T: Clone> Scoped<T> {
    pub(crate) const fn new() -> Self {
        Self(RefCell::new(None))
    }

    pub(crate) fn get(&self) -> Option<T> {
        self.0.borrow().clone()
    }

    /// The earlier value comes back afterwards, even if `call` panics.
    pub(crate) fn set<R>(&self, value: T, call: impl FnOnce() -> R) -> R {
        struct Restore<'a, T>(&'a Scoped<T>, Option<T>);

        impl<T> Drop for Restore<'_, T> {
            fn drop(&mut self) {
                self.0.0.replace(self.1.take());
            }
        }

        let _restore = Restore(self, self.0.replace(Some(value)));
        call()
    }
}
