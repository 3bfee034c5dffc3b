"""Print the tables of docs/sample-efficiency.md from files written by efficiency.py."""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
from efficiency import SUITES, read_runs
from protocol import BATCH, CAP

COLUMNS = {
    "labels": ["auto", "peer:burl+", "peer:diverse+"],
    "graded": ["auto", "peer:straddle+", "peer:straddle"],
}
Medians = dict[tuple[str, str, int, str], float]


def table(header: list, rows: list[list]) -> None:
    for cells in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, cells)) + " |")
    print()


def shown(trials: float | None) -> str:
    return "" if trials is None else f"{trials:.0f}" + "+" * (trials >= CAP)


def trials_table(medians: Medians) -> None:
    columns = [(name, mode, BATCH) for mode, names in COLUMNS.items() for name in names]
    columns.insert(1, ("auto", "labels", 32))
    rows = []
    for suite, landscapes in SUITES.items():
        cells = [[medians.get((*column, each.name)) for column in columns] for each in landscapes]
        for each, row in zip(landscapes, cells, strict=True):
            rows.append(
                [f"`{each.name}`", each.dims, f"{100 * each.test_set[1].mean():.2g}%", *map(shown, row)]
            )
        means = [f"**{geometric_mean(each):.1f}**" if all(each) else "" for each in zip(*cells, strict=True)]
        rows.append([f"**{suite}, geometric mean**", "", "", *means])
    names = [
        f"{name.removeprefix('peer:')}, {mode}" + f", {batch} at a time" * (batch != BATCH)
        for name, mode, batch in columns
    ]
    table(["landscape", "parameters", "success", *names], rows)


def ratio_table(medians: Medians) -> None:
    rows = []
    for mode, (own, *peers) in COLUMNS.items():
        for suite, landscapes in SUITES.items():
            trials = {
                name: [medians.get((name, mode, BATCH, each.name)) for each in landscapes]
                for name in COLUMNS[mode]
            }
            if not all(trials[own]):
                continue
            best = min(
                (peer for peer in peers if all(trials[peer])), key=lambda peer: geometric_mean(trials[peer])
            )
            ratios, finished = np.divide(trials[best], trials[own]), np.less(trials[best], CAP)
            means = [f"{geometric_mean(each):.2f}" for each in (ratios, ratios[finished])]
            rows.append([mode, suite, best.removeprefix("peer:"), *means, (~finished).sum()])
    table(["mode", "suite", "best peer", "ratio", "ratio where it finishes", "it does not finish"], rows)


def calibration_table(runs: list[dict]) -> None:
    rows = []
    for mode in COLUMNS:
        tallies = [
            run["tenths"]
            for run in runs
            if (run["strategy"], run["mode"], run["batch"]) == ("auto", mode, BATCH)
        ]
        probes, predicted, succeeded = np.sum(tallies, 0)
        rows.append([mode, *(f"{gap:+.3f}" for gap in (succeeded - predicted) / probes)])
    table(["tenth", *(f"{tenth / 10:g} to {(tenth + 1) / 10:g}" for tenth in range(10))], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    runs = [run for path in parser.parse_args().files for run in read_runs(path)]
    trials = defaultdict(list)
    for run in runs:
        trials[run["strategy"], run["mode"], run["batch"], run["landscape"]].append(run["trials"])
    medians = {key: median(each) for key, each in trials.items()}
    trials_table(medians)
    ratio_table(medians)
    calibration_table(runs)


if __name__ == "__main__":
    main()
