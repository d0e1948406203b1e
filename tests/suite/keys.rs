//! Keys and generators.

use crate::support::{assert_refused, devices, floats, oracle, stats};
use burn::tensor::{DType, Device, Int, Tensor};
use burn_rng::prelude::*;
use rand::{Rng, SeedableRng};
use std::collections::HashSet;

fn normals(len: usize, source: impl KeySource, device: &Device) -> Vec<f64> {
    floats(Tensor::<1>::random_normal([len], 0.0, 1.0, source, device))
}

fn five_draws(rng: &mut Generator, device: &Device) -> Vec<f64> {
    (0..5).flat_map(|_| normals(101, &mut *rng, device)).collect()
}

#[test]
fn generators_with_one_seed_do_not_disturb_each_other() {
    for tested in devices() {
        let device = &tested.device;
        let alone = five_draws(&mut Generator::new(1), device);
        let (mut a, mut b) = (Generator::new(1), Generator::new(1));
        for draw in alone.chunks(101) {
            assert_eq!(normals(101, &mut a, device), draw);
            assert_eq!(normals(101, &mut b, device), draw);
        }
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| assert_eq!(five_draws(&mut Generator::new(1), device), alone));
            }
        });
    }
}

#[test]
fn a_generator_moves_to_the_next_block_past_each_draw() {
    let device = Device::flex();
    let mut rng = Generator::new(1);
    for (len, dtype, offset) in
        [(0, DType::F32, 0), (5, DType::F32, 8), (9, DType::F16, 16), (3, DType::F64, 24)]
    {
        Tensor::<1>::random_uniform([len], 0.0, 1.0, &mut rng, (&device, dtype));
        assert_eq!(rng.offset(), offset);
    }
    Tensor::<2>::random_with([3, 1025], &Fgn::new(0.6).unwrap(), &mut rng, &device);
    assert_eq!(rng.offset(), 24 + 3 * 2048);

    rng.set_offset(4);
    rng.skip(3).unwrap();
    // Word 7 is the second of a pair, whose first word an earlier draw may have had.
    assert_eq!(normals(2, &mut rng, &device), normals(2, Key::new(1).with_offset(8), &device));
    assert_eq!(rng.offset(), 12);
    assert_refused(rng.skip(u64::MAX), &["offset", "12"]);

    rng.set_state(Key::new(1).with_engine(Engine::Pcg32).with_stream(3).with_offset(9));
    rng.set_seed(2);
    assert_eq!(rng.state(), Key::new(2).with_engine(Engine::Pcg32).with_stream(3));
}

#[test]
fn words_are_reserved_when_the_op_is_called() {
    for tested in devices() {
        let mut rng = Generator::new(4);
        let [first, dropped, last] =
            [(); 3].map(|()| Tensor::<1>::random_normal([8], 0.0, 1.0, &mut rng, &tested.device));
        drop(dropped);
        let whole = normals(24, Key::new(4), &tested.device);
        assert_eq!(floats(last), whole[16..]);
        assert_eq!(floats(first), whole[..8]);
    }
}

#[test]
fn a_stored_generator_resumes_where_it_stopped() {
    let device = Device::flex();
    let mut rng = Generator::new(6);
    five_draws(&mut rng, &device);
    let mut restored: Generator =
        serde_json::from_str(&serde_json::to_string(&rng).unwrap()).unwrap();
    assert_eq!(five_draws(&mut restored, &device), five_draws(&mut rng, &device));
}

#[test]
fn version_1_state_opens_and_other_input_is_named() {
    let saved = include_str!("data/generator-v1.json").trim();
    let key = Key::new(u64::MAX)
        .with_engine(Engine::Pcg32)
        .with_stream((1 << 40) + 1)
        .with_offset((1 << 50) + 2);
    assert_eq!(serde_json::from_str::<Generator>(saved).unwrap().state(), key);
    assert_eq!(serde_json::to_string(&key).unwrap(), saved);
    assert_eq!(serde_json::from_str::<Key>(&saved.replace("pcg32", " PCG32 ")).unwrap(), key);
    // A record holds an engine's number, and text holds its name.
    let engines = [Engine::Philox, Engine::Pcg32, Engine::Xorwow, Engine::Mrg32k3a];
    assert_eq!(engines.map(|engine| engine as u32), [0, 1, 2, 3]);
    for (engine, name) in engines.into_iter().zip(["philox", "pcg32", "xorwow", "mrg32k3a"]) {
        let opened = serde_json::from_str::<Key>(&saved.replace("pcg32", name)).unwrap();
        assert_eq!(opened, key.with_engine(engine));
    }

    for (from, to, named) in
        [("\"version\":1", "\"version\":2", "`version`"), ("pcg32", "mt", "\"mt\"")]
    {
        let error = serde_json::from_str::<Key>(&saved.replace(from, to)).unwrap_err().to_string();
        assert!(error.contains(named), "{error}");
    }
}

#[test]
fn the_operating_system_gives_fresh_seeds() {
    assert_ne!(Generator::from_os().unwrap(), Generator::from_os().unwrap());
}

#[test]
fn derived_keys_share_nothing_with_each_other_or_their_parent() {
    for &engine in Engine::ALL {
        let parent = Key::new(0).with_engine(engine);
        let folded = (-50..50).map(|label| parent.fold_in(label));
        let others = [
            parent.fold_in(1).fold_in(2),
            parent.fold_in(2).fold_in(1),
            parent.with_offset(4).fold_in(1),
            parent.with_stream(1).fold_in(1),
            parent.fold_in(u64::MAX),
            parent.fold_in(""),
            parent.fold_in("\0"),
        ];
        let parents_words = oracle::words(parent, 4096);
        let mut seen: HashSet<_> = parents_words
            .windows(2)
            .map(|pair| u64::from(pair[0]) | u64::from(pair[1]) << 32)
            .collect();
        for key in folded.chain(parent.children().take(100)).chain(others) {
            assert_eq!((key.engine(), key.offset()), (engine, 0));
            assert!(seen.insert(key.seed()) && seen.insert(key.stream()), "{key:?}");
        }
    }
}

#[test]
fn neighbouring_seeds_draws_and_children_are_uncorrelated_at_any_shift() {
    let device = Device::flex();
    for &engine in Engine::ALL {
        let key = Key::new(77).with_engine(engine);
        let mut rng = Generator::from(key);
        let draw = |key: Key| normals(20_000, key, &device);
        let pairs = [
            [draw(key), draw(key.with_seed(78))],
            [(); 2].map(|()| normals(20_000, &mut rng, &device)),
            key.split().map(draw),
            [0, 1].map(|label| draw(key.fold_in(label))),
        ];
        for (pair, [a, b]) in pairs.iter().enumerate() {
            for shift in 0..9 {
                stats::assert_uncorrelated(&a[shift..], b, (engine, pair, shift));
                stats::assert_uncorrelated(a, &b[shift..], (engine, pair, shift));
            }
        }
    }
}

#[test]
fn elements_of_repeated_draws_are_uncorrelated_at_every_lag() {
    for tested in devices() {
        let mut rng = Generator::new(20);
        let draws: Vec<_> = (0..4000)
            .map(|_| Tensor::<1>::random_normal([128], 0.0, 1.0, &mut rng, &tested.device))
            .collect();
        let draws: Vec<_> = draws.into_iter().map(floats).collect();
        for lag in 1..128 {
            let products: Vec<_> =
                draws.iter().flat_map(|x| x.iter().zip(&x[lag..]).map(|(a, b)| a * b)).collect();
            stats::assert_mean(&products, 0.0, (tested.backend, lag));
        }
    }
}

#[test]
fn host_code_and_tensors_take_turns_on_one_stream() {
    for &engine in Engine::ALL {
        let key = Key::new(5).with_engine(engine).with_offset(2);
        let (words, mut rng) = (oracle::words(key, 40), Generator::from(key));
        assert!((0..11).map(|_| rng.next_u32()).eq(words[..11].iter().copied()));
        assert_eq!(rng.next_u64(), u64::from(words[11]) | u64::from(words[12]) << 32);
        let tensor = Tensor::<1, Int>::random_bits([3], &mut rng, &Device::flex());
        assert!(tensor.into_data().iter::<u32>().eq(words[13..16].iter().copied()));
        let mut bytes = [0; 6];
        rng.fill_bytes(&mut bytes);
        assert_eq!(bytes, [words[18].to_le_bytes(), words[19].to_le_bytes()].concat()[..6]);
        rng.set_seed(6);
        assert_eq!(rng.next_u32(), oracle::words(Key::new(6).with_engine(engine), 1)[0]);
    }
    assert_eq!(Generator::seed_from_u64(9), Generator::from_seed(9u64.to_le_bytes()));
}

#[test]
fn the_seeds_that_stop_mrg32k3a_are_refused() {
    let halves = [4_294_967_087u64, 4_294_944_443]
        .into_iter()
        .flat_map(|m| [(0, 0), (0, m), (m, 0), (m, m)]);
    let seeds: HashSet<_> =
        halves.map(|(low, high)| (low ^ 0x5555_5555) | (high ^ 0xaaaa_aaaa) << 32).collect();
    assert_eq!(seeds.len(), 7);
    for seed in seeds {
        let mut rng = Generator::from(Key::new(seed).with_engine(Engine::Mrg32k3a));
        assert_refused(
            Tensor::<1, Int>::try_random_with([4], &Bits, &mut rng, &Device::flex()),
            &["`seed`", &seed.to_string()],
        );
        assert_eq!(rng.offset(), 0);
    }
}
