//! What else is known of a formula's distribution.

use super::Formula;
use crate::families::expression::Expr;

/// A formula's parameters in their order, and then zeros. Each is within its range.
pub type Terms<'a> = [Expr<'a>; 4];

/// The closed forms of a [`Formula`]'s distribution, in plain Rust. Each gets its gradients by itself, and runs as one kernel.
///
/// A form that is `None` is refused when it is asked for.
#[allow(unused_variables)]
pub trait Density: Formula {
    /// If not 0, the entropy is a sum of this many terms, and [`entropy`](Self::entropy) gives the one whose number is its last parameter.
    #[doc(hidden)]
    const ENTROPY_TERMS: usize = 0;

    /// The logarithm of the density or the mass at a finite `x`. Mark the support with [`Expr::supported`].
    fn log_prob<'a>(x: Expr<'a>, parameters: Terms<'a>) -> Expr<'a>;

    /// Whether parameters that are in their ranges go together. Every form is NaN where they do not.
    fn go_together(parameters: Terms<'_>) -> Option<Expr<'_>> {
        None
    }

    /// The mean.
    fn mean(parameters: Terms<'_>) -> Option<Expr<'_>> {
        None
    }

    /// The variance.
    fn variance(parameters: Terms<'_>) -> Option<Expr<'_>> {
        None
    }

    /// The entropy, in nats.
    fn entropy(parameters: Terms<'_>) -> Option<Expr<'_>> {
        None
    }

    /// The chance of a value up to a finite `x`, which may lie outside the support.
    fn cdf<'a>(x: Expr<'a>, parameters: Terms<'a>) -> Option<Expr<'a>> {
        None
    }

    /// The inverse of [`cdf`](Self::cdf), for a `level` in `[0, 1]`.
    fn icdf<'a>(level: Expr<'a>, parameters: Terms<'a>) -> Option<Expr<'a>> {
        None
    }

    /// The Kullback-Leibler divergence: the mean of `ln(own / other)` under `own`.
    fn kl<'a>(own: Terms<'a>, other: Terms<'a>) -> Option<Expr<'a>> {
        None
    }
}

/// `T`'s forms as [`Function`](crate::families::expression::Function)s, with the ends and the invalid parameters that all share.
pub mod functions {
    use super::*;

    fn terms<'a, T: Density>(given: &[Expr<'a>], beside: Expr<'a>) -> Terms<'a> {
        std::array::from_fn(|at| {
            given
                .get(at)
                .copied()
                .filter(|_| at < T::PARAMETERS.len())
                .unwrap_or(beside.constant(0.0))
        })
    }

    /// `value` where the parameters that lead `given` are valid, and NaN elsewhere.
    fn checked<'a, T: Density>(value: Expr<'a>, given: &[Expr<'a>]) -> Expr<'a> {
        let greatest = value.by_precision([f32::MAX.into(), f64::MAX]);
        let finite = |end: f64| if end.is_finite() { end.clamp(-greatest, greatest) } else { end };
        let in_range = T::PARAMETERS.iter().zip(given).map(|(parameter, x)| {
            let (least, most) = parameter.range().into_inner();
            let high_enough =
                if least == 0f64.next_up() { x.above(0.0) } else { x.at_least(finite(least)) };
            high_enough & x.at_most(finite(most))
        });
        in_range
            .chain(T::go_together(terms::<T>(given, value)))
            .fold(value, |value, valid| valid.select(value, f64::NAN))
    }

    /// From the parameters and then the value, as are the next two.
    pub fn log_prob<'a, T: Density>(given: &[Expr<'a>]) -> Option<Expr<'a>> {
        let &x = given.last()?;
        Some(checked::<T>(
            T::log_prob(x, terms::<T>(given, x)).supported(x.abs().below(f64::INFINITY)),
            given,
        ))
    }

    pub fn cdf<'a, T: Density>(given: &[Expr<'a>]) -> Option<Expr<'a>> {
        let &x = given.last()?;
        Some(checked::<T>(
            x.abs().below(f64::INFINITY).select(T::cdf(x, terms::<T>(given, x))?, x.above(0.0)),
            given,
        ))
    }

    pub fn icdf<'a, T: Density>(given: &[Expr<'a>]) -> Option<Expr<'a>> {
        let &level = given.last()?;
        let value = T::icdf(level, terms::<T>(given, level))?;
        Some(checked::<T>(
            (level.at_least(0.0) & level.at_most(1.0)).select(value, f64::NAN),
            given,
        ))
    }

    /// From the parameters, and then one number that is ignored or counts an entropy's terms, as are the next two.
    pub fn entropy<'a, T: Density>(given: &[Expr<'a>]) -> Option<Expr<'a>> {
        let &number = given.last()?;
        let mut terms = terms::<T>(given, number);
        if T::ENTROPY_TERMS > 0 {
            terms[3] = number;
        }
        Some(checked::<T>(T::entropy(terms)?, given))
    }

    pub fn mean<'a, T: Density>(given: &[Expr<'a>]) -> Option<Expr<'a>> {
        Some(checked::<T>(T::mean(terms::<T>(given, given[0]))?, given))
    }

    pub fn variance<'a, T: Density>(given: &[Expr<'a>]) -> Option<Expr<'a>> {
        Some(checked::<T>(T::variance(terms::<T>(given, given[0]))?, given))
    }

    /// From the parameters of the one and of the other, and then a number that is ignored.
    pub fn kl<'a, T: Density>(given: &[Expr<'a>]) -> Option<Expr<'a>> {
        let other = &given[T::PARAMETERS.len()..];
        let value = T::kl(terms::<T>(given, given[0]), terms::<T>(other, given[0]))?;
        Some(checked::<T>(checked::<T>(value, given), other))
    }
}
