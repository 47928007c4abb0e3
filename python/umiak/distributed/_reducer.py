"""Averaging a model's gradients while the backward pass goes on."""

import copy
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from umiak import _core
from umiak._collective import gradients
from umiak._collective.channel import Channel, Reduction
from umiak._collective.session import session
from umiak._collective.transport import byte_size
from umiak._core import Tensor
from umiak._parameters.parameter import grad_dtype
from umiak._runtime.grad_mode import no_grad


class Reducer:
    """Sends dense gradients in buckets, each as soon as it and all before it are complete.

    A parameter joins a bucket once a pass has shown its gradient to be dense. Until then, and so
    always if it is sparse, it is averaged when the pass ends.
    """

    def __init__(
        self,
        channel: Channel,
        shared: Sequence[Tensor],
        spread: Sequence[Tensor],
        limits: tuple[float, float],
    ) -> None:
        """Every rank has the `shared` parameters, and its own part of those that are `spread`."""
        self._channel, self._limits = channel, limits
        self._params, self._spread = _differentiable(shared), _differentiable(spread)
        self._dense: set[Tensor] = set()
        self._buckets: list[list[Tensor]] = []
        # The dtypes and places for which the buckets were filled.
        self._kinds: list[tuple[object, object]] = []
        self._complete: dict[Tensor, Tensor] = {}
        self._started: list[Reduction] = []
        self._is_due = False
        # Whether buckets may leave during a pass, or None until the ranks have settled that.
        self._overlaps: bool | None = False
        # How many exchanges this rank had begun when the pass gave its first gradient.
        self._exchanges_before = 0
        self.is_paused = False
        for param in self._params:
            taken = partial(_weakly(self._take), weakref.ref(param))
            with _unfrozen(param):
                _core.watch_grad(param, taken, _weakly(self._finish))
        for param in self._spread:
            _take_mean(param, channel.size)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Reducer":
        """A parameter's copy has no watchers or hooks. One rank may make a copy by itself."""
        shared, spread = copy.deepcopy((self._params, self._spread), memo)
        return Reducer(self._channel, shared, spread, self._limits)

    def check_idle(self) -> None:
        """Raises if a backward pass broke off after it had begun to send."""
        if self._started:
            raise RuntimeError(
                "DataParallel: a backward pass failed, and the ranks are out of step"
            )
        self._complete.clear()

    def _take(self, reference: Callable[[], Tensor], grad: Tensor) -> None:
        if self.is_paused:
            return
        if not self._is_due:
            self._exchanges_before = session().begun.total()
            if self._dense and self._kinds != self._present_kinds():
                self._fill_buckets()
        param, self._is_due = reference(), True
        if self._overlaps and param in self._dense:
            earlier = param.grad
            with no_grad():
                self._complete[param] = (
                    grad if earlier is None else earlier.to_dense() + grad.to_dense()
                )
        for bucket in self._buckets[len(self._started) :]:
            if not self._complete.keys() >= set(bucket):
                break
            self._start(bucket, [self._complete.pop(member) for member in bucket])
        for reduction in self._started:
            reduction.advance()

    def _start(self, bucket: list[Tensor], grads: Sequence[Tensor | None]) -> None:
        self._started.append(
            Reduction(self._lane, gradients.pack(bucket, grads, self._lane.size), "SUM")
        )

    def _finish(self) -> None:
        if not self._is_due:
            return
        self._is_due = False
        self._complete.clear()
        had_exchanges = session().begun.total() > self._exchanges_before
        self._channel.agree("DataParallel averaging its gradients")
        self._settle_overlap(had_exchanges)
        for bucket in self._buckets[len(self._started) :]:
            self._start(bucket, [param.grad for param in bucket])
        for bucket, reduction in zip(self._buckets, self._started, strict=True):
            for param, mean in zip(
                bucket, gradients.unpack(bucket, reduction.result()), strict=True
            ):
                _assign(param, mean)
        self._started.clear()

        # An optimizer that compresses gradients exchanges them itself.
        late = [
            p for p in self._params if p not in self._dense and not vars(p).get("_is_exchanged")
        ]
        if not late:
            return
        means = gradients.average(self._channel, late, [param.grad for param in late])
        for param, mean in zip(late, means, strict=True):
            _assign(param, mean)
        found = {p for p, g in zip(late, means, strict=True) if g is not None and g.is_dense()}
        if found:
            if not self._dense:
                # Buckets start at other times on each rank, among the model's own exchanges.
                self._lane = self._channel.lane(self)
            self._dense |= found
            self._fill_buckets()
            self._settle_overlap(had_exchanges)

    def _settle_overlap(self, had_exchanges: bool) -> None:
        """NCCL needs all its exchanges in one order on all ranks. A bucket is complete at other
        times on each, so on GPUs it leaves early only if the pass has no other exchanges."""
        if self._overlaps is not None:
            return
        gpu = next(param.place for param in self._dense if param.place.is_gpu_place())
        uses_nccl = self._lane.connect(gpu) is not None
        self._overlaps = not (uses_nccl and any(self._lane.objects(had_exchanges)))

    def _present_kinds(self) -> list[tuple[object, object]]:
        return [_kind(param) for param in self._params]

    def _fill_buckets(self) -> None:
        """The first layers' bucket goes last, with no work to hide behind, so it is small."""
        self._buckets, self._kinds, room = [], self._present_kinds(), 0.0
        self._overlaps = None if any(x.place.is_gpu_place() for x in self._dense) else True
        for param in (param for param in self._params if param in self._dense):
            mate = self._buckets[0][0] if self._buckets else None
            if room <= 0 or mate is None or _kind(mate) != _kind(param):
                room = self._limits[0] if self._buckets else self._limits[1]
                self._buckets.insert(0, [])
            self._buckets[0].append(param)
            room -= byte_size(param)


def _kind(param: Tensor) -> tuple[object, object]:
    return grad_dtype(param), param.place


def _differentiable(params: Sequence[Tensor]) -> list[Tensor]:
    return [param for param in params if param.is_floating_point() or param.is_complex()]


@contextmanager
def _unfrozen(param: Tensor) -> Iterator[None]:
    """Lets a frozen parameter take hooks, since it may be trained later."""
    frozen, param.stop_gradient = param.stop_gradient, False
    try:
        yield
    finally:
        param.stop_gradient = frozen


def _take_mean(param: Tensor, ranks: int) -> None:
    """A parameter that lies on one rank gets the sum of all ranks' gradients."""
    if vars(param).get("_takes_mean"):
        return
    vars(param)["_takes_mean"], reference = gradients.Flag(), weakref.ref(param)
    with _unfrozen(param):
        param.register_hook(lambda grad: gradients.scaled(grad, 1 / ranks, reference()))


def _assign(param: Tensor, grad: Tensor | None) -> None:
    if grad is not None and not param.stop_gradient:
        param.grad = grad


def _weakly(method: Callable[..., None]) -> Callable[..., None]:
    """A parameter keeps its watcher, where the garbage collector cannot see it."""
    reference = weakref.WeakMethod(method)

    def call(*arguments: Any) -> None:
        if alive := reference():
            alive(*arguments)

    return call
