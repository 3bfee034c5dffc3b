"""Reading `qstat -f`. Its plain form is the same in every version, whereas older ones emit invalid JSON."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from subprocess import CompletedProcess

from orchestrator.backends.commands import complaint
from orchestrator.backends.interface import BackendError, Listing, Phase
from orchestrator.exchange.messages import Cause

ENDED = re.compile("Unknown Job Id|Job has finished")

# A state that is in neither, known or not, may still write files. Preemption suspends by default.
_WAITING, _FINISHED = {"Q", "H", "W", "T"}, {"F", "X"}
_MOVED_AND_FINISHED = ("M", "92")  # state and substate
# The JOB_EXEC_ codes of OpenPBS's job.h.
_CAUSE_OF_EXIT = {
    "-29": Cause.WALLTIME,
    "-27": Cause.OUT_OF_MEMORY,
    "-26": Cause.OUT_OF_MEMORY,
    "-20": Cause.NODE_FAILURE,
    "-14": Cause.NODE_FAILURE,
    "-4": Cause.NODE_FAILURE,
}
_DELETED = "91"  # a substate
# qsub accepts these jobs, and then they wait for ever.
_HOPELESS = re.compile("Can Never Run|too many failed attempts")


@dataclass(frozen=True)
class Status:
    id: str
    name: str
    listing: Listing


def ids_in(output: str) -> list[str]:
    """Lines that are a job's id, as against a banner. Array jobs are never ours."""
    return re.findall(r"^(\d+(?:\.[\w.-]+)?)[ \r]*$", output, re.MULTILINE)


def read(done: CompletedProcess[str], asked: Sequence[str]) -> list[Status]:
    """Raises BackendError unless each job is shown or said to have ended. The exit code tells neither."""
    unanswered = {_number(batch_id): batch_id for batch_id in asked}
    # Long values wrap in mid-word, and a job's variables may hold a line that starts with "Job Id:".
    parts = re.split(
        r"^Job Id: (\S+)\n(?= +Job_Name = )", done.stdout.replace("\n\t", ""), flags=re.MULTILINE
    )
    found = []
    for shown_id, text in zip(parts[1::2], parts[2::2], strict=True):
        attributes = dict(reversed(re.findall(r"^ {4}(\S+) = (.*)$", text, re.MULTILINE)))
        if "job_state" in attributes and (batch_id := unanswered.pop(_number(shown_id), None)):
            found.append(Status(batch_id, attributes["Job_Name"], _listing(batch_id, attributes)))
    for line in filter(ENDED.search, done.stderr.splitlines()):
        for word in line.split():
            unanswered.pop(_number(word), None)
    if unanswered:
        raise BackendError(complaint(done))
    return found


def _number(batch_id: str) -> str:
    """Commands differ in how much of the server's name they print."""
    return batch_id.partition(".")[0]


def _listing(batch_id: str, attributes: dict[str, str]) -> Listing:
    state, substate = attributes["job_state"], attributes.get("substate")
    comment = attributes.get("comment", "")
    if state in _WAITING:
        detail = comment or ("held" if state == "H" else "")
        return Listing(batch_id, Phase.QUEUED, detail, hopeless=bool(_HOPELESS.search(comment)))
    if state not in _FINISHED and (state, substate) != _MOVED_AND_FINISHED:
        return Listing(batch_id, Phase.RUNNING)
    exit_status = attributes.get("Exit_status", "")
    cause = _CAUSE_OF_EXIT.get(exit_status)
    if not cause and substate == _DELETED:
        cause = Cause.PREEMPTED if "terminated by Scheduler" in comment else Cause.CANCELLED
    detail = cause.upper() if cause else "COMPLETED" if exit_status == "0" else "FAILED"
    return Listing(batch_id, Phase.OVER, detail, cause)
