"""Switching modes for a block or a function."""

from umiak.base.dygraph.base import *  # noqa: F403
