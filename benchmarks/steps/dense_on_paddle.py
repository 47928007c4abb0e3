"""The dense workloads in Paddle's API. A training step returns its loss."""

from collections.abc import Callable
from typing import Any

import paddle
import paddle.nn.functional as F
from paddle import to_tensor as tensor

from benchmarks.steps.on_paddle import marked, parameter
from benchmarks.steps.workloads import HEADS, MOMENTUM, RATE, Array, Step


def matmul(left: Array, right: Array) -> Step:
    x, y = tensor(left), tensor(right)
    return lambda: x @ y


def softmax(array: Array) -> Step:
    x = tensor(array)
    return lambda: F.softmax(x)


def layer_norm(*arrays: Array) -> Step:
    x, gain, shift = map(tensor, arrays)
    return lambda: F.layer_norm(x, gain.shape, gain, shift)


def training(weights: list[Any], loss: Callable[[], Any]) -> Step:
    optimizer = paddle.optimizer.Momentum(RATE, MOMENTUM, weights)
    loss = marked(loss)

    def step() -> Any:
        value = loss()
        value.backward()
        optimizer.step()
        optimizer.clear_grad(set_to_zero=False)
        return value

    return step


def mlp(arrays: list[Array], inputs: Array, classes: Array) -> Step:
    w, x, labels = list(map(parameter, arrays)), tensor(inputs), tensor(classes)

    def loss() -> Any:
        hidden = F.relu(F.linear(F.relu(F.linear(x, *w[:2])), *w[2:4]))
        return F.cross_entropy(F.linear(hidden, *w[4:]), labels)

    return training(w, loss)


def small_resnet(arrays: list[Array], images: Array, classes: Array) -> Step:
    w, x, labels = list(map(parameter, arrays)), tensor(images), tensor(classes)
    running = [(paddle.zeros([64]), paddle.ones([64])) for _ in range(7)]

    def unit(h: Any, i: int) -> Any:
        h = F.conv2d(h, w[3 * i], padding=1)
        return F.batch_norm(h, *running[i], w[3 * i + 1], w[3 * i + 2], training=True)

    def loss() -> Any:
        h = F.relu(unit(x, 0))
        for i in (1, 3, 5):
            h = F.max_pool2d(F.relu(h + unit(F.relu(unit(h, i)), i + 1)), 2)
        return F.cross_entropy(F.linear(h.mean([2, 3]), *w[-2:]), labels)

    return training(w, loss)


def transformer_layer(arrays: list[Array], inputs: Array, targets: Array) -> Step:
    w, x, y = list(map(parameter, arrays)), tensor(inputs), tensor(targets)
    batch, length, width = inputs.shape

    def loss() -> Any:
        heads = F.linear(x, *w[:2]).reshape([batch, length, 3, HEADS, -1]).unbind(2)
        attended = F.scaled_dot_product_attention(*heads).reshape([batch, length, width])
        h = F.layer_norm(x + F.linear(attended, *w[2:4]), [width], *w[8:10])
        h = F.layer_norm(h + F.linear(F.relu(F.linear(h, *w[4:6])), *w[6:8]), [width], *w[10:])
        return F.mse_loss(h, y)

    return training(w, loss)


def lstm_layer(arrays: list[Array], inputs: Array, targets: Array) -> Step:
    layer, x, y = paddle.nn.LSTM(256, 256), tensor(inputs), tensor(targets)
    for weight, array in zip(layer.parameters(), arrays, strict=True):
        weight.set_value(array)
    return training(layer.parameters(), lambda: F.mse_loss(layer(x)[0], y))
