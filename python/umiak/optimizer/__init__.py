"""Optimizers. The common ones update in one fused kernel, for dense and sparse gradients."""

from umiak import _paths
from umiak.optimizer import lr
from umiak.optimizer._adam import Adam, AdamW
from umiak.optimizer._adam_variants import Adamax, Lamb, NAdam, RAdam
from umiak.optimizer._descent import SGD, Adagrad, Momentum, RMSProp, RowWiseAdagrad
from umiak.optimizer._lbfgs import LBFGS
from umiak.optimizer._optimizer import Optimizer
from umiak.optimizer._rare_descents import ASGD, Adadelta, Rprop

__all__ = [
    "ASGD",
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Lamb",
    "Momentum",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSProp",
    "RowWiseAdagrad",
    "Rprop",
    "lr",
]

_paths.serve(globals())
