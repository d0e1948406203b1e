//! Random programs of draws, views and ops. The ops round alike everywhere, even if a compiler joins them.

use super::{assert_as_on_flex, computed, fusing};
use crate::support::{cube_devices, floats, seeded_runner};
use burn::tensor::{Bool, DType, Device, Tensor, TensorData, s};
use burn_rng::prelude::*;
use proptest::{prelude::*, sample::select};

/// Rows that take each vector width, and that CUDA pads.
const ROWS: [usize; 9] = [1, 2, 3, 4, 6, 8, 16, 20, 33];

#[derive(Clone, Copy, Debug)]
enum Op {
    Normal,
    Uniform,
    /// Of a shape that broadcasts.
    NarrowNormal,
    Transposed,
    Padded,
    Bias,
    Dropout,
    SharedDropout,
    AddNormal,
    MaskedByCoins,
    Add,
    Subtract,
    Double,
    Reshaped,
    SwappedTwice,
    /// Leaves the generator inside a block.
    Skip,
}

/// Those that matter most come up twice as often.
const OPS: [Op; 20] = {
    use Op::*;
    [
        Normal,
        Normal,
        Uniform,
        NarrowNormal,
        Transposed,
        Padded,
        Bias,
        Dropout,
        Dropout,
        SharedDropout,
        AddNormal,
        MaskedByCoins,
        Add,
        Add,
        Add,
        Subtract,
        Double,
        Reshaped,
        SwappedTwice,
        Skip,
    ]
};

/// An op, and whether its operand stays alive. One that does not may be overwritten in place.
type Step = (Op, bool);

fn given(shape: [usize; 3], device: &Device, dtype: DType) -> Tensor<3> {
    let values: Vec<_> = (0..shape.iter().product()).map(|i| (i % 13) as f32 / 4.0 - 1.5).collect();
    Tensor::from_data(TensorData::new(values, shape), (device, dtype))
}

/// Runs the steps on a stack, and reads all that is left.
fn run(steps: &[Step], row: usize, device: &Device, dtype: DType) -> Vec<f64> {
    let (shape, options, mut rng) = ([3, 5, row], (device, dtype), Generator::new(1));
    let mut stack = vec![given(shape, device, dtype)];
    let mut kept = Vec::new();
    for &(op, keep) in steps {
        let top = stack.pop().unwrap();
        kept.extend(keep.then(|| top.clone()));
        let source = fusing(&mut rng);
        let mut push = |top, new| {
            stack.push(top);
            new
        };
        let result = match op {
            Op::Normal => push(top, Tensor::random_normal(shape, 0.25, 0.75, source, options)),
            Op::Uniform => push(top, Tensor::random_uniform(shape, -1.0, 2.0, source, options)),
            Op::NarrowNormal => {
                push(top, Tensor::random_normal([3, 1, row], 0.0, 1.0, source, options).abs())
            }
            Op::Transposed => push(top, given([3, row, 5], device, dtype).swap_dims(1, 2)),
            Op::Padded => push(top, given([3, 5, row + 4], device, dtype).slice(s![.., .., ..row])),
            Op::Bias => top + given([1, 1, row], device, dtype),
            Op::Dropout => top.random_dropout(0.3, source),
            Op::SharedDropout => top.random_dropout_shared(0.3, &[1], source),
            Op::AddNormal => top.random_add_normal(0.5, source),
            Op::MaskedByCoins => {
                let coins = Tensor::<3, Bool>::random_bernoulli(top.shape(), 0.4, source, device);
                top.mask_fill(coins, 0.5)
            }
            Op::Add => stack.pop().into_iter().fold(top, |top, other| other + top),
            Op::Subtract => stack.pop().into_iter().fold(top, |top, other| other - top),
            Op::Double => top * 2.0,
            Op::Reshaped => {
                let shape = top.shape();
                (top.reshape([1, -1, 1]).random_dropout(0.2, source) + 1.0).reshape(shape)
            }
            Op::SwappedTwice => {
                (top.swap_dims(0, 2).random_add_normal(0.5, source) + 1.0).swap_dims(0, 2)
            }
            Op::Skip => {
                rng.skip(1).unwrap();
                top
            }
        };
        stack.push(result);
    }
    stack.into_iter().chain(kept).flat_map(floats).collect()
}

#[test]
fn random_programs_give_the_values_of_flex() {
    for tested in cube_devices() {
        let steps = prop::collection::vec((select(&OPS[..]), prop::bool::weighted(0.2)), 2..10);
        let dtypes = [vec![DType::F32], computed(&tested)].concat();
        let programs = (steps, select(&ROWS[..]), select(dtypes));
        let check = |(steps, row, dtype): (Vec<Step>, usize, DType)| {
            assert_as_on_flex(&tested, dtype, (&steps, row), |device| {
                run(&steps, row, device, dtype)
            });
            Ok(())
        };
        seeded_runner(96).run(&programs, check).unwrap();
    }
}
