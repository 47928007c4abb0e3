"""`if`, `while`, `for` and comprehensions, and the jumps out of them."""

from collections.abc import Callable, Iterator
from functools import partial
from types import FunctionType
from typing import Any, NamedTuple

from umiak.jit._number import Number
from umiak.jit._tracing.blocks import branch, loop
from umiak.jit._tracing.expressions import either, not_
from umiak.jit._tracing.reading import peek
from umiak.jit._tracing.sequences import Counted, GrownList, as_counted, counted, is_iterator
from umiak.jit._tracing.stand_ins import UNUSED, type_of
from umiak.jit._tracing.trace import Refusal, current, user_line

# The turns that a loop over Python's objects may take after a jump that only a run can tell.
_MOST_UNCERTAIN_TURNS = 1000


class Exit(NamedTuple):
    """How a block ended. Each flag is a bool that may be unknown, and at most one holds."""

    continues: Any = False
    breaks: Any = False
    returns: Any = False
    value: Any = UNUSED
    # A function whose cells are the variables that end with the return.
    variables: Any = UNUSED

    def _described_as(self) -> str:
        return "the result"

    def leaves_loop(self) -> Any:
        return either(self.breaks, self.returns)

    def jumps(self) -> Any:
        return either(self.continues, self.leaves_loop())

    def taken(self) -> "Exit":
        """Returns it for the runs in which it is known to be a jump."""
        possible = [name for name in self._fields[:3] if getattr(self, name) is not False]
        return self._replace(**{possible[0]: True}) if len(possible) == 1 else self


NEXT, CONTINUE, BREAK = Exit(), Exit(continues=True), Exit(breaks=True)

Block = Callable[..., Exit | None]


def return_(value: Any, variables: FunctionType) -> Exit:
    return Exit(returns=True, value=value, variables=variables)


def run(block: Block | None, *arguments: Any) -> Exit | None:
    """Returns how a block ends, which is None if it is sure to reach its end."""
    try:
        exit_ = None if block is None else block(*arguments)
    except NameError as error:
        raise _as_unbound_local(error) from error.__cause__
    return None if exit_ is None or all(flag is False for flag in exit_[:3]) else exit_


def _as_unbound_local(error: NameError) -> NameError:
    """To the user's function, the free variables of its blocks are local ones."""
    if type(error) is not NameError or "free variable" not in str(error):
        return error
    message = f"cannot access local variable {error.name!r} where it is not associated with a value"
    return UnboundLocalError(message).with_traceback(error.__traceback__)


def result(body: Block) -> Any:
    """Returns what a function returns."""
    exit_ = run(body)
    assert exit_ is not None
    return exit_.value


def certain(exit_: Exit | None) -> Exit | None:
    if exit_ is not None and isinstance(exit_.jumps(), Number):
        raise Refusal(
            "a jump that depends on a tensor cannot lead out of a `finally`, or out of a `try` "
            "that has an `else`"
        )
    return exit_


def if_(holds: Any, body: Block | None, orelse: Block | None) -> Exit | None:
    if not isinstance(holds, Number):
        return run(body if holds else orelse)
    return run(branch, holds, partial(_path, body), partial(_path, orelse))


def _path(block: Block | None) -> Exit:
    """After a return, what the function's variables hold must not hinder the other path."""
    exit_ = run(block) or NEXT
    if exit_.returns is True:
        for cell in exit_.variables.__closure__ or ():
            cell.cell_contents = UNUSED
    return exit_


def then(exit_: Exit | None, rest: Block) -> Exit | None:
    """Runs the rest of a block, unless what came before has jumped."""
    return run(rest) if exit_ is None else if_(exit_.jumps(), exit_.taken, rest)


def while_(test: Callable[[], Any], body: Block, orelse: Block | None) -> Exit | None:
    return _after_loop(_repeat(test, body, NEXT), orelse)


def _after_loop(exit_: Exit, orelse: Block | None) -> Exit | None:
    if orelse is None:
        return run(lambda: exit_._replace(breaks=False))
    return if_(exit_.leaves_loop(), lambda: exit_.taken()._replace(breaks=False), orelse)


def _repeat(test: Callable[[], Any], body: Block, exit_: Exit) -> Exit:
    """Takes turns as Python would for as long as it is known that there is another."""
    has_ended = goes_on = False

    def ask() -> Any:
        nonlocal has_ended
        holds = test()
        has_ended = not_(holds)
        return holds

    def decide() -> None:
        nonlocal goes_on
        goes_on = branch(exit_.leaves_loop(), lambda: False, ask)

    def turn() -> None:
        nonlocal exit_
        exit_ = (run(body) or NEXT)._replace(continues=False)
        decide()

    decide()
    while goes_on is True:
        turn()
    if goes_on is not False:
        loop(lambda: goes_on, turn)
    # Only a jump leads out of a `while True`.
    return exit_.taken() if has_ended is False else exit_


def for_(iterable: Any, body: Block, orelse: Block | None) -> Exit | None:
    sequence = counted(iterable)
    exit_ = _unroll(iterable, body) if sequence is None else _count(sequence, body, NEXT)
    if sequence is not None and is_iterator(iterable):
        _spend(iterable)
    if type_of(iterable) is list and type(peek(iterable)) is GrownList:
        raise Refusal("a list grows in some runs while it is looped over; loop over its positions")
    return _after_loop(exit_, orelse)


def _count(sequence: Counted, body: Block, exit_: Exit) -> Exit:
    position = 0

    def step() -> Exit | None:
        nonlocal position
        position += 1
        return body(sequence.item(position - 1))

    def step_within(position: int) -> Exit | None:
        is_there = position < sequence.length()
        return if_(is_there, lambda: body(sequence.item(position)), None)

    if sequence.most is not None:
        return _unroll(list(range(sequence.most)), step_within)
    return _repeat(lambda: position < sequence.length(), step, exit_)


def _unroll(iterable: Any, body: Block) -> Exit:
    """Records each turn by itself. After a jump that only a run can tell, each is a branch."""
    exit_, uncertain = NEXT, 0
    for turns, item in enumerate(iterable, 1):
        before = None if exit_.leaves_loop() is False else exit_
        exit_ = (then(before, partial(body, item)) or NEXT)._replace(continues=False)
        if exit_.breaks is True or exit_.returns is True:
            break
        if exit_.breaks is False and exit_.returns is False:
            continue
        uncertain += 1
        if uncertain == 1 and (rest := _rest_as_loop(iterable, turns, body, exit_)):
            return rest
        if uncertain > _MOST_UNCERTAIN_TURNS:
            raise Refusal(
                f"the loop at {user_line()} may go on for more than {_MOST_UNCERTAIN_TURNS} turns "
                "after a jump that depends on a tensor; loop over a range, or use `while`"
            )
    if uncertain and is_iterator(iterable):
        _spend(iterable)
    return exit_


def _rest_as_loop(iterable: Any, turns: int, body: Block, exit_: Exit) -> Exit | None:
    """Gives up if the body needs Python's own integer, as to choose a layer."""
    if type(iterable) is not range or not iterable[turns + 1 :]:
        return None
    trace = current()
    before = trace.failure
    try:
        return _count(as_counted(iterable[turns:]), body, exit_)
    except (TypeError, Refusal):
        if iterable[turns + _MOST_UNCERTAIN_TURNS :]:
            raise
        trace.failure = before
        return None


def _spend(iterator: Iterator[Any]) -> None:
    where = user_line()

    def check(kept: object = iterator) -> None:
        raise Refusal(f"how far the loop at {where} has advanced this iterator depends on a tensor")

    current().checks.setdefault(id(iterator), []).append(check)


def for_each(iterable: Any, action: Callable[[Any], object]) -> None:
    def body(item: Any) -> None:
        action(item)

    for_(iterable, body, None)


def when(holds: Any, action: Callable[[], object]) -> None:
    def body() -> None:
        action()

    if_(holds, body, None)


def collect(iterable: Any, fill: Callable[[Any, Callable[[Any], None]], object]) -> Any:
    """Returns the list of a comprehension."""
    items: list[Any] = []
    fill(iterable, items.append)
    return peek(items)


def to_list(iterable: Any) -> Any:
    return collect(iterable, for_each)


def extend(items: list[Any], more: Any) -> None:
    """Does what `list.extend` does."""
    if counted(more) is None:
        return items.extend(more)
    return for_each(more.copy() if type(more) is GrownList else more, items.append)


class _Addend:
    def __init__(self, items: Any) -> None:
        self._items = items

    def __radd__(self, other: Any) -> Any:
        if type_of(other) is not list:
            return other + self._items
        extend(other, self._items)
        return other


def addend(value: Any) -> Any:
    """Returns the right side of `+=`, such that a real list on the left is extended in place."""
    return _Addend(value) if type(value) in (Counted, GrownList) else value


def generate(iterable: Any, lazily: Callable[[Any], Any], at_once: Callable[[Any], Any]) -> Any:
    """Returns the value of a generator expression."""
    return lazily(iterable) if counted(iterable) is None else at_once(iterable)
