//! Classes in a weighted random order, all at once (Efraimidis and Spirakis, 2006).
//!
//! Each class finishes a race after an exponential time whose rate is its weight. The finishing order is
//! that of draws without replacement.

mod device;
mod finish;

pub(super) use device::launch;

use super::entries::Entries;
use crate::{
    engines::{BLOCK_WORDS, Block, TILE_WORDS},
    launch::{HostInput, load},
    math::{Real, constant, vectorised},
};
use finish::{block, class_or_none, finishing_time};

/// Beyond this many classes, a word of noise for each would be too coarse to tell the first.
pub(super) const MAX_CLASSES: usize = 1 << 26;

/// A finishing time, with its class.
pub(super) type Runner = (u64, u32);

/// Sets `runners` to those of a row, whose entries are read in precision `P`.
pub(super) fn run<P: Real>(
    entries: &Entries,
    input: &HostInput<'_>,
    row: usize,
    key: Block,
    runners: &mut Vec<Runner>,
) {
    runners.clear();
    let (mut loaded, mut words) = ([constant::<P>(0.0); TILE_WORDS], [0; TILE_WORDS]);
    let mut times = [0u64; TILE_WORDS];
    for first in (0..entries.classes).step_by(TILE_WORDS) {
        let len = TILE_WORDS.min(entries.classes - first);
        load(input, row * entries.classes + first, &mut loaded[..len]);
        vectorised(
            #[inline(always)]
            || {
                let blocks = words[..len.next_multiple_of(BLOCK_WORDS)].as_chunks_mut().0;
                for (number, words) in blocks.iter_mut().enumerate() {
                    *words = block(key, first / BLOCK_WORDS + number).into();
                }
                let tile = times.iter_mut().zip(&loaded[..len]).zip(&words);
                // Two loops, so that each vectorises.
                if entries.logits {
                    for ((time, &entry), &word) in tile {
                        *time = finishing_time(entry, word, true).into();
                    }
                } else {
                    for ((time, &entry), &word) in tile {
                        *time = finishing_time(entry, word, false).into();
                    }
                }
            },
        );
        runners.extend(times[..len].iter().copied().zip(first as u32..));
    }
}

/// The classes that finish in the first `draws` places, of which there must be some.
pub(super) fn first(runners: &mut [Runner], draws: usize) -> impl Iterator<Item = i32> {
    runners.select_nth_unstable(draws - 1);
    runners[..draws].sort_unstable();
    let (winner, _) = runners[0];
    runners[..draws]
        .iter()
        .map(move |&(time, class)| class_or_none(winner.into(), time.into(), class))
}
