//! A fused block as Burn caches and runs it. It holds no key: each run finds those in its context.

use super::{
    description,
    kernel::{self, Draw, Program, Stage, Totals},
    vectors,
    walk::{Demands, Order, Route},
};
use burn::{backend::cubecl::dtype_to_storage_type, tensor::Shape};
use burn_cubecl::{
    CubeDevice,
    fusion::{CubeFusionHandle, FallbackOperation, FusedOperation},
    ops::numeric::empty_device_contiguous_dtype,
};
use burn_cubecl_fusion::engine::{
    codegen::ir::{FuseBlockConfig, FuseOp, GlobalArgsLaunch, UnaryFuseArgs},
    launch::{
        FuseTraceLauncher, LaunchPlan, ReferenceSelection,
        runner::{TraceRunner, Vectorization, VectorizationAxis, VectorizationHandle},
        vectorization::Vect,
    },
    settings::RefLayoutSetting,
    trace::FuseTrace,
};
use burn_fusion::stream::{Context, ScalarId};
use burn_ir::{CustomOpIr, TensorId, TensorIr, TensorStatus};
use burn_rng_kernels::__private::{Fold, Inline};
use cubecl::prelude::Client;
use serde::{Deserialize, Serialize};
use std::{cell::OnceCell, collections::BTreeMap, convert::Infallible};

/// Up to here, whole blocks give no more than a plane of units to each of a large GPU's schedulers.
const FEW_ELEMENTS: usize = 1 << 15;

/// A draw, and the ops that hold its place in Burn's trace: one for each input, or else one that gives zeros.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Step {
    /// Without its cursor among its inputs.
    pub draw: CustomOpIr,
    pub cursor: Option<TensorId>,
    pub stand_ins: Vec<UnaryFuseArgs>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Reduction {
    Sum,
    Mean,
    Max,
    Min,
}

/// A register's reduction over all elements, or along the last axis.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Total {
    pub out: TensorId,
    pub reduction: Reduction,
    pub stand_in: UnaryFuseArgs,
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
        let block = &mut burn.blocks[0];
        if let Some(total) = &total {
            // Burn skips a kernel that seems to write nothing.
            block.writes.insert(total.out, vec![FuseOp::Assign(total.stand_in.clone())]);
        } else if burn.resources.views.is_empty() && burn.resources.indexed.is_empty() {
            // The outputs may then lie as the inputs do. Burn's views and lookups take the last axis for the vectors'.
            block.settings.ref_layout = RefLayoutSetting::Any;
            block.settings.choose_output_layout = true;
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
        let totals = trace.total.as_ref().map(|total| {
            let TensorIr { id, shape: own, dtype, .. } = context.tensors[&total.out].clone();
            let row = shape.num_elements() / own.num_elements();
            let weight = if total.reduction == Reduction::Mean { 1.0 / row as f32 } else { 1.0 };
            let tensor = empty_device_contiguous_dtype(client.clone(), device.clone(), own, dtype);
            let totals = Totals {
                handle: tensor.handle.clone(),
                elem: dtype_to_storage_type(dtype),
                weight,
            };
            context.handles.register_handle(id, tensor.into());
            (totals, row)
        });
        let runner = Runner { trace, draws, shape, totals, order: OnceCell::new() };
        FuseTraceLauncher::new(&trace.burn, &runner)
            .launch(client, device, context)
            .expect("a block always has a reference shape");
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
    // A cursor comes from our own kernels or has one axis, so it is contiguous.
    let cursor = step.cursor.map(|cursor| {
        context.handles.get_handle(&context.tensors[&cursor].id, &TensorStatus::ReadOnly).handle
    });
    Draw { inline: inline.expect("Burn keeps an op until its block has run"), cursor }
}

struct Runner<'a> {
    trace: &'a Trace,
    draws: Vec<Draw>,
    shape: Shape,
    /// With the length of the rows that they fold.
    totals: Option<(Totals, usize)>,
    /// Known once Burn has laid out the outputs.
    order: OnceCell<Order>,
}

impl Runner<'_> {
    fn order(&self) -> &Order {
        self.order.get().expect("Burn asks for the axes first")
    }

    /// Such a kernel leaves most of a GPU idle, so it ends sooner if more units share its elements.
    fn is_long_and_narrow(&self) -> bool {
        self.draws.len() > 1 && self.totals.is_none() && self.shape.num_elements() <= FEW_ELEMENTS
    }

    fn least_chunk(&self) -> usize {
        let own =
            if self.is_long_and_narrow() { Inline::least_chunk } else { Inline::block_values };
        self.draws.iter().map(|draw| own(&draw.inline)).fold(1, usize::max)
    }

    /// Cuts Burn's ops at each draw's stand-ins.
    fn program(&self, mut config: FuseBlockConfig, chunk: usize) -> Program {
        let ops = std::mem::take(&mut config.ops);
        let mut rest = FuseBlockConfig { ops, ..config.clone() };
        let stages = self.trace.steps.iter().zip(&self.draws).map(|(step, draw)| {
            let first = FuseOp::Assign(step.stand_ins[0].clone());
            let at = rest.ops.iter().position(|op| *op == first).expect("Burn keeps its ops");
            let ops = rest.ops.drain(..at + step.stand_ins.len()).take(at).collect();
            let inputs = step.stand_ins.iter().map(|stand_in| stand_in.input.clone());
            Stage {
                before: FuseBlockConfig { ops, ..config.clone() },
                inputs: inputs.take(step.draw.inputs.len()).collect(),
                out: step.stand_ins[0].out.clone(),
                words: draw.inline.chunk_words(chunk),
            }
        });
        let stages = stages.collect();
        let folded = self.trace.total.as_ref().map(|total| {
            let fold = match total.reduction {
                Reduction::Sum | Reduction::Mean => Fold::Sum,
                Reduction::Max => Fold::Max,
                Reduction::Min => Fold::Min,
            };
            (total.stand_in.out.clone(), fold)
        });
        Program { stages, rest, folded }
    }
}

impl Vectorization for Runner<'_> {
    fn axis(&self, plan: &LaunchPlan<'_>) -> VectorizationAxis {
        let strides = match &plan.blocks[0].reference {
            ReferenceSelection::Concrete { strides, .. } => Some(&strides[..]),
            _ => None,
        };
        self.order.get_or_init(|| Order::new(self.shape.clone(), strides));
        VectorizationAxis::default()
    }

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
        let order = self.order();
        let len = order.shape.get(order.axis).filter(|_| order.allows_vectors(self.least_chunk()));
        // A vector may not span two rows that are folded.
        let len = len.map_or(1, |&len| self.totals.as_ref().map_or(len, |(_, row)| len.min(*row)));
        let most = if self.is_long_and_narrow() { self.least_chunk() } else { len };
        let widest =
            || sizes.iter().copied().find(|&size| size <= most && len.is_multiple_of(size));
        let width = self.trace.width.or_else(widest).unwrap_or(1);
        chosen.extend(vectors::choose(order, width, inputs, viewed, outputs));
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
        let ref_layout = vectors::counted_in(self.order(), &mut inputs);
        let width = self.trace.width.unwrap_or(configs[0].width);
        let (totals, folded_row) = self.totals.as_ref().map(|(totals, row)| (totals, *row)).unzip();
        let demands = Demands { least_chunk: self.least_chunk(), folded_row };
        let route = Route::new(client, self.order(), width, demands);
        let config = FuseBlockConfig { ref_layout, width, ..configs[0].clone() };
        let program = self.program(config, route.gait.chunk);
        let route = (route, self.shape.num_elements());
        // SAFETY: the fuser made the block's shape that of the draws, and Burn's launcher gave the tensors for that
        // block. A reduction's output has an element for each folded row.
        unsafe { kernel::launch(client, (inputs, outputs), &self.draws, route, totals, program) };
        Ok(())
    }
}
