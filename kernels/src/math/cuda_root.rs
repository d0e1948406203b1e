//! CUDA's approximate reciprocal root, as an op of CubeCL's compilers.
//!
//! CubeCL's own `inverse_sqrt` divides by an exact root, and its LLVM backend takes no inline assembly.

use cubecl::{
    frontend::unary_expand,
    ir::{CanMaterialize, Pure, Scope, prelude::*},
    prelude::NativeExpand,
};
use cubecl_cpp::{
    shared::{CppValue, OpToCPP},
    target::Cuda,
};
use cubecl_llvm::shared::{
    intrinsic::call_op,
    to_llvm::{ToLLVMDialect, ty::cube_type_to_llvm},
};

/// `1 / sqrt(x)` within two units in the last place, if the kernel is for CUDA.
pub(super) fn approximate_inverse(
    scope: &Scope,
    x: NativeExpand<f32>,
) -> Option<NativeExpand<f32>> {
    let properties = cubecl::frontend::comptime::device_properties::expand(scope);
    let on_cuda = properties.identity.fingerprint.starts_with("ptx_");
    on_cuda.then(|| unary_expand(scope, x.into(), InverseRootOp::new).into())
}

#[pliron_op(
    name = "burn_rng.inverse_root",
    format,
    interfaces = [NOpdsInterface<1>, NResultsInterface<1>, OneOpdInterface, OneResultInterface],
    verifier = "succ"
)]
struct InverseRootOp;

Pure!(InverseRootOp);
CanMaterialize!(InverseRootOp);

impl InverseRootOp {
    fn new(ctx: &mut Context, x: Value) -> Self {
        let (info, results) = (Self::get_concrete_op_info(), vec![x.get_type(ctx)]);
        Self { op: Operation::new(ctx, info, results, vec![x], Vec::new(), 0) }
    }
}

#[op_interface_impl]
impl ToLLVMDialect for InverseRootOp {
    fn rewrite(
        &self,
        ctx: &mut Context,
        rewriter: &mut DialectConversionRewriter,
        _operands: &OperandsInfo,
    ) -> Result<()> {
        let float = cube_type_to_llvm(ctx, self.get_result(ctx).get_type(ctx));
        let call = call_op(ctx, "llvm.nvvm.rsqrt.approx.ftz.f", float, vec![self.get_operand(ctx)]);
        rewriter.insert_op(ctx, &call);
        let root = call.get_result(ctx);
        rewriter.replace_operation_with_values(ctx, self.get_operation(), vec![root]);
        Ok(())
    }
}

/// For CubeCL's `cuda-cpp` feature.
#[op_interface_impl]
impl OpToCPP<Cuda> for InverseRootOp {
    fn to_cpp(&self, ctx: &Context) -> String {
        let (root, x) = (self.get_result(ctx).fmt_left(ctx), self.get_operand(ctx).name(ctx));
        format!("{root} = rsqrtf({x});\n")
    }
}
