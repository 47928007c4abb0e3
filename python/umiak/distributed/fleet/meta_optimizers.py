"""Optimizers that exchange gradients in a way of their own."""

from umiak.distributed._dgc import DGCMomentumOptimizer

__all__ = ["DGCMomentumOptimizer"]
