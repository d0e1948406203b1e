//! The routine of every [`Program`].

use super::inputs::{self, InputViews};
use crate::{
    families::expression::{Node, Op, Program, apply, for_each_op},
    launch::{Buffers, HostInput, Layout, Routine, Share, load, store, stored, whole_buffer},
    math::{Real, constant, vectorised},
};
use cubecl::prelude::*;
use rayon::prelude::*;
use std::mem::MaybeUninit;

/// The elements that the host takes through each step together.
const TILE: usize = 128;
/// The fewest elements that are worth a thread.
const TASK: usize = 16 * TILE;
/// Fewer elements are not worth a kernel with vectors, which is four times as long.
const SHORTEST_IN_VECTORS: usize = 1 << 16;

/// A program's outputs, one after another. It takes no words.
#[derive(Clone, Debug)]
pub struct Evaluation<F> {
    pub program: Program,
    /// For each argument, a number, or else the next of the inputs.
    pub numbers: Vec<Option<F>>,
}

impl<F: Real> Evaluation<F> {
    /// The input that is argument `number`, which must be one.
    fn input(&self, number: usize) -> usize {
        self.numbers[..number].iter().filter(|number| number.is_none()).count()
    }

    /// A tile for each node, with those that never change filled in.
    fn registers(&self) -> Vec<[F; TILE]> {
        let value = |node: &Node| match *node {
            Node::Constant(bits) => F::rounded(f64::from_bits(bits)),
            Node::Infinity => F::INFINITY,
            Node::Argument(number) => self.numbers[number].unwrap_or(F::NAN),
            _ => F::NAN,
        };
        self.program.nodes.iter().map(|node| [value(node); TILE]).collect()
    }

    fn run_tile(
        &self,
        registers: &mut [[F; TILE]],
        inputs: &[HostInput<'_>],
        first: usize,
        len: usize,
    ) {
        vectorised(
            #[inline(always)]
            || {
                for (at, node) in self.program.nodes.iter().enumerate() {
                    let (earlier, later) = registers.split_at_mut(at);
                    let out = &mut later[0][..len];
                    match *node {
                        Node::Argument(number) if self.numbers[number].is_none() => {
                            load(&inputs[self.input(number)], first, out)
                        }
                        Node::Step(op, [a, b, c]) => {
                            let (a, b, c) =
                                (&earlier[a][..len], &earlier[b][..len], &earlier[c][..len]);
                            // A loop for each op, so that it fills vectors.
                            macro_rules! each {
                                ($($op:ident),*) => {
                                    match op {$(
                                        Op::$op => for lane in 0..len {
                                            out[lane] = apply(Op::$op, a[lane], b[lane], c[lane]);
                                        },
                                    )*}
                                };
                            }
                            for_each_op!(each);
                        }
                        _ => {}
                    }
                }
            },
        );
    }
}

// SAFETY: each task, and each item of a launch, writes its elements of every output.
unsafe impl<F: Real> Routine for Evaluation<F> {
    fn words(&self, _events: u64) -> u128 {
        0
    }

    fn run(&self, layout: &Layout, inputs: &[HostInput<'_>], output: &mut [MaybeUninit<u8>]) {
        let (size, len) = (layout.storage.size(), layout.part.events() / self.program.outputs());
        assert_eq!(output.len(), len * size * self.program.outputs());
        let mut tasks: Vec<_> = (0..len.div_ceil(TASK)).map(|_| Vec::new()).collect();
        for output in output.chunks_mut((len * size).max(1)) {
            tasks
                .iter_mut()
                .zip(output.chunks_mut(TASK * size))
                .for_each(|(task, part)| task.push(part));
        }
        tasks.into_par_iter().enumerate().for_each_init(
            || self.registers(),
            |registers, (task, mut parts)| {
                for first in (task * TASK..len.min((task + 1) * TASK)).step_by(TILE) {
                    let count = TILE.min(len - first);
                    self.run_tile(registers, inputs, first, count);
                    for (part, &node) in parts.iter_mut().zip(self.program.outputs.iter()) {
                        store(
                            &registers[node][..count],
                            layout.storage,
                            &mut part[first % TASK * size..][..count * size],
                        );
                    }
                }
            },
        );
    }

    unsafe fn launch(&self, client: &Client, layout: &Layout, buffers: Buffers) {
        let len = layout.part.events() / self.program.outputs();
        if len == 0 {
            return;
        }
        let whole_vectors = len >= SHORTEST_IN_VECTORS && len % 4 == 0;
        let width = if whole_vectors { inputs::vector_size(&buffers.inputs, 4) } else { 1 };
        let (cubes, dim, share) = Share::launch(client, len / width);
        let numbers = self.numbers.iter().map(|number| number.unwrap_or(F::NAN));
        let sources = self
            .numbers
            .iter()
            .enumerate()
            .map(|(at, number)| number.is_none().then(|| self.input(at)));
        // SAFETY: the items are the vectors of each input and of each output.
        unsafe {
            evaluate::launch_unchecked::<F>(
                client,
                cubes,
                dim,
                buffers.address_type(layout.part.events()),
                width,
                share,
                inputs::arg(&buffers.inputs),
                [F::INFINITY, F::NAN].into_iter().chain(numbers).collect(),
                len / width,
                whole_buffer(&buffers.output, layout.storage.size()),
                Code { program: self.program.clone(), inputs: sources.collect() },
                [layout.storage.elem(), buffers.input_storage(0).elem()],
            );
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Code {
    program: Program,
    /// For each argument, the input that gives it.
    inputs: Vec<Option<usize>>,
}

/// Where a kernel finds a node's value.
#[derive(Clone, Copy)]
enum Source {
    Constant(f64),
    Scalar(usize),
    Input(usize),
    Step(Op, [usize; 3]),
}

impl Code {
    fn source(&self, node: usize) -> Source {
        match self.program.nodes[node] {
            Node::Constant(bits) => Source::Constant(f64::from_bits(bits)),
            Node::Infinity => Source::Scalar(0),
            Node::Argument(number) => {
                self.inputs[number].map_or(Source::Scalar(2 + number), Source::Input)
            }
            Node::Step(op, operands) => Source::Step(op, operands),
            _ => Source::Scalar(1),
        }
    }
}

/// `scalars` has infinity, NaN, and then a number for each argument.
#[cube(launch_unchecked, address_type = "dynamic")]
fn evaluate<F: Real, O: Numeric, I: Numeric, N: Size>(
    share: &Share,
    tensors: &InputViews<I, N>,
    scalars: &Sequence<F>,
    vectors: usize,
    output: &mut [Vector<O, N>],
    #[comptime] code: Code,
    #[define(O, I)] _types: [ElemType; 2],
) {
    let (width, outputs) = (N::value().comptime(), comptime!(code.program.outputs()));
    let mut results = Array::<F>::new(outputs * width);
    for item in share.start()..share.end() {
        let mut given = Sequence::<Vector<I, N>>::new();
        #[unroll]
        for number in 0..tensors.len() {
            given.push(tensors[number].read_unchecked(item));
        }
        #[unroll]
        for lane in 0..width {
            let mut values = Sequence::<F>::new();
            #[unroll]
            for node in 0..comptime!(code.program.nodes.len()) {
                let value = match comptime!(code.source(node)) {
                    Source::Constant(value) => constant::<F>(value),
                    Source::Scalar(number) => scalars[number],
                    Source::Input(number) => F::cast_from(given[number].extract(lane)),
                    Source::Step(op, at) => apply::<F>(
                        op,
                        values[comptime!(at[0])],
                        values[comptime!(at[1])],
                        values[comptime!(at[2])],
                    ),
                };
                values.push(value);
            }
            #[unroll]
            for number in 0..outputs {
                results[number * width + lane] = values[comptime!(code.program.outputs[number])];
            }
        }
        #[unroll]
        for number in 0..outputs {
            let mut joined = Vector::<F, N>::empty();
            #[unroll]
            for lane in 0..width {
                joined.insert(lane, results[number * width + lane]);
            }
            output[number * vectors + item] = stored::<F, O, N>(joined);
        }
    }
}
