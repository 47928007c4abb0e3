"""The bookkeeping that the optimizers share; test_optimizer_rules.py has their arithmetic."""

import pickle
from itertools import pairwise

import numpy as np
import pytest

import umiak
from umiak import nn
from umiak.optimizer import SGD, Adagrad, Adam, AdamW, Momentum, RMSProp
from umiak.optimizer.lr import LRScheduler
from umiak.regularizer import L2Decay

pytestmark = pytest.mark.usefixtures("fresh_names")
ONE = nn.initializer.Constant(1)


class Halving(LRScheduler):
    def get_lr(self):
        return self.base_lr / 2**self.last_epoch


def one(dtype="float32", **attr):
    return umiak.create_parameter([1], dtype, attr=umiak.ParamAttr(initializer=ONE, **attr))


def after_step(optimizer, *parameters):
    """The parameters after a step in which each has a gradient of 2."""
    for parameter in parameters:
        (parameter * 2).sum().backward()
    optimizer.step()
    optimizer.clear_grad()
    return pytest.approx([parameter.item() for parameter in parameters], abs=1e-6)


def test_a_parameter_has_its_own_rate_and_regularizer():
    parameters = one(), one(learning_rate=0.5), one(regularizer=L2Decay(0.5))
    assert after_step(SGD(0.1, parameters, weight_decay=1.0), *parameters) == [0.7, 0.85, 0.75]


def test_a_group_overrides_the_optimizers_settings():
    a, b, c = one(), one(), one()
    groups = [
        {"params": [a]},
        {"params": [b], "learning_rate": 0.5, "weight_decay": 0.0},
        {"params": c, "grad_clip": nn.ClipGradByValue(1)},
    ]
    assert after_step(SGD(0.1, groups, weight_decay=1.0), a, b, c) == [0.7, 0.9, 0.8]


def test_an_unknown_group_setting_is_reported():
    with pytest.warns(UserWarning, match="'lr'"):
        SGD(0.1, [{"params": [one()], "lr": 0.5}])


def test_the_global_norm_spans_the_parameters_that_need_clipping():
    parameters = one(), one(), one(need_clip=False)
    optimizer = SGD(0.1, parameters, grad_clip=nn.ClipGradByGlobalNorm(2**0.5))
    assert after_step(optimizer, *parameters) == [0.9, 0.9, 0.8]


def test_frozen_and_unused_parameters_rest_and_plain_tensors_train():
    frozen, unused, plain = one(), one(), umiak.to_tensor([1.0], stop_gradient=False)
    optimizer = SGD(0.1, [frozen, unused, plain], weight_decay=1.0)
    frozen.sum().backward()
    frozen.trainable = False
    assert after_step(optimizer, plain) == [0.7]
    assert (frozen.item(), unused.item()) == (1, 1)


def test_adamw_chooses_decay_and_rate_by_parameter():
    a, b = one(name="a"), one(name="b")
    optimizer = AdamW(
        0.1,
        parameters=[a, b],
        weight_decay=1.0,
        apply_decay_param_fun=lambda name: name == "a",
        lr_ratio=lambda parameter: 1 if parameter is a else 0.5,
    )
    assert after_step(optimizer, a, b) == [0.8, 0.95]


@pytest.mark.parametrize("kind", [SGD, Momentum, Adam])
@pytest.mark.parametrize("multi_precision", [False, True])
def test_a_master_copy_keeps_steps_too_small_for_a_half(kind, multi_precision):
    parameter = one("bfloat16")
    optimizer = kind(5e-5, parameters=[parameter], multi_precision=multi_precision)
    for _ in range(80):
        after_step(optimizer, parameter)
    assert (parameter.item() < 1) == multi_precision


def test_minimize_applies_the_gradients_that_exist():
    a, b, c = one(), one(), one()
    loss = (a + b + c).sum()
    loss.backward()
    _, pairs = SGD(0.5, [a, b, c]).minimize(loss, parameters=[a, b], no_grad_set={b})
    assert [parameter.name for parameter, _ in pairs] == [a.name]
    assert (a.item(), b.item(), c.item()) == (0.5, 1, 1)


def test_the_rate_can_be_set_or_scheduled():
    parameter = one()
    optimizer = SGD(5, [parameter])
    optimizer.set_lr(0.1)
    assert after_step(optimizer, parameter) == [0.8]
    optimizer.set_lr_scheduler(schedule := Halving(0.1))
    schedule.step()
    assert optimizer.get_lr() == 0.05
    assert after_step(optimizer, parameter) == [0.7]
    with pytest.raises(RuntimeError, match="scheduler"):
        optimizer.set_lr(1.0)


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda p: SGD(0.1), AttributeError),
        (lambda p: SGD(0.1, p), TypeError),
        (lambda p: SGD("0.1", [p]), TypeError),
        (lambda p: SGD(0.1, [nn.ReLU()]), TypeError),
        (lambda p: SGD(0.1, [p], grad_clip=1.0), TypeError),
        (lambda p: SGD(0.1, [{"params": [p]}, {"params": [p]}]), ValueError),
        (lambda p: Adam(0.1, 1.0, parameters=[p]), ValueError),
        (lambda p: AdamW(parameters=[p], weight_decay=L2Decay(1)), TypeError),
        (lambda p: AdamW(parameters=[p], use_lowprecision_moment=True), NotImplementedError),
    ],
)
def test_bad_arguments_are_refused(make, error):
    with pytest.raises(error, match=r"^(SGD|Adam|AdamW): "):
        make(one())


@pytest.mark.parametrize(
    ("kind", "slots"),
    [
        (SGD, []),
        (Momentum, ["velocity"]),
        (Adagrad, ["moment"]),
        (RMSProp, ["momentum", "mean_square", "mean_grad"]),
        (AdamW, ["moment1", "moment2", "beta1_pow_acc", "beta2_pow_acc"]),
    ],
)
def test_state_has_paddles_keys(kind, slots):
    weight = nn.Linear(1, 1).weight
    optimizer = kind(0.1, parameters=[weight])
    after_step(optimizer, weight)
    assert list(optimizer.state_dict()) == [f"linear_0.w_0_{slot}_0" for slot in slots]


class Run:
    def __init__(self, kind=Adam, dtype="float32", widths=(2, 2, 2), **settings):
        layers = (nn.Linear(a, b, weight_attr=ONE) for a, b in pairwise(widths))
        self.model, self.schedule = nn.Sequential(*layers).astype(dtype), Halving(0.1)
        self.optimizer = kind(self.schedule, parameters=self.model.parameters(), **settings)
        self.input = umiak.arange(widths[0]).astype(dtype)

    def train(self):
        for _ in range(2):
            self.model(self.input).square().sum().backward()
            self.optimizer.step()
            self.optimizer.clear_grad()
            self.schedule.step()
        return [parameter.tolist() for parameter in self.model.parameters()]


@pytest.mark.parametrize(
    "settings",
    [
        {"kind": Momentum},
        {"kind": RMSProp},
        {"amsgrad": True},
        {"dtype": "float16", "multi_precision": True},
    ],
)
@pytest.mark.parametrize("same_names", [True, False])
def test_training_resumes_exactly(settings, same_names):
    first = Run(**settings)
    first.train()
    if same_names:
        umiak.utils.unique_name.switch()
    second = Run(**settings)
    second.model.set_state_dict(first.model.state_dict())
    state = first.optimizer.state_dict()
    second.optimizer.set_state_dict(pickle.loads(pickle.dumps(state)) if same_names else state)
    assert second.train() == first.train()


@pytest.mark.parametrize(
    ("other", "message"),
    [({"widths": (3, 3, 3)}, "no parameter is named"), ({"kind": Momentum}, "velocity")],
)
def test_state_that_does_not_fit_changes_nothing(other, message):
    run, stranger = Run(), Run(**other)
    run.train()
    stranger.train()
    before = pickle.dumps(run.optimizer.state_dict())
    with pytest.raises(ValueError, match=message):
        run.optimizer.set_state_dict(stranger.optimizer.state_dict())
    assert pickle.dumps(run.optimizer.state_dict()) == before


def test_state_that_fits_two_parameters_is_refused():
    state = {"create_parameter_9.w_0_velocity_0": np.ones(1, "float32")}
    with pytest.raises(ValueError, match="do not single one out"):
        Momentum(0.1, parameters=[one(), one()]).set_state_dict(state)


def test_a_users_optimizer_cannot_pass_on_a_keyword_that_nothing_reads():
    class Own(umiak.optimizer.Optimizer):
        def step(self):
            pass

    with pytest.raises(TypeError, match="Own: has no argument 'weight_decy'"):
        Own(0.1, [umiak.ones([1])], weight_decy=0.1)
