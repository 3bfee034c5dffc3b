"""libEnsemble on the task of throughput.py: Sobol points, an external simulator, the history saved after each run.

python libensemble_peer.py TRIALS WORKERS SIMULATOR...    (in an empty folder)
"""

import subprocess
import sys

import numpy as np
from libensemble.alloc_funcs.give_pregenerated_work import give_pregenerated_sim_work
from libensemble.libE import libE
from scipy.stats import qmc


def simulate(inputs, persis_info, sim_specs):
    # Called directly, which is quicker than its Executor, and with no work folder for each run.
    said = subprocess.run(
        [*sim_specs["user"]["command"], repr(float(inputs["x"][0]))], capture_output=True, check=True
    )
    return np.array([(float(said.stdout.split()[-1]),)], dtype=sim_specs["out"]), persis_info


if __name__ == "__main__":
    trials, workers = map(int, sys.argv[1:3])
    points = np.zeros(
        trials, dtype=[("x", float), ("sim_id", int), ("sim_started", bool), ("sim_ended", bool)]
    )
    points["x"], points["sim_id"] = qmc.Sobol(1, seed=0).random(4096 * 8)[:trials, 0], range(trials)
    libE(
        {"sim_f": simulate, "in": ["x"], "out": [("y", float)], "user": {"command": sys.argv[3:]}},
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
