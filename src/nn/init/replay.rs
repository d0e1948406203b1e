//! Runs a recorded initialiser on the host, with keyed draws in place of Burn's.

use crate::{
    Key, RandomFloat, RandomTensor, Result,
    distributions::{Bernoulli, Normal, Uniform},
};
use burn::tensor::{CapturedGraph, Device, Distribution, Tensor, TensorData, read_sync};
use burn_flex::Flex;
use burn_ir::{FloatOperationIr, OperationIr, RandomOpIr, TensorIr, TensorStatus};
use burn_router::TensorInterpreter;
use std::collections::HashMap;

/// The values of the graph's output. Draw number `n` has child `n` of `key`.
pub(super) fn replay(
    CapturedGraph { graph, values }: &CapturedGraph,
    key: Key,
) -> Result<TensorData> {
    let output = graph.outputs[0];
    if let Some(data) = values.get(&output) {
        return Ok(data.clone());
    }
    let mut host = TensorInterpreter::<Flex>::new(Default::default());
    values.iter().for_each(|(&id, data)| host.register_tensor_data_id(id, data.clone()));

    // A recording has no drops, and a QR factorisation that kept every step would take gigabytes.
    let steps = graph.operations.iter().enumerate();
    let uses = steps
        .clone()
        .flat_map(|(step, op)| op.nodes().into_iter().map(move |node| (node.id, (step, node))));
    let last_uses: HashMap<_, _> = uses.collect();
    let mut keys = key.children();
    for (step, op) in steps {
        match op {
            OperationIr::Float(_, FloatOperationIr::Random(random)) => {
                let key = keys.next().expect("a key has 2^64 children");
                host.register_tensor_data_id(random.out.id, draw(random, key)?);
            }
            _ => host.register_op(op.clone()),
        }
        for node in
            op.nodes().into_iter().filter(|node| node.id != output && last_uses[&node.id].0 == step)
        {
            host.register_op(OperationIr::Drop(node.clone()));
        }
    }
    let output = TensorIr { status: TensorStatus::ReadWrite, ..last_uses[&output].1.clone() };
    Ok(read_sync(host.read_tensor_async(output)).expect("Flex reads what it has computed"))
}

fn draw(RandomOpIr { out, distribution }: &RandomOpIr, key: Key) -> Result<TensorData> {
    let (len, options) = ([out.shape.num_elements()], (&Device::flex(), out.dtype));
    let values = match *distribution {
        Distribution::Default => Tensor::<1>::random_uniform(len, 0.0, 1.0, key, options),
        Distribution::Uniform(low, high) => {
            Tensor::try_random_with(len, &Uniform::new(low, high)?, key, options)?
        }
        Distribution::Normal(mean, std) => {
            Tensor::try_random_with(len, &Normal::new(mean, std)?, key, options)?
        }
        Distribution::Bernoulli(p) => {
            Tensor::try_random_with(len, &Bernoulli::new(p)?, key, options)?
        }
    };
    let (bytes, _, dtype) = values.into_data().into_parts();
    Ok(TensorData::from_bytes(bytes, out.shape.clone(), dtype))
}
