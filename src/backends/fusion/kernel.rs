//! Burn's element-wise code, with draws between its ops.

use super::walk::{Route, Segment, Walk};
pub(super) use burn_cubecl_fusion::engine::codegen::ir::FuseArg as Register;
use burn_cubecl_fusion::engine::codegen::{
    DynSize,
    io::{read, write},
    ir::{FuseBlockConfig, GlobalArgs, GlobalArgsLaunch, LocalArgs},
    kernel::{fuse_on_write, init_locals},
};
use burn_rng_kernels::{
    __private::{
        Fold, Inline, InlineDraw, Place, across_team, fold_columns, folded, stored_scalar,
    },
    engines::Words,
};
use cubecl::{prelude::*, server::Handle};

/// A draw of the block that is about to run.
pub(super) struct Draw {
    pub inline: Inline,
    pub cursor: Option<Handle>,
}

/// All that the kernel's code depends on, besides its samplers and its walk.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Program {
    pub stages: Vec<Stage>,
    /// The ops after the last draw, and the writes.
    pub rest: FuseBlockConfig,
    /// The register that each row folds.
    pub folded: Option<(Register, Fold)>,
}

/// Burn's ops up to a draw, and the draw.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Stage {
    pub before: FuseBlockConfig,
    pub inputs: Vec<Register>,
    pub out: Register,
    /// Room for the words of a chunk.
    pub words: usize,
}

impl Program {
    /// Where stage `number`'s words start among those of a chunk.
    fn first_word(&self, number: usize) -> usize {
        self.stages[..number].iter().map(|stage| stage.words).sum()
    }

    fn words(&self) -> usize {
        self.first_word(self.stages.len())
    }
}

/// Takes each row's fold, times the weight.
pub(super) struct Totals {
    pub handle: Handle,
    pub elem: ElemType,
    pub weight: f32,
}

/// # Safety
///
/// The tensors must be those of the program's block, whose shape must be the route's and have `elements` elements. If
/// the program folds, there must be a total for each of the route's rows.
pub(super) unsafe fn launch(
    client: &Client,
    (inputs, outputs): (GlobalArgsLaunch, GlobalArgsLaunch),
    draws: &[Draw],
    (route, elements): (Route, usize),
    totals: Option<&Totals>,
    program: Program,
) {
    let Route { gait, rows, parts, arg: walk } = route;
    let arg = |draw: &Draw| draw.inline.arg(draw.cursor.as_ref(), gait.team.units, gait.chunk);
    let draws = draws.iter().map(arg).collect();
    let (cubes, dim) = gait.team.grid(client, rows * parts);
    // A drawn tensor need not be stored, and units run past its end.
    let address_type = AddressType::from_len(elements.saturating_mul(3))
        .max(inputs.required_address_type())
        .max(outputs.required_address_type());
    // SAFETY: units touch only the route's elements, and a partial fold for each of its segments.
    unsafe {
        let Some((totals, &(_, fold))) = totals.zip(program.folded.as_ref()) else {
            return draw_and_compute::launch_unchecked(
                client,
                cubes,
                dim,
                address_type,
                inputs,
                outputs,
                draws,
                walk,
                program,
            );
        };
        let (partials, elem) = match parts {
            1 => (totals.handle.clone(), totals.elem),
            _ => (client.empty(rows * parts * size_of::<f32>()), f32::elem_type_native()),
        };
        draw_and_fold::launch_unchecked(
            client,
            cubes,
            dim,
            address_type,
            inputs,
            outputs,
            draws,
            walk,
            BufferArg::from_raw_parts(partials.clone(), rows * parts),
            fold.neutral(),
            totals.weight,
            program,
            elem,
        );
        if parts > 1 {
            fold_columns::<f32>(
                client,
                &partials,
                [parts, rows],
                fold,
                (&totals.handle, totals.elem),
            );
        }
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn draw_and_compute(
    inputs: &GlobalArgs,
    outputs: &mut GlobalArgs,
    draws: &Sequence<InlineDraw>,
    walk: &Walk,
    #[comptime] program: Program,
) {
    take_segment(inputs, outputs, draws, walk, &walk.segment(), 0.0f32, &program);
}

#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
fn draw_and_fold<O: Numeric>(
    inputs: &GlobalArgs,
    outputs: &mut GlobalArgs,
    draws: &Sequence<InlineDraw>,
    walk: &Walk,
    partials: &mut [O],
    neutral: f32,
    weight: f32,
    #[comptime] program: Program,
    #[define(O)] _stored: ElemType,
) {
    let segment = walk.segment();
    let own = take_segment(inputs, outputs, draws, walk, &segment, neutral, &program);
    let fold = comptime!(program.folded.as_ref().expect("this kernel folds").1);
    let total = across_team::<f32>(own, fold, comptime!(walk.gait.team));
    if walk.leads() {
        partials[segment.partial] = stored_scalar::<f32, O>(total * weight);
    }
}

/// Runs the program on this unit's chunks, and folds them into `neutral`.
#[cube]
fn take_segment(
    inputs: &GlobalArgs,
    outputs: &mut GlobalArgs,
    draws: &Sequence<InlineDraw>,
    walk: &Walk,
    segment: &Segment,
    neutral: f32,
    #[comptime] program: &Program,
) -> f32 {
    let (gait, stages) = (comptime!(walk.gait), comptime!(program.stages.len()));
    let mut total = neutral;
    if segment.first_slot < segment.end_slot {
        let mut locals = init_locals(inputs, outputs, comptime!(&program.rest));
        let mut readers = Sequence::<Words>::new();
        #[unroll]
        for at in 0..gait.lanes * stages {
            let first = walk.chunk(segment, segment.first_slot, comptime!(at / stages));
            #[allow(unused_mut)] // It makes variables of the reader's fields.
            let mut reader = draws.index(comptime!(at % stages)).seek(first);
            readers.push(reader);
        }
        let mut words = Array::<u32>::new(comptime!(gait.lanes * program.words()));
        for slot in range_stepped(
            segment.first_slot,
            segment.end_slot,
            comptime!(gait.team.units * gait.chunk),
        ) {
            #[unroll]
            for at in 0..gait.lanes * stages {
                let (lane, stage) = (comptime!(at / stages), comptime!(at % stages));
                let first_word = comptime!(lane * program.words() + program.first_word(stage));
                let chunk = walk.chunk(segment, slot, lane);
                draws.index(stage).read_chunk(
                    readers.index_mut(at),
                    chunk,
                    words.as_mut_slice(),
                    first_word,
                );
            }
            #[unroll]
            for step in 0..comptime!(gait.chunk / gait.step()) {
                let element = comptime!(step * gait.step());
                if walk.holds(segment, slot + element) {
                    let position = walk.position(segment, slot + element);
                    let lane_words = comptime!((gait.lanes > 1).then(|| program.words()));
                    let place = comptime!(Place { word: 0, element, lane_words });
                    take_vector(
                        inputs,
                        outputs,
                        &mut locals,
                        draws,
                        words.as_slice(),
                        position,
                        place,
                        program,
                    );
                    total = fold_vector(inputs, &*outputs, &locals, position, total, program);
                }
            }
        }
    }
    total
}

/// Runs the program on the block's vector number `position`, whose first draw has its words at `place`.
#[cube]
#[allow(clippy::too_many_arguments)]
fn take_vector(
    inputs: &GlobalArgs,
    outputs: &mut GlobalArgs,
    locals: &mut LocalArgs,
    draws: &Sequence<InlineDraw>,
    words: &[u32],
    position: usize,
    #[comptime] place: Place,
    #[comptime] program: &Program,
) {
    let config = comptime!(&program.rest);
    #[unroll]
    for number in 0..comptime!(program.stages.len()) {
        let stage = comptime!(program.stages[number].clone());
        compute(inputs, outputs, locals, position, comptime!(&stage.before));
        let define!(O) = comptime!(stage.out.precision().into_elem());
        let define!(I) =
            comptime!(stage.inputs.first().unwrap_or(&stage.out).precision().into_elem());
        let size!(N) = config.width;
        let mut given = Sequence::<Vector<I, N>>::new();
        #[unroll]
        for at in 0..comptime!(stage.inputs.len()) {
            let register = comptime!(stage.inputs[at].clone());
            given.push(read::<I, N>(inputs, &*outputs, &*locals, position, register, config));
        }
        let place = comptime!(Place { word: program.first_word(number), ..place });
        let values = draws.index(number).vector::<I, O, N>(words, &given, place);
        let out = comptime!(stage.out.clone());
        write::<O, N>(inputs, outputs, locals, position, values, out, config);
    }
    compute(inputs, outputs, locals, position, config);
}

/// `total`, with the lanes of the program's folded register if it has one.
#[cube]
fn fold_vector(
    inputs: &GlobalArgs,
    outputs: &GlobalArgs,
    locals: &LocalArgs,
    position: usize,
    total: f32,
    #[comptime] program: &Program,
) -> f32 {
    let (config, folding) = (comptime!(&program.rest), comptime!(program.folded.clone()));
    if comptime!(folding.is_some()) {
        let size!(N) = config.width;
        let (register, fold) = comptime!(folding.expect("it was just checked"));
        let terms = read::<f32, N>(inputs, outputs, locals, position, register, config);
        let mut own = terms.extract(0usize);
        #[unroll]
        for lane in 1..config.width {
            own = folded::<f32>(own, terms.extract(lane), fold);
        }
        folded::<f32>(total, own, fold)
    } else {
        total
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
