"""Another path to the executor with a program of its own."""

from umiak.fluid.compiler import BuildStrategy, ExecutionStrategy
from umiak.fluid.executor import ParallelExecutor

__all__ = ["BuildStrategy", "ExecutionStrategy", "ParallelExecutor"]
