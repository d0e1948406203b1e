//! Philox in AVX2 and AVX-512 registers, a block in each 32-bit lane.
//!
//! Compilers find neither the interleaving nor the lane order by themselves, and run at half this
//! speed. x86 multiplies only even lanes into whole products. Gathering their halves with one
//! shuffle swaps the middle two of every four lanes, and two rounds undo the swap. So words `c` and
//! `d` simply stay in swapped order until they are stored.

use super::{
    BLOCK_WORDS, Philox, TILE_BLOCKS, TILE_WORDS,
    philox::{MULTIPLIER_A, MULTIPLIER_C, ROUNDS, chain_count, round_key},
};
use crate::math::may_use_avx512;
use std::{arch::x86_64::*, array::from_fn};

/// Writes the next tile, unless the processor or the position does not suit.
pub(super) fn fill_tile(engine: &mut Philox, tile: &mut [u32]) -> bool {
    if !engine.tile_has_no_carry() || !is_x86_feature_detected!("avx2") {
        return false;
    }
    // SAFETY: each function's instruction set has just been detected.
    unsafe {
        match is_x86_feature_detected!("avx512f") && may_use_avx512() {
            true => avx512(engine, tile),
            false => avx2(engine, tile),
        }
    }
    engine.advance(TILE_BLOCKS as u32);
    true
}

/// As a loop, the rounds would spill registers and repeat the work that every block shares.
macro_rules! unroll_rounds {
    ($round:ident => $body:expr) => {
        unroll_rounds!($round => $body, 0 1 2 3 4 5 6 7 8 9)
    };
    ($round:ident => $body:expr, $($number:literal)*) => {{$(
        let $round = $number;
        $body;
    )*}};
}

macro_rules! tile {
    ($name:ident, $feature:literal, $lanes:literal, $register:ty, $splat:ident, $add:ident, $xor:ident,
     $multiply:ident, $shift:ident, $shuffle_two:ident, $unpack_low:ident, $unpack_high:ident) => {
        #[target_feature(enable = $feature)]
        fn $name(engine: &Philox, tile: &mut [u32]) {
            use pulp::cast;
            const CHAINS: usize = chain_count($lanes);
            let engine = *engine;
            let splat = |word: u32| $splat(word as i32);
            // The high and the low halves of each lane's product, in swapped order.
            let product = |x: $register, by: u32| -> [$register; 2] {
                let even = cast($multiply(x, splat(by)));
                let odd = cast($multiply($shift::<32>(x), splat(by)));
                [cast($shuffle_two::<0xdd>(even, odd)), cast($shuffle_two::<0x88>(even, odd))]
            };
            // Dealt so that transposing within fours leaves the blocks in order.
            let numbers: $register = cast::<[u32; $lanes], _>(from_fn(|lane| (lane % 4 * ($lanes / 4) + lane / 4) as u32));

            let mut keys = [[splat(0); 2]; ROUNDS as usize];
            for round in 0..ROUNDS {
                let key = round_key(engine.seed, round);
                keys[round as usize] = [splat(key.low), splat(key.high)];
            }

            let batches = tile[..TILE_WORDS].chunks_exact_mut(CHAINS * $lanes * BLOCK_WORDS);
            for (batch, words) in batches.enumerate() {
                let mut chains: [_; CHAINS] = from_fn(|chain| {
                    let first = engine.block.low + ((batch * CHAINS + chain) * $lanes) as u32;
                    [$add(numbers, splat(first)), splat(engine.block.high), splat(engine.stream.low), splat(engine.stream.high)]
                });
                unroll_rounds!(round => for chain in &mut chains {
                    let ([a, b, c, d], [key_low, key_high]) = (*chain, keys[round]);
                    let [a_high, a_low] = product(a, MULTIPLIER_A);
                    let [c_high, c_low] = product(c, MULTIPLIER_C);
                    *chain = [
                        $xor(c_high, $xor(b, key_low)),
                        c_low,
                        $xor(a_high, $xor(d, key_high)),
                        a_low,
                    ];
                });
                for ([a, b, c, d], words) in chains.into_iter().zip(words.chunks_exact_mut($lanes * BLOCK_WORDS)) {
                    let [front, back] = [$unpack_low(a, b), $unpack_high(a, b)].map(cast);
                    let [even, odd] = [$unpack_low(c, d), $unpack_high(c, d)].map(cast);
                    let rows = [$shuffle_two::<0x44>(front, even), $shuffle_two::<0x4e>(front, odd), $shuffle_two::<0xe4>(back, even), $shuffle_two::<0xee>(back, odd)];
                    words.copy_from_slice(&cast::<_, [u32; $lanes * BLOCK_WORDS]>(rows));
                }
            }
        }
    };
}

tile!(
    avx2,
    "avx2",
    8,
    __m256i,
    _mm256_set1_epi32,
    _mm256_add_epi32,
    _mm256_xor_si256,
    _mm256_mul_epu32,
    _mm256_srli_epi64,
    _mm256_shuffle_ps,
    _mm256_unpacklo_epi32,
    _mm256_unpackhi_epi32
);
tile!(
    avx512,
    "avx512f",
    16,
    __m512i,
    _mm512_set1_epi32,
    _mm512_add_epi32,
    _mm512_xor_si512,
    _mm512_mul_epu32,
    _mm512_srli_epi64,
    _mm512_shuffle_ps,
    _mm512_unpacklo_epi32,
    _mm512_unpackhi_epi32
);

#[cfg(test)]
mod tests {
    use super::*;

    /// The suite reaches only the widest set that its processor has.
    #[test]
    fn the_avx2_tile_equals_the_scalar_engine_where_it_can_run() {
        let mut engine = Philox::new(0x0123_4567_89ab_cdef, 0xfedc_ba98_7654_3210)
            .skipped((5 << 32 | 77).into());
        let mut tile = [0; TILE_WORDS];
        if is_x86_feature_detected!("avx2") {
            // SAFETY: AVX2 has just been detected.
            unsafe { avx2(&engine, &mut tile) };
            assert!(
                tile.chunks(BLOCK_WORDS)
                    .all(|words| words == <[u32; 4]>::from(engine.next_block(0)))
            );
        } else {
            assert!(!fill_tile(&mut engine, &mut tile));
        }
    }
}
