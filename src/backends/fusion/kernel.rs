//! Burn's element-wise code, with draws between its ops.

use burn_cubecl::tensor::CubeTensor;
pub(super) use burn_cubecl_fusion::engine::codegen::ir::FuseArg as Register;
use burn_cubecl_fusion::engine::codegen::{
    DynSize,
    io::{read, write},
    ir::{FuseBlockConfig, GlobalArgs, GlobalArgsLaunch, LocalArgs},
    kernel::{fuse_on_write, init_locals},
};
use burn_rng_kernels::{
    __private::{Inline, InlineDraw},
    engines::BLOCK_WORDS,
};
use cubecl::{calculate_cube_count_elemwise, prelude::*, server::Handle};

/// Units that keep a large GPU busy. They take more chunks each only once there are these.
pub(super) const BUSY_UNITS: usize = 1 << 18;
/// Several chunks a unit share the set-up of Philox's keys and of Burn's divisions by strides.
const MOST_TURNS: usize = 4;

/// A draw of the block that is about to run.
pub(super) struct Draw {
    pub inline: Inline,
    pub cursor: Option<Handle>,
}

/// All that the kernel's code depends on, besides its samplers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Program {
    pub stages: Vec<Stage>,
    /// The ops after the last draw, and the writes.
    pub rest: FuseBlockConfig,
    /// The elements that a unit takes at a time: whole vectors, and whole blocks of every draw.
    pub chunk: usize,
    pub summed: Option<Register>,
}

/// Burn's ops up to a draw, and the draw.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Stage {
    pub before: FuseBlockConfig,
    pub inputs: Vec<Register>,
    pub out: Register,
    /// Blocks in a chunk.
    pub blocks: usize,
}

impl Program {
    /// Where stage `number`'s words start among a chunk's.
    fn first_word(&self, number: usize) -> usize {
        self.stages[..number].iter().map(|stage| stage.blocks * BLOCK_WORDS).sum()
    }
}

/// `sums` takes a partial sum of the summed register in each element, times the weight.
///
/// # Safety
///
/// The tensors must be those of the program's block, whose shape must have `elements` elements.
pub(super) unsafe fn launch(
    client: &Client,
    (inputs, outputs): (GlobalArgsLaunch, GlobalArgsLaunch),
    draws: &[Draw],
    elements: usize,
    sums: Option<(&CubeTensor, f32)>,
    program: Program,
) {
    let mut args = SequenceArg::new();
    draws.iter().for_each(|draw| args.push(draw.inline.arg(draw.cursor.as_ref())));
    let vectors = elements / program.rest.width;
    let chunks = elements.div_ceil(program.chunk);
    let turns = (chunks / BUSY_UNITS).clamp(1, MOST_TURNS);
    let units = sums.map_or(chunks.div_ceil(turns), |(sums, _)| sums.meta.num_elements());
    let dim = CubeDim::new(client, units);
    let cubes = calculate_cube_count_elemwise(client, units, dim);
    // A drawn tensor need not be stored, and units run past its end.
    let address_type = AddressType::from_len(elements.saturating_mul(3))
        .max(inputs.required_address_type())
        .max(outputs.required_address_type());
    // SAFETY: units touch only the first `vectors` vectors, which the caller's promise covers, and only
    // the first `units` partial sums, which is all of them.
    unsafe {
        match sums {
            None => draw_and_compute::launch_unchecked(
                client,
                cubes,
                dim,
                address_type,
                inputs,
                outputs,
                args,
                vectors,
                units,
                program,
            ),
            Some((sums, weight)) => {
                let sums = BufferArg::from_raw_parts(sums.handle.clone(), units);
                draw_and_sum::launch_unchecked(
                    client,
                    cubes,
                    dim,
                    address_type,
                    inputs,
                    outputs,
                    args,
                    vectors,
                    sums,
                    units,
                    weight,
                    program,
                );
            }
        }
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn draw_and_compute(
    inputs: &GlobalArgs,
    outputs: &mut GlobalArgs,
    draws: &Sequence<InlineDraw>,
    vectors: usize,
    units: usize,
    #[comptime] program: Program,
) {
    if ABSOLUTE_POS < units {
        take_chunks(inputs, outputs, draws, vectors, units, &program);
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
fn draw_and_sum(
    inputs: &GlobalArgs,
    outputs: &mut GlobalArgs,
    draws: &Sequence<InlineDraw>,
    vectors: usize,
    sums: &mut [f32],
    units: usize,
    weight: f32,
    #[comptime] program: Program,
) {
    if ABSOLUTE_POS < units {
        sums[ABSOLUTE_POS] = take_chunks(inputs, outputs, draws, vectors, units, &program) * weight;
    }
}

/// Runs the program on this unit's chunks. Gives their sum, or 0 if nothing is summed.
#[cube]
fn take_chunks(
    inputs: &GlobalArgs,
    outputs: &mut GlobalArgs,
    draws: &Sequence<InlineDraw>,
    vectors: usize,
    units: usize,
    #[comptime] program: &Program,
) -> f32 {
    let mut locals = init_locals(inputs, outputs, comptime!(&program.rest));
    let mut sum = 0.0f32;
    let mut chunk = ABSOLUTE_POS;
    while chunk * comptime!(program.chunk / program.rest.width) < vectors {
        sum += take_chunk(inputs, outputs, &mut locals, draws, chunk, vectors, program);
        chunk += units;
    }
    sum
}

/// Runs the program on a chunk, whose first vector must exist.
#[cube]
fn take_chunk(
    inputs: &GlobalArgs,
    outputs: &mut GlobalArgs,
    locals: &mut LocalArgs,
    draws: &Sequence<InlineDraw>,
    chunk: usize,
    vectors: usize,
    #[comptime] program: &Program,
) -> f32 {
    let mut words = Array::<u32>::new(comptime!(program.first_word(program.stages.len())));
    #[unroll]
    for number in 0..comptime!(program.stages.len()) {
        let at = comptime!(program.first_word(number));
        let blocks = comptime!(program.stages[number].blocks);
        draws.index(number).read_chunk(chunk, words.as_mut_slice(), at, blocks);
    }
    let steps = comptime!(program.chunk / program.rest.width);
    let first = chunk * steps;
    let mut sum = 0.0f32;
    sum += take_vector(inputs, outputs, locals, draws, words.as_slice(), first, 0usize, program);
    #[unroll]
    for step in 1..steps {
        let position = first + step;
        if position < vectors {
            sum += take_vector(
                inputs,
                outputs,
                locals,
                draws,
                words.as_slice(),
                position,
                step,
                program,
            );
        }
    }
    sum
}

/// Runs the program on the block's vector number `position`, which is its chunk's number `step`.
#[cube]
#[allow(clippy::too_many_arguments)]
fn take_vector(
    inputs: &GlobalArgs,
    outputs: &mut GlobalArgs,
    locals: &mut LocalArgs,
    draws: &Sequence<InlineDraw>,
    words: &[u32],
    position: usize,
    #[comptime] step: usize,
    #[comptime] program: &Program,
) -> f32 {
    let config = comptime!(&program.rest);
    #[unroll]
    for number in 0..comptime!(program.stages.len()) {
        let stage = comptime!(program.stages[number].clone());
        compute(inputs, outputs, locals, position, comptime!(&stage.before));
        let define!(O) = comptime!(stage.out.precision().into_elem());
        let define!(I) =
            comptime!(stage.inputs.first().unwrap_or(&stage.out).precision().into_elem());
        let size!(N) = config.width;
        let first = input::<I, N>(
            inputs,
            &*outputs,
            &*locals,
            position,
            comptime!(stage.inputs.first().cloned()),
            config,
        );
        let second = input::<I, N>(
            inputs,
            &*outputs,
            &*locals,
            position,
            comptime!(stage.inputs.get(1).cloned()),
            config,
        );
        let place = comptime!((program.first_word(number), step * config.width));
        let values = draws.index(number).vector::<I, O, N>(words, first, second, place);
        write::<O, N>(
            inputs,
            outputs,
            locals,
            position,
            values,
            comptime!(stage.out.clone()),
            config,
        );
    }
    compute(inputs, outputs, locals, position, config);

    let size!(W) = config.width;
    let terms = input::<f32, W>(
        inputs,
        &*outputs,
        &*locals,
        position,
        comptime!(program.summed.clone()),
        config,
    );
    let mut sum = 0.0f32;
    #[unroll]
    for lane in 0..config.width {
        sum += terms.extract(lane);
    }
    sum
}

/// A register's value, or zeros if there is none.
#[cube]
fn input<O: Numeric, N: Size>(
    inputs: &GlobalArgs,
    outputs: &GlobalArgs,
    locals: &LocalArgs,
    position: usize,
    #[comptime] register: Option<Register>,
    #[comptime] config: &FuseBlockConfig,
) -> Vector<O, N> {
    match comptime!(register) {
        Some(register) => read::<O, N>(inputs, outputs, locals, position, register, config),
        None => Vector::<O, N>::from_int(0),
    }
}

/// Runs Burn's ops.
#[cube]
fn compute(
    inputs: &GlobalArgs,
    outputs: &mut GlobalArgs,
    locals: &mut LocalArgs,
    position: usize,
    #[comptime] config: &FuseBlockConfig,
) {
    let no_values = Registry::<Register, Vector<f32, DynSize>>::new();
    let no_registers = comptime!(Vec::<Register>::new());
    fuse_on_write::<f32, DynSize>(
        inputs,
        outputs,
        locals,
        position,
        no_values,
        no_registers,
        config,
    );
}
