//! What a backend can run.

use super::{HostInput, InlineSampler, Layout, Storage, address_type};
use crate::engines::Position;
use cubecl::{prelude::*, server::Handle};
use std::{fmt::Debug, mem::MaybeUninit};

/// One family of kernels, with its host twin. It fills a buffer with events: single elements, or rows
/// whose values are coupled.
///
/// # Safety
///
/// Under the conditions that [`run`](Self::run) and [`launch`](Self::launch) state, both must write every
/// byte of the output and touch nothing outside their buffers. Backends hand over uninitialised memory
/// and then read it, and kernels check no bounds.
pub unsafe trait Routine: Debug + Send + Sync {
    /// The words that this many events use.
    fn words(&self, events: u64) -> u128;

    /// The words that make values together, at multiples of this offset. A draw that starts between
    /// two multiples reads words from before its start.
    fn group_words(&self) -> u64 {
        1
    }

    /// Bytes in the largest buffer that a launch may allocate for its own use.
    fn scratch_bytes(&self, _events: u64) -> u64 {
        0
    }

    /// Bytes that [`run`](Self::run) may hold at once for its own use.
    fn host_scratch_bytes(&self) -> u64 {
        0
    }

    /// Its sampler for a draw from `position`, if that can run in the registers of another's kernel.
    fn inline(&self, _position: Position) -> Option<InlineSampler> {
        None
    }

    /// Writes every byte of `output`, or panics if it is not as long as the layout's events.
    fn run(&self, layout: &Layout, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]);

    /// Queues the work on a device, without waiting for it.
    ///
    /// # Safety
    ///
    /// The output must hold the layout's events, the inputs must be those that the routine was planned
    /// for, and a cursor must hold two words or every row key.
    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers);
}

/// The device memory of a launch.
#[derive(Clone)]
pub struct Buffers {
    /// Tensors with any strides. A sampler's are all of one storage type.
    pub inputs: Vec<TensorBinding>,
    pub input_storages: Vec<Storage>,
    /// Two words, low first: how many blocks to add to the draw's position. Where the layout has row keys,
    /// it holds their states instead.
    pub cursor: Option<Handle>,
    /// Contiguous, and as long as the draw.
    pub output: Handle,
    /// Contiguous, in the output's type. Only a routine without a host twin has any.
    pub more_outputs: Vec<Handle>,
}

impl Buffers {
    /// For a step that draws from the same stream into scratch memory.
    pub(crate) fn filling(&self, scratch: &Handle) -> Self {
        let (cursor, output) = (self.cursor.clone(), scratch.clone());
        Self {
            inputs: Vec::new(),
            input_storages: Vec::new(),
            cursor,
            output,
            more_outputs: Vec::new(),
        }
    }

    /// Without the inputs before number `first`.
    pub(crate) fn reading_from(&self, first: usize) -> Self {
        let (inputs, storages) = (&self.inputs[first..], &self.input_storages[first..]);
        Self { inputs: inputs.to_vec(), input_storages: storages.to_vec(), ..self.clone() }
    }

    /// The addresses for the inputs, and for an output of `len` elements.
    pub(crate) fn address_type(&self, len: usize) -> AddressType {
        let inputs = self.inputs.iter().zip(&self.input_storages);
        let spans = inputs.map(|(input, storage)| input.handle.size() as usize / storage.size());
        address_type(spans.fold(len, usize::max))
    }

    /// The storage of input `number`, or some storage if there is no such input.
    pub(crate) fn input_storage(&self, number: usize) -> Storage {
        self.input_storages.get(number).copied().unwrap_or(Storage::F32)
    }
}
