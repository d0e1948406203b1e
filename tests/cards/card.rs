//! The cards' limits and compilers, as CubeCL's own runtimes set them up.

use cubecl::{
    Compiler,
    hip::{
        cpp::{
            MslCompiler,
            shared::{CompilationOptions, CppCompiler, CppSupportedFeatures},
            target::Hip,
        },
        llvm::{LlvmTarget, PlironArtifact, PlironCompiler, PlironOptions},
    },
    ir::{DeviceProperties, ElemType, FloatKind, VectorSize, amd::GfxArch},
    prelude::CubeKernel,
};
use std::error::Error;

/// An RDNA 3 and a CDNA 2 chip, whose planes have 32 and 64 units.
const AMD_CHIPS: [&str; 2] = ["gfx1100", "gfx90a"];
const MOST_UNITS: u32 = 1024;
/// Metal has 31 buffer slots, and wgpu takes one.
const METAL_BINDINGS: u32 = 30;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Card {
    Apple,
    Amd,
}

/// A file's extension and text.
pub type Source = (String, String);

impl Card {
    fn shared_bytes(self) -> usize {
        match self {
            Self::Apple => 32 << 10,
            Self::Amd => 64 << 10,
        }
    }

    /// What both the card and the real device can do. Planes stay the real device's, which Burn's kernels need.
    pub fn narrow(self, mut real: DeviceProperties) -> DeviceProperties {
        real.identity.fingerprint = format!("{self:?}");
        let hardware = &mut real.hardware;
        hardware.max_shared_memory_size = hardware.max_shared_memory_size.min(self.shared_bytes());
        hardware.max_units_per_cube = hardware.max_units_per_cube.min(MOST_UNITS);
        match self {
            Self::Apple => {
                hardware.max_bindings = hardware.max_bindings.min(METAL_BINDINGS);
                hardware.max_vector_size = 4;
                hardware.max_cube_count = (65_535, 65_535, 65_535);
                hardware.num_streaming_multiprocessors = None;
                real.features.types.elem.remove(&ElemType::Float(FloatKind::F64));
            }
            Self::Amd => {
                // Wider than wgpu's, whose compilers split such vectors.
                hardware.max_vector_size = VectorSize::MAX;
                hardware.num_streaming_multiprocessors = Some(48);
            }
        }
        real
    }

    /// Compiles the kernel as far as CubeCL does, and checks it against the card's limits.
    pub fn compile(self, kernel: &dyn CubeKernel) -> Result<Vec<Source>, Box<dyn Error>> {
        at_most(
            "units",
            kernel.define().settings.cube_dim.num_elems() as usize,
            MOST_UNITS as usize,
        )?;
        match self {
            Self::Apple => self.for_metal(kernel),
            Self::Amd => self.for_rocm(kernel),
        }
    }

    fn for_metal(self, kernel: &dyn CubeKernel) -> Result<Vec<Source>, Box<dyn Error>> {
        let msl =
            MslCompiler::default().compile(kernel.define(), &CompilationOptions::default())?;
        at_most("bytes of shared memory", msl.shared_memory_size, self.shared_bytes())?;
        at_most("buffers", msl.source.matches("[[buffer(").count(), METAL_BINDINGS as usize)?;
        // Metal has no f64, and a kernel without plane operations suits any plane size.
        let mut names = msl.source.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        match names.find(|name| name.starts_with("double") || name.contains("simd")) {
            Some(name) => Err(format!("it uses `{name}`:\n{}", msl.source).into()),
            None => Ok(vec![("metal".into(), msl.source)]),
        }
    }

    /// Machine code through LLVM, which is CubeCL's default, and the C++ of its `hip-cpp` feature.
    fn for_rocm(self, kernel: &dyn CubeKernel) -> Result<Vec<Source>, Box<dyn Error>> {
        let options = CompilationOptions {
            supports_features: CppSupportedFeatures { fast_math: true, ..Default::default() },
            ..Default::default()
        };
        let cpp = CppCompiler::<Hip>::default().compile(kernel.define(), &options)?;
        at_most("bytes of shared memory", cpp.shared_memory_size, self.shared_bytes())?;
        let mut sources = vec![("hip".into(), cpp.source)];

        for chip in AMD_CHIPS {
            let arch = Some(GfxArch::parse(chip));
            let options = PlironOptions { grid_constants: false, arch, ..Default::default() };
            let mut compiler = PlironCompiler { target: LlvmTarget::AmdGpu };
            let PlironArtifact::AmdGpuCode(code) = compiler.compile(kernel.define(), &options)?
            else {
                unreachable!("the target is AMD's");
            };
            at_most("bytes of shared memory", code.shared_memory_size, self.shared_bytes())?;
            sources.push((format!("{chip}.ll"), code.ir));
        }
        Ok(sources)
    }
}

fn at_most(what: &str, needed: usize, limit: usize) -> Result<(), String> {
    if needed <= limit { Ok(()) } else { Err(format!("it needs {needed} {what}, over {limit}")) }
}
