//! Parts of a larger logical tensor.

use crate::support::{
    assert_close, assert_refused,
    catalog::{self, Call, assert_same},
    cube_devices, devices, floats, oracle, seeded_runner, widen,
};
use burn::tensor::{DType, Device, Int, Tensor};
use burn_rng::prelude::*;
use proptest::prelude::*;

/// Where a part's elements lie in the whole, in row-major order.
fn indices(whole: [usize; 3], start: [usize; 3], shape: [usize; 3]) -> impl Iterator<Item = usize> {
    let axis = move |at: usize| start[at]..start[at] + shape[at];
    axis(0).flat_map(move |i| {
        axis(1).flat_map(move |j| axis(2).map(move |k| (i * whole[1] + j) * whole[2] + k))
    })
}

#[test]
fn a_tensor_is_the_same_drawn_as_1_4_or_8_shards_along_either_axis() {
    for tested in devices() {
        let draw = |shape, start| {
            Tensor::<2>::random_normal(
                shape,
                0.0,
                1.0,
                Key::new(1).shard([496, 64], start),
                &tested.device,
            )
        };
        let whole =
            floats(Tensor::<2>::random_normal([496, 64], 0.0, 1.0, Key::new(1), &tested.device));
        for count in [1, 4, 8] {
            let rows =
                (0..count).map(|rank| draw([496 / count, 64], [rank * 496 / count, 0])).collect();
            let columns =
                (0..count).map(|rank| draw([496, 64 / count], [0, rank * 64 / count])).collect();
            assert_same(&floats(Tensor::cat(rows, 0)), &whole, (tested.backend, count));
            assert_same(&floats(Tensor::cat(columns, 1)), &whole, (tested.backend, count));
        }
    }
}

#[test]
fn any_box_equals_that_part_of_the_whole() {
    let whole = [4, 9, 301];
    let axis = |len: usize| (0..len).prop_flat_map(move |start| (Just(start), 1..=len - start));
    for tested in devices() {
        for case in catalog::layouts(&tested) {
            let key = Key::new(2).with_offset(4);
            let all = case.draw(Call { shape: whole, ..Call::flat(0, key) }, &Device::flex());
            let size = all.dtype().size();
            let check = |(axes, blueprint): ([(usize, usize); 3], _)| {
                let (start, shape) = (axes.map(|axis| axis.0), axes.map(|axis| axis.1));
                let call = Call { shape, key, blueprint, shard: Some((whole, start)) };
                let expected: Vec<_> = indices(whole, start, shape)
                    .flat_map(|at| &all.as_bytes()[at * size..][..size])
                    .copied()
                    .collect();
                assert_same(
                    case.draw(call, &Device::flex()).as_bytes(),
                    &expected,
                    (&case.name, call),
                );
                case.assert_matches_host(call, &tested);
                Ok(())
            };
            seeded_runner(4)
                .run(&(whole.map(axis), prop::sample::select(tested.blueprints())), check)
                .unwrap();
        }
    }
}

#[test]
#[cfg_attr(not(feature = "cube"), ignore = "needs a CubeCL device")]
fn long_runs_that_start_inside_a_block_give_the_hosts_values() {
    const RUN: usize = (1 << 17) + 16;
    for tested in cube_devices() {
        for case in catalog::layouts(&tested) {
            for (start, engine) in [(1, Engine::Philox), (6, Engine::Pcg32), (7, Engine::Philox)] {
                let call = Call {
                    shape: [1, 2, RUN],
                    shard: Some(([1, 3, RUN + 8], [0, 1, start])),
                    ..Call::flat(0, Key::new(5).with_engine(engine))
                };
                case.assert_matches_host(call, &tested);
            }
        }
    }
}

#[test]
fn a_shard_far_into_a_huge_tensor_costs_only_itself() {
    let (key, whole) = (Key::new(3), [1 << 30, 1 << 30]);
    let rows = (5..8).map(|row| oracle::words(key.with_offset(((1 << 29) + row) << 30 | 11), 100));
    let expected: Vec<_> = rows.flatten().collect();
    for tested in devices() {
        let part = Tensor::<2, Int>::random_bits(
            [3, 100],
            key.shard(whole, [(1 << 29) + 5, 11]),
            &tested.device,
        );
        assert_same(&part.into_data().iter::<u32>().collect::<Vec<_>>(), &expected, tested.backend);
    }
}

#[test]
fn a_range_of_paths_equals_those_paths_of_the_whole() {
    let (whole, start, shape) = ([3, 5, 100], [1, 2, 0], [2, 2, 100]);
    let noise = Fgn::new(0.8).unwrap();
    for &engine in Engine::ALL {
        let key = Key::new(4).with_engine(engine);
        let all = widen(&Call { shape: whole, ..Call::flat(0, key) }.draw(
            &noise,
            &Device::flex(),
            DType::F32,
        ));
        let expected: Vec<_> = indices(whole, start, shape).map(|at| all[at]).collect();
        for tested in devices() {
            let part = Call { shape, key, blueprint: None, shard: Some((whole, start)) }.draw(
                &noise,
                &tested.device,
                DType::F32,
            );
            assert_close(&widen(&part), &expected, 1e-5, (tested.backend, engine));
        }
    }
}

#[test]
fn a_generator_moves_past_the_whole_tensor_on_every_rank() {
    for shape in [[2, 5], [0, 5]] {
        let mut rng = Generator::new(5);
        Tensor::<2>::random_normal(
            shape,
            0.0,
            1.0,
            (&mut rng).shard([10, 10], [4, 0]),
            &Device::flex(),
        );
        assert_eq!(rng.offset(), 100);
    }
}

#[test]
fn a_part_outside_the_whole_or_inside_a_path_is_refused() {
    let (key, device) = (Key::new(6), Device::flex());
    let normal = Normal::new(0.0, 1.0).unwrap();
    assert_refused(
        Tensor::<2>::try_random_with([4, 4], &normal, key.shard([8, 4], [5, 0]), &device),
        &["`start`", "[5, 0]"],
    );
    assert_refused(
        Tensor::<2>::try_random_with([4, 4], &normal, key.shard([16], [0]), &device),
        &["`whole`", "rank"],
    );
    assert_refused(
        Tensor::<2>::try_random_with([4, 4], &normal, key.shard([1 << 40; 2], [0; 2]), &device),
        &["`whole`", "2^62"],
    );
    assert_refused(
        Tensor::<1>::try_random_with([2], &normal, key.shard([8], [0]).shard([4], [0]), &device),
        &["sharded again"],
    );
    let cut = Tensor::<2>::try_random_with(
        [4, 50],
        &Fgn::new(0.7).unwrap(),
        key.shard([4, 100], [0, 50]),
        &device,
    );
    assert_refused(cut, &["last axis", "[4, 50]"]);
}
