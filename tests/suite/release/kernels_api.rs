//! Every public item of `burn-rng-kernels`. `own_kernel.rs` runs them on devices.

use super::implements;
use burn_rng_kernels::{
    Engine, Position, Real, Wide,
    engines::{self, BLOCK_WORDS, Block, Words, philox4x32},
    samplers::{Normal, unit_f32, unit_f64},
};
use std::{fmt::Debug, hash::Hash};

implements!(Engine, Position, engines::Engine, engines::Position => (Copy + Debug + Default + Eq + Hash + Send + Sync));
implements!(Wide, Block => (Copy + Debug + Eq + Send + Sync));
implements!(Words, Normal<f32>, Normal<f64> => (Copy + Debug + Send + Sync));
implements!(f32, f64 => (Real));

#[cfg(feature = "cube")]
mod in_a_kernel {
    use super::*;
    use cubecl::prelude::*;

    implements!(Words, Wide, Normal<f32>, Normal<f64> => (LaunchArg));

    #[cube(launch)]
    fn every_call<F: Real>(start: &Words, step: Wide, output: &mut [F]) {
        let blocks = Wide::from_index(ABSOLUTE_POS).times(step).plus(Wide::product(2u32, 3u32));
        let reader = start.seek(blocks);
        let mut twin = reader.fork();
        let words = twin.next_block().second_half();
        let block = philox4x32(Block::new(words.a, words.b, words.c, words.d), step);
        let key = Wide::new(blocks.low, blocks.high);
        let mean = F::cast_from(unit_f32(key.low));
        let std = F::cast_from(unit_f64(block.a, block.b));
        output[0] = Normal::<F>::new(mean, std).value(block, 0usize);
        output[1] = Normal::<F>::standard().value(block, 1usize);
    }

    const _: fn(&Client, BufferArg) = |client, output| {
        let (start, step) = (Words::new(Position::default()).arg(), Wide::new(1, 0).arg());
        let (count, dim) = (CubeCount::Static(1, 1, 1), CubeDim::new_1d(1));
        every_call::launch::<f64>(client, count, dim, start, step, output);
    };
}

#[test]
fn engines_keep_their_names_and_numbers() {
    let engines = [Engine::Philox, Engine::Pcg32, Engine::Xorwow, Engine::Mrg32k3a];
    assert_eq!(engines.map(|engine| engine as u32), [0, 1, 2, 3]);
    assert_eq!(engines.map(Engine::name), ["philox", "pcg32", "xorwow", "mrg32k3a"]);
    assert_eq!(Engine::ALL[..4], engines);
    assert_eq!(Engine::from_name("xorwow"), Some(Engine::Xorwow));
    assert!(Engine::default().accepts(0));
}

#[test]
fn the_host_calls_give_their_values() {
    let position = Position { engine: Engine::Philox, seed: 0, stream: 0, offset: 0 };
    let block = Words::new(position).skipped(0).next_block();
    assert_eq!(block, philox4x32(Block { a: 0, b: 0, c: 0, d: 0 }, Wide { low: 0, high: 0 }));
    let words: [u32; BLOCK_WORDS] = block.into();
    assert_eq!(block.second_half(), Block::new(words[2], words[3], 0x6627_e8d5, words[1]));

    let wide = Wide::product(3, 5).times(Wide::from(2)).plus(Wide::from_index(1));
    assert_eq!(u64::from(wide), 31);
    assert_eq!((unit_f32(1 << 31), unit_f64(0, 1 << 31)), (0.5, 0.5));
    assert_eq!(Normal::<f32>::new(3.0, 0.0).value(block, 1), 3.0);
    assert!(Normal::<f64>::standard().value(block, 0).abs() < Normal::<f64>::REACH);
}
