"""Draws the README's chart from a CUDA run of the throughput benchmark, after torch_peers.py has added to it.

Usage: python benches/chart.py FILE docs/headline.svg. It needs matplotlib.
"""

import json
import math
import sys
from pathlib import Path

import matplotlib.pyplot as plt

CASES = {
    "uniform/f32/268435456": "uniform, 2²⁸ values",
    "normal/f32/268435456": "normal, 2²⁸ values",
    "formula-diffusion/f32/65536x1024": "x * a + normal * b, 2²⁶ values",
    "formula-residual/f32/65536x1024": "x + dropout(y + bias), 2²⁶ values",
    "fgn/f32/65536x1024": "fractional Gaussian noise, 2¹⁶ paths of 1,024 steps",
}
CONTENDERS = {"ours": "burn-rng", "builtin": "Burn's built-in", "curand": "cuRAND", "torch": "PyTorch"}


def microseconds(rows: list[dict], case: str) -> dict[str, float]:
    values = math.prod(map(int, case.split("/")[-1].split("x")))
    rates = {row["contender"]: row["per_second"] for row in rows if row["case"] == case}
    return {label: 1e6 * values / rates[name] for name, label in CONTENDERS.items() if name in rates}


def main() -> None:
    rows = json.loads(Path(sys.argv[1]).read_text())
    times = {title: microseconds(rows, case) for case, title in CASES.items()}
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "burn-rng", "font.size": 9})
    heights = [len(bars) for bars in times.values()]
    figure, panels = plt.subplots(len(times), sharex=True, height_ratios=heights, figsize=(7, 4), layout="constrained")
    for panel, (title, bars) in zip(panels, times.items()):
        colours = ["#d9480f"] + ["#adb5bd"] * (len(bars) - 1)
        panel.bar_label(panel.barh(list(bars), list(bars.values()), color=colours), fmt="{:,.0f} µs", padding=3)
        panel.set_title(title, loc="left", fontsize=9, fontweight="bold", pad=2)
        panel.invert_yaxis()
        panel.set_frame_on(False)
        panel.set_xticks([])
        panel.tick_params(left=False)
    figure.savefig(sys.argv[2], metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
