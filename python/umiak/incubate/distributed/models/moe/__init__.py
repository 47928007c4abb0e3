"""Mixtures of experts."""

from umiak.incubate.distributed.models.moe import utils

__all__ = ["utils"]
