"""The specialists' work in Paddle's API."""

from typing import Any

import paddle
import paddle.nn.functional as F

from benchmarks.steps.workloads import Array, Step


def attention(arrays: list[Array], causal: bool, backward: bool) -> Step:
    *qkv, grad = (paddle.to_tensor(x, stop_gradient=not backward) for x in arrays)

    def step() -> Any:
        out = F.scaled_dot_product_attention(*qkv, is_causal=causal)
        return [x.flatten(0, 2) for x in (paddle.grad(out, qkv, grad) if backward else [out])]

    return step


def bfloat16_product(*arrays: Array) -> Step:
    x, y = (paddle.to_tensor(x).astype("bfloat16") for x in arrays)
    return lambda: x @ y
