//! A source of keys inside a model, and its entry in records.

use super::link::{Link, Position};
use crate::{
    Engine, Error, Key, KeySource, Result,
    error::{or_panic, require},
    keys::{Need, Origin},
    scoped::Scoped,
};
use burn::{
    module::{
        Content, Devices, Module, ModuleDisplay, ModuleDisplayDefault, ModuleMapper, ModuleVisitor,
        Param, ParamId,
    },
    tensor::{DType, Device, Int, Tensor},
};

const VERSION: u32 = 1;
/// The version, the engine, and then the seed, stream, offset and two counts, each low word first.
const ENTRY_WORDS: usize = 12;

thread_local! {
    static HIDDEN: Scoped<()> = const { Scoped::new() };
}

/// A module that hands out a fresh key through `&self`. Pass `&stream` to any op.
///
/// Its position is one entry of the model's record, and the layers that
/// [`seed_random`](super::RandomModule::seed_random) keys share it. So a loaded model goes on with
/// the numbers that the saved one would have drawn. The position stays on the host.
///
/// Under `valid()` it gives keys of a side sequence, and training's is left alone. Clones share the
/// position, as they do a batch norm's running statistics, so loading a record into one moves all.
/// Replicas on several threads would race for keys: give those keys with the batch, from the `data` module.
///
/// Keep one stream in a model, and pass it down to the modules that draw.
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
/// let device = Device::flex();
/// let model = Jitter { keys: KeyStream::new(Key::new(0), &device) };
/// let draw = || Tensor::<1>::random_normal([8], 0.0, 1.0, &model.keys, &device).into_data();
/// assert_ne!(draw(), draw());
///
/// assert_eq!(model.clone().into_record().len(), 1);
/// let weights_alone = KeyStream::hidden(|| model.clone().into_record());
/// assert_eq!(weights_alone.len(), 0);
/// assert!(model.try_load_record_forgiving_keys(weights_alone).is_ok());
/// ```
///
/// # Panics
///
/// Loading an entry of an unknown version or engine panics and names it, since Burn gives a module no
/// way to refuse a record. Under burn-store that panic ends the process.
#[derive(Clone, Debug)]
pub struct KeyStream {
    link: Link,
    id: ParamId,
    /// Where the entry goes while a record is made or loaded.
    device: Device,
}

impl KeyStream {
    /// A stream whose key number `n` is `key.fold_in(n)`, until
    /// [`seed_random`](super::RandomModule::seed_random) or a record gives it another position.
    pub fn new(key: Key, device: &Device) -> Self {
        Self { link: Link::new(key), id: ParamId::new(), device: device.clone() }
    }

    /// A fresh key.
    pub fn next_key(&self) -> Key {
        self.link.next_key()
    }

    /// Runs `call` with every stream's entry left out of records and stores. Use it to load a
    /// checkpoint made without one through `burn-store`, or to export weights alone.
    pub fn hidden<R>(call: impl FnOnce() -> R) -> R {
        HIDDEN.with(|scope| scope.set((), call))
    }

    /// Lazy, so that only a visitor that reads it touches the device.
    fn entry(&self) -> Option<Param<Tensor<1, Int>>> {
        let words = encode(*self.link.position()).map(u32::cast_signed);
        let make = move |device: &Device, _| Tensor::from_data(words, (device, DType::I32));
        let shown = HIDDEN.with(Scoped::get).is_none();
        shown.then(|| {
            Param::uninitialized(self.id, make, self.device.clone(), false, [ENTRY_WORDS].into())
        })
    }
}

fn encode(Position { root, count, side_count }: Position) -> [u32; ENTRY_WORDS] {
    let longs = [root.seed(), root.stream(), root.offset(), count, side_count];
    std::array::from_fn(|at| match at {
        0 => VERSION,
        1 => root.engine() as u32,
        _ => (longs[at / 2 - 1] >> (at % 2 * 32)) as u32,
    })
}

fn decode(words: &[u32]) -> Result<Position> {
    let readable = format_args!("{VERSION} in a KeyStream's record, for this release of burn-rng");
    require("version", words[0], words[0] == VERSION, readable)?;
    let engine = Engine::ALL
        .get(words[1] as usize)
        .ok_or_else(|| Error::invalid("engine", words[1], "below 4 in a KeyStream's record"))?;
    let [seed, stream, offset, count, side_count] =
        [2, 4, 6, 8, 10].map(|at| u64::from(words[at]) | u64::from(words[at + 1]) << 32);
    Ok(Position {
        root: Key::new(seed).with_engine(*engine).with_stream(stream).with_offset(offset),
        count,
        side_count,
    })
}

impl KeySource for &KeyStream {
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
        Self { device: device.clone(), ..self }
    }

    fn materialize(self) -> Self {
        self
    }

    fn train(self) -> Self {
        Self { link: self.link.train(), ..self }
    }

    fn valid(&self) -> Self {
        Self { link: self.link.valid(), ..self.clone() }
    }

    fn visit<V: ModuleVisitor>(&self, visitor: &mut V) {
        if let Some(entry) = self.entry() {
            visitor.visit_int(&entry);
        }
    }

    fn map<M: ModuleMapper>(mut self, mapper: &mut M) -> Self {
        if let Some(link) = Link::from_seeding(Some(&self.link)) {
            return Self { link, ..self };
        }
        // An optimiser maps the model every step, and leaves the entry unread.
        if let Some(entry) =
            self.entry().map(|entry| mapper.map_int(entry)).filter(Param::is_initialized)
        {
            let words: Vec<_> =
                entry.val().into_data().iter::<i64>().map(|word| word as u32).collect();
            let position = or_panic(decode(&words));
            *self.link.position() = position;
            self.id = entry.id;
        }
        self
    }
}

impl ModuleDisplayDefault for KeyStream {
    fn content(&self, content: Content) -> Option<Content> {
        content
            .add_formatted(&format_args!("KeyStream {{count: {}}}", self.link.position().count))
            .optional()
    }
}

impl ModuleDisplay for KeyStream {}
