//! Random draws inside captured graphs.
//!
//! A graph records a draw's key as a constant, so every replay would repeat its numbers. A
//! [`DeviceGenerator`] keeps its position in device memory, and [`capture`] makes replays give what
//! plain calls would. A key from the host inside a capture is [refused](crate::Error::HostKeyInCapture).
//!
//! ```
//! use burn::tensor::{Device, Tensor};
//! use burn_rng::{graph::{DeviceGenerator, capture}, prelude::*};
//!
//! let device = Device::flex();
//! let rng = DeviceGenerator::new(Key::new(42), &device)?;
//! let mut graph = capture(&rng, || Tensor::<1>::random_normal([8], 0.0, 1.0, &rng, &device));
//! // SAFETY: the graph's tensors are alive, and only this thread uses them.
//! let first = unsafe { graph.replay() }.to_data();
//! assert_eq!(first, Tensor::<1>::random_normal([8], 0.0, 1.0, Key::new(42), &device).into_data());
//! # Ok::<(), burn_rng::Error>(())
//! ```

use crate::{
    Key, KeySource, Result, backends,
    device::{Backend, CAPTURING},
    draw::{Job, Plan, Target},
    error::require,
    keys::{Need, Origin, Source},
};
use burn::{
    backend::DispatchTensor,
    tensor::{DType, Device, Graph, Int, StreamId, Tensor, read_sync},
};
use burn_rng_kernels::{__private::CursorUpdate, engines::BLOCK_WORDS};
use std::{
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::{Arc, Mutex, MutexGuard},
};

/// The host cannot see a device's position run out, so half the stream is kept in hand.
const MAX_WORDS: u64 = 1 << 62;

/// A [`Generator`](crate::Generator) whose position lives on a device. Clones share the position.
///
/// It gives the numbers of a generator that starts at the same key, at the cost of one more tiny
/// kernel a draw, or two for a whole graph. Draws from several threads never overlap: each thread has a queue of its own on the
/// device, so a draw first waits for that of the thread that drew last.
#[derive(Clone, Debug)]
pub struct DeviceGenerator {
    start: Key,
    /// The two words of a cursor.
    words: Target,
    blocks: Arc<Mutex<Cursor>>,
}

/// Blocks taken so far.
#[derive(Debug)]
enum Cursor {
    Device(Box<OnDevice>),
    /// For backends that replay a graph by calling its closure again.
    Host(u64),
}

#[derive(Debug)]
struct OnDevice {
    words: DispatchTensor,
    /// The queue that last used it. Burn takes tensors as immutable, so it cannot know to wait.
    queue: StreamId,
    /// Whether a graph's closure is running. Its draws share one update, so that they can fuse.
    in_graph: bool,
    /// The words as that closure found them, and the blocks that it has taken since.
    shared: Option<(DispatchTensor, u64)>,
}

impl DeviceGenerator {
    /// A generator at `key`, for draws on `device`.
    ///
    /// # Errors
    ///
    /// If the key's offset is no multiple of 4, as a generator's is after a draw, or is above 2^62; if the engine
    /// refuses its seed; or if the device cannot draw.
    pub fn new(key: Key, device: &Device) -> Result<Self> {
        let offset = key.check(0)?.offset();
        let usable = offset.is_multiple_of(BLOCK_WORDS as u64) && offset <= MAX_WORDS;
        require("offset", offset, usable, "a multiple of 4, and at most 2^62")?;
        let (device, backend) = (device.clone().without_autodiff(), Backend::of(device)?);
        let blocks = match backend.client() {
            Some(_) => {
                let zeros = Tensor::<1, Int>::from_data([0u32; 2], (&device, DType::U32));
                let (words, queue) = (zeros.into_dispatch(), StreamId::current());
                Cursor::Device(Box::new(OnDevice { words, queue, in_graph: false, shared: None }))
            }
            None => Cursor::Host(0),
        };
        let words = Target::of_any_dtype([2].into(), DType::U32, device, backend)?;
        Ok(Self { start: key, words, blocks: Arc::new(Mutex::new(blocks)) })
    }

    /// The key of the next draw. This waits for the device, so with a GPU in a browser it panics: use
    /// [`state_async`](Self::state_async) there.
    #[track_caller]
    pub fn state(&self) -> Key {
        assert!(
            self.words.backend.can_be_waited_for(),
            "a browser cannot wait for the device; await `state_async` instead"
        );
        read_sync(self.state_async())
    }

    /// The key of the first draw after this call, however late it is awaited.
    pub fn state_async(&self) -> impl Future<Output = Key> + Send + use<> {
        let Origin { key, cursor } =
            self.update(&mut self.lock(), CursorUpdate { blocks: 0, relative: true });
        let words = cursor.map(|words| Tensor::<1, Int>::from_dispatch(words).into_data_async());
        async move {
            let Some(words) = words else { return key };
            let words = words.await.expect("the device has failed");
            after(key, bytemuck::pod_read_unaligned(words.as_bytes()))
        }
    }

    fn lock(&self) -> MutexGuard<'_, Cursor> {
        self.blocks.lock().expect("a draw from this generator has panicked")
    }

    /// Returns the position from before the update, which later updates leave alone.
    fn update(&self, cursor: &mut Cursor, update: CursorUpdate) -> Origin {
        match cursor {
            Cursor::Device(cursor) => {
                self.settle(cursor);
                Origin { key: self.start, cursor: Some(self.launch(cursor, update, None)) }
            }
            Cursor::Host(blocks) => {
                let key = after(self.start, *blocks);
                *blocks = update.blocks + if update.relative { *blocks } else { 0 };
                Origin { key, cursor: None }
            }
        }
    }

    /// The position that a graph's draws count from, and the blocks that they have taken.
    fn share(&self, cursor: &mut OnDevice) -> (DispatchTensor, u64) {
        let shared = cursor.shared.take().unwrap_or_else(|| {
            (self.launch(cursor, CursorUpdate { blocks: 0, relative: true }, None), 0)
        });
        cursor.shared.insert(shared).clone()
    }

    /// Adds the blocks that a graph's draws have taken.
    fn settle(&self, cursor: &mut OnDevice) {
        if let Some((found, blocks)) = cursor.shared.take() {
            self.launch(cursor, CursorUpdate { blocks, relative: true }, Some(found));
        }
    }

    /// Gives the words from before the update. Burn runs it `after` the op that made that tensor.
    fn launch(
        &self,
        cursor: &mut OnDevice,
        update: CursorUpdate,
        after: Option<DispatchTensor>,
    ) -> DispatchTensor {
        self.take_turn(cursor);
        let job = Job::keyless(&Plan::elements(update), self.words.clone());
        backends::run(
            Job { cursor: Some(cursor.words.clone()), ..job },
            Vec::from_iter(after),
            None,
        )
    }

    fn take_turn(&self, cursor: &mut OnDevice) {
        let earlier = std::mem::replace(&mut cursor.queue, StreamId::current());
        if earlier != cursor.queue {
            earlier.executes(|| self.words.device.sync()).expect("the device has failed");
        }
    }

    fn set_in_graph(&self, in_graph: bool) {
        if let Cursor::Device(cursor) = &mut *self.lock() {
            self.settle(cursor);
            cursor.in_graph = in_graph;
            if in_graph {
                // Burn would not fuse the first draws while the op that makes their cursor is queued.
                self.share(cursor);
                self.words.device.flush().expect("the device has failed");
            }
        }
    }
}

fn after(start: Key, blocks: u64) -> Key {
    start.with_offset(start.offset() + blocks * BLOCK_WORDS as u64)
}

impl KeySource for &DeviceGenerator {}

impl Source for &DeviceGenerator {
    fn reserve(self, need: Need, device: &Device) -> Result<Origin> {
        let own = &self.words.device;
        require("device", device, device == own, format_args!("the generator's, {own:?}"))?;
        if need.words > MAX_WORDS.into() {
            return Err(self.start.overflow(need.words));
        }
        let mut cursor = self.lock();
        let blocks = need.words.div_ceil(BLOCK_WORDS as u128) as u64;
        match &mut *cursor {
            Cursor::Host(taken) => drop(after(self.start, *taken).after(need.words)?),
            Cursor::Device(cursor) if cursor.in_graph => {
                self.take_turn(cursor);
                let (found, taken) = self.share(cursor);
                let key = after(self.start, taken).check(need.words + BLOCK_WORDS as u128)?;
                cursor.shared = Some((found.clone(), taken + blocks));
                return Ok(Origin { key, cursor: Some(found) });
            }
            Cursor::Device(_) => {}
        }
        Ok(self.update(&mut cursor, CursorUpdate { blocks, relative: true }))
    }
}

/// [`burn::tensor::capture`] on the generator's device, which then puts the generator back where it
/// was. The first replay so gives the numbers that the first plain call would.
///
/// Burn's capture waits for the device, so with a GPU in a browser this panics.
#[track_caller]
pub fn capture<'a, T>(
    generator: &DeviceGenerator,
    mut closure: impl FnMut() -> T + 'a,
) -> Graph<T, Box<dyn FnMut() -> T + 'a>> {
    assert!(
        generator.words.backend.can_be_waited_for(),
        "a browser cannot capture a graph, since that waits for the device"
    );
    let blocks = (generator.state().offset() - generator.start.offset()) / BLOCK_WORDS as u64;
    let device = &generator.words.device;
    let own = generator.clone();
    let closure: Box<dyn FnMut() -> T> = Box::new(move || {
        own.set_in_graph(true);
        let output = catch_unwind(AssertUnwindSafe(&mut closure));
        own.set_in_graph(false);
        output.unwrap_or_else(|panic| resume_unwind(panic))
    });
    let graph = CAPTURING.with(|scope| scope.set(true, || burn::tensor::capture(device, closure)));
    generator.update(&mut generator.lock(), CursorUpdate { blocks, relative: false });
    graph
}
