//! PyTorch's CUDA generator.

use super::{
    TorchGenerator, VERSION,
    call::{Call, CudaCall, check_threads},
    generator::Draw,
};
use crate::{
    Error, Generator, Key, RandomTensor, Result,
    error::{check_version, require},
};
use burn::tensor::{Tensor, TensorCreationOptions, kind::Autodiff};
use serde::{Deserialize, Serialize};

/// The card that PyTorch ran on, as the threads that it holds at once.
///
/// A tensor with at most that many elements is the same on every card that has as many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Card {
    threads: usize,
}

macro_rules! cards {
    ($($name:ident $text:literal: $multiprocessors:literal * $each:literal,)*) => {$(
        #[doc = concat!($text, ": ", $multiprocessors, " multiprocessors of ", $each, " threads.")]
        pub const $name: Self = Self { threads: $multiprocessors * $each };
    )*};
}

impl Card {
    cards! {
        H100 "H100 SXM, and H200": 132 * 2048,
        H100_PCIE "H100 PCIe": 114 * 2048,
        A100 "A100": 108 * 2048,
        V100 "V100": 80 * 2048,
        L40S "L40S": 142 * 1536,
        L4 "L4": 58 * 1536,
        T4 "T4": 40 * 1024,
        RTX_5090 "GeForce RTX 5090": 170 * 1536,
        RTX_4090 "GeForce RTX 4090": 128 * 1536,
        RTX_3090 "GeForce RTX 3090": 82 * 1536,
    }

    /// Any card. In Python, with `p = torch.cuda.get_device_properties(0)`, `threads` is
    /// `p.multi_processor_count * p.max_threads_per_multi_processor`.
    ///
    /// # Errors
    ///
    /// Unless `threads` is a multiple of 256, from that to 2^24.
    pub fn with_threads(threads: usize) -> Result<Self> {
        check_threads(threads).map(|threads| Self { threads })
    }

    /// The threads that it holds at once.
    pub const fn threads(self) -> usize {
        self.threads
    }
}

/// The generator behind `torch.randn(shape, device="cuda")`. Its draws are kernels on every device.
///
/// ```
/// use burn::tensor::Device;
/// use burn_rng::torch::{Card, CudaGenerator, TorchGenerator};
///
/// let mut generator = CudaGenerator::new(42, Card::H100);
/// let first = generator.randn([3], &Device::flex())?.narrow(0, 0, 1);
/// assert!((first.into_scalar::<f32>() - 0.1940).abs() < 1e-4);
/// assert_eq!(generator.offset(), 4);
/// # Ok::<(), burn_rng::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub struct CudaGenerator {
    next: Key,
    card: Card,
}

impl CudaGenerator {
    /// As after `torch.manual_seed(seed)` on that card.
    pub const fn new(seed: u64, card: Card) -> Self {
        Self { next: Key::new(seed), card }
    }

    /// Continues from the bytes of `torch.cuda.get_rng_state()`.
    ///
    /// # Errors
    ///
    /// If there are not 16 bytes, or their offset is no multiple of 4.
    pub fn from_bytes(bytes: &[u8], card: Card) -> Result<Self> {
        let (&[seed, offset], []) = bytes.as_chunks() else {
            let whole = "16, the length of `torch.cuda.get_rng_state()`";
            return Err(Error::invalid("bytes.len()", bytes.len(), whole));
        };
        Self::new(u64::from_le_bytes(seed), card).with_offset(u64::from_le_bytes(offset))
    }

    /// The bytes for `torch.cuda.set_rng_state`. They do not name the card.
    pub fn to_bytes(&self) -> Vec<u8> {
        [self.next.seed(), self.offset()].map(u64::to_le_bytes).concat()
    }

    /// PyTorch's `get_offset()`: the words that each thread has used.
    pub const fn offset(&self) -> u64 {
        self.next.offset()
    }

    /// PyTorch's `set_offset(offset)`.
    ///
    /// # Errors
    ///
    /// If `offset` is no multiple of 4.
    pub fn with_offset(self, offset: u64) -> Result<Self> {
        require("offset", offset, offset.is_multiple_of(4), "a multiple of 4, as PyTorch's is")?;
        Ok(Self { next: self.next.with_offset(offset), ..self })
    }

    /// `exponential_(rate)` from PyTorch 2.16 on, which makes other values from the same words, except in f64.
    ///
    /// # Errors
    ///
    /// As [`TorchGenerator::exponential`].
    pub fn exponential_since_2_16<const D: usize>(
        &mut self,
        shape: [usize; D],
        rate: f64,
        options: impl Into<TensorCreationOptions>,
    ) -> Result<Tensor<D>> {
        self.draw(Call::MirroredExponential { rate }, shape, options.into())
    }
}

impl TorchGenerator for CudaGenerator {}

impl Draw for CudaGenerator {
    fn draw<const D: usize, K: Autodiff>(
        &mut self,
        call: Call,
        shape: [usize; D],
        options: TensorCreationOptions,
    ) -> Result<Tensor<D, K>> {
        let (call, mut words) =
            (CudaCall { call, threads: self.card.threads }, Generator::from(self.next));
        let drawn = Tensor::try_random_with(shape, &call, &mut words, options)?;
        self.next = words.state();
        Ok(drawn)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "CudaGenerator")]
struct Stored {
    version: u32,
    seed: u64,
    offset: u64,
    threads: usize,
}

impl From<CudaGenerator> for Stored {
    fn from(CudaGenerator { next, card }: CudaGenerator) -> Self {
        Self { version: VERSION, seed: next.seed(), offset: next.offset(), threads: card.threads }
    }
}

impl TryFrom<Stored> for CudaGenerator {
    type Error = Error;

    fn try_from(stored: Stored) -> Result<Self> {
        check_version(stored.version, VERSION)?;
        Self::new(stored.seed, Card::with_threads(stored.threads)?).with_offset(stored.offset)
    }
}
