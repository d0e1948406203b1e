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

/// The seed and stream of a key's child.
#[cube]
#[inline(always)]
fn folded(parent: Block, offset: Wide, id: Wide, negative: bool) -> Block {
    let domain =
        select(negative, comptime!(Domain::Negative as u32), comptime!(Domain::Integer as u32));
    absorb(absorb(parent, comptime!(Domain::Offset as u32).runtime(), offset), domain, id)
}

#[cube]
#[inline(always)]
fn folded_state(states: &[u32], row: usize, id: Wide, negative: bool) -> Block {
    let at = row * STATE_WORDS;
    let offset =
        Wide::new(states[at + 4], states[at + 5]).shifted_left(comptime!(BLOCK_WORDS.ilog2()));
    folded(Block::load(states, at, BLOCK_WORDS), offset, id, negative)
}

/// An id that was widened with its sign, as its own 64 bits and whether it is negative.
#[cube]
#[inline(always)]
fn label(id: Wide, #[comptime] unsigned: bool, #[comptime] narrow: bool) -> (Wide, bool) {
    let high = if comptime!(unsigned && narrow) { 0u32.runtime() } else { id.high };
    (Wide::new(id.low, high), comptime!(!unsigned).runtime() && high >> 31 == 1)
}

// SAFETY: each row's state is written whole, and the kernel has one item a row.
unsafe impl Routine for FoldIds {
    fn words(&self, _rows: u64) -> u128 {
        0
    }

    fn run(&self, layout: &Layout, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        assert_eq!(output.len(), layout.part.events() * size_of::<[u32; STATE_WORDS]>());
        let common = state_at(layout.position);
        for (row, output) in output.chunks_mut(size_of_val(&common)).enumerate() {
            let (mut id, mut state) = ([0u64], common);
            load(&inputs[0], row, &mut id);
            let (id, negative) = label(id[0].into(), self.unsigned, inputs[0].storage.size() == 4);
            let child = match inputs.get(1) {
                Some(parents) => {
                    load(parents, row * STATE_WORDS, &mut state);
                    folded_state(&state, 0, id, negative)
                }
                None => folded(
                    Block::load(&state, 0, BLOCK_WORDS),
                    layout.position.offset.into(),
                    id,
                    negative,
                ),
            };
            store(&[child.a, child.b, child.c, child.d, 0, 0], layout.storage, output);
        }
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        let rows = layout.part.events();
        if rows == 0 {
            return;
        }
        let Position { seed, stream, offset, .. } = layout.position;
        let [seed, stream, offset] = [seed, stream, offset].map(|word| Wide::from(word).arg());
        let (cubes, dim, share) = Share::launch(client, rows);
        // SAFETY: the ids, the parents and the output all have `rows` rows.
        unsafe {
            fold_ids::launch_unchecked(
                client,
                cubes,
                dim,
                address_type(rows * STATE_WORDS),
                ParentsLaunch::new(
                    seed,
                    stream,
                    offset,
                    buffers.inputs.get(1).cloned().map(linear_view).into(),
                ),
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
    seed: Wide,
    stream: Wide,
    offset: Wide,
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
        let widened = Wide::from_signed::<Id>(ids.read_unchecked(row));
        let (id, negative) = label(widened, unsigned_and_narrow.0, unsigned_and_narrow.1);
        #[comptime]
        let child = match &parents.states {
            ComptimeOption::Some(states) => {
                #[unroll]
                for word in 0..STATE_WORDS {
                    state[word] = states.read_unchecked(row * STATE_WORDS + word) as u32;
                }
                folded_state(state.as_slice(), 0usize, id, negative)
            }
            ComptimeOption::None => {
                let (seed, stream) = (parents.seed, parents.stream);
                folded(
                    Block::new(seed.low, seed.high, stream.low, stream.high),
                    parents.offset,
                    id,
                    negative,
                )
            }
        };
        child.store(output, row * STATE_WORDS);
        output[row * STATE_WORDS + 4] = 0;
        output[row * STATE_WORDS + 5] = 0;
    }
}
