//! Formulas as inline samplers. Burn's fusion passes only a name, so their code is looked up by it.

use super::numbers::Numbers;
use crate::{
    engines::{BLOCK_WORDS, Block},
    formula::{
        Needs,
        routine::Applied,
        sampler::{Code, Coded},
    },
    launch::stored,
    math::Real,
    samplers::Inputs,
};
use cubecl::prelude::*;
use std::{any::Any, sync::RwLock};

const PREFIX: &str = "burn_rng::formula::";

/// A `Code` for each formula and precision that has been drawn: as many as the program has types.
static CODES: RwLock<Vec<(&'static str, Box<dyn Any + Send + Sync>)>> = RwLock::new(Vec::new());

pub(super) fn is_name(name: &str) -> bool {
    name.starts_with(PREFIX)
}

impl<F: Real> Coded<F> {
    pub(super) fn inlined(routine: &dyn Any) -> Option<Self> {
        let coded = routine.downcast_ref::<Applied<F>>()?.coded;
        (!coded.each && coded.code.needs != Needs::Tries).then_some(coded)
    }

    pub(super) fn name(&self) -> &'static str {
        let mut codes = CODES.write().expect("nothing panics while it holds the lock");
        let known = codes.iter().find(|(_, code)| code.downcast_ref() == Some(&self.code));
        known.map(|(name, _)| *name).unwrap_or_else(|| {
            let name = format!("{PREFIX}{:?}", self.code).leak();
            codes.push((name, Box::new(self.code)));
            name
        })
    }

    pub(super) fn put(&self, numbers: &mut Vec<f64>) {
        [self.a, self.b, self.c, self.d, self.least, self.margin, self.greatest]
            .iter()
            .for_each(|field| field.put(numbers));
    }

    /// `None` if the name is another precision's.
    pub(super) fn named(name: &str, numbers: &[f64]) -> Option<Self> {
        let codes = CODES.read().expect("nothing panics while it holds the lock");
        let code = *codes.iter().find(|(known, _)| *known == name)?.1.downcast_ref::<Code<F>>()?;
        let numbers = &mut numbers.iter();
        let [a, b, c, d, least, margin, greatest] = std::array::from_fn(|_| F::take(numbers));
        Some(Self { a, b, c, d, least, margin, greatest, invalid: F::NAN, each: false, code })
    }

    pub(super) fn block_values(&self) -> usize {
        BLOCK_WORDS * self.code.needs.values() / self.code.needs.words::<F>()
    }
}

#[cube]
pub(super) fn sample<F: Real, O: Numeric, N: Size>(
    formula: &Coded<F>,
    words: &[u32],
    #[comptime] place: (usize, usize),
) -> Vector<O, N> {
    let group = comptime!(formula.code.needs.words::<F>());
    let shared = comptime!(formula.code.needs.values());
    let mut values = Vector::<F, N>::empty();
    #[unroll]
    for lane in 0..N::value().comptime() {
        let element = comptime!(place.1 + lane);
        let words = Block::load(words, comptime!(place.0 + element / shared * group), group);
        values.insert(
            lane,
            formula.sample(words, Inputs::<F>::none(), comptime!(element % shared)).value,
        );
    }
    stored::<F, O, N>(values)
}
