//! Raw words against the references.

use crate::support::{
    Backend,
    catalog::{Call, assert_same},
    cube_devices, devices, oracle, passed_in_own_process, seeded_runner,
};
use burn::tensor::{DType, Device, Int, Tensor};
use burn_rng::prelude::*;
use burn_rng_kernels::{
    Wide,
    engines::{Block, philox4x32},
};
use proptest::prelude::*;

fn words(call: Call, device: &Device) -> Vec<u32> {
    call.draw(&Bits, device, DType::U32).iter().collect()
}

#[test]
fn philox_gives_random123s_vectors() {
    let vectors = [
        ([0; 4], [0; 2], [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]),
        ([u32::MAX; 4], [u32::MAX; 2], [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]),
        (
            [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344],
            [0xa4093822, 0x299f31d0],
            [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
        ),
    ];
    for ([a, b, c, d], [low, high], expected) in vectors {
        assert_eq!(
            <[u32; 4]>::from(philox4x32(Block::new(a, b, c, d), Wide::new(low, high))),
            expected
        );
    }
}

#[test]
fn every_engine_gives_its_known_words() {
    for &engine in Engine::ALL {
        let lines = include_str!("data/known-words.txt")
            .lines()
            .filter(|line| line.starts_with(engine.name()));
        let lines: Vec<Vec<_>> = lines.map(|line| line.split(' ').collect()).collect();
        assert_eq!(lines.len(), 6);
        for fields in lines {
            let [seed, stream, offset] = [1, 2, 3].map(|at| fields[at].parse().unwrap());
            let key = Key::new(seed).with_engine(engine).with_stream(stream).with_offset(offset);
            let known: Vec<_> =
                fields[4..].iter().map(|word| u32::from_str_radix(word, 16).unwrap()).collect();
            for tested in devices() {
                for &blueprint in tested.blueprints() {
                    let call = Call { blueprint, ..Call::flat(8, key) };
                    assert_eq!(words(call, &tested.device), known, "{:?} {call:?}", tested.backend);
                }
            }
        }
    }
}

#[test]
fn words_carry_across_32_bit_boundaries_and_reach_the_end_of_the_stream() {
    let starts =
        [1 << 32, 1 << 34].into_iter().flat_map(|edge: u64| [(edge - 8, 16), (edge - 300, 2048)]);
    for (offset, len) in starts.chain([(u64::MAX - 2047, 2048)]) {
        for &engine in Engine::ALL {
            let key = Key::new(9).with_engine(engine).with_offset(offset);
            for tested in devices() {
                assert_same(
                    &words(Call::flat(len, key), &tested.device),
                    &oracle::words(key, len),
                    (tested.backend, key),
                );
            }
        }
    }
}

#[test]
fn awkward_shapes_hold_the_reference_in_row_major_order() {
    let lens = [0, 1, 2, 15, 257, (1 << 18) + 3, (1 << 21) + 4].map(|len| [1, 1, len]);
    for shape in lens.into_iter().chain([[3, 5, 7], [1, 0, 4], [2, 33, 100]]) {
        for &engine in Engine::ALL {
            let key = Key::new(5).with_engine(engine);
            let expected = oracle::words(key, shape.iter().product());
            for tested in devices() {
                for &blueprint in tested.blueprints() {
                    let call = Call { shape, key, blueprint, shard: None };
                    assert_same(&words(call, &tested.device), &expected, (tested.backend, call));
                }
            }
        }
    }
}

#[test]
fn any_key_shape_and_blueprint_gives_the_reference() {
    for tested in devices() {
        let choices =
            (prop::sample::select(Engine::ALL), prop::sample::select(tested.blueprints()));
        let strategy = (choices, any::<[u64; 2]>(), 0..u64::MAX / 2, [1..5usize, 1..40, 1..70]);
        let check = |((engine, blueprint), [seed, stream], offset, shape): (
            (_, _),
            [u64; 2],
            _,
            [usize; 3],
        )| {
            let key = Key::new(seed).with_engine(engine).with_stream(stream).with_offset(offset);
            let actual = words(Call { shape, key, blueprint, shard: None }, &tested.device);
            prop_assert!(
                actual == oracle::words(key, shape.iter().product()),
                "{:?}",
                tested.backend
            );
            Ok(())
        };
        seeded_runner(48).run(&strategy, check).unwrap();
    }
}

#[test]
fn mrg32k3a_saturates_its_largest_value() {
    let key = Key::new(0).with_engine(Engine::Mrg32k3a).with_offset(3_963_426_336);
    for tested in devices() {
        assert_eq!(words(Call::flat(1, key), &tested.device), [u32::MAX], "{:?}", tested.backend);
    }
}

#[test]
fn a_gpu_sized_draw_holds_the_reference_at_its_start_middle_and_end() {
    for tested in devices() {
        // Past 2^32 elements where the device can hold them.
        let shape = if tested.backend == Backend::Cuda { [65_537, 65_536] } else { [513, 16_384] };
        for &engine in Engine::ALL {
            let key = Key::new(12).with_engine(engine);
            let all = Tensor::<2, Int>::random_bits(shape, key, &tested.device);
            for row in [0, shape[0] / 2, shape[0] - 2, shape[0] - 1] {
                let actual: Vec<u32> = all.clone().narrow(0, row, 1).into_data().iter().collect();
                let expected = oracle::words(key.with_offset((row * shape[1]) as u64), shape[1]);
                assert_same(&actual, &expected, (tested.backend, engine, row));
            }
        }
    }
}

/// Only wgpu can be held to those limits. Another device draws within its own.
#[test]
#[cfg_attr(not(feature = "cube"), ignore = "needs a CubeCL device")]
fn every_engine_fits_the_shared_memory_that_webgpu_guarantees() {
    // CubeCL lets a process set an adapter up only once.
    if passed_in_own_process("export BURN_RNG_DEFAULT_LIMITS=1") {
        return;
    }
    for tested in cube_devices() {
        for (&engine, offset) in Engine::ALL.iter().flat_map(|engine| [(engine, 0), (engine, 1)]) {
            let key = Key::new(1).with_engine(engine).with_offset(offset);
            let draw = |device| Tensor::<1, Int>::random_bits([131_072], key, device).into_data();
            assert!(draw(&tested.device) == draw(&Device::flex()), "{key:?}");
        }
    }
}
