//! Classes from logits or weights, through a [tree](super::class_tree) built in one pass over them.

use super::{
    class_tree::{FAN, Heat},
    device_tree::{ForestLaunch, NODE_SLOTS, build, build_top, count, pick},
    filter::{Filter, Setting},
    host_tree::HostTree,
    keys::{Keys, for_each_row, host_keys, key_bytes, key_words},
};
use crate::{
    launch::{
        Axis, Buffers, CUBE_UNITS, HostInput, Keyed, Layout, Part, Routine, Share, Storage,
        address_type, cpu_cores, load, store, whole_buffer,
    },
    math::Real,
    samplers::derived,
};
use cubecl::{
    prelude::*,
    server::Handle,
    std::tensor::layout::linear::{LinearViewLaunch, linear_view},
};
use rayon::prelude::*;
use std::{borrow::Cow, marker::PhantomData, mem::MaybeUninit};

/// The widest level, and the most trees, for which a GPU's launches cost more than their work.
const SMALL: usize = 1024;
/// A row's draws without replacement in one launch. Mesa's software Vulkan silently ends a unit's loops
/// after 65,535 turns in all, and a draw takes up to about 100.
const TURN_DRAWS: usize = 256;

/// What a row of the output holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Report {
    Classes,
    /// The classes as floats, the logarithms of their chances, and with `floor` the least entry on which those depend.
    Scored {
        floor: bool,
    },
    /// How many of the trials each class gets, or `invalid`. `draws` is the number of classes.
    Counts {
        trials: f32,
        invalid: f32,
    },
}

impl Report {
    pub fn is_scored(self) -> bool {
        matches!(self, Self::Scored { .. })
    }
}

/// Each row is `draws` classes. The inputs are the rows' entries, then for each row a temperature, an id and
/// the filter's settings, as far as there are any. `P` is the precision that entries are read in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Categorical<P> {
    /// From 1 to 2^31.
    pub classes: usize,
    /// Rows of entries. The draw's rows cycle through them, and must be as many with a temperature
    /// or a setting for each, or without replacement.
    pub trees: usize,
    pub draws: usize,
    /// Whether the entries are logits, or weights.
    pub logits: bool,
    pub replace: bool,
    /// For rows without one of their own.
    pub temperature: f32,
    pub heated: bool,
    pub identified: bool,
    /// Only for `f32`.
    pub filter: Filter,
    pub report: Report,
    pub precision: PhantomData<P>,
}

impl<P: Real> Categorical<P> {
    /// Entries in a row at each level, from the classes up to the root's children.
    pub(super) fn widths(&self) -> Vec<usize> {
        std::iter::successors(Some(self.classes), |&width| {
            (width > FAN).then(|| width.div_ceil(FAN))
        })
        .collect()
    }

    /// In one tree on a device. Level 1 is always there, for the marks of classes that are taken.
    fn nodes(&self) -> usize {
        self.widths()[1..].iter().sum::<usize>().max(1)
    }

    fn tree_bytes(&self) -> u64 {
        self.nodes() as u64 * (NODE_SLOTS * size_of::<P>()) as u64
    }

    fn forest_bytes(&self) -> u64 {
        (self.trees as u64).saturating_mul(self.tree_bytes())
    }

    /// The rows after which the trees repeat, since the entries are broadcast.
    fn period(&self, entries: &HostInput<'_>) -> usize {
        match entries.broadcast.last() {
            Some(outer) if outer.stride == 0 && !self.heated && self.filter.inputs() == 0 => {
                self.trees.div_ceil(outer.len)
            }
            _ => self.trees,
        }
    }

    /// Rows with ids all start from the first event of their stream. Without row keys, that is one event.
    fn key_layout(&self, layout: &Layout) -> Layout {
        let (run_len, rows) = (layout.part.run_len, layout.part.events());
        match layout.keyed.clone() {
            _ if !self.identified => layout.clone(),
            None => Layout { part: Part::whole(1), ..layout.clone() },
            Some(keyed) => Layout {
                part: Part { axes: vec![Axis { len: rows, stride: 0 }], ..Part::whole(1) },
                keyed: Some(Keyed {
                    first_run: keyed.first_run * run_len,
                    runs_a_key: keyed.runs_a_key * run_len,
                    ..keyed
                }),
                ..layout.clone()
            },
        }
    }

    fn row_len(&self) -> usize {
        match self.report {
            Report::Scored { floor } => 2 * self.draws + usize::from(floor),
            _ => self.draws,
        }
    }

    fn host_tree<'a>(&'a self, inputs: &'a [HostInput<'a>], row: usize) -> HostTree<'a, P> {
        let mut temperature = [self.temperature];
        if self.heated {
            load(&inputs[1], row, &mut temperature);
        }
        let (entries, settings) = (
            (&inputs[0], row * self.classes, self.classes),
            &inputs[inputs.len() - self.filter.inputs()..],
        );
        let (floor, greedy) = match self.filter.is_on() {
            true => self.filter.floor(entries, self.logits, temperature[0], (settings, row)),
            false => (0, false),
        };
        HostTree::new(self, &inputs[0], row, Heat::new(temperature[0]).or_greedy(greedy), floor)
    }

    fn write(
        &self,
        drawn: impl Iterator<Item = (i32, f32)>,
        storage: Storage,
        output: &mut [MaybeUninit<u8>],
    ) {
        let (classes, scores) = output.split_at_mut(self.draws * storage.size());
        let mut scores = scores.chunks_mut(storage.size());
        for (slot, (class, score)) in classes.chunks_mut(storage.size()).zip(drawn) {
            store(&[class], storage, slot);
            scores.next().into_iter().for_each(|slot| store(&[score], storage, slot));
        }
    }

    fn forest<I: Numeric>(&self, buffers: &Buffers, floors: Option<&Handle>) -> ForestLaunch<I> {
        let (entries, temperatures) =
            (linear_view(buffers.inputs[0].clone()), view(buffers, 1, self.heated));
        ForestLaunch::new(
            entries,
            temperatures.into(),
            self.temperature,
            floors.map(|floors| whole_buffer(floors, size_of::<u32>())).into(),
            self.classes,
            self.trees,
            self.nodes(),
            self.logits,
            self.widths().len(),
        )
    }

    fn id_input(&self) -> usize {
        1 + usize::from(self.heated)
    }
}

fn view(buffers: &Buffers, number: usize, given: bool) -> Option<LinearViewLaunch> {
    given.then(|| linear_view(buffers.inputs[number].clone()))
}

// SAFETY: every row is written whole, and the launches state why they stay inside their buffers.
unsafe impl<P: Real> Routine for Categorical<P> {
    fn words(&self, rows: u64) -> u128 {
        key_words(if self.identified { 1 } else { rows })
    }

    fn scratch_bytes(&self, rows: u64) -> u64 {
        self.forest_bytes().max(key_bytes(rows))
    }

    fn host_scratch_bytes(&self) -> u64 {
        self.tree_bytes()
    }

    fn run(&self, layout: &Layout, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        let key_layout = self.key_layout(layout);
        let common =
            (self.identified && layout.keyed.is_none()).then(|| host_keys(&key_layout, 0..1)[0]);
        let period = self.period(&inputs[0]);
        let shared_trees = if period < layout.part.events() { period } else { 0 };
        let shared: Vec<_> =
            (0..shared_trees).into_par_iter().map(|row| self.host_tree(inputs, row)).collect();
        // Each thread keeps the copy of a shared tree that it last removed classes from.
        let buffers = || (None, Vec::new());
        let (storage, layout) =
            (layout.storage, if common.is_some() { layout } else { &key_layout });
        for_each_row(
            layout,
            output,
            self.row_len(),
            buffers,
            |(copy, drawn), row, mut key, output| {
                if self.identified {
                    let mut id = [0u64];
                    load(&inputs[self.id_input()], row, &mut id);
                    key = derived(common.unwrap_or(key), id[0] as u32, (id[0] >> 32) as u32);
                }
                let number = row % period;
                let mut tree = shared
                    .get(number)
                    .map_or_else(|| Cow::Owned(self.host_tree(inputs, row)), Cow::Borrowed);
                if self.report == (Report::Scored { floor: true }) {
                    let last = 2 * self.draws * storage.size();
                    store(&[tree.least_entry()], storage, &mut output[last..]);
                }
                match (self.report, &mut tree) {
                    (Report::Counts { trials, invalid }, tree) => {
                        let counts =
                            tree.count(key, trials).unwrap_or_else(|| vec![invalid; self.classes]);
                        store(&counts, storage, output);
                    }
                    (_, tree) if self.replace => self.write(tree.pick(key), storage, output),
                    (_, Cow::Borrowed(whole)) => {
                        copy.take_if(|(copied, _)| *copied != number);
                        let (_, tree) = copy.get_or_insert_with(|| (number, whole.clone()));
                        tree.take(key, drawn);
                        self.write(drawn.iter().copied(), storage, output);
                        tree.restore(whole, drawn);
                    }
                    (_, Cow::Owned(tree)) => {
                        tree.take(key, drawn);
                        self.write(drawn.iter().copied(), storage, output);
                    }
                }
            },
        );
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        let rows = layout.part.events();
        if rows * self.draws == 0 {
            return;
        }
        let widths = self.widths();
        let temperature =
            if self.heated { Setting::EachRow } else { Setting::Shared(self.temperature) };
        // SAFETY: the inputs are those that the routine was planned for.
        let floors = self.filter.is_on().then(|| unsafe {
            self.filter.launch(
                client,
                &buffers,
                [self.trees, self.classes],
                self.logits,
                temperature,
            )
        });
        let tree = client.empty(self.forest_bytes() as usize);
        let addresses = address_type((self.trees * self.classes).max(rows * self.row_len().max(4)));
        let entry_type = buffers.input_storage(0).elem();
        let id_type =
            if self.identified { buffers.input_storage(self.id_input()) } else { Storage::I32 };
        let slots = |handle| whole_buffer(handle, size_of::<P>());
        // SAFETY: children past a level's width are never read, the tree holds its nodes for each
        // row of entries, and the output `row_len` values for each row.
        unsafe {
            for (level, width) in widths.iter().enumerate().skip(1) {
                if self.trees.max(*width) <= SMALL && cpu_cores(client).is_none() {
                    build_top::launch_unchecked::<P>(
                        client,
                        CubeCount::Static(self.trees as u32, 1, 1),
                        CubeDim::new_1d(CUBE_UNITS as u32),
                        addresses,
                        self.forest(&buffers, floors.as_ref()),
                        slots(&tree),
                        level,
                        entry_type,
                    );
                    break;
                }
                let (cubes, dim, share) = Share::launch(client, self.trees * width);
                build::launch_unchecked::<P>(
                    client,
                    cubes,
                    dim,
                    addresses,
                    self.forest(&buffers, floors.as_ref()),
                    share,
                    slots(&tree),
                    level,
                    entry_type,
                );
            }
            let key_layout = self.key_layout(layout);
            let keys = Keys::args(client, &key_layout, &buffers);
            if let Report::Counts { trials, invalid } = self.report {
                let (cubes, dim, share) = Share::launch(client, rows * self.classes.div_ceil(FAN));
                return count::launch_unchecked::<P>(
                    client,
                    cubes,
                    dim,
                    addresses,
                    self.forest(&buffers, None),
                    keys(),
                    share,
                    trials,
                    invalid,
                    slots(&tree),
                    whole_buffer(&buffers.output, layout.storage.size()),
                    [entry_type, layout.storage.elem()],
                );
            }
            let turn = if self.replace { self.draws } else { TURN_DRAWS };
            for first in (0..self.draws).step_by(turn) {
                let (cubes, dim, share) =
                    Share::launch(client, if self.replace { rows * self.draws } else { rows });
                pick::launch_unchecked::<P>(
                    client,
                    cubes,
                    dim,
                    addresses,
                    self.forest(&buffers, floors.as_ref()),
                    keys(),
                    view(&buffers, self.id_input(), self.identified).into(),
                    share,
                    self.draws,
                    self.row_len(),
                    first,
                    turn.min(self.draws - first),
                    slots(&tree),
                    whole_buffer(&buffers.output, layout.storage.size()),
                    self.report.is_scored().then_some(f32::NAN).into(),
                    layout.keyed.is_some(),
                    self.replace,
                    [entry_type, id_type.elem(), layout.storage.elem()],
                );
            }
        }
    }
}
