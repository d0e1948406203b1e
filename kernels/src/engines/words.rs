//! One type for every engine, so that samplers and kernels are written without naming one.

use super::*;
use crate::math::Wide;

/// A reader of an engine's output, a [`Block`] at a time. In a kernel the engine is chosen when
/// the kernel compiles.
#[derive(CubeType, CubeLaunch, Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Words {
    /// The state of [`Engine::Philox`].
    Philox(Philox),
    /// The state of [`Engine::Pcg32`].
    Pcg32(Pcg32),
    /// The state of [`Engine::Xorwow`].
    Xorwow(Xorwow),
    /// The state of [`Engine::Mrg32k3a`].
    Mrg32k3a(Mrg32k3a),
}

impl Words {
    /// A reader whose first block holds the word at `position`.
    pub fn new(position: Position) -> Self {
        let Position { seed, stream, .. } = position;
        let start = match position.engine {
            Engine::Philox => Self::Philox(Philox::new(seed, stream)),
            Engine::Pcg32 => Self::Pcg32(Pcg32::new(seed, stream)),
            Engine::Xorwow => Self::Xorwow(Xorwow::new(seed, stream)),
            Engine::Mrg32k3a => Self::Mrg32k3a(Mrg32k3a::new(seed, stream)),
        };
        start.skipped(position.offset / BLOCK_WORDS as u64)
    }

    /// On the host, a reader that starts `blocks` blocks after this one.
    pub fn skipped(&self, blocks: u64) -> Self {
        match self {
            Self::Philox(engine) => Self::Philox(engine.skipped(blocks.into())),
            Self::Pcg32(engine) => Self::Pcg32(engine.skipped(blocks.into())),
            Self::Xorwow(engine) => Self::Xorwow(engine.skipped(blocks.into())),
            Self::Mrg32k3a(engine) => Self::Mrg32k3a(engine.skipped(blocks.into())),
        }
    }

    /// A reader for a kernel that reads fewer than `blocks` blocks from here, which can be faster.
    pub(crate) fn within(self, blocks: u64) -> Self {
        if let Self::Philox(engine) = self { Self::Philox(engine.within(blocks)) } else { self }
    }

    /// This reader as a kernel argument.
    pub fn arg(self) -> WordsArgs {
        match self {
            Self::Philox(engine) => WordsArgs::Philox(engine.arg()),
            Self::Pcg32(engine) => WordsArgs::Pcg32(engine.arg()),
            Self::Xorwow(engine) => WordsArgs::Xorwow(engine.arg()),
            Self::Mrg32k3a(engine) => WordsArgs::Mrg32k3a(engine.arg()),
        }
    }
}

#[cube]
impl Words {
    /// In a kernel, a reader that starts `blocks` blocks after this one.
    pub fn seek(&self, blocks: Wide) -> Words {
        match self {
            Words::Philox(engine) => Words::new_Philox(engine.skipped(blocks)),
            Words::Pcg32(engine) => Words::new_Pcg32(engine.skipped(blocks)),
            Words::Xorwow(engine) => Words::new_Xorwow(engine.skipped(blocks)),
            Words::Mrg32k3a(engine) => Words::new_Mrg32k3a(engine.skipped(blocks)),
        }
    }

    /// In a kernel, a second reader at the same place.
    pub fn fork(&self) -> Words {
        match self {
            Words::Philox(engine) => Words::new_Philox(engine.fork()),
            Words::Pcg32(engine) => Words::new_Pcg32(engine.fork()),
            Words::Xorwow(engine) => Words::new_Xorwow(engine.fork()),
            Words::Mrg32k3a(engine) => Words::new_Mrg32k3a(engine.fork()),
        }
    }

    /// The next four words.
    #[inline(always)]
    pub fn next_block(&mut self) -> Block {
        self.next_block_then_skip(0u32)
    }

    /// The next four words, after which `gap` blocks are skipped. It must be 0 unless the engine leaps.
    #[inline(always)]
    pub(crate) fn next_block_then_skip(&mut self, #[comptime] gap: u32) -> Block {
        match self {
            Words::Philox(engine) => engine.next_block(gap),
            Words::Pcg32(engine) => engine.next_block(gap),
            Words::Xorwow(engine) => engine.next_block(),
            Words::Mrg32k3a(engine) => engine.next_block(),
        }
    }
}
