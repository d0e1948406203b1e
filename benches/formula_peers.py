"""Times the benchmark's formulas under torch.compile and jax.jit, beside the figures of a CUDA run.

Usage: python benches/formula_peers.py FILE, where FILE was written by `--json` on the same machine.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

# JAX would otherwise take most of the card from PyTorch.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import torch

Array = Any


class Library(NamedTuple):
    normal: Callable[[Array], Array]
    dropout: Callable[[Array], Array]
    exp: Callable[[Array], Array]
    gelu: Callable[[Array], Array]
    relu: Callable[[Array], Array]


def formula(name: str, lib: Library, x: Array, y: Array, bias: Array) -> Array:
    if name == "diffusion":
        return x * 0.8 + lib.normal(x) * 0.6
    if name == "vae":
        return x + lib.exp(y * 0.5) * lib.normal(x)
    if name == "residual":
        return x + lib.dropout(y + bias)
    if name == "gelu":
        return lib.dropout(lib.gelu(x + bias))
    if name == "payoff":
        return lib.relu(lib.exp(lib.normal(x) * 0.2) - 1).mean()
    raise ValueError(f"no formula is called {name}")


def in_torch(name: str, *inputs: Array) -> Array:
    functional = torch.nn.functional
    lib = Library(torch.randn_like, lambda x: functional.dropout(x, 0.1), torch.exp, functional.gelu, torch.relu)
    return formula(name, lib, *inputs)


def in_jax(name: str, key: Array, *inputs: Array) -> Array:
    lib = Library(
        lambda x: jax.random.normal(key, x.shape),
        lambda x: jax.numpy.where(jax.random.bernoulli(key, 0.9, x.shape), x / 0.9, 0),
        jax.numpy.exp,
        partial(jax.nn.gelu, approximate=False),
        jax.nn.relu,
    )
    return formula(name, lib, *inputs)


def microseconds(op: Callable[[], Array], wait: Callable[[Array], object]) -> float:
    """The median time of a call, over seven batches."""

    def batch(calls: int = 100) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            result = op()
        wait(result)
        return (time.perf_counter() - start) / calls * 1e6

    batch()
    return statistics.median(batch() for _ in range(7))


def main() -> None:
    print(torch.cuda.get_device_name(), "PyTorch", torch.__version__, "JAX", jax.__version__, "in microseconds")
    for row in json.loads(Path(sys.argv[1]).read_text()):
        if row["contender"] != "ours" or not row["case"].startswith("formula-"):
            continue
        name, _, size = row["case"].removeprefix("formula-").split("/")
        rows, columns = map(int, size.split("x"))
        tensors = [torch.randn(count, columns, device="cuda") for count in (rows, rows, 1)]
        arrays = [jax.numpy.asarray(tensor.cpu().numpy()) for tensor in tensors]
        torch.compiler.reset()
        eager = partial(in_torch, name)
        torch_times = [
            microseconds(partial(op, *tensors), lambda _: torch.cuda.synchronize())
            for op in (eager, torch.compile(eager, dynamic=False))
        ]
        # The faster of JAX's two generators counts.
        jitted = jax.jit(partial(in_jax, name))
        jax_time = min(
            microseconds(partial(jitted, jax.random.key(0, impl=impl), *arrays), jax.block_until_ready)
            for impl in ("threefry2x32", "rbg")
        )
        print(
            f"{row['case']:34} ours {rows * columns / row['per_second'] * 1e6:7.1f} | eager {torch_times[0]:.1f}"
            f" | torch.compile {torch_times[1]:.1f} | jax {jax_time:.1f}"
        )


if __name__ == "__main__":
    main()
