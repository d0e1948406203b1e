//! What every op takes its key from.

use super::{Generator, Key, Shard, Window};
use crate::{Error, Result, device::Backend};
use burn::{backend::DispatchTensor, tensor::Device};
use burn_rng_kernels::__private::Blueprint;

/// Gives an op its key: a [`Key`], a `&mut` [`Generator`], a `&`[`KeyStream`](crate::nn::KeyStream), a
/// `&`[`DeviceGenerator`](crate::graph::DeviceGenerator), `&`[`RowKeys`](crate::RowKeys), or a [`Shard`] of any of them.
///
/// Only this crate implements it.
pub trait KeySource: Sized + Source {
    /// Makes the op's tensor the part at `start` of a larger one of shape `whole`.
    ///
    /// The values are those of that part of the whole, at the cost of the part alone. A generator
    /// moves past the whole tensor, so that it stays in step on every rank.
    ///
    /// ```
    /// use burn::tensor::{Device, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let (key, device) = (Key::new(1), Device::flex());
    /// let whole = Tensor::<2>::random_normal([8, 6], 0.0, 1.0, key, &device);
    /// let part = Tensor::<2>::random_normal([4, 3], 0.0, 1.0, key.shard([8, 6], [4, 3]), &device);
    /// assert_eq!(part.into_data(), whole.slice([4..8, 3..6]).into_data());
    /// ```
    fn shard<const D: usize>(self, whole: [usize; D], start: [usize; D]) -> Shard<Self> {
        Shard::new(self, Window::Box { whole: whole.to_vec(), start: start.to_vec() })
    }

    /// Makes the op's tensor the rows from `start` on of a batch of `batch` rows. Its other axes are
    /// whole, whatever they are.
    ///
    /// A source that moves on does so past the whole batch, so each micro-batch must start from the same
    /// state. `&mut` of a sharded generator serves any number of draws. For a model's own layers, see
    /// [`micro_batches`](crate::nn::RandomModule::micro_batches).
    ///
    /// ```
    /// use burn::tensor::{Device, Tensor};
    /// use burn_rng::prelude::*;
    ///
    /// let (rng, x) = (Generator::new(1), Tensor::<2>::ones([8, 6], &Device::flex()));
    /// let noisy = |start: usize, len: usize| {
    ///     let mut rng = rng.clone();
    ///     let mut rows = (&mut rng).shard_batch(8, start);
    ///     x.clone().narrow(0, start, len).random_add_normal(0.1, &mut rows).random_dropout(0.5, &mut rows)
    /// };
    /// assert_eq!(Tensor::cat(vec![noisy(0, 5), noisy(5, 3)], 0).into_data(), noisy(0, 8).into_data());
    /// ```
    fn shard_batch(self, batch: usize, start: usize) -> Shard<Self> {
        Shard::new(self, Window::Rows { batch, start, len: None })
    }
}

/// What a [`KeySource`] does for a draw.
pub trait Source {
    /// Where in a larger tensor the draw lies, and which blueprint it must use.
    fn placement(&self) -> Result<Placement> {
        Ok(Placement::default())
    }

    /// Claims the words of one draw. Nothing may fail after this.
    fn reserve(self, need: Need, device: &Device) -> Result<Origin>;
}

/// The words that a draw needs.
#[derive(Clone, Copy, Debug)]
pub struct Need {
    pub(crate) words: u128,
    /// A start that is no multiple of this would read words from before it.
    pub(crate) group: u64,
}

/// How a source wants its draw laid out.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    pub(crate) window: Option<Window>,
    pub(crate) blueprint: Option<Blueprint>,
    /// The number of keys, where each index of the leading axis has its own.
    pub(crate) row_keys: Option<usize>,
}

/// Where a draw starts.
#[derive(Clone, Debug)]
pub struct Origin {
    pub(crate) key: Key,
    /// Two words on the device that count further blocks to skip, or else the states of the row keys.
    pub(crate) cursor: Option<DispatchTensor>,
}

impl Origin {
    /// Takes a key from the host. A graph would record it as a constant and repeat its numbers, so
    /// that is refused before `take` can move a generator.
    pub(crate) fn on_host(device: &Device, take: impl FnOnce() -> Result<Key>) -> Result<Self> {
        if Backend::of(device)?.is_capturing() {
            return Err(Error::HostKeyInCapture);
        }
        Ok(Self { key: take()?, cursor: None })
    }
}

impl KeySource for Key {}

impl Source for Key {
    fn reserve(self, need: Need, device: &Device) -> Result<Origin> {
        Origin::on_host(device, || self.check(need.words))
    }
}

impl KeySource for &Key {}

impl Source for &Key {
    fn reserve(self, need: Need, device: &Device) -> Result<Origin> {
        (*self).reserve(need, device)
    }
}

impl KeySource for &mut Generator {}

impl Source for &mut Generator {
    fn reserve(self, need: Need, device: &Device) -> Result<Origin> {
        Origin::on_host(device, || self.take(need))
    }
}

/// A source whose draws use one blueprint on every CubeCL device.
#[derive(Clone, Copy, Debug)]
pub struct Forced<S>(pub S, pub Option<Blueprint>);

impl<S: KeySource> KeySource for Forced<S> {}

impl<S: KeySource> Source for Forced<S> {
    fn placement(&self) -> Result<Placement> {
        Ok(Placement { blueprint: self.1, ..self.0.placement()? })
    }

    fn reserve(self, need: Need, device: &Device) -> Result<Origin> {
        self.0.reserve(need, device)
    }
}
