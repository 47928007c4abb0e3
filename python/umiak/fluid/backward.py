"""Gradients in a program."""

from umiak._backward import append_backward, gradients

__all__ = ["append_backward", "gradients"]
