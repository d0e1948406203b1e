"""Records real PyTorch's draws for the suite.

Usage: python scripts/torch_fixtures.py cpu|cuda > tests/suite/data/torch-cpu.jsonl (or torch-cuda.jsonl)

The first line names the version and the device. Each other line is a run: a seed, calls in order, and the
generator's state after them. A call has a checksum of all its values, and some of them if they may differ.
"""

import json
import random
import sys
from collections.abc import Iterator

import numpy as np
import torch
from torch import nn

Call = tuple[str, str, int, list[float]]
FLOATS = {"F32": torch.float32, "F64": torch.float64, "F16": torch.float16, "BF16": torch.bfloat16}
DTYPES = FLOATS | {"I32": torch.int32, "I64": torch.int64}
SIZES = [*range(41), 257, 1000, 1024, 4099]
# Just past one row of an H100's threads, past one turn, and past several with every vector width.
LARGE = [270_337, 1_081_346, 2_500_004, 4_400_008]
PROBES = 6


def layers(dtype: torch.dtype, device: str) -> torch.Tensor:
    """The parameters of `Layers` in tests/suite/torch/layers.rs."""
    options = {"dtype": dtype, "device": device}
    model = [
        nn.Linear(7, 5, **options),
        nn.Linear(5, 3, bias=False, **options),
        nn.Conv1d(3, 4, 5, **options),
        nn.Conv2d(4, 6, (3, 2), groups=2, **options),
        nn.LayerNorm(3, **options),
        nn.Conv3d(2, 3, 2, **options),
        nn.ConvTranspose2d(4, 6, 3, groups=2, **options),
        nn.Embedding(11, 3, **options),
    ]
    return torch.cat([parameter.detach().flatten() for layer in model for parameter in layer.parameters()])


def draw(call: Call, device: str) -> torch.Tensor:
    op, name, size, args = call
    dtype = DTYPES[name]
    empty = torch.empty(size, dtype=dtype, device=device)
    if op in ("uniform", "normal", "bernoulli", "exponential"):
        return getattr(empty, f"{op}_")(*args)
    if op in ("rand", "randn"):
        return getattr(torch, op)(size, dtype=dtype, device=device)
    if op == "randint":
        return torch.randint(int(args[0]), int(args[1]), (size,), dtype=dtype, device=device)
    if op == "randperm":
        return torch.randperm(size, dtype=dtype, device=device)
    if op == "trunc_normal":
        return nn.init.trunc_normal_(empty, *args)
    if op == "dropout":
        return nn.functional.dropout(empty.fill_(3), *args)
    if op == "dropout_mask":
        return nn.functional.dropout(empty.fill_(1), *args) != 0
    if op == "multinomial":
        weights = (torch.arange(3 * size, device=device) * 7 % 11).to(dtype).reshape(3, size)
        return torch.multinomial(weights, int(args[0]), bool(args[1])).flatten()
    if op == "layers":
        return layers(dtype, device)
    raise ValueError(op)


def kinds(device: str) -> Iterator[tuple[str, str, list[float]]]:
    for name in FLOATS:
        yield from [("rand", name, []), ("uniform", name, [-1.7, 0.3]), ("uniform", name, [7.0, 7.125])]
        yield from [("randn", name, []), ("normal", name, [0.3, 0.7]), ("exponential", name, [1.3])]
        yield from [("bernoulli", name, [0.3]), ("dropout_mask", name, [0.1])]
        if device == "cpu":
            yield from [("trunc_normal", name, [0.1, 0.7, -0.4, 1.1]), ("trunc_normal", name, [0.1, 0.7, 1.3, 2.9])]
    yield from [("dropout", "F32", [0.3]), ("dropout", "F64", [0.3]), ("dropout", "F32", [0]), ("dropout", "F32", [1])]
    yield ("bernoulli", "I32", [0.6])
    for low, high in [(-3, 1000), (0, 2**28 - 1), (0, 2**28), (-(2**31), 2**31)]:
        yield ("randint", "I32", [low, high])
    yield from [("randint", "I64", [-(2**40), 77 - 2**40]), ("randint", "I64", [-(2**52), 2**52 - 3])]
    if device == "cpu":
        yield ("randperm", "I32", [])


def runs(device: str) -> Iterator[tuple[int, list[Call]]]:
    chooser, known = random.Random(0), list(kinds(device))
    for seed, (op, name, args) in enumerate(known):
        yield seed, [(op, name, size, args) for size in SIZES]
    for name in FLOATS:
        yield 42, [("layers", name, 0, [])]
    for seed in [2**32 + 5, 2**63 + 2**40 + 1, 2**64 - 1]:
        # Every device has these dtypes.
        usual = [kind for kind in known if kind[1] in ("F32", "I32")]
        calls = [(op, name, chooser.choice(SIZES), args) for op, name, args in chooser.choices(usual, k=100)]
        yield seed, calls
    for op, name, args in known:
        if op in ("rand", "randn", "dropout_mask", "randint") or (op, name) == ("exponential", "F32"):
            yield 7, [(op, name, size, args) for size in (LARGE if device == "cuda" else LARGE[:1])]
    for name in ("F32", "F64") if device == "cpu" else ():
        ways = [[1, 0], [1, 1], [5, 0], [5, 1], [300, 1]]
        yield 3, [("multinomial", name, size, way) for size in (7, 40, 5001) for way in ways]


def checksum(values: np.ndarray) -> int:
    """Of the values as f64. Adding 0 merges the two zeros."""
    bits = (values + 0.0).view(np.uint64)
    return int(((bits ^ (bits >> np.uint64(32))) * np.arange(1, 2 * len(bits), 2, dtype=np.uint64)).sum())


def may_differ(call: Call, device: str) -> bool:
    """Whether the values go through a maths library, or on a shader through a product that may not be fused."""
    op, name = call[:2]
    inexact = op in ("randn", "normal", "exponential", "trunc_normal", "layers")
    return (inexact or op == "uniform") if device == "cuda" else (inexact and name == "F64")


def record(call: Call, device: str) -> list[object]:
    values = draw(call, device).double().cpu().numpy()
    count = min(len(values), PROBES if 0 < call[2] < 1000 else 20 * PROBES) if may_differ(call, device) else 0
    probes = [float(values[len(values) - 1 - number * len(values) // count]) for number in range(count)]
    return [*call, checksum(values), [probe if call[1] == "F64" else float(f"{probe:.9g}") for probe in probes]]


def main() -> None:
    device = sys.argv[1]
    backend = torch.cuda if device == "cuda" else torch
    header: dict[str, object] = {"torch": torch.__version__, "device": torch.backends.cpu.get_cpu_capability()}
    if device == "cuda":
        card = torch.cuda.get_device_properties(0)
        header |= {"device": card.name, "threads": card.multi_processor_count * card.max_threads_per_multi_processor}
    print(json.dumps(header))
    for seed, calls in runs(device):
        torch.manual_seed(seed)
        records = [record(call, device) for call in calls]
        state = backend.get_rng_state().numpy()
        # The CPU's state is long, so most runs show it by the next draw alone.
        saved = state.tolist() if device == "cuda" or seed >> 32 else []
        run = {"seed": seed, "calls": records, "state": saved, "next": record(("rand", "F32", 3, []), device)}
        print(json.dumps(run, separators=(",", ":")))


if __name__ == "__main__":
    main()
