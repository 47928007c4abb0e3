"""The optimizers without a kernel, against their rules in NumPy."""

import numpy as np
import pytest

import umiak
from tests.python.test_optimizer_rules import (
    BATCHES,
    RATE,
    TABLE,
    UPSTREAM,
    assert_close,
    both_kinds,
    by_hand,
    trained,
)
from umiak import nn, static
from umiak.optimizer import ASGD, SGD, Adadelta, Adamax, Lamb, NAdam, RAdam, Rprop
from umiak.pir_utils import IrGuard as static_mode
from umiak.regularizer import L1Decay

# A rule returns what to subtract from the weights, per unit of learning rate.


def adadelta(g, state, epsilon=1e-6, rho=0.95):
    state["g"] = rho * state["g"] + (1 - rho) * g * g
    update = np.sqrt((state["u"] + epsilon) / (state["g"] + epsilon)) * g
    state["u"] = rho * state["u"] + (1 - rho) * update**2
    return update


def asgd(g, state, batch_num):
    state["all"] = [*state.get("all", []), g]
    return np.mean(state["all"][-batch_num:], 0)


def rprop(g, state, learning_rate_range, etas=(0.5, 1.2)):
    agreement = g * state["g"]
    factor = np.select([agreement < 0, agreement > 0], etas, 1)
    state["size"] = np.clip(state.get("size", RATE) * factor, *learning_rate_range)
    state["g"] = np.where(agreement < 0, 0, g)
    return np.sign(state["g"]) * state["size"] / RATE


def moments(g, state, beta1=0.9, beta2=0.999):
    state["t"] += 1
    state["m"] = beta1 * state["m"] + (1 - beta1) * g
    state["s"] = beta2 * state["s"] + (1 - beta2) * g * g
    return state["m"] / (1 - beta1 ** state["t"]), np.sqrt(state["s"] / (1 - beta2 ** state["t"]))


def adamax(g, state, beta2):
    state["peak"] = np.maximum(abs(g), beta2 * state["peak"] + 1e-8)
    return moments(g, state)[0] / state["peak"]


def lamb(g, state, lamb_weight_decay):
    (mean, root), weights = moments(g, state), state.get("w", TABLE)
    update = mean / (root + 1e-6) + lamb_weight_decay * weights
    update *= np.linalg.norm(weights) / np.linalg.norm(update)
    state["w"] = weights - RATE * update
    return update


def nadam(g, state, momentum_decay=0.004):
    root = moments(g, state)[1]
    mu, later = (0.9 * (1 - 0.96 ** ((state["t"] + i) * momentum_decay) / 2) for i in (0, 1))
    product = state["product"] = state.get("product", 1) * mu
    return (later * state["m"] / (1 - product * later) + (1 - mu) * g / (1 - product)) / (
        root + 1e-8
    )


def radam(g, state):
    mean, root = moments(g, state)
    power = 0.999 ** state["t"]
    span = 1999 - 2 * state["t"] * power / (1 - power)
    if span <= 5:
        return mean
    return mean * np.sqrt((span - 4) * (span - 2) * 1999 / (1995 * 1997 * span)) / root


RULES = [
    (Adadelta, adadelta, {"epsilon": 0.01, "rho": 0.8}),
    (ASGD, asgd, {"batch_num": 3}),
    (Rprop, rprop, {"learning_rate_range": (0.06, 0.13)}),
    (Adamax, adamax, {"beta2": 0.6}),
    (Lamb, lamb, {"lamb_weight_decay": 0.3}),
    (NAdam, nadam, {"momentum_decay": 2.0}),
    (RAdam, radam, {}),
]
each_rule = pytest.mark.parametrize(("kind", "rule", "settings"), RULES)


@both_kinds
@each_rule
def test_steps_follow_the_rule(kind, rule, settings, sparse):
    assert_close(trained(kind, sparse, **settings), by_hand(rule, **settings))


def test_penalties_enter_the_gradient():
    expected = by_hand(adadelta, lambda g, w: g + 0.3 * np.sign(w))
    assert_close(trained(Adadelta, True, weight_decay=L1Decay(0.3)), expected)


@both_kinds
@each_rule
def test_a_program_takes_the_same_steps(kind, rule, settings, sparse):
    main, startup = static.Program(), static.Program()
    with static_mode(), static.program_guard(main, startup), static.scope_guard(static.Scope()):
        first = nn.initializer.Assign(TABLE)
        layer = nn.Embedding(*TABLE.shape, sparse=sparse, dtype="float64", weight_attr=first)
        rows = layer(static.data("ids", [-1], "int64"))
        optimizer = kind(RATE, **settings)
        loss = (rows * static.data("upstream", [-1, 19], "float64")).sum()
        assert optimizer.apply_gradients(optimizer.backward(loss))
        executor = static.Executor()
        executor.run(startup)
        for batch, upstream in zip(BATCHES, UPSTREAM, strict=True):
            feed = {"ids": np.array(batch), "upstream": upstream}
            (weights,) = executor.run(main, feed, [layer.weight])
    assert_close(weights, by_hand(rule, **settings))


def ones(dtype="float32"):
    return umiak.create_parameter([2], dtype, default_initializer=nn.initializer.Constant(1))


def descend(optimizer, weight, steps):
    for _ in range(steps):
        weight.sum().backward()
        optimizer.step()
        optimizer.zero_grad()
    return weight.astype("float64").numpy()


@pytest.mark.parametrize(("kind", "rule"), [(RAdam, radam), (NAdam, nadam)])
def test_counting_goes_on_from_a_checkpoint_of_paddles_form(kind, rule):
    weight, state = ones(), {"t": 0, "m": 0, "s": 0}
    first, second = (kind(RATE, parameters=[weight]) for _ in range(2))
    descend(first, weight, 4)
    saved = {key: x for key, x in first.state_dict().items() if "_step_" not in key}
    assert {tuple(x.shape) for x in saved.values()} == {(2,)}
    second.load_state_dict(saved)
    expected = 1 - RATE * sum(rule(np.ones(2), state) for _ in range(8))
    assert_close(descend(second, weight, 4), expected, 1e-4)


def test_the_count_comes_from_a_power_that_has_not_underflowed():
    weight = ones()
    optimizer = NAdam(RATE, parameters=[weight])
    values = {"momentum_decay_pow": 0, "beta2_pow": 0.999**3000, "mu_product": 0}
    values |= {"moment1": 1, "moment2": 1}
    optimizer.set_state_dict(
        {f"{weight.name}_{k}_0": umiak.full([2], float(x)) for k, x in values.items()}
    )
    assert optimizer.state_dict()[f"{weight.name}_step_0"].tolist() == [3000]


@pytest.mark.parametrize("kind", [ASGD, Lamb, Rprop])
def test_master_weights_keep_steps_that_are_too_small_for_the_parameter(kind):
    for precise in (False, True):
        weight = ones("bfloat16")
        settings = {"learning_rate_range": (1e-3, 1e-3)} if kind is Rprop else {}
        optimizer = kind(1e-3, parameters=[weight], multi_precision=precise, **settings)
        assert (descend(optimizer, weight, 4) < 1).all() == precise


def test_groups_have_their_own_settings():
    slow, plain = ones(), ones()
    groups = [{"params": [slow], "learning_rate": 0.5}, {"params": [plain], "etas": (0.5, 2)}]
    descend(Rprop(RATE, parameters=groups), slow, 2)
    assert_close(slow.numpy(), 1 - 0.05 - 0.06, 1e-6)
    assert_close(descend(Rprop(RATE, parameters=groups), plain, 2), 1 - 0.1 - 0.2, 1e-6)


def test_given_gradients_are_applied_with_a_penalty():
    weight = ones()
    optimizer = SGD(RATE, parameters=[weight])
    loss = weight.sum()
    loss.backward()
    optimizer.apply_gradients(
        optimizer.append_regularization_ops(optimizer.backward(loss), L1Decay(2))
    )
    assert_close(weight.numpy(), 0.7, 1e-6)
    with pytest.raises(ValueError, match="not among the optimizer's"):
        optimizer.apply_gradients([(ones(), weight.grad)])


def test_a_growing_table_trains_or_is_refused():
    table = nn.HashEmbedding(2)
    optimizer = NAdam(RATE, parameters=table.parameters())
    for count in (1, 3000):
        before = table(umiak.arange(count))
        before.sum().backward()
        optimizer.step()
        optimizer.clear_grad()
        assert (table(umiak.arange(count)) < before).all()
    with pytest.raises(NotImplementedError, match="ASGD"):
        ASGD(parameters=table.parameters())
