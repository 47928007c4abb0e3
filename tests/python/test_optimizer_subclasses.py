"""Toolkits derive from optimizers by Paddle's private members."""

import pytest

import umiak
from umiak import nn, optimizer


def weight():
    return umiak.create_parameter([1], "float32", default_initializer=nn.initializer.Constant(1))


def stepped(rule, w, steps=1):
    for _ in range(steps):
        w.grad = umiak.ones([1])
        rule.step()
    return float(w)


class Layerwise(optimizer.AdamW):
    def _append_optimize_op(self, block, param_and_grad):
        settings = param_and_grad[0].optimize_attr
        settings["learning_rate"] /= 8
        super()._append_optimize_op(block, param_and_grad)
        settings["learning_rate"] *= 8


class Summing(optimizer.Optimizer):
    def _create_accumulators(self, block, parameters):
        for param in parameters:
            self._add_accumulator("total", param, fill_value=1)

    def _append_optimize_op(self, block, param_and_grad):
        param, grad = param_and_grad
        total = self._get_accumulator("total", param).add_(grad)
        param.subtract_(self._create_param_lr(param_and_grad) * total)


@pytest.mark.parametrize("factor", [None, 2])
def test_an_override_changes_each_parameters_rate(factor):
    w = weight()
    params = [w] if factor is None else [{"params": [w], "learning_rate": factor}]
    rule = Layerwise(0.1, parameters=params, weight_decay=0.0)
    assert stepped(rule, w, 2) == pytest.approx(1 - 0.025 * (factor or 1))


def test_a_rule_of_its_own_gets_the_penalty_and_resumes():
    w = weight()
    rule = Summing(0.1, [w], weight_decay=0.5)
    assert stepped(rule, w) == pytest.approx(1 - 0.1 * 2.5)
    assert rule._accumulators["total"][w.name].tolist() == [2.5]
    resumed = Summing(0.1, [w])
    resumed.set_state_dict(rule.state_dict())
    assert stepped(resumed, w) == pytest.approx(0.75 - 0.1 * 3.5)


def test_an_override_that_would_never_run_is_refused():
    class Mini(optimizer.AdamW):
        def _add_moments_pows(self, param): ...

    with pytest.raises(NotImplementedError, match="never call its _add_moments_pows"):
        stepped(Mini(parameters=[w := weight()]), w)


@pytest.mark.parametrize(
    ("name", "value", "wanted"),
    [
        ("_grad_clip", nn.ClipGradByGlobalNorm(0.1), 0.971),
        ("regularization", umiak.regularizer.L2Decay(1.0), 0.44),
        ("_momentum", 0.1, 0.79),
    ],
)
def test_a_setting_that_is_assigned_takes_effect(name, value, wanted):
    rule = optimizer.Momentum(0.1, parameters=[w := weight()])
    setattr(rule, name, value)
    assert getattr(rule, name) is value
    assert stepped(rule, w, 2) == pytest.approx(wanted)


def test_radam_makes_no_nan_on_its_way():
    umiak.set_flags({"FLAGS_check_nan_inf": True})
    try:
        assert stepped(optimizer.RAdam(0.1, parameters=[w := weight()]), w, 2) == pytest.approx(0.8)
    finally:
        umiak.set_flags({"FLAGS_check_nan_inf": False})
