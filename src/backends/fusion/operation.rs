//! A fused block as Burn caches and runs it. It holds no key: each run finds those in its context.

use super::{
    description,
    kernel::{self, BUSY_UNITS, Draw, Program, Stage},
    vectors,
};
use burn::{
    backend::ops::FloatTensorOps,
    tensor::{DType, Shape},
};
use burn_cubecl::{
    CubeBackend, CubeDevice,
    fusion::{CubeFusionHandle, FallbackOperation, FusedOperation},
    ops::numeric::empty_device_contiguous_dtype,
    tensor::CubeTensor,
};
use burn_cubecl_fusion::engine::{
    codegen::ir::{FuseBlockConfig, FuseOp, GlobalArgsLaunch},
    launch::{
        FuseTraceLauncher,
        runner::{TraceRunner, Vectorization, VectorizationAxis, VectorizationHandle},
        vectorization::Vect,
    },
    trace::FuseTrace,
};
use burn_fusion::stream::{Context, ScalarId};
use burn_ir::{CustomOpIr, TensorId, TensorIr, TensorStatus};
use cubecl::prelude::Client;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, convert::Infallible};

/// The fewest elements for each partial sum, where there are that many.
const TERMS_A_SUM: usize = 8;
/// Burn may give a whole row to one unit, whose loop Mesa's software Vulkan silently ends after 65,535 turns.
const SUMS_A_ROW: usize = 1024;

/// A draw, and the op that holds its place in Burn's trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Step {
    /// Without its cursor among its inputs.
    pub draw: CustomOpIr,
    pub cursor: Option<TensorId>,
    pub stand_in: FuseOp,
}

/// The sum or mean of a register over all elements.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Total {
    pub out: TensorId,
    pub mean: bool,
    pub stand_in: FuseOp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Trace {
    burn: FuseTrace,
    steps: Vec<Step>,
    total: Option<Total>,
    /// That of the kernel's vectors, if an op needs one.
    width: Option<usize>,
    ops: usize,
}

impl Trace {
    pub(super) fn new(
        mut burn: FuseTrace,
        steps: Vec<Step>,
        total: Option<Total>,
        width: Option<usize>,
        ops: usize,
    ) -> Self {
        if let Some(total) = &total {
            // Burn skips a kernel that seems to write nothing.
            burn.blocks[0].writes.insert(total.out, vec![total.stand_in.clone()]);
        }
        Self { burn, steps, total, width, ops }
    }
}

pub(super) struct FusedDraws {
    device: CubeDevice,
    client: Client,
    trace: Trace,
}

impl FusedDraws {
    pub(super) fn new(device: CubeDevice, trace: Trace) -> Self {
        Self { client: device.client(), device, trace }
    }
}

impl FusedOperation for FusedDraws {
    const NAME: &'static str = "burn_rng::FusedDraws";
    type State = Trace;

    fn num_ops_fused(&self) -> usize {
        self.trace.ops
    }

    fn max_relative_shape_id(&self) -> Option<usize> {
        self.trace.burn.max_relative_shape_id()
    }

    fn run(
        &mut self,
        context: &mut Context<CubeFusionHandle>,
        _fallback: &dyn Fn(usize) -> Box<dyn FallbackOperation>,
    ) {
        let Self { device, client, trace } = &*self;
        let shape = context.tensors[&trace.steps[0].draw.outputs[0].id].shape.clone();
        let draws = trace.steps.iter().map(|step| current_draw(step, context)).collect();
        let sums = trace.total.as_ref().map(|_| {
            let count = shape.num_elements().div_ceil(TERMS_A_SUM).min(BUSY_UNITS);
            let shape = Shape::new([count.div_ceil(SUMS_A_ROW), count.min(SUMS_A_ROW)]);
            empty_device_contiguous_dtype(client.clone(), device.clone(), shape, DType::F32)
        });
        let runner = Runner { trace, draws, shape, sums };
        FuseTraceLauncher::new(&trace.burn, &runner)
            .launch(client, device, context)
            .expect("a block always has a reference shape");
        if let Some((total, sums)) = trace.total.as_ref().zip(runner.sums) {
            let id = context.tensors[&total.out].id;
            context.handles.register_handle(id, CubeBackend::float_sum(sums).into());
        }
    }

    fn to_state(&self) -> Trace {
        self.trace.clone()
    }

    fn from_state(device: &CubeDevice, trace: Trace) -> Self {
        Self::new(device.clone(), trace)
    }
}

/// In a cached op, each scalar is the number of a slot in the context.
fn current_draw(step: &Step, context: &mut Context<CubeFusionHandle>) -> Draw {
    let ticket: u64 = context.scalars[&ScalarId { value: step.draw.scalars[0].elem() }].elem();
    let inline = description::waiting().get(&ticket).cloned();
    // Only our own kernels and uploads make cursors, so they are contiguous.
    let cursor = step.cursor.map(|cursor| {
        context.handles.get_handle(&context.tensors[&cursor].id, &TensorStatus::ReadOnly).handle
    });
    Draw { inline: inline.expect("Burn keeps an op until its block has run"), cursor }
}

struct Runner<'a> {
    trace: &'a Trace,
    draws: Vec<Draw>,
    shape: Shape,
    sums: Option<CubeTensor>,
}

impl Runner<'_> {
    /// Cuts Burn's ops at each stand-in.
    fn program(&self, config: FuseBlockConfig) -> Program {
        let chunk =
            self.draws.iter().map(|draw| draw.inline.block_values()).fold(config.width, usize::max);
        let mut rest = config.clone();
        let stages = self.trace.steps.iter().zip(&self.draws).map(|(step, draw)| {
            let at =
                rest.ops.iter().position(|op| *op == step.stand_in).expect("Burn keeps its ops");
            let ops = rest.ops.drain(..=at).take(at).collect();
            let (mut inputs, out) = registers(&step.stand_in);
            inputs.truncate(step.draw.inputs.len());
            let before = FuseBlockConfig { ops, ..config.clone() };
            Stage { before, inputs, out, blocks: chunk / draw.inline.block_values() }
        });
        let stages = stages.collect();
        let summed = self.trace.total.as_ref().map(|total| registers(&total.stand_in).1);
        Program { stages, rest, chunk, summed }
    }
}

/// What a stand-in reads and writes.
fn registers(stand_in: &FuseOp) -> (Vec<kernel::Register>, kernel::Register) {
    match stand_in.clone() {
        FuseOp::Assign(op) => (vec![op.input], op.out),
        FuseOp::Add(op) => (vec![op.lhs, op.rhs], op.out),
        _ => unreachable!("a stand-in assigns or adds"),
    }
}

impl Vectorization for Runner<'_> {
    fn vectorization<'a>(
        &self,
        _context: &Context<CubeFusionHandle>,
        chosen: &mut BTreeMap<TensorId, Vect>,
        inputs: impl Iterator<Item = VectorizationHandle<'a>>,
        outputs: impl Iterator<Item = &'a TensorIr>,
        reshaped: impl Iterator<Item = (&'a TensorIr, &'a TensorIr, bool)>,
        swapped: impl Iterator<Item = (&'a TensorIr, &'a TensorIr, bool, &'a (usize, usize))>,
        sizes: &[usize],
        _max: usize,
        _axis: VectorizationAxis,
    ) {
        let reshaped = reshaped.map(|(_, original, _)| original.id);
        let viewed = reshaped.chain(swapped.map(|(_, original, ..)| original.id)).collect();
        let row = self.shape.last().copied().unwrap_or(1);
        let widest = || sizes.iter().copied().find(|&size| row.is_multiple_of(size)).unwrap_or(1);
        let width = self.trace.width.unwrap_or_else(widest);
        chosen.extend(vectors::choose(row, width, inputs, viewed, outputs));
    }
}

impl TraceRunner for Runner<'_> {
    type Error = Infallible;

    fn run<'a>(
        &'a self,
        client: &'a Client,
        mut inputs: GlobalArgsLaunch,
        outputs: GlobalArgsLaunch,
        configs: &'a [FuseBlockConfig],
    ) -> Result<(), Infallible> {
        let mean = self.trace.total.as_ref().is_some_and(|total| total.mean);
        let elements = self.shape.num_elements();
        let weight = if mean { 1.0 / elements as f32 } else { 1.0 };
        let ref_layout = vectors::row_major(&self.shape, &mut inputs);
        let width = self.trace.width.unwrap_or(configs[0].width);
        let program = self.program(FuseBlockConfig { ref_layout, width, ..configs[0].clone() });
        let sums = self.sums.as_ref().map(|sums| (sums, weight));
        // SAFETY: the fuser made the block's shape that of the draws, which has this many elements, and
        // Burn's launcher gave the tensors for that block.
        unsafe { kernel::launch(client, (inputs, outputs), &self.draws, elements, sums, program) };
        Ok(())
    }
}
