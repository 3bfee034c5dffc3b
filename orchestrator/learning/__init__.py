"""Chooses the trials to run and maps the success region. Arrays in, arrays out: no files, SQL or Dask."""

from orchestrator.learning.learner import Learner
from orchestrator.learning.quality import Assessment
from orchestrator.learning.strategies import STRATEGIES

__all__ = ["STRATEGIES", "Assessment", "Learner"]
