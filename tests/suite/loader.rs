//! The keyed data loader.

use crate::support::{assert_refused, floats, stats};
use burn::{
    data::{
        dataloader::{DataLoader, batcher::Batcher, split::split_dataloader},
        dataset::InMemDataset,
    },
    tensor::{Device, Int, Tensor},
};
use burn_rng::{
    data::{Keyed, KeyedDataLoader, KeyedItem},
    prelude::*,
};
use std::{
    collections::HashSet,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex},
    thread::{self, ThreadId},
};

const KEY: Key = Key::new(1);

/// Each item with its key.
type Items = Vec<(usize, Key)>;

/// Notes the thread that makes each batch.
#[derive(Clone, Default)]
struct Noting(Arc<Mutex<Vec<ThreadId>>>);

impl Batcher<KeyedItem<usize>, Items> for Noting {
    fn batch(&self, items: Vec<KeyedItem<usize>>, _device: &Device) -> Items {
        self.0.lock().unwrap().push(thread::current().id());
        items.into_iter().map(|KeyedItem { item, key }| (item, key)).collect()
    }
}

fn dataset(len: usize) -> InMemDataset<usize> {
    InMemDataset::new((0..len).collect())
}

fn loader(len: usize, size: usize, done: usize, batcher: Noting) -> KeyedDataLoader<usize, Items> {
    KeyedDataLoader::new(dataset(len), batcher, size, KEY, done, &Device::flex())
        .unwrap()
        .shuffled()
}

fn thirty(done: usize) -> KeyedDataLoader<usize, Items> {
    loader(30, 6, done, Noting::default())
}

/// The items, and the batches' keys.
fn read<E: std::fmt::Debug>(
    batches: impl Iterator<Item = Result<Keyed<Items>, E>>,
) -> (Items, Vec<Key>) {
    let (items, keys): (Vec<_>, _) =
        batches.map(Result::unwrap).map(|keyed| (keyed.batch, keyed.key)).unzip();
    (items.concat(), keys)
}

fn epoch(number: usize) -> (Items, Vec<Key>) {
    read(thirty(0).epoch(number))
}

#[test]
fn an_epochs_order_and_keys_follow_the_documented_formula() {
    let key = KEY.fold_in(3);
    // As release `d024eab` gave it, so that its runs resume in their order.
    let order: [usize; 30] = [
        0, 19, 28, 15, 11, 2, 14, 20, 17, 9, 1, 29, 22, 21, 27, 4, 5, 3, 6, 25, 7, 24, 23, 10, 13,
        26, 8, 12, 18, 16,
    ];
    let item_keys = (0..30).map(|place| key.fold_in("item").fold_in(place));
    let items = order.into_iter().zip(item_keys).collect();
    let expected = (items, (0..30).step_by(6).map(|first| key.fold_in(first)).collect());
    assert_eq!(read(thirty(2).iter()), expected);
    assert_eq!(epoch(3), expected);
    let (items, _) = read(loader(257, 6, 2, Noting::default()).iter());
    let order =
        Tensor::<1, Int>::random_with([257], &Permutation, key.fold_in("order"), &Device::flex());
    assert!(items.iter().map(|&(item, _)| item as f64).eq(floats(order)));
}

#[test]
fn looking_slicing_and_moving_neither_shift_nor_repeat_an_epoch() {
    let loader = thirty(0);
    for number in 1..=6 {
        assert!(loader.iter().next().is_some() && loader.epoch(9).count() == 5);
        let seen = match number % 3 {
            0 => read(loader.iter()),
            1 => read(loader.to_device(&Device::flex()).iter()),
            _ => read(loader.slice(0, 12).iter().chain(loader.slice(12, 30).iter())),
        };
        assert_eq!(seen, epoch(number), "epoch {number}");
    }
}

#[test]
fn a_loop_that_stops_early_moves_on_and_validation_does_not_move_training() {
    let loader = thirty(0);
    let training = loader.to_device(&Device::flex().autodiff());
    for number in 1..=3 {
        assert_eq!(read(training.iter().take(2)).1, epoch(number).1[..2]);
        assert_eq!(read(loader.iter()), epoch(number));
    }
    let whole = loader_of_one_batch();
    assert_ne!(read(whole.iter().take(1)), read(whole.iter().take(1)));
}

fn loader_of_one_batch() -> KeyedDataLoader<usize, Items> {
    loader(4, 4, 0, Noting::default())
}

#[test]
fn shards_divide_an_epoch_whichever_is_ahead_and_never_share_a_key() {
    let shards = split_dataloader(Arc::new(thirty(0)), &[Device::flex(), Device::flex()]);
    let parts = [0, 0, 1, 1].map(|rank| read(shards[rank].iter()));
    for (number, [first, second]) in [(1, [0, 2]), (2, [1, 3])] {
        assert_eq!([&parts[first].0[..], &parts[second].0].concat(), epoch(number).0);
    }
    assert_eq!(parts.iter().flat_map(|part| &part.1).collect::<HashSet<_>>().len(), 12);
}

#[test]
fn items_keep_their_keys_at_any_batch_size_and_with_any_workers() {
    for (size, workers) in [(6, 1), (6, 9), (7, 0), (1, 4), (usize::MAX, 2)] {
        let loader = loader(30, size, 0, Noting::default()).with_workers(workers);
        assert_eq!([read(loader.iter()).0, read(loader.iter()).0], [epoch(1).0, epoch(2).0]);
    }
}

#[test]
fn skipped_batches_are_not_made() {
    let expected = read(loader(600, 2, 0, Noting::default()).iter());
    for workers in [0, 3] {
        let batcher = Noting::default();
        let loader = loader(600, 2, 0, batcher.clone()).with_workers(workers);
        let mut rest = loader.iter().skip(280);
        let (items, keys) = read(std::iter::from_fn(|| rest.next()));
        assert_eq!((&items[..], &keys[..]), (&expected.0[560..], &expected.1[280..]));
        assert_eq!(batcher.0.lock().unwrap().len(), 20);
        let every_seventh: Vec<_> = expected.1.iter().copied().step_by(7).collect();
        assert_eq!(read(loader.epoch(1).step_by(7)).1, every_seventh);
    }
}

#[test]
fn the_same_workers_serve_every_epoch_and_pass_on_a_panic() {
    struct Refusing;

    impl Batcher<usize, usize> for Refusing {
        fn batch(&self, items: Vec<usize>, _device: &Device) -> usize {
            assert!(items[0] != 1, "a bad item");
            items[0]
        }
    }

    let batcher = Noting::default();
    let loader = loader(30, 6, 0, batcher.clone()).with_workers(2);
    (0..4).for_each(|_| drop(read(loader.to_device(&Device::flex()).iter())));
    let threads: HashSet<_> = batcher.0.lock().unwrap().iter().copied().collect();
    assert!(threads.len() <= 2 && !threads.contains(&thread::current().id()));

    let loader = KeyedDataLoader::new(dataset(3), Refusing, 1, KEY, 0, &Device::flex());
    let loader = loader.unwrap().with_workers(1);
    let panic = catch_unwind(AssertUnwindSafe(|| loader.iter().count())).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"a bad item"));
    assert_eq!(loader.iter().nth(2).unwrap().unwrap().batch, 2);
}

#[test]
fn drop_last_leaves_only_whole_batches_and_still_completes() {
    let loader = loader(30, 7, 0, Noting::default()).drop_last();
    let mut batches = loader.iter();
    assert_eq!(read(batches.by_ref()).0, epoch(1).0[..28]);
    assert!(batches.progress().is_completed() && loader.num_items() == 28);
    assert_eq!(read(loader.slice(0, 20).iter()).0, epoch(2).0[..14]);
}

#[test]
fn weighted_items_come_in_proportion_with_keys_of_their_own() {
    let weights = [3e307, 0.0, 9e307].repeat(2000);
    let weighted = |size| loader(6000, size, 0, Noting::default()).weighted(&weights).unwrap();
    let (items, _) = read(weighted(64).iter());
    assert!(items.iter().all(|(item, _)| item % 3 != 1));
    let heavy: Vec<_> = items.iter().map(|(item, _)| f64::from(item % 3 == 2)).collect();
    stats::assert_mean(&heavy, 0.75, "the heavier items");
    assert_eq!(items.iter().map(|item| item.1).collect::<HashSet<_>>().len(), 6000);
    assert_eq!(read(weighted(7).slice(100, 200).iter()).0, items[100..200]);
}

#[test]
fn bad_sizes_and_weights_are_refused() {
    let sizeless = KeyedDataLoader::new(dataset(1), Noting::default(), 0, KEY, 0, &Device::flex());
    assert_refused(sizeless, &["`batch_size`"]);
    for weights in [&[1.0][..], &[0.0; 4], &[1.0, 1.0, -1.0, 1.0], &[f64::NAN; 4]] {
        assert_refused(loader_of_one_batch().weighted(weights), &["`weights`"]);
    }
}
