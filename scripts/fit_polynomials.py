"""Prints the minimax coefficients in kernels/src/math/real.rs and rows/sobol/quantile.rs. Needs mpmath."""

from collections.abc import Callable

import mpmath as mp

mp.mp.dps = 50
Function = Callable[[mp.mpf], mp.mpf]


def remez(target: Function, low: mp.mpf, high: mp.mpf, terms: int) -> tuple[list[mp.mpf], mp.mpf]:
    """Returns the coefficients, highest power first, and the largest error."""

    def chebyshev(count: int) -> list[mp.mpf]:
        return [low + (high - low) * (1 - mp.cospi(mp.mpf(i) / count)) / 2 for i in range(count + 1)]

    grid, nodes = chebyshev(2000), chebyshev(terms)
    for _ in range(5):
        rows = [[x**k for k in reversed(range(terms))] + [(-1) ** i] for i, x in enumerate(nodes)]
        *coefficients, _ = mp.lu_solve(mp.matrix(rows), mp.matrix([target(x) for x in nodes]))
        error = [abs(mp.polyval(coefficients, x) - target(x)) for x in grid]
        peaks = [grid[i] for i in range(1, len(grid) - 1) if error[i - 1] < error[i] > error[i + 1]]
        nodes = [low, *peaks, high]
    return coefficients, max(error)


# The margin covers an exponent that was chosen from a rounded argument.
LOG_RANGE = (mp.sqrt(0.5) - 1.000001, mp.sqrt(2) - 0.999999)
SQUARE_RANGE = (mp.mpf(0), mp.mpf(0.25))
EXP_RANGE = (-mp.log(2) * 0.5001, mp.log(2) * 0.5001)

for name, function, interval, sizes in (
    ("MINUS_TWO_LN", lambda t: -2 * mp.log1p(t) / t, LOG_RANGE, (9, 21)),
    ("SIN_PI", lambda s: mp.pi * mp.sincpi(mp.sqrt(s)), SQUARE_RANGE, (5, 9)),
    ("COS_PI", lambda s: mp.cospi(mp.sqrt(s)), SQUARE_RANGE, (5, 9)),
    ("EXP_M1", lambda r: mp.hyp1f1(1, 2, r), EXP_RANGE, (6, 11)),
):
    for dtype, size in zip(("f32", "f64"), sizes):
        fit, worst = remez(function, *interval, size)
        print(dtype, name, [float(c) for c in fit], "error", mp.nstr(worst, 2))


def quantile_ratio(w: mp.mpf) -> mp.mpf:
    """The normal quantile of (1 + t) / 2, over t, where w = -ln(1 - t^2)."""
    t = mp.sqrt(-mp.expm1(-w))
    return mp.sqrt(2) * mp.erfinv(t) / t if t else mp.sqrt(mp.pi / 2)


# The tail ends where 64 bits do.
for name, function, interval, size in (
    ("CENTRE", lambda x: quantile_ratio(2.5 - x), (-2.5, 2.5), 22),
    ("TAIL", lambda x: quantile_ratio((x + 4) ** 2), (-1.77, 6.7 - 4), 38),
):
    fit, worst = remez(function, *map(mp.mpf, interval), size)
    print("f64", name, [float(c) for c in fit], "error", mp.nstr(worst, 2))
