"""What all datasets have: settings, and batches of samples."""

import os
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from itertools import chain, islice
from typing import Any

from umiak._core import SlotFormat, Tensor
from umiak._runtime.arguments import require_count
from umiak.distributed._datasets.reading import Reading
from umiak.static._dataset_loop import Batch


class DatasetBase:
    """Slot files, with a slot for each variable of `use_var`. See docs/tables.md.

    Each setting is a keyword of `init`, and has a method as in fluid.
    """

    def __init__(self) -> None:
        self.filelist: list[str] = []
        self.batch_size = self.thread_num = 1
        self.parse_ins_id = self.parse_content = False
        self._variables: list[Tensor] = []
        self._pipe_command = self._download_cmd = "cat"

    def init(
        self,
        batch_size: int = 1,
        thread_num: int = 1,
        use_var: Sequence[Tensor] = (),
        pipe_command: str = "cat",
        input_type: int = 0,
        fs_name: str = "",
        fs_ugi: str = "",
        download_cmd: str = "cat",
    ) -> None:
        """Sets all of these."""
        self.set_batch_size(batch_size)
        self.set_thread(thread_num)
        self.set_use_var(use_var)
        self.set_pipe_command(pipe_command)
        self.set_input_type(input_type)
        self.set_hdfs_config(fs_name, fs_ugi)
        self.set_download_cmd(download_cmd)

    def set_filelist(self, filelist: Iterable[str | os.PathLike[str]]) -> None:
        """Chooses the files. Those that end in .gz are unpacked."""
        if isinstance(filelist, str | os.PathLike):
            raise TypeError(f"set_filelist: needs a list of files, got {filelist!r}")
        self.filelist = list(map(os.fsdecode, filelist))

    def set_batch_size(self, batch_size: int) -> None:
        """Sets the samples in a batch. The last batch may have fewer."""
        self.batch_size = require_count("dataset", "batch_size", batch_size, error=ValueError)

    def set_thread(self, thread_num: int) -> None:
        """Sets how many files are read at once."""
        self.thread_num = require_count("dataset", "thread_num", thread_num, error=ValueError)

    def set_use_var(self, var_list: Sequence[Tensor]) -> None:
        """Chooses the variables that a line's slots feed, in order."""
        if not all(isinstance(x, Tensor) and x._is_symbol() for x in var_list):
            raise TypeError("dataset: use_var must hold a program's variables")
        _format([], var_list)
        self._variables = list(var_list)

    def set_pipe_command(self, pipe_command: str) -> None:
        """Sets the shell command that reads each file from its input, and prints lines of slots."""
        if not isinstance(pipe_command, str):
            raise TypeError(f"dataset: pipe_command must be a string, got {pipe_command!r}")
        self._pipe_command = pipe_command

    def set_download_cmd(self, download_cmd: str) -> None:
        """Sets the shell command that is given a path in hdfs: or afs:, and prints that file."""
        self._download_cmd = download_cmd

    def set_hdfs_config(self, fs_name: str, fs_ugi: str) -> None:
        """Sets up Paddle's own client. Local files need none, and others need `download_cmd`."""

    def set_input_type(self, input_type: int) -> None:
        """Takes only 0, with which ragged slots have a LoD."""
        if input_type != 0:
            raise NotImplementedError(f"dataset: umiak does not implement input_type {input_type}")

    def _set_use_ps_gpu(self, use_ps_gpu: Any) -> None:
        """Has Paddle copy a pass's rows to its GPUs. Here they lie where their table does."""

    _set_batch_size, _set_thread, _set_use_var = set_batch_size, set_thread, set_use_var
    _set_pipe_command, _set_download_cmd = set_pipe_command, set_download_cmd
    _set_hdfs_config, _set_input_type = set_hdfs_config, set_input_type

    def _labels(self) -> list[str]:
        return ["ins_id"] * bool(self.parse_ins_id) + ["content"] * bool(self.parse_content)

    def _layout(self) -> list[Any]:
        """Returns all that decides what a sample's bytes mean."""
        return [self._labels(), [(x.dtype, x.shape[1:], x.lod_level) for x in self._variables]]

    def _slots(self) -> SlotFormat:
        if not self._variables:
            raise ValueError("dataset: use_var is empty")
        return _format(self._labels(), self._variables)

    def _reading(self) -> Reading:
        return Reading(self.filelist, self._slots(), self._pipe_command, self._download_cmd)

    def _batched(self, samples: Iterable[bytes]) -> Generator[Batch, None, None]:
        slots, names, rest = self._slots(), [x.name for x in self._variables], iter(samples)
        count = len(self._labels())

        def labels_of(chosen: Sequence[bytes]) -> Callable[[], list[list[bytes]]]:
            return lambda: [slots.split(sample)[:count] for sample in chosen]

        while chosen := tuple(islice(rest, self.batch_size)):
            tensors: Any = slots.collate(chosen)
            yield Batch(dict(zip(names, tensors, strict=True)), labels_of(chosen))


class QueueDataset(DatasetBase):
    """Reads its files anew in each pass, while the program runs, and holds few samples at once."""

    def local_shuffle(self) -> None:
        """Raises: only an `InMemoryDataset` has its samples at hand."""
        raise NotImplementedError("QueueDataset: cannot shuffle; use an InMemoryDataset")

    def global_shuffle(self, fleet: Any = None) -> None:
        """Raises, as `local_shuffle` does."""
        self.local_shuffle()

    def _batches(self, threads: int) -> Generator[Batch, None, None]:
        reading = self._reading()
        count = min(threads or self.thread_num, len(reading.files))
        lanes = [reading.blocks(reading.files[first::count]) for first in range(count)]
        with closing(reading.ahead(lanes)) as blocks:
            yield from reading.ahead([self._batched(chain.from_iterable(blocks))])


def _format(labels: Sequence[str], variables: Sequence[Tensor]) -> SlotFormat:
    slots = SlotFormat()
    for label in labels:
        slots.add_label(label)
    for variable in variables:
        slots.add_variable(variable.name, variable, variable.lod_level > 0)
    return slots
