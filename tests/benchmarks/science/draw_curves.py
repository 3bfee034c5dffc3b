"""Draw what compare.py last measured: python tests/benchmarks/science/draw_curves.py OUT.png"""

import json
import sys

import matplotlib.pyplot as plt
import numpy as np
from studies import CACHE, STUDIES

LABELS = {
    "auto": "default",
    "svm-pool": "the paper's method",
    "grid": "grid, SVM",
    "grid+model": "grid, our model",
    "metropolis-0.04": "Metropolis-Hastings",
}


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
    draw_curves().savefig(sys.argv[1], dpi=90)
