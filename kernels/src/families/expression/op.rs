//! The steps that an expression is made of, as numbers. A truth is 1 or 0.

use super::incomplete_gamma::gamma_series;
use crate::{
    families::{continuous::gamma_slope::ln_gamma_slope, formula::math::*},
    math::{
        Real, exp_range,
        intrinsics::{floor, fma},
        is_number,
    },
};
use cubecl::prelude::*;
use std::f64::consts::LN_2;

/// Gives `$with!` the name of every [`Op`].
macro_rules! for_each_op {
    ($with:ident) => {
        $with! {
            Add,
            Subtract,
            Multiply,
            Divide,
            MulAdd,
            Negate,
            Less,
            AtMost,
            Equal,
            IsNumber,
            Select,
            Floor,
            Sqrt,
            Ln,
            Ln1p,
            Exp,
            ExpM1,
            SinPi,
            CosPi,
            GammaSeries,
            GammaSlope
        }
    };
}
pub(crate) use for_each_op;

macro_rules! declare {
    ($($op:ident),*) => {
        /// Those of one operand take infinity as their second, since a shader has no constant for it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Op {
            $($op),*
        }
    };
}
for_each_op!(declare);

#[cube]
#[inline(always)]
fn truth<F: Real>(holds: bool) -> F {
    select(holds, constant::<F>(1.0), constant::<F>(0.0))
}

#[cube]
#[inline(always)]
pub(crate) fn apply<F: Real>(#[comptime] op: Op, a: F, b: F, c: F) -> F {
    let (zero, most) = (constant::<F>(0.0), constant::<F>(comptime!(exp_range::<F>().1)));
    match op {
        Op::Add => a + b,
        Op::Subtract => a - b,
        Op::Multiply => a * b,
        Op::Divide => a / b,
        Op::MulAdd => fma::<F>(a, b, c),
        Op::Negate => -a,
        Op::Less => truth::<F>(a < b),
        Op::AtMost => truth::<F>(a <= b),
        Op::Equal => truth::<F>(a == b),
        Op::IsNumber => truth::<F>(is_number::<F>(a)),
        Op::Select => select(a != zero, b, c),
        Op::Floor => floor::<F>(a),
        Op::Sqrt => sqrt::<F>(a),
        Op::Ln => {
            // Subnormal numbers have logarithms too.
            let tiny = a < constant::<F>(1e-30);
            let raised =
                ln::<F>(a * select(tiny, constant::<F>(2f64.powi(64)), constant::<F>(1.0)));
            let finite = raised - select(tiny, constant::<F>(64.0 * LN_2), zero);
            select(a > zero, select(a < b, finite, b), -b)
        }
        Op::Ln1p => select(a > constant::<F>(-1.0), select(a < b, ln_1p::<F>(a), b), -b),
        Op::Exp => select(a > most, b, exp::<F>(a)),
        Op::ExpM1 => select(a > most, b, exp_m1::<F>(a)),
        Op::SinPi => sin_pi::<F>(a),
        Op::CosPi => cos_pi::<F>(a),
        Op::GammaSeries => gamma_series::<F>(a, b),
        Op::GammaSlope => ln_gamma_slope::<F>(a, b),
    }
}
