"""The CPU time of the default strategy with many results, beside the straddle peer in the same run."""

import resource
import time
import warnings

import numpy as np
from peers import make_peer
from protocol import BATCH, Product
from threadpoolctl import threadpool_limits
from yardstick import YARDSTICK

LANDSCAPE = next(each for each in YARDSTICK if each.name == "second_peak")


def seconds(action, *arguments) -> float:
    started = time.process_time()
    action(*arguments)
    return time.process_time() - started


def product(known: np.ndarray, steps: int, graded: bool) -> list[float]:
    """The first step includes taking in the known points, and the first fit."""
    player = Product("auto", LANDSCAPE, graded, 0)
    loading = seconds(player.run, [dict(zip(player.names, point, strict=True)) for point in known.tolist()])
    return [loading + seconds(player.step, BATCH)] + [seconds(player.step, BATCH) for _ in range(steps - 1)]


def straddle(points: np.ndarray, steps: int) -> None:
    peer = make_peer("straddle", LANDSCAPE.dims, 0)
    for _ in range(steps):
        grades = LANDSCAPE.grade(points)
        peer.tell(points, grades > 0, grades)
        points = peer.ask(BATCH)


def main() -> None:
    points = np.random.default_rng(0).random((10_000, LANDSCAPE.dims))
    modes = {"graded": True, "labels": False}
    for mode, graded in modes.items():
        first, *later = product(points, 4, graded)
        print(
            f"10,000 trials, {mode}: first step {first:.1f} s, later steps {np.mean(later):.1f} s", flush=True
        )
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB", flush=True)
    own = {mode: sum(product(points[:1000], 25, graded)) for mode, graded in modes.items()}
    peer = seconds(straddle, points[:1000], 25)
    for mode, taken in own.items():
        print(f"1,000 to 1,200, {mode}: {taken:.1f} s, straddle peer {peer:.1f} s, ratio {peer / taken:.1f}")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn|scipy")
    with threadpool_limits(1):
        main()
