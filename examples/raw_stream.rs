//! Writes raw words to standard output for test batteries, until the pipe closes.

#[path = "common/engine.rs"]
mod engine;

use burn::tensor::{Device, Int, Tensor};
use burn_rng::prelude::*;
use clap::{Parser, ValueEnum};
use std::{
    error::Error,
    io::{ErrorKind, Write},
};

/// Words in one write, unless there are more streams.
const CHUNK_WORDS: usize = 1 << 18;

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    /// One stream.
    Single,
    /// Neighbouring seeds, a word from each in turn.
    Seeds,
    /// The children of `split`, a word from each in turn.
    Split,
    /// `fold_in(0..streams)`, a word from each in turn.
    FoldIn,
}

#[derive(Parser)]
struct Args {
    #[arg(long, value_enum, ignore_case = true, default_value = "single")]
    mode: Mode,
    #[arg(long, value_parser = engine::parse, default_value = "philox")]
    engine: Engine,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many streams to interleave.
    #[arg(long, default_value_t = 64, value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    streams: u32,
}

fn main() -> Result<(), Box<dyn Error>> {
    let Args { mode, engine, seed, streams } = Args::parse();
    let key = Key::new(seed).with_engine(engine);
    let keys: Vec<_> = match mode {
        Mode::Single => vec![key],
        Mode::Seeds => {
            (0..streams).map(|step| key.with_seed(seed.wrapping_add(step.into()))).collect()
        }
        Mode::Split => key.children().take(streams as usize).collect(),
        Mode::FoldIn => (0..streams).map(|label| key.fold_in(label)).collect(),
    };
    let mut generators: Vec<_> = keys.into_iter().map(Generator::from).collect();
    // A generator skips to a multiple of four words after each draw.
    let len = CHUNK_WORDS.div_ceil(generators.len()).next_multiple_of(4);

    let (device, mut output) = (Device::flex(), std::io::stdout().lock());
    loop {
        let draw = |rng| Tensor::<2, Int>::try_random_with([1, len], &Bits, rng, &device);
        let words =
            Tensor::cat(generators.iter_mut().map(draw).collect::<Result<_, _>>()?, 0).transpose();
        match output.write_all(words.into_data().as_bytes()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(()),
            result => result?,
        }
    }
}
