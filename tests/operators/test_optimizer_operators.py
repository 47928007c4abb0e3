import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.operators.workspace import Rows, Workspace, floats, noise

SHAPE = (6, 20)
SPARSE = Rows([4, 1, 4], 6, noise(3, 20, seed=9) - 1)
RATE = 0.25


def sgd(g, Param):
    return [Param - RATE * g]


def adagrad(g, Param, Moment):
    moment = Moment + g * g
    return [Param - RATE * g / (np.sqrt(moment) + 0.1), moment]


def rmsprop(g, Param, MeanSquare, Moment, MeanGrad):
    square, mean = 0.8 * MeanSquare + 0.2 * g * g, 0.8 * MeanGrad + 0.2 * g
    moment = 0.5 * Moment + RATE * g / np.sqrt(square - mean * mean + 2)
    return [Param - moment, square, moment, mean]


def adam(g, Param, Moment1, Moment2, Beta1Pow, Beta2Pow):
    first, second = 0.7 * Moment1 + 0.3 * g, 0.9 * Moment2 + 0.1 * g * g
    step = first / (1 - Beta1Pow) / (np.sqrt(second / (1 - Beta2Pow)) + 0.1)
    return [Param - RATE * step, first, second, Beta1Pow * 0.7, Beta2Pow * 0.9]


RULES = {
    sgd: ("Param", {}),
    adagrad: ("Param Moment", {"epsilon": 0.1}),
    rmsprop: (
        "Param MeanSquare Moment MeanGrad",
        {"decay": 0.8, "momentum": 0.5, "epsilon": 2, "centered": True},
    ),
    adam: ("Param Moment1 Moment2 Beta1Pow Beta2Pow", {"beta1": 0.7, "beta2": 0.9, "epsilon": 0.1}),
}


def state_of(rule):
    return {
        name: noise(1, seed=seed) / 2 if name.endswith("Pow") else noise(*SHAPE, seed=seed)
        for seed, name in enumerate(RULES[rule][0].split())
    }


def step(space, rule, suffix, **attributes):
    state = RULES[rule][0].split()
    outputs = {f"{name}Out": name + suffix for name in state}
    inputs = ["Grad", "LearningRate", *state]
    space.run(rule.__name__, *inputs, **outputs, **RULES[rule][1], **attributes)


@pytest.mark.parametrize("suffix", ["", "Next"], ids=["in place", "apart"])
@pytest.mark.parametrize("grad", [SPARSE, floats(SPARSE.dense())], ids=["sparse", "dense"])
@pytest.mark.parametrize("rule", RULES)
def test_a_step_follows_its_rule(rule, grad, suffix):
    state = state_of(rule)
    space = Workspace(Grad=grad, LearningRate=floats([RATE]), **state)
    step(space, rule, suffix)
    for name, expected in zip(state, rule(SPARSE.dense(), **state), strict=True):
        assert_allclose(space[name + suffix], expected, rtol=1e-5, atol=1e-6)
        if suffix:
            assert_array_equal(space[name], state[name])


@pytest.mark.parametrize("rule", RULES)
def test_a_sparse_gradient_without_rows_counts_as_zero(rule):
    state = state_of(rule)
    space = Workspace(Grad=Rows([], 6, noise(0, 20)), LearningRate=floats([RATE]), **state)
    step(space, rule, "")
    assert_allclose(space["Param"], rule(0, **state)[0], rtol=1e-5, atol=1e-6)


def test_lazy_adam_writes_only_the_gradients_rows_of_a_separate_output():
    state = state_of(adam)
    space = Workspace(Grad=SPARSE, LearningRate=floats([RATE]), **state)
    space["ParamNext"] = np.zeros(SHAPE, "float32")
    step(space, adam, "Next", lazy_mode=True)
    touched = np.isin(range(6), SPARSE.rows)[:, None]
    param, first, *_ = adam(SPARSE.dense(), **state)
    assert_allclose(space["ParamNext"], param * touched, rtol=1e-5)
    assert_allclose(space["Moment1Next"], np.where(touched, first, state["Moment1"]), rtol=1e-5)


@pytest.mark.parametrize("target", ["Param", "Next"])
def test_sgd_finds_a_tables_slots_by_id(target):
    table = Rows([10**15, 3], 0, floats([[1], [2], [3]]))
    grad = Rows([3, 10**15, 3], 0, floats([[1], [2], [4]]))
    space = Workspace(Param=table, Grad=grad, LearningRate=floats([0.5]))
    result = space.run("sgd", "Param", "Grad", "LearningRate", ParamOut=target).rows(target)
    assert (result.rows, result.value.tolist()) == (table.rows, [[0], [-0.5], [3]])


@pytest.mark.parametrize(("now", "param", "velocity"), [(2, -2, 3), (3, -1, 2)])
def test_dgc_momentum_becomes_sgd_when_the_ramp_begins(now, param, velocity):
    inputs = {"Param": 1, "Grad": 8, "Velocity": 2, "LearningRate": 1, "nranks": 4}
    space = Workspace(current_step=floats([now]), **{k: floats([v]) for k, v in inputs.items()})
    outputs = {"ParamOut": "Param", "VelocityOut": "Velocity", "Grad_out": "Grad"}
    space.run("dgc_momentum", "current_step", *inputs, **outputs, mu=0.5, rampup_begin_step=3)
    assert [space[name].item() for name in outputs.values()] == [param, velocity, 2]


@pytest.mark.parametrize(("now", "sent"), [(1, [2, 1]), (3, [2]), (50, [])])
def test_dgc_sends_the_largest_magnitudes_and_keeps_the_rest(now, sent):
    space = Workspace(
        U=floats([[2, 2], [2, 2]]),
        V=floats([[0, 1], [-20, 0]]),
        Grad=floats([[1, 2], [3, -1]]),
        current_step=floats([now]),
        nranks=floats([2]),
    )
    names = ["U", "V", "Grad", "current_step", "nranks", "EncodeGrad", "k", "GatherBuff"]
    ramp = {"sparsity": [0.5, 0.75, 1], "rampup_begin_step": 1, "rampup_step": 6}
    space.run(
        "dgc", *names, U_out="U", V_out="V", Grad_out="Grad", m=0.5, use_nesterov=False, **ramp
    )
    u, v, k = floats([3, 5, 7, -1]), floats([3, 6, -13, -1]), len(sent)
    assert space["EncodeGrad"][:k].view("int32").tolist() == sent
    assert_array_equal(space["EncodeGrad"][k:], v[sent])
    u[sent] = v[sent] = 0
    assert_array_equal([space["U"], space["V"]], np.reshape([u, v], (2, 2, 2)))
    assert (space["k"].item(), space["GatherBuff"].shape) == (k, (4 * k,))
    assert not space["Grad"].any()
