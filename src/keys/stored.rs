//! The serialised form of keys and generators.

use super::Key;
use crate::{Engine, Error, Result, error::check_version};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

/// The engine with this number in a record or on the wire.
pub(crate) fn engine_numbered(number: u64) -> Result<Engine> {
    let engine = Engine::ALL.iter().find(|&&engine| engine as u64 == number);
    engine
        .copied()
        .ok_or_else(|| Error::invalid("engine", number, "one that this release of burn-rng has"))
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Key")]
pub(super) struct StoredKey {
    version: u32,
    engine: String,
    seed: u64,
    stream: u64,
    offset: u64,
}

impl From<Key> for StoredKey {
    fn from(key: Key) -> Self {
        Self {
            version: VERSION,
            engine: key.engine().name().to_owned(),
            seed: key.seed(),
            stream: key.stream(),
            offset: key.offset(),
        }
    }
}

impl TryFrom<StoredKey> for Key {
    type Error = Error;

    fn try_from(stored: StoredKey) -> Result<Self> {
        check_version(stored.version, VERSION)?;
        let engine = Engine::from_name(&stored.engine).ok_or_else(|| {
            let names: Vec<_> = Engine::ALL.iter().map(|engine| engine.name()).collect();
            Error::invalid("engine", &stored.engine, format_args!("one of {}", names.join(", ")))
        })?;
        Ok(Self::new(stored.seed)
            .with_engine(engine)
            .with_stream(stored.stream)
            .with_offset(stored.offset))
    }
}
