"""The workloads in NumPy, with gradients written out by hand."""

from itertools import cycle
from typing import Any

import numpy as np

from benchmarks.steps.workloads import (
    ADAGRAD_EPSILON,
    ADAM_EPSILON,
    BEAMS,
    BETA1,
    BETA2,
    EXPERTS,
    RATE,
    TINY_LAYERS,
    Array,
    Step,
)


def to_numpy(result: Any) -> Any:
    return np.asarray(result)


def add_rows(table: Array, ids: Array, values: Array) -> Array:
    """Adds in place. `add.at` is several times quicker on one axis than on two."""
    width = table.shape[1]
    flat = ids.reshape(-1, 1) * width + np.arange(width)
    np.add.at(table.reshape(-1), flat.ravel(), values.ravel())
    return table


def gather(x: Array, index: Array, axis: int) -> Step:
    return lambda: x.take(index, axis)


def gather_backward(x: Array, index: Array, seed: Array) -> Step:
    return lambda: add_rows(np.zeros(x.shape, x.dtype), index, seed)


def scatter_rows(x: Array, index: Array, updates: Array) -> Step:
    return lambda: add_rows(x.copy(), index, updates)


def scatter_elements(x: Array, index: Array, updates: Array) -> Step:
    def step() -> Array:
        out = x.copy()
        np.add.at(out.reshape(-1), index[:, 0] * x.shape[1] + index[:, 1], updates)
        return out

    return step


def assignment(x: Array, key: Any, value: Any) -> Step:
    def step() -> Array:
        x[key] = value
        return x

    return step


def assign_strided(x: Array, value: Array) -> Step:
    return assignment(x, np.s_[::2, ::2], value)


def assign_reversed(x: Array, value: Array) -> Step:
    return assignment(x, np.s_[::-1, ::-2], value)


def assign_mask(x: Array, mask: Array) -> Step:
    def step() -> Array:
        np.putmask(x, mask, 0.5)
        return x

    return step


def nonzero(mask: Array) -> Step:
    def step() -> Array:
        flat = np.flatnonzero(mask)  # Much quicker than nonzero on two axes.
        rows = flat // mask.shape[1]
        return np.stack([rows, flat - rows * mask.shape[1]], 1)

    return step


def topk(x: Array, k: int) -> Step:
    def step() -> tuple[Array, Array]:
        index = np.argpartition(x, -k)[:, -k:]
        values = np.take_along_axis(x, index, 1)
        order = np.argsort(-values)
        return np.take_along_axis(values, order, 1), np.take_along_axis(index, order, 1)

    return step


def dist(x: Array, y: Array, p: float) -> Step:
    return lambda: np.linalg.norm((x - y).ravel(), p)


def dist_backward(x: Array, y: Array) -> Step:
    def step() -> tuple[Array, Array]:
        grad = x - y
        grad /= np.linalg.norm(grad)
        return grad, -grad.sum(0)

    return step


class Weight:
    """An array with its optimizer's state."""

    def __init__(self, value: Array, rule: str) -> None:
        self.value, self.rule, self.count = value, rule, 0
        self.means, self.squares = (np.zeros(value.shape, value.dtype) for _ in range(2))

    def update_rows(self, ids: Array, grad: Array) -> None:
        if self.rule == "SGD":
            add_rows(self.value, ids, -RATE * grad)
            return
        rows, inverse = np.unique(ids.ravel(), return_inverse=True)
        merged = np.zeros((len(rows), self.value.shape[1]), grad.dtype)
        self.update(add_rows(merged, inverse, grad), rows)

    def update(self, grad: Array, rows: Any = ...) -> None:
        if self.rule == "Adagrad":
            self.squares[rows] = squares = self.squares[rows] + grad * grad
            self.value[rows] -= RATE * grad / (np.sqrt(squares) + ADAGRAD_EPSILON)
            return
        self.count += 1
        self.means[rows] = means = BETA1 * self.means[rows] + (1 - BETA1) * grad
        self.squares[rows] = squares = BETA2 * self.squares[rows] + (1 - BETA2) * grad * grad
        scale = np.sqrt(squares / (1 - BETA2**self.count)) + ADAM_EPSILON
        self.value[rows] -= RATE / (1 - BETA1**self.count) * means / scale


def embedding(array: Array, ids: Array, seed: Array, rule: str) -> Step:
    table, batches = Weight(array, rule), cycle(ids)

    def step() -> Array:
        batch = next(batches)
        array.take(batch, 0)
        table.update_rows(batch, seed)
        return array

    return step


def sigmoid(x: Array) -> Any:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def deepfm(arrays: list[Array], ids: Array, labels: Array) -> Step:
    factors, linear, w1, w2, w3, b1, b2, b3 = arrays
    weights, batches = [Weight(array, "Adagrad") for array in arrays], cycle(ids)

    def step() -> Array:
        batch = next(batches)
        e = factors.take(batch, 0)
        flat, total = e.reshape(len(e), -1), np.einsum("bfd->bd", e)
        second = 0.5 * (np.vecdot(total, total) - np.vecdot(flat, flat))[:, None]
        h1 = np.maximum(flat @ w1 + b1, 0)
        h2 = np.maximum(h1 @ w2 + b2, 0)
        d3 = (sigmoid(linear.take(batch, 0).sum(1) + second + h2 @ w3 + b3) - labels) / len(e)
        d2 = d3 * w3.T * (h2 > 0)
        d1 = d2 @ w2.T * (h1 > 0)
        de = (d1 @ w1.T).reshape(e.shape) + d3[:, None] * (total[:, None] - e)
        weights[0].update_rows(batch, de)
        weights[1].update_rows(batch, np.broadcast_to(d3, batch.shape))
        grads = [flat.T @ d1, h1.T @ d2, h2.T @ d3, d1.sum(0), d2.sum(0), d3.sum(0)]
        for weight, grad in zip(weights[2:], grads, strict=True):
            weight.update(grad)
        return factors

    return step


def skip_gram(tables: list[Array], word_ids: Array, target_ids: Array, signs: Array) -> Step:
    inputs, outputs = tables
    batches = cycle(zip(word_ids, target_ids, strict=True))

    def step() -> Array:
        words, targets = next(batches)
        u, v = inputs.take(words, 0), outputs.take(targets, 0)
        pull = RATE * signs * sigmoid(-signs * np.vecdot(v, u[:, None]))
        add_rows(outputs, targets, pull[:, :, None] * u[:, None])
        return add_rows(inputs, words, pull[:, None] @ v)

    return step


def switch_experts(x: Array, gate: Array, ups: Array, downs: Array, seed: Array) -> Step:
    def step() -> Any:
        scores = x @ gate
        chances = np.exp(scores - scores.max(1, keepdims=True))
        chances /= chances.sum(1, keepdims=True)
        choices, weights = chances.argmax(1), chances.max(1, keepdims=True)
        ends = np.bincount(choices, minlength=EXPERTS).cumsum()
        queues = np.split(choices.argsort(stable=True), ends[:-1])
        out, x_grad, grads = np.empty_like(x), np.empty_like(x), []
        for queue, up, down in zip(queues, ups, downs, strict=True):
            tokens, answer_grad = x[queue], seed[queue] * weights[queue]
            hidden = np.maximum(tokens @ up, 0)
            out[queue] = hidden @ down
            hidden_grad = (answer_grad @ down.T) * (hidden > 0)
            x_grad[queue] = hidden_grad @ up.T
            grads += [tokens.T @ hidden_grad, hidden.T @ answer_grad]
        out *= weights
        pull = np.einsum("ij,ij->i", out, seed)
        scores_grad = chances * -pull[:, None]
        scores_grad[np.arange(len(x)), choices] += pull
        return out, x_grad + scores_grad @ gate.T, x.T @ scores_grad, grads[0]

    return step


def beam_step(logits: Array, scores: Array, states: Array) -> Step:
    batch, _, words = logits.shape

    def step() -> Any:
        totals = logits - logits.max(2, keepdims=True)
        totals += (scores - np.log(np.exp(totals).sum(2)))[..., None]
        totals = totals.reshape(batch, -1)
        places = totals.argpartition(-BEAMS)[:, -BEAMS:]
        places = np.take_along_axis(places, np.take_along_axis(-totals, places, 1).argsort(), 1)
        parents = places // words + np.arange(batch)[:, None] * BEAMS
        kept = states.reshape(batch * BEAMS, -1)[parents.ravel()]
        return np.take_along_axis(totals, places, 1), places % words, kept

    return step


def tiny_add(x: Array, y: Array) -> Step:
    return lambda: x + y


def tiny_assign(x: Array) -> Step:
    return assignment(x, (0, 1), 0.5)


def tiny_backward(x: Array, w: Array, b: Array) -> Step:
    def step() -> tuple[Any, Any]:
        states = [x]
        for _ in range(TINY_LAYERS):
            states.append(np.tanh(states[-1] * w + b))
        states[-1].sum()
        grad, dw, db = 1.0, 0.0, 0.0
        for layer in range(TINY_LAYERS, 0, -1):
            inner = grad * (1 - states[layer] * states[layer])
            grad, dw, db = inner * w, dw + inner * states[layer - 1], db + inner
        return dw, db

    return step
