"""What all transforms share."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

Image: TypeAlias = Any
Keys: TypeAlias = Sequence[str] | None


class BaseTransform:
    """Transforms an image, or the fields of a tuple that `keys` names; the rest pass unchanged.

    For each key, a subclass defines `_apply_<key>`. What those share, such as a random draw, comes
    from `_get_params` and is kept in `params`.
    """

    def __init__(self, keys: Keys = None) -> None:
        self.keys = ("image",) if keys is None else keys
        if not isinstance(self.keys, list | tuple):
            raise ValueError(f"{type(self).__name__}: keys must be a list of names, got {keys!r}")
        for key in self.keys:
            if not hasattr(self, f"_apply_{key}"):
                raise NotImplementedError(f"{type(self).__name__} does not define _apply_{key}")
        self.params: Any = None

    def __call__(self, inputs: Any) -> Any:
        fields = inputs if isinstance(inputs, tuple) else (inputs,)
        self.params = self._get_params(fields)
        keyed = zip(self.keys, fields, strict=False)
        results = [getattr(self, f"_apply_{key}")(field) for key, field in keyed]
        results += fields[len(results) :]
        return results[0] if len(results) == 1 else tuple(results)

    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        return None

    def _apply_image(self, img: Image) -> Image:
        raise NotImplementedError(f"{type(self).__name__} does not define _apply_image")


class Compose:
    """Applies transforms one after another."""

    def __init__(self, transforms: Sequence[Callable[[Any], Any]]) -> None:
        self.transforms = transforms

    def __call__(self, data: Any) -> Any:
        for transform in self.transforms:
            data = transform(data)
        return data

    def __repr__(self) -> str:
        lines = "".join(f"\n    {transform}" for transform in self.transforms)
        return f"{type(self).__name__}({lines}\n)"


def probability(owner: object, name: str, value: float) -> float:
    """Returns `value`, which must lie in [0, 1]."""
    if not 0 <= value <= 1:
        raise AssertionError(f"{type(owner).__name__}: {name} must be in [0, 1], got {value}")
    return value


def interval(owner: object, name: str, value: Any, middle: float = 0) -> tuple[float, float]:
    """Returns a pair in order as it is, and a number as that distance to each side of `middle`."""
    ends = tuple(value) if isinstance(value, Sequence) else (middle - value, middle + value)
    if len(ends) != 2 or not ends[0] <= ends[1]:
        needs = "a number of at least 0, or a rising pair"
        raise ValueError(f"{type(owner).__name__}: {name} must be {needs}, got {value!r}")
    return ends[0], ends[1]
