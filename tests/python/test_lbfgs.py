import numpy as np
import pytest

import umiak
from umiak.optimizer import LBFGS

WOLFE = {"line_search_fn": "strong_wolfe"}


def parameter(values, dtype="float64", **attributes):
    start = umiak.nn.initializer.Assign(np.array(values, "float64"))
    attr = umiak.ParamAttr(initializer=start, **attributes)
    return umiak.create_parameter(np.shape(values), dtype, attr=attr)


def step(optimizer, loss_of):
    def closure():
        optimizer.clear_grad()
        loss = loss_of()
        loss.backward()
        return loss

    return optimizer.step(closure)


def valley(x, y):
    return (100 * (y - x * x) ** 2 + (1 - x) ** 2).sum()


def test_it_finds_a_minimum_and_leaves_frozen_and_unused_parameters():
    x, y, unused = parameter([[-1.2]], "float32"), parameter([1]), parameter([7])
    frozen = parameter([3], trainable=False)
    optimizer = LBFGS(max_iter=100, parameters=[x, frozen, y, unused], **WOLFE)
    first = step(optimizer, lambda: valley(x.astype("float64"), y) * frozen)
    assert float(first) == pytest.approx(72.6)
    assert [float(x), float(y)] == pytest.approx([1, 1], abs=1e-4)
    assert (float(frozen), float(unused), x.dtype) == (3, 7, umiak.float32)


def test_a_saved_state_resumes_the_same_run(tmp_path):
    def start(x, y):
        x, y = parameter(x), parameter(y)
        rate = umiak.optimizer.lr.ExponentialDecay(1.0, 0.9)
        return x, y, rate, LBFGS(rate, 4, history_size=2, parameters=[x, y], **WOLFE)

    x, y, rate, optimizer = start([-1.2], [1])
    for _ in range(2):
        step(optimizer, lambda: valley(x, y))
        rate.step()
    state, (x2, y2, _, resumed) = optimizer.state_dict(), start(x.numpy(), y.numpy())
    step(optimizer, lambda: valley(x, y))
    umiak.save(state, str(tmp_path / "state.pdopt"))
    resumed.set_state_dict(umiak.load(str(tmp_path / "state.pdopt")))
    step(resumed, lambda: valley(x2, y2))
    assert (float(x2), float(y2)) == (float(x), float(y))
    with pytest.raises(ValueError, match="the parameters have 1 elements"):
        LBFGS(parameters=[x]).set_state_dict(state)


def test_weight_decay_is_part_of_what_is_minimised():
    x, own = parameter([0]), parameter([1], regularizer=umiak.regularizer.L1Decay(2))
    optimizer = LBFGS(parameters=[x, own], weight_decay=2.0, **WOLFE)
    step(optimizer, lambda: ((x - 4) ** 2 + (own - 4) ** 2).sum())
    assert [float(x), float(own)] == pytest.approx([2, 3], abs=1e-4)


def test_the_first_move_follows_clipping_and_each_parameters_rate():
    x, slow = parameter([0]), parameter([0], learning_rate=0.5)
    optimizer = LBFGS(max_iter=1, parameters=[x, slow], grad_clip=umiak.nn.ClipGradByValue(0.25))
    step(optimizer, lambda: (x + slow).sum() * 9)
    assert [float(x), float(slow)] == [-0.25, -0.125]


def test_it_takes_a_sparse_gradient():
    table = umiak.nn.Embedding(3, 2, sparse=True)
    before, ids = table.weight.numpy().copy(), umiak.to_tensor([2, 0, 2])
    step(LBFGS(parameters=table.parameters(), **WOLFE), lambda: (table(ids) - 5).square().sum())
    np.testing.assert_allclose(table.weight, [[5, 5], before[1], [5, 5]], 1e-4)


def test_a_search_backs_away_from_a_loss_that_is_nan():
    x = parameter([3])
    step(LBFGS(50.0, 50, 200, parameters=[x], **WOLFE), lambda: (x - x.log()).sum())
    assert float(x) == pytest.approx(1, abs=1e-3)


def test_a_closure_that_raises_in_a_search_leaves_the_parameters():
    x = parameter([3])
    losses = iter([lambda: x.square().sum()])
    with pytest.raises(StopIteration):
        step(LBFGS(parameters=[x], **WOLFE), lambda: next(losses)())
    assert float(x) == 3


def test_what_it_cannot_do_is_refused():
    x = parameter([3])
    with pytest.raises(ValueError, match="line_search_fn must be None or 'strong_wolfe'"):
        LBFGS(parameters=[x], line_search_fn="armijo")
    with pytest.raises(ValueError, match="takes no grad_clip"):
        LBFGS(parameters=[x], grad_clip=umiak.nn.ClipGradByNorm(1), **WOLFE)
    with pytest.raises(TypeError, match="must return the loss"):
        LBFGS(parameters=[x]).step(lambda: x.sum().backward())
    with pytest.raises(NotImplementedError, match="call step with a closure"):
        LBFGS(parameters=[x]).minimize(x.sum())
