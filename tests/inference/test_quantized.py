"""Quantised products in int8 give what the operators do. `tests/importing` holds those to Paddle.

Steps are powers of two here, so that float32 is exact too, and no tie can go another way.
"""

import numpy as np
import pytest

import umiak
from tests.inference.test_passes import compare, image, predict
from umiak import fluid, inference

layers = fluid.layers
pytestmark = pytest.mark.cpu_only


def operator(kind, result, inputs, **attributes):
    helper = fluid.layer_helper.LayerHelper(kind)
    out = helper.create_variable_for_type_inference("float32")
    helper.append_op(type=kind, inputs=inputs, outputs={result: out}, attrs=attributes)
    return out


def constant(values):
    return layers.assign(np.atleast_1d(values).astype("float32"))


def rounded(x, step=1 / 32, **attributes):
    for kind in "quantize_linear", "dequantize_linear":
        inputs = {"X": x, "Scale": constant(127 * step)}
        x = operator(kind, "Y", inputs, quant_axis=-1, **attributes)
    return x


def weight(*shape, axis=0):
    rng = np.random.default_rng(shape)
    levels, steps = rng.integers(-128, 128, shape), 2.0 ** rng.integers(-10, -8, shape[axis])
    inputs = {"X": constant(levels), "Scale": constant(127 * steps)}
    return operator("dequantize_linear", "Y", inputs, quant_axis=axis)


def convolved(x, filters, size=(1, 1), groups=1, **attributes):
    inputs = {"Input": x, "Filter": weight(filters, x.shape[1] // groups, *size)}
    y = operator("conv2d", "Output", inputs, groups=groups, **attributes)
    return layers.elementwise_add(y, constant(np.arange(filters) / 64), axis=1)


@pytest.mark.parametrize("seed", range(40))
def test_convolutions_of_any_geometry_pass_levels_on(export, seed):
    rng = np.random.default_rng(seed)

    def pair(*choices):
        return rng.choice(choices, 2).tolist()

    def network(x):
        for kind in rng.permutation(3):
            channels = x.shape[1]
            groups = [1, 3, channels][kind]
            filters = channels if kind == 2 else 3 * int(rng.choice([1, 3, 8, 11, 23]))
            options = {"strides": pair(1, 1, 2), "dilations": pair(1, 1, 2), "paddings": pair(4, 5)}
            if (size := pair(1, 3, 5)) == [1, 1]:
                options = {}
            x = rounded(x, round_type=seed % 2)
            x = convolved(x, filters, size, groups, **options)
            x = layers.relu(x) if rng.integers(2) else x
        return x

    folder = export(network, x=image(3))
    for shape in [1, 3, 2, 3], [2, 3, *rng.integers(9, 30, 2)]:
        assert compare(folder, shape) == {"conv2d": 3}


@pytest.mark.parametrize("channels", [19, 130])
def test_winograds_tiles_take_and_give_levels(export, channels):
    """They round, so a product that picks channels shows how far the levels are off."""

    def network(x):
        x = rounded(layers.relu(convolved(rounded(x), channels, (3, 3), paddings=[1, 1])), 1)
        picks = constant(np.eye(channels).reshape(channels, channels, 1, 1))
        return operator("conv2d", "Output", {"Input": x, "Filter": picks})

    folder = export(network, x=image(channels))
    x = np.random.default_rng(0).standard_normal([2, channels, 7, 10], "float32")
    ((expected,), _), ((found,), steps) = (predict(folder, x, optimize=o) for o in (False, True))
    assert steps == {"conv2d": 2}
    assert expected.max() > 4
    assert np.abs(found - expected).max() <= 1
    assert np.mean(found != expected) < 1e-3


def test_the_quantisers_of_one_value_may_share_their_variables(export):
    def network(x):
        levels, values = (layers.create_tensor("float32") for _ in range(2))

        def round_trip(**attributes):
            for kind, given, out in ("quantize", x, levels), ("dequantize", levels, values):
                inputs = {"X": given, "Scale": constant(127 / 4)}
                x.block.append_op(f"{kind}_linear", inputs, {"Y": out}, attributes)
            return values

        return convolved(round_trip(quant_axis=-1), 3) + round_trip(only_observer=True)

    assert compare(export(network, x=image(3)), [2, 3, 5, 5]) == {"conv2d": 1}


def test_a_residual_block_and_transposed_convolutions_are_joined(export):
    def network(x):
        x = convolved(rounded(x), 16, (3, 3))
        x = layers.relu(convolved(rounded(layers.relu6(convolved(rounded(x), 40))), 16) + x)
        for filters in 5, 1:
            inputs = {"Input": rounded(x), "Filter": weight(x.shape[1], filters, 2, 2, axis=1)}
            x = operator("conv2d_transpose", "Output", inputs, strides=[2, 2])
        return x

    steps = compare(export(network, x=image(3)), [2, 3, 9, 40])
    assert steps == {"conv2d": 3, "conv2d_transpose": 2}


@pytest.mark.parametrize("rows", [0, 1, 7, 130])
def test_matrices_are_multiplied_in_int8(export, rows):
    def network(x):
        for width in 70, 3:
            x = layers.matmul(rounded(x), weight(x.shape[-1], width, axis=1))
        return x

    assert compare(export(network, x=[None, 2, 33]), [rows, 2, 33]) == {"matmul": 2}


def test_the_largest_levels_are_summed_exactly_where_float32_would_round(export):
    levels = np.tile([[127, -128]], [20_001, 1])
    folder = export(lambda x: layers.matmul(rounded(x, 1), constant(levels)), x=[None, 20_001])
    x = np.tile([[127], [-128]], [1, 20_001])
    (y,), _ = predict(folder, x.astype("float32"), optimize=True)
    np.testing.assert_array_equal(y, (x @ levels).astype("float32"))


def test_a_rounding_stays_for_those_that_need_floats(export):
    def network(x):
        x = convolved(x, 8)
        y = rounded(x)
        return [convolved(y, 4), layers.conv2d(y, 4, 1), x]

    x = np.random.default_rng(0).integers(-99, 99, [2, 3, 5, 7]).astype("float32") / 32
    assert compare(export(network, x=image(3)), x) == {"conv2d": 3, "quantize": 1}


def test_a_residual_of_another_shape_is_rounded_by_the_next_product(export):
    folder = export(
        lambda x, y: convolved(rounded(convolved(rounded(x), 4) + y), 4), x=image(3), y=image(4)
    )
    assert compare(folder, [2, 3, 5, 5], np.ones([1, 4, 1, 1], "float32")) == {"conv2d": 2}


def test_observers_are_dropped(export):
    folder = export(lambda x: convolved(rounded(x, 1, only_observer=True), 4), x=image(3))
    assert compare(folder, [1, 3, 4, 4]) == {"conv2d": 1}


def test_an_infinity_is_clipped_and_a_nan_is_refused(export):
    folder = export(lambda x: convolved(rounded(x), 4), x=image(3))
    x = np.ones([1, 3, 5, 5], "float32")
    x[0, 1, 2, 2:4] = np.inf, -np.inf
    compare(folder, x)
    x[0, 2, 4, 4] = np.nan
    with pytest.raises(ValueError, match="a NaN has no level in int8"):
        predict(folder, x, optimize=True)


@pytest.mark.parametrize(
    ("attributes", "error", "message"),
    [
        ({"qmax": 448}, NotImplementedError, "float8"),
        ({"bit_length": 40}, ValueError, "from 2 to 16 bits"),
        ({"is_test": False}, NotImplementedError, "does not learn scales"),
    ],
)
def test_what_umiak_cannot_round_is_refused(export, attributes, error, message):
    with pytest.raises(error, match=message):
        export(lambda x: rounded(x, **attributes), x=[2])


def test_asking_for_int8_changes_nothing(export):
    config = inference.Config(export(lambda x: convolved(rounded(x), 4), x=image(3)))
    x = [umiak.rand([1, 3, 4, 4])]
    (before,) = inference.create_predictor(config).run(x)
    assert not config.mkldnn_int8_enabled()
    config.enable_mkldnn_int8({"conv2d"})
    assert config.onednn_int8_enabled()
    np.testing.assert_array_equal(inference.create_predictor(config).run(x)[0], before)


def test_a_gradient_passes_straight_through_a_rounding():
    x = umiak.to_tensor([0.3, -9.0], stop_gradient=False)
    scale = umiak.to_tensor([3.0])
    rounding = umiak._C_ops.fake_quantize_dequantize_moving_average_abs_max
    y = rounding(x, scale, None, None, 0.9, 3, True, 1)[0]
    (y * 2).sum().backward()
    assert (y.tolist(), x.grad.tolist()) == ([0, -3], [2, 2])
