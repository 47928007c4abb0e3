"""The points of the sweep: each kernel at one ordinary shape, and with one thing changed at a time.

A kernel gets a matrix `x` of so many elements in rows of `width`, and as many ids as `x` has
positions on `axis`. `on_paddle.py` and `on_torch.py` define each kernel.
"""

from dataclasses import dataclass, fields, replace
from itertools import chain
from typing import Any

from benchmarks.steps.workloads import Rng, Workload, floats, uniform, zipf

K = 10  # of topk
LARGE = 10**7
BEYOND_CACHES = 2 * 10**7


@dataclass(frozen=True)
class Point:
    kernel: str
    elements: int = 10**6
    width: int = 64
    axis: int = 0
    view: str = "contiguous"
    dtype: str = "float32"
    index: str = "int64"
    ids: str = "uniform"

    @property
    def change(self) -> str:
        """Says what differs from the ordinary shape."""
        own = [(f.name, getattr(self, f.name), f.default) for f in fields(self)[1:]]
        return ", ".join(f"{name} {value}" for name, value, usual in own if value != usual)

    @property
    def name(self) -> str:
        return f"{self.kernel}: {self.change or 'ordinary'}"

    @property
    def workload(self) -> Workload:
        return Workload("sweep", "prepare", self.inputs)

    def inputs(self, rng: Rng) -> list[Any]:
        width = min(self.width, self.elements)
        shape = self.elements // width, width
        size = shape[self.axis]
        count = shape if self.kernel in EACH_ELEMENT else [size]
        ids = (zipf if self.ids == "Zipf" else uniform)(rng, size, *count)
        if self.ids == "equal":
            ids[:] = size // 2
        return [self, floats(rng, *shape), ids.astype(self.index)]

    def laid_out(self, array: Any, convert: Any) -> Any:
        """Returns `convert(array)`, with the strides that `view` calls for."""
        if self.view == "transposed":
            return convert(array.T.copy()).T
        return convert(array.repeat(2, 1))[:, ::2] if self.view == "stepped" else convert(array)


EACH_ELEMENT = ("take_along_axis", "put_along_axis add")  # these have an id for each element
BY_AXIS = ("gather", "index_add", "index_fill", *EACH_ELEMENT)
BY_ROWS = ("scatter", "send_u_recv", "sparse SGD", "sparse Adagrad")
REDUCTIONS = ("sum", "max", "argmax", "cumsum", "norm", "softmax", "topk", "sort")
WHOLE = ("masked_fill", "masked_select", "nonzero", "dist")
OF_IDS = ("unique", "bincount")
KERNELS = (*BY_AXIS, *BY_ROWS, *REDUCTIONS, *WHOLE, *OF_IDS)


def _points(kernel: str) -> list[Point]:
    usual = Point(kernel, width=1) if kernel in OF_IDS else Point(kernel)
    axes = (0, 1) if kernel in (*BY_AXIS, *REDUCTIONS) else (0,)
    changes: list[dict[str, Any]] = [{}, *({"elements": n} for n in (10, 1000, 10**5, LARGE))]
    if kernel not in OF_IDS:
        changes += [{"width": width} for width in (1, 3, 16, 33, 1000)]
        changes += [{"dtype": dtype} for dtype in ("float16", "bfloat16", "float64")]
        if not kernel.startswith("sparse"):
            changes += [{"view": view} for view in ("transposed", "stepped")]
    if kernel not in (*REDUCTIONS, *WHOLE):
        changes += [{"index": "int32"}, {"ids": "Zipf"}, {"ids": "equal"}]
    return [replace(usual, axis=axis, **change) for axis in axes for change in changes]


COMPARED = [point for kernel in KERNELS for point in _points(kernel)]
SCALED = [
    (replace(p, elements=BEYOND_CACHES), replace(p, elements=10 * BEYOND_CACHES))
    for p in COMPARED
    if p.elements == LARGE
]
POINTS = {point.name: point for point in chain(COMPARED, *SCALED)}
