//! The lines of the golden files in `tests/suite/data`.

use burn::tensor::TensorData;

/// A draw's name, the FNV-1a hash of its bytes, and its first values.
pub fn golden_line(name: &str, data: &TensorData) -> String {
    let hash = data.as_bytes().iter().fold(0xcbf2_9ce4_8422_2325_u64, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    format!("{name} {hash:016x} {:?}", data.iter::<f64>().take(3).collect::<Vec<_>>())
}
