"""Work for which a peer has a kernel of its own. Each names a function of both `on_*.py`."""

from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.steps.workloads import Rng, Workload, floats


def attention(rng: Rng, causal: bool, backward: bool) -> list[Any]:
    """Queries, keys, values and the result's gradient, as [batch, positions, heads, width]."""
    return [[floats(rng, 1, 8192, 4, 64, scale=2) for _ in range(4)], causal, backward]


def bfloat16_product(rng: Rng) -> list[Any]:
    return [floats(rng, 2048, 2048), floats(rng, 2048, 2048)]


def _row(inputs: Any, **options: Any) -> Workload:
    return Workload("specialists", inputs.__name__, partial(inputs, **options))


# With the ratio that each should reach.
TARGETS = {
    "attention, 8,192 positions, 4x64": (_row(attention, causal=False, backward=False), 1.0),
    "attention and backward": (_row(attention, causal=False, backward=True), 1.0),
    "causal attention and backward": (_row(attention, causal=True, backward=True), 1.0),
}
# Without these instructions, PyTorch takes a minute for the product.
if "avx512_bf16" in Path("/proc/cpuinfo").read_text():
    TARGETS["bfloat16 product, 2048"] = _row(bfloat16_product), 1.0
SPECIALISTS = {name: workload for name, (workload, _) in TARGETS.items()}
