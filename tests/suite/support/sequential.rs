//! XORWOW and MRG32k3a from their definitions, with jumps as plain matrix powers.

use burn_rng::Key;
use std::sync::LazyLock;

/// Applies `step^(2^k)`, given as `powers[k]`, for each set bit of `stream * 2^spacing + offset`.
fn jump<M, V>(powers: &[M], key: Key, spacing: usize, state: V, apply: impl Fn(&M, &V) -> V) -> V {
    let bits = |value: u64, from: usize| {
        (0..64).filter(move |bit| value >> bit & 1 == 1).map(move |bit| from + bit)
    };
    bits(key.offset(), 0)
        .chain(bits(key.stream(), spacing))
        .fold(state, |state, bit| apply(&powers[bit], &state))
}

type Register = [u32; 5];

fn shift(v: Register) -> Register {
    let t = v[0] ^ (v[0] >> 2);
    [v[1], v[2], v[3], v[4], v[4] ^ (v[4] << 4) ^ t ^ (t << 1)]
}

/// The matrix is given by its columns.
fn binary_product(matrix: &[Register; 160], v: &Register) -> Register {
    let columns = (0..160).filter(|bit| v[bit / 32] >> (bit % 32) & 1 == 1).map(|bit| matrix[bit]);
    columns.fold([0; 5], |sum, column| std::array::from_fn(|word| sum[word] ^ column[word]))
}

pub fn xorwow(key: Key, count: usize) -> Vec<u32> {
    static POWERS: LazyLock<Vec<[Register; 160]>> = LazyLock::new(|| {
        let step = std::array::from_fn(|bit| {
            shift(std::array::from_fn(|word| u32::from(word == bit / 32) << (bit % 32)))
        });
        std::iter::successors(Some(step), |m| Some(m.map(|column| binary_product(m, &column))))
            .take(131)
            .collect()
    });
    let a = (key.seed() as u32 ^ 0xaad2_6b49).wrapping_mul(1_099_087_573);
    let b = ((key.seed() >> 32) as u32 ^ 0xf7dc_efdd).wrapping_mul(2_591_861_531);
    let seeded = [
        a.wrapping_add(123_456_789),
        362_436_069 ^ a,
        b.wrapping_add(521_288_629),
        88_675_123 ^ b,
        a.wrapping_add(5_783_321),
    ];
    let mut v = jump(&POWERS, key, 67, seeded, binary_product);
    let word = |index: usize| {
        v = shift(v);
        let steps = (key.offset() as u32).wrapping_add(index as u32 + 1);
        [6_615_241, a, b, steps.wrapping_mul(362_437)].into_iter().fold(v[4], u32::wrapping_add)
    };
    (0..count).map(word).collect()
}

const MODULI: [i128; 2] = [4_294_967_087, 4_294_944_443];
type Matrix = [[i128; 3]; 3];

fn modular_product(matrix: &Matrix, v: &[i128; 3], modulus: i128) -> [i128; 3] {
    std::array::from_fn(|row| {
        (0..3).map(|column| matrix[column][row] * v[column]).sum::<i128>().rem_euclid(modulus)
    })
}

pub fn mrg32k3a(key: Key, count: usize) -> Vec<u32> {
    // By columns.
    const STEPS: [Matrix; 2] = [
        [[0, 0, -810_728], [1, 0, 1_403_580], [0, 1, 0]],
        [[0, 0, -1_370_589], [1, 0, 0], [0, 1, 527_612]],
    ];
    let (x1, x2) = match key.seed() {
        0 => (1, 1),
        seed => {
            (i128::from(seed as u32 ^ 0x5555_5555), i128::from((seed >> 32) as u32 ^ 0xaaaa_aaaa))
        }
    };
    let [first, second] =
        [(0, [x1, x2, x1]), (1, [x2, x1, x2])].map(|(half, seeded): (usize, _)| {
            let apply = move |m: &Matrix, v: &[i128; 3]| modular_product(m, v, MODULI[half]);
            let powers: Vec<_> = std::iter::successors(Some(STEPS[half]), |m| {
                Some(m.map(|column| apply(m, &column)))
            })
            .take(140)
            .collect();
            let start = jump(&powers, key, 76, seeded.map(|x| 12_345 * x % MODULI[half]), apply);
            std::iter::successors(Some(start), move |state| Some(apply(&STEPS[half], state)))
                .skip(1)
                .map(|state| state[2])
        });
    let word = |(p1, p2): (i128, i128)| {
        ((if p1 > p2 { p1 - p2 } else { p1 - p2 + MODULI[0] }) as f64 * 1.000_000_048_662) as u32
    };
    first.zip(second).take(count).map(word).collect()
}
