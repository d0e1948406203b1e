//! A saved message of each wire form: a client still sends it, and a server still answers it.

use super::{Server, connect, passed_apart};
use crate::support::{Backend, floats};
use burn::{
    backend::{
        BackendTensor, DispatchDevice, DispatchKindConversion, DispatchTensor, Flex, Remote,
        ops::{BoolTensorOps, FloatTensorOps, IntTensorOps},
    },
    remote::CustomOpClient,
    server::RemoteServer,
    tensor::{Bool, DType, Device, Int, Tensor, TensorData},
};
use burn_ir::{CustomOpIr, ScalarIr, TensorIr};
use burn_rng::{
    Distribution,
    prelude::*,
    torch::{Card, CudaGenerator, TorchGenerator},
};
use serde::{Deserialize, Serialize};

/// A form that changes takes a new name, so that a server of another release refuses it.
const SAVED: &str = include_str!("../data/wire-v2.jsonl");

/// A custom operation, without the ids that a connection gives its tensors.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Message {
    id: String,
    inputs: Vec<(DType, Vec<usize>)>,
    output: (DType, Vec<usize>),
    scalars: Vec<ScalarIr>,
}

fn saved() -> Vec<Message> {
    SAVED.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Makes `server` print each message of a saved form, and answer with zeros.
pub fn spy(server: RemoteServer) -> RemoteServer {
    saved().iter().fold(server, |server, message| {
        server.with_custom_op::<Flex, _>(&message.id, |handles, op, device| {
            let form = |tensor: &TensorIr| (tensor.dtype, tensor.shape.to_vec());
            let (output, inputs) = (&op.outputs[0], op.inputs.iter().map(form).collect());
            let (id, scalars) = (op.id.clone(), op.scalars.clone());
            let message = Message { id, inputs, output: form(output), scalars };
            println!("received {}", serde_json::to_string(&message).unwrap());
            let (id, shape, dtype) = (&output.id, output.shape.clone(), output.dtype);
            match dtype {
                _ if dtype.is_float() => handles.register_float_tensor::<Flex>(
                    id,
                    Flex::float_zeros(shape, device, dtype.into()),
                ),
                DType::Bool(_) => handles.register_bool_tensor::<Flex>(
                    id,
                    Flex::bool_zeros(shape, device, dtype.into()),
                ),
                _ => handles
                    .register_int_tensor::<Flex>(id, Flex::int_zeros(shape, device, dtype.into())),
            }
        })
    })
}

/// The values of the draws that the saved messages stand for. Every float input holds halves, and
/// every int input zeros.
fn draws(device: &Device) -> Vec<Vec<f64>> {
    let key = Key::new(u64::MAX - 1).with_stream(3).with_offset(1 << 40);
    let part = || key.with_engine(Engine::Pcg32).shard([4, 5, 3], [1, 2, 0]);
    let halves = || Tensor::<3>::full([2, 2, 3], 0.5, device);
    let each_row = || Tensor::<2>::full([2, 2], 0.5, device);
    macro_rules! drawn {
        ($kind:ty: $($distribution:expr),* $(,)?) => {
            vec![$(draw::<$kind>(&$distribution, part(), device)),*]
        };
    }
    let mut draws = drawn![burn::tensor::Float:
        Bernoulli::new(0.25).unwrap(),
        Bernoulli::per_element(halves()),
        Beta::new(2.0, 3.0).unwrap(),
        Beta::per_element(halves(), halves()),
        Binomial::new(20, 0.25).unwrap(),
        Binomial::per_element(halves(), halves()),
        Cauchy::new(1.0, 2.0).unwrap(),
        Dirichlet::new(halves()),
        Exponential::new(2.0).unwrap(),
        Fbm::new(0.75).unwrap().with_horizon(2.0).unwrap(),
        Fbm::per_path(each_row()),
        Fgn::new(0.25).unwrap(),
        Fgn::per_path(each_row()).with_horizon(2.0).unwrap(),
        Gamma::new(2.0, 3.0).unwrap(),
        Gamma::per_element(halves(), halves()),
        Geometric::new(0.25).unwrap(),
        Gumbel::new(1.0, 2.0).unwrap(),
        Laplace::new(1.0, 2.0).unwrap(),
        LogNormal::new(1.0, 2.0).unwrap(),
        Normal::new(1.0, 2.0).unwrap(),
        Poisson::new(7.0).unwrap(),
        Poisson::per_element(halves()),
        Stationary::new(|lag| 0.5f64.powi(lag as i32)).unwrap(),
        StudentT::new(3.0).unwrap(),
        TruncatedNormal::new(1.0, 2.0, -3.0, 4.0).unwrap(),
        Uniform::new(1.0, 2.0).unwrap(),
    ];
    draws.extend(drawn![Int:
        Bits,
        Categorical::from_weights(halves()).without_replacement(),
        Categorical::from_logits(halves()).with_temperature(0.5).unwrap(),
        Categorical::from_logits(halves()).with_temperatures(each_row()),
        Permutation,
        UniformInt::new(-5, 1 << 20).unwrap(),
    ]);
    draws.push(floats(halves().random_add_normal(2.0, key.with_engine(Engine::Xorwow))));
    draws.push(floats(halves().random_dropout(0.25, key.with_engine(Engine::Mrg32k3a))));
    draws
}

/// The draws whose messages follow those of [`shared_dropout`].
fn later_draws(device: &Device) -> Vec<Vec<f64>> {
    let (key, halves) = (Key::new(2), Tensor::<3>::full([2, 2, 3], 0.5, device));
    let mut torch = CudaGenerator::new(2, Card::T4);
    let mut draws = vec![
        draw(&Orthogonal::new(2.0).unwrap(), key, device),
        floats(torch.uniform([3], 1.0, 2.0, device).unwrap()),
        floats(torch.normal([3], 1.0, 2.0, device).unwrap()),
        floats(torch.randint([3], -5, 1 << 40, (device, DType::I64)).unwrap()),
        floats(torch.bernoulli::<1, Int>([3], 0.25, (device, DType::I32)).unwrap()),
        floats(torch.exponential([3], 2.0, device).unwrap()),
        floats(torch.exponential_since_2_16([3], 2.0, device).unwrap()),
        floats(torch.dropout_mask(&halves, 0.25).unwrap()),
    ];
    macro_rules! floats_of {
        ($($distribution:expr),* $(,)?) => {
            [$(draw::<burn::tensor::Float>(&$distribution, key, device)),*]
        };
    }
    let h = || halves.clone();
    draws.extend(floats_of![
        ChiSquared::new(3.0).unwrap(),
        Logistic::new(1.0, 2.0).unwrap(),
        Multinomial::from_logits(9, h()).unwrap(),
        NegativeBinomial::new(2.0, 0.25).unwrap(),
        Pareto::new(2.0, 3.0).unwrap(),
        Rademacher,
        Rayleigh::new(2.0).unwrap(),
        Triangular::new(1.0, 2.0, 4.0).unwrap(),
        VonMises::new(1.0, 2.0).unwrap(),
        Wald::new(1.0, 2.0).unwrap(),
        Weibull::new(2.0, 3.0).unwrap(),
        Cauchy::per_element(h(), h()),
        Exponential::per_element(h()),
        Gumbel::per_element(h(), h()),
        Laplace::per_element(h(), h()),
        LogNormal::per_element(h(), h()),
        Normal::per_element(h(), h()),
        StudentT::per_element(h()),
        TruncatedNormal::per_element(h(), h(), h(), h()),
        Uniform::per_element(h(), h()),
        Triangular::per_element(0.25, h(), 4.0),
    ]);
    let lows = Tensor::<3, Int>::zeros([2, 2, 3], (device, DType::I32));
    draws.push(draw(&UniformInt::per_element(lows.clone(), lows), key, device));
    let filtered = Categorical::from_logits(h())
        .with_top_k(2)
        .unwrap()
        .with_top_ps(Tensor::<2>::full([2, 2], 0.5, device));
    let zeros = RowKeys::new([Key::new(0); 2], device).unwrap();
    draws.push(draw(&filtered, key, device));
    draws.push(floats(h().random_round(DType::F16, key)));
    draws.push(draw(&Normal::new(1.0, 2.0).unwrap(), &zeros, device));
    draws.extend(monte_carlo_draws(device));
    draws.extend(floats_of![
        TanhNormal::new(1.0, 2.0).unwrap(),
        Bernoulli::from_logits(h()),
        Binomial::from_logits(9, h()),
        MultivariateNormal::from_cholesky(h(), Tensor::<2>::full([3, 3], 0.5, device)).unwrap(),
    ]);
    draws.push(draw(&Categorical::from_weights(h()).systematic(), key, device));
    draws.push(floats(Laplace::per_element(2.0, h()).log_prob(h()).unwrap()));
    let drafter = Categorical::from_weights(Tensor::<3>::full([2, 1, 3], 0.5, device));
    let drafts = Tensor::<2, Int>::zeros([2, 1], (device, DType::I32));
    draws.push(floats(filtered.verify_drafts(drafts, Some(&drafter), key).unwrap()));
    draws
}

fn monte_carlo_draws(device: &Device) -> Vec<Vec<f64>> {
    fn both(
        law: impl FromNormals + Distribution<burn::tensor::Float>,
        device: &Device,
    ) -> Vec<Vec<f64>> {
        vec![draw(&law, Key::new(4), device), given(law, device)]
    }
    fn given(law: impl FromNormals, device: &Device) -> Vec<f64> {
        let halves = Tensor::<2>::full([2, law.normals_needed(3).unwrap()], 0.5, device);
        floats(law.transform_normals(halves, 3).unwrap())
    }
    let (key, covariance) =
        (Key::new(4), Covariance::matern(1.5, 0.5).unwrap().with_variance(2.0).unwrap());
    let (rough, reverting) =
        (RiemannLiouville::new(0.25).unwrap(), FractionalOu::new(0.25, 2.0, 3.0).unwrap());
    let mut draws = vec![
        draw(&Sobol::new().normal().with_start((5 << 32) + 7).unwrap(), key, device),
        draw(&GaussianField::new(&covariance, [1.0, 2.0]).unwrap(), key, device),
        given(Fgn::new(0.25).unwrap(), device),
        given(Fbm::new(0.75).unwrap(), device),
        given(Stationary::from_lags([1.0, 0.25]).unwrap(), device),
        given(rough.clone(), device),
    ];
    draws.extend(both(reverting.with_mean(1.0).unwrap().with_horizon(2.0).unwrap(), device));
    draws.extend(both(BrownianMotion::new([1.0, 2.0, 4.0]).unwrap(), device));
    let factor = [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]];
    draws.extend(both(MultivariateNormal::from_factor([7.0, 8.0, 9.0], factor).unwrap(), device));
    let (paths, increments) =
        rough.with_horizon(2.0).unwrap().draw_with_increments([2, 3], key, device).unwrap();
    draws.extend([paths, increments].map(floats));
    draws.push(draw(&Sobol::unscrambled().normal().with_first_dimension(9).unwrap(), key, device));
    draws
}

/// Draws whose messages have results that no call returns as they are.
fn inner_draws(device: &Device) {
    let (key, device) = (Key::new(3), &device.clone().autodiff());
    let tracked = || Tensor::<3>::full([2, 2, 3], 0.5, device).require_grad();
    RowKeys::from_ids(key, Tensor::zeros([2], (device, DType::I32))).unwrap();
    // Nothing reads these two, so only a wait fixes when they are sent.
    device.sync().unwrap();
    let plain = || tracked().detach().set_require_grad(false);
    for logits in [plain(), tracked()] {
        Categorical::from_logits(logits).draw_with_log_probs([2, 2, 3], key, device).unwrap();
        device.sync().unwrap();
    }
    fn with_slopes(law: impl Distribution<burn::tensor::Float>, key: Key, device: &Device) {
        let _gradients = Tensor::<3>::random_with([2, 2, 3], &law, key, device).sum().backward();
        device.sync().unwrap();
    }
    with_slopes(Gamma::per_element(tracked(), plain()), key, device);
    with_slopes(Beta::per_element(tracked(), plain()), key, device);
    with_slopes(Dirichlet::new(tracked()), key, device);
    with_slopes(TruncatedNormal::per_element(plain(), plain(), tracked(), plain()), key, device);
    with_slopes(Fbm::per_path(Tensor::<2>::full([2, 2], 0.5, device).require_grad()), key, device);
    let factor = Tensor::<2>::full([3, 3], 0.5, device);
    floats(MultivariateNormal::from_cholesky(plain(), factor).unwrap().log_prob(plain()).unwrap());
}

fn draw<K: burn::tensor::kind::Autodiff>(
    distribution: &impl Distribution<K>,
    source: impl KeySource,
    device: &Device,
) -> Vec<f64> {
    floats(Tensor::<3, K>::random_with([2, 2, 3], distribution, source, device))
}

/// Two messages: the coins, and then the op that applies them.
fn shared_dropout(device: &Device) -> Vec<f64> {
    floats(Tensor::<2>::full([2, 3], 0.5, device).random_dropout_shared(1.0, &[0], Key::new(1)))
}

fn send(message: Message, device: &Device) -> Vec<f64> {
    let DispatchDevice::Remote(remote) = device.as_dispatch() else { panic!("{device:?}") };
    let client = CustomOpClient::new(remote);
    let upload = |(dtype, shape): (DType, Vec<usize>)| {
        let data = TensorData::full(shape, 0.5f32).convert_dtype(dtype);
        match dtype.is_float() {
            true => Remote::float_from_data(data, remote).into_ir(),
            false => Remote::int_from_data(data, remote).into_ir(),
        }
    };
    let Message { id, inputs, output: (dtype, shape), scalars } = message;
    let inputs = inputs.into_iter().map(upload).collect();
    let outputs = vec![TensorIr::uninit(client.create_empty_handle(), shape.into(), dtype)];
    let output = client.register(CustomOpIr { id, inputs, outputs, scalars }).remove(0);
    let wrapped = |wrap: fn(_) -> BackendTensor<Remote>| DispatchTensor::from_backend(wrap(output));
    match dtype {
        _ if dtype.is_float() => floats(Tensor::<1>::from_dispatch(wrapped(BackendTensor::Float))),
        DType::Bool(_) => floats(Tensor::<1, Bool>::from_dispatch(wrapped(BackendTensor::Bool))),
        _ => floats(Tensor::<1, Int>::from_dispatch(wrapped(BackendTensor::Int))),
    }
}

#[test]
fn a_client_sends_the_saved_messages() {
    if passed_apart() {
        return;
    }
    let server = Server::start("spy", Backend::Flex);
    let device = connect(&server.address);
    draws(&device);
    shared_dropout(&device);
    later_draws(&device);
    inner_draws(&device);
    let log = server.stop();
    let sent: Vec<_> = log.lines().filter_map(|line| line.strip_prefix("received ")).collect();
    assert!(sent.iter().copied().eq(SAVED.lines()), "sent:\n{}\n", sent.join("\n"));
}

#[test]
fn a_server_answers_the_saved_messages_with_the_local_values() {
    if passed_apart() {
        return;
    }
    let server = Server::start("ours", Backend::Flex);
    let device = connect(&server.address);
    let mut expected = draws(&Device::flex());
    expected.extend([vec![1.0; 3], shared_dropout(&Device::flex())]);
    expected.extend(later_draws(&Device::flex()));
    let mut messages = saved();
    for message in messages.split_off(expected.len()) {
        let len: usize = message.output.1.iter().product();
        assert_eq!(send(message, &device).len(), len);
    }
    for (message, expected) in messages.into_iter().zip(expected) {
        let id = message.id.clone();
        // As text, so that NaN equals NaN.
        assert_eq!(format!("{:?}", send(message, &device)), format!("{expected:?}"), "{id}");
    }
}

pub fn register_other_pack(registry: &mut burn::server::CustomOpRegistry<Flex>) {
    registry.register("other::ones", |handles, op, device| {
        let TensorIr { id, shape, dtype, .. } = op.outputs[0].clone();
        handles.register_float_tensor::<Flex>(&id, Flex::float_ones(shape, device, dtype.into()));
    });
}

#[test]
fn our_operations_join_another_packs_in_one_registry() {
    if passed_apart() {
        return;
    }
    let server = Server::start("shared", Backend::Flex);
    let device = connect(&server.address);
    let (id, output) = ("other::ones".to_owned(), (DType::F32, vec![2]));
    assert_eq!(
        send(Message { id, inputs: Vec::new(), output, scalars: Vec::new() }, &device),
        [1.0; 2]
    );
    let draw = |device| floats(Tensor::<1>::random_normal([4], 0.0, 1.0, Key::new(1), device));
    assert_eq!(draw(&device), draw(&Device::flex()));
}
