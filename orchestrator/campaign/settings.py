"""campaign.toml as a whole, table by table."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt

from orchestrator.campaign.cluster import Cluster
from orchestrator.campaign.simulator import RelativePath, Simulator
from orchestrator.campaign.space import Parameter
from orchestrator.campaign.table import Table

MAX_TRIALS = 1_000_000


class Goal(Table):
    success: str
    constraints: list[str] = Field(default_factory=list)


class Budget(Table):
    trials: Annotated[int, Field(ge=0, le=MAX_TRIALS)]


class Learning(Table):
    strategy: str = "auto"
    seed: NonNegativeInt = 0
    options: dict[str, Any] = Field(default_factory=dict)

    @property
    def ignores_results(self) -> bool:
        return self.strategy in ("sobol", "grid")


class Files(Table):
    keep: list[RelativePath] | None = None  # none: everything
    keep_all_of: list[Literal["success", "miss"]] = Field(default_factory=list)


class StoreLocation(Table):
    url: str | None = None


class Settings(Table):
    parameters: dict[str, Parameter]
    simulator: Simulator
    goal: Goal
    budget: Budget
    constants: dict[str, Any] = Field(default_factory=dict)
    cluster: Cluster = Field(default_factory=Cluster)
    learner: Learning = Field(default_factory=Learning)
    files: Files = Field(default_factory=Files)
    # Left out of dumps, since the URL may hold a password.
    store: StoreLocation = Field(default_factory=StoreLocation, exclude=True)
