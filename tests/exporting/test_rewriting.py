"""Where every condition has a value, rewritten code does just what the original does."""

import contextlib
import inspect
import itertools

import pytest

from umiak.jit._tracing.callees import callee

CASES = []
COUNT = 0


def case(function):
    CASES.append(function)
    return function


@contextlib.contextmanager
def noted(log, name):
    log(f"enter {name}")
    try:
        yield name
    except KeyError:
        log("swallowed")
    log(f"leave {name}")


@case
def jumps_through_with_and_try(n, log):
    for i in range(4):
        with noted(log, i) as name:
            try:
                if i == n:
                    continue
                if i > n + 1:
                    break
                if n == 2:
                    raise KeyError(name)
                if n == 3:
                    return i
            except ValueError:
                log("never")
            else:
                log("else")
            finally:
                log(f"finally {i}")
        log("after")
    else:
        log("no break")
    return i


@case
def a_jump_in_finally_wins(n, log):
    while n:
        n -= 1
        try:
            return 1 / (n - 1)
        finally:
            if n < 2:
                continue  # noqa: B012


@case
def else_of_an_inner_loop_breaks_the_outer(n, log):
    for i in itertools.count():
        while i < n:
            log(i)
            break
        else:
            break
    return i


@case
def operands_are_evaluated_once_and_in_order(n, log):
    def see(value):
        log(value)
        return value

    chain = see(0) < see(n) <= see(2) != see(1)
    return chain, (see(n) and see([])) or see("x"), see(1) if see(n) else see(2), not see(n)


@case
def names_are_bound_in_every_way(n, log):
    global COUNT
    if n:
        import os.path
        from math import pi as number

        COUNT = n
        kept: int = n
        [first, *others] = range(n)
        try:
            raise KeyError(n)
        except KeyError as error:
            log(error.args)
        log((os.path.sep, number, first, others, COUNT))
    if n == 2:
        del kept
    return kept


@case
def assignment_expressions(n, log):
    while (n := n - 1) > 0 and (half := n / 2):
        log(half)
    return [last := k for k in range(n + 2)], last, (y := n) if n else (y := 5), y


@case
def closures_share_their_variables(n, log):
    total, readers = 0, [lambda: k for k in range(n)]  # noqa: B023

    def add(k):
        nonlocal total
        if k:
            total += k

    for k in range(n):
        add(k)
        readers.append(lambda: k)  # noqa: B023
    return total, [read() for read in readers], add.__qualname__


@case
def generators_stay_lazy(n, log):
    def numbers():
        for k in range(9):
            if k % 2:
                log((yield k))

    squares = (log(k) or k * k for k in numbers() if k > n)
    return next(squares), any(k > 9 for k in squares), next(squares, None)


@case
def comprehensions_have_their_own_scope(n, log):
    k = [(1, (2, 3)), (4, (5, 6))]
    return [a * k for a, (*k, _) in k if a > n for k in k], {a: b for a, b in k}, k  # noqa: C416


@case
def match_statements(n, log):
    for value in [n, [n, 2], {"key": n}]:
        match value:
            case 0:
                continue
            case [first, *_] if first > 1:
                return first
            case {"key": 1, **others}:
                log(others)
            case other:
                log(other)


@case
def locals_are_only_the_users(n, log):
    if n:
        extra = n
    return sorted(locals()), eval("n + 1")


@case
def assertions_and_format_strings(n, log):
    if n == 3:
        raise ValueError(f"{n!r:>{n}} {n=}")
    return f"{n / 3:.{n}f}", [1, 2, 3][n:][::-1], (1, 2)[n]


class Parent:
    def describe(self, n):
        return f"parent {n}"


class Child(Parent):
    __secret = "hidden"

    def describe(self, n, log=None, *rest, gain=2, **others):
        for __step in range(n):
            if __step:
                return super().describe(__step * gain), self.__secret, __class__
        return super(Child, self).describe(rest)  # noqa: UP008


CASES.append(Child().describe)


def outcome(function, n):
    log = []
    try:
        return function(n, log.append), log
    except Exception as error:
        return type(error), log


@pytest.mark.parametrize("function", CASES, ids=lambda function: function.__name__)
def test_plain_python_is_unchanged(function, exported):
    found = []

    def model(x):
        twin = callee(function)
        found.append(twin.__code__ is not function.__code__)
        found.append(inspect.signature(twin) == inspect.signature(function))
        found.extend(outcome(function, n) for n in range(4))
        return x

    exported(model, [1])
    assert found == [True, True, *(outcome(function, n) for n in range(4))]
