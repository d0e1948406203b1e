//! Initialising layers as PyTorch's constructors do.

use crate::support::{assert_refused, floats};
use burn::{
    module::{Module, ModuleMapper, Param},
    nn::{conv::*, *},
    tensor::{DType, Device, Tensor},
};
use burn_rng::torch::{CpuGenerator, TorchGenerator};

/// The model of `scripts/torch_fixtures.py`.
#[derive(Module, Debug)]
struct Layers {
    linears: Vec<Linear>,
    line: Conv1d,
    plane: Conv2d,
    norm: LayerNorm,
    volume: Conv3d,
    transposed: ConvTranspose2d,
    embedding: Embedding,
}

/// Casts each parameter, and notes its values.
struct Cast(DType, Vec<Vec<f64>>);

impl ModuleMapper for Cast {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        self.1.push(floats(param.val()));
        param.map(|old| Tensor::from_data(old.to_data(), (&old.device(), self.0)))
    }
}

/// The parameters, in PyTorch's order and layout.
pub fn reset_layers(
    generator: &mut impl TorchGenerator,
    device: &Device,
    dtype: DType,
) -> Vec<f64> {
    let columns = LinearConfig::new(5, 3).with_bias(false).with_layout(LinearLayout::Col);
    let layers = Layers {
        linears: vec![LinearConfig::new(7, 5).init(device), columns.init(device)],
        line: Conv1dConfig::new(3, 4, 5).init(device),
        plane: Conv2dConfig::new([4, 6], [3, 2]).with_groups(2).init(device),
        norm: LayerNormConfig::new(3).init(device),
        volume: Conv3dConfig::new([2, 3], [2; 3]).init(device),
        transposed: ConvTranspose2dConfig::new([4, 6], [3; 2]).with_groups(2).init(device),
        embedding: EmbeddingConfig::new(11, 3).init(device),
    };
    let mut layers = generator.reset_parameters(&layers.map(&mut Cast(dtype, Vec::new()))).unwrap();
    for linear in &mut layers.linears {
        linear.weight = Param::from_tensor(linear.weight.val().transpose());
    }
    let mut read = Cast(dtype, Vec::new());
    layers.map(&mut read);
    read.1.concat()
}

#[test]
fn reset_layers_still_train_unless_they_were_frozen() {
    let (mut generator, device) = (CpuGenerator::new(1), Device::flex().autodiff());
    let linear = generator.reset_parameters(&LinearConfig::new(3, 2).init(&device)).unwrap();
    let gradients = linear.forward(Tensor::<2>::ones([1, 3], &device)).sum().backward();
    assert_eq!(floats(linear.weight.grad(&gradients).unwrap()), [1.0; 6]);
    let frozen = generator.reset_parameters(&linear.no_grad()).unwrap();
    assert!(!frozen.weight.val().is_require_grad());
}

#[test]
fn layers_that_pytorch_draws_differently_are_refused() {
    let (mut generator, device) = (CpuGenerator::new(1), Device::flex());
    let linear = LinearConfig::new(3, 2).init(&device);
    assert_refused(generator.reset_parameters(&vec![linear.clone(), linear]), &["1.weight", "tie"]);
    let lstm = LstmConfig::new(3, 2, true).init(&device);
    assert_refused(generator.reset_parameters(&lstm), &["GateController"]);
    let attention = attention::MultiHeadAttentionConfig::new(4, 2).init(&device);
    assert_refused(generator.reset_parameters(&attention), &["query.weight", "MultiHeadAttention"]);
    assert_eq!(generator, CpuGenerator::new(1));
}

#[test]
fn a_deformable_convolution_is_reset_as_a_plain_one() {
    let (reset, device) = (|| CpuGenerator::new(1), Device::flex());
    let plain = reset().reset_parameters(&Conv2dConfig::new([4, 6], [3, 2]).init(&device)).unwrap();
    let deformable = DeformConv2dConfig::new([4, 6], [3, 2]).init(&device);
    let deformable = reset().reset_parameters(&deformable).unwrap();
    assert_eq!(floats(deformable.weight.val()), floats(plain.weight.val()));
    assert_eq!(floats(deformable.bias.unwrap().val()), floats(plain.bias.unwrap().val()));
}
