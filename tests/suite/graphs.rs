//! Draws inside captured graphs.

use crate::support::{
    Backend, assert_close, assert_refused, backends, devices, floats, passed_in_own_process,
};
use burn::{
    nn::transformer::TransformerEncoderConfig,
    tensor::{Device, Int, Tensor},
};
use burn_rng::{
    graph::{DeviceGenerator, capture},
    nn::{AttentionMasks, Init},
    prelude::*,
};
use cubecl::future::block_on;
use std::cell::RefCell;

/// One of each kind of launch.
macro_rules! step {
    ($source:expr, $noise:expr, $device:expr) => {{
        let normals = Tensor::<1>::random_normal([101], 0.0, 1.0, $source, $device)
            .random_dropout(0.5, $source);
        let order = Tensor::<1, Int>::random_with([101], &Permutation, $source, $device).float();
        normals + order + Tensor::<1>::random_with([101], $noise, $source, $device)
    }};
}

/// While CUDA records a graph, other threads' reads fail.
fn passed_apart() -> bool {
    backends().contains(&Backend::Cuda) && passed_in_own_process("")
}

#[test]
fn replays_equal_plain_calls_from_the_position_before_the_capture() {
    if passed_apart() {
        return;
    }
    for tested in devices() {
        let (device, noise) = (&tested.device, &Fgn::new(0.7).unwrap());
        let (rng, mut plain) =
            (DeviceGenerator::new(Key::new(1), device).unwrap(), Generator::new(1));
        assert_eq!(floats(step!(&rng, noise, device)), floats(step!(&mut plain, noise, device)));

        let mut graph = capture(&rng, || step!(&rng, noise, device));
        assert!(graph.is_hardware() || tested.backend != Backend::Cuda);
        assert_eq!(rng.state(), plain.state());
        // SAFETY: the generator and the plan outlive the graph, and only this thread uses its tensors.
        let replays = [(); 3].map(|()| floats(unsafe { graph.replay() }.clone()));
        assert!(replays[0] != replays[1] && replays[1] != replays[2]);
        assert_eq!(
            replays,
            [(); 3].map(|()| floats(step!(&mut plain, noise, device))),
            "{:?}",
            tested.backend
        );
        assert_eq!(rng.state(), plain.state());
    }
}

#[test]
fn plain_draws_between_replays_of_many_steps_overlap_nothing() {
    if passed_apart() {
        return;
    }
    for tested in devices() {
        let device = &tested.device;
        let (rng, mut plain) =
            (DeviceGenerator::new(Key::new(1), device).unwrap(), Generator::new(1));
        let start = Tensor::<1>::zeros([50], device);
        macro_rules! walk {
            ($source:expr) => {
                (0..40).fold(start.clone(), |x, _| x.random_bernoulli_like(0.5, $source) + x)
            };
        }
        let mut graph = capture(&rng, || walk!(&rng));
        for _ in 0..3 {
            // SAFETY: the generator and the start outlive the graph, and only this thread uses its tensors.
            assert_eq!(floats(unsafe { graph.replay() }.clone()), floats(walk!(&mut plain)));
            assert_eq!(floats(walk!(&rng)), floats(walk!(&mut plain)), "{tested:?}");
        }
        assert_eq!(rng.state(), plain.state());
    }
}

#[test]
fn slopes_need_no_host_key_in_a_capture() {
    let device = &Device::flex().autodiff();
    let rng = DeviceGenerator::new(Key::new(1), device).unwrap();
    let alpha = Tensor::<1>::ones([3], device).require_grad();
    let (shares, gamma) = (Dirichlet::new(alpha.clone()), Gamma::per_element(alpha.clone(), 1.0));
    let graph = capture(&rng, || {
        alpha.random_like_with(&shares, &rng) + alpha.random_like_with(&gamma, &rng)
    });
    assert!(graph.output().is_tracked());
}

#[test]
fn a_graph_keeps_the_tables_that_it_reads() {
    if passed_apart() {
        return;
    }
    for tested in devices() {
        let device = &tested.device;
        let (rng, mut plain) =
            (DeviceGenerator::new(Key::new(1), device).unwrap(), Generator::new(1));
        let noise = RefCell::new(Fgn::new(0.7).unwrap());
        let mut graph = capture(&rng, || step!(&rng, &*noise.borrow(), device));
        // Frees the tables, and offers their memory to others.
        noise.replace(Fgn::new(0.7).unwrap());
        let others = Vec::from_iter(
            (1..300).map(|len| Tensor::<1>::from_floats(&vec![9.0; len][..], device)),
        );
        device.sync().unwrap();
        // SAFETY: the closure reads no tensor from outside, and only this thread uses the graph.
        let replayed = floats(unsafe { graph.replay() }.clone());
        assert_eq!(replayed, floats(step!(&mut plain, &*noise.borrow(), device)), "{tested:?}");
        drop(others);
    }
}

#[test]
fn an_awaited_state_is_that_of_the_call() {
    for tested in devices() {
        let rng = DeviceGenerator::new(Key::new(1), &tested.device).unwrap();
        let draw = || floats(Tensor::<1>::random_normal([10], 0.0, 1.0, &rng, &tested.device));
        draw();
        let state = rng.state_async();
        draw();
        assert_eq!([block_on(state).offset(), rng.state().offset()], [12, 24]);
    }
}

#[test]
fn a_backward_pass_uses_the_position_of_its_forward_pass() {
    for tested in devices() {
        let device = tested.device.clone().autodiff();
        let rng = DeviceGenerator::new(Key::new(2), &device).unwrap();
        let x = Tensor::<1>::ones([64], &device).require_grad();
        let y = x.clone().random_dropout(0.5, &rng).random_dropout(0.5, &rng);
        assert_eq!(floats(x.grad(&y.clone().sum().backward()).unwrap()), floats(y));
    }
}

#[test]
fn a_host_key_inside_a_capture_is_refused() {
    if passed_apart() {
        return;
    }
    for tested in devices() {
        let (device, normal) = (&tested.device, Normal::new(0.0, 1.0).unwrap());
        let (rng, mut host) =
            (DeviceGenerator::new(Key::new(3), device).unwrap(), Generator::new(3));
        let attempt = || {
            (
                Tensor::<1>::try_random_with([4], &normal, &mut host, device).err(),
                Tensor::<1>::random_with([4], &normal, &rng, device),
            )
        };
        assert_eq!(capture(&rng, attempt).output().0, Some(burn_rng::Error::HostKeyInCapture));
        assert_eq!(host.offset(), 0);

        // Burn's own capture records only where the device has graphs.
        let attempt = || {
            (
                Tensor::<1>::try_random_with([4], &normal, Key::new(3), device).is_err(),
                Tensor::<1>::random_with([4], &normal, &rng, device),
            )
        };
        let graph = burn::tensor::capture(device, attempt);
        assert!(graph.output().0 || !graph.is_hardware());
    }
    assert_refused(
        DeviceGenerator::new(Key::new(3).with_offset(2), &Device::flex()),
        &["`offset`", "2"],
    );
}

#[test]
fn lazy_weights_and_dropout_that_is_off_may_have_host_keys_in_a_capture() {
    if passed_apart() {
        return;
    }
    for tested in devices() {
        let (device, masks) = (&tested.device, AttentionMasks::default());
        let rng = DeviceGenerator::new(Key::new(4), device).unwrap();
        let encoder = TransformerEncoderConfig::new(4, 4, 1, 1).init(device);
        let encoder = encoder.reinitialize(&Init::new(Key::new(5)));
        let x = Tensor::random_normal([1, 2, 4], 0.0, 1.0, Key::new(6), device);
        let forward = || encoder.forward_keyed(x.clone(), &masks, Key::new(7));
        let mut graph = capture(&rng, forward);
        // SAFETY: the encoder and its input outlive the graph, and only this thread uses them.
        let replayed = floats(unsafe { graph.replay() }.clone());
        assert_close(&replayed, &floats(forward()), 1e-2, tested.backend);
    }
}

#[test]
fn a_position_that_the_host_keeps_cannot_wrap() {
    let (device, uniform) = (Device::flex(), Uniform::new(0.0, 1.0).unwrap());
    let rng = DeviceGenerator::new(Key::new(5), &device).unwrap();
    let quarter = || {
        Tensor::<2>::try_random_with([1, 1], &uniform, (&rng).shard([1 << 31; 2], [0; 2]), &device)
    };
    assert!((0..3).all(|_| quarter().is_ok()));
    assert_refused(quarter(), &["past the end"]);
    assert_eq!(rng.state().offset(), 3 << 62);
}

#[test]
fn clones_on_several_threads_never_share_a_position() {
    const DRAWS: usize = 50;
    for tested in devices() {
        let device = &tested.device;
        let rng = DeviceGenerator::new(Key::new(6), device).unwrap();
        let draw = || {
            let rng = rng.clone();
            let drawn = [(); DRAWS].map(|()| Tensor::<1, Int>::random_bits([4], &rng, device));
            drawn.map(floats).concat()
        };
        let mut words = std::thread::scope(|scope| {
            [(); 4].map(|()| scope.spawn(draw)).map(|thread| thread.join().unwrap()).concat()
        });
        let mut expected = floats(Tensor::<1, Int>::random_bits([16 * DRAWS], Key::new(6), device));
        [&mut words, &mut expected].into_iter().for_each(|words| words.sort_by(f64::total_cmp));
        assert!(words == expected, "{:?}", tested.backend);
        assert_eq!(rng.state().offset(), 16 * DRAWS as u64);
    }
}

#[test]
fn a_decode_step_with_every_setting_for_each_row_can_be_captured() {
    if passed_apart() {
        return;
    }
    for tested in devices() {
        let device = &tested.device;
        let keys = RowKeys::new(Key::new(1).split::<2>(), device).unwrap();
        let (rng, mut plain) =
            (DeviceGenerator::new(Key::new(2), device).unwrap(), Generator::new(2));
        let logits = Tensor::<2>::random_normal([2, 5000], 0.0, 1.0, Key::new(3), device);
        let [temperatures, top_p, min_p] =
            [[0.7, 2.0], [0.9, 1.0], [0.0, 0.1]].map(|each| Tensor::<1>::from_floats(each, device));
        let top_k = Tensor::<1, Int>::from_ints([50, 0], device);
        let step = |positions| {
            let next = Categorical::from_logits(logits.clone())
                .with_temperatures(temperatures.clone())
                .with_top_ks(top_k.clone());
            let next = next.with_top_ps(top_p.clone()).with_min_ps(min_p.clone());
            let (tokens, log_probs) = next
                .draw_with_log_probs([2, 1], &keys.fold_in(positions).unwrap(), device)
                .unwrap();
            tokens.float() + log_probs
        };
        let mut graph = capture(&rng, || step(Tensor::random_int([2], 0, 1000, &rng, device)));
        // SAFETY: the generator and the step's tensors outlive the graph, and only this thread uses them.
        let replays = [(); 3].map(|()| floats(unsafe { graph.replay() }.clone()));
        assert_eq!(
            replays,
            [(); 3].map(|()| floats(step(Tensor::random_int([2], 0, 1000, &mut plain, device))))
        );
        assert_ne!(replays[0], replays[1]);
    }
}

#[test]
fn row_keys_in_a_capture_must_be_folded_there() {
    if passed_apart() {
        return;
    }
    for tested in devices() {
        let device = &tested.device;
        let keys = RowKeys::new(Key::new(1).split::<2>(), device).unwrap();
        let (rng, mut plain) =
            (DeviceGenerator::new(Key::new(2), device).unwrap(), Generator::new(2));
        let unit = Uniform::new(0.0, 1.0).unwrap();
        let draw =
            |steps| Tensor::<2>::random_with([2, 8], &unit, &keys.fold_in(steps).unwrap(), device);
        let mut unfolded = Some(|| Tensor::<2>::try_random_with([2, 8], &unit, &keys, device));
        let mut graph = capture(&rng, || {
            unfolded.take().into_iter().for_each(|draw| assert_refused(draw(), &["repeat"]));
            draw(Tensor::random_int([2], 0, 1000, &rng, device))
        });
        // SAFETY: the generator and the keys outlive the graph, and only this thread uses its tensors.
        let replays = [(); 2].map(|()| floats(unsafe { graph.replay() }.clone()));
        assert_eq!(
            replays,
            [(); 2].map(|()| floats(draw(Tensor::random_int([2], 0, 1000, &mut plain, device))))
        );
    }
}
