"""The [cluster] table: where trials run, and with what."""

import os
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from orchestrator.campaign import quantities
from orchestrator.campaign.table import Table


def _memory(text: str) -> str:
    quantities.mebibytes(text)
    return text


def _duration(text: str) -> str:
    quantities.seconds(text)
    return text


def _one_line(text: str) -> str:
    if not text.isprintable() or not text.strip():
        raise ValueError("must be one line of text.")
    return text


Duration = Annotated[str, AfterValidator(_duration)]
Line = Annotated[str, AfterValidator(_one_line)]
Word = Annotated[str, Field(pattern=r"^[\w.,@:/+=-]+$")]


class Cluster(Table):
    backend: Literal["local", "slurm", "pbs", "dask"] = "local"
    jobs: Annotated[int, Field(gt=0, le=100_000)] | None = None
    trials_per_job: Annotated[int, Field(gt=0, le=10_000)] = 1
    # Of each trial, in all:
    cores: PositiveInt = 1
    memory: Annotated[str, AfterValidator(_memory)] | None = None
    gpus: NonNegativeInt = 0
    nodes: PositiveInt = 1
    ranks: PositiveInt | None = None
    launcher: Line | None = None
    time_limit: Duration | None = None
    # Of each job:
    walltime: Duration | None = None
    queue: Word | None = None
    account: Word | None = None
    setup: list[str] = Field(default_factory=list)
    extra_directives: list[Line] = Field(default_factory=list)
    drop_directives: list[Line] = Field(default_factory=list)
    # Of a Dask cluster that the user has:
    address: Line | None = None
    scheduler_file: Line | None = None
    worker_resources: dict[str, PositiveFloat] = Field(default_factory=dict)
    # The back end has defaults for the first two.
    poll_seconds: PositiveFloat | None = None
    settle_seconds: NonNegativeFloat | None = None
    command_seconds: PositiveFloat = 120
    idle_seconds: PositiveFloat = 120

    @property
    def on_this_machine(self) -> bool:
        return self.backend == "local" or (
            self.backend == "dask" and not (self.address or self.scheduler_file)
        )

    @property
    def job_limit(self) -> int:
        # One agent submits all Dask tasks, so that there is one client and at most one LocalCluster.
        return 1 if self.backend == "dask" else self._jobs_wanted

    @property
    def slots_per_job(self) -> int:
        return self.slots // self.job_limit

    @property
    def _jobs_wanted(self) -> int:
        if self.jobs or not self.on_this_machine:
            return self.jobs or 4
        # Few, since "local" may be a head node that others use.
        room = min(4, (os.cpu_count() or 1) // self.cores) // self.trials_per_job
        return 1 if self.gpus else max(1, room)

    @property
    def slots(self) -> int:
        return self._jobs_wanted * self.trials_per_job

    @property
    def rank_count(self) -> int:
        return self.ranks or self.nodes

    @property
    def threads(self) -> int:
        return self.cores // self.rank_count

    @property
    def mebibytes_per_node(self) -> int | None:
        """What one trial needs on each of its nodes."""
        return -(-quantities.mebibytes(self.memory) // self.nodes) if self.memory else None

    @property
    def walltime_seconds(self) -> float | None:
        return quantities.seconds(self.walltime) if self.walltime else None

    @property
    def time_limit_seconds(self) -> float | None:
        return quantities.seconds(self.time_limit) if self.time_limit else None

    @model_validator(mode="after")
    def _check(self) -> Self:
        ranks = self.rank_count
        if self.cores % ranks:
            raise ValueError(
                f"`cores` ({self.cores}) counts all of a trial's cores, so it must be a multiple of its "
                f"{ranks} ranks. Set it to ranks times threads."
            )
        if ranks % self.nodes or self.gpus % self.nodes:
            raise ValueError(f"`ranks` and `gpus` must divide evenly among the {self.nodes} `nodes`.")
        if self.nodes > 1 and self.trials_per_job > 1:
            raise ValueError("a trial on several nodes needs its own job. Remove `trials_per_job`.")
        if self.backend in ("local", "dask") and self.nodes > 1:
            raise ValueError(
                f"a trial has one node on the {self.backend} back end. Remove `nodes`, or choose another `backend`."
            )
        if self.backend == "local" and self.gpus and self.job_limit > 1:
            raise ValueError("local jobs would share GPUs. Set `jobs = 1` and use `trials_per_job` instead.")
        self._check_dask()
        return self

    def _check_dask(self) -> None:
        if (self.address or self.scheduler_file or self.worker_resources) and self.backend != "dask":
            raise ValueError('`address`, `scheduler_file` and `worker_resources` need `backend = "dask"`.')
        if self.address and self.scheduler_file:
            raise ValueError("give either `address` or `scheduler_file`, and not both.")
        if self.setup and (self.address or self.scheduler_file):
            raise ValueError(
                "`setup` does not reach your Dask workers. Run those lines where you start them."
            )
