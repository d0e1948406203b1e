//! The cases of dropout, alone and in a training step.

use crate::{device::Backend, draws::sizes, gradient::loss_with_gradient, harness::Bench};
use burn::{
    module::{Module, ModuleMapper, Param},
    nn::{DropoutConfig, transformer as theirs},
    optim::{AdamConfig, GradientsParams},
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
struct Cast(DType);

impl ModuleMapper for Cast {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        param.map(|tensor| tensor.cast(self.0).detach().require_grad())
    }
}

fn stepping<'a, M: Module + 'a>(
    mut model: M,
    loss: &'a impl Fn(&M) -> Tensor<1>,
    device: &'a Device,
) -> impl FnMut() + 'a {
    let mut optimizer = AdamConfig::new().init();
    move || {
        let gradients = GradientsParams::from_grads(loss(&model).backward(), &model);
        model = optimizer.step(1e-5, model.clone(), gradients);
        device.flush().unwrap();
    }
}

/// A whole step of a BERT-base-sized encoder, with Adam. Its figure is tokens a second.
pub fn transformer_step(bench: &Bench, dtype: DType) {
    let [batch, len] = [16, 512];
    let case = bench.case(format!("bert-step/{}/{batch}x{len}", dtype.name()), batch * len);
    let Some(case) = case.filter(|_| bench.is_gpu() && bench.device.supports_dtype(dtype)) else {
        return;
    };
    let device = &bench.device.clone().autodiff();
    let input =
        Tensor::<3>::random_normal([batch, len, 768], 0.0, 1.0, bench.key(), (device, dtype));
    let with_dropout = |p| {
        let config = theirs::TransformerEncoderConfig::new(768, 3072, 12, 12).with_dropout(p);
        config.init(device).reinitialize(&Init::new(Key::new(0))).map(&mut Cast(dtype))
    };
    let (builtin, plain) = (with_dropout(P), with_dropout(0.0));
    let model = ours::TransformerEncoder::from(builtin.clone()).seeded(bench.key());
    let our_loss = |model: &Seeded<ours::TransformerEncoder>| {
        model.forward(ours::TransformerEncoderInput::new(input.clone())).square().mean()
    };
    let their_loss = |model: &theirs::TransformerEncoder| {
        model.forward(theirs::TransformerEncoderInput::new(input.clone())).square().mean()
    };
    case.op("ours", stepping(model.clone(), &our_loss, device))
        .op("builtin", stepping(builtin.clone(), &their_loss, device))
        .op("no dropout", stepping(plain, &their_loss, device))
        .run();

    // Use peaks where the forward pass ends, with every activation alive.
    let in_use = |loss: Tensor<1>| {
        let in_use = mebibytes_in_use(device).unwrap_or(f64::NAN);
        drop(loss.backward());
        in_use
    };
    let (ours, builtin) = (in_use(our_loss(&model)), in_use(their_loss(&builtin)));
    println!("  in use after the forward pass: ours {ours:.0} MiB | builtin {builtin:.0} MiB");
}
