"""The dense workloads in PyTorch."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from benchmarks.steps.on_torch import leaf, marked, tensor
from benchmarks.steps.workloads import HEADS, MOMENTUM, RATE, Array, Step


def matmul(left: Array, right: Array) -> Step:
    x, y = tensor(left), tensor(right)
    return lambda: x @ y


def softmax(array: Array) -> Step:
    x = tensor(array)
    return lambda: F.softmax(x, -1)


def layer_norm(*arrays: Array) -> Step:
    x, gain, shift = map(tensor, arrays)
    return lambda: F.layer_norm(x, gain.shape, gain, shift)


def weights_of(arrays: list[Array]) -> list[Any]:
    """PyTorch keeps a layer's matrix transposed."""
    return [leaf(array.T.copy() if array.ndim == 2 else array) for array in arrays]


def training(weights: list[Any], loss: Callable[[], Any]) -> Step:
    optimizer = torch.optim.SGD(weights, RATE, MOMENTUM, fused=True)
    loss = marked(loss)

    def step() -> Any:
        value = loss()
        value.backward()
        optimizer.step()
        optimizer.zero_grad()
        return value

    return step


def mlp(arrays: list[Array], inputs: Array, classes: Array) -> Step:
    w, x, labels = weights_of(arrays), tensor(inputs), tensor(classes)

    def loss() -> Any:
        hidden = F.relu(F.linear(F.relu(F.linear(x, *w[:2])), *w[2:4]))
        return F.cross_entropy(F.linear(hidden, *w[4:]), labels)

    return training(w, loss)


def small_resnet(arrays: list[Array], images: Array, classes: Array) -> Step:
    w, x, labels = weights_of(arrays), tensor(images), tensor(classes)
    running = [(x.new_zeros(64), x.new_ones(64)) for _ in range(7)]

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
    w, x, y = weights_of(arrays), tensor(inputs), tensor(targets)
    batch, length, width = inputs.shape

    def loss() -> Any:
        heads = F.linear(x, *w[:2]).view(batch, length, 3, HEADS, -1).transpose(1, 3).unbind(2)
        attended = F.scaled_dot_product_attention(*heads).transpose(1, 2).reshape(x.shape)
        h = F.layer_norm(x + F.linear(attended, *w[2:4]), [width], *w[8:10])
        h = F.layer_norm(h + F.linear(F.relu(F.linear(h, *w[4:6])), *w[6:8]), [width], *w[10:])
        return F.mse_loss(h, y)

    return training(w, loss)


def lstm_layer(arrays: list[Array], inputs: Array, targets: Array) -> Step:
    x, y = tensor(inputs), tensor(targets)
    layer = torch.nn.LSTM(256, 256, batch_first=True, device=x.device)
    for weight, array in zip(layer.parameters(), arrays, strict=True):
        weight.detach().copy_(tensor(array))
    return training(list(layer.parameters()), lambda: F.mse_loss(layer(x)[0], y))
