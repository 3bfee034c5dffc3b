"""The one way in which we call a batch system, and the environment that jobs inherit."""

import os
import re
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from orchestrator.backends.interface import BackendError, Outlook

_OF_A_JOB_OR_ITS_TOOLS = re.compile(
    r"(SLURM|SLURMD|SBATCH|SRUN|SALLOC|SQUEUE|SCANCEL|SCRON|PBS|PMI|PMIX|HYDRA|MPIR|OMPI_COMM|OMPI_UNIVERSE"
    r"|OMPI_MCA_(orte|ess|pmix)|I_MPI_HYDRA|PALS)_"
)
# These say how to reach the batch system, or are a site's defaults.
_OF_THE_SITE = re.compile(
    r"SLURM_(CONF|CONF_SERVER|JWT|CLUSTERS|MPI_TYPE)|SBATCH_(ACCOUNT|PARTITION|QOS|RESERVATION|CONSTRAINT)"
    r"|PBS_(CONF_FILE|DEFAULT|SERVER|EXEC|HOME|ACCOUNT)"
)
_SET_FOR_EACH_JOB = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "TMPDIR", "NCPUS"}


def without_secrets() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name != "PGPASSWORD"}


def batch_environment() -> dict[str, str]:
    """Ours, less whatever describes the job that we may be running in, or filters what the queue shows."""
    inside_job = "SLURM_JOB_ID" in os.environ or "PBS_JOBID" in os.environ
    return {
        name: value
        for name, value in without_secrets().items()
        if _OF_THE_SITE.fullmatch(name)
        or not (_OF_A_JOB_OR_ITS_TOOLS.match(name) or (inside_job and name in _SET_FOR_EACH_JOB))
    }


def call(
    command: list[str], seconds: float, cwd: Path, environment: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Raises BackendError if the command is missing or hangs. The caller judges its exit code."""
    try:
        # Its own session keeps Ctrl-C from it, and lets us end a wrapper together with what it started.
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env=environment or batch_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            start_new_session=True,
        )
    except FileNotFoundError:
        raise BackendError(
            f"{command[0]} is not on the PATH. Run this on the cluster's head node, or change cluster.backend.",
            Outlook.LASTING,
        ) from None
    with process:
        try:
            stdout, stderr = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise BackendError(f"{command[0]} gave no answer in {seconds:g} s", Outlook.PASSING) from None
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


def complaint(done: subprocess.CompletedProcess[str]) -> str:
    words = done.stderr.strip() or done.stdout.strip()
    return words[-1000:] or f"{done.args[0]}: exit code {done.returncode}"
