//! Remote: a job is sent to the server as one custom operation.

use super::{Job, Operands, RngBackend};
use crate::remote::wire;
use burn::{
    backend::{DispatchDevice, Remote, tensor::FloatTensor},
    remote::CustomOpClient,
    tensor::{DType, Device},
};
use burn_ir::{CustomOpIr, TensorIr};
use std::sync::Mutex;

/// Asking a server is a round trip, and a draw must not wait for its device.
pub(super) fn supports_dtype(device: &Device, dtype: DType) -> bool {
    static ANSWERS: Mutex<Vec<(DispatchDevice, DType, bool)>> = Mutex::new(Vec::new());
    let answers = || ANSWERS.lock().expect("no holder of the lock panics");
    let asked = device.as_dispatch();
    if let Some(known) = answers().iter().find(|known| (&known.0, known.1) == (asked, dtype)) {
        return known.2;
    }
    let answer = device.supports_dtype(dtype);
    answers().push((asked.clone(), dtype, answer));
    answer
}

impl RngBackend<FloatTensor<Remote>> for Remote {
    fn run(
        job: Job,
        device: &Self::Device,
        operands: Operands<FloatTensor<Self>>,
    ) -> FloatTensor<Self> {
        let recipe = job.recipe.expect("a plan for a remote device has its recipe");
        let client = CustomOpClient::new(device);
        let inputs = operands.inputs.into_iter().map(|input| input.into_ir()).collect();
        let output = TensorIr::uninit(client.create_empty_handle(), job.shape, job.dtype);
        let scalars = wire::encode(&job.draw, &recipe);
        let id = wire::id(recipe.name);
        client.register(CustomOpIr { id, inputs, outputs: vec![output], scalars }).remove(0)
    }
}
