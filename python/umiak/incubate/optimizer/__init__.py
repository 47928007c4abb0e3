"""Experimental optimizers."""

from umiak import _paths
from umiak.incubate.optimizer import functional
from umiak.incubate.optimizer._averaging import LookAhead, ModelAverage
from umiak.optimizer import LBFGS

__all__ = ["LBFGS", "LookAhead", "ModelAverage", "functional"]

_paths.serve(globals())
