"""Running one attempt: its stages in order, and what their exits mean."""

import errno
import re
import shutil
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event, Lock, Timer

from orchestrator.agent.carry import Carrier
from orchestrator.agent.outputs import read_outputs
from orchestrator.agent.process_group import ProcessGroup, describe_exit, memory_kills
from orchestrator.agent.slots import Slot
from orchestrator.exchange import files
from orchestrator.exchange.folder import STDERR, STDOUT, Folder
from orchestrator.exchange.messages import Cause, Checkpoint, Offer, Report, Stage

KILL_WAIT = 10.0
COUNTDOWN_STEP = 2.0
# A batch system signals the simulator and the agent separately, so the simulator's exit can come first.
# This long we wait to hear whether that is why it exited.
NOTICE_WAIT_AFTER_SUCCESS, NOTICE_WAIT_AFTER_FAILURE = 0.1, 3.0

_OUT_OF_MEMORY = re.compile(r"oom[-_ ]kill|out of memory|std::bad_alloc|MemoryError", re.IGNORECASE)
_STACK_FRAME = re.compile(r"\s*(#\d+\s+0x|at \S+:\d+$|$)|.*Backtrace.*:$")
_DISK_FULL = re.compile("No space left on device|Disk quota exceeded")


class Unfinished(Exception):
    def __init__(self, cause: Cause, message: str = "") -> None:
        self.cause, self.message = cause, message


class AttemptRunner:
    """`run` blocks until the attempt has ended. Other threads may call `warn` and `end` meanwhile."""

    def __init__(self, offer: Offer, folder: Folder, slot: Slot, in_batch_job: bool) -> None:
        self.offer, self.slot, self.in_batch_job = offer, slot, in_batch_job
        self.carrier = Carrier(offer, folder)
        self.work = self.carrier.work
        self.exit_code: int | None = None
        self._lock = Lock()
        self._group: ProcessGroup | None = None
        self._checkpoint: Checkpoint | None = None
        self._warned = Event()
        self._cause = Cause.LOST
        self._asked = self._ending = False
        self._timers: list[Timer] = []

    @property
    def save_seconds(self) -> float:
        """How much notice the running stage needs."""
        checkpoint = self._checkpoint
        return checkpoint.save_seconds if checkpoint and checkpoint.on_request else 0

    def run(self) -> Report:
        self.slot.pin_this_thread()
        if self.offer.seconds_allowed is not None:
            self._count_down(self.offer.seconds_allowed)
        cause, outputs = Cause.COMPLETED, None
        try:
            self._run_stages()
            outputs, problems = read_outputs(self.offer, self.work, self.carrier.stale_files())
            message = "; ".join(problems)
        except Unfinished as stop:
            cause, message = stop.cause, stop.message
        except OSError as error:
            full = error.errno in (errno.ENOSPC, errno.EDQUOT) or _DISK_FULL.search(str(error))
            cause, message = Cause.DISK_FULL if full else Cause.PAUSED, str(error)[:1000]
        with self._lock:
            self._ending = True
            for timer in self._timers:
                timer.cancel()
        progressed = self.carrier.finished_a_stage or self.carrier.saved()
        offer = self.offer
        return Report(
            offer.name,
            offer.trial,
            offer.attempt,
            cause,
            time.time(),
            self.exit_code,
            message,
            outputs,
            progressed,
        )

    def tidy(self, report: Report) -> None:
        """Call once the report is safe. A run without readable outputs keeps its stages for a retry."""
        if report.outputs and not report.message and len(self.offer.stages) > 1:
            self.carrier.drop_snapshots()

    def warn(self, cause: Cause) -> None:
        """The job ends soon. A simulator that can save is asked to; any other may still finish."""
        with self._lock:
            if not self._warned.is_set():
                self._cause = cause
                self._warned.set()
                self._ask_to_save()

    def end(self, cause: Cause) -> None:
        """End the simulator, after its time to save."""
        self.warn(cause)
        with self._lock:
            if not self._ending:
                self._ending = self._asked = True
                self._later(self.save_seconds, lambda: self._send(signal.SIGTERM))
                self._later(self.save_seconds + KILL_WAIT, lambda: self._send(signal.SIGKILL))

    def _count_down(self, seconds: float) -> None:
        """In short steps, so that a suspension of the job takes only one of them from the time limit."""
        if seconds <= 0:
            return self.end(Cause.TIME_LIMIT)
        with self._lock:
            if not self._ending:
                step = min(seconds, COUNTDOWN_STEP)
                self._later(step, lambda: self._count_down(seconds - step))
        return None

    def _later(self, seconds: float, action: Callable[[], None]) -> None:
        timer = Timer(seconds, action)
        timer.daemon = True
        self._timers = [*filter(Timer.is_alive, self._timers), timer]
        timer.start()

    def _send(self, number: int) -> None:
        if group := self._group:
            group.send(number)

    def _ask_to_save(self) -> None:
        if not (self._group and self._checkpoint and self._checkpoint.on_request):
            return
        self._asked = True
        if self._checkpoint.signal:
            self._group.ask(signal.Signals[self._checkpoint.signal])
        if self._checkpoint.stop_file:
            with suppress(OSError):
                (self.work / self._checkpoint.stop_file).parent.mkdir(parents=True, exist_ok=True)
                (self.work / self._checkpoint.stop_file).touch()

    def _run_stages(self) -> None:
        stages = self.carrier.open_work_folder()
        for stage in stages:
            for deck in stage.decks:
                path = self.work / deck.path
                path.parent.mkdir(files.FOLDER_MODE, parents=True, exist_ok=True)
                path.write_text(deck.text, encoding="utf-8", errors="surrogateescape")
                if deck.executable:
                    path.chmod(path.stat().st_mode | 0o100)
            self._run_stage(stage)
            if stage is not stages[-1]:
                self.carrier.leave(stage)

    def _run_stage(self, stage: Stage) -> None:
        restarted = self.carrier.enter(stage)
        command = stage.checkpoint.restart if stage.checkpoint and restarted else stage.command
        kills_before = memory_kills()
        with self._lock:
            if self._warned.is_set():
                raise Unfinished(self._cause)
            group = ProcessGroup(command, self.work, self.slot.environment(self.offer.threads))
            self._group, self._checkpoint = group, stage.checkpoint
        self.exit_code = code = group.wait()
        with self._lock:
            self._group = None
        if self.in_batch_job:
            self._warned.wait(NOTICE_WAIT_AFTER_FAILURE if code else NOTICE_WAIT_AFTER_SUCCESS)

        marker = stage.checkpoint and stage.checkpoint.finished
        marked = bool(marker and (self.work / marker).exists())
        if self._warned.is_set():
            # Simulators exit 0 after saving, and a shell that we signalled dies whatever they do.
            if marked if self._asked else code == 0 and (marked or not marker):
                return
            raise Unfinished(self._cause)
        if code:
            raise self._failure(stage, code, restarted, memory_kills() > kills_before)
        if marker and not marked:
            if self.carrier.saved():
                raise Unfinished(Cause.PAUSED)
            raise Unfinished(Cause.UNREADABLE, f"it exited with neither {marker} nor a new checkpoint")

    def _failure(self, stage: Stage, code: int, restarted: bool, kernel_killed: bool) -> Unfinished:
        last_words = _last_words(self.work)
        where = f"stage {stage.name}: " if len(self.offer.stages) > 1 else ""
        message = f"{where}{describe_exit(code)}\n{last_words}".strip()
        if (kernel_killed and code in (-9, 137)) or _OUT_OF_MEMORY.search(last_words):
            return Unfinished(Cause.OUT_OF_MEMORY, message)
        if _DISK_FULL.search(last_words) or not shutil.disk_usage(self.work).free:
            return Unfinished(Cause.DISK_FULL, message)
        if (-code if code < 0 else code - 128) in (signal.SIGTERM, signal.SIGKILL, signal.SIGHUP):
            return Unfinished(Cause.KILLED, message)
        if restarted and not self.carrier.saved():
            self.carrier.reject_checkpoint()
            return Unfinished(Cause.BAD_CHECKPOINT, message)
        return Unfinished(Cause.CRASHED, message)


def _last_words(work: Path) -> str:
    """Fortran buries its error under a backtrace, or prints the reason and leaves only `STOP 1` on stderr."""
    errors = [line for line in files.tail(work / STDERR, 80).splitlines() if not _STACK_FRAME.match(line)]
    printed = files.tail(work / STDOUT, 3).splitlines() if len(errors) < 3 else []
    return "\n".join(printed + errors[-12:])
