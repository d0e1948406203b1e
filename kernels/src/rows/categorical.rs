//! Classes from logits or weights, through a [tree](super::class_tree) built in one pass over them.

use super::{
    class_tree::{FAN, Heat},
    device_tree::{ForestLaunch, NODE_SLOTS, build, build_top, pick},
    host_tree::HostTree,
    keys::{Keys, for_each_row, host_keys, key_bytes, key_words},
};
use crate::{
    layout::{
        CUBE_UNITS, HostInput, Layout, Part, Share, Storage, address_type, cpu_cores, load, store,
        whole_buffer,
    },
    math::Real,
    routine::{Buffers, Routine},
    samplers::derived,
};
use cubecl::{
    prelude::*,
    std::tensor::layout::linear::{LinearViewLaunch, linear_view},
};
use rayon::prelude::*;
use std::{marker::PhantomData, mem::MaybeUninit};

/// The widest level, and the most trees, for which a GPU's launches cost more than their work.
const SMALL: usize = 1024;
/// A row's draws without replacement in one launch. Mesa's software Vulkan silently ends a unit's loops
/// after 65,535 turns in all, and a draw takes up to about 100.
const TURN_DRAWS: usize = 256;

/// Each row is `draws` classes. The inputs are the rows' entries, then a temperature and an id for
/// each row, as far as `heated` and `identified` say. `P` is the precision that entries are read in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Categorical<P> {
    /// From 1 to 2^31.
    pub classes: usize,
    /// Rows of entries. The draw's rows cycle through them, and must be as many if `heated` or
    /// without replacement.
    pub trees: usize,
    pub draws: usize,
    /// Whether the entries are logits, or weights.
    pub logits: bool,
    pub replace: bool,
    /// For rows without one of their own.
    pub temperature: f32,
    pub heated: bool,
    pub identified: bool,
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
        (self.nodes() * NODE_SLOTS * size_of::<P>()) as u64
    }

    fn forest_bytes(&self) -> u64 {
        (self.trees as u64).saturating_mul(self.tree_bytes())
    }

    /// The rows after which the trees repeat, since the entries are broadcast.
    fn period(&self, entries: &HostInput<'_>) -> usize {
        match entries.broadcast.last() {
            Some(outer) if outer.stride == 0 && !self.heated => self.trees.div_ceil(outer.len),
            _ => self.trees,
        }
    }

    /// Rows with ids all start from the first event's key.
    fn key_layout(&self, layout: &Layout) -> Layout {
        Layout {
            part: if self.identified { Part::whole(1) } else { layout.part.clone() },
            ..layout.clone()
        }
    }

    fn forest<I: Numeric>(&self, buffers: &Buffers, nodes: usize) -> ForestLaunch<I> {
        let (entries, temperatures) =
            (linear_view(buffers.inputs[0].clone()), view(buffers, 1, self.heated));
        ForestLaunch::new(
            entries,
            temperatures.into(),
            self.temperature,
            self.classes,
            self.trees,
            nodes,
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
        let common = self.identified.then(|| host_keys(&self.key_layout(layout), 0..1)[0]);
        let grow = |row, temperature| HostTree::new(self, &inputs[0], row, Heat::new(temperature));
        let period = self.period(&inputs[0]);
        let shared_trees = if period < layout.part.events() { period } else { 0 };
        let shared: Vec<_> =
            (0..shared_trees).into_par_iter().map(|row| grow(row, self.temperature)).collect();
        // Each thread keeps the copy of a shared tree that it last removed classes from.
        let buffers = || (None, Vec::new());
        for_each_row(layout, output, self.draws, buffers, |(copy, classes), row, own, output| {
            let (mut temperature, mut id) = ([self.temperature], [0u64]);
            if self.heated {
                load(&inputs[1], row, &mut temperature);
            }
            let key = common.map_or(own, |common| {
                load(&inputs[self.id_input()], row, &mut id);
                derived(common, id[0] as u32, (id[0] >> 32) as u32)
            });
            let number = row % period;
            match shared.get(number) {
                Some(tree) if self.replace => tree.pick(key, layout.storage, output),
                None if self.replace => grow(row, temperature[0]).pick(key, layout.storage, output),
                Some(whole) => {
                    copy.take_if(|(copied, _)| *copied != number);
                    let (_, tree) = copy.get_or_insert_with(|| (number, whole.clone()));
                    tree.take(key, self.draws, classes);
                    store(classes, layout.storage, output);
                    tree.restore(whole, classes);
                }
                None => {
                    grow(row, temperature[0]).take(key, self.draws, classes);
                    store(classes, layout.storage, output);
                }
            }
        });
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        let rows = layout.part.events();
        if rows * self.draws == 0 {
            return;
        }
        let widths = self.widths();
        let nodes = self.nodes();
        let tree = client.empty(self.forest_bytes() as usize);
        let addresses = address_type((self.trees * self.classes).max(rows * self.draws.max(4)));
        let entry_type = buffers.input_storage(0).elem();
        let id_type =
            if self.identified { buffers.input_storage(self.id_input()) } else { Storage::I32 };
        let slots = |handle| whole_buffer(handle, size_of::<P>());
        // SAFETY: children past a level's width are never read, the tree holds `nodes` nodes for each
        // row of entries, and the output `draws` classes for each row.
        unsafe {
            for (level, width) in widths.iter().enumerate().skip(1) {
                if self.trees.max(*width) <= SMALL && cpu_cores(client).is_none() {
                    build_top::launch_unchecked::<P>(
                        client,
                        CubeCount::Static(self.trees as u32, 1, 1),
                        CubeDim::new_1d(CUBE_UNITS as u32),
                        addresses,
                        self.forest(&buffers, nodes),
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
                    self.forest(&buffers, nodes),
                    share,
                    slots(&tree),
                    level,
                    entry_type,
                );
            }
            let key_layout = self.key_layout(layout);
            let keys = Keys::args(client, &key_layout, &buffers);
            let turn = if self.replace { self.draws } else { TURN_DRAWS };
            for first in (0..self.draws).step_by(turn) {
                let (cubes, dim, share) =
                    Share::launch(client, if self.replace { rows * self.draws } else { rows });
                pick::launch_unchecked::<P>(
                    client,
                    cubes,
                    dim,
                    addresses,
                    self.forest(&buffers, nodes),
                    keys(),
                    view(&buffers, self.id_input(), self.identified).into(),
                    share,
                    self.draws,
                    first,
                    turn.min(self.draws - first),
                    slots(&tree),
                    whole_buffer(&buffers.output, layout.storage.size()),
                    self.replace,
                    [entry_type, id_type.elem(), layout.storage.elem()],
                );
            }
        }
    }
}
