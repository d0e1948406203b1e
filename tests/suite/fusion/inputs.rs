//! Formulas on inputs of mixed layouts, widths and dtypes. Each must run as one kernel of ours, with Flex's result.

use super::{computed, fusing};
use crate::support::{
    Tested, assert_close, cube_devices, epsilon, floats, passed_in_own_process, seeded_runner,
};
use burn::tensor::{
    DType, Device, Int, Tensor, TensorData,
    module::conv2d,
    ops::ConvOptions,
    quantization::{QuantScheme, QuantStore, QuantValue, ScaleDtype},
    s,
};
use burn_rng::prelude::*;
use cubecl::logging::{LaunchObservation, LaunchObserver};
use proptest::{prelude::*, sample::select};
use std::sync::{Arc, Mutex};

/// Rows of each vector width, and ones that broadcast or swap with them.
const SHAPES: [[usize; 4]; 8] = [
    [1, 1, 1, 16],
    [1, 1, 16, 16],
    [2, 3, 8, 8],
    [2, 4, 4, 4],
    [2, 3, 6, 6],
    [2, 3, 5, 32],
    [2, 3, 7, 7],
    [2, 3, 8, 1],
];

/// How an input lies in memory.
#[derive(Clone, Copy, Debug)]
enum Layout {
    Plain,
    Transposed,
    /// In rows that are this much longer.
    Padded(usize),
    /// Of length 1 along this axis.
    Narrow(usize),
    /// Repeated along this axis, without a copy.
    Expanded(usize),
    Convolved,
    Quantised,
}

const LAYOUTS: [Layout; 12] = {
    use Layout::*;
    [
        Plain,
        Plain,
        Transposed,
        Transposed,
        Padded(1),
        Padded(2),
        Narrow(2),
        Narrow(3),
        Expanded(1),
        Expanded(3),
        Convolved,
        Quantised,
    ]
};

/// How an input joins the formula.
#[derive(Clone, Copy, Debug)]
enum Join {
    Add,
    /// As the left operand, whose storage the result may take.
    SubtractFrom,
    Multiply,
    Mask,
    /// Both as it is and transposed, where that has a shape that broadcasts.
    WithItsTranspose,
    Gathered,
    Selected,
}

const JOINS: [Join; 9] = {
    use Join::*;
    [Add, Add, SubtractFrom, SubtractFrom, Multiply, Mask, WithItsTranspose, Gathered, Selected]
};

#[derive(Clone, Copy, Debug)]
enum End {
    Stored,
    Sum,
    Mean,
    SumAlong(usize),
    MeanOfRows,
    MaxOfRows,
    Least,
    /// The terms are needed too.
    MeanAndStored,
}

const ENDS: [End; 13] = {
    use End::*;
    [
        Stored,
        Stored,
        Stored,
        Stored,
        Sum,
        Mean,
        Mean,
        SumAlong(1),
        SumAlong(3),
        MeanOfRows,
        MaxOfRows,
        Least,
        MeanAndStored,
    ]
};

#[derive(Clone, Copy, Debug)]
struct Input {
    layout: Layout,
    dtype: DType,
    join: Join,
    /// One that does not stay alive may be overwritten.
    kept: bool,
}

/// Quarters, which every dtype holds.
fn given(shape: [usize; 4], device: &Device, dtype: DType) -> Tensor<4> {
    let quarter = |at: usize| (at * 7 % 13) as f32 / 4.0 - 1.5;
    let values: Vec<_> = (0..shape.iter().product()).map(quarter).collect();
    Tensor::from_data(TensorData::new(values, shape), (device, dtype))
}

/// In blocks of four, whose values the shift keeps off the ties of rounding.
fn quantised(shape: [usize; 4], device: &Device) -> Tensor<4> {
    let scheme =
        QuantScheme::default().with_value(QuantValue::Q8S).with_store(QuantStore::PackedU32(0));
    (given(shape, device, DType::F32) + 0.0123)
        .quantize_dynamic(&scheme.per_block([4], ScaleDtype::F32))
}

fn laid_out(Input { layout, dtype, .. }: Input, shape: [usize; 4], device: &Device) -> Tensor<4> {
    let [batch, channels, rows, row] = shape;
    let narrow = |axis| {
        given(std::array::from_fn(|at| if at == axis { 1 } else { shape[at] }), device, dtype)
    };
    match layout {
        Layout::Transposed => given([batch, channels, row, rows], device, dtype).transpose(),
        Layout::Padded(more) => {
            given([batch, channels, rows, row + more], device, dtype).slice(s![.., .., .., ..row])
        }
        Layout::Narrow(axis) => narrow(axis),
        Layout::Expanded(axis) => narrow(axis).expand(shape),
        // One shape and dtype, since a software device takes long to tune each.
        Layout::Convolved if shape == SHAPES[2] => {
            let (x, weights) = (given(shape, device, DType::F32), [channels, 1, 1, 1]);
            let options = ConvOptions::new([1; 2], [0; 2], [1; 2], channels);
            conv2d(x, given(weights, device, DType::F32), None, options)
        }
        Layout::Convolved => {
            given([batch, rows, row, channels], device, dtype).permute([0, 3, 1, 2])
        }
        Layout::Quantised if row % 4 == 0 => quantised(shape, device),
        Layout::Plain | Layout::Quantised => given(shape, device, dtype),
    }
}

/// The names of the kernels that have been launched.
#[derive(Default)]
struct Launches(Mutex<Vec<String>>);

impl LaunchObserver for Launches {
    fn launched(&self, kernel: &'static str) {
        self.0.lock().unwrap().push(kernel.to_lowercase().replace('_', ""));
    }
}

/// The results of `work`, and the kernels that it launches.
fn observed(device: &Device, work: impl FnOnce() -> Vec<Tensor<4>>) -> (Vec<f64>, Vec<String>) {
    device.sync().unwrap();
    let launches = Arc::new(Launches::default());
    let observation = LaunchObservation::new(launches.clone());
    let results = work();
    device.sync().unwrap();
    drop(observation);
    let names = launches.0.lock().unwrap().clone();
    (results.into_iter().map(Tensor::dequantize).flat_map(floats).collect(), names)
}

fn run(
    (shape, inputs, end, dtype): &([usize; 4], Vec<Input>, End, DType),
    device: &Device,
) -> (Vec<f64>, Vec<String>) {
    let (shape, row) = (*shape, shape[3]);
    let tensors: Vec<_> = inputs.iter().map(|&input| laid_out(input, shape, device)).collect();
    let kept = tensors.iter().zip(inputs).filter(|(_, input)| input.kept);
    let mut results: Vec<_> = kept.map(|(tensor, _)| tensor.clone()).collect();
    let backwards = Tensor::<1, Int>::arange(0..row as i64, device).flip([0]);
    let places = backwards.clone().reshape([1, 1, 1, row]).expand(shape) + 0;
    observed(device, || {
        let mut rng = Generator::new(1);
        let mut x = Tensor::random_uniform(shape, -1.0, 1.0, fusing(&mut rng), (device, *dtype));
        for (tensor, input) in tensors.into_iter().zip(inputs) {
            // A view or a lookup fuses only on a tensor that is in memory.
            let join = if tensor.dtype().is_float() { input.join } else { Join::SubtractFrom };
            let (own, tensor) = (tensor.dims(), tensor.dequantize());
            let swaps = own[2] == own[3] || shape[2] == row;
            x = match join {
                Join::SubtractFrom => tensor.cast(*dtype) - x,
                Join::Multiply => x * tensor.cast(*dtype),
                Join::Mask if own == shape => x.mask_fill(tensor.greater_elem(0.6), 0.5),
                Join::WithItsTranspose if swaps => {
                    x * tensor.clone().cast(*dtype) + tensor.transpose().cast(*dtype)
                }
                Join::Gathered if own == shape => x + tensor.gather(3, places.clone()).cast(*dtype),
                Join::Selected if own == shape => {
                    x + tensor.select(3, backwards.clone()).cast(*dtype)
                }
                _ => x + tensor.cast(*dtype),
            };
        }
        let terms = x.random_dropout(0.25, fusing(&mut rng)).cast(DType::F32).square();
        results.extend(matches!(end, End::MeanAndStored).then(|| terms.clone()));
        results.push(match *end {
            End::Stored => terms,
            End::Sum => terms.sum().unsqueeze(),
            End::Mean | End::MeanAndStored => terms.mean().unsqueeze(),
            End::SumAlong(axis) => terms.sum_dim(axis),
            End::MeanOfRows => terms.mean_dim(3),
            End::MaxOfRows => terms.max_dim(3),
            End::Least => (terms * -1.0).min().unsqueeze(),
        });
        results
    })
}

#[track_caller]
fn assert_results(actual: &[f64], expected: &[f64], dtype: DType, what: impl std::fmt::Debug) {
    let ratios = actual.iter().zip(expected).map(|(x, right)| (x - right) / right.abs().max(4.0));
    let tolerance = 16.0 * epsilon(dtype).max(1e-6);
    assert_close(&Vec::from_iter(ratios), &vec![0.0; expected.len()], tolerance, what);
}

fn count(launches: &[String], name: &str) -> usize {
    launches.iter().filter(|launched| launched.contains(name)).count()
}

/// None once the test has passed in a process of its own, since a launch observer sees the kernels of every thread.
fn fused_devices() -> Vec<Tested> {
    if passed_in_own_process("") { Vec::new() } else { cube_devices() }
}

#[test]
fn random_formulas_run_as_one_kernel_with_the_values_of_flex() {
    for tested in fused_devices() {
        let dtypes = [vec![DType::F32; 3], computed(&tested)].concat();
        let input =
            (select(&LAYOUTS[..]), select(dtypes.clone()), select(&JOINS[..]), any::<bool>())
                .prop_map(|(layout, dtype, join, kept)| Input { layout, dtype, join, kept });
        let inputs = prop::collection::vec(input, 1..4);
        let formulas = (select(&SHAPES[..]), inputs, select(&ENDS[..]), select(dtypes));
        let check = |formula| {
            let (actual, launches) = run(&formula, &tested.device);
            let what = (tested.backend, &formula, &launches);
            assert_results(&actual, &run(&formula, &Device::flex()).0, formula.3, what);
            let totalled = !matches!(formula.2, End::Stored | End::SumAlong(1));
            let ours = if totalled { "drawandfold" } else { "drawandcompute" };
            let counts = [ours, "draw", "elemwisefuse"].map(|name| count(&launches, name));
            assert_eq!(counts, [1, 1, 0], "{what:?}");
            Ok(())
        };
        seeded_runner(200).run(&formulas, check).unwrap();
    }
}

#[test]
fn noisy_losses_on_transposed_and_quantised_inputs_are_those_of_flex() {
    type Formula = fn(&Device, &dyn Fn([usize; 4]) -> Tensor<4>) -> Tensor<4>;
    const ROW: [usize; 4] = [1, 1, 1, 16];
    const SQUARE: [usize; 4] = [1, 1, 16, 16];
    fn row_and_column(device: &Device) -> [Tensor<4>; 2] {
        let column = given([1, 1, 16, 1], device, DType::F32);
        [given(ROW, device, DType::F32).flip([3]), column.transpose()]
    }
    fn gathered(shape: [usize; 4], device: &Device) -> Tensor<4> {
        let places = (0..shape.iter().product::<usize>() as i32).map(|at| at * 5 % 16).collect();
        let places = Tensor::<4, Int>::from_data(TensorData::new(places, shape), device);
        given(SQUARE, device, DType::F32).gather(3, places)
    }
    let formulas: [Formula; 7] = [
        |device, noise| {
            let [a, b] = row_and_column(device);
            (a + noise(ROW) - b).square().mean().unsqueeze()
        },
        |device, noise| {
            let [a, b] = row_and_column(device);
            (b + noise(ROW) - a).square()
        },
        |device, noise| {
            let [a, w] = [SQUARE, ROW].map(|shape| given(shape, device, DType::F32));
            ((a.clone() * noise(SQUARE) + a.transpose()) * w).mean().unsqueeze()
        },
        |device, noise| (quantised(SQUARE, device).dequantize() + noise(SQUARE)).mean().unsqueeze(),
        |device, noise| gathered([1, 1, 16, 1], device) + noise(SQUARE) * 2.0,
        |device, noise| noise(SQUARE) * 2.0 + gathered([1, 1, 16, 1], device),
        |device, noise| noise([2, 1, 16, 16]) + gathered(SQUARE, device),
    ];
    for tested in fused_devices() {
        for (number, formula) in formulas.iter().enumerate() {
            let [(actual, launches), (expected, _)] =
                [&tested.device, &Device::flex()].map(|device| {
                    let noise =
                        |shape| Tensor::random_normal(shape, 0.0, 1.0, fusing(Key::new(0)), device);
                    observed(device, || vec![formula(device, &noise)])
                });
            let what = (tested.backend, number, &launches);
            assert_results(&actual, &expected, DType::F32, what);
            assert_eq!(count(&launches, "drawand"), 1, "{what:?}");
        }
    }
}
