//! Measures how often a queue fed by long-range dependent traffic overflows, and plots fBm paths and
//! fGN's measured autocovariance.

#[path = "common/device.rs"]
mod device;

use burn::tensor::{Device, Tensor};
use burn_rng::prelude::*;
use clap::Parser;
use plotters::{coord::Shift, prelude::*};
use std::{error::Error, path::PathBuf};

const EXPONENTS: [(f64, RGBColor); 3] =
    [(0.2, RGBColor(0, 114, 178)), (0.5, RGBColor(0, 158, 115)), (0.8, RGBColor(213, 94, 0))];
const PATHS: usize = 4096;
const STEPS: usize = 1024;
const LAGS: usize = 16;

type Panel<'a> = DrawingArea<SVGBackend<'a>, Shift>;

#[derive(Parser)]
struct Args {
    #[arg(long, default_value = "fractional-paths.svg")]
    out: PathBuf,
    #[arg(long, value_enum, ignore_case = true, default_value = "flex")]
    device: device::Backend,
}

fn main() -> Result<(), Box<dyn Error>> {
    let args = Args::parse();
    let (device, key) = (args.device.device()?, Key::new(7));

    // Norros's model: the backlog is the furthest that the traffic ever runs ahead of the service.
    let (spare_capacity, buffer) = (0.5, 4.0);
    println!(
        "Chance that a buffer of {buffer} overflows, with {spare_capacity} deviations of spare capacity a step:"
    );
    for (hurst, _) in EXPONENTS {
        let served =
            Tensor::arange(1..STEPS as i64 + 1, &device).float().unsqueeze::<2>() * spare_capacity;
        let traffic = Tensor::<2>::random_with([PATHS, STEPS], &Fbm::new(hurst)?, key, &device);
        let chance: f32 =
            (traffic - served).max_dim(1).greater_elem(buffer).float().mean().into_scalar();
        println!(
            "  H = {hurst}: {chance:.4} ± {:.4}",
            (chance * (1.0 - chance) / PATHS as f32).sqrt()
        );
    }

    let picture = SVGBackend::new(&args.out, (960, 340)).into_drawing_area();
    picture.fill(&WHITE)?;
    let (left, right) = picture.split_horizontally(520);
    plot_paths(&left, key, &device)?;
    plot_autocovariance(&right, key, &device)?;
    picture.present()?;
    println!("Wrote {}", args.out.display());
    Ok(())
}

fn panel<'a, 'b, 'c>(area: &'a Panel<'c>, title: &str) -> ChartBuilder<'a, 'b, SVGBackend<'c>> {
    let mut builder = ChartBuilder::on(area);
    builder
        .caption(title, ("sans-serif", 18))
        .margin(12)
        .x_label_area_size(36)
        .y_label_area_size(40);
    builder
}

fn plot_paths(area: &Panel, key: Key, device: &Device) -> Result<(), Box<dyn Error>> {
    let mut chart = panel(area, "Fractional Brownian motion from one key")
        .build_cartesian_2d(0f32..1.0, -3.5f32..1.5)?;
    chart.configure_mesh().disable_mesh().x_desc("time").draw()?;
    for (hurst, colour) in EXPONENTS {
        let path =
            Tensor::<1>::random_with([512], &Fbm::new(hurst)?.with_horizon(1.0)?, key, device)
                .into_data();
        let points = [0.0]
            .into_iter()
            .chain(path.iter::<f32>())
            .enumerate()
            .map(|(step, value)| (step as f32 / 512.0, value));
        let sample = move |(x, y)| PathElement::new([(x, y), (x + 18, y)], colour.stroke_width(2));
        chart
            .draw_series(LineSeries::new(points, colour))?
            .label(format!("H = {hurst}"))
            .legend(sample);
    }
    Ok(chart.configure_series_labels().position(SeriesLabelPosition::LowerLeft).draw()?)
}

fn plot_autocovariance(area: &Panel, key: Key, device: &Device) -> Result<(), Box<dyn Error>> {
    let mut chart = panel(area, "Autocovariance: measured (dots) and exact")
        .build_cartesian_2d(0..LAGS, -0.5..1.05)?;
    chart.configure_mesh().disable_mesh().x_desc("lag").draw()?;
    for (hurst, colour) in EXPONENTS {
        let noise = Tensor::<2>::random_with([PATHS, STEPS], &Fgn::new(hurst)?, key, device);
        let shifted = |lag| noise.clone().narrow(1, lag, STEPS - LAGS);
        let measured = |lag| (shifted(0) * shifted(lag)).mean_dim(1).mean().into_scalar::<f64>();
        let power = |lag: f64| lag.abs().powf(2.0 * hurst);
        let exact = |lag: f64| (power(lag + 1.0) - 2.0 * power(lag) + power(lag - 1.0)) / 2.0;
        chart
            .draw_series(LineSeries::new((0..=LAGS).map(|lag| (lag, exact(lag as f64))), colour))?;
        chart.draw_series(
            (0..=LAGS).map(|lag| Circle::new((lag, measured(lag)), 3, colour.filled())),
        )?;
    }
    Ok(())
}
