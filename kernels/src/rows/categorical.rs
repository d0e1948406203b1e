//! Classes from logits or weights, through a [tree](super::class_tree) built in one pass over them.
//!
//! Without replacement, a row first draws as if with it. A class that came up before is then drawn again from
//! those that are left, which gives each its chance among them. Where many would be, the row is a [`race`].

use super::{
    class_tree::{FAN, widths},
    device_tree::{
        DrawnRowsLaunch, TURN_DRAWS, TreesLaunch, build, build_top, count, pick, redraw_repeats,
        tree_floats,
    },
    entries::{Entries, Setting},
    filter::{Filters, Search},
    filtered_tree::filter_and_pick,
    host_picks,
    host_tree::HostTree,
    keys::{Keys, for_each_row, key_bytes, key_words},
    race,
    strata::Strata,
};
use crate::{
    launch::{
        Buffers, CUBE_UNITS, HostInput, Layout, Routine, Share, Storage, cpu_cores, store,
        whole_buffer,
    },
    math::Real,
};
use cubecl::prelude::*;
use rayon::prelude::*;
use std::{borrow::Cow, marker::PhantomData, mem::MaybeUninit};

/// The widest level, and the most trees, for which a GPU's launches cost more than their work.
const SMALL: usize = 1024;
/// About this many classes run a race in the time of one walk down a tree.
const CLASSES_A_WALK: usize = 64;
/// From here on, one repeat costs a GPU more walks in turn than a whole race takes.
const MANY_DRAWS: usize = 64;

/// The most draws that the cube which filters a row also makes.
const CUBE_DRAWS: usize = 4;
/// The buffers of a kernel that filters and picks, at most. A browser may allow fewer.
const MOST_BINDINGS: u32 = 9;

/// What a row of the output holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RowOutput {
    Classes,
    /// The classes as floats, the logarithms of their chances, and with `floor` the least entry on which those depend.
    WithLogProbs {
        floor: bool,
    },
    /// How many of the trials each class gets, or `invalid`. `draws` is the number of classes.
    Counts {
        trials: f32,
        invalid: f32,
    },
}

impl RowOutput {
    pub fn has_log_probs(self) -> bool {
        matches!(self, Self::WithLogProbs { .. })
    }
}

/// Each row is `draws` classes. `P` is the precision that entries are read in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Categorical<P> {
    pub entries: Entries,
    /// Without replacement, at most the number of classes.
    pub draws: usize,
    pub replace: bool,
    /// Only with replacement, and only for classes.
    pub strata: Option<Strata>,
    pub output: RowOutput,
    pub precision: PhantomData<P>,
}

impl<P: Real> Categorical<P> {
    /// A tree is slow once repeats are likely, since one unit draws them again in turn. That is from about
    /// a quarter of the root of the number of classes on. The number of rows must not enter, or a shard's values would differ.
    fn races(&self) -> bool {
        let Entries { classes, logits, temperature, .. } = self.entries;
        // A race has no settings, and would compare large f64 logits as f32 values.
        let plain = temperature == Setting::Shared(1.0) && !self.entries.is_filtered();
        let suits = plain && !(logits && size_of::<P>() == 8) && classes <= race::MAX_CLASSES;
        let classes_a_draw =
            if self.draws < MANY_DRAWS { CLASSES_A_WALK } else { self.draws.saturating_mul(16) };
        suits && !self.replace && classes <= self.draws.saturating_mul(classes_a_draw)
    }

    fn picks_many(&self) -> bool {
        self.replace
            && self.output == RowOutput::Classes
            && (self.strata.is_some() || host_picks::suits(self.entries.classes, self.draws))
    }

    fn needs_tree(&self) -> bool {
        !self.races() || self.output.has_log_probs()
    }

    fn tree_floats(&self) -> usize {
        tree_floats(self.entries.classes, !self.replace)
    }

    fn tree_bytes(&self, trees: usize) -> u64 {
        let bytes = self.tree_floats() as u64 * size_of::<P>() as u64;
        if self.needs_tree() { bytes.saturating_mul(trees as u64) } else { 0 }
    }

    /// A row's runners, at the size of `T` each.
    fn race_bytes<T>(&self) -> u64 {
        if self.races() { self.entries.classes as u64 * size_of::<T>() as u64 } else { 0 }
    }

    /// The rows after which the trees repeat, since the entries are broadcast and no row has its own setting.
    fn period(&self, inputs: &[HostInput<'_>]) -> usize {
        match inputs[0].broadcast.last() {
            Some(outer) if outer.stride == 0 && inputs.len() == 1 => {
                self.entries.rows.div_ceil(outer.len)
            }
            _ => self.entries.rows,
        }
    }

    fn row_len(&self) -> usize {
        match self.output {
            RowOutput::WithLogProbs { floor } => 2 * self.draws + usize::from(floor),
            _ => self.draws,
        }
    }

    fn write(
        &self,
        drawn: impl Iterator<Item = (i32, f32)>,
        storage: Storage,
        output: &mut [MaybeUninit<u8>],
    ) {
        let (classes, log_probs) = output.split_at_mut(self.draws * storage.size());
        let mut log_probs = log_probs.chunks_mut(storage.size());
        for (slot, (class, log_prob)) in classes.chunks_mut(storage.size()).zip(drawn) {
            store(&[class], storage, slot);
            log_probs.next().into_iter().for_each(|slot| store(&[log_prob], storage, slot));
        }
    }

    fn trees<I: Numeric, N: Size>(&self, buffers: &Buffers, size: usize) -> TreesLaunch<I, N> {
        let entries = &self.entries;
        TreesLaunch::new(
            entries.arg(buffers),
            entries.temperature.arg(buffers),
            size,
            entries.is_filtered(),
            !self.replace,
            widths(entries.classes).len(),
        )
    }
}

// SAFETY: every row is written whole, and the launches state why they stay inside their buffers.
unsafe impl<P: Real> Routine for Categorical<P> {
    fn words(&self, rows: u64) -> u128 {
        key_words(rows)
    }

    fn scratch_bytes(&self, rows: u64) -> u64 {
        self.tree_bytes(self.entries.rows).max(self.race_bytes::<u64>()).max(key_bytes(rows))
    }

    fn host_scratch_bytes(&self) -> u64 {
        let starts =
            if self.picks_many() { host_picks::scratch_bytes(self.entries.classes) } else { 0 };
        self.tree_bytes(1) + self.race_bytes::<race::Runner>() + starts
    }

    fn run(&self, layout: &Layout, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        let (storage, period, races) = (layout.storage, self.period(inputs), self.races());
        let tree_of =
            |row| HostTree::<P>::new(&self.entries, inputs, row, self.output.has_log_probs());
        let shared = if self.needs_tree() && period < layout.part.events() { period } else { 0 };
        let shared: Vec<_> = (0..shared).into_par_iter().map(tree_of).collect();
        // Each thread keeps the copy of a shared tree that it last removed classes from.
        let buffers = || (None, Vec::new(), Vec::new());
        for_each_row(layout, output, self.row_len(), buffers, |buffers, row, key, output| {
            let (copy, drawn, runners) = buffers;
            drawn.clear();
            if races {
                race::run::<P>(&self.entries, &inputs[0], row, key, runners);
                drawn.extend(race::first(runners, self.draws).map(|class| (class, 0.0)));
            }
            if !self.needs_tree() {
                return self.write(drawn.iter().copied(), storage, output);
            }
            let number = row % period;
            let tree = shared.get(number).map_or_else(|| Cow::Owned(tree_of(row)), Cow::Borrowed);
            match self.output {
                RowOutput::Counts { trials, invalid } => {
                    let counts =
                        tree.count(key, trials).unwrap_or_else(|| vec![invalid; self.draws]);
                    return store(&counts, storage, output);
                }
                RowOutput::WithLogProbs { floor: true } => {
                    let last = 2 * self.draws * storage.size();
                    store(&[tree.least_entry()], storage, &mut output[last..]);
                }
                _ => {}
            }
            if self.picks_many() {
                return host_picks::pick(&tree, key, self.strata, storage, output);
            }
            if self.replace {
                return self.write(tree.pick(key, self.draws), storage, output);
            }
            if !races {
                drawn.extend(tree.pick(key, self.draws));
            }
            match tree {
                Cow::Owned(mut tree) => tree.redraw_repeats(key, drawn),
                Cow::Borrowed(whole) => {
                    copy.take_if(|(copied, _)| *copied != number);
                    let (_, tree) = copy.get_or_insert_with(|| (number, whole.clone()));
                    tree.redraw_repeats(key, drawn);
                    tree.restore(whole, drawn);
                }
            }
            self.write(drawn.iter().copied(), storage, output);
        });
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        let (rows, draws, row_len) = (layout.part.events(), self.draws, self.row_len());
        let Entries { classes, rows: trees, .. } = self.entries;
        if rows * draws == 0 {
            return;
        }
        if self.races() {
            // SAFETY: the buffers are those that the routine was planned for.
            unsafe { race::launch::<P>(client, layout, &buffers, &self.entries, draws, row_len) };
        }
        if !self.needs_tree() {
            return;
        }
        let output = || whole_buffer(&buffers.output, layout.storage.size());
        let addresses = buffers
            .address_type((trees * classes.max(self.tree_floats())).max(rows * row_len.max(4)));
        let types = [buffers.input_storage(0).elem(), layout.storage.elem()];
        let (vector, keys) =
            (self.entries.width(client, &buffers), Keys::args(client, layout, &buffers));
        let nan = self.output.has_log_probs().then_some(f32::NAN);
        let drawn_rows = || DrawnRowsLaunch::new(keys(), draws, row_len, nan.into(), self.strata);
        let picked = self.entries.is_filtered()
            && rows == trees
            && draws <= CUBE_DRAWS
            && self.strata.is_none()
            && client.properties().hardware.max_bindings >= MOST_BINDINGS;
        let own_nodes = |classes| (picked && self.replace).then(|| tree_floats(classes, false));
        let search = self
            .entries
            .is_filtered()
            .then(|| Search::new(client, &buffers, &self.entries, own_nodes));
        let is_shared = search.is_some_and(|search| search.shared_nodes.is_some());
        let size = if is_shared { 0 } else { self.tree_floats() };
        let nodes = client.empty((trees * size).max(1) * size_of::<P>());
        let nodes = || whole_buffer(&nodes, size_of::<P>());
        // SAFETY: each level is whole blocks of nodes, there are nodes for each row of entries, and
        // the output has `row_len` values for each row. The classes that are read back from it were drawn here.
        unsafe {
            if let Some(search) = search {
                let (cubes, dim) = search.grid(client, trees);
                filter_and_pick::launch_unchecked(
                    client,
                    cubes,
                    dim,
                    addresses,
                    vector,
                    self.trees(&buffers, size),
                    Filters::arg(&buffers, &self.entries),
                    nodes(),
                    picked.then(drawn_rows).into(),
                    output(),
                    search,
                    types,
                );
            }
            let levels = widths(classes).into_iter().enumerate().skip(1);
            for (level, width) in levels.filter(|_| search.is_none()) {
                if trees.max(width) <= SMALL && cpu_cores(client).is_none() {
                    build_top::launch_unchecked::<P>(
                        client,
                        CubeCount::Static(trees as u32, 1, 1),
                        CubeDim::new_1d(CUBE_UNITS as u32),
                        addresses,
                        vector,
                        self.trees(&buffers, size),
                        nodes(),
                        level,
                        types[0],
                    );
                    break;
                }
                let (cubes, dim, share) = Share::launch(client, trees * width);
                build::launch_unchecked::<P>(
                    client,
                    cubes,
                    dim,
                    addresses,
                    vector,
                    self.trees(&buffers, size),
                    share,
                    nodes(),
                    level,
                    types[0],
                );
            }
            if let RowOutput::Counts { trials, invalid } = self.output {
                let (cubes, dim, share) = Share::launch(client, rows * classes.div_ceil(FAN));
                return count::launch_unchecked::<P>(
                    client,
                    cubes,
                    dim,
                    addresses,
                    vector,
                    self.trees(&buffers, size),
                    keys(),
                    share,
                    trials,
                    invalid,
                    nodes(),
                    output(),
                    types,
                );
            }
            if !self.races() && !picked {
                let (cubes, dim, share) = Share::launch(client, rows * draws);
                pick::launch_unchecked::<P>(
                    client,
                    cubes,
                    dim,
                    addresses,
                    vector,
                    self.trees(&buffers, size),
                    drawn_rows(),
                    share,
                    nodes(),
                    output(),
                    types,
                );
            }
            for first in (0..if self.replace { 0 } else { draws }).step_by(TURN_DRAWS) {
                let (cubes, dim, share) = Share::launch(client, rows);
                redraw_repeats::launch_unchecked::<P>(
                    client,
                    cubes,
                    dim,
                    addresses,
                    vector,
                    self.trees(&buffers, size),
                    drawn_rows(),
                    share,
                    first,
                    nodes(),
                    output(),
                    types,
                );
            }
        }
    }
}
