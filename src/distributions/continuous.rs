//! Distributions of floats.

use super::{
    arguments::{Argument, Arguments, Numbers, floats, plan_numbers},
    dtype::*,
    family::{Declared, Family, families},
    with_real,
};
use crate::{
    Result,
    draw::{Plan, Target},
    error::require,
};
use burn::tensor::{DType, Float};
use burn_rng_kernels::__private::{
    Output, Precision,
    families::{continuous::*, samplers},
};
use std::f64::consts::{PI, TAU};

families! {
    /// Values strictly between 0 and 1 in every dtype. It is right for tiny shapes too, where both gamma values underflow.
    Beta = beta::Beta, for Float;
    /// Unless both are finite and above 0.
    new(alpha: f64 = 2.0, beta: f64 = 5.0);

    /// The Cauchy distribution. Its tails outrun any half-precision type, so values saturate at the dtype's largest.
    Cauchy = cauchy::Cauchy, for Float;
    /// Unless both are finite, with `scale` at least 0.
    new(loc: f64 = 0.0, scale: f64 = 1.0);

    /// The values of [`Gamma`]`(df / 2, 2)`.
    ChiSquared = chi_squared::ChiSquared, for Float;
    /// Unless `df` is finite and above 0.
    new(df: f64 = 3.0);

    /// Waiting times with mean `1 / rate`. Values reach 21.5 times the mean, or 44.4 in f64. They are never 0.
    Exponential = exponential::Exponential, for Float;
    /// Unless `rate` is finite and above 0.
    new(rate: f64 = 2.0);

    /// The gamma distribution, with mean `shape * scale`. Values saturate at the dtype's least and greatest positive
    /// normal numbers, so even a tiny shape never gives 0.
    Gamma = gamma::Gamma, for Float;
    /// Unless both are finite and above 0.
    new(shape: f64 = 0.5, scale: f64 = 2.0);

    /// The distribution of maxima, skewed to the right.
    Gumbel = gumbel::Gumbel, for Float;
    /// Unless both are finite, with `scale` at least 0.
    new(loc: f64 = 0.0, scale: f64 = 1.0);

    /// The double exponential distribution. Values reach 21.5 scales from `loc`, or 44.4 in f64.
    Laplace = laplace::Laplace, for Float;
    /// Unless both are finite, with `scale` at least 0.
    new(loc: f64 = 0.0, scale: f64 = 1.0);

    /// The logistic distribution. Values reach 22.2 scales from `loc`, or 45.1 in f64.
    Logistic = logistic::Logistic, for Float;
    /// Unless both are finite, with `scale` at least 0.
    new(loc: f64 = 1.0, scale: f64 = 0.5);

    /// The exponential of a [`Normal`] value of the same key and parameters.
    LogNormal = log_normal::LogNormal, for Float;
    /// Unless both are finite, with `std` at least 0.
    new(mean: f64 = 0.0, std: f64 = 0.5);

    /// The normal distribution, by the Box-Muller transform.
    ///
    /// Values reach 6.55 standard deviations in f32 and 9.41 in f64. An f16 or bf16 value is the rounded f32 value of
    /// the same key. With numbers for parameters, a draw is refused if the dtype cannot hold that whole reach.
    Normal = normal::Normal, for Float;
    /// Unless both are finite, with `std` at least 0.
    new(mean: f64 = 3.0, std: f64 = 0.5);

    /// Values above `scale` that exceed `x` with chance `(scale / x)^shape`. They saturate at the dtype's largest.
    Pareto = pareto::Pareto, for Float;
    /// Unless both are finite and above 0.
    new(shape: f64 = 3.0, scale: f64 = 2.0);

    /// The length of a vector of two normal values with standard deviation `scale`.
    Rayleigh = rayleigh::Rayleigh, for Float;
    /// Unless `scale` is finite and above 0.
    new(scale: f64 = 1.0);

    /// Student's t. Values beyond the dtype's range, which few degrees of freedom give, saturate.
    StudentT = student_t::StudentT, for Float;
    /// Unless `df` is finite and above 0.
    new(df: f64 = 3.0);

    /// The hyperbolic tangent of a [`Normal`] value of the same key and parameters, for bounded actions. Values lie
    /// strictly between -1 and 1, and log-probabilities stay finite at both ends.
    TanhNormal = tanh_normal::TanhNormal, for Float;
    /// Unless both are finite, with `std` at least 0.
    new(mean: f64 = 0.0, std: f64 = 1.0);

    /// Values in `(low, high)`, whose density rises in a straight line to `mode` and falls in one.
    Triangular = triangular::Triangular, for Float;
    /// Unless all are finite, with `low <= mode <= high` and `low < high`.
    new(low: f64 = 0.0, mode: f64 = 1.0, high: f64 = 5.0);

    /// A normal distribution cut to `(low, high)`, by rejection, so exact however far out the interval lies.
    ///
    /// `mean` and `std` are those before the cut. The bounds are absolute, not in standard deviations, and may be
    /// infinite.
    TruncatedNormal = truncated_normal::TruncatedNormal, for Float;
    /// Unless `mean` and `std` are finite, with `std` above 0 and `low < high`.
    new(mean: f64 = 0.0, std: f64 = 1.0, low: f64 = 5.5, high: f64 = f64::INFINITY);

    /// Floats spread evenly over `[low, high)`. Equal bounds give that value.
    ///
    /// A value is `low + u * (high - low)`, where `u` has 16 random bits in f16 and bf16, 24 in f32 and 53 in f64. It
    /// is rounded to the nearest value of the dtype inside the range, so it is never `high`. With a tensor for a bound
    /// it is never `low` either, if the dtype has a value between them.
    Uniform = uniform::Uniform, for Float;
    /// Unless both are finite, with `low <= high`.
    new(low: f64 = -1.0, high: f64 = 1.0);

    /// Angles in `[-π, π]` whose density is in proportion to `exp(kappa * cos(x - loc))`. With a tensor parameter,
    /// `loc` must be within ±1e7.
    VonMises = von_mises::VonMises, for Float;
    /// Unless both are finite, with `kappa` at least 0.
    new(loc: f64 = 1.0, kappa: f64 = 50.0);

    /// The inverse Gaussian distribution, with variance `mean^3 / shape`. Values saturate at the dtype's largest.
    Wald = wald::Wald, for Float;
    /// Unless both are finite and above 0.
    new(mean: f64 = 2.0, shape: f64 = 8.0);

    /// Lifetimes that exceed `x` with chance `exp(-(x / scale)^shape)`. Values saturate at the dtype's largest.
    Weibull = weibull::Weibull, for Float;
    /// Unless both are finite and above 0.
    new(shape: f64 = 1.5, scale: f64 = 2.0);
}

/// No standard exponential value of this dtype is larger.
fn exponential_reach(dtype: DType) -> f64 {
    with_real!(dtype, F => samplers::exponential_reach::<F>())
}

fn normal_reach(dtype: DType) -> f64 {
    with_real!(dtype, F => samplers::Normal::<F>::REACH)
}

impl Family for Beta {
    fn plan_numbers(&self, [alpha, beta, ..]: Numbers, dtype: DType) -> Result<Plan> {
        // Where both shapes are tiny, only their ratio matters.
        let raised = (1e-30 / alpha.max(beta)).max(1.0);
        let numbers = [alpha * raised, beta * raised, 0.0, 0.0];
        plan_numbers::<beta::Beta>(numbers, floats(dtype, true), dtype)
    }
}

impl Family for Cauchy {
    fn check_fit([loc, scale, ..]: Numbers, dtype: DType) -> Result<()> {
        check_reach(("loc", loc), ("scale", scale), 1.0, dtype)
    }
}

fn normal_numbers(dtype: DType) -> Output {
    Output { least: least_normal(dtype), ..floats(dtype, false) }
}

impl Family for ChiSquared {
    fn plan_numbers(&self, [df, ..]: Numbers, dtype: DType) -> Result<Plan> {
        let shape = (within_float("df", df, dtype)? / 2.0).max(f64::MIN_POSITIVE);
        plan_numbers::<gamma::Gamma>([shape, 2.0, 0.0, 0.0], normal_numbers(dtype), dtype)
    }

    fn plan_tensors(&self, target: &Target) -> Result<Plan> {
        self.0.plan::<Self::Formula>(normal_numbers(target.dtype), target)
    }
}

impl Family for Exponential {
    fn plan_numbers(&self, [rate, ..]: Numbers, dtype: DType) -> Result<Plan> {
        let least = exponential_reach(dtype) / float_max(dtype);
        require("rate", rate, rate >= least, format_args!("at least {least:e} for {dtype:?}"))?;
        let numbers = [rate.min(float_max(dtype)), 1.0 / rate, 0.0, 0.0];
        plan_numbers::<Self::Formula>(numbers, floats(dtype, false), dtype)
    }
}

impl Family for Gamma {
    fn plan_numbers(&self, numbers @ [shape, scale, ..]: Numbers, dtype: DType) -> Result<Plan> {
        within_float("shape * scale", shape * scale, dtype)?;
        plan_numbers::<Self::Formula>(numbers, normal_numbers(dtype), dtype)
    }

    fn plan_tensors(&self, target: &Target) -> Result<Plan> {
        self.0.plan::<Self::Formula>(normal_numbers(target.dtype), target)
    }
}

impl Family for Gumbel {
    fn check_fit(numbers: Numbers, dtype: DType) -> Result<()> {
        Laplace::check_fit(numbers, dtype)
    }
}

impl Family for Laplace {
    fn check_fit([loc, scale, ..]: Numbers, dtype: DType) -> Result<()> {
        check_reach(("loc", loc), ("scale", scale), exponential_reach(dtype), dtype)
    }
}

impl Family for Logistic {
    fn check_fit([loc, scale, ..]: Numbers, dtype: DType) -> Result<()> {
        check_reach(("loc", loc), ("scale", scale), exponential_reach(dtype) + 0.7, dtype)
    }
}

impl Family for LogNormal {
    fn check_fit([mean, std, ..]: Numbers, dtype: DType) -> Result<()> {
        let (least, greatest) = with_real!(dtype, F => log_normal::LogNormal::range::<F>());
        let least = least.max(round_up(f64::MIN_POSITIVE, dtype).ln());
        let greatest = greatest.min(float_max(dtype).ln() - 1e-3);
        let range = format_args!("in [{least:.2}, {greatest:.2}] for {dtype:?}");
        require("mean", mean, (least..=greatest).contains(&mean), range)?;
        let most = (mean - least).min(greatest - mean) / normal_reach(dtype);
        let fits = format_args!("at most {most:.3}, for {dtype:?} to hold the tails");
        require("std", std, std <= most, fits).map(drop)
    }
}

impl Family for Normal {
    fn check_fit([mean, std, ..]: Numbers, dtype: DType) -> Result<()> {
        check_reach(("mean", mean), ("std", std), normal_reach(dtype), dtype)
    }

    fn plan_numbers(&self, [mean, std, ..]: Numbers, dtype: DType) -> Result<Plan> {
        Ok(with_real!(dtype, F => {
            Plan::elements(samplers::Normal::new(F::rounded(mean), F::rounded(std)))
        }))
    }
}

impl Family for Pareto {
    fn check_fit(numbers: Numbers, dtype: DType) -> Result<()> {
        Weibull::check_fit(numbers, dtype)
    }
}

impl Family for Rayleigh {
    fn check_fit([scale, ..]: Numbers, dtype: DType) -> Result<()> {
        check_reach(("0", 0.0), ("scale", scale), (2.0 * exponential_reach(dtype)).sqrt(), dtype)
    }
}

impl Family for StudentT {
    fn plan_numbers(&self, [df, ..]: Numbers, dtype: DType) -> Result<Plan> {
        let numbers = [df.min(student_t::MOST_FREEDOM), 0.0, 0.0, 0.0];
        plan_numbers::<Self::Formula>(numbers, floats(dtype, false), dtype)
    }
}

impl Family for TanhNormal {}

impl Family for Triangular {
    fn check([low, mode, high, _]: Numbers) -> Result<()> {
        require("low", low, low < high, format_args!("below `high` ({high:?})"))?;
        let between = format_args!("in [{low:?}, {high:?}]");
        require("mode", mode, (low..=high).contains(&mode), between).map(drop)
    }

    fn check_fit([low, _, high, _]: Numbers, dtype: DType) -> Result<()> {
        within_float("low", low, dtype).and(within_float("high", high, dtype)).map(drop)
    }
}

impl Family for TruncatedNormal {
    fn check([_, _, low, high]: Numbers) -> Result<()> {
        require("low", low, low < high, format_args!("below `high` ({high:?})")).map(drop)
    }

    fn plan_numbers(&self, [mean, std, low, high]: Numbers, dtype: DType) -> Result<Plan> {
        within_float("mean", mean, dtype)?;
        within_float("std", std, dtype)?;
        let max = float_max(dtype);
        let from = |bound: f64| round_up(bound.clamp(-max, 2.0 * max), dtype);
        let above = |bound: f64| from(bound.next_up().max(bound + least_positive(dtype)));
        // Where the dtype has nothing between the bounds, they are the values themselves.
        let held = match [above(low), -above(-high)] {
            [least, greatest] if least <= greatest => [least, greatest],
            _ => [from(low), 0.0 - from(-high)],
        };
        let gap =
            format_args!("such that there is a {dtype:?} value between `low` ({low:?}) and it");
        require("high", high, held[0] <= held[1], gap)?;
        Ok(with_real!(dtype, F => {
            Plan::elements(truncated_normal::OneProposal::<F>::new(mean, std, [low, high], held))
        }))
    }
}

impl Family for Uniform {
    fn check([low, high, ..]: Numbers) -> Result<()> {
        require("low", low, low <= high, format_args!("at most `high` ({high:?})")).map(drop)
    }

    fn plan_numbers(&self, [low, high, ..]: Numbers, dtype: DType) -> Result<Plan> {
        use uniform::Interval;

        within_float("low", low, dtype)?;
        within_float("high", high, dtype)?;
        let (least, greatest) = match low < high {
            true => (round_up(low, dtype), round_down(high.next_down(), dtype)),
            false => (low, low),
        };
        let gap =
            format_args!("far enough above `low` ({low:?}) to have a {dtype:?} value between them");
        require("high", high, least <= greatest, gap)?;
        Ok(match dtype.size() {
            2 => Plan::elements(Interval::<f32, true>::new(low, high, least, greatest)),
            4 => Plan::elements(Interval::<f32, false>::new(low, high, least, greatest)),
            _ => Plan::elements(Interval::<f64, false>::new(low, high, least, greatest)),
        })
    }
}

impl Family for VonMises {
    fn plan_numbers(&self, [loc, kappa, ..]: Numbers, dtype: DType) -> Result<Plan> {
        let loc = if loc.abs() <= PI { loc } else { (loc + PI).rem_euclid(TAU) - PI };
        plan_numbers::<Self::Formula>([loc, kappa, 0.0, 0.0], floats(dtype, false), dtype)
    }
}

impl Family for Wald {
    fn check_fit([mean, ..]: Numbers, dtype: DType) -> Result<()> {
        within_float("mean", mean, dtype).map(drop)
    }
}

impl Family for Weibull {
    fn check_fit([_, scale, ..]: Numbers, dtype: DType) -> Result<()> {
        within_float("scale", scale, dtype).map(drop)
    }
}
