"""Optimizers. Each update but LBFGS's is one fused kernel, for dense and sparse gradients."""

from umiak import _paths
from umiak.optimizer import lr
from umiak.optimizer._adam import Adam, AdamW
from umiak.optimizer._descent import SGD, Adagrad, Momentum, RMSProp
from umiak.optimizer._lbfgs import LBFGS
from umiak.optimizer._optimizer import Optimizer

__all__ = ["LBFGS", "SGD", "Adagrad", "Adam", "AdamW", "Momentum", "Optimizer", "RMSProp", "lr"]

_paths.serve(globals())
