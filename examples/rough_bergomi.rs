//! Prices a call under the rough Bergomi model (Bayer, Friz and Gatheral, 2016), and plots the smile.
//! Spot and maturity are 1, and there is no interest.

#[path = "common/device.rs"]
mod device;

use burn::tensor::{Device, Tensor};
use burn_rng::prelude::*;
use clap::Parser;
use plotters::prelude::*;
use statrs::distribution::{self, ContinuousCDF};
use std::{error::Error, path::PathBuf, process::ExitCode};

/// Values in each tensor of a chunk, unless one path has more.
const CHUNK_VALUES: usize = 1 << 22;
/// The smile's strikes on each side of the money.
const WING: i32 = 8;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Parser)]
#[command(allow_negative_numbers = true)]
struct Args {
    #[arg(long, default_value_t = 0.07)]
    hurst: f64,
    /// The volatility of the variance.
    #[arg(long, default_value_t = 1.9)]
    eta: f64,
    /// The correlation of the price with its variance.
    #[arg(long, default_value_t = -0.9)]
    rho: f64,
    /// The forward variance.
    #[arg(long, default_value_t = 0.055225)]
    xi: f64,
    #[arg(long, default_value_t = 1.0)]
    strike: f64,
    #[arg(long, default_value_t = 256)]
    steps: usize,
    #[arg(long, default_value_t = 100_000)]
    paths: usize,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[arg(long, default_value = "rough-bergomi.svg")]
    out: PathBuf,
    #[arg(long, value_enum, ignore_case = true, default_value = "flex")]
    device: device::Backend,
}

impl Args {
    fn check(&self) -> Result<()> {
        let rules = [
            ((0.0..=100.0).contains(&self.eta), "`--eta` must be in [0, 100]"),
            (self.rho.abs() <= 1.0, "`--rho` must be in [-1, 1]"),
            (self.xi > 0.0 && self.xi <= 100.0, "`--xi` must be above 0 and at most 100"),
            (
                self.strike >= 0.0 && self.strike.is_finite(),
                "`--strike` must be finite and at least 0",
            ),
            (self.steps > 0, "`--steps` must be at least 1"),
            (self.paths > 1, "`--paths` must be at least 2"),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(rule.into()))
    }

    /// The final prices of paths `first..first + count`, which do not depend on the chunks.
    fn final_prices(
        &self,
        motion: &RiemannLiouville,
        first: usize,
        count: usize,
        device: &Device,
    ) -> Result<Tensor<2>> {
        let [variance_key, price_key] =
            Key::new(self.seed).split().map(|key| key.shard_batch(self.paths, first));
        let (rough, increments) =
            motion.draw_with_increments([count, self.steps], variance_key, device)?;
        let times = Tensor::arange(1..self.steps as i64 + 1, device).float() / self.steps as f64;
        let drift = times.powf_scalar(2.0 * self.hurst).unsqueeze() * (0.5 * self.eta * self.eta);
        let at_ends = (rough * self.eta - drift).exp() * self.xi;
        // Each step takes the variance at its start.
        let variance = Tensor::cat(vec![Tensor::full([count, 1], self.xi, device), at_ends], 1)
            .narrow(1, 0, self.steps);

        let total = variance.clone().mean_dim(1);
        let shared = (variance.sqrt() * increments).sum_dim(1) * self.rho;
        // Given the variance, the price's own noise adds up to one normal.
        let own = Tensor::random_normal(
            [count, 1],
            0.0,
            (1.0 - self.rho * self.rho).sqrt(),
            price_key,
            device,
        );
        Ok((shared + own * total.clone().sqrt() - total * 0.5).exp())
    }
}

/// The running mean of an option's payoffs, and their spread.
#[derive(Default)]
struct Estimate {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Estimate {
    fn add(&mut self, payoff: f64) {
        let surprise = payoff - self.mean;
        self.count += 1.0;
        self.mean += surprise / self.count;
        self.squares += surprise * (payoff - self.mean);
    }

    fn error(&self) -> f64 {
        (self.squares / (self.count - 1.0) / self.count).sqrt()
    }
}

/// The volatility at which Black and Scholes give a call this price, by bisection.
fn implied_volatility(price: f64, strike: f64) -> f64 {
    let normal = distribution::Normal::standard();
    let call = |volatility: f64| {
        let above = volatility / 2.0 - strike.ln() / volatility;
        normal.cdf(above) - strike * normal.cdf(above - volatility)
    };
    let halve = |(low, high): (f64, f64), _| match low.midpoint(high) {
        middle if call(middle) < price => (middle, high),
        middle => (low, middle),
    };
    (0..50).fold((0.0, 20.0), halve).1
}

fn plot(smile: &[(f64, Estimate)], out: &PathBuf) -> Result<()> {
    let bars: Vec<_> = smile
        .iter()
        .map(|(strike, estimate)| {
            // A put's price and the strike's worth make the call's.
            let call =
                |errors: f64| estimate.mean + errors * estimate.error() + (1.0 - strike).max(0.0);
            (strike.ln(), [-2.0, 0.0, 2.0].map(|errors| implied_volatility(call(errors), *strike)))
        })
        .collect();
    let (edge, top) =
        (-1.1 * bars[0].0, bars.iter().fold(0.0, |top: f64, (_, bar)| top.max(bar[2])));
    let picture = SVGBackend::new(out, (640, 400)).into_drawing_area();
    picture.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&picture)
        .caption("Rough Bergomi smile, with two standard errors", ("sans-serif", 18))
        .margin(12)
        .x_label_area_size(36)
        .y_label_area_size(48)
        .build_cartesian_2d(-edge..edge, 0.0..1.1 * top)?;
    chart
        .configure_mesh()
        .disable_mesh()
        .x_desc("log strike")
        .y_desc("implied volatility")
        .draw()?;
    chart.draw_series(LineSeries::new(bars.iter().map(|&(x, bar)| (x, bar[1])), BLUE))?;
    chart.draw_series(
        bars.iter().map(|&(x, [low, _, high])| PathElement::new([(x, low), (x, high)], BLACK)),
    )?;
    Ok(picture.present()?)
}

fn run(args: Args) -> Result<()> {
    args.check()?;
    let (device, motion) =
        (args.device.device()?, RiemannLiouville::new(args.hurst)?.with_horizon(1.0)?);
    let strike = |place: i32| (2.0 * args.xi.sqrt() * f64::from(place) / f64::from(WING)).exp();
    let mut smile: Vec<_> =
        (-WING..=WING).map(|place| (strike(place), Estimate::default())).collect();
    let mut call = Estimate::default();

    let chunk = (CHUNK_VALUES / args.steps).max(1);
    for first in (0..args.paths).step_by(chunk) {
        let prices = args.final_prices(&motion, first, chunk.min(args.paths - first), &device)?;
        for price in prices.into_data().iter::<f64>() {
            call.add((price - args.strike).max(0.0));
            // Out of the money, an option's payoff varies least.
            for (strike, option) in &mut smile {
                option.add(if *strike < 1.0 { *strike - price } else { price - *strike }.max(0.0));
            }
        }
    }

    let plotted = plot(&smile, &args.out);
    if plotted.is_ok() {
        println!("Wrote {}", args.out.display());
    }
    println!("price {:.8} stderr {:.8}", call.mean, call.error());
    plotted.map_err(|error| format!("cannot write {}: {error}", args.out.display()).into())
}

fn main() -> ExitCode {
    match run(Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
