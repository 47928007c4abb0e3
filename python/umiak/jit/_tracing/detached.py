"""Writing to a model's state through `detach()` or `data`."""

from functools import partial
from typing import Any

from umiak._core import Tensor
from umiak._runtime.grad_mode import no_grad
from umiak.jit._tracing.places import Binding


class Detached(Tensor):
    """A variable without its history. A write to it goes to that variable, as it would eagerly."""

    def __init__(self, source: Tensor) -> None:
        super().__init__(source.detach())
        self._source: Tensor = Binding(getattr(source, "_source", source)).get()

    def __getattribute__(self, name: str) -> Any:
        is_write = name == "set_value" or (name.endswith("_") and not name.startswith("_"))
        found = super().__getattribute__(name)
        return partial(self._write, name) if is_write else found

    def __setitem__(self, key: Any, value: Any) -> None:
        self._write("__setitem__", key, value)

    def _write(self, method: str, /, *args: Any, **kwargs: Any) -> Any:
        with no_grad():
            result = getattr(self._source, method)(*args, **kwargs)
        self._rebind(self._source.detach())
        return self if isinstance(result, Tensor) else result
