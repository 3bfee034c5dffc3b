"""Find where in its parameter space an expensive simulator shows a behaviour."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.learning import Learner
    from orchestrator.python_entry.running import run
    from orchestrator.report.notebook import open_campaign

__all__ = ["Learner", "open_campaign", "run"]

# Imported on first use: agents and `status` pass through this module and must not load NumPy.
_HOMES = {
    "Learner": "orchestrator.learning",
    "open_campaign": "orchestrator.report.notebook",
    "run": "orchestrator.python_entry.running",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(_HOMES[name]), name)
