//! A CubeCL server that compiles our kernels for a card, and leaves all work to a real one.

use super::card::Card;
use burn::{
    backend::{DeviceId, DeviceService, ServerUtilitiesHandle, ServiceId},
    tensor::StreamId,
};
use cubecl::{
    bytes::Bytes,
    future::DynFut,
    hip::server::{
        allocator::ContiguousMemoryLayoutPolicy,
        dry_run::LaunchMode,
        logging::ServerLogger,
        memory_management::{ManagedMemoryHandle, MemoryAllocationMode, StreamMemoryReport},
        server::*,
        storage::{ComputeStorage, ManagedResource},
    },
    prelude::CubeKernel,
    profile::ProfileDuration,
    wgpu::WgpuStorage,
};
use std::{
    fs::{self, File},
    io::ErrorKind,
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
    sync::Arc,
};

#[derive(Debug)]
pub struct StandIn {
    card: Card,
    real: Box<dyn Server>,
    utilities: Arc<ServerUtilities>,
    output: PathBuf,
}

impl StandIn {
    pub fn new(id: DeviceId, card: Card, real: Box<dyn Server>, output: PathBuf) -> Self {
        let own = Server::utilities(&*real);
        let (utilities, _) = ServerUtilities::init(
            ServiceId::of::<Self>(id),
            own.name,
            card.narrow((*own.properties).clone()),
            (*own.target_properties).clone(),
            own.logger.clone(),
            ContiguousMemoryLayoutPolicy::new(own.properties.memory.alignment as usize),
        );
        Self { card, real, utilities: Arc::new(utilities), output }
    }

    /// A launch cannot fail its test, so the verdict goes into a file, which also keeps other launches and processes
    /// from compiling the kernel again.
    fn compile(&self, kernel: &dyn CubeKernel) {
        let id = kernel.id();
        let path = self.output.join(format!("{}-{:x}", id.short_name(), id.stable_hash()));
        match File::create_new(path.with_extension("verdict")) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return,
            created => created.unwrap(),
        };
        let compiled = catch_unwind(AssertUnwindSafe(|| self.card.compile(kernel)));
        let verdict = match compiled {
            Ok(Ok(sources)) => {
                for (extension, text) in sources {
                    fs::write(path.with_extension(extension), text).unwrap();
                }
                "compiled".to_owned()
            }
            Ok(Err(error)) => format!("{id}\n{error}"),
            Err(_) => format!("{id}\nthe compiler panicked"),
        };
        fs::write(path.with_extension("verdict"), verdict + "\n").unwrap();
    }
}

macro_rules! left_to_the_real_server {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        fn $name(&mut self, $($argument: $type,)* stream: StreamId) $(-> $result)? {
            self.real.$name($($argument,)* stream)
        }
    )*};
}

impl Server for StandIn {
    unsafe fn launch(
        &mut self,
        kernel: Box<dyn CubeKernel>,
        count: CubeCount,
        arguments: KernelArguments,
        stream: StreamId,
        mode: LaunchMode,
    ) {
        if ["burn_rng", "suite"].iter().any(|ours| kernel.name().starts_with(ours)) {
            self.compile(&*kernel);
        }
        // SAFETY: the caller's promises hold for the same kernel and arguments.
        unsafe { self.real.launch(kernel, count, arguments, stream, mode) }
    }

    fn logger(&self) -> Arc<ServerLogger> {
        self.real.logger()
    }

    fn utilities(&self) -> Arc<ServerUtilities> {
        self.utilities.clone()
    }

    fn end_profile(
        &mut self,
        stream: StreamId,
        token: ProfilingToken,
    ) -> Result<ProfileDuration, ProfileError> {
        self.real.end_profile(stream, token)
    }

    left_to_the_real_server! {
        fn initialize_memory(memory: ManagedMemoryHandle, size: u64) -> Result<(), ServerError>;
        fn read(copies: Vec<CopyDescriptor>) -> DynFut<Result<Vec<Bytes>, ServerError>>;
        fn write(copies: Vec<(CopyDescriptor, Bytes)>);
        fn sync(buffers: Vec<BufferBinding>) -> DynFut<Result<(), ServerError>>;
        fn check(buffers: Vec<BufferBinding>) -> Result<(), ServerError>;
        fn flush() -> Result<(), ServerError>;
        fn memory_report() -> Option<StreamMemoryReport>;
        fn memory_cleanup() -> Result<(), ServerError>;
        fn allocation_mode(mode: MemoryAllocationMode);
        fn start_profile() -> Result<ProfilingToken, ServerError>;
    }
}

impl ServerCommunication for StandIn {}

impl ServerStorage for StandIn {
    type Storage = WgpuStorage;

    fn get_resource(
        &mut self,
        _: BufferBinding,
        _: StreamId,
    ) -> Result<ManagedResource<<WgpuStorage as ComputeStorage>::Resource>, ServerError> {
        unreachable!("no test asks for a raw buffer")
    }
}

impl DeviceService for StandIn {
    fn init(_: DeviceId) -> Self {
        unreachable!("`open` registers the server")
    }

    fn utilities(&self) -> ServerUtilitiesHandle {
        self.utilities.clone()
    }
}
