//! The standard normal quantile of the middle of a coordinate's cell.
//!
//! Both precisions work from `tails`, the chance of a value further from zero, which keeps all the digits of the
//! nearer tail. `f64` evaluates a formula. `f32` looks up a short polynomial, which takes half the instructions.

use crate::math::{
    constant,
    intrinsics::{convert, fma, from_bits, negated_if_odd, sqrt, to_bits, wrapping_mul},
    ln, polynomial, vectorised,
};
use cubecl::prelude::*;
use std::{array::from_fn, sync::LazyLock};

/// A minimax fit from `scripts/fit_polynomials.py`: the quantile of `(1 + t) / 2`, over `t`. With
/// `w = -ln(1 - t²)`, it is a polynomial in `2.5 - w` for `w < 5`.
const CENTRE: &[f64] = &[
    -2.4690984243169163e-19,
    3.597168979000382e-18,
    3.815059161368005e-17,
    -1.4361190646896157e-16,
    -2.6853263316714772e-15,
    -4.489908906426905e-15,
    1.0768262638903166e-13,
    7.596612447672423e-13,
    -1.2892613577881422e-12,
    -4.399319540462066e-11,
    -1.6914948187820378e-10,
    1.2831365889785327e-09,
    1.536001175912615e-08,
    1.8974205176307692e-08,
    -6.770196959305127e-07,
    -4.8318297548387e-06,
    7.06552352691081e-06,
    0.0003086524838204582,
    0.0017715965129185254,
    -0.0059076193801638355,
    -0.34880202439905444,
    2.12331346701467,
];
/// The same as a polynomial in `√w - 4`, from there to where 64 bits end.
const TAIL: &[f64] = &[
    2.318963033566064e-20,
    -2.8865884892740825e-19,
    -2.040422985386853e-19,
    2.1409680702534493e-17,
    -1.2932933883523955e-16,
    1.1749617276140357e-16,
    1.7714391959008573e-15,
    -7.405700833735388e-15,
    3.1649337360044436e-15,
    5.0864575862552246e-14,
    -1.3346261560586154e-13,
    5.2512089441419916e-14,
    1.3412524542436963e-13,
    4.1211354825030073e-13,
    1.5591550038805773e-13,
    -1.706539802783234e-11,
    7.876297687643951e-11,
    -1.417577582559126e-10,
    -2.1141946748959982e-10,
    2.164146918024021e-09,
    -6.624122683311852e-09,
    7.748301080777412e-09,
    2.117597851257336e-08,
    -1.3237497221130039e-07,
    3.3812834730255123e-07,
    -3.8866967011611246e-07,
    -5.880302268304599e-07,
    4.263630165079679e-06,
    -1.255766849827216e-05,
    2.640632514975585e-05,
    -4.603149980608092e-05,
    7.873626821597967e-05,
    -0.00016668598540730607,
    0.00045389897643424465,
    -0.0012289399964464898,
    0.0017816930916333938,
    1.4276390498638156,
    5.430274322879884,
];

const ONE: u32 = 1f32.to_bits();
/// A piece is a quarter of an octave of `tails`, which is this many bits of an `f32`.
const PIECE_BITS: u32 = 21;
/// From 1 down to 2^-32, which starts a piece of its own.
const PIECES: usize = 4 * 32 + 1;
const TERMS: usize = 6;
/// The table has a row for each power. A row starts a cache line, which then serves all but one value in 256.
const ROW: usize = PIECES.next_multiple_of(32);
/// Where a piece is interpolated: near Chebyshev's points, with both ends so that the pieces join.
const NODES: [f64; TERMS] = [0.0, 0.024, 0.086, 0.164, 0.226, 0.25];

pub(super) type Pieces = [f32; TERMS * ROW];

/// Each piece's polynomial, lowest power first. It has the same bits on every machine.
pub(super) static TABLE: LazyLock<Pieces> = LazyLock::new(|| {
    let mut table = [0.0; TERMS * ROW];
    for piece in 0..PIECES {
        let [start, end] =
            [piece, piece + 1].map(|at| f64::from(from_bits(ONE - ((at as u32) << PIECE_BITS))));
        let values = vectorised(|| NODES.map(|x| magnitude(start + 4.0 * x * (end - start))));
        for (power, coefficient) in interpolate(values).into_iter().enumerate() {
            table[power * ROW + piece] = coefficient as f32;
        }
    }
    table
});

/// The polynomial through `values` at [`NODES`], by Newton's divided differences.
fn interpolate(mut values: [f64; TERMS]) -> [f64; TERMS] {
    for order in 1..TERMS {
        for at in (order..TERMS).rev() {
            values[at] = (values[at] - values[at - 1]) / (NODES[at] - NODES[at - order]);
        }
    }
    values.into_iter().zip(NODES).rev().fold([0.0; TERMS], |sum, (difference, node)| {
        from_fn(|power| if power == 0 { difference } else { sum[power - 1] } - node * sum[power])
    })
}

/// In the form that Giles (2010) gives the inverse error function.
#[cube]
#[inline(always)]
fn magnitude(tails: f64) -> f64 {
    let centre = constant::<f64>(1.0) - tails;
    let minus_w = ln::<f64>(fma::<f64>(tails, centre, tails));
    let mut ratio = polynomial::<f64>(minus_w + constant::<f64>(2.5), CENTRE);
    if minus_w < constant::<f64>(-5.0) {
        ratio = polynomial::<f64>(sqrt::<f64>(-minus_w) - constant::<f64>(4.0), TAIL);
    }
    ratio * centre
}

/// All ones in the upper half. A signed shift would not do: CubeCL's LLVM lowering overlooks the cast before it.
#[cube]
#[inline(always)]
fn mirror(high: u32) -> u32 {
    wrapping_mul(high >> 31, u32::MAX)
}

#[cube]
#[inline(always)]
pub(super) fn computed(high: u32, low: u32) -> f64 {
    let within = fma::<f64>(
        convert::<u32, f64>(low ^ mirror(high)),
        constant::<f64>(0.5f64.powi(63)),
        constant::<f64>(0.5f64.powi(64)),
    );
    let cell = convert::<i32, f64>((high ^ mirror(high)) as i32);
    let tails = fma::<f64>(cell, constant::<f64>(0.5f64.powi(31)), within);
    negated_if_odd::<f64>(-magnitude(tails), high >> 31)
}

/// `table` is [`TABLE`].
#[cube]
#[inline(always)]
pub(super) fn looked_up(high: u32, table: &[f32]) -> f32 {
    let tails = fma::<f32>(
        convert::<i32, f32>((high ^ mirror(high)) as i32),
        constant::<f32>(0.5f64.powi(31)),
        constant::<f32>(0.5f64.powi(32)),
    );
    // Counted down from 1, so that values near zero keep their relative accuracy.
    let below = ONE - to_bits(tails);
    // The bound never acts. It lets the host drop its checks, and so fill vectors.
    let piece = min(below >> PIECE_BITS, comptime!(PIECES as u32 - 1)) as usize;
    let x = from_bits(ONE | (below & comptime!((1u32 << PIECE_BITS) - 1))) - 1.0;
    let mut sum = table[piece + comptime!((TERMS - 1) * ROW)];
    #[unroll]
    for step in 1..TERMS {
        sum = fma::<f32>(sum, x, table[piece + comptime!((TERMS - 1 - step) * ROW)]);
    }
    negated_if_odd::<f32>(-sum, high >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_piece_follows_the_formula_to_the_rounding_of_f32() {
        for octave in 0..31 {
            for step in 512..1024u64 {
                let high = (step << octave >> 9) as u32;
                for high in [high - 1, high, !high] {
                    let exact = computed(high, 1 << 31);
                    let error = (f64::from(looked_up(high, &*TABLE)) - exact).abs();
                    assert!(error <= 1.5e-7 * exact.abs().max(1.0), "{high:#x}: {error:e}");
                }
            }
        }
    }
}
