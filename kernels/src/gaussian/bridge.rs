//! Brownian motion by a bridge: the first normal sets the end, and each later one the point that is then
//! least certain.

use super::{Batch, LinearMap, StoredNormals};
use crate::{
    launch::{Share, Tables, stored_scalar},
    math::{Real, constant, intrinsics::fma, vectorised},
};
use cubecl::prelude::*;
use std::{cmp::Reverse, collections::BinaryHeap, ops::Range};

/// What one normal sets.
#[derive(Clone, Copy)]
struct Node {
    point: usize,
    /// The nearest points that are set before it. Without one, that side's value is 0.
    sides: [Option<usize>; 2],
    /// The nodes that split the gaps before and after it.
    children: [usize; 2],
    /// How far it lies from the earlier side to the later.
    weight: f64,
    deviation: f64,
}

#[derive(derive_more::Debug)]
#[debug("Bridge({})", nodes.len())]
pub struct Bridge {
    nodes: Vec<Node>,
    tables: Tables,
}

impl Bridge {
    /// There must be a time, and they must be finite, at least 0 and increasing.
    pub fn new(times: &[f64]) -> Self {
        let last = times.len() - 1;
        let deviation = times[last].sqrt();
        let mut nodes =
            vec![Node { point: last, sides: [None; 2], children: [0; 2], weight: 0.0, deviation }];
        // The bits of floats that are not negative have their order.
        let entry = |gap: Range<usize>, parent: usize, side: usize| {
            let node = (!gap.is_empty()).then(|| Node::splitting(times, gap.clone()))?;
            Some((node.deviation.to_bits(), Reverse(gap.start), gap.end, parent, side))
        };
        let mut gaps: BinaryHeap<_> = entry(0..last, 0, 0).into_iter().collect();
        while let Some((_, Reverse(start), end, parent, side)) = gaps.pop() {
            let (node, number) = (Node::splitting(times, start..end), nodes.len());
            nodes[parent].children[side] = number;
            nodes.push(node);
            gaps.extend(entry(start..node.point, number, 0));
            gaps.extend(entry(node.point + 1..end, number, 1));
        }
        Self { nodes, tables: Tables::default() }
    }
}

impl Node {
    /// The point of a gap that is nearest to its middle, and the earlier of two.
    fn splitting(times: &[f64], gap: Range<usize>) -> Self {
        let sides = [gap.start.checked_sub(1), Some(gap.end)];
        let [from, to] = sides.map(|side| side.map_or(0.0, |point| times[point]));
        let later = gap.start + times[gap.clone()].partition_point(|&time| time - from < to - time);
        let (earlier, later) = (later.max(gap.start + 1) - 1, later.min(gap.end - 1));
        let point = if to - times[later] > times[earlier] - from { later } else { earlier };
        let weight = (times[point] - from) / (to - from);
        let deviation = (weight * (to - times[point])).sqrt().abs();
        Self { point, sides, children: [0; 2], weight, deviation }
    }
}

#[cube]
#[inline(always)]
fn between<F: Real>(before: F, after: F, weight: F, deviation: F, normal: F) -> F {
    fma::<F>(deviation, normal, fma::<F>(weight, after - before, before))
}

// SAFETY: a launch has an item for each value of the batch.
unsafe impl LinearMap for Bridge {
    fn normals(&self) -> usize {
        self.nodes.len()
    }

    fn row_len(&self) -> usize {
        self.nodes.len()
    }

    fn apply<F: Real>(&self, normals: &[F], rows: &mut [F]) {
        let len = self.nodes.len();
        vectorised(
            #[inline(always)]
            || {
                for (normals, row) in normals.chunks_exact(len).zip(rows.chunks_exact_mut(len)) {
                    for (node, &normal) in self.nodes.iter().zip(normals) {
                        let side = |side: usize| {
                            node.sides[side].map_or(F::rounded(0.0), |point| row[point])
                        };
                        let (weight, deviation) =
                            (F::rounded(node.weight), F::rounded(node.deviation));
                        row[node.point] = between(side(0), side(1), weight, deviation, normal);
                    }
                }
            },
        );
    }

    fn launch<F: Real>(&self, batch: &Batch<'_>) {
        let (client, len) = (batch.normals.client, self.nodes.len());
        let links =
            |node: &Node| [node.point, node.children[0], node.children[1]].map(|at| at as u32);
        let numbers = |node: &Node| [node.weight, node.deviation].map(F::rounded);
        let (cubes, dim, share) = Share::launch(client, batch.rows.len() * len);
        // SAFETY: every point has a node, so a descent ends there, and it reads only its row's normals.
        unsafe {
            descend::launch_unchecked::<F>(
                client,
                cubes,
                dim,
                batch.address_type,
                batch.normals.stored(&batch.rows, batch.capacity)(),
                self.tables.on_device("links", &[], client, || {
                    self.nodes.iter().flat_map(links).collect()
                }),
                self.tables.on_device("numbers", &[], client, || {
                    self.nodes.iter().flat_map(numbers).collect()
                }),
                len,
                batch.output.first_row * len,
                share,
                batch.output.buffer(),
                batch.output.elem,
            );
        }
    }
}

/// Each value walks from the end point down to its own, so no unit waits for another.
#[cube(launch_unchecked, address_type = "dynamic")]
fn descend<F: Real, O: Numeric>(
    normals: &StoredNormals<F>,
    links: &[u32],
    numbers: &[F],
    len: usize,
    first_index: usize,
    share: &Share,
    output: &mut [O],
    #[define(O)] _stored: ElemType,
) {
    for item in share.start()..share.end() {
        let point = item % len;
        let mut node = 0usize;
        let mut before = constant::<F>(0.0);
        let mut after = constant::<F>(0.0);
        loop {
            let normal = normals.get(item - point + node);
            let value =
                between::<F>(before, after, numbers[2 * node], numbers[2 * node + 1], normal);
            let reached = links[3 * node] as usize;
            if reached == point {
                output[first_index + item] = stored_scalar::<F, O>(value);
                break;
            }
            let earlier = point < reached;
            before = select(earlier, before, value);
            after = select(earlier, value, after);
            node = links[3 * node + select(earlier, 1usize, 2usize)] as usize;
        }
    }
}
