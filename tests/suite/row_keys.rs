//! A key for each row.

use crate::support::{
    Tested, assert_close, assert_refused, cube_devices, devices, floats, slow_beyond_flex,
};
use burn::tensor::{DType, Device, Int, Tensor, TensorData};
use burn_rng::{__private::Forced, prelude::*};

/// One draw of each kind of routine, with rows of shape `[2, len]`.
macro_rules! each_routine {
    ($rows:expr, $len:expr, $source:expr, $device:expr) => {{
        let (shape, device) = ([$rows, 2, $len], $device);
        let ramp = || Tensor::<1, Int>::arange(1..$len as i64 + 1, device).float() / 8.0;
        let classes = || Categorical::from_logits(ramp());
        [
            floats(Tensor::<3>::random_normal(shape, 0.0, 1.0, $source, device)),
            floats(Tensor::<3>::random_with(shape, &Poisson::new(7.0).unwrap(), $source, device)),
            floats(Tensor::<3>::random_with(
                shape,
                &VonMises::new(0.0, 2.0).unwrap(),
                $source,
                device,
            )),
            floats(ramp().expand(shape).random_dropout(0.5, $source)),
            floats(ramp().expand(shape).random_dropout_shared(0.5, &[1], $source)),
            floats(Tensor::<3>::random_with(shape, &Fbm::new(0.3).unwrap(), $source, device)),
            floats(Tensor::<3>::random_with(
                shape,
                &Orthogonal::new(1.0).unwrap(),
                $source,
                device,
            )),
            floats(Tensor::<3>::random_with(shape, &Dirichlet::new(ramp()), $source, device)),
            floats(Tensor::<3>::random_with(
                shape,
                &Multinomial::from_weights(50, ramp()).unwrap(),
                $source,
                device,
            )),
            floats(Tensor::<3, Int>::random_with(shape, &Permutation, $source, device)),
            floats(Tensor::<3, Int>::random_with([$rows, 2, 300], &Permutation, $source, device)),
            floats(Tensor::<3, Int>::random_with(
                shape,
                &classes().without_replacement(),
                $source,
                device,
            )),
            floats(Tensor::<3, Int>::random_with(
                shape,
                &classes().with_top_k(5).unwrap(),
                $source,
                device,
            )),
            floats(Tensor::<3, Int>::random_with(
                shape,
                &classes().with_temperature(2.0).unwrap().without_replacement(),
                $source,
                device,
            )),
        ]
    }};
}

fn keys(engine: Engine) -> [Key; 3] {
    // The last one's counter carries within its row.
    [
        Key::new(7),
        Key::new(u64::MAX).with_stream(5).with_offset(12),
        Key::new(8).with_offset((1 << 34) - 8),
    ]
    .map(|key| key.with_engine(engine))
}

fn assert_rows_are_draws_alone(engine: Engine, devices: &[Tested]) {
    let alone = keys(engine).map(|key| each_routine!(1, 19, key, &Device::flex()));
    for tested in devices {
        let rows = RowKeys::new(keys(engine), &tested.device).unwrap();
        for (routine, batch) in each_routine!(3, 19, &rows, &tested.device).iter().enumerate() {
            let expected: Vec<_> = alone.iter().flat_map(|row| row[routine].clone()).collect();
            let tolerance = if tested.is_exact() && routine != 5 { 0.0 } else { 1e-4 };
            assert_close(batch, &expected, tolerance, (tested.backend, engine, routine));
        }
    }
}

#[test]
fn each_row_is_the_draw_of_its_key_alone_for_every_routine() {
    assert_rows_are_draws_alone(Engine::Philox, &devices());
}

fn each_row_is_the_draw_of_its_key_alone_on_the_other_engines(devices: Vec<Tested>) {
    for engine in [Engine::Pcg32, Engine::Xorwow, Engine::Mrg32k3a] {
        assert_rows_are_draws_alone(engine, &devices);
    }
}
slow_beyond_flex!(each_row_is_the_draw_of_its_key_alone_on_the_other_engines);

#[test]
fn long_rows_and_their_shards_hold_under_each_blueprint() {
    const LEN: usize = 300_000;
    let keys = Key::new(1).split::<3>();
    let alone = Tensor::cat(
        keys.map(|key| Tensor::<3>::random_uniform([1, 2, LEN], 0.0, 1.0, key, &Device::flex()))
            .to_vec(),
        0,
    );
    for tested in devices() {
        let rows = RowKeys::new(keys, &tested.device).unwrap();
        for &blueprint in tested.blueprints() {
            for (shape, start) in [([3, 2, LEN], [0, 0, 0]), ([2, 2, 1 << 18], [1, 0, 5])] {
                let source = Forced(&rows, blueprint).shard([3, 2, LEN], start);
                let part = Tensor::<3>::random_uniform(shape, 0.0, 1.0, source, &tested.device);
                let expected = alone
                    .clone()
                    .slice([0, 1, 2].map(|axis| start[axis]..start[axis] + shape[axis]));
                assert_close(
                    &floats(part),
                    &floats(expected),
                    0.0,
                    (tested.backend, blueprint, shape),
                );
            }
        }
    }
}

#[test]
fn ids_of_any_dtype_fold_as_on_the_host() {
    let key = Key::new(3).with_stream(9).with_offset(6);
    let words = |keys: &RowKeys, device: &Device| {
        floats(Tensor::<2, Int>::random_bits([3, 4], keys, device))
    };
    for tested in devices() {
        let device = &tested.device;
        let check = |ids: TensorData, fold: &dyn Fn(Key, usize) -> Key| {
            let dtype = ids.dtype();
            if tested.having(&[dtype]).is_empty() {
                return;
            }
            let ids = Tensor::<1, Int>::from_data(ids, (device, dtype));
            let on_host = |parents: [Key; 3]| {
                RowKeys::new([0, 1, 2].map(|row| fold(parents[row], row)), device).unwrap()
            };
            assert_eq!(
                words(&RowKeys::from_ids(key, ids.clone()).unwrap(), device),
                words(&on_host([key; 3]), device),
                "{tested:?} {dtype:?}"
            );
            let parents = keys(Engine::Philox);
            let folded = RowKeys::new(parents, device).unwrap().fold_in(ids).unwrap();
            assert_eq!(
                words(&folded, device),
                words(&on_host(parents), device),
                "{tested:?} {dtype:?}"
            );
        };
        macro_rules! check {
            ($($type:ty),*) => {$(
                let ids = [<$type>::MIN, 17, <$type>::MAX];
                check(ids.into(), &|parent, row| parent.fold_in(ids[row]));
            )*};
        }
        check!(i32, u32, i64, u64, u8);
    }
}

#[test]
fn a_backward_pass_draws_each_rows_mask_again() {
    for tested in devices() {
        let device = &tested.device.clone().autodiff();
        let x = Tensor::<2>::ones([3, 38], device).require_grad();
        let y = x.clone().random_dropout(0.5, &RowKeys::new(keys(Engine::Philox), device).unwrap());
        assert_eq!(floats(x.grad(&y.clone().sum().backward()).unwrap()), floats(y));
    }
}

#[test]
fn misuse_is_refused_and_no_keys_give_no_rows() {
    let (key, device, normal) = (Key::new(1), &Device::flex(), Normal::new(0.0, 1.0).unwrap());
    let rows = RowKeys::new(key.split::<3>(), device).unwrap();
    assert_refused(
        Tensor::<2>::try_random_with([2, 4], &normal, &rows, device),
        &["`shape`", "3", "row keys"],
    );
    assert_refused(
        Tensor::<1, Int>::try_random_with([3], &Permutation, &rows, device),
        &["`shape`", "together"],
    );
    assert_refused(
        Tensor::<2>::ones([3, 4], device).try_random_dropout_shared(0.5, &[0], &rows),
        &["shared"],
    );
    assert_refused(RowKeys::new([key, key.with_engine(Engine::Pcg32)], device), &["`engine`"]);
    assert_refused(RowKeys::new([key.with_offset(2)], device), &["`offset`", "multiple of 4"]);
    assert_refused(rows.fold_in(Tensor::zeros([2], device)), &["`ids`", "3"]);
    assert_refused(
        RowKeys::from_ids(key.with_engine(Engine::Xorwow), Tensor::zeros([2], device)),
        &["Philox"],
    );
    let late = RowKeys::new([key, key.with_offset(u64::MAX - 3)], device).unwrap();
    assert_refused(Tensor::<2>::try_random_with([2, 9], &normal, &late, device), &["past the end"]);
    for tested in devices() {
        let none = RowKeys::new([], &tested.device)
            .unwrap()
            .fold_in(Tensor::zeros([0], (&tested.device, DType::I32)))
            .unwrap();
        assert!(
            floats(Tensor::<2>::random_with([0, 4], &normal, &none, &tested.device)).is_empty()
        );
    }
}

#[test]
fn an_encoder_refuses_row_keys() {
    let device = &Device::flex().autodiff();
    let encoder = burn::nn::transformer::TransformerEncoderConfig::new(4, 4, 1, 1).init(device);
    let (x, keys) = (Tensor::ones([1, 2, 4], device), RowKeys::new([Key::new(0)], device).unwrap());
    let forward = || encoder.forward_keyed(x, &Default::default(), &keys);
    let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(forward)).unwrap_err();
    assert!(panic.downcast_ref::<String>().unwrap().contains("row keys would repeat"));
}

/// Paths of an engine that is slow to seek take their normals from scratch memory, a batch at a time.
#[test]
#[ignore = "takes minutes on a software device; .ci/slow runs it"]
fn paths_keep_their_keys_across_batches() {
    let keys = || Key::new(2).with_engine(Engine::Pcg32).children().take(7000);
    let draw = |device: &Device| {
        let paths = Tensor::<2>::random_with(
            [7000, 1024],
            &Fgn::new(0.7).unwrap(),
            &RowKeys::new(keys(), device).unwrap(),
            device,
        );
        floats(paths.narrow(1, 0, 4))
    };
    for tested in cube_devices() {
        assert_close(&draw(&tested.device), &draw(&Device::flex()), 1e-5, tested.backend);
    }
}
