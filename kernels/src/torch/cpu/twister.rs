//! MT19937 (Matsumoto and Nishimura, 1998).
//!
//! It is written here so that its loops fill vectors: a word at a time would cost more than the normal
//! that it makes.

use crate::math::vectorised;

/// Words in the state.
pub const STATE_WORDS: usize = 624;
/// How far ahead the recurrence reads.
const REACH: usize = 397;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Twister {
    pub state: [u32; STATE_WORDS],
    /// The words of the state that have been given out. At [`STATE_WORDS`], the next one renews it.
    pub used: usize,
}

impl Twister {
    pub fn new(seed: u32) -> Self {
        let mut state = [seed; STATE_WORDS];
        for at in 1..STATE_WORDS {
            let last = state[at - 1];
            state[at] = (last ^ (last >> 30)).wrapping_mul(1_812_433_253).wrapping_add(at as u32);
        }
        Self { state, used: STATE_WORDS }
    }

    pub(super) fn word(&mut self) -> u32 {
        if self.used == STATE_WORDS {
            self.renew();
        }
        self.used += 1;
        tempered(self.state[self.used - 1])
    }

    /// Two words, the first of them high.
    pub(super) fn wide_word(&mut self) -> u64 {
        (u64::from(self.word()) << 32) | u64::from(self.word())
    }

    #[inline(always)]
    pub(super) fn fill(&mut self, mut words: &mut [u32]) {
        while !words.is_empty() {
            if self.used == STATE_WORDS {
                self.renew();
            }
            let len = words.len().min(STATE_WORDS - self.used);
            let run = words.split_off_mut(..len).expect("a run fits the words");
            for (word, &raw) in run.iter_mut().zip(&self.state[self.used..]) {
                *word = tempered(raw);
            }
            self.used += len;
        }
    }

    fn renew(&mut self) {
        const BEHIND: usize = STATE_WORDS - REACH;
        const LAST: usize = STATE_WORDS - 1;
        let x = &mut self.state;
        vectorised(
            #[inline(always)]
            || {
                for at in 0..BEHIND {
                    x[at] = x[at + REACH] ^ twisted(x[at], x[at + 1]);
                }
                for at in BEHIND..LAST {
                    x[at] = x[at - BEHIND] ^ twisted(x[at], x[at + 1]);
                }
                x[LAST] = x[REACH - 1] ^ twisted(x[LAST], x[0]);
            },
        );
        self.used = 0;
    }
}

#[inline(always)]
fn twisted(word: u32, next: u32) -> u32 {
    let joined = (word & 0x8000_0000) | (next & 0x7fff_ffff);
    (joined >> 1) ^ ((next & 1).wrapping_neg() & 0x9908_b0df)
}

#[inline(always)]
fn tempered(mut word: u32) -> u32 {
    word ^= word >> 11;
    word ^= (word << 7) & 0x9d2c_5680;
    word ^= (word << 15) & 0xefc6_0000;
    word ^ (word >> 18)
}
