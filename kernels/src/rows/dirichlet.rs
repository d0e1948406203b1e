//! Dirichlet vectors: gamma values over their sum.
//!
//! A row's gamma values are drawn twice, once to sum and once to store, so nothing is kept of them.

use super::keys::{Keys, for_each_row, key_bytes, key_words};
use crate::{
    draw::{Buffers, Draw, HostInput, Routine},
    engines::Block,
    host::{load, store, vectorised},
    intrinsics::fma,
    launch::{Share, address_type, stored_scalar, whole_buffer},
    math::{Real, bounded, constant, decay},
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
        let shape = bounded::<F>(shape, constant::<F>(SHAPE_RANGE.0), constant::<F>(SHAPE_RANGE.1));
        let mut value = Scaled::<F>::zero();
        for number in 0..MAX_TRIES {
            let tried = try_gamma::<F>(shape, derived(key, column as u32, number));
            value = Scaled::<F> { body: tried.body, boost: tried.boost };
            if tried.accepted {
                break;
            }
        }
        value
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

impl<F: Real> Routine for Dirichlet<F> {
    fn words(&self, rows: u64) -> u128 {
        key_words(rows)
    }

    fn scratch_bytes(&self, rows: u64) -> u64 {
        key_bytes(rows)
    }

    fn run(&self, draw: &Draw, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        let buffers = || (vec![F::rounded(0.0); self.len], vec![Scaled::zero(); self.len]);
        for_each_row(draw, output, self.len, buffers, |(values, gammas), row, key, output| {
            for (stretch, shapes) in values.chunks_mut(STRETCH).enumerate() {
                load(&inputs[0], row * self.len + stretch * STRETCH, shapes);
            }
            vectorised(
                #[inline(always)]
                || {
                    let valid = values.iter().all(|&shape| is_shape(shape));
                    let (mut total, mut partial) = (Scaled::zero(), Scaled::zero());
                    for column in 0..self.len {
                        gammas[column] = Scaled::gamma(values[column], key, column);
                        partial = partial.plus(gammas[column]);
                        if (column + 1) % STRETCH == 0 || column + 1 == self.len {
                            (total, partial) = (total.plus(partial), Scaled::zero());
                        }
                    }
                    for column in 0..self.len {
                        values[column] =
                            if valid { gammas[column].share_of(total) } else { F::NAN };
                    }
                },
            );
            store(values, draw.storage, output);
        });
    }

    fn launch(&self, client: &Client, draw: &Draw, buffers: Buffers) {
        let rows = draw.part.events();
        if rows * self.len == 0 {
            return;
        }
        let keys = Keys::arg(client, draw, &buffers);
        let (cubes, dim, share) = Share::launch(client, rows);
        let output = whole_buffer(&buffers.output, draw.storage.size());
        let types = [draw.storage.elem(), buffers.input_storage(0).elem()];
        // SAFETY: the items are the rows of the output and of the input, and each has a key.
        unsafe {
            dirichlet::launch_unchecked::<F>(
                client,
                cubes,
                dim,
                address_type(rows * self.len.max(4)),
                linear_view(buffers.inputs[0].clone()),
                keys,
                share,
                self.len,
                F::NAN,
                output,
                types,
            );
        }
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn dirichlet<F: Real, O: Numeric, I: Numeric>(
    shapes: &LinearView<'static, I>,
    keys: &Keys,
    share: &Share,
    len: usize,
    invalid: F,
    output: &mut [O],
    #[define(O, I)] _types: [ElemType; 2],
) {
    for row in share.start()..share.end() {
        let key = keys.of(row);
        let mut valid = true;
        let mut total = Scaled::<F>::zero();
        for first in range_stepped(0usize, len, STRETCH) {
            let mut partial = Scaled::<F>::zero();
            for column in first..min(first + STRETCH, len) {
                let shape = F::cast_from(shapes.read_unchecked(row * len + column));
                valid = valid && is_shape::<F>(shape);
                partial = partial.plus(Scaled::<F>::gamma(shape, key, column));
            }
            total = total.plus(partial);
        }
        for column in 0..len {
            let gamma = Scaled::<F>::gamma(
                F::cast_from(shapes.read_unchecked(row * len + column)),
                key,
                column,
            );
            output[row * len + column] =
                stored_scalar::<F, O>(select(valid, gamma.share_of(total), invalid));
        }
    }
}
