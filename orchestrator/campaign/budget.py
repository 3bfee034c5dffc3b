"""The [budget] table. Whichever limit is met first ends the campaign."""

from datetime import date, datetime, time
from typing import Annotated, Any, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from orchestrator.campaign.table import Table

MAX_TRIALS = 1_000_000


class Budget(Table):
    trials: Annotated[int, Field(ge=0, le=MAX_TRIALS)] | None = None
    core_hours: PositiveFloat | None = None
    until: str | None = None  # in ISO form, with its time zone
    quality: Annotated[float, Field(gt=0, lt=1)] | None = None

    @property
    def deadline(self) -> float | None:
        return datetime.fromisoformat(self.until).timestamp() if self.until else None

    def __str__(self) -> str:
        limits = {
            f"{self.trials} trials": self.trials,
            f"{self.core_hours or 0:g} core-hours": self.core_hours,
            f"until {self.until}": self.until,
            f"until the map's F1 is {self.quality}": self.quality,
        }
        return " or ".join(text for text, limit in limits.items() if limit is not None)

    @field_validator("until", mode="before")
    @classmethod
    def _as_moment(cls, given: Any) -> str | None:
        """A day lasts to its end, and a time without a zone is this machine's."""
        if isinstance(given, str):
            try:
                given = (date if len(given) <= 10 else datetime).fromisoformat(given)
            except ValueError:
                given = False
        if isinstance(given, date):
            moment = given if isinstance(given, datetime) else datetime.combine(given, time(23, 59, 59))
            return (moment if moment.tzinfo else moment.astimezone()).isoformat()
        if given is not None:
            raise ValueError("write it like 2027-03-31 or 2027-03-31T18:00:00.")
        return None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.trials is None and not (self.core_hours or self.until):
            raise ValueError(
                "give `trials`, `core_hours` or `until`."
                + " `quality` alone may never be reached." * bool(self.quality)
            )
        return self
