//! `norm(x + dropout(y))`, for layer and RMS norms.

use super::row::{DroppedRows, Pass, Rows};
use crate::{
    elementwise::inputs::{self, InputViews},
    launch::{Buffers, Fold, HostInput, Layout, Routine, fold_columns, whole_buffer},
    math::{Real, constant},
};
use cubecl::prelude::*;
use std::mem::MaybeUninit;

/// The units of a backward pass. Each team takes many rows, so that there are few partial sums of the weights' gradients.
const BACKWARD_UNITS: usize = 1 << 16;

/// Its inputs are `x`, `y` if it has a `branch`, gamma, and beta if there is one.
///
/// The backward pass has an output for each of those, in the same order.
#[derive(Clone, Copy, Debug)]
pub struct Norm<F: Real> {
    pub rows: DroppedRows<F>,
    pub pass: Pass,
    pub branch: bool,
    /// False for an RMS norm.
    pub centred: bool,
    pub epsilon: F,
}

impl<F: Real> Norm<F> {
    fn norming<E: Numeric, N: Size>(
        &self,
        terms: &[TensorBinding],
        weights: &[TensorBinding],
    ) -> NormingLaunch<F, E, N> {
        NormingLaunch::new(inputs::arg(terms), inputs::arg(weights), self.epsilon, self.centred)
    }
}

// SAFETY: a team writes each row of the large outputs whole, and `fold_columns` the small ones.
unsafe impl<F: Real> Routine for Norm<F> {
    fn words(&self, events: u64) -> u128 {
        events.into()
    }

    fn run(&self, _layout: &Layout, _inputs: &[HostInput<'_>], _output: &mut [MaybeUninit<u8>]) {
        unreachable!("the host composes Burn's ops");
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        let (len, team, elem) = (self.rows.len, self.rows.team(client), layout.storage.elem());
        let (rows, width) = (layout.part.events() / len, self.rows.width(&buffers.inputs));
        let (gradient, own) = buffers.inputs.split_at(usize::from(self.pass == Pass::Backward));
        let (terms, weights) = own.split_at(1 + usize::from(self.branch));
        let output = |handle| whole_buffer(handle, elem.size());
        let (arg, addresses) =
            (self.rows.arg(client, layout, &buffers), buffers.address_type(layout.part.events()));
        if self.pass == Pass::Forward {
            let (cubes, dim) = team.grid(client, rows);
            let output = output(&buffers.output);
            // SAFETY: the tensors have the layout's rows, and teams past the last read that one and write nothing.
            return unsafe {
                norm::launch_unchecked::<F>(
                    client,
                    cubes,
                    dim,
                    addresses,
                    width,
                    arg,
                    self.norming(terms, weights),
                    output,
                    elem,
                )
            };
        }
        let teams = rows.div_ceil(rows.div_ceil(BACKWARD_UNITS / team.units));
        let (cubes, dim) = team.grid(client, teams);
        let partials: Vec<_> =
            weights.iter().map(|_| client.empty(teams * len * size_of::<F>())).collect();
        let (to_branch, to_weights) = buffers.more_outputs.split_at(self.branch.into());
        // SAFETY: as above, and each of the `teams` has a row of each of the partial sums.
        unsafe {
            norm_backward::launch_unchecked::<F>(
                client,
                cubes,
                dim,
                addresses,
                width,
                arg,
                self.norming(terms, weights),
                inputs::arg(gradient),
                teams,
                [&buffers.output].into_iter().chain(to_branch).map(output).collect(),
                partials.iter().map(|sums| whole_buffer(sums, size_of::<F>())).collect(),
                elem,
            );
            for (partials, output) in partials.iter().zip(to_weights) {
                fold_columns::<F>(client, partials, [teams, len], Fold::Sum, (output, elem));
            }
        }
    }
}

#[derive(CubeType, CubeLaunch)]
struct Norming<F: Real, E: Numeric, N: Size> {
    /// `x`, and perhaps `y`.
    terms: InputViews<E, N>,
    /// Gamma, and perhaps beta.
    weights: InputViews<E, N>,
    epsilon: F,
    #[cube(comptime)]
    centred: bool,
}

/// A unit's part of a row, before gamma and beta.
#[derive(CubeType)]
struct Standardised<F: Real> {
    values: Array<F>,
    /// One over the row's deviation.
    scale: F,
    mask: u32,
}

#[cube]
impl<F: Real, E: Numeric, N: Size> Norming<F, E, N> {
    fn standardised(&self, rows: &Rows<F>, row: usize) -> Standardised<F> {
        let (held, terms) = (comptime!(rows.holding.values), self.terms.len());
        let mut values = rows.read::<E, F, N>(self.terms.index(0usize), row);
        let branch = rows.read::<E, F, N>(self.terms.index(comptime!(terms - 1)), row);
        let mask = rows.mask(row);
        let mut sum = constant::<F>(0.0);
        #[unroll]
        for at in 0..held {
            if comptime!(terms == 2) {
                values[at] += rows.dropped(branch[at], mask, at);
            }
            sum += rows.within(values[at], at);
        }
        let mean = self.mean(rows, sum);
        let mut squares = constant::<F>(0.0);
        #[unroll]
        for at in 0..held {
            values[at] = rows.within(values[at] - mean, at);
            squares += values[at] * values[at];
        }
        let variance = rows.total(squares) / F::cast_from(rows.len);
        let scale = constant::<F>(1.0) / F::sqrt(variance + self.epsilon);
        #[unroll]
        for at in 0..held {
            values[at] *= scale;
        }
        Standardised::<F> { values, scale, mask }
    }

    /// What the norm takes off a row whose units have these sums.
    fn mean(&self, rows: &Rows<F>, sum: F) -> F {
        if comptime!(self.centred) {
            rows.total(sum) / F::cast_from(rows.len)
        } else {
            constant::<F>(0.0)
        }
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn norm<F: Real, E: Numeric, N: Size>(
    rows: &Rows<F>,
    norming: &Norming<F, E, N>,
    output: &mut [Vector<E, N>],
    #[define(E)] _stored: ElemType,
) {
    let row = min(rows.team(), rows.count - 1);
    let mut standard = norming.standardised(rows, row);
    #[unroll]
    for number in 0..norming.weights.len() {
        let weight = rows.read::<E, F, N>(norming.weights.index(number), 0usize);
        #[unroll]
        for at in 0..comptime!(rows.holding.values) {
            if comptime!(number == 0) {
                standard.values[at] *= weight[at];
            } else {
                standard.values[at] += weight[at];
            }
        }
    }
    if rows.team() < rows.count {
        rows.write::<E, N>(&standard.values, output, row);
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn norm_backward<F: Real, E: Numeric, N: Size>(
    rows: &Rows<F>,
    norming: &Norming<F, E, N>,
    gradient: &InputViews<E, N>,
    teams: usize,
    to_terms: &mut Sequence<Box<[Vector<E, N>]>>,
    to_weights: &mut Sequence<Box<[Vector<F, N>]>>,
    #[define(E)] _stored: ElemType,
) {
    let (held, zero) = (comptime!(rows.holding.values), constant::<F>(0.0));
    let (terms, weights) = (to_terms.len(), to_weights.len());
    let mut to_gamma = Array::<F>::new(held);
    let mut to_beta = Array::<F>::new(held);
    #[unroll]
    for at in 0..held {
        to_gamma[at] = zero;
        to_beta[at] = zero;
    }
    // Every team takes as many turns, since they wait for each other.
    for first in range_stepped(0usize, rows.count, teams) {
        let own = rows.team() < teams && first + rows.team() < rows.count;
        let row = min(first + rows.team(), rows.count - 1);
        let mut slopes = rows.read::<E, F, N>(gradient.index(0usize), row);
        let standard = norming.standardised(rows, row);
        let gamma = rows.read::<E, F, N>(norming.weights.index(0usize), 0usize);
        let mut sum = zero;
        let mut along = zero;
        #[unroll]
        for at in 0..held {
            to_gamma[at] += select(own, slopes[at] * standard.values[at], zero);
            to_beta[at] += select(own, slopes[at], zero);
            slopes[at] = rows.within(slopes[at] * gamma[at], at);
            sum += slopes[at];
            along += slopes[at] * standard.values[at];
        }
        let mean = norming.mean(rows, sum);
        along = rows.total(along) / F::cast_from(rows.len);
        #[unroll]
        for at in 0..held {
            slopes[at] = (slopes[at] - mean - along * standard.values[at]) * standard.scale;
        }
        if own {
            rows.write::<E, N>(&slopes, to_terms.index_mut(0usize), row);
            if comptime!(terms == 2) {
                #[unroll]
                for at in 0..held {
                    slopes[at] = rows.dropped(slopes[at], standard.mask, at);
                }
                rows.write::<E, N>(&slopes, to_terms.index_mut(1usize), row);
            }
        }
    }
    if rows.team() < teams {
        rows.write::<F, N>(&to_gamma, to_weights.index_mut(0usize), rows.team());
        if comptime!(weights == 2) {
            rows.write::<F, N>(&to_beta, to_weights.index_mut(1usize), rows.team());
        }
    }
}
