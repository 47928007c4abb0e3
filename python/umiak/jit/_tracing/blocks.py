"""Branches and loops of the program, from Python functions that may change whatever they reach."""

from __future__ import annotations

import dis
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CellType
from typing import Any

from umiak import _core
from umiak._core import Tensor
from umiak._runtime.user_code import is_library
from umiak.jit._tracing import copies
from umiak.jit._tracing.forms import Conflicting, Form, MaybeForm, Same, Sample, Supply
from umiak.jit._tracing.joining import Join
from umiak.jit._tracing.places import Cell, Place
from umiak.jit._tracing.snapshot import Changes, Snapshot
from umiak.jit._tracing.stand_ins import UNUSED
from umiak.jit._tracing.trace import Refusal, current, inside, require, user_line

Path = Callable[[], Any]

# What a loop carries mostly settles in three recordings. A chain of variables that each take the
# value of the next needs one more for each link.
_MOST_RECORDINGS = 64


class _Layout:
    """The forms of all that some paths from one start have changed."""

    def __init__(self, start: Snapshot, ends: list[Changes], follows_loop: bool = False) -> None:
        self._start = start
        join = Join(user_line(), start.objects, follows_loop)
        self.forms = {
            place: join.form(start.names[place], [self._sample(place, end) for end in ends])
            for place in start.values
            if any(place in end for end in ends)
        }

    def _sample(self, place: Place, end: Changes) -> Sample:
        def look(at: Place) -> Any:
            values = end if at in end else self._start.values
            return values[at] if at in values else at.get()

        return Sample(look(place), look)

    def flatten(self, end: Changes) -> list[Tensor]:
        forms = self.forms.items()
        return [x for place, form in forms for x in form.flatten(self._sample(place, end))]

    def new_variables(self) -> list[Tensor]:
        specs = [spec for form in self.forms.values() for spec in form.specs()]
        return [_core.declare_result(current().program, "while", *spec) for spec in specs]

    def assign(self, tensors: list[Tensor]) -> None:
        current().merged.update((id(tensor), tensor) for tensor in tensors)
        supply = Supply(iter(tensors))
        for place, form in self.forms.items():
            place.set(form.build(supply))
        copies.watch(supply.copies)


def _record(start: Snapshot, path: Path) -> tuple[int, Changes]:
    """Runs the path in a new block, and undoes its changes. Returns the block and those."""
    trace = current()
    block = _core.add_block(trace.program)
    trace.outside.append(start.objects)
    try:
        with inside(block):
            path()
    finally:
        trace.outside.pop()
        changes = start.undo()
    return block, changes


def _results(layout: _Layout, block: int, end: Changes) -> list[Tensor]:
    with inside(block):
        return layout.flatten(end)


@contextmanager
def _uncatchable() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        current().failure = current().failure or error
        raise


def _was_meant(error: Exception) -> bool:
    """Returns whether it comes from a `raise` or an `assert` in the user's code."""
    last = error.__traceback__
    while last is not None and last.tb_next is not None:
        last = last.tb_next
    return (
        last is not None
        and not is_library(last.tb_frame.f_globals.get("__name__"))
        and last.tb_frame.f_code.co_code[last.tb_lasti] == dis.opmap["RAISE_VARARGS"]
    )


def branch(condition: Any, if_true: Path, if_false: Path, follows_loop: bool = False) -> Any:
    """Returns the result of one path or the other, as a bool says that may be unknown.

    If one of them raises on purpose, the model refuses the runs that would take it.
    """
    if isinstance(condition, bool):
        return if_true() if condition else if_false()
    start, result = Snapshot(if_true=if_true, if_false=if_false), Cell(CellType(UNUSED))
    start.add(result, "the result")
    recorded = []
    with _uncatchable():
        for path in if_true, if_false:
            try:
                recorded.append(_record(start, lambda path=path: result.set(path())))  # type: ignore[misc]
            except Exception as error:
                if current().failure is not None or not _was_meant(error):
                    raise
                holds = condition if recorded else condition == 0
                require(holds, f"{type(error).__name__}: {error}")
                break
        else:
            layout = _Layout(start, [end for _, end in recorded], follows_loop)
            first, second = ((block, _results(layout, block, end)) for block, end in recorded)
            layout.assign(_core.append_cond(condition, *first, *second))
            return result.get()
    return if_true() if recorded else if_false()


def loop(condition: Callable[[], Any], turn: Path, may_peel: bool = True) -> None:
    """Repeats `turn` while a bool holds that `condition` looks up, and that only a run can tell.

    The turn is recorded again until what it changes fits the variables that it was given. If it
    fills a cache that was None, or changes a tensor's dtype or rank, the first turn is kept apart.
    """
    start, ends = Snapshot(condition=condition, turn=turn), list[Changes]([{}])
    with _uncatchable():
        ends.append(_record(start, turn)[1])
        layout = _Layout(start, ends)
    if may_peel and any(map(_needs_peeling, layout.forms.values())):
        current().has_peeled = True

        def peeled() -> None:
            turn()
            if condition() is not False:
                loop(condition, turn, may_peel=False)

        branch(condition(), peeled, lambda: None, follows_loop=True)
        return

    def carried_turn() -> None:
        layout.assign(carried)
        tests.append(condition())
        turn()

    with _uncatchable():
        for _ in range(_MOST_RECORDINGS):
            carried, tests = layout.new_variables(), list[Any]()
            block, end = _record(start, carried_turn)
            ends.append(end)
            if layout.forms == (wider := _Layout(start, ends)).forms:
                break
            layout = wider
        else:
            raise Refusal(f"what the loop at {user_line()} changes never settles on one form")
        first, last = wider.flatten({}), _results(wider, block, end)
        wider.assign(_core.append_while_loop(tests[0], first, carried, block, last))


def _needs_peeling(form: Form) -> bool:
    if isinstance(form, Conflicting):
        return form.is_of_tensors
    if isinstance(form, MaybeForm) and form.otherwise == Same(None):
        return True
    return any(map(_needs_peeling, form.parts()))
