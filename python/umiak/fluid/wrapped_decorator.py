"""Decorators that keep a function's signature, as Python's own do."""

from contextlib import contextmanager as signature_safe_contextmanager

__all__ = ["signature_safe_contextmanager"]
