"""Draw the templates' pictures.

python tests/benchmarks/science/pictures.py map CAMPAIGN X Y OUT.png    a finished campaign's map
python tests/benchmarks/science/pictures.py curves OUT.png              what compare.py last measured
"""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image
from studies import CACHE, STUDIES, from_unit

from orchestrator import Learner

LABELS = {
    "auto": "default",
    "svm-pool": "the paper's method",
    "grid": "grid, SVM",
    "grid+model": "grid, our model",
    "metropolis-0.02": "Metropolis-Hastings",
}


def draw_map(folder, across, up):
    """A third parameter is cut into three slabs, each drawn at its middle with the trials that lie in it."""
    campaign = tomllib.loads(Path(folder, "campaign.toml").read_text())
    parameters = campaign["parameters"]
    listed = subprocess.check_output(
        [sys.executable, "-m", "orchestrator", "trials", folder, "--format=json"]
    )
    trials = [trial for trial in json.loads(listed) if trial["state"] == "completed"]
    learner = Learner(parameters, campaign["goal"]["success"])
    learner.ingest([trial["parameters"] | trial["outputs"] for trial in trials])

    depth = [name for name in parameters if name not in (across, up)]
    slabs = 3 if depth else 1
    figure, panels = plt.subplots(
        1, slabs, figsize=(2.4 * slabs + 2.4, 3.3), sharey=True, squeeze=False, layout="constrained"
    )
    xs, ys = (
        [from_unit(share, **parameters[name]) for share in np.linspace(0, 1, 120)] for name in (across, up)
    )
    for slab, panel in enumerate(panels[0]):
        middle, inside = {}, trials
        for name in depth:
            low, middle[name], high = (
                from_unit((slab + share) / slabs, **parameters[name]) for share in (0, 0.5, 1)
            )
            inside = [trial for trial in trials if low <= trial["parameters"][name] <= high]
            panel.set_title(f"{name} = {middle[name]:.3g} (trials from {low:.3g} to {high:.3g})", size=9)
        chance = learner.predict([{across: x, up: y, **middle} for y in ys for x in xs]).reshape(len(ys), -1)
        shading = panel.contourf(xs, ys, chance, np.linspace(0, 1, 11), cmap="Blues", vmax=1.4)
        for success, style in [
            (True, {"c": "darkorange", "edgecolors": "k"}),
            (False, {"c": "0.3", "marker": "x"}),
        ]:
            chosen = [trial["parameters"] for trial in inside if trial["success"] == success]
            places = [[point[name] for point in chosen] for name in (across, up)]
            panel.scatter(*places, s=16, linewidths=0.7, label="success" if success else "miss", **style)
        panel.set(xlabel=across, xscale="log" if parameters[across].get("log") else "linear")
    panels[0, 0].set_ylabel(up)
    figure.colorbar(shading, label="probability of success")
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    return figure


def draw_curves():
    figure, panels = plt.subplots(1, len(STUDIES), figsize=(10, 3.5), sharey=True, layout="constrained")
    for name, panel in zip(STUDIES, panels, strict=True):
        for method, label in LABELS.items():
            if (file := CACHE / f"curve-{name}-{method}.json").exists():
                runs, f1, _ = np.transpose(json.loads(file.read_text()))
                panel.semilogx(runs, f1, ".-", markersize=4, linewidth=1, label=label)
        panel.set(title=name, xlabel="simulator runs", ylim=(0.4, 1))
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("F1 against the ground truth")
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    return figure


if __name__ == "__main__":
    _, kind, *arguments, out = sys.argv
    {"map": draw_map, "curves": draw_curves}[kind](*arguments).savefig(out, dpi=90)
    Image.open(out).convert("RGB").quantize(128).save(out, optimize=True)  # the maps ship in the wheel
