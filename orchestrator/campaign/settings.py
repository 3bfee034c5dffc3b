"""campaign.toml as a whole, table by table."""

from typing import Any, Literal

from pydantic import Field, NonNegativeInt

from orchestrator.campaign.budget import Budget
from orchestrator.campaign.cluster import Cluster
from orchestrator.campaign.simulator import RelativePath, Simulator
from orchestrator.campaign.space import Parameter
from orchestrator.campaign.table import Table
from orchestrator.campaign.variants import Variant


class Goal(Table):
    success: str
    constraints: list[str] = Field(default_factory=list)


class Learning(Table):
    strategy: str = "auto"
    seed: NonNegativeInt = 0
    options: dict[str, Any] = Field(default_factory=dict)
    first: list[dict[str, Any]] = Field(default_factory=list)
    use_cost: bool = True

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
    variants: dict[str, Variant] = Field(default_factory=dict)
    cluster: Cluster = Field(default_factory=Cluster)
    learner: Learning = Field(default_factory=Learning)
    files: Files = Field(default_factory=Files)
    # Left out of dumps, since the URL may hold a password.
    store: StoreLocation = Field(default_factory=StoreLocation, exclude=True)
