//! Replays the recorded runs, call for call.

use super::layers::reset_layers;
use crate::support::{Tested, assert_close, devices, epsilon, floats};
use burn::tensor::{DType, Device, Float, Int, Tensor};
use burn_rng::torch::{Card, CpuGenerator, CudaGenerator, TorchGenerator};
use serde::Deserialize;

pub const ON_CPU: &str = include_str!("../data/torch-cpu.jsonl");
pub const ON_CUDA: &str = include_str!("../data/torch-cuda.jsonl");

#[derive(Deserialize)]
pub struct Run {
    pub seed: u64,
    calls: Vec<Call>,
    /// Empty where it was not saved.
    pub state: Vec<u8>,
    pub next: Call,
}

#[derive(Debug, Deserialize)]
pub struct Call {
    op: String,
    dtype: DType,
    size: usize,
    args: Vec<f64>,
    checksum: u64,
    /// Evenly spaced values from the last one back, where they may differ from PyTorch's.
    probes: Vec<f64>,
}

pub fn runs(recorded: &str) -> Vec<Run> {
    recorded.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn checksum(values: &[f64]) -> u64 {
    let terms = values.iter().zip((1u64..).step_by(2)).map(|(value, weight)| {
        let bits = (value + 0.0).to_bits();
        (bits ^ (bits >> 32)).wrapping_mul(weight)
    });
    terms.fold(0, u64::wrapping_add)
}

impl Call {
    fn draw(&self, g: &mut impl TorchGenerator, device: &Device) -> Vec<f64> {
        let (shape, options, args) = ([self.size], (device, self.dtype), &self.args);
        let drawn = match self.op.as_str() {
            "rand" => g.rand(shape, options),
            "randn" => g.randn(shape, options),
            "uniform" => g.uniform(shape, args[0], args[1], options),
            "normal" => g.normal(shape, args[0], args[1], options),
            "exponential" => g.exponential(shape, args[0], options),
            "dropout" => g.dropout(Tensor::full(shape, 3.0, options), args[0]),
            "bernoulli" if self.dtype.is_float() => {
                g.bernoulli::<1, Float>(shape, args[0], options)
            }
            "bernoulli" => return floats(g.bernoulli::<1, Int>(shape, args[0], options).unwrap()),
            "randint" => {
                return floats(g.randint(shape, args[0] as i64, args[1] as i64, options).unwrap());
            }
            "dropout_mask" => {
                return floats(
                    g.dropout_mask(&Tensor::<1>::empty(shape, options), args[0]).unwrap(),
                );
            }
            "layers" => return reset_layers(g, device, self.dtype),
            other => panic!("{other}"),
        };
        floats(drawn.unwrap())
    }

    fn draw_on_cpu(&self, g: &mut CpuGenerator, device: &Device) -> Vec<f64> {
        let (size, options, args) = (self.size, (device, self.dtype), &self.args);
        match self.op.as_str() {
            "randperm" => floats(g.randperm(size, options).unwrap()),
            "trunc_normal" => {
                floats(g.trunc_normal([size], args[0], args[1], args[2], args[3], options).unwrap())
            }
            "multinomial" => {
                let weights = Vec::from_iter((0..3 * size).map(|at| (at * 7 % 11) as f32));
                let weights =
                    Tensor::<1>::from_data(weights.as_slice(), options).reshape([3, size]);
                floats(g.multinomial(weights, args[0] as usize, args[1] != 0.0).unwrap())
            }
            _ => self.draw(g, device),
        }
    }

    pub fn check_on_flex(&self, generator: &mut impl TorchGenerator) {
        assert_eq!(checksum(&self.draw(generator, &Device::flex())), self.checksum, "{self:?}");
    }

    fn check(&self, values: &[f64], tested: &Tested) {
        let what = (tested.backend, self);
        if self.probes.is_empty() || (self.op == "uniform" && tested.is_exact()) {
            return assert_eq!(checksum(values), self.checksum, "{what:?}");
        }
        for (number, &probe) in self.probes.iter().enumerate() {
            let value = values[values.len() - 1 - number * values.len() / self.probes.len()];
            let tolerance = match self.dtype {
                DType::F64 => 2e-14,
                DType::F32 => 4e-6,
                half => 4e-6 + epsilon(half) * probe.abs(),
            };
            assert_close(&[value], &[probe], tolerance, what);
        }
    }
}

/// The runs whose dtypes the device has.
fn runs_for(recorded: &str, tested: &Tested) -> Vec<Run> {
    let mut runs = runs(recorded);
    runs.retain(|run| run.calls.iter().all(|call| tested.device.supports_dtype(call.dtype)));
    assert!(runs.len() > 20);
    runs
}

#[test]
fn the_cpu_generator_replays_pytorchs_runs() {
    for tested in devices() {
        for run in runs_for(ON_CPU, &tested) {
            let mut generator = CpuGenerator::new(run.seed);
            for call in &run.calls {
                call.check(&call.draw_on_cpu(&mut generator, &tested.device), &tested);
            }
            run.next.check_on_flex(&mut generator);
        }
    }
}

#[test]
fn the_cuda_generator_replays_an_h100s_runs() {
    for tested in devices() {
        for run in runs_for(ON_CUDA, &tested) {
            let mut generator = CudaGenerator::new(run.seed, Card::H100);
            for call in &run.calls {
                call.check(&call.draw(&mut generator, &tested.device), &tested);
            }
            assert_eq!(generator.to_bytes(), run.state);
        }
    }
}
