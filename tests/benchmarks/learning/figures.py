"""Draw the learning curves, and the paper's experiment of single kernels against the pool."""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from efficiency import LANDSCAPES
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from protocol import BATCH, TARGET_F1, Peer, Product, contender, f1, steps
from threadpoolctl import threadpool_limits

SEEDS = 3
CURVES = {
    "auto, graded": ("auto", True, "C0-"),
    "straddle+, graded": ("peer:straddle+", True, "C0:"),
    "auto, labels": ("auto", False, "C1-"),
    "burl+, labels": ("peer:burl+", False, "C1:"),
}
SINGLE_KERNELS = ["rbf 1", "rbf 10", "rbf 100", "poly 2", "poly 5", "poly 9"]


def draw(axes: Axes, make: Callable[[int], Peer | Product], most: int, style: str, label: str) -> None:
    """The median F1 over seeds after each batch. A run ends at 0.98, and keeps that score."""
    scores = np.zeros((SEEDS, most // BATCH))
    for seed in range(SEEDS):
        player = make(seed)
        probes, truth = (part[:2048] for part in player.landscape.test_set)
        for used in steps(player, cap=most + 1):
            scores[seed, used // BATCH - 1 :] = f1(truth, player.predict(probes))
            if scores[seed, -1] >= 0.98:
                break
    curve = np.median(scores, 0)
    axes.plot(np.arange(BATCH, most + 1, BATCH), curve, style, label=label)
    print(f"{player.landscape.name}, {label}: F1 {curve[-1]:.3f} after {most}", flush=True)


def panels(names: list[str]) -> tuple[Figure, dict[str, Axes]]:
    figure = Figure(figsize=(3.6 * len(names) + 1.8, 3.2), layout="constrained")
    row = figure.subplots(1, len(names), sharey=True)
    for axes, name in zip(row, names, strict=True):
        axes.set(title=name, xlabel="trials", ylim=(0.4, 1))
        axes.axhline(TARGET_F1, color="0.8", linewidth=1)
    row[0].set_ylabel(f"F1, median of {SEEDS} seeds")
    return figure, dict(zip(names, row, strict=True))


def save(figure: Figure, path: Path) -> None:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder

    figure, row = panels(["blob", "cliff", "borehole"])
    for name, axes in row.items():
        for label, (strategy, graded, style) in CURVES.items():
            draw(axes, partial(contender, strategy, LANDSCAPES[name], graded), 144, style, label)
    save(figure, folder / "learning-curves.png")

    figure, row = panels(["ripples", "cliff"])
    for name, axes in row.items():
        pool = partial(Product, "svm-pool", LANDSCAPES[name], False)
        for kernel in SINGLE_KERNELS:
            draw(axes, partial(pool, kernels=[kernel]), 96, "--", kernel)
        for accuracy, style in [("instantaneous", "k:"), ("bayesian", "k-")]:
            draw(
                axes, partial(pool, kernels=SINGLE_KERNELS, accuracy=accuracy), 96, style, f"pool, {accuracy}"
            )
    save(figure, folder / "kernel-experiment.png")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn|scipy|peers")
    with threadpool_limits(1):
        main()
