"""Comparing two versions, and the rule for promotion."""

from tagwright.training.gate.comparison import compare
from tagwright.training.gate.evidence import GateContext, best_version, judge
from tagwright.training.gate.rule import GateResult

__all__ = ["GateContext", "GateResult", "best_version", "compare", "judge"]
