"""Success rules and constraints: a small language that is parsed into a tree and never executed."""

from orchestrator.campaign.rule.rule import Rule
from orchestrator.campaign.rule.tree import FUNCTIONS, Comparison, Functions, Logic, Unjudgeable, require

__all__ = ["FUNCTIONS", "Comparison", "Functions", "Logic", "Rule", "Unjudgeable", "require"]
