//! A source of keys inside a model, and its entry in records.

use super::{
    position::{Link, Load, Shared, Tally},
    relink,
};
use crate::{
    Key, KeySource, Result,
    device::readable_at_once,
    error::{or_panic, require},
    keys::{Need, Origin, Placement, Source, engine_numbered},
    scoped::Scoped,
};
use burn::{
    module::{
        Content, Devices, Module, ModuleDisplay, ModuleDisplayDefault, ModuleMapper, ModuleVisitor,
        Param, ParamId,
    },
    tensor::{DType, Device, Int, Tensor},
};
use std::{cell::RefCell, rc::Rc};

const VERSION: u32 = 1;
/// The version, the engine, and then the seed, stream, offset and two counts, each low word first.
const ENTRY_WORDS: usize = 12;

thread_local! {
    static HIDDEN: Scoped<()> = const { Scoped::new() };
    /// Where loaded entries wait while someone else decides what becomes of them.
    static HELD: Scoped<Rc<RefCell<Vec<Result<Load>>>>> = const { Scoped::new() };
}

/// Runs `call`, and returns the entries that it loaded without applying them.
pub(super) fn holding_loads<R>(call: impl FnOnce() -> R) -> (R, Result<Vec<Load>>) {
    let held = Rc::default();
    let result = HELD.with(|scope| scope.set(Rc::clone(&held), call));
    (result, held.take().into_iter().collect())
}

/// A module that hands out a fresh key through `&self`. Pass `&stream` to any op.
///
/// Its position is one entry of the model's record, and the layers that
/// [`seed_random`](super::RandomModule::seed_random) keys share it. So a loaded model goes on with
/// the numbers that the saved one would have drawn. The position stays on the host.
///
/// Under `valid()` it gives keys of a side sequence, and training's is left alone. Clones share the
/// position until a record is loaded into one, which then goes its own way and moves no other.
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
/// Burn gives a module no way to refuse a record, so its own loads panic on an entry of an unknown version
/// or engine, and under burn-store that ends the process. [`checked`](Self::checked) and
/// [`try_load_checked`](super::RandomModule::try_load_checked) return an error instead.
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
        let link = Link::joining(&Shared::starting_at(key), String::new());
        Self { link, id: ParamId::new(), device: device.clone() }
    }

    /// A fresh key.
    pub fn next_key(&self) -> Key {
        self.link.next_key()
    }

    /// Runs `call` with every stream's entry left out of records and stores. Use it to load
    /// weights alone through `burn-store`, or to export them.
    pub fn hidden<R>(call: impl FnOnce() -> R) -> R {
        HIDDEN.with(|scope| scope.set((), call))
    }

    /// Runs a load through `burn-store`, and moves the position only if it succeeds. The outer error is an
    /// entry that this release cannot read, and the inner one is the load's own.
    ///
    /// ```
    /// use burn::{store::{ModuleSnapshot, SafetensorsStore}, tensor::Device};
    /// use burn_rng::{Key, nn::KeyStream};
    ///
    /// let [saved, mut model] = [1, 2].map(|seed| [KeyStream::new(Key::new(seed), &Device::flex())]);
    /// let mut store = SafetensorsStore::from_bytes(None);
    /// saved.save_into(&mut store)?;
    ///
    /// let mut store = SafetensorsStore::from_bytes(Some(store.get_bytes()?));
    /// KeyStream::checked(|| model.load_from(&mut store))??;
    /// assert_eq!(model[0].next_key(), saved[0].next_key());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn checked<T, E>(load: impl FnOnce() -> Result<T, E>) -> Result<Result<T, E>> {
        let (result, loads) = holding_loads(load);
        loads?.into_iter().filter(|_| result.is_ok()).for_each(Load::apply);
        Ok(result)
    }

    /// Lazy, so that only a visitor that reads it touches the device.
    fn entry(&self) -> Option<Param<Tensor<1, Int>>> {
        let words = encode(self.link.tally()).map(u32::cast_signed);
        let make = move |device: &Device, _| Tensor::from_data(words, (device, DType::I32));
        let shown = HIDDEN.with(Scoped::get).is_none();
        let device = readable_at_once(&self.device);
        shown.then(|| Param::uninitialized(self.id, make, device, false, [ENTRY_WORDS].into()))
    }
}

fn encode(Tally { root, count, side_count }: Tally) -> [u32; ENTRY_WORDS] {
    let longs = [root.seed(), root.stream(), root.offset(), count, side_count];
    std::array::from_fn(|at| match at {
        0 => VERSION,
        1 => root.engine() as u32,
        _ => (longs[at / 2 - 1] >> (at % 2 * 32)) as u32,
    })
}

fn decode(words: &[u32]) -> Result<Tally> {
    let readable = format_args!("{VERSION} in a KeyStream's record, for this release of burn-rng");
    require("version", words[0], words[0] == VERSION, readable)?;
    let engine = engine_numbered(words[1].into())?;
    let [seed, stream, offset, count, side_count] =
        [2, 4, 6, 8, 10].map(|at| u64::from(words[at]) | u64::from(words[at + 1]) << 32);
    Ok(Tally {
        root: Key::new(seed).with_engine(engine).with_stream(stream).with_offset(offset),
        count,
        side_count,
    })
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
        self.link = relink::mapped(Some(self.link), mapper).expect("no pass takes a link away");
        // An optimiser maps the model every step, and leaves the entry unread.
        if let Some(entry) =
            self.entry().map(|entry| mapper.map_int(entry)).filter(Param::is_initialized)
        {
            let words: Vec<_> =
                entry.val().into_data().iter::<i64>().map(|word| word as u32).collect();
            let load = decode(&words).map(|tally| self.link.load(tally));
            match HELD.with(Scoped::get) {
                Some(held) => held.borrow_mut().push(load),
                None => or_panic(load).apply(),
            }
            self.id = entry.id;
        }
        self
    }
}

impl ModuleDisplayDefault for KeyStream {
    fn content(&self, content: Content) -> Option<Content> {
        content
            .add_formatted(&format_args!("KeyStream {{count: {}}}", self.link.tally().count))
            .optional()
    }
}

impl ModuleDisplay for KeyStream {}
