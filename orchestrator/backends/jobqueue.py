"""Building and submitting jobs with dask-jobqueue's job classes, used without a Dask cluster.

A simulation inside a Dask worker dies with the head process. A job made here has an agent as its
main process, and nothing cancels it when we end.
"""

import asyncio
import re
import shlex
import tempfile
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any, ClassVar

from orchestrator.backends import commands
from orchestrator.backends.interface import AGENT_MODULE, AGENT_PYTHON, Backend, BackendError, Outlook
from orchestrator.errors import UserError
from orchestrator.exchange import files


@cache
def _import_jobqueue() -> None:
    """As it loads, it makes Ctrl-C a silent `sys.exit()`, and outside the main thread it fails in the attempt."""
    from unittest.mock import patch

    with patch("signal.signal"):
        import_module("dask_jobqueue")


class JobqueueBackend(Backend):
    directive_prefix: ClassVar[str]
    short_options: ClassVar[Mapping[str, str]] = {}  # long option: the short one that dask-jobqueue writes
    # What a refusal says when it will pass, and when it will not.
    passing_refusal: ClassVar[re.Pattern[str]]
    lasting_refusal: ClassVar[re.Pattern[str]]

    @abstractmethod
    def job_class(self) -> Any:
        """SLURMJob or PBSJob, imported late because Dask takes a second to load."""

    @abstractmethod
    def job_arguments(self, name: str) -> dict[str, Any]: ...

    @abstractmethod
    def submit_command(self, name: str) -> list[str]:
        """Without the script's path."""

    @abstractmethod
    def id_in(self, submit_output: str) -> str | None: ...

    def unwanted_directives(self) -> list[str]:
        """Options that dask-jobqueue always writes, but that this campaign does not ask for."""
        return []

    def environment(self) -> dict[str, str]:
        return commands.batch_environment()

    def call(self, command: list[str]) -> Any:
        return commands.call(command, self.cluster.command_seconds, self.folder.root, self.environment())

    def script(self, name: str) -> str:
        async def build() -> str:
            return str(self._job(name).job_script())

        return asyncio.run(build())

    def submit(self, name: str) -> str | None:
        async def start() -> str | None:
            job = self._job(name)
            await job.start()
            return job.job_id  # type: ignore[no-any-return]

        return asyncio.run(start())

    def _job(self, name: str) -> Any:
        backend = self
        _import_jobqueue()

        class AgentJob(self.job_class()):  # type: ignore[misc]
            @contextmanager
            def job_file(self) -> Iterator[str]:
                # Kept beside the job's log, and never in a /tmp that others can write.
                with open(backend.folder.job_script(name), "w", opener=files.guarded) as file:
                    file.write(self.job_script())
                yield file.name

            async def _submit_job(self, script_filename: str) -> str:
                # dask-jobqueue's own call has no time-out.
                return backend._hand_in([*backend.submit_command(name), script_filename])

            def _job_id_from_submit_output(self, out: str) -> str | None:
                # Its own pattern takes the first digits printed, even from a banner.
                return backend.id_in(out)

        job = AgentJob(
            scheduler=shlex.quote(str(self.folder.root)),
            name=name,
            job_name=name,
            processes=1,
            queue=self.cluster.queue,
            account=self.cluster.account,
            python=AGENT_PYTHON,
            shebang="#!/usr/bin/env bash",
            worker_command=AGENT_MODULE,
            worker_extra_args=self.agent_options(),
            job_script_prologue=self.prologue(),
            job_directives_skip=[],
            **self.job_arguments(name),
        )
        job.job_header = self._edit_directives(job.job_header.splitlines())
        return job

    def _edit_directives(self, lines: list[str]) -> str:
        """dask-jobqueue's skip list matches substrings: "--mem" would take "--mem-per-cpu" too."""

        def is_option(line: str, option: str) -> bool:
            option = option.removeprefix(self.directive_prefix).strip()
            spellings = "|".join(map(re.escape, {option, self.short_options.get(option, option)}))
            return bool(re.match(rf"\S+ ({spellings})([ =]|$)", line))

        for option in self.cluster.drop_directives:
            if not any(is_option(line, option) for line in lines):
                raise UserError(
                    f"cluster.drop_directives: the job script has no {option!r}. Name the option of one of these:\n"
                    + "\n".join(lines)
                )
        dropped = self.cluster.drop_directives + self.unwanted_directives()
        kept = [line for line in lines if not any(is_option(line, option) for option in dropped)]
        extra = [line.removeprefix(self.directive_prefix).strip() for line in self.cluster.extra_directives]
        return "\n".join(kept + [f"{self.directive_prefix} {line}" for line in extra])

    def _hand_in_on_trial(self, name: str, option: str) -> str:
        """With an option that keeps the job from running. Nothing is written to the campaign folder."""
        with tempfile.NamedTemporaryFile("w", suffix=".sh") as script:
            print(self.script(name), file=script, flush=True)
            return self._hand_in([*self.submit_command(name), option, script.name])

    def _hand_in(self, command: list[str]) -> str:
        done = self.call(command)
        if done.returncode:
            words = commands.complaint(done)
            if self.passing_refusal.search(words):
                raise BackendError(words, Outlook.PASSING)
            raise BackendError(
                words, Outlook.LASTING if self.lasting_refusal.search(words) else Outlook.UNKNOWN
            )
        return str(done.stdout)
