//! Integer ranges and Bernoulli draws.

use crate::support::{
    catalog::{Call, INTS, assert_same},
    devices, floats, integers, oracle, stats,
};
use burn::tensor::{Bool, DType, Device, Tensor};
use burn_rng::prelude::*;

fn draw(len: usize, [low, high]: [i128; 2], key: Key, device: &Device, dtype: DType) -> Vec<i128> {
    integers(&Call::flat(len, key).draw(&UniformInt::new(low, high).unwrap(), device, dtype))
}

/// Ranges that other libraries get wrong, and the whole of every dtype.
fn ranges() -> Vec<([i128; 2], DType)> {
    let whole = INTS.map(|dtype| {
        let span = 1i128 << (8 * dtype.size());
        (if dtype.is_uint() { [0, span] } else { [-span / 2, span / 2] }, dtype)
    });
    let awkward = [
        ([-5, 5], DType::I32),
        ([-5, 5], DType::I64),
        ([1 << 24, (1 << 24) + 2], DType::I32),
        ([0, 3_000_000_000], DType::U32),
        ([0, 3_000_000_000], DType::I64),
        ([0, 100], DType::U8),
        ([-7, (1 << 16) - 7], DType::I32),
        ([-7, (1 << 16) - 6], DType::I32),
        ([-7, (1 << 32) - 7], DType::I64),
        ([-7, (1 << 32) - 6], DType::I64),
        ([5, 3 << 62], DType::U64),
    ];
    awkward.into_iter().chain(whole).collect()
}

#[test]
fn integers_are_their_words_scaled_exactly() {
    for tested in devices() {
        for (range @ [low, high], dtype) in
            ranges().into_iter().filter(|&(_, dtype)| tested.device.supports_dtype(dtype))
        {
            let span = (high - low) as u128;
            let (words, used) = if span <= 1 << 32 { (2, 0..2) } else { (4, 1..4) };
            for key in [Key::new(1), oracle::key_for([0; 4]), oracle::key_for([u32::MAX; 4])] {
                let scale = |group: &[u32]| {
                    group[used.clone()]
                        .iter()
                        .fold(0, |carry, &word| (u128::from(word) * span + carry) >> 32)
                };
                let pair = |group: &[u32]| {
                    let both =
                        ((u128::from(group[1]) << 32 | u128::from(group[0])) * span * span) >> 64;
                    [both / span, both % span]
                };
                let all = oracle::words(key, 1024 * words);
                let steps: Vec<_> = match span <= 1 << 16 {
                    true => all[..1024].chunks(2).flat_map(pair).collect(),
                    false => all.chunks(words).map(scale).collect(),
                };
                let expected: Vec<_> = steps.into_iter().map(|step| low + step as i128).collect();
                assert_same(
                    &draw(1024, range, key, &tested.device, dtype),
                    &expected,
                    (tested.backend, range, dtype),
                );
            }
        }
    }
}

#[test]
fn integers_are_flat_in_their_high_and_low_digits_and_reach_both_ends() {
    let device = Device::flex();
    for (range @ [low, high], dtype) in ranges() {
        let values = draw(1 << 18, range, Key::new(2), &device, dtype);
        let cells = if high - low <= 256 { high - low } else { 64 };
        stats::flat(
            values.iter().map(|x| ((x - low) * cells / (high - low)) as usize),
            cells as usize,
        )
        .unwrap();
        stats::flat(values.iter().map(|x| ((x - low) % cells) as usize), cells as usize).unwrap();
        let ends =
            [0, u32::MAX].map(|word| draw(1, range, oracle::key_for([word; 4]), &device, dtype)[0]);
        assert_eq!(ends, [low, high - 1]);
    }
}

#[test]
fn a_coin_is_true_where_its_word_is_below_p() {
    let key = Key::new(3);
    let expected: Vec<_> = oracle::words(key, 4096)
        .iter()
        .map(|&word| f64::from(word) < 0.3 * 2f64.powi(32))
        .collect();
    for tested in devices() {
        let coins = Tensor::<1, Bool>::random_bernoulli([4096], 0.3, key, &tested.device);
        assert_eq!(coins.dtype(), tested.device.settings().bool_dtype.into());
        assert_same(
            &coins.clone().into_data().iter::<bool>().collect::<Vec<_>>(),
            &expected,
            tested.backend,
        );
        assert_eq!(
            floats(coins.float()),
            floats(Tensor::<1>::random_bernoulli([4096], 0.3, key, &tested.device))
        );
    }
}

#[test]
fn certain_and_nearly_impossible_coins_hold_for_every_word() {
    for tested in devices() {
        for key in [oracle::key_for([0; 4]), oracle::key_for([u32::MAX; 4])] {
            for (p, value) in [(0.0, 0.0), (1e-10, 0.0), (1.0, 1.0)] {
                assert_eq!(
                    floats(Tensor::<1>::random_bernoulli([4096], p, key, &tested.device)),
                    [value; 4096]
                );
            }
        }
    }
}
