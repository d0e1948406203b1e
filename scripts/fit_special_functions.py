"""Prints kernels/src/families/expression/fits.rs, before rustfmt. Needs mpmath."""

from collections.abc import Callable

import mpmath as mp

mp.mp.dps = 50
Function = Callable[[mp.mpf], mp.mpf]
TOLERANCES = (1e-7, 1e-14)


def from_one_on(function: Function) -> Function:
    """As a function of v = 2 / x - 1."""
    return lambda v: function(2 / (v + 1))


def from_zero_on(function: Function, middle: int) -> Function:
    """As a function of v = (x - middle) / (x + middle)."""
    return lambda v: function(middle * (1 + v) / (1 - v))


def chebyshev_points(count: int) -> list[mp.mpf]:
    return [mp.cospi((at + mp.mpf(0.5)) / count) for at in range(count)]


def fit(function: Function, tolerance: float) -> list[float]:
    """The shortest interpolant at Chebyshev's points that is within the tolerance, highest power first."""
    checks = chebyshev_points(100)
    exact = [function(x) for x in checks]
    for terms in range(3, 60):
        points = chebyshev_points(terms)
        powers = mp.matrix([[x**power for power in reversed(range(terms))] for x in points])
        coefficients = list(mp.lu_solve(powers, [function(x) for x in points]))
        if max(abs(mp.polyval(coefficients, x) - y) for x, y in zip(checks, exact)) < tolerance:
            return [float(c) for c in coefficients]
    raise ValueError("no short polynomial fits")


def stirling(a: mp.mpf) -> mp.mpf:
    return mp.loggamma(a) - (a - 0.5) * mp.log(a) + a - mp.log(2 * mp.pi) / 2


def mills(x: mp.mpf) -> mp.mpf:
    return mp.erfc(x / mp.sqrt(2)) * mp.exp(x * x / 2) * mp.sqrt(mp.pi / 2)


FITS: dict[str, tuple[str, Function]] = {
    "STIRLING": ("`a` times what Stirling's formula leaves of `ln Γ(a)`, in `2 / a - 1`.", from_one_on(lambda a: a * stirling(a))),
    "DIGAMMA": (
        "`a² (ln a - 1 / 2a - ψ(a))`, in `2 / a - 1`.",
        from_one_on(lambda a: a * a * (mp.log(a) - 1 / (2 * a) - mp.digamma(a))),
    ),
    "MILLS": ("`x + 4` times Mills's ratio, in `(x - 4) / (x + 4)`.", from_zero_on(lambda x: (x + 4) * mills(x), 4)),
    "BESSEL": (
        "`ln I₀(x) - x + ln(1 + x) / 2`, in `(x - 4) / (x + 4)`.",
        from_zero_on(lambda x: mp.log(mp.besseli(0, x)) - x + mp.log1p(x) / 2, 4),
    ),
    "BESSEL_RATIO": (
        "`(1 + x) (1 - I₁(x) / I₀(x))`, in `(x - 4) / (x + 4)`.",
        from_zero_on(lambda x: (1 + x) * (1 - mp.besseli(1, x) / mp.besseli(0, x)), 4),
    ),
    "ARCTANGENT": (
        "`atan(x) / x`, in `2x² - 1`.",
        lambda v: mp.atan(mp.sqrt((v + 1) / 2)) / mp.sqrt((v + 1) / 2),
    ),
    "QUANTILE": (
        "The normal quantile of `1/2 + x`, over `x`, in `32x² - 1`.",
        lambda v: mp.sqrt(2) * mp.erfinv(2 * mp.sqrt((v + 1) / 32)) / mp.sqrt((v + 1) / 32),
    ),
    "GAMMA_BEND": (
        "`(ln Γ(1 + 2x) - 2 ln Γ(1 + x)) / x²`, in `2x - 1`.",
        lambda v: (mp.loggamma(2 + v) - 2 * mp.loggamma((3 + v) / 2)) / ((v + 1) / 2) ** 2,
    ),
}

print("//! Polynomials on [-1, 1] from `scripts/fit_special_functions.py`, highest power first.\n")
print("/// One for `f32`, and one for `f64`.\npub(super) type Fit = [&'static [f64]; 2];")
for name, (meaning, function) in FITS.items():
    single, double = (fit(function, tolerance) for tolerance in TOLERANCES)
    print(f"\n/// {meaning}\npub(super) const {name}: Fit = [&{[float(f'{c:.8e}') for c in single]}, &{double}];")
