"""Optimizers that exchange gradients in a way of their own."""

from umiak import _paths
from umiak.distributed._dgc import DGCMomentumOptimizer
from umiak.distributed.fleet._optimizers import DygraphShardingOptimizer, HybridParallelOptimizer

__all__ = ["DGCMomentumOptimizer", "DygraphShardingOptimizer", "HybridParallelOptimizer"]

_paths.serve(globals())
