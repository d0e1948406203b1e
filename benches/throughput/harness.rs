//! Timing: contenders take turns, and each one's figure is the median of its batches.

use crate::device::Backend;
use burn::tensor::{Device, Tensor};
use burn_rng::{
    __private::{Blueprint, Forced},
    prelude::*,
};
use serde::Serialize;
use std::{
    cell::{Cell, RefCell},
    time::{Duration, Instant},
};

const ROUNDS: usize = 7;
const BATCH: Duration = Duration::from_millis(25);
/// Outputs up to this long are all kept until their batch ends. Longer ones are flushed one by one.
const SMALL: usize = 1 << 16;

#[derive(Serialize)]
pub struct Row {
    case: String,
    contender: String,
    per_second: f64,
}

/// Runs a number of repetitions to completion.
pub type Batch<'a> = Box<dyn FnMut(usize) + 'a>;

pub struct Bench {
    pub backend: Backend,
    pub device: Device,
    blueprint: Option<Blueprint>,
    filter: Vec<String>,
    seed: Cell<u64>,
    rows: RefCell<Vec<Row>>,
}

impl Bench {
    pub fn new(
        backend: Backend,
        blueprint: Option<Blueprint>,
        filter: Vec<String>,
    ) -> Result<Self, String> {
        let device = backend.device()?;
        println!("{device:?}; billions of values a second, with ours as a multiple of each");
        Ok(Self {
            backend,
            device,
            blueprint,
            filter,
            seed: Cell::new(0),
            rows: RefCell::default(),
        })
    }

    /// Whether the device takes the GPU sizes. Software Vulkan does not.
    pub fn is_gpu(&self) -> bool {
        let fits = || {
            Tensor::<1>::try_random_with(
                [1 << 28],
                &Bernoulli::new(0.5).unwrap(),
                Key::new(0),
                &self.device,
            )
            .is_ok()
        };
        !matches!(self.backend, Backend::Flex | Backend::Cpu) && fits()
    }

    /// A new seed each time, so that nothing can be cached by key.
    pub fn key(&self) -> Key {
        Key::new(self.seed.replace(self.seed.get() + 1))
    }

    pub fn source(&self, key: Key) -> Forced<Key> {
        Forced(key, self.blueprint)
    }

    pub fn is_flex(&self) -> bool {
        self.backend == Backend::Flex
    }

    pub fn wants(&self, name: &str) -> bool {
        self.filter.is_empty() || self.filter.iter().any(|part| name.contains(&part.to_lowercase()))
    }

    /// Starts a case of `len` values, if the filter wants it.
    pub fn case(&self, name: String, len: usize) -> Option<Case<'_>> {
        self.wants(&name).then_some(Case {
            bench: self,
            name,
            len,
            small: len <= SMALL,
            contenders: Vec::new(),
        })
    }

    /// The device memory that `op` takes from an empty pool whose buffers have exact sizes.
    pub fn bytes_reserved_by<T>(&self, op: impl Fn() -> T + Send) -> Option<u64> {
        let device = &self.device;
        let reserved = move || {
            device.sync().unwrap();
            device.memory_pool_usage().map(|usage| usage.bytes_reserved)
        };
        reserved()?;
        device.memory_cleanup();
        let before = reserved()?;
        let after = device.memory_persistent_allocations((), move |()| (op(), reserved()).1)?;
        device.memory_cleanup();
        Some(after - before)
    }

    pub fn into_rows(self) -> Vec<Row> {
        self.rows.into_inner()
    }
}

fn billions(rate: f64) -> String {
    if rate < 1e7 { format!("{:.2e}", rate / 1e9) } else { format!("{:.3}", rate / 1e9) }
}

pub struct Case<'a> {
    bench: &'a Bench,
    name: String,
    len: usize,
    small: bool,
    contenders: Vec<(String, Batch<'a>)>,
}

impl<'a> Case<'a> {
    /// For a case whose values are its input, and whose output has only `len`.
    pub fn with_output(self, len: usize) -> Self {
        Self { small: len <= SMALL, ..self }
    }

    /// Adds a Burn op. Its result outlives a flush, since fusion may skip an unused one.
    pub fn op<T>(self, name: &str, mut op: impl FnMut() -> T + 'a) -> Self {
        let (device, small) = (&self.bench.device, self.small);
        let batch = move |repetitions| {
            let mut kept = Vec::new();
            for _ in 0..repetitions {
                kept.push(op());
                if !small {
                    device.flush().unwrap();
                    kept.clear();
                }
            }
            device.sync().unwrap();
        };
        self.peer(name, Some(Box::new(batch)))
    }

    /// Adds a contender from outside Burn, where there is one.
    pub fn peer(mut self, name: &str, batch: Option<Batch<'a>>) -> Self {
        self.contenders.extend(batch.map(|batch| (name.to_owned(), batch)));
        self
    }

    /// Times the contenders. The first is ours.
    pub fn run(mut self) {
        let time = |batch: &mut Batch<'a>, repetitions: usize| {
            let start = Instant::now();
            batch(repetitions);
            start.elapsed().as_secs_f64() / repetitions as f64
        };
        let warm_up = |(_, batch): &mut (String, Batch<'a>)| {
            batch(2);
            (BATCH.as_secs_f64() / time(batch, 2)).ceil() as usize
        };
        let repetitions: Vec<_> = self.contenders.iter_mut().map(warm_up).collect();
        let mut times = vec![Vec::new(); self.contenders.len()];
        for _ in 0..ROUNDS {
            for (index, (_, batch)) in self.contenders.iter_mut().enumerate() {
                times[index].push(time(batch, repetitions[index]));
            }
        }

        times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
        let rates: Vec<_> = times.iter().map(|times| self.len as f64 / times[ROUNDS / 2]).collect();
        print!(
            "{:34} ours {:>8} in {:.1?}",
            self.name,
            billions(rates[0]),
            Duration::from_secs_f64(times[0][ROUNDS / 2])
        );
        for ((contender, _), rate) in self.contenders.iter().zip(&rates).skip(1) {
            let time = Duration::from_secs_f64(self.len as f64 / rate);
            print!(" | {contender} {} in {time:.1?} ({:.3}x)", billions(*rate), rates[0] / rate);
        }
        println!();
        let row =
            |((contender, _), per_second)| Row { case: self.name.clone(), contender, per_second };
        self.bench.rows.borrow_mut().extend(self.contenders.into_iter().zip(rates).map(row));
    }
}
