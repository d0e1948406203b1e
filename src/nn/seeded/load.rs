//! Loading a seeded model from a record or a store, which may hold its position at any of several paths, or none.

use super::{ENTRY, Seeded};
use crate::nn::{
    entry::{self, WithEntries},
    link::Role,
    relink,
};
use burn::{
    module::{Module, ModuleVisitor, ParamId},
    store::{ModuleRecord, RecordError},
};

/// What the manual has always named a model's `KeyStream`. A seeded model may have dropped that field.
const USUAL_STREAM: &str = "keys";

impl<M: Module> Seeded<M> {
    /// An empty entry at each path where a checkpoint of this model may have one: the wrapper's, and that of
    /// each `KeyStream` from before the model was wrapped.
    fn entries(&self) -> WithEntries<M> {
        let links = relink::links(&self.model).into_iter();
        let streams = links.filter(|(_, link)| matches!(link.role, Role::Stream { .. }));
        let mut fields = Fields::default();
        self.model.visit(&mut fields);
        let dropped = (!fields.has_usual_stream).then_some(USUAL_STREAM);
        let paths = streams
            .map(|(path, _)| path)
            .chain(dropped.into_iter().chain([ENTRY]).map(str::to_owned));
        let entry =
            || entry::of(self.position().snapshot(), ParamId::new(), self.keys.device.as_ref());
        WithEntries { model: None, entries: paths.map(|path| (path, entry())).collect() }
    }

    pub(super) fn load(self, record: ModuleRecord) -> Result<Self, RecordError> {
        // A record does not list its paths, so a lenient load finds the entries. The real one keeps the
        // record's own strictness.
        let lenient = record.clone().allow_partial(true).allow_unused(true).validate(false);
        let mut found = self.entries().try_load_record(lenient)?;
        let snapshots =
            found.snapshots().map_err(|error| RecordError::Validation(error.to_string()))?;
        found.entries.retain(|(_, entry)| entry.is_initialized());
        let model = WithEntries { model: Some(self.model), ..found }.try_load_record(record)?.model;
        Ok(Self { model: model.expect("a load keeps the model"), ..self }.loaded(snapshots))
    }

    /// burn-store's `load_from`, for a store with or without a position. It stands in for the trait's method,
    /// which would insist on one.
    ///
    /// # Errors
    ///
    /// The store's own, such as a missing weight, and a position from a later release.
    pub fn load_from<S: burn::store::ModuleStore>(
        &mut self,
        store: &mut S,
    ) -> Result<burn::store::ApplyResult, S::Error> {
        let (stored, mut found) = (store.get_all_tensors()?, self.entries());
        found
            .entries
            .retain(|(path, _)| stored.get(path).is_some_and(|entry| !entry.dtype.is_float()));
        let entries = store.apply_to(&mut found)?;
        let snapshots = match found.snapshots() {
            Ok(snapshots) => snapshots,
            Err(cause) => {
                // Only the store can make its errors. A missing entry names the cause, and an entry of the
                // wrong shape fails a partial load too.
                let of_wrong_shape = || entry::of_wrong_shape(self.keys.device.as_ref());
                let named = vec![(format!("<{cause}>"), of_wrong_shape())];
                store.apply_to(&mut WithEntries::<M> { model: None, entries: named })?;
                found.entries.iter_mut().for_each(|(_, entry)| *entry = of_wrong_shape());
                return store.apply_to(&mut found);
            }
        };
        let mut result = store.apply_to(&mut self.model)?;
        result.unused.retain(|path| entries.unused.contains(path));
        result.applied.extend(entries.applied);
        result.skipped.extend(entries.skipped);
        result.errors.extend(entries.errors);

        let (model, keys) = (self.model.clone(), self.keys.clone());
        *self = Self { model, keys, lineage: std::mem::take(&mut self.lineage) }.loaded(snapshots);
        Ok(result)
    }
}

/// Looks through a model's own fields.
#[derive(Default)]
struct Fields {
    depth: usize,
    has_usual_stream: bool,
}

impl ModuleVisitor for Fields {
    fn enter_module(&mut self, name: &str, _container: &str) {
        self.has_usual_stream |= self.depth == 0 && name == USUAL_STREAM;
        self.depth += 1;
    }

    fn exit_module(&mut self, _name: &str, _container: &str) {
        self.depth -= 1;
    }
}
