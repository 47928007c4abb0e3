"""Optimizers and their settings, each of which trains a small model for a few steps."""

from dataclasses import dataclass

import numpy as np

import umiak
from tests.layers.layer_table import default_dtype, draw_weights
from umiak import nn, optimizer, regularizer

STEPS = 4


@dataclass
class Setting:
    """`arguments` returns the optimizer's keywords. `sparse` is for the model's table."""

    arguments: object
    sparse: bool = False
    unlike: str | None = None


@dataclass
class Optimizer:
    name: str
    uses: list

    @property
    def path(self):
        return f"optimizer.{self.name}"


def settings(*own, sparse_unlike=None, penalties=(regularizer.L1Decay, regularizer.L2Decay)):
    return [
        Setting(dict),
        Setting(dict, sparse=True, unlike=sparse_unlike),
        Setting(lambda: {"learning_rate": optimizer.lr.ExponentialDecay(0.1, 0.5)}),
        Setting(lambda: {"weight_decay": 0.1}),
        *(Setting(lambda kind=kind: {"weight_decay": kind(0.1)}) for kind in penalties),
        Setting(lambda: {"grad_clip": nn.ClipGradByGlobalNorm(0.1)}),
        Setting(lambda: {"grad_clip": nn.ClipGradByNorm(0.1)}),
        Setting(lambda: {"grad_clip": nn.ClipGradByValue(0.1, -0.05)}),
        *(use if isinstance(use, Setting) else Setting(use.copy) for use in own),
    ]


def without_decay(*own):
    clipped = Setting(lambda: {"grad_clip": nn.ClipGradByGlobalNorm(0.1)})
    return [Setting(dict), clipped, *(Setting(use.copy) for use in own)]


SPARSE_ADAM = "Adam with a sparse gradient"
PRECISE = {"multi_precision": True}
MOMENTS = {"beta1": 0.5, "beta2": 0.8, "epsilon": 1e-3}

OPTIMIZERS = [
    Optimizer("SGD", settings(PRECISE)),
    Optimizer(
        "Momentum",
        settings(
            PRECISE,
            {"momentum": 0.5, "use_nesterov": True},
            {"use_multi_tensor": True},
            Setting(lambda: {"rescale_grad": 0.5}, unlike="`Momentum(rescale_grad=)`"),
        ),
    ),
    Optimizer("Adagrad", settings({"epsilon": 0.1, "initial_accumulator_value": 0.3})),
    Optimizer("RMSProp", settings({"rho": 0.5, "epsilon": 0.1, "momentum": 0.5, "centered": True})),
    Optimizer(
        "Adam",
        settings(
            PRECISE,
            MOMENTS,
            {"amsgrad": True, "beta2": 0.1},
            {"use_multi_tensor": True},
            Setting(lambda: {"lazy_mode": True}, sparse=True, unlike=SPARSE_ADAM),
            sparse_unlike=SPARSE_ADAM,
        ),
    ),
    Optimizer(
        "AdamW",
        settings(
            PRECISE,
            MOMENTS,
            {"amsgrad": True, "beta2": 0.1},
            {"lazy_mode": True},
            {"apply_decay_param_fun": lambda name: ".w_" in name, "weight_decay": 0.5},
            Setting(lambda: {"lr_ratio": lambda _: 0.5}, unlike="`AdamW(lr_ratio=)`"),
            penalties=(),
            sparse_unlike="AdamW with a sparse gradient",
        ),
    ),
    Optimizer("Adadelta", settings({"epsilon": 0.1, "rho": 0.5})),
    Optimizer("Adamax", settings(MOMENTS)),
    Optimizer("ASGD", settings(PRECISE, {"batch_num": 3})),
    Optimizer("NAdam", settings(MOMENTS, {"momentum_decay": 2.0})),
    Optimizer("RAdam", settings(MOMENTS)),
    Optimizer(
        "Lamb",
        without_decay(
            PRECISE,
            MOMENTS | {"lamb_weight_decay": 0.3},
            {"exclude_from_weight_decay_fn": lambda p: ".b_" in p.name},
            {"lamb_weight_decay": 0.0, "always_adapt": True},
        ),
    ),
    Optimizer(
        "Rprop", without_decay(PRECISE, {"learning_rate_range": (0.06, 0.13), "etas": (0.7, 1.1)})
    ),
]


def train(row, use, dtype):
    """Returns the weights after the steps, and the keys of the optimizer's state."""
    rng = np.random.default_rng(0)
    with default_dtype(dtype), umiak.utils.unique_name.guard():
        model = nn.Sequential(nn.Embedding(6, 3, sparse=use.sparse), nn.Linear(3, 2))
        draw_weights(model)
        arguments = {"learning_rate": 0.1, "parameters": model.parameters()} | use.arguments()
        trainer = getattr(optimizer, row.name)(**arguments)
        for _ in range(STEPS):
            (model(umiak.to_tensor(rng.integers(0, 6, 5))) - 1).square().mean().backward()
            trainer.step()
            trainer.clear_grad(set_to_zero=False)
            if hasattr(arguments["learning_rate"], "step"):
                arguments["learning_rate"].step()
    weights = {key: tensor.numpy() for key, tensor in model.state_dict().items()}
    # Only umiak's NAdam and RAdam keep a count.
    return weights | {"state": sorted(key for key in trainer.state_dict() if "_step_" not in key)}
