//! The CPU generator as the bytes of `torch.get_rng_state()`, which is a C struct of 64-bit slots.

use super::{CpuGenerator, VERSION};
use crate::{
    Error, Result,
    error::{check_version, require},
};
use burn_rng_kernels::__private::torch::cpu::{STATE_WORDS, State, Twister};
use serde::{Deserialize, Serialize};

const SEED: usize = 0;
/// Its low half is one more than the words left, and its high half is 1 once there is a seed.
const LEFT: usize = 1;
const USED: usize = 2;
const WORDS: std::ops::Range<usize> = 3..3 + STATE_WORDS;
const SPARE: usize = WORDS.end + 1;
const HAS_SPARE: usize = WORDS.end + 3;
const SPARE_F32: usize = WORDS.end + 4;
const SLOTS: usize = WORDS.end + 5;

impl CpuGenerator {
    /// Continues from the bytes of `torch.get_rng_state()`.
    ///
    /// # Errors
    ///
    /// If the bytes are no state of PyTorch's CPU generator.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let whole = format_args!("{}, the length of `torch.get_rng_state()`", 8 * SLOTS);
        require("bytes.len()", bytes.len(), bytes.len() == 8 * SLOTS, whole)?;
        let slots: Vec<_> = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        let words: Option<Vec<u32>> =
            slots[WORDS].iter().map(|&word| word.try_into().ok()).collect();
        let used = (STATE_WORDS + 1).wrapping_sub(slots[LEFT] as u32 as usize);
        let spare = (slots[HAS_SPARE] as u32 != 0).then(|| f64::from_bits(slots[SPARE]));
        let fault = match words.and_then(|words| <[u32; STATE_WORDS]>::try_from(words).ok()) {
            _ if slots[LEFT] >> 32 != 1 => "a state without a seed",
            _ if !(1..=STATE_WORDS).contains(&used) => "a state with too many words left, or none",
            // A fresh seed has no word left, and yet has used none.
            _ if slots[USED] != used as u64 && (used, slots[USED]) != (STATE_WORDS, 0) => {
                "a state whose two positions disagree"
            }
            _ if spare.is_some_and(|spare| !spare.is_finite()) => {
                "a state whose spare normal is not finite"
            }
            None => "a state with a word above 32 bits",
            Some(state) if state[1..].iter().all(|&word| word == 0) => "a state of zeros",
            Some(state) => {
                let state = Box::new(State { twister: Twister { state, used }, spare });
                return Ok(Self { seed: slots[SEED], state, spare_f32: slots[SPARE_F32] });
            }
        };
        Err(Error::invalid("bytes", format_args!("{fault}"), "a state of PyTorch's CPU generator"))
    }

    /// The bytes for `torch.set_rng_state`.
    pub fn to_bytes(&self) -> Vec<u8> {
        let State { twister, spare } = &*self.state;
        let mut slots = [0; SLOTS];
        slots[SEED] = self.seed;
        slots[LEFT] = (1 << 32) | (STATE_WORDS + 1 - twister.used) as u64;
        slots[USED] =
            if *twister == Twister::new(self.seed as u32) { 0 } else { twister.used as u64 };
        slots[WORDS].copy_from_slice(&twister.state.map(u64::from));
        slots[SPARE] = spare.map_or(0, f64::to_bits);
        slots[HAS_SPARE] = spare.is_some().into();
        slots[SPARE_F32] = self.spare_f32;
        slots.map(u64::to_le_bytes).concat()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "CpuGenerator")]
pub(super) struct Stored {
    version: u32,
    state: Vec<u8>,
}

impl From<CpuGenerator> for Stored {
    fn from(generator: CpuGenerator) -> Self {
        Self { version: VERSION, state: generator.to_bytes() }
    }
}

impl TryFrom<Stored> for CpuGenerator {
    type Error = Error;

    fn try_from(stored: Stored) -> Result<Self> {
        check_version(stored.version, VERSION)?;
        Self::from_bytes(&stored.state)
    }
}
