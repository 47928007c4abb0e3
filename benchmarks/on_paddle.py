"""The workloads in Paddle's API. umiak runs this same file."""

from itertools import cycle
from typing import Any

import paddle
import paddle.nn.functional as F
from paddle import to_tensor as tensor

from workloads import ADAGRAD_EPSILON, RATE, TINY_LAYERS, Array, Step


def to_numpy(result: Any) -> Any:
    return result.numpy()


def leaf(array: Array) -> Any:
    return tensor(array, stop_gradient=False)


def parameter(array: Array) -> Any:
    zero = paddle.nn.initializer.Constant(0.0)
    weight = paddle.create_parameter(list(array.shape), "float32", default_initializer=zero)
    weight.set_value(array)
    return weight


def make_optimizer(rule: str, weights: list[Any]) -> Any:
    if rule == "SGD":
        return paddle.optimizer.SGD(RATE, weights)
    if rule == "Adagrad":
        return paddle.optimizer.Adagrad(RATE, ADAGRAD_EPSILON, weights)
    return paddle.optimizer.Adam(RATE, parameters=weights, lazy_mode=True)


def gather(array: Array, ids: Array, axis: int) -> Step:
    x, index = tensor(array), tensor(ids)
    return lambda: paddle.gather(x, index, axis)


def gather_backward(array: Array, ids: Array, upstream: Array) -> Step:
    x, seed = leaf(array), tensor(upstream)
    out = paddle.gather(x, tensor(ids))
    return lambda: paddle.grad([out], [x], [seed], retain_graph=True)


def scatter_rows(array: Array, ids: Array, values: Array) -> Step:
    return scatter_elements(array, ids[:, None], values)


def scatter_elements(array: Array, ids: Array, values: Array) -> Step:
    x, index, updates = tensor(array), tensor(ids), tensor(values)
    return lambda: paddle.scatter_nd_add(x, index, updates)


def assignment(x: Any, key: Any, value: Any) -> Step:
    def step() -> Any:
        x[key] = value
        return x

    return step


def assign_strided(array: Array, values: Array) -> Step:
    return assignment(tensor(array), (slice(None, None, 2),) * 2, tensor(values))


def assign_reversed(array: Array, values: Array) -> Step:
    return assignment(tensor(array), (slice(None, None, -1), slice(None, None, -2)), tensor(values))


def assign_mask(array: Array, mask: Array) -> Step:
    return assignment(tensor(array), tensor(mask), 0.5)


def nonzero(array: Array) -> Step:
    mask = tensor(array)
    return lambda: paddle.nonzero(mask)


def topk(array: Array, k: int) -> Step:
    x = tensor(array)
    return lambda: paddle.topk(x, k)


def dist(left: Array, right: Array, p: float) -> Step:
    x, y = tensor(left), tensor(right)
    return lambda: paddle.dist(x, y, p)


def dist_backward(left: Array, right: Array) -> Step:
    x, y = leaf(left), leaf(right)
    return lambda: paddle.grad([paddle.dist(x, y, 2)], [x, y])


def embedding(array: Array, ids: Array, upstream: Array, rule: str) -> Step:
    table, seed, batches = parameter(array), tensor(upstream), cycle(map(tensor, ids))
    optimizer = make_optimizer(rule, [table])

    def step() -> Any:
        F.embedding(next(batches), table, sparse=True).backward(seed)
        optimizer.step()
        optimizer.clear_grad(set_to_zero=False)
        return table

    return step


def deepfm(arrays: list[Array], ids: Array, clicks: Array) -> Step:
    factors, linear, w1, w2, w3, b1, b2, b3 = weights = [parameter(array) for array in arrays]
    labels, batches = tensor(clicks), cycle(map(tensor, ids))
    optimizer = make_optimizer("Adagrad", weights)

    def step() -> Any:
        batch = next(batches)
        e = F.embedding(batch, factors, sparse=True)
        first = F.embedding(batch, linear, sparse=True).sum(1)
        second = 0.5 * (e.sum(1).square() - e.square().sum(1)).sum(1, keepdim=True)
        hidden = F.relu(F.linear(F.relu(F.linear(e.flatten(1), w1, b1)), w2, b2))
        logits = first + second + F.linear(hidden, w3, b3)
        F.binary_cross_entropy_with_logits(logits, labels).backward()
        optimizer.step()
        optimizer.clear_grad(set_to_zero=False)
        return factors

    return step


def skip_gram(arrays: list[Array], word_ids: Array, target_ids: Array, sides: Array) -> Step:
    inputs, outputs = tables = [parameter(array) for array in arrays]
    signs = tensor(sides)
    batches = cycle(zip(map(tensor, word_ids), map(tensor, target_ids), strict=True))
    optimizer = make_optimizer("SGD", tables)

    def step() -> Any:
        words, targets = next(batches)
        u = F.embedding(words, inputs, sparse=True)
        v = F.embedding(targets, outputs, sparse=True)
        scores = paddle.matmul(v, u.unsqueeze(2)).squeeze(2)
        (-F.log_sigmoid(scores * signs).sum()).backward()
        optimizer.step()
        optimizer.clear_grad(set_to_zero=False)
        return inputs

    return step


def tiny_add(left: Array, right: Array) -> Step:
    x, y = tensor(left), tensor(right)
    return lambda: x + y


def tiny_assign(array: Array) -> Step:
    return assignment(tensor(array), (0, 1), 0.5)


def tiny_backward(start: Array, gain: Array, bias: Array) -> Step:
    x, w, b = tensor(start), leaf(gain), leaf(bias)

    def step() -> Any:
        h = x
        for _ in range(TINY_LAYERS):
            h = (h * w + b).tanh()
        return paddle.grad([h.sum()], [w, b])

    return step
