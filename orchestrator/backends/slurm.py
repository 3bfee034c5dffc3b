"""SLURM."""

import os
import re
import shlex
from collections.abc import Sequence
from typing import Any, ClassVar

from orchestrator.backends import commands
from orchestrator.backends.interface import BackendError, Listing, Phase
from orchestrator.backends.jobqueue import JobqueueBackend
from orchestrator.campaign.quantities import clock_time
from orchestrator.exchange.messages import Cause

# A state that is not here, known or not, may still write files.
_FINAL_STATES = {
    "COMPLETED": None,
    "FAILED": None,
    "REVOKED": None,
    "BOOT_FAIL": Cause.NODE_FAILURE,
    "NODE_FAIL": Cause.NODE_FAILURE,
    "CANCELLED": Cause.CANCELLED,
    "DEADLINE": Cause.CANCELLED,
    "OUT_OF_MEMORY": Cause.OUT_OF_MEMORY,
    "PREEMPTED": Cause.PREEMPTED,
    "TIMEOUT": Cause.WALLTIME,
}
_LOGGED_CAUSES = {
    "Exceeded job memory limit": Cause.OUT_OF_MEMORY,
    "DUE TO PREEMPTION": Cause.PREEMPTED,
    "DUE TO TIME LIMIT": Cause.WALLTIME,
    "DUE TO NODE FAILURE": Cause.NODE_FAILURE,
    r"\*\*\* JOB \d+ ON \S+ CANCELLED AT": Cause.CANCELLED,
}
# sbatch accepts these jobs, and then they wait for ever. Reasons that can pass, as when nodes are
# drained for maintenance, are only shown.
_HOPELESS = re.compile(r"PartitionTimeLimit|\w+Max\w+PerJob(Limit)?")
# The start of preemption's grace time is signalled to job steps only, so the agent keeps one.
_SENTINEL = "srun --quiet --overlap --nodes=1 --ntasks=1 --cpus-per-task=1 --mem=0 --gres=none sleep infinity"
_WALLTIME_NOTICE_SECONDS = 300


class SlurmBackend(JobqueueBackend):
    directive_prefix = "#SBATCH"
    short_options: ClassVar = {
        "--ntasks": "-n",
        "--time": "-t",
        "--partition": "-p",
        "--account": "-A",
        "--job-name": "-J",
    }
    passing_refusal = re.compile(
        r"MaxSubmit|GrpSubmit|temporarily|timed out|Unable to contact|connect failure|Zero Bytes|in standby"
        r"|maximum job count|try again|Connection re|inactive or drain"
        r"|\A(?![\s\S]*PerJob)[\s\S]*job submit limit",
        re.IGNORECASE,
    )
    lasting_refusal = re.compile(
        r"Max\w+PerJob|invalid (partition|account|qos|generic|feature|directive|--)|unrecognized option|invalid option"
        r"|node configuration is not available|Memory specification can not|time limit is invalid"
        r"|More processors requested|Node count specification invalid|mutually exclusive|No partition specified",
        re.IGNORECASE,
    )

    def job_class(self) -> Any:
        from dask_jobqueue.slurm import SLURMJob

        return SLURMJob

    def job_arguments(self, name: str) -> dict[str, Any]:
        cluster = self.cluster
        tasks = cluster.rank_count * cluster.trials_per_job
        memory = (cluster.mebibytes_per_node or 0) * cluster.trials_per_job
        # A requeued job would start again behind our back; the scheduler submits a new one instead.
        directives = ["--no-requeue", f"--nodes={cluster.nodes}", f"--ntasks={tasks}"]
        if cluster.nodes > 1:
            directives.append(f"--ntasks-per-node={tasks // cluster.nodes}")
        if cluster.gpus:
            directives.append(f"--gres=gpu:{cluster.gpus * cluster.trials_per_job // cluster.nodes}")
        if not cluster.walltime:
            # With a known walltime the agent's own timer is exact; this comes up to a minute early.
            directives.append(f"--signal=B:USR1@{_WALLTIME_NOTICE_SECONDS}")
        return {
            "cores": cluster.cores * cluster.trials_per_job,
            "job_cpu": cluster.threads,
            "memory": f"{memory}MiB",
            "job_mem": f"{memory}M",
            "walltime": clock_time(cluster.walltime_seconds or 0),
            "job_extra_directives": directives,
        }

    def unwanted_directives(self) -> list[str]:
        unwanted = ["-n", "-e", "-o"]
        if not self.cluster.memory or any("--mem-per-" in line for line in self.cluster.extra_directives):
            unwanted.append("--mem")
        return unwanted if self.cluster.walltime else [*unwanted, "-t"]

    def agent_options(self) -> list[str]:
        return [*super().agent_options(), "--notice-command", shlex.quote(_SENTINEL)]

    def launcher(self) -> str:
        cluster = self.cluster
        words = (
            f"srun --nodes={cluster.nodes} --ntasks={cluster.rank_count} --cpus-per-task={cluster.threads}"
        )
        if cluster.trials_per_job > 1:
            # Otherwise the first step takes the whole job, and the others wait for it.
            words += f" --exact --mem={cluster.mebibytes_per_node or 0}M"
            words += f" --gres=gpu:{cluster.gpus}" if cluster.gpus else ""
        return words

    def environment(self) -> dict[str, str]:
        # SBATCH_ variables override the script, so a site's default yields to what the campaign says.
        extra = " ".join(self.cluster.extra_directives)
        stated = {
            "SBATCH_PARTITION": self.cluster.queue or "--partition" in extra,
            "SBATCH_ACCOUNT": self.cluster.account or "--account" in extra,
            **{
                f"SBATCH_{option.upper()}": f"--{option}" in extra
                for option in ("qos", "reservation", "constraint")
            },
        }
        return {name: value for name, value in super().environment().items() if not stated.get(name)}

    def submit_command(self, name: str) -> list[str]:
        # On the command line the path needs no quoting, and no directive can override the name.
        # SLURM expands % in a path, unless the path has a backslash, which it then unescapes.
        log = str(self.folder.job_log(name))
        log = log.replace("\\", "\\\\") if "\\" in log else log.replace("%", "%%")
        return ["sbatch", f"--job-name={name}", f"--output={log}", "--open-mode=append"]

    def try_out(self, name: str) -> str:
        self._hand_in_on_trial(name, "--test-only")
        self.queue(name)
        return "sbatch --test-only accepts the job, and the queue can be read"

    def id_in(self, submit_output: str) -> str | None:
        # Without an id the job is still found by its name, at the next poll.
        found = re.findall(r"Submitted batch job (\d+)", submit_output)
        return found[-1] if found else None

    def queue(self, prefix: str) -> dict[str, Listing]:
        done = self.call(
            ["squeue", "--all", "--noheader", f"--user={os.getuid()}", "--states=all", "--format=%i|%T|%j|%r"]
        )
        if done.returncode or "slurm_load_jobs error" in done.stderr:
            raise BackendError(commands.complaint(done))
        listings: dict[str, Listing] = {}
        rows = re.findall(rf"^\s*([\w+]+)\|(\w+)\|({re.escape(prefix)}\w+)\|(.*)$", done.stdout, re.MULTILINE)
        for batch_id, state, name, reason in rows:
            # Should a name stand twice, the job that lives counts.
            if name not in listings or listings[name].phase is Phase.OVER:
                listings[name] = _listing(batch_id, state, reason.strip())
        return listings

    def cancel(self, batch_ids: Sequence[str], only_if_queued: bool) -> None:
        done = self.call(["scancel", "--quiet", *(["--state=PENDING"] if only_if_queued else []), *batch_ids])
        if done.returncode and not only_if_queued:
            raise BackendError(commands.complaint(done))

    def cause_in_log(self, log: str) -> Cause | None:
        return next((cause for words, cause in _LOGGED_CAUSES.items() if re.search(words, log)), None)


def _listing(batch_id: str, state: str, reason: str) -> Listing:
    if state in _FINAL_STATES:
        return Listing(batch_id, Phase.OVER, state, _FINAL_STATES[state])
    if state == "PENDING":
        detail = "" if reason == "None" else reason
        return Listing(batch_id, Phase.QUEUED, detail, hopeless=bool(_HOPELESS.fullmatch(reason)))
    return Listing(batch_id, Phase.RUNNING)
