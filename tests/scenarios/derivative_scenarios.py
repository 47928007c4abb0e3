"""What solvers of differential equations use: Jacobians, L-BFGS and sparse matrices."""

from functools import partial

import numpy as np

import umiak
from tests.scenarios.scenario_table import Scenario
from umiak import autograd, incubate, sparse


def variable(*shape):
    return umiak.to_tensor(np.random.uniform(0.5, 1.5, shape), stop_gradient=False)


def jacobian():
    x, z = variable(3), variable(2)
    y = x.sin() * x.sum()
    whole, (by_x, by_z) = autograd.jacobian(y, x), autograd.jacobian(y[:2], [x, z])
    parts = whole[:], whole[1], whole[:, 2], whole[-1, 0], whole[::2, 1:], whole + 1, whole @ whole
    return whole.shape, parts, whole.T, by_x[:], by_z[:], autograd.jacobian(y.sum(), x)[:]


def batched_jacobian():
    x, t = variable(4, 3), variable(4)
    y = x[:, :2].exp() * x[:, 1:] * t.unsqueeze(1)
    whole, by_time = autograd.jacobian(y, x, 0), autograd.jacobian(t.sin(), t, 0)
    parts = whole[:], whole[:, 0, 1], whole[1:3], by_time[:]
    (whole[:, 1] ** 2).sum().backward()
    return whole.shape, parts, x.grad


def hessian():
    x, z, batch = variable(3), variable(2), variable(4, 3)
    blocks = autograd.hessian(x.sin().sum() * z.exp().sum(), (x, z))
    batched = autograd.hessian(batch.sum(1, keepdim=True).exp(), batch, batch_axis=0)
    return [[block[:] for block in row] for row in blocks], batched.shape, batched[:]


def product(name):
    find, a, b = getattr(incubate.autograd, name), variable(2, 2), variable(2, 2)
    _, rate = find(lambda x: (x @ b).tanh(), a)
    rate.square().sum().backward()
    return (
        (rate, a.grad, b.grad),
        find(umiak.sin, [a.detach()]),
        find(lambda x, y: (x @ y, x.sin() * y), (a, a), (b, b * 2)),
        find(lambda x, y: [x * x], [a, b]),
    )


def matrix_of_function(name):
    def function(x, y):
        return x.sin().sum(1, keepdim=True) * y.exp()

    make, xs = getattr(incubate.autograd, name), (variable(2, 3), variable(2, 1))
    plain, batched = make(lambda *xs: function(*xs).sum(), xs), make(function, xs, is_batched=True)
    return plain.shape, plain[:], batched.shape, batched[:], batched[:, 0]


def lbfgs(steps=2, **settings):
    """Rosenbrock's valley. Every loss is returned, so each trial of a line search counts."""
    start = umiak.nn.initializer.Assign(np.array([-1.2, 1.0, 0.5, -0.3]))
    w = umiak.create_parameter([4], "float64", default_initializer=start)
    optimizer, losses = umiak.optimizer.LBFGS(parameters=[w], **settings), []

    def closure():
        optimizer.clear_grad()
        loss = (100 * (w[1:] - w[:-1].square()).square() + (1 - w[:-1]).square()).sum()
        loss.backward()
        losses.append(float(loss))
        return loss

    firsts = [optimizer.step(closure) for _ in range(steps)]
    state = optimizer.state_dict()["state"]
    return firsts, losses, w, [state[key] for key in ("n_iter", "func_evals", "old_sk", "ro")]


def coordinates():
    x = sparse.sparse_coo_tensor([[1, 0, 1, 0], [2, 3, 2, 1]], [1.0, 2.0, 3.0, 4.0])
    rows = sparse.sparse_coo_tensor([[2, 0]], [[1, 2], [3, 4]], [4, 2], "float64", "cpu", False)
    merged = sparse.coalesce(x)
    found = x, merged, sparse.transpose(x, [1, 0]), rows
    parts = [(list(y.shape), y.nnz(), y.indices(), y.values(), y.stop_gradient) for y in found]
    return parts, merged.to_dense(), rows.to_dense()


WOLFE = {"line_search_fn": "strong_wolfe"}
SETTINGS = {
    "fixed steps": {"learning_rate": 0.5, "max_iter": 6, "history_size": 3},
    "line search": WOLFE,
    "short steps": {**WOLFE, "learning_rate": 0.001, "max_iter": 5, "max_eval": 100},
    "long steps": {**WOLFE, "learning_rate": 30.0, "max_iter": 5, "max_eval": 100},
    "few evaluations": {"max_eval": 3},
    "flat enough": {**WOLFE, "tolerance_grad": 5.0},
    "slow enough": {**WOLFE, "tolerance_change": 0.01, "steps": 1},
}

SCENARIOS = [
    Scenario("autograd.jacobian", jacobian),
    Scenario("autograd.jacobian:batched", batched_jacobian),
    Scenario("autograd.hessian", hessian),
    *(Scenario(f"incubate.autograd.{name}", partial(product, name)) for name in ("jvp", "vjp")),
    *(
        Scenario(f"incubate.autograd.{name}", partial(matrix_of_function, name))
        for name in ("Jacobian", "Hessian")
    ),
    *(Scenario(f"optimizer.LBFGS:{k}", partial(lbfgs, **given)) for k, given in SETTINGS.items()),
    Scenario(
        "optimizer.LBFGS:decay and clipping",
        partial(lbfgs, 1, weight_decay=0.1, grad_clip=umiak.nn.ClipGradByValue(50)),
        unlike="`LBFGS` with `weight_decay`",
    ),
    Scenario("sparse.sparse_coo_tensor", coordinates),
]
