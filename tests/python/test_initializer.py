import numpy as np
import pytest

import umiak
from tests.programs import fresh_programs, started
from umiak import create_parameter
from umiak.nn import initializer as init


@pytest.fixture(autouse=True)
def seeded(fresh_names):
    umiak.seed(0)


def drawn(initializer, shape=(100, 400), dtype="float32"):
    return create_parameter(shape, dtype, default_initializer=initializer).numpy()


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


@pytest.mark.parametrize("shape", [[6, 3], [3, 2, 4]])
def test_orthogonal_weights_have_the_gain_as_every_singular_value(shape):
    initializer = umiak.nn.initializer.Orthogonal(2.0)
    weight = umiak.create_parameter(shape, "float32", default_initializer=initializer).numpy()
    np.testing.assert_allclose(np.linalg.svd(weight.reshape(shape[0], -1))[1], 2, 1e-5)


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: init.KaimingNormal(nonlinearity="swish"), ValueError),
        (lambda: init.Assign([1, 2, 3])(umiak.zeros([2])), ValueError),
        (lambda: drawn(init.Initializer()), NotImplementedError),
    ],
)
def test_bad_arguments_are_refused(make, error):
    with pytest.raises(error):
        make()


@pytest.mark.parametrize(
    "fill",
    [
        lambda param, block: param.set_value(np.full(3, 2, "float32")),
        lambda param, block: init.Constant(2)(param, block),
        lambda param, block: (init.Constant(1)(param, block), param.set_value(param * 2)),
        lambda param, block: block.append_op(
            "fill_constant", outputs={"Out": param}, attrs={"shape": [3], "value": 2.0}
        ),
    ],
)
def test_a_subclass_fills_a_programs_parameter_when_the_startup_program_runs(fill):
    own = type("Own", (init.Initializer,), {"forward": staticmethod(fill)})
    with fresh_programs():
        weight = create_parameter([3], "float32", default_initializer=own())
        assert started().run(fetch_list=[weight])[0].tolist() == [2, 2, 2]


def test_a_new_parameter_takes_the_shape_of_a_value_that_does_not_fit():
    value = np.arange(6, dtype="float32").reshape(3, 2)
    for given in (value, value.tolist(), umiak.to_tensor(value)):
        parameter = create_parameter([3], "float32", default_initializer=init.Assign(given))
        np.testing.assert_array_equal(parameter.numpy(), value, strict=True)
