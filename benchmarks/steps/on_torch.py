"""The workloads in PyTorch. Sparse lookups and optimizers stay outside what is compiled."""

from itertools import cycle
from typing import Any

import torch
import torch.nn.functional as F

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

_options: dict[str, Any] = {}


def use_gpu() -> Any:
    """Returns the module that waits for the GPU and counts its memory."""
    _options["device"] = "cuda"
    torch.backends.cudnn.allow_tf32 = False  # Both libraries then compute in float32.
    return torch.cuda


def marked(function: Any) -> Any:
    return torch.compile(function) if IS_MARKED else function


def tensor(array: Array, **options: Any) -> Any:
    return torch.tensor(array, **options, **_options)


def to_numpy(result: Any) -> Any:
    return (result.float() if result.dtype == torch.bfloat16 else result).detach().cpu().numpy()


def leaf(array: Array) -> Any:
    return tensor(array, requires_grad=True)


def make_optimizer(rule: str, weights: list[Any]) -> Any:
    if rule == "SGD":
        return torch.optim.SGD(weights, RATE)
    if rule == "Adagrad":
        return torch.optim.Adagrad(weights, RATE, eps=ADAGRAD_EPSILON)
    return torch.optim.SparseAdam(weights, RATE)


def gather(array: Array, ids: Array, axis: int) -> Step:
    x, index = tensor(array), tensor(ids)
    if axis == 0:
        return lambda: torch.index_select(x, 0, index)
    # On the last axis, gather is threaded and index_select is not.
    spread = index.expand(len(x), -1)
    return lambda: torch.gather(x, 1, spread)


def gather_backward(array: Array, ids: Array, upstream: Array) -> Step:
    x, seed = leaf(array), tensor(upstream)
    out = torch.index_select(x, 0, tensor(ids))
    return lambda: torch.autograd.grad(out, x, seed, retain_graph=True)


def scatter_rows(array: Array, ids: Array, values: Array) -> Step:
    x, index, updates = tensor(array), tensor(ids), tensor(values)
    return lambda: torch.index_add(x, 0, index, updates)


def scatter_elements(array: Array, ids: Array, values: Array) -> Step:
    x, updates = tensor(array), tensor(values)
    rows, columns = tensor(ids.T.copy())

    def step() -> Any:
        flat = torch.add(columns, rows, alpha=x.shape[1])
        return torch.scatter_add(x.view(-1), 0, flat, updates).view_as(x)

    return step


def assignment(x: Any, key: Any, value: Any) -> Step:
    def step() -> Any:
        x[key] = value
        return x

    return step


def assign_strided(array: Array, values: Array) -> Step:
    return assignment(tensor(array), (slice(None, None, 2),) * 2, tensor(values))


def assign_reversed(array: Array, values: Array) -> Step:
    x, value = tensor(array), tensor(values)

    def step() -> Any:
        x[:, 1::2] = value.flip(0, 1)  # PyTorch has no negative steps.
        return x

    return step


def assign_mask(array: Array, chosen: Array) -> Step:
    x, mask = tensor(array), tensor(chosen)
    return lambda: x.masked_fill_(mask, 0.5)


def nonzero(array: Array) -> Step:
    mask = tensor(array)
    return lambda: torch.nonzero(mask)


def topk(array: Array, k: int) -> Step:
    x = tensor(array)
    return lambda: torch.topk(x, k)


def dist(left: Array, right: Array, p: float) -> Step:
    x, y = tensor(left), tensor(right)
    return lambda: torch.dist(x, y, p)


def dist_backward(left: Array, right: Array) -> Step:
    x, y = leaf(left), leaf(right)
    return lambda: torch.autograd.grad(torch.dist(x, y, 2), [x, y])


def embedding(array: Array, ids: Array, upstream: Array, rule: str) -> Step:
    table, seed, batches = leaf(array), tensor(upstream), cycle(map(tensor, ids))
    optimizer = make_optimizer(rule, [table])

    def step() -> Any:
        F.embedding(next(batches), table, sparse=True).backward(seed)
        optimizer.step()
        optimizer.zero_grad()
        return table

    return step


def deepfm(arrays: list[Array], ids: Array, clicks: Array) -> Step:
    factors, linear, w1, w2, w3, b1, b2, b3 = weights = [leaf(array) for array in arrays]
    labels, batches = tensor(clicks), cycle(map(tensor, ids))
    optimizer = make_optimizer("Adagrad", weights)

    @marked
    def loss(e: Any, firsts: Any) -> Any:
        second = 0.5 * (e.sum(1).square() - e.square().sum(1)).sum(1, keepdim=True)
        hidden = torch.addmm(b2, torch.addmm(b1, e.flatten(1), w1).relu(), w2).relu()
        logits = firsts.sum(1) + second + torch.addmm(b3, hidden, w3)
        return F.binary_cross_entropy_with_logits(logits, labels)

    def step() -> Any:
        batch = next(batches)
        loss(*(F.embedding(batch, table, sparse=True) for table in (factors, linear))).backward()
        optimizer.step()
        optimizer.zero_grad()
        return factors

    return step


def skip_gram(arrays: list[Array], word_ids: Array, target_ids: Array, sides: Array) -> Step:
    inputs, outputs = tables = [leaf(array) for array in arrays]
    signs = tensor(sides)
    batches = cycle(zip(map(tensor, word_ids), map(tensor, target_ids), strict=True))
    optimizer = make_optimizer("SGD", tables)

    @marked
    def loss(u: Any, v: Any) -> Any:
        return -F.logsigmoid(torch.bmm(v, u.unsqueeze(2)).squeeze(2) * signs).sum()

    def step() -> Any:
        words, targets = next(batches)
        u = F.embedding(words, inputs, sparse=True)
        loss(u, F.embedding(targets, outputs, sparse=True)).backward()
        optimizer.step()
        optimizer.zero_grad()
        return inputs

    return step


def pooled_bags(arrays: list[Array], ids: Array, upstream: Array) -> Step:
    tables, seed, batches = list(map(leaf, arrays)), tensor(upstream), cycle(map(tensor, ids))
    optimizer = make_optimizer("Adagrad", tables)

    def step() -> Any:
        pairs = zip(next(batches), tables, strict=True)
        pooled = [F.embedding_bag(bags, table, mode="sum", sparse=True) for bags, table in pairs]
        torch.cat(pooled, 1).backward(seed)
        optimizer.step()
        optimizer.zero_grad()
        return tables[0]

    return step


def graph_attention(arrays: list[Array], nodes: Array, *rest: Array) -> Step:
    weights, x, (sources, targets, seed) = list(map(leaf, arrays)), leaf(nodes), map(tensor, rest)

    def received(messages: Any) -> Any:
        return messages.new_zeros(len(nodes), *messages.shape[1:]).index_add_(0, targets, messages)

    @marked
    def layer(projection: Any, left: Any, right: Any) -> Any:
        h = (x @ projection).view(len(nodes), HEADS, -1)
        scores = (h * left).sum(2).index_select(0, sources)
        shares = F.leaky_relu(scores + (h * right).sum(2).index_select(0, targets), 0.2).exp()
        shares = shares / received(shares).index_select(0, targets)
        return received(h.index_select(0, sources) * shares.unsqueeze(2))

    def step() -> Any:
        out = layer(*weights)
        return out.flatten(1), *torch.autograd.grad(out, [x, *weights], seed)

    return step


def graph_sum(nodes: Array, *rest: Array) -> Step:
    """By CSR products, with the graph sorted beforehand in both directions."""
    x, (sources, targets, seed) = tensor(nodes), map(tensor, rest)
    ones, shape = torch.ones(len(sources)), (len(nodes),) * 2
    forward, backward = (
        torch.sparse_coo_tensor(torch.stack(ends), ones, shape).coalesce().to_sparse_csr()
        for ends in ((targets, sources), (sources, targets))
    )
    return lambda: (forward @ x, backward @ seed)


def looped_experts(tokens: Array, gating: Array, ups: Array, downs: Array, upstream: Array) -> Step:
    x, gate, seed = leaf(tokens), leaf(gating), tensor(upstream)
    up, down = list(map(leaf, ups)), list(map(leaf, downs))

    def step() -> Any:
        weights, choices = F.softmax(x @ gate, -1).max(1, keepdim=True)
        order = choices.flatten().argsort(stable=True)
        queues = x.index_select(0, order).split(choices.flatten().bincount(None, EXPERTS).tolist())
        answers = torch.cat([F.relu(q @ u) @ d for q, u, d in zip(queues, up, down, strict=True)])
        out = answers.index_select(0, order.argsort()) * weights
        return [out, *torch.autograd.grad(out, [x, gate, *up, *down], seed)[:3]]

    return step


switch_experts = looped_experts  # On a CPU, grouped_mm is no quicker.


def beam_step(*arrays: Array) -> Step:
    logits, scores, states = map(tensor, arrays)
    batch, _, words = logits.shape
    firsts = torch.arange(batch, device=logits.device).unsqueeze(1) * BEAMS

    @marked
    def step() -> Any:
        best, places = F.log_softmax(logits, -1).add_(scores.unsqueeze(2)).flatten(1).topk(BEAMS)
        parents = (places // words + firsts).flatten()
        return best, places % words, states.flatten(0, 1).index_select(0, parents)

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
        return torch.autograd.grad(h.sum(), [w, b])

    return step
