//! Compares this machine's draws with the values that this release must give, and prints a table for a bug report.

#[path = "common/device.rs"]
mod device;
#[path = "common/pinned.rs"]
mod pinned;

use burn::tensor::{DType, Device, Float, Int, Tensor, TensorData, kind::Autodiff};
use burn_rng::{Distribution, prelude::*};
use clap::Parser;
use device::Backend;
use pinned::golden_line;
use std::{env::consts, error::Error};

const GOLDEN: &str = concat!(
    include_str!("../tests/suite/data/golden-values.txt"),
    include_str!("../tests/suite/data/golden-tensor-ops.txt"),
);
const GOLDEN_PATHS: &str = include_str!("../tests/suite/data/golden-paths.json");

#[derive(Parser)]
struct Args {
    #[arg(long, value_enum, ignore_case = true, default_value = "flex")]
    device: Backend,
}

/// What the contract allows on a device that is not bit for bit in everything.
#[derive(Clone, Copy)]
enum Allowed {
    Nothing,
    /// This many of the precision's ε, times the draw's largest value.
    Rounding(f64),
    /// One value may fall on the other side of a comparison.
    OneDecision,
}

impl Allowed {
    fn accepts(self, errors: &[f64], host: &[f64], dtype: DType) -> bool {
        let epsilon = if dtype == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() };
        let largest = host.iter().fold(1.0, |largest: f64, x| largest.max(x.abs()));
        let within = |bound: f64| errors.iter().filter(|&&error| error <= bound).count();
        match self {
            Self::Nothing => within(0.0) == host.len(),
            Self::Rounding(steps) => within(steps * epsilon * largest) == host.len(),
            Self::OneDecision => within(1e-3 * largest) + 1 >= host.len(),
        }
    }
}

fn verdict(passed: bool) -> &'static str {
    if passed { "ok" } else { "FAILED" }
}

fn differences(left: &[f64], right: &[f64]) -> Vec<f64> {
    left.iter().zip(right).map(|(a, b)| (a - b).abs()).collect()
}

/// NaN if there is one.
fn worst(errors: Vec<f64>) -> f64 {
    errors.into_iter().max_by(f64::total_cmp).unwrap_or_default()
}

struct Report {
    device: Device,
    bit_for_bit: bool,
    failures: usize,
}

impl Report {
    fn row(&mut self, name: &str, allowed: Allowed, draw: &dyn Fn(&Device) -> TensorData) {
        let host = draw(&Device::flex());
        let (line, dtype) = (golden_line(name, &host), host.dtype());
        let pinned = GOLDEN.lines().any(|pinned| pinned == line);
        if !self.device.supports_dtype(dtype) {
            self.failures += usize::from(!pinned);
            return println!("| {name} | {} | has no {} | |", verdict(pinned), dtype.name());
        }

        let host = Vec::from_iter(host.iter());
        let errors = differences(&Vec::from_iter(draw(&self.device).iter()), &host);
        let allowed = if self.bit_for_bit { Allowed::Nothing } else { allowed };
        self.print(name, pinned, allowed.accepts(&errors, &host, dtype), worst(errors));
    }

    /// Paths have a tolerance on every device, so their golden file holds values and no hash.
    fn paths(&mut self) -> Result<(), Box<dyn Error>> {
        const TOLERANCE: f64 = 1e-5;
        let noise = Fgn::new(0.7)?;
        let [host, drawn] = [&Device::flex(), &self.device].map(|device| {
            let paths =
                Tensor::<2>::random_with([2, 100], &noise, Key::new(42), (device, DType::F32));
            Vec::from_iter(paths.into_data().iter())
        });
        let golden: Vec<(String, [f64; 3])> = serde_json::from_str(GOLDEN_PATHS)?;
        let (_, pinned) = golden.iter().find(|(dtype, _)| dtype == "f32").ok_or("no f32 path")?;
        let is_pinned = worst(differences(&[host[0], host[99], host[199]], pinned)) <= TOLERANCE;
        let error = worst(differences(&drawn, &host));
        self.print("fgn/f32", is_pinned, error <= TOLERANCE, error);
        Ok(())
    }

    fn print(&mut self, name: &str, pinned: bool, agrees: bool, worst: f64) {
        self.failures += usize::from(!pinned) + usize::from(!agrees);
        println!("| {name} | {} | {} | {worst:.1e} |", verdict(pinned), verdict(agrees));
    }

    /// A row for a plain draw, in the shape that its golden file has.
    fn draw<K: Autodiff>(
        &mut self,
        name: &str,
        (shape, dtype): ([usize; 2], DType),
        allowed: Allowed,
        distribution: impl Distribution<K>,
    ) {
        self.row(name, allowed, &|device| {
            Tensor::<2, K>::random_with(shape, &distribution, Key::new(42), (device, dtype))
                .into_data()
        });
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    use Allowed::{Nothing, OneDecision, Rounding};
    use DType::{BF16, F16, F32, F64, I32, U32};

    burn_rng::enable_fusion()?;
    let backend = Args::parse().device;
    let bit_for_bit = matches!(backend, Backend::Flex | Backend::Cpu | Backend::Cuda);
    let mut report = Report { device: backend.device()?, bit_for_bit, failures: 0 };
    let version = env!("CARGO_PKG_VERSION");
    println!("burn-rng {version} on {} {}, {:?}\n", consts::OS, consts::ARCH, report.device);
    println!(
        "| Draw | Host against the pinned values | Device against the host | Largest difference |"
    );
    println!("|---|---|---|---|");

    let (flat, unit, normal) =
        (|dtype| ([1, 4096], dtype), Uniform::new(0.0, 1.0)?, Normal::new(0.5, 1.5)?);
    report.draw("bits/u32", flat(U32), Nothing, Bits);
    report.draw("int/i32", flat(I32), Nothing, UniformInt::new(-97, 23)?);
    for dtype in [F32, F64, F16, BF16] {
        report.draw(&format!("unit/{}", dtype.name()), flat(dtype), Nothing, unit.clone());
    }
    report.draw("normal/f32", flat(F32), Rounding(8.0), normal.clone());
    report.draw("normal/f64", flat(F64), Rounding(8.0), normal);
    report.draw::<Float>("bernoulli/f32", flat(F32), Nothing, Bernoulli::new(0.3)?);
    report.draw("exponential/f32", flat(F32), Rounding(32.0), Exponential::new(0.5)?);
    report.draw("gamma/f32", flat(F32), OneDecision, Gamma::new(2.5, 3.0)?);
    report.draw::<Int>("poisson_table/i32", flat(I32), Nothing, Poisson::new(50.0)?);
    report.draw("permutation", ([3, 1000], I32), Nothing, Permutation);
    report.draw("sobol", ([16, 64], F32), Nothing, Sobol::new());
    report.row("dropout", Rounding(2.0), &|device| {
        let ramp = Tensor::<1, Int>::arange(1..65, device).float() / 64.0;
        ramp.expand([16, 64]).random_dropout(0.3, Key::new(42)).into_data()
    });
    report.paths()?;

    match report.failures {
        0 => Ok(()),
        failures => Err(format!("{failures} checks failed").into()),
    }
}
