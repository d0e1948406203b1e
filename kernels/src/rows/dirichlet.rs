//! Dirichlet vectors: gamma values over their sum.
//!
//! A GPU's cube keeps the values of short rows while it sums them. Otherwise a device draws each twice, once to sum and
//! once to store, so that nothing is kept of them.

use super::keys::{Keys, for_each_row, key_bytes, key_words};
use crate::{
    engines::Block,
    families::continuous::gamma::{boost_unit, fall, try_gamma},
    launch::{
        Buffers, CUBE_UNITS, HostInput, Layout, Routine, Share, address_type, cpu_cores, grid_with,
        load, store, stored_scalar, whole_buffer,
    },
    math::{
        Real, bounded, constant, greatest, intrinsics::fma, is_positive, is_within, vectorised,
    },
    samplers::{MAX_TRIES, derived},
};
use cubecl::{
    prelude::*,
    std::tensor::layout::linear::{LinearView, linear_view},
};
use std::{f64::consts::LN_2, mem::MaybeUninit};

/// Each row is a Dirichlet vector whose concentrations are the input's row.
#[derive(Clone, Copy, Debug)]
pub struct Dirichlet<F> {
    len: usize,
    inside: [F; 2],
}

impl<F> Dirichlet<F> {
    /// For `len` up to 2^24. Shares saturate at the values `inside`, which the output tells from 0 and 1.
    pub fn new(len: usize, inside: [F; 2]) -> Self {
        Self { len, inside }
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
        self.len.div_ceil(STRETCH) * SLOTS * size_of::<F>()
    }
}

/// A sum of `terms` gamma values, as `body * fall(boost)`, which neither underflows nor overflows.
#[derive(CubeType, CubeTypeMut, Clone, Copy)]
#[expand(derive(Clone, Copy))]
struct Scaled<F: Real> {
    body: F,
    boost: F,
    terms: F,
}

/// The fields of a [`Scaled`].
const SLOTS: usize = 3;
/// The longest row's sum is at most this many doublings above its greatest term.
const HEADROOM: i32 = 26;

#[cube]
impl<F: Real> Scaled<F> {
    #[inline(always)]
    fn zero() -> Scaled<F> {
        let zero = constant::<F>(0.0);
        Scaled::<F> { body: zero, boost: constant::<F>(comptime!(greatest::<F>())), terms: zero }
    }

    #[inline(always)]
    fn gamma(shape: F, key: Block, column: usize) -> Scaled<F> {
        let (one, positive) = (constant::<F>(1.0), is_positive::<F>(shape));
        let mut body = one;
        let mut boost = one;
        for number in 0..MAX_TRIES {
            let tried =
                try_gamma::<F>(select(positive, shape, one), derived(key, column as u32, number));
            body = tried.body;
            boost = tried.boost;
            if tried.accepted {
                break;
            }
        }
        if body > constant::<F>(comptime!(greatest::<F>() * 0.5f64.powi(HEADROOM))) {
            body *= constant::<F>(comptime!(0.5f64.powi(HEADROOM)));
            boost = constant::<F>(comptime!(-LN_2 * HEADROOM as f64 / boost_unit::<F>()));
        }
        let zero = Scaled::<F>::zero();
        Scaled::<F> {
            body: select(positive, body, zero.body),
            boost: select(positive, boost, zero.boost),
            terms: select(positive, one, zero.terms),
        }
    }

    fn load(sums: &[F], number: usize) -> Scaled<F> {
        let at = SLOTS * number;
        Scaled::<F> { body: sums[at], boost: sums[at + 1], terms: sums[at + 2] }
    }

    /// A negative body marks a sum with an invalid concentration in it.
    fn store(self, valid: bool, sums: &mut [F], number: usize) {
        let at = SLOTS * number;
        sums[at] = select(valid, self.body, constant::<F>(-1.0));
        sums[at + 1] = self.boost;
        sums[at + 2] = self.terms;
    }

    #[inline(always)]
    fn plus(self, other: Scaled<F>) -> Scaled<F> {
        let boost = select(self.boost < other.boost, self.boost, other.boost);
        let body = fma::<F>(
            self.body,
            fall::<F>(self.boost - boost),
            other.body * fall::<F>(other.boost - boost),
        );
        Scaled::<F> { body, boost, terms: self.terms + other.terms }
    }

    /// It is 0 only for a concentration of 0, and 1 only if all the others are.
    #[inline(always)]
    fn share_of(self, total: Scaled<F>, least: F, greatest: F) -> F {
        let share = self.body * fall::<F>(self.boost - total.boost) / total.body;
        let open = self.terms > constant::<F>(0.0) && total.terms > constant::<F>(1.0);
        select(open, bounded::<F>(share, least, greatest), self.terms)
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
    is_positive::<F>(shape) || is_within::<F>(shape, 0.0, 0.0)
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
        (1 + SLOTS as u64) * self.len as u64 * size_of::<F>() as u64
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
                    let [least, greatest] = self.inside;
                    for column in 0..self.len {
                        values[column] = if valid {
                            gammas[column].share_of(total, least, greatest)
                        } else {
                            F::NAN
                        };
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
        let shape_type = buffers.input_storage(0).elem();
        let addresses = address_type(rows * self.len.max(4));
        let ends = || EndsLaunch::new(self.inside[0], self.inside[1], F::NAN);
        let output = || whole_buffer(&buffers.output, layout.storage.size());
        let types = [layout.storage.elem(), shape_type];
        if self.len <= STRETCH && cpu_cores(client).is_none() {
            let units = self.len.next_power_of_two().max(CUBE_UNITS);
            let (cubes, dim) = grid_with(client, rows.div_ceil(units / self.len) * units, units);
            let gammas = self.gammas(client, layout, &buffers);
            // SAFETY: units past the last element read that one, and write nothing.
            return unsafe {
                short_rows::launch_unchecked::<F>(
                    client,
                    cubes,
                    dim,
                    addresses,
                    gammas,
                    rows,
                    ends(),
                    output(),
                    self.len,
                    units,
                    types,
                )
            };
        }
        let sums = client.empty(rows * self.sum_bytes());
        let sums = || whole_buffer(&sums, size_of::<F>());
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
                ends(),
                output(),
                types,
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

/// Where shares saturate, and what an invalid row gets.
#[derive(CubeType, CubeLaunch)]
struct Ends<F: Real> {
    least: F,
    greatest: F,
    invalid: F,
}

#[cube]
impl<F: Real> Ends<F> {
    fn share<O: Numeric>(&self, gamma: Scaled<F>, total: Scaled<F>) -> O {
        let share = gamma.share_of(total, self.least, self.greatest);
        stored_scalar::<F, O>(select(total.body > constant::<F>(0.0), share, self.invalid))
    }
}

/// A cube of `units` takes as many whole rows as it has units for.
#[cube(launch_unchecked, address_type = "dynamic")]
fn short_rows<F: Real, O: Numeric, I: Numeric>(
    gammas: &Gammas<I>,
    rows: usize,
    ends: &Ends<F>,
    output: &mut [O],
    #[comptime] len: usize,
    #[comptime] units: usize,
    #[define(O, I)] _types: [ElemType; 2],
) {
    let unit = UNIT_POS as usize;
    let (own_row, column, cube_rows) = (unit / len, unit % len, units / len);
    let wanted = CUBE_POS * cube_rows + own_row;
    let row = min(wanted, rows - 1);
    let shape = F::cast_from(gammas.shapes.read_unchecked(row * len + column));
    let gamma = Scaled::<F>::gamma(shape, gammas.keys.of(row), column);
    // Columns come first, so that the units that sum read neighbouring slots.
    let mut sums = Shared::<[F]>::new_slice(SLOTS * units);
    if own_row < cube_rows {
        gamma.store(
            is_concentration::<F>(shape),
            sums.as_mut_slice(),
            column * cube_rows + own_row,
        );
    }
    sync_cube();
    if unit < cube_rows {
        let mut valid = true;
        let mut sum = Scaled::<F>::zero();
        for at in 0..len {
            let term = Scaled::<F>::load(sums.as_slice(), at * cube_rows + unit);
            valid = valid && term.body >= constant::<F>(0.0);
            sum = sum.plus(term);
        }
        sum.store(valid, sums.as_mut_slice(), unit);
    }
    sync_cube();
    if own_row < cube_rows && wanted < rows {
        output[row * len + column] =
            ends.share::<O>(gamma, Scaled::<F>::load(sums.as_slice(), own_row));
    }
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
    ends: &Ends<F>,
    output: &mut [O],
    #[define(O, I)] _types: [ElemType; 2],
) {
    for index in share.start()..share.end() {
        let (row, column) = (index / gammas.len, index % gammas.len);
        let shape = F::cast_from(gammas.shapes.read_unchecked(index));
        let gamma = Scaled::<F>::gamma(shape, gammas.keys.of(row), column);
        let total = Scaled::<F>::load(sums, row * gammas.len.div_ceil(STRETCH));
        output[index] = ends.share::<O>(gamma, total);
    }
}
