//! Burn's remote backend, against servers on loopback that run as processes of their own.

mod wire;

use crate::support::{
    Backend, Tested, assert_close,
    catalog::{self, Call, assert_same, tensor_ops},
    devices, floats,
    kumaraswamy::Kumaraswamy,
    passed_in_own_process,
};
use burn::{
    remote::RemoteHost,
    server::{RemoteServer, WebSocketTransport},
    tensor::{Device, Tensor},
};
use burn_rng::prelude::*;
use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread::{self, JoinHandle},
};

/// Set in a server's process, to `ours`, `shared`, `spy` or `plain`.
const SERVE: &str = "BURN_RNG_TEST_SERVE";

struct Server {
    process: Child,
    address: String,
    /// Read all along, since a server whose pipe is full stops.
    log: Option<JoinHandle<String>>,
}

impl Server {
    /// Runs the calling test again in a new process, where this call serves and never returns.
    fn start(kind: &str, backend: Backend) -> Self {
        if let Ok(kind) = std::env::var(SERVE) {
            serve(&kind);
        }
        let mut process = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "--nocapture", thread::current().name().unwrap()])
            .env(SERVE, kind)
            .env("BURN_RNG_DEVICES", format!("{backend:?}"))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let address =
            lines.find_map(|line| Some(line.ok()?.split_once("serving on ")?.1.to_owned()));
        let log = thread::spawn(|| lines.map_while(Result::ok).collect::<Vec<_>>().join("\n"));
        Self { process, address: address.expect("the server starts"), log: Some(log) }
    }

    /// Stops the server and returns its log.
    fn stop(mut self) -> String {
        self.process.kill().unwrap();
        self.log.take().unwrap().join().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

fn serve(kind: &str) -> ! {
    let hosted = devices().into_iter().map(|tested| tested.device);
    let server = match kind {
        "ours" => burn_rng::remote::server(hosted).unwrap(),
        "shared" => {
            let mut registry = burn::server::CustomOpRegistry::<burn::backend::Flex>::default();
            wire::register_other_pack(&mut registry);
            burn_rng::remote::register(&mut registry);
            burn_rng::remote::register_custom::<Kumaraswamy, _>(&mut registry);
            RemoteServer::new(hosted).with_custom_ops(registry)
        }
        "spy" => wire::spy(RemoteServer::new(hosted)),
        _ => RemoteServer::new(hosted),
    };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    println!("serving on {}", listener.local_addr().unwrap());
    server.serve(WebSocketTransport::from_listener(listener)).unwrap();
    std::process::exit(0)
}

/// A connection leaves threads behind that keep polling, and would slow every later test.
fn passed_apart() -> bool {
    passed_in_own_process("")
}

fn connect(address: &str) -> Device {
    Device::remote_options(&RemoteHost::websocket(&format!("ws://{address}"))).init().unwrap()
}

/// A relay to `address`, and a count of the bytes that it has passed in both directions.
fn metered(address: String) -> (String, Arc<AtomicUsize>) {
    let (listener, total) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<AtomicUsize>::default());
    let relay = (listener.local_addr().unwrap().to_string(), total.clone());
    thread::spawn(move || {
        for client in listener.incoming() {
            let ends = [client.unwrap(), TcpStream::connect(&address).unwrap()];
            for side in [0, 1] {
                let [mut from, mut to] = [side, 1 - side].map(|end| ends[end].try_clone().unwrap());
                let (total, mut bytes) = (total.clone(), [0; 4096]);
                thread::spawn(move || -> std::io::Result<()> {
                    while let len @ 1.. = from.read(&mut bytes)? {
                        total.fetch_add(len, Relaxed);
                        to.write_all(&bytes[..len])?;
                    }
                    Ok(())
                });
            }
        }
    });
    relay
}

#[test]
fn two_servers_each_draw_a_shard_of_the_local_tensor() {
    if passed_apart() {
        return;
    }
    for tested in devices() {
        let servers = [(); 2].map(|()| Server::start("ours", tested.backend));
        let (key, noise) = (Key::new(u64::MAX).with_offset(1 << 63), Fgn::new(0.7).unwrap());
        let draw = |rows, first, device: &Device| {
            let shard = || key.shard([10, 100], [first, 0]);
            let paths = Tensor::<2>::random_with([rows, 100], &noise, shard(), device);
            floats(paths.random_add_normal(1.0, shard()).random_dropout(0.2, shard()))
        };
        let parts = [0, 1].map(|rank| draw(5, 5 * rank, &connect(&servers[rank].address)));
        assert_same(&parts.concat(), &draw(10, 0, &tested.device), tested.backend);
    }
}

#[test]
fn every_op_gives_its_local_values() {
    if passed_apart() {
        return;
    }
    let server = Server::start("ours", Backend::Flex);
    let remote = Tested { backend: Backend::Flex, device: connect(&server.address) };
    for (case, &engine) in catalog::on(&remote).iter().zip(Engine::ALL.iter().cycle()) {
        let (key, shard) =
            (Key::new(1).with_engine(engine).with_stream(2), Some(([4, 5, 9], [1, 1, 2])));
        case.assert_matches_host(Call { shape: [2, 3, 7], key, blueprint: None, shard }, &remote);
    }
    assert_eq!(tensor_ops(&remote.device), tensor_ops(&Device::flex()));

    let others = |device: &Device| {
        let (key, halves) = (Key::new(2), Tensor::<1>::full([3], 0.5, device));
        let heated = Categorical::from_logits(halves.clone()).with_temperatures(halves.clone());
        [
            Tensor::<2>::random_with(
                [3, 3],
                &Gamma::per_element(halves.clone(), halves.clone() * 3.0),
                key,
                device,
            ),
            Tensor::random_with(
                [3, 3],
                &Beta::per_element(halves.clone(), halves.clone() * 3.0),
                key,
                device,
            ),
            Tensor::random_with(
                [3, 9],
                &Fbm::per_path(halves).with_horizon(2.0).unwrap(),
                key,
                device,
            ),
            Tensor::random_with(
                [3, 9],
                &Fgn::new(0.2).unwrap().with_horizon(2.0).unwrap(),
                key,
                device,
            ),
            Tensor::random_with(
                [3, 9],
                &Stationary::new(|lag| 0.5f64.powi(lag as i32)).unwrap(),
                key,
                device,
            ),
            Tensor::<2, burn::tensor::Int>::random_with([3, 9], &heated, key, device).float(),
        ]
        .map(floats)
    };
    assert_eq!(others(&remote.device), others(&Device::flex()));
}

#[test]
fn dropout_is_differentiated_on_the_server() {
    if passed_apart() {
        return;
    }
    let server = Server::start("ours", Backend::Flex);
    let x = Tensor::<1>::ones([64], &connect(&server.address).autodiff()).require_grad();
    for step in 0..4 {
        let y = x.clone().random_dropout(0.5, Key::new(step));
        let local = Tensor::<1>::ones([64], &Device::flex()).random_dropout(0.5, Key::new(step));
        assert_close(&floats(x.grad(&y.sum().backward()).unwrap()), &floats(local), 0.0, step);
    }
}

#[test]
fn the_bytes_sent_for_a_draw_do_not_grow_with_its_size() {
    if passed_apart() {
        return;
    }
    let server = Server::start("ours", Backend::Flex);
    let (address, total) = metered(server.address.clone());
    let device = connect(&address);
    let cost = |len: usize| {
        let before = total.load(Relaxed);
        let last = |device| {
            floats(Tensor::<1>::random_normal([len], 0.0, 1.0, Key::new(3), device).narrow(
                0,
                len - 1,
                1,
            ))
        };
        assert_eq!(last(&device), last(&Device::flex()));
        total.load(Relaxed) - before
    };
    let [_, small, large] = [1 << 10, 1 << 10, 1 << 24].map(cost);
    println!("bytes for a draw and a read of one value: {small} for 2^10 values, {large} for 2^24");
    assert!(large <= small + 64 && large < 2048, "{small} {large}");
}

fn read_a_draw(device: &Device) -> Result<(), String> {
    let drawn = Tensor::<1>::random_normal([4], 0.0, 1.0, Key::new(4), device);
    drawn.try_into_data().map(drop).map_err(|error| error.to_string())
}

#[test]
fn a_server_without_our_ops_fails_the_read_and_logs_the_op() {
    if passed_apart() {
        return;
    }
    let server = Server::start("plain", Backend::Flex);
    let error = read_a_draw(&connect(&server.address)).unwrap_err();
    assert!(error.contains("Failed to read tensor"), "{error}");
    let log = server.stop();
    assert!(log.contains("No custom-op handler registered for `burn_rng::v2::normal`"), "{log}");
}

#[test]
fn a_tensor_too_large_for_the_server_fails_the_read_and_logs_the_size() {
    if passed_apart() {
        return;
    }
    let server = Server::start("ours", Backend::Flex);
    let device = connect(&server.address);
    let drawn = Tensor::<2>::random_normal([1 << 24; 2], 0.0, 1.0, Key::new(4), &device);
    let error = drawn.slice([0..1, 0..4]).try_into_data().unwrap_err().to_string();
    assert!(error.contains("Failed to read tensor"), "{error}");
    let log = server.stop();
    assert!(log.contains("shape [16777216, 16777216] needs a buffer"), "{log}");
}

#[test]
fn a_server_that_stops_fails_the_next_read() {
    if passed_apart() {
        return;
    }
    let server = Server::start("ours", Backend::Flex);
    let device = connect(&server.address);
    assert_eq!(read_a_draw(&device), Ok(()));
    server.stop();
    let error = read_a_draw(&device).unwrap_err();
    assert!(error.contains("Failed to read tensor"), "{error}");
}

#[test]
fn row_keys_gradients_and_a_registered_formula_give_their_local_values() {
    if passed_apart() {
        return;
    }
    let server = Server::start("shared", Backend::Flex);
    let results = |device: &Device| {
        let ids = Tensor::from_ints([5, -6, 7], device);
        let keys = RowKeys::new(Key::new(1).split::<3>(), device).unwrap().fold_in(ids).unwrap();
        let own = burn_rng::custom::Custom::<Kumaraswamy>::new([2.0, 3.0]).unwrap();
        let drawn = Tensor::<2>::random_with([2, 4], &own, keys.shard([3, 9], [1, 2]), device);
        let training = &device.clone().autodiff();
        let alpha = Tensor::<1>::from_floats([0.5, 2.0, 9.0], training).require_grad();
        let shares =
            Tensor::<2>::random_with([3, 3], &Dirichlet::new(alpha.clone()), &keys, training);
        [floats(drawn), floats(alpha.grad(&shares.square().sum().backward()).unwrap())]
    };
    assert_eq!(results(&connect(&server.address)), results(&Device::flex()));
}

#[test]
fn a_server_keeps_the_plans_of_different_events_apart_and_pads_as_its_client() {
    if passed_apart() {
        return;
    }
    let server = Server::start("ours", Backend::Flex);
    let (remote, key, smooth) =
        (connect(&server.address), Key::new(1), Covariance::matern(2.5, 3.0).unwrap());
    let waving: Vec<_> =
        (0..20).map(|lag| (-0.02 * f64::from(lag)).exp() * (0.7 * f64::from(lag)).cos()).collect();
    for shape in [[2, 3, 7], [2, 5, 7], [3, 5, 7], [2, 3, 7]] {
        let draws = |device: &Device| {
            [
                Tensor::<3>::random_with(shape, &Orthogonal::new(1.0).unwrap(), key, device),
                Tensor::random_with(
                    shape,
                    &GaussianField::new(&smooth, [3.0; 3]).unwrap(),
                    key,
                    device,
                ),
                Tensor::random_with(
                    shape,
                    &GaussianField::new(&smooth, [1e-3; 2]).unwrap(),
                    key,
                    device,
                ),
                Tensor::random_with(
                    shape,
                    &Stationary::from_covariance(&smooth, 0.5).unwrap(),
                    key,
                    device,
                ),
                Tensor::random_with(
                    shape,
                    &Stationary::from_lags(waving.clone()).unwrap(),
                    key,
                    device,
                ),
            ]
            .map(floats)
        };
        assert_eq!(draws(&remote), draws(&Device::flex()), "{shape:?}");
    }
    let padded = Stationary::from_covariance(&smooth, 0.5).unwrap();
    let none = Tensor::<2>::zeros([0, padded.normals_needed(7).unwrap()], &remote);
    assert!(floats(padded.transform_normals(none, 7).unwrap()).is_empty());
    let own = GaussianField::new(&Covariance::from_fn(|d| (-d).exp()).unwrap(), [1.0; 2]).unwrap();
    crate::support::assert_refused(
        Tensor::<2>::try_random_with([2, 2], &own, key, &remote),
        &["named", "remote"],
    );
}
