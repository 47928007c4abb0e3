"""The dataset that holds its samples, and so can shuffle them."""

from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from itertools import chain
from typing import Any

from umiak._collective import meetings
from umiak._core import SlotFormat, ops
from umiak._graph.mode import mode_guard
from umiak._runtime.arguments import require_count
from umiak.distributed._datasets.base import DatasetBase, QueueDataset
from umiak.distributed._datasets.reading import Abandoned, Reading
from umiak.static._dataset_loop import Batch

# A shuffle among ranks sends so many samples at a time, and needs that much more memory.
_SAMPLES_A_ROUND = 1 << 16


class InMemoryDataset(DatasetBase):
    """Parses its files once, in `load_into_memory`."""

    def __init__(self) -> None:
        super().__init__()
        self._samples: list[bytes] | None = None
        self._loaded_as: list[Any] = []
        # The samples as they were before `slots_shuffle`.
        self._unmixed: list[bytes] | None = None
        self._preload: tuple[Reading, list[Future[list[bytes]]], list[Any]] | None = None

    def init(self, **settings: Any) -> None:  # type: ignore[override]
        """Sets the keywords of `DatasetBase.init`, and any of `update_settings`."""
        super().init()
        self.update_settings(**settings)

    def update_settings(self, **settings: Any) -> None:
        """Changes the settings that are named."""
        for name, value in settings.items():
            if name == "merge_size":
                self.set_merge_by_lineid(value)
            elif name in ("fs_name", "fs_ugi", "candidate_size", "fea_eval"):
                continue  # See `set_hdfs_config` and `set_fea_eval`.
            elif setter := getattr(self, f"set_{_SETTERS.get(name, name)}", None):
                setter(value)
            else:
                raise TypeError(f"InMemoryDataset: has no setting {name!r}")

    def set_parse_ins_id(self, parse_ins_id: bool) -> None:
        """Says whether a line begins with a slot of one word, which names its sample in dumps."""
        self.parse_ins_id = parse_ins_id

    def set_parse_content(self, parse_content: bool) -> None:
        """Says whether another such slot comes next."""
        self.parse_content = parse_content

    def set_feed_type(self, data_feed_type: str) -> None:
        """Takes the names of Paddle's two readers of this format."""
        if data_feed_type not in ("MultiSlotInMemoryDataFeed", "SlotRecordInMemoryDataFeed"):
            raise NotImplementedError(f"InMemoryDataset: umiak does not implement {data_feed_type}")

    def set_merge_by_lineid(self, merge_size: int = 2) -> None:
        """Raises, unless `merge_size` turns merging off."""
        if merge_size > 0:
            raise NotImplementedError("InMemoryDataset: umiak does not merge lines by their ids")

    def set_queue_num(self, queue_num: int) -> None:
        """Tunes Paddle's threads, and changes no result."""

    def set_fleet_send_batch_size(self, fleet_send_batch_size: int = 1024) -> None:
        """Tunes Paddle's `global_shuffle`, and changes no result."""

    def set_fleet_send_sleep_seconds(self, fleet_send_sleep_seconds: int = 0) -> None:
        """Tunes Paddle's `global_shuffle`, and changes no result."""

    def set_fea_eval(self, record_candidate_size: int, fea_eval: bool = True) -> None:
        """Prepares Paddle for `slots_shuffle`, which here always draws on all samples."""

    _init_distributed_settings = update_settings
    _set_parse_ins_id, _set_parse_content = set_parse_ins_id, set_parse_content
    _set_feed_type, _set_merge_by_lineid = set_feed_type, set_merge_by_lineid
    _set_queue_num, _set_fea_eval = set_queue_num, set_fea_eval
    _set_fleet_send_batch_size = set_fleet_send_batch_size
    _set_fleet_send_sleep_seconds = set_fleet_send_sleep_seconds

    def load_into_memory(self, is_shuffle: bool = False) -> None:
        """Replaces its samples by those of the files, in order. After an error it has the old."""
        self.preload_into_memory()
        self.wait_preload_done()
        if is_shuffle:
            self.local_shuffle()

    def preload_into_memory(self, thread_num: int | None = None) -> None:
        """Begins `load_into_memory` on other threads."""
        threads = self.thread_num if thread_num is None else thread_num
        require_count("preload_into_memory", "thread_num", threads, error=ValueError)
        self.wait_preload_done()
        reading, pool = self._reading(), ThreadPoolExecutor(threads, "umiak-dataset")
        files = [pool.submit(_whole_file, reading, path) for path in reading.files]
        pool.shutdown(wait=False)
        self._preload = reading, files, self._layout()

    def wait_preload_done(self) -> None:
        """Returns when `preload_into_memory` has finished, or raises its error."""
        if self._preload is None:
            return
        (reading, files, layout), self._preload = self._preload, None
        try:
            for file in as_completed(files):
                if not isinstance(file.exception(), Abandoned):
                    file.result()
        finally:
            reading.close()
        self._samples = list(chain.from_iterable(file.result() for file in files))
        self._loaded_as, self._unmixed = layout, None

    def release_memory(self) -> None:
        """Drops the samples."""
        if self._preload is not None:
            self._preload[0].close()
        self._samples = self._unmixed = self._preload = None

    def get_memory_data_size(self, fleet: Any = None) -> int:
        """Returns the number of samples that it holds; with `fleet`, that all ranks hold."""
        count = len(self._samples or ())
        return count if fleet is None else sum(meetings.gather("get_memory_data_size", count))

    get_shuffle_data_size = get_memory_data_size

    def local_shuffle(self) -> None:
        """Puts the samples in an order that follows from `paddle.seed`."""
        held = self._held("local_shuffle")
        self._samples, self._unmixed = _shuffled(self._unmixed or held), None

    def global_shuffle(self, fleet: Any = None, thread_num: int = 12) -> None:
        """Shuffles. With `fleet` it does so among all ranks, and leaves each an equal share."""
        self.local_shuffle()
        if fleet is None or (channel := meetings.world()) is None:
            return
        own = self._held("global_shuffle")
        counts = meetings.gather(f"global_shuffle of {self._layout()}", len(own))
        # All ranks' samples are dealt as if from one pile.
        dealt = sum(counts[: channel.rank])
        received: list[bytes] = []
        for _ in range(0, max(counts), _SAMPLES_A_ROUND):
            part, own[-_SAMPLES_A_ROUND:] = own[-_SAMPLES_A_ROUND:], []
            hands = [part[(r - dealt) % channel.size :: channel.size] for r in range(channel.size)]
            received += chain.from_iterable(channel.for_large_objects().alltoall(hands))
            dealt += len(part)
        self._samples = _shuffled(received)

    def slots_shuffle(self, slots: Sequence[str]) -> None:
        """Gives each sample these slots of another, to measure what they are worth. It first undoes
        the last such call."""
        held, names = self._held("slots_shuffle"), [x.name for x in self._variables]
        if unknown := set(slots) - set(names):
            raise ValueError(f"slots_shuffle: use_var has no variable {min(unknown)!r}")
        is_chosen = [False] * len(self._labels()) + [name in slots for name in names]
        self._unmixed = self._unmixed or held
        pairs = zip(self._unmixed, _shuffled(self._unmixed), strict=True)
        self._samples = [SlotFormat.splice(*pair, is_chosen) for pair in pairs]

    def _held(self, caller: str) -> list[bytes]:
        self.wait_preload_done()
        if self._samples is None:
            raise RuntimeError(f"{caller}: the dataset holds nothing; call load_into_memory first")
        if self._loaded_as != self._layout():
            raise ValueError(f"{caller}: the dataset's samples were loaded with other slots")
        return self._samples

    def _batches(self, threads: int) -> Generator[Batch, None, None]:
        return self._batched(self._held("InMemoryDataset"))


_SETTERS = {"thread_num": "thread", "data_feed_type": "feed_type"}


class DatasetFactory:
    """Fluid's way to a dataset."""

    def create_dataset(self, datafeed_class: str = "QueueDataset") -> DatasetBase:
        """Returns a new dataset of the class with that name."""
        kinds = {"QueueDataset": QueueDataset, "InMemoryDataset": InMemoryDataset}
        if datafeed_class not in kinds:
            raise ValueError(f"create_dataset: needs one of {list(kinds)}, got {datafeed_class!r}")
        return kinds[datafeed_class]()


def _whole_file(reading: Reading, path: str) -> list[bytes]:
    try:
        return list(chain.from_iterable(reading.blocks([path])))
    except BaseException:
        reading.close()
        raise


def _shuffled(samples: list[bytes]) -> list[bytes]:
    if not samples:
        return []
    with mode_guard(dynamic=True):
        order = ops.randperm(len(samples), device="cpu").numpy()
    return [samples[position] for position in order]
