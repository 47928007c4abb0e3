"""`sparse.nn` against dense functions."""

import numpy as np
import pytest

import umiak
from tests.sparse.dense_twins import Dense, Sparse, check
from umiak import sparse
from umiak.nn import functional as F
from umiak.sparse.nn import functional as S

IMAGE, VOLUME = Sparse(2, 5, 6, 2, dense_axes=1), Sparse(2, 3, 4, 5, 2, dense_axes=1, entries=15)


def softmax(x, axis):
    powers = x.exp() * (x != 0).astype(x.dtype)
    sums = powers.sum(axis, keepdim=True)
    return powers / (sums + (sums == 0).astype(x.dtype))


def convolution(submanifold=False, **settings):
    def twin(x, weight, bias):
        convolve, layout = (F.conv2d, "NHWC") if x.ndim == 4 else (F.conv3d, "NDHWC")
        own = {"padding": "same", **settings} if submanifold else settings
        weight = weight.moveaxis([-1, -2], [0, 1])
        used = x if submanifold else convolve(x, umiak.ones_like(weight), data_format=layout, **own)
        return convolve(x, weight, bias, data_format=layout, **own) * (used[..., :1] != 0).astype(
            x.dtype
        )

    def function(x, *weights):
        return getattr(S, f"{'subm_' * submanifold}conv{x.ndim - 2}d")(x, *weights, **settings)

    return function, twin


def pooling(*args, **kwargs):
    return [lambda x, m=m: m.max_pool3d(x, *args, data_format="NDHWC", **kwargs) for m in (S, F)]


PADDING, ALLOWED = np.float64([[1, 0, 1], [0, 0, 0]]), np.tril(np.ones((3, 3)))


def attention(q, k, v, mask):
    used = (mask != 0).reshape([2, 2, 3, 3]).numpy() * PADDING[:, None, None] * ALLOWED
    return softmax(q @ k.mT / 2 * umiak.to_tensor(used), -1) @ v


FLAT, DEEP = [IMAGE, Dense(3, 2, 2, 3), Dense(3)], [VOLUME, Dense(3, 3, 3, 2, 3), Dense(3)]
CASES = {
    "relu": (lambda x: sparse.nn.ReLU()(x - x * x * 5), lambda x: F.relu(x - x * x * 5), [IMAGE]),
    "relu6": (lambda x: sparse.nn.ReLU6()(x * 40), lambda x: F.relu6(x * 40), [IMAGE]),
    "leaky_relu": (lambda x: sparse.nn.LeakyReLU(0.3)(-x), lambda x: -0.3 * x, [IMAGE]),
    "softmax": (S.softmax, lambda x: softmax(x, -1), [Sparse(2, 3, 4)]),
    "softmax first": (sparse.nn.Softmax(0), lambda x: softmax(x, 0), [IMAGE]),
    "softmax dense": (S.softmax, lambda x: softmax(x, -1), [IMAGE]),
    "softmax empty": (S.softmax, lambda x: softmax(x, -1), [Sparse(2, 3, entries=0)]),
    "conv2d": (*convolution(stride=[2, 1], padding=[1, 0, 2, 1], dilation=[1, 2]), FLAT),
    "conv2d same": (*convolution(stride=2, padding="same"), FLAT),
    "conv2d empty": (*convolution(), [Sparse(1, 4, 4, 2, dense_axes=1, entries=0), *FLAT[1:]]),
    "conv3d": (*convolution(padding=1, stride=2), DEEP),
    "subm_conv2d": (*convolution(True), [IMAGE, Dense(3, 5, 2, 3), Dense(3)]),
    "subm_conv3d": (*convolution(True, dilation=2, padding=2), DEEP),
    "max_pool3d": (*pooling(3, 2, 1), [VOLUME]),
    "max_pool3d ceil": (*pooling(2, ceil_mode=True), [VOLUME]),
    "attention": (
        lambda *x: S.attention(*x, umiak.to_tensor(PADDING), umiak.to_tensor(ALLOWED)),
        attention,
        [*[Dense(2, 2, 3, 4)] * 3, Sparse(4, 3, 3, entries=40)],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_values_and_two_gradients_are_the_dense_twins(name, rng):
    check(*CASES[name], "csr", rng)


def test_unsorted_entries_convolve_as_sorted_ones(rng):
    places = np.unravel_index(rng.permutation(40)[:25], (2, 4, 5))
    x = sparse.sparse_coo_tensor(places, rng.normal(size=(25, 2)), [2, 4, 5, 2])
    weight = umiak.randn([3, 3, 2, 2], "float64")
    for convolve in (S.conv2d, S.subm_conv2d):
        found, expected = (convolve(each, weight).to_dense() for each in (x, x.coalesce()))
        np.testing.assert_allclose(found, expected)


def test_softmax_is_right_at_extreme_values():
    x = sparse.sparse_coo_tensor([[1, 0, 1, 0], [0, 0, 1, 1]], [-1e30, 1e30, -1e30, 1.0])
    assert S.softmax(x).to_dense().tolist() == [[1, 0], [0.5, 0.5]]


def test_a_network_trains_and_its_submanifold_layers_share_a_rulebook(rng):
    nn = sparse.nn
    first = [nn.SubmConv3D(2, 4, 3, key="a"), nn.BatchNorm(4), nn.ReLU(), nn.SubmConv3D(4, 4, 3)]
    net = umiak.nn.Sequential(*first, nn.MaxPool3D(2, ceil_mode=True), nn.Conv3D(4, 1, 2))
    net = nn.SyncBatchNorm.convert_sync_batchnorm(net)
    assert type(net[1]) is nn.SyncBatchNorm
    values, make = VOLUME.draw(rng, "coo")
    x, losses = make(values.astype("float32")).coalesce().detach(), []
    optimizer = umiak.optimizer.Adam(0.02, parameters=net.parameters())
    for _ in range(20):
        loss = net(x).values().square().mean()
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        losses.append(float(loss))
    assert losses[-1] < losses[0] / 4
    assert sum(hasattr(kept, "sources") for kept in x._pattern._kept.values()) == 2
