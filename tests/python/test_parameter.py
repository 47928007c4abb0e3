import copy
import pickle

import numpy as np
import pytest

import umiak
from umiak import ParamAttr, create_parameter
from umiak.nn import initializer as init


@pytest.fixture(autouse=True)
def fresh_names_and_seed():
    umiak.seed(0)
    with umiak.utils.unique_name.guard():
        yield


def drawn(initializer, shape=(100, 400), dtype="float32"):
    return create_parameter(shape, dtype, default_initializer=initializer).numpy()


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
        assert drawn(init.Constant(3), [1]) == [2]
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
    ("initializer", "shape", "mean", "std", "reach"),
    [
        (init.Uniform(1, 4), (100, 400), 2.5, 0.75**0.5, 1.5),
        (init.Normal(2, 3), (100, 400), 2, 3, None),
        (init.TruncatedNormal(1, 0.5, 0, 2), (100, 400), 1, 0.5 * 0.8796, 1),
        (init.XavierUniform(), (20, 50, 6, 6), 0, (2 / 2520) ** 0.5, (6 / 2520) ** 0.5),
        (init.XavierNormal(fan_out=300, gain=2), (100, 400), 0, 2 * (2 / 400) ** 0.5, None),
        (init.KaimingUniform(), (100, 400), 0, 0.02**0.5, 0.06**0.5),
        (init.KaimingNormal(None, 1, "leaky_relu", "fan_out"), (100, 400), 0, 0.05, None),
    ],
)
def test_initializers_draw_from_their_distributions(initializer, shape, mean, std, reach):
    values = drawn(initializer, shape)
    assert values.mean() == pytest.approx(mean, abs=0.03 * std)
    assert values.std() == pytest.approx(std, rel=0.02)
    if reach:
        assert np.abs(values - mean).max() == pytest.approx(reach, rel=0.01)


def test_assign_copies_and_casts():
    source = umiak.to_tensor([1.0, 2.0])
    parameter = create_parameter([2, 1], "float32", attr=init.Assign(source))
    source[0] = 9
    assert parameter.tolist() == [[1], [2]]
    assert drawn(init.Assign(np.arange(2)), [2], "float64").dtype == "float64"


def test_calling_an_initializer_fills_a_parameter():
    parameter = create_parameter([2], "float32")
    init.Constant(7)(parameter)
    assert (parameter.tolist(), parameter.trainable) == ([7, 7], True)


def test_a_subclass_may_fill_the_tensor_itself():
    class Count(init.Initializer):
        def forward(self, param, block=None):
            param.set_value(umiak.arange(param.size, dtype=param.dtype))

    assert drawn(Count(), [3]).tolist() == [0, 1, 2]


@pytest.mark.parametrize("method", ["forward", "__call__"])
def test_a_subclass_may_change_what_a_standard_initializer_gives(method):
    def doubling(self, param, block=None):
        getattr(init.Constant, method)(self, param, block)
        param.set_value(param * 2)

    kind = type("Doubled", (init.Constant,), {method: doubling})
    assert drawn(kind(3), [2]).tolist() == [6, 6]


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: create_parameter([-1], "float32"), ValueError),
        (lambda: create_parameter([1], "float32", attr=3), TypeError),
        (lambda: ParamAttr(initializer=0.0), TypeError),
        (lambda: init.KaimingNormal(nonlinearity="swish"), ValueError),
        (lambda: drawn(init.Assign([1, 2, 3]), [2]), ValueError),
        (lambda: drawn(init.Initializer()), NotImplementedError),
    ],
)
def test_bad_arguments_are_refused(make, error):
    with pytest.raises(error):
        make()


@pytest.mark.parametrize("shape", [[6, 3], [3, 2, 4]])
def test_orthogonal_weights_have_the_gain_as_every_singular_value(shape):
    initializer = umiak.nn.initializer.Orthogonal(2.0)
    weight = umiak.create_parameter(shape, "float32", default_initializer=initializer).numpy()
    np.testing.assert_allclose(np.linalg.svd(weight.reshape(shape[0], -1))[1], 2, 1e-5)
