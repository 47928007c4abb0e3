"""Keeping the copies of containers honest.

After `kept = first if x > 0 else second`, `kept` is a new list whose items a run chooses. Eagerly
it is one of the others, so once either it or one of them changes, the other must not be read.
"""

from typing import Any

from umiak.jit._tracing.places import places_in
from umiak.jit._tracing.trace import Refusal, current, user_line


def watch(copies: list[tuple[Any, str, list[Any]]]) -> None:
    """Takes each copy with its name and the containers that it may be."""
    lineage, heirs = current().originals, dict[int, list[Any]]()
    for made, name, originals in copies:
        if any(isinstance(x, tuple) for x in originals):
            continue
        older = {id(y): y for x in originals for y in (x, *lineage.get(id(x), ()))}
        lineage[id(made)] = list(older.values())
        siblings = {id(x): x for key in older for x in heirs.get(key, ())}
        for other in (older | siblings).values():
            _refuse_after_change(made, other, name)
            _refuse_after_change(other, made, name)
        for key in older:
            heirs.setdefault(key, []).append(made)


def _refuse_after_change(watched: Any, read: Any, name: str) -> None:
    before, where = {place: place.get() for place in places_in(watched)}, user_line()

    def check() -> None:
        if not all(place.holds(value) for place, value in before.items()):
            raise Refusal(
                f"on some paths through {where}, {name} is the same {type(read).__name__} as "
                "another, and one of the two is changed afterwards; assign a copy"
            )

    current().checks.setdefault(id(read), []).append(check)
