"""Adds PyTorch (with cuFFT for paths and fields) to the figures of a CUDA run of the throughput benchmark.

Usage: python benches/torch_peers.py FILE, where FILE was written by `--json` on the same machine.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

Op = Callable[[], object]
FILTERS = ("top-k", "top-p")
DTYPES = {"f32": torch.float32, "f64": torch.float64, "f16": torch.float16, "bf16": torch.bfloat16}


def seconds(op: Op) -> float:
    """The median time of a call, over batches of about 25 ms."""

    def batch(repetitions: int) -> float:
        start = time.perf_counter()
        for _ in range(repetitions):
            op()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / repetitions

    batch(3)
    repetitions = max(1, round(0.025 / batch(2)))
    return statistics.median(batch(repetitions) for _ in range(7))


def fgn(paths: int, steps: int, half: int) -> Op:
    """Davies-Harte with an embedding of size 2 * half, using both parts of each transform."""
    lag = torch.arange(half + 1, dtype=torch.float64, device="cuda")
    row = ((lag + 1) ** 1.4 - 2 * lag**1.4 + (lag - 1).abs() ** 1.4) / 2
    eigenvalues = torch.fft.fft(torch.cat([row, row[1:-1].flip(0)])).real
    amplitudes = (eigenvalues.clamp(min=0) / half).sqrt().float()
    pairs = (paths + 1) // 2

    def draw() -> torch.Tensor:
        spectrum = torch.randn(pairs, 2 * half, device="cuda", dtype=torch.complex64).mul_(amplitudes)
        both = torch.view_as_real(torch.fft.fft(spectrum)[:, :steps])
        return both.transpose(1, 2).reshape(2 * pairs, steps)[:paths]

    return draw


def riemann_liouville(paths: int, steps: int) -> list[Op]:
    """The hybrid scheme with its increments: by real transforms, and by complex ones that take two paths."""
    power = 0.6
    kernel = (torch.arange(steps + 1, dtype=torch.float64, device="cuda") ** power).diff() * 0.2**0.5 / power
    gains = torch.fft.fft(kernel, 2 * steps, norm="forward").to(torch.complex64)
    own = 0.4 / power
    padded = torch.zeros(paths, 2 * steps, device="cuda")
    paired = torch.zeros(paths // 2, 2 * steps, device="cuda", dtype=torch.complex64)

    def real() -> object:
        increments = torch.randn(paths, steps, device="cuda")
        padded[:, :steps] = increments
        sums = torch.fft.irfft(torch.fft.rfft(padded).mul_(gains[: steps + 1]), norm="forward")
        return torch.empty_like(increments).normal_(0, own).add_(sums[:, :steps]), increments

    def two_at_once() -> object:
        increments = torch.randn(paths // 2, steps, 2, device="cuda")
        paired[:, :steps] = torch.view_as_complex(increments)
        sums = torch.fft.ifft(torch.fft.fft(paired).mul_(gains), norm="forward")
        return torch.empty_like(increments).normal_(0, own).add_(torch.view_as_real(sums[:, :steps])), increments

    return [real, two_at_once]


def field(count: int, side: int) -> list[Op]:
    """An exponential covariance's embedding: by a real transform, and by a complex one that makes two fields.

    Each runs whole, and axis by axis with the unwanted half cut off in between. The outputs are views.
    """
    lag = torch.arange(2 * side, dtype=torch.float64, device="cuda")
    lag = torch.minimum(lag, 2 * side - lag)
    eigenvalues = torch.fft.fft2((-torch.hypot(lag[:, None], lag) / 32).exp()).real
    amplitudes = (eigenvalues.clamp(min=0) / (2 * side * side)).sqrt().float()
    half = (amplitudes[:, : side + 1] / 2**0.5).contiguous()
    half[:, [0, side]] *= 2**0.5

    def spectra(number: int, scales: torch.Tensor) -> torch.Tensor:
        return torch.randn(number, *scales.shape, device="cuda", dtype=torch.complex64).mul_(scales)

    pairs = (count + 1) // 2
    return [
        lambda: torch.fft.irfft2(spectra(count, half), norm="forward")[:, :side, :side],
        lambda: torch.fft.irfft(torch.fft.ifft(spectra(count, half), dim=1, norm="forward")[:, :side], norm="forward"),
        lambda: torch.fft.fft2(spectra(pairs, amplitudes))[:, :side, :side],
        lambda: torch.fft.fft(torch.fft.fft(spectra(pairs, amplitudes))[:, :, :side], dim=1)[:, :side],
    ]


def top_k(logits: torch.Tensor) -> torch.Tensor:
    best, order = logits.topk(50)
    return order.gather(-1, torch.multinomial((best / 0.8).softmax(-1), 1))


def top_p(logits: torch.Tensor) -> torch.Tensor:
    chances, order = (logits / 0.8).softmax(-1).sort(-1, descending=True)
    return order.gather(-1, torch.multinomial(chances.masked_fill(chances.cumsum(-1) - chances > 0.9, 0), 1))


def formula(name: str, x: torch.Tensor, y: torch.Tensor) -> list[Op]:
    """A draw in a model, eager and compiled."""
    functional, width = torch.nn.functional, x.shape[1]
    gamma, beta, weights = x[0].clone(), x[1].clone(), y[:width].clone()
    eager = {
        "model-norm": lambda: functional.layer_norm(x + functional.dropout(y, 0.1), [width], gamma, beta),
        "model-softmax": lambda: functional.dropout(x.softmax(-1), 0.1),
        "model-linear": lambda: x + functional.dropout(functional.linear(x, weights, beta), 0.1),
        "model-row-payoff": lambda: torch.exp(x + 0.2 * torch.randn_like(x)).mean(-1),
    }[name]
    torch.compiler.reset()
    return [eager, torch.compile(eager, dynamic=False)]


def log_prob(family: str, shape: list[int]) -> list[Op]:
    """Forward, and backward from a given gradient to both parameters: eager and compiled."""
    first, second = (torch.empty(shape, device="cuda").uniform_(0.5, 10).requires_grad_() for _ in range(2))
    values, gradient = torch.empty(shape, device="cuda").uniform_(0.01, 0.99), torch.randn(shape, device="cuda")
    law = getattr(torch.distributions, family.title())

    def eager() -> torch.Tensor:
        return law(first, second, validate_args=False).log_prob(values)

    def both_ways(forward: Callable[[], torch.Tensor]) -> object:
        return torch.autograd.grad(forward(), [first, second], gradient)

    torch.compiler.reset()
    print(f"  torch takes {seconds(partial(both_ways, eager)) * 1e6:.1f}µs without compiling")
    return [partial(both_ways, forward) for forward in (eager, torch.compile(eager, dynamic=False))]


def training_step(layers: int, tokens: torch.Tensor) -> Op:
    """A step of an encoder with Adam. It first prints the memory in use where a second forward pass ends."""
    layer = torch.nn.TransformerEncoderLayer(768, 12, 3072, activation="gelu", batch_first=True)
    encoder = torch.nn.TransformerEncoder(layer, layers).to(tokens)
    adam = torch.optim.Adam(encoder.parameters(), lr=1e-5, fused=True)

    def step() -> int:
        adam.zero_grad()
        loss = encoder(tokens).square().mean()
        in_use = torch.cuda.memory_allocated()
        loss.backward()
        adam.step()
        return in_use

    step()
    print(f"  torch has {step() >> 20} MiB in use after the forward pass")
    return step


def candidates(name: str, dtype: torch.dtype, shape: list[int]) -> list[Op]:
    """PyTorch's ways to do a case. The fastest counts."""

    def filled(value: float) -> torch.Tensor:
        return torch.full(shape, value, device="cuda", dtype=dtype)

    if name == "fgn":
        paths, steps = shape
        return [fgn(paths, steps, half) for half in {steps - 1, steps, 1 << (steps - 2).bit_length()}]
    if name == "riemann-liouville":
        return riemann_liouville(*shape)
    if name == "field":
        return field(shape[0], shape[1])
    if name in ("uniform", "normal", "log_normal", "exponential"):
        in_place = getattr(filled(0), f"{name}_")
        return [(lambda: in_place(0.0, 1.0)) if name == "log_normal" else in_place]
    if name == "torch-cuda-normal":
        return [filled(0).normal_]
    if name == "truncated_normal":
        out = filled(0)
        return [lambda: torch.nn.init.trunc_normal_(out)]
    if name in ("dropout", "dropout-backward"):
        x, gradient = torch.randn(shape, device="cuda", dtype=dtype).requires_grad_(), filled(0).normal_()
        if name == "dropout":
            return [lambda: torch.nn.functional.dropout(x, 0.1)]
        return [lambda: torch.autograd.grad(torch.nn.functional.dropout(x, 0.1), x, gradient)]
    if name in ("poisson-per-element", "gamma-per-element"):
        parameter = filled(50)
        return [lambda: (torch._standard_gamma if name.startswith("gamma") else torch.poisson)(parameter)]
    if name == "categorical":
        logits = filled(0).normal_()
        return [lambda: torch.multinomial(logits.softmax(-1), 1)]
    if name in FILTERS:
        return [partial(top_k if name == "top-k" else top_p, filled(0).normal_(0, 3))]
    if name.startswith("gamma-gradient"):
        alpha = (filled(2.5) if name.endswith("alike") else filled(0).uniform_(0.1, 10)).requires_grad_()
        return [lambda: torch.autograd.grad(torch._standard_gamma(alpha).sum(), alpha)]
    if name.startswith("log-prob-"):
        return log_prob(name.removeprefix("log-prob-"), shape)
    if name == "weighted_permutation":
        weights = torch.rand(shape[1], device="cuda")
        return [lambda: torch.multinomial(weights, shape[0])]
    if name == "resampling":
        weights = filled(0).uniform_()
        return [lambda: torch.multinomial(weights, shape[0], replacement=True)]
    if name == "dirichlet":
        return [partial(torch._sample_dirichlet, filled(0.3))]
    if name == "multivariate-normal":
        factor = torch.randn(shape[1], shape[1], device="cuda").triu()
        return [lambda: torch.randn(shape, device="cuda") @ factor]
    if name in ("model-norm", "model-softmax", "model-linear", "model-row-payoff"):
        return formula(name, filled(0).normal_(), filled(0).normal_())
    if name in ("bert-step", "long-step"):
        return [training_step(12 if name == "bert-step" else 4, torch.randn(*shape, 768, device="cuda", dtype=dtype))]
    if name == "orthogonal":
        out = filled(0)
        return [lambda: torch.nn.init.orthogonal_(out)]
    if name == "permutation":
        return [partial(torch.randperm, shape[0], device="cuda", dtype=kind) for kind in (torch.int32, torch.int64)]
    return []


def main() -> None:
    path = Path(sys.argv[1])
    rows = [row for row in json.loads(path.read_text()) if row["contender"] != "torch"]
    print(torch.cuda.get_device_name(), "PyTorch", torch.__version__)
    for ours in [row for row in rows if row["contender"] in ("ours", *FILTERS)]:
        name, dtype, size = ours["case"].split("/")
        if name == "tokens":
            name = ours["contender"]
        shape = [int(length) for length in size.split("x")]
        ops = candidates(name, DTYPES.get(dtype, torch.float32), shape)
        if ops:
            values = shape[1] if name == "weighted_permutation" else torch.Size(shape).numel()
            rate = values / min(map(seconds, ops))
            rows.append({"case": ours["case"], "contender": "torch", "per_second": rate})
            ratio = ours["per_second"] / rate
            print(f"{ours['case']:34} {ours['contender']} {ours['per_second'] / 1e9:8.3f} | torch {rate / 1e9:.3f}", end="")
            print(f" in {values / rate * 1e6:.1f}µs ({ratio:.2f}x)")
        del ops
        torch.cuda.empty_cache()
    path.write_text(json.dumps(rows, indent=2))


if __name__ == "__main__":
    main()
