//! The cases of dropout, alone and in a training step.

use crate::{device::Backend, draws::sizes, gradient::loss_with_gradient, harness::Bench};
use burn::{
    module::{Module, ModuleMapper, Param},
    nn::{DropoutConfig, transformer as theirs},
    optim::{AdamConfig, GradientsParams, ModuleOptimizer},
    tensor::{DType, Device, Tensor},
};
use burn_rng::{
    nn::{Init, Seeded, transformer as ours},
    prelude::*,
};

const P: f64 = 0.1;

fn mebibytes_in_use(device: &Device) -> Option<f64> {
    device.sync().unwrap();
    device.memory_pool_usage().map(|usage| usage.bytes_in_use as f64 / f64::from(1 << 20))
}

pub fn dropout(bench: &Bench) {
    let (device, [len, _]) = (&bench.device.clone().autodiff(), sizes(bench));
    let builtin = &DropoutConfig::new(P).init();
    let input = |dtype| Tensor::<1>::random_normal([len], 0.0, 1.0, bench.key(), (device, dtype));
    let ours = |x: Tensor<1>| x.random_dropout(P, bench.source(bench.key()));

    for dtype in [DType::F32, DType::BF16] {
        let case = bench.case(format!("dropout/{}/{len}", dtype.name()), len);
        let Some(case) = case.filter(|_| device.supports_dtype(dtype)) else { continue };
        let x = &input(dtype);
        let mut case = case
            .op("ours", || ours(x.clone()))
            .op("builtin", || builtin.forward(x.clone()))
            .op("copy", || -x.clone());
        if bench.backend == Backend::Cpu {
            let on_flex = Tensor::<1>::from_data(x.to_data(), (&Device::flex(), dtype));
            case = case.op("flex", move || ours(on_flex.clone()));
        }
        case.run();
    }

    let Some(case) = bench.case(format!("dropout-backward/f32/{len}"), len) else { return };
    let x = &input(DType::F32).require_grad();
    let gradient = &input(DType::F32).without_autodiff();
    // The output is kept too, or fusion would skip the forward pass.
    let both_ways =
        |y: Tensor<1>| (x.grad(&loss_with_gradient(y.clone(), gradient.clone()).backward()), y);
    case.op("ours", || both_ways(ours(x.clone())))
        .op("builtin", || both_ways(builtin.forward(x.clone())))
        .run();

    let kept = |forward: &dyn Fn(Tensor<1>) -> Tensor<1>| {
        let before = mebibytes_in_use(device)?;
        let output = forward(x.clone());
        let kept = mebibytes_in_use(device)? - before - (len * 4) as f64 / f64::from(1 << 20);
        drop(output.backward());
        Some(kept)
    };
    if let (Some(ours), Some(builtin)) = (kept(&ours), kept(&|x| builtin.forward(x))) {
        println!(
            "  kept for backward, beyond the output: ours {ours:.0} MiB | builtin {builtin:.0} MiB"
        );
    }
}

/// Casts a model's weights.
pub struct Cast(pub DType);

impl ModuleMapper for Cast {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        param.map(|tensor| {
            let tracked = tensor.is_require_grad();
            tensor.cast(self.0).detach().set_require_grad(tracked)
        })
    }
}

/// A model with its Adam.
struct Trainer<'a, M: Module> {
    model: M,
    optimizer: ModuleOptimizer,
    loss: &'a dyn Fn(&M) -> Tensor<1>,
}

impl<'a, M: Module> Trainer<'a, M> {
    fn new(model: M, loss: &'a dyn Fn(&M) -> Tensor<1>) -> Self {
        Self { model, optimizer: AdamConfig::new().init(), loss }
    }

    /// Takes a step, and calls `midway` where the forward pass ends, with every activation alive.
    fn step<T>(&mut self, midway: impl FnOnce() -> T) -> T {
        let loss = (self.loss)(&self.model);
        let (device, seen) = (loss.device(), midway());
        let gradients = GradientsParams::from_grads(loss.backward(), &self.model);
        self.model = self.optimizer.step(1e-5, self.model.clone(), gradients);
        device.flush().unwrap();
        seen
    }

    /// All that the device holds where a second forward pass ends.
    fn mebibytes(mut self, device: &Device) -> f64 {
        self.step(|| ());
        self.step(|| mebibytes_in_use(device)).unwrap_or(f64::NAN)
    }
}

/// A whole step of an encoder of BERT-base's width, with Adam. Its figure is tokens a second.
pub fn transformer_step(bench: &Bench, name: &str, dtype: DType, [batch, len, layers]: [usize; 3]) {
    let case = bench.case(format!("{name}-step/{}/{batch}x{len}", dtype.name()), batch * len);
    let Some(case) = case.filter(|_| bench.is_gpu() && bench.device.supports_dtype(dtype)) else {
        return;
    };
    let device = &bench.device.clone().autodiff();
    let input =
        Tensor::<3>::random_normal([batch, len, 768], 0.0, 1.0, bench.key(), (device, dtype));
    let model = |p| {
        let config = theirs::TransformerEncoderConfig::new(768, 3072, 12, layers).with_dropout(p);
        config.init(device).reinitialize(&Init::new(Key::new(0))).map(&mut Cast(dtype))
    };
    let our_loss = |model: &Seeded<ours::TransformerEncoder>| {
        model.forward(ours::TransformerEncoderInput::new(input.clone())).square().mean()
    };
    let their_loss = |model: &theirs::TransformerEncoder| {
        model.forward(theirs::TransformerEncoderInput::new(input.clone())).square().mean()
    };
    let ours =
        |p| Trainer::new(ours::TransformerEncoder::from(model(p)).seeded(bench.key()), &our_loss);
    let builtin = || Trainer::new(model(P), &their_loss);
    let in_use = [ours(P).mebibytes(device), builtin().mebibytes(device)];
    let (mut dropping, mut plain, mut builtin) = (ours(P), ours(0.0), builtin());
    case.op("ours", move || dropping.step(|| ()))
        .op("no dropout", move || plain.step(|| ()))
        .op("builtin", move || builtin.step(|| ()))
        .run();
    println!(
        "  in use after the forward pass: ours {:.0} MiB | builtin {:.0} MiB",
        in_use[0], in_use[1]
    );
}
