"""OpenPBS and PBS Professional."""

import os
import pwd
import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from orchestrator.backends import commands, pbs_status
from orchestrator.backends.interface import BackendError, Listing, Outlook, Phase
from orchestrator.backends.jobqueue import JobqueueBackend
from orchestrator.campaign.cluster import Cluster
from orchestrator.campaign.quantities import clock_time
from orchestrator.exchange import files
from orchestrator.exchange.folder import Folder
from orchestrator.exchange.messages import Cause

# A job gets none of the submitter's variables, and `qsub -V` would show them all in `qstat -f`.
_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH")
_IDS_A_CALL = 500


class PbsBackend(JobqueueBackend):
    directive_prefix = "#PBS"
    passing_refusal = re.compile(
        r"would exceed|Maximum number of jobs|cannot connect|Connection re|not enabled|Communication failure"
        r"|timed out|try again",
        re.IGNORECASE,
    )
    lasting_refusal = re.compile(
        r"Unknown (queue|resource)|violates queue|illegal|directive error|usage: qsub|No default queue"
        r"|Unauthorized Request|Access to queue is denied|Bad UID|rejected by all possible destinations",
        re.IGNORECASE,
    )

    def __init__(self, cluster: Cluster, folder: Folder) -> None:
        super().__init__(cluster, folder)
        # An ended job is found only by its id, and the next poll may be another process's (`run --once`).
        self._followed = folder.state / "pbs-jobs"
        self._foreign: set[str] = set()

    def job_class(self) -> Any:
        from dask_jobqueue.pbs import PBSJob

        return PBSJob

    def job_arguments(self, name: str) -> dict[str, Any]:
        cluster, trials = self.cluster, self.cluster.trials_per_job
        memory = (cluster.mebibytes_per_node or 0) * trials
        chunk = {
            "ncpus": cluster.cores * trials // cluster.nodes,
            "mpiprocs": cluster.rank_count * trials // cluster.nodes,
            "ompthreads": cluster.threads,
            "mem": memory and f"{memory}mb",
            "ngpus": cluster.gpus * trials // cluster.nodes,
        }
        wanted = "".join(f":{key}={amount}" for key, amount in chunk.items() if amount)
        return {
            "cores": cluster.cores * trials,
            "memory": f"{memory or 1}MiB",
            "resource_spec": f"select={cluster.nodes}{wanted}",
            "walltime": clock_time(cluster.walltime_seconds or 0),
            # A requeued job would start again behind our back; the scheduler submits a new one instead.
            "job_extra_directives": ["-r n"] + ["-l place=scatter"] * (cluster.nodes > 1),
        }

    def unwanted_directives(self) -> list[str]:
        extra = " ".join(self.cluster.extra_directives)
        unwanted = ["-e", "-o"] + [f"-l {key}" for key in ("select", "place") if f"{key}=" in extra]
        return unwanted if self.cluster.walltime else [*unwanted, "-l walltime"]

    def prologue(self) -> list[str]:
        # Jobs start in the home folder with umask 077, and PBS delivers their output only at the end.
        mask = ~self.folder.root.stat().st_mode & 0o077 | 0o022
        paths = [
            f"export {name}={shlex.quote(os.environ[name])}" for name in _SEARCH_PATHS if name in os.environ
        ]
        return [
            f"umask {mask:03o}",
            f"cd {shlex.quote(str(self.folder.root))} || exit",
            f'exec >>{self.folder.logs.name}/"$PBS_JOBNAME".log 2>&1',
            *paths,
            *super().prologue(),
        ]

    def logs(self, name: str) -> list[Path]:
        return [*super().logs(name), self._own_output(name)]

    def submit_command(self, name: str) -> list[str]:
        if shutil.which("qsub") and not shutil.which("qselect"):
            raise BackendError(
                "qselect is not on the PATH, so this qsub is not that of OpenPBS or PBS Professional. "
                'If it is a front for SLURM, set cluster.backend = "slurm".',
                Outlook.LASTING,
            )
        # Relative, since qsub takes what stands before a colon for a host.
        output = self._own_output(name).relative_to(self.folder.root)
        return ["qsub", "-N", name, "-j", "oe", "-o", str(output)]

    def id_in(self, submit_output: str) -> str | None:
        # Without an id the job is still found by its name, at the next poll.
        return next(reversed(pbs_status.ids_in(submit_output)), None)

    def submit(self, name: str) -> str | None:
        if batch_id := super().submit(name):
            self._follow(batch_id)
        return batch_id

    def try_out(self, name: str) -> str:
        # PBS has no dry run. A held job never starts.
        batch_id = self.id_in(self._hand_in_on_trial(name, "-h"))
        self.cancel([batch_id] if batch_id else [], only_if_queued=True)
        self._live_ids()
        return "qsub accepts the job (it was held, and deleted again), and the queue can be read"

    def queue(self, prefix: str) -> dict[str, Listing]:
        live = self._live_ids()
        followed = set(files.names(self._followed)) if self._followed.exists() else set()
        self._foreign &= live
        # Without -x: where job history is off, that lists nothing at all, and exits 0.
        jobs = self._status((live - self._foreign) | followed)
        with suppress(BackendError):
            jobs += self._status(followed - {job.id for job in jobs}, "-x")
        self._foreign |= {job.id for job in jobs if not job.name.startswith(prefix)}
        ours = [job for job in jobs if job.name.startswith(prefix)]
        alive = {job.id for job in ours if job.listing.phase is not Phase.OVER}
        for batch_id in alive - followed:
            self._follow(batch_id)
        for batch_id in followed - alive:
            (self._followed / batch_id).unlink(missing_ok=True)
        # Should a name stand twice, the job that lives counts.
        return {job.name: job.listing for job in sorted(ours, key=lambda job: job.id in alive)}

    def cancel(self, batch_ids: Sequence[str], only_if_queued: bool) -> None:
        for batch_id in batch_ids:
            # qdel has no filter by state, so look again just before it.
            if only_if_queued and [job.listing.phase for job in self._status({batch_id})] != [Phase.QUEUED]:
                continue
            # One id a call: a list of a finished, a live and an unknown job crashes OpenPBS 23.06's server.
            done = self.call(["qdel", batch_id])
            if done.returncode and not pbs_status.ENDED.search(done.stderr):
                raise BackendError(commands.complaint(done))

    def cause_in_log(self, log: str) -> Cause | None:
        killed = re.search(r"PBS: job killed: (walltime|v?mem) ", log)
        if killed and killed[1] == "walltime":
            return Cause.WALLTIME
        return Cause.OUT_OF_MEMORY if killed or re.search(r"Cgroup mem\w* limit exceeded", log) else None

    def _own_output(self, name: str) -> Path:
        """Where PBS says why it killed a job."""
        return self.folder.job_log(name).with_suffix(".pbs")

    def _follow(self, batch_id: str) -> None:
        files.make_folder(self._followed)
        (self._followed / batch_id).touch(files.FILE_MODE)

    def _live_ids(self) -> set[str]:
        _, at, server = (self.cluster.queue or "").partition("@")
        user = pwd.getpwuid(os.getuid()).pw_name
        done = self.call(["qselect", "-u", user, *(["-q", at + server] if server else [])])
        if done.returncode or "qselect:" in done.stderr:
            raise BackendError(commands.complaint(done))
        return set(pbs_status.ids_in(done.stdout))

    def _status(self, batch_ids: set[str], *options: str) -> list[pbs_status.Status]:
        ids, found = sorted(batch_ids), []
        for start in range(0, len(ids), _IDS_A_CALL):
            asked = ids[start : start + _IDS_A_CALL]
            found += pbs_status.read(self.call(["qstat", *options, "-f", *asked]), asked)
        return found
