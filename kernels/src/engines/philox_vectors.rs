//! Philox in the vectors of CubeCL's CPU runtime, a block in each lane.
//!
//! It spells out the shuffles of `philox_x86`, which explains them: words `c` and `d` are kept with
//! the middle two of every four lanes swapped.

use super::{
    BLOCK_WORDS, Philox, TILE_BLOCKS,
    philox::{MULTIPLIER_A, MULTIPLIER_C, ROUNDS, chain_count, round_key},
};
use cubecl::prelude::*;

#[derive(CubeType)]
struct Blocks<N: Size> {
    a: Vector<u32, N>,
    b: Vector<u32, N>,
    c: Vector<u32, N>,
    d: Vector<u32, N>,
}

const fn swapped(lane: usize) -> usize {
    lane / 4 * 4 + [0, 2, 1, 3][lane % 4]
}

/// Needs `engine.tile_has_no_carry()`.
#[cube]
pub(super) fn fill_tile<N: Size>(engine: &mut Philox, tile: &mut [Vector<u32, N>]) {
    let lanes = N::value().comptime();
    let count = comptime!(chain_count(lanes));
    let mut numbers = Vector::<u32, N>::empty();
    #[unroll]
    for lane in 0..lanes {
        numbers.insert(lane, comptime!((lane % 4 * (lanes / 4) + lane / 4) as u32));
    }

    for batch in 0..TILE_BLOCKS / (count * lanes) {
        let mut chains = Sequence::<Blocks<N>>::new();
        #[unroll]
        for chain in 0..count {
            let first = engine.block.low + ((batch * count + chain) * lanes) as u32;
            chains.push(Blocks::<N> {
                a: numbers + Vector::new(first),
                b: Vector::new(engine.block.high),
                c: Vector::new(engine.stream.low),
                d: Vector::new(engine.stream.high),
            });
        }
        let chains = rounds::<N>(chains, &*engine, 0u32);
        #[unroll]
        for chain in 0..count {
            #[unroll]
            for row in 0..BLOCK_WORDS {
                tile[(batch * count + chain) * BLOCK_WORDS + row] =
                    transposed::<N>(chains.index(chain), row);
            }
        }
    }
    engine.advance(TILE_BLOCKS as u32);
}

#[cube]
fn rounds<N: Size>(
    chains: Sequence<Blocks<N>>,
    engine: &Philox,
    #[comptime] round: u32,
) -> Sequence<Blocks<N>> {
    if comptime!(round == ROUNDS) {
        chains
    } else {
        let key = round_key(engine.seed, round);
        let mut next = Sequence::<Blocks<N>>::new();
        #[unroll]
        for chain in 0..chains.len() {
            let x = chains.index(chain);
            next.push(Blocks::<N> {
                a: product::<N>(x.c, MULTIPLIER_C, 1usize) ^ (x.b ^ Vector::new(key.low)),
                b: product::<N>(x.c, MULTIPLIER_C, 0usize),
                c: product::<N>(x.a, MULTIPLIER_A, 1usize) ^ (x.d ^ Vector::new(key.high)),
                d: product::<N>(x.a, MULTIPLIER_A, 0usize),
            });
        }
        rounds::<N>(next, engine, round + 1)
    }
}

/// The low (0) or high (1) half of each lane's product, in swapped order.
#[cube]
fn product<N: Size>(
    x: Vector<u32, N>,
    #[comptime] by: u32,
    #[comptime] half: usize,
) -> Vector<u32, N> {
    let lanes = N::value().comptime();
    let size!(Pairs) = lanes / 2;
    let pairs = Vector::<u64, Pairs>::reinterpret(x);
    let even = Vector::<u32, N>::reinterpret(
        (pairs & Vector::new(0xffff_ffffu64)) * Vector::new(by as u64),
    );
    let odd = Vector::<u32, N>::reinterpret((pairs >> Vector::new(32u64)) * Vector::new(by as u64));
    let mut halves = Vector::<u32, N>::empty();
    #[unroll]
    for lane in 0..lanes {
        let source = comptime!(swapped(lane));
        let products = if comptime!(source % 2 == 0) { even } else { odd };
        halves.insert(lane, products.extract(source / 2 * 2 + half));
    }
    halves
}

/// The blocks from lane `row` of every four, word after word.
#[cube]
fn transposed<N: Size>(blocks: &Blocks<N>, #[comptime] row: usize) -> Vector<u32, N> {
    let front = paired::<N>(blocks.a, blocks.b, row / 2);
    let back = paired::<N>(blocks.c, blocks.d, row % 2);
    let lanes = N::value().comptime();
    let mut words = Vector::<u32, N>::empty();
    #[unroll]
    for lane in 0..lanes {
        let source = if comptime!(lane % 4 < 2) { front } else { back };
        let pair = comptime!(if lane % 4 < 2 { row % 2 } else { row / 2 });
        words.insert(lane, source.extract(lane / 4 * 4 + 2 * pair + lane % 2));
    }
    words
}

/// Interleaves the first (0) or last (1) two of every four lanes. LLVM finds one instruction for a
/// shuffle of two vectors, and many for a shuffle of four.
#[cube]
fn paired<N: Size>(
    x: Vector<u32, N>,
    y: Vector<u32, N>,
    #[comptime] half: usize,
) -> Vector<u32, N> {
    let lanes = N::value().comptime();
    let mut pairs = Vector::<u32, N>::empty();
    #[unroll]
    for lane in 0..lanes {
        let source = if comptime!(lane % 2 == 0) { x } else { y };
        pairs.insert(lane, source.extract(lane / 4 * 4 + 2 * half + lane % 4 / 2));
    }
    pairs
}
