"""Running a program on every batch of a dataset, with its log and its dumps."""

import os
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from umiak._collective.group import get_rank
from umiak._core import LoDTensor, Tensor
from umiak._graph.program import Program

# Runs the program on a feed, and returns the variables of those names.
Step = Callable[[Mapping[str, Tensor], list[str]], list[LoDTensor]]


class Batch(NamedTuple):
    feed: dict[str, Tensor]
    # Returns the words that label each sample, if any do.
    labels: Callable[[], list[list[bytes]]]


class FetchHandler:
    """Has `handler` called with the present values of `var_dict`, every `period_secs`."""

    def __init__(
        self, var_dict: Mapping[str, Tensor] | None = None, period_secs: float = 60
    ) -> None:
        if var_dict is None:
            raise AssertionError("FetchHandler: needs a var_dict")
        self.var_dict, self.period_secs = var_dict, period_secs

    def handler(self, res_dict: dict[str, Any]) -> None:
        """Gets an array for each key. This one prints them."""
        for key, value in res_dict.items():
            print(f"{key}[0]: {value.flat[0]}")


def run_on_batches(
    step: Step,
    program: Program,
    batches: Any,
    shown: Sequence[tuple[str, str]],
    print_period: int,
    handler: FetchHandler | None,
    debug: bool,
) -> None:
    """Prints the variables in `shown`, each a caption and a name, every `print_period` batches."""
    dump = _Dump(program)
    watched = {key: x.name for key, x in handler.var_dict.items()} if handler else {}
    names = list(dict.fromkeys([*(name for _, name in shown), *watched.values(), *dump.names]))
    began = handled = time.monotonic()
    number, running = 0, 0.0
    with closing(batches), ExitStack() as files:
        stream = files.enter_context(dump.open()) if dump.is_asked else None
        for number, batch in enumerate(batches, 1):
            start = time.monotonic()
            values = dict(zip(names, step(batch.feed, names), strict=True))
            running += time.monotonic() - start
            if shown and number % print_period == 0:
                arrays = ((caption, np.array(values[name])) for caption, name in shown)
                parts = ", ".join(f"{caption}[{x.size}]:[{_text(x, ' ')}]" for caption, x in arrays)
                now = time.strftime("%Y-%m-%d %H:%M:%S")
                print(f"time: [{now}], batch: [{number}], {parts}\n", end="", flush=True)
            if handler and start - handled >= handler.period_secs:
                handler.handler({key: np.array(values[name]) for key, name in watched.items()})
                handled = time.monotonic()
            if stream:
                stream.writelines(dump.lines(number - 1, batch.labels(), values))
    if debug:
        total = time.monotonic() - began
        print(f"{number} batches took {total:.3f} s, {running:.3f} s of it in the program")


class _Dump:
    """Writes the variables that a program's `_fleet_opt` names: a line for each sample."""

    def __init__(self, program: Program) -> None:
        options, known = program._fleet_opt or {}, program.global_block().vars
        self._folder = options.get("dump_fields_path") or ""
        asked = [(self._folder and options.get(key)) or [] for key in ("dump_fields", "dump_param")]
        if unknown := [x for x in (*asked[0], *asked[1]) if x.removesuffix("@GRAD") not in known]:
            warnings.warn(f"dump: the program has no variables {unknown}", stacklevel=5)
        self._fields, self._params = ([x for x in names if x not in unknown] for names in asked)
        self.is_asked, self._has_samples = any(asked), bool(asked[0])
        self.names = self._fields + self._params

    def open(self) -> Any:
        os.makedirs(local_path("dump_fields_path", self._folder), exist_ok=True)
        path = os.path.join(self._folder, f"part-{get_rank():03}-00000")
        return open(path, "w", encoding="utf-8", errors="surrogateescape")

    def lines(
        self, number: int, labels: list[list[bytes]], values: Mapping[str, LoDTensor]
    ) -> Iterator[str]:
        # What has no part for each sample, such as the loss, is left out.
        columns = {name: _by_sample(values[name]) for name in self._fields}
        columns = {name: parts for name, parts in columns.items() if len(parts) == len(labels)}
        for row, words in enumerate(labels if self._has_samples else ()):
            texts = [word.decode(errors="surrogateescape") for word in (*words, b"", b"")[:2]]
            texts += [f"{name}:{x[row].size}:{_text(x[row], ',')}" for name, x in columns.items()]
            yield "\t".join(texts) + "\n"
        for name in self._params:
            yield f"({number},0,{name}){_text(np.array(values[name]), ',')}\n"


def local_path(caller: str, path: str | os.PathLike[str]) -> str:
    """Returns the path, which must not be one of Hadoop's."""
    if (text := os.fspath(path)).startswith(("hdfs:", "afs:")):
        raise NotImplementedError(f"{caller}: umiak has no client for {text}; use a mounted folder")
    return text


def _by_sample(value: LoDTensor) -> list[Any]:
    array, lod = np.array(value), value.lod()
    if lod:
        return [array[start:end] for start, end in pairwise(lod[0])]
    return list(array) if array.ndim else []


def _text(array: Any, separator: str) -> str:
    numbers: Iterable[Any] = array.ravel().tolist()
    return separator.join(f"{x:g}" if isinstance(x, float) else str(x) for x in numbers)
