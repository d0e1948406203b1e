//! A position as an entry of Burn's records and stores.

use super::{delegate::delegate, position::Snapshot};
use crate::{Error, Key, Result, device::host_or, error::require, keys::engine_numbered};
use burn::{
    module::{Module, ModuleMapper, ModuleVisitor, Param, ParamId},
    tensor::{DType, Device, Int, Tensor},
};

const VERSION: u32 = 1;
/// The version, the engine, and then the seed, stream, offset and two counts, each low word first.
const WORDS: usize = 12;

pub(super) type Entry = Param<Tensor<1, Int>>;

/// It is lazy, so only a visitor that reads it makes a tensor, and a mapper has loaded it if it has a value.
pub(super) fn of(
    Snapshot { root, count, validation_count }: Snapshot,
    id: ParamId,
    near: Option<&Device>,
) -> Entry {
    let longs = [root.seed(), root.stream(), root.offset(), count, validation_count];
    let words: [u32; WORDS] = std::array::from_fn(|at| match at {
        0 => VERSION,
        1 => root.engine() as u32,
        _ => (longs[at / 2 - 1] >> (at % 2 * 32)) as u32,
    });
    lazy(words, id, host_or(near))
}

fn lazy<const N: usize>(words: [u32; N], id: ParamId, device: Device) -> Entry {
    let words = words.map(u32::cast_signed);
    let make = move |device: &Device, _| Tensor::from_data(words, (device, DType::I32));
    Param::uninitialized(id, make, device, false, [N].into())
}

/// What a mapper has loaded into `entry`, if anything.
pub(super) fn loaded(entry: &Entry) -> Result<Option<Snapshot>> {
    if !entry.is_initialized() {
        return Ok(None);
    }
    let words: Vec<_> = entry.val().into_data().iter::<i64>().map(|word| word as u32).collect();
    let readable =
        format_args!("{VERSION} in a saved random position, for this release of burn-rng");
    require("version", words[0], words[0] == VERSION, readable)?;
    let engine = engine_numbered(words[1].into())?;
    let [seed, stream, offset, count, validation_count] =
        [2, 4, 6, 8, 10].map(|at| u64::from(words[at]) | u64::from(words[at + 1]) << 32);
    let root = Key::new(seed).with_engine(engine).with_stream(stream).with_offset(offset);
    Ok(Some(Snapshot { root, count, validation_count }))
}

/// Makes the load that `mapper` is fail. Burn gives a module no way to say so, and a panic under burn-store
/// ends the process. But a load fails on a missing entry, and names it: so ask for one named for the cause.
pub(super) fn refuse<M: ModuleMapper>(mapper: &mut M, cause: &Error, near: Option<&Device>) {
    let (name, container) = (format!("<{cause}>"), "Struct:KeyStream");
    mapper.enter_module(&name, container);
    mapper.map_int(of_wrong_shape(near));
    mapper.exit_module(&name, container);
}

/// An entry of a shape that no saved one has.
pub(super) fn of_wrong_shape(near: Option<&Device>) -> Entry {
    lazy([0], ParamId::new(), host_or(near))
}

/// For loading alone: entries at paths of their own, beside a model's.
#[derive(Clone, Debug)]
pub(super) struct WithEntries<M> {
    pub model: Option<M>,
    pub entries: Vec<(String, Entry)>,
}

impl<M: Module> WithEntries<M> {
    pub(super) fn snapshots(&self) -> Result<Vec<Snapshot>> {
        self.entries.iter().filter_map(|(_, entry)| loaded(entry).transpose()).collect()
    }
}

impl<M: Module> Module for WithEntries<M> {
    delegate!(with modes to [model]);

    fn visit<V: ModuleVisitor>(&self, visitor: &mut V) {
        self.model.visit(visitor);
    }

    fn map<P: ModuleMapper>(self, mapper: &mut P) -> Self {
        let model = Module::map(self.model, mapper);
        let entries = self.entries.into_iter().map(|(path, entry)| {
            mapper.enter_module(&path, "Struct:Seeded");
            let entry = mapper.map_int(entry);
            mapper.exit_module(&path, "Struct:Seeded");
            (path, entry)
        });
        Self { model, entries: entries.collect() }
    }
}
