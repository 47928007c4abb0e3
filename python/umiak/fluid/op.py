"""Operators that run directly on a scope."""

from umiak._core import ScopeOperator as Operator

__all__ = ["Operator"]
