//! Draws near the limit of the host's memory.

use crate::support::{assert_close, floats};
use burn::tensor::{DType, Device, Tensor};
use burn_rng::prelude::*;

const KEY: Key = Key::new(1);

#[cfg(target_os = "linux")] // Elsewhere `ulimit -v` is not enforced.
#[test]
fn a_draw_beyond_the_memory_limit_is_refused_and_one_within_it_is_made() {
    use crate::support::{assert_refused, passed_in_own_process};

    // Each thread's arena takes address space, so their number must not follow the machine's cores.
    if passed_in_own_process("ulimit -v 1500000; export RAYON_NUM_THREADS=2") {
        return;
    }
    let (device, cause) = (&Device::flex(), ["this machine can allocate"]);
    let (normal, noise) = (Normal::new(0.0, 1.0).unwrap(), Fgn::new(0.7).unwrap());
    assert_refused(Tensor::<1>::try_random_with([600_000_000], &normal, KEY, device), &cause);
    assert_refused(Tensor::<2>::try_random_with([1, (1 << 26) + 1], &noise, KEY, device), &cause);
    let each = Fgn::per_path(Tensor::<1>::full([1], 0.7, device));
    assert_refused(Tensor::<2>::try_random_with([1, (1 << 26) + 1], &each, KEY, device), &cause);
    let view = Tensor::<2>::ones([1, 1], device).expand([1 << 20, 1 << 20]);
    assert_refused(view.try_random_shuffle(0, KEY), &cause);
    // It fits once, but not twice.
    assert_eq!(Tensor::<1>::random_with([170_000_000], &normal, KEY, device).dims(), [170_000_000]);
}

#[test]
fn an_empty_shape_builds_no_plan_and_still_counts_a_shards_words() {
    let (device, steps, mut rng) = (&Device::flex(), (1 << 26) + 1, Generator::new(1));
    let unread =
        Stationary::new(|lag| if lag == 0 { 1.0 } else { panic!("lag {lag} was read") }).unwrap();
    let used = allocation_counter::measure(|| {
        Tensor::<2>::random_with([0, steps], &unread, KEY, device);
        Tensor::<2>::random_with([0, 1 << 21], &unread, KEY, device);
        unread.transform_normals(Tensor::<2>::zeros([0, 1 << 22], device), 1 << 21).unwrap();
        let field = GaussianField::new(&Covariance::exponential(1.0).unwrap(), [1.0; 2]).unwrap();
        Tensor::<3>::random_with([0, 8193, 8193], &field, KEY, device);
        Tensor::<3>::random_with([2, 0, 1 << 20], &field, KEY, device);
        let rough = RiemannLiouville::new(0.1).unwrap();
        rough.draw_with_increments([0, 1 << 22], KEY, device).unwrap();
        let reverting = FractionalOu::new(0.1, 1.0, 1.0).unwrap();
        Tensor::<2>::random_with([0, steps], &reverting, KEY, device);
        let each =
            Fbm::per_path(Tensor::<1>::full([1], 0.7, (device, DType::F64)).expand([1 << 30]));
        Tensor::<2>::random_with([1 << 30, 0], &each, KEY, (device, DType::F32));
        Tensor::<2>::random_with(
            [0, steps],
            &Fgn::new(0.7).unwrap(),
            (&mut rng).shard_batch(3, 1),
            device,
        );
    });
    assert!(used.bytes_max < 1 << 20, "{}", used.bytes_max);
    assert_eq!(rng.offset(), 3 << 27);
}

#[test]
fn a_long_path_takes_at_most_eight_times_its_output_and_is_the_same_path() {
    let (device, steps) = (&Device::flex(), (1 << 23) + 1);
    let each = Fgn::per_path(Tensor::<1>::full([1], 0.75, device));
    let [shared, own] = [Fgn::new(0.75).unwrap(), each].map(|noise| {
        let mut path = None;
        let used = allocation_counter::measure(|| {
            path = Some(Tensor::<2>::random_with([1, steps], &noise, KEY, (device, DType::F32)));
        });
        assert!(used.bytes_max <= 8 * 4 * steps as u64, "{}", used.bytes_max);
        floats(path.unwrap())
    });
    assert_close(&own, &shared, 1e-5, "an exponent of its own");
    // From version 0.1.0, which used a library's transform.
    assert_close(
        &[0, 1, 4097, 5_000_001, 1 << 23].map(|step| shared[step]),
        &[-0.3415678, -1.4785392, -0.5984958, 0.0848683, 0.1048704],
        1e-5,
        "pinned",
    );
}
