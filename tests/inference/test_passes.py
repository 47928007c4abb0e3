"""A model gives the same results rewritten as it does operator by operator."""

from collections import Counter

import numpy as np
import pytest

import umiak
from umiak import fluid, inference
from umiak.profiler._events import log

layers = fluid.layers
pytestmark = pytest.mark.cpu_only


def predict(folder, *arrays, optimize):
    config = inference.Config(folder)
    config.switch_ir_optim(optimize)
    predictor = inference.create_predictor(config)
    inputs = [umiak.to_tensor(x) for x in arrays]
    first = predictor.run(inputs)
    log.start()
    try:
        second = predictor.run(inputs)
    finally:
        steps = dict(Counter(event.name for event in log.stop() if event.kind == "operation"))
    for x, array in zip(inputs, arrays, strict=True):
        np.testing.assert_array_equal(x.numpy(), array)
    for a, b in zip(first, second, strict=True):
        np.testing.assert_array_equal(a.numpy(), b.numpy())
    return [y.numpy() for y in first], steps


def compare(folder, *inputs):
    """Takes arrays or their shapes. Returns how many steps of each type the rewritten model has."""
    rng = np.random.default_rng(1)
    arrays = [rng.standard_normal(x, "float32") if isinstance(x, list) else x for x in inputs]
    expected, _ = predict(folder, *arrays, optimize=False)
    found, steps = predict(folder, *arrays, optimize=True)
    for a, b in zip(found, expected, strict=True):
        np.testing.assert_allclose(a, b, rtol=2e-5, atol=2e-5, strict=True)
    return steps


def image(channels):
    return [None, channels, None, None]


def weight(*shape):
    return layers.create_parameter(list(shape), "float32")


@pytest.mark.parametrize("seed", range(120))
def test_a_convolution_of_any_geometry(export, seed):
    rng = np.random.default_rng(seed)

    def pair(*choices):
        return rng.choice(choices, 2).tolist()

    groups = int(rng.choice([1, 1, 2, 3]))
    channels, filters = (groups * int(rng.choice([1, 3, 8, 17, 24, 40, 70])) for _ in range(2))
    if seed % 3 == 0:
        groups = filters = channels
    options = {
        "filter_size": pair(1, 2, 3, 3, 5, 5),
        "stride": pair(1, 1, 2, 2, 3),
        "dilation": pair(1, 1, 1, 2),
        "padding": ["SAME", "VALID", pair(0, 1, 2, 6), pair(0, 2) + pair(0, 3)][rng.integers(4)],
    }
    folder = export(
        lambda x: layers.conv2d(x, filters, groups=groups, act="relu", **options),
        x=image(channels),
    )
    for shape in [1, channels, 9, 9], [2, channels, *rng.integers(9, 50, 2)]:
        assert sum(compare(folder, shape).values()) == 1


@pytest.mark.parametrize("channels", [16, 19, 72, 130])
@pytest.mark.parametrize("padding", [0, 1, [2, 0, 1, 4]])
def test_a_convolution_by_winograds_tiles(export, channels, padding):
    def build(x):
        y = layers.conv2d(x, channels, 3, padding=padding, act="hard_swish")
        return layers.relu(layers.conv2d(y, channels, 3, padding=1) + y)

    folder = export(build, x=image(17))
    for sizes in [3, 3], [4, 7], [23, 30]:
        assert compare(folder, [3, 17, *sizes]) == {"conv2d": 2}


@pytest.mark.parametrize("width", [1, 7, 16, 25, 33, 64, 97, 130])
@pytest.mark.parametrize("rows", [0, 1, 5, 7, 13, 47, 48, 500])
def test_a_product_of_any_size(export, rows, width):
    folder = export(lambda x: layers.fc(x, width, act="gelu"), x=[None, 37])
    assert compare(folder, [rows, 37]) == {"mul": 1}


@pytest.mark.parametrize("filters", [1, 3, 24])
@pytest.mark.parametrize("size", [[2, 2], [1, 3], [4, 1]])
def test_a_transposed_convolution_that_tiles_its_result(export, filters, size):
    def build(x):
        y = layers.conv2d_transpose(x, filters, filter_size=size, stride=size)
        return layers.batch_norm(y, act="relu")

    assert compare(export(build, x=image(5)), [2, 5, 3, 301]) == {"conv2d_transpose": 1}


def conv(x, size=3, **options):
    return layers.conv2d(x, 12, size, padding=size // 2, **options)


def excite(x):
    pooled = layers.pool2d(x, pool_type="avg", global_pooling=True)
    return layers.elementwise_mul(x, layers.hard_sigmoid(conv(pooled, 1), 0.3, 0.4))


def times(x, width):
    return layers.matmul(x, weight(12, width))


def twice(f):
    return lambda x: f(conv(x))


# What is built on an image of 12 channels, and the steps that remain of it.
CHAINS = {
    "batch_norm": (lambda x: layers.batch_norm(conv(x)), 1),
    "scales": (lambda x: layers.dropout(layers.scale(conv(x), 3, 1, False), 0.3) / weight(1), 1),
    "from_a_constant": (lambda x: layers.elementwise_sub(weight(1, 12, 1, 1), conv(x)), 1),
    "over_the_result": (lambda x: layers.elementwise_div(weight(1), conv(x) * 0.1 + 5), 2),
    "along_the_width": (lambda x: layers.elementwise_add(conv(x), weight(12)), 1),
    "along_the_height": (lambda x: layers.elementwise_mul(conv(x), weight(12), axis=2), 2),
    "reshaped_bias": (lambda x: conv(x) + layers.reshape(weight(12), [1, -1, 1, 1]), 1),
    "relu6": (lambda x: layers.relu6(conv(x), 0.5), 1),
    "leaky_relu": (lambda x: layers.leaky_relu(conv(x), 0.3), 1),
    "swish": (lambda x: layers.swish(conv(x)), 1),
    "steep_swish": (lambda x: layers.swish(conv(x), 2), 2),
    "hard_swish": (lambda x: layers.hard_swish(conv(x) * 4) * weight(1) + weight(1), 1),
    "other_hard_swish": (lambda x: layers.hard_swish(conv(x) * 4, offset=2), 2),
    "two_activations": (lambda x: layers.swish(conv(x, act="relu")), 2),
    "norm_after_activation": (lambda x: layers.batch_norm(conv(x, act="relu")), 2),
    "residual_first": (lambda x: layers.relu(x + conv(x)) * 2, 1),
    "residual_last": (lambda x: conv(x, act="relu") + x, 1),
    "depthwise_residual": (lambda x: layers.relu(conv(x, groups=12) + x), 1),
    "scaled_residual": (lambda x: (conv(x) + x) * 3 + 1, 1),
    "scaled_after_last_residual": (lambda x: (conv(x, act="relu") + x) * 3, 2),
    "gate_after_residual": (lambda x: layers.hard_sigmoid(conv(x) + x), 2),
    "smaller_residual": (lambda x: layers.relu(conv(x) + layers.reduce_max(x, 2, True)), 2),
    "larger_residual": (lambda x: layers.relu(conv(layers.reduce_max(x, 2, True)) + x), 2),
    "two_products": (lambda x: layers.relu(conv(x) + conv(x, 1)), 2),
    "doubled": (twice(lambda y: y + y), 2),
    "squared": (twice(lambda y: y * y), 2),
    "read_twice": (twice(lambda y: layers.relu(y) - y), 3),
    "fetched_midway": (twice(lambda y: [y, layers.relu(y)]), 2),
    "excited": (twice(excite), 4),
    "excited_and_kept": (twice(lambda y: [excite(y), y]), 4),
    "excited_under_a_view": (twice(lambda y: [layers.transpose(y, [0, 1, 3, 2]), excite(y)]), 5),
    "excited_with_a_shortcut": (twice(lambda y: y + excite(y)), 4),
    "gated_with_a_shortcut": (twice(lambda y: y + y * layers.sigmoid(y)), 3),
    "sum_of_pools": (twice(lambda y: layers.pool2d(y, 2) + layers.pool2d(y, 2, "avg")), 4),
    "ceiled_pool": (twice(lambda y: layers.pool2d(y, 3, "max", 2, 1, ceil_mode=True)), 2),
    "adaptive_pool": (twice(lambda y: layers.adaptive_pool2d(y, [5, 7])), 2),
    "nearest": (twice(lambda y: layers.resize_nearest(y, scale=2, align_corners=False)), 2),
    "bilinear": (twice(lambda y: layers.resize_bilinear(y, [7, 19])), 2),
    "prelu": (twice(lambda y: layers.prelu(y, "channel")), 2),
    "concat": (lambda x: layers.concat([conv(x), x], 1), 2),
    "concat_at_the_end": (lambda x: layers.concat([conv(x), conv(x)], -1), 3),
    "split": (twice(lambda y: layers.split(y, [5, 7], 1)), 2),
    "overlapping_transpose": (twice(lambda y: layers.conv2d_transpose(y, 3, None, 3, 1, 2)), 3),
    "flattened": (twice(lambda y: layers.fc(y, 5, act="relu")), 2),
    "flattened_later": (twice(lambda y: layers.fc(y, 5, 2, act="relu")), 2),
    "matmul": (lambda x: layers.matmul(x, weight(5, 12), False, True, 0.5) + weight(5), 1),
    "matmul_by_axis": (lambda x: layers.elementwise_add(times(x, 5), weight(5), 3), 1),
    "matmul_by_rows": (lambda x: layers.elementwise_add(times(x, 12), weight(12), 1), 2),
}


@pytest.mark.filterwarnings("ignore:swish. umiak honours beta")
@pytest.mark.parametrize("name", CHAINS)
def test_what_follows_a_product(export, name):
    build, steps = CHAINS[name]
    folder = export(build, x=[None, 12, 12, 12])
    assert sum(compare(folder, [3, 12, 12, 12]).values()) == steps


@pytest.mark.parametrize("act", ["relu", "relu6", "hard_swish", "leaky_relu"])
def test_a_nan_is_kept(export, act):
    x = np.ones([1, 12, 9, 9], "float32")
    x[0, 3, 0, 0] = np.nan
    folder = export(lambda x: layers.pool2d(getattr(layers, act)(conv(x)), 2), x=image(12))
    compare(folder, x)
    found = predict(folder, x, optimize=True)[0][0]
    assert np.isnan(found[0, :, :2, :2]).all() and not np.isnan(found[0, :, 2:]).any()


def test_an_input_that_is_overwritten_before_the_activation(export):
    def build(x):
        x = layers.scale(x, 2)
        y = conv(x)
        layers.assign(x * 0, x)
        return [layers.relu(y), x]

    compare(export(build, x=image(12)), [1, 12, 5, 5])


def test_a_loop_is_rewritten_and_its_counter_is_not_a_constant(export):
    def build(x):
        state, count = layers.assign(x), layers.fill_constant([1], "int64", 0)
        limit = layers.fill_constant([1], "int64", 3)
        going = layers.less_than(count, limit)
        with layers.While(going).block():
            layers.assign(layers.fc(state, 6, act="relu") + state, state)
            layers.less_than(layers.increment(count), limit, cond=going)
        return state

    steps = compare(export(build, x=[None, 6]), [4, 6])
    assert steps["mul"] == 3 and "relu" not in steps


def test_the_bits_do_not_depend_on_the_threads(export, thread_counts):
    folder = export(lambda x: excite(conv(conv(x, act="relu"), 5, groups=12)), x=image(12))
    x = np.random.default_rng(0).standard_normal([2, 12, 70, 90], "float32")
    first, *others = (predict(folder, x, optimize=True)[0][0] for _ in thread_counts)
    for other in others:
        np.testing.assert_array_equal(other, first)


def test_a_wrong_input_names_the_operator(export):
    folder = export(conv, x=image(12))
    with pytest.raises(ValueError, match=r"conv2d: needs 12 input channels, got shape \[1, 5, 4"):
        predict(folder, np.ones([1, 5, 4, 4], "float32"), optimize=True)


@pytest.mark.parametrize(("side", "is_folded"), [(16, True), (300, False)])
def test_a_large_broadcast_is_left_to_the_run(export, side, is_folded):
    def build(x):
        column, row = (layers.fill_constant(s, "float32", 2) for s in ([side, 1], [1, side]))
        return [x + layers.elementwise_mul(column, row)]

    assert ("elementwise_mul" not in compare(export(build, x=[1]), [1])) == is_folded


@pytest.mark.parametrize("channels", [8, 19])
@pytest.mark.parametrize(("factor", "resizings"), [(2, 0), (4, 0), (3, 3)])
def test_a_pyramid_enlarges_as_it_adds_and_joins(export, channels, factor, resizings):
    def network(large, small):
        large, small = (layers.conv2d(x, channels, 1) for x in (large, small))
        first, second, third = (
            layers.resize_nearest(small, scale=factor, align_corners=False) for _ in range(3)
        )
        gated = layers.sigmoid(large)
        return [layers.concat([layers.tanh(large) + first, second, third + gated], 1), gated]

    folder = export(network, large=image(3), small=image(3))
    # With a batch of one, the sums broadcast.
    for batch in 2, 1:
        steps = compare(folder, [batch, 3, 3 * factor, 5 * factor], [2, 3, 3, 5])
        assert steps.get("nearest_interp", 0) == resizings


@pytest.mark.parametrize("sizes", [[1, 1], [5, 13], [190, 230]])
def test_the_mean_of_a_depthwise_convolution(export, sizes):
    def network(x):
        y = layers.conv2d(x, 19, 3, padding=1, groups=19, act="hard_swish")
        return [y, layers.pool2d(y, pool_type="avg", global_pooling=True)]

    compare(export(network, x=image(19)), [2, 19, *sizes])
