"""The graph functions and the optimizers of `incubate`."""

import importlib
from functools import partial

import umiak
from tests.scenarios.operands import drawn, gradients
from tests.scenarios.scenario_table import Scenario
from umiak import incubate

minimizers = importlib.import_module(f"{umiak.__name__}.incubate.optimizer.functional")


def tensors(*lists):
    return [umiak.to_tensor(values) for values in lists]


def graph():
    """The rows, the column pointers and the nodes to start from."""
    return tensors([1, 2, 0, 3, 0], [0, 2, 4, 4, 5], [1, 3])


def messages():
    x = drawn(3, 2)
    out = incubate.graph_send_recv(x, *tensors([0, 1, 2, 0], [1, 2, 1, 0]), "mean", 4)
    return out, gradients(out, x)


def reindexed():
    counts, buffer = umiak.to_tensor([1, 1, 2, 0], "int32"), umiak.full([10], -1, "int32")
    return incubate.graph_reindex(*tensors([5, 6], [9, 5, 9, 7]), counts, buffer, buffer, True)


def neighbors():
    ids = umiak.arange(5)
    return incubate.graph_sample_neighbors(*graph(), ids + 10, ids, 2, True, True)


def losses():
    x = drawn(2, 3)
    return [incubate.identity_loss(x, reduction) for reduction in ("sum", 1, "none")]


def descent():
    weight = umiak.create_parameter([2], "float32")
    weight.set_value(drawn(2))
    return weight, umiak.optimizer.Momentum(0.1, parameters=[weight])


def looking_ahead():
    (weight, inner), seen = descent(), []
    optimizer = incubate.LookAhead(inner, 0.3, 3)
    for _ in range(7):
        weight.square().sum().backward()
        optimizer.step()
        optimizer.clear_grad()
        seen.append(weight.numpy())
    return seen


def averaged():
    (weight, inner), seen = descent(), []
    average = incubate.ModelAverage(0.5, [weight], 2, 4)
    for _ in range(7):
        weight.square().sum().backward()
        inner.step()
        average.step()
        inner.clear_grad()
        with average.apply():
            seen.append(weight.numpy())
    return seen, weight


def minimum(name, **more):
    """Line searches differ, so only where they end is compared."""
    target, first = drawn(3, dtype="float64").detach(), umiak.eye(3, dtype="float64") / 2
    return getattr(minimizers, name)(
        lambda x: ((x - target) ** 2 * (target + 2)).sum() + 1,
        umiak.ones([3], "float64"),
        initial_inverse_hessian_estimate=first,
        initial_step_length=0.9,
        dtype="float64",
        **more,
    )[2:4]


SCENARIOS = [
    Scenario("incubate.graph_send_recv", messages),
    Scenario("incubate.graph_reindex", reindexed),
    Scenario("incubate.graph_sample_neighbors", neighbors),
    Scenario(
        "incubate.graph_khop_sampler",
        lambda: incubate.graph_khop_sampler(*graph(), [2], umiak.arange(5), True),
    ),
    Scenario("incubate.identity_loss", losses),
    Scenario("incubate.LookAhead", looking_ahead),
    Scenario("incubate.ModelAverage", averaged),
    Scenario("incubate.optimizer.functional.minimize_bfgs", partial(minimum, "minimize_bfgs")),
    Scenario(
        "incubate.optimizer.functional.minimize_lbfgs",
        partial(minimum, "minimize_lbfgs", history_size=4),
    ),
]
