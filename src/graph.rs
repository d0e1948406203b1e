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
    distributions::Plan,
    error::require,
    keys::{Need, Origin},
    request::{Request, Target},
    scoped::Scoped,
};
use burn::{
    backend::DispatchTensor,
    tensor::{DType, Device, Graph, Int, Tensor},
};
use burn_rng_kernels::{draw::CursorUpdate, engines::BLOCK_WORDS};
use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

/// The host cannot see a device's position run out, so half the stream is kept in hand.
const MAX_WORDS: u64 = 1 << 62;

thread_local! {
    static CAPTURING: Scoped<bool> = const { Scoped::new() };
}

pub(crate) fn is_capturing(device: &Device) -> bool {
    CAPTURING.with(Scoped::get).unwrap_or_else(|| backends::is_recording(device))
}

/// Runs a draw that is meant to happen only once, such as a lazy parameter's in a capture's warm-up.
pub(crate) fn allowing_host_keys<R>(draw: impl FnOnce() -> R) -> R {
    CAPTURING.with(|scope| scope.set(false, draw))
}

/// A [`Generator`](crate::Generator) whose position lives on a device. Clones share the position.
///
/// It gives the numbers of a generator that starts at the same key, at the cost of one more tiny
/// kernel a draw.
#[derive(Clone, Debug)]
pub struct DeviceGenerator {
    start: Key,
    device: Device,
    blocks: Cursor,
}

/// Blocks taken so far.
#[derive(Clone, Debug)]
enum Cursor {
    Device(Box<DispatchTensor>),
    /// For backends that replay a graph by calling its closure again.
    Host(Arc<AtomicU64>),
}

impl DeviceGenerator {
    /// The key's offset must be a multiple of 4, as a generator's is after a draw, and at most 2^62.
    pub fn new(key: Key, device: &Device) -> Result<Self> {
        let offset = key.check(0)?.offset();
        let usable = offset.is_multiple_of(BLOCK_WORDS as u64) && offset <= MAX_WORDS;
        require("offset", offset, usable, "a multiple of 4, and at most 2^62")?;
        backends::check_device(device)?;
        let device = device.clone().without_autodiff();
        let blocks = match backends::has_cursors(&device) {
            true => Cursor::Device(Box::new(
                Tensor::<1, Int>::from_data([0u32; 2], (&device, DType::U32)).into_dispatch(),
            )),
            false => Cursor::Host(Arc::default()),
        };
        Ok(Self { start: key, device, blocks })
    }

    /// The key of the next draw. This waits for the device.
    pub fn state(&self) -> Key {
        self.after(self.blocks_taken())
    }

    fn after(&self, blocks: u64) -> Key {
        self.start.with_offset(self.start.offset() + blocks * BLOCK_WORDS as u64)
    }

    fn blocks_taken(&self) -> u64 {
        let Origin { key, cursor } = self.update(CursorUpdate { blocks: 0, relative: true });
        match cursor {
            Some(words) => bytemuck::pod_read_unaligned(
                Tensor::<1, Int>::from_dispatch(words).into_data().as_bytes(),
            ),
            None => (key.offset() - self.start.offset()) / BLOCK_WORDS as u64,
        }
    }

    /// Returns the position from before the update, which later updates leave alone.
    fn update(&self, update: CursorUpdate) -> Origin {
        match &self.blocks {
            Cursor::Device(cursor) => {
                let target =
                    Target { shape: [2].into(), dtype: DType::U32, device: self.device.clone() };
                let request = Request::keyless(&Plan::elements(update), target)
                    .with_cursor((**cursor).clone());
                Origin { key: self.start, cursor: Some(request.run(Vec::new(), None)) }
            }
            Cursor::Host(blocks) => {
                let before = if update.relative {
                    blocks.fetch_add(update.blocks, Relaxed)
                } else {
                    blocks.swap(update.blocks, Relaxed)
                };
                Origin { key: self.after(before), cursor: None }
            }
        }
    }
}

impl KeySource for &DeviceGenerator {
    fn reserve(self, need: Need, device: &Device) -> Result<Origin> {
        require(
            "device",
            device,
            *device == self.device,
            format_args!("the generator's, {:?}", self.device),
        )?;
        if need.words > MAX_WORDS.into() {
            return Err(self.start.overflow(need.words));
        }
        if let Cursor::Host(_) = self.blocks {
            self.state().after(need.words)?;
        }
        Ok(self.update(CursorUpdate {
            blocks: need.words.div_ceil(BLOCK_WORDS as u128) as u64,
            relative: true,
        }))
    }
}

/// [`burn::tensor::capture`] on the generator's device, which then puts the generator back where it
/// was. The first replay so gives the numbers that the first plain call would.
pub fn capture<T, F: FnMut() -> T>(generator: &DeviceGenerator, closure: F) -> Graph<T, F> {
    let blocks = generator.blocks_taken();
    let graph = CAPTURING
        .with(|scope| scope.set(true, || burn::tensor::capture(&generator.device, closure)));
    generator.update(CursorUpdate { blocks, relative: false });
    graph
}
