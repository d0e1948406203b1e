//! The stream contract, for every element-wise op.

use crate::support::{
    Tested, assert_close,
    catalog::{self, Call, assert_same, tensor_ops},
    cube_devices, devices, floats, oracle, passed_in_own_process, seeded_runner, slow_beyond_flex,
    widen,
};
use burn::tensor::{Device, Int, Tensor};
use burn_rng::prelude::*;
use proptest::prelude::*;

#[test]
#[cfg_attr(not(feature = "cube"), ignore = "needs a CubeCL device")]
fn every_device_gives_the_hosts_values() {
    for tested in cube_devices() {
        for case in catalog::on(&tested) {
            case.assert_matches_host(Call::flat(100_000, Key::new(11)), &tested);
        }
    }
}

#[test]
fn values_do_not_depend_on_shape_offset_or_blueprint() {
    for tested in devices() {
        for case in catalog::layouts(&tested) {
            let strategy =
                ([1..4usize, 1..20, 1..50], 0..1000u64, prop::sample::select(tested.blueprints()));
            let check = |(shape, offset, blueprint)| {
                let call =
                    Call { shape, key: Key::new(3).with_offset(offset), blueprint, shard: None };
                case.assert_matches_host(call, &tested);
                Ok(())
            };
            seeded_runner(12).run(&strategy, check).unwrap();
            for &blueprint in tested.blueprints() {
                case.assert_matches_host(
                    Call { blueprint, ..Call::flat((1 << 18) + 1, Key::new(3)) },
                    &tested,
                );
            }
        }
    }
}

#[test]
fn any_run_of_elements_can_be_drawn_alone() {
    let device = Device::flex();
    for case in catalog::all() {
        for origin in [0, 1, 2, 3] {
            let key = Key::new(8).with_offset(origin);
            let whole = case.draw(Call::flat(1400, key), &device);
            let size = whole.dtype().size();
            // An offset cannot name the second half of a word.
            for first in
                [0, 1, 2, 3, 514, 701].into_iter().filter(|first| first * case.pair_words % 2 == 0)
            {
                for len in [1, 15, 699] {
                    let run = case.draw(
                        Call::flat(len, key.with_offset(origin + first * case.pair_words / 2)),
                        &device,
                    );
                    let expected = &whole.as_bytes()[first as usize * size..][..len * size];
                    assert_same(run.as_bytes(), expected, (&case.name, origin, first, len));
                }
            }
        }
    }
}

fn extreme_words_give_finite_values_that_match_the_host(devices: Vec<Tested>) {
    for tested in devices {
        for case in catalog::on(&tested) {
            for key in oracle::extreme_keys() {
                let call = Call::flat(256, key);
                assert!(
                    widen(&case.draw(call, &tested.device)).iter().all(|x| x.is_finite()),
                    "{}",
                    case.name
                );
                case.assert_matches_host(call, &tested);
            }
        }
    }
}
slow_beyond_flex!(extreme_words_give_finite_values_that_match_the_host);

/// Long enough for a GPU to unroll its steps and end on single ones, or to shift several tiles.
#[test]
#[cfg_attr(not(feature = "cube"), ignore = "needs a CubeCL device")]
fn a_long_draw_and_its_dropout_give_the_hosts_values() {
    for offset in [0, 2] {
        let draw = |device: &Device| {
            let mut rng = Generator::from(Key::new(9).with_offset(offset));
            let len = (1 << 24) + 3001;
            let normals = Tensor::<1>::random_normal([len], 0.0, 1.0, &mut rng, device);
            floats(normals.random_dropout(0.5, &mut rng))
        };
        let host = draw(&Device::flex());
        for tested in cube_devices() {
            let tolerance = if tested.is_exact() { 0.0 } else { 1e-5 };
            assert_close(&draw(&tested.device), &host, tolerance, (tested.backend, offset));
        }
    }
}

/// Long enough for a GPU to unroll its steps, each with its own retries.
#[test]
#[cfg_attr(not(feature = "cube"), ignore = "needs a CubeCL device")]
fn a_long_draw_that_rejects_gives_the_hosts_values() {
    let case = catalog::all().into_iter().find(|case| case.name == "truncated_wide/f32").unwrap();
    for tested in cube_devices() {
        for offset in [0, 2] {
            let key = Key::new(9).with_offset(offset);
            case.assert_matches_host(Call::flat((1 << 23) + 3001, key), &tested);
        }
    }
}

/// Long enough for a GPU's units to hand their blocks to each other.
#[test]
#[cfg_attr(not(feature = "cube"), ignore = "needs a CubeCL device")]
fn a_stepping_engine_gives_the_hosts_values_from_inside_a_block() {
    let starts =
        [("bits/u32", 3), ("unit/f16", 1), ("normal/f32", 1), ("normal/f64", 3), ("int/i32", 1)];
    for tested in cube_devices() {
        for case in catalog::layouts(&tested) {
            for &(_, offset) in starts.iter().filter(|(name, _)| *name == case.name) {
                let key = Key::new(9).with_engine(Engine::Xorwow).with_offset(offset);
                case.assert_matches_host(Call::flat((1 << 21) + 5, key), &tested);
            }
        }
    }
}

/// A kernel leaves the carry out unless its blocks cross a multiple of 2^32.
#[test]
#[cfg_attr(not(feature = "cube"), ignore = "needs a CubeCL device")]
fn draws_that_end_around_a_carry_of_the_counter_give_the_hosts_values() {
    for tested in cube_devices() {
        for start in [(1 << 34) - 1024, (1 << 34) - 1020, (1 << 34) - 1040] {
            let key = Key::new(9).with_offset(start);
            let draws = |device: &Device| {
                let shard = key.with_offset(0).shard([1 << 25, 1024], [(1 << 24) - 1, 0]);
                let classes = Categorical::from_logits(Tensor::<1>::zeros([16], device));
                [
                    floats(Tensor::<2>::random_normal([1, 1024], 0.0, 1.0, key, device)),
                    floats(Tensor::<2>::random_normal([2, 1024], 0.0, 1.0, shard, device)),
                    floats(Tensor::<2>::random_with(
                        [4, 100],
                        &Fgn::new(0.7).unwrap(),
                        key,
                        device,
                    )),
                    floats(Tensor::<2, Int>::random_with([256, 4], &classes, key, device)),
                ]
                .concat()
            };
            assert_close(
                &draws(&tested.device),
                &draws(&Device::flex()),
                1e-5,
                (tested.backend, start),
            );
        }
    }
}

#[test]
fn avx2_alone_gives_the_values_of_the_widest_instructions() {
    if passed_in_own_process("") {
        return;
    }
    let draws = || {
        let plain =
            |case: &catalog::Case| case.draw(Call::flat(4096, Key::new(1)), &Device::flex());
        (catalog::all().iter().map(plain).collect::<Vec<_>>(), tensor_ops(&Device::flex()))
    };
    let widest = draws();
    burn_rng::__private::hold_to_avx2();
    assert!(draws() == widest);
}
