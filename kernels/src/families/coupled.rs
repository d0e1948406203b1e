//! The closed forms of distributions whose values are drawn together. Each is a [`Function`](super::expression::Function) that gives
//! one entry's term, or one row's, and the caller sums the terms.

use super::{
    continuous::{
        beta::divergence_of_shares,
        gamma::{divergence_of_shapes, standard_entropy},
    },
    discrete::chance::{Chance, ln_poisson, ln_ratio},
    prelude::*,
};

macro_rules! functions {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident),*) $body:block)*) => {$(
        $(#[$doc])*
        pub fn $name<'a>(given: &[Expr<'a>]) -> Option<Expr<'a>> {
            let &[$($argument),*] = given else { return None };
            Some($body)
        }
    )*};
}

functions! {
    /// The concentration itself, or NaN where it is invalid.
    fn concentration(shape) {
        (shape.at_least(0.0) & shape.below(f64::INFINITY)).select(shape, f64::NAN)
    }

    /// A concentration of 0 leaves its component out, and that must then be 0.
    fn dirichlet_log_prob(x, shape, total) {
        let power = ln_power(shape, x.mul_add(total, -shape), (x * (total / shape)).ln());
        let own = power + total.ln() - 0.5 * shape.ln() - shape.stirling() - LN_ROOT_TAU;
        shape.equals(0.0).select(x.constant(0.0).supported(x.equals(0.0)), own.supported(x.at_least(0.0) & x.at_most(1.0)))
    }

    /// From the sums of the terms, of the shares and of the concentrations. Shares that miss 1 by `rounding` count as
    /// if they did not, since a large total would magnify that.
    fn dirichlet_log_prob_of_row(terms, shares, total, rounding) {
        let slack = shares - 1.0;
        let counted = slack.abs().below(rounding).select(slack - slack.held(), slack);
        let sum = terms + total.mul_add(counted, total.stirling() - 0.5 * total.ln() + LN_ROOT_TAU);
        sum.supported(slack.abs().below(rounding.max(1e-4)))
    }

    fn dirichlet_mean(shape, total) {
        shape / total
    }

    fn dirichlet_variance(shape, total) {
        shape / total * ((total - shape) / total) / (total + 1.0)
    }

    fn dirichlet_entropy(shape, total) {
        let of_row = standard_entropy(total) - total.digamma();
        shape.equals(0.0).select(0.0, standard_entropy(shape) - total.digamma() - shape / total * of_row)
    }

    fn dirichlet_kl(shape, total, other, other_total) {
        let own = divergence_of_shares([shape, other], [total, other_total]) - shape / total * divergence_of_shapes(total, other_total);
        (shape.equals(0.0) | other.equals(0.0)).select(shape.equals(other).select(0.0, f64::INFINITY), own)
    }

    /// The logarithm of a class's weight over the greatest. Infinite logits share all the chance.
    fn score_of_logit(logit, peak, temperature) {
        let drop = (logit - peak) / temperature.below(1e-30).select(1.0, temperature);
        let below_peak = (logit - peak).abs().below(f64::INFINITY).select(drop, f64::NEG_INFINITY);
        let score = (logit.equals(f64::INFINITY)).select(0.0, below_peak);
        peak.above(f64::NEG_INFINITY).select(score, f64::NAN)
    }

    fn score_of_weight(weight, peak) {
        let valid = weight.at_least(0.0) & peak.above(0.0) & peak.below(f64::INFINITY);
        valid.select(weight.above(0.0).select(weight.ln_over(peak), f64::NEG_INFINITY), f64::NAN)
    }

    /// From the least entry that counts in a row, and a class that was drawn from it. A greedy row has only that.
    fn is_kept(entry, floor, class, drawn) {
        drawn.at_least(0.0).select((entry.at_least(floor) & floor.below(f64::from(f32::MAX))) | class.equals(drawn), f64::NAN)
    }

    fn kept_score(score, kept) {
        score.supported(kept)
    }

    fn kept_weight(weight, peak, kept) {
        weight.at_least(0.0).select(kept.select(weight / peak, 0.0), f64::NAN)
    }

    fn same(x) {
        x
    }

    fn exp(score) {
        score.exp()
    }

    fn ln_share(score, total) {
        score - total.ln()
    }

    fn class_entropy(ln) {
        ln.above(f64::NEG_INFINITY).select(-ln.exp() * ln, 0.0)
    }

    fn class_kl(ln, other) {
        let both = other.above(f64::NEG_INFINITY).select(ln.exp() * (ln - other), f64::INFINITY);
        ln.above(f64::NEG_INFINITY).select(both, 0.0)
    }

    /// Counts are Poisson ones that have a given sum.
    fn multinomial_log_prob(count, ln, trials) {
        let rate = trials * ln.exp();
        ln_poisson(count, rate, ln_ratio(rate / count, ln + (trials / count).ln())).supported(count.is_count())
    }

    fn multinomial_log_prob_of_row(terms, counts, trials) {
        (terms - ln_poisson(trials, trials, trials.constant(0.0))).supported(counts.equals(trials))
    }

    fn multinomial_mean(ln, trials) {
        trials * ln.exp()
    }

    fn multinomial_variance(ln, trials) {
        -trials * ln.exp() * ln.exp_m1()
    }

    /// Term `number` of a class's part.
    fn multinomial_entropy(ln, trials, number) {
        let (p, q) = (ln.exp(), -ln.exp_m1());
        let term = |count, _| -multinomial_log_prob(&[count, ln, trials]).unwrap_or(count);
        let of_row = ln_poisson(trials, trials, trials.constant(0.0));
        Chance { p, q, ln_p: ln, ln_q: q.ln() }.mean_term(trials, number, term) + number.equals(0.0) * p * of_row
    }

    /// From a whitened entry, and the factor's entry on the diagonal.
    fn normal_log_prob(z, deviation) {
        deviation.above(0.0).select(-0.5 * z.square() - deviation.ln() - LN_ROOT_TAU, f64::NAN)
    }

    /// From the squared length of a row of one factor and the shift of the mean, both whitened by the other, and the two deviations.
    fn normal_kl(square, shift, deviation, other) {
        let valid = deviation.above(0.0) & other.above(0.0);
        valid.select(0.5 * (square - 1.0 + shift.square()) - deviation.ln_over(other), f64::NAN)
    }

    /// For an integer in `[low, high)`, from whether it is there and that span.
    fn integer_log_prob(inside, span) {
        span.above(0.0).select((-span.ln()).supported(inside), f64::NAN)
    }

    /// For a row of `len` items, from whether each is there once.
    fn permutation_log_prob(inside, len) {
        (-(len + 1.0).ln_gamma()).supported(inside)
    }
}
