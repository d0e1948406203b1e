//! Fusion: a job joins the stream as one lazy operation.

use super::{Job, Operands, RngBackend};
use burn_cubecl::tensor::CubeTensor;
use burn_fusion::{
    ExecutionError, Fusion, FusionBackend, FusionTensor,
    custom::{
        CustomOpIr, HandleContainer, Operation, OperationIr, OperationOutput, StreamId, TensorIr,
    },
    get_client,
};

/// The key stays out of the operation's description, so every seed shares one cached plan.
#[derive(Debug)]
struct DrawOp<B: FusionBackend> {
    job: Job,
    device: B::Device,
    operands: Operands<TensorIr>,
    output: TensorIr,
}

impl<B: FusionBackend + RngBackend<CubeTensor>> Operation<B::FusionRuntime> for DrawOp<B> {
    fn execute(&self, handles: &mut HandleContainer<B::Handle>) -> Result<(), ExecutionError> {
        // CubeCL has one handle type, so the float accessors serve every kind.
        let operands = self.operands.clone().map(|tensor| handles.get_float_tensor::<B>(&tensor));
        let output = B::run(self.job.clone(), &self.device, operands);
        handles.register_float_tensor::<B>(&self.output.id, output);
        Ok(())
    }
}

impl<B: FusionBackend + RngBackend<CubeTensor>> RngBackend<FusionTensor<B::FusionRuntime>>
    for Fusion<B>
{
    fn run(
        job: Job,
        device: &B::Device,
        operands: Operands<FusionTensor<B::FusionRuntime>>,
    ) -> FusionTensor<B::FusionRuntime> {
        let client = get_client::<B>(device);
        let mut inputs = Vec::new();
        let operands = operands.map(|tensor| {
            let tensor = tensor.into_ir();
            inputs.push(tensor.clone());
            tensor
        });
        let output = TensorIr::uninit(
            client.create_empty_handle(),
            job.target.shape.clone(),
            job.target.dtype,
        );
        let description = CustomOpIr::new("burn_rng::draw", &inputs, std::slice::from_ref(&output));
        let op = DrawOp::<B> { job, device: device.clone(), operands, output };
        client.register(StreamId::current(), OperationIr::Custom(description), op).output()
    }
}
