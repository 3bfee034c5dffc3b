"""libEnsemble on the task of throughput.py: Sobol points, an external simulator, the history saved after each run.

python libensemble_peer.py TRIALS PARAMETERS WORKERS SIMULATOR    (in an empty folder)
"""

import subprocess
import sys
import warnings

import numpy as np
from libensemble.alloc_funcs.give_pregenerated_work import give_pregenerated_sim_work
from libensemble.libE import libE
from scipy.stats import qmc


def simulate(inputs, persis_info, sim_specs):
    # Called directly, which is quicker than its Executor, and with no work folder for each run.
    command = [sim_specs["user"]["simulator"], *map(repr, inputs["x"][0].tolist())]
    said = subprocess.run(command, capture_output=True, check=True).stdout
    return np.array([(float(said.split()[-1]),)], dtype=sim_specs["out"]), persis_info


if __name__ == "__main__":
    trials, dims, workers = map(int, sys.argv[1:4])
    fields = [("x", float, (dims,)), ("sim_id", int), ("sim_started", bool), ("sim_ended", bool)]
    points = np.zeros(trials, dtype=fields)
    with warnings.catch_warnings(action="ignore"):  # that the count is no power of two
        points["x"], points["sim_id"] = qmc.Sobol(dims, seed=0).random(trials), range(trials)
    libE(
        {"sim_f": simulate, "in": ["x"], "out": [("y", float)], "user": {"simulator": sys.argv[4]}},
        {},
        {"sim_max": trials},
        alloc_specs={"alloc_f": give_pregenerated_sim_work},
        libE_specs={
            "comms": "local",
            "nworkers": workers,
            "save_every_k_sims": 1,
            "H_file_prefix": "history",
        },
        H0=points,
    )
