"""What is measured: each workload's inputs, the same in every library's process.

A workload names a function that each `on_*.py` defines; a static one is in `on_paddle.py` alone,
a model in `models.py`, and a dense one in each `dense_on_*.py`. That function takes the inputs and
returns a step, which does the work once and returns its results. A sparse training step returns a
table, and any other its loss.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Step = Callable[[], Any]
Rng = np.random.Generator

IS_MARKED = "BENCHMARK_MARKED" in os.environ  # whether steps go through the library's compiler

RATE = 0.01
ADAGRAD_EPSILON = 1e-6
BETA1, BETA2, ADAM_EPSILON = 0.9, 0.999, 1e-8
MOMENTUM = 0.9
HEADS = 4
EXPERTS, BEAMS = 32, 4
TINY_LAYERS = 4  # of three ops each; a sum makes 13

MILLION = 1_000_000
SIDE = 2048
VOCABULARY = 5000
BATCH, FIELDS = 4096, 26
BATCHES = 8  # training cycles through these, so that the rows it touches do not all stay in cache


def floats(rng: Rng, *shape: int, scale: float = 1.0) -> Array:
    values = rng.random(shape, dtype="float32")
    values -= 0.5
    values *= 2 * scale
    return values


def uniform(rng: Rng, size: int, *shape: int) -> Array:
    return rng.integers(0, size, shape)


def zipf(rng: Rng, size: int, *shape: int) -> Array:
    """Returns ids with frequencies of 1 / rank, whose popular ones lie all over the table."""
    ranks = np.exp(rng.random(shape) * np.log(size)).astype("int64")
    return ranks * 2_654_435_761 % size


def gather(rng: Rng, shape: tuple[int, int], count: int, axis: int) -> list[Any]:
    return [floats(rng, *shape), uniform(rng, shape[axis], count), axis]


def gather_backward(rng: Rng, shape: tuple[int, int], count: int) -> list[Any]:
    return [floats(rng, *shape), uniform(rng, shape[0], count), floats(rng, count, shape[1])]


def scatter_rows(rng: Rng, draw: Callable[..., Array]) -> list[Any]:
    return [floats(rng, 65_536, 64), draw(rng, 65_536, 131_072), floats(rng, 131_072, 64)]


def scatter_elements(rng: Rng) -> list[Any]:
    return [floats(rng, SIDE, SIDE), uniform(rng, SIDE, MILLION, 2), floats(rng, MILLION)]


def assign_strided(rng: Rng) -> list[Any]:
    return [floats(rng, SIDE, SIDE), floats(rng, SIDE // 2, SIDE // 2)]


def assign_reversed(rng: Rng) -> list[Any]:
    return [floats(rng, SIDE, SIDE), floats(rng, SIDE, SIDE // 2)]


def assign_mask(rng: Rng) -> list[Any]:
    return [floats(rng, SIDE, SIDE), floats(rng, SIDE, SIDE) > 0]


def nonzero(rng: Rng) -> list[Any]:
    return [floats(rng, SIDE, SIDE) > 0.8]


def topk(rng: Rng, shape: tuple[int, int], k: int) -> list[Any]:
    return [rng.standard_normal(shape, dtype="float32"), k]


def dist(rng: Rng, p: float) -> list[Any]:
    return [floats(rng, 4096, 1024), floats(rng, 1024), p]


def dist_backward(rng: Rng) -> list[Any]:
    return [floats(rng, 4096, 1024), floats(rng, 1024)]


def embedding(rng: Rng, width: int, rule: str) -> list[Any]:
    table = floats(rng, MILLION, width, scale=0.1)
    return [
        table,
        zipf(rng, MILLION, BATCHES, BATCH, FIELDS),
        floats(rng, BATCH, FIELDS, width),
        rule,
    ]


def deepfm(rng: Rng) -> list[Any]:
    """Factor and linear tables, then three matrices and their biases; trained with Adagrad."""
    shapes = [
        (MILLION, 16),
        (MILLION, 1),
        (FIELDS * 16, 128),
        (128, 64),
        (64, 1),
        (128,),
        (64,),
        (1,),
    ]
    weights = [floats(rng, *shape, scale=0.05) for shape in shapes]
    labels = (floats(rng, BATCH, 1) > 0.5).astype("float32")
    return [weights, zipf(rng, MILLION, BATCHES, BATCH, FIELDS), labels]


def skip_gram(rng: Rng) -> list[Any]:
    """Two tables; each word has one context and five negatives; trained with SGD."""
    tables = [floats(rng, 100_000, 128, scale=0.05) for _ in range(2)]
    words, targets = zipf(rng, 100_000, BATCHES, BATCH), zipf(rng, 100_000, BATCHES, BATCH, 6)
    return [tables, words, targets, np.array([1, -1, -1, -1, -1, -1], "float32")]


def pooled_bags(rng: Rng) -> list[Any]:
    """A table for each field, whose bags of 20 ids are summed; trained with Adagrad."""
    tables = [floats(rng, 100_000, 64, scale=0.05) for _ in range(FIELDS)]
    return [tables, zipf(rng, 100_000, 2, FIELDS, 2048, 20), floats(rng, 2048, FIELDS * 64)]


def graph_attention(rng: Rng) -> list[Any]:
    """A GAT layer's projection and two attention vectors; nodes, edges, the result's gradient."""
    nodes, width = 50_000, 64
    weights = [floats(rng, width, width, scale=0.2), *floats(rng, 2, HEADS, width // HEADS)]
    edges = uniform(rng, nodes, 2, MILLION)
    return [weights, floats(rng, nodes, width), *edges, floats(rng, nodes, HEADS, width // HEADS)]


def graph_sum(rng: Rng) -> list[Any]:
    nodes = 200_000
    return [floats(rng, nodes, 64), *uniform(rng, nodes, 2, 4 * MILLION), floats(rng, nodes, 64)]


def deepfm_model(rng: Rng) -> list[Any]:
    ids = zipf(rng, VOCABULARY, BATCHES, 512, FIELDS)
    return [ids, (ids[..., :1] % 2).astype("float32")]


def resnet(rng: Rng) -> list[Any]:
    return [floats(rng, BATCHES, 16, 3, 64, 64), uniform(rng, 10, BATCHES, 16)]


def sentences(rng: Rng) -> list[Any]:
    return [zipf(rng, VOCABULARY, BATCHES, 16, 65)]


def matmul(rng: Rng) -> list[Any]:
    return [floats(rng, 1024, 1024), floats(rng, 1024, 1024)]


def softmax(rng: Rng) -> list[Any]:
    return [floats(rng, 4096, 1024)]


def layer_norm(rng: Rng) -> list[Any]:
    return [floats(rng, 4096, 1024), floats(rng, 1024), floats(rng, 1024)]


def _layers(rng: Rng, *shapes: tuple[int, int]) -> list[Array]:
    """Returns a matrix [in, out] and its bias for each shape."""
    return [
        floats(rng, *part, scale=shape[0] ** -0.5)
        for shape in shapes
        for part in (shape, shape[1:])
    ]


def mlp(rng: Rng) -> list[Any]:
    weights = _layers(rng, (1024, 1024), (1024, 1024), (1024, 10))
    return [weights, floats(rng, 512, 1024), uniform(rng, 10, 512)]


def small_resnet(rng: Rng) -> list[Any]:
    """A filter, a gain and a shift for the stem and each convolution of three blocks; a head."""
    weights = []
    for channels in (3, *[64] * 6):
        filters = floats(rng, 64, channels, 3, 3, scale=(9 * channels) ** -0.5)
        weights += [filters, np.ones(64, "float32"), np.zeros(64, "float32")]
    return [weights + _layers(rng, (64, 10)), floats(rng, 32, 3, 32, 32), uniform(rng, 10, 32)]


def transformer_layer(rng: Rng) -> list[Any]:
    """Attention's two projections, the two of the feed-forward part, and two norms."""
    weights = _layers(rng, (256, 768), (256, 256), (256, 1024), (1024, 256))
    norms = [np.full(256, value, "float32") for value in (1, 0, 1, 0)]
    return [weights + norms, floats(rng, 16, 128, 256), floats(rng, 16, 128, 256)]


def lstm_layer(rng: Rng) -> list[Any]:
    weights = [floats(rng, *shape, scale=1 / 16) for shape in [(1024, 256)] * 2 + [(1024,)] * 2]
    return [weights, floats(rng, 32, 64, 256), floats(rng, 32, 64, 256)]


def switch_experts(rng: Rng) -> list[Any]:
    """Tokens, a gate, each expert's two matrices, and the result's gradient. None is dropped."""
    return [
        floats(rng, 4096, 128),
        floats(rng, 128, EXPERTS, scale=0.2),
        floats(rng, EXPERTS, 128, 256, scale=0.1),
        floats(rng, EXPERTS, 256, 128, scale=0.1),
        floats(rng, 4096, 128),
    ]


def beam_step(rng: Rng) -> list[Any]:
    """Each beam's logits, its score so far, and its decoder's state."""
    logits = rng.standard_normal((32, BEAMS, 32_000), dtype="float32")
    return [logits, floats(rng, 32, BEAMS), floats(rng, 32, BEAMS, 512)]


def tiny_add(rng: Rng) -> list[Any]:
    return [floats(rng, 4, 4), floats(rng, 4, 4)]


def tiny_assign(rng: Rng) -> list[Any]:
    return [floats(rng, 4, 4)]


def tiny_backward(rng: Rng) -> list[Any]:
    return [floats(rng, 4, 4) for _ in range(3)]


@dataclass
class Workload:
    group: str
    function: str
    inputs: Callable[[Rng], list[Any]]
    # For a step that is marked or static, the least gain over its eager form.
    fusion_target: float = 0
    eager_twin: str | None = None


def _in(group: str, inputs: Callable[..., list[Any]], **options: Any) -> Workload:
    return Workload(group, inputs.__name__, partial(inputs, **options))


def _marked(group: str, inputs: Callable[..., list[Any]], target: float = 0.97) -> Workload:
    return Workload(group, inputs.__name__, inputs, target)


_indexing, _sparse, _overhead = (partial(_in, g) for g in ("indexing", "sparse", "overhead"))
_WIDE: dict[str, Any] = {"shape": (226_862, 256), "count": 65_536}
_NARROW: dict[str, Any] = {"shape": (MILLION, 16), "count": 262_144}

WORKLOADS = {
    "gather 64k rows of 226862x256": _indexing(gather, **_WIDE, axis=0),
    "gather 256k rows of 1Mx16": _indexing(gather, **_NARROW, axis=0),
    "gather 2048 columns of 2048x4096": _indexing(gather, shape=(2048, 4096), count=2048, axis=1),
    "gather backward, 226862x256": _indexing(gather_backward, **_WIDE),
    "gather backward, 1Mx16": _indexing(gather_backward, **_NARROW),
    "scatter_nd_add 128k rows of 64, uniform": _indexing(scatter_rows, draw=uniform),
    "scatter_nd_add 128k rows of 64, Zipf": _indexing(scatter_rows, draw=zipf),
    "scatter_nd_add 1M elements": _indexing(scatter_elements),
    "assign x[::2, ::2], 2048x2048": _indexing(assign_strided),
    "assign x[::-1, ::-2], 2048x2048": _indexing(assign_reversed),
    "assign x[mask], 2048x2048": _indexing(assign_mask),
    "nonzero 2048x2048": _indexing(nonzero),
    "topk 10 of 128x32000": _indexing(topk, shape=(128, 32_000), k=10),
    "topk 100 of 1x4M": _indexing(topk, shape=(1, 4 * MILLION), k=100),
    **{f"dist p={p}, 4096x1024": _indexing(dist, p=float(p)) for p in (1, 2, 1.5, np.inf)},
    "dist p=2 and backward": _indexing(dist_backward),
    **{
        f"embedding 1Mx{width}, {rule}": _sparse(embedding, width=width, rule=rule)
        for width in (16, 64)
        for rule in ("SGD", "Adagrad", "lazy Adam")
    },
    "DeepFM step": _marked("sparse", deepfm, 1.25),
    "skip-gram step": _marked("sparse", skip_gram, 1.5),
    "26 tables of 100000x64, 2048 bags of 20, Adagrad": _marked("bags", pooled_bags, 2.5),
    "GAT layer and backward, 1M edges, 4 heads of 16": _marked("graphs", graph_attention, 2),
    "64 features over 4M edges, and backward": _in("graphs", graph_sum),
    "switch experts and backward, 4096x128 over 32": _marked("routing", switch_experts),
    "the same with a loop over the experts": Workload("loop", "looped_experts", switch_experts),
    "beam-search step, 32x4x32000": _marked("routing", beam_step),
    "matmul 1024": _in("dense", matmul),
    "softmax 4096x1024": _in("dense", softmax),
    "layer_norm 4096x1024": _in("dense", layer_norm),
    "MLP step, 512x1024": _marked("dense", mlp),
    "small ResNet step, 32x3x32x32": _marked("dense", small_resnet),
    "transformer layer step, 16x128x256": _marked("dense", transformer_layer),
    "LSTM step, 32x64x256": _marked("dense", lstm_layer),
    "add 4x4": _overhead(tiny_add),
    "x[0, 1] = 0.5": _overhead(tiny_assign),
    "13 tiny ops and backward": _overhead(tiny_backward),
    "DeepFM, 512x26": _marked("models", deepfm_model),
    "ResNet-18, 16x3x64x64": _marked("models", resnet),
    "LSTM, 2x256 on 16x64 tokens": Workload("models", "lstm", sentences, 0.97),
    "transformer, 2x256 on 16x64 tokens": Workload("models", "transformer", sentences, 0.97),
    # Last, because they leave static mode on.
    "DeepFM step, static": Workload("static", "deepfm_program", deepfm, 1, "DeepFM step"),
    "skip-gram step, static": Workload(
        "static", "skip_gram_program", skip_gram, 1, "skip-gram step"
    ),
}

_SQUARE, _ROWS = 4 * SIDE * SIDE, 4 * 4096 * 1024
# The bytes that each kernel that memory bounds must read and write, at the least.
TRAFFIC = {
    "gather 64k rows of 226862x256": 65_536 * (8 + 2 * 1024),
    "gather 256k rows of 1Mx16": 262_144 * (8 + 2 * 64),
    "gather 2048 columns of 2048x4096": 3 * _SQUARE,
    "gather backward, 226862x256": 226_862 * 1024 + 65_536 * (8 + 1024),
    "gather backward, 1Mx16": MILLION * 64 + 262_144 * (8 + 64),
    "scatter_nd_add 128k rows of 64, uniform": 2 * 65_536 * 256 + 131_072 * (8 + 256),
    "scatter_nd_add 128k rows of 64, Zipf": 2 * 65_536 * 256 + 131_072 * (8 + 256),
    "scatter_nd_add 1M elements": 2 * _SQUARE + MILLION * 20,
    "assign x[::2, ::2], 2048x2048": _SQUARE // 2,
    "assign x[::-1, ::-2], 2048x2048": _SQUARE,
    "assign x[mask], 2048x2048": _SQUARE // 4 + _SQUARE // 2,
    "nonzero 2048x2048": _SQUARE // 4 + SIDE * SIDE // 10 * 16,
    "topk 10 of 128x32000": 4 * 128 * 32_000,
    "topk 100 of 1x4M": 16 * MILLION,
    **{f"dist p={p}, 4096x1024": _ROWS for p in (1, 2, np.inf)},
    "dist p=2 and backward": 3 * _ROWS,
    "softmax 4096x1024": 2 * _ROWS,
    "layer_norm 4096x1024": 2 * _ROWS,
}
