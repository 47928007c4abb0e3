"""Watching results as they are made: for NaN and infinity, and to count ops by dtype."""

from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from umiak import _core
from umiak._core import DataType, Tensor, ops

# A gradient rule's line is found among this many of the latest calls.
_REMEMBERED_CALLS = 200_000
_LARGEST_FLOAT16 = 65504
# They hand over values, or memory that holds none yet, and compute nothing.
_NO_OPS = frozenset(
    """to_tensor as_tensor asarray tensor from_numpy from_dlpack empty empty_like new_empty detach
    data grad cpu cuda to pin_memory __deepcopy__ __copy__""".split()  # noqa: SIM905
)
_OPERATORS = {"sub": "subtract", "mul": "multiply", "truediv": "divide", "floordiv": "floor_divide"}


class DebugMode(Enum):
    """What a check does: raise at NaN or infinity, or print those, overflows of float16, or all."""

    CHECK_NAN_INF_AND_ABORT = 0
    CHECK_NAN_INF = 1
    CHECK_ALL_FOR_OVERFLOW = 2
    CHECK_ALL = 3


class Statistics(NamedTuple):
    """The counts of NaN, infinities and zeros; and the largest, least and mean value."""

    counts: Tensor
    values: Tensor

    @classmethod
    def of(cls, x: Tensor) -> "Statistics":
        x = (ops.as_real(x) if x.is_complex() else x).detach().astype("float64").flatten()
        counts = ops.stack([mask.sum() for mask in (x.isnan(), x.isinf(), x == 0)])
        numbers = x[~x.isnan()]
        if numbers.size == 0:
            return cls(counts, ops.full([3], float("nan"), "float32"))
        return cls(counts, ops.stack([numbers.max(), numbers.min(), x.mean()]).astype("float32"))

    def __str__(self) -> str:
        (nan, infinite, zero), (most, least, mean) = self.counts.tolist(), self.values.tolist()
        return (
            f"{nan} NaN, {infinite} infinite and {zero} zero, from {least:g} to {most:g} "
            f"with mean {mean:g}"
        )


@dataclass
class Checker:
    """Which results are checked, and what becomes of a finding."""

    mode: DebugMode = DebugMode.CHECK_NAN_INF_AND_ABORT
    only: Collection[str] = ()
    skipped: Collection[str] = ()
    log: Path | None = None

    def covers(self, op: str) -> bool:
        """Returns whether the results of an op are checked."""
        return op not in self.skipped and (not self.only or op in self.only)

    def check(self, what: str, x: Tensor) -> None:
        """Raises or reports if `x`, which `what` describes, is a finding."""
        if not (x.is_floating_point() or x.is_complex()):
            return
        is_sound = bool(x.isfinite().all())
        if self.mode is DebugMode.CHECK_ALL_FOR_OVERFLOW:
            is_sound = is_sound and not (x.abs() > _LARGEST_FLOAT16).any()
        if is_sound and self.mode is not DebugMode.CHECK_ALL:
            return
        dtype = str(x.dtype).removeprefix("paddle.")
        line = f"{what} gave {dtype}{x.shape} with {Statistics.of(x)}"
        if self.log is not None:
            with self.log.open("a", encoding="utf-8") as log:
                print(line, file=log)
        if self.mode is DebugMode.CHECK_NAN_INF_AND_ABORT:
            raise RuntimeError(line)
        if self.log is None:
            print(line)


class _Call(NamedTuple):
    sequence: int
    op: str
    origin: str


@dataclass
class _Watch:
    checker: Checker | None = None
    counts: Counter[tuple[str, DataType]] | None = None
    calls: deque[_Call] = field(default_factory=lambda: deque(maxlen=_REMEMBERED_CALLS))

    def __call__(
        self, op: str, results: list[Tensor], origin: str, sequence: int, is_gradient: bool
    ) -> None:
        if op in _NO_OPS:
            return
        if is_gradient:
            op, origin = self._maker_of(sequence) or (op, origin)
        else:
            op = _function_behind(op)
            self.calls.append(_Call(sequence, op, origin))
        if self.counts is not None:
            self.counts[op + "_grad" * is_gradient, results[0].dtype] += 1
        if self.checker is not None and self.checker.covers(op):
            for result in results:
                self.checker.check(f"{'the gradient of ' * is_gradient}{op} at {origin}", result)

    def _maker_of(self, node: int) -> tuple[str, str] | None:
        """The first call that ended after the node was made."""
        position = bisect_left(self.calls, (node,))
        return self.calls[position][1:] if 0 < position < len(self.calls) else None

    def install(self) -> None:
        is_on = self.checker is not None or self.counts is not None
        now = _core.set_observer(self if is_on else None)
        if not is_on:
            self.calls.clear()
        elif not self.calls:  # Marks the nodes before as of unknown calls.
            self.calls.append(_Call(now, "", ""))


def _function_behind(op: str) -> str:
    if not op.startswith("__"):
        return op
    name = op.strip("_")
    if name.startswith("r") and hasattr(Tensor, f"__{name[1:]}__"):
        name = name[1:]
    return _OPERATORS.get(name, name)


def names_of(operators: Iterable[str] | None) -> frozenset[str]:
    """Returns these names, and those of the functions behind any that are Paddle's operators."""
    names = set(operators or ())
    for op, operator, _, functions in _core.op_precisions():
        if names & {op, operator}:
            names |= {op, operator, *map(_function_behind, functions)}
    return frozenset(names)


_watch = _Watch()


def check_with(checker: Checker | None) -> None:
    """Has the checker, or none, see the results of all threads."""
    _watch.checker = checker
    _watch.install()


def count_into(
    counts: Counter[tuple[str, DataType]] | None,
) -> Counter[tuple[str, DataType]] | None:
    """Has each call counted there by its name and dtype, and returns the counts until now."""
    before, _watch.counts = _watch.counts, counts
    _watch.install()
    return before
