//! A race on a device: a merge sort that keeps only the start of each run.
//!
//! Each runner finds its own place by searching the other runs, so no unit waits for another.

use super::finish::{block, class_or_none, finishing_time};
use crate::{
    engines::BLOCK_WORDS,
    launch::{Buffers, Layout, Share, address_type, whole_buffer},
    math::{Real, Wide},
    rows::{entries::Entries, keys::Keys},
};
use cubecl::{
    prelude::*,
    server::Handle,
    std::tensor::layout::linear::{LinearView, linear_view},
};

/// Runners that are sorted together, unless one row has more.
const BATCH: usize = 1 << 23;
/// The runs that the first merge joins, and each later one. More save launches, and cost searches.
const FANS: [usize; 2] = [16, 4];

/// The low word, and the high one.
type Time = Vector<u32, Const<2>>;

/// A batch's rows.
#[derive(CubeType, CubeLaunch)]
struct Rows {
    first: usize,
    classes: usize,
    draws: usize,
    row_len: usize,
}

/// One side of the sort.
struct Runners {
    times: Handle,
    classes: Handle,
}

impl Runners {
    fn new(client: &Client, len: usize) -> Self {
        let [times, classes] = [8, 4].map(|bytes| client.empty(len * bytes));
        Self { times, classes }
    }

    fn times(&self) -> BufferArg {
        whole_buffer(&self.times, size_of::<u32>())
    }

    fn classes(&self) -> BufferArg {
        whole_buffer(&self.classes, size_of::<u32>())
    }
}

/// Writes the first `draws` classes of each of the layout's rows, of which there must be some.
///
/// # Safety
///
/// The output must hold `row_len` values for each row, and the input its entries. Neither is fewer than `draws`.
pub(in crate::rows) unsafe fn launch<P: Real>(
    client: &Client,
    layout: &Layout,
    buffers: &Buffers,
    entries: &Entries,
    draws: usize,
    row_len: usize,
) {
    let (classes, count) = (entries.classes, layout.part.events());
    let batch = (BATCH / classes).clamp(1, count);
    let addresses = address_type((count * classes.max(row_len)).max(FANS[0] * batch * classes));
    let keys = Keys::args(client, layout, buffers);
    let [mut from, mut to] = [(); 2].map(|()| Runners::new(client, batch * classes));
    for first in (0..count).step_by(batch) {
        let (count, rows) =
            (batch.min(count - first), || RowsLaunch::new(first, classes, draws, row_len));
        // SAFETY: each side holds `classes` runners for each row of a batch. Only classes below that are
        // timed, and a merge moves a runner within its own row.
        unsafe {
            let (cubes, dim, share) = Share::launch(client, count * classes.div_ceil(BLOCK_WORDS));
            run_race::launch_unchecked::<P>(
                client,
                cubes,
                dim,
                addresses,
                linear_view(buffers.inputs[0].clone()),
                keys(),
                rows(),
                share,
                from.times(),
                from.classes(),
                entries.logits,
                buffers.input_storage(0).elem(),
            );
            let mut run = 1;
            while run < classes {
                let fan = FANS[usize::from(run > 1)];
                let items = count * classes.div_ceil(run) * run.min(draws);
                let (cubes, dim, share) = Share::launch(client, items);
                merge::launch_unchecked(
                    client,
                    cubes,
                    dim,
                    addresses,
                    rows(),
                    share,
                    run.ilog2() as usize,
                    fan.ilog2() as usize,
                    from.times(),
                    from.classes(),
                    to.times(),
                    to.classes(),
                );
                (from, to, run) = (to, from, run * fan);
            }
            let (cubes, dim, share) = Share::launch(client, count * draws);
            write_winners::launch_unchecked(
                client,
                cubes,
                dim,
                addresses,
                rows(),
                share,
                from.times(),
                from.classes(),
                whole_buffer(&buffers.output, layout.storage.size()),
                layout.storage.elem(),
            );
        }
    }
}

#[cube]
fn wide(time: Time) -> Wide {
    Wide::new(time.extract(0usize), time.extract(1usize))
}

/// An item is the four classes of one block.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
fn run_race<P: Real, I: Numeric>(
    entries: &LinearView<'static, I>,
    keys: &Keys,
    rows: &Rows,
    share: &Share,
    times: &mut [Time],
    classes: &mut [u32],
    #[comptime] logits: bool,
    #[define(I)] _entry: ElemType,
) {
    let blocks = (rows.classes + BLOCK_WORDS - 1) / BLOCK_WORDS;
    for item in share.start()..share.end() {
        let (row, number) = (item / blocks, item % blocks);
        let words = block(keys.of(rows.first + row), number).vector();
        #[unroll]
        for lane in 0..BLOCK_WORDS {
            let class = number * BLOCK_WORDS + lane;
            if class < rows.classes {
                let entry = entries.read_unchecked((rows.first + row) * rows.classes + class);
                let finished =
                    finishing_time::<P>(P::cast_from(entry), words.extract(lane), logits);
                let mut time = Time::new(finished.low);
                time.insert(1usize, finished.high);
                times[row * rows.classes + class] = time;
                classes[row * rows.classes + class] = class as u32;
            }
        }
    }
}

/// Joins `2^fan_bits` sorted runs of `2^run_bits` places. Only a run's first `draws` places are kept, and an
/// item is one of them.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
fn merge(
    rows: &Rows,
    share: &Share,
    run_bits: usize,
    fan_bits: usize,
    times: &[Time],
    classes: &[u32],
    merged_times: &mut [Time],
    merged_classes: &mut [u32],
) {
    let kept = min(1usize << run_bits, rows.draws);
    let runs = ((rows.classes - 1) >> run_bits) + 1;
    for item in share.start()..share.end() {
        let (row, run, place) =
            (item / kept / runs * rows.classes, item / kept % runs, item % kept);
        if (run << run_bits) + place < rows.classes {
            let at = row + (run << run_bits) + place;
            let time = times[at];
            let first = (run >> fan_bits) << fan_bits;
            let mut rank = place;
            for other in first..min(first + (1usize << fan_bits), runs) {
                if other != run && rank < rows.draws {
                    let len = min(kept, rows.classes - (other << run_bits));
                    rank += ahead(times, row + (other << run_bits), len, wide(time), other < run);
                }
            }
            if rank < rows.draws {
                merged_times[row + (first << run_bits) + rank] = time;
                merged_classes[row + (first << run_bits) + rank] = classes[at];
            }
        }
    }
}

/// How many of the `len` sorted times from `first` on are ahead of `time`. The lower class wins a tie.
#[cube]
fn ahead(times: &[Time], first: usize, len: usize, time: Wide, wins_ties: bool) -> usize {
    // This cannot wrap, since a class that never finishes has a low word of 0.
    let limit = time.plus(Wide::new(wins_ties as u32, 0u32));
    let mut at = first;
    let mut left = len;
    while left > 1 {
        let half = left / 2;
        at += select(is_before(wide(times[at + half]), limit), half, 0usize);
        left -= half;
    }
    at - first + usize::cast_from(is_before(wide(times[at]), limit))
}

#[cube]
fn is_before(time: Wide, limit: Wide) -> bool {
    select(time.high == limit.high, time.low < limit.low, time.high < limit.high)
}

/// An item is one draw.
#[cube(launch_unchecked, address_type = "dynamic")]
fn write_winners<O: Numeric>(
    rows: &Rows,
    share: &Share,
    times: &[Time],
    classes: &[u32],
    output: &mut [O],
    #[define(O)] _stored: ElemType,
) {
    for item in share.start()..share.end() {
        let (row, draw) = (item / rows.draws, item % rows.draws);
        let (winner, at) = (row * rows.classes, row * rows.classes + draw);
        let class = class_or_none(wide(times[winner]), wide(times[at]), classes[at]);
        output[(rows.first + row) * rows.row_len + draw] = O::cast_from(class);
    }
}
