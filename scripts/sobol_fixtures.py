"""Prints tests/suite/data/sobol-scipy.json: unscrambled Sobol points from SciPy, as whole numbers of 2^-53."""

import json

import numpy as np
import scipy
from scipy.stats import qmc


def points(start: int, count: int, dimensions: int) -> np.ndarray:
    engine = qmc.Sobol(dimensions, scramble=False, bits=64)
    if start < 1 << 10:
        return (engine.random(1 << 11)[start : start + count] * 2**53).astype(np.uint64)
    # Stepping that far would take too long, so these come from its direction numbers.
    codes = [index ^ index >> 1 for index in range(start, start + count)]
    bits = [[bit for bit in range(64) if code >> bit & 1] for code in codes]
    return np.array([np.bitwise_xor.reduce(engine._sv[:, own], axis=1) >> np.uint64(11) for own in bits])


def checksum(values: np.ndarray) -> int:
    return sum(place * int(value) for place, value in enumerate(values.flat, 1)) % (2**61 - 1)


CASES = [(0, 1024, 7), (1000, 40, 101), (0, 4, 21201), (2**20 - 3, 6, 21201), (2**32 - 5, 9, 1001), (2**63, 3, 100)]
rows = [[*case, checksum(points(*case))] for case in CASES]
print(json.dumps({"scipy": scipy.__version__, "start_count_dimensions_checksum": rows}))
