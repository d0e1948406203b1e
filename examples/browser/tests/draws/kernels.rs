//! A draw from each family of kernels, since a browser's shader compiler is stricter than wgpu's own.

use crate::{
    Call, Tier, assert_close,
    cases::{self, Pending, pending},
    webgpu, widen,
};
use burn::tensor::{DType, Device, Float, Int, Tensor};
use burn_rng::{
    Distribution,
    prelude::*,
    torch::{Card, CudaGenerator, TorchGenerator},
};
use wasm_bindgen_test::{console_log, wasm_bindgen_test};

const KEY: Key = Key::new(5);
const ROW_LENS: [usize; 2] = [10, 5000];

/// Within `tolerance` of the largest value, or of 1.
async fn assert_agree(name: &str, tolerance: f64, draw: impl Fn(&Device) -> Pending) {
    // The last name says which kernel it was, if the browser's GPU process dies.
    console_log!("{name}");
    let (actual, host) = (draw(&webgpu().await), draw(&Device::flex()));
    let (actual, host) = (widen(&actual.await), widen(&host.await));
    let largest = host.iter().fold(1.0, |largest: f64, x| largest.max(x.abs()));
    assert_close(&actual, &host, tolerance * largest, name);
}

fn floats(shape: [usize; 2], distribution: &impl Distribution<Float>, device: &Device) -> Pending {
    pending(Tensor::<2>::random_with(shape, distribution, KEY, device))
}

fn ints(shape: [usize; 2], distribution: &impl Distribution<Int>, device: &Device) -> Pending {
    pending(Tensor::<2, Int>::random_with(shape, distribution, KEY, (device, DType::I32)))
}

fn ramp(len: usize, last: f32, device: &Device) -> Tensor<1> {
    Tensor::from_floats(&*Vec::from_iter((1..=len).map(|at| last * at as f32 / len as f32)), device)
}

#[wasm_bindgen_test]
async fn every_engine_from_any_offset() {
    let gpu = webgpu().await;
    let normal = cases::all().into_iter().find(|case| case.name == "normal/f32").unwrap();
    for &engine in Engine::ALL {
        for (len, offset) in [(1000, 1 << 40), ((1 << 21) + 5, 1)] {
            let call = Call::flat(len, KEY.with_engine(engine).with_offset(offset));
            let (actual, host) = (normal.start(call, &gpu), normal.start(call, &Device::flex()));
            Tier::Close(8.0).assert_agrees(&actual.await, &host.await, false, call);
        }
    }
}

#[wasm_bindgen_test]
async fn paths_and_fields() {
    for steps in [7, 1024, 20_001] {
        assert_agree("fGN", 1e-5, |on| floats([3, steps], &Fgn::new(0.7).unwrap(), on)).await;
        assert_agree("fBm", 1e-4, |on| floats([3, steps], &Fbm::new(0.3).unwrap(), on)).await;
    }
    let each = |on: &Device| Fgn::per_path(ramp(3, 0.9, on));
    assert_agree("an exponent each", 1e-4, |on| floats([3, 200], &each(on), on)).await;
    let rough = RiemannLiouville::new(0.1).unwrap();
    assert_agree("Riemann-Liouville", 1e-5, |on| floats([3, 200], &rough, on)).await;
    let reverting = FractionalOu::new(0.1, 0.2, 0.3).unwrap();
    assert_agree("Ornstein-Uhlenbeck", 1e-4, |on| floats([3, 200], &reverting, on)).await;
    let field = GaussianField::new(&Covariance::matern(0.5, 4.0).unwrap(), [40.0, 20.0]).unwrap();
    assert_agree("field", 1e-5, |on| floats([40, 20], &field, on)).await;
    let bridge = BrownianMotion::new((1..=64).map(f64::from)).unwrap();
    assert_agree("bridge", 1e-5, |on| floats([3, 64], &bridge, on)).await;
    let vectors = MultivariateNormal::new([1.0; 2], [[2.0, 1.0], [1.0, 2.0]]).unwrap();
    assert_agree("vectors", 1e-5, |on| floats([50, 2], &vectors, on)).await;
}

#[wasm_bindgen_test]
async fn classes() {
    for len in ROW_LENS {
        let logits = |on: &Device| Categorical::from_logits(ramp(len, 4.0, on));
        assert_agree("classes", 0.0, |on| ints([4, 3], &logits(on), on)).await;
        let distinct = |on: &Device| logits(on).without_replacement();
        assert_agree("distinct classes", 0.0, |on| ints([4, 3], &distinct(on), on)).await;
    }
}

#[wasm_bindgen_test]
async fn filtered_classes() {
    for len in ROW_LENS {
        let top = |on: &Device| {
            Categorical::from_logits(ramp(len, 4.0, on))
                .with_top_k(8)
                .unwrap()
                .with_top_p(0.8)
                .unwrap()
        };
        assert_agree("top classes", 0.0, |on| ints([4, 3], &top(on), on)).await;
    }
}

#[wasm_bindgen_test]
async fn orders() {
    for len in ROW_LENS {
        let order =
            |on: &Device| Categorical::from_weights(ramp(len, 4.0, on)).without_replacement();
        assert_agree("weighted order", 0.0, |on| ints([4, len.min(80)], &order(on), on)).await;
        assert_agree("permutation", 0.0, |on| ints([4, len], &Permutation, on)).await;
    }
}

#[wasm_bindgen_test]
async fn shares_and_counts() {
    for len in ROW_LENS {
        let shares = |on: &Device| Dirichlet::new(ramp(len, 4.0, on));
        assert_agree("Dirichlet", 1e-4, |on| floats([4, len], &shares(on), on)).await;
        let counts = |on: &Device| Multinomial::from_weights(90, ramp(len, 4.0, on)).unwrap();
        assert_agree("multinomial", 0.0, |on| floats([4, len], &counts(on), on)).await;
    }
}

#[wasm_bindgen_test]
async fn sobol_points() {
    for len in ROW_LENS {
        assert_agree("Sobol", 0.0, |on| floats([16, len], &Sobol::new(), on)).await;
    }
    assert_agree("Sobol normals", 1e-5, |on| floats([16, 64], &Sobol::new().normal(), on)).await;
}

#[wasm_bindgen_test]
async fn orthogonal_matrices() {
    let orthogonal = Orthogonal::new(1.0).unwrap();
    assert_agree("orthogonal", 1e-4, |on| floats([40, 70], &orthogonal, on)).await;
}

#[wasm_bindgen_test]
async fn tensor_parameters_row_keys_and_pytorch() {
    let counts = |on: &Device| Poisson::per_element(ramp(64, 32.0, on));
    assert_agree("Poisson", 0.0, |on| floats([16, 64], &counts(on), on)).await;
    let trials = |on: &Device| Binomial::per_element(ramp(64, 128.0, on), ramp(64, 1.0, on));
    assert_agree("binomial", 0.0, |on| floats([16, 64], &trials(on), on)).await;
    assert_agree("row keys", 1e-6, |on| {
        let keys = RowKeys::from_ids(KEY, Tensor::from_ints([-3, 7, 1 << 30], on)).unwrap();
        pending(Tensor::<2>::random_normal([3, 50], 0.0, 1.0, &keys, on))
    })
    .await;
    assert_agree("PyTorch", 1e-5, |on| {
        let mut generator = CudaGenerator::new(42, Card::with_threads(2048).unwrap());
        pending(generator.randn::<1>([5000], on).unwrap())
    })
    .await;
}

#[wasm_bindgen_test]
async fn dropout_in_a_fused_chain_and_its_gradient() {
    assert_agree("gradient", 1e-6, |on| {
        let x = ramp(1000, 1.0, &on.clone().autodiff()).require_grad();
        let y = (x.clone() * 2.0).random_add_normal(0.1, KEY).random_dropout(0.3, KEY.fold_in(1));
        let gradients = (y.clone() * y).sum().backward();
        pending(x.grad(&gradients).unwrap())
    })
    .await;
}
