//! Dirichlet vectors: gamma values over their sum.
//!
//! A device draws each gamma value twice, once to sum and once to store, so nothing is kept of them.

use super::keys::{Keys, for_each_row, key_bytes, key_words};
use crate::{
    engines::Block,
    layout::{HostInput, Layout, Share, address_type, load, store, stored_scalar, whole_buffer},
    math::{Real, bounded, constant, decay, intrinsics::fma, is_within, vectorised},
    routine::{Buffers, Routine},
    samplers::{MAX_TRIES, SHAPE_RANGE, derived, fraction, is_shape, try_gamma},
};
use cubecl::{
    prelude::*,
    std::tensor::layout::linear::{LinearView, linear_view},
};
use std::{marker::PhantomData, mem::MaybeUninit};

/// Each row is a Dirichlet vector whose concentrations are the input's row.
#[derive(Clone, Copy, Debug)]
pub struct Dirichlet<F> {
    len: usize,
    precision: PhantomData<F>,
}

impl<F> Dirichlet<F> {
    /// For `len` below 2^32.
    pub fn new(len: usize) -> Self {
        Self { len, precision: PhantomData }
    }

    fn gammas<I: Numeric>(
        &self,
        client: &Client,
        layout: &Layout,
        buffers: &Buffers,
    ) -> GammasLaunch<I> {
        let keys = Keys::args(client, layout, buffers)();
        GammasLaunch::new(linear_view(buffers.inputs[0].clone()), keys, self.len)
    }

    /// The sums of one row's stretches.
    fn sum_bytes(&self) -> usize {
        self.len.div_ceil(STRETCH) * 2 * size_of::<F>()
    }
}

/// `body * e^-boost`, which does not underflow for tiny concentrations.
#[derive(CubeType, CubeTypeMut, Clone, Copy)]
#[expand(derive(Clone, Copy))]
struct Scaled<F: Real> {
    body: F,
    boost: F,
}

#[cube]
impl<F: Real> Scaled<F> {
    #[inline(always)]
    fn zero() -> Scaled<F> {
        Scaled::<F> { body: constant::<F>(0.0), boost: constant::<F>(1e37) }
    }

    #[inline(always)]
    fn gamma(shape: F, key: Block, column: usize) -> Scaled<F> {
        let held = bounded::<F>(shape, constant::<F>(SHAPE_RANGE.0), constant::<F>(SHAPE_RANGE.1));
        let mut value = Scaled::<F>::zero();
        for number in 0..MAX_TRIES {
            let tried = try_gamma::<F>(held, derived(key, column as u32, number));
            value = Scaled::<F> { body: tried.body, boost: tried.boost };
            if tried.accepted {
                break;
            }
        }
        let zero = Scaled::<F>::zero();
        Scaled::<F> {
            body: select(shape == zero.body, zero.body, value.body),
            boost: select(shape == zero.body, zero.boost, value.boost),
        }
    }

    fn load(sums: &[F], number: usize) -> Scaled<F> {
        Scaled::<F> { body: sums[2 * number], boost: sums[2 * number + 1] }
    }

    /// A negative body marks a sum with an invalid concentration in it.
    fn store(self, valid: bool, sums: &mut [F], number: usize) {
        sums[2 * number] = select(valid, self.body, constant::<F>(-1.0));
        sums[2 * number + 1] = self.boost;
    }

    #[inline(always)]
    fn plus(self, other: Scaled<F>) -> Scaled<F> {
        let boost = select(self.boost < other.boost, self.boost, other.boost);
        let body = fma::<F>(
            self.body,
            decay::<F>(boost - self.boost),
            other.body * decay::<F>(boost - other.boost),
        );
        Scaled::<F> { body, boost }
    }

    #[inline(always)]
    fn share_of(self, total: Scaled<F>) -> F {
        fraction::<F>(self.body * decay::<F>(total.boost - self.boost), total.body)
    }
}

/// Sums go by stretches of this many, so that a long row's rounding errors stay small.
const STRETCH: usize = 256;
/// Stretches that a unit adds in one launch. Mesa's software Vulkan silently ends a unit's loops after
/// 65,535 turns in all.
const TURN_STRETCHES: usize = 1 << 14;

#[cube]
#[inline(always)]
fn is_concentration<F: Real>(shape: F) -> bool {
    is_shape::<F>(shape) || is_within::<F>(shape, 0.0, 0.0)
}

// SAFETY: every row is written whole, and the last launch has one item for each element.
unsafe impl<F: Real> Routine for Dirichlet<F> {
    fn words(&self, rows: u64) -> u128 {
        key_words(rows)
    }

    fn scratch_bytes(&self, rows: u64) -> u64 {
        key_bytes(rows).max(rows.saturating_mul(self.sum_bytes() as u64))
    }

    fn host_scratch_bytes(&self) -> u64 {
        3 * self.len as u64 * size_of::<F>() as u64
    }

    fn run(&self, layout: &Layout, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        let buffers = || (vec![F::rounded(0.0); self.len], vec![Scaled::zero(); self.len]);
        for_each_row(layout, output, self.len, buffers, |(values, gammas), row, key, output| {
            for (stretch, shapes) in values.chunks_mut(STRETCH).enumerate() {
                load(&inputs[0], row * self.len + stretch * STRETCH, shapes);
            }
            vectorised(
                #[inline(always)]
                || {
                    let valid = values.iter().all(|&shape| is_concentration(shape));
                    let (mut total, mut partial) = (Scaled::zero(), Scaled::zero());
                    for column in 0..self.len {
                        gammas[column] = Scaled::gamma(values[column], key, column);
                        partial = partial.plus(gammas[column]);
                        if (column + 1) % STRETCH == 0 || column + 1 == self.len {
                            (total, partial) = (total.plus(partial), Scaled::zero());
                        }
                    }
                    let valid = valid && total.body > constant(0.0);
                    for column in 0..self.len {
                        values[column] =
                            if valid { gammas[column].share_of(total) } else { F::NAN };
                    }
                },
            );
            store(values, layout.storage, output);
        });
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        let (rows, stretches) = (layout.part.events(), self.len.div_ceil(STRETCH));
        if rows * self.len == 0 {
            return;
        }
        let sums = client.empty(rows * self.sum_bytes());
        let sums = || whole_buffer(&sums, size_of::<F>());
        let shape_type = buffers.input_storage(0).elem();
        let addresses = address_type(rows * self.len.max(4));
        // SAFETY: the items are stretches, rows and elements of the input and the output. Each stretch
        // has a sum, and each row a key.
        unsafe {
            let (cubes, dim, share) = Share::launch(client, rows * stretches);
            sum_stretches::launch_unchecked::<F>(
                client,
                cubes,
                dim,
                addresses,
                self.gammas(client, layout, &buffers),
                share,
                sums(),
                shape_type,
            );
            for first in (1..stretches).step_by(TURN_STRETCHES) {
                let (cubes, dim, share) = Share::launch(client, rows);
                sum_rows::launch_unchecked::<F>(
                    client,
                    cubes,
                    dim,
                    addresses,
                    share,
                    stretches,
                    first,
                    sums(),
                );
            }
            let (cubes, dim, share) = Share::launch(client, rows * self.len);
            share_out::launch_unchecked::<F>(
                client,
                cubes,
                dim,
                addresses,
                self.gammas(client, layout, &buffers),
                share,
                sums(),
                F::NAN,
                whole_buffer(&buffers.output, layout.storage.size()),
                [layout.storage.elem(), shape_type],
            );
        }
    }
}

/// What a device draws the gamma values from.
#[derive(CubeType, CubeLaunch)]
struct Gammas<I: Numeric> {
    shapes: LinearView<'static, I>,
    keys: Keys,
    len: usize,
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn sum_stretches<F: Real, I: Numeric>(
    gammas: &Gammas<I>,
    share: &Share,
    sums: &mut [F],
    #[define(I)] _shape: ElemType,
) {
    let stretches = gammas.len.div_ceil(STRETCH);
    for item in share.start()..share.end() {
        let (row, first) = (item / stretches, item % stretches * STRETCH);
        let key = gammas.keys.of(row);
        let mut valid = true;
        let mut sum = Scaled::<F>::zero();
        for column in first..min(first + STRETCH, gammas.len) {
            let shape = F::cast_from(gammas.shapes.read_unchecked(row * gammas.len + column));
            valid = valid && is_concentration::<F>(shape);
            sum = sum.plus(Scaled::<F>::gamma(shape, key, column));
        }
        sum.store(valid, sums, item);
    }
}

/// Adds a turn of each row's sums, from number `first` on, to its sum number 0.
#[cube(launch_unchecked, address_type = "dynamic")]
fn sum_rows<F: Real>(share: &Share, stretches: usize, first: usize, sums: &mut [F]) {
    for row in share.start()..share.end() {
        let mut total = Scaled::<F>::load(&*sums, row * stretches);
        let mut valid = total.body >= constant::<F>(0.0);
        for stretch in first..min(first + TURN_STRETCHES, stretches) {
            let sum = Scaled::<F>::load(&*sums, row * stretches + stretch);
            valid = valid && sum.body >= constant::<F>(0.0);
            total = total.plus(sum);
        }
        total.store(valid, sums, row * stretches);
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn share_out<F: Real, O: Numeric, I: Numeric>(
    gammas: &Gammas<I>,
    share: &Share,
    sums: &[F],
    invalid: F,
    output: &mut [O],
    #[define(O, I)] _types: [ElemType; 2],
) {
    for index in share.start()..share.end() {
        let (row, column) = (index / gammas.len, index % gammas.len);
        let shape = F::cast_from(gammas.shapes.read_unchecked(index));
        let gamma = Scaled::<F>::gamma(shape, gammas.keys.of(row), column);
        let total = Scaled::<F>::load(sums, row * gammas.len.div_ceil(STRETCH));
        let valid = total.body > constant::<F>(0.0);
        output[index] = stored_scalar::<F, O>(select(valid, gamma.share_of(total), invalid));
    }
}
