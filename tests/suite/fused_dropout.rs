//! The norm, softmax and attention of `FusedDropout`, against the same formulas written out in f64 on Flex.

use crate::support::{
    Backend, FLOATS, Tested, assert_close, assert_refused, devices, epsilon, floats,
    slow_beyond_flex,
};
use burn::{
    module::Param,
    nn::{LayerNormConfig, RmsNormConfig},
    tensor::{Bool, DType, Device, Tensor, activation},
};
use burn_rng::{
    graph::DeviceGenerator,
    nn::{AttentionMasks, Norm, SoftmaxOptions},
    prelude::*,
};

const P: f64 = 0.25;

/// An output, and then its gradients.
type Results = Vec<Vec<f64>>;

/// Where a formula runs, and whether it is written out.
struct Run {
    device: Device,
    dtype: DType,
    written_out: bool,
}

impl Run {
    /// Eighths, which every dtype holds.
    fn given<const D: usize>(&self, shape: [usize; D], seed: u64) -> Tensor<D> {
        let drawn = Tensor::<D>::random_normal(shape, 0.0, 8.0, Key::new(seed), &Device::flex());
        Tensor::from_data((drawn.round() / 8.0).into_data(), (&self.device, self.dtype))
            .require_grad()
    }

    /// The output, and the gradient of a weighted sum of it in each leaf.
    fn results<const D: usize>(
        &self,
        output: Tensor<D>,
        leaves: &[Tensor<D>],
        weights: &[Tensor<1>],
    ) -> Results {
        let gradients = (output.clone() * self.given(output.dims(), 99)).sum().backward();
        let to_leaves = leaves.iter().map(|leaf| floats(leaf.grad(&gradients).unwrap()));
        let to_weights = weights.iter().map(|weight| floats(weight.grad(&gradients).unwrap()));
        [floats(output)].into_iter().chain(to_leaves).chain(to_weights).collect()
    }

    fn options(&self, [batch, _, queries, keys]: [usize; 4], quiet: bool) -> SoftmaxOptions {
        let pad =
            Tensor::<2, Bool>::random_bernoulli([batch, keys], 0.3, Key::new(7), &self.device);
        let attn =
            Tensor::<3, Bool>::random_bernoulli([1, queries, keys], 0.3, Key::new(8), &self.device);
        let masks = AttentionMasks { pad: Some(pad), attn: Some(attn) };
        SoftmaxOptions { masks, quiet, scale: Some(0.5), ..Default::default() }
    }
}

fn softmax(scores: Tensor<4>, options: &SoftmaxOptions) -> Tensor<4> {
    let pad = options.masks.pad.clone().unwrap().unsqueeze_dims::<4>(&[1, 2]);
    let attn = options.masks.attn.clone().unwrap().unsqueeze_dim::<4>(1);
    let scores = (scores * 0.5).mask_fill(pad, -1e4).mask_fill(attn, -1e4);
    if options.quiet {
        activation::quiet_softmax(scores, 3)
    } else {
        activation::softmax(scores, 3)
    }
}

/// Each result is within `epsilons` of its largest value, or of 1.
#[track_caller]
fn assert_as_written_out(
    (device, dtype): (Device, DType),
    epsilons: f64,
    what: impl std::fmt::Debug,
    formula: impl Fn(&Run) -> Results,
) {
    let actual = formula(&Run { device: device.clone(), dtype, written_out: false });
    let expected =
        formula(&Run { device: Device::flex().autodiff(), dtype: DType::F64, written_out: true });
    for (number, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
        let largest = expected.iter().fold(1.0, |largest: f64, x| largest.max(x.abs()));
        assert_close(
            actual,
            expected,
            epsilons * epsilon(dtype) * largest,
            (&device, dtype, &what, number),
        );
    }
}

/// Each device under autodiff, in f32 and then in its other dtypes.
fn dtypes(tested: &Tested) -> Vec<(Device, DType)> {
    let mut all = tested.having(&FLOATS);
    all.retain(|&dtype| (tested.backend, dtype) != (Backend::Cpu, DType::BF16));
    all.retain(|&dtype| !(tested.is_wgpu() && dtype == DType::F64));
    all.sort_by_key(|&dtype| dtype != DType::F32);
    all.into_iter().map(|dtype| (tested.device.clone().autodiff(), dtype)).collect()
}

/// Lengths for one unit, ragged vectors, one plane, several planes, and too long for a team.
const LENGTHS: [usize; 6] = [1, 7, 64, 772, 4097, 16_388];

fn norm(run: &Run, shape: [usize; 3], rms: bool, source: impl KeySource) -> Results {
    let (x, y, len) = (run.given(shape, 1), run.given(shape, 2), shape[2]);
    let weights = &[run.given([len], 3), run.given([len], 4)][..if rms { 1 } else { 2 }];
    let mut layer = LayerNormConfig::new(len).with_epsilon(0.125).init(&run.device);
    let mut plain = RmsNormConfig::new(len).with_epsilon(0.125).init(&run.device);
    [layer.gamma, plain.gamma] = [(); 2].map(|()| Param::from_tensor(weights[0].clone()));
    layer.beta = weights.get(1).cloned().map(Param::from_tensor);
    let output = if run.written_out {
        let sum = x.clone() + y.clone().random_dropout(P, source);
        // Burn's RMS norm would round to f32.
        let root = (sum.clone().square().mean_dim(2) + 0.125).sqrt();
        if rms { sum / root * weights[0].clone().unsqueeze() } else { layer.forward(sum) }
    } else {
        let norm = if rms { Norm::from(&plain) } else { Norm::from(&layer) };
        y.clone().random_dropout_add_norm(P, x.clone(), norm, source)
    };
    run.results(output, &[x, y], weights)
}

#[test]
fn a_norm_has_the_values_and_gradients_of_its_formula() {
    for tested in devices() {
        for (number, on) in dtypes(&tested).into_iter().enumerate() {
            let lengths = if number == 0 { &LENGTHS[..] } else { &LENGTHS[1..3] };
            for (&len, rms) in lengths.iter().flat_map(|len| [(len, false), (len, true)]) {
                let epsilons = if rms && on.1 == DType::F64 {
                    1e10
                } else if on.1.size() == 2 {
                    8.0
                } else {
                    256.0
                };
                assert_as_written_out(on.clone(), epsilons, (len, rms), |run| {
                    norm(run, [2, 3, len], rms, Key::new(5))
                });
            }
        }
        // More rows than the backward pass has teams.
        let on = dtypes(&tested).remove(0);
        assert_as_written_out(on, 2048.0, "rows", |run| {
            norm(run, [3, 11_000, 20], false, Key::new(5))
        });
    }
}

#[test]
fn every_source_drops_what_dropout_would() {
    for tested in devices() {
        for len in [7, 64] {
            let check = |name: &str, formula: &dyn Fn(&Run, [usize; 3]) -> Results| {
                let on = dtypes(&tested).remove(0);
                assert_as_written_out(on, 256.0, (name, len), |run| formula(run, [2, 3, len]));
            };
            let key = Key::new(5);
            check("offset", &|run, shape| norm(run, shape, false, key.with_offset((1 << 34) - 9)));
            check("shard", &|run, shape| norm(run, shape, false, key.shard([4, 5, 70], [1, 2, 3])));
            check("pcg32", &|run, shape| norm(run, shape, false, key.with_engine(Engine::Pcg32)));
            check("xorwow", &|run, shape| norm(run, shape, false, key.with_engine(Engine::Xorwow)));
            check("rows", &|run, shape| {
                norm(run, shape, false, &RowKeys::new(key.split::<2>(), &run.device).unwrap())
            });
            check("generator", &|run, shape| {
                let rng = &DeviceGenerator::new(key, &run.device).unwrap();
                [norm(run, shape, false, rng), norm(run, shape, false, rng)].concat()
            });
        }
    }
}

#[test]
fn a_softmax_has_the_values_and_gradients_of_its_formula() {
    for tested in devices() {
        for (number, on) in dtypes(&tested).into_iter().enumerate() {
            let lengths = if number == 0 { &LENGTHS[..] } else { &LENGTHS[1..3] };
            for (&len, quiet) in lengths.iter().zip([false, true].into_iter().cycle()) {
                let epsilons = if on.1.size() == 2 { 8.0 } else { 64.0 };
                assert_as_written_out(on.clone(), epsilons, (len, quiet), |run| {
                    let shape = [2, 2, 3, len];
                    let (x, options) = (run.given(shape, 1), run.options(shape, quiet));
                    let weights = match run.written_out {
                        true => softmax(x.clone(), &options).random_dropout(P, Key::new(5)),
                        false => x.clone().random_softmax_dropout(P, &options, Key::new(5)),
                    };
                    // Weights are small, so their errors would hide.
                    run.results(weights * (len as f64 / 16.0).max(1.0), &[x], &[])
                });
            }
        }
    }
}

#[test]
fn a_nan_score_spoils_its_own_row_and_an_infinite_one_hides() {
    for tested in devices() {
        let (nan, hidden) = (f32::NAN, f32::NEG_INFINITY);
        let scores = Tensor::<2>::from_data(
            [[0.0, nan, 1.0, 2.0], [hidden, 3.0, 3.0, hidden]],
            &tested.device,
        );
        let weights =
            floats(scores.random_softmax_dropout(0.0, &SoftmaxOptions::default(), Key::new(0)));
        assert!(weights[..4].iter().all(|weight| weight.is_nan()), "{tested:?} {weights:?}");
        assert_close(&weights[4..], &[0.0, 0.5, 0.5, 0.0], 1e-6, &tested);
    }
}

fn attention(run: &Run, scores: [usize; 4], source: impl KeySource) -> Results {
    let [batch, heads, queries, keys] = scores;
    let shapes = [[batch, heads, queries, 8], [batch, heads, keys, 8], [batch, heads, keys, 4]];
    let leaves: [_; 3] = std::array::from_fn(|at| run.given(shapes[at], at as u64));
    // Under checkpointing, these sums are made again for the backward pass.
    let ([query, key, value], options) =
        (leaves.clone().map(|leaf| leaf + 0.125), run.options(scores, false));
    let context = match run.written_out {
        true => {
            softmax(query.matmul(key.transpose()), &options).random_dropout(P, source).matmul(value)
        }
        false => query.random_attention(key, value, P, &options, source),
    };
    run.results(context, &leaves, &[])
}

fn attention_has_the_values_and_gradients_of_its_formula(devices: Vec<Tested>) {
    for tested in devices {
        let (device, key) = (tested.device.clone().autodiff(), Key::new(5));
        // A GPU may multiply matrices with ten bits of mantissa, and has larger blocks.
        let (epsilons, long) =
            if tested.backend == Backend::Flex { (64.0, 1100) } else { (32_768.0, 4200) };
        for device in [device.clone(), device.clone().gradient_checkpointing()] {
            assert_as_written_out((device, DType::F32), epsilons, "short", |run| {
                attention(run, [2, 3, 5, 7], key)
            });
        }
        let (on, scores) = ((device, DType::F32), [2, 1, long, long + 1]);
        assert_as_written_out(on.clone(), epsilons, "blocks", |run| attention(run, scores, key));
        assert_as_written_out(on, epsilons, "blocks of keyed rows", |run| {
            attention(
                run,
                scores,
                RowKeys::new(key.split::<4>(), &run.device).unwrap().shard_batch(4, 1),
            )
        });
    }
}
slow_beyond_flex!(attention_has_the_values_and_gradients_of_its_formula);

#[test]
fn attention_keeps_no_scores_for_its_backward_pass() {
    let run = Run { device: Device::flex().autodiff(), dtype: DType::F32, written_out: false };
    let (x, mut kept) = (run.given([1, 1, 2048, 4], 1), None);
    let held = allocation_counter::measure(|| {
        kept = Some(x.clone().random_attention(
            x.clone(),
            x.clone(),
            P,
            &SoftmaxOptions::default(),
            Key::new(0),
        ));
    });
    // The scores alone would take 16 MiB.
    assert!(held.bytes_current < 1 << 20, "{held:?}");
    assert!(x.grad(&kept.unwrap().sum().backward()).is_some());
}

#[test]
fn tensors_that_do_not_fit_are_refused_and_take_no_words() {
    let (device, rng, options) =
        (&Device::flex(), &mut Generator::new(0), &SoftmaxOptions::default());
    let ones = |shape: [usize; 3]| Tensor::<3>::ones(shape, device);
    let (x, norm) = (|| ones([2, 3, 4]), &LayerNormConfig::new(4).init(device));
    let mut add = |p, residual, norm| x().try_random_dropout_add_norm(p, residual, norm, &mut *rng);
    assert_refused(add(1.5, x(), norm), &["`p`", "1.5"]);
    assert_refused(add(P, ones([2, 1, 4]), norm), &["`residual`", "[2, 3, 4]"]);
    assert_refused(add(P, x().cast(DType::F64), norm), &["`residual`", "F32"]);
    assert_refused(add(P, x(), &LayerNormConfig::new(5).init(device)), &["`norm`", "5"]);

    let mut attend =
        |key, value, options| x().try_random_attention(key, value, P, options, &mut *rng);
    assert_refused(attend(ones([1, 3, 4]), x(), options), &["`key`", "[1, 3, 4]"]);
    assert_refused(attend(ones([2, 0, 4]), ones([2, 0, 4]), options), &["`key`", "above 0"]);
    assert_refused(attend(x(), ones([2, 5, 4]), options), &["`value`", "[2, 5, 4]"]);
    let masks = AttentionMasks { pad: Some(Tensor::<2, Bool>::empty([2, 4], device)), attn: None };
    let masked = SoftmaxOptions { masks, ..Default::default() };
    assert_refused(attend(x(), x(), &masked), &["`pad`", "[2, 3, 3]"]);
    let unscaled = SoftmaxOptions { scale: Some(f64::NAN), ..Default::default() };
    assert_refused(attend(x(), x(), &unscaled), &["`scale`", "finite"]);
    assert_eq!(rng.offset(), 0);
}
