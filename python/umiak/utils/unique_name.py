"""Automatic names. Checkpoints refer to parameters by them, so they follow Paddle's exactly."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

__all__ = ["generate", "guard", "switch"]


class UniqueNameGenerator:
    """Numbers the names of each kind from 0, and knows which names parameters have taken."""

    def __init__(self, prefix: str | None = None) -> None:
        self.prefix = prefix or ""
        self._taken: set[str] = set()
        self._counters: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)

    def __call__(self, key: str) -> str:
        return f"{self.prefix}{key}_{next(self._counters[key])}"


generator = UniqueNameGenerator()


def generate(key: str) -> str:
    """Returns `key_0`, then `key_1`, and so on."""
    return generator(key)


def switch(
    new_generator: Any = None, new_para_name_checker: set[str] | None = None
) -> tuple[UniqueNameGenerator, set[str]]:
    """Installs a generator, by default a fresh one. Returns the one before, and the names that its
    parameters took; those two restore it, as a pair or apart."""
    global generator
    if isinstance(new_generator, tuple):
        return switch(*new_generator)
    previous, generator = generator, new_generator or UniqueNameGenerator()
    if new_para_name_checker is not None:
        generator._taken = new_para_name_checker
    return previous, previous._taken


@contextmanager
def guard(new_generator: UniqueNameGenerator | str | None = None) -> Iterator[None]:
    """Numbers names afresh inside the block; a string becomes their prefix."""
    if isinstance(new_generator, str):
        new_generator = UniqueNameGenerator(new_generator)
    previous = switch(new_generator)
    try:
        yield
    finally:
        switch(previous)
