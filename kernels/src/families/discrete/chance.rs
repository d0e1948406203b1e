//! What the closed forms of coins and counts share.

use crate::families::prelude::*;

/// The chance `p` of a success and `q` of a failure, each with all its digits.
#[derive(Clone, Copy)]
pub(crate) struct Chance<'a> {
    pub p: Expr<'a>,
    pub q: Expr<'a>,
    pub ln_p: Expr<'a>,
    pub ln_q: Expr<'a>,
}

impl<'a> Chance<'a> {
    pub(crate) fn of(p: Expr<'a>) -> Self {
        Self { p, q: 1.0 - p, ln_p: p.ln(), ln_q: (-p).ln_1p() }
    }

    pub(crate) fn of_logit(logit: Expr<'a>) -> Self {
        let (rare, odds) = (logit.below(0.0), (-logit.abs()).exp());
        let (greater, soft) = (1.0 / (odds + 1.0), odds.ln_1p());
        Self {
            p: rare.select(odds, 1.0) * greater,
            q: rare.select(1.0, odds) * greater,
            ln_p: rare.select(logit, 0.0) - soft,
            ln_q: rare.select(0.0, -logit) - soft,
        }
    }

    pub(crate) fn given(x: Expr<'a>, logits: bool) -> Self {
        if logits { Self::of_logit(x) } else { Self::of(x) }
    }

    /// That of one trial, as is the next.
    pub(crate) fn entropy(self) -> Expr<'a> {
        -self.p.times_ln(self.ln_p) - self.q.times_ln(self.ln_q)
    }

    pub(crate) fn divergence(self, other: Self) -> Expr<'a> {
        let gap = self.p.below(0.5).select(other.p - self.p, self.q - other.q);
        let term = |own: Expr<'a>, gap, ln_own: Expr<'a>, ln_other| {
            deviance(own, gap, ln_ratio((own + gap) / own, ln_other - ln_own))
        };
        term(self.p, gap, self.ln_p, other.ln_p) + term(self.q, -gap, self.ln_q, other.ln_q)
    }

    /// The log-probability of this many successes and failures, in any order.
    pub(crate) fn ln_binomial(self, hits: Expr<'a>, misses: Expr<'a>) -> Expr<'a> {
        let (trials, lost) = hits.exact_sum(misses);
        let beyond =
            |count: Expr<'a>, chance: Expr<'a>| trials.mul_add(chance, -count) + lost * chance;
        let excess = self.p.below(0.5).select(beyond(hits, self.p), -beyond(misses, self.q));
        let term = |count: Expr<'a>, excess, chance: Expr<'a>, ln_chance: Expr<'a>| {
            let ln = ln_ratio(trials / count * chance, ln_chance + (trials / count).ln());
            deviance(count, excess, ln) + count.stirling()
        };
        let terms =
            term(hits, excess, self.p, self.ln_p) + term(misses, -excess, self.q, self.ln_q);
        let mixed = 0.5 * (trials / hits / misses).ln() - LN_ROOT_TAU + trials.stirling() - terms;
        hits.equals(0.0)
            .select(misses.times_ln(self.ln_q), misses.equals(0.0).select(hits * self.ln_p, mixed))
    }

    /// Term `number` of [`MEAN_TERMS`] that sum to the mean of `of(count, its log-probability)` over binomial counts.
    ///
    /// A sum over every few counts of a wide bell is as good as that over all.
    pub(crate) fn mean_term(
        self,
        trials: Expr<'a>,
        number: Expr<'a>,
        of: impl Fn(Expr<'a>, Expr<'a>) -> Expr<'a>,
    ) -> Expr<'a> {
        let stride = ((trials * self.p * self.q).sqrt() / 2.2).floor().max(1.0);
        // The long tail is that of the rarer outcome.
        let rare = (trials * self.p.min(self.q)).floor() + stride * (number - 40.0);
        let hits = self.p.below(0.5).select(rare, trials - rare);
        let ln = self.ln_binomial(hits, trials - hits);
        (rare.at_least(0.0) & rare.at_most(trials) & ln.above(-80.0))
            .select(stride * ln.exp() * of(hits, ln), 0.0)
    }
}

pub const MEAN_TERMS: usize = 96;

/// The logarithm of `ratio`, or `of_parts` where that has lost its digits.
pub(crate) fn ln_ratio<'a>(ratio: Expr<'a>, of_parts: Expr<'a>) -> Expr<'a> {
    (ratio.above(0.1) & ratio.below(1e30)).select(ratio.ln(), of_parts)
}

/// The log-probability of a Poisson count, where `ln_ratio` is `ln(rate / count)`.
pub(crate) fn ln_poisson<'a>(count: Expr<'a>, rate: Expr<'a>, ln_ratio: Expr<'a>) -> Expr<'a> {
    let of_some = -deviance(count, rate - count, ln_ratio)
        - count.stirling()
        - 0.5 * count.ln()
        - LN_ROOT_TAU;
    count.equals(0.0).select(-rate, of_some)
}

/// The chance of the rarer outcome, for a logit.
#[cube]
#[inline(always)]
pub(super) fn rarer_chance(logit: f32) -> f32 {
    let odds = exp::<f32>(-size::<f32>(logit));
    odds / (odds + 1.0)
}
