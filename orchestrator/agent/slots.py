"""Each trial's share of a job's cores and GPUs."""

import os
import sys
from dataclasses import dataclass

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "JULIA_NUM_THREADS",
)
GPU_VARIABLES = ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


@dataclass(frozen=True)
class Slot:
    number: int = 0
    cpus: tuple[int, ...] = ()  # none: not pinned
    devices: tuple[tuple[str, str], ...] = ()  # variable, value

    def environment(self, threads: int) -> dict[str, str]:
        ours = {**dict.fromkeys(THREAD_VARIABLES, str(threads)), "ORCHESTRATOR_PYTHON": sys.executable}
        return {**os.environ, **ours, **dict(self.devices)}

    def pin_this_thread(self) -> None:
        """Processes that the thread starts inherit its cores."""
        if self.cpus and sys.platform == "linux":
            os.sched_setaffinity(0, self.cpus)


def divide(slots: int, cores: int, gpus: int) -> list[Slot]:
    if slots == 1:
        return [Slot()]
    cpus = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []
    # With far more cores in sight than we asked for, the node is shared and nobody binds jobs:
    # every job there would pin its trials to the same first few.
    share = len(cpus) // slots if slots * cores <= len(cpus) <= 2 * slots * cores else 0
    visible = {name: os.environ[name].split(",") for name in GPU_VARIABLES if os.environ.get(name)}
    visible = visible or {GPU_VARIABLES[0]: [str(index) for index in range(slots * gpus)]}
    return [
        Slot(
            number,
            tuple(cpus[number * share : (number + 1) * share]),
            tuple((name, ",".join(ids[number * gpus :][:gpus])) for name, ids in visible.items() if gpus),
        )
        for number in range(slots)
    ]
