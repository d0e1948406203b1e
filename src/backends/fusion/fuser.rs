//! Picks the ops that share a kernel with a draw.
//!
//! Burn's own fuser traces them. It knows no draw, so it is given *stand-ins* with the same tensors,
//! which the kernel then replaces.

use super::{
    description::{INLINE, INLINE_AT_CURSOR},
    operation::{FusedDraws, Reduction, Step, Total, Trace},
};
use crate::{Error, Result};
use burn::tensor::{DType, Shape, quantization::QuantStore};
use burn_cubecl::{
    CubeDevice,
    fusion::{self, CubeFuser, CubeOptimization, OptimizationProvider, RegistryError},
};
use burn_cubecl_fusion::engine::{
    codegen::ir::{FuseOp, UnaryFuseArgs},
    fuser::TraceOperationFuser,
    settings::{FuseSettings, RefLayoutSetting},
};
use burn_fusion::{FuserProperties, FuserStatus, OperationFuser};
use burn_ir::{
    BaseOperationIr, CastOpIr, CreationOpIr, CustomOpIr, DequantizeOpIr, FloatOperationIr,
    NumericOperationIr, OperationIr, TensorId, TensorIr, TensorStatus,
};

/// What Burn scores for a read or a write saved. It also beats Burn's fusers where they would tie.
const DRAW_SCORE: u64 = 100;
/// About as many draws as Burn's longest block holds.
const MOST_CURSORS: u32 = 32;
/// From here on a block ends where two of its strands meet. Burn's limit is 64 ops, and a block that reaches that while
/// a draw's strand is merged in can make Burn run hundreds of ops unfused.
const LONG_BLOCK: usize = 54;
/// A fuser sees a number in place of each length. This is always that of 1.
const LENGTH_ONE: usize = 0;

pub(super) fn register() -> Result<()> {
    // Burn reports a running service before a duplicate, so a second call must not ask it.
    static REGISTERED: std::sync::OnceLock<Result<(), RegistryError>> = std::sync::OnceLock::new();
    REGISTERED.get_or_init(|| fusion::register(Provider)).clone().map_err(|_| Error::FusionStarted)
}

struct Provider;

impl OptimizationProvider for Provider {
    type Operation = FusedDraws;

    fn fuser(&self, device: &CubeDevice) -> CubeFuser {
        // A finished trace may relax this.
        let settings =
            FuseSettings { ref_layout: RefLayoutSetting::OnlyContiguous, ..Default::default() };
        // Some bindings are kept for the draws' cursors, and one for a total's partial sums.
        let bindings = device.client().properties().hardware.max_bindings;
        let cursors = (bindings / 8).min(MOST_CURSORS);
        let burn = TraceOperationFuser::new(bindings - cursors - 1, settings);
        CubeFuser::new(DrawFuser::new(device.clone(), burn, cursors as usize))
    }
}

#[derive(Clone)]
struct DrawFuser {
    device: CubeDevice,
    burn: TraceOperationFuser,
    most_cursors: usize,
    steps: Vec<Step>,
    total: Option<Total>,
    /// That of every draw. A broadcast would repeat a smaller one, so the kernel's may not outgrow it.
    shape: Option<Shape>,
    /// That of the kernel's vectors, if an op needs one.
    width: Option<usize>,
    made: Vec<TensorId>,
    /// Whether a draw reads a tensor or feeds another op. Any other has faster kernels.
    joined: bool,
}

impl DrawFuser {
    fn new(device: CubeDevice, burn: TraceOperationFuser, most_cursors: usize) -> Self {
        let (steps, made) = (Vec::new(), Vec::new());
        Self {
            device,
            burn,
            most_cursors,
            steps,
            total: None,
            shape: None,
            width: None,
            made,
            joined: false,
        }
    }

    /// Hands `op` to Burn's fuser, and gives what that made of it. A refusal changes nothing.
    fn trace(&mut self, op: &OperationIr, shape: &Shape) -> Option<FuseOp> {
        let mut burn = self.burn.clone();
        burn.fuse(op);
        let mut block =
            (burn.len() > self.burn.len()).then(|| burn.clone().finish())?.blocks.pop()?;
        let traced = block.ops.pop().filter(|_| block.shape_ref == *shape)?;
        self.burn = burn;
        Some(traced)
    }

    /// Traces an op whose `shape` must be the kernel's, now and later.
    fn trace_whole(&mut self, op: &OperationIr, shape: &Shape) -> Option<FuseOp> {
        self.shape.as_ref().is_none_or(|fixed| fixed == shape).then_some(())?;
        let traced = self.trace(op, shape)?;
        self.shape = Some(shape.clone());
        Some(traced)
    }

    fn fuse_draw(&mut self, draw: &CustomOpIr) -> Option<()> {
        let (mut draw, out) = (draw.clone(), draw.outputs[0].clone());
        let cursor = (draw.id == INLINE_AT_CURSOR).then(|| draw.inputs.pop()).flatten();
        if let Some(cursor) = &cursor {
            // The kernel reads it from memory, beside Burn's tensors.
            let bound = self.steps.iter().filter(|step| step.cursor.is_some()).count();
            (bound < self.most_cursors && !self.made.contains(&cursor.id)).then_some(())?;
        }
        let mut ops: Vec<_> = draw.inputs.iter().map(|input| cast(input, out.clone())).collect();
        if ops.is_empty() {
            ops.push(OperationIr::BaseFloat(BaseOperationIr::Zeros(CreationOpIr {
                out: out.clone(),
            })));
        }
        let mut grown = self.clone();
        let stand_ins = ops.iter().map(|op| assignment(grown.trace_whole(op, &out.shape)?));
        let stand_ins = stand_ins.collect::<Option<_>>()?;
        *self = grown;
        self.joined |= !draw.inputs.is_empty();
        self.steps.push(Step { draw, cursor: cursor.map(|cursor| cursor.id), stand_ins });
        Some(())
    }

    /// Fuses an op whose code holds only for vectors of this `width`.
    fn at_width(&mut self, width: usize, fuse: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        self.width.is_none_or(|fixed| fixed == width).then_some(())?;
        fuse(self)?;
        self.width = Some(width);
        Some(())
    }

    /// Burn's code for this cannot be broadcast, and holds only where a vector is one packed word.
    fn fuse_dequantize(&mut self, op: &OperationIr, unpack: &DequantizeOpIr) -> Option<()> {
        let DType::QFloat(scheme) = unpack.input.dtype else { return None };
        let width = if scheme.store == QuantStore::PackedU32(0) { scheme.num_quants() } else { 1 };
        self.at_width(width, |fuser| fuser.trace_whole(op, &unpack.out.shape).map(drop))
    }

    fn fuse_ordinary(&mut self, op: &OperationIr) -> Option<()> {
        if let Some(shape) = self.shape.clone() {
            return self.trace(op, &shape).map(drop);
        }
        self.burn.fuse(op);
        self.is_open().then_some(())
    }

    /// A reduction of everything, or along the last axis, ends the kernel. It is computed in f32.
    fn fuse_total(&mut self, reduction: Reduction, input: &TensorIr, out: &TensorIr) -> Option<()> {
        let suits = input.dtype != DType::F64 && self.made.contains(&input.id);
        let shape = self.shape.clone().filter(|shape| suits && input.shape == *shape)?;
        // Marked as consumed, so that Burn keeps it in a register.
        let terms = TensorIr { id: out.id, status: TensorStatus::ReadWrite, ..input.clone() };
        let stand_in = assignment(self.trace(&cast(input, terms), &shape)?)?;
        self.total = Some(Total { out: out.id, reduction, stand_in });
        self.burn.close();
        Some(())
    }

    fn try_fuse(&mut self, op: &OperationIr) -> Option<()> {
        use {BaseOperationIr::Gather, OperationIr::*};

        match op {
            Custom(draw) if [INLINE, INLINE_AT_CURSOR].contains(&&*draw.id) => self.fuse_draw(draw),
            Float(_, FloatOperationIr::Dequantize(unpack)) => self.fuse_dequantize(op, unpack),
            // Burn's code for this reads a whole vector of indices, even from a column that is broadcast.
            BaseFloat(Gather(gather)) | BaseInt(Gather(gather)) | BaseBool(Gather(gather))
                if gather.out.shape.last() == Some(&LENGTH_ONE) =>
            {
                self.at_width(1, |fuser| fuser.fuse_ordinary(op))
            }
            NumericFloat(_, numeric) => match total_of(numeric) {
                Some((reduction, input, out)) => self.fuse_total(reduction, input, out),
                None => self.fuse_ordinary(op),
            },
            _ => self.fuse_ordinary(op),
        }
    }

    fn is_open(&self) -> bool {
        matches!(self.burn.status(), FuserStatus::Open)
    }
}

/// The reduction, input and output of an op that our kernel can end in.
fn total_of(op: &NumericOperationIr) -> Option<(Reduction, &TensorIr, &TensorIr)> {
    use NumericOperationIr::*;

    let reduction = match op {
        Sum(_) | SumDim(_) => Reduction::Sum,
        Mean(_) | MeanDim(_) => Reduction::Mean,
        Max(_) | MaxDim(_) => Reduction::Max,
        _ => Reduction::Min,
    };
    match op {
        Sum(all) | Mean(all) | Max(all) | Min(all) => Some((reduction, &all.input, &all.out)),
        SumDim(along) | MeanDim(along) | MaxDim(along) | MinDim(along) => (along.axis + 1
            == along.input.shape.len())
        .then_some((reduction, &along.input, &along.out)),
        _ => None,
    }
}

fn assignment(op: FuseOp) -> Option<UnaryFuseArgs> {
    if let FuseOp::Assign(assignment) = op { Some(assignment) } else { None }
}

fn cast(input: &TensorIr, out: TensorIr) -> OperationIr {
    OperationIr::BaseFloat(BaseOperationIr::Cast(CastOpIr { input: input.clone(), out }))
}

impl OperationFuser<CubeOptimization> for DrawFuser {
    fn fuse(&mut self, op: &OperationIr) {
        if !self.is_open() || self.try_fuse(op).is_none() {
            return self.burn.close();
        }
        if !matches!(op, OperationIr::Drop(_)) {
            let drawn = |input: &TensorIr| {
                self.steps.iter().any(|step| step.draw.outputs[0].id == input.id)
            };
            self.joined |= op.inputs().any(drawn);
            let joins = op.inputs().filter(|input| self.made.contains(&input.id)).count() > 1;
            self.made.extend(op.outputs().map(|output| output.id));
            if joins && self.made.len() >= LONG_BLOCK {
                self.burn.close();
            }
        }
    }

    fn finish(&mut self) -> CubeOptimization {
        let (steps, total) = (self.steps.clone(), self.total.clone());
        let trace = Trace::new(self.burn.finish(), steps, total, self.width, self.len());
        CubeOptimization::new(FusedDraws::new(self.device.clone(), trace))
    }

    fn reset(&mut self) {
        self.burn.reset();
        self.steps.clear();
        self.made.clear();
        (self.total, self.shape, self.width, self.joined) = (None, None, None, false);
    }

    fn status(&self) -> FuserStatus {
        self.burn.status()
    }

    fn properties(&self) -> FuserProperties {
        match self.joined {
            true => {
                FuserProperties { ready: true, score: self.burn.properties().score + DRAW_SCORE }
            }
            false => FuserProperties { ready: false, score: 0 },
        }
    }

    fn len(&self) -> usize {
        self.burn.len() - self.steps.iter().map(|step| step.stand_ins.len() - 1).sum::<usize>()
    }

    fn clone_dyn(&self) -> Box<dyn OperationFuser<CubeOptimization>> {
        Box::new(self.clone())
    }
}
