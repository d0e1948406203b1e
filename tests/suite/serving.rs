//! Speculative decoding, probabilities, and requests that join and leave.

use crate::support::{
    Tested, assert_close, assert_refused, devices, floats, slow_beyond_flex, stats,
};
use burn::tensor::{DType, Device, Int, Tensor};
use burn_rng::prelude::*;

const ROWS: usize = 20_000;
/// The weights at three positions. The filter drops the least at each.
const TARGET: [[f32; 4]; 3] = [[4.0, 3.0, 2.0, 1.0], [1.0, 2.0, 2.0, 5.0], [6.0, 1.0, 2.0, 3.0]];

fn each_row<const N: usize>(weights: [[f32; 4]; N], rows: usize, device: &Device) -> Categorical {
    Categorical::from_logits(
        Tensor::<2>::from_floats(weights, device).log().unsqueeze::<3>().repeat_dim(0, rows),
    )
}

fn verified_classes_have_the_targets_chances(devices: Vec<Tested>) {
    for Tested { device, backend } in &devices {
        let target = each_row(TARGET, ROWS, device).with_top_ks(Tensor::<2, Int>::full(
            [ROWS, 1],
            3,
            device,
        ));
        let good = each_row([TARGET[0], TARGET[1]], ROWS, device).with_top_k(3).unwrap();
        let bad = each_row([[1.0, 1.0, 0.0, 9.0], [5.0, 3.0, 1.0, 1.0]], ROWS, device);
        let greedy = good.clone().with_temperature(0.0).unwrap();
        // With the chance that the first draft is kept.
        for (law, told, first_kept) in [
            (&good, true, 1.0),
            (&bad, true, 2.0 / 11.0),
            (&greedy, true, 4.0 / 9.0),
            (&greedy, false, 4.0 / 9.0),
        ] {
            let drafts = Tensor::<3, Int>::random_with([ROWS, 2, 1], law, Key::new(2), device)
                .reshape([ROWS, 2]);
            // The key that drafted may also verify.
            let chains =
                floats(target.verify_drafts(drafts, told.then_some(law), Key::new(2)).unwrap());
            for (position, weights) in TARGET.into_iter().enumerate() {
                let classes: Vec<_> = chains
                    .chunks(3)
                    .map(|row| row[position])
                    .filter(|&class| class >= 0.0)
                    .collect();
                let kept: Vec<_> = (0..4).filter(|&class| weights[class] > 1.0).collect();
                let counts: Vec<_> = kept
                    .iter()
                    .map(|&class| classes.iter().filter(|&&x| x == class as f64).count())
                    .collect();
                let total: f32 = kept.iter().map(|&class| weights[class]).sum();
                let chances: Vec<_> =
                    kept.iter().map(|&class| f64::from(weights[class] / total)).collect();
                assert_eq!(counts.iter().sum::<usize>(), classes.len());
                assert_eq!(stats::chi_square(&counts, &chances), Ok(()), "{backend:?} {position}");
                if position < 2 {
                    assert_close(
                        &[classes.len() as f64 / ROWS as f64],
                        &[[1.0, first_kept][position]],
                        0.012,
                        backend,
                    );
                }
            }
        }
    }
}
slow_beyond_flex!(verified_classes_have_the_targets_chances);

#[test]
fn a_verified_row_depends_on_its_own_key_and_may_be_short() {
    for Tested { device, .. } in &devices() {
        let verify = |seeds: std::ops::Range<u64>, draft: [i32; 2]| {
            let (rows, keys) =
                (seeds.clone().count(), RowKeys::new(seeds.map(Key::new), device).unwrap());
            let drafts = Tensor::<2, Int>::from_ints([draft], device).repeat_dim(0, rows);
            floats(each_row(TARGET, rows, device).verify_drafts(drafts, None, &keys).unwrap())
        };
        assert_eq!(verify(0..64, [0, 3])[3 * 40..], verify(40..64, [0, 3]));
        let short = verify(0..64, [0, -1]);
        assert!(
            short
                .chunks(3)
                .all(|row| row[0] >= 0.0 && (row[1] >= 0.0) == (row[0] == 0.0) && row[2] == -1.0)
        );

        let broken = each_row([[1.0, f32::NAN, 1.0, 1.0], TARGET[0]], 1, device);
        let draft = |len| Tensor::<2, Int>::zeros([1, len], device);
        assert_eq!(floats(broken.verify_drafts(draft(1), None, Key::new(0)).unwrap()), [-1.0; 2]);
        assert_refused(
            broken.verify_drafts(draft(2), None, Key::new(0)),
            &["`entries`", "[1, 3, 4]"],
        );
        let sound = each_row([TARGET[0]; 2], 1, device);
        let drafter = each_row([[1.0, f32::NAN, 1.0, 1.0]], 1, device);
        assert_eq!(
            floats(sound.verify_drafts(draft(1), Some(&drafter), Key::new(0)).unwrap()),
            [-1.0; 2]
        );
        assert_refused(
            sound.verify_drafts(draft(1), Some(&sound), Key::new(0)),
            &["`drafted_from`", "[1, 1, 4]"],
        );
    }
}

/// Each row has its own settings, among them a greedy one, none that acts, and a bad one. The last row has a bad draft.
fn long_chains(classes: usize, dtype: DType, device: &Device) -> (Vec<f64>, Vec<f64>) {
    let (rows, flex) = (8, &Device::flex());
    let logits = Tensor::<3>::random_normal([rows, 4, classes], 0.0, 3.0, Key::new(1), flex);
    let guessed = logits.clone().narrow(1, 0, 3).random_add_normal(0.7, Key::new(2));
    let law = |logits: &Tensor<3>, dtype, device: &Device| {
        let each = |values: [f32; 8]| Tensor::<1>::from_floats(values, device);
        Categorical::from_logits(Tensor::<3>::from_data(logits.to_data(), (device, dtype)))
            .with_temperatures(each([0.8, 0.0, 1.0, 3.0, 1.0, 1.0, 1.0, 1.0]))
            .with_top_ks(Tensor::<1, Int>::from_ints([0, 0, 50, 0, 0, 1, 0, 0], device))
            .with_top_ps(each([0.9, 0.9, 0.8, 0.95, 1.0, 1.0, 1.5, 0.5]))
    };
    let drafts = Tensor::<3, Int>::random_with(
        [rows, 3, 1],
        &Categorical::from_logits(guessed.clone() * 2.0),
        Key::new(3),
        flex,
    );
    let drafts = drafts.reshape([rows, 3]).slice_fill([7..8, 0..1], classes as i64);
    let drafts = Tensor::<2, Int>::from_data(drafts.into_data(), device);
    let (target, drafter) = (law(&logits, dtype, device), law(&guessed, DType::F32, device));
    let verify = |drafter| {
        let chains =
            (0..4).map(|seed| target.verify_drafts(drafts.clone(), drafter, Key::new(seed)));
        chains.flat_map(|chains| floats(chains.unwrap())).collect()
    };
    (verify(Some(&drafter)), verify(None))
}

#[test]
fn long_rows_are_verified_alike_on_every_device() {
    for tested in devices() {
        let half = tested.having(&[DType::BF16]).into_iter().map(|dtype| (9_001, dtype));
        for (classes, dtype) in half.chain([(40_000, DType::F32)]) {
            let (chains, certain) = long_chains(classes, dtype, &tested.device);
            let length = |chain: &[f64]| chain.iter().filter(|&&class| class >= 0.0).count();
            let lengths: Vec<_> = chains.chunks(4).map(length).collect();
            assert!(lengths.contains(&4) && lengths[..6].iter().all(|&len| len > 0), "{lengths:?}");
            assert_eq!(lengths[6..8], [0, 1]);
            assert_eq!(
                (chains, certain),
                long_chains(classes, dtype, &Device::flex()),
                "{tested:?}"
            );
        }
    }
}

fn probabilities_and_the_likeliest_classes_follow_the_filters(devices: Vec<Tested>) {
    for Tested { device, backend } in &devices {
        let law = each_row([TARGET[2]], 1, device)
            .with_temperature(0.5)
            .unwrap()
            .with_min_p(0.2)
            .unwrap();
        assert_close(
            &floats(law.probabilities::<3>(device).unwrap()),
            &[0.8, 0.0, 0.0, 0.2],
            1e-6,
            backend,
        );
        let (classes, log_probs) = law.likeliest::<3>(2, device).unwrap();
        assert_eq!(floats(classes), [0.0, 3.0]);
        assert_close(&floats(log_probs), &[0.8f64.ln(), 0.2f64.ln()], 1e-6, backend);
        assert_refused(law.likeliest::<3>(5, device), &["`n`", "4 classes"]);

        for top in [f32::MAX, f32::INFINITY] {
            let tied = Categorical::from_logits(Tensor::<1>::from_floats([top, 0.0, top], device));
            let chances = tied.with_top_p(0.9).unwrap().probabilities::<1>(device).unwrap();
            assert_close(&floats(chances), &[0.5, 0.0, 0.5], 1e-6, (backend, top));
        }
    }
}
slow_beyond_flex!(probabilities_and_the_likeliest_classes_follow_the_filters);

#[test]
fn row_keys_are_selected_joined_and_replaced_on_the_device() {
    for Tested { device, .. } in &devices() {
        let keys =
            |seeds: &[u64]| RowKeys::new(seeds.iter().copied().map(Key::new), device).unwrap();
        let rows = |rows: &[i32]| Tensor::<1, Int>::from_ints(rows, device);
        let words =
            |keys: RowKeys| floats(Tensor::<2, Int>::random_bits([keys.len(), 3], &keys, device));
        let (old, new) = (keys(&[u64::MAX, 5, 6]), keys(&[7, 1 << 40]));
        assert_eq!(
            words(old.select(rows(&[2, 0, 0])).unwrap()),
            words(keys(&[6, u64::MAX, u64::MAX]))
        );
        assert_eq!(words(old.cat(&new).unwrap()), words(keys(&[u64::MAX, 5, 6, 7, 1 << 40])));
        assert_eq!(words(old.replace(rows(&[2, 0]), &new).unwrap()), words(keys(&[1 << 40, 5, 7])));
        let none = old.select(rows(&[])).unwrap();
        assert_eq!(
            words(none.cat(&new).unwrap().replace(rows(&[]), &none).unwrap()),
            words(new.clone())
        );
        let folded = RowKeys::from_ids(Key::new(1), rows(&[8, 9]))
            .unwrap()
            .cat(&new)
            .unwrap()
            .select(rows(&[1, 2]));
        assert_eq!(
            words(folded.unwrap()),
            words(RowKeys::new([Key::new(1).fold_in(9), Key::new(7)], device).unwrap())
        );

        let other = RowKeys::new([Key::new(0).with_engine(Engine::Pcg32)], device).unwrap();
        assert_refused(old.cat(&other), &["`engine`", "Pcg32"]);
        assert_refused(old.replace(rows(&[0]), &new), &["`rows`", "2"]);
        assert_refused(none.select(rows(&[0])), &["`rows`", "no keys"]);
    }
}
