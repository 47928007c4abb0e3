"""`umiak inspect`: what an exported model takes, gives and is made of."""

import math
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

from umiak import _core
from umiak._core.ops import empty
from umiak._runtime.columns import aligned


def inspect(path: str) -> int:
    """Prints the description. Returns 1 if umiak lacks an operator, and 2 if it cannot read it."""
    try:
        program, _ = _core.find_model(path)
        variables, feeds, fetches, parameters, types, lacking = _core.describe_model(program)
    except ValueError as error:
        print(f"umiak inspect: {error}", file=sys.stderr)
        return 2
    print(f"program: {program}")
    for title, names in ("inputs", feeds), ("outputs", fetches):
        _table(title, [(name, *_spec(variables.get(name))) for name in names])
    _table(f"{len(types)} operators", Counter(types).most_common())
    counts = [math.prod(shape) for _, shape in parameters]
    size = sum(empty([], dtype).element_size() * math.prod(shape) for dtype, shape in parameters)
    print(f"parameters: {sum(counts):,} in {len(counts)} tensors\nsize: {size:,} bytes")
    print(f"umiak lacks: {', '.join(map(_shown, lacking)) or 'nothing'}")
    return 1 if lacking else 0


def _spec(spec: Any) -> tuple[str, str]:
    if spec is None:
        return "undeclared", ""
    return str(spec[0]).removeprefix("paddle."), str(spec[1])


def _shown(cell: object) -> str:
    """A file's names must not steer the terminal."""
    return str(cell) if str(cell).isprintable() else ascii(cell)


def _table(title: str, rows: Sequence[Sequence[object]]) -> None:
    print(f"{title}:")
    for line in aligned((list(map(_shown, row)) for row in rows), left=3):
        print(f"  {line}")
