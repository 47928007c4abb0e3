"""The workloads in Paddle's API. umiak runs this same file."""

from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import static
from paddle import to_tensor as tensor

from benchmarks.steps.workloads import (
    ADAGRAD_EPSILON,
    BEAMS,
    EXPERTS,
    HEADS,
    IS_MARKED,
    RATE,
    TINY_LAYERS,
    Array,
    Step,
)

Batch = tuple[Array, ...]


def use_gpu() -> Any:
    """Returns the module that waits for the GPU and counts its memory."""
    paddle.set_device("gpu")
    return paddle.device.cuda


def marked(function: Any) -> Any:
    return paddle.jit.to_static(function) if IS_MARKED else function


def release_cache() -> None:
    if paddle.__name__ == "umiak":
        paddle._core.release_cache()


def to_numpy(result: Any) -> Any:
    is_half = isinstance(result, paddle.Tensor) and result.dtype == paddle.bfloat16
    return np.array(result.astype("float32") if is_half else result)


def leaf(array: Array) -> Any:
    return tensor(array, stop_gradient=False)


def blank_parameter(like: Array) -> Any:
    zero = paddle.nn.initializer.Constant(0.0)
    return paddle.create_parameter(list(like.shape), "float32", default_initializer=zero)


def parameter(array: Array) -> Any:
    weight = blank_parameter(array)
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


def deepfm_loss(weights: list[Any], batch: Any, labels: Any) -> Any:
    factors, linear, w1, w2, w3, b1, b2, b3 = weights
    e = F.embedding(batch, factors, sparse=True)
    first = F.embedding(batch, linear, sparse=True).sum(1)
    second = 0.5 * (e.sum(1).square() - e.square().sum(1)).sum(1, keepdim=True)
    hidden = F.relu(F.linear(F.relu(F.linear(e.flatten(1), w1, b1)), w2, b2))
    return F.binary_cross_entropy_with_logits(first + second + F.linear(hidden, w3, b3), labels)


def skip_gram_loss(tables: list[Any], words: Any, targets: Any, signs: Any) -> Any:
    u = F.embedding(words, tables[0], sparse=True)
    v = F.embedding(targets, tables[1], sparse=True)
    return -F.log_sigmoid(paddle.matmul(v, u.unsqueeze(2)).squeeze(2) * signs).sum()


def eager_training(loss: Any, rule: str, arrays: list[Array], batches: list[Batch]) -> Step:
    weights = [parameter(array) for array in arrays]
    optimizer = make_optimizer(rule, weights)
    inputs, loss = cycle([list(map(tensor, batch)) for batch in batches]), marked(loss)

    def step() -> Any:
        loss(weights, *next(inputs)).backward()
        optimizer.step()
        optimizer.clear_grad(set_to_zero=False)
        return weights[0]

    return step


def fed(array: Array) -> Any:
    """Returns a feed that needs no conversion, as the eager step's inputs need none."""
    value = paddle.base.core.DenseTensor()
    value.set(array, paddle.CPUPlace())
    return value


def static_training(loss: Any, rule: str, arrays: list[Array], batches: list[Batch]) -> Step:
    """Leaves static mode on, which Paddle's executor needs."""
    feeds = cycle([{f"x{i}": fed(a) for i, a in enumerate(batch)} for batch in batches])
    main, startup, scope = static.Program(), static.Program(), static.Scope()
    paddle.enable_static()
    with static.program_guard(main, startup):
        weights = [blank_parameter(array) for array in arrays]
        inputs = [static.data(f"x{i}", a.shape, a.dtype) for i, a in enumerate(batches[0])]
        make_optimizer(rule, weights).minimize(loss(weights, *inputs))
    executor = static.Executor(paddle.CPUPlace())
    executor.run(startup, scope=scope)
    held = [scope.find_var(weight.name).get_tensor() for weight in weights]
    for variable, array in zip(held, arrays, strict=True):
        variable.set(array, paddle.CPUPlace())

    def step() -> Any:
        executor.run(main, next(feeds), scope=scope)
        return held[0]

    return step


def deepfm(arrays: list[Array], ids: Array, clicks: Array, train: Any = eager_training) -> Any:
    return train(deepfm_loss, "Adagrad", arrays, [(batch, clicks) for batch in ids])


def skip_gram(
    arrays: list[Array], words: Array, targets: Array, signs: Array, train: Any = eager_training
) -> Any:
    batches = [(*batch, signs) for batch in zip(words, targets, strict=True)]
    return train(skip_gram_loss, "SGD", arrays, batches)


deepfm_program = partial(deepfm, train=static_training)
skip_gram_program = partial(skip_gram, train=static_training)


def pooled_bags(arrays: list[Array], ids: Array, upstream: Array) -> Step:
    seed = tensor(upstream)

    def loss(tables: list[Any], *fields: Any) -> Any:
        pairs = zip(fields, tables, strict=True)
        pooled = [F.embedding(bags, table, sparse=True).sum(1) for bags, table in pairs]
        return (paddle.concat(pooled, 1) * seed).sum()

    return eager_training(loss, "Adagrad", arrays, list(map(tuple, ids)))


def graph_attention(arrays: list[Array], nodes: Array, *rest: Array) -> Step:
    weights, x, (sources, targets, seed) = list(map(leaf, arrays)), leaf(nodes), map(tensor, rest)
    zeros = paddle.zeros([len(nodes), HEADS])

    @marked
    def layer(projection: Any, left: Any, right: Any) -> Any:
        h = (x @ projection).reshape([len(nodes), HEADS, -1])
        scores = paddle.geometric.send_uv((h * left).sum(2), (h * right).sum(2), sources, targets)
        shares = F.leaky_relu(scores, 0.2).exp()
        shares = shares / paddle.gather(paddle.index_add(zeros, targets, 0, shares), targets)
        return paddle.geometric.send_ue_recv(h, shares.unsqueeze(2), sources, targets, "mul")

    def step() -> Any:
        out = layer(*weights)
        return out.flatten(1), *paddle.grad([out], [x, *weights], [seed])

    return step


def graph_sum(nodes: Array, *rest: Array) -> Step:
    x, (sources, targets, seed) = leaf(nodes), map(tensor, rest)

    def step() -> Any:
        out = paddle.geometric.send_u_recv(x, sources, targets)
        return out, *paddle.grad([out], [x], [seed])

    return step


def switch_layer(
    tokens: Array, gating: Array, upstream: Array, weights: list[Any], experts: Any
) -> Step:
    """`experts` takes the tokens in the order of their experts, and how many each has."""
    x, gate, seed = leaf(tokens), leaf(gating), tensor(upstream)

    @marked
    def step() -> Any:
        chances, choices = F.softmax(x @ gate).topk(1)
        order = choices.flatten().argsort(stable=True)
        answers = experts(
            paddle.gather(x, order), choices.flatten().bincount(None, EXPERTS).tolist()
        )
        out = paddle.gather(answers, order.argsort()) * chances
        x_grad, gate_grad, up_grad, *_ = paddle.grad([out], [x, gate, *weights], [seed])
        return out, x_grad, gate_grad, up_grad if up_grad.ndim == 2 else up_grad[0]

    return step


def looped_experts(tokens: Array, gating: Array, ups: Array, downs: Array, upstream: Array) -> Step:
    up, down = list(map(leaf, ups)), list(map(leaf, downs))

    def experts(x: Any, sizes: list[int]) -> Any:
        queues = zip(x.split(sizes), up, down, strict=True)
        return paddle.concat([F.relu(q @ u) @ d for q, u, d in queues])

    return switch_layer(tokens, gating, upstream, [*up, *down], experts)


def switch_experts(tokens: Array, gating: Array, ups: Array, downs: Array, upstream: Array) -> Step:
    if paddle.__name__ != "umiak":  # Paddle's batched_gemm has no CPU kernel.
        return looped_experts(tokens, gating, ups, downs, upstream)
    up, down = leaf(ups), leaf(downs)
    multiply = paddle.incubate.nn.functional.batched_gemm

    def experts(x: Any, sizes: list[int]) -> Any:
        return multiply(F.relu(multiply(x, up, sizes)), down, sizes)

    return switch_layer(tokens, gating, upstream, [up, down], experts)


def beam_step(*arrays: Array) -> Step:
    logits, scores, states = map(tensor, arrays)
    batch, _, words = logits.shape
    firsts = paddle.arange(batch).unsqueeze(1) * BEAMS

    @marked
    def step() -> Any:
        best, places = (F.log_softmax(logits) + scores.unsqueeze(2)).flatten(1).topk(BEAMS)
        parents = (places // words + firsts).flatten()
        return best, places % words, paddle.gather(states.flatten(0, 1), parents)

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
