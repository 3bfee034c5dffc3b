"""Where everything lives in a campaign folder."""

from pathlib import Path

from orchestrator.exchange import files

# Orders are files that stand until the scheduler, or `resume`, removes them.
STOP = "stop"  # claim nothing more
CANCEL = "cancel"  # and end what runs

STDOUT, STDERR = "stdout.log", "stderr.log"
_RECORDS = ".records"


def dismissal(job: str) -> str:
    """The order for one agent to finish what it has and leave."""
    return f"dismiss-{job}"


def recall(offer: str) -> str:
    """The order to end one attempt."""
    return f"recall-{offer}"


class Folder:
    """An offer moves by rename: from `staged` to `offers`, then to `claims` or `withdrawn`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.campaign_file = root / "campaign.toml"
        self.trials = root / "trials"
        self.logs = root / "logs"
        self.scheduler_log = self.logs / "scheduler.log"
        self.state = root / ".orchestrator"
        self.identity = self.state / "identity"
        self.sqlite = self.state / "store.sqlite"
        self.staged = self.state / "staged"
        self.offers = self.state / "offers"
        self.claims = self.state / "claims"
        self.withdrawn = self.state / "withdrawn"
        self.reports = self.state / "reports"
        self.farewells = self.state / "farewells"
        self.orders = self.state / "orders"
        self.requests = self.state / "requests"
        self.locks = self.state / "locks"

    @classmethod
    def at(cls, place: Path) -> "Folder":
        """From the folder, or its campaign file, as a user names it."""
        root = place.resolve()
        return cls(root.parent if root.name == "campaign.toml" else root)

    def create(self) -> None:
        for path in (
            *(self.state, self.trials, self.logs, self.staged, self.offers, self.claims, self.withdrawn),
            *(self.reports, self.farewells, self.orders, self.requests, self.locks),
        ):
            files.make_folder(path)

    def trial(self, number: int, inside: str = "") -> Path:
        return self.trials / f"{number:05d}/{inside}"

    def has_trial(self, number: int) -> bool:
        return self.trial(number).exists()

    def work(self, trial: int, attempt: int) -> Path:
        return self.trial(trial, f"attempt-{attempt}")

    def record(self, trial: int, attempt: int, kind: str) -> Path:
        """Our own file about an attempt, kept out of the simulator's way."""
        return self.trial(trial, f"{_RECORDS}/{attempt}-{kind}")

    def make_records(self, trial: int) -> None:
        if not self.has_trial(trial):
            files.make_folder(self.trial(trial))
        files.make_folder(self.trial(trial, _RECORDS))

    def job_log(self, job: str) -> Path:
        return self.logs / f"{job}.log"

    def job_script(self, job: str) -> Path:
        return self.logs / f"{job}.sh"

    def give(self, order: str) -> None:
        # An empty file needs no data block, so `stop` works on a full disk.
        (self.orders / order).touch(files.FILE_MODE)

    def stop(self, cancel: bool) -> None:
        self.give(STOP)
        if cancel:
            self.give(CANCEL)

    def lift_stop(self) -> bool:
        """Says whether there was one."""
        was_stopped = self.is_stopped
        self.lift(CANCEL)
        self.lift(STOP)
        return was_stopped

    @property
    def is_stopped(self) -> bool:
        return (self.orders / STOP).exists()

    def lift(self, order: str) -> None:
        (self.orders / order).unlink(missing_ok=True)
