import copy
import pickle

import numpy as np
import pytest

import umiak
from umiak import ParamAttr, create_parameter
from umiak.nn import initializer as init


@pytest.fixture(autouse=True)
def seeded(fresh_names):
    umiak.seed(0)


def test_defaults_follow_the_role():
    weight, bias = create_parameter([50, 70], "float64"), create_parameter([3], None, is_bias=True)
    assert (weight.name, bias.name) == ("create_parameter_0.w_0", "create_parameter_1.b_0")
    assert (weight.dtype, weight.stop_gradient, weight.persistable) == (umiak.float64, False, True)
    assert np.abs(weight.numpy()).max() == pytest.approx((6 / 120) ** 0.5, rel=0.01)
    assert bias.tolist() == [0, 0, 0]


def test_an_attr_wins_over_the_global_initializer_which_wins_over_the_default():
    init.set_global_initializer(init.Constant(2))
    try:
        attr = ParamAttr("given", init.Constant(1), learning_rate=0.5, trainable=False)
        chosen = create_parameter([1], "float32", attr=attr, default_initializer=init.Constant(3))
        assert create_parameter([1], "float32", default_initializer=init.Constant(3)).item() == 2
    finally:
        init.set_global_initializer(None)
    assert (chosen.name, chosen.item(), chosen.trainable) == ("given", 1, False)
    assert chosen.optimize_attr == {"learning_rate": 0.5}


def test_a_name_can_be_taken_once():
    create_parameter([1], "float32", "w")
    with pytest.raises(ValueError, match="already named 'w'"):
        create_parameter([1], "float32", "w")


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda p: pickle.loads(pickle.dumps(p))])
def test_a_copy_has_its_own_memory_and_the_same_settings(clone):
    original = create_parameter([2], "float32", attr=ParamAttr("w", init.Constant(1), 0.5))
    twin = clone(original)
    original.set_value(np.zeros(2, "float32"))
    assert (type(twin), twin.tolist(), twin.trainable) == (type(original), [1, 1], True)
    assert twin.optimize_attr == {"learning_rate": 0.5}


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: create_parameter([-1], "float32"), ValueError),
        (lambda: create_parameter([1], "float32", attr=3), TypeError),
        (lambda: ParamAttr(initializer=0.0), TypeError),
    ],
)
def test_bad_arguments_are_refused(make, error):
    with pytest.raises(error):
        make()


def test_a_class_in_place_of_an_initializer_is_refused_only_when_it_is_used():
    attr = ParamAttr(initializer=umiak.nn.initializer.KaimingNormal)
    with pytest.raises(TypeError, match="got the class"):
        umiak.create_parameter([2], "float32", attr=attr)
