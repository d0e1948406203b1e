//! Sobol points on a device. A unit takes a few dimensions through a tile, whose first index is a multiple of
//! its length. So each step flips the same directions, wherever the tile lies.

use super::{
    Coordinates, Sobol,
    coordinate::{coordinate, seeds},
    key_layout,
    quantile::TABLE,
};
use crate::{
    engines::Block,
    launch::{Buffers, CUBE_UNITS, Layout, PartMap, Share, address_type, cpu_cores, whole_buffer},
    math::{Real, Wide, intrinsics::leading_zeros},
    rows::keys::Keys,
};
use cubecl::prelude::*;

/// The points of one unit, which pay for its seeds and its first point.
const MOST_STEPS: usize = 256;
/// Units that fill a GPU. Below this, they take fewer steps.
const BUSY_UNITS: usize = 1 << 18;

type Digits<N> = Vector<u32, N>;

#[derive(CubeType, CubeLaunch)]
struct Tiling {
    /// Vectors in a point.
    groups: usize,
    /// Units that share a tile's points have `2^spread_bits` points between two of their own.
    spread_bits: usize,
    steps: usize,
    /// Tiles that a run may touch.
    tiles: usize,
}

pub(super) fn launch<F: Real>(
    sobol: &Sobol<F>,
    client: &Client,
    layout: &Layout,
    buffers: &Buffers,
) {
    let (directions, points) = (&sobol.directions, sobol.points(layout));
    if points.events() * directions.dimensions == 0 {
        return;
    }
    let lanes = (1 << directions.dimensions.trailing_zeros()).min(16 / size_of::<F>());
    let (groups, run) = (directions.dimensions / lanes, points.run_len.next_power_of_two());
    let (spread, steps) = match cpu_cores(client) {
        Some(_) => (1, MOST_STEPS),
        None => (
            CUBE_UNITS.div_ceil(groups),
            (points.events() * groups / BUSY_UNITS).clamp(4, MOST_STEPS),
        ),
    };
    let spread = spread.next_power_of_two().min(run);
    let steps = steps.next_power_of_two().min(run / spread);
    let tiles = (points.run_len - 1).div_ceil(spread * steps) + 1;
    let items = points.runs() * tiles * spread * groups;
    let (cubes, dim, share) = Share::launch(client, items);
    let table = |name, word: usize| {
        directions.tables.on_device(name, &[], client, || directions.words[word].clone())
    };
    // SAFETY: the items are the runs' tiles, each point is checked against its run, the vectors divide a point,
    // the directions have a row for each bit of an index, and the quantiles a piece for each word.
    unsafe {
        walk_tiles::launch_unchecked::<F>(
            client,
            cubes,
            dim,
            address_type((points.events() * directions.dimensions).max(items)),
            lanes,
            Keys::args(client, &key_layout(layout), buffers)(),
            PartMap::arg(&points, 0),
            TilingLaunch::new(groups, spread.ilog2() as usize, steps, tiles),
            directions.first as u32,
            sobol.shift,
            table("coarse", 0),
            // `f32` does not read it.
            if size_of::<F>() == 4 { table("coarse", 0) } else { table("fine", 1) },
            directions.tables.on_device("quantiles", &[], client, || TABLE.to_vec()),
            share,
            whole_buffer(&buffers.output, size_of::<F>()),
            sobol.coordinates,
        );
    }
}

#[cube]
fn lowest_bit(word: u32) -> usize {
    (31 - leading_zeros(word ^ (word - 1))) as usize
}

/// One word of point `index`. `column` is the group's place in the table's first row.
#[cube]
fn point_at<N: Size>(table: &[Digits<N>], index: Wide, column: usize, groups: usize) -> Digits<N> {
    let mut digits = Digits::<N>::new(0u32);
    #[unroll]
    for half in 0..2usize {
        let mut code = if comptime!(half == 0) {
            index.low ^ (index.low >> 1) ^ (index.high << 31)
        } else {
            index.high ^ (index.high >> 1)
        };
        while code != 0 {
            digits ^= table[(comptime!(1 + 32 * half) + lowest_bit(code)) * groups + column];
            code &= code - 1;
        }
    }
    digits
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn walk_tiles<F: Real, N: Size>(
    keys: &Keys,
    points: &PartMap,
    tiling: &Tiling,
    first_dimension: u32,
    shift: u32,
    coarse_table: &[Digits<N>],
    fine_table: &[Digits<N>],
    quantiles: &[f32],
    share: &Share,
    output: &mut [Vector<F, N>],
    #[comptime] how: Coordinates,
) {
    let lanes = N::value().comptime();
    let groups = tiling.groups;
    let wide = comptime!(size_of::<F>() == 8);
    let spread = 1usize << tiling.spread_bits;
    for item in share.start()..share.end() {
        let (group, seat) = (item % groups, item / groups);
        let tile = seat >> tiling.spread_bits;
        let run = points.run_of(tile, tiling.tiles);
        let first = points.locate(run, 0usize);
        let lead = first.low & (spread * tiling.steps - 1) as u32;
        let mut place = (tile - run * tiling.tiles) * spread * tiling.steps + (seat & (spread - 1));
        let index = Wide::new(first.low - lead, first.high).plus(Wide::from_index(place));
        // It wraps below zero before the run, and so one comparison checks both ends.
        place -= lead as usize;

        let key = keys.of(run);
        let mut all_seeds = Sequence::<Block>::new();
        #[unroll]
        for lane in 0..lanes {
            all_seeds.push(seeds(key, first_dimension + (group * lanes + lane) as u32));
        }
        // A step flips the code's bit below the spread, and one above it.
        let mut row = tiling.spread_bits * groups + group;
        let mut coarse =
            point_at::<N>(coarse_table, index, group, groups) ^ Digits::<N>::new(shift);
        let coarse_below = coarse_table[row];
        let mut fine = Digits::<N>::new(0u32);
        let mut fine_below = Digits::<N>::new(0u32);
        if wide {
            fine = point_at::<N>(fine_table, index, group, groups);
            fine_below = fine_table[row];
        }
        row += groups;

        for step in 0..tiling.steps {
            let above = row + lowest_bit(step as u32 + 1) * groups;
            let flips = coarse_table[above];
            if place < points.run_len {
                let mut values = Vector::<F, N>::empty();
                #[unroll]
                for lane in 0..lanes {
                    let own = all_seeds.index(lane);
                    let own = Block::new(own.a, own.b, own.c, own.d);
                    values.insert(
                        lane,
                        coordinate::<F>(
                            coarse.extract(lane),
                            fine.extract(lane),
                            own,
                            quantiles,
                            how,
                        ),
                    );
                }
                output[(run * points.run_len + place) * groups + group] = values;
            }
            coarse ^= coarse_below ^ flips;
            if wide {
                fine ^= fine_below ^ fine_table[above];
            }
            place += spread;
        }
    }
}
