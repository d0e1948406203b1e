//! A chain on the host, which reads no position past the first refusal.

use super::*;
use crate::{
    launch::load,
    math::vectorised,
    rows::filter::{self, ABOVE_ALL, entry_of, gives_class, least_rank},
};

/// Each class's weight at one position, and their total.
fn weights(entries: &Entries, inputs: &[HostInput<'_>], row: usize) -> (Vec<f32>, f32) {
    let (row, logits) = (row % entries.rows, entries.logits);
    let (mut values, (floor, greedy)) =
        (entries.row(inputs, row), filter::floor(entries, inputs, row));
    let temperature = Temperature::new(entries.temperature.of_row(inputs, row)).or_greedy(greedy);
    vectorised(
        #[inline(always)]
        || {
            let ranks = || values.iter().map(|&entry| rank(entry));
            let (least, top) = (ranks().fold(u32::MAX, u32::min), ranks().fold(0, u32::max));
            let valid = gives_class(least, top, logits) && floor != ABOVE_ALL && temperature.valid;
            let certain =
                temperature.greedy.then(|| ranks().position(|rank| rank == top)).flatten();
            let chances = Chances {
                floor: floor.max(least_rank(logits)),
                peak: entry_of(top),
                temperature,
                certain: certain.map_or(NO_CLASS, |class| class as i32),
                total: 0.0,
            };
            let whole_row = (!entries.is_filtered())
                .then(|| filter::total_weight(&values, chances.peak, temperature, logits));
            let all = values.iter_mut().enumerate();
            match logits {
                // Two copies, so that neither loop branches.
                true => all.for_each(|(class, x)| *x = chances.weight(class, *x, true)),
                false => all.for_each(|(class, x)| *x = chances.weight(class, *x, false)),
            }
            let kept = || values.iter().map(|&weight| u64::from(whole_weight(weight))).sum();
            let total = total_of(whole_row.unwrap_or_else(kept).into(), valid, temperature.greedy);
            (values, total)
        },
    )
}

pub(super) fn verify(
    drafts: &Drafts,
    inputs: &[HostInput<'_>],
    row: usize,
    key: Block,
) -> Vec<i32> {
    let Drafts { target, drafter, len } = *drafts;
    let draft_at = |position: usize| {
        let mut draft = [u64::MAX];
        if position < len {
            load(&inputs[inputs.len() - 1], row * len + position, &mut draft);
        }
        (draft[0] < target.classes as u64).then_some(draft[0] as usize)
    };
    let mut chain = vec![NO_CLASS; len + 1];
    for (position, class) in chain.iter_mut().enumerate() {
        let (own, total) = weights(&target, inputs, row * (len + 1) + position);
        let draft = draft_at(position);
        let (theirs, their_total) = match drafter.filter(|_| draft.is_some()) {
            Some(drafter) => weights(&drafter, &inputs[target.inputs()..], row * len + position),
            None => ((0..own.len()).map(|class| f32::from(Some(class) == draft)).collect(), 1.0),
        };
        let kept =
            |&at: &usize| is_kept(key, position, (own[at], total), (theirs[at], their_total));
        if let Some(draft) = draft.filter(kept) {
            *class = draft as i32;
            continue;
        }
        if total > 0.0 && their_total > 0.0 {
            let scale = total / their_total;
            let left = || own.iter().zip(&theirs).map(|(&p, &q)| u64::from(residual(p, q, scale)));
            let (wanted, mut reached) = (u64::from(quota(key, left().sum::<u64>().into())), 0);
            let drawn = left().rposition(|weight| {
                reached += weight;
                reached >= wanted
            });
            *class = drawn.map_or(NO_CLASS, |drawn| drawn as i32);
        }
        break;
    }
    chain
}
