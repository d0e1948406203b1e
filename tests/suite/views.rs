//! Views that stand for far more memory than they hold, and empty shapes with a huge axis.
#![cfg(target_os = "linux")] // Elsewhere `ulimit -v` is not enforced.

use crate::support::{assert_refused, passed_in_own_process};
use burn::tensor::{DType, Device, Int, Tensor};
use burn_rng::{
    prelude::*,
    torch::{CpuGenerator, TorchGenerator},
};

const KEY: Key = Key::new(1);

#[test]
fn a_call_gives_its_values_or_an_error_and_never_ends_the_process() {
    // Each thread's arena takes address space, so their number must not follow the machine's cores.
    if passed_in_own_process("ulimit -v 4000000; export RAYON_NUM_THREADS=2") {
        return;
    }
    let (device, cause) = (&Device::flex(), ["this machine can allocate"]);
    let view = |shape: [usize; 2], dtype| Tensor::<2>::ones([1, 1], (device, dtype)).expand(shape);
    let (huge, mut torch) = ([1 << 20, 1 << 20], CpuGenerator::new(0));
    assert_refused(torch.multinomial(view(huge, DType::F32), 1, true), &cause);
    assert_refused(torch.dropout(view(huge, DType::F16), 0.0), &cause);
    assert_refused(torch.dropout_mask(&view(huge, DType::F16), 1.0), &cause);
    assert_refused(view(huge, DType::F16).try_random_gumbel_softmax(1.0, KEY), &cause);
    // Each of these results fits, and what it is made from does not.
    let large = [1 << 16, 1 << 14];
    let motion = MultivariateNormal::from_factor([0.0], [[1.0; 1 << 13]]).unwrap();
    assert_refused(motion.transform_normals(view([1 << 20, 1 << 13], DType::F16), 1), &cause);
    let gamma = Gamma::per_element(view(large, DType::F16), view([1, 1], DType::F32));
    assert_refused(Tensor::<2>::try_random_with(large, &gamma, KEY, (device, DType::F16)), &cause);
    let tracked = || Tensor::<1>::ones([1], &device.clone().autodiff()).require_grad();
    let waits = Exponential::per_element(tracked());
    assert_refused(Tensor::<1>::try_random_with([1 << 29], &waits, KEY, device), &cause);
    let with_ks = |dtype| {
        let ks = Tensor::<1, Int>::ones([1], (device, dtype)).expand([1usize << 40]);
        let classes = Categorical::from_logits(tracked()).with_top_ks(ks);
        Tensor::<2, Int>::try_random_with([1usize << 40, 0], &classes, KEY, device)
    };
    // Only the wider ones need a cast.
    assert_refused(with_ks(DType::I64), &["allocate"]);
    assert_eq!(with_ks(DType::I32).unwrap().dims(), [1 << 40, 0]);

    let empty =
        Tensor::<2>::try_random_with([1usize << 32, 0], &Dirichlet::new(tracked()), KEY, device);
    assert_eq!(empty.unwrap().dims(), [1 << 32, 0]);
}
