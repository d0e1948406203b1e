//! Classes from logits or weights, through a [tree](super::class_tree) built in one pass over them.

use super::{
    class_tree::{FAN, Heat, NO_CLASS, level_word},
    device_tree::{ForestLaunch, NODE_WORDS, build, build_top, pick},
    host_tree::HostTree,
    keys::{Keys, for_each_row, host_keys, key_bytes, key_words},
};
use crate::{
    draw::{Buffers, Draw, HostInput, Part, Routine, Storage},
    host::{load, store, vectorised},
    launch::{CUBE_UNITS, Share, address_type, cpu_cores, whole_buffer},
    samplers::derived,
};
use cubecl::{
    prelude::*,
    std::tensor::layout::linear::{LinearViewLaunch, linear_view},
};
use rayon::prelude::*;
use std::{borrow::Cow, mem::MaybeUninit};

/// The widest level, and the most trees, for which a GPU's launches cost more than their work.
const SMALL: usize = 1024;

/// Each row is `draws` classes. The inputs are the rows' entries, then a temperature and an id for
/// each row, as far as `heated` and `identified` say.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Categorical {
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
}

impl Categorical {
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

    fn forest_bytes(&self) -> u64 {
        (self.trees as u64).saturating_mul((self.nodes() * NODE_WORDS * size_of::<u32>()) as u64)
    }

    /// Rows with ids all start from the first event's key.
    fn key_draw(&self, draw: &Draw) -> Draw {
        Draw {
            part: if self.identified { Part::whole(1) } else { draw.part.clone() },
            ..draw.clone()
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

impl Routine for Categorical {
    fn words(&self, rows: u64) -> u128 {
        key_words(if self.identified { 1 } else { rows })
    }

    fn scratch_bytes(&self, rows: u64) -> u64 {
        self.forest_bytes().max(key_bytes(rows))
    }

    fn run(&self, draw: &Draw, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        let common = self.identified.then(|| host_keys(&self.key_draw(draw), 0..1)[0]);
        let grow = |row, temperature| HostTree::new(self, &inputs[0], row, Heat::new(temperature));
        let shared_trees = if self.trees < draw.part.events() { self.trees } else { 0 };
        let shared: Vec<_> =
            (0..shared_trees).into_par_iter().map(|row| grow(row, self.temperature)).collect();
        let fill = |(): &mut (), row: usize, own, output: &mut [MaybeUninit<u8>]| {
            let (mut temperature, mut id) = ([self.temperature], [0u64]);
            if self.heated {
                load(&inputs[1], row, &mut temperature);
            }
            let key = common.map_or(own, |common| {
                load(&inputs[self.id_input()], row, &mut id);
                derived(common, id[0] as u32, (id[0] >> 32) as u32)
            });
            let mut tree = shared
                .get(row % self.trees)
                .map_or_else(|| Cow::Owned(grow(row, temperature[0])), Cow::Borrowed);
            for (number, output) in output.chunks_mut(draw.storage.size()).enumerate() {
                let class = vectorised(
                    #[inline(always)]
                    || tree.descend(|level| level_word(key, number, level)),
                );
                store(&[class.map_or(NO_CLASS, |class| class as i32)], draw.storage, output);
                if let Some(class) = class.filter(|_| !self.replace) {
                    tree.to_mut().remove(class);
                }
            }
        };
        for_each_row(draw, output, self.draws, || (), fill);
    }

    fn launch(&self, client: &Client, draw: &Draw, buffers: Buffers) {
        let rows = draw.part.events();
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
        let words = |handle| whole_buffer(handle, size_of::<u32>());
        // SAFETY: children past a level's width are never read, the tree holds `nodes` nodes for each
        // row of entries, and the output `draws` classes for each row.
        unsafe {
            for (level, width) in widths.iter().enumerate().skip(1) {
                if self.trees.max(*width) <= SMALL && cpu_cores(client).is_none() {
                    build_top::launch_unchecked(
                        client,
                        CubeCount::Static(self.trees as u32, 1, 1),
                        CubeDim::new_1d(CUBE_UNITS as u32),
                        addresses,
                        self.forest(&buffers, nodes),
                        words(&tree),
                        level,
                        entry_type,
                    );
                    break;
                }
                let (cubes, dim, share) = Share::launch(client, self.trees * width);
                build::launch_unchecked(
                    client,
                    cubes,
                    dim,
                    addresses,
                    self.forest(&buffers, nodes),
                    share,
                    words(&tree),
                    level,
                    entry_type,
                );
            }
            let keys = Keys::arg(client, &self.key_draw(draw), &buffers);
            let (cubes, dim, share) =
                Share::launch(client, if self.replace { rows * self.draws } else { rows });
            pick::launch_unchecked(
                client,
                cubes,
                dim,
                addresses,
                self.forest(&buffers, nodes),
                keys,
                view(&buffers, self.id_input(), self.identified).into(),
                share,
                self.draws,
                words(&tree),
                whole_buffer(&buffers.output, draw.storage.size()),
                self.replace,
                [entry_type, id_type.elem(), draw.storage.elem()],
            );
        }
    }
}
