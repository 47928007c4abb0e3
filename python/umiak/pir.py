"""Paddle 3's names for a program and its variables."""

from umiak._graph.program import Program, Variable

__all__ = ["Program", "Value"]

Value = Variable
