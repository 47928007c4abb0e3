"""The collections in which a layer keeps its members and its hooks."""

import weakref
from collections import UserDict
from collections.abc import Callable
from typing import Any, TypeVar

Member = TypeVar("Member")


class Members(UserDict[str, Member]):
    """A layer's parameters, buffers or sublayers, by name.

    The layer copies a member into its `__dict__` when it is first read, so that later reads cost
    nothing. Programs edit these mappings directly, so each change here drops that copy.
    """

    def __init__(self, layer: object) -> None:
        super().__init__()
        # Without a cycle, a layer's memory is freed as soon as the layer is dropped.
        self._layer = weakref.ref(layer)

    def __setitem__(self, name: str, member: Member) -> None:
        self._drop_copy(name)
        self.data[name] = member

    def __delitem__(self, name: str) -> None:
        self._drop_copy(name)
        del self.data[name]

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle is a plain dict, from which its layer makes new members."""
        return dict, (), None, None, iter(self.data.items())

    def _drop_copy(self, name: str) -> None:
        attributes = getattr(self._layer(), "__dict__", {})
        if name in self.data and attributes.get(name, self) is self.data[name]:
            del attributes[name]


class Hook:
    """A function registered with a layer."""

    def __init__(
        self,
        hooks: list["Hook"],
        function: Callable[..., Any],
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> None:
        self._hooks, self._function = hooks, function
        self._with_kwargs, self._always_call = with_kwargs, always_call
        hooks.insert(0 if prepend else len(hooks), self)

    def remove(self) -> None:
        """Stops the layer from calling the function."""
        if self in self._hooks:
            self._hooks.remove(self)
