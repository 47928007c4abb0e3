"""Each sparse function and layer, with the gradients of its values."""

from functools import partial

import numpy as np

import umiak
from tests.layers.layer_table import draw_weights
from tests.scenarios.operands import drawn, gradients
from tests.scenarios.scenario_table import Scenario
from tests.scenarios.sparse_scenarios import parts
from umiak import sparse

F = sparse.nn.functional
MATRIX, IMAGES, VOLUMES = (3, 4), (1, 5, 5, 2), (1, 3, 5, 5, 2)


def entries(shape):
    """A COO tensor with an entry at every third place; images and volumes have dense channels."""
    places = shape if len(shape) == 2 else shape[:-1]
    indices = np.array(np.unravel_index(np.arange(0, np.prod(places), 3), places))
    values = drawn(indices.shape[1], *shape[len(places) :]).detach()
    x = sparse.sparse_coo_tensor(indices, values, shape).detach()
    x.stop_gradient = False
    return x


def differentiated(function, x, *others, weights=()):
    out = function(x, *others)
    sources = [each for each in (x, *others, *weights) if isinstance(each, umiak.Tensor)]
    grads = gradients(out.values() if out.is_sparse() else out, *sources)
    return [each.to_dense() if each.is_sparse() else each for each in (out, *grads)]


def call(path, shape, *args, dense=(), unlike=None, **kwargs):
    """A scenario of a function of sparse entries, dense tensors of those shapes and the rest."""

    def run():
        home, _, name = path.partition(":")[0].rpartition(".")
        function = partial(getattr(F if home else sparse, name), **kwargs)
        return differentiated(function, entries(shape), *(drawn(*each) for each in dense), *args)

    return Scenario(f"sparse.{path}", run, unlike)


def pair(name):
    return differentiated(getattr(sparse, name), entries(MATRIX), entries(MATRIX))


def layer(name, shape, *args, unlike=None, **kwargs):
    def run():
        made = getattr(sparse.nn, name.partition(":")[0])(*args, **kwargs)
        draw_weights(made)
        weights = [each for each in made.parameters() if not each.stop_gradient]
        return differentiated(made, entries(shape), weights=weights), made.state_dict()

    return Scenario(f"sparse.nn.{name}", run, unlike)


def cancelled():
    """An entry that comes out as zero stays, whether or not the two have the same entries."""
    x, y = (umiak.to_tensor([[1.0, 0], [2, last]]).to_sparse_coo(2) for last in (0, 3))
    pairs = (x, x), (x, y), (x.to_sparse_csr(), y.to_sparse_csr())
    return [(parts(sparse.subtract(a, b)), parts(sparse.add(a, sparse.neg(b)))) for a, b in pairs]


def quotient():
    x, y = (drawn(2, 3).detach().to_sparse_coo(2) for _ in range(2))
    return parts(sparse.divide(x, y)), parts(sparse.divide(x, 2))


def masked():
    x = drawn(*MATRIX)
    out = sparse.mask_as(x, entries(MATRIX).detach())
    return parts(out), gradients(out.values(), x)


CEILING = "`ceil_mode` of `sparse.nn.functional.max_pool3d`"
DILATED = "a submanifold convolution with an even kernel or a dilation"
UNARY = "abs asin asinh atan atanh deg2rad expm1 log1p neg rad2deg sin sinh square tan tanh"
SCENARIOS = [
    *(call(name, MATRIX) for name in UNARY.split()),
    Scenario(
        "sparse.sqrt", lambda: differentiated(lambda x: sparse.sqrt(sparse.abs(x)), entries(MATRIX))
    ),
    call("pow", MATRIX, 3),
    call("cast", MATRIX, "int32", "float64"),
    call("reshape", MATRIX, [2, -1]),
    call("slice", MATRIX, [0, 1], [1, -3], [3, 9]),
    call("sum", MATRIX, 1, "float64", True),
    *(Scenario(f"sparse.{name}", partial(pair, name)) for name in ("add", "subtract", "multiply")),
    Scenario("sparse.subtract:zeros", cancelled),
    Scenario("sparse.divide", quotient),
    Scenario("sparse.mask_as", masked),
    Scenario("sparse.isnan", lambda: parts(sparse.isnan(sparse.sqrt(entries(MATRIX).detach())))),
    Scenario("sparse.is_same_shape", lambda: sparse.is_same_shape(entries(MATRIX), drawn(4, 3))),
    call("nn.functional.relu", MATRIX),
    call("nn.functional.relu6", MATRIX),
    call("nn.functional.leaky_relu", MATRIX, 0.3),
    call("nn.functional.softmax", MATRIX, 0),
    call("nn.functional.max_pool3d", VOLUMES, 3, 2, 1),
    call("nn.functional.conv2d", IMAGES, 2, 1, 2, dense=[(2, 2, 2, 3), (3,)]),
    call("nn.functional.conv3d", VOLUMES, 2, 1, 2, dense=[(2, 2, 2, 2, 3), (3,)]),
    call("nn.functional.subm_conv2d", IMAGES, 1, 1, dense=[(3, 3, 2, 3), (3,)], key="a"),
    call("nn.functional.subm_conv3d", VOLUMES, 1, 1, dense=[(3, 3, 3, 2, 3), (3,)], key="a"),
    call("nn.functional.max_pool3d:ceiling", VOLUMES, 2, ceil_mode=True, unlike=CEILING),
    call(
        "nn.functional.subm_conv2d:dilated",
        IMAGES,
        dense=[(3, 3, 2, 3)],
        dilation=2,
        unlike=DILATED,
    ),
    call(
        "nn.functional.subm_conv3d:dilated",
        VOLUMES,
        dense=[(1, 3, 3, 2, 3)],
        dilation=2,
        unlike=DILATED,
    ),
    layer("MaxPool3D:ceiling", VOLUMES, 2, ceil_mode=True, unlike=CEILING),
    layer("SubmConv2D:dilated", IMAGES, 2, 3, 3, dilation=2, unlike=DILATED),
    layer("SubmConv3D:dilated", VOLUMES, 2, 3, [1, 3, 3], dilation=2, unlike=DILATED),
    layer("ReLU", MATRIX),
    layer("ReLU6", MATRIX),
    layer("LeakyReLU", MATRIX, 0.3),
    layer("Softmax", MATRIX, 0),
    layer("MaxPool3D", VOLUMES, 3, 2, 1),
    layer("BatchNorm", IMAGES, 2, 0.5, 0.1, data_format="NHWC", use_global_stats=False),
    layer("Conv2D", IMAGES, 2, 3, 2, 2, 1, 2),
    layer("Conv3D", VOLUMES, 2, 3, 2, 2, 1, 2),
    layer("SubmConv2D", IMAGES, 2, 3, 3, padding=1, key="a"),
    layer("SubmConv3D", VOLUMES, 2, 3, 3, padding=1, key="a"),
]
