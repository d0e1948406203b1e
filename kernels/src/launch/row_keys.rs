//! Makes the states of row keys.

use super::{Buffers, HostInput, Layout, Routine, Share, address_type, load, store, whole_buffer};
use crate::{
    engines::{
        BLOCK_WORDS, Block, Position, Words,
        hash::{Domain, absorb},
        state::STATE_WORDS,
    },
    math::Wide,
};
use cubecl::{
    prelude::*,
    std::tensor::layout::linear::{LinearView, linear_view},
};
use std::mem::MaybeUninit;

/// The state of the reader at `position`, whose offset must start a block.
pub fn state_at(position: Position) -> [u32; STATE_WORDS] {
    Words::new(position).state()
}

/// Each row is the state of a Philox key with an id folded in. The first input holds the ids. The parent
/// is the layout's position, or else a row of the second input.
#[derive(Clone, Copy, Debug)]
pub struct FoldIds {
    /// Whether the ids are the bits of unsigned numbers.
    pub unsigned: bool,
}

/// What all of a key's children are made from: its seed and stream, with its offset hashed in.
#[cube]
#[inline(always)]
fn parent(seed_and_stream: Block, offset: Wide) -> Block {
    absorb(seed_and_stream, comptime!(Domain::Offset as u32).runtime(), offset)
}

#[cube]
#[inline(always)]
fn parent_of_state(state: &[u32]) -> Block {
    let offset = Wide::new(state[4], state[5]).shifted_left(comptime!(BLOCK_WORDS.ilog2()));
    parent(Block::load(state, 0usize, BLOCK_WORDS), offset)
}

/// The seed and stream of the child for `id`, which was widened with its sign.
#[cube]
#[inline(always)]
fn child(parent: Block, id: Wide, #[comptime] unsigned: bool, #[comptime] narrow: bool) -> Block {
    let high = if comptime!(unsigned && narrow) { 0u32.runtime() } else { id.high };
    let negative = comptime!(!unsigned).runtime() && high >> 31 == 1;
    let domain =
        select(negative, comptime!(Domain::Negative as u32), comptime!(Domain::Integer as u32));
    absorb(parent, domain, Wide::new(id.low, high))
}

fn parent_at(position: Position) -> Block {
    let [seed, stream] = [position.seed, position.stream].map(Wide::from);
    parent(Block::new(seed.low, seed.high, stream.low, stream.high), position.offset.into())
}

// SAFETY: each row's state is written whole, and the kernel has one item a row.
unsafe impl Routine for FoldIds {
    fn words(&self, _rows: u64) -> u128 {
        0
    }

    fn run(&self, layout: &Layout, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        assert_eq!(output.len(), layout.part.events() * size_of::<[u32; STATE_WORDS]>());
        let (mut parent, mut state) = (parent_at(layout.position), [0; STATE_WORDS]);
        for (row, output) in output.chunks_mut(size_of_val(&state)).enumerate() {
            let mut id = [0u64];
            load(&inputs[0], row, &mut id);
            if let Some(states) = inputs.get(1) {
                load(states, row * STATE_WORDS, &mut state);
                parent = parent_of_state(&state);
            }
            let child = child(parent, id[0].into(), self.unsigned, inputs[0].storage.size() == 4);
            store(&[child.a, child.b, child.c, child.d, 0, 0], layout.storage, output);
        }
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        let rows = layout.part.events();
        if rows == 0 {
            return;
        }
        let Block { a, b, c, d } = parent_at(layout.position);
        let states = buffers.inputs.get(1).cloned().map(linear_view);
        let (cubes, dim, share) = Share::launch(client, rows);
        // SAFETY: the ids, the parents and the output all have `rows` rows.
        unsafe {
            fold_ids::launch_unchecked(
                client,
                cubes,
                dim,
                address_type(rows * STATE_WORDS),
                ParentsLaunch::new(Wide::new(a, b).arg(), Wide::new(c, d).arg(), states.into()),
                linear_view(buffers.inputs[0].clone()),
                share,
                whole_buffer(&buffers.output, size_of::<u32>()),
                (self.unsigned, buffers.input_storage(0).size() == 4),
                buffers.input_storage(0).elem(),
            );
        }
    }
}

/// One key, unless each row has its own.
#[derive(CubeType, CubeLaunch)]
struct Parents {
    low: Wide,
    high: Wide,
    states: ComptimeOption<LinearView<'static, i32>>,
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn fold_ids<Id: Int>(
    parents: &Parents,
    ids: &LinearView<'static, Id>,
    share: &Share,
    output: &mut [u32],
    #[comptime] unsigned_and_narrow: (bool, bool),
    #[define(Id)] _id: ElemType,
) {
    let mut state = Array::<u32>::new(STATE_WORDS);
    for row in share.start()..share.end() {
        #[comptime]
        let parent = match &parents.states {
            ComptimeOption::Some(states) => {
                #[unroll]
                for word in 0..STATE_WORDS {
                    state[word] = states.read_unchecked(row * STATE_WORDS + word) as u32;
                }
                parent_of_state(state.as_slice())
            }
            ComptimeOption::None => {
                Block::new(parents.low.low, parents.low.high, parents.high.low, parents.high.high)
            }
        };
        let id = Wide::from_signed::<Id>(ids.read_unchecked(row));
        child(parent, id, unsigned_and_narrow.0, unsigned_and_narrow.1)
            .store(output, row * STATE_WORDS);
        output[row * STATE_WORDS + 4] = 0;
        output[row * STATE_WORDS + 5] = 0;
    }
}
