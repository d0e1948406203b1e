//! A sampler without its type, as an argument of another's kernel.
//!
//! It has a form for each of CubeCL's stages: the launch, the key of the compiled kernel, and the expansion.

use cubecl::prelude::*;
use std::{
    any::Any,
    fmt::Debug,
    hash::{Hash, Hasher},
    rc::Rc,
    sync::Arc,
};

define_scalar!(pub(crate) Given);
define_scalar!(pub(crate) Stored);
define_size!(pub(crate) Width);

type Values<E> = NativeExpand<Vector<E, Width>>;
/// From a chunk's words, the inputs and a place, as [`inline_vector`] takes them.
pub(crate) type Sample = Rc<
    dyn Fn(&Scope, &<[u32] as CubeType>::ExpandType, Vec<Values<Given>>, Place) -> Values<Stored>,
>;

/// Where a vector's values lie among a unit's words.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// Where the chunk of its first value starts.
    pub word: usize,
    /// The number of that value in its chunk.
    pub element: usize,
    /// Given if each further value has the same number, in a chunk that starts this many words later.
    pub lane_words: Option<usize>,
}

/// A sampler with its parameters.
#[derive(Clone)]
pub struct InlineSampler {
    /// The elements that one block makes.
    pub block_values: usize,
    /// Whether each half of a block makes half of those.
    pub(crate) halves: bool,
    /// See [`Alignment`](crate::elementwise::Alignment), for this and the next.
    pub(crate) lead: usize,
    pub(crate) phase: usize,
    pub(crate) register: Arc<dyn Fn(&mut KernelLauncher) -> Compiled + Send + Sync>,
}

/// What a kernel's code depends on.
#[derive(Clone, Debug)]
pub struct Compiled(pub(crate) Arc<dyn Expand>);

pub(crate) trait Expand: Any + Debug + Send + Sync {
    fn equals(&self, other: &dyn Any) -> bool;
    fn hash_into(&self, state: &mut dyn Hasher);
    fn expand(&self, builder: &mut KernelBuilder) -> Sample;
}

impl PartialEq for Compiled {
    fn eq(&self, other: &Self) -> bool {
        self.0.equals(&*other.0)
    }
}

impl Eq for Compiled {}

impl Hash for Compiled {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash_into(state);
    }
}

/// The sampler while a kernel is built.
#[derive(CubeType)]
#[allow(dead_code)] // Only its expansion is used.
pub struct Expanded {
    #[cube(comptime)]
    sample: Code,
}

#[derive(Clone)]
struct Code(Sample);

impl CubeType for InlineSampler {
    type ExpandType = ExpandedExpand;
}

impl LaunchArg for InlineSampler {
    type RuntimeArg = Self;
    type CompilationArg = Compiled;

    fn register(arg: Self, launcher: &mut KernelLauncher) -> Compiled {
        (arg.register)(launcher)
    }

    fn expand(arg: &Compiled, builder: &mut KernelBuilder) -> ExpandedExpand {
        ExpandedExpand { sample: Code(arg.0.expand(builder)) }
    }
}

/// A vector of values in their stored type.
#[cube]
#[allow(unused_variables)] // Used in the expansion.
pub(crate) fn inline_vector<I: Numeric, O: Numeric, N: Size>(
    sampler: &InlineSampler,
    words: &[u32],
    inputs: &Sequence<Vector<I, N>>,
    #[comptime] place: Place,
) -> Vector<O, N> {
    intrinsic!(|scope| {
        scope.register_type::<Given>(I::elem_type(scope));
        scope.register_type::<Stored>(O::elem_type(scope));
        scope.register_size::<Width>(N::__expand_value(scope));
        let inputs = inputs.iter_cloned().map(|input| input.expand.into()).collect();
        (sampler.sample.0)(scope, words, inputs, place).expand.into()
    })
}
