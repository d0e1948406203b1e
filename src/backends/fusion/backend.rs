//! Fusion: a job joins the stream as one lazy operation.

use super::description::{Ticket, describe};
use crate::backends::{Job, Operands, RngBackend};
use burn_cubecl::tensor::CubeTensor;
use burn_fusion::{
    ExecutionError, Fusion, FusionBackend, FusionTensor,
    custom::{HandleContainer, Operation, OperationIr, StreamId, TensorIr},
    get_client,
};

/// Runs the job by itself, unless it is [fused](super).
#[derive(Debug)]
struct DrawOp<B: FusionBackend> {
    job: Job,
    device: B::Device,
    operands: Operands<TensorIr>,
    outputs: Vec<TensorIr>,
    _ticket: Option<Ticket>,
}

impl<B: FusionBackend + RngBackend<CubeTensor>> Operation<B::FusionRuntime> for DrawOp<B> {
    fn execute(&self, handles: &mut HandleContainer<B::Handle>) -> Result<(), ExecutionError> {
        // CubeCL has one handle type, so the float accessors serve every kind.
        let operands = self.operands.clone().map(|tensor| handles.get_float_tensor::<B>(&tensor));
        for (tensor, output) in
            self.outputs.iter().zip(B::run(self.job.clone(), &self.device, operands))
        {
            handles.register_float_tensor::<B>(&tensor.id, output);
        }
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
    ) -> Vec<FusionTensor<B::FusionRuntime>> {
        super::offer_fuser();
        let client = get_client::<B>(device);
        let operands = operands.map(FusionTensor::into_ir);
        let shapes = [&job.target.shape].into_iter().chain(&job.more_outputs).cloned();
        let uninit =
            |shape| TensorIr::uninit(client.create_empty_handle(), shape, job.target.dtype);
        let outputs: Vec<_> = shapes.map(uninit).collect();
        let (description, _ticket) = describe(&job, &operands, &outputs);
        let op = DrawOp::<B> { job, device: device.clone(), operands, outputs, _ticket };
        client.register(StreamId::current(), OperationIr::Custom(description), op)
    }
}
