"""The bases of programs that turn raw lines into slots, as a dataset's `pipe_command`."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from numbers import Real
from typing import Any, TypeAlias

from umiak._runtime.arguments import require_count

Sample: TypeAlias = Iterable[tuple[str, Sequence[Any]]]
Samples: TypeAlias = Callable[[], Iterable[Sample | None]]


class DataGenerator:
    """Prints a line for each sample, which is a list of (slot's name, values)."""

    # Subclasses often leave `__init__` uncalled.
    batch_size_ = 32

    def set_batch(self, batch_size: int) -> None:
        """Sets how many samples `generate_batch` gets."""
        self.batch_size_ = require_count("set_batch", "batch_size", batch_size, error=ValueError)

    def generate_sample(self, line: str | None) -> Samples:
        """Returns a function that yields a raw line's samples. A subclass defines it."""
        raise NotImplementedError(f"{type(self).__name__} does not define generate_sample")

    def generate_batch(self, samples: list[Sample]) -> Samples:
        """Returns a function that yields the samples to print for these: by default, the same."""
        return lambda: iter(samples)

    def run_from_stdin(self) -> None:
        """Prints the samples of the input's lines. It drops blank lines, a byte-order mark and the
        CR of CRLF."""
        lines = (line.removeprefix("\ufeff").replace("\r\n", "\n") for line in sys.stdin)
        self._print((number, x) for number, x in enumerate(lines, 1) if x.strip(" \r\n"))

    def run_from_memory(self) -> None:
        """Prints the samples of `generate_sample(None)`."""
        self._print([(0, None)])

    def _print(self, lines: Iterable[tuple[int, str | None]]) -> None:
        samples = self._samples(lines)
        while batch := list(islice(samples, self.batch_size_)):
            for sample in self.generate_batch(batch)():
                if sample is not None:
                    sys.stdout.write(self._gen_str(sample))

    def _samples(self, lines: Iterable[tuple[int, str | None]]) -> Iterator[Sample]:
        for number, line in lines:
            try:
                yield from (x for x in self.generate_sample(line)() if x is not None)
            except Exception:
                if line is not None:
                    print(f"{type(self).__name__}: failed on line {number}", file=sys.stderr)
                raise

    def _gen_str(self, line: Sample) -> str:
        raise NotImplementedError(
            "DataGenerator: derive from MultiSlotDataGenerator or MultiSlotStringDataGenerator"
        )


class MultiSlotStringDataGenerator(DataGenerator):
    """For samples whose values are strings already."""

    def _gen_str(self, line: Sample) -> str:
        slots = (" ".join([str(len(values)), *values]) for _, values in _slots_of(line))
        return " ".join(slots) + "\n"


class MultiSlotDataGenerator(DataGenerator):
    """For samples whose values are numbers. All must name the same slots in the same order."""

    _names: list[str] | None = None

    def _gen_str(self, line: Sample) -> str:
        slots, words = _slots_of(line), []
        names = [name for name, _ in slots]
        if self._names is None:
            self._names = names
        if names != self._names:
            raise ValueError(f"data generator: a sample has the slots {names}, not {self._names}")
        for name, values in slots:
            if isinstance(values, str) or not all(map(_is_number, values)):
                raise ValueError(f"data generator: slot {name!r} needs numbers, got {values!r}")
            words += [len(values), *values]
        return " ".join(map(str, words)) + "\n"


def _is_number(value: object) -> bool:
    # The first test is many times quicker, and nearly always enough.
    return type(value) in (int, float) or (isinstance(value, Real) and not isinstance(value, bool))


def _slots_of(sample: Sample) -> list[tuple[str, Sequence[Any]]]:
    if not isinstance(sample, list | tuple | zip):
        raise ValueError(f"data generator: a sample is a list of (name, values), got {sample!r}")
    return list(sample)
