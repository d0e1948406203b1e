"""Adds Intel MKL's generators, NumPy's `permuted` and PyTorch's `randn` to a one-thread Flex run of the throughput benchmark.

Usage: python benches/cpu_peers.py FILE [--avx2], where FILE was written by `--json` on the same machine with
RAYON_NUM_THREADS=1. It needs `pip install mkl numpy torch` and a C compiler.
"""

import argparse
import ctypes
import json
import os
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

Op = Callable[[], object]
# The numbers of MKL's `VSL_BRNG_*` constants, in units of 2^20.
ENGINES = {"philox": 16, "mcg31": 1, "mcg59": 4, "mt19937": 8, "mt2203": 9, "sfmt": 13, "ars5": 15}
# Each function with its methods. The normal's are Box-Muller, Box-Muller in pairs, and inversion.
FUNCTIONS = {"refill-uniform": ("vsRngUniform", [0]), "refill-normal": ("vsRngGaussian", [0, 1, 2])}


def load_mkl(avx2: bool) -> ctypes.CDLL:
    """MKL on one thread, with its best code whoever made the processor."""
    os.environ |= {"MKL_THREADING_LAYER": "SEQUENTIAL"}
    if avx2:
        os.environ |= {"MKL_ENABLE_INSTRUCTIONS": "AVX2"}
    with tempfile.TemporaryDirectory() as folder:
        shim = Path(folder, "vendor.so")
        source = "int mkl_serv_intel_cpu_true(void) { return 1; } int mkl_serv_intel_cpu(void) { return 1; }"
        subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", shim], input=source, text=True, check=True)
        ctypes.CDLL(str(shim), mode=ctypes.RTLD_GLOBAL)
    return ctypes.CDLL(str(next(Path(sys.prefix, "lib").glob("libmkl_rt.so*"))))


def seconds(op: Op) -> float:
    """The median time of a call, over batches of about 25 ms."""
    repetitions = max(1, round(0.025 / min(timeit.repeat(op, number=1, repeat=2))))
    return statistics.median(timeit.repeat(op, number=repetitions, repeat=7)) / repetitions


def mkl_ops(mkl: ctypes.CDLL, name: str, engine: int, size: int) -> list[Op]:
    function, methods = FUNCTIONS[name]
    stream, values = ctypes.c_void_p(), np.zeros(size + 16, np.float32)
    values = values[-values.ctypes.data % 64 // 4 :][:size]
    if mkl.vslNewStream(ctypes.byref(stream), engine << 20, 1) != 0:
        raise RuntimeError(f"MKL has no engine {engine} here")

    def fill(method: int) -> None:
        ends = ctypes.c_float(0), ctypes.c_float(1)
        if getattr(mkl, function)(method, stream, ctypes.c_long(size), ctypes.c_void_p(values.ctypes.data), *ends):
            raise RuntimeError(f"{function} failed")

    return [lambda method=method: fill(method) for method in methods]


def peers(mkl: ctypes.CDLL, name: str, shape: list[int]) -> dict[str, list[Op]]:
    """Each peer's ways to do a case. The fastest counts."""
    if name in FUNCTIONS:
        return {f"mkl-{engine}": mkl_ops(mkl, name, number, shape[0]) for engine, number in ENGINES.items()}
    if name == "short_permutation":
        rng = np.random.Generator(np.random.SFC64(0))
        tables = [np.tile(np.arange(shape[1], dtype=kind), (shape[0], 1)) for kind in (np.int32, np.int64)]
        return {"numpy": [lambda rows=rows: rng.permuted(rows, axis=1, out=rows) for rows in tables]}
    if name == "torch-cpu-normal":
        return {"torch": [torch.empty(shape).normal_]}
    if name == "resampling":
        weights = torch.rand(shape)
        return {"torch": [lambda: torch.multinomial(weights, shape[0], replacement=True)]}
    return {}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--avx2", action="store_true", help="hold MKL to AVX2")
    args = parser.parse_args()
    mkl = load_mkl(args.avx2)
    for ours in [row for row in json.loads(args.file.read_text()) if row["contender"] == "ours"]:
        name, _, size = ours["case"].split("/")
        shape = [int(length) for length in size.split("x")]
        for peer, ops in peers(mkl, name, shape).items():
            rate, our_rate = np.prod(shape) / min(map(seconds, ops)), ours["per_second"]
            print(f"{ours['case']:34} ours {our_rate / 1e9:.3f} | {peer} {rate / 1e9:.3f} ({our_rate / rate:.2f}x)")


if __name__ == "__main__":
    main()
