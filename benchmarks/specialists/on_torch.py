"""The specialists' work in PyTorch."""

from typing import Any

import torch
import torch.nn.functional as F

from benchmarks.steps.workloads import Array, Step


def attention(arrays: list[Array], causal: bool, backward: bool) -> Step:
    *qkv, grad = (torch.tensor(x).transpose(1, 2).requires_grad_(backward) for x in arrays)

    def step() -> Any:
        out = F.scaled_dot_product_attention(*qkv, is_causal=causal)
        results = torch.autograd.grad(out, qkv, grad) if backward else [out]
        return [x.transpose(1, 2).flatten(0, 2) for x in results]

    return step


def bfloat16_product(*arrays: Array) -> Step:
    x, y = (torch.tensor(x).bfloat16() for x in arrays)
    return lambda: x @ y
