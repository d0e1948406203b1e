//! PyTorch's generators, against runs that `scripts/torch_fixtures.py` recorded from PyTorch itself.

mod layers;
mod replay;
mod state;

use crate::support::{assert_close, assert_refused, cube_devices, devices, floats};
use burn::tensor::{Bool, DType, Device, Float, Tensor};
use burn_rng::torch::{Card, CpuGenerator, CudaGenerator, TorchGenerator};

#[test]
#[cfg_attr(not(feature = "cube"), ignore = "needs a CubeCL device")]
fn the_cuda_generators_floats_are_the_same_on_every_device() {
    let draws = |device: &Device| {
        let mut generator = CudaGenerator::new(5, Card::with_threads(512).unwrap());
        // Many turns of a small card, with and without whole vectors.
        [20_000, 20_001].map(|len| {
            let normals = floats(generator.randn([len], device).unwrap());
            let old = floats(generator.exponential([len], 1.0, device).unwrap());
            [normals, old, floats(generator.exponential_since_2_16([len], 1.0, device).unwrap())]
                .concat()
        })
    };
    let expected = draws(&Device::flex()).concat();
    for tested in cube_devices() {
        let tolerance = if tested.is_exact() { 0.0 } else { 4e-6 };
        assert_close(&draws(&tested.device).concat(), &expected, tolerance, tested.backend);
    }
}

#[test]
fn the_newer_cuda_exponential_inverts_the_other_end_of_the_same_uniform() {
    let (generator, device) = (CudaGenerator::new(1, Card::H100), Device::flex());
    let uniforms = floats(generator.clone().rand([100_000], &device).unwrap());
    let values = floats(generator.clone().exponential_since_2_16([100_000], 2.0, &device).unwrap());
    let ratios = values.iter().zip(uniforms).map(|(value, u)| -(-2.0 * value).exp_m1() / u);
    assert_close(&Vec::from_iter(ratios), &[1.0; 100_000], 5e-7, "ratios");
}

#[test]
fn only_a_tensor_larger_than_a_card_depends_on_it() {
    let draw =
        |card, len| floats(CudaGenerator::new(1, card).rand([len], &Device::flex()).unwrap());
    let threads = Card::T4.threads();
    assert_eq!(draw(Card::T4, threads), draw(Card::H100, threads));
    assert_ne!(draw(Card::T4, threads + 1)[threads], draw(Card::H100, threads + 1)[threads]);
}

#[test]
fn dropout_passes_its_mask_and_scale_to_the_gradient() {
    for tested in devices() {
        let x = Tensor::<2>::ones([3, 20], &tested.device.autodiff()).require_grad();
        let y = CudaGenerator::new(1, Card::H100).dropout(x.clone(), 0.5).unwrap();
        let gradient = floats(x.grad(&y.clone().sum().backward()).unwrap());
        assert!(gradient.contains(&0.0) && gradient.contains(&2.0));
        assert_eq!(gradient, floats(y));
    }
}

#[test]
fn dropout_takes_a_scale_that_is_beyond_half_precision() {
    for tested in devices() {
        let x = Tensor::<1>::full([400_000], 0.25, (&tested.device.autodiff(), DType::F16))
            .require_grad();
        let y = CudaGenerator::new(1, Card::H100).dropout(x.clone(), 0.99999).unwrap();
        let gradient = floats(x.grad(&(y.clone() * 0.25).sum().backward()).unwrap());
        assert!(gradient.iter().all(|&x| x == 0.0 || (x - 25_000.0).abs() <= 16.0));
        assert!(gradient.iter().any(|&x| x > 0.0) && gradient == floats(y));
    }
}

#[test]
fn a_tensor_of_rank_0_has_the_value_of_one_of_length_1() {
    fn check(generator: impl TorchGenerator) {
        let device = &Device::flex();
        let single = floats(generator.clone().randn([], device).unwrap());
        assert_eq!(single, floats(generator.clone().randn([1], device).unwrap()));
    }
    check(CpuGenerator::new(1));
    check(CudaGenerator::new(1, Card::H100));
}

fn refuses_bad_calls<G: TorchGenerator + PartialEq + std::fmt::Debug>(start: G) {
    let (mut g, device) = (start.clone(), &Device::flex());
    assert_refused(g.uniform([3], 2.0, 1.0, device), &["`high`", "`low` (2)"]);
    assert_refused(g.uniform([3], -6e4, 6e4, (device, DType::F16)), &["`high`", "F16"]);
    assert_refused(g.normal([3], f64::NAN, 1.0, device), &["`mean`"]);
    assert_refused(g.normal([3], 0.0, -1.0, device), &["`std`"]);
    assert_refused(g.randn([3], (device, DType::I32)), &["I32"]);
    assert_refused(g.randn([1 << 40, 1 << 10], device), &["bytes"]);
    assert_refused(g.randint([3], 5, 5, device), &["`low`"]);
    assert_refused(g.randint([3], 0, 257, (device, DType::U8)), &["`high`", "U8"]);
    assert_refused(g.bernoulli::<1, Bool>([3], 1.5, device), &["`p`"]);
    assert_refused(g.exponential([3], 0.0, device), &["`rate`"]);
    assert_refused(g.dropout(Tensor::<1, Float>::ones([3], device), -0.1), &["`p`"]);
    assert_eq!(g, start);
}

#[test]
fn a_refused_call_names_its_cause_and_moves_nothing() {
    refuses_bad_calls(CpuGenerator::new(1));
    refuses_bad_calls(CudaGenerator::new(1, Card::H100));

    let (mut g, device) = (CpuGenerator::new(1), &Device::flex());
    let weights = |second: [f32; 3]| Tensor::<2>::from_data([[1.0, 2.0, 3.0], second], device);
    assert_refused(g.multinomial(weights([1.0, -1.0, 1.0]), 1, true), &["`weights`", "-1"]);
    assert_refused(g.multinomial(weights([1.0, f32::NAN, 1.0]), 1, true), &["`weights`", "NaN"]);
    assert_refused(g.multinomial(weights([0.0; 3]), 2, true), &["`weights`", "above 0"]);
    assert_refused(g.multinomial(weights([f32::MAX; 3]), 2, true), &["finite sum"]);
    assert_refused(g.multinomial(weights([1.0, 0.0, 1.0]), 3, false), &["at least 3"]);
    assert_refused(g.multinomial(weights([1.0; 3]), 0, false), &["`samples`"]);
    assert_refused(g.multinomial(weights([1.0; 3]).cast(DType::F16), 1, false), &["F16"]);
    assert_refused(g.randperm(300, (device, DType::U8)), &["`len`", "U8"]);
    assert_refused(g.randperm(1 << 28, device), &["`len`", "method"]);
    assert_refused(g.trunc_normal([9], 0.0, 0.0, -1.0, 1.0, device), &["`std`"]);
    assert_refused(g.trunc_normal([9], 0.0, 1.0, 1.0, f64::NAN, device), &["`low`"]);
    assert_refused(g.trunc_normal([9], 0.0, 1.0, 3.0, 1e9, device), &["nearly every try"]);
    assert_refused(
        g.trunc_normal([9], 0.0, 1.0, 3.0, f64::INFINITY, device),
        &["nearly every try"],
    );
    assert_eq!(g, CpuGenerator::new(1));

    assert_refused(Card::with_threads(1000), &["`threads`", "256"]);
    assert_refused(Card::with_threads(0), &["`threads`"]);
    assert_refused(CudaGenerator::new(1, Card::H100).randn([(1 << 29) + 1], device), &["2 GiB"]);
}
