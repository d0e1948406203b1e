"""Prints tests/suite/data/closed-forms.txt, from mpmath at 60 digits.

A line has a distribution, a form, its arguments, which are all f32 values, and the right result. At each distribution's
first parameters, SciPy must agree.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import mpmath as mp
import numpy as np
from mpmath import digamma, erfc, euler, exp, inf, log, loggamma, nan, pi, sqrt
from scipy import stats

mp.mp.dps = 60
Form = Callable[..., mp.mpf]
LEVELS = [1e-30, 1e-7, 0.01, 0.3, 0.5, 0.8, 0.999, 1 - 2**-23]


@dataclass
class Law:
    scipy: Callable[..., Any]
    parameters: Sequence[Sequence[float]]
    log_prob: Form
    mean: Form | None = None
    variance: Form | None = None
    entropy: Form | None = None
    cdf: Form | None = None
    icdf: Form | None = None
    # Pairs of places among the parameters. Their divergence is summed or integrated.
    kl: Sequence[tuple[int, int]] = ()


def phi(z: mp.mpf) -> mp.mpf:
    return erfc(-z / sqrt(2)) / 2


def probit(u: mp.mpf) -> mp.mpf:
    return sqrt(2) * mp.erfinv(2 * u - 1)


def normal(x: mp.mpf, m: mp.mpf, s: mp.mpf) -> mp.mpf:
    return -(((x - m) / s) ** 2) / 2 - log(s * sqrt(2 * pi))


def ln_beta(a: mp.mpf, b: mp.mpf) -> mp.mpf:
    return loggamma(a) + loggamma(b) - loggamma(a + b)


def gamma(x: mp.mpf, a: mp.mpf, s: mp.mpf) -> mp.mpf:
    return (a - 1) * log(x / s) - x / s - loggamma(a) - log(s) if x > 0 else -inf


def gamma_cdf(x: mp.mpf, a: mp.mpf, s: mp.mpf) -> mp.mpf:
    if x <= 0:
        return mp.mpf(0)
    return exp(a * log(x / s) - x / s - loggamma(a + 1)) * mp.hyp1f1(1, a + 1, x / s, maxterms=10**7)


def gamma_entropy(a: mp.mpf, s: mp.mpf) -> mp.mpf:
    return a + log(s) + loggamma(a) + (1 - a) * digamma(a)


def binomial(x: mp.mpf, n: mp.mpf, p: mp.mpf) -> mp.mpf:
    if not (0 <= x <= n and mp.isint(x)):
        return -inf
    return x * log(p) + (n - x) * mp.log1p(-p) - log(n + 1) - ln_beta(x + 1, n - x + 1)


def binomial_entropy(n: mp.mpf, p: mp.mpf) -> mp.mpf:
    middle, reach = int(n * p), int(12 * sqrt(n * p * (1 - p))) + 30
    terms = (binomial(mp.mpf(x), n, p) for x in range(max(0, middle - reach), min(int(n), middle + reach) + 1))
    return -sum(exp(term) * term for term in terms)


def sigmoid(x: mp.mpf) -> mp.mpf:
    return 1 / (1 + exp(-x))


def truncated(x: mp.mpf, m: mp.mpf, s: mp.mpf, low: mp.mpf, high: mp.mpf) -> mp.mpf:
    a, b = (low - m) / s, (high - m) / s
    return normal(x, m, s) - log(phi(-a) - phi(-b) if a > 0 else phi(b) - phi(a)) if low <= x <= high else -inf


def triangular_cdf(x: mp.mpf, a: mp.mpf, c: mp.mpf, b: mp.mpf) -> mp.mpf:
    if x <= a or x >= b:
        return mp.mpf(x >= b)
    return (x - a) ** 2 / (b - a) / (c - a) if x < c else 1 - (b - x) ** 2 / (b - a) / (b - c)


def bessel_ratio(k: mp.mpf) -> mp.mpf:
    return mp.besseli(1, k) / mp.besseli(0, k)


class Tanh:
    """SciPy has no such distribution."""

    def __init__(self, m: float, s: float) -> None:
        self.inner = stats.norm(m, s)

    def ppf(self, u: float) -> float:
        return float(np.clip(np.tanh(self.inner.ppf(u)), -0.999999, 0.999999))

    def cdf(self, x: float) -> float:
        return self.inner.cdf(np.arctanh(np.clip(x, -1, 1)))

    def logpdf(self, x: float) -> float:
        return self.inner.logpdf(np.arctanh(x)) - np.log1p(-x * x) if abs(x) < 1 else -math.inf


PLACED = [(0.5, 2), (-1, 3), (1e6, 0.25), (0, 1e-20), (-3e15, 1e15)]
POWERS = [(3.5, 2), (4, 1.5), (0.5, 1e-10), (1e3, 7), (1.5, 1e10)]
BOTH = [(0, 1), (1, 0)]


def of_logit(form: Form) -> Form:
    return lambda *given: form(*given[:-1], sigmoid(given[-1]))


LAWS = {
    "beta": Law(
        stats.beta,
        [(2, 5), (1.5, 3), (1e6, 1e6), (1e6, 1.001e6), (0.5, 0.5), (1e-3, 1e-3), (1e6, 3), (0.01, 1e6), (1, 1)],
        lambda x, a, b: (a - 1) * log(x) + (b - 1) * log(1 - x) - ln_beta(a, b) if 0 < x < 1 else -inf,
        lambda a, b: a / (a + b),
        lambda a, b: a * b / (a + b) ** 2 / (a + b + 1),
        lambda a, b: ln_beta(a, b) - (a - 1) * digamma(a) - (b - 1) * digamma(b) + (a + b - 2) * digamma(a + b),
        kl=[*BOTH, (2, 3), (2, 0)],
    ),
    "cauchy": Law(
        stats.cauchy,
        PLACED,
        lambda x, m, s: -log(pi * s * (1 + ((x - m) / s) ** 2)),
        lambda m, s: nan,
        lambda m, s: inf,
        lambda m, s: log(4 * pi * s),
        lambda x, m, s: 0.5 + mp.atan((x - m) / s) / pi,
        lambda u, m, s: m - s * mp.cospi(u) / mp.sinpi(u),
        BOTH,
    ),
    "chi_squared": Law(
        stats.chi2,
        [(5,), (3,), (0.02,), (2e6,)],
        lambda x, k: gamma(x, k / 2, 2),
        lambda k: k,
        lambda k: 2 * k,
        lambda k: gamma_entropy(k / 2, 2),
        lambda x, k: gamma_cdf(x, k / 2, 2),
        kl=BOTH,
    ),
    "exponential": Law(
        lambda r: stats.expon(scale=1 / r),
        [(2,), (0.3,), (1e-20,), (1e15,)],
        lambda x, r: log(r) - r * x if x >= 0 else -inf,
        lambda r: 1 / r,
        lambda r: 1 / r**2,
        lambda r: 1 - log(r),
        lambda x, r: -mp.expm1(-r * max(x, 0)),
        lambda u, r: -mp.log1p(-u) / r,
        BOTH,
    ),
    "gamma": Law(
        lambda a, s: stats.gamma(a, scale=s),
        [(2.5, 3), (1.5, 2), (1e6, 1), (1.001e6, 0.9995), (1e6, 0.3), (1e-3, 1), (0.5, 1e-10), (90, 0.1), (900, 7)],
        gamma,
        lambda a, s: a * s,
        lambda a, s: a * s * s,
        gamma_entropy,
        gamma_cdf,
        kl=[*BOTH, (2, 3), (7, 0)],
    ),
    "gumbel": Law(
        stats.gumbel_r,
        PLACED,
        lambda x, m, s: -(x - m) / s - exp(min(-(x - m) / s, 1e4)) - log(s),
        lambda m, s: m + s * euler,
        lambda m, s: (pi * s) ** 2 / 6,
        lambda m, s: log(s) + euler + 1,
        lambda x, m, s: exp(-exp(min(-(x - m) / s, 10))),
        lambda u, m, s: m - s * log(-log(u)),
        [(0, 1)],
    ),
    "laplace": Law(
        stats.laplace,
        PLACED,
        lambda x, m, s: -abs(x - m) / s - log(2 * s),
        lambda m, s: m,
        lambda m, s: 2 * s * s,
        lambda m, s: 1 + log(2 * s),
        lambda x, m, s: exp((x - m) / s) / 2 if x < m else 1 - exp((m - x) / s) / 2,
        lambda u, m, s: m + s * log(2 * u) if u < 0.5 else m - s * log(2 - 2 * u),
        BOTH,
    ),
    "log_normal": Law(
        lambda m, s: stats.lognorm(s, scale=math.exp(m)),
        [(0.5, 0.75), (-1, 1.5), (0, 1e-3), (-20, 3)],
        lambda x, m, s: normal(log(x), m, s) - log(x) if x > 0 else -inf,
        lambda m, s: exp(m + s * s / 2),
        lambda m, s: mp.expm1(s * s) * exp(2 * m + s * s),
        lambda m, s: m + 0.5 + log(s * sqrt(2 * pi)),
        lambda x, m, s: phi((log(x) - m) / s) if x > 0 else 0,
        lambda u, m, s: exp(m + s * probit(u)),
        BOTH,
    ),
    "logistic": Law(
        stats.logistic,
        PLACED,
        lambda x, m, s: -abs(x - m) / s - 2 * mp.log1p(exp(-abs(x - m) / s)) - log(s),
        lambda m, s: m,
        lambda m, s: (pi * s) ** 2 / 3,
        lambda m, s: log(s) + 2,
        lambda x, m, s: sigmoid((x - m) / s),
        lambda u, m, s: m + s * log(u / (1 - u)),
    ),
    "normal": Law(
        stats.norm,
        PLACED,
        normal,
        lambda m, s: m,
        lambda m, s: s * s,
        lambda m, s: 0.5 + log(s * sqrt(2 * pi)),
        lambda x, m, s: phi((x - m) / s),
        lambda u, m, s: m + s * probit(u),
        [*BOTH, (3, 0)],
    ),
    "pareto": Law(
        lambda a, s: stats.pareto(a, scale=s),
        POWERS,
        lambda x, a, s: log(a / s) - (a + 1) * log(x / s) if x >= s else -inf,
        lambda a, s: a * s / (a - 1) if a > 1 else inf,
        lambda a, s: a * (s / (a - 1)) ** 2 / (a - 2) if a > 2 else inf,
        lambda a, s: log(s / a) + 1 + 1 / a,
        lambda x, a, s: 1 - (s / max(x, s)) ** a,
        lambda u, a, s: s * (1 - u) ** (-1 / a),
        BOTH,
    ),
    "rayleigh": Law(
        lambda s: stats.rayleigh(scale=s),
        [(2,), (0.7,), (1e-15,), (1e15,)],
        lambda x, s: log(x / s / s) - (x / s) ** 2 / 2 if x > 0 else -inf,
        lambda s: s * sqrt(pi / 2),
        lambda s: (4 - pi) / 2 * s * s,
        lambda s: 1 + log(s / sqrt(2)) + euler / 2,
        lambda x, s: -mp.expm1(-((max(x, 0) / s) ** 2) / 2),
        lambda u, s: s * sqrt(-2 * mp.log1p(-u)),
        BOTH,
    ),
    "student_t": Law(
        stats.t,
        [(5,), (1.5,), (0.3,), (1e6,)],
        lambda x, k: -(k + 1) / 2 * mp.log1p(x * x / k) - log(k) / 2 - ln_beta(k / 2, mp.mpf(0.5)),
        lambda k: 0 if k > 1 else nan,
        lambda k: k / (k - 2) if k > 2 else inf if k > 1 else nan,
        lambda k: (k + 1) / 2 * (digamma((k + 1) / 2) - digamma(k / 2)) + log(k) / 2 + ln_beta(k / 2, mp.mpf(0.5)),
    ),
    "tanh_normal": Law(
        Tanh,
        [(0.25, 0.5), (-0.5, 0.75), (5, 3), (0, 1e-10)],
        lambda x, m, s: normal(mp.atanh(x), m, s) - mp.log1p(-x * x) if abs(x) < 1 else -inf,
        cdf=lambda x, m, s: phi((mp.atanh(x) - m) / s) if abs(x) < 1 else int(x > 0),
        icdf=lambda u, m, s: mp.tanh(m + s * probit(u)),
        kl=BOTH,
    ),
    "triangular": Law(
        lambda a, c, b: stats.triang((c - a) / (b - a), a, b - a),
        [(-1, 0.5, 4), (0, 0, 1), (0, 1, 1), (1e6, 1e6 + 8, 1e6 + 64)],
        lambda x, a, c, b: log(2 / (b - a) * ((x - a) / (c - a) if x < c else (b - x) / (b - c))) if a < x < b else -inf,
        lambda a, c, b: (a + b + c) / 3,
        lambda a, c, b: (a * a + b * b + c * c - a * b - a * c - b * c) / 18,
        lambda a, c, b: 0.5 + log((b - a) / 2),
        triangular_cdf,
        lambda u, a, c, b: a + sqrt(u * (b - a) * (c - a)) if u < (c - a) / (b - a) else b - sqrt((1 - u) * (b - a) * (b - c)),
    ),
    "truncated_normal": Law(
        lambda m, s, a, b: stats.truncnorm((a - m) / s, (b - m) / s, m, s),
        [(0.5, 2, -1, 4), (0, 1, 5.5, math.inf), (0, 1, -50, -40), (0, 1e4, 1, 1.5), (3, 1, -math.inf, math.inf), (0, 1, 300, 301)],
        truncated,
    ),
    "uniform": Law(
        lambda a, b: stats.uniform(a, b - a),
        [(-1, 3), (-2, 5), (1e6, 1e6 + 1), (0, 1e-20)],
        lambda x, a, b: -log(b - a) if a <= x < b else -inf,
        lambda a, b: (a + b) / 2,
        lambda a, b: (b - a) ** 2 / 12,
        lambda a, b: log(b - a),
        lambda x, a, b: min(max((x - a) / (b - a), 0), 1),
        lambda u, a, b: a + u * (b - a),
        BOTH,
    ),
    "von_mises": Law(
        lambda m, k: stats.vonmises(k, m),
        [(0, 2), (0, 0.5), (0, 1e-6), (0.5, 1e6), (0, 50)],
        lambda x, m, k: k * mp.cos(x - m) - log(2 * pi * mp.besseli(0, k)),
        lambda m, k: m,
        lambda m, k: 1 - bessel_ratio(k),
        lambda m, k: log(2 * pi * mp.besseli(0, k)) - k * bessel_ratio(k),
        kl=BOTH,
    ),
    "wald": Law(
        lambda m, k: stats.invgauss(m / k, scale=k),
        [(2, 8), (1, 1e6), (1e-5, 1e-7), (1e8, 3e8)],
        lambda x, m, k: log(k / (2 * pi * x**3)) / 2 - k * (x - m) ** 2 / (2 * m * m * x) if x > 0 else -inf,
        lambda m, k: m,
        lambda m, k: m**3 / k,
    ),
    "weibull": Law(
        lambda k, s: stats.weibull_min(k, scale=s),
        POWERS,
        lambda x, k, s: log(k / s) + (k - 1) * log(x / s) - (x / s) ** k if x > 0 else -inf,
        lambda k, s: s * mp.gamma(1 + 1 / k),
        lambda k, s: s * s * (mp.gamma(1 + 2 / k) - mp.gamma(1 + 1 / k) ** 2),
        lambda k, s: euler * (1 - 1 / k) + log(s / k) + 1,
        lambda x, k, s: -mp.expm1(-min((max(x, 0) / s) ** k, 1e4)),
        lambda u, k, s: s * (-mp.log1p(-u)) ** (1 / k),
        BOTH,
    ),
    "bernoulli": Law(
        stats.bernoulli,
        [(0.25,), (0.7,), (1e-30,), (1 - 2**-24,)],
        lambda x, p: binomial(x, 1, p),
        lambda p: p,
        lambda p: p * (1 - p),
        lambda p: binomial_entropy(1, p),
        kl=[*BOTH, (2, 3)],
    ),
    "bernoulli_from_logits": Law(
        lambda x: stats.bernoulli(float(sigmoid(x))),
        [(0.5,), (-2,), (-60,), (60,), (0,)],
        of_logit(lambda x, p: binomial(x, 1, p)),
        sigmoid,
        of_logit(lambda p: p * (1 - p)),
        of_logit(lambda p: binomial_entropy(1, p)),
        kl=[*BOTH, (2, 3)],
    ),
    "binomial": Law(
        stats.binom,
        [(10, 0.25), (10, 0.6), (1e6, 0.3), (1e6, 0.301), (1e7, 1e-7), (200, 0.999), (60, 0.4)],
        binomial,
        lambda n, p: n * p,
        lambda n, p: n * p * (1 - p),
        binomial_entropy,
        kl=[*BOTH, (2, 3)],
    ),
    "binomial_from_logits": Law(
        lambda n, x: stats.binom(n, float(sigmoid(x))),
        [(10, 0.5), (10, -1), (1e6, 0), (1e6, -12), (5, 40)],
        of_logit(binomial),
        of_logit(lambda n, p: n * p),
        of_logit(lambda n, p: n * p * (1 - p)),
        of_logit(binomial_entropy),
        kl=BOTH,
    ),
    "geometric": Law(
        stats.geom,
        [(0.25,), (0.6,), (1e-6,), (1 - 2**-20,)],
        lambda x, p: log(p) + (x - 1) * mp.log1p(-p) if x >= 1 and mp.isint(x) else -inf,
        lambda p: 1 / p,
        lambda p: (1 - p) / p**2,
        lambda p: -log(p) - (1 - p) / p * mp.log1p(-p),
        kl=BOTH,
    ),
    "negative_binomial": Law(
        stats.nbinom,
        [(5, 0.25), (0.01, 0.5), (1e6, 0.7), (2.5, 1e-5), (1e6, 1 - 2**-20)],
        lambda x, n, p: n * log(p) + x * mp.log1p(-p) - log(n + x) - ln_beta(n, x + 1) if x >= 0 and mp.isint(x) else -inf,
        lambda n, p: n * (1 - p) / p,
        lambda n, p: n * (1 - p) / p**2,
    ),
    "poisson": Law(
        stats.poisson,
        [(3.5,), (20,), (1e6,), (1.001e6,), (1e-20,)],
        lambda x, r: x * log(r) - r - loggamma(x + 1) if x >= 0 and mp.isint(x) else -inf,
        lambda r: r,
        lambda r: r,
        kl=[*BOTH, (2, 3)],
    ),
}


def exact(numbers: Sequence[float]) -> list[mp.mpf]:
    return [mp.mpf(float(np.float32(number))) for number in numbers]


def points(law: Law, frozen: Any) -> list[mp.mpf]:
    """Values from both tails and the middle, and some outside most supports. A density's end is a matter of convention."""
    ends = frozen.support() if hasattr(frozen, "support") and not hasattr(frozen, "logpmf") else ()
    found = exact([frozen.ppf(level) for level in LEVELS[1:]] + [-4.5])
    return sorted({x for x in found if (x == 0 or 1e-36 < abs(x) < 1e36) and x not in ends})


def divergence(law: Law, own: Sequence[mp.mpf], other: Sequence[mp.mpf]) -> mp.mpf:
    def term(x: mp.mpf) -> mp.mpf:
        ln = law.log_prob(x, *own)
        return 0 if ln < -200 else exp(ln) * (ln - law.log_prob(x, *other))

    frozen, widest = (law.scipy(*map(float, given)) for given in (own, other))
    if hasattr(frozen, "logpmf"):
        reach = 14 * frozen.std() + 200
        return sum(term(mp.mpf(x)) for x in range(max(0, int(frozen.mean() - reach)), int(frozen.mean() + reach)))
    low, high = {Tanh: (-1, 1)}.get(type(frozen)) or frozen.support()
    low, high = (-pi, pi) if law is LAWS["von_mises"] else (low, high)
    inner = [frozen.ppf(level) for level in (1e-15, 1e-6, 0.01, 0.5, 0.99, 1 - 1e-6, 1 - 1e-15)] + [widest.ppf(0.5)]
    with mp.workdps(30):
        return mp.quad(term, [low, *sorted(x for x in inner if low < x < high), high])


def cases(law: Law) -> Iterator[tuple[str, list[mp.mpf], mp.mpf, Callable[[], float] | None]]:
    for number, given in enumerate(map(exact, law.parameters)):
        frozen = law.scipy(*map(float, given))
        density = getattr(frozen, "logpmf", None) or frozen.logpdf
        checked = number == 0 and law not in (LAWS["cauchy"], LAWS["von_mises"])
        for form, theirs in (("mean", "mean"), ("variance", "var"), ("entropy", "entropy")):
            if getattr(law, form):
                yield form, given, getattr(law, form)(*given), getattr(frozen, theirs) if checked else None
        for form, theirs, values in (
            ("log_prob", density, points(law, frozen)),
            ("cdf", frozen.cdf, points(law, frozen)),
            ("icdf", frozen.ppf, exact(LEVELS)),
        ):
            for x in values if getattr(law, form) else []:
                check = (lambda: theirs(float(x))) if number == 0 and 1e-20 < abs(x) < 0.99 + 3 * (form != "icdf") else None
                yield form, [*given, x], getattr(law, form)(x, *given), check
    for own, other in ([exact(law.parameters[at]) for at in pair] for pair in law.kl):
        yield "kl", own + other, divergence(law, own, other), None


print(f"# From scripts/density_fixtures.py, with mpmath {mp.__version__}.")
for name, law in LAWS.items():
    for form, arguments, right, scipy_gives in cases(law):
        if scipy_gives:
            assert math.isclose(scipy_gives(), right, rel_tol=1e-7, abs_tol=1e-9), (name, form, arguments)
        # An f32 could not hold the others.
        if not 1e37 < abs(right) < inf:
            print(name, form, *(str(np.float32(float(x))) for x in arguments), repr(float(right)))
