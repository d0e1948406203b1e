//! The dot product of two tensors' rows, which a gradient needs where a parameter serves a whole row.

use crate::{
    elementwise::inputs::{self, InputViews},
    launch::{
        Buffers, CUBE_UNITS, Fold, HostInput, Layout, Routine, Team, VECTOR_BYTES, across_team,
        whole_buffer,
    },
    math::{Real, constant, intrinsics::fma},
};
use cubecl::prelude::*;
use std::{marker::PhantomData, mem::MaybeUninit};

/// The vectors that a unit takes, while its team can grow instead.
const TURNS: usize = 4;

/// Each event is one row's product. The two inputs and the output hold `F`.
#[derive(Clone, Copy, Debug)]
pub struct Dots<F> {
    len: usize,
    precision: PhantomData<F>,
}

impl<F> Dots<F> {
    /// `None` unless the rows are enough to keep a GPU busy, or short, since one cube takes a row.
    pub fn new(rows: usize, len: usize) -> Option<Self> {
        (2..=rows.saturating_mul(CUBE_UNITS).min(1 << 20))
            .contains(&len)
            .then_some(Self { len, precision: PhantomData })
    }
}

// SAFETY: the first member of each row's team writes its product.
unsafe impl<F: Real> Routine for Dots<F> {
    fn words(&self, _events: u64) -> u128 {
        0
    }

    fn run(&self, _layout: &Layout, _inputs: &[HostInput<'_>], _output: &mut [MaybeUninit<u8>]) {
        unreachable!("the host composes Burn's ops");
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        let (rows, widest) = (layout.part.events(), VECTOR_BYTES / size_of::<F>());
        let width =
            inputs::vector_size(&buffers.inputs, widest.min(1 << self.len.trailing_zeros()));
        let team = Team::new(client, self.len.div_ceil(TURNS * width).min(CUBE_UNITS), CUBE_UNITS);
        let (cubes, dim) = team.grid(client, rows);
        // SAFETY: both inputs have these rows, and teams past the last read that one and write nothing.
        unsafe {
            dots::launch_unchecked::<F>(
                client,
                cubes,
                dim,
                buffers.address_type(rows * self.len.max(team.units)),
                width,
                inputs::arg(&buffers.inputs),
                rows,
                self.len / width,
                whole_buffer(&buffers.output, size_of::<F>()),
                team,
            );
        }
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn dots<F: Real, N: Size>(
    factors: &InputViews<F, N>,
    rows: usize,
    vectors: usize,
    output: &mut [F],
    #[comptime] team: Team,
) {
    let (row, member) = (ABSOLUTE_POS / team.units, ABSOLUTE_POS % team.units);
    let mut sum = constant::<F>(0.0);
    for vector in range_stepped(member, vectors, team.units) {
        let at = min(row, rows - 1) * vectors + vector;
        let (first, second) =
            (factors[0usize].read_unchecked(at), factors[1usize].read_unchecked(at));
        #[unroll]
        for lane in 0..N::value() {
            sum = fma::<F>(first.extract(lane), second.extract(lane), sum);
        }
    }
    sum = across_team::<F>(sum, Fold::Sum, team);
    if member == 0 && row < rows {
        output[row] = sum;
    }
}
