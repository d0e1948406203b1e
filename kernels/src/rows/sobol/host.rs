//! Sobol points in plain Rust: their digits point after point, and then their values in one flat loop.

use super::{
    Coordinates, Sobol,
    coordinate::{coordinate, seeds, shuffled},
    key_layout,
    quantile::{Pieces, TABLE},
};
use crate::{
    engines::Block,
    launch::{Layout, store},
    math::{Real, vectorised},
    rows::keys::host_keys,
};
use rayon::prelude::*;
use std::mem::MaybeUninit;

/// Values in a flat loop, at the least.
const TILE_VALUES: usize = 1 << 10;
/// Tiles in one thread's task.
const TASK_TILES: usize = 64;

pub(super) fn run<F: Real>(sobol: &Sobol<F>, layout: &Layout, output: &mut [MaybeUninit<u8>]) {
    let (dimensions, points) = (sobol.directions.dimensions, sobol.points(layout));
    let point_bytes = dimensions * layout.storage.size();
    assert_eq!(output.len(), points.events() * point_bytes);
    if output.is_empty() {
        return;
    }
    let tile_points = TILE_VALUES.div_ceil(dimensions).min(points.run_len);
    let keys = host_keys(&key_layout(layout), 0..points.runs());
    let runs = output.par_chunks_mut(points.run_len * point_bytes).zip(keys).enumerate();
    runs.for_each(|(run, (output, key))| {
        let each: Vec<[u32; 4]> = (sobol.directions.first..)
            .take(dimensions)
            .map(|at| seeds(key, at as u32).into())
            .collect();
        let seeds = [0, 1, 2, 3]
            .map(|word| each.iter().map(|all| all[word]).collect::<Vec<_>>().repeat(tile_points));
        let tasks = output.par_chunks_mut(TASK_TILES * tile_points * point_bytes).enumerate();
        tasks.for_each(|(task, output)| {
            let first = points.locate(run * points.run_len + task * TASK_TILES * tile_points);
            let mut walk = Walk::new(sobol, first, tile_points);
            for output in output.chunks_mut(tile_points * point_bytes) {
                store(walk.next(output.len() / point_bytes, &seeds), layout.storage, output);
            }
        });
    });
}

struct Walk<'a, F> {
    sobol: &'a Sobol<F>,
    index: u64,
    /// The two words of point number `index`.
    point: [Vec<u32>; 2],
    tile: [Vec<u32>; 2],
    values: Vec<F>,
}

impl<'a, F: Real> Walk<'a, F> {
    const WORDS: usize = size_of::<F>() / size_of::<u32>();

    fn new(sobol: &'a Sobol<F>, index: u64, tile_points: usize) -> Self {
        let (dimensions, code) = (sobol.directions.dimensions, index ^ (index >> 1));
        let mut point = [vec![sobol.shift; dimensions], vec![0; dimensions]];
        for (word, digits) in point.iter_mut().enumerate().take(Self::WORDS) {
            for bit in (0..u64::BITS).filter(|bit| code >> bit & 1 == 1) {
                sobol.directions.flip(word, bit, digits);
            }
        }
        let len = tile_points * dimensions;
        Self {
            sobol,
            index,
            point,
            tile: [vec![0; len], vec![0; len]],
            values: vec![F::rounded(0.0); len],
        }
    }

    fn next(&mut self, count: usize, seeds: &[Vec<u32>; 4]) -> &[F] {
        let directions = &self.sobol.directions;
        let len = count * directions.dimensions;
        vectorised(
            #[inline(always)]
            || {
                for (word, point) in self.point.iter_mut().enumerate().take(Self::WORDS) {
                    let slots = self.tile[word][..len].chunks_exact_mut(directions.dimensions);
                    for (next, slot) in (self.index + 1..).zip(slots) {
                        slot.copy_from_slice(point);
                        directions.flip(word, next.trailing_zeros(), point);
                    }
                }
                if self.sobol.coordinates.shuffled {
                    let seeds = seeds.each_ref().map(|all| all[0]);
                    let seeds = Block::new(seeds[0], seeds[1], seeds[2], seeds[3]);
                    self.tile[0][..len].iter_mut().for_each(|code| *code = shuffled(*code, seeds));
                }
                let (tile, values) = (&self.tile, &mut self.values[..len]);
                match self.sobol.coordinates {
                    Coordinates { scrambled: true, normal: true, .. } => {
                        convert::<F, true, true>(tile, seeds, values)
                    }
                    Coordinates { scrambled: true, .. } => {
                        convert::<F, true, false>(tile, seeds, values)
                    }
                    Coordinates { normal: true, .. } => {
                        convert::<F, false, true>(tile, seeds, values)
                    }
                    _ => convert::<F, false, false>(tile, seeds, values),
                }
            },
        );
        self.index += count as u64;
        &self.values[..len]
    }
}

/// The choices are constants, so that the loop fills vectors.
#[inline(always)]
fn convert<F: Real, const SCRAMBLED: bool, const NORMAL: bool>(
    [coarse, fine]: &[Vec<u32>; 2],
    [a, b, c, d]: &[Vec<u32>; 4],
    values: &mut [F],
) {
    let len = values.len();
    let (coarse, fine, a, b, c, d) =
        (&coarse[..len], &fine[..len], &a[..len], &b[..len], &c[..len], &d[..len]);
    let quantiles: &Pieces = &TABLE;
    for at in 0..len {
        let how = Coordinates { scrambled: SCRAMBLED, normal: NORMAL, shuffled: false };
        values[at] = coordinate(
            coarse[at],
            fine[at],
            Block::new(a[at], b[at], c[at], d[at]),
            quantiles,
            how,
        );
    }
}
