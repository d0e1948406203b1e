//! `dropout(softmax(scores))`, with attention's masks.

use super::row::{DroppedRows, Pass, Rows, is_set};
use crate::{
    elementwise::inputs::{self, InputViews},
    launch::{Buffers, Fold, HostInput, Layout, Routine, across_team, whole_buffer},
    math::{Real, constant, greatest},
};
use cubecl::prelude::*;
use std::mem::MaybeUninit;

/// Its inputs are the scores, and then any masks, which broadcast to them.
///
/// The backward pass gives the scores' gradient. If there is a second output, that gets the weights again.
#[derive(Clone, Copy, Debug)]
pub struct Softmax<F: Real> {
    pub rows: DroppedRows<F>,
    pub pass: Pass,
    /// Multiplies the scores.
    pub scale: F,
    /// The score where a mask is true.
    pub hidden: F,
    /// Whether the denominator has 1 more.
    pub quiet: bool,
}

// SAFETY: a team writes each row of each output whole.
unsafe impl<F: Real> Routine for Softmax<F> {
    fn words(&self, events: u64) -> u128 {
        events.into()
    }

    fn run(&self, _layout: &Layout, _inputs: &[HostInput<'_>], _output: &mut [MaybeUninit<u8>]) {
        unreachable!("the host composes Burn's ops");
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, mut buffers: Buffers) {
        let floats = if self.pass == Pass::Forward { 1 } else { 2 };
        let shape = buffers.inputs[0].shape.clone();
        for mask in &mut buffers.inputs[floats..] {
            (0..shape.len()).filter(|&axis| mask.shape[axis] != shape[axis]).for_each(|axis| {
                mask.strides[axis] = 0;
            });
            mask.shape = shape.clone();
        }
        let rows = layout.part.events() / self.rows.len;
        let (cubes, dim) = self.rows.team(client).grid(client, rows);
        let output = |handle| whole_buffer(handle, layout.storage.size());
        // SAFETY: the tensors all have the layout's rows, and teams past the last read that one and write nothing.
        unsafe {
            softmax::launch_unchecked::<F>(
                client,
                cubes,
                dim,
                buffers.address_type(layout.part.events()),
                self.rows.width(&buffers.inputs),
                self.rows.arg(client, layout, &buffers),
                inputs::arg(&buffers.inputs[..floats]),
                inputs::arg(&buffers.inputs[floats..]),
                ScoringLaunch::new(self.scale, self.hidden, self.quiet),
                output(&buffers.output),
                buffers.more_outputs.iter().map(output).collect(),
                [layout.storage.elem(), buffers.input_storage(floats).elem()],
            );
        }
    }
}

#[derive(CubeType, CubeLaunch)]
struct Scoring<F: Real> {
    scale: F,
    hidden: F,
    #[cube(comptime)]
    quiet: bool,
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn softmax<F: Real, E: Numeric, M: Numeric, N: Size>(
    rows: &Rows<F>,
    tensors: &InputViews<E, N>,
    masks: &InputViews<M, N>,
    scoring: &Scoring<F>,
    output: &mut [Vector<E, N>],
    weights_again: &mut Sequence<Box<[Vector<E, N>]>>,
    #[define(E, M)] _types: [ElemType; 2],
) {
    let (values, count) = (comptime!(rows.holding.values), tensors.len());
    let row = min(rows.team(), rows.count - 1);
    let mut weights = rows.read::<E, F, N>(tensors.index(comptime!(count - 1)), row);
    // Read here, so that the softmax hides the wait. The forward pass drops it.
    let mut gradient = rows.read::<E, F, N>(tensors.index(0usize), row);
    let hidden = hidden::<F, M, N>(rows, masks, row);
    let mask = rows.mask(row);
    weigh::<F>(rows, scoring, &mut weights, hidden);

    if comptime!(count == 2) {
        let mut sum = constant::<F>(0.0);
        #[unroll]
        for at in 0..values {
            gradient[at] = rows.dropped(gradient[at], mask, at);
            sum += rows.within(gradient[at] * weights[at], at);
        }
        let mean = rows.total(sum);
        #[unroll]
        for at in 0..values {
            let slope = weights[at] * (gradient[at] - mean) * scoring.scale;
            gradient[at] = select(is_set(hidden, at), constant::<F>(0.0), slope);
        }
    }
    #[unroll]
    for at in 0..values {
        weights[at] = rows.dropped(weights[at], mask, at);
    }
    if rows.team() < rows.count {
        if comptime!(count == 2) {
            rows.write::<E, N>(&gradient, output, row);
        } else {
            rows.write::<E, N>(&weights, output, row);
        }
        #[unroll]
        for number in 0..weights_again.len() {
            rows.write::<E, N>(&weights, weights_again.index_mut(number), row);
        }
    }
}

/// A bit for each of this unit's scores that a mask hides.
#[cube]
fn hidden<F: Real, M: Numeric, N: Size>(
    rows: &Rows<F>,
    masks: &InputViews<M, N>,
    row: usize,
) -> u32 {
    let mut bits = 0u32;
    #[unroll]
    for number in 0..masks.len() {
        let mask = rows.read::<M, u32, N>(masks.index(number), row);
        #[unroll]
        for at in 0..comptime!(rows.holding.values) {
            bits |= select(mask[at] != 0, comptime!(1u32 << at), 0u32);
        }
    }
    bits
}

/// Turns scores into their softmax.
#[cube]
fn weigh<F: Real>(rows: &Rows<F>, scoring: &Scoring<F>, scores: &mut Array<F>, hidden: u32) {
    let values = comptime!(rows.holding.values);
    // A NaN need not win, since it spreads through the sum.
    let mut peak = constant::<F>(comptime!(-greatest::<F>()));
    #[unroll]
    for at in 0..values {
        scores[at] = select(is_set(hidden, at), scoring.hidden, scores[at] * scoring.scale);
        peak = max(peak, scores[at]);
    }
    peak = across_team::<F>(peak, Fold::Max, comptime!(rows.holding.team));
    let mut sum = constant::<F>(0.0);
    #[unroll]
    for at in 0..values {
        scores[at] = F::exp(scores[at] - peak);
        sum += rows.within(scores[at], at);
    }
    sum = rows.total(sum);
    if comptime!(scoring.quiet) {
        sum += F::exp(-peak);
    }
    let share = constant::<F>(1.0) / sum;
    #[unroll]
    for at in 0..values {
        scores[at] *= share;
    }
}
