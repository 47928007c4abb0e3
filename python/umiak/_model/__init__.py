"""`Model`, and the measures of a network that go with it."""

from umiak._model.loops import Model
from umiak._model.measures import flops, summary

__all__ = ["Model", "flops", "summary"]
