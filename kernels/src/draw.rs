//! A plain description of a draw, and the two ways to run one.

use crate::{
    engines::{BLOCK_WORDS, Position, Words},
    host, launch,
    samplers::{Sampler, SamplerArg},
};
use cubecl::{prelude::*, server::Handle};
use std::{fmt::Debug, mem::MaybeUninit};

pub use crate::tabulated::Tabulated;
pub use launch::{Blueprint, CursorUpdate};

/// Fills a buffer with events: single elements, or rows whose values are coupled.
pub trait Routine: Debug + Send + Sync {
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

    /// Writes every byte of `output`, which is aligned for `draw.storage`.
    fn run(&self, draw: &Draw, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]);

    /// Queues the draw on a device, without waiting for it.
    fn launch(&self, client: &Client, draw: &Draw, buffers: Buffers);
}

/// What is drawn, apart from the distribution.
#[derive(Clone, Debug)]
pub struct Draw {
    /// Where event 0 of the whole tensor starts.
    pub position: Position,
    pub part: Part,
    pub storage: Storage,
    /// Inferred from the device unless given.
    pub blueprint: Option<Blueprint>,
}

/// How elements are stored. Signed integers of 8 and 16 bits are the unsigned ones of their size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    F16,
    BF16,
    F32,
    F64,
    U8,
    U16,
    U32,
    U64,
    I32,
    I64,
}

impl Storage {
    pub(crate) fn elem(self) -> ElemType {
        match self {
            Self::F16 => half::f16::elem_type_native(),
            Self::BF16 => half::bf16::elem_type_native(),
            Self::F32 => f32::elem_type_native(),
            Self::F64 => f64::elem_type_native(),
            Self::U8 => u8::elem_type_native(),
            Self::U16 => u16::elem_type_native(),
            Self::U32 => u32::elem_type_native(),
            Self::U64 => u64::elem_type_native(),
            Self::I32 => i32::elem_type_native(),
            Self::I64 => i64::elem_type_native(),
        }
    }

    /// Bytes an element.
    pub fn size(self) -> usize {
        self.elem().size()
    }
}

/// The events of a larger tensor that a draw produces: equal runs of consecutive events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// The first event's index in the whole tensor.
    pub first: u64,
    pub run_len: usize,
    /// The axes that the runs are laid along, innermost first.
    pub axes: Vec<Axis>,
}

/// One axis of a [`Part`] or of a [`HostInput`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub len: usize,
    /// In events of the whole tensor, or in stored elements.
    pub stride: u64,
}

impl Axis {
    /// The sum of the strides that lead to position `index` of `axes`, which are innermost first.
    pub(crate) fn locate(axes: &[Self], mut index: usize) -> u64 {
        let mut offset = 0;
        for axis in axes {
            offset += (index % axis.len) as u64 * axis.stride;
            index /= axis.len;
        }
        offset
    }
}

impl Part {
    /// All of a tensor.
    pub fn whole(events: usize) -> Self {
        Self { first: 0, run_len: events, axes: Vec::new() }
    }

    pub(crate) fn runs(&self) -> usize {
        self.axes.iter().map(|axis| axis.len).product()
    }

    pub(crate) fn events(&self) -> usize {
        self.runs() * self.run_len
    }

    /// The index in the whole tensor of this part's event `index`.
    pub(crate) fn locate(&self, index: usize) -> u64 {
        self.first + (index % self.run_len) as u64 + Axis::locate(&self.axes, index / self.run_len)
    }
}

/// A tensor that a routine reads on the host.
#[derive(Clone, Debug)]
pub struct HostInput<'a> {
    /// Its distinct elements, contiguous.
    pub bytes: &'a [u8],
    pub storage: Storage,
    /// Where it is broadcast: its axes, innermost first, with a stride of 0 on those that repeat.
    pub broadcast: Vec<Axis>,
}

/// The device memory of a launch.
#[derive(Clone)]
pub struct Buffers {
    /// Tensors with any strides. A sampler's are all of one storage type.
    pub inputs: Vec<TensorBinding>,
    pub input_storages: Vec<Storage>,
    /// Two words, low first: how many blocks to add to the draw's position.
    pub cursor: Option<Handle>,
    /// Contiguous, and as long as the draw.
    pub output: Handle,
}

impl Buffers {
    /// The storage of input `number`, or some storage if there is no such input.
    pub(crate) fn input_storage(&self, number: usize) -> Storage {
        self.input_storages.get(number).copied().unwrap_or(Storage::F32)
    }
}

/// How a sampler's elements lie on the engine's blocks.
///
/// Groups are tied to absolute offsets, so that a draw from the middle of a pair of normals is
/// still a shifted copy of a draw from its start.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Alignment {
    /// At the block that holds the draw's first word.
    pub words: Words,
    /// Elements of that block that come before the draw's first.
    pub lead: usize,
    /// Words by which every group is displaced from the start of a block.
    pub phase: usize,
}

impl Alignment {
    pub(crate) fn of<S: Sampler>(position: Position) -> Self {
        let within_block = (position.offset % BLOCK_WORDS as u64) as usize;
        let phase = within_block % S::WORDS.div_ceil(S::VALUES);
        Self {
            words: Words::new(position),
            lead: (within_block - phase) * S::VALUES / S::WORDS,
            phase,
        }
    }
}

/// The elements that one block makes.
pub(crate) const fn block_values<S: Sampler>() -> usize {
    BLOCK_WORDS * S::VALUES / S::WORDS
}

impl<S: SamplerArg> Routine for S {
    fn words(&self, events: u64) -> u128 {
        (u128::from(events) * S::WORDS as u128).div_ceil(S::VALUES as u128)
    }

    fn group_words(&self) -> u64 {
        if S::VALUES > 1 { S::WORDS as u64 } else { 1 }
    }

    fn run(&self, draw: &Draw, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        host::fill(self, draw, inputs, output);
    }

    fn launch(&self, client: &Client, draw: &Draw, buffers: Buffers) {
        launch::fill::<S>(&|| self.arg(), client, draw, buffers, 0);
    }
}
