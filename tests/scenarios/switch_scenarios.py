"""Small switches, queries and bases that no other table reaches."""

import numpy as np

import umiak
from tests.scenarios.scenario_table import Scenario


def precision():
    with umiak.autocast("cpu", enabled=False):
        return umiak.is_autocast_enabled(), umiak.get_autocast_dtype(), list(umiak.amp.white_list())


def numerics():
    debugging = umiak.amp.debugging

    config = debugging.TensorCheckerConfig(True, debugging.DebugMode.CHECK_NAN_INF)
    debugging.enable_tensor_checker(config)
    with debugging.collect_operator_stats():
        x = umiak.to_tensor([1.0, 0, 5]) * 2
    debugging.disable_tensor_checker()
    return debugging.check_numerics(x, "op", "x", debugging.DebugMode.CHECK_ALL)


def packed():
    class Square(umiak.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x * x

        @staticmethod
        def backward(ctx, grad):
            return 2 * grad * ctx.saved_tensor()[0]

    x = umiak.to_tensor([1.0, 2], stop_gradient=False)
    with umiak.autograd.saved_tensors_hooks(lambda t: t.numpy() * 10, umiak.to_tensor):
        y = Square.apply(x)
    y.sum().backward()
    return x.grad


def natural():
    class Waiting(umiak.distribution.ExponentialFamily):
        _mean_carrier_measure = 0
        _natural_parameters = (umiak.to_tensor([-0.5, -3]),)

        def _log_normalizer(self, theta):
            return -(-theta).log()

    return Waiting([2]).entropy()


def identity_filters():
    attr = umiak.ParamAttr(initializer=umiak.nn.initializer.Dirac(groups=2))
    return umiak.nn.Conv1D(2, 4, 3, weight_attr=attr).weight


def class_centers():
    labels, centers = umiak.nn.functional.class_center_sample(umiak.to_tensor([7, 2, 7]), 9, 2)
    return labels, centers


def backend():
    attention = umiak.nn.attention

    x = umiak.to_tensor(np.random.rand(1, 3, 2, 4).astype("float32"))
    with attention.sdpa_kernel(attention.SDPBackend.MATH):
        return umiak.nn.functional.scaled_dot_product_attention(x, x, x)


def quiet():
    return umiak.jit.set_verbosity(0), umiak.check_shape([2, 3], "op")


RUNS = [precision, numerics, packed, natural, identity_filters, class_centers, backend, quiet]
SCENARIOS = [Scenario(f"switches:{run.__name__}", run) for run in RUNS]
