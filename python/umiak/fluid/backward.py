"""Gradients in a program."""

from umiak._graph.backward import append_backward, gradients

__all__ = ["append_backward", "gradients"]
