"""The channels-last layout of 16-bit images is kept by a network's ops, and never shows."""

import numpy as np
import pytest

import umiak
from tests.gpu.comparing import agree, floats, whole
from umiak import nn
from umiak._core import has_hidden_layout
from umiak.nn import functional as F


def convolved(x=None, w=None):
    x = umiak.to_tensor(whole(2, 3, 6, 10, dtype="float16")) if x is None else x
    w = umiak.to_tensor(whole(8, 3, 3, 3, dtype="float16")) if w is None else w
    y = F.conv2d(x, w, padding=1)
    assert has_hidden_layout(y) == y.place.is_gpu_place()
    return y


def test_a_residual_network_keeps_it_in_both_passes():
    model, kept = umiak.vision.models.resnet18(num_classes=3), []

    def look(_layer, _inputs, y):
        kept.append(has_hidden_layout(y))

    for layer in model.sublayers():
        if isinstance(layer, nn.Conv2D | nn.BatchNorm2D | nn.ReLU | nn.MaxPool2D):
            layer.register_forward_post_hook(look)
    x = umiak.rand([2, 3, 64, 64])
    with umiak.amp.auto_cast(dtype="bfloat16"):
        stem = model.conv1(x)
        y = model.layer2(model.layer1(model.maxpool(model.relu(model.bn1(stem))))).mean()
    assert len(kept) > 20 and all(kept) and has_hidden_layout(stem)
    y.backward()
    assert model.conv1.weight.grad.is_contiguous() and model.conv1.weight.grad.any()


def test_strides_are_paddles():
    assert convolved().is_contiguous()
    assert convolved().strides == [480, 60, 10, 1]
    assert convolved().numpy().flags.c_contiguous
    assert umiak.from_dlpack(umiak.to_dlpack(convolved())).is_contiguous()


@pytest.mark.parametrize(
    "alias",
    [
        lambda y: y.reshape([-1]),
        lambda y: y.view([2, -1]),
        lambda y: y.flatten(2),
        lambda y: y.detach().reshape([-1]),
        lambda y: y[1].flatten(),
        lambda y: umiak.from_dlpack(y).flatten(),
    ],
)
def test_a_write_through_an_alias_is_seen(alias):
    y = convolved()
    alias(y)[...] = 3
    assert (y[1] == 3).all()


@pytest.mark.parametrize(
    "then",
    [
        lambda y: y * (y[:, :1] / 256) + umiak.ones(y.shape, y.dtype).to(y.place),
        lambda y: umiak.where(y > 0, y, y.astype("float32").astype("float16") * 2),
        lambda y: F.hardswish(y.clip(-9, 9)),
        lambda y: umiak.concat([y, F.relu(y)], 1),
        lambda y: (y + 1).add_(y),
        lambda y: y.sum([2, 3]),
        lambda y: y.cumsum(1),
        lambda y: F.softmax(y / 64, 1),
        lambda y: F.layer_norm(y, [6, 10]),
        lambda y: F.max_pool2d(y, 3, 2, 1, return_mask=True),
        lambda y: F.max_pool2d(y, 2, data_format="NHWC"),
        lambda y: F.avg_pool2d(y, 2),
        lambda y: F.interpolate(y, scale_factor=2),
        lambda y: F.batch_norm(y, *umiak.ones([2, 8]).to(y.place), training=True),
        lambda y: F.batch_norm(
            y, *umiak.ones([2, 10]).to(y.place), training=True, data_format="NHWC"
        ),
        lambda y: F.conv2d(y / 64, y[:, :, :3, :3] / 64, y[0, :2, 0, 0], padding=[0, 1, 2, 0]),
        lambda y: F.conv2d_transpose(y / 64, y.reshape([8, -1, 2, 2])[:, :8] / 64, stride=2),
        lambda y: (y / 64) @ (y / 64).mT,
        lambda y: umiak.gather(y, umiak.to_tensor([3, 1, 1], place=y.place), 1),
        lambda y: (umiak.seed(1), F.dropout(y))[1],
    ],
)
def test_any_op_takes_it(then):
    arrays = whole(2, 3, 6, 10, dtype="float16"), whole(8, 3, 3, 3, dtype="float16")
    agree(lambda x, w: then(convolved(x, w)), *arrays, tolerance=4e-3, gradients=True)


def test_a_gradient_of_second_order_passes_through_it():
    def penalty(x, w):
        ones = umiak.ones([2, 8]).to(x.place)
        y = F.max_pool2d(F.silu(F.batch_norm(convolved(x, w), *ones, training=True)), 2)
        return umiak.grad(y.sum(), x, create_graph=True)[0]

    arrays = floats(2, 3, 6, 10, dtype="float16"), floats(8, 3, 3, 3, dtype="float16")
    agree(penalty, *arrays, tolerance=1e-2, gradients=True)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("layout", ["NLC", "NHWC", "NDHWC"])
def test_images_that_are_channels_last_by_name(dtype, layout):
    rank = len(layout) - 2
    x, w = whole(2, *[6] * rank, 8, dtype=dtype), np.sign(whole(4, 8, *[3] * rank, dtype=dtype))

    def convolve(a, b):
        y = getattr(F, f"conv{rank}d")(a, b, b.flatten()[:4], data_format=layout)
        assert y.is_contiguous()
        return y

    agree(convolve, x, w, tolerance=1e-3, gradients=True)
