"""The workloads in JAX: each is one jitted function, and what it updates is donated.

JAX has no sparse gradients, so training differentiates by the rows that were looked up and writes
them back. Its indices are int32, and are promised to be in range where the others check them.
"""

from collections.abc import Callable
from itertools import cycle
from typing import Any

import jax
import jax.numpy as jnp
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

UNCHECKED = "promise_in_bounds"


def to_numpy(result: Any) -> Any:
    return np.asarray(result)


def on_device(arrays: Any) -> Any:
    return jax.tree.map(jnp.array, arrays)


def pure(function: Callable[..., Any], *arrays: Array) -> Step:
    compiled, inputs = jax.jit(function), on_device(arrays)
    if isinstance(compiled(*inputs), jax.Array):
        return lambda: compiled(*inputs).block_until_ready()
    return lambda: jax.block_until_ready(compiled(*inputs))


def in_place(function: Callable[..., Any], array: Array, *arrays: Array) -> Step:
    compiled, x, inputs = jax.jit(function, donate_argnums=0), jnp.array(array), on_device(arrays)

    def step() -> Any:
        nonlocal x
        x = compiled(x, *inputs)
        return x.block_until_ready()

    return step


def training(function: Callable[..., Any], state: list[Any], batches: Any, *fixed: Array) -> Step:
    """`function` returns the new state, which is a list of (weight, moments), and a by-product."""
    compiled, state = jax.jit(function, donate_argnums=0), on_device(state)
    upcoming, inputs = cycle(on_device(list(batches))), on_device(fixed)

    def step() -> Any:
        nonlocal state
        state, _ = jax.block_until_ready(compiled(state, next(upcoming), *inputs))
        return state[0][0]

    return step


def rows_of(table: Any, ids: Any) -> Any:
    return table.at[ids].get(mode=UNCHECKED)


def gather(array: Array, ids: Array, axis: int) -> Step:
    key = (slice(None),) * axis
    return pure(lambda x, index: rows_of(x, (*key, index)), array, ids)


def gather_backward(array: Array, ids: Array, upstream: Array) -> Step:
    def gradient(x: Any, index: Any, seed: Any) -> Any:
        return jax.vjp(lambda table: rows_of(table, index), x)[1](seed)[0]

    return pure(gradient, array, ids, upstream)


def scatter_rows(array: Array, ids: Array, values: Array) -> Step:
    return pure(lambda x, i, updates: x.at[i].add(updates, mode=UNCHECKED), array, ids, values)


def scatter_elements(array: Array, ids: Array, values: Array) -> Step:
    return pure(lambda x, i, v: x.at[i[:, 0], i[:, 1]].add(v, mode=UNCHECKED), array, ids, values)


def assign_strided(array: Array, values: Array) -> Step:
    return in_place(lambda x, value: x.at[::2, ::2].set(value), array, values)


def assign_reversed(array: Array, values: Array) -> Step:
    return in_place(lambda x, value: x.at[::-1, ::-2].set(value), array, values)


def assign_mask(array: Array, chosen: Array) -> Step:
    return in_place(lambda x, mask: jnp.where(mask, 0.5, x), array, chosen)


def nonzero(array: Array) -> Step:
    count = int(array.sum())  # jit must be told the result's size.
    return pure(lambda mask: jnp.argwhere(mask, size=count), array)


def topk(array: Array, k: int) -> Step:
    return pure(lambda x: jax.lax.top_k(x, k), array)


def dist(left: Array, right: Array, p: float) -> Step:
    return pure(lambda x, y: jnp.linalg.vector_norm(x - y, ord=p), left, right)


def dist_backward(left: Array, right: Array) -> Step:
    return pure(jax.grad(lambda x, y: jnp.linalg.vector_norm(x - y), (0, 1)), left, right)


def with_moments(rule: str, weight: Array) -> tuple[Array, list[Any]]:
    zeros = np.zeros_like(weight)
    return weight, {"SGD": [], "Adagrad": [zeros], "lazy Adam": [zeros, zeros, np.float32(0)]}[rule]


def update_rows(rule: str, table: Any, moments: list[Any], ids: Any, grad: Any) -> Any:
    ids, grad = ids.ravel(), grad.reshape(-1, table.shape[1])
    if rule == "SGD":
        return table.at[ids].add(-RATE * grad, mode=UNCHECKED), []
    # Duplicates merge into the position of one of them, which is much quicker than jnp.unique.
    positions = jnp.arange(len(ids))
    winners = jnp.zeros(len(table), "int32").at[ids].set(positions, mode=UNCHECKED)[ids]
    grad = jnp.zeros_like(grad).at[winners].add(grad, mode=UNCHECKED)
    rows = jnp.where(winners == positions, ids, len(table))  # The others' writes are dropped.
    if rule == "Adagrad":
        squares = moments[0].at[rows].add(grad * grad, mode="drop")
        change = grad / (jnp.sqrt(rows_of(squares, ids)) + ADAGRAD_EPSILON)
        return table.at[rows].add(-RATE * change, mode="drop"), [squares]
    means, squares, count = moments
    means = means.at[rows].set(BETA1 * rows_of(means, ids) + (1 - BETA1) * grad, mode="drop")
    square = BETA2 * rows_of(squares, ids) + (1 - BETA2) * grad * grad
    squares, count = squares.at[rows].set(square, mode="drop"), count + 1
    scale = jnp.sqrt(rows_of(squares, ids) / (1 - BETA2**count)) + ADAM_EPSILON
    change = rows_of(means, ids) / (1 - BETA1**count) / scale
    return table.at[rows].add(-RATE * change, mode="drop"), [means, squares, count]


def embedding(array: Array, ids: Array, upstream: Array, rule: str) -> Step:
    def step(state: list[Any], batch: Any, seed: Any) -> Any:
        # Using the lookup in the update makes XLA order them, where it would else copy the table.
        out = rows_of(state[0][0], batch)
        return [update_rows(rule, *state[0], batch, seed + 0 * out)], out

    return training(step, [with_moments(rule, array)], ids, upstream)


def deepfm(arrays: list[Array], ids: Array, clicks: Array) -> Step:
    def loss(weights: list[Any], labels: Any) -> Any:
        e, linear, w1, w2, w3, b1, b2, b3 = weights
        second = 0.5 * (e.sum(1) ** 2 - (e**2).sum(1)).sum(1, keepdims=True)
        hidden = jax.nn.relu(jax.nn.relu(e.reshape(len(e), -1) @ w1 + b1) @ w2 + b2)
        logits = linear.sum(1) + second + hidden @ w3 + b3
        return (jax.nn.softplus(logits) - logits * labels).mean()

    def step(state: list[Any], batch: Any, labels: Any) -> Any:
        weights = [rows_of(w, batch) if i < 2 else w for i, (w, _) in enumerate(state)]
        value, grads = jax.value_and_grad(loss)(weights, labels)
        updated = [update_rows("Adagrad", *state[i], batch, grads[i]) for i in range(2)]
        for (weight, (before,)), grad in zip(state[2:], grads[2:], strict=True):
            squares = before + grad * grad
            updated.append(
                (weight - RATE * grad / (jnp.sqrt(squares) + ADAGRAD_EPSILON), [squares])
            )
        return updated, value

    return training(step, [with_moments("Adagrad", array) for array in arrays], ids, clicks)


def skip_gram(arrays: list[Array], word_ids: Array, target_ids: Array, sides: Array) -> Step:
    def loss(vectors: list[Any], signs: Any) -> Any:
        return -jax.nn.log_sigmoid(jnp.einsum("bd,btd->bt", *vectors) * signs).sum()

    def step(state: list[Any], batch: Any, signs: Any) -> Any:
        vectors = [rows_of(state[i][0], batch[i]) for i in range(2)]
        value, grads = jax.value_and_grad(loss)(vectors, signs)
        return [update_rows("SGD", *state[i], batch[i], grads[i]) for i in range(2)], value

    state = [with_moments("SGD", array) for array in arrays]
    return training(step, state, zip(word_ids, target_ids, strict=True), sides)


def switch_experts(*arrays: Array) -> Step:
    # jit must be told the queues' length. The longest that these inputs make is the best case.
    room = int(np.bincount((arrays[0] @ arrays[1]).argmax(1)).max())

    def layer(x: Any, gate: Any, up: Any, down: Any) -> Any:
        weights, choices = jax.lax.top_k(jax.nn.softmax(x @ gate), 1)
        waiting = jnp.take_along_axis(
            jax.nn.one_hot(choices[:, 0], EXPERTS, dtype="int32").cumsum(0), choices, 1
        )
        slots = (choices * room + waiting - 1)[:, 0]
        queues = (
            jnp.zeros((EXPERTS * room, x.shape[1]))
            .at[slots]
            .set(x, mode=UNCHECKED, unique_indices=True)
        )
        answers = jax.nn.relu(queues.reshape(EXPERTS, room, -1) @ up) @ down
        return rows_of(answers.reshape(queues.shape), slots) * weights

    def both_ways(*inputs: Any) -> Any:
        out, pull_back = jax.vjp(layer, *inputs[:-1])
        grads = pull_back(inputs[-1])
        return [out, *grads[:2], grads[2][0], *grads[2:]]

    whole = pure(both_ways, *arrays)
    return lambda: whole()[:4]


def beam_step(*arrays: Array) -> Step:
    def step(logits: Any, scores: Any, states: Any) -> Any:
        batch, _, words = logits.shape
        totals = jax.nn.log_softmax(logits) + scores[..., None]
        best, places = jax.lax.top_k(totals.reshape(batch, -1), BEAMS)
        parents = places // words + jnp.arange(batch)[:, None] * BEAMS
        return best, places % words, rows_of(states.reshape(batch * BEAMS, -1), parents.ravel())

    return pure(step, *arrays)


def tiny_add(left: Array, right: Array) -> Step:
    return pure(jnp.add, left, right)


def tiny_assign(array: Array) -> Step:
    return in_place(lambda x: x.at[0, 1].set(0.5), array)


def tiny_backward(start: Array, gain: Array, bias: Array) -> Step:
    def loss(h: Any, w: Any, b: Any) -> Any:
        for _ in range(TINY_LAYERS):
            h = jnp.tanh(h * w + b)
        return h.sum()

    return pure(jax.grad(loss, (1, 2)), start, gain, bias)
