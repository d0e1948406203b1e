//! How a transform is cut into passes for a device.

use super::butterfly::MAX_RADIX;
use crate::launch::Blueprint;
use cubecl::prelude::Client;

/// Points in a cube that does whole transforms, unless one alone has more.
const FUSED_POINTS: usize = 1024;
/// Points in a cube of a longer transform's first pass and of its later ones, unless the columns need more.
const FIRST_POINTS: usize = 2048;
const LATER_POINTS: usize = 4096;
/// Columns that make a pass's strided accesses whole memory sectors. Twice as many are faster
/// where they fit. The first pass has no such accesses, and needs only a column and its mirror.
const MIN_COLUMNS: usize = 4;

/// One launch that works in shared memory: a Stockham stage of radix `len`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Pass {
    /// Points in the whole transform.
    pub half: usize,
    /// The length of the transforms that earlier passes have finished.
    pub done: usize,
    pub len: usize,
    /// Transforms of `len` points in a cube.
    pub columns: usize,
}

impl Pass {
    pub(super) fn is_first(self) -> bool {
        self.done == 1
    }

    pub(super) fn is_last(self) -> bool {
        self.done * self.len == self.half
    }

    /// Columns in a path.
    pub(super) fn width(self) -> usize {
        self.half / self.len
    }

    pub(super) fn unit_points(self) -> usize {
        self.len.min(MAX_RADIX)
    }

    pub(super) fn column_units(self) -> usize {
        self.len / self.unit_points()
    }

    /// A column's slots in shared memory. One spare in every [`MAX_RADIX`] spreads the first
    /// stage's stores over the banks.
    pub(super) fn column_slots(self) -> usize {
        self.len + self.len / MAX_RADIX
    }
}

pub(super) enum Route {
    Shared(Vec<Pass>),
    Lanes,
}

impl Route {
    pub(super) fn new<F>(client: &Client, blueprint: Blueprint, half: usize) -> Self {
        let hardware = &client.properties().hardware;
        let slots = hardware.max_shared_memory_size / (2 * size_of::<F>());
        let capacity = (slots * MAX_RADIX / (MAX_RADIX + 1))
            .min(MAX_RADIX * hardware.max_units_per_cube as usize);
        let capacity = 1 << capacity.ilog2();
        if blueprint == Blueprint::Blocked || capacity < 2 * MAX_RADIX {
            Self::Lanes
        } else {
            Self::Shared(passes(half, capacity))
        }
    }

    /// The columns of a path in the first launch.
    pub(super) fn first_width(&self) -> usize {
        match self {
            Self::Shared(passes) => passes[0].width(),
            Self::Lanes => 1,
        }
    }

    /// Whether one kernel does all the work, with no scratch memory.
    pub(super) fn is_fused(&self) -> bool {
        matches!(self, Self::Shared(passes) if passes.len() == 1)
    }
}

/// The radices of a transform of `len` points: [`MAX_RADIX`], then `radix` while it fits.
pub(super) fn radices(len: usize, radix: usize) -> Vec<usize> {
    let mut radices = vec![len.min(MAX_RADIX)];
    let mut left = len / radices[0];
    while left > 1 {
        radices.push(left.min(radix));
        left /= left.min(radix);
    }
    radices
}

/// The fewest passes for cubes of at most `capacity` points, as equal in length as can be.
fn passes(half: usize, capacity: usize) -> Vec<Pass> {
    if half <= capacity {
        let columns = (FUSED_POINTS.min(capacity) / half.max(MAX_RADIX)).max(1);
        return vec![Pass { half, done: 1, len: half, columns }];
    }
    let longest = (capacity / MIN_COLUMNS).max(MAX_RADIX);
    let mut done = 1;
    (1..=half.ilog2().div_ceil(longest.ilog2()))
        .rev()
        .map(|left| {
            let len = 1 << (half / done).ilog2().div_ceil(left);
            let columns = match done {
                1 => (FIRST_POINTS / len).max(2),
                _ => (LATER_POINTS / len).max(2 * MIN_COLUMNS),
            };
            let columns = columns.min(capacity / len.max(MAX_RADIX)).min(half / len);
            let pass = Pass { half, done, len, columns };
            done *= len;
            pass
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passes_cover_the_transform_and_fit_the_cube() {
        for capacity in (5..=14).map(|bits| 1 << bits) {
            for half in (1..=26).map(|bits| 1 << bits) {
                let passes = passes(half, capacity);
                assert_eq!(passes.iter().map(|pass| pass.len).product::<usize>(), half);
                for pass in &passes {
                    assert!(pass.columns * pass.column_units() * MAX_RADIX <= capacity, "{pass:?}");
                    assert!(
                        passes.len() == 1 || pass.columns >= 2,
                        "{pass:?} cannot hold a mirror"
                    );
                }
            }
        }
    }

    #[test]
    fn an_h100_takes_two_passes_for_sixteen_million_steps() {
        assert_eq!(passes(1 << 14, 1 << 14).len(), 1);
        assert_eq!(passes(1 << 24, 1 << 14).len(), 2);
    }
}
