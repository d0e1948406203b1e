//! The address of a word.

/// The algorithm that turns a seed and a stream into words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
// Records and the remote wire hold these numbers.
pub enum Engine {
    /// Philox4x32-10, equal to cuRAND's device API. The fastest on GPUs.
    #[default]
    Philox = 0,
    /// PCG32 (XSH-RR 64/32), equal to pcg-cpp. Streams that share a seed are correlated.
    Pcg32 = 1,
    /// XORWOW, equal to cuRAND's device API. For porting: its low bits are linear.
    Xorwow = 2,
    /// MRG32k3a, equal to cuRAND's device API. For porting: its words are not exactly uniform.
    Mrg32k3a = 3,
}

impl Engine {
    /// Every engine.
    pub const ALL: &[Self] = &[Self::Philox, Self::Pcg32, Self::Xorwow, Self::Mrg32k3a];

    /// The engine with this [`name`](Self::name), whatever the letter case and surrounding space.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|engine| engine.name().eq_ignore_ascii_case(name.trim()))
    }

    /// The name that stored state uses.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Philox => "philox",
            Self::Pcg32 => "pcg32",
            Self::Xorwow => "xorwow",
            Self::Mrg32k3a => "mrg32k3a",
        }
    }

    /// Whether the engine works with this seed. Seven seeds stop one half of MRG32k3a.
    pub fn accepts(self, seed: u64) -> bool {
        self != Self::Mrg32k3a || super::Mrg32k3a::accepts(seed)
    }

    /// Whether skipping a fixed distance costs no more than a step.
    pub(crate) fn leaps(self) -> bool {
        matches!(self, Self::Philox | Self::Pcg32)
    }
}

/// A place in an engine's output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Position {
    /// The algorithm.
    pub engine: Engine,
    /// Any value that the engine [accepts](Engine::accepts).
    pub seed: u64,
    /// What cuRAND calls a subsequence.
    pub stream: u64,
    /// Counted in 32-bit words.
    pub offset: u64,
}
